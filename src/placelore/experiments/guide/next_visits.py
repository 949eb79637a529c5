"""``evaluate guide --split next``: how often a guide names the place where a person goes next.

An *outing* is a run of one person's visits with no gap of over a day. A *target* is a visit to
forecast, given as its position in the log's timeline.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.errors import InputError
from placelore.experiments.guide import cases
from placelore.experiments.guide.sections import with_interval
from placelore.experiments.report import Report
from placelore.guide import registry
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import ranked, scatter
from placelore.guide.methods.base import Moments, Ranking, Run, most_visited

RIVAL = "most visited"
_MOST_TARGETS = 10_000
_DEPTH = 100  # A place that ranks lower counts as missed.
_LONGEST_GAP_DAYS = 1
_LATE_QUANTILE = 0.9  # Targets come after this share of the log.

# It takes a person's moments, the places that are allowed and the length of a list.
Forecast = Callable[[Moments, np.ndarray, int], Iterator[Ranking]]


def study(
    data: Interactions, methods: tuple[str, ...], settings: dict[str, int | None], seed: int
) -> Report:
    """Fit each method on the earlier visits, and report how well it forecasts late ones."""
    cut = cases.cut_day(data, "next")
    train = cases.before(data, cut)
    targets = _targets(data, train)
    if not len(targets):
        raise InputError(
            "There is nothing to test on. "
            "It takes a known user with two visits within a day, late in the log."
        )

    rows = []
    reciprocal_ranks = {}
    for name, forecast in _forecasts(train, methods, settings, seed).items():
        ranks = _ranks(data, targets, forecast)
        reciprocal_ranks[name] = 1 / ranks
        rows.append(
            {
                "method": name,
                **with_interval("acc@1", (ranks == 1).astype(float)),
                "acc@5": np.mean(ranks <= 5),
                "acc@10": np.mean(ranks <= 10),
                **with_interval("mrr", reciprocal_ranks[name]),
            }
        )
    table = pd.DataFrame(rows).sort_values("mrr", ascending=False, ignore_index=True)

    report = Report("How well guides say where people go next")
    report.contest("MRR", reciprocal_ranks, "visits")
    text = (
        f"Guides are fitted on the visits before {cases.date_of(cut)}. "
        f"The {len(targets):,} targets end outings of two or more, in the last tenth of the log. "
        "Each forecast knows its time and that person's visits until then, and ranks every place, "
        f"revisits and homes included. MRR counts the first {_DEPTH}. The rival, {RIVAL}, lists "
        "the person's own places by their visits, which fade over a month."
    )
    report.add("Summary", text, table)
    return report


def _targets(data: Interactions, train: Interactions) -> np.ndarray:
    """Sample the last visits of outings of two or more, in the last tenth of the log.

    The person and the place are ones that training has seen.
    """
    users = data.timeline.visits.owners()
    places = data.timeline.visits.values
    days = data.timeline.days
    same_user = users[1:] == users[:-1]
    same_outing = same_user & (np.diff(days) <= _LONGEST_GAP_DAYS)
    has_previous = np.append(False, same_outing)
    has_next = np.append(same_outing, False)
    ends_outing = has_previous & ~has_next

    user_is_known = train.visits.lengths()[users] > 0
    place_is_known = train.visitors[places] > 0
    is_late = days >= np.quantile(days, _LATE_QUANTILE)
    candidates = np.flatnonzero(ends_outing & user_is_known & place_is_known & is_late)
    sampled = ranked(scatter(candidates), _MOST_TARGETS)
    return np.sort(candidates[sampled])


def _forecasts(
    train: Interactions, methods: tuple[str, ...], settings: dict[str, int | None], seed: int
) -> dict[str, Forecast]:
    """Fit the methods. One that has a ranker is also fitted without it."""
    forecasts: dict[str, Forecast] = {RIVAL: partial(most_visited, train)}
    for name in methods:
        method, method_settings = registry.chosen(name, settings)
        with runtime.job(runtime.threads(), quiet=True):
            model = method.fit(train, method_settings, Run(seed))
            forecasts[name] = model.next_places
            if "ranker" in method.components:
                untrained = method.fit(train, method_settings, Run(seed, omit=["ranker"]))
                forecasts[f"{name}, untrained"] = untrained.next_places
    return forecasts


def _ranks(data: Interactions, targets: np.ndarray, forecast: Forecast) -> np.ndarray:
    """Return the rank of each target among all places, or infinity if it is past the depth."""
    timeline = data.timeline
    places = timeline.visits.values
    all_places = np.ones(data.n_places, bool)
    user_of_target = timeline.visits.owners()[targets]
    ranks = []
    for user in np.unique(user_of_target).tolist():
        user_targets = targets[user_of_target == user]
        history = timeline.visits.span(user)
        moments = Moments(
            places=places[history],
            days=timeline.days[history],
            known=user_targets - history.start,
            when=timeline.days[user_targets],
        )
        rankings = forecast(moments, all_places, _DEPTH)
        for place, (listed, _) in zip(places[user_targets], rankings, strict=True):
            positions = np.flatnonzero(listed == place)
            ranks.append(positions[0] + 1 if len(positions) else np.inf)
    return np.array(ranks)
