"""The privacy rule for trips: every stored count is a sum of whole slots of three people.

A *slot* is some trips of one pair of regions, in one span of the week: an hour, a part such as
weekday mornings, or any time. Each start and each end of a trip is in one slot at most, and the
counts by partner and by hour are sums of the same slots. So no difference of them, nor of an atlas
before and after an update, comes down to fewer people.

A trip whose pair is too rare is cut in two. Its start goes into a slot whose destination is
*elsewhere*, and its end into one whose origin is.

Trips at quiet times are the likeliest to be in a slot without a time. So that those times do not
seem quieter still, such trips are also counted by part of the week: for no region, and in tens.

The tables here have the columns ``origin, destination, hour, person, count``. ``person`` is a hash,
or ``NOBODY`` if each trip counts as a person.
"""

import numpy as np
import pandas as pd

from placelore.atlas.corpus.privacy import MIN_PEOPLE, NOBODY
from placelore.atlas.corpus.zones import HOURS, PART_NAMES, PARTS, Trips
from placelore.linalg import grouping, matrix_of

ANY_TIME = -1
_ROUNDED_TO = 10  # Trips in slots without a time are counted by part of the week in tens.
_DECIMALS = 6  # A sum of fractions of trips is rounded to so many places before it is compared.
_REGION_BITS = 32  # A region's row fits in so many bits.


class Tally:
    """Trips added up by columns of whole numbers. It grows with the keys, and not the trips."""

    def __init__(self, keys: list[str]) -> None:
        self.keys = keys
        self._parts: list[pd.DataFrame] = []

    def add(self, trips: pd.DataFrame) -> None:
        self._parts.append(self._summed(trips))
        # Merging only when the size has doubled keeps the time in proportion to the rows.
        if sum(map(len, self._parts)) > 2 * len(self._parts[0]):
            self.table()

    def table(self) -> pd.DataFrame:
        """The keys, ``person`` and ``count``. No key has more people than the rule asks for."""
        if len(self._parts) > 1:
            # In two steps, so that the parts are freed before their rows are summed.
            self._parts = [pd.concat(self._parts, ignore_index=True)]
            self._parts = [self._summed(self._parts.pop())]
        return self._parts[0]

    def __bool__(self) -> bool:
        return bool(self._parts)

    def _summed(self, trips: pd.DataFrame) -> pd.DataFrame:
        """One row for each key and person, with no more people for a key than the rule needs."""
        # Sorting by one number is several times as fast as sorting by each key. So the keys become
        # the digits of one number, each in a base that is as large as its range.
        key = np.zeros(len(trips), np.int64)
        for name in self.keys:
            values = trips[name].to_numpy(np.int64)
            base = np.ptp(values) + 1
            key = key * base + (values - values.min())
        person = trips["person"].to_numpy()
        order = np.lexsort([person, key])
        new_key = _changes(key[order])
        new_person = new_key | _changes(person[order])

        # The trips of a key's further people are added to those of the last who is kept.
        named = new_person & (person[order] != NOBODY)
        # The running count of people, less its value where the key began, counts them in the key.
        so_far = np.cumsum(named, dtype=np.int32)
        before_key = np.maximum.accumulate(np.where(new_key, so_far - named, 0))
        firsts = np.flatnonzero(new_person & (so_far - before_key <= MIN_PEOPLE))
        # This sums the sorted rows from each of the firsts up to the next.
        counts = np.add.reduceat(trips["count"].to_numpy()[order], firsts)
        kept = trips[[*self.keys, "person"]].take(order[firsts])
        return kept.assign(count=counts).reset_index(drop=True)


def _changes(values: np.ndarray) -> np.ndarray:
    """Which values differ from the one before."""
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def enough(trips: pd.DataFrame, groups: np.ndarray) -> np.ndarray:
    """Which of these trips are in a group that has three people."""
    codes = pd.factorize(groups)[0]
    person = trips["person"].to_numpy()
    named = person != NOBODY
    # Each trip without a person counts as one, and each named person once in a group.
    people = np.bincount(codes, np.where(named, 0, trips["count"]))
    distinct = pd.DataFrame({"group": codes[named], "person": person[named]}).drop_duplicates()
    people = people + np.bincount(distinct["group"], minlength=len(people))
    # Fractions of trips that add up to three must do so in any order.
    return people[codes].round(_DECIMALS) >= MIN_PEOPLE


def in_slots(trips: pd.DataFrame, elsewhere: int) -> pd.DataFrame:
    """The trips that can be kept, with the ``origin, destination`` and ``span`` of their slots.

    ``elsewhere`` is the number of regions, which stands for any other end. A trip that is cut in
    two has a row for each half that is kept. A span is a column of ``Trips.starts``, or
    ``ANY_TIME``.
    """
    inside = ((trips["origin"] != elsewhere) & (trips["destination"] != elsewhere)).to_numpy()
    common = inside & enough(trips, _pairs(trips))
    kept = [trips[common]]

    # Trips that keep both halves have slots apart from those that keep one. Otherwise all the
    # starts, less all the ends, could be one person's trip.
    rare = trips[inside & ~common]
    both = _busy_at_both_ends(rare, elsewhere)
    kept.append(rare[both].assign(destination=elsewhere))
    kept.append(rare[both].assign(origin=elsewhere))

    # Of the other trips, each keeps its start if enough people share that, or else its end.
    left = pd.concat([rare[~both], trips[~inside]])
    for end, other in (("origin", "destination"), ("destination", "origin")):
        regions = left[end].to_numpy()
        busy = (regions != elsewhere) & enough(left, regions)
        kept.append(left[busy].assign(**{other: elsewhere}))
        left = left[~busy]
    timed = [part.assign(span=_spans(part)) for part in kept]
    return pd.concat(timed, ignore_index=True)


