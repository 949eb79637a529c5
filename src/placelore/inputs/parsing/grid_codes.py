"""Ids that say where they lie: H3's, and the INSPIRE codes of Europe's population grids."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_H3 = r"(?:h3/)?8[0-9a-fA-F]{14}"
# The CRS, the cell's side, and its south-west corner, as in CRS3035RES1000mN2436000E4084000.
_INSPIRE = r"CRS(?P<crs>30\d\d)RES(?P<side>\d+)mN(?P<north>\d+)E(?P<east>\d+)"
_TRIAL_ROWS = 20
_NO_CELL = 0


class GridCells(NamedTuple):
    """The middle of each row's cell, NaN where it has none."""

    lat: np.ndarray
    lon: np.ndarray
    h3: np.ndarray | None = None  # The cells themselves, if they are H3's.


def grid_cells(ids: pd.Series) -> GridCells | None:
    """Where a column's ids lie, or None if they are not those of a grid."""
    first = ids[ids != ""][:_TRIAL_ROWS]
    if 2 * first.str.fullmatch(_H3).sum() > len(first):
        return _h3_cells(ids)
    if 2 * first.str.fullmatch(_INSPIRE).sum() > len(first):
        return _inspire_cells(ids)
    return None


def _h3_cells(ids: pd.Series) -> GridCells | None:
    import h3

    from placelore.spatial import grid

    rows, distinct = ids.str.removeprefix("h3/").factorize()
    numbers = [h3.str_to_int(code) if h3.is_valid_cell(code) else _NO_CELL for code in distinct]
    cells = np.array(numbers, np.uint64)
    valid = cells != _NO_CELL
    if not valid.any():
        return None
    lat = np.full(len(cells), np.nan)
    lon = np.full(len(cells), np.nan)
    lat[valid], lon[valid] = grid.cell_centres(cells[valid])
    return GridCells(lat[rows], lon[rows], cells[rows])


def _inspire_cells(ids: pd.Series) -> GridCells | None:
    import pyproj

    found = pc.extract_regex(pa.array(ids, pa.large_string()), _INSPIRE)
    groups = pa.Table.from_struct_array(found)
    parts = groups.cast(
        pa.schema([(name, pa.float64()) for name in groups.schema.names])
    ).to_pandas()
    east = parts["east"] + parts["side"] / 2
    north = parts["north"] + parts["side"] / 2
    try:
        crs = int(parts["crs"].dropna().iloc[0])
        transformer = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError:
        return None
    lon, lat = transformer.transform(east.to_numpy(), north.to_numpy())
    blank = east.isna().to_numpy()
    return GridCells(np.where(blank, np.nan, lat), np.where(blank, np.nan, lon))
