"""Past events: storms, parades and fairs, which a log of check-ins holds as if they were places.

Time is measured in the visits to all places of an *area*, the same degree of latitude and
longitude. So a log that thins out, or that ends sooner in one city, ends no event.
"""

from typing import NamedTuple

import numpy as np

from placelore import taxonomy
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.pastimes import is_plain_pastime
from placelore.taxonomy import Match

_PAST_DAYS = 3  # Since the visits stopped.
_QUIET_DAYS = 8  # Without visits, so that a weekend's venue is not over by Friday.
_NOWHERE = 999  # The degree of a place without coordinates.

# For a place whose visits have stopped.
_PAST_VISITORS = 5  # With fewer, a place is never taken for one.
_PAST_FALL = 10  # How many times slower the visits have become.
_BY_CHANCE = 1e-5  # That a steady place's visitors all come so close together.
_TAIL_SHARE = 0.1  # Of a place's visits, at either end of its busy time.
_BUSY_SHARE = 0.8  # What lies between those ends.
_HALF_A_DAY = 0.5

# For a place whose visitors come in bursts.
_BURST_VISITORS = 10  # Fewer may be one party of friends.
_BURST_RATIO = 4  # How many times more often than by chance two visitors came on one day.


class _Calendar(NamedTuple):
    """The timed visits on an axis of days, of which each area has its own stretch.

    Counting an area's visits between two days is then a search in one sorted array.

    Attributes:
        places: The place of each visit.
        users: Its user.
        days: Its day, counted from the midnight before the log starts.
        stretch: The length of each area's part of the axis.
        origins: For each place, where its area's part starts.
        axis: The position of every visit, in rising order.
    """

    places: np.ndarray
    users: np.ndarray
    days: np.ndarray
    stretch: float
    origins: np.ndarray
    axis: np.ndarray

    def area_ends(self, places: np.ndarray) -> np.ndarray:
        """For each of these places, how many visits the axis has up to the end of its area."""
        return self.axis.searchsorted(self.origins[places] + self.stretch - 1)


def past_events(data: Interactions) -> np.ndarray:
    """Mark the places that were an event, which is over."""
    past = np.zeros(data.n_places, bool)
    calendar = _calendar(data)
    if calendar is None:
        return past
    past[_stopped(data, calendar)] = True

    idle_days = _idle_days(data, calendar)
    # A bar that also holds festivals is no event.
    is_event = data.places.of_kinds(_is_event)
    is_event &= ~data.places.of_kinds(
        lambda match: is_plain_pastime(match) and not _is_event(match)
    )
    past |= is_event & (idle_days >= _QUIET_DAYS)
    past[_in_bursts(data, calendar, idle_days >= _PAST_DAYS)] = True
    return past


def _is_event(match: Match) -> bool:
    return "Event" in taxonomy.lineage(match.kind)


def _calendar(data: Interactions) -> _Calendar | None:
    events = data.events
    if events.days is None or events.period is None:
        return None
    timed = np.isfinite(events.days)
    places = events.places[timed]
    first_day, last_day = events.period
    days = events.days[timed].clip(first_day, last_day) - np.floor(first_day)

    degrees = np.floor(data.places.table[["lat", "lon"]].fillna(_NOWHERE))
    keys = degrees["lat"].to_numpy() * (_NOWHERE + 1) + degrees["lon"].to_numpy()
    _, areas = np.unique(keys, return_inverse=True)
    stretch = np.ceil(days.max()) + 2 * _QUIET_DAYS
    origins = areas * stretch
    axis = np.sort(origins[places] + days)
    return _Calendar(places, events.users[timed], days, stretch, origins, axis)


def _idle_days(data: Interactions, calendar: _Calendar) -> np.ndarray:
    """Days from each place's last visit to the last in its area. Without any visit, it is zero."""
    last_days = np.full(data.n_places, -np.inf)
    np.maximum.at(last_days, calendar.places, calendar.days)
    visited = np.flatnonzero(np.isfinite(last_days))
    last_in_area = calendar.axis[calendar.area_ends(visited) - 1] - calendar.origins[visited]
    idle_days = np.zeros(data.n_places)
    idle_days[visited] = last_in_area - last_days[visited]
    return idle_days


