"""Keeping what matters most of a street map, within a budget of corners and of labels."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import shapely

from placelore import runtime
from placelore.spatial.sphere import KM_A_DEGREE, haversine_km
from placelore.streets import kinds
from placelore.streets.measures import local_km2

MAX_CORNERS = 400_000
MAX_LABELS = 10_000

_TOLERANCES_M = (0.5, 1, 2, 4, 8)  # How far an outline may move. They are tried in turn.
_SAMPLE_SHAPES = 5000
_HOPELESS = 1.5  # A tolerance is not tried if a sample puts its corners at this many budgets.
_SHAPES_A_BATCH = 16_000

# A shape's resolution is the most metres to a pixel at which it still matters on a map.
_RESOLUTIONS = {
    "motorway": 400,
    "railway": 150,
    "river": 150,
    "runway": 150,
    "primary": 100,
    "tertiary": 40,
    "minor": 16,
    "pedestrian": 10,
    "stream": 8,
    "tram": 5,
    "service": 4,
    "path": 4,
    "building": 5,
    "landmark": 12,
}
_PIXELS_ACROSS = 4  # An area matters only while it is this large.

# A label's rank is that of its kind, plus its prominence, plus a bonus for its size.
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
_SIZE_UNITS_A_KM2 = 1000  # Size starts to count at about 1,000 square metres.
_BONUS_A_TENFOLD = 1.5
_MOST_TENFOLDS = 2.5
_LEAST_RANK = 1.5  # Below it are small chapels, galleries and offices that nobody steers by.

# Two labels with one name are one thing if they are nearer than this.
_SAME_WIDE_KM = {"town": 10, "district": 3, "port": 3, "airport": 3}
_SAME_SPOT_KM = 0.5
_CANDIDATES_A_LABEL = 2  # This leaves room for the repeats that are dropped.


def single_parts(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table's ``kind, name, shape``, with a row for each part of each shape."""
    # Taking a shape apart copies it, and nearly all have one part.
    shapes = table["shape"].to_numpy()
    rows = np.repeat(np.arange(len(shapes)), shapely.get_num_geometries(shapes))
    has_parts = shapely.get_type_id(shapes) > shapely.GeometryType.POLYGON
    parts = shapes[rows]
    parts[has_parts[rows]] = shapely.get_parts(shapes[has_parts])
    described = table[["kind", "name"]].iloc[rows]
    return described.assign(shape=parts).reset_index(drop=True)


def shapes(lines: pd.DataFrame, areas: pd.DataFrame) -> pd.DataFrame:
    """Make the ``shapes`` of a street map, from two tables of ``kind, name, shape``.

    Past the budget, outlines get coarser, and then what matters least is left out.
    """
    table = pd.concat([_merged_lines(lines), areas], ignore_index=True)
    resolutions = _resolutions(table)
    geometries = table["shape"].to_numpy()
    by_importance = np.lexsort((-shapely.length(geometries), -resolutions))
    simplified = np.full(len(table), None, object)
    in_budget = _simplified(geometries[by_importance])
    simplified[by_importance[: len(in_budget)]] = in_budget
    kept = np.flatnonzero(shapely.get_num_coordinates(simplified))

    # Simplifying can pinch a polygon into several.
    parts, rows = shapely.get_parts(simplified[kept], return_index=True)
    table = table[["kind", "name"]].assign(resolution=resolutions.astype(np.float32))
    table = table.iloc[kept[rows]].reset_index(drop=True)
    return table.assign(wkb=shapely.to_wkb(parts))


def labels(objects: pd.DataFrame) -> pd.DataFrame:
    """Make the ``labels`` of a street map, from ``kind, name, english, prominence, shape``."""
    lon, lat = _label_points(objects["shape"].to_numpy()).T
    differs_in_english = objects["english"] != objects["name"]
    table = objects[["kind", "name"]].assign(
        english=objects["english"].where(differs_in_english, ""),
        lat=lat,
        lon=lon,
        rank=_ranks(objects),
    )
    table = table.sort_values("rank", ascending=False, kind="stable")
    table = table[table["rank"] >= _LEAST_RANK]
    table = table.head(_CANDIDATES_A_LABEL * MAX_LABELS)
    table = table[~_repeats(table)]
    return table.head(MAX_LABELS).reset_index(drop=True)


