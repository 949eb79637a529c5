"""Results of ``predict``, for a page to colour by."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from placelore.atlas.corpus import ids
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.targets import read_targets
from placelore.web.outlines import positions, unwrapped

_BESIDE = ("actual", "low", "high")


def _named(source: Source | None) -> list[tuple[str, Source]]:
    if source is None:
        return []
    if isinstance(source, Mapping):
        return [(str(name), table) for name, table in source.items()]
    named: dict[str, Source] = {}
    for table in (
        source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    ):
        name = (
            str(table.attrs.get("column", "value"))
            if isinstance(table, pd.DataFrame)
            else Path(str(table)).stem
        )
        named[f"{name} ({len(named) + 1})" if name in named else name] = table
    return list(named.items())


def predictions(
    source: Source | None, regions: pd.DataFrame, rows: np.ndarray, middle: float
) -> list[dict[str, Any]]:
    """Each result's values: for the page's regions, or for the result's own points."""
    found = []
    for name, given in _named(source):
        table = read_targets(given, ReadOptions(), "predicted", _BESIDE)
        entry: dict[str, Any] = {"name": name}
        if table["lat"].notna().all() and not table["id"].isin(regions["id"]).any():
            entry["ids"] = table["id"].tolist()
            entry["points"] = positions(
                table["lat"].to_numpy(), unwrapped(table["lon"].to_numpy(), middle)
            )
        else:
            table = table.set_axis(ids.region_rows(regions, table["id"]))
            table = table[~table.index.duplicated()].reindex(rows)
        if table["value"].isna().all():
            raise InputError(
                f"The predictions {name!r} are for none of this map's regions. Make them with `predict`, on this atlas."
            )
        found.append(
            entry | {column: table[column].to_numpy(np.float64) for column in ("value", *_BESIDE)}
        )
    return found
