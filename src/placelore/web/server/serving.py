"""The models that are being served, and taking up a file that was replaced."""

import asyncio
import hashlib
import math
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Coroutine, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from placelore import storage
from placelore.errors import InputError
from placelore.runtime import printable
from placelore.web.server.maps import Maps
from placelore.web.server.routes import ServedModel
from placelore.web.server.worker import Ready, Setup, Snapshot
from placelore.web.server.workers import Queue

POLL_SECONDS = 0.5
FIRST_RETRY_SECONDS = 1.0  # The wait doubles with each failure.
LONGEST_RETRY_SECONDS = 30.0
_QUICK_FOR_EACH_SLOW = 4  # So many quick workers are started for each slow one.
_DIGEST_LENGTH = 16

Result = TypeVar("Result")


class Stamp(NamedTuple):
    """What tells one version of a file from another, without reading it."""

    inode: int
    size: int
    modified_ns: int


class Generation:
    """One version of the models, with its workers.

    Slow work has workers of its own, so that look-ups never wait for it.
    """

    ready: Ready

    def __init__(self, setup: Setup, workers: int) -> None:
        self.snapshots = setup.snapshots
        self.quick = Queue(setup, workers)
        self.slow = Queue(setup, math.ceil(workers / _QUICK_FOR_EACH_SLOW))

    async def start(self) -> None:
        """Start the quick workers. The slow ones start when they are first asked."""
        starting = [worker.start() for worker in self.quick.workers]
        for started in await asyncio.gather(*starting, return_exceptions=True):
            if isinstance(started, BaseException):
                raise started
            self.ready = started

    async def stop(self) -> None:
        """Stop all the workers at once."""
        await asyncio.gather(self.quick.stop(), self.slow.stop())


@dataclass(frozen=True)
class _Failure:
    """A version of a file that could not be loaded, and when to try it again."""

    stamp: Stamp
    wait: float
    retry_at: float