def _merged_lines(lines: pd.DataFrame) -> pd.DataFrame:
    """Join the stretches of each street into one line, as far as it has no fork."""
    if not len(lines):
        return lines
    lines = lines.sort_values(["kind", "name"], kind="stable")
    starts_street = ~lines.duplicated(["kind", "name"]).to_numpy()
    street_of_line = np.cumsum(starts_street) - 1
    streets = shapely.multilinestrings(lines["shape"].to_numpy(), indices=street_of_line)
    return single_parts(lines[starts_street].assign(shape=shapely.line_merge(streets)))


def _resolutions(table: pd.DataFrame) -> np.ndarray:
    """Return each shape's resolution: that of its kind or that of its size, whichever is less."""
    geometries = table["shape"].to_numpy()
    is_area = shapely.get_dimensions(geometries) == 2
    metres_across = 1000 * np.sqrt(local_km2(geometries))
    by_size = np.where(is_area, metres_across / _PIXELS_ACROSS, np.inf)
    by_kind = table["kind"].map(_RESOLUTIONS).to_numpy(float)
    return np.fmin(by_kind, by_size)  # It passes over the NaN of a kind that is not listed.


def _simplified(geometries: np.ndarray) -> np.ndarray:
    """Simplify by the least tolerance that fits the budget, or else as many as fit at the last."""
    step = len(geometries) // _SAMPLE_SHAPES + 1
    for metres in _TOLERANCES_M:
        degrees = metres / 1000 / KM_A_DEGREE
        simplify = partial(shapely.simplify, tolerance=degrees, preserve_topology=False)
        is_last = metres == _TOLERANCES_M[-1]
        if step > 1 and not is_last:
            # The largest shapes come first, and would count for too many others.
            sample = simplify(geometries[step - 1 :: step])
            if step * shapely.get_num_coordinates(sample).sum() > _HOPELESS * MAX_CORNERS:
                continue
        simplified = _within_budget(geometries, simplify)
        if len(simplified) == len(geometries):
            break
    return simplified


def _within_budget(
    geometries: np.ndarray, simplify: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Simplify the first shapes, for as long as their corners fit the budget."""
    batches = [geometries[:0]]
    room = MAX_CORNERS
    for start in range(0, len(geometries), _SHAPES_A_BATCH):
        batch = runtime.in_pieces(simplify, geometries[start : start + _SHAPES_A_BATCH])
        corner_counts = np.cumsum(shapely.get_num_coordinates(batch))
        batches.append(batch[corner_counts <= room])
        room -= corner_counts[-1]
        if room < 0:
            break
    return np.concatenate(batches)


def _label_points(geometries: np.ndarray) -> np.ndarray:
    """Return the (lon, lat) of each centroid, or of a point inside if the centroid is outside."""
    points = shapely.centroid(geometries)
    is_outside = ~shapely.intersects(geometries, points)
    points[is_outside] = shapely.point_on_surface(geometries[is_outside])
    return shapely.get_coordinates(points)


def _ranks(objects: pd.DataFrame) -> np.ndarray:
    sizes = _SIZE_UNITS_A_KM2 * local_km2(objects["shape"].to_numpy())
    tenfolds = np.log10(1 + sizes).clip(max=_MOST_TENFOLDS)
    # A settlement ranks the same whether it is mapped as a point or as an area.
    tenfolds[objects["kind"].isin(kinds.SETTLEMENTS).to_numpy()] = 0
    kind_ranks = objects["kind"].map(_RANKS).astype(float).fillna(0)
    ranks = kind_ranks + objects["prominence"] + _BONUS_A_TENFOLD * tenfolds
    return ranks.to_numpy(np.float32)


def _repeats(table: pd.DataFrame) -> np.ndarray:
    """Say which labels lie near the first of their name, as a station's node does its building."""
    reach_km = table["kind"].map(_SAME_WIDE_KM).astype(float).fillna(_SAME_SPOT_KM)
    table = table.assign(reach_km=reach_km)
    namesakes = ["name", "reach_km"]
    first = table.groupby(namesakes)[["lat", "lon"]].transform("first")
    km = haversine_km(table["lat"], table["lon"], first["lat"], first["lon"])
    return (table.duplicated(namesakes) & (km < reach_km)).to_numpy()
