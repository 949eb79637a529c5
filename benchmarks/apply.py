"""``apply`` over two Dask workers: time, memory, and equality with an untiled run.

    python benchmarks/apply.py nyc.atlas [PLACES]

The places are generated. Towns of very different sizes are scattered over as much ground as keeps
25 places to a km², which is about Germany's density.
"""

import os
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
from support.common import figure, timed

import placelore
from placelore import cluster
from placelore.atlas.tiling import tiles

PLACES_PER_KM2 = 25
PLACES_PER_FILE = 500_000
PLACES_PER_TOWN = 500
KM_PER_DEGREE = 111


def generate(atlas, count, folder):
    folder.mkdir()
    random = np.random.default_rng(0)
    side = np.sqrt(count / PLACES_PER_KM2) / KM_PER_DEGREE
    sizes = np.minimum(random.pareto(1.2, count // PLACES_PER_TOWN) + 0.1, 100)
    centres = random.uniform(0, side, (len(sizes), 2))
    towns = random.choice(len(sizes), count, p=sizes / sizes.sum())
    spots = centres[towns] + random.normal(0, 1, (count, 2)) * 0.004 * np.sqrt(sizes[towns, None])
    north, east = spots.T

    originals = atlas.places.iloc[random.integers(0, len(atlas.places), count)]
    table = originals[["name", "category"]].reset_index(drop=True)
    table = table.assign(place_id=np.arange(count).astype(str), lat=47 + north, lon=6 + 1.5 * east)
    for first in range(0, count, PLACES_PER_FILE):
        table[first : first + PLACES_PER_FILE].to_parquet(folder / f"{first}.parquet")
    return folder


def peak_gb():
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1e6


def kill_one(pid, folder):
    for _ in range(6000):
        if any(folder.glob("*.parquet")):
            return os.kill(pid, signal.SIGKILL)
        time.sleep(0.05)


def main(path, count="5000000"):
    from distributed import Client

    atlas = placelore.Atlas.load(path)
    count = int(count)
    with (
        tempfile.TemporaryDirectory() as name,
        cluster.local_cluster(2) as workers,
        Client(workers) as client,
    ):
        root = Path(name)
        small, large = (
            generate(atlas, size, root / f"places-{size}") for size in (count // 10, count)
        )

        def run(places, output, dask=workers.scheduler_address):
            return timed(atlas.apply, places, output=root / output, dask=dask, quiet=True)

        run(atlas.places[:1000], "warm")
        _, tenth = run(small, "small")
        written, whole = run(large, "large")
        figure(f"{count // 10:,} places: seconds", tenth)
        figure(f"{count:,} places: seconds", whole)
        figure("cells, in thousands", written["cells"].sum() / 1000)
        figure("GB written", sum(Path(file).stat().st_size for file in written["file"]) / 1e9)
        figure("times as long as a tenth", whole / tenth, at_most=11)
        figure("the larger worker's peak, GB", max(client.run(peak_gb).values()), at_most=2)

        victim = next(iter(client.run(os.getpid).values()))
        threading.Thread(target=kill_one, args=(victim, root / "killed"), daemon=True).start()
        tiles.MAX_ROWS = count // 20
        run(small, "killed")
        assert victim not in client.run(os.getpid).values()
        tiles.MAX_ROWS = count
        assert run(small, "untiled", None)[0]["tile"].nunique() == 1
        one, other = (
            pd.read_parquet(root / which).set_index("id").sort_index()
            for which in ("killed", "untiled")
        )
        assert one.index.equals(other.index)
        gap = (one.select_dtypes("number") - other.select_dtypes("number")).abs().max(axis=None)
        figure("largest difference from an untiled run, with a worker killed", gap, at_most=1e-4)


if __name__ == "__main__":
    main(*sys.argv[1:])
