"""Stopping at a table of trips whose flows would be misread.

A *pair* is an origin and a destination, and a *flow* is the number of trips of a pair. A table may
break its flows down into *classes*, such as modes or hours. Classes of a measure are *bands*.
"""

import re
from itertools import takewhile

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.errors import InputError
from placelore.inputs.formats.sheets import is_text
from placelore.inputs.parsing import numbers
from placelore.inputs.parsing.cells import Rows, as_text
from placelore.inputs.parsing.dates import read_times
from placelore.inputs.parsing.figures import figures
from placelore.inputs.parsing.roles import key
from placelore.inputs.reader import Table

ENDS = ("origin", "destination")
TOTAL = (
    r"(?i:(?:grand |sub-?|column |row )?(?:totals?|totale|totaal)(?: general| g[eé]n[eé]ral)?"
    r"(?:[:,].*)?|sum|summe|(?:ins)?gesamt(?:ergebnis)?|zusammen|ensemble|総数|合計|合计"
    r"|all(?: (?:modes|purposes|ages|persons|categories).*)?)"
)

_FEWEST_ROWS = 3  # Fewer rows than this show no pattern.
_MOST_CLASSES = 400  # A column with more values is no breakdown, such as by mode, hour or day.
_MOST_BANDS = 32  # A measure with more values, such as a distance, is not in bands.
_STRAY_REPEATS = 0.02  # This share of a table of flows may repeat a pair, as where zones merged.
_ROUNDING = 0.02  # A published total may differ from the sum of its parts by this share.
_NEARLY_ALL = 0.9
_SHOWN_COLUMNS = 8
_TIME_STEP = np.timedelta64(5, "m")  # Flows are counted in spans that start on a multiple of this.
# Only a table of single trips has these headers.
_OF_ONE_TRIP = re.compile("(trip|ride|rental|journey|bike|taxi)id|.*(pickup|dropoff)datetime")
# A word of its header may say that a column's numbers are flows, codes, or measures of a trip.
_FLOW = re.compile(
    r"(?i)trips|journeys|count(?![ry])|flow|commut|ride[rs]|passengers|people|persons"
)
_CODE = re.compile("id|key|code|index|unnamed|row|zip|zipcode|postcode|tract")
_MEASURE = re.compile(
    "time|duration|tripduration|seconds|minutes|distance|length|km|miles|speed"
    "|fare|price|cost|tips?|lat|latitude|lon|lng|longitude|x|y"
)
# These say what a column holds only at the end of its header: `start_day`, but not `day_total`.
_CLASS = re.compile("year|month|week|day|weekday|hour|date|createdate|birthyear|age|gender")


def refuse_merged_cells(table: Table, end: str, first_cells: pd.Series) -> None:
    """Stop at an end that is written only in the first of its rows, as a pivot table has it."""
    filled = first_cells[first_cells != ""]
    is_mostly_blank = 1 < len(filled) <= len(first_cells) / 2
    has_position = f"{end}_lat" in table.columns
    if is_mostly_blank and filled.index[0] == 0 and filled.is_unique and not has_position:
        raise InputError(
            f"{table.label}, column {table.sheet.header[table.columns[end]]!r}: each {end} is "
            "written once, and the cells below it are blank. Fill them in, so that each row has "
            f"its {end}."
        )


def check_flows(table: Table) -> None:
    """Stop if a column with no role may hold the flows, or marks rows that sum up other rows."""
    positions = range(len(table.sheet.header))
    others = [position for position in positions if position not in table.columns.values()]
    if not others:
        return
    batches = table.rows(positions)
    if "count" in table.columns:
        for rows in batches:
            _refuse_totals(rows, others)
    elif "trips.count" not in table.options.columns:
        first = next(batches, None)
        if first is not None:
            _refuse_unused_flows(first, others)


def _ends(rows: Rows) -> pd.DataFrame:
    """The cells that give each row's ends."""
    roles = [role for role in rows.table.columns if role.startswith(ENDS)]
    return pd.DataFrame({role: as_text(rows.cells(role)) for role in roles})


def _refuse_totals(rows: Rows, others: list[int]) -> None:
    """A pair that has a row "Total" beside rows such as "Bus" and "Foot" would count twice."""
    for position in others:
        cells = rows.arrays[position]
        if not (is_text(cells) or pa.types.is_integer(cells.type)):
            continue
        labels = as_text(cells.unique())
        totals = labels[labels.str.strip().str.fullmatch(TOTAL)].tolist()
        if not totals and _FEWEST_ROWS <= len(labels) <= _MOST_CLASSES:
            totals = _labels_of_sums(rows, as_text(cells))
        if not totals:
            continue
        is_total = as_text(cells).isin(totals).to_numpy()
        pairs = _pairs(rows)
        doubled = np.flatnonzero(is_total & pairs.isin(pairs[~is_total]))
        if len(doubled):
            raise InputError(
                f"{rows.where(doubled[0])}, column {rows.table.sheet.header[position]!r}: "
                f"{totals[0]!r} sums up other rows of the same pair, so their trips would "
                "count twice. Keep either the totals or the other rows."
            )


