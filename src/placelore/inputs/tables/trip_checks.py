"""Stopping at a table of trips whose flows would be misread."""

import re

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.inputs.formats.sheets import is_text
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing import numbers
from placelore.inputs.parsing.cells import Rows, as_text
from placelore.inputs.parsing.dates import read_times
from placelore.inputs.parsing.roles import Schema, key
from placelore.inputs.reader import Table, label_of, open_layers, readable
from placelore.inputs.sources import Item

ENDS = ("origin", "destination")
TOTAL = r"(?i)(?:grand |sub-?)?totals?(?:[:,].*)?|sum|all(?: (?:modes|purposes|ages|persons).*)?"

_FEWEST_ROWS = 3  # Fewer rows than this show no pattern.
_MOST_CLASSES = 32  # A column with more values than this is no breakdown, such as by mode or hour.
_TIME_STEP = np.timedelta64(5, "m")  # Flows are counted in spans that start on a multiple of this.
# Headers that only a table of single trips has.
_OF_ONE_TRIP = re.compile("(trip|ride|rental|journey|bike|taxi)id|.*(pickup|dropoff)datetime")
# The words of headers whose numbers are not numbers of trips.
_NO_FLOW = re.compile(
    "id|key|code|index|unnamed|row|zip|zipcode|postcode|tract"
    "|year|month|week|day|weekday|hour|time|date|createdate|birthyear|age|gender"
    "|duration|tripduration|seconds|minutes|distance|length|km|miles|speed"
    "|fare|price|cost|tips?|lat|latitude|lon|lng|longitude|x|y",
    re.IGNORECASE,
)


def refuse_matrix(item: Item, schema: Schema, options: ReadOptions) -> None:
    """Stop at a table that has a row for each origin and a column for each destination."""
    label = label_of(item, schema.name)
    for _, sheet in open_layers(item, schema, options):
        if len(sheet.header) < _FEWEST_ROWS:
            continue
        with readable(label):
            first = next(iter(sheet.batches([0])), None)
        if first is None:
            continue
        _, (cells,) = first
        origins = as_text(cells).str.strip()
        named = origins.isin(sheet.header[1:]).sum()
        if origins.is_unique and named >= _FEWEST_ROWS and 2 * named > len(sheet.header):
            raise InputError(
                f"{label} is a matrix: its columns are named as its rows are. Give a row for each "
                "pair, with the columns origin, destination and count, as pandas.melt makes it."
            )


def check_flows(table: Table) -> None:
    """Stop if a column with no role may hold the flows, or marks rows that sum up other rows."""
    others = [at for at in range(len(table.sheet.header)) if at not in table.columns.values()]
    if not others:
        return
    batches = table.rows(range(len(table.sheet.header)))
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
        if not is_text(cells):
            continue
        labels = as_text(cells.unique())
        totals = labels[labels.str.strip().str.fullmatch(TOTAL)]
        if totals.empty:
            continue
        is_total = as_text(cells).isin(totals).to_numpy()
        pairs = pd.util.hash_pandas_object(_ends(rows), index=False)
        doubled = np.flatnonzero(is_total & pairs.isin(pairs[~is_total]))
        if len(doubled):
            raise InputError(
                f"{rows.where(doubled[0])}, column {rows.table.sheet.header[position]!r}: "
                f"{totals.iloc[0]!r} sums up other rows of the same pair, so their trips would "
                "count twice. Keep either the totals or the other rows."
            )


def _refuse_unused_flows(rows: Rows, others: list[int]) -> None:
    """Single trips repeat their pairs or have exact times. Flows have each pair once."""
    times, _ = read_times(rows)
    since_midnight = (times - times.astype("datetime64[D]"))[~np.isnat(times)]
    if len(rows) < _FEWEST_ROWS or (since_midnight % _TIME_STEP).astype(np.int64).any():
        return
    header = rows.table.sheet.header
    single = any(_OF_ONE_TRIP.fullmatch(key(name)) for name in header)
    if single or rows.has("user_id") or _scattered(rows):
        return

    keys = _ends(rows).assign(time=times)
    suspects = []
    for position in others:
        cells = as_text(rows.arrays[position])
        if _may_name_flows(header[position]) and _amounts(cells):
            suspects.append(header[position])
        elif cells.nunique() <= min(_MOST_CLASSES, len(rows) // 2):
            keys[f"class {position}"] = cells
    if suspects and not keys.duplicated().any():
        names = ", ".join(map(repr, suspects[:8]))
        raise InputError(
            f"{rows.table.label}: no row repeats another's pair and time, and the numbers in "
            f"{names} are not used. If a column counts the trips, name it: --map "
            f"trips.count={suspects[0]}. If each row is one trip, say so: --map trips.count="
        )


def _may_name_flows(header: str) -> bool:
    """Whether a header leaves open what it counts. ``riders_per_day`` does, ``start_day`` not."""
    if re.search(r"(?i)trips|count(?![ry])|flow|commut|riders|passengers|people|persons", header):
        return True
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", header)
    return bool(header) and not any(map(_NO_FLOW.fullmatch, words))


def _scattered(rows: Rows) -> bool:
    """Whether the ends are positions that seldom recur, as those of single trips are."""
    if all(map(rows.has, ENDS)):
        return False
    ends = _ends(rows)
    return all(2 * len(ends.filter(like=end).drop_duplicates()) > len(rows) for end in ENDS)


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
