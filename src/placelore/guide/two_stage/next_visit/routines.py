"""When places are visited, and what follows what. Each figure mixes several people."""

import numpy as np

from placelore.guide.data.interactions import FEWEST_PEOPLE, Interactions
from placelore.guide.data.ragged import run_starts
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.storage import saved

_SLOTS = 48  # The hours of a working day, and of a day of the weekend.
_DAWN = 4 / 24  # The small hours belong to the evening before.


def weekday(days: np.ndarray) -> np.ndarray:
    """From 0 for Monday."""
    return (np.floor(days - _DAWN).astype(np.int64) + 3) % 7


def slot(days: np.ndarray) -> np.ndarray:
    return np.floor((days - _DAWN) * 24 + 1e-6).astype(np.int64) % 24 + 24 * (weekday(days) >= 5)


@saved("guide.transitions")
class Transitions:
    """Of the people who left a place, or a kind of place, the share who went straight on to another."""

    pairs: np.ndarray  # Each is ``origin << 32 | destination``, in rising order.
    shares: np.ndarray

    @classmethod
    def of(cls, users: np.ndarray, origins: np.ndarray, destinations: np.ndarray) -> "Transitions":
        pairs = (origins.astype(np.int64) << 32) | destinations
        order = np.lexsort((users, pairs))
        pairs, people = np.unique(
            pairs[order][run_starts(pairs[order], users[order])], return_counts=True
        )
        shares = people / (np.bincount(pairs >> 32, people)[pairs >> 32] + FEWEST_PEOPLE)
        return cls(
            pairs[people >= FEWEST_PEOPLE], shares[people >= FEWEST_PEOPLE].astype(np.float32)
        )

    def share(self, origins: np.ndarray, destinations: np.ndarray) -> np.ndarray:
        asked = (origins.astype(np.int64) << 32) | destinations
        at = self.pairs.searchsorted(asked).clip(max=len(self.pairs) - 1)
        return (
            self.shares[at] * (self.pairs[at] == asked)
            if len(self.pairs)
            else np.zeros(len(asked), np.float32)
        )

    def commonest(self, origins: np.ndarray, count: int) -> np.ndarray:
        """A row of destinations for each origin, filled up with -1."""
        found = np.full((len(origins), count), -1, np.int64)
        for row, (start, stop) in enumerate(
            self.pairs.searchsorted((origins[:, None] + np.arange(2)) << 32).tolist()
        ):
            best = np.argsort(-self.shares[start:stop], kind="stable")[:count]
            found[row, : len(best)] = self.pairs[start + best] & 0xFFFFFFFF
        return found


@saved("guide.routines")
class Routines:
    kinds: np.ndarray  # Each place's rarest category, from 1; 0 if it has none.
    hours: np.ndarray  # Rows of log(share of visits in a slot / that of all visits): for the kinds, then for places.
    hour_rows: np.ndarray  # Each place's own row or, if few go there, its kind's.
    places: Transitions
    between_kinds: Transitions
    hourly: bool  # Otherwise the log has dates alone.

    def suited(self, places: np.ndarray, days: np.ndarray) -> np.ndarray:
        """How much more than others these places are visited at these times, as a logarithm."""
        return self.hours[
            self.hour_rows[places], slot(days if self.hourly else np.floor(days) + 0.5)
        ].astype(np.float32)


def kinds_of(data: Interactions) -> np.ndarray:
    categories, kinds = data.places.categories, np.zeros(data.n_places, np.int32)
    order = np.lexsort((np.bincount(categories.values)[categories.values], categories.owners()))
    kinds[categories.lengths() > 0] = (
        categories.values[order[categories.offsets[:-1][categories.lengths() > 0]]] + 1
    )
    return kinds


def fit_routines(data: Interactions, settings: TwoStageSettings) -> Routines:
    visits, days, kinds = data.timeline.visits, data.timeline.days, kinds_of(data)
    users, places, hourly = visits.owners(), visits.values, bool((days % 1 > 1e-9).mean() > 0.5)
    steps = ((users[1:] == users[:-1]) & (np.diff(days) * 24 <= settings.outing_hours)).nonzero()[0]
    told = steps[
        data.leads[places[steps]] & (data.leads & ~data.places.sensitive)[places[steps + 1]]
    ]
    between_places = Transitions.of(users[told], places[told], places[told + 1])
    between_kinds = Transitions.of(users[steps], kinds[places[steps]], kinds[places[steps + 1]])

    slots, n_kinds = (
        slot(days if hourly else np.floor(days) + 0.5),
        len(data.places.category_names) + 1,
    )
    crowded, by_kind = _profiles(users, kinds[places], slots, n_kinds)
    usual, lifts = by_kind.sum(axis=0) + 0.1, np.ones((n_kinds, _SLOTS))
    usual /= usual.sum()
    lifts[crowded] = _shrunk(by_kind, usual, settings.hour_prior) / usual
    leading = data.leads[places]
    crowded, by_place = _profiles(users[leading], places[leading], slots[leading], data.n_places)
    lifts = np.vstack(
        [lifts, _shrunk(by_place, lifts[kinds[crowded]] * usual, settings.hour_prior) / usual]
    )
    rows = kinds.copy()
    rows[crowded] = n_kinds + np.arange(len(crowded))
    return Routines(
        kinds, np.log(lifts + 0.02).astype(np.float16), rows, between_places, between_kinds, hourly
    )


def _profiles(
    users: np.ndarray, groups: np.ndarray, slots: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The groups that several people visit, and their visits in each slot. A person counts once; hours are blurred."""
    pairs, which, visits = np.unique(
        groups.astype(np.int64) << 32 | users, return_inverse=True, return_counts=True
    )
    crowded = np.bincount(pairs >> 32, minlength=count) >= FEWEST_PEOPLE
    keep, cells = crowded[groups], (crowded.cumsum() - 1)[groups] * _SLOTS + slots
    counts = np.bincount(cells[keep], 1 / visits[which[keep]], crowded.sum() * _SLOTS).reshape(
        -1, 2, 24
    )
    blurred = 0.5 * counts + 0.25 * (np.roll(counts, 1, axis=2) + np.roll(counts, -1, axis=2))
    return crowded.nonzero()[0], blurred.reshape(-1, _SLOTS)


def _shrunk(counts: np.ndarray, prior: np.ndarray, people: float) -> np.ndarray:
    return (counts + people * prior) / (counts.sum(axis=1, keepdims=True) + people)
