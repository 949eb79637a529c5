"""Published figures: numbers among which marks stand for what is withheld."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.inputs.formats.sheets import is_text
from placelore.inputs.parsing import numbers, quantities
from placelore.inputs.parsing.cells import Rows, as_text

_SHOWN_MARKS = 3
_EITHER = r"[^0-9$£¥]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*"
_HUNDREDS = r"[1-9][0-9]{2}"
_NO_FIGURES = ("id", "region", "origin", "destination")  # These roles' cells are no evidence.


class Figures(NamedTuple):
    values: np.ndarray  # NaN where blank or withheld.
    marks: pd.Series  # The mark in each cell that has one, and otherwise "".


def figures(rows: Rows, role: str, is_count: bool) -> Figures:
    """A column's numbers and marks. The values of a count are taken to be whole."""
    if not rows.has(role) or not is_text(rows.cells(role)):
        return Figures(rows.numbers(role), pd.Series("", range(len(rows))))
    written = as_text(rows.cells(role)).str.strip().where(rows.kept, "")
    text = numbers.without_marks(written)
    local = rows.table.sheet.local_numbers or role == "count"

    # A column such as 290 and 3,415 does not say by itself what its comma means.
    doubtful = text[text.str.fullmatch(_EITHER)]
    if len(doubtful) and len(numbers.decimal_marks(text)) > 1:
        mark = "," if "," in doubtful.iloc[0] else "."
        votes = _votes_for_thousands(rows, text, mark, is_count, local)
        if votes == {True}:
            text = text.str.replace(mark, "", regex=False)
        elif votes == {False}:
            text = text.str.replace(mark, ".", regex=False)
            local = False
        elif votes:
            local = True
    return Figures(rows.parsed(role, text, False, local), written.where(text == "", ""))


def _votes_for_thousands(
    rows: Rows, text: pd.Series, mark: str, is_count: bool, local: bool
) -> set[bool]:
    """Whether a mark that three digits always follow parts thousands, by each kind of evidence."""
    votes = set()
    is_usual_decimal = mark == "." and not local
    if is_count and not is_usual_decimal:
        votes.add(True)
    # Among numbers with three decimals, 290 would be written 290.000. But 100 may be a whole.
    has_hundreds = (text.str.fullmatch(_HUNDREDS) & (text != "100")).any()
    if has_hundreds and (is_count or not is_usual_decimal):
        votes.add(True)

    # A text file has one decimal mark throughout, which its other columns may show.
    if rows.table.sheet.separator:
        ids = {rows.table.columns.get(role) for role in _NO_FIGURES}
        for position in rows.arrays.keys() - ids:
            other = numbers.without_marks(as_text(rows.arrays[position]).str.strip())
            if other.str.contains("[.,]").any():
                possible = numbers.decimal_marks(other)
                if len(possible) == 1:
                    votes.add(possible != mark)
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
