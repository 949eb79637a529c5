"""The candidates for a person's next visit, and their features, at several moments of one history at once."""

from typing import Any

import numpy as np

from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import ranked, run_starts
from placelore.guide.methods.base import Moments
from placelore.guide.two_stage.next_visit.routines import Routines, slot, weekday
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.spatial.sphere import EARTH_RADIUS_KM

_MINUTE = 1 / 1440
_NEVER = 1000.0  # Days.


class NextFeatures:
    def __init__(self, data: Interactions, routines: Routines, settings: TwoStageSettings) -> None:
        self.data, self.routines, self.settings = data, routines, settings
        self.points = data.places.points * EARTH_RADIUS_KM
        self.public = (
            data.visitors > 0
        ) & ~data.places.homes  # What anyone may be sent to, for being close or popular.
        self.popular = ranked(
            data.visitors * self.public, min(settings.next_popular, self.public.sum())
        )
        assert data.ages is not None
        crowd, visited, ages = (
            data.visitors,
            data.visits.values,
            np.nan_to_num(data.ages, nan=_NEVER),
        )
        repeats = np.bincount(visited, np.log(data.counts.clip(1)), data.n_places)
        self.fixed = {
            "place.visitors": np.log1p(crowd), "place.home": data.places.homes,
            "place.lately": np.log(np.bincount(visited, 1 / (1 + ages / 14) ** 2, data.n_places) + 0.1) * data.leads,
            "place.loyalty": repeats / (crowd + 1) * data.leads,
        }  # fmt: skip

    def candidates(self, moments: Moments, nearest: np.ndarray) -> np.ndarray:
        """A row for each question: own places, those that follow or are ``nearest`` the last, and popular ones.

        A place stands once in a row, and -1 fills the gaps.
        """
        own, first = np.unique(moments.places, return_index=True)
        following = self.routines.places.commonest(
            moments.last.astype(np.int64), self.settings.next_candidates
        )
        parts = np.where(first < moments.known[:, None], own, -1), following, nearest
        places = np.sort(
            np.hstack([*parts, np.broadcast_to(self.popular, (len(nearest), len(self.popular)))])
        )
        places[:, 1:][places[:, 1:] == places[:, :-1]] = -1
        return places

    def columns(self, moments: Moments, asked: np.ndarray, places: np.ndarray) -> dict[str, Any]:
        """The features of some pairs of a question and a place."""
        routines, kinds, (weights, ages) = (
            self.routines,
            self.routines.kinds,
            self._likeness(moments),
        )
        order = np.argsort(moments.places, kind="stable")
        starts = run_starts(moments.places[order])
        own = moments.places[order[starts]]
        at = own.searchsorted(places).clip(max=len(own) - 1)
        been, timed, now, last = (
            own[at] == places,
            ~np.isnan(moments.when[asked]),
            moments.now[asked],
            moments.last[asked],
        )

        each = np.array(list(weights.values()), np.float32)[:, :, order]
        sums = dict(zip(weights, np.add.reduceat(each, starts, axis=2), strict=True))
        columns = {
            f"own.{name}": np.log(one[asked, at] * been + 0.02) for name, one in sums.items()
        }
        columns |= {
            f"own.{name}_all": np.log(one.sum(axis=1) + 0.02)[asked] for name, one in sums.items()
        }
        since = np.where(
            been, np.minimum.reduceat(ages[:, order], starts, axis=1)[asked, at], _NEVER
        )
        gap, apart = now - moments.days[moments.known - 1][asked], self._km(places, last)
        hours = (slot(now) % 24) * (2 * np.pi / 24)
        columns |= {
            "own.since": np.log(since + _MINUTE), "own.today": since < 0.5, "own.new": since >= _NEVER,
            "own.variety": np.log((sums["count"] > 0).sum(axis=1))[asked],
            "last.same": places == last, "last.before": places == moments.places[(moments.known - 2).clip(0)][asked],
            "last.km": np.log(apart + 0.02), "last.kind": kinds[places] == kinds[last],
            "last.home": self.data.places.homes[last], "time.said": timed, "time.gap": np.log(gap + _MINUTE) * timed,
            "time.speed": np.log((apart + 0.2) / (gap + 5 * _MINUTE)) * timed, "time.sine": np.sin(hours) * timed,
            "time.cosine": np.cos(hours) * timed, "time.weekend": weekday(now) >= 5,
            "time.place": routines.suited(places, now) * timed,
            "time.kind": routines.hours[kinds[places], slot(now)] * timed,
            "after.place": np.log(routines.places.share(last, places) + 0.003),
            "after.kind": np.log(routines.between_kinds.share(kinds[last], kinds[places]) + 0.003),
        }  # fmt: skip

        distinct, which = np.unique(places, return_inverse=True)
        around = {
            "near": 1 / (1 + (self._km(own[:, None], distinct) / 0.4) ** 2),
            "kind": kinds[own, None] == kinds[distinct],
        }
        for name, spread in around.items():
            for source in ("month", "hours"):
                columns[f"{name}.{source}"] = np.log(
                    (sums[source] @ spread.astype(np.float32))[asked, which] + 0.02
                )
        return columns | {name: values[places] for name, values in self.fixed.items()}

    def _km(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.sqrt(sum((axis[first] - axis[second]) ** 2 for axis in self.points.T))

    def _likeness(self, moments: Moments) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Questions × visits: measures of how like a visit's circumstances are to the question's; and its age."""
        places, days, kinds = moments.places, moments.days, self.routines.kinds
        last, now, timed = (
            moments.last[:, None],
            moments.now[:, None],
            ~np.isnan(moments.when)[:, None],
        )
        back = (moments.known[:, None] - 1 - np.arange(len(places))).astype(np.float32)
        known = (back >= 0) & (back < self.settings.next_history)
        ages = np.where(known, now - days, _NEVER).clip(max=_NEVER - known).astype(np.float32)
        idle = (
            (days[moments.known - 1][:, None] - days).clip(0).astype(np.float32)
        )  # A long absence fades nothing.
        slow = known / (1 + idle / 30)

        before, gaps = (
            np.append(places[0], places[:-1]),
            np.log(np.diff(days, prepend=days[0] - 1) + 5 * _MINUTE),
        )
        gap = np.log(now - days[moments.known - 1][:, None] + 5 * _MINUTE)
        pace = np.where(
            timed, 1 / (1 + np.float32(1.5) * (gap - gaps).astype(np.float32) ** 2) ** 2, 1
        )
        off = ((now - days + 0.5) % 1 - 0.5).astype(np.float32) * 24
        hours, same = slow * timed / (1 + (off / 2) ** 2) ** 2, slow * (before == last)
        distinct, which = np.unique(before, return_inverse=True)
        close = (1 / (1 + (self._km(last, distinct) / 0.5) ** 2)).astype(np.float32)[:, which]
        day, days_before = weekday(now), weekday(days)
        alike_day, earlier = (
            (day >= 5) == (days_before >= 5),
            places[(moments.known - 2).clip(0), None],
        )
        return {
            "count": known, "month": known * np.exp(-idle / 30), "week": known * np.exp(-idle / 5),
            "latest": known * np.exp(-back.clip(0) / 8), "hours": hours, "hours_lately": hours * np.exp(-idle / 7),
            "minutes": slow * timed * alike_day / (1 + (off / 0.5) ** 2) ** 2, "day_type": hours * alike_day,
            "weekday": hours * (day == days_before), "pace": slow * pace, "after": same, "after_pace": same * pace,
            "after_hours": hours * (before == last), "after_two": same * (np.append(before[0], before[:-1]) == earlier),
            "after_kind": slow * pace * (kinds[before] == kinds[last]), "after_near": slow * pace * close,
            "all": hours * pace * close, "before": slow * (np.append(places[1:], -1) == last) * (back > 0),
        }, ages  # fmt: skip
