"""Which points of one map lie on ground that another map covers too.

A file's bounding box does not tell. Monaco's extract has a box that is half France, of which it
holds nothing. So the ground that a map covers is found from what the map holds.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore.spatial.sphere import centre, in_km, wrapped

# The hull follows bays that are wider than about this share of the distance across the map.
_CONCAVITY = 0.05
_HULL_SQUARES = 1000  # The hull is of one place in each square, with so many squares across.
_NEAREST_PLACES = 8
_NEAREST_STREETS = 16  # As points along them.
_SAME_SPOT_KM = 0.03
_MOST = 0.5
_NEARLY_ALL = 0.9  # An extract holds whole streets, so some of them run on beyond its ground.


class Mapped(NamedTuple):
    """What a map holds. Both tables have ``lat`` and ``lon``."""

    places: pd.DataFrame
    streets: pd.DataFrame  # Points along its streets. It is empty for a plain table of places.


def covered(points: pd.DataFrame, own: Mapped, other: Mapped) -> np.ndarray:
    """Say which points of their own map the other map would show, if it knew of them.

    A point is covered if it lies within the hull of the other map's places. Beyond that hull it
    is covered if the other map has the streets round it too, or without streets the nearest
    places. So a new quarter in the middle of a town is covered, and so is a lone inn on a known
    road, but not the next town.
    """
    if not len(points) or not len(other.places):
        return np.zeros(len(points), bool)
    is_covered = _in_hull(points, other.places)
    beyond = points[~is_covered]
    if len(own.streets) and len(other.streets):
        is_known = _known_share(beyond, own.streets, other.streets, _NEAREST_STREETS) >= _NEARLY_ALL
    else:
        is_known = _known_share(beyond, own.places, other.places, _NEAREST_PLACES) >= _MOST
    is_covered[~is_covered] = is_known
    return is_covered


def _known_share(
    points: pd.DataFrame, own: pd.DataFrame, other: pd.DataFrame, count: int
) -> np.ndarray:
    """For each point, the share of its nearest in one table that are in the other as well."""
    from scipy.spatial import KDTree

    if not len(points):
        return np.zeros(0)
    own_km = _km(own)
    ranks = list(range(1, min(count, len(own)) + 1))
    _, nearest = KDTree(own_km).query(_km(points), ranks)
    distance, _ = KDTree(_km(other)).query(own_km[nearest], distance_upper_bound=_SAME_SPOT_KM)
    return np.isfinite(distance).mean(axis=1)


def _km(points: pd.DataFrame) -> np.ndarray:
    return in_km(points["lat"], points["lon"])


def _in_hull(points: pd.DataFrame, places: pd.DataFrame) -> np.ndarray:
    """Say which points lie in the concave hull of some places, which has no holes."""
    middle_lat, middle_lon = centre(places["lat"], places["lon"])

    def flat(table: pd.DataFrame) -> np.ndarray:
        east = wrapped(table["lon"].to_numpy() - middle_lon)
        return np.column_stack([east * np.cos(np.radians(middle_lat)), table["lat"]])

    corners = flat(places)
    side = np.ptp(corners, axis=0).max() / _HULL_SQUARES
    if not side:
        return np.zeros(len(points), bool)
    is_first_in_square = ~pd.DataFrame(corners // side).duplicated().to_numpy()
    hull = shapely.concave_hull(shapely.multipoints(corners[is_first_in_square]), _CONCAVITY)
    return shapely.intersects_xy(hull, flat(points))
