"""How many openings and closures a region would have by chance, and how far it exceeds that.

A map grows, and some kinds of place are added faster than others. So the chance that a place is
new is the share of new ones among its kind in the rest of the city, and likewise for closures.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from placelore.linalg import grouping, row_numbers, with_values

_KIND_PRIOR = 10  # A kind's share starts as if so many of its places had the city's share.
_FIXTURE_PRIOR = 10  # Likewise for the share of a region's fixtures that are new.
_FEWEST_EXPECTED = 2  # A region that expects fewer says little about the spread.
_FEWEST_FOR_SPREAD = 5  # Regions.
_DEVIATIONS_PER_MAD = 1.4826  # For a normal distribution.
_FALSE_DISCOVERY_RATE = 0.05
_LEAST_P = 1e-300
_HIGHEST_CHANCE = 0.99


class Counts(NamedTuple):
    """Regions × groups: the places of one date, those that changed, and the number expected to."""

    places: np.ndarray
    changed: np.ndarray
    expected: np.ndarray


def counted(places: pd.DataFrame, members: sparse.csr_array, groups: pd.Index) -> Counts:
    """Count the premises of one date in the regions of one layer.

    Where more of a region's fixtures changed than expected, somebody has been mapping it, and
    more of its premises are expected to have changed too.

    Args:
        places: A table of a :class:`Turnover`.
        members: Regions × those places.
        groups: The groups to count by.
    """
    is_changed = places["is_changed"].to_numpy(float)
    is_fixture = places["is_fixture"].to_numpy(float)
    chances = _chances(places, members)
    expected_fixtures = with_values(members, chances) @ is_fixture
    changed_fixtures = members @ (is_fixture * is_changed)
    mapping = (changed_fixtures + _FIXTURE_PRIOR) / (expected_fixtures + _FIXTURE_PRIOR)
    chances = chances * np.maximum(mapping, 1)[row_numbers(members)]

    by_group = grouping(groups.get_indexer(places["group"]), len(groups)).T
    premises = sparse.diags_array(1 - is_fixture) @ by_group
    changed_premises = sparse.diags_array(is_changed) @ premises
    return Counts(
        places=(members @ premises).toarray(),
        changed=(members @ changed_premises).toarray(),
        expected=(with_values(members, np.minimum(chances, _HIGHEST_CHANCE)) @ premises).toarray(),
    )


def _chances(places: pd.DataFrame, members: sparse.csr_array) -> np.ndarray:
    """For each entry of ``members``, the share of its kind that changed outside its region."""
    entries = places.iloc[members.indices].assign(region=row_numbers(members))

    def outside(key: str) -> tuple[np.ndarray, np.ndarray]:
        """How many places that share a key with the entry lie outside: the changed, and all."""
        in_city = places.groupby(key)["is_changed"].agg(["sum", "size"]).reindex(entries[key])
        in_region = entries.groupby(["region", key])["is_changed"]
        changed = in_city["sum"].to_numpy() - in_region.transform("sum").to_numpy()
        return changed, in_city["size"].to_numpy() - in_region.transform("size").to_numpy()

    changed, total = outside("is_fixture")
    city_share = (changed + 0.5) / (total + 1)  # Jeffreys's estimate, which is never 0.
    changed, total = outside("kind")
    return (changed + _KIND_PRIOR * city_share) / (total + _KIND_PRIOR)


def p_values(openings: Counts, closures: Counts) -> np.ndarray:
    """Return for each region the chance of as much turnover as it has, if it were like the rest.

    Openings and closures are tested together, once over all groups and once in each, so that
    fifteen new bars show among four hundred shops. The least p counts, with Bonferroni's
    correction, of which the test over all groups gets half.
    """
    product = _tails(openings) * _tails(closures)
    product = np.maximum(product, _LEAST_P)
    combined = product * (1 - np.log(product))  # Fisher's method, for two tests.
    over_all = combined[:, 0]
    by_group = combined[:, 1:]
    groups_tested = ((openings.places + closures.places) > 0).sum(axis=1)
    return 2 * np.minimum(over_all, np.maximum(groups_tested, 1) * by_group.min(axis=1))


def _tails(counts: Counts) -> np.ndarray:
    """Regions × (all, and then each group): the chance of at least so many changes."""
    places, changed, expected = (np.column_stack([one.sum(axis=1), one]) for one in counts)
    places = places.round().astype(np.int64)
    changed = changed.round().astype(np.int64)
    share = expected / np.maximum(places, 1)
    # The mid-p value counts the observed number by half, so it is not timid with small counts.
    at_least = special.bdtrc(changed - 1, places, share)
    beyond = special.bdtrc(changed, places, share)
    z = -special.ndtri(np.clip((at_least + beyond) / 2, _LEAST_P, _HIGHEST_CHANCE))
    return special.ndtr(-z / _spread(z[:, 0], expected[:, 0]))


def _spread(z: np.ndarray, expected: np.ndarray) -> float:
    """How much more the regions differ than binomial counts would, as mappers work in bursts."""
    telling = z[expected >= _FEWEST_EXPECTED]
    if len(telling) < _FEWEST_FOR_SPREAD:
        return 1.0
    deviation = np.median(np.abs(telling - np.median(telling)))
    return max(1.0, _DEVIATIONS_PER_MAD * float(deviation))


def excess(p: np.ndarray) -> np.ndarray:
    """Turn p-values into standard deviations above chance. What is below chance gets 0."""
    return np.abs(special.ndtri(np.minimum(p, 0.5)))


def discoveries(p: np.ndarray) -> np.ndarray:
    """Say which regions have changed, by the procedure of Benjamini and Hochberg."""
    in_order = np.sort(p)
    limits = _FALSE_DISCOVERY_RATE * np.arange(1, len(p) + 1) / max(len(p), 1)
    return p <= in_order[in_order <= limits].max(initial=-1)
