"""The command line: argument parsing and printing only."""

import atexit
import gc
import os
import sys
from importlib import util

from placelore.errors import PlaceloreError
from placelore.runtime import printable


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
        print(
            "Error:", "\n".join(printable(line) for line in str(error).split("\n")), file=sys.stderr
        )
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        _drop_output()
        sys.exit(141)
    except (OSError, MemoryError) as error:
        print("Error:", printable(str(error) or "out of memory"), file=sys.stderr)
        _drop_output()
        sys.exit(1)


def _tune_python() -> None:
    """Settings of the whole interpreter, which a library must leave alone."""
    gc.set_threshold(500_000)  # Imports and parsers make many objects and little garbage.
    atexit.register(gc.freeze)  # There is no use in looking for it at the end.
    sys.setswitchinterval(
        0.0003
    )  # A thread that comes back from Arrow or NumPy waits this long for the GIL.


def _put_off_numpy_tools() -> None:
    """SciPy touches every part of NumPy as it loads. Two that no command uses would be half of that time."""
    import numpy as np

    for name in ("f2py", "testing"):
        if (
            f"numpy.{name}" not in sys.modules
            and (spec := util.find_spec(f"numpy.{name}"))
            and spec.loader
        ):
            spec.loader = util.LazyLoader(spec.loader)
            module = sys.modules[spec.name] = vars(np)[name] = util.module_from_spec(spec)
            spec.loader.exec_module(module)


def _prepare_output() -> None:
    """A pipe or a file gets UTF-8, through a buffer: unbuffered, Python takes part of a write for the whole."""
    if (real := sys.__stdout__) is None or sys.stdout is not real:
        return
    if real.isatty():
        real.reconfigure(errors="replace")
    else:
        sys.stdout = open(real.fileno(), "w", encoding="utf-8", newline="", closefd=False)  # noqa: SIM115


def _drop_output() -> None:
    """What could not be written goes nowhere, or Python would complain again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
