"""A name of its own for each neighbourhood."""

from functools import partial

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from placelore.spatial.sphere import compass_point, in_km
from placelore.streets import names as street_names
from placelore.streets.model import StreetMap
from placelore.streets.neighbourhoods.seeds import LOCALITY, MUNICIPAL_LEVEL, TOWNS
from placelore.text import TEXT

_TOWN_KM = 15.0  # How far the name of a town reaches.
_NEIGHBOUR_KM = 2.5  # Between the middles of an area and of one from which it takes its bearing.
_MOST_BY_STREET = 6  # More namesakes than this in one town are numbered.


def named(streets: StreetMap, given: np.ndarray, polygons: np.ndarray) -> pd.Series:
    """Fill in the blank names by what lies in or near each area, and tell equal ones apart.

    That is done by the town, as in "Centro, Telde", or else by a street, or else by a number.
    """
    names = pd.Series(given, dtype=TEXT)
    is_blank = (names == "").to_numpy()
    names[is_blank] = _unused_names(streets, polygons[is_blank], names)
    rows = np.flatnonzero(names == "")
    names[rows] = street_names.of_districts(streets, polygons[rows])
    names = names.mask(names == "", _municipalities(streets, polygons, names))

    # A street's bare name would pass for that of a quarter, so these say that they are none.
    is_named = (names != "").to_numpy()
    bearings = partial(_bearings, others=polygons[is_named], other_names=names[is_named].tolist())
    rows = np.flatnonzero(names == "")
    names[rows] = bearings(polygons[rows], _NEIGHBOUR_KM)
    rows = np.flatnonzero(names == "")
    main_streets = street_names.main_streets(streets, polygons[rows])
    names[rows] = [f"Around {street}" if street else "" for street in main_streets]
    rows = np.flatnonzero(names == "")
    names[rows] = bearings(polygons[rows], _TOWN_KM)
    names = names.replace("", "Unnamed area")

    # A quarter keeps its plain name from an area that only borrows it.
    is_shared = names.duplicated(keep=False)
    is_sole_bearer = ~is_blank & (pd.Series(~is_blank).groupby(names).transform("sum") == 1)
    other_streets = partial(street_names.main_streets, besides=names[is_shared].tolist())
    for qualifiers, most in ((_towns, len(names)), (other_streets, _MOST_BY_STREET)):
        is_one_of_few = names.groupby(names).transform("size") <= most
        rows = np.flatnonzero(is_shared & is_one_of_few & ~is_sole_bearer)
        longer = street_names.joined(names[rows], qualifiers(streets, polygons[rows]))
        longer = pd.Series(longer, rows, dtype=TEXT)
        helps = longer.groupby(names[rows]).transform("nunique") > 1
        helps |= names[rows].isin(names[is_sole_bearer])
        names[rows[helps]] = longer[helps]
        is_shared = names.duplicated(keep=False)

    # The numbers run from north to south.
    from_north = names.iloc[np.argsort(-shapely.get_y(shapely.centroid(polygons)), kind="stable")]
    numbers = from_north.groupby(from_north).cumcount().sort_index() + 1
    return names.mask(is_shared, names + " (" + numbers.astype(TEXT) + ")")


def _unused_names(streets: StreetMap, polygons: np.ndarray, used: pd.Series) -> np.ndarray:
    """Name each polygon by a settlement's point in it that has no neighbourhood of its own."""
    assert streets.settlements is not None
    unused = streets.settlements[~streets.settlements["name"].isin(used)]
    unused = unused[unused["place"] != "city"]
    shapes = shapely.from_wkb(unused["wkb"].to_numpy(object))
    points = np.flatnonzero(shapely.get_dimensions(shapes) == 0)
    polygon_rows, point_rows = shapely.STRtree(shapes[points]).query(polygons, "contains")
    found = unused.iloc[points[point_rows]].assign(polygon=polygon_rows).sort_index()
    # A quarter comes before a locality, and the larger estates are the earlier.
    found = found.sort_values("place", key=lambda place: place == LOCALITY, kind="stable")
    found = found.drop_duplicates("polygon")
    names = np.full(len(polygons), "", object)
    names[found["polygon"]] = found["name"]
    return names


def _municipalities(streets: StreetMap, polygons: np.ndarray, used: pd.Series) -> np.ndarray:
    """Name each polygon by a boundary whose name is free, if it is most of what is built there."""
    assert streets.settlements is not None
    table = streets.settlements
    table = table[(table["level"] >= MUNICIPAL_LEVEL) & ~table["name"].isin(used)]
    outlines = shapely.from_wkb(table["wkb"].to_numpy(object))
    middles = shapely.STRtree(shapely.point_on_surface(polygons))
    outline, polygon = middles.query(outlines, "contains")
    areas = shapely.area(polygons)[polygon]
    is_most = areas > np.bincount(outline, areas, len(outlines))[outline] / 2
    names = np.full(len(polygons), "", object)
    # The larger boundaries are the earlier, so the smallest has the last word.
    names[polygon[is_most]] = table["name"].to_numpy(object)[outline[is_most]]
    return names


def _bearings(
    polygons: np.ndarray, reach_km: float, others: np.ndarray, other_names: list[str]
) -> list[str]:
    """Name each polygon as "North of Dunbar", if one of the others is near."""
    middles = shapely.centroid(polygons)
    origins = shapely.centroid(others)
    tree = KDTree(_in_km(origins))
    km, nearest = tree.query(_in_km(middles), distance_upper_bound=reach_km)
    names = [""] * len(polygons)
    for row in np.flatnonzero(np.isfinite(km)).tolist():
        origin = origins[nearest[row]]
        direction = compass_point(origin.y, origin.x, middles[row].y, middles[row].x)
        names[row] = f"{direction.capitalize()} of {other_names[nearest[row]]}"
    return names


def _towns(streets: StreetMap, polygons: np.ndarray) -> np.ndarray:
    """Name the town that is nearest to each polygon."""
    assert streets.settlements is not None
    towns = streets.settlements[streets.settlements["place"].isin(TOWNS)]
    middles = shapely.centroid(shapely.from_wkb(towns["wkb"].to_numpy(object)))
    tree = KDTree(_in_km(middles))
    _, nearest = tree.query(_in_km(shapely.centroid(polygons)), distance_upper_bound=_TOWN_KM)
    return np.array([*towns["name"], ""], object)[nearest]


def _in_km(points: np.ndarray) -> np.ndarray:
    return in_km(shapely.get_y(points), shapely.get_x(points))
