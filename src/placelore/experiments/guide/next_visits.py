"""``evaluate guide --split next``: how often a guide names the place where a person goes next."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.errors import InputError
from placelore.experiments.guide import cases
from placelore.experiments.guide.sections import measured
from placelore.experiments.report import Report
from placelore.guide import registry
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import ranked, scatter
from placelore.guide.methods.base import Moments, Ranking, Run, most_visited

RIVAL = "most visited"
_MOST_TARGETS = 10_000
_DEPTH = 100


def targets(data: Interactions, train: Interactions) -> np.ndarray:
    """Positions in the timeline: the last visit of each outing of two or more, in the last tenth of the log.

    A gap of a day parts outings. The person and the place are ones that training has seen.
    """
    users, places, days = (
        data.timeline.visits.owners(),
        data.timeline.visits.values,
        data.timeline.days,
    )
    goes_on = np.append(False, (users[1:] == users[:-1]) & (np.diff(days) <= 1))
    seen = (train.visits.lengths()[users] > 0) & (train.visitors[places] > 0)
    found = (
        goes_on & ~np.append(goes_on[1:], False) & seen & (days >= np.quantile(days, 0.9))
    ).nonzero()[0]
    return np.sort(found[ranked(scatter(found), _MOST_TARGETS)])


def _ranks(
    data: Interactions, asked: np.ndarray, forecast: Callable[..., Iterator[Ranking]]
) -> np.ndarray:
    """The rank of each target among all places, or infinity if it is past the depth."""
    timeline, everywhere, ranks = data.timeline, np.ones(data.n_places, bool), []
    owners = timeline.visits.owners()[asked]
    for user in np.unique(owners).tolist():
        own, span = asked[owners == user], timeline.visits.span(user)
        moments = Moments(
            timeline.visits.values[span], timeline.days[span], own - span.start, timeline.days[own]
        )
        for place, (listed, _) in zip(
            timeline.visits.values[own], forecast(moments, everywhere, _DEPTH), strict=True
        ):
            ranks.append((listed == place).argmax() + 1 if place in listed else np.inf)
    return np.array(ranks)


def study(
    data: Interactions, methods: tuple[str, ...], settings: dict[str, Any], seed: int
) -> Report:
    cut = cases.cut_day(data, "next")
    train = cases.before(data, cut)
    if not len(asked := targets(data, train)):
        raise InputError(
            "There is nothing to test on. It takes a known user with two visits within a day, late in the log."
        )
    forecasts: dict[str, Callable[..., Iterator[Ranking]]] = {RIVAL: partial(most_visited, train)}
    for name in methods:
        method, chosen = registry.chosen(name, settings)
        with runtime.job(runtime.threads(), quiet=True):
            forecasts[name] = method.fit(train, chosen, Run(seed)).next_places
            if "ranker" in method.components:
                forecasts[f"{name}, untrained"] = method.fit(
                    train, chosen, Run(seed, ["ranker"])
                ).next_places
    ranks = {name: _ranks(data, asked, forecast) for name, forecast in forecasts.items()}
    rows = [
        {
            "method": name,
            **measured("acc@1", (one <= 1) * 1.0),
            "acc@5": (one <= 5).mean(),
            "acc@10": (one <= 10).mean(),
        }
        | measured("mrr", 1 / one)
        for name, one in ranks.items()
    ]
    result = Report("How well guides say where people go next")
    result.contest("MRR", {name: 1 / one for name, one in ranks.items()}, "visits")
    text = (
        f"Guides are fitted on the visits before {cases.date_of(cut)}. The {len(asked):,} targets end "
        "outings of two or more, in the last tenth of the log. Each forecast knows its time and that person's visits "
        f"until then, and ranks every place, revisits and homes included. MRR counts the first {_DEPTH}. The rival, "
        f"{RIVAL}, lists the person's own places by their visits, which fade over a month."
    )
    result.add(
        "Summary", text, pd.DataFrame(rows).sort_values("mrr", ascending=False, ignore_index=True)
    )
    return result
