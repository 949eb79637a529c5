"""Telling which sort of answer a table is, and the looks of the simpler sorts.

A sort is known by its columns, so an answer from a CSV file, or from an earlier release, is drawn
too. What only a context could say is then left out.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from placelore.inputs.tables.shown import Shown
from placelore.text import capitalised
from placelore.web.answers import outings, walks
from placelore.web.answers.look import Look, Measure, dotted, worded
from placelore.web.layer_data import PALETTE, type_colours

MOST_PINS = 1000
_DEVIATIONS = (0, 1, 2, 3, 4)  # A fixed scale, so that the largest of small changes looks small.
_SCORES = (0, 0.25, 0.5, 0.75, 1)
_HIGHEST_SCORE = 1.001  # A cosine may be rounded to a little over 1.
_COMPLETE_SORTS = ("table", "sites", "tour", "recommended")  # They take no further measures.
# The columns of answers that a list's remarks give, or that are of no use as a measure.
_EXPLAINED = {
    *("rank", "name", "category", "region", "label", "words", "match", "thin", "atypical", "edge"),
    *("predicted", "low", "high", "extrapolated", "demand", "unreachable", "before", "after"),
    *("expected_opened", "expected_closed", "openings", "closures", "shift"),
}
_THIN = "Thin: little to go on"


def look_of(table: Shown) -> Look:
    """Return the look of the table's sort, with any answers or columns that were joined to it."""
    first, *others = _sorts_of(table)
    look = first(table)
    if look.sort not in _COMPLETE_SORTS:
        measures = {measure.name: measure for measure in look.measures}
        for other in others:
            for measure in other(table).measures:
                if other is not _own_rows or measure.name not in _EXPLAINED:
                    measures.setdefault(measure.name, measure)
        look = replace(look, measures=list(measures.values()))
    return replace(look, numbers=None) if len(table) > MOST_PINS else look


def _sorts_of(table: Shown) -> list[Callable[[Shown], Look]]:
    """List the sorts that the table fits. The last is that of any table."""
    # An answer of annotate holds the user's columns, which may be those of any other sort.
    if table.context.query == "annotate":
        return [_own_rows]
    sorts = [
        (("rank", "reach_m", "lat", "lon"), walks.sites),
        (("minutes", "share_within", "beyond"), walks.access),
        (("stop", "place_id", "walk_min"), outings.tour),
        (("rank", "user_id", "place_id"), outings.recommended),
        (("predicted", "actual", "low", "high"), _prediction),
        (("cluster", "label"), _types),
        (("excess", "opened", "closed"), _turnover),
        (("rank", "change", "words"), _drift),
        (("place_id", "event", "group"), _events),
        (("rank", "score"), _matches),
    ]
    fitting = [look for columns, look in sorts if table.has(*columns)]
    # A user's own table may well have the columns of these two sorts.
    if _types in fitting and not _labels_name_clusters(table):
        fitting.remove(_types)
    if _matches in fitting and (table.numbers("score") > _HIGHEST_SCORE).any():
        fitting.remove(_matches)
    return [*fitting, _own_rows]


def _labels_name_clusters(table: Shown) -> bool:
    """Whether the clusters are numbered, and each has only one label."""
    labels = table.texts("label").groupby(table.numbers("cluster")).nunique()
    return len(labels) > 0 and labels.max() == 1


def _prediction(table: Shown) -> Look:
    column = table.constant("column")
    predicted = table.numbers("predicted")
    actual = table.numbers("actual")
    what = column.replace("_", " ") or "value"
    interval = worded("80% interval {} to {}", table.numbers("low"), table.numbers("high"))
    return Look(
        "prediction",
        f"Predicted {what}" if column else "",
        [
            Measure(column or "predicted", f"Predicted {what}", predicted),
            Measure("actual", f"Actual {what}", actual, blank="Not known"),
            Measure(
                "difference",
                f"Actual {what}, less the prediction",
                actual - predicted,
                "Each was predicted with its own value hidden.",
                middle=0,
                blank="Not known",
            ),
        ],
        remarks=[dotted(interval, worded("actual {}", actual))],
        doubtful=table.flags("extrapolated"),
        doubt="Extrapolated: no test speaks for it",
    )


def _types(table: Shown) -> Look:
    are_districts = table.context.query == "districts"
    title = "Districts" if are_districts else "Types of area"
    clusters = pd.Series(table.numbers("cluster"))
    labels = table.texts("label").groupby(clusters).first()
    numbers = [f"{number:g}" for number in labels.index]
    classes = labels.tolist()
    if are_districts:
        classes = [f"{number}. {label}" for number, label in zip(numbers, classes, strict=True)]
    measure = Measure(
        "cluster",
        title,
        clusters.rank(method="dense").to_numpy() - 1,
        classes=classes,
        colours=type_colours(labels.tolist()) if len(labels) <= len(PALETTE) else (),
        details=[table.context.labels.get(number, "") for number in numbers],
    )
    fit = Measure("fit", "Fit to its type", table.numbers("fit"), "1 is just like the others.")
    remarks = np.where(table.flags("atypical"), "a poor fit", "").tolist()
    return Look("clusters", title, [measure, fit], [remarks], outlined=are_districts)


