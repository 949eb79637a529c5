"""Outcomes as the tables and plots of a report."""

from collections.abc import Callable, Iterable
from itertools import chain, cycle

import numpy as np
import pandas as pd

from placelore.experiments import report
from placelore.experiments.atlas.neighbours import KS, NEAREST_REGIONS
from placelore.experiments.atlas.popularity import ALL_HOURS
from placelore.experiments.atlas.trials import ALL_INPUTS, NO_CATEGORY, Outcome
from placelore.metrics.intervals import bootstrap

Results = dict[
    tuple[str, ...], dict[str, np.ndarray]
]  # By test and method: seeds × items × any columns.

_SPREAD = "low and high bound a 95% bootstrap interval; seed_sd is the spread over seeds, where there are several."
_HEADLINES = {
    "profile NDCG": ("profile", ALL_INPUTS),
    "difference NDCG": ("difference", ALL_INPUTS),
    "place k-NN": ("category", ALL_INPUTS),
    "place k-NN, category withheld": ("category", NO_CATEGORY),
    "popularity MAE": ("popularity", ALL_HOURS, ALL_HOURS, "random forest", "random"),
    "popularity MAE, spatial folds": (
        "popularity",
        ALL_HOURS,
        ALL_HOURS,
        "random forest",
        "spatial",
    ),
}


def collected(outcomes: list[Outcome]) -> Results:
    """The outcomes of all seeds together."""
    lists: dict[tuple[str, ...], dict[str, list[np.ndarray]]] = {}
    for outcome in outcomes:
        for key, values in outcome.values.items():
            lists.setdefault(key, {}).setdefault(outcome.method, []).append(values)
    return {
        key: {name: np.array(seeds, float) for name, seeds in found.items()}
        for key, found in lists.items()
    }


def _measured(
    values: np.ndarray, name: str = "value", finish: Callable = np.abs
) -> dict[str, float]:
    """The mean absolute value over seeds, items and columns, with its spread."""
    by_item = np.abs(values).reshape(*values.shape[:2], -1).mean(axis=2)
    items, seeds = by_item.mean(axis=0), finish(by_item.mean(axis=1))
    mean, low, high = bootstrap(lambda rows: float(finish(items[rows].mean())), len(items))
    return {
        name: mean,
        "low": low,
        "high": high,
        "seed_sd": float(seeds.std(ddof=1)) if len(seeds) > 1 else np.nan,
    }


def _colours(results: Results, methods: Iterable[str]) -> list[str]:
    """Each method has one colour in every plot."""
    known = dict(zip(dict.fromkeys(chain(*results.values())), cycle(report.COLOURS)))
    return [known[method] for method in methods]


