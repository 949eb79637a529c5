"""The outcomes of guides' trials, as the tables and plots of a report.

A function that takes a report adds sections to it. Outcomes come by the names of their methods,
and ``k`` is the length of a list.
"""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from placelore.experiments import plots
from placelore.experiments.guide.trials import DEPTH, SAMPLE_USERS, Outcome
from placelore.experiments.report import Report
from placelore.experiments.verdicts import NOT_JUDGED, Contest, best_first
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import ranked
from placelore.metrics import ranking
from placelore.metrics.intervals import mean_interval

Row = dict[str, str | float]  # A row of a table, by its columns.

_COMMONEST = 10  # So many categories and places are named for each method.
_SHORT_LIST = 5  # Papers often give their figures for lists of this length.
_LIST_LENGTHS = (1, 5, 10, 20, 30, DEPTH)
# Users are grouped by how many of their places were known. Each band starts at its number. A
# spreadsheet would take a name such as 4-10 for a date.
_HISTORY_BANDS = {
    "0": 0,
    "1 to 3": 1,
    "4 to 10": 4,
    "11 to 30": 11,
    "31 to 100": 31,
    "over 100": 101,
}
# What a curve is drawn along, by its column.
_AXIS_LABELS = {
    "places_known": "places known of the user",
    "k": "length of the list",
    "share": "share of the log to learn from",
    "dim": "length of the factors",
    "epoch": "epoch",
}


def with_interval(name: str, values: np.ndarray) -> dict[str, float]:
    """Return three cells of a table: the mean as ``name``, and the ends of its interval."""
    mean, low, high = mean_interval(values)
    return {name: mean, f"{name}_low": low, f"{name}_high": high}


def precision_and_recall(
    outcome: Outcome, k: int, among: np.ndarray | None = None
) -> dict[str, float]:
    """Return the cells of both measures, over all tested users or those that ``among`` marks."""
    precision = outcome.hits.precision(k)
    recall = outcome.hits.recall(k)
    if among is not None:
        precision = precision[among]
        recall = recall[among]
    return with_interval("precision", precision) | with_interval("recall", recall)


def summary(
    report: Report,
    outcomes: dict[str, Outcome],
    barred: Collection[str],
    data: Interactions,
    k: int,
    protocol: str,
) -> None:
    """Give the verdict, and add the headline table.

    Args:
        report: What to add to.
        outcomes: Those of thorough trials, and of the user's lists.
        barred: Those that may have seen the answers. They are not judged, and come last.
        data: What the methods learnt from.
        k: The length of a list.
        protocol: Some sentences on what was tested.
    """
    headline = f"precision@{k}"
    precisions = {method: outcome.hits.precision(k) for method, outcome in outcomes.items()}
    question = f"Whose lists of {k} hold the most places that people really went to?"
    standings = report.judge(Contest(headline, question, "users"), precisions, barred)
    by_precision = best_first({method: values.mean() for method, values in precisions.items()})
    in_order = sorted(by_precision, key=lambda method: method in barred)

    rows = []
    for method in in_order:
        measures = _measures(outcomes[method], k)
        precision, low, high = mean_interval(measures[headline])
        row: Row = {"method": method, headline: precision, "low": low, "high": high}
        for name in (f"recall@{k}", f"ndcg@{k}", f"map@{k}", "map"):
            row[name] = float(measures[name].mean())
        row |= _variety(outcomes[method].shown, data)
        rows.append(row | {"standing": standings[method]})

    table = pd.DataFrame(rows)
    figure, [axes] = plots.new_figure(height=1 + 0.35 * len(table))
    plots.method_bars(axes, table, headline, report.colour)
    axes.set(xlabel=f"{headline}, with its 95% interval")
    user_count = len(outcomes[in_order[0]].users)
    text = (
        "Some visits were hidden, and each method made lists from the rest. The more hidden "
        f"places a list holds, the better it is. {protocol} Figures are means over "
        f"{user_count:,} users."
    )
    if user_count > SAMPLE_USERS:
        text += f" Plain MAP is over {SAMPLE_USERS:,} of them."
    report.add("Summary", text, table, figure)
    report.brief_columns = ["method", headline, "low", "high", f"recall@{k}", "standing"]


