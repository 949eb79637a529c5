"""Worker processes: reloading under load, time limits, and clients that leave. All on loopback."""

import asyncio
import errno
import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import placelore

httpx = pytest.importorskip("httpx")
pytest.importorskip("fastapi")

from placelore.web.server import serving as reloading  # noqa: E402
from placelore.web.server import workers  # noqa: E402
from placelore.web.server.maps import Maps  # noqa: E402
from placelore.web.server.serving import Serving  # noqa: E402


def until(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


def test_a_replaced_file_is_taken_up_and_a_damaged_one_is_not(
    serving, town, town_guide, tmp_path, capfd
):
    path, popular = (
        tmp_path / "town.guide",
        placelore.fit(town.visits, method="popular", quiet=True),
    )
    town_guide.save(path)
    old, new = ([*one.recommend("u17")["place_id"]] for one in (town_guide, popular))
    seen, done = [], []
    with (
        serving([placelore.load(path)], workers=2, watched={"guide": path}) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=120) as client,
        ThreadPoolExecutor(3) as pool,
    ):

        def ask():
            while not done and len(seen) < 20_000:
                reply = client.get("/recommend?user=u17").raise_for_status()
                seen.append(
                    (
                        reply.headers["x-placelore-model"],
                        *(row["place_id"] for row in reply.json()["results"]),
                    )
                )
                time.sleep(0.02)

        asking = [pool.submit(ask) for _ in range(3)]
        try:
            path.write_bytes(path.read_bytes()[:-1000])  # In place, as `cp` would.
            until(lambda: 'reloads_total{result="refused"} 1' in client.get("/metrics").text)
            assert list(seen[-1][1:]) == old != new
            assert client.get("/health").json()["status"] == "stale"
            popular.save(path)
            until(lambda: list(seen[-1][1:]) == new)
        finally:
            done.append(True)
        assert [one.result() for one in asking] == [None] * 3
        assert {"property": "method", "value": "popular", "model": "guide"} in client.get(
            "/info"
        ).json()["results"]
    assert len(set(seen)) == len({one[0] for one in seen}) == 2
    assert (
        f"Still serving the earlier guide: {path} is not a placelore model"
        in capfd.readouterr().err
    )


@pytest.mark.skipif(os.name != "posix", reason="an open file has a name on Windows")
def test_no_copy_has_a_name_and_a_failed_reload_is_tried_again(
    serving, town, tmp_path, monkeypatch
):
    """What has no name while the server runs cannot stay behind, whatever ends the server."""
    path = tmp_path / "town.guide"
    guide = placelore.fit(town.visits[:2000], method="popular", quiet=True)
    guide.save(path)
    user = town.visits["user_id"].iloc[0]
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(reloading, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(reloading, "FIRST_RETRY_SECONDS", 0.02)
    failures = []

    def full_disk(*_):
        failures.append(True)
        raise OSError(errno.ENOSPC, "No space left on device")

    with (
        serving([placelore.load(path)], watched={"guide": path}) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=120) as client,
    ):
        scratch.rmdir()  # This fails unless it is empty.
        with monkeypatch.context() as patched:
            patched.setattr(shutil, "copyfileobj", full_disk)
            guide.update(forget=user, quiet=True).save(path)
            until(lambda: len(failures) > 1)
            assert client.get("/health").json()["status"] == "stale"
            assert "placelore_stale_models 1" in client.get("/metrics").text
            assert client.get("/history", params={"user": user}).status_code == 200
        until(lambda: client.get("/health").json() == {"status": "ok"})
        assert client.get("/history", params={"user": user}).status_code == 404
        assert 'reloads_total{result="refused"} 1.0' in client.get("/metrics").text
        assert not list(scratch.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="holds a worker still with a POSIX signal")
def test_work_that_is_late_or_unwanted_is_dropped(town_guide, monkeypatch):
    import signal

    monkeypatch.setattr(workers, "GRACE_SECONDS", 0.01)
    question = ("guide", "/recommend", {"user": ["u17"]})

    async def scenario():
        serving = Serving([town_guide], {}, 1, Maps())
        async with serving.running():
            queue = serving.current.quick
            [worker] = queue.workers
            worker.process.send_signal(signal.SIGSTOP)
            running, waiting = (asyncio.ensure_future(queue.ask(question, 120)) for _ in range(2))
            await asyncio.sleep(0.01)
            assert queue.waiting == 1
            waiting.cancel(), running.cancel()
            await asyncio.wait([running, waiting])
            assert (queue.waiting, worker.process) == (0, None)
            assert (await queue.ask(question, 120)).status == 200
            worker.process.send_signal(signal.SIGSTOP)
            late = await queue.ask(question, 0.01)
            assert (late.status, worker.process) == (503, None) and b"stopped after" in late.body

    with ThreadPoolExecutor(1) as thread:  # The browser's driver may hold this thread's event loop.
        thread.submit(asyncio.run, scenario()).result()


def test_a_client_that_leaves_is_noticed(serving, town_guide, monkeypatch):
    async def never(*_):
        await asyncio.sleep(120)

    monkeypatch.setattr(workers.Queue, "ask", never)
    with (
        serving([town_guide]) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=60) as client,
    ):
        with pytest.raises(httpx.ReadTimeout):
            client.get("/recommend?user=u17", timeout=0.3)
        until(lambda: 'path="/recommend",status="499"} 1' in client.get("/metrics").text)


@pytest.mark.parametrize("compared", [False, True])
def test_the_server_holds_none_of_its_files_open(atlas, tmp_path, monkeypatch, compared):
    """Windows cannot replace a file that is open."""
    psutil = pytest.importorskip("psutil")
    paths = [tmp_path / "now.atlas", tmp_path / "earlier.atlas"]
    for path in paths:
        atlas.save(path)
    held = []

    def run(*_):
        held.append([file.path for file in psutil.Process().open_files()])

    monkeypatch.setattr("placelore.web.server.app.run", run)
    placelore.serve(paths[0], since=paths[1] if compared else None)
    [open_files] = held
    assert not set(open_files) & set(map(str, paths))
