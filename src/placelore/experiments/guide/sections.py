"""Outcomes as the tables and plots of a report."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from placelore.experiments import report
from placelore.experiments.guide.trials import DEPTH, SAMPLE_USERS, Outcome
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import ranked
from placelore.metrics import ranking
from placelore.metrics.intervals import mean_interval

_COMMONEST = 10
_HISTORIES = {"0": 0, "1-3": 1, "4-10": 4, "11-30": 11, "31-100": 31, "over 100": 101}


def measured(name: str, values: np.ndarray) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), mean_interval(values), strict=True))


def both(outcome: Outcome, k: int, rows: Any = slice(None)) -> dict[str, float]:
    return measured("precision", outcome.hits.precision(k)[rows]) | measured(
        "recall", outcome.hits.recall(k)[rows]
    )


def summary(
    result: report.Report, outcomes: dict[str, Outcome], data: Interactions, k: int, protocol: str
) -> None:
    """The headline table, and every measure with its interval."""
    order = sorted(outcomes, key=lambda method: -outcomes[method].hits.precision(k).mean())
    rows, details = [], []
    for method in order:
        outcome, hits = outcomes[method], outcomes[method].hits
        assert outcome.whole is not None
        measures = {
            f"precision@{k}": hits.precision(k), f"recall@{k}": hits.recall(k), f"ndcg@{k}": hits.ndcg(k),
            f"map@{k}": hits.average_precision(k), "map": outcome.whole.average_precision(),
            "precision@5": hits.precision(5), "recall@5": hits.recall(5),
            f"precision@{k} less that of {order[0]}": hits.precision(k) - outcomes[order[0]].hits.precision(k),
        }  # fmt: skip
        intervals = {name: mean_interval(values) for name, values in measures.items()}
        details += [(method, name, *interval) for name, interval in intervals.items()]
        means = [(name, interval[0]) for name, interval in intervals.items()]
        low, high = intervals[f"precision@{k}"][1:]
        shown = outcome.shown
        extent = {
            "coverage": ranking.coverage(shown, data.n_places),
            "novelty": ranking.novelty(shown, data.visitors, data.n_users),
            "top_ten_share": np.sort(np.bincount(shown))[-10:].sum() / max(len(shown), 1),
        }
        rows.append(
            {
                "method": method,
                **dict(means[:1]),
                "low": low,
                "high": high,
                **dict(means[1:5]),
                **extent,
            }
        )
    table = pd.DataFrame(rows)
    drawing, (axes,) = report.figure(height=1 + 0.35 * len(table))
    value = table[f"precision@{k}"]
    axes.barh(table["method"], value, xerr=np.abs([value - table["low"], table["high"] - value]))
    axes.invert_yaxis()
    axes.set(xlabel=f"precision@{k}")
    text = (
        f"{protocol} Figures are means over {len(outcomes[order[0]].users):,} users; low and high bound the 95% "
        f"bootstrap interval of the precision. map is over the ranking of every place, for up to {SAMPLE_USERS:,} "
        "users. Coverage is the share of places in anyone's list; novelty is in bits, higher for less visited places. "
        "top_ten_share is the share of all slots that the ten commonest places take."
    )
    result.contest(
        f"precision@{k}", {name: one.hits.precision(k) for name, one in outcomes.items()}, "users"
    )
    result.add("Summary", text, table, drawing)
    text = "Every measure with its 95% interval. Where that of a difference holds zero, the two may be equal."
    result.add(
        "Intervals",
        text,
        pd.DataFrame(details, columns=["method", "measure", "value", "low", "high"]),
    )


def contents(result: report.Report, outcomes: dict[str, Outcome], data: Interactions) -> None:
    """What fills the lists: the commonest categories and places. A report may be shared, so it names no home."""
    places, kinds, common = data.places, [], []
    for method, outcome in outcomes.items():
        shown = outcome.shown
        codes, lengths = places.categories.gather(shown)
        shares = np.bincount(codes, 1 / lengths.repeat(lengths), len(places.category_names)) / max(
            len(shown), 1
        )
        kinds += [
            (method, places.category_names[code], shares[code])
            for code in ranked(shares, _COMMONEST)
            if shares[code]
        ]
        lists = np.bincount(shown, minlength=data.n_places) * ~places.homes / len(outcome.users)
        best = ranked(lists, min(10, int(np.count_nonzero(lists))))
        common.append(places.table.iloc[best, :3].assign(method=method, share_of_lists=lists[best]))
    if kinds:
        text = "The share of the lists' slots that each method gives to its commonest categories."
        result.add("Categories", text, pd.DataFrame(kinds, columns=["method", "category", "share"]))
    table = pd.concat(common, ignore_index=True)[
        ["method", "place_id", "name", "category", "share_of_lists"]
    ]
    result.add("Common places", "The places that each method puts in the most lists.", table)


def curves(
    result: report.Report, title: str, text: str, rows: Iterable[dict[str, Any]], along: str
) -> None:
    """A section with a line for each method, in a plot for each of precision and recall that the rows hold."""
    table = pd.DataFrame(rows)
    if table.empty:
        return
    measures = [name for name in ("precision", "recall") if name in table]
    drawing, plots = report.figure(len(measures))
    for axes, measure in zip(plots, measures, strict=True):
        for method, part in table.groupby("method", sort=False):
            axes.plot(part[along], part[measure], marker="o", markersize=3, label=method)
            axes.fill_between(
                part[along], part[f"{measure}_low"], part[f"{measure}_high"], alpha=0.12
            )
        axes.set(xlabel=along.replace("_", " "), ylabel=measure)
    plots[0].legend(fontsize=8)
    result.add(title, f"{text} Bands are 95% intervals.", table, drawing)


def by_history(
    result: report.Report, outcomes: dict[str, Outcome], lengths: np.ndarray, k: int
) -> None:
    rows = []
    for method, outcome in outcomes.items():
        band = np.searchsorted(list(_HISTORIES.values()), lengths[outcome.users], "right") - 1
        for at, name in enumerate(_HISTORIES):
            if users := int((band == at).sum()):
                rows.append(
                    {
                        "method": method,
                        "places_known": name,
                        "users": users,
                        **both(outcome, k, band == at),
                    }
                )
    curves(
        result,
        "History",
        f"The lists of {k}, by how many places of the user the method knew.",
        rows,
        "places_known",
    )


def by_list_length(result: report.Report, outcomes: dict[str, Outcome]) -> None:
    lengths = (1, 5, 10, 20, 30, DEPTH)
    rows = (
        {"method": method, "k": k, **both(outcome, k)}
        for method, outcome in outcomes.items()
        for k in lengths
    )
    curves(result, "List length", "Longer lists find more, less precisely.", rows, "k")


def unvisited(result: report.Report, outcomes: dict[str, Outcome], k: int) -> None:
    rows = [
        {"method": method, "users": len(pair[0].relevant)}
        | measured("recall", pair[0].recall(k))
        | measured("recall_among_them", pair[1].recall(k))
        for method, outcome in outcomes.items()
        if (pair := outcome.unvisited)
    ]
    if rows:
        text = f"Recall@{k} of test places that had no training visit: in the usual list, and in a list of such places."
        result.add("Unvisited places", text, pd.DataFrame(rows))


def repeats(result: report.Report, runs: dict[str, list[Outcome]], k: int, what: str) -> None:
    rows = []
    for method, outcomes in runs.items():
        measures = pd.DataFrame(
            {
                f"precision@{k}": one.hits.precision(k).mean(), f"recall@{k}": one.hits.recall(k).mean(),
                "precision@5": one.hits.precision(5).mean(), "recall@5": one.hits.recall(5).mean(),
            }
            for one in outcomes
        )  # fmt: skip
        rows += [(method, name, values.mean(), values.std()) for name, values in measures.items()]
    text = f"The mean and the standard deviation over {what}."
    result.add("Repeats", text, pd.DataFrame(rows, columns=["method", "measure", "mean", "sd"]))


def ablation(result: report.Report, whole: Outcome, parts: dict[str, Outcome], k: int) -> None:
    rows = [
        {
            "without": name,
            "precision": one.hits.precision(k).mean(),
            "ndcg": one.hits.ndcg(DEPTH).mean(),
        }
        | measured("ndcg_change", one.hits.ndcg(DEPTH) - whole.hits.ndcg(DEPTH))
        for name, one in {"nothing": whole, **parts}.items()
    ]
    text = (
        f"The default method without one input or one source of evidence: precision@{k}, and NDCG@{DEPTH}, which is "
        "steadier, with the 95% interval of its change."
    )
    result.add("Ablation", text, pd.DataFrame(rows))
