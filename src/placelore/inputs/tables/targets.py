"""Values to predict, by region or by position."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.locations import located
from placelore.inputs.parsing.roles import PLACE_IDS, POSITION, REGION, Schema
from placelore.inputs.publishers import census
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source

SCHEMA = Schema("targets", {"id": f"{REGION} > {PLACE_IDS}", **POSITION}, "id | lat lon | geometry")
_OWN = ("id", "lat", "lon", "value")


def read_targets(
    source: Source, options: ReadOptions, column: str, covariates: Sequence[str] = ()
) -> pd.DataFrame:
    """``id, lat, lon, value``, then each covariate. A blank number is NaN. A row needs an id or a position."""
    for name in covariates:
        if name in (*_OWN, column):
            raise InputError(
                f"{name!r} cannot be a covariate: it is the target, or one of {', '.join(_OWN)}."
            )
    named = {"value": column, **{f"covariate {name}": name for name in covariates}}
    frames = []
    for table in open_tables(source, SCHEMA.with_columns(named), options):
        for rows in table:
            ids = census.plain_ids(rows.ids("id"))
            if not rows.has("lat") and not rows.has("geometry"):
                rows.leave_out(ids == "", "no id")
            lat, lon = located(rows, needed=np.asarray(ids == ""))
            more = {name: rows.numbers(f"covariate {name}") for name in covariates}
            frames.append(rows.frame(id=ids, lat=lat, lon=lon, value=rows.numbers("value"), **more))
    return pd.concat(frames, ignore_index=True)
