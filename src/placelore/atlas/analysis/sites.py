"""The query ``sites``. Its models are in siting/, and load when it is asked."""

from typing import Annotated

import pandas as pd

from placelore import query as q
from placelore.atlas.analysis.jobs import in_turn
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.parameters import Period, RadiusM
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.query import Param
from placelore.settings import checked


def sites(
    model: AtlasModel,
    category: Annotated[str, Param('What to open, such as "coffee shop".')],
    k: q.Count = 10,
    *,
    candidates: Annotated[
        Source | None, q.table("Your candidate sites. Default: grid cells.")
    ] = None,
    own: Annotated[Source | None, q.table("Your own shops.")] = None,
    demand: Annotated[
        str | None,
        Param(
            "The attribute that is demand, such as population. Default: activity.",
            metavar="ATTRIBUTE",
        ),
    ] = None,
    walk_min: Annotated[
        float | None,
        Param(
            "How far custom comes from, in minutes on foot. Default: --radius-m.",
            low=1,
            high=60,
            served=30,
        ),
    ] = None,
    success: Annotated[
        Source | None, q.table("How well such places do, by place id or position.")
    ] = None,
    column: Annotated[
        str | None, Param("The measure of success, in --success or else in --own.")
    ] = None,
    radius_m: RadiusM = 400,
    period: Period = None,
    geometry: bool = False,
    quiet: q.Quiet = False,
    **keywords: q.ReadKeywords,
) -> pd.DataFrame:
    """Where to open a place of this category, by the custom that it could expect: cells, or your ``candidates``.

    ``own`` is a table of your shops. ``success`` is a table whose ``column`` says how well such places do, by place id
    or position. With ``geometry``, each row's shape is its catchment.
    """
    from placelore.atlas.analysis.siting.ranking import Brief, rank_sites
    from placelore.streets.walking import METRES_A_MINUTE

    reach_m = (
        checked("radius_m", radius_m, 50, 20_000)
        if walk_min is None
        else walk_min * METRES_A_MINUTE
    )
    with in_turn(quiet):
        brief = Brief(category, reach_m, candidates, own, success, column, demand)
        return rank_sites(model.view(period), brief, k, geometry, ReadOptions(**keywords))
