"""Results of ``predict``, for a page to colour by."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from placelore.atlas.corpus import ids
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.reader import items_of, title_of
from placelore.inputs.sources import Source
from placelore.inputs.tables.targets import read_targets
from placelore.web.outlines import table_positions
from placelore.web.packing import Part

_OTHER_COLUMNS = ("actual", "low", "high")


def read_predictions(
    source: Source | None,
    regions: pd.DataFrame,
    rows: np.ndarray,
    meridian: float,
    encoding: str | None,
) -> list[Part]:
    """Pack each result's values: for the page's regions, or for the result's own points.

    Args:
        source: One result, a list of them, or a mapping from names to results.
        regions: All the regions of the atlas.
        rows: Those that the page shows, in its order.
        meridian: The longitude of the middle of the map.
        encoding: That of the files that are not in Unicode.
    """
    results = _by_name(source)
    tables = [
        (name, read_targets(result, ReadOptions(encoding=encoding), "predicted", _OTHER_COLUMNS))
        for name, result in results
    ]
    return [_packed(name, table, regions, rows, meridian) for name, table in tables]


def _by_name(source: Source | None) -> list[tuple[str, Source]]:
    if source is None:
        return []
    if isinstance(source, Mapping):
        return [(str(name), result) for name, result in source.items()]
    if isinstance(source, str) or not isinstance(source, Sequence):
        return [(_default_name(source), source)]

    named: dict[str, Source] = {}
    for result in source:
        name = _default_name(result)
        if name in named:
            name = f"{name} ({len(named) + 1})"
        named[name] = result
    return list(named.items())


def _default_name(result: Source) -> str:
    """Name a table after the column that was predicted, and a file after its stem."""
    if isinstance(result, pd.DataFrame):
        return str(result.attrs.get("column", "value"))
    return title_of(items_of(result, "predictions")[0]) or "value"


def _packed(
    name: str, table: pd.DataFrame, regions: pd.DataFrame, rows: np.ndarray, meridian: float
) -> Part:
    part: Part = {"name": name}
    names_regions = table["id"].isin(regions["id"]).any()
    if table["lat"].notna().all() and not names_regions:
        part["ids"] = table["id"].tolist()
        part["points"] = table_positions(table, meridian)
    else:
        table = table.set_axis(ids.region_rows(regions, table["id"]))
        table = table[~table.index.duplicated()]
        table = table.reindex(rows)

    if table["value"].isna().all():
        raise InputError(
            f"The predictions {name!r} are for none of this map's regions. "
            "Make them with `predict`, on this atlas."
        )
    for column in ("value", *_OTHER_COLUMNS):
        part[column] = table[column].to_numpy(np.float64)
    return part
