"""What every long job shares: one thread budget, progress on standard error, optional imports.

A *job* is a block of work, opened by :func:`job`. Whatever runs inside it, however deep, shares its
threads and is as quiet as it is. Outside a job, work runs quietly on the calling thread.
"""

import importlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from placelore.errors import InputError, UnsupportedError

if TYPE_CHECKING:
    import numpy as np
    from threadpoolctl import LibController

T = TypeVar("T")
R = TypeVar("R")
Advance = Callable[[float], None]  # It is told how much more of the work is done.

MAX_THREADS = 1024
_SECONDS_BETWEEN_LOG_LINES = 10.0
_ROWS_A_PIECE = 2000

# Unicode's two blocks of control characters, and how Python spells each of them.
_CONTROL_CODES = (*range(0x20), *range(0x7F, 0xA0))
_CONTROL_ESCAPES = {code: repr(chr(code)).strip("'") for code in _CONTROL_CODES}


@dataclass(frozen=True)
class _Job:
    threads: int
    quiet: bool
    pool: ThreadPoolExecutor | None = None


_NO_JOB = _Job(threads=1, quiet=True)
_current: ContextVar[_Job] = ContextVar("job", default=_NO_JOB)


def all_threads() -> int:
    """Return the number of cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class _SerialBlas:
    """Holds BLAS to one thread, because its sums depend on how it splits them.

    The limit usually belongs to the whole process. So it lasts until the last block has left,
    whichever threads they run on.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()  # The garbage collector may close a generator's job.
        self._holders = 0
        # Each library, by its path, with the number of threads that it had before.
        self._before: dict[str, tuple[LibController, int]] = {}

    def __enter__(self) -> None:
        from threadpoolctl import ThreadpoolController

        # SciPy has a BLAS of its own, and a limit reaches only the libraries that are loaded.
        importlib.import_module("scipy.linalg")
        libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        with self._lock:
            self._holders += 1
            for library in libraries:
                self._before.setdefault(library.filepath, (library, library.num_threads))
            self.limit_this_thread()

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                for library, count in self._before.values():
                    _set_threads(library, count)
                self._before.clear()

    def limit_this_thread(self) -> None:
        """Set the limit. Some builds of BLAS keep one for each thread."""
        with self._lock:
            for library, _ in self._before.values():
                _set_threads(library, 1)


def _set_threads(library: "LibController", count: int) -> None:
    """Set a library's number of threads, whichever thread set it last."""
    # Newer threadpoolctl heeds only the thread that first set OpenBLAS's limit, until released.
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(count)
    release(force=True)


_serial_blas = _SerialBlas()


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread, for a library whose sums depend on their number."""
    from threadpoolctl import ThreadpoolController

    # Unlike BLAS's, OpenMP's limit belongs to the calling thread.
    with _serial_blas, ThreadpoolController().select(user_api="openmp").limit(limits=1):
        yield


@contextmanager
def job(threads: int | None = None, quiet: bool = True) -> Iterator[None]:
    """Run a block under one thread budget.

    BLAS is held to one thread. Parallel work goes through :func:`parallel`, in pieces that do not
    depend on the budget, so neither do the results.

    Args:
        threads: The most threads to use. With None, it is one for each core.
        quiet: Whether to leave out messages and progress.
    """
    count = all_threads() if threads is None else threads
    if not 1 <= count <= MAX_THREADS:
        raise InputError(f"threads must be between 1 and {MAX_THREADS}, not {count}.")

    def start_worker() -> None:
        # A worker has no pool, or it could wait for work that no thread is free to do.
        _current.set(_Job(threads=1, quiet=quiet))
        _serial_blas.limit_this_thread()

    pool = None
    if count > 1:
        pool = ThreadPoolExecutor(count, initializer=start_worker)
    token = _current.set(_Job(count, quiet, pool))
    try:
        with _serial_blas:
            yield
    finally:
        _current.reset(token)
        if pool:
            pool.shutdown(cancel_futures=True)


def threads() -> int:
    """Return the current job's thread budget: 1 outside a job, and inside :func:`parallel`."""
    return _current.get().threads


def parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map a function over items on the job's threads. It pays for code that frees the GIL."""
    pool = _current.get().pool
    if pool is None:
        return list(map(function, items))
    return list(pool.map(function, items))


def in_pieces(
    function: Callable[..., "np.ndarray"], *arrays: "np.ndarray", rows: int = _ROWS_A_PIECE
) -> "np.ndarray":
    """Apply a function that goes row by row, as Shapely's do, to pieces of arrays side by side.

    A piece has at most ``rows`` rows. No piece may share a prepared geometry with another, as those
    are not safe on several threads.
    """
    import numpy as np

    def of_piece(start: int) -> np.ndarray:
        return function(*(array[start : start + rows] for array in arrays))

    return np.concatenate(parallel(of_piece, range(0, max(len(arrays[0]), 1), rows)))


def together(*calls: Callable[[], Any]) -> list[Any]:
    """Make some unlike calls side by side, and return their results in order.

    The first runs on the calling thread, so only it may spread over further threads.
    """
    pool = _current.get().pool
    if pool is None:
        return [call() for call in calls]
    first, *others = calls
    futures = [pool.submit(call) for call in others]
    results = [first()]
    results += [future.result() for future in futures]
    return results


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal shows them and does not obey them."""
    return text.translate(_CONTROL_ESCAPES)


def printable_lines(text: str) -> str:
    """Make each line of a text printable, and keep the breaks between them."""
    return "\n".join(printable(line) for line in text.split("\n"))


def say(message: str) -> None:
    """Tell the user something on standard error, unless the job is quiet."""
    if _current.get().quiet:
        return
    print(printable_lines(message), file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Advance]:
    """Show how far a block has come: by a bar on a terminal, or by an occasional line in a log.

    Args:
        label: What is being done.
        total: How much there is to do, if that is known.

    Yields:
        A function to call with each amount of work that is done.
    """
    if _current.get().quiet:
        yield lambda amount: None
    elif sys.stderr.isatty():
        with _progress_bar(label, total) as advance:
            yield advance
    else:
        yield _progress_log(label, total)


@contextmanager
def _progress_bar(label: str, total: float | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(label)), total=total)
        yield lambda amount: bar.advance(task, amount)


def _progress_log(label: str, total: float | None) -> Advance:
    done = 0.0
    last_shown = time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, last_shown
        done += amount
        if time.monotonic() - last_shown <= _SECONDS_BETWEEN_LOG_LINES:
            return
        last_shown = time.monotonic()
        if total:
            say(f"{label}: {done / total:.0%}")
        else:
            say(f"{label}: {done:,.0f}")

    say(f"{label}...")
    return advance


def optional(module: str, extra: str) -> ModuleType:
    """Import a module that belongs to an optional extra, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise UnsupportedError(
            f'This needs {package}. Install it from your placelore clone: pip install ".[{extra}]"'
        ) from error
