"""The outcomes of atlases' trials, as the tables and plots of a report.

Each public function but ``collected`` adds sections to a report, if there are results for them.
"""

import math
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from placelore.experiments import plots
from placelore.experiments.atlas.neighbours import KS, NEAREST_REGIONS
from placelore.experiments.atlas.popularity import ALL_HOURS, Regression
from placelore.experiments.atlas.trials import ALL_INPUTS, NO_CATEGORY, Measure, Outcome
from placelore.experiments.report import Report
from placelore.experiments.terms import AFFINITY
from placelore.experiments.verdicts import Contest, Verdict, in_words
from placelore.metrics.intervals import mean_interval
from placelore.metrics.profiles import MIN_PLACES, RANKS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# For each measure and then each method, an array of seeds × items, or of seeds × items × columns.
Results = dict[Measure, dict[str, np.ndarray]]

_AFFINITY = Measure("affinity")
_PANELS_ACROSS = 2
_GREY = "#dddddd"
# Thousands of dots take less room as pixels than as shapes.
_DOTS: dict[str, Any] = {"linewidths": 0, "rasterized": True}
_BLUES = ("#d6e6f4", "#9ecae1", "#5ba3d0", "#2171b5", "#08306b")  # For none to four that touch.
_NO_CONTEST = Verdict(
    "Which method describes this city best?",
    "No winner could be measured.",
    "No test had enough true answers to mark the methods by. They come from --label with a column "
    "of the places' true groups, --ratings with your own, or --popularity with check-ins.",
)


def _forest_errors(folds: str) -> Measure:
    regression = Regression(ALL_HOURS, ALL_HOURS, "random forest", folds)
    return Measure("popularity", regression=regression)


# The measures of the summary on which a winner is named.
_CONTESTS = {
    Measure("profile"): Contest(
        "profile NDCG", "Which method best says what a region is known for?", "regions"
    ),
    Measure("difference"): Contest(
        "difference NDCG", "Which best says how two regions differ?", "pairs of regions"
    ),
    Measure("category"): Contest(
        "place k-NN", "Which best puts places of one kind together?", "places"
    ),
    Measure("category", NO_CATEGORY): Contest(
        "place k-NN, category withheld",
        "Which does that best without being told the places' categories?",
        "places",
    ),
    _forest_errors("random"): Contest(
        "popularity MAE",
        "Which predicts a region's check-ins with the least error?",
        "regions",
        lower_wins=True,
    ),
    _forest_errors("spatial"): Contest(
        "popularity MAE, spatial folds",
        "Which does so in a part of town whose check-ins are all unknown?",
        "regions",
        lower_wins=True,
    ),
}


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


def summary(
    report: Report, results: Results, remarks: list[str], saw_visits: Collection[str]
) -> None:
    """Give the verdicts, and add the headline measures of every method that can answer them.

    The methods that ``saw_visits`` are not judged on predicting check-ins.
    """
    rows = []
    for measure, contest in _CONTESTS.items():
        if measure not in results:
            continue
        by_method = results[measure]
        tables = {method: _by_seed_and_item(values) for method, values in by_method.items()}
        barred = saw_visits if measure.test == "popularity" else ()
        standings = report.judge(contest, tables, barred)
        for method, values in by_method.items():
            rows.append(_summary_row(contest.measure, method, values, standings[method]))
    figure = None
    if rows:
        figure = _summary_figure(report, pd.DataFrame(rows))
    else:
        report.verdicts.append(_NO_CONTEST)
    if saw_visits and any(measure.test == "popularity" for measure in results):
        report.verdicts.append(_against_visits(saw_visits))

    notes = list(remarks)
    if _AFFINITY in results:
        notes.append(f"{AFFINITY.name}: {AFFINITY.meaning}")
        for method, values in results[_AFFINITY].items():
            all_touch = values[..., NEAREST_REGIONS]
            rows.append(_summary_row("affinity", method, all_touch, standing=""))

    columns = ["measure", "method", "value", "low", "high", "seed_sd", "standing"]
    table = pd.DataFrame(rows, columns=columns)
    table.attrs["notes"] = notes
    text = (
        "Each method described the same regions and places by vectors, which were then put to "
        "each test that the inputs allow. A method that cannot take a test has no row for it."
    )
    report.add("Summary", " ".join([text, *remarks]), table, figure)


def _summary_row(
    measure: str, method: str, values: np.ndarray, standing: str
) -> dict[str, str | float]:
    figures = _mean_and_spread(values, "value")
    return {"measure": measure, "method": method, **figures, "standing": standing}


def _against_visits(methods: Collection[str]) -> Verdict:
    return Verdict(
        "Was the test of popularity fair to all?",
        f"No verdict on popularity for {in_words(list(methods))}.",
        "A method that learns from people's visits may have seen the very check-ins that it is "
        "asked to predict. To get a verdict, leave out --visits, and any --edges from people.",
    )


