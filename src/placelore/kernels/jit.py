"""The decorators that every kernel is compiled with.

A *kernel* is a function that Numba compiles and Python calls. It checks no index, so its caller
must give it arrays of the shapes that its docstring says.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event

from placelore import runtime

# Numba's integers and floats stand in for each other and for Python's, which no type can say.
Compiled = Callable[..., Any]

# The compiler may fuse a product with a sum, and take no other liberty with floats. It often makes
# a vector and a scalar version of a loop, and picks one at run time by where the arrays lie in
# memory. If it could reorder sums, the two would round differently, and one seed would not give one
# model. A kernel that needs a vector sum spells it out with ``simd``.
_FAST_MATH = {"contract"}


def kernel(function: Callable[..., object]) -> Compiled:
    """Compile a function on its first call, and keep the result on disk.

    It frees the GIL, so that ``runtime.parallel`` can spread the calls over threads.
    """
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    # If neither the install nor the home folder is writable, every run compiles again.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def inline(function: Callable[..., object]) -> Compiled:
    """Mark a short helper of kernels. It is always inlined, so passing it arrays costs nothing."""
    return numba.njit(inline="always", fastmath=_FAST_MATH, error_model="numpy")(function)


def routine(function: Callable[..., object]) -> Compiled:
    """Mark a longer helper of kernels. Without an entry from Python, it compiles sooner."""
    no_entry: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(**no_entry, fastmath=_FAST_MATH, error_model="numpy")(function)


class _CompileNotice(event.Listener):
    """Says once why the first run is slow. Numba sends no event for a kernel in its cache."""

    def __init__(self) -> None:
        self._said = threading.Lock()  # The first thread to take it speaks, and never releases it.

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__
        if not module.startswith("placelore."):
            return
        if self._said.acquire(blocking=False):
            runtime.say("Compiling kernels for this machine. Later runs skip this.")

    def on_end(self, compilation: event.Event) -> None:
        """Say nothing. Numba requires the method."""


event.register("numba:compile", _CompileNotice())