def intervals(report: Report, outcomes: dict[str, Outcome], k: int) -> None:
    """Add every measure with its interval, and each method's gap to the first of the summary."""
    in_order = report.summary["method"].tolist()
    first = in_order[0]
    rows = []
    for method in in_order:
        measures = _measures(outcomes[method], k)
        gaps = outcomes[method].hits.precision(k) - outcomes[first].hits.precision(k)
        measures[f"precision@{k} less that of {first}"] = gaps
        for name, values in measures.items():
            rows.append({"method": method, "measure": name, **mean_interval(values)._asdict()})
    text = (
        "Every measure with its 95% interval. "
        "Where that of a difference holds zero, the two may be equal."
    )
    report.add("Intervals", text, pd.DataFrame(rows))


def _measures(outcome: Outcome, k: int) -> dict[str, np.ndarray]:
    """Return each measure's value for each user, from a thorough trial."""
    hits = outcome.hits
    assert outcome.full_ranking is not None
    return {
        f"precision@{k}": hits.precision(k),
        f"recall@{k}": hits.recall(k),
        f"ndcg@{k}": hits.ndcg(k),
        f"map@{k}": hits.average_precision(k),
        "map": outcome.full_ranking.average_precision(),
        f"precision@{_SHORT_LIST}": hits.precision(_SHORT_LIST),
        f"recall@{_SHORT_LIST}": hits.recall(_SHORT_LIST),
    }


def _variety(shown: np.ndarray, data: Interactions) -> Row:
    """Measure how widely a method's lists spread over the places."""
    slots_of_commonest = np.sort(np.bincount(shown))[-_COMMONEST:].sum()
    return {
        "coverage": ranking.coverage(shown, data.n_places),
        "novelty": ranking.novelty(shown, data.visitors, data.n_users),
        "top_ten_share": slots_of_commonest / max(len(shown), 1),
    }


def contents(report: Report, outcomes: dict[str, Outcome], data: Interactions) -> None:
    """Add what fills the lists: the commonest categories and places."""
    categories = []
    places = []
    for method, outcome in outcomes.items():
        for category, share in _commonest_categories(outcome.shown, data):
            categories.append({"method": method, "category": category, "share": share})
        commonest = _commonest_places(outcome, data)
        commonest.insert(0, "method", method)
        places.append(commonest)
    if categories:
        text = (
            "The commonest categories in each method's lists, and their share of all the entries."
        )
        report.add("Categories", text, pd.DataFrame(categories))
    text = "The places that each method puts in the most lists."
    report.add("Common places", text, pd.concat(places, ignore_index=True))


def _commonest_categories(shown: np.ndarray, data: Interactions) -> Iterator[tuple[str, float]]:
    """Yield categories with their shares of the slots. A place with several splits its slot."""
    names = data.places.category_names
    codes, categories_of_place = data.places.categories.gather(shown)
    weights = 1 / categories_of_place.repeat(categories_of_place)
    shares = np.bincount(codes, weights, len(names)) / max(len(shown), 1)
    for code in ranked(shares, _COMMONEST):
        if shares[code]:
            yield names[code], float(shares[code])


def _commonest_places(outcome: Outcome, data: Interactions) -> pd.DataFrame:
    list_counts = np.bincount(outcome.shown, minlength=data.n_places)
    list_counts[data.places.homes] = 0  # A report may be shared, so it names no home.
    shares = list_counts / len(outcome.users)
    listed_count = int(np.count_nonzero(shares))
    commonest = ranked(shares, min(_COMMONEST, listed_count))
    table = data.places.table.iloc[commonest][["place_id", "name", "category"]]
    return table.assign(share_of_lists=shares[commonest])


def curves(report: Report, title: str, text: str, rows: list[Row], along: str) -> None:
    """Add a table, and plot each method's precision and any recall against the column ``along``."""
    if not rows:
        return
    table = pd.DataFrame(rows)
    measures = [name for name in ("precision", "recall") if name in table]
    figure, panels = plots.new_figure(columns=len(measures), height=4)
    standings = report.summary.set_index("method")["standing"]
    lines = {}
    for axes, measure in zip(panels, measures, strict=True):
        for method, curve in table.groupby("method", sort=False):
            colour = report.colour(str(method))
            low = curve[f"{measure}_low"]
            high = curve[f"{measure}_high"]
            style = "o:" if standings[method] == NOT_JUDGED else "o-"
            [line] = axes.plot(curve[along], curve[measure], style, markersize=3, color=colour)
            axes.fill_between(curve[along], low, high, color=colour, alpha=0.1, linewidth=0)
            lines[str(method)] = line
        axes.set(xlabel=_AXIS_LABELS[along], ylabel=measure)
        axes.set_ylim(bottom=0)
        axes.tick_params(labelsize=8)
    labels = [plots.method_label(method, standings[method]) for method in lines]
    plots.legend_below(figure, lines.values(), labels)
    report.add(title, f"{text} Bands are 95% intervals.", table, figure)


