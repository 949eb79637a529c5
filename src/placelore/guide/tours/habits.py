"""What the log says of a tour's candidates: what follows what, how long people stay, and when.

Each figure counts a person once, and needs three people. It is worked out for each query, so it
needs nothing of the method, and follows every update.
"""

from functools import cached_property

import numpy as np

from placelore.guide.data.interactions import FEWEST_PEOPLE, NO_ROW, Interactions
from placelore.guide.tours.legs import DETOUR, minutes_for
from placelore.spatial.sphere import EARTH_RADIUS_KM

_MINUTES_A_DAY = 1440
_OUTING_DAYS = 0.5  # After a longer gap, a visit does not follow from the last.
_PRIOR_PEOPLE = 3  # Added to a count and to what chance would give, so that a few say little.

# The gap to a person's next visit, less the walk, tells of a stay if it is within these limits.
_STAY_MINUTES = (5, 240)
_STAY_KM = 2
_STAY_PRIOR_PEOPLE = 10  # The kind's usual stay counts as so many people's.
_STAY_FACTORS = (0.6, 1.5)  # The least and the most by which the log changes the usual stay.
_STAY_ROUNDING = 5  # Minutes.

_HOUR_PRIOR_PEOPLE = 0.5  # Added to each hour.
_BUSY_QUANTILE = 0.85  # An hour that is as busy as this one, among a place's own, is ideal.


class Habits:
    """The habits of those who went to some places. A row of ``NO_ROW`` is no place.

    Nothing is told of a home, a sensitive place, or one that few went to.
    """

    def __init__(self, data: Interactions, rows: np.ndarray) -> None:
        self.data = data
        # The same place may be both ends of a tour, so the figures are made for distinct places.
        self._places, self._positions = np.unique(rows, return_inverse=True)
        is_told = data.followable[self._places] & ~data.places.sensitive[self._places]
        told = np.flatnonzero(is_told & (self._places != NO_ROW))
        self._codes = np.full(data.n_places, NO_ROW, np.int32)
        self._codes[self._places[told]] = told

    @cached_property
    def _visits(self) -> np.ndarray:
        """The positions in the timeline of the visits to the places."""
        return np.flatnonzero(self._codes[self.data.timeline.visits.values] != NO_ROW)

    @cached_property
    def _departures(self) -> np.ndarray:
        """The positions of those visits from which the person went on, on the same outing."""
        timeline = self.data.timeline
        places = timeline.visits.values
        visits = self._visits[self._visits + 1 < len(places)]
        same_user = self._users(visits) == self._users(visits + 1)
        is_soon = timeline.days[visits + 1] - timeline.days[visits] <= _OUTING_DAYS
        return visits[same_user & is_soon & (places[visits] != places[visits + 1])]

    def _users(self, visits: np.ndarray) -> np.ndarray:
        return self.data.timeline.visits.offsets.searchsorted(visits, "right") - 1

    def _codes_of(self, visits: np.ndarray) -> np.ndarray:
        return self._codes[self.data.timeline.visits.values[visits]].astype(np.int64)

    def following(self) -> np.ndarray:
        """Places × places: the logarithm of the people who go from one to the next, over chance."""
        count = len(self._places)
        steps = self._departures[self._codes_of(self._departures + 1) != NO_ROW]
        pairs = self._codes_of(steps) * count + self._codes_of(steps + 1)
        once_a_person = np.unique(self._users(steps) * count**2 + pairs) % count**2
        people = np.bincount(once_a_person, minlength=count**2).reshape(count, count)
        people[people < FEWEST_PEOPLE] = 0

        # By chance, a pair has what the sums of its row and its column predict.
        by_chance = np.outer(people.sum(axis=1), people.sum(axis=0)) / max(people.sum(), 1)
        lift = np.log((people + _PRIOR_PEOPLE) / (by_chance + _PRIOR_PEOPLE))
        lift = lift[np.ix_(self._positions, self._positions)]
        # A walk is mostly as good in both directions, so the way back is evidence too.
        return (2 * lift + lift.T) / 3

    def stays(self, usual: np.ndarray) -> np.ndarray:
        """The minutes at each of the first places, given those that are usual for their kinds."""
        timeline = self.data.timeline
        points = self.data.places.points
        visits = self._departures
        apart = points[timeline.visits.values[visits]] - points[timeline.visits.values[visits + 1]]
        km = DETOUR * EARTH_RADIUS_KM * np.linalg.norm(apart, axis=1)
        gaps = (timeline.days[visits + 1] - timeline.days[visits]) * _MINUTES_A_DAY
        minutes = gaps - minutes_for(km)
        shortest, longest = _STAY_MINUTES
        tells = (minutes >= shortest) & (minutes <= longest) & (km <= _STAY_KM)

        weights, people = self._once_a_person(visits[tells])
        codes = self._codes_of(visits[tells])
        sums = np.bincount(codes, weights * np.log(minutes[tells]), len(self._places))
        positions = self._positions[: len(usual)]
        excess = sums[positions] - people[positions] * np.log(usual)
        factors = np.exp(excess / (people[positions] + _STAY_PRIOR_PEOPLE)).clip(*_STAY_FACTORS)
        return _STAY_ROUNDING * np.round(usual * factors / _STAY_ROUNDING).astype(np.int32)

    def busyness(self) -> np.ndarray:
        """Places × 24 hours: the logarithm of the visitors in each, over those of a busy hour."""
        days = self.data.timeline.days[self._visits]
        # A visit with a date alone is at midnight, and a file of format 1 has no true hours.
        visits = self._visits[(days % 1 > 0) & self.data.dated]
        hours = (self.data.timeline.days[visits] % 1 * 24).astype(int)
        weights, _ = self._once_a_person(visits)
        cells = self._codes_of(visits) * 24 + hours
        people = np.bincount(cells, weights, 24 * len(self._places)).reshape(-1, 24)
        blurred = 0.5 * people + 0.25 * (np.roll(people, 1, axis=1) + np.roll(people, -1, axis=1))
        blurred += _HOUR_PRIOR_PEOPLE
        busy = np.quantile(blurred, _BUSY_QUANTILE, axis=1, keepdims=True)
        return np.log(np.minimum(blurred / busy, 1))[self._positions]

    def _once_a_person(self, visits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weigh some visits so that a person's at one place add up to one, and count the people.

        At a place with too few people, the weights and the count are zero.
        """
        count = len(self._places)
        codes = self._codes_of(visits)
        pairs, pair_codes, repeats = np.unique(
            self._users(visits) * count + codes, return_inverse=True, return_counts=True
        )
        people = np.bincount(pairs % count, minlength=count)
        people[people < FEWEST_PEOPLE] = 0
        return np.where(people[codes] > 0, 1 / repeats[pair_codes], 0), people
