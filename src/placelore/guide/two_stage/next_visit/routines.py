"""When places are visited, and what follows what. Each figure mixes several people."""

import numpy as np

from placelore.guide.data.interactions import FEWEST_PEOPLE, Interactions
from placelore.guide.data.ragged import run_starts
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.storage import saved

_SLOTS = 48  # The hours of a working day, and then those of a day of the weekend.
_DAWN = 4 / 24  # The small hours belong to the evening before.
_THURSDAY = 3  # Day 0 was one.
_SATURDAY = 5
_LOW_HALF = 0xFFFFFFFF


def weekday(days: np.ndarray) -> np.ndarray:
    """From 0 for Monday."""
    return (np.floor(days - _DAWN).astype(np.int64) + _THURSDAY) % 7


def is_weekend(days: np.ndarray) -> np.ndarray:
    return weekday(days) >= _SATURDAY


def slot(days: np.ndarray) -> np.ndarray:
    """Number each time's hour from dawn: 0 to 23 on a working day, and 24 to 47 at a weekend."""
    hours_since_dawn = np.floor((days - _DAWN) * 24 + 1e-6).astype(np.int64) % 24
    return hours_since_dawn + np.where(is_weekend(days), 24, 0)


def _noon(days: np.ndarray) -> np.ndarray:
    return np.floor(days) + 0.5