def _pairs(rows: Rows) -> pd.Series:
    """A number for each row's pair of ends."""
    return pd.util.hash_pandas_object(_ends(rows), index=False)


def _labels_of_sums(rows: Rows, labels: pd.Series) -> list[str]:
    """The label, in any language, whose trips in pair after pair equal those of all the others."""
    counts = pd.Series(figures(rows, "count", False).values, labels.index)
    largest = counts.groupby(labels).sum().idxmax()
    is_largest = labels == largest
    if not np.isclose(counts[is_largest].sum(), counts[~is_largest].sum(), rtol=1 - _NEARLY_ALL):
        return []

    pairs = _pairs(rows).set_axis(labels.index)
    whole = counts[is_largest].groupby(pairs).sum()
    parts = counts[~is_largest].groupby(pairs).sum().reindex(whole.index)
    kinds_of_part = labels[~is_largest].groupby(pairs).nunique().reindex(whole.index)
    # Only pairs with several parts tell anything: a single part may just equal another.
    agrees = np.isclose(whole, parts, rtol=_ROUNDING)[kinds_of_part > 1]
    if len(agrees) >= _FEWEST_ROWS and agrees.mean() >= _NEARLY_ALL:
        return [str(largest)]
    return []


def _refuse_unused_flows(rows: Rows, others: list[int]) -> None:
    """Stop if a table without counts looks like flows, and a column could be their counts.

    Single trips repeat their pairs or have exact times. Flows have each pair once.
    """
    times, _ = read_times(rows)
    since_midnight = (times - times.astype("datetime64[D]"))[~np.isnat(times)]
    has_exact_times = (since_midnight % _TIME_STEP).astype(np.int64).any()
    if len(rows) < _FEWEST_ROWS or has_exact_times:
        return
    header = rows.table.sheet.header
    single = any(_OF_ONE_TRIP.fullmatch(key(name)) for name in header)
    if single or rows.has("user_id") or _scattered(rows):
        return

    columns = {position: as_text(rows.arrays[position]) for position in others}
    classes = [other for other in others if _may_be_classes(header[other], columns[other])]
    suspects = []
    for position, cells in columns.items():
        if not (_may_name_flows(header[position]) and _amounts(cells)):
            continue
        breakdown = {f"class {other}": columns[other] for other in classes if other != position}
        clock = {role: as_text(rows.cells(role)) for role in ("hour", "weekday")}
        keys = _ends(rows).assign(time=times, **clock, **breakdown)
        if keys.duplicated().mean() <= _STRAY_REPEATS:
            suspects.append(header[position])
    if suspects:
        names = ", ".join(map(repr, suspects[:_SHOWN_COLUMNS]))
        raise InputError(
            f"{rows.table.label}: the rows seldom repeat a pair and a time, and the numbers in "
            f"{names} are not used. If a column counts the trips, name it: --map "
            f"trips.count={suspects[0]}. If each row is one trip, say so: --map trips.count="
        )


def _words(header: str) -> list[str]:
    """A header's words and long numbers, without a unit such as "per day"."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d\d+", header)
    return list(takewhile(lambda word: word != "per", map(str.lower, words)))


def _may_name_flows(header: str) -> bool:
    """Whether a header leaves open what it counts. ``vehicles_per_day`` does, ``start_day`` not."""
    if _FLOW.search(header):
        return True
    words = _words(header)
    if any(_CODE.fullmatch(word) or _MEASURE.fullmatch(word) for word in words):
        return False
    if words and _CLASS.fullmatch(words[-1]):
        return False
    return bool(header)


def _may_be_classes(header: str, cells: pd.Series) -> bool:
    """Whether a column could break the flows down, as the mode or the hour does."""
    distinct = cells.nunique()
    if distinct > min(_MOST_CLASSES, len(cells) // 2):
        return False
    # A few distances or fares are bands, but many would only tell single trips apart.
    return distinct <= _MOST_BANDS or not any(map(_MEASURE.fullmatch, _words(header)))


def _scattered(rows: Rows) -> bool:
    """Whether the ends are positions that seldom recur, as those of single trips are."""
    if all(map(rows.has, ENDS)):
        return False
    ends = _ends(rows)
    distinct = [len(ends.filter(like=end).drop_duplicates()) for end in ENDS]
    return min(distinct) > len(rows) / 2


def _amounts(cells: pd.Series) -> bool:
    """Whether most cells are numbers, and none is negative. The others may be withheld."""
    cells = cells.str.strip()
    numeric = cells[cells.str.fullmatch(r"-?\d[\d\s,.']*(?:[eE][+-]?\d+)?")]
    if 2 * len(numeric) <= len(cells):
        return False
    try:
        return not (numbers.parse(numeric, local=True) < 0).any()
    except numbers.Unreadable:
        return False