def _turnover(table: Shown) -> Look:
    opened = table.numbers("opened")
    closed = table.numbers("closed")
    about = "In standard deviations above what the rest of the city would lead one to expect."
    verdicts = ["Changed by more than chance", "No more than chance"]
    is_changed = table.flags("changed")
    measures = [
        Measure(
            "excess", "Change beyond chance", table.numbers("excess"), about, stops=_DEVIATIONS
        ),
        Measure("changed", "Verdict", np.where(is_changed, 0.0, 1.0), classes=verdicts),
        Measure("net", "Places opened, less those closed", opened - closed, middle=0),
        Measure("opened", "Places opened", opened, "Some may only be newly mapped."),
        Measure("closed", "Places closed", closed),
        Measure("change", "Shift in the mix of places", table.numbers("change"), unit="%"),
    ]
    counts = worded("{} opened, {} closed", opened, closed)
    verdict = np.where(is_changed, "more than chance", "")
    remarks = [dotted(counts, verdict), table.texts("shift").tolist()]
    return Look("changes", "Changes", measures, remarks)


def _drift(table: Shown) -> Look:
    about = "From 0, for none, to 1."
    measure = Measure("change", "Change of character", table.numbers("change"), about)
    return Look("changes", "Changes", [measure], [table.texts("words").tolist()])


def _events(table: Shown) -> Look:
    events = table.texts("event").map({"opened": 0, "closed": 1}).to_numpy(float, na_value=np.nan)
    colours = [PALETTE.index("orange"), PALETTE.index("purple")]
    title = "Places that opened or closed"
    classes = ["Opened", "Closed"]
    measure = Measure("event", "Opened or closed", events, classes=classes, colours=colours)
    names = outings.place_names(table)
    return Look("changes", title, [measure], [outings.kinds(table)], names=names)


def _matches(table: Shown) -> Look:
    """The look of a ranking, such as those of ``similar`` and ``search``."""
    subject = table.context.subject
    titles = {"similar": f"Like {subject}", "search": f"Best for “{subject}”"}
    title = titles.get(table.context.query, "")
    about = "A score is at most 1." if title else ""
    scores = table.numbers("score")
    # These are all of the best, so even the last of them must not look poor.
    stops = _SCORES if title and (scores >= 0).all() else ()
    score = Measure("score", title or "Score", scores, about, stops=stops)
    return Look(
        "matches",
        title,
        [score],
        [dotted(outings.kinds(table), table.texts("words")), table.texts("reason").tolist()],
        key="By rank",
        numbers=outings.numerals(table, "rank"),
        names=outings.place_names(table) if title else (),
        doubtful=table.flags("thin"),
        doubt=_THIN,
        personal=table.has("user_id"),
    )


def _own_rows(table: Shown) -> Look:
    """The look of any other table: its amounts, and then the columns that sort it into classes."""
    categories = table.context.labels if table.context.query == "annotate" else {}
    about = f"Its share within {table.context.subject}, against its share of the city."
    scores = [
        Measure(column, f"{category} nearby", table.numbers(column), about, "×", middle=1)
        for column, category in categories.items()
    ]
    amounts = [_amount(table, column) for column in table.amounts if column not in categories]
    classes = [
        measure
        for column in table.cells.columns.difference(table.amounts, sort=False)
        for measure in _classes(table, column, _title(column))
    ]
    remarks = [table.texts("region_name").tolist()] if categories else []
    return Look("table", measures=[*scores, *amounts, *classes], remarks=remarks)


def _amount(table: Shown, column: str) -> Measure:
    values = table.numbers(column)
    has_both_signs = (values < 0).any() and (values > 0).any()
    return Measure(column, _title(column), values, middle=0 if has_both_signs else None)


def _classes(table: Shown, column: str, title: str) -> list[Measure]:
    """Return a measure if the column has a few values that recur, and else none."""
    texts = table.texts(column).str.strip().replace({"True": "Yes", "False": "No"})
    # A class that was typed in several ways is one class, under its commonest spelling.
    keys = texts.str.normalize("NFKC").str.casefold().str.removesuffix(".")
    counts = keys[keys != ""].value_counts()
    if not 1 < len(counts) <= len(PALETTE) or counts.max() == 1:
        return []
    numbers = counts.index.get_indexer(keys)
    values = np.where(numbers < 0, np.nan, numbers)
    spellings = [texts[keys == key].value_counts().index[0] for key in counts.index]
    return [Measure(column, title, values, classes=spellings)]


def _title(column: str) -> str:
    return capitalised(column.replace("_", " "))
