"""The query ``predict``. Its models are in filling/, and load when it is asked."""

from collections.abc import Sequence
from typing import Annotated

import pandas as pd

from placelore import query as q
from placelore import runtime
from placelore.atlas.analysis.jobs import in_turn
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.parameters import Layer, Period
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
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

    ``attrs["accuracy"]`` has the accuracy for the rows that are filled in, beside that of kriging and three simpler
    baselines. ``attrs["features"]`` names what mattered.
    """
    from placelore.atlas.analysis.filling.estimates import estimate
    from placelore.atlas.analysis.filling.subjects import subjects
    from placelore.inputs.tables.targets import read_targets

    options, names = ReadOptions(**keywords), list(dict.fromkeys(q.listed(covariates)))
    with in_turn(quiet):
        values = read_targets(targets, options, column, names)
        table = estimate(subjects(model.view(period), values, column, layer, options), column, seed)
        runtime.say(describe(options.summary()))
    return table
