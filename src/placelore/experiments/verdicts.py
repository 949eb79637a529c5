"""Which method won and how surely, in plain words, and what a report's terms mean."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from placelore.metrics.intervals import mean_interval

_SLIGHT = 0.001  # A lead of this share is no win, however sure.
_FEW_ITEMS = 10  # A bootstrap of fewer gives too narrow an interval.

# Each term, the pattern that shows a report to use it, and its meaning.
TERMS = {
    "95% interval": (
        r"interval|\blow\b",
        "The range in which a figure falls in 95 of 100 redraws of the test's users, regions or places (a bootstrap). "
        "Two methods are compared on the same redraws.",
    ),
    "Precision@k": (
        r"(?i)precision",
        "The share of a list's first k places that the person went to in the test.",
    ),
    "Recall@k": (
        r"(?i)recall",
        "The share of the person's test places that are among a list's first k.",
    ),
    "Hit rate, acc@k": (
        r"(?i)hit ?(rate|@)|acc@",
        "How often the place that came next is among a list's first k.",
    ),
    "MRR": (
        r"(?i)\bmrr\b",
        "Mean reciprocal rank: 1 if the right place comes first, ½ if second, and so on.",
    ),
    "NDCG": (
        r"(?i)ndcg",
        "How near a ranking is to the best one, with the top counting most. 1 is perfect.",
    ),
    "MAP": (
        r"map@|\bmap,|\bMAP\b",
        "Mean average precision: that at each right place in a ranking, averaged.",
    ),
    "Coverage": (
        r"(?i)coverage",
        "Of lists, the share of places in any. Of intervals, the share that hold the truth.",
    ),
    "Novelty": (
        r"(?i)novelty",
        "How little visited the listed places are, in bits. One more means half as visited.",
    ),
    "k-NN": (
        r"k-NN",
        "The share of held-out places whose k nearest places in the atlas vote for their own label.",
    ),
    "MAE": (
        r"(?i)\bmae\b",
        "Mean absolute error: how far off a prediction is on average. Lower is better.",
    ),
    "RMSE": (
        r"(?i)\brmse\b",
        "Root mean squared error: as MAE, with large errors counting more. Lower is better.",
    ),
    "R²": (
        r"R²|(?i:\br2\b)",
        "The share of the variance that is explained. 1 is perfect, and 0 as good as the mean.",
    ),
    "Spatial folds": (
        r"spatial",
        "Whole parts of town are held out in turn, so neighbours cannot give a value away.",
    ),
    "Affinity": (
        r"(?i)affinity",
        "How far the regions that are alike are simply those next door. No mark of quality.",
    ),
    "Seed": (
        r"(?i)\bseed",
        "What fixes a method's random choices. The spread over seeds is how much luck matters.",
    ),
}


class Verdict(NamedTuple):
    headline: str
    detail: str


def verdict(
    measure: str, values: Mapping[str, ArrayLike], items: str, lower_wins: bool = False
) -> Verdict | None:
    """The best method's lead over the next, with its paired bootstrap interval. None if nothing was measured.

    Each method has a value for every item, or a row of them for each seed.
    """
    if not values:
        return None
    table = np.array(
        [np.atleast_2d(np.asarray(one, float)).mean(axis=0) for one in values.values()]
    )
    table = table[:, np.isfinite(table).all(axis=0)]
    if not table.size:
        return None
    means, names, count = table.mean(axis=1), list(values), table.shape[1]
    best, *others = np.argsort(means if lower_wins else -means, kind="stable").tolist()
    if not others:
        return Verdict(
            f"On {measure}, only {names[best]} was measured.", f"It has {means[best]:.3g}."
        )
    leads = {
        other: mean_interval((table[best] - table[other]) * (-1 if lower_wins else 1))
        for other in others
    }
    slight = _SLIGHT * abs(means[best])
    level = [names[other] for other in others if leads[other][1] <= slight or count < _FEW_ITEMS]
    lead, low, high = leads[others[0]]
    figures = (
        f"It has {means[best]:.3g} against {means[others[0]]:.3g} for {names[others[0]]}: a lead of {lead:.2g}, with a "
        f"95% interval from {low:.2g} to {high:.2g}, over {count:,} {items}."
    )
    if level:
        headline = f"On {measure}, there is no clear winner: {names[best]} is first, but may be no better than "
        return Verdict(f"{headline}{' or '.join(level)}.", figures)
    return Verdict(
        f"On {measure}, {names[best]} won clearly.", f"{figures} Chance is unlikely to explain it."
    )
