"""What every long job shares: one thread budget, progress on standard error, optional imports."""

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
    from threadpoolctl import LibController

T = TypeVar("T")
R = TypeVar("R")
Advance = Callable[[float], None]

MAX_THREADS = 1024
_SECONDS_BETWEEN_LOG_LINES = 10.0


@dataclass(frozen=True)
class _Job:
    threads: int
    quiet: bool
    pool: ThreadPoolExecutor | None


_current: ContextVar[_Job] = ContextVar("job", default=_Job(1, True, None))  # noqa: B039 (frozen)


def all_threads() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _SerialBlas:
    """Holds BLAS to one thread, because its sums depend on how it splits them.

    The limit usually belongs to the whole process. So it lasts until the last block has left,
    whichever threads they run on.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()  # The garbage collector may close a generator's job.
        self._holders = 0
        self._before: dict[str, tuple[LibController, int]] = {}  # By the library's path.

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
    """Newer threadpoolctl heeds only the thread that first set OpenBLAS's limit, until released."""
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
    """
    count = all_threads() if threads is None else threads
    if not 1 <= count <= MAX_THREADS:
        raise InputError(f"threads must be between 1 and {MAX_THREADS}, not {count}.")

    def start_worker() -> None:
        _current.set(_Job(1, quiet, None))
        _serial_blas.limit_this_thread()

    pool = ThreadPoolExecutor(count, initializer=start_worker) if count > 1 else None
    token = _current.set(_Job(count, quiet, pool))
    try:
        with _serial_blas:
            yield
    finally:
        _current.reset(token)
        if pool:
            pool.shutdown(cancel_futures=True)


def threads() -> int:
    """The thread budget of the current job; 1 outside a job and inside :func:`parallel`."""
    return _current.get().threads


def parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map a function over items on the job's threads. It pays for code that frees the GIL."""
    pool = _current.get().pool
    return list(pool.map(function, items) if pool else map(function, items))


def together(*calls: Callable[[], Any]) -> list[Any]:
    """Make some unlike calls side by side. Only the first may spread over further threads."""
    pool = _current.get().pool
    if pool is None:
        return [call() for call in calls]
    others = [pool.submit(call) for call in calls[1:]]
    return [calls[0](), *(future.result() for future in others)]


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal shows them and does not obey them."""
    return "".join(c if c >= " " and not "\x7f" <= c <= "\x9f" else repr(c)[1:-1] for c in text)


def say(message: str) -> None:
    """Tell the user something on standard error, unless the job is quiet."""
    if not _current.get().quiet:
        print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Advance]:
    """Show a bar on a terminal, or an occasional line in a log. Yields ``advance(amount)``."""
    if _current.get().quiet:
        yield lambda amount: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(printable(label)), total=total)
            yield lambda amount: bar.advance(task, amount)
    else:
        done, shown = 0.0, time.monotonic()

        def advance(amount: float) -> None:
            nonlocal done, shown
            done += amount
            if time.monotonic() - shown > _SECONDS_BETWEEN_LOG_LINES:
                shown = time.monotonic()
                say(f"{label}: {done / total:.0%}" if total else f"{label}: {done:,.0f}")

        say(f"{label}...")
        yield advance


def optional(module: str, extra: str) -> ModuleType:
    """Import a module that belongs to an optional extra, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UnsupportedError(
            f"This needs {module.split('.')[0]}. Install it from your placelore clone:"
            f' pip install ".[{extra}]"'
        ) from error
