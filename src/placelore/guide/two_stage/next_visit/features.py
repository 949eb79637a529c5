"""The candidates for a person's next visit and their features, at several moments at once.

A *question* asks where the person goes next, given their visits up to some moment. Their *own*
places are those that they have been to. Times are in days.

A feature's name starts with what it is about:

    own     the person's past visits to the place, weighted by how like the present they were
    near    the same for their places near it
    kind    the same for their places of its kind
    last    the place where they were last
    time    the time that is asked about
    after   where other people go from that last place
    place   the place alone

A saved ranker has learnt the features as they are. To change a constant here is to change what
saved guides are told, so a changed feature needs a new name.
"""

import numpy as np

from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import ranked, run_starts
from placelore.guide.methods.base import Moments
from placelore.guide.two_stage.next_visit.routines import Routines, is_weekend, slot, weekday
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.spatial.sphere import EARTH_RADIUS_KM

Columns = dict[str, np.ndarray]

_MINUTE = 1 / 1440
LEAST_GAP = 5 * _MINUTE
NEVER = 1000.0  # The age of a visit that was not made.
FLOOR = 0.02  # Added to a sum before its logarithm is taken.
SHARE_FLOOR = 0.003  # The same for a share.
_LATELY_FLOOR = 0.1  # The same for a place's number of recent visitors.
LEAST_KM = 0.2  # Added to a distance, so that staying put has a speed with a logarithm.
_HALF_A_DAY = 0.5

# How soon a visit fades: in days, and for the last of these in visits.
MONTH = 30
_FORTNIGHT = 14
WEEK = 7
WORKING_WEEK = 5
LATEST_VISITS = 8

# How far apart two things may be, and still be much alike.
SAME_HOURS = 2
_SAME_MINUTES = 0.5  # This too is in hours.
_NEAR_KM = 0.4
SAME_ORIGIN_KM = 0.5
_PACE_STRICTNESS = np.float32(1.5)  # The higher, the closer two gaps must be to count as alike.