def _summary_figure(report: Report, table: pd.DataFrame) -> "Figure":
    """Draw a panel for each contest, with a bar for each method."""
    by_measure = table.groupby("measure", sort=False)
    most_bars = by_measure.size().max()
    panels_down = math.ceil(len(by_measure) / _PANELS_ACROSS)
    panel_height = 1.1 + 0.22 * most_bars
    figure, panels = plots.new_figure(
        _PANELS_ACROSS, panels_down, height=panels_down * panel_height
    )
    contests = {contest.measure: contest for contest in _CONTESTS.values()}
    for axes, (measure, rows) in zip(panels, by_measure, strict=False):
        plots.method_bars(axes, rows, "value", report.colour)
        axes.set_ylim(most_bars - 0.5, -0.5)  # Bars are as thick in every panel.
        if contests[str(measure)].lower_wins:
            axes.set(xlabel="lower is better")
        else:
            axes.set(xlim=(0, 1), xlabel="higher is better")
        axes.xaxis.label.set_fontsize(8)
        axes.tick_params(labelsize=9)
        axes.set_title(str(measure), fontsize=10, fontweight="bold")
    for axes in panels[len(by_measure) :]:
        axes.set_visible(False)
    return figure


def profiles(report: Report, results: Results, has_ratings: bool) -> None:
    """Add the NDCG of profiles, and of differences between regions, at each rank."""
    if has_ratings:
        truth = "The truth is your ratings."
    else:
        truth = (
            "The truth is derived from the labels of the places, "
            f"in regions that have {MIN_PLACES} or more."
        )
    ranks = [f"ndcg@{rank}" for rank in range(1, RANKS + 1)]
    text = f"How well a method ranks the groups of places that are typical of a region. {truth}"
    _by_column(report, results, "profile", ranks, "Profile NDCG", text)
    text = f"How well it ranks the groups in which two regions differ. {truth}"
    _by_column(report, results, "difference", ranks, "Difference NDCG", text)


def place_labels(report: Report, results: Results, subdivided: str) -> None:
    """Add the k-NN tests at each k: of labels, and of the categories within ``subdivided``."""
    ks = [f"k={k}" for k in KS]
    text = (
        "The place k-NN test, for each number k of neighbours that vote. "
        "Of the labelled places, 70% vote and 30% are guessed."
    )
    _by_column(report, results, "category", ks, "Place category", text)
    text = (
        "The same for the finer categories within one label: "
        f"{subdivided} if there is such a label, or else the largest."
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
    if not rows:
        return
    if any(row["setting"] != ALL_INPUTS for row in rows):
        text += " The setting says which inputs the method was given."
    report.add(title, text, pd.DataFrame(rows))


def affinity(report: Report, results: Results) -> None:
    """Add the histogram of how many of a region's nearest are its neighbours on the ground."""
    if _AFFINITY not in results:
        return
    shares = {method: values.mean(axis=(0, 1)) for method, values in results[_AFFINITY].items()}
    counts = [f"{count} of {NEAREST_REGIONS}" for count in range(NEAREST_REGIONS + 1)]
    table = pd.DataFrame.from_dict(shares, orient="index", columns=counts)
    starts = table.cumsum(axis=1) - table
    figure, [axes] = plots.new_figure(height=1.6 + 0.3 * len(table))
    for count, colour in zip(counts, _BLUES, strict=True):
        axes.barh(table.index, table[count], left=starts[count], color=colour, label=count)
    axes.invert_yaxis()
    axes.set(xlim=(0, 1), xlabel="share of regions")
    title = "how many of the most alike overlap or touch"
    figure.legend(title=title, loc="outside lower center", ncols=len(counts), frameon=False)
    text = (
        "Are the regions that a method finds alike just those next door? For each region, this "
        "takes the four with the most alike vectors, and counts how many of them overlap or touch "
        "it. The table has the share of regions with each count. Its last column is the affinity."
    )
    table.columns = table.columns.str.replace(" ", "_")
    report.add("Affinity", text, table.rename_axis("method").reset_index(), figure)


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
        "How well a region's check-ins can be predicted from its vector. Two standard models are "
        "tried, each of which combines many decision trees. The summary has the random forest."
    )
    if any(row["check_ins_of"] != ALL_HOURS for row in rows):
        text += (
            " The check-ins of the day, from 06:00 to 18:00, and of the night are predicted both "
            "from the vectors of all hours and from those of that period."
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
        "Is a little text enough? Each landmark is put in the region whose texts mention it most, "
        "by tf-idf, from the first month of texts, the first six, and all. "
        "This is the share that come out in the same region as with all the texts."
    )
    report.add("Amount of text", text, pd.DataFrame(rows))
    text = "The region that each amount of text gives for each landmark, in each layer of regions."
    report.add("Landmarks", text, table)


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
    panels_across = min(len(tables), _PANELS_ACROSS)
    figure, panels = plots.new_figure(panels_across, panels_down, width=9, height=height)
    for axes in panels[len(tables) :]:
        axes.set_visible(False)

    dots = {}
    for axes, (method, table) in zip(panels, tables.items(), strict=False):
        rare = table[~table["label"].isin(list(colours))]
        axes.scatter(rare["x"], rare["y"], s=6, c=_GREY, **_DOTS)
        for label, colour in colours.items():
            places = table[table["label"] == label]
            dots[label] = axes.scatter(places["x"], places["y"], s=9, c=colour, **_DOTS)
        axes.set(title=method, xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=_GREY)
    plots.legend_below(figure, dots.values(), map(plots.label, dots))
    text = (
        "Each dot is a place. t-SNE draws places with like vectors close together, and has no "
        f"axes or scale. With a good method, a cluster holds places of one {test}. Any that the "
        "legend does not name are pale grey."
    )
    report.add(f"t-SNE by {test}", text, figure=figure)