class Serving:
    """The models of one server, and the generation of workers that answers for them now.

    Workers map copies of the files, so that one which is written over cannot harm them.
    A copy is an open file without a name. So none is left behind, however the server ends, and
    cleaning the temporary folder takes none away.

    ``watched`` names the files to follow, by kind. Any other model is served as it is now.
    """

    current: Generation

    def __init__(
        self,
        models: Sequence[ServedModel],
        watched: Mapping[str, Path],
        workers: int,
        maps: Maps,
    ) -> None:
        self.models = {model.kind: model for model in models}
        if not models:
            raise InputError("Give the atlas or the guide to serve, such as town.atlas.")
        if len(self.models) < len(models):
            raise InputError(
                "Serve an atlas, a guide, or one of each. "
                "For more, start a server on another --port."
            )
        self.watched = watched
        self.workers = workers
        self.maps = maps
        self.reloads: Counter[str] = Counter(loaded=0, refused=0)
        self._failures: dict[str, _Failure] = {}
        self._copies: dict[Snapshot, IO[bytes]] = {}
        self._alive: set[Generation] = set()
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def stale(self) -> list[str]:
        """The kinds of model whose file has changed, but could not be loaded."""
        return sorted(self._failures)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Start the workers, unless they run already."""
        if self._alive:
            yield
            return
        try:
            stamps = {kind: _stamp(path) for kind, path in self.watched.items()}
            self.current = await self._started(self._first_snapshots())
            self.spawn(self._watch(stamps))
            yield
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*(generation.stop() for generation in self._alive))
            self._alive.clear()
            for snapshot in list(self._copies):
                self._copies.pop(snapshot).close()

    def spawn(self, work: Coroutine[None, None, Result]) -> asyncio.Task[Result]:
        """Run work in the background, until it ends or the server does."""
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _first_snapshots(self) -> dict[str, Snapshot]:
        try:
            return {kind: self._snapshot(kind) for kind in self.models}
        except OSError as error:
            raise InputError(
                f"The models cannot be copied to the temporary folder ({error}). "
                "Make room there, or name another in TMPDIR."
            ) from error

    def _snapshot(self, kind: str) -> Snapshot:
        """Copy a model's watched file, or else save the model as it is in memory."""
        model = self.models[kind]
        # Whatever cleans the temporary folder may have removed the folder too.
        Path(tempfile.gettempdir()).mkdir(mode=0o700, parents=True, exist_ok=True)
        if kind in self.watched:
            copy, digest = _nameless_copy(self.watched[kind])
        else:
            with tempfile.TemporaryDirectory(prefix="placelore-") as folder:
                model.save(Path(folder, kind))
                copy, digest = _nameless_copy(Path(folder, kind))
        handle = copy.fileno() if os.name == "posix" else copy.name
        shown_path = model.path or Path(kind.title())
        snapshot = Snapshot(type(model), shown_path, handle, digest)
        self._copies[snapshot] = copy
        return snapshot

    async def _started(self, snapshots: dict[str, Snapshot]) -> Generation:
        setup = Setup(snapshots, self.maps, storage.modules())
        generation = Generation(setup, self.workers)
        self._alive.add(generation)
        try:
            await generation.start()
        except Exception:
            await self._retire(generation)
            raise
        return generation

    async def _retire(self, generation: Generation) -> None:
        """Stop a generation once it has answered, and close the copies that only it used."""
        await asyncio.gather(generation.quick.drain(), generation.slow.drain())
        await generation.stop()
        self._alive.discard(generation)
        used = {snapshot for other in self._alive for snapshot in other.snapshots.values()}
        for snapshot in set(generation.snapshots.values()) - used:
            self._copies.pop(snapshot).close()

    async def _watch(self, served: dict[str, Stamp | None]) -> None:
        """Reload a file that has changed, once it has stood still for a moment, until it loads."""
        before = dict(served)
        while self.watched:
            await asyncio.sleep(POLL_SECONDS)
            for kind, path in self.watched.items():
                stamp = _stamp(path)
                is_still = stamp == before[kind]
                before[kind] = stamp
                if stamp == served[kind]:  # The earlier file may have been put back.
                    self._failures.pop(kind, None)
                elif stamp is not None and is_still and self._is_due(kind, stamp):
                    # Whatever goes wrong, the watch must go on, or no later file is taken up.
                    try:
                        await self._reload(kind)
                    except Exception as error:
                        self._note_failure(kind, stamp, error)
                    else:
                        served[kind] = stamp

    def _is_due(self, kind: str, stamp: Stamp) -> bool:
        """Say whether this version of a file is untried, or has waited long enough."""
        failure = self._failures.get(kind)
        if failure is None or failure.stamp != stamp:
            return True
        return time.monotonic() >= failure.retry_at

    async def _reload(self, kind: str) -> None:
        """New workers start beside the old, which answer what they were asked and then end."""
        snapshot = await asyncio.to_thread(self._snapshot, kind)
        fresh = await self._started(self.current.snapshots | {kind: snapshot})
        self.spawn(self._retire(self.current))
        self.current = fresh
        self._failures.pop(kind, None)
        self.reloads["loaded"] += 1

    def _note_failure(self, kind: str, stamp: Stamp, error: Exception) -> None:
        """Plan the next try. Each version of a file is counted, and told of, once."""
        last = self._failures.get(kind)
        if last is not None and last.stamp == stamp:
            wait = min(2 * last.wait, LONGEST_RETRY_SECONDS)
        else:
            wait = FIRST_RETRY_SECONDS
            self.reloads["refused"] += 1
            message = printable(f"Still serving the earlier {kind}: {error}")
            with suppress(OSError):  # The terminal may be gone, or the log on the full disk.
                print(message, file=sys.stderr, flush=True)
        self._failures[kind] = _Failure(stamp, wait, time.monotonic() + wait)


def _nameless_copy(path: Path) -> tuple[IO[bytes], str]:
    """Return a copy that the system deletes when the last process closes it, and its digest."""
    with ExitStack() as on_failure:
        copy = on_failure.enter_context(tempfile.TemporaryFile(prefix="placelore-"))
        with path.open("rb") as original:
            shutil.copyfileobj(original, copy)
        copy.seek(0)
        digest = hashlib.file_digest(copy, "sha256").hexdigest()
        on_failure.pop_all()
    return copy, digest[:_DIGEST_LENGTH]


def _stamp(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns)