class NextFeatures:
    """It finds the candidates for the questions of some ``Moments``, and describes them.

    Attributes:
        points: Each place's position in three dimensions, in km.
        public: Which places anyone may be sent to, for being close or popular.
    """

    def __init__(self, data: Interactions, routines: Routines, settings: TwoStageSettings) -> None:
        assert data.ages is not None
        self.data = data
        self.routines = routines
        self.settings = settings
        self.points = data.places.points * EARTH_RADIUS_KM

        self.public = (data.visitors > 0) & ~data.places.homes

        # Each visitor adds to their place: the more lately they came, and the more often, the more.
        visited = data.visits.values
        ages = np.nan_to_num(data.ages, nan=NEVER)
        freshness = 1 / (1 + ages / _FORTNIGHT) ** 2
        lately = np.bincount(visited, freshness, data.n_places)
        repeats = np.bincount(visited, np.log(data.counts.clip(1)), data.n_places)
        self._of_places = {
            "place.visitors": np.log1p(data.visitors),
            "place.home": data.places.homes,
            # At a place that few went to, these two would tell of single people.
            "place.lately": np.where(data.followable, np.log(lately + _LATELY_FLOOR), 0),
            "place.loyalty": np.where(data.followable, repeats / (data.visitors + 1), 0),
        }

    def most_visited(self, places: np.ndarray) -> np.ndarray:
        """Return those of some places that are candidates for being popular."""
        return places[ranked(self.data.visitors[places], self.settings.next_popular)]

    def candidates(self, moments: Moments, nearest: np.ndarray, popular: np.ndarray) -> np.ndarray:
        """Return a row of candidate places for each question.

        They are the person's own places, those to which people often go on from the last, the
        question's row of ``nearest``, and the ``popular`` ones. A place stands once in a row, and
        -1 fills the gaps.
        """
        own, first_visits = np.unique(moments.places, return_index=True)
        visited_by_then = first_visits < moments.known[:, None]
        known = np.where(visited_by_then, own, -1)
        last = moments.last.astype(np.int64)
        following = self.routines.places.commonest(last, self.settings.next_candidates)
        popular = np.broadcast_to(popular, (len(nearest), len(popular)))
        places = np.sort(np.hstack([known, following, nearest, popular]))
        repeated = places[:, 1:] == places[:, :-1]
        places[:, 1:][repeated] = -1
        return places

    def columns(self, moments: Moments, asked: np.ndarray, places: np.ndarray) -> Columns:
        """Work out, by name, the features of some pairs of a question and a place.

        Args:
            moments: The person's visits, and the questions.
            asked: The number of each pair's question.
            places: The row of each pair's place.
        """
        # Sum each measure of likeness over the visits to each of the person's own places.
        weights, ages = self._likeness(moments)
        order = np.argsort(moments.places, kind="stable")
        starts = run_starts(moments.places[order])
        own = moments.places[order[starts]]
        # These two arrays are measures × questions × visits, and measures × questions × own places.
        by_visit = np.array(list(weights.values()), np.float32)[:, :, order]
        by_own_place = np.add.reduceat(by_visit, starts, axis=2)
        sums = dict(zip(weights, by_own_place, strict=True))
        least_ages = np.minimum.reduceat(ages[:, order], starts, axis=1)

        # Each sum is a feature of its place, and so is its total over all of the person's places.
        positions = own.searchsorted(places).clip(max=len(own) - 1)
        been = own[positions] == places  # Elsewhere, the position is that of some other place.
        columns = {}
        for name, by_place in sums.items():
            of_pairs = np.where(been, by_place[asked, positions], 0)
            columns[f"own.{name}"] = np.log(of_pairs + FLOOR)
        for name, by_place in sums.items():
            totals = by_place.sum(axis=1)
            columns[f"own.{name}_all"] = np.log(totals + FLOOR)[asked]
        since = np.where(been, least_ages[asked, positions], NEVER)
        columns["own.since"] = np.log(since + _MINUTE)
        columns["own.today"] = since < _HALF_A_DAY
        columns["own.new"] = since >= NEVER
        places_known = (sums["count"] > 0).sum(axis=1)
        columns["own.variety"] = np.log(places_known)[asked]
        columns |= self._circumstances(moments, asked, places)

        # A place also gains from visits to the person's places near it, and of its kind.
        kinds = self.routines.kinds
        distinct, place_codes = np.unique(places, return_inverse=True)
        km = self._km(own[:, None], distinct)
        spreads = {  # Own places × candidates: how much of a visit to one counts for the other.
            "near": 1 / (1 + (km / _NEAR_KM) ** 2),
            "kind": kinds[own, None] == kinds[distinct],
        }
        for name, spread in spreads.items():
            for measure in ("month", "hours"):
                spread_sums = sums[measure] @ spread.astype(np.float32)
                columns[f"{name}.{measure}"] = np.log(spread_sums[asked, place_codes] + FLOOR)
        return columns | {name: values[places] for name, values in self._of_places.items()}

    def _circumstances(self, moments: Moments, asked: np.ndarray, places: np.ndarray) -> Columns:
        """How each place suits the last visit and the time."""
        routines = self.routines
        kinds = routines.kinds
        now = moments.now[asked]
        last = moments.last[asked]
        before_last = moments.places[(moments.known - 2).clip(0)][asked]
        gap = now - moments.days[moments.known - 1][asked]
        km = self._km(places, last)
        clock_angle = (slot(now) % 24) * (2 * np.pi / 24)
        timed = ~np.isnan(moments.when[asked])  # Whether the question names a time.
        speed = (km + LEAST_KM) / (gap + LEAST_GAP)

        def if_timed(values: np.ndarray) -> np.ndarray:
            return np.where(timed, values, 0)

        kind_shares = routines.between_kinds.share(kinds[last], kinds[places])
        return {
            "last.same": places == last,
            "last.before": places == before_last,
            "last.km": np.log(km + FLOOR),
            "last.kind": kinds[places] == kinds[last],
            "last.home": self.data.places.homes[last],
            "time.said": timed,
            "time.gap": if_timed(np.log(gap + _MINUTE)),
            "time.speed": if_timed(np.log(speed)),
            "time.sine": if_timed(np.sin(clock_angle)),
            "time.cosine": if_timed(np.cos(clock_angle)),
            "time.weekend": is_weekend(now),
            "time.place": if_timed(routines.suited(places, now)),
            "time.kind": if_timed(routines.hours[kinds[places], slot(now)]),
            "after.place": np.log(routines.places.share(last, places) + SHARE_FLOOR),
            "after.kind": np.log(kind_shares + SHARE_FLOOR),
        }

    def _km(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The straight distances between the places in these rows, which broadcast."""
        squares = sum((axis[first] - axis[second]) ** 2 for axis in self.points.T)
        return np.sqrt(squares)

    def _likeness(self, moments: Moments) -> tuple[Columns, np.ndarray]:
        """How like each visit's circumstances are to each question's, in several ways; and its age.

        Each array is questions × visits. A measure is a product of factors from 0 to 1. Most have
        the form 1 / (1 + (difference / scale)²), or its square, which is 1 for no difference.
        """
        places = moments.places
        days = moments.days
        kinds = self.routines.kinds
        last = moments.last[:, None]
        before_last = places[(moments.known - 2).clip(0), None]
        last_day = days[moments.known - 1][:, None]
        now = moments.now[:, None]
        timed = ~np.isnan(moments.when)[:, None]

        # A question knows the visits that came before it, back to a limit.
        visits_ago = (moments.known[:, None] - 1 - np.arange(len(places))).astype(np.float32)
        known = (visits_ago >= 0) & (visits_ago < self.settings.next_history)
        ages = np.where(known, np.minimum(now - days, NEVER - 1), NEVER).astype(np.float32)

        # Visits fade from the person's last one, not from now, so a long absence fades nothing.
        idle = (last_day - days).clip(0).astype(np.float32)
        recent = known / (1 + idle / MONTH)

        # Whether the visit came after a gap like the present one.
        gaps = np.diff(days, prepend=days[0] - 1)  # The first visit is given a gap of a day.
        log_gaps = np.log(gaps + LEAST_GAP)
        log_present_gap = np.log(now - last_day + LEAST_GAP)
        gap_errors = (log_present_gap - log_gaps).astype(np.float32)
        same_pace = np.where(timed, 1 / (1 + _PACE_STRICTNESS * gap_errors**2) ** 2, 1)

        # Whether it was at this time of day, and on such a day.
        hours_off = ((now - days + 0.5) % 1 - 0.5).astype(np.float32) * 24  # From -12 to 12.
        same_hours = recent * timed / (1 + (hours_off / SAME_HOURS) ** 2) ** 2
        same_day_type = is_weekend(now) == is_weekend(days)
        same_minutes = recent * timed * same_day_type / (1 + (hours_off / _SAME_MINUTES) ** 2) ** 2

        # Whether it followed the place where the person is now, or one like it. A visit's origin is
        # the place of the visit before it.
        origins = np.append(places[0], places[:-1])
        earlier_origins = np.append(origins[0], origins[:-1])
        same_origin = recent * (origins == last)
        distinct, origin_codes = np.unique(origins, return_inverse=True)
        closeness = 1 / (1 + (self._km(last, distinct) / SAME_ORIGIN_KM) ** 2)
        near_origin = closeness.astype(np.float32)[:, origin_codes]

        # Whether the person went on from it to where they are now, and so may be going back.
        destinations = np.append(places[1:], -1)
        led_here = (destinations == last) & (visits_ago > 0)

        weights = {
            "count": known,
            "month": known * np.exp(-idle / MONTH),
            "week": known * np.exp(-idle / WORKING_WEEK),
            "latest": known * np.exp(-visits_ago.clip(0) / LATEST_VISITS),
            "hours": same_hours,
            "hours_lately": same_hours * np.exp(-idle / WEEK),
            "minutes": same_minutes,
            "day_type": same_hours * same_day_type,
            "weekday": same_hours * (weekday(now) == weekday(days)),
            "pace": recent * same_pace,
            "after": same_origin,
            "after_pace": same_origin * same_pace,
            "after_hours": same_hours * (origins == last),
            "after_two": same_origin * (earlier_origins == before_last),
            "after_kind": recent * same_pace * (kinds[origins] == kinds[last]),
            "after_near": recent * same_pace * near_origin,
            "all": same_hours * same_pace * near_origin,
            "before": recent * led_here,
        }
        return weights, ages
