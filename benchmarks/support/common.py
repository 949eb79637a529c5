"""What the benchmarks share: where the data is, timing, and printing figures and targets."""

import os
import subprocess
import sys
import time
from pathlib import Path

DATA = Path(
    os.environ.get("PLACELORE_DATA", Path(__file__).resolve().parents[3] / "shared" / "data")
)


def timed(function, *args, **kwargs):
    """The result of a call, and its seconds."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - start


def run_python(*arguments):
    """Seconds and peak memory in GB of ``python ARGUMENTS``, in a process of its own."""
    # A child's peak includes its parent's at the time of the fork, so a small launcher stands in
    # between.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", launcher, *map(str, arguments)]
    seconds, peak = map(float, subprocess.check_output(command).split())
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return seconds, peak * bytes_per_unit / 1e9


def figure(name, value, at_least=None, at_most=None):
    """Print one figure, and whether it meets its target."""
    verdict = ""
    if at_least is not None:
        verdict = f"target >= {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"target <= {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    print(f"{name:<64} {value:>10.4g}  {verdict}".rstrip(), flush=True)


def parts(known, chosen):
    """Run the named parts of a benchmark, or all of them."""
    unknown = set(chosen) - set(known)
    if unknown:
        sys.exit(f"There is no part {unknown.pop()}. Choose from {', '.join(known)}.")
    for name in chosen or known:
        known[name]()
