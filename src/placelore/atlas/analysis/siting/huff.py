"""Huff's model: people share their custom among the shops within reach, by each one's attraction.

A shop at a distance d attracts with a = exp(−4.5 (d / reach)²). People at a point choose a site
with the probability a / (a + Σ a of the other shops + a₀), where a₀ is the choice of none of them.
"""

from dataclasses import dataclass
from typing import NamedTuple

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
LEAST_METRES = 1  # A sparse matrix would take a distance of 0 for no link at all.
_TYPICAL_OF = 1000  # About so many shops show what is typical.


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

    def distances(self, shops: pd.DataFrame, people: pd.DataFrame) -> sparse.csr_array:
        """Shops × the people within their reach, in metres."""
        on_foot = self.on_foot(shops)
        off_map = np.flatnonzero(~on_foot)
        pairs = KDTree(points_of(shops)[off_map]).sparse_distance_matrix(
            KDTree(points_of(people)), self.km, output_type="ndarray"
        )
        straight = np.maximum(1000 * pairs["v"], LEAST_METRES).astype(np.float32)
        metres = matrix_of(off_map[pairs["i"]], pairs["j"], straight, (len(shops), len(people)))
        if self.streets is not None and on_foot.any():
            metres = metres + walking.distances(
                self.streets, shops["lat"], shops["lon"], people["lat"], people["lon"], self.metres
            )
        return sparse.csr_array(metres)

    def decay(self, metres: np.ndarray) -> np.ndarray:
        """How strongly a shop attracts at these distances. It is 1 at the door."""
        return np.exp(-_DECAY * (metres / self.metres) ** 2)

    def attraction(self, metres: sparse.csr_array) -> sparse.csr_array:
        return with_values(metres, self.decay)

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


class Draw(NamedTuple):
    """What some sites would draw from the demand round them.

    Attributes:
        demand: All that lies within each site's reach.
        won: The part of that which it wins.
        gains: Sites × points of demand: what it wins that the user's own shops do not have.
    """

    demand: np.ndarray
    won: np.ndarray
    gains: sparse.csr_array


class Market:
    """Demand at points, and the shops that draw on it already.

    People may also go without, or go beyond the reach. That choice, a₀, attracts as much as all the
    shops do at the door of a typical one, so a kind that lives in crowds is not ruled out of them.
    """

    def __init__(self, reach: Reach, people: pd.DataFrame, shops: pd.DataFrame) -> None:
        """``people`` has lat, lon and amount, and ``shops`` has lat, lon and own."""
        self.reach = reach
        self.people = people
        self._amounts = people["amount"].to_numpy()
        attraction = reach.attraction(reach.distances(shops, people))
        self._of_all_shops = attraction.sum(axis=0)
        own = attraction[np.flatnonzero(shops["own"])]
        self._of_nearest_own = np.zeros(len(people))
        np.maximum.at(self._of_nearest_own, own.indices, own.data)

        some_shops = shops[:: 1 + len(shops) // _TYPICAL_OF]
        between_shops = Reach(reach.metres, None).distances(some_shops, shops)
        self._of_none = np.median(reach.attraction(between_shops).sum(axis=1))

    def draw(self, metres: sparse.csr_array, existing: bool = False) -> Draw:
        """Let each site win its share by Huff's model.

        The user gains a customer only in so far as the site attracts them more than the nearest
        of the user's shops does. So a second shop next door to one gains next to nothing.

        Args:
            metres: Sites × the points within their reach.
            existing: Whether the sites are among the shops already, and so add no further choice.
        """
        points = metres.indices
        attraction = self.reach.decay(metres.data)
        choices = self._of_all_shops[points] + self._of_none
        if not existing:
            choices = choices + attraction
        per_attraction = self._amounts[points] / choices
        won = with_values(metres, attraction * per_attraction).sum(axis=1, dtype=np.float64)
        beyond_own = np.maximum(attraction - self._of_nearest_own[points], 0)
        gains = with_values(metres, beyond_own * per_attraction)
        return Draw((metres > 0) @ self._amounts, won, gains)
