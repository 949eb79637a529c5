"""The decorators that every kernel is compiled with."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event

from placelore import runtime

# The compiler may fuse a product with a sum, and take no other liberty with floats. It often makes
# a vector and a scalar version of a loop, and picks one at run time by where the arrays lie in
# memory. If it could reorder sums, the two would round differently, and one seed would not give one
# model. A kernel that needs a vector sum spells it out with ``simd``.
_FAST = {"contract"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, cache on disk, and free the GIL, so that ``runtime.parallel`` can spread the calls."""
    compiled = numba.njit(nogil=True, fastmath=_FAST, error_model="numpy")(function)
    with suppress(
        RuntimeError
    ):  # Neither the install nor the home folder is writable: compile on every run.
        compiled.enable_caching()
    return compiled


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper for use inside kernels. It is always inlined, so passing it arrays costs nothing."""
    return numba.njit(inline="always", fastmath=_FAST, error_model="numpy")(function)


def routine(function: Callable[..., Any]) -> Callable[..., Any]:
    """A longer helper that only kernels call. Without an entry from Python, it compiles sooner."""
    internal: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(**internal, fastmath=_FAST, error_model="numpy")(function)


class _CompileNotice(event.Listener):
    """Says once why the first run is slow. Numba sends no event for a kernel that it finds in its cache."""

    def __init__(self) -> None:
        self.unsaid = threading.Lock()

    def on_start(self, compilation: event.Event) -> None:
        ours = compilation.data["dispatcher"].py_func.__module__.startswith("placelore.")
        if ours and self.unsaid.acquire(blocking=False):
            runtime.say("Compiling kernels for this machine. Later runs skip this.")

    def on_end(self, compilation: event.Event) -> None:
        """Nothing to add."""


event.register("numba:compile", _CompileNotice())
