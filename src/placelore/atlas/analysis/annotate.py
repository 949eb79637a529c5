"""The user's own table, with each row's region and what its surroundings are like."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from placelore import context, outputs, runtime
from placelore.atlas.categories.lexicon import Lexicon
from placelore.atlas.corpus import ids
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import profile
from placelore.atlas.queries.profile import own_lexicon
from placelore.atlas.regions.aggregation import Areas
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source

_FIRST_SCORE = 3  # The added columns start with region, region_name and thin.


def annotate(
    model: AtlasModel,
    points: Source,
    options: ReadOptions,
    *,
    radius_m: float,
    layer: str | None,
    categories: Source | Mapping[str, Sequence[str] | str] | None,
    period: str | None,
    geometry: bool,
    quiet: bool,
) -> pd.DataFrame:
    """Every row and column of the table, with each point's region and its surroundings' scores."""
    from placelore.inputs.tables.points import read_points

    with runtime.job(None, quiet):
        view = model.view(period)
        view.encoder("score the surroundings of points")
        among = ids.in_layer(view.regions, layer)
        lexicon = own_lexicon(categories)
        table, positions = read_points(points, options, shapes=geometry)
        placed = positions.dropna(subset="lat")
        added = _surroundings(view, placed, radius_m, among, lexicon)

        outside = added["region"].isna().sum()
        if len(placed) < len(table):
            options.note("points", "rows with no position come back with blanks")
        if outside:
            options.note("points", f"{outside:,} lie in no region, and come back with blanks")
        runtime.say(describe(options.summary()))

    table = _joined(table, added.reindex(table.index))
    table.attrs = {"notes": added.attrs["notes"]}
    # The scores are the last columns, and may have been renamed to spare the user's own.
    categories_added = added.columns[_FIRST_SCORE:]
    score_columns = table.columns[len(table.columns) - len(categories_added) :]
    labels = dict(zip(score_columns, categories_added, strict=True))
    context.attach(table, "annotate", subject=f"{radius_m:,.0f} m", labels=labels)
    if geometry:
        return outputs.with_geometry(table, positions["shape"].to_numpy())
    return table


def _surroundings(
    view: View, points: pd.DataFrame, radius_m: float, among: np.ndarray, lexicon: Lexicon | None
) -> pd.DataFrame:
    """Each point's region and category scores. One with nothing near it has blank scores."""
    lat = points["lat"].to_numpy()
    lon = points["lon"].to_numpy()
    sums = view.aggregation(Areas.round_points(view.corpus, lat, lon, radius_m))
    scored = profile.scores(view, lexicon, sums)
    rows = view.region_at(lat, lon, among & view.preferred)
    is_outside = rows < 0
    if is_outside.any() and not view.preferred.all():
        rows[is_outside] = view.region_at(lat[is_outside], lon[is_outside], among)
    if (rows < 0).all() and np.isnan(scored.values).all():
        raise InputError(
            "None of these points is in or near the atlas. "
            "Are they of the same city, and are lat and lon swapped?"
        )
    regions = view.regions.reindex(rows).reset_index(drop=True)
    about = pd.DataFrame({"region": regions["id"], "region_name": regions["name"]})
    about["thin"] = sums.counts()["thin"].astype("boolean")
    scores = pd.DataFrame(scored.values.astype(np.float64).round(3), columns=scored.categories)
    found = pd.concat([about, scores], axis=1).set_axis(points.index)
    found.attrs["notes"] = scored.notes
    return found


def _joined(table: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The user's columns and then the added ones, with a prefix on any name that is taken."""
    joined = table.copy(deep=False)
    taken = {_plain(name) for name in table.columns}
    for name in added.columns:
        free = name
        while _plain(free) in taken:
            free = f"atlas_{free}"
        taken.add(_plain(free))
        joined[free] = added[name]
    return joined


def _plain(name: object) -> str:
    """A name without the case, spaces and underscores that some formats ignore."""
    return re.sub(r"[\s_]", "", str(name).lower())
