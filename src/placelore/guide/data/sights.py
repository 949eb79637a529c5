"""Sights: places of a mundane kind that people go to see, such as a famous tower or bridge.

A *one-timer* is a visitor who came on one day only, and a *regular* is one who came on many. A
sight has many one-timers, and they are most of its visitors. That alone proves little, since in a
thin log everyone seems to come once. So one of two more things must hold:

- Its visitors are often *strangers*, who are in town briefly or live far away.
- It draws a crowd, in a log that shows other mundane places to have regulars.

Last, those who merely pass a station or a bridge also come once. But sightseers go there on foot,
to or from a café or a museum nearby.
"""

import numpy as np

from placelore import taxonomy
from placelore.guide.data.events import pair_keys
from placelore.guide.data.interactions import FEWEST_PEOPLE, Interactions
from placelore.guide.data.ragged import run_starts
from placelore.spatial.sphere import EARTH_RADIUS_KM
from placelore.taxonomy import Match

# Nobody is sent to these, however they are used. A kind stands for its varieties too.
_CHORE_REASONS = {"clinics", "banks", "housing", "districts"}
_CHORE_KINDS = {
    "Transport Hub",
    "Transportation Service",
    "Parking",
    "Gas Station",
    "Charging Station",
    "Rest Area",
    "Toll Booth",
    "Toll Plaza",
    "School",
    "Daycare",
}
_SCENIC_HUBS = {"Train Station", "Boat or Ferry", "Cable Car Service", "Funicular Track"}

_FEWEST_ONE_TIMERS = 5

_STRANGERS_SHARE = 0.25  # Of a place's visitors.
_BRIEF_STAY_DAYS = 14  # From a stranger's first visit to their last.
_SHORTEST_LOG_DAYS = 90  # In a shorter log, a resident's stay looks brief too.
_FAR_KM = 50  # From the place that a person goes to most.

_CROWD = 20  # One-timers. In a large log, it takes one of the two below as well.
_CROWD_SHARE = 0.01  # Of all users.
_CROWD_QUANTILE = 0.95  # Of the numbers of visitors, among the visited places.
_REGULAR_DAYS = 5
_REGULARS_SHARE = 0.25  # Of the days spent at mundane places.

_THOROUGHFARES = ("transit", "roads")
_OUTING_DAYS = 4 / 24  # Two visits that are closer in time than this make a step of an outing.
_WALK_KM = 2
_FEWEST_STEPS = 10  # With fewer, they say nothing of how a place is used.
_SELDOM = 0.6  # Of the share of strolls at other places.


def sights(data: Interactions) -> np.ndarray:
    """Mark the mundane places that people use as sights. No home or sensitive place is one."""
    places = data.places
    is_mundane = (places.mundane >= 0) & ~places.homes
    possible = is_mundane & ~places.sensitive & (data.visitors >= _FEWEST_ONE_TIMERS)
    possible &= ~places.of_kinds(_is_chore)
    by_name = np.flatnonzero(possible & places.unexplained)
    for place in by_name.tolist():
        possible[place] = not _is_chore(taxonomy.match_name(places.columns["name"][place]))
    if not possible.any():
        return possible

    # These have a value for each pair of a user and a place.
    pair_places = data.visits.values
    days_there = _days_there(data)
    came_once = days_there <= 1

    one_timers = np.bincount(pair_places[came_once], minlength=data.n_places)
    possible &= (one_timers >= _FEWEST_ONE_TIMERS) & (2 * one_timers > data.visitors)

    tested = np.flatnonzero(possible[pair_places])
    is_stranger = _are_strangers(data, days_there, tested)
    strangers = np.bincount(pair_places[tested], is_stranger, data.n_places)
    draws_strangers = strangers >= np.maximum(_STRANGERS_SHARE * data.visitors, FEWEST_PEOPLE)

    mundane_days = days_there[is_mundane[pair_places]]
    regulars_days = mundane_days[mundane_days >= _REGULAR_DAYS]
    shows_regulars = regulars_days.sum() >= _REGULARS_SHARE * mundane_days.sum()
    draws_crowd = shows_regulars & (one_timers >= _crowd_size(data))

    found = possible & (draws_strangers | draws_crowd)
    thoroughfares = [taxonomy.MUNDANE.index(reason) for reason in _THOROUGHFARES]
    on_the_way = found & np.isin(places.mundane, thoroughfares)
    return found & ~_passed_through(data, came_once & on_the_way[pair_places])


