"""The query ``predict``. Its models need scikit-learn, so they load when it is asked."""

from collections.abc import Sequence
from typing import Annotated

import pandas as pd

from placelore import query as q
from placelore import runtime
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.parameters import Layer, Period
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.query import Form, Param


def predict(
    model: AtlasModel,
    targets: Annotated[Source, q.table("Known values, by region id or position.")],
    column: Annotated[str, Param("The column to predict.")],
    *,
    covariates: Annotated[
        Sequence[str], Param("Other columns to predict from.", Form.LIST, served=50, metavar="C,C")
    ] = (),
    layer: Layer = None,
    period: Period = None,
    seed: q.Seed = 0,
    quiet: q.Quiet = False,
    **keywords: q.ReadKeywords,
) -> pd.DataFrame:
    """Estimate a value for every region or point from those that have it, with an 80% interval.

    ``attrs["accuracy"]`` has the accuracy on spatial folds, beside that of three simple baselines.
    """
    from placelore.atlas.analysis.estimation import estimate

    with runtime.job(None, quiet):
        return estimate(model.view(period), targets, column, q.listed(covariates), layer, seed, ReadOptions(**keywords))
