"""The query ``sites``. Its models are in siting/, and load when it is asked."""

import pandas as pd

from placelore.atlas.analysis.jobs import in_turn
from placelore.atlas.analysis.siting.request import SiteRequest
from placelore.atlas.model import AtlasModel
from placelore.inputs.options import ReadOptions


def sites(
    model: AtlasModel,
    request: SiteRequest,
    options: ReadOptions,
    *,
    k: int,
    period: str | None,
    geometry: bool,
    quiet: bool,
) -> pd.DataFrame:
    """The best sites for a new place. With ``geometry``, each row's shape is its catchment."""
    from placelore.atlas.analysis.siting.ranking import rank_sites

    with in_turn(quiet):
        return rank_sites(model.view(period), request, k, geometry, options)
