"""Hosts and tokens.

Nothing here listens on, or connects to, anything but its own port of loopback.
"""

import re
import signal
import subprocess
import sys

import pytest

from placelore import InputError

httpx = pytest.importorskip("httpx")
pytest.importorskip("fastapi")

from placelore.web.server.access import Access  # noqa: E402
from placelore.web.server.app import listen  # noqa: E402

TOKEN = "a-token-for-this-test"


@pytest.mark.parametrize(
    "host", ["0.0.0.0", "::", "192.0.2.1", "maps.example.org", "localhost.example.org", "0"]
)
def test_any_other_address_needs_a_token(host):
    with pytest.raises(InputError, match="needs a token"):
        Access(host)
    with pytest.raises(InputError, match="needs a token"):
        Access(allow_hosts=[host])
    assert Access(host, TOKEN).host == host


def test_loopback_needs_none():
    assert [Access(host).host for host in ("LOCALHOST", "127.0.0.2", "::1", "[::1]")] == [
        "localhost", "127.0.0.2", "::1", "::1",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"token": ""}, "16 or more"),
        ({"token": "short"}, "16 or more"),
        ({"host": ""}, "not a host"),
        ({"host": "localhost:80"}, "--port"),
        ({"allow_hosts": ["https://maps.example.org"], "token": TOKEN}, "not a host"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        Access(**options)


def test_a_server_on_every_address_knows_the_one_that_was_reached():
    access = Access("0.0.0.0", TOKEN)
    assert access.knows("192.0.2.1:8000", "192.0.2.1") and access.knows(
        "192.0.2.1", "::ffff:192.0.2.1"
    )
    assert not access.knows("other.example.org", "192.0.2.1") and not access.knows("", "")


def test_hosts_and_tokens(serving, town_guide):
    access = Access(token=TOKEN, allow_hosts=["Maps.example.org"])
    with (
        serving([town_guide], access) as address,
        httpx.Client(base_url=address, trust_env=False) as client,
    ):

        def status(path="/recommend?user=u1", authorization=f"Bearer {TOKEN}", **headers):
            return client.get(path, headers={"authorization": authorization, **headers}).status_code

        assert [
            status(host=host) for host in ("localhost:1", "[::1]:8000", "maps.example.org.")
        ] == [200] * 3
        foreign = (
            "other.example.org",
            "localhost.example.org",
            "127.0.0.1@example.org",
            "192.0.2.1",
        )
        assert [status(host=host) for host in foreign] == [421] * 4
        wrong = (
            "",
            "Bearer",
            f"Bearer {TOKEN}x",
            TOKEN,
            f"Other {TOKEN}",
            "Basic =a",
            b"Bearer \xe9",
            b"Basic \xe9",
        )
        assert [status(authorization=value) for value in wrong] == [401] * 8
        assert [status(path, "") for path in ("/", "/openapi.json", "/info", "/nothing")] == [
            401
        ] * 4
        assert status("/health", "") == 200 and status("/health", host="other.example.org") == 421
        assert "/recommend" in client.get("/", auth=("anyone", TOKEN)).json()["endpoints"]
        assert client.get("/openapi.json", auth=("", TOKEN)).json()["paths"]["/recommend"]["get"][
            "security"
        ]


def test_the_command_refuses_before_it_listens(cli, town_dir, tmp_path, monkeypatch):
    monkeypatch.delenv("PLACELORE_TOKEN", raising=False)
    monkeypatch.setattr(
        "placelore.web.server.app.listen", lambda *_: pytest.fail("it went on to listen")
    )
    atlas = town_dir / "town.atlas"
    abroad = tmp_path / "abroad.csv"
    abroad.write_text("name,lat,lon\nKiosk,60.17,24.94\n")
    for arguments, message in [
        (["--host", "0.0.0.0"], "needs a token"),
        ([atlas], "one of each"),
        (["--show", tmp_path / "absent.csv"], "absent.csv"),
        (["--show", abroad], "Is it of the same city?"),
    ]:
        status, _, err = cli("serve", atlas, *arguments)
        assert status == 2 and message in err
    status, _, err = cli("serve")
    assert status == 2 and "Give the atlas or the guide" in err


def test_a_port_in_use():
    with listen("127.0.0.1", 0) as taken, pytest.raises(InputError, match="Try another --port"):
        listen("127.0.0.1", taken.getsockname()[1])


def test_the_command_serves_and_stops_quietly(town_dir, monkeypatch):
    monkeypatch.setenv("PLACELORE_TOKEN", TOKEN)
    command = [sys.executable, "-m", "placelore", "serve", town_dir / "town.atlas", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                assert client.get("/search?text=jazz").status_code == 401
                assert client.get("/search?text=jazz", auth=("", TOKEN)).json()["results"]
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.stderr.read() == ""
