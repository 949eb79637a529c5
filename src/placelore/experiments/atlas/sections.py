"""The outcomes of atlases' trials, as the tables and plots of a report.

Each public function but ``collected`` adds sections to a report, if there are results for them.
"""

import math
from collections.abc import Iterable
from itertools import chain, cycle
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from placelore.experiments import plots
from placelore.experiments.atlas.neighbours import KS, NEAREST_REGIONS
from placelore.experiments.atlas.popularity import ALL_HOURS, Regression
from placelore.experiments.atlas.trials import NO_CATEGORY, Measure, Outcome
from placelore.experiments.report import Report
from placelore.metrics.intervals import mean_interval
from placelore.metrics.profiles import MIN_PLACES, RANKS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# For each measure and then each method, an array of seeds × items, or of seeds × items × columns.
Results = dict[Measure, dict[str, np.ndarray]]

_SPREAD = (
    "low and high bound a 95% bootstrap interval; "
    "seed_sd is the spread over seeds, where there are several."
)
_AFFINITY = Measure("affinity")
_PANELS_ACROSS = 2
_LONGEST_LABEL = 28  # A legend shows so many characters.
_GREY = "#dddddd"


class _Headline(NamedTuple):
    """A measure of the summary, on which a winner is named."""

    name: str
    measure: Measure
    items: str
    lower_wins: bool = False


def _forest_errors(folds: str) -> Measure:
    regression = Regression(ALL_HOURS, ALL_HOURS, "random forest", folds)
    return Measure("popularity", regression=regression)


_HEADLINES = (
    _Headline("profile NDCG", Measure("profile"), "regions"),
    _Headline("difference NDCG", Measure("difference"), "pairs of regions"),
    _Headline("place k-NN", Measure("category"), "places"),
    _Headline("place k-NN, category withheld", Measure("category", NO_CATEGORY), "places"),
    _Headline("popularity MAE", _forest_errors("random"), "regions", lower_wins=True),
    _Headline(
        "popularity MAE, spatial folds", _forest_errors("spatial"), "regions", lower_wins=True
    ),
)


def collected(outcomes: list[Outcome]) -> Results:
    """Put the outcomes of all seeds together."""
    by_seed: dict[Measure, dict[str, list[np.ndarray]]] = {}
    for outcome in outcomes:
        for measure, values in outcome.values.items():
            by_method = by_seed.setdefault(measure, {})
            by_method.setdefault(outcome.method, []).append(values)
    results = {}
    for measure, by_method in by_seed.items():
        results[measure] = {method: np.array(seeds, float) for method, seeds in by_method.items()}
    return results


def _by_seed_and_item(values: np.ndarray) -> np.ndarray:
    """Return seeds × items: the mean absolute value over any columns."""
    seed_count, item_count = values.shape[:2]
    return np.abs(values).reshape(seed_count, item_count, -1).mean(axis=2)


def _mean_and_spread(values: np.ndarray, name: str) -> dict[str, float]:
    """Return cells of a table: the mean absolute value as ``name``, and its spread."""
    table = _by_seed_and_item(values)
    interval = mean_interval(table.mean(axis=0))
    seed_means = table.mean(axis=1)
    seed_sd = float(seed_means.std(ddof=1)) if len(seed_means) > 1 else np.nan
    return {name: interval.value, "low": interval.low, "high": interval.high, "seed_sd": seed_sd}


def _colours(results: Results, methods: Iterable[str]) -> list[str]:
    """Give each method the colour that it has in every plot."""
    all_methods = dict.fromkeys(chain(*results.values()))
    colours = dict(zip(all_methods, cycle(plots.COLOURS)))
    return [colours[method] for method in methods]


