"""Which method won and how surely, in plain words."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from placelore.metrics.intervals import Interval, mean_interval

_NEGLIGIBLE_SHARE = 0.001  # A lead of this share of the best figure is no win, however sure.
_FEWEST_ITEMS = 10  # A bootstrap of fewer gives too narrow an interval.


class Verdict(NamedTuple):
    """A sentence that names the winner, and the figures behind it."""

    headline: str
    detail: str


def verdict(
    measure: str, values: Mapping[str, ArrayLike], items: str, lower_wins: bool = False
) -> Verdict | None:
    """Judge the best method's lead over the others, by paired bootstrap intervals.

    Args:
        measure: The name of what was measured.
        values: For each method, a value for every item, or a row of them for each seed.
        items: What the items are, in the plural.
        lower_wins: Whether the measure is an error.

    Returns:
        The verdict, or None if no item was measured for every method.
    """
    if not values:
        return None
    names = list(values)
    table = np.array([_mean_over_seeds(values[name]) for name in names])
    table = table[:, np.isfinite(table).all(axis=0)]
    item_count = table.shape[1]
    if not item_count:
        return None

    sign = -1 if lower_wins else 1
    means = table.mean(axis=1)
    best, *others = np.argsort(-sign * means, kind="stable").tolist()
    winner = names[best]
    best_mean = means[best]
    if not others:
        return Verdict(f"On {measure}, only {winner} was measured.", f"It has {best_mean:.3g}.")

    leads: dict[int, Interval] = {}
    for other in others:
        differences = table[best] - table[other]
        leads[other] = mean_interval(differences * sign)
    second = others[0]
    runner_up = f"{means[second]:.3g} for {names[second]}"
    lead = leads[second]
    figures = (
        f"It has {best_mean:.3g} against {runner_up}: "
        f"a lead of {lead.value:.2g}, with a 95% interval from {lead.low:.2g} to {lead.high:.2g}, "
        f"over {item_count:,} {items}."
    )

    negligible = _NEGLIGIBLE_SHARE * abs(best_mean)
    too_few = item_count < _FEWEST_ITEMS
    unbeaten = [names[other] for other in others if too_few or leads[other].low <= negligible]
    if unbeaten:
        headline = (
            f"On {measure}, there is no clear winner: {winner} is first, "
            f"but may be no better than {' or '.join(unbeaten)}."
        )
        return Verdict(headline, figures)
    headline = f"On {measure}, {winner} won clearly."
    return Verdict(headline, f"{figures} Chance is unlikely to explain it.")


def _mean_over_seeds(values: ArrayLike) -> np.ndarray:
    by_seed = np.atleast_2d(np.asarray(values, float))
    return by_seed.mean(axis=0)
