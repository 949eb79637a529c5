"""Huff's model: people share their custom among the shops within reach, by each one's attraction.

A shop at a distance d attracts with a = exp(−4.5 (d / reach)²). People at a point choose a site
with the probability a / (a + Σ a of the other shops + a₀), where a₀ is the choice of none of them.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from placelore.linalg import matrix_of, with_values
from placelore.spatial import shapes
from placelore.spatial.sphere import in_km
from placelore.streets import walking
from placelore.streets.model import StreetMap

_DECAY = 4.5  # Attraction is a half at two fifths of the reach, and a hundredth at its edge.
_LEAST_METRES = 1  # A sparse matrix would take a distance of 0 for no link at all.
_TYPICAL_OF = 1000  # About so many shops show what is typical.
_TINY = 1e-12
_PIECE = 20_000


def points_of(table: pd.DataFrame) -> np.ndarray:
    """The rows' positions in three dimensions, in kilometres."""
    return in_km(table["lat"], table["lon"]).reshape(-1, 3)


@dataclass(frozen=True)
class Reach:
    """How far custom comes from: on foot for a point on the street map, else in a straight line."""

    metres: float
    streets: StreetMap | None

    @property
    def km(self) -> float:
        return self.metres / 1000

    def on_foot(self, table: pd.DataFrame) -> np.ndarray:
        """Which rows lie on the street map."""
        if self.streets is None or not len(table):
            return np.zeros(len(table), bool)
        return walking.covers(self.streets, table["lat"], table["lon"])

    def attraction(self, shops: pd.DataFrame, people: pd.DataFrame) -> sparse.csr_array:
        """Shops × the people within their reach. It is 1 at a shop's door."""
        on_foot = self.on_foot(shops)
        off_map = np.flatnonzero(~on_foot)
        pairs = KDTree(points_of(shops)[off_map]).sparse_distance_matrix(
            KDTree(points_of(people)), self.km, output_type="ndarray"
        )
        straight = np.maximum(1000 * pairs["v"], _LEAST_METRES)
        metres = matrix_of(off_map[pairs["i"]], pairs["j"], straight, (len(shops), len(people)))
        if self.streets is not None and on_foot.any():
            metres = metres + walking.distances(
                self.streets, shops["lat"], shops["lon"], people["lat"], people["lon"], self.metres
            )
        return with_values(sparse.csr_array(metres), self._decayed)

    def _decayed(self, metres: np.ndarray) -> np.ndarray:
        return np.exp(-_DECAY * (metres / self.metres) ** 2)

    def catchments(self, sites: pd.DataFrame) -> np.ndarray:
        """The ground within reach of each site, as a polygon in degrees."""
        lat = sites["lat"].to_numpy()
        lon = sites["lon"].to_numpy()
        on_foot = self.on_foot(sites)
        found = np.full(len(sites), None, object)
        if self.streets is not None and on_foot.any():
            found[on_foot] = walking.catchments(
                self.streets, lat[on_foot], lon[on_foot], self.metres
            )
        for row in np.flatnonzero(~on_foot):
            found[row] = shapes.circle(lat[row], lon[row], self.metres)
        return found


class Market:
    """Demand at points, and the shops that draw on it already.

    People may also go without, or go beyond the reach. That choice, a₀, attracts as much as all the
    shops do at the door of a typical one, so a kind that lives in crowds is not ruled out of them.
    """

    def __init__(self, reach: Reach, people: pd.DataFrame, shops: pd.DataFrame) -> None:
        """``people`` has lat, lon and amount, and ``shops`` has lat, lon and own."""
        self.reach = reach
        self.people = people
        attraction = reach.attraction(shops, people)
        some_shops = shops[:: 1 + len(shops) // _TYPICAL_OF]
        at_doors = Reach(reach.metres, None).attraction(some_shops, shops).sum(axis=1)
        # For each point of demand: the attraction of the user's shops, and of every choice.
        self._own = shops["own"].to_numpy(float) @ attraction
        self._all = attraction.sum(axis=0) + np.median(at_doors)

    def shares(self, sites: pd.DataFrame, existing: bool = False) -> pd.DataFrame:
        """The ``demand`` within reach, a site's ``share``, and the part ``taken`` from own shops.

        Sites that are ``existing`` are among the shops already, and so add no further choice.
        """
        starts = range(0, len(sites), _PIECE)
        pieces = [self._shares(sites[start : start + _PIECE], existing) for start in starts]
        return pd.concat(pieces, ignore_index=True)

    def _shares(self, sites: pd.DataFrame, existing: bool) -> pd.DataFrame:
        amounts = self.people["amount"].to_numpy()
        attraction = self.reach.attraction(sites, self.people)
        choices = self._all[attraction.indices]
        if not existing:
            choices = choices + attraction.data
        probability = attraction.copy()
        probability.data = attraction.data / choices

        demand = (attraction > 0) @ amounts
        won = probability @ amounts
        from_own = probability @ (amounts * self._own / self._all)
        share = won / np.maximum(demand, _TINY)
        taken = from_own / np.maximum(won, _TINY)
        return pd.DataFrame({"demand": demand, "share": share, "taken": taken}, dtype=np.float64)