def _keys(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Pairs of row numbers as single numbers, which sort by the first and then the second."""
    return (high.astype(np.int64) << 32) | low


@saved("guide.transitions")
class Transitions:
    """Of the people who left a place, or a kind of place, the share who went on to another."""

    pairs: np.ndarray  # Each is ``origin << 32 | destination``, in rising order.
    shares: np.ndarray

    @classmethod
    def of(cls, users: np.ndarray, origins: np.ndarray, destinations: np.ndarray) -> "Transitions":
        """From single steps. A person counts once for a pair, and a pair needs three people."""
        steps = _keys(origins, destinations)
        order = np.lexsort((users, steps))
        distinct = order[run_starts(steps[order], users[order])]
        pairs, people = np.unique(steps[distinct], return_counts=True)
        leavers = np.bincount(pairs >> 32, people)[pairs >> 32]
        shares = people / (leavers + FEWEST_PEOPLE)
        enough = people >= FEWEST_PEOPLE
        return cls(pairs[enough], shares[enough].astype(np.float32))

    def share(self, origins: np.ndarray, destinations: np.ndarray) -> np.ndarray:
        """Look up each of these pairs. One that too few people took has a share of zero."""
        asked = _keys(origins, destinations)
        if not len(self.pairs):
            return np.zeros(len(asked), np.float32)
        positions = self.pairs.searchsorted(asked).clip(max=len(self.pairs) - 1)
        return np.where(self.pairs[positions] == asked, self.shares[positions], 0)

    def commonest(self, origins: np.ndarray, count: int) -> np.ndarray:
        """A row of destinations for each origin, filled up with -1."""
        destinations = np.full((len(origins), count), -1, np.int64)
        starts = self.pairs.searchsorted(origins << 32)
        stops = self.pairs.searchsorted((origins + 1) << 32)
        for row, (start, stop) in enumerate(zip(starts.tolist(), stops.tolist(), strict=True)):
            best = np.argsort(-self.shares[start:stop], kind="stable")[:count]
            destinations[row, : len(best)] = self.pairs[start + best] & _LOW_HALF
        return destinations


@saved("guide.routines")
class Routines:
    """When places are visited, and what follows what.

    Attributes:
        kinds: Each place's rarest category, counted from 1. It is 0 for a place without any.
        hours: A row for each kind, and then one for each place that several people go to. It has
            log(the share of its visits that are in a slot / the share of all visits that are).
        hour_rows: Each place's row there: its own or, if few go there, its kind's.
        places: Where people go on to from each place.
        between_kinds: The same between kinds.
        hourly: Whether the log has times of day, and not dates alone.
    """

    kinds: np.ndarray
    hours: np.ndarray
    hour_rows: np.ndarray
    places: Transitions
    between_kinds: Transitions
    hourly: bool

    def suited(self, places: np.ndarray, days: np.ndarray) -> np.ndarray:
        """How much more than others these places are visited at these times, as a logarithm."""
        slots = slot(days if self.hourly else _noon(days))
        return self.hours[self.hour_rows[places], slots].astype(np.float32)


def kinds_of(data: Interactions) -> np.ndarray:
    """Number each place's rarest category, from 1. A place without any gets 0."""
    categories = data.places.categories
    frequencies = np.bincount(categories.values)[categories.values]
    rarest_first = categories.values[np.lexsort((frequencies, categories.owners()))]
    has_any = categories.lengths() > 0
    kinds = np.zeros(data.n_places, np.int32)
    kinds[has_any] = rarest_first[categories.offsets[:-1][has_any]] + 1
    return kinds


def fit_routines(data: Interactions, settings: TwoStageSettings) -> Routines:
    """Count the hours and the transitions of a log's timed visits."""
    users = data.timeline.visits.owners()
    places = data.timeline.visits.values
    days = data.timeline.days
    kinds = kinds_of(data)

    # A step is two visits of one person in a row, on one outing.
    same_user = users[1:] == users[:-1]
    steps = np.flatnonzero(same_user & (np.diff(days) * 24 <= settings.outing_hours))
    walkers = users[steps]
    origins = places[steps]
    destinations = places[steps + 1]
    public = (
        data.followable[origins]
        & data.followable[destinations]
        & ~data.places.sensitive[destinations]
    )
    between_places = Transitions.of(walkers[public], origins[public], destinations[public])
    between_kinds = Transitions.of(walkers, kinds[origins], kinds[destinations])

    # A kind's hours are shrunk toward those of all visits, and a place's toward its kind's.
    hourly = bool((days % 1 > 1e-9).mean() > 0.5)
    slots = slot(days if hourly else _noon(days))
    n_kinds = len(data.places.category_names) + 1
    busy_kinds, by_kind = _profiles(users, kinds[places], slots, n_kinds)
    usual = by_kind.sum(axis=0) + 0.1
    usual /= usual.sum()
    kind_lifts = np.ones((n_kinds, _SLOTS))
    kind_lifts[busy_kinds] = _shrunk(by_kind, usual, settings.hour_prior) / usual
    followable = data.followable[places]
    busy_places, by_place = _profiles(
        users[followable], places[followable], slots[followable], data.n_places
    )
    priors = kind_lifts[kinds[busy_places]] * usual
    place_lifts = _shrunk(by_place, priors, settings.hour_prior) / usual

    hours = np.log(np.vstack([kind_lifts, place_lifts]) + 0.02).astype(np.float16)
    hour_rows = kinds.copy()
    hour_rows[busy_places] = n_kinds + np.arange(len(busy_places))
    return Routines(kinds, hours, hour_rows, between_places, between_kinds, hourly)


def _profiles(
    users: np.ndarray, groups: np.ndarray, slots: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The groups that several people visit, and their visits in each slot.

    A person's visits to a group add up to one, and each is blurred over the hours next to it.
    """
    pairs, pair_codes, visits = np.unique(
        _keys(groups, users), return_inverse=True, return_counts=True
    )
    busy = np.bincount(pairs >> 32, minlength=count) >= FEWEST_PEOPLE
    keep = busy[groups]
    cells = (busy.cumsum() - 1)[groups] * _SLOTS + slots
    counts = np.bincount(cells[keep], 1 / visits[pair_codes[keep]], busy.sum() * _SLOTS)
    counts = counts.reshape(-1, 2, 24)
    blurred = 0.5 * counts + 0.25 * (np.roll(counts, 1, axis=2) + np.roll(counts, -1, axis=2))
    return busy.nonzero()[0], blurred.reshape(-1, _SLOTS)


def _shrunk(counts: np.ndarray, prior: np.ndarray, people: float) -> np.ndarray:
    """Each row's shares, as if so many more people had come according to the prior."""
    return (counts + people * prior) / (counts.sum(axis=1, keepdims=True) + people)
