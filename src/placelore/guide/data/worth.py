"""Which places are worth recommending. Visits to the others still inform a guide."""

import numpy as np

from placelore.guide.data.interactions import FEWEST_PEOPLE, Interactions
from placelore.guide.data.past import past_events
from placelore.guide.data.pastimes import is_plain_pastime
from placelore.guide.data.sights import sights
from placelore.storage import replace
from placelore.taxonomy import HOME, MUNDANE, match_name

# The reasons to leave a place out, besides its kind.
BARRED = "marked not to recommend"
CLOSED = "closed"
PAST = "past events"
HABIT = "one person's haunts"

_HABIT_VISITS = 10  # For each visitor, at a place of no known kind that only one or two go to.
_HABIT_USERS = 30  # In a smaller log, any place has few visitors.


def judged(data: Interactions, past: np.ndarray | None = None) -> Interactions:
    """The data, with the reason to leave each place out. The first that applies counts.

    Args:
        data: The guide's data.
        past: Which places are past events, if that is known already. The visits are then not read
            one by one, and so no place counts as a sight.
    """
    places = data.places
    mundane = places.mundane
    if past is None:
        past = past_events(data)
        mundane = np.where(sights(data), -1, mundane)

    recommend = places.details["recommend"].to_numpy()
    reasons = {
        BARRED: recommend == 0,
        CLOSED: places.details["closed"].to_numpy(),
        HOME: places.homes,
        PAST: past,
    }
    for code, reason in enumerate(MUNDANE):
        reasons[reason] = mundane == code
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
