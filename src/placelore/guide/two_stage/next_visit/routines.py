"""When places are visited, and what follows what. Each figure mixes several people.

Times are local, in days since 1970, so the fraction is the time of day. A *slot* is one of the 48
hours of a working day and a day of the weekend. A place's *kind* is its rarest category. A *lift*
is the share of some visits that fall in a slot, over the share of all visits that do.
"""

import numpy as np

from placelore.guide.data.interactions import FEWEST_PEOPLE, Interactions
from placelore.guide.data.ragged import run_starts
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.storage import saved

_SLOTS = 48  # The hours of a working day, and then those of a day of the weekend.
_DAWN = 4 / 24  # The small hours belong to the evening before.
_THURSDAY = 3  # Weekdays count from 0 for Monday. 1 January 1970 was a Thursday.
_SATURDAY = 5
_ROUNDING_HOURS = 1e-6  # So that rounding cannot put a time on the hour into the hour before.
_ROUNDING_DAYS = 1e-9  # A time this close after midnight is a date alone.
_PRIOR_PEOPLE = 0.1  # Added to each slot's total, so that no usual share is 0.
_STOPS_APART = 3  # Two stops of an outing are visited together if they are no further apart.
_LIFT_FLOOR = 0.02  # Added to a lift before its logarithm is taken.

# A key holds two row numbers in one integer: the first in its high half, the second in its low.
_HALF_BITS = 32
_LOW_HALF = 0xFFFFFFFF


def weekday(days: np.ndarray) -> np.ndarray:
    """Number each time's day of the week, from 0 for Monday. A day begins at dawn."""
    return (np.floor(days - _DAWN).astype(np.int64) + _THURSDAY) % 7


def is_weekend(days: np.ndarray) -> np.ndarray:
    return weekday(days) >= _SATURDAY


def slot(days: np.ndarray) -> np.ndarray:
    """Number each time's hour from dawn: 0 to 23 on a working day, and 24 to 47 at a weekend."""
    hours_since_dawn = np.floor((days - _DAWN) * 24 + _ROUNDING_HOURS).astype(np.int64) % 24
    return hours_since_dawn + np.where(is_weekend(days), 24, 0)


def _noon(days: np.ndarray) -> np.ndarray:
    return np.floor(days) + 0.5


