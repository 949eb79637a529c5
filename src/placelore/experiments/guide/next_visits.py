"""``evaluate guide --split next``: how often a guide names the place where a person goes next.

An *outing* is a run of one person's visits with no gap of over a day. A *target* is a visit to
forecast, given as its position in the log's timeline.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.errors import InputError
from placelore.experiments import plots
from placelore.experiments.guide import cases
from placelore.experiments.guide.descriptions import described
from placelore.experiments.guide.fairness import Fairness
from placelore.experiments.guide.plan import Plan
from placelore.experiments.guide.sections import with_interval
from placelore.experiments.report import Report
from placelore.experiments.verdicts import Contest, best_first
from placelore.guide import registry
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import ranked, scatter
from placelore.guide.methods.base import Moments, Ranking, Run, most_visited

RIVAL = "most visited"
_MOST_TARGETS = 10_000
_DEPTH = 100  # A place that ranks lower counts as missed.
_LONGEST_GAP_DAYS = 1
_LATE_QUANTILE = 0.9  # Targets come after this share of the log.
_CONTEST = Contest("MRR", "Who best forecasts the place that a person goes to next?", "visits")
_RIVAL_DESCRIPTION = (
    "The person's own places, by their visits, which fade over a month. A method that does no "
    "better has learnt nothing beyond habit."
)

# It takes a person's moments, the places that are allowed and the length of a list.
Forecast = Callable[[Moments, np.ndarray, int], Iterator[Ranking]]


class _Entrant(NamedTuple):
    """A way to forecast. ``method`` is what was fitted for it, and is empty for the rival."""

    method: str
    description: str
    forecast: Forecast


def study(data: Interactions, plan: Plan, fair: Fairness) -> Report:
    """Fit each method on the earlier visits, and report how well it forecasts late ones."""
    cut = cases.cut_day(data, "next")
    train = cases.before(data, cut)
    targets = _targets(data, train)
    if not len(targets):
        raise InputError(
            "There is nothing to test on. "
            "It takes a known user with two visits within a day, late in the log."
        )

    entrants = _entrants(train, plan)
    ranks = {name: _ranks(data, targets, entrant.forecast) for name, entrant in entrants.items()}
    reciprocal_ranks = {name: 1 / ranks[name] for name in entrants}
    barred = [name for name, entrant in entrants.items() if entrant.method in fair.barred]

    descriptions = {name: entrant.description for name, entrant in entrants.items()}
    report = Report("How well guides say where people go next", descriptions)
    standings = report.judge(_CONTEST, reciprocal_ranks, barred)
    report.verdicts += fair.verdicts

    by_mrr = best_first({name: values.mean() for name, values in reciprocal_ranks.items()})
    rows = []
    for name in sorted(by_mrr, key=lambda name: name in barred):
        rows.append(
            {
                "method": name,
                **with_interval("acc@1", (ranks[name] == 1).astype(float)),
                "acc@5": np.mean(ranks[name] <= 5),
                "acc@10": np.mean(ranks[name] <= 10),
                **with_interval("mrr", reciprocal_ranks[name]),
                "standing": standings[name],
            }
        )
    table = pd.DataFrame(rows)
    figure, [axes] = plots.new_figure(height=1 + 0.35 * len(table))
    bars = table.rename(columns={"mrr_low": "low", "mrr_high": "high"})
    plots.method_bars(axes, bars, "mrr", report.colour)
    axes.set(xlabel="MRR, with its 95% interval")
    text = (
        f"Guides were fitted on the visits before {cases.date_of(cut)}. They then forecast "
        f"{len(targets):,} visits in the last tenth of the log. Each of those ends an outing: a "
        "run of one person's visits with no gap of over a day. A forecast knows its time and that "
        "person's visits until then, and ranks every place, revisits and homes included. A place "
        f"that is not among the first {_DEPTH} counts as missed."
    )
    report.add("Summary", text, table, figure)
    report.brief_columns = ["method", "acc@1", "acc@10", "mrr", "standing"]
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


def _entrants(train: Interactions, plan: Plan) -> dict[str, _Entrant]:
    """Fit the methods. One that has a ranker is also fitted without it."""
    entrants = {RIVAL: _Entrant("", _RIVAL_DESCRIPTION, partial(most_visited, train))}
    for name in plan.methods:
        method, settings = registry.chosen(name, {"dim": plan.dim})
        with runtime.job(runtime.threads(), quiet=True):
            model = method.fit(train, settings, Run(plan.seed))
            entrants[name] = _Entrant(name, described(name), model.next_places)
            if "ranker" in method.components:
                untrained = method.fit(train, settings, Run(plan.seed, omit=["ranker"]))
                description = f"The method {name}, before its ranker has learnt anything."
                entrants[f"{name} (untrained)"] = _Entrant(name, description, untrained.next_places)
    return entrants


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
