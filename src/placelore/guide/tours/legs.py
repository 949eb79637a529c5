"""The walks between the points of a tour.

A walk is first estimated from the straight line. To follow the streets between all pairs of
candidates would take seconds, so that is done only from the points of a planned tour.
"""

from itertools import pairwise

import numpy as np

from placelore.guide.model import GuideModel
from placelore.guide.tours.gaps import empty_km
from placelore.spatial.sphere import haversine_km
from placelore.streets.walking import METRES_A_MINUTE, ShortestWalks, shortest_walks

DETOUR = 1.3  # A walk in a town is about so many times as long as the straight line.
_ROUND_A_GAP = 5  # So many further km are walked for each km of water or the like in the way.
_SEARCH_MARGIN_M = 2000  # The streets are followed this much further than the longest estimate.


def minutes_for(km: np.ndarray) -> np.ndarray:
    """The whole minutes that it takes to walk so far."""
    return np.ceil(1000 * km / METRES_A_MINUTE).astype(np.int32)


class Legs:
    """The walks between some points. One without a position is no distance from anywhere.

    Attributes:
        km: Points × points. The length of each walk, as far as it is known.
    """

    def __init__(self, lat: np.ndarray, lon: np.ndarray, model: GuideModel) -> None:
        self.lat = lat
        self.lon = lon
        self.streets = model.streets
        self.km = np.nan_to_num(DETOUR * haversine_km(lat[:, None], lon[:, None], lat, lon))
        if self.streets is None:
            self.km += _ROUND_A_GAP * empty_km(model.data.places, lat, lon)
        self._walks: dict[int, ShortestWalks] = {}

    def measure(self, points: list[int]) -> bool:
        """Follow the streets from a tour's points to all others. Say if any of its legs changed."""
        if self.streets is None or not len(self.streets.network.lat):
            return False
        before = self.km[points[:-1], points[1:]]
        limit_m = 1000 * before.max() + _SEARCH_MARGIN_M
        for origin, destination in pairwise(points):
            if origin not in self._walks:
                self._search(origin, limit_m)
            walks = self._walks[origin]
            if walks.are_joined[destination] and np.isinf(walks.metres[destination]):
                self._search(origin, np.inf)
        return not np.allclose(before, self.km[points[:-1], points[1:]])

    def _search(self, origin: int, limit_m: float) -> None:
        """Measure the walks from one point, and take them for the walks to it as well."""
        assert self.streets is not None
        walks = shortest_walks(self.streets.network, self.lat, self.lon, origin, limit_m)
        self._walks[origin] = walks

        # The estimate stands off the streets, and between two doors that share a node.
        km = self.km[origin].copy()
        is_reached = np.isfinite(walks.metres)
        is_measured = is_reached & ~walks.are_next_door
        km[is_measured] = walks.metres[is_measured] / 1000
        if np.isfinite(limit_m):
            is_far = walks.are_joined & ~is_reached
            km[is_far] = np.maximum(km[is_far], limit_m / 1000)

        is_estimated = ~np.isin(np.arange(len(km)), list(self._walks))
        self.km[origin] = km
        self.km[is_estimated, origin] = km[is_estimated]

    def path(self, origin: int, destination: int) -> np.ndarray:
        """Return the (lon, lat) of the corners of a measured leg. Without streets, it has two."""
        corners = np.zeros((0, 2))
        if origin in self._walks:
            corners = self._walks[origin].corners(destination)
        ends = np.column_stack([self.lon, self.lat])
        return np.vstack([ends[origin], corners, ends[destination]])
