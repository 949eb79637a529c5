"""Published figures: numbers among which marks stand for what is withheld."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.inputs.formats.sheets import is_text
from placelore.inputs.parsing import numbers, quantities
from placelore.inputs.parsing.cells import Rows, as_text

_SHOWN_MARKS = 3
_EITHER = r"[^0-9$£¥]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*"
_EITHER_WAY = (
    "could have a decimal mark or a thousands mark. If the column counts whole things, name it in "
    "--counts. Otherwise save it without thousands marks, or as Parquet."
)
_COUNT_EITHER_WAY = (
    "could have a decimal mark or a thousands mark. Save the column without thousands marks, with "
    "more or fewer than three decimals, or as Parquet."
)
_IN_BRACKETS = r"\(([0-9][0-9.,' ]*)\)"
_NEGATIVE_OR_UNSURE = (
    "could be negative, or a value that is marked as unreliable. Write a minus or drop the "
    "brackets, or name the column in --counts if it counts things."
)
_HUNDREDS = r"[1-9][0-9]{2}"


class Figures(NamedTuple):
    values: np.ndarray  # NaN where blank or withheld.
    marks: pd.Series  # The mark in each cell that has one, and otherwise "".


def figures(rows: Rows, role: str, is_count: bool) -> Figures:
    """A column's numbers and marks. The values of a count are taken to be whole."""
    cells = rows.cells(role)
    if not rows.has(role) or not is_text(cells):
        return Figures(rows.numbers(role), as_text(pa.nulls(len(rows), pa.string())))
    written = as_text(cells).str.strip().where(rows.kept, "")
    if written.str.fullmatch("[0-9]*").all():
        return Figures(rows.parsed(role, written, False, False), written.str.slice(0, 0))
    text = numbers.without_marks(written)
    local = rows.table.sheet.local_numbers or role == "count"
    is_attribute = rows.table.schema.name == "attributes"

    # Accountants put a loss in brackets, and statistical offices a figure from a small sample.
    bracketed = text.index[text.str.fullmatch(_IN_BRACKETS)]
    is_money = len(bracketed) > 0 and text.str.contains("[$€£¥₹]").any()
    if len(bracketed) and not is_money and not quantities.is_signed(rows.header(role)):
        if is_count:
            text = text.str.replace(f"^{_IN_BRACKETS}$", r"\1", regex=True)
        elif is_attribute and local:
            rows.fail(bracketed[0], role, _NEGATIVE_OR_UNSURE)

    # A column such as 290 and 3,415 does not say by itself what its comma means.
    doubtful = text[text.str.fullmatch(_EITHER)]
    if len(doubtful) and len(numbers.decimal_marks(text)) > 1:
        mark = "," if "," in doubtful.iloc[0] else "."
        votes = _votes_for_thousands(rows, role, text, mark, is_count, local)
        if votes == {True}:
            text = text.str.replace(mark, "", regex=False)
        elif votes == {False}:
            text = text.str.replace(mark, ".", regex=False)
            local = False
        elif votes:
            local = True
        elif is_attribute and is_count:
            rows.fail(doubtful.index[0], role, _COUNT_EITHER_WAY)
        elif is_attribute and (local or mark == ","):
            rows.fail(doubtful.index[0], role, _EITHER_WAY)
    return Figures(rows.parsed(role, text, False, local), written.where(text == "", ""))


def _votes_for_thousands(
    rows: Rows, role: str, text: pd.Series, mark: str, is_count: bool, local: bool
) -> set[bool]:
    """Whether a mark that three digits always follow parts thousands, by each kind of evidence."""
    votes = set()
    is_usual_decimal = mark == "." and not local
    if is_count and not is_usual_decimal:
        votes.add(True)
    # Among numbers with three decimals, 290 would be written 290.000. But 100 may be a whole.
    has_hundreds = (text.str.fullmatch(_HUNDREDS) & (text != "100")).any()
    is_pattern = text.str.contains(mark, regex=False).sum() > 1 and not is_usual_decimal
    if has_hundreds and (is_count or is_pattern):
        votes.add(True)
    # Flows may be estimates with decimals, but then hardly any of them is whole.
    if role == "count" and not is_usual_decimal and text.str.fullmatch("[1-9][0-9]*").mean() > 0.5:
        votes.add(True)

    # A text file has one decimal mark throughout, which its other columns may show.
    if rows.table.sheet.separator:
        votes |= {shown != mark for shown in rows.decimal_marks}
    return votes


def statistics(rows: Rows, role: str, is_count: bool = False) -> np.ndarray:
    """The values of an attribute or a target. The account is told of its marks."""
    name = rows.header(role)
    is_count = is_count or quantities.kind_by_name(name) == quantities.COUNT
    values, marks = figures(rows, role, is_count)
    marks = marks[marks != ""]
    if len(marks):
        shown = " ".join(marks.unique()[:_SHOWN_MARKS])
        rows.table.report.note(f"{name}: {len(marks):,} blank, as a mark for no value ({shown})")
    return values
