"""A guide from PostgreSQL, beside the same from Parquet.

    python benchmarks/databases.py [VISITS]

It starts a server of its own, as the tests do, and fits to ten million generated visits. The
method is "popular", which trains nothing, so reading alone sets the time and the peak of memory.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_postgresql import dbapi
from support.common import figure, run_python

from placelore.storage import Archive

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import postgres

VISITS_A_USER = 50
VISITS_A_PLACE = 200
SECONDS_A_YEAR = 365 * 86_400


def generated(count):
    rng = np.random.default_rng(0)
    place_count = count // VISITS_A_PLACE
    places = {
        "place_id": np.arange(place_count),
        "lat": rng.normal(45, 0.03, place_count),
        "lon": rng.normal(7, 0.04, place_count),
    }
    seconds = rng.integers(0, SECONDS_A_YEAR, count).astype("timedelta64[s]")
    visits = {
        "user_id": rng.integers(0, count // VISITS_A_USER, count),
        "place_id": (place_count * rng.random(count) ** 2).astype(np.int64),
        "time": np.datetime64("2025-01-01", "us") + seconds,
    }
    return {"visits": pa.table(visits), "places": pa.table(places)}


def fit(visits, places, path):
    tables = ["--visits", visits, "--places", places]
    return run_python("-m", "placelore", "fit", *tables, "--method", "popular", "-q", "-o", path)


def differing_members(first, second):
    """How many of the arrays and tables in two model files differ."""
    one = Archive(first)
    other = Archive(second)
    assert one.manifest["members"] == other.manifest["members"]
    names = [name.rpartition(".")[0] for name in one.manifest["members"]]
    return sum(not pd.DataFrame(one[name]).equals(pd.DataFrame(other[name])) for name in names)


def main(count):
    with tempfile.TemporaryDirectory() as scratch, postgres.server() as url:
        folder = Path(scratch)
        with dbapi.connect(url, autocommit=True) as database, database.cursor() as cursor:
            for name, table in generated(count).items():
                pq.write_table(table, folder / f"{name}.parquet")
                cursor.adbc_ingest(name, table)

        files = (folder / "visits.parquet", folder / "places.parquet")
        tables = (f"{url}?table=visits", f"{url}?table=places")
        file_seconds, file_peak = fit(*files, folder / "file.guide")
        seconds, peak = fit(*tables, folder / "database.guide")
        figure(f"{count:,} visits from Parquet, seconds", file_seconds)
        figure(f"{count:,} visits from PostgreSQL, seconds", seconds)
        figure("from Parquet, GB", file_peak)
        figure("from PostgreSQL, GB", peak)
        figure("memory from PostgreSQL / from Parquet", peak / file_peak, at_most=1)
        different = differing_members(folder / "file.guide", folder / "database.guide")
        figure("arrays and tables that differ between the guides", different, at_most=0)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
