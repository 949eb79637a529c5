"""Huff's model: people share their custom among the shops within reach, in proportion to each one's pull."""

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

_PIECE = 20_000


def points_of(table: pd.DataFrame) -> np.ndarray:
    return in_km(table["lat"], table["lon"]).reshape(-1, 3)


@dataclass(frozen=True)
class Reach:
    """How far custom comes from: on foot for a point on the street map, and in a straight line for any other."""

    metres: float
    streets: StreetMap | None

    def on_foot(self, table: pd.DataFrame) -> np.ndarray:
        if self.streets is None or not len(table):
            return np.zeros(len(table), bool)
        return walking.covers(self.streets, table["lat"], table["lon"])

    def pull(self, shops: pd.DataFrame, people: pd.DataFrame) -> sparse.csr_array:
        """Shops × people within reach: 1 at the door, a half at two fifths of the reach, a hundredth at its edge."""
        on_foot = self.on_foot(shops)
        rest = np.flatnonzero(~on_foot)
        near = KDTree(points_of(shops)[rest]).sparse_distance_matrix(
            KDTree(points_of(people)), self.metres / 1000, output_type="ndarray"
        )
        metres = matrix_of(
            rest[near["i"]], near["j"], np.maximum(1000 * near["v"], 1), (len(shops), len(people))
        )
        if self.streets is not None and on_foot.any():
            ends = shops["lat"], shops["lon"], people["lat"], people["lon"]
            metres = metres + walking.distances(self.streets, *ends, self.metres)
        return with_values(
            sparse.csr_array(metres), lambda far: np.exp(-4.5 * (far / self.metres) ** 2)
        )

    def catchments(self, sites: pd.DataFrame) -> np.ndarray:
        """The ground within reach of each site, as a polygon in degrees."""
        found, on_foot = np.full(len(sites), None, object), self.on_foot(sites)
        lat, lon = sites["lat"].to_numpy(), sites["lon"].to_numpy()
        if self.streets is not None and on_foot.any():
            found[on_foot] = walking.catchments(
                self.streets, lat[on_foot], lon[on_foot], self.metres
            )
        for row in np.flatnonzero(~on_foot):
            found[row] = shapes.circle(lat[row], lon[row], self.metres)
        return found


class Market:
    """Demand at points, and the shops that draw on it already.

    People may also go without, or go beyond the reach. That choice pulls as hard as the shops do at the door of a
    typical one, so a kind that lives in crowds is not ruled out of them.
    """

    def __init__(self, reach: Reach, people: pd.DataFrame, shops: pd.DataFrame) -> None:
        """``people`` has lat, lon and amount, and ``shops`` lat, lon and own."""
        self.reach, self.people = reach, people
        pulls = reach.pull(shops, people)
        self._own = shops["own"].to_numpy(float) @ pulls
        doors = Reach(reach.metres, None).pull(shops[:: 1 + len(shops) // 1000], shops).sum(axis=1)
        self._others = pulls.sum(axis=0) + np.median(doors)

    def parts(self, sites: pd.DataFrame, standing: bool = False) -> pd.DataFrame:
        """``demand`` within reach, the site's ``share`` of it, and the part of that which is ``taken`` from own shops.

        Sites that are ``standing`` are among the shops, and so are no newcomers.
        """
        amounts, found = self.people["amount"].to_numpy(), []
        for start in range(0, len(sites), _PIECE):
            pulls = self.reach.pull(sites[start : start + _PIECE], self.people)
            chances = pulls.copy()
            chances.data = pulls.data / (
                self._others[pulls.indices] + (0 if standing else pulls.data)
            )
            demand, won = (pulls > 0) @ amounts, chances @ amounts
            taken = chances @ (amounts * self._own / self._others)
            found.append(
                np.column_stack(
                    [demand, won / np.maximum(demand, 1e-12), taken / np.maximum(won, 1e-12)]
                )
            )
        return pd.DataFrame(np.vstack(found), columns=["demand", "share", "taken"])
