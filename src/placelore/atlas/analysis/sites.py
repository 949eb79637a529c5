"""The query ``sites``. Its models need scikit-learn, so they load when it is asked."""

from typing import Annotated

import pandas as pd

from placelore import query as q
from placelore import runtime
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.parameters import Period, RadiusM
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.query import Param


def sites(
    model: AtlasModel,
    category: Annotated[str, Param('What to open, such as "coffee shop".')],
    k: q.Count = 10,
    *,
    candidates: Annotated[Source | None, q.table("Your candidate sites. Default: grid cells.")] = None,
    own: Annotated[Source | None, q.table("Your own shops.")] = None,
    success: Annotated[Source | None, q.table("How well such places do, by place id or position.")] = None,
    column: Annotated[str | None, Param("The measure of success, in --success or else in --own.")] = None,
    radius_m: RadiusM = 400,
    period: Period = None,
    quiet: q.Quiet = False,
    **keywords: q.ReadKeywords,
) -> pd.DataFrame:
    """Where to open a place of this category: cells, or your ``candidates``.

    ``success`` is a table whose ``column`` says how well such places do, by place id or position. ``own`` is a
    table of your shops.
    """
    from placelore.atlas.analysis.site_models import Brief, rank_sites

    with runtime.job(None, quiet):
        brief = Brief(category, candidates, own, success, column, radius_m)
        return rank_sites(model.view(period), brief, k, ReadOptions(**keywords))
