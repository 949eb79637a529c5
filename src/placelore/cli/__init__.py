"""The command line: argument parsing and printing only."""

import atexit
import gc
import os
import sys
from importlib import util

from placelore.errors import PlaceloreError
from placelore.runtime import printable, printable_lines

_BAD_INPUT = 2
_INTERRUPTED = 130  # As a shell reports SIGINT.
_PIPE_CLOSED = 141  # As a shell reports SIGPIPE.


def main(arguments: list[str] | None = None) -> None:
    """Run one command. Bad input ends with one plain message and status 2."""
    try:
        _tune_python()
        _put_off_numpy_tools()
        from placelore.cli.app import run

        _prepare_output()
        try:
            run(sys.argv[1:] if arguments is None else arguments)
        finally:
            sys.stdout.flush()
        sys.exit(0)
    except PlaceloreError as error:
        print("Error:", printable_lines(str(error)), file=sys.stderr)
        sys.exit(_BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        _drop_output()
        sys.exit(_PIPE_CLOSED)
    except (OSError, MemoryError) as error:
        print("Error:", printable(str(error) or "out of memory"), file=sys.stderr)
        _drop_output()
        sys.exit(1)


def _tune_python() -> None:
    """Change those settings of the whole interpreter that a library must leave alone."""
    # Imports and parsers make many objects and little garbage, and at the end none matters.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # A thread that comes back from Arrow or NumPy waits this many seconds for the GIL.
    sys.setswitchinterval(0.0003)


def _put_off_numpy_tools() -> None:
    """Import two parts of NumPy lazily.

    SciPy touches every part of NumPy as it loads. These two, which no command uses, would take
    half of that time.
    """
    import numpy as np

    for name in ("f2py", "testing"):
        if f"numpy.{name}" in sys.modules:
            continue
        spec = util.find_spec(f"numpy.{name}")
        if spec and spec.loader:
            spec.loader = util.LazyLoader(spec.loader)
            module = util.module_from_spec(spec)
            sys.modules[spec.name] = module
            setattr(np, name, module)
            spec.loader.exec_module(module)


def _prepare_output() -> None:
    """Give a pipe or a file UTF-8 through a buffer, and a terminal whatever it can show.

    Without a buffer, Python would take a write that was cut short for a whole one.
    """
    real = sys.__stdout__
    if real is None or sys.stdout is not real:
        return
    if real.isatty():
        real.reconfigure(errors="replace")
    else:
        sys.stdout = open(real.fileno(), "w", encoding="utf-8", newline="", closefd=False)  # noqa: SIM115


def _drop_output() -> None:
    """Discard what could not be written, or Python would complain of it again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
