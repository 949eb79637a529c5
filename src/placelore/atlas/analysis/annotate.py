"""The user's own table, with each row's region and what its surroundings are like."""

import re
from typing import Annotated

import numpy as np
import pandas as pd

from placelore import query as q
from placelore import runtime
from placelore.atlas.categories.lexicon import Lexicon
from placelore.atlas.corpus import ids
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import profile
from placelore.atlas.queries.parameters import Categories, Layer, Period, RadiusM
from placelore.atlas.queries.profile import own_lexicon
from placelore.atlas.regions.aggregation import Areas
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source


def annotate(
    model: AtlasModel,
    points: Annotated[Source, q.table("Your table, with coordinates.", argument=True)],
    *,
    radius_m: RadiusM = 400,
    layer: Layer = None,
    categories: Categories = None,
    period: Period = None,
    quiet: q.Quiet = False,
    **keywords: q.ReadKeywords,
) -> pd.DataFrame:
    """Your table, row for row, with each point's region and the category scores of its surroundings."""
    with runtime.job(None, quiet):
        return _annotated(
            model.view(period),
            points,
            ReadOptions(**keywords),
            radius_m,
            layer,
            own_lexicon(categories),
        )


def _annotated(
    view: View,
    source: Source,
    options: ReadOptions,
    radius_m: float,
    layer: str | None,
    own: Lexicon | None,
) -> pd.DataFrame:
    """Every row and column comes back. A row with no position, or nothing near it, has blank scores."""
    from placelore.inputs.tables.points import read_points

    view.encoder("score the surroundings of points")
    among = ids.in_layer(view.regions, layer)
    table, points = read_points(source, options)
    located = np.flatnonzero(points["lat"].notna() & points["lon"].notna())
    lat, lon = (points[axis].to_numpy()[located] for axis in ("lat", "lon"))
    sums = view.aggregation(Areas.round_points(view.corpus, lat, lon, radius_m))
    scored, region = profile.scores(view, own, sums), view.region_at(lat, lon, among)
    if (region < 0).all() and np.isnan(scored.values).all():
        raise InputError(
            "None of these points is in or near the atlas. Are they of the same city, and are lat and lon swapped?"
        )

    regions = view.regions.reindex(region).reset_index(drop=True)
    added = pd.DataFrame(
        {
            "region": regions["id"],
            "region_name": regions["name"],
            "thin": sums.counts()["thin"].astype("boolean"),
        }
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
    for count, what in (
        (len(table) - len(located), "have no position"),
        ((region < 0).sum(), "lie in no region"),
    ):
        if count:
            options.note("points", f"{count:,} {what}, and come back with blanks")
    runtime.say(describe(options.summary()))
    table.attrs["notes"] = scored.notes
    return table


def _plain(name: object) -> str:
    return re.sub(r"[\s_]", "", str(name).lower())
