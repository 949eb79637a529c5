"""The answer of ``access``: the journeys of each region's residents, and the city's totals."""

import numpy as np
import pandas as pd
import regex
from scipy import sparse

from placelore import context
from placelore.atlas.analysis import residents
from placelore.atlas.analysis.access import notes
from placelore.atlas.analysis.access.journeys import Journeys
from placelore.atlas.analysis.siting import competitors
from placelore.atlas.corpus.attribute_kinds import kind_needed
from placelore.atlas.view import View
from placelore.classification import Selection
from placelore.errors import InputError, UnsupportedError
from placelore.inputs.parsing.quantities import COUNT
from placelore.linalg import row_numbers, scaled
from placelore.spatial.join import points_in
from placelore.streets.walking import METRES_A_MINUTE

_EDGE_SHARE = 0.25  # A region is marked if the edge of the map may mislead about so many people.
_ENDLESS_M = 1e8  # No walk is longer.


def access(
    view: View, categories: list[str], demand: str | None, walk_min: float, layer: str | None
) -> pd.DataFrame:
    """Return a row for each region, with the most people beyond reach first."""
    if not len(view.corpus.places):
        raise UnsupportedError(
            "This atlas was made without places, so there are none to walk to. Embed with --places."
        )
    kinds = _kinds(view, categories)
    is_shown = view.in_answer(layer)
    regions = view.regions[is_shown].reset_index(drop=True)
    people = residents.residents(view, _count(view, demand))
    lat = people.points["lat"]
    lon = people.points["lon"]
    # Those who live beyond the atlas's ground count only toward crowding.
    is_held = view.holds(people.points)
    homes = points_in(lat, lon, view.corpus.geometries[is_shown], regions["layer"])
    homes = scaled(sparse.csr_array(homes), is_held)
    homes.eliminate_zeros()
    members = _Members(homes, people.points["amount"].to_numpy())

    journeys = Journeys(view, people.points)
    places = {name: journeys.destinations(kind.places) for name, kind in kinds.items()}
    metres = {name: journeys.to_nearest(destinations) for name, destinations in places.items()}
    # To have all the kinds is to have the furthest of them.
    furthest = np.maximum.reduce(list(metres.values()))
    reach_m = walk_min * METRES_A_MINUTE

    table = regions[["id", "name"]].assign(
        demand=members.count(np.ones(len(furthest), bool)),
        minutes=members.median_minutes(furthest),
        share_within=members.mean(furthest <= reach_m).round(4),
        beyond=members.count(furthest > reach_m),
    )
    if len(kinds) == 1:
        [destinations] = places.values()
        ratios = journeys.places_a_head(destinations, reach_m)
        table["places_per_1000"] = (1000 * members.mean(ratios)).round(4)
    else:
        for name, walks in metres.items():
            table[f"minutes_{_word(name)}"] = members.median_minutes(walks)
        for name, walks in metres.items():
            table[f"share_{_word(name)}"] = members.mean(walks <= reach_m).round(4)
    table["unreachable"] = members.count(np.isinf(furthest))
    table["edge"] = members.mean(journeys.edge_m < np.minimum(furthest, reach_m)) >= _EDGE_SHARE
    table["edge"] |= table["share_within"].isna() & journeys.is_off_map(regions)

    order = ["beyond", "minutes"]
    table = table.sort_values(order, ascending=False, kind="stable", ignore_index=True)
    totals = notes.totals(people, members.is_housed, metres, walk_min)
    totals += notes.others(people, is_held & ~members.is_housed, furthest > reach_m)
    table.attrs["notes"] = [
        *(kind.note for kind in kinds.values()),
        *totals,
        notes.counting(people, has_streets=journeys.streets is not None),
        *notes.limits(people, journeys, members.is_housed, furthest, places, table),
    ]
    destinations_by_kind = {
        name: context.spots(view.corpus.places[kind.places]) for name, kind in kinds.items()
    }
    context.attach(
        table,
        "access",
        summary=totals,
        counted=residents.noun(people.counted),
        walk_min=float(walk_min),
        places=destinations_by_kind,
        labels={_word(name): name for name in kinds},
    )
    return table


class _Members:
    """Sums and averages over the residents of each region."""

    def __init__(self, homes: sparse.csr_array, amounts: np.ndarray) -> None:
        """``homes`` is homes × the regions that hold them, and ``amounts`` has their people."""
        self.is_housed = np.diff(homes.indptr) > 0
        self._people = sparse.csr_array(homes.T @ sparse.diags_array(amounts))
        self._totals = self._people.sum(axis=1)

    def count(self, is_counted: np.ndarray) -> np.ndarray:
        return np.rint(self._people @ is_counted).astype(np.int64)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """It is NaN where nobody lives."""
        return self._people @ values / np.where(self._totals > 0, self._totals, np.nan)

    def median_minutes(self, metres: np.ndarray) -> np.ndarray:
        """It is NaN where nobody lives, and where half the people have no route."""
        people = self._people
        walks = metres[people.indices]
        # One key sorts by region and then by the walk, far faster than two keys do.
        order = np.argsort(row_numbers(people) * 2 * _ENDLESS_M + np.minimum(walks, _ENDLESS_M))
        running = np.cumsum(people.data[order])

        is_lived_in = self._totals > 0
        firsts = people.indptr[:-1][is_lived_in]
        lasts = people.indptr[1:][is_lived_in] - 1
        middles = np.searchsorted(running, running[lasts] - self._totals[is_lived_in] / 2)
        medians = np.full(len(is_lived_in), np.nan)
        medians[is_lived_in] = walks[order[middles.clip(firsts, lasts)]]
        medians[np.isinf(medians)] = np.nan
        return (medians / METRES_A_MINUTE).round(2)


def _kinds(view: View, categories: list[str]) -> dict[str, Selection]:
    """Return the places of each kind. A "|" joins kinds of which any one will do."""
    names = {_word(name): name for name in competitors.named(view, categories)}
    if not names:
        raise InputError("--category needs at least one kind of place, such as pharmacy.")
    return {name: competitors.of_category(view, name.replace("|", ",")) for name in names.values()}


def _word(name: str) -> str:
    """Return a kind as a part of a column's name. Vowel signs, as in Hindi, stay in it."""
    return regex.sub(r"\W+", "_", name.lower().replace("|", " or ")).strip("_")


def _count(view: View, demand: str | None) -> str | None:
    """Return the attribute that counts the people, if there is one."""
    if demand is None:
        return residents.population_attribute(view)
    if kind_needed(residents.zones_with(view, demand), demand) != COUNT:
        raise InputError(
            f"{demand} is a rate, and access counts people. Give a count, such as population."
        )
    return demand