def summary(result: report.Report, results: Results, remarks: list[str]) -> None:
    """The headline measures of every method that can answer them."""
    measures = {name: results[key] for name, key in _HEADLINES.items() if key in results}
    for measure, found in measures.items():
        by_item = {
            method: np.abs(values).reshape(*values.shape[:2], -1).mean(axis=2)
            for method, values in found.items()
        }
        items = (
            "places"
            if "k-NN" in measure
            else "pairs of regions"
            if "difference" in measure
            else "regions"
        )
        result.contest(measure, by_item, items, lower_wins="MAE" in measure)
    if ("affinity",) in results:
        measures["affinity"] = {
            method: values[..., -1] for method, values in results["affinity",].items()
        }
    rows = [
        {"measure": measure, "method": method, **_measured(values)}
        for measure, found in measures.items()
        for method, values in found.items()
    ]
    table = pd.DataFrame(rows, columns=["measure", "method", "value", "low", "high", "seed_sd"])
    table.attrs["notes"] = remarks
    drawing, lines = None, -(-len(measures) // 2)
    if measures:
        drawing, axes = report.figure(
            2, lines, height=lines * (0.9 + 0.25 * table["method"].nunique())
        )
        for one, (measure, own) in zip(axes, table.groupby("measure", sort=False), strict=False):
            reach = np.abs([own["value"] - own["low"], own["high"] - own["value"]])
            one.barh(
                own["method"], own["value"], xerr=reach, color=_colours(results, own["method"])
            )
            one.invert_yaxis()
            one.set_title(measure, fontsize=10)
        for one in axes[len(measures) :]:
            one.set_visible(False)
    text = (
        "Higher is better, but for MAE. Training has earned its time only where a method beats untrained (the default "
        "with no training), lookup (the built-in word lists) and density (size and density alone). "
        "Affinity is no measure of quality: it says how far a space is a map. "
        f"A method that cannot answer a test has no row for it. {_SPREAD} {' '.join(remarks)}"
    )
    result.add("Summary", text, table, drawing)


def by_column(result: report.Report, results: Results, test: str, title: str, text: str) -> None:
    """A test whose items have a value at each rank or k."""
    ranks = [f"k={k}" for k in KS] if "category" in test else [f"@{rank}" for rank in range(1, 6)]
    rows = [
        {
            "method": method,
            "setting": key[1],
            **dict(zip(ranks, values.mean(axis=(0, 1)), strict=True)),
        }
        | _measured(values, "mean")
        for key, found in results.items()
        if key[0] == test
        for method, values in found.items()
    ]
    if rows:
        result.add(title, f"{text} {_SPREAD}", pd.DataFrame(rows))


def affinity(result: report.Report, results: Results) -> None:
    """The histogram of how many of a region's nearest are its neighbours on the ground."""
    shares = {
        method: values.mean(axis=(0, 1))
        for method, values in results.get(("affinity",), {}).items()
    }
    if shares:
        table = pd.DataFrame(shares, [str(count) for count in range(NEAREST_REGIONS + 1)])
        drawing, (axes,) = report.figure()
        table.plot.bar(ax=axes, rot=0, color=_colours(results, table.columns), width=0.8)
        axes.set(xlabel="of the four nearest, how many overlap or touch", ylabel="share of regions")
        text = "The share of regions by how many of their four nearest, in the shared space, overlap or touch them."
        result.add("Affinity", text, table.T.rename_axis("method").reset_index(), drawing)


def popularity(result: report.Report, results: Results) -> None:
    """The errors of both regressors."""
    rows = [
        {
            "method": method,
            **dict(zip(("check_ins_of", "vectors_of", "model", "folds"), key[1:], strict=True)),
        }
        | _measured(errors, "mae")
        | {"rmse": float(np.sqrt((errors**2).mean()))}
        for key, found in results.items()
        if key[0] == "popularity"
        for method, errors in found.items()
    ]
    if rows:
        text = (
            "A region's check-ins, predicted from its exported vector in five folds. Overlapping regions leak across "
            "random folds; spatial folds keep what touches a test region out of training, where enough is left. Day is "
            f"06:00 to 18:00, and needs a visit log and texts with times. {_SPREAD}"
        )
        result.add("Popularity", text, pd.DataFrame(rows))


def amounts(result: report.Report, table: pd.DataFrame) -> None:
    """Whether less text finds the same regions."""
    if len(table):
        rows = [
            {"text": amount, **_measured(own["as_with_all"].to_numpy(float)[None], "same_region")}
            for amount, own in table.groupby("text", sort=False)
        ]
        text = (
            "For each landmark and layer, the region where its tf-idf is highest, from the first month of texts, the "
            "first six, and all. This is the share of those that are the same region as with all the texts."
        )
        result.add("Amount of text", text, pd.DataFrame(rows).drop(columns="seed_sd"))
        result.add("Landmarks", "The regions behind the last table.", table)


def drawings(result: report.Report, outcomes: list[Outcome], test: str, title: str) -> None:
    """A t-SNE for each method, with its commonest labels in colour."""
    tables = {
        outcome.method: outcome.drawings[test] for outcome in outcomes if test in outcome.drawings
    }
    if not tables:
        return
    lines = -(-len(tables) // 2)
    drawing, axes = report.figure(2, lines, width=9, height=4 * lines + 0.9)
    common = next(iter(tables.values()))["label"].value_counts().index[: len(report.COLOURS)]
    for one in axes:
        one.set_axis_off()
    for one, (method, table) in zip(axes, tables.items(), strict=False):
        one.scatter("x", "y", 6, "#dddddd", data=table[~table["label"].isin(common)], linewidths=0)
        marks = [
            one.scatter("x", "y", 9, colour, data=table[table["label"] == label], linewidths=0)
            for label, colour in zip(common, report.COLOURS, strict=False)
        ]
        one.set_title(method)
    names = [report.label(name[:28]) for name in common]
    drawing.legend(
        marks, names, loc="outside lower center", ncols=4, markerscale=2, frameon=False, fontsize=9
    )
    result.add(
        title,
        "A sample of the places' vectors in two dimensions, coloured by their label.",
        None,
        drawing,
    )
