"""The models that are being served, and taking up a file that was replaced."""

import asyncio
import hashlib
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from placelore import storage
from placelore.errors import InputError, ModelFileError, PlaceloreError
from placelore.runtime import printable
from placelore.web.server.worker import Ready, Setup, Snapshot
from placelore.web.server.workers import Queue

POLL_SECONDS = 0.5
_QUICK_FOR_EACH_SLOW = 4


class Generation:
    """One version of the models, with its workers. Slow work has its own, so that look-ups never wait for it."""

    ready: Ready

    def __init__(self, setup: Setup, workers: int) -> None:
        self.snapshots = setup.snapshots
        self.quick, self.slow = (
            Queue(setup, workers),
            Queue(setup, -(-workers // _QUICK_FOR_EACH_SLOW)),
        )

    async def start(self) -> None:
        for started in await asyncio.gather(
            *(one.start() for one in self.quick.workers), return_exceptions=True
        ):
            if isinstance(started, BaseException):
                raise started
            self.ready = started

    async def stop(self) -> None:
        await asyncio.gather(self.quick.stop(), self.slow.stop())


class Serving:
    """Workers map copies of the files, so that one which is written over in place cannot harm them.

    ``watched`` names the files to follow, by kind. Any other model is served as it is now.
    """

    current: Generation

    def __init__(
        self, models: Sequence[Any], watched: Mapping[str, Path], workers: int, tiles: str | None
    ) -> None:
        self.models = {model.kind: model for model in models}
        if not models or len(self.models) < len(models):
            raise InputError(
                "Serve an atlas, a guide, or one of each. For more, start a server on another --port."
            )
        self.watched, self.workers, self.tiles = watched, workers, tiles
        self.reloads: Counter[str] = Counter(loaded=0, refused=0)
        self._alive: set[Generation] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Start the workers, unless they run already."""
        if self._alive:
            yield
            return
        with tempfile.TemporaryDirectory(prefix="placelore-", ignore_cleanup_errors=True) as folder:
            self._folder = Path(folder)
            try:
                stamps = {kind: _stamp(path) for kind, path in self.watched.items()}
                self.current = await self._started(
                    {kind: self._snapshot(kind) for kind in self.models}
                )
                self._spawn(self._watch(stamps))
                yield
            finally:
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*(one.stop() for one in self._alive))
                self._alive.clear()

    def _spawn(self, work: Any) -> None:
        self._tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self._tasks.discard)

    def _snapshot(self, kind: str) -> Snapshot:
        model = self.models[kind]
        copy = Path(tempfile.mkdtemp(dir=self._folder)) / (
            model.path.name if model.path else kind.title()
        )
        if kind in self.watched:
            shutil.copyfile(self.watched[kind], copy)
        else:
            model.save(copy)
        with copy.open("rb") as file:
            return Snapshot(type(model), copy, hashlib.file_digest(file, "sha256").hexdigest()[:16])

    async def _started(self, snapshots: dict[str, Snapshot]) -> Generation:
        self._alive.add(
            generation := Generation(Setup(snapshots, self.tiles, storage.modules()), self.workers)
        )
        try:
            await generation.start()
        except PlaceloreError as error:
            await self._retire(generation)
            message = str(error)
            for kind, path in self.watched.items():
                message = message.replace(str(snapshots[kind].path), str(path))
            raise ModelFileError(message) from error
        return generation

    async def _retire(self, generation: Generation) -> None:
        await asyncio.gather(generation.quick.drain(), generation.slow.drain())
        await generation.stop()
        self._alive.discard(generation)
        used = {snapshot.path for one in self._alive for snapshot in one.snapshots.values()}
        for snapshot in generation.snapshots.values():
            if snapshot.path not in used:
                shutil.rmtree(snapshot.path.parent, ignore_errors=True)

    async def _watch(self, served: dict[str, object]) -> None:
        """Reload a file that has changed, once it has stood still for a moment."""
        before = dict(served)
        while self.watched:
            await asyncio.sleep(POLL_SECONDS)
            for kind, path in self.watched.items():
                stamp = _stamp(path)
                if stamp == before[kind] != served[kind] and stamp is not None:
                    served[kind] = stamp
                    await self._reload(kind)
                before[kind] = stamp

    async def _reload(self, kind: str) -> None:
        """New workers start beside the old, which answer what they were asked and then end."""
        try:
            snapshot = await asyncio.to_thread(self._snapshot, kind)
            fresh = await self._started(self.current.snapshots | {kind: snapshot})
        except (PlaceloreError, OSError) as error:
            self.reloads["refused"] += 1
            print(
                printable(f"Still serving the earlier {kind}: {error}"), file=sys.stderr, flush=True
            )
            return
        self._spawn(self._retire(self.current))
        self.current = fresh
        self.reloads["loaded"] += 1


def _stamp(path: Path) -> object:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns
