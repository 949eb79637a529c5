"""A name of its own for each neighbourhood."""

from functools import partial

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from placelore.spatial.sphere import in_km
from placelore.streets import names as street_names
from placelore.streets.model import StreetMap
from placelore.streets.neighbourhoods.seeds import LOCALITY, TOWNS
from placelore.text import TEXT

_TOWN_KM = 15.0  # How far the name of a town reaches.
_MOST_BY_STREET = 6  # More namesakes than this in one town are numbered.


def named(streets: StreetMap, given: np.ndarray, polygons: np.ndarray) -> pd.Series:
    """Fill in the blank names by a locality, a landmark or a street, and tell equal ones apart.

    That is done by the town, as in "Centro, Telde", or else by a street, or else by a number.
    """
    names = pd.Series(given, dtype=TEXT)
    is_blank = (names == "").to_numpy()
    local_names = _unused_names(streets, polygons[is_blank], names)
    street_map_names = street_names.of_districts(streets, polygons[is_blank])
    names[is_blank] = np.where(local_names != "", local_names, street_map_names)
    names = names.replace("", "Area")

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