def _stopped(data: Interactions, calendar: _Calendar) -> np.ndarray:
    """The rows of the places whose visits have fallen to a tenth of their pace, and not by chance.

    A place's *busy time* is that of the middle four fifths of its visits.
    """
    axis = calendar.axis
    stretch = calendar.stretch
    # On a second axis, each place has a stretch.
    place_axis = np.sort(calendar.places * stretch + calendar.days)

    visits = np.bincount(calendar.places, minlength=data.n_places)
    tested = np.flatnonzero((visits >= _PAST_VISITORS) & (data.visitors >= _PAST_VISITORS))
    firsts = (visits.cumsum() - visits)[tested]
    visits = visits[tested]
    tail = (visits + 4) // 10  # A tenth, rounded.

    # Where each tested place's busy time starts and ends, on the axis of the areas.
    origin = calendar.origins[tested]
    busy_from = place_axis[firsts + tail] - tested * stretch + origin
    busy_until = place_axis[firsts + visits - 1 - tail] - tested * stretch + origin

    # The area's visits during the busy time, and since.
    busy_end = axis.searchsorted(busy_until + _HALF_A_DAY)
    area_end = calendar.area_ends(tested)
    during = busy_end - axis.searchsorted(busy_from - _HALF_A_DAY)
    since = area_end - busy_end
    fallen = _BUSY_SHARE / during >= _PAST_FALL * _TAIL_SHARE / since.clip(1)

    # A steady place's visitors would each come in the busy time with its share of the visits.
    busy_visitors = data.visitors[tested] * (1 - 2 * tail / visits)
    chance = (during / (during + since)) ** (busy_visitors - 1)

    days_before = busy_from - axis[axis.searchsorted(origin)]
    days_after = axis[area_end - 1] - busy_until
    long_enough = (days_after >= _PAST_DAYS) & (np.maximum(days_before, days_after) >= _QUIET_DAYS)
    return tested[long_enough & fallen & (chance < _BY_CHANCE)]


def _in_bursts(data: Interactions, calendar: _Calendar, is_idle: np.ndarray) -> list[int]:
    """The rows of the idle places of no kind whose visitors come together, on a few days.

    That finds an event that comes back, such as each snowstorm of a winter. A concert hall is used
    alike, so this rule holds only where most places have a category that would say so.
    """
    places = data.places
    is_visited = data.visitors > 0
    if places.uncategorised[is_visited].mean() > 1 / 2:
        return []
    is_tested = is_idle & places.uncategorised & (data.visitors >= _BURST_VISITORS)

    # The visits of the tested places, in order of place, user and day.
    entries = np.flatnonzero(is_tested[calendar.places])
    entries = entries[np.argsort(calendar.places[entries], kind="stable")]
    tested, starts = np.unique(calendar.places[entries], return_index=True)

    area_days, area_visits = np.unique(np.floor(calendar.axis), return_counts=True)
    bursting = []
    for place, visits in zip(tested.tolist(), np.split(entries, starts)[1:], strict=True):
        _, first_visits = np.unique(calendar.users[visits], return_index=True)
        if len(first_visits) < _BURST_VISITORS:
            continue
        origin = calendar.origins[place]
        days = np.floor(calendar.days[visits[first_visits]]) + origin
        _, visitors = np.unique(days, return_counts=True)
        since_first = slice(*area_days.searchsorted([days.min(), origin + calendar.stretch]))
        by_chance = _same_day_share(area_visits[since_first])
        is_burst = _same_day_share(visitors) >= _BURST_RATIO * by_chance
        if is_burst and not is_plain_pastime(taxonomy.match_name(places.columns["name"][place])):
            bursting.append(place)
    return bursting


def _same_day_share(counts: np.ndarray) -> float:
    """The share of all pairs of visits that fall on one day, given the number on each day."""
    total = float(counts.sum())
    return float((counts * (counts - 1.0)).sum()) / (total * (total - 1))