def summary(report: Report, results: Results, remarks: list[str]) -> None:
    """Add the headline measures of every method that can answer them, and name their winners."""
    shown = {}
    for headline in _HEADLINES:
        if headline.measure in results:
            by_method = results[headline.measure]
            shown[headline.name] = by_method
            tables = {method: _by_seed_and_item(values) for method, values in by_method.items()}
            report.contest(headline.name, tables, headline.items, headline.lower_wins)
    if _AFFINITY in results:
        # The last column marks the regions whose nearest are all their neighbours.
        by_method = results[_AFFINITY]
        shown["affinity"] = {method: values[..., -1] for method, values in by_method.items()}

    rows = []
    for name, by_method in shown.items():
        for method, values in by_method.items():
            rows.append({"measure": name, "method": method, **_mean_and_spread(values, "value")})
    table = pd.DataFrame(rows, columns=["measure", "method", "value", "low", "high", "seed_sd"])
    table.attrs["notes"] = remarks
    figure = _summary_figure(table, results) if rows else None
    text = (
        "Higher is better, but for MAE. Training has earned its time only where a method beats "
        "untrained (the default with no training), lookup (the built-in word lists) and density "
        "(size and density alone). "
        "Affinity is no measure of quality: it says how far a space is a map. "
        f"A method that cannot answer a test has no row for it. {_SPREAD} {' '.join(remarks)}"
    )
    report.add("Summary", text, table, figure)


def _summary_figure(table: pd.DataFrame, results: Results) -> "Figure":
    """Draw a panel for each measure, with a bar for each method."""
    measure_count = table["measure"].nunique()
    panels_down = math.ceil(measure_count / _PANELS_ACROSS)
    panel_height = 0.9 + 0.25 * table["method"].nunique()
    figure, panels = plots.new_figure(
        _PANELS_ACROSS, panels_down, height=panels_down * panel_height
    )
    for axes, (measure, rows) in zip(panels, table.groupby("measure", sort=False), strict=False):
        plots.method_bars(axes, rows, "value", _colours(results, rows["method"]))
        axes.set_title(measure, fontsize=10)
    for axes in panels[measure_count:]:
        axes.set_visible(False)
    return figure


def profiles(report: Report, results: Results, has_ratings: bool) -> None:
    """Add the NDCG of profiles, and of differences between regions, at each rank."""
    if has_ratings:
        source = "Levels are your ratings."
    else:
        source = (
            "Levels are derived from the labels of the places, "
            f"in regions that have {MIN_PLACES} or more."
        )
    ranks = [f"@{rank}" for rank in range(1, RANKS + 1)]
    text = f"How well a region's categories rank. {source}"
    _by_column(report, results, "profile", ranks, "Profile NDCG", text)
    text = f"How well the differences between two overlapping regions rank. {source}"
    _by_column(report, results, "difference", ranks, "Difference NDCG", text)


def place_labels(report: Report, results: Results, subdivided: str) -> None:
    """Add the k-NN tests at each k: of labels, and of the categories within ``subdivided``."""
    ks = [f"k={k}" for k in KS]
    text = (
        "The share of held-out places (30%) whose nearest places vote for their label. "
        "A category gives it away."
    )
    _by_column(report, results, "category", ks, "Place category", text)
    text = (
        "The same for the categories within one label: "
        f"{subdivided} if there is such a label, else the largest."
    )
    _by_column(report, results, "subcategory", ks, "Place subcategory", text)


def _by_column(
    report: Report, results: Results, test: str, columns: list[str], title: str, text: str
) -> None:
    """Add a test whose items have a value in each of some columns."""
    rows = []
    for measure, by_method in results.items():
        if measure.test != test:
            continue
        for method, values in by_method.items():
            means = dict(zip(columns, values.mean(axis=(0, 1)), strict=True))
            overall = _mean_and_spread(values, "mean")
            rows.append({"method": method, "setting": measure.setting, **means, **overall})
    if rows:
        report.add(title, f"{text} {_SPREAD}", pd.DataFrame(rows))