def by_history(
    report: Report, outcomes: dict[str, Outcome], places_known: np.ndarray, k: int
) -> None:
    """Add the accuracy by how many places of each user the methods learnt from."""
    band_starts = list(_HISTORY_BANDS.values())
    rows: list[Row] = []
    for method, outcome in outcomes.items():
        bands = np.searchsorted(band_starts, places_known[outcome.users], "right") - 1
        for band, name in enumerate(_HISTORY_BANDS):
            in_band = bands == band
            users = int(in_band.sum())
            if users:
                accuracy = precision_and_recall(outcome, k, among=in_band)
                rows.append({"method": method, "places_known": name, "users": users, **accuracy})
    text = f"How good the lists of {k} are, by how many of the user's places the method knew."
    curves(report, "History", text, rows, along="places_known")


def by_list_length(report: Report, outcomes: dict[str, Outcome]) -> None:
    """Add the accuracy of shorter and longer lists."""
    rows: list[Row] = []
    for method, outcome in outcomes.items():
        for k in _LIST_LENGTHS:
            rows.append({"method": method, "k": k, **precision_and_recall(outcome, k)})
    text = "How good the lists are, by their length k. Longer ones find more, less precisely."
    curves(report, "List length", text, rows, along="k")


def unvisited(report: Report, outcomes: dict[str, Outcome], k: int) -> None:
    """Add the recall of places that nobody had visited, if the test has any."""
    rows = []
    for method, outcome in outcomes.items():
        if outcome.unvisited is None:
            continue
        in_usual_list, in_own_list = outcome.unvisited
        rows.append(
            {
                "method": method,
                "users": len(in_usual_list.relevant),
                **with_interval("recall", in_usual_list.recall(k)),
                **with_interval("recall_among_them", in_own_list.recall(k)),
            }
        )
    if rows:
        text = (
            "Some hidden places had no visit to learn from, as a new place has none. The first "
            f"recall is the share of them that the usual list of {k} finds. The recall among them "
            "is that of a list of such places alone."
        )
        report.add("Unvisited places", text, pd.DataFrame(rows))


def repeats(report: Report, runs: dict[str, list[Outcome]], k: int, varied: str) -> None:
    """Add how much each method's runs differ. ``varied`` says what changed between them."""
    rows = []
    for method, outcomes in runs.items():
        by_run = pd.DataFrame([_mean_accuracy(outcome, k) for outcome in outcomes])
        for name, means in by_run.items():
            rows.append(
                {"method": method, "measure": name, "mean": means.mean(), "sd": means.std()}
            )
    text = f"How much luck matters: the mean and the standard deviation (sd) over {varied}."
    report.add("Repeats", text, pd.DataFrame(rows))


def _mean_accuracy(outcome: Outcome, k: int) -> dict[str, float]:
    means = {}
    for length in (k, _SHORT_LIST):
        means[f"precision@{length}"] = outcome.hits.precision(length).mean()
        means[f"recall@{length}"] = outcome.hits.recall(length).mean()
    return means


def ablation(report: Report, complete: Outcome, ablated: dict[str, Outcome], k: int) -> None:
    """Add what is lost without each part. ``ablated`` has the outcomes by what they lack."""
    complete_ndcg = complete.hits.ndcg(DEPTH)
    rows = []
    for part, outcome in {"nothing": complete, **ablated}.items():
        ndcg = outcome.hits.ndcg(DEPTH)
        rows.append(
            {
                "without": part,
                "precision": outcome.hits.precision(k).mean(),
                "ndcg": ndcg.mean(),
                **with_interval("ndcg_change", ndcg - complete_ndcg),
            }
        )
    text = (
        "The default method without one input or one of its parts, to see what each adds. The "
        f"measures are precision@{k}, and NDCG@{DEPTH}, which is steadier. A part helps if the "
        "whole interval of the change is below zero. Among the parts, the ranker puts the "
        "candidates in order, alike suggests places that share visitors with the user's own, "
        "peers those of like users, and taste those that suit the user's factors."
    )
    report.add("Ablation", text, pd.DataFrame(rows))
