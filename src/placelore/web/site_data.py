"""A result of ``sites``, as a page holds it."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from placelore.atlas.analysis.siting.competitors import of_category
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.points import read_points
from placelore.spatial.shapes import circle, mended
from placelore.text import TEXT
from placelore.web.outlines import UNITS, outlines, positions, unwrapped

MAX_SITES = 1000
_TEXTS = ("id", "name", "category", "reason")


def site_part(source: Source, view: View, middle: float) -> dict[str, Any]:
    """The sites in order, their catchments, and the places that compete with them."""
    table, spots = read_points(source, ReadOptions())
    if "rank" not in table:
        raise InputError("--sites takes a result of `sites`, and this has no column `rank`.")
    if len(table) > MAX_SITES:
        raise InputError(
            f"A map can show {MAX_SITES:,} sites, not {len(table):,}. Ask `sites` for fewer with -k."
        )
    rows = pd.DataFrame(table.drop(columns="geometry", errors="ignore")).apply(_typed)
    if "geometry" in table and {"lat", "lon"} <= set(
        rows
    ):  # A site is not in the middle of its catchment.
        spots = read_points(rows[["lat", "lon"]], ReadOptions())[1]
    catchments = _catchments(table, spots)
    rows = rows.assign(lat=spots["lat"], lon=unwrapped(spots["lon"].to_numpy(), middle))
    category = str(rows["category"].iloc[0]) if "category" in rows else ""
    rivals = view.corpus.places[of_category(view, category) if category else slice(0)]
    return {
        "rows": rows.astype(object).where(rows.notna(), None).to_dict("records"),
        "catchments": catchments is not None
        and outlines(catchments, middle, apart=True) | {"spots": _at(spots, middle)},
        "category": category,
        "rivals": {"names": rivals["name"].tolist(), "points": _at(rivals, middle)},
    }


def _at(points: pd.DataFrame, middle: float) -> dict[str, Any]:
    return positions(
        points["lat"].to_numpy(), unwrapped(points["lon"].to_numpy(), middle), UNITS // 10
    )


def _typed(column: pd.Series) -> pd.Series:
    """A file's cells may all be text. Numbers and truth values become so again."""
    text = column.astype(TEXT).fillna("")
    if column.name == "thin":
        return text.str.lower().isin(["true", "1"])
    numbers = pd.to_numeric(text, errors="coerce").replace([np.inf, -np.inf], np.nan)
    return text if column.name in _TEXTS or numbers.isna().all() else numbers


def _catchments(table: pd.DataFrame, spots: pd.DataFrame) -> np.ndarray | None:
    """The result's own polygons; else circles of the same area, since a CSV has no more; else None."""
    if "geometry" in table:
        own = table["geometry"].to_numpy(object)
        shapes = mended(
            own if shapely.is_geometry(own).any() else shapely.from_wkt(own, on_invalid="ignore")
        )
        if shapely.is_geometry(shapes).all():
            return shapes
    reach = pd.to_numeric(table.get("reach_m", pd.Series(np.nan)), errors="coerce")
    if not (reach > 0).all():
        return None
    return np.array([circle(*site) for site in zip(spots["lat"], spots["lon"], reach, strict=True)])