def _keys(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Pairs of row numbers as single numbers, which sort by the first and then the second."""
    return (high.astype(np.int64) << _HALF_BITS) | low


def _first_of(keys: np.ndarray) -> np.ndarray:
    return keys >> _HALF_BITS


@saved("guide.transitions")
class Transitions:
    """Of the people who left a place, or a kind of place, the share who went on to another."""

    pairs: np.ndarray  # The keys of pairs of an origin and a destination, in rising order.
    shares: np.ndarray

    @classmethod
    def of(cls, users: np.ndarray, origins: np.ndarray, destinations: np.ndarray) -> "Transitions":
        """From single steps. A person counts once for a pair, and a pair needs three people."""
        steps = _keys(origins, destinations)
        order = np.lexsort((users, steps))
        once_a_person = order[run_starts(steps[order], users[order])]
        pairs, people = np.unique(steps[once_a_person], return_counts=True)
        pair_origins = _first_of(pairs)
        leavers = np.bincount(pair_origins, people)[pair_origins]
        # The few more in the divisor keep a share low where it rests on few people.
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
        """Return each origin's ``count`` commonest destinations as a row, filled up with -1."""
        destinations = np.full((len(origins), count), -1, np.int64)
        starts = self.pairs.searchsorted(origins << _HALF_BITS)
        stops = self.pairs.searchsorted((origins + 1) << _HALF_BITS)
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
        together: Where else people go on the same outing, a few stops before or after. A file of
            format 2 lacks it.
    """

    kinds: np.ndarray
    hours: np.ndarray
    hour_rows: np.ndarray
    places: Transitions
    between_kinds: Transitions
    hourly: bool
    together: Transitions | None = None

    def suited(self, places: np.ndarray, days: np.ndarray) -> np.ndarray:
        """How much more than others these places are visited at these times, as a logarithm."""
        slots = slot(days if self.hourly else _noon(days))
        return self.hours[self.hour_rows[places], slots].astype(np.float32)


def kinds_of(data: Interactions) -> np.ndarray:
    """Number each place's rarest category, from 1. A place without any gets 0."""
    categories = data.places.categories
    frequencies = np.bincount(categories.values)[categories.values]
    order = np.lexsort((frequencies, categories.owners()))  # By place, and then rarest first.
    rarest_first = categories.values[order]
    row_starts = categories.offsets[:-1]
    has_any = categories.lengths() > 0
    kinds = np.zeros(data.n_places, np.int32)
    kinds[has_any] = rarest_first[row_starts[has_any]] + 1
    return kinds


def fit_routines(data: Interactions, settings: TwoStageSettings) -> Routines:
    """Count the hours and the transitions of a log's timed visits."""
    users = data.timeline.visits.owners()
    places = data.timeline.visits.values
    days = data.timeline.days
    kinds = kinds_of(data)

    # A step is two visits of one person in a row, on one outing.
    earlier, later = _on_one_outing(data, 1, settings.outing_hours)
    between_places = _between_places(data, users[earlier], places[earlier], places[later])
    between_kinds = Transitions.of(users[earlier], kinds[places[earlier]], kinds[places[later]])

    earlier, later = _on_one_outing(data, _STOPS_APART, settings.outing_hours)
    differ = places[earlier] != places[later]
    here = np.append(earlier[differ], later[differ])
    there = np.append(later[differ], earlier[differ])
    together = _between_places(data, users[here], places[here], places[there])

    has_time_of_day = days % 1 > _ROUNDING_DAYS
    hourly = bool(has_time_of_day.mean() > 0.5)
    slots = slot(days if hourly else _noon(days))

    # A kind's hours are shrunk toward those of all visits.
    n_kinds = len(data.places.category_names) + 1
    busy_kinds, by_kind = _profiles(users, kinds[places], slots, n_kinds)
    usual = by_kind.sum(axis=0) + _PRIOR_PEOPLE
    usual /= usual.sum()
    kind_lifts = np.ones((n_kinds, _SLOTS))
    kind_lifts[busy_kinds] = _shrunk(by_kind, usual, settings.hour_prior) / usual

    # A place's hours are shrunk toward its kind's.
    followable = data.followable[places]
    busy_places, by_place = _profiles(
        users[followable], places[followable], slots[followable], data.n_places
    )
    priors = kind_lifts[kinds[busy_places]] * usual
    place_lifts = _shrunk(by_place, priors, settings.hour_prior) / usual

    lifts = np.vstack([kind_lifts, place_lifts])
    hours = np.log(lifts + _LIFT_FLOOR).astype(np.float16)
    hour_rows = kinds.copy()
    hour_rows[busy_places] = n_kinds + np.arange(len(busy_places))
    return Routines(kinds, hours, hour_rows, between_places, between_kinds, hourly, together)


def _on_one_outing(data: Interactions, stops: int, hours: float) -> tuple[np.ndarray, np.ndarray]:
    """Pair each visit with its person's next so many, within some hours.

    Returns:
        The positions in the timeline of the earlier visit of each pair, and of the later.
    """
    users = data.timeline.visits.owners()
    days = data.timeline.days
    earlier = []
    later = []
    for apart in range(1, stops + 1):
        same_user = users[apart:] == users[:-apart]
        hours_apart = (days[apart:] - days[:-apart]) * 24
        firsts = np.flatnonzero(same_user & (hours_apart <= hours))
        earlier.append(firsts)
        later.append(firsts + apart)
    return np.concatenate(earlier), np.concatenate(later)


def _between_places(
    data: Interactions, users: np.ndarray, origins: np.ndarray, destinations: np.ndarray
) -> Transitions:
    """Count those of some steps that cannot tell of a home, a clinic or a single person."""
    public = (
        data.followable[origins]
        & data.followable[destinations]
        & ~data.places.sensitive[destinations]
    )
    return Transitions.of(users[public], origins[public], destinations[public])


def _profiles(
    users: np.ndarray, groups: np.ndarray, slots: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The groups that several people visit, and their visits in each slot.

    A person's visits to a group add up to one, and each is blurred over the hours next to it.

    Args:
        users: Who made each visit.
        groups: The place, or the kind, of each visit.
        slots: The slot of each visit.
        count: How many groups there are.

    Returns:
        The numbers of those groups, and their visits as groups × slots.
    """
    pairs, pair_codes, visits = np.unique(
        _keys(groups, users), return_inverse=True, return_counts=True
    )
    people = np.bincount(_first_of(pairs), minlength=count)
    busy = people >= FEWEST_PEOPLE
    keep = busy[groups]

    row_of_group = busy.cumsum() - 1  # Only the busy groups get a row.
    cells = row_of_group[groups] * _SLOTS + slots
    weights = 1 / visits[pair_codes[keep]]
    counts = np.bincount(cells[keep], weights, busy.sum() * _SLOTS)

    # An hour keeps half of its visits, and gives a quarter to the hour on each side.
    counts = counts.reshape(-1, 2, 24)  # Groups × (working day, weekend) × hours.
    hour_before = np.roll(counts, 1, axis=2)
    hour_after = np.roll(counts, -1, axis=2)
    blurred = 0.5 * counts + 0.25 * (hour_before + hour_after)
    return busy.nonzero()[0], blurred.reshape(-1, _SLOTS)


def _shrunk(counts: np.ndarray, prior: np.ndarray, people: float) -> np.ndarray:
    """Each row's shares, as if so many more people had come according to the prior."""
    return (counts + people * prior) / (counts.sum(axis=1, keepdims=True) + people)