def affinity(report: Report, results: Results) -> None:
    """Add the histogram of how many of a region's nearest are its neighbours on the ground."""
    if _AFFINITY not in results:
        return
    shares = {method: values.mean(axis=(0, 1)) for method, values in results[_AFFINITY].items()}
    counts = [str(count) for count in range(NEAREST_REGIONS + 1)]
    table = pd.DataFrame(shares, index=counts)
    figure, [axes] = plots.new_figure()
    table.plot.bar(ax=axes, rot=0, color=_colours(results, shares), width=0.8)
    axes.set(xlabel="of the four nearest, how many overlap or touch", ylabel="share of regions")
    text = (
        "The share of regions by how many of their four nearest, in the shared space, "
        "overlap or touch them."
    )
    report.add("Affinity", text, table.T.rename_axis("method").reset_index(), figure)


def popularity(report: Report, results: Results) -> None:
    """Add the errors of each way to predict check-ins."""
    rows = []
    for measure, by_method in results.items():
        if measure.regression is None:
            continue
        for method, errors in by_method.items():
            mae = _mean_and_spread(errors, "mae")
            rmse = float(np.sqrt(np.mean(errors**2)))
            rows.append({"method": method, **measure.regression._asdict(), **mae, "rmse": rmse})
    if not rows:
        return
    text = (
        "A region's check-ins, predicted from its exported vector in five folds. Overlapping "
        "regions leak across random folds; spatial folds keep what touches a test region out of "
        "training, where enough is left. "
        f"Day is 06:00 to 18:00, and needs a visit log and texts with times. {_SPREAD}"
    )
    report.add("Popularity", text, pd.DataFrame(rows))


def amounts(report: Report, table: pd.DataFrame) -> None:
    """Add whether less text finds the same regions, from the table of ``amounts.by_amount``."""
    if table.empty:
        return
    rows = []
    for amount, findings in table.groupby("text", sort=False):
        share, low, high = mean_interval(findings["as_with_all"].to_numpy(float))
        rows.append({"text": amount, "same_region": share, "low": low, "high": high})
    text = (
        "For each landmark and layer, the region where its tf-idf is highest, from the first "
        "month of texts, the first six, and all. "
        "This is the share of those that are the same region as with all the texts."
    )
    report.add("Amount of text", text, pd.DataFrame(rows))
    report.add("Landmarks", "The regions behind the last table.", table)


def layouts(report: Report, outcomes: list[Outcome], test: str) -> None:
    """Add each method's t-SNE for a test of places, with the commonest labels in colour."""
    tables = {}
    for outcome in outcomes:
        if test in outcome.layouts:
            tables[outcome.method] = outcome.layouts[test]
    if not tables:
        return

    # Every method has laid out the same places.
    labels = next(iter(tables.values()))["label"]
    colours = dict(zip(labels.value_counts().index, plots.COLOURS, strict=False))
    panels_down = math.ceil(len(tables) / _PANELS_ACROSS)
    height = 4 * panels_down + 0.9  # The legend needs a strip at the bottom.
    figure, panels = plots.new_figure(_PANELS_ACROSS, panels_down, width=9, height=height)
    for axes in panels:
        axes.set_axis_off()

    dots = {}
    for axes, (method, table) in zip(panels, tables.items(), strict=False):
        rare = table[~table["label"].isin(list(colours))]
        axes.scatter(rare["x"], rare["y"], s=6, c=_GREY, linewidths=0)
        for label, colour in colours.items():
            places = table[table["label"] == label]
            dots[label] = axes.scatter(places["x"], places["y"], s=9, c=colour, linewidths=0)
        axes.set_title(method)
    figure.legend(
        list(dots.values()),
        [plots.literal(label[:_LONGEST_LABEL]) for label in dots],
        loc="outside lower center",
        ncols=4,
        markerscale=2,
        frameon=False,
        fontsize=9,
    )
    text = "A sample of the places' vectors in two dimensions, coloured by their label."
    report.add(f"t-SNE by {test}", text, figure=figure)
