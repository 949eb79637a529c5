"""A result of ``sites``, as a page holds it."""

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
from placelore.web.outlines import COARSE_UNITS, outlines, table_positions, unwrapped
from placelore.web.packing import Part, records

MAX_SITES = 1000
_TEXT_COLUMNS = ("id", "name", "category", "goal", "reason")


def site_part(source: Source, view: View, meridian: float, encoding: str | None) -> Part:
    """Pack the sites in order, their catchments, and the places that compete with them."""
    table, points = read_points(source, ReadOptions(encoding=encoding))
    if "rank" not in table:
        raise InputError("--sites takes a result of `sites`, and this has no column `rank`.")
    if len(table) > MAX_SITES:
        raise InputError(
            f"A map can show {MAX_SITES:,} sites, not {len(table):,}. "
            "Ask `sites` for fewer with -k."
        )
    sites = pd.DataFrame(table.drop(columns="geometry", errors="ignore"))
    sites = sites.apply(_typed)

    # A site need not lie in the middle of its catchment, so its own position is preferred.
    has_position = "lat" in sites and "lon" in sites
    if "geometry" in table and has_position:
        _, points = read_points(sites[["lat", "lon"]], ReadOptions())
    lon = unwrapped(points["lon"].to_numpy(), meridian)
    sites = sites.assign(lat=points["lat"], lon=lon)

    category = ""
    if "category" in sites:
        category = str(sites["category"].iloc[0])
    return {
        "rows": records(sites),
        "catchments": _packed_catchments(table, points, meridian) or False,
        "category": category,
        "rivals": _packed_competitors(view, category, meridian),
    }


def _typed(column: pd.Series) -> pd.Series:
    """Restore a column's numbers or truth values, since a file's cells may all be text."""
    text = column.astype(TEXT).fillna("")
    if column.name in _TEXT_COLUMNS:
        return text
    if column.name == "thin":
        return text.str.lower().isin(["true", "1"])
    numbers = pd.to_numeric(text, errors="coerce")
    numbers = numbers.replace([np.inf, -np.inf], np.nan)
    return text if numbers.isna().all() else numbers


def _packed_competitors(view: View, category: str, meridian: float) -> Part:
    places = view.corpus.places
    if category:
        competitors = places[of_category(view, category).places]
    else:
        competitors = places.head(0)
    return {
        "names": competitors["name"].tolist(),
        "points": table_positions(competitors, meridian, COARSE_UNITS),
    }


def _packed_catchments(table: pd.DataFrame, points: pd.DataFrame, meridian: float) -> Part | None:
    catchments = _polygons(table)
    if catchments is None:
        catchments = _circles(table, points)
    if catchments is None:
        return None
    part = outlines(catchments, meridian, keep_corners=True)
    part["spots"] = table_positions(points, meridian, COARSE_UNITS)
    return part


def _polygons(table: pd.DataFrame) -> np.ndarray | None:
    """Return the result's own catchments, if every site has one."""
    if "geometry" not in table:
        return None
    shapes = table["geometry"].to_numpy(object)
    if not shapely.is_geometry(shapes).any():
        shapes = shapely.from_wkt(shapes, on_invalid="ignore")
    shapes = mended(shapes)
    return shapes if shapely.is_geometry(shapes).all() else None


def _circles(table: pd.DataFrame, points: pd.DataFrame) -> np.ndarray | None:
    """Return circles with the areas of the catchments, which is all that a CSV says of them."""
    if "reach_m" not in table:
        return None
    radii = pd.to_numeric(table["reach_m"], errors="coerce")
    if not (radii > 0).all():
        return None
    sites = zip(points["lat"], points["lon"], radii, strict=True)
    return np.array([circle(lat, lon, radius) for lat, lon, radius in sites])
