from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import placelore

SIDE = 0.005
RELEASED = Path(__file__).parents[1] / "fixtures" / "format-2" / "trips.atlas"


def boxes(across=4, ids=None):
    """A square of boxes, numbered from the south-west."""
    row, column = np.divmod(np.arange(across**2), across)
    table = pd.DataFrame({"west": 7 + column * SIDE, "south": 45 + row * SIDE})
    table["id"] = ids or [f"b{number}" for number in table.index]
    return table.assign(east=table["west"] + SIDE, north=table["south"] + SIDE)


def embed(trips, regions=None, **inputs):
    regions = {"blocks": boxes()} if regions is None else regions
    return placelore.embed(regions, trips=trips, threads=1, quiet=True, **inputs)


def ring(count=5, time="2026-01-05 08:30"):
    """Flows from each box to the next."""
    ids = boxes()["id"]
    return pd.DataFrame(
        {"origin": ids, "destination": np.roll(ids, -1), "count": count, "time": time}
    )


def trips_out(atlas):
    return atlas.vectors(space="named")["trips out"]


@pytest.mark.parametrize("released", [False, True])
def test_a_saved_atlas_of_trips_alone_answers_and_grows(released, tmp_path):
    if released:
        atlas = placelore.load(RELEASED)
    else:
        embed(ring()).save(tmp_path / "trips.atlas")
        atlas = placelore.load(tmp_path / "trips.atlas")
    assert trips_out(atlas).tolist() == [5] * 16
    assert len(atlas.similar("b5", 3, by="trips")) == 3
    assert len(atlas.clusters()) == 16
    atlas.map(tmp_path / "map.html")
    later = atlas.update(trips=ring(4, "2026-01-06 18:00"), threads=1, quiet=True)
    assert trips_out(later).tolist() == [9] * 16
