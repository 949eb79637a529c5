"""The user's own table, with each row's region and what its surroundings are like."""

import re

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.atlas import ids, pooling, profiles
from placelore.atlas.lexicon import Lexicon
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source
from placelore.inputs.tables.points import read_points


def annotate(
    view: View, source: Source, reading: ReadOptions, radius_m: float, layer: str | None, own: Lexicon | None
) -> pd.DataFrame:
    """Every row and column comes back. A row with no position, or nothing near it, has blank scores."""
    view.need_pooled("score the surroundings of points")
    among = ids.in_layer(view.regions, layer)
    table, points = read_points(source, reading)
    located = np.flatnonzero(points["lat"].notna() & points["lon"].notna())
    lat, lon = (points[axis].to_numpy()[located] for axis in ("lat", "lon"))
    pool = pooling.round_points(view.city, lat, lon, radius_m)
    scored, region = profiles.scores(view, own, pool), view.region_at(lat, lon, among)
    if (region < 0).all() and np.isnan(scored.values).all():
        raise InputError(
            "None of these points is in or near the atlas. Are they of the same city, and are lat and lon swapped?"
        )

    regions = view.regions.reindex(region).reset_index(drop=True)
    added = pd.DataFrame(
        {"region": regions["id"], "region_name": regions["name"], "thin": pool.counts()["thin"].astype("boolean")}
    )
    scores = pd.DataFrame(scored.values.astype(np.float64).round(3), columns=scored.categories)
    added = pd.concat([added, scores], axis=1).set_axis(located).reindex(range(len(table)))
    taken = {_plain(name) for name in table.columns}
    for name in added.columns:
        free = name
        while _plain(free) in taken:
            free = f"atlas_{free}"
        taken.add(_plain(free))
        table[free] = added[name]
    for count, what in ((len(table) - len(located), "have no position"), ((region < 0).sum(), "lie in no region")):
        if count:
            reading.note("points", f"{count:,} {what}, and come back with blanks")
    runtime.say(describe(reading.summary()))
    table.attrs["notes"] = scored.notes
    return table


def _plain(name: object) -> str:
    return re.sub(r"[\s_]", "", str(name).lower())
