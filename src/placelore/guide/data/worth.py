"""Which places are worth recommending. Visits to the others still inform a guide."""

import numpy as np

from placelore.guide.data.interactions import FEWEST_PEOPLE, Interactions
from placelore.guide.data.pastimes import is_plain_pastime
from placelore.storage import replace
from placelore.taxonomy import HOME, MUNDANE, match_name

# The reasons to leave a place out, besides its kind.
BARRED = "marked not to recommend"
CLOSED = "closed"
PAST = "past events"
HABIT = "one person's haunts"

_HABIT_VISITS = 10  # For each visitor, at a place of no known kind that only one or two go to.
_HABIT_USERS = 30  # In a smaller log, any place has few visitors.

_PAST_VISITORS = 5  # With fewer, a place is never taken for a past event.
_PAST_DAYS = 3  # Since the visits stopped.
_QUIET_DAYS = 8  # Without visits, so that a weekend's venue is not over by Friday.
_PAST_FALL = 10  # How many times slower the visits have become.
_BY_CHANCE = 1e-5  # That a steady place's visitors all come so close together.
_TAIL_SHARE = 0.1  # Of a place's visits, at either end of its busy time.
_BUSY_SHARE = 0.8  # What lies between those ends.
_HALF_A_DAY = 0.5
_NOWHERE = 999  # The degree of a place without coordinates.


def judged(data: Interactions, past: np.ndarray | None = None) -> Interactions:
    """The data, with the reason to leave each place out. The first that applies counts.

    Args:
        data: The guide's data.
        past: Which places are past events, if that is known already.
    """
    places = data.places
    recommend = places.details["recommend"].to_numpy()
    reasons = {
        BARRED: recommend == 0,
        CLOSED: places.details["closed"].to_numpy(),
        HOME: places.homes,
        PAST: _stopped(data) if past is None else past,
    }
    for code, reason in enumerate(MUNDANE):
        reasons[reason] = places.mundane == code
    reasons[HABIT] = _haunts(data)

    codes = np.select(list(reasons.values()), range(len(reasons)), -1)
    left_out = np.where(recommend == 1, -1, codes).astype(np.int8)
    return replace(data, places=replace(places, left_out=left_out, reasons=list(reasons)))


def counted(data: Interactions) -> dict[str, int]:
    """How many places each reason leaves out, the most first."""
    places = data.places
    counts = np.bincount(places.left_out[~places.recommendable], minlength=len(places.reasons))
    commonest_first = np.argsort(-counts, kind="stable")
    return {places.reasons[code]: int(counts[code]) for code in commonest_first if counts[code]}


def _haunts(data: Interactions) -> np.ndarray:
    """The places of no known kind that one or two people go to again and again."""
    if data.n_users < _HABIT_USERS:
        return np.zeros(data.n_places, bool)
    visits = np.bincount(data.visits.values, data.counts, data.n_places)
    few = data.visitors < FEWEST_PEOPLE
    frequent = visits >= _HABIT_VISITS * data.visitors.clip(1)
    places = data.places
    haunts = few & frequent & places.unexplained & ~places.of_kinds(is_plain_pastime)

    # A regular's bar is still a bar, though only its name says so.
    names = places.table["name"][haunts].tolist()
    haunts[haunts] = [not is_plain_pastime(match_name(name)) for name in names]
    return haunts


def _stopped(data: Interactions) -> np.ndarray:
    """The places whose visits have fallen to a tenth of their pace, and not by chance.

    A place's *busy time* is that of the middle four fifths of its visits. Time is measured in the
    visits to all places of its *area*, the same degree of latitude and longitude. So a log that
    thins out, or that ends sooner in one city, stops nothing.
    """
    events = data.events
    stopped = np.zeros(data.n_places, bool)
    if events.days is None or events.period is None:
        return stopped
    timed = np.isfinite(events.days)
    places = events.places[timed]
    first_day, last_day = events.period
    days = events.days[timed].clip(first_day, last_day) - first_day

    # Each area gets a stretch of one axis, and so does each place on another. Counting the visits
    # between two days is then a search in one sorted array.
    areas = _areas(data)
    stretch = np.ceil(days.max()) + 2 * _QUIET_DAYS
    area_axis = np.sort(areas[places] * stretch + days)
    place_axis = np.sort(places * stretch + days)

    visits = np.bincount(places, minlength=data.n_places)
    tested = np.flatnonzero((visits >= _PAST_VISITORS) & (data.visitors >= _PAST_VISITORS))
    firsts = (visits.cumsum() - visits)[tested]
    visits = visits[tested]
    tail = (visits + 4) // 10  # A tenth, rounded.

    # Where each tested place's busy time starts and ends, on the axis of the areas.
    origin = areas[tested] * stretch
    busy_from = place_axis[firsts + tail] - tested * stretch + origin
    busy_until = place_axis[firsts + visits - 1 - tail] - tested * stretch + origin

    # The area's visits during the busy time, and since.
    busy_end = area_axis.searchsorted(busy_until + _HALF_A_DAY)
    area_end = area_axis.searchsorted(origin + stretch - 1)
    during = busy_end - area_axis.searchsorted(busy_from - _HALF_A_DAY)
    since = area_end - busy_end
    fallen = _BUSY_SHARE / during >= _PAST_FALL * _TAIL_SHARE / since.clip(1)

    # A steady place's visitors would each come in the busy time with its share of the visits.
    busy_visitors = data.visitors[tested] * (1 - 2 * tail / visits)
    chance = (during / (during + since)) ** (busy_visitors - 1)

    days_before = busy_from - area_axis[area_axis.searchsorted(origin)]
    days_after = area_axis[area_end - 1] - busy_until
    long_enough = (days_after >= _PAST_DAYS) & (np.maximum(days_before, days_after) >= _QUIET_DAYS)
    stopped[tested] = long_enough & fallen & (chance < _BY_CHANCE)
    return stopped


def _areas(data: Interactions) -> np.ndarray:
    """A number for each place's whole degree of latitude and longitude."""
    degrees = np.floor(data.places.table[["lat", "lon"]].fillna(_NOWHERE))
    keys = degrees["lat"].to_numpy() * (_NOWHERE + 1) + degrees["lon"].to_numpy()
    return np.unique(keys, return_inverse=True)[1]
