"""The query ``predict``. Its models are in interpolation/, and load when it is asked."""

from collections.abc import Sequence

import pandas as pd

from placelore import runtime
from placelore.atlas.analysis.jobs import in_turn
from placelore.atlas.model import AtlasModel
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source
from placelore.query import listed


def predict(
    model: AtlasModel,
    targets: Source,
    column: str,
    options: ReadOptions,
    *,
    covariates: Sequence[str],
    layer: str | None,
    period: str | None,
    seed: int,
    quiet: bool,
) -> pd.DataFrame:
    """A value for every region or point, estimated from those that have it."""
    from placelore.atlas.analysis.interpolation.estimates import estimate
    from placelore.atlas.analysis.interpolation.units import spatial_units
    from placelore.atlas.analysis.targets import AtlasLookup
    from placelore.inputs.tables.targets import read_targets_and_ids

    names = list(dict.fromkeys(listed(covariates)))
    with in_turn(quiet):
        given = read_targets_and_ids(targets, options, column, names, AtlasLookup(model.corpus))
        units = spatial_units(model.view(period), given, column, layer, options)
        table = estimate(units, column, seed)
        runtime.say(describe(options.summary()))
    return table
