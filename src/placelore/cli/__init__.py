"""The command line: argument parsing and printing only."""

import gc
import os
import sys

from placelore.errors import PlaceloreError
from placelore.runtime import printable


def main(arguments: list[str] | None = None) -> None:
    """Run one command. Bad input ends with one plain message and status 2."""
    try:
        gc.disable()  # The imports make no garbage, and looking for some takes a tenth of a query's time.
        from placelore.cli.app import run

        gc.freeze()
        gc.enable()
        run(sys.argv[1:] if arguments is None else arguments)
    except PlaceloreError as error:
        print("Error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains again as it exits.
        sys.exit(141)
    except (OSError, MemoryError) as error:
        print("Error:", printable(str(error) or "out of memory"), file=sys.stderr)
        sys.exit(1)