def _is_chore(match: Match) -> bool:
    kinds = set(taxonomy.lineage(match.kind))
    if match.mundane in _CHORE_REASONS:
        return True
    return bool(kinds & _CHORE_KINDS) and not kinds & _SCENIC_HUBS


def _days_there(data: Interactions) -> np.ndarray:
    """On how many days each pair's user came. A visit without a time counts as a day."""
    events = data.events
    if events.days is None:
        return data.counts
    dates = np.floor(events.days)
    is_same_day = np.append(False, dates[1:] == dates[:-1])
    is_same_day[events.firsts] = False
    return data.counts - np.add.reduceat(is_same_day, events.firsts, dtype=np.int64)


def _crowd_size(data: Interactions) -> float:
    among_the_busiest = np.quantile(data.visitors[data.visitors > 0], _CROWD_QUANTILE)
    return max(_CROWD, min(_CROWD_SHARE * data.n_users, float(among_the_busiest)))


def _are_strangers(data: Interactions, days_there: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Say, for each of these pairs, whether its user was a stranger at its place."""
    pair_users = data.visits.owners()
    users = pair_users[pairs]
    places = data.visits.values[pairs]

    # A user's base is the place that they go to most, if they go to any again.
    again = np.flatnonzero((days_there > 1) & data.places.located[data.visits.values])
    again = again[np.lexsort((-days_there[again], pair_users[again]))]
    most_visited = again[run_starts(pair_users[again])]
    bases = np.full(data.n_users, -1)
    bases[pair_users[most_visited]] = data.visits.values[most_visited]
    points = data.places.points
    km = np.linalg.norm(points[places] - points[bases[users]], axis=1) * EARTH_RADIUS_KM
    lives_far_away = (bases[users] >= 0) & data.places.located[places] & (km > _FAR_KM)
    return lives_far_away | _stayed_briefly(data)[users]


def _stayed_briefly(data: Interactions) -> np.ndarray:
    """Mark the users whose visits all lie close together in a long log."""
    events = data.events
    if events.days is None or events.period is None:
        return np.zeros(data.n_users, bool)
    start, end = events.period
    starts = run_starts(events.users)
    # A visit without a time leaves its user's stay unknown.
    stays = np.maximum.reduceat(events.days, starts) - np.minimum.reduceat(events.days, starts)
    is_brief = np.zeros(data.n_users, bool)
    is_brief[events.users[starts]] = stays <= _BRIEF_STAY_DAYS
    return is_brief & (end - start >= _SHORTEST_LOG_DAYS)


def _passed_through(data: Interactions, is_tested: np.ndarray) -> np.ndarray:
    """Mark the places at which the tested pairs' users were seldom out on foot.

    A *stroll* is a step of an outing between a place and a pastime within a walk of it. Their
    share is compared with that of the same people at places that are not mundane.
    """
    places = data.places
    events = data.events
    if events.days is None or not is_tested.any():
        return np.zeros(data.n_places, bool)
    tested_users = data.visits.owners()[is_tested]
    tested_pairs = pair_keys(tested_users, data.visits.values[is_tested])

    theirs = events.only(np.isin(events.users, tested_users) & places.located[events.places])
    assert theirs.days is not None
    order = np.lexsort((theirs.days, theirs.users))
    users = theirs.users[order]
    stops = theirs.places[order]
    is_soon = np.diff(theirs.days[order]) < _OUTING_DAYS
    steps = np.flatnonzero(is_soon & (users[1:] == users[:-1]) & (stops[1:] != stops[:-1]))

    # Each step counts for both of its ends.
    here = np.append(steps, steps + 1)
    there = np.append(steps + 1, steps)
    apart = places.points[stops[here]] - places.points[stops[there]]
    is_walk = np.linalg.norm(apart, axis=1) * EARTH_RADIUS_KM <= _WALK_KM
    is_pastime = (places.mundane < 0) & ~places.homes
    is_stroll = is_walk & is_pastime[stops[there]]

    at_pastimes = is_stroll[is_pastime[stops[here]]]
    usual_share = at_pastimes.sum() / max(len(at_pastimes), 1)
    counts = np.isin(pair_keys(users[here], stops[here]), tested_pairs)
    ends = stops[here][counts]
    step_counts = np.bincount(ends, minlength=data.n_places)
    strolls = np.bincount(ends, is_stroll[counts], data.n_places)
    return (step_counts >= _FEWEST_STEPS) & (strolls < _SELDOM * usual_share * step_counts)
