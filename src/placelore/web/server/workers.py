"""Worker processes, and the queue of requests that wait for one."""

import asyncio
import os
import pickle
import sys
from contextlib import suppress
from typing import Any

from placelore.errors import ModelFileError, PlaceloreError
from placelore.web.server.routes import Reply, refusal
from placelore.web.server.worker import LENGTH, Ready, Setup, framed

MAX_WAITING = 64  # For each worker.
GRACE_SECONDS = (
    2.0  # Work whose client has gone may go on this long, since a new process costs about as much.
)

_PROGRAM = "from placelore.web.server.worker import main; main()"
_ENDED = (asyncio.IncompleteReadError, ConnectionError)


class Worker:
    """One process. It starts when first needed, and again after it was stopped."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.process: Any = None

    async def start(self) -> Ready:
        handles = [snapshot.handle for snapshot in self.setup.snapshots.values()]
        self.process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", _PROGRAM),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            pass_fds=[handle for handle in handles if isinstance(handle, int)],
            start_new_session=True,  # Ctrl-C is for the server, which then stops its workers.
        )
        try:
            ready = await self._exchange(self.setup)
        except _ENDED:
            ready = ModelFileError(
                "A worker ended as it opened the models. Is there memory for so many --workers?"
            )
        if isinstance(ready, PlaceloreError):
            await self.stop()
            raise ready
        return ready

    async def ask(self, message: object, seconds: float) -> Reply:
        if self.process is None or self.process.returncode is not None:
            await self.start()
        try:
            async with asyncio.timeout(seconds):
                return await self._exchange(message)
        except TimeoutError:
            await self.stop()
            return refusal(
                503, f"This was stopped after {seconds:g} s. Ask for less, or use the command line."
            )
        except _ENDED:
            await self.stop()
            return refusal(503, "The worker that had this request ended. Try again.")

    async def _exchange(self, message: object) -> Any:
        pipe = self.process.stdout
        self.process.stdin.write(framed(message))
        return pickle.loads(
            await pipe.readexactly(*LENGTH.unpack(await pipe.readexactly(LENGTH.size)))
        )

    async def stop(self) -> None:
        process = self.process
        self.process = None
        if process is not None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()


class Queue:
    """Requests, taken in turn by whichever of some workers is free."""

    def __init__(self, setup: Setup, size: int) -> None:
        self.workers = [Worker(setup) for _ in range(size)]
        self.waiting = 0
        self._free: asyncio.LifoQueue[Worker] = (
            asyncio.LifoQueue()
        )  # The last one used has the warmest caches.
        self._turn = asyncio.Semaphore(size)
        for worker in self.workers:
            self._free.put_nowait(worker)

    async def ask(self, message: object, seconds: float) -> Reply:
        """The answer. A cancelled request leaves the queue, or has its worker stopped."""
        most = MAX_WAITING * len(self.workers)
        if self.waiting >= most:
            return refusal(429, f"{most} such requests are waiting. Try again soon.")
        self.waiting += 1
        try:
            await self._turn.acquire()
        finally:
            self.waiting -= 1
        worker = self._free.get_nowait()
        work = asyncio.ensure_future(worker.ask(message, seconds))
        try:
            return await asyncio.shield(work)
        finally:
            if not work.done() and not (await asyncio.wait([work], timeout=GRACE_SECONDS))[0]:
                work.cancel()
                await worker.stop()
            self._free.put_nowait(worker)
            self._turn.release()

    async def drain(self) -> None:
        """Wait until all that was asked is answered. Nothing can be asked afterwards."""
        for _ in self.workers:
            await self._turn.acquire()

    async def stop(self) -> None:
        await asyncio.gather(*(worker.stop() for worker in self.workers))
