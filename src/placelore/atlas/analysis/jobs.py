"""Running a long analysis."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from placelore import runtime

_TURN = threading.RLock()


@contextmanager
def in_turn(quiet: bool) -> Iterator[None]:
    """A job that waits for any other analysis to end, which costs little, as each uses every core.

    pandas swaps the process's warning filters during many of its operations, so two threads in it
    can leave them changed. For the same reason, the pieces that an analysis runs in parallel use
    NumPy and SciPy alone.
    """
    with _TURN, runtime.job(None, quiet):
        yield
