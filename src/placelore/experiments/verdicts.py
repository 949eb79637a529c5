"""Which method won and how surely, in plain words."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from placelore.metrics.intervals import Interval, mean_interval

# A method's *standing* in a contest.
WON = "won"
TIED = "tied"
BEHIND = "behind"
NOT_JUDGED = "not judged"  # It may have seen the answers.
NO_CONTEST = "no contest"  # No winner could be measured.

ROUNDING_ERROR = 1e-12  # Two figures that differ by less are equal.
_NEGLIGIBLE_SHARE = 0.001  # A lead of this share of the best figure is no win, however sure.
_FEWEST_ITEMS = 10  # A bootstrap of fewer gives too narrow an interval.
_FEWEST_DIFFERING = 6  # Five tosses of a coin all fall alike more often than one time in twenty.


class Contest(NamedTuple):
    """A measure on which a winner is named.

    Attributes:
        measure: Its name.
        question: What it asks, in words that need no glossary.
        items: What it is a mean over, in the plural.
        lower_wins: Whether it is an error.
    """

    measure: str
    question: str
    items: str
    lower_wins: bool = False

    @property
    def opening(self) -> str:
        """How a verdict begins. A comma in the measure would run into the methods' names."""
        name, _, variant = self.measure.partition(", ")
        return f"On {name} ({variant})" if variant else f"On {name}"


class Verdict(NamedTuple):
    """A question, a sentence that answers it, and the figures or the reason behind that."""

    question: str
    headline: str
    detail: str


class _Lead(NamedTuple):
    """How far the best method is ahead of another. Unless that is clear, ``doubt`` says why."""

    size: Interval
    doubt: str


def judge(
    contest: Contest, values: Mapping[str, ArrayLike], barred: Collection[str] = ()
) -> tuple[Verdict, dict[str, str]]:
    """Judge the best method's lead over the others, by paired bootstrap intervals.

    Args:
        contest: What was measured.
        values: For each method, a value for every item, or a row of them for each seed.
        barred: The methods that take no part, since they may have seen the answers.

    Returns:
        The verdict, and each method's standing.
    """
    standings = {name: NOT_JUDGED if name in barred else NO_CONTEST for name in values}
    tables = _shared_items({name: values[name] for name in values if name not in barred})
    obstacle = _obstacle(contest, tables, has_barred=len(tables) < len(values))
    if obstacle:
        headline = f"{contest.opening}, no winner could be measured."
        return Verdict(contest.question, headline, obstacle), standings

    means = {name: float(table.mean()) for name, table in tables.items()}
    sign = -1 if contest.lower_wins else 1
    best, *others = best_first({name: sign * mean for name, mean in means.items()})
    leads = {name: _lead(sign * tables[best], sign * tables[name], contest) for name in others}
    leaders = [name for name in tables if name == best or leads[name].doubt]
    standings |= dict.fromkeys(tables, BEHIND)

    if leaders == [best]:
        standings[best] = WON
        headline = f"{contest.opening}, {best} won clearly."
        rival = others[0]
    else:
        standings |= dict.fromkeys(leaders, TIED)
        headline = f"{contest.opening}, {in_words(leaders)} tie."
        rival = next(name for name in others if name in leaders)

    item_count = tables[best].shape[1]
    detail = f"Over {item_count:,} {contest.items}, {_comparison(best, rival, means, leads[rival])}"
    behind = [name for name in others if name not in leaders and name != rival]
    if behind:
        detail += f" Further behind {'is' if len(behind) == 1 else 'are'} {in_words(behind)}."
    return Verdict(contest.question, headline, detail), standings


def best_first(means: Mapping[str, float]) -> list[str]:
    """Order methods from the highest mean. A rounding error does not change their given order."""
    return sorted(means, key=lambda name: -round(means[name] / ROUNDING_ERROR))


def in_words(names: Sequence[str]) -> str:
    """Join names as a sentence does.

    Examples:
        >>> in_words(["bpr", "wrmf", "popular"])
        'bpr, wrmf and popular'
    """
    *earlier, last = names
    return f"{', '.join(earlier)} and {last}" if earlier else last


def _shared_items(values: Mapping[str, ArrayLike]) -> dict[str, np.ndarray]:
    """Return each method's seeds × items, of the items that were measured for all of them."""
    tables = {name: np.atleast_2d(np.asarray(rows, float)) for name, rows in values.items()}
    if not tables:
        return {}
    is_measured = np.isfinite(np.vstack(list(tables.values()))).all(axis=0)
    return {name: table[:, is_measured] for name, table in tables.items()}


def _obstacle(contest: Contest, tables: dict[str, np.ndarray], has_barred: bool) -> str:
    """Say why no winner can be measured, or nothing if one can."""
    if not tables:
        return "No method can be judged on it."
    [name, *others] = tables
    if not others:
        took_part = "can be judged on it" if has_barred else "could take this test"
        return f"Only {name} {took_part}. Name another that can with --methods."
    item_count = tables[name].shape[1]
    if item_count < _FEWEST_ITEMS:
        return f"That takes {_FEWEST_ITEMS} {contest.items}, and the test has {item_count}."
    return ""


def _lead(best: np.ndarray, other: np.ndarray, contest: Contest) -> _Lead:
    """Compare two methods' seeds × items, in which higher is better."""
    differences = best.mean(axis=0) - other.mean(axis=0)
    size = mean_interval(differences)
    differing = np.count_nonzero(np.abs(differences) > ROUNDING_ERROR)
    negligible = max(_NEGLIGIBLE_SHARE * abs(best.mean()), ROUNDING_ERROR)
    worst_seed = best.mean(axis=1).min()
    rivals_best_seed = other.mean(axis=1).max()

    doubt = ""
    if size.low <= ROUNDING_ERROR:
        doubt = "is within its uncertainty"
    elif size.low <= negligible:
        doubt = "may be too small to matter"
    elif differing < _FEWEST_DIFFERING:
        doubt = f"rests on only {differing} of the {contest.items}"
    elif worst_seed <= rivals_best_seed:
        doubt = "does not hold for every seed"
    return _Lead(size, doubt)


def _comparison(best: str, rival: str, means: dict[str, float], lead: _Lead) -> str:
    """Give the figures of the best method and of its nearest rival, to end a sentence."""
    size, low, high = lead.size
    if abs(size) <= ROUNDING_ERROR:
        return f"{best} and {rival} both have {_figure(means[best])}."
    figures = f"{best} has {_figure(means[best])} and {rival} has {_figure(means[rival])}."
    interval = f"a 95% interval from {_figure(low, 2)} to {_figure(high, 2)}"
    if lead.doubt:
        return f"{figures} The difference of {_figure(size, 2)}, with {interval}, {lead.doubt}."
    return f"{figures} That is a lead of {_figure(size, 2)}, with {interval}."


def _figure(number: float, digits: int = 3) -> str:
    """Spell a number with so many digits, or with all that come before its decimal point."""
    if abs(number) <= ROUNDING_ERROR:
        return "0"
    whole_digits = int(np.floor(np.log10(abs(number)))) + 1
    return f"{number:,.{max(digits - whole_digits, 0)}f}"