def _pairs(trips: pd.DataFrame) -> np.ndarray:
    """Each trip's origin and destination as one number, with the origin in its high bits."""
    origin = trips["origin"].to_numpy(np.int64)
    destination = trips["destination"].to_numpy(np.int64)
    return (origin << _REGION_BITS) | destination


def _busy_at_both_ends(trips: pd.DataFrame, regions: int) -> np.ndarray:
    """The most trips of which each shares its origin with three people, and its destination too."""
    # A *stop* is a region as an origin, or as a destination, and these have different numbers.
    # A *half* is a position in ``stops``: all the trips' starts come first, and then their ends.
    # So a half, modulo the number of trips, is its trip's row.
    stops = np.concatenate([trips["origin"], trips["destination"] + regions])
    halves_at = grouping(stops, 2 * regions)
    kept = np.ones(len(trips), bool)
    unchecked = np.unique(stops)
    # A trip that is dropped at one stop may leave too few at its other, which is then checked.
    while len(unchecked):
        halves = halves_at[unchecked].indices
        halves = halves[kept[halves % len(trips)]]
        rows = halves % len(trips)
        lonely = rows[~enough(trips.take(rows), stops[halves])]
        kept[lonely] = False
        unchecked = np.union1d(stops[lonely], stops[lonely + len(trips)])
    return kept


def _spans(trips: pd.DataFrame) -> np.ndarray:
    """Each trip's span. The week of a pair of three people splits into parts, and then hours."""
    hour = trips["hour"].to_numpy()
    # Spans number the hours of the week first, and its parts after them.
    part = np.where(hour == ANY_TIME, ANY_TIME, HOURS + PARTS[hour]).astype(np.int16)
    pair = pd.factorize(_pairs(trips))[0]
    span = np.full(len(trips), ANY_TIME, np.int16)
    if (hour == ANY_TIME).all():
        return span
    in_part = _split(trips, pair, part)
    span[in_part] = part[in_part]
    rows = np.flatnonzero(in_part)
    part_slots = _within(pair, part)[rows]
    in_hour = rows[_split(trips.take(rows), part_slots, hour[rows])]
    span[in_hour] = hour[in_hour]
    return span


def _within(slots: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """A different number for each combination of a slot and a span."""
    span_count = HOURS + len(PART_NAMES) + 1  # The one more is ANY_TIME, which becomes 0 below.
    return slots * span_count + spans - ANY_TIME


def _split(trips: pd.DataFrame, slots: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Which trips can leave their slot for one of a narrower span. What stays is a slot too."""
    narrower = _within(slots, spans)
    leaving = (spans != ANY_TIME) & enough(trips, narrower)
    staying = np.flatnonzero(~leaving)
    stranded = staying[~enough(trips.take(staying), slots[staying])]
    too_few = slots[stranded]

    # Where too few would stay, the smallest of the narrower slots stays with them.
    could_stay = np.flatnonzero(leaving & np.isin(slots, too_few))
    counts = trips["count"].take(could_stay)
    sizes = counts.groupby([slots[could_stay], narrower[could_stay]]).sum()
    sizes = sizes.rename_axis(["slot", "narrower"])
    smallest = sizes.sort_values(kind="stable").groupby(level="slot").head(1)
    return leaving & ~np.isin(narrower, smallest.index.get_level_values("narrower"))


def summed(slots: pd.DataFrame, elsewhere: int) -> Trips:
    """What an atlas stores of trips that are :func:`in_slots`."""
    size = elsewhere + 1
    origin = slots["origin"].to_numpy()
    destination = slots["destination"].to_numpy()
    span = slots["span"].to_numpy()
    count = slots["count"].to_numpy()
    timed = span != ANY_TIME
    shape = (size, HOURS + len(PART_NAMES))
    # The last row is that of "elsewhere". The flows keep it, and the starts and ends drop it.
    return Trips(
        flows=matrix_of(origin, destination, count, (size, size)),
        starts=matrix_of(origin[timed], span[timed], count[timed], shape)[:-1],
        ends=matrix_of(destination[timed], span[timed], count[timed], shape)[:-1],
        withheld=np.array([_withheld(slots[ends != elsewhere]) for ends in (origin, destination)]),
    )


def _withheld(slots: pd.DataFrame) -> np.ndarray:
    """Roughly how many trips of each part of the week are in slots without a time."""
    trips = slots[(slots["span"] == ANY_TIME) & (slots["hour"] != ANY_TIME)]
    parts = PARTS[trips["hour"].to_numpy()]
    common = enough(trips, parts)
    counts = np.bincount(parts[common], trips["count"][common], len(PART_NAMES))
    return _ROUNDED_TO * np.round(counts / _ROUNDED_TO)
