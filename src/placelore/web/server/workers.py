"""Worker processes, and the queue of requests that wait for one."""

import asyncio
import os
import pickle
import sys
from contextlib import suppress
from typing import Any

from placelore.errors import ModelFileError, PlaceloreError
from placelore.web.server.routes import Reply, refusal
from placelore.web.server.worker import LENGTH, Question, Ready, Setup, framed

MAX_WAITING = 64  # So many requests may wait for each worker.
# Work whose client has gone may go on this long, since a new process costs about as much.
GRACE_SECONDS = 2.0

_PROGRAM = "from placelore.web.server.worker import main; main()"
_PIPE_CLOSED = (asyncio.IncompleteReadError, ConnectionError)


class Worker:
    """One process. It starts when first needed, and again after it was stopped."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.process: asyncio.subprocess.Process | None = None

    async def start(self) -> Ready:
        """Start the process, and wait until it has opened the models."""
        handles = [snapshot.handle for snapshot in self.setup.snapshots.values()]
        descriptors = [handle for handle in handles if isinstance(handle, int)]
        variables = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-c", _PROGRAM]
        self.process = await asyncio.create_subprocess_exec(
            *command,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | variables,
            pass_fds=descriptors,
            start_new_session=True,  # Ctrl-C is for the server, which then stops its workers.
        )
        try:
            answer = await self._exchange(self.setup)
        except _PIPE_CLOSED:
            answer = ModelFileError(
                "A worker ended as it opened the models. Is there memory for so many of them?"
            )
        if isinstance(answer, PlaceloreError):
            await self.stop()
            raise answer
        return answer

    async def ask(self, question: Question, seconds: float) -> Reply:
        """Return the answer, or stop the process and refuse if it takes over ``seconds``."""
        if self.process is None or self.process.returncode is not None:
            await self.start()
        try:
            async with asyncio.timeout(seconds):
                return await self._exchange(question)
        except TimeoutError:
            await self.stop()
            advice = "Ask for less, or use the command line."
            return refusal(503, f"This was stopped after {seconds:g} s. {advice}")
        except _PIPE_CLOSED:
            await self.stop()
            return refusal(503, "The worker that had this request ended. Try again.")

    async def _exchange(self, message: Setup | Question) -> Any:
        """Send a message, and return whatever the process sends back."""
        process = self.process
        assert process and process.stdin and process.stdout
        process.stdin.write(framed(message))
        header = await process.stdout.readexactly(LENGTH.size)
        [length] = LENGTH.unpack(header)
        return pickle.loads(await process.stdout.readexactly(length))

    async def stop(self) -> None:
        """Kill the process, if there is one, and wait until it has gone."""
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
        self._turn = asyncio.Semaphore(size)
        # The worker that was used last has the warmest caches, so it is used next.
        self._free: asyncio.LifoQueue[Worker] = asyncio.LifoQueue()
        for worker in self.workers:
            self._free.put_nowait(worker)

    async def ask(self, question: Question, seconds: float) -> Reply:
        """Return the answer. A cancelled request leaves the queue, or has its worker stopped."""
        capacity = MAX_WAITING * len(self.workers)
        if self.waiting >= capacity:
            return refusal(429, f"{capacity} such requests are waiting. Try again soon.")
        self.waiting += 1
        try:
            await self._turn.acquire()
        finally:
            self.waiting -= 1

        worker = self._free.get_nowait()
        work = asyncio.ensure_future(worker.ask(question, seconds))
        try:
            # The shield keeps a cancellation from breaking off a message half way.
            return await asyncio.shield(work)
        finally:
            if not work.done():
                await asyncio.wait([work], timeout=GRACE_SECONDS)
            if not work.done():
                work.cancel()
                await worker.stop()
            self._free.put_nowait(worker)
            self._turn.release()

    async def drain(self) -> None:
        """Wait until all that was asked is answered. Nothing can be asked afterwards."""
        for _ in self.workers:
            await self._turn.acquire()

    async def stop(self) -> None:
        """Stop all the workers at once."""
        await asyncio.gather(*(worker.stop() for worker in self.workers))
