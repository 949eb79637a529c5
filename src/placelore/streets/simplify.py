"""Keeping what matters most of a street map, within a budget."""

import numpy as np
import pandas as pd
import shapely

from placelore.spatial.shapes import area_km2
from placelore.spatial.sphere import haversine_km
from placelore.streets.measures import KM_A_DEGREE

MAX_CORNERS, MAX_LABELS = 400_000, 10_000

_TOLERANCES_M = (0.5, 1, 2, 4, 8)
# The metres to a pixel up to which each kind of line matters, and some kinds of area.
_RESOLUTIONS = {
    "motorway": 400, "railway": 150, "river": 150, "runway": 150, "primary": 100, "tertiary": 40, "minor": 16,
    "pedestrian": 10, "stream": 8, "tram": 5, "service": 4, "path": 4, "building": 5, "landmark": 12,
}  # fmt: skip
_PIXELS_ACROSS = 4  # An area matters once it is this large.
_RANKS = {
    "town": 12,
    "district": 7,
    "airport": 6,
    "port": 6,
    "station": 3,
    "metro": 2,
    "square": 2,
    "water": 2,
}
_LEAST_RANK = 1.5  # Below it are small chapels, galleries and offices that nobody steers by.
_SAME_THING_KM = {
    "town": 10,
    "district": 3,
}  # Two labels with one name are one thing within this, or else 0.5.


def single(table: pd.DataFrame) -> pd.DataFrame:
    """``kind, name, shape``, with a row for each part of a shape."""
    parts, row = shapely.get_parts(table["shape"].to_numpy(), return_index=True)
    return table[["kind", "name"]].iloc[row].assign(shape=parts).reset_index(drop=True)


def _merged(lines: pd.DataFrame) -> pd.DataFrame:
    """The stretches of one street as one line, as far as it has no fork."""
    lines = lines.sort_values(["kind", "name"], kind="stable")
    first = ~lines.duplicated(["kind", "name"]).to_numpy()
    together = shapely.multilinestrings(lines["shape"].to_numpy(), indices=np.cumsum(first) - 1)
    return single(lines[first].assign(shape=shapely.line_merge(together)))


def shapes(lines: pd.DataFrame, areas: pd.DataFrame) -> pd.DataFrame:
    """The table of a street map. Past the budget, outlines get coarser, and then what matters least is left out."""
    table = pd.concat([_merged(lines) if len(lines) else lines, areas], ignore_index=True)
    whole = table["shape"].to_numpy()
    across = np.where(shapely.get_dimensions(whole) == 2, 1000 * np.sqrt(area_km2(whole)), np.inf)
    resolution = np.fmin(table["kind"].map(_RESOLUTIONS).to_numpy(float), across / _PIXELS_ACROSS)
    for metres in _TOLERANCES_M:
        simple = shapely.simplify(whole, metres / 1000 / KM_A_DEGREE, preserve_topology=False)
        corners = shapely.get_num_coordinates(simple)
        if corners.sum() <= MAX_CORNERS:
            break
    order = np.lexsort((-shapely.length(simple), -resolution))
    kept = np.sort(order[(np.cumsum(corners[order]) <= MAX_CORNERS) & (corners[order] > 0)])
    parts, row = shapely.get_parts(simple[kept], return_index=True)
    table = table[["kind", "name"]].assign(resolution=resolution.astype(np.float32)).iloc[kept[row]]
    return table.assign(wkb=shapely.to_wkb(parts)).reset_index(drop=True)


def labels(named: pd.DataFrame) -> pd.DataFrame:
    """The labels of a street map, from objects with a ``kind, name, english, prominence`` and ``shape``."""
    outlines = named["shape"].to_numpy()
    spots = shapely.centroid(outlines)
    outside = ~shapely.intersects(outlines, spots)
    spots[outside] = shapely.point_on_surface(outlines[outside])
    lon, lat = shapely.get_coordinates(spots).T
    size = np.log10(1 + 1000 * area_km2(outlines)).clip(max=2.5) * ~named["kind"].isin(
        _SAME_THING_KM
    )
    rank = named["kind"].map(_RANKS).astype(float).fillna(0) + named["prominence"] + 1.5 * size
    table = named[["kind", "name"]].assign(
        english=named["english"].where(named["english"] != named["name"], ""),
        lat=lat,
        lon=lon,
        rank=rank,
    )
    table = table.astype({"rank": np.float32}).sort_values("rank", ascending=False, kind="stable")
    table = table[table["rank"] >= _LEAST_RANK].head(2 * MAX_LABELS).reset_index(drop=True)
    return table[~_repeats(table)].head(MAX_LABELS).reset_index(drop=True)


def _repeats(table: pd.DataFrame) -> np.ndarray:
    """The labels that lie near a better one of the same name, as a station's node does near its building."""
    table = table.assign(
        reach=table["kind"].map(_SAME_THING_KM).astype(float).fillna(0.5)
    ).reset_index()
    best = table.groupby(["name", "reach"])[["index", "lat", "lon"]].transform("first")
    km = haversine_km(table["lat"], table["lon"], best["lat"], best["lon"])
    return ((km < table["reach"]) & (table["index"] != best["index"])).to_numpy()
