"""The outcomes of guides' trials, as the tables and plots of a report.

A function that takes a report adds sections to it. Outcomes come by the names of their methods,
and ``k`` is the length of a list.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from placelore.experiments import plots
from placelore.experiments.guide.trials import DEPTH, SAMPLE_USERS, Outcome
from placelore.experiments.report import Report
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import ranked
from placelore.metrics import ranking
from placelore.metrics.intervals import mean_interval

Row = dict[str, str | float]  # A row of a table, by its columns.

_COMMONEST = 10  # So many categories and places are named for each method.
_SHORT_LIST = 5  # Papers often give their figures for lists of this length.
_LIST_LENGTHS = (1, 5, 10, 20, 30, DEPTH)
# Users are grouped by how many of their places were known. Each band starts at its number.
_HISTORY_BANDS = {"0": 0, "1-3": 1, "4-10": 4, "11-30": 11, "31-100": 31, "over 100": 101}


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
    report: Report, outcomes: dict[str, Outcome], data: Interactions, k: int, protocol: str
) -> None:
    """Name the winner, and add the headline table and every measure with its interval.

    The ``protocol`` is some sentences on what was tested.
    """
    headline = f"precision@{k}"
    precisions = {method: outcome.hits.precision(k) for method, outcome in outcomes.items()}
    best_first = sorted(outcomes, key=lambda method: -precisions[method].mean())
    best = best_first[0]
    report.contest(headline, precisions, "users")

    rows = []
    details = []
    for method in best_first:
        measures = _measures(outcomes[method], k)
        measures[f"{headline} less that of {best}"] = precisions[method] - precisions[best]
        intervals = {name: mean_interval(values) for name, values in measures.items()}
        for name, interval in intervals.items():
            details.append({"method": method, "measure": name, **interval._asdict()})

        precision, low, high = intervals[headline]
        row: Row = {"method": method, headline: precision, "low": low, "high": high}
        for name in (f"recall@{k}", f"ndcg@{k}", f"map@{k}", "map"):
            row[name] = intervals[name].value
        rows.append(row | _variety(outcomes[method].shown, data))

    table = pd.DataFrame(rows)
    figure, [axes] = plots.new_figure(height=1 + 0.35 * len(table))
    plots.method_bars(axes, table, headline)
    axes.set(xlabel=headline)
    text = (
        f"{protocol} Figures are means over {len(outcomes[best].users):,} users; low and high "
        "bound the 95% bootstrap interval of the precision. "
        f"map is over the ranking of every place, for up to {SAMPLE_USERS:,} users. "
        "Coverage is the share of places in anyone's list; novelty is in bits, higher for less "
        "visited places. top_ten_share is the share of all slots that the ten commonest places "
        "take."
    )
    report.add("Summary", text, table, figure)
    text = (
        "Every measure with its 95% interval. "
        "Where that of a difference holds zero, the two may be equal."
    )
    report.add("Intervals", text, pd.DataFrame(details))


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
        text = "The share of the lists' slots that each method gives to its commonest categories."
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
    figure, panels = plots.new_figure(columns=len(measures))
    for axes, measure in zip(panels, measures, strict=True):
        for method, curve in table.groupby("method", sort=False):
            low = curve[f"{measure}_low"]
            high = curve[f"{measure}_high"]
            axes.plot(curve[along], curve[measure], marker="o", markersize=3, label=method)
            axes.fill_between(curve[along], low, high, alpha=0.12)
        axes.set(xlabel=along.replace("_", " "), ylabel=measure)
    panels[0].legend(fontsize=8)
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
    text = f"The lists of {k}, by how many places of the user the method knew."
    curves(report, "History", text, rows, along="places_known")


def by_list_length(report: Report, outcomes: dict[str, Outcome]) -> None:
    """Add the accuracy of shorter and longer lists."""
    rows: list[Row] = []
    for method, outcome in outcomes.items():
        for k in _LIST_LENGTHS:
            rows.append({"method": method, "k": k, **precision_and_recall(outcome, k)})
    curves(report, "List length", "Longer lists find more, less precisely.", rows, along="k")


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
            f"Recall@{k} of test places that had no training visit: "
            "in the usual list, and in a list of such places."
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
    text = f"The mean and the standard deviation over {varied}."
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
        f"The default method without one input or one source of evidence: precision@{k}, and "
        f"NDCG@{DEPTH}, which is steadier, with the 95% interval of its change."
    )
    report.add("Ablation", text, pd.DataFrame(rows))
