"""The features of a question that names no time: where does the person go on to from here?

The hour of the visit is unknown, but that of the last one is not, and nor is the outing so far. The
names start as in ``features``, and ``outing`` is about the visits since the person's last long gap.
"""

import numpy as np

from placelore.guide.methods.base import Moments
from placelore.guide.two_stage.next_visit import features as common
from placelore.guide.two_stage.next_visit.features import Columns, NextFeatures
from placelore.guide.two_stage.next_visit.routines import is_weekend, slot, weekday

_SOON_DAYS = 1.5 / 24  # About so long after the last visit, the next one is made.
_LATER_DAYS = 5 / 24
_SAME_OUTING_DAYS = 6 / 24
_EARLIER_STOPS = 3  # So many stops before the last one also say where an outing goes.
_AFTER_A_BREAK = 0.1  # The weight of a step that ended one outing and began another.
_VISITS_SINCE = 3  # Over so many visits, the effect of having been at the last place fades.


class OnwardFeatures(NextFeatures):
    """It describes the candidates for questions without a time."""

    def _circumstances(self, moments: Moments, asked: np.ndarray, places: np.ndarray) -> Columns:
        """How each place suits the last visit, and the outing that led there."""
        routines = self.routines
        assert routines.together is not None
        kinds = routines.kinds
        now = moments.now[asked]
        last = moments.last[asked]
        km = self._km(places, last)
        clock_angle = (slot(now) % 24) * (2 * np.pi / 24)

        # The stops before the last count while they are on the same outing.
        with_earlier = np.zeros(len(places))
        stop_count = np.ones(len(places))
        for back in range(1, _EARLIER_STOPS + 1):
            positions = (moments.known - 1 - back)[asked]
            is_recent = now - moments.days[positions.clip(0)] < _SAME_OUTING_DAYS
            counts = (positions >= 0) & is_recent
            stops = moments.places[positions.clip(0)]
            with_earlier += np.where(counts, routines.together.share(stops, places), 0)
            stop_count += counts

        previous = (moments.known - 2).clip(0)[asked]
        before_last = moments.places[previous]
        is_under_way = stop_count > 1
        # This is positive for a place that carries on in the direction in which the person came.
        onward = np.log((self._km(places, before_last) + common.LEAST_KM) / (km + common.LEAST_KM))
        kind_shares = routines.between_kinds.share(kinds[last], kinds[places])
        return {
            "last.before": places == before_last,
            "last.km": np.log(km + common.FLOOR),
            "last.walk": np.log1p(km),
            "last.kind": kinds[places] == kinds[last],
            "last.home": self.data.places.homes[last],
            "last.gap": np.log(now - moments.days[previous] + common.LEAST_GAP),
            "time.sine": np.sin(clock_angle),
            "time.cosine": np.cos(clock_angle),
            "time.weekend": is_weekend(now),
            "time.soon": routines.suited(places, now + _SOON_DAYS),
            "time.later": routines.suited(places, now + _LATER_DAYS),
            "after.place": np.log(routines.places.share(last, places) + common.SHARE_FLOOR),
            "place.sensitive": self.data.places.sensitive[places],  # No steps lead to these.
            "after.together": np.log(routines.together.share(last, places) + common.SHARE_FLOOR),
            "after.kind": np.log(kind_shares + common.SHARE_FLOOR),
            "outing.stops": np.log(stop_count),
            "outing.together": np.log1p(with_earlier / common.SHARE_FLOOR),
            "outing.onward": np.where(is_under_way, onward, 0),
        }

    def _likeness(self, moments: Moments) -> tuple[Columns, np.ndarray]:
        """How like each visit's *origin*, the visit before it, is to the last one; and its age."""
        places = moments.places
        days = moments.days
        kinds = self.routines.kinds
        last = moments.last[:, None]
        before_last = places[(moments.known - 2).clip(0), None]
        now = moments.now[:, None]

        visits_ago = (moments.known[:, None] - 1 - np.arange(len(places))).astype(np.float32)
        known = (visits_ago >= 0) & (visits_ago < self.settings.next_history)
        idle = (now - days).clip(0, common.NEVER - 1).astype(np.float32)
        ages = np.where(known, idle, np.float32(common.NEVER))
        recent = known / (1 + idle / common.MONTH)

        # A visit that began an outing says little of where the person goes on to.
        origins = np.append(places[0], places[:-1])
        origin_days = np.append(days[0], days[:-1])
        is_on_outing = (days - origin_days) * 24 <= self.settings.outing_hours
        went_on = recent * np.where(is_on_outing, 1, _AFTER_A_BREAK).astype(np.float32)
        went_on *= origins != places

        hours_off = ((now - origin_days + 0.5) % 1 - 0.5).astype(np.float32) * 24
        same_hours = went_on / (1 + (hours_off / common.SAME_HOURS) ** 2) ** 2
        same_origin = origins == last
        earlier_origins = np.append(origins[0], origins[:-1])
        distinct, origin_codes = np.unique(origins, return_inverse=True)
        closeness = 1 / (1 + (self._km(last, distinct) / common.SAME_ORIGIN_KM) ** 2)
        near_origin = closeness.astype(np.float32)[:, origin_codes]

        # Whether the person had been at the last place shortly before, if not just before.
        positions = np.arange(len(places), dtype=np.float32)
        last_there = np.maximum.accumulate(np.where(same_origin, positions, -np.inf), axis=1)
        soon_after = np.exp((last_there - positions) / _VISITS_SINCE)
        led_here = (np.append(places[1:], -1) == last) & (visits_ago > 0)

        weights = {
            "count": known,
            "month": known * np.exp(-idle / common.MONTH),
            "week": known * np.exp(-idle / common.WORKING_WEEK),
            "latest": known * np.exp(-visits_ago.clip(0) / common.LATEST_VISITS),
            "outing": known & (idle < _SAME_OUTING_DAYS),
            "hours": same_hours,
            "day_type": same_hours * (is_weekend(now) == is_weekend(origin_days)),
            "weekday": same_hours * (weekday(now) == weekday(origin_days)),
            "after": went_on * same_origin,
            "after_lately": went_on * same_origin * np.exp(-idle / common.WEEK),
            "after_hours": same_hours * same_origin,
            "after_two": went_on * same_origin * (earlier_origins == before_last),
            "after_soon": went_on * soon_after,
            "after_kind": went_on * (kinds[origins] == kinds[last]),
            "after_near": went_on * near_origin,
            "all": same_hours * near_origin,
            "before": recent * led_here,
        }
        return weights, ages
