"""From homes to places: how far the nearest is, and how many people share those within reach.

People walk on the street map. Those who live beyond it, or in an atlas without one, go straight.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from placelore.atlas.analysis.access import grounds
from placelore.atlas.view import View, per_view
from placelore.spatial.sphere import in_km
from placelore.spatial.tiles import tiles
from placelore.streets import walking
from placelore.streets.extent import Edge

_SMALLEST_TILE_KM = 0.3
_PAIRS_AT_ONCE = 500_000  # Of a place and a home. It bounds the memory.


class Destinations(NamedTuple):
    """The places of one kind: their points in kilometres, and their entrances if there are ways."""

    points: np.ndarray
    entrances: sparse.csr_array | None


class Journeys:
    """The journeys from some homes.

    Attributes:
        amounts: The people at each home.
        goes_straight: Which homes lie beyond the street map.
        edge_m: How far each is from the edge of the street map.
    """

    def __init__(self, view: View, homes: pd.DataFrame) -> None:
        lat = homes["lat"].to_numpy()
        lon = homes["lon"].to_numpy()
        self.view = view
        self.streets = view.corpus.streets
        self.amounts = homes["amount"].to_numpy()
        self.goes_straight = np.ones(len(homes), bool)
        self.edge_m = np.full(len(homes), np.inf)
        if self.streets is not None:
            self._snapped = walking.snap(self.streets.network, lat, lon)
            self.edge_m = _edge(view).metres_to_edge(lat, lon)
            self.goes_straight = (self.edge_m < 0) & np.isinf(self._snapped.metres)
        self._straight = np.flatnonzero(self.goes_straight)
        self._straight_points = in_km(lat[self._straight], lon[self._straight])

    def is_off_map(self, points: pd.DataFrame) -> np.ndarray:
        """Say which points lie beyond the street map, if there is one."""
        if self.streets is None:
            return np.zeros(len(points), bool)
        lat = points["lat"].to_numpy()
        lon = points["lon"].to_numpy()
        return _edge(self.view).metres_to_edge(lat, lon) < 0

    def destinations(self, is_chosen: np.ndarray) -> Destinations:
        """Return some of the atlas's places as destinations."""
        rows = np.flatnonzero(is_chosen)
        places = self.view.corpus.places
        points = in_km(places["lat"].to_numpy()[rows], places["lon"].to_numpy()[rows])
        if self.streets is None:
            return Destinations(points, None)
        return Destinations(points, grounds.entrances(self.view, self.streets, rows))

    def to_nearest(self, places: Destinations) -> np.ndarray:
        """Return the metres from each home to its nearest place, or infinity with no route."""
        metres = np.empty(len(self.amounts))
        if self.streets is not None and places.entrances is not None:
            metres = walking.to_nearest(self.streets.network, places.entrances, self._snapped)
        km, _ = KDTree(places.points).query(self._straight_points)
        metres[self._straight] = 1000 * km
        return metres

    def places_a_head(self, places: Destinations, reach_m: float) -> np.ndarray:
        """Return each home's two-step floating catchment ratio (Luo and Wang 2003).

        Each place is shared equally by the people within its reach, and a home's ratio is the sum
        of its shares:  Σ over the places in reach of 1 / (the people within reach of that place).
        """
        users = np.zeros(len(places.points))
        for lines in self._straight_lines(places, reach_m):
            users[lines.origins] = (lines.metres <= reach_m) @ self.amounts[lines.ends]

        ratios = np.zeros(len(self.amounts))
        if self.streets is not None and places.entrances is not None:
            paths = self.streets.network
            for walks in walking.within(paths, places.entrances, self._snapped, reach_m):
                is_in_reach = walks.metres <= reach_m
                users[walks.origins] += is_in_reach @ self.amounts[walks.ends]
                ratios[walks.ends] += _shares(users[walks.origins]) @ is_in_reach

        # Only now are all the users of each place known.
        for lines in self._straight_lines(places, reach_m):
            ratios[lines.ends] += _shares(users[lines.origins]) @ (lines.metres <= reach_m)
        return ratios

    def _straight_lines(self, places: Destinations, reach_m: float) -> Iterator[walking.Walks]:
        """Yield the lines from the places of each tile to the homes round it that go straight."""
        if not len(self._straight):
            return
        homes = KDTree(1000 * self._straight_points, balanced_tree=False)
        tile_km = max(reach_m / 1000 / 2, _SMALLEST_TILE_KM)
        tile_of_place, middles = tiles(places.points, tile_km)
        for tile, rows in pd.Series(tile_of_place).groupby(tile_of_place).indices.items():
            points = 1000 * places.points[rows]
            middle = 1000 * middles[tile]
            radius_m = reach_m + np.linalg.norm(points - middle, axis=1).max()
            near = np.array(homes.query_ball_point(middle, radius_m), np.int64)
            batch_count = 1 + len(rows) * len(near) // _PAIRS_AT_ONCE
            for batch in np.array_split(np.arange(len(rows)), batch_count):
                metres = cdist(points[batch], homes.data[near])
                yield walking.Walks(rows[batch], self._straight[near], metres)


@per_view
def _edge(view: View) -> Edge:
    assert view.corpus.streets is not None
    return Edge(view.corpus.streets)


def _shares(users: np.ndarray) -> np.ndarray:
    """Return the part of each place that falls to one of its users."""
    return np.divide(1, users, out=np.zeros(len(users)), where=users > 0)
