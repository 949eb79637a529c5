"""The area of applicability: the rows to fill in that tests on the known rows can speak for.

A row lies outside it if it looks unlike any known row (Meyer and Pebesma 2021), or if it is in a
part of town where no value is known. Such a part can differ from all the known ground in a way
that neither the features nor any test reveals.

A *known* row has a value, and a *new* one is to be filled in. A new point's *gap* is the largest
circle round it that holds no known point.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from placelore.atlas.analysis.interpolation.holdout import Locations
from placelore.atlas.analysis.interpolation.kriging import euclidean
from placelore.atlas.analysis.interpolation.models import standardised

# The local spacing of the known points is the distance from one to this many others.
_NEIGHBOURS = 8
_BY_CHANCE = 0.05  # How often values that are missing at random may leave an unsampled part.
_MOST_NEW_PER_KNOWN = 4  # The rows to fill in are thinned to so many, to be counted quickly.
# A point is far outside town if its gap's radius is this many times the distance within which
# nearly every known point has a neighbour.
_REMOTE = 2.0
_GAPS_TRIED = 32  # Whether a point lies in an unsampled gap is tested for this many nearest gaps.
# A row is unlike the known ones if it is beyond both Tukey's outer fence and this quantile of them.
_FENCE = 3.0  # In interquartile ranges above the upper quartile.
_QUANTILE = 0.995
# An interval widens once its row's distance is so many times the known rows' upper quartile.
_TESTED_UP_TO = 1.6
_MOST_WIDENING = 3.0  # An interval is made at most this many times as wide.
_MOST_COMPARED = 2000  # Known rows, so that the time grows only with the rows to fill in.
_PIECE = 2000  # So many new rows are compared at a time, which bounds the memory.
_ROUNDING = 5e-3  # Rows that differ by less are copies, as features have single precision.
_LEAST_DISTANCE = 1e-9  # It stands for a divisor of 0.


def on_unsampled_ground(known: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Which of the new points lie in a part of town that has no known point, or far outside town.

    A gap is such a part if it is wider than the spacing of the known points next to it, and holds
    too many new points for chance. So neither a suburb's large tracts nor a few blanks side by side
    make one. Both arguments are points × coordinates, in km.
    """
    if not len(new):
        return np.zeros(0, bool)
    known = known[Locations.of(known).first_rows]
    tree = KDTree(known)
    gap_km, nearest = tree.query(new)
    neighbour_count = min(_NEIGHBOURS, len(known) - 1)
    spacing_km = _kth_nearest_km(tree, known, 1 + neighbour_count)
    wide = gap_km > spacing_km[nearest]
    to_neighbour_km = _kth_nearest_km(tree, known, 2)
    remote = gap_km > _REMOTE * np.quantile(to_neighbour_km, _QUANTILE)
    unsampled = wide & remote

    # If a share p of the points is unknown at random, k of them lie together with the chance pᵏ.
    # There are about as many gaps in which that could happen as there are known points, n. So k is
    # too many for chance once n pᵏ ≤ _BY_CHANCE.
    distinct = new[Locations.of(new).first_rows]
    shuffled = np.random.default_rng(0).permutation(distinct)
    counted = shuffled[: _MOST_NEW_PER_KNOWN * len(known)]
    share = len(counted) / (len(counted) + len(known))
    too_many = int(np.ceil(np.log(_BY_CHANCE / len(known)) / np.log(share)))
    holds_too_many = _kth_nearest_km(KDTree(counted), new, too_many) < gap_km
    is_centre = wide & holds_too_many  # The point is the centre of an unsampled gap.
    unsampled |= is_centre

    # The whole of such a gap is unsampled, up to its very edge.
    if is_centre.any():
        rest = np.flatnonzero(~unsampled)
        tried = np.arange(min(_GAPS_TRIED, is_centre.sum())) + 1
        to_centre_km, centre = KDTree(new[is_centre]).query(new[rest], tried)
        radius_km = gap_km[is_centre][centre]
        unsampled[rest] = (to_centre_km < radius_km).any(axis=1)
    return unsampled


def _kth_nearest_km(tree: KDTree, points: np.ndarray, k: int) -> np.ndarray:
    """Return the distance from each point to its k-th nearest in the tree.

    A point that is in the tree is its own first. The distance is infinite if the tree has too few.
    """
    km, _ = tree.query(points, [k])
    return km.ravel()


@dataclass(frozen=True)
class Dissimilarity:
    """Distances in the standardised features to the most similar known row."""

    known: np.ndarray  # From known rows, each to another.
    new: np.ndarray  # From the rows to fill in.

    @classmethod
    def of(cls, blocks: Sequence[np.ndarray], positions: np.ndarray, seed: int) -> "Dissimilarity":
        """Measure the distances. Each block of features counts equally.

        Args:
            blocks: Each is rows × features, with the known rows first.
            positions: The number of each known row's position.
            seed: It decides which known rows are compared, if there are many.
        """
        known = len(positions)
        x = np.hstack([standardised(block, slice(known)) for block in blocks], dtype=np.float32)
        sampled = np.random.default_rng(seed).permutation(known)[:_MOST_COMPARED]
        no_distances = cls(np.zeros(1), np.zeros(len(x) - known))
        if not x.size or len(x) == known:
            return no_distances

        # A row is not set against another at its position, nor against its copy. Otherwise every
        # known row might seem to have a perfect likeness, which no new row could match.
        compared = x[sampled]
        among_known = euclidean(compared, compared)
        shares_position = positions[sampled, None] == positions[sampled]
        among_known[shares_position | (among_known < _ROUNDING)] = np.inf
        nearest = among_known.min(axis=1)
        if np.isinf(nearest).any():
            return no_distances
        pieces = np.split(x[known:], range(_PIECE, len(x) - known, _PIECE))
        from_new = [euclidean(piece, compared).min(axis=1) for piece in pieces]
        return cls(nearest, np.concatenate(from_new))

    def beyond_the_known(self) -> np.ndarray:
        """Which rows to fill in are less like a known row than nearly any known row is."""
        lower, upper, extreme = np.quantile(self.known, [0.25, 0.75, _QUANTILE])
        fence = upper + _FENCE * (upper - lower)
        return self.new > max(fence, extreme)

    def widening(self) -> np.ndarray:
        """What an extrapolated row's interval is multiplied by.

        The tests already err as far as moderately unlike rows do. Beyond those, the error is taken
        to grow in proportion to the distance.
        """
        tested = max(_TESTED_UP_TO * np.quantile(self.known, 0.75), _LEAST_DISTANCE)
        return np.clip(self.new / tested, 1, _MOST_WIDENING)
