"""Where a table starts and ends, among the titles and notes that people put round it.

The table is the block of rows that have numbers, and its header is the rows of words just above.
A column of numbers is a *figure*. The first column, and any column of words, is a *stub*.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from placelore.inputs.formats.sheets import HEADER_SEARCH_ROWS, USABLE, HeaderScore
from placelore.inputs.parsing.numbers import MARK
from placelore.text import TEXT

NOTES = "notes below the table"
LABELS = "a further row of the header"
HEAD_ROWS = 2 * HEADER_SEARCH_ROWS  # The header is told by the rows below it, so more are seen.
TAIL_ROWS = 500
ID_COLUMNS = 12  # A table's ids are looked for in so many of its first columns.

# Dates and times count as numbers here. A number may have a flag after it, as in `13.3 e`.
_NUMBER = re.compile(r"[-+−($€£]*\d[\d\s.,'’:/TZ+-]*(?:[eE][+-]?\d+)?[%€)*]*(?: [a-z]{1,3})?")
# A year, a date, or a band such as 15-64.
_PERIOD = re.compile(
    r"(?:19|20)\d\d(?:[-/]\d{1,4}){0,2}(?:T00:00:00)?|\d\d?[./]\d\d?[./]\d{4}|\d+ ?- ?\d+|\d+\+"
)
_CODE = re.compile(r"\S*\d\S*")
_MARK = re.compile(MARK)
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|(?:in |en )?(?:[%‰$€£]|percent|number|no\.?|count|persons?|people|years"
    r"|trips|anzahl|personen|aantal|nombre|n[uú]mero|personas|pessoas|eur|euros?|usd|gbp|ha"
    r"|k?m[2²]|人|世帯)"
)
_SCALE = re.compile(
    r"(?i)(?<![\d.,-])1[ ,.\u00a0]?000(?![\d-])|'000|x ?1000|thousand|million|millier|\bmiles de"
    r"|\btsd\b|tausend|千"
)
_OF_UNITS = re.compile(r"(?i)units?|unit[ée]s?|unidad(?:es)?|einheit|eenheid|label|単位")
# A note starts with a label such as "Source:", with a sign such as © or *, or as a footnote does.
_NOTE = re.compile(
    r"\w[\w .()]{0,30}(?::\s|\w:$|：)"
    r"|[©※]|[*¹²³†]+ ?\w+ |# \w|_{3}|```|[(\[]?\w[)\]] |\(\d+ rows?\)"
)
_SENTENCE_WORDS = 4
_FEWEST_IN_SERIES = 3

Row: TypeAlias = Sequence[str]


class Search(NamedTuple):
    """What the reader of a format is to look for in a file."""

    score: HeaderScore
    positions: int = 0  # If all columns are named by number, this is the highest of those numbers.
    encoding: str | None = None
    # This tells which cells name regions. With it, the table needs no particular header.
    known: Callable[[pd.Series], np.ndarray] | None = None

    def fit(self, columns: Iterable[pd.Series]) -> int:
        """The most regions that any of some columns names."""
        assert self.known is not None
        texts = (cells.str.strip() for cells in columns)
        return max((cells[self.known(cells)].nunique() for cells in texts), default=0)


class Heading(NamedTuple):
    """The header of a block of numbers."""

    names: list[str]
    body: int  # The index of the first row below it.
    labels: int  # How many rows it has beside the first.
    numbers: int  # How many numbers were seen in the block.
    scale: str  # A unit such as "1000 persons", if its further rows have one.

    @property
    def reason(self) -> str:
        """What the account says of its further rows."""
        if not self.scale:
            return LABELS
        return f"{LABELS}. One says {self.scale!r}, and the values are taken as they are written"

    def suits(self, search: Search) -> bool:
        """Whether the table that is looked for may have this header."""
        return search.known is not None or search.score(self.names) >= USABLE


class _Columns(NamedTuple):
    """The positions of a table's columns, by what they hold."""

    figures: list[int]
    stubs: list[int]


def heading_of(head: Sequence[Row], search: Search) -> Heading | None:
    """The header that stands above the numbers in the first rows, if there are any."""
    width = max(map(len, head), default=0)
    rows = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in head]
    for index in _titles(head):
        rows[index] = [""] * width
    number_cells = np.array([[_is_number(cell) for cell in row] for row in rows], bool, ndmin=2)
    word_cells = np.array([[is_word(cell) for cell in row] for row in rows], bool, ndmin=2)
    numbers = number_cells.sum(axis=0)
    words = word_cells[number_cells.any(axis=1)].sum(axis=0)
    columns = _Columns(
        figures=[column for column in range(1, width) if numbers[column] > words[column]],
        stubs=[column for column in range(width) if not column or words[column] > numbers[column]],
    )
    groups = _groups_of_labels(rows, columns, search)
    if not groups or groups[0][0] >= HEADER_SEARCH_ROWS:
        return None

    # Of several groups, the header is the one with the most roles, or else the lowest.
    group = max(reversed(groups), key=lambda group: max(search.score(rows[row]) for row in group))
    names = _names([rows[row] for row in group], columns.figures, search.score)
    names = names[: max(len(head[row]) for row in group)]
    if search.known is not None and names.count("") > 1:
        names = [name or f"column {number}" for number, name in enumerate(names, 1)]
    # A short row of stubs alone, such as the name of the geography, may close the header.
    body = group[-1] + 1
    if body < len(head) and len(head[body]) < len(names) and _is_caption(rows[body]):
        body += 1
    if search.known is not None and _numbers_the_columns(rows[body:]):
        body += 1
    further_labels = [cell for row in group[1:] for cell in rows[row]]
    scale = next(filter(_SCALE.search, further_labels), "")
    return Heading(names, body, body - group[0] - 1, int(numbers.sum()), scale)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Whether a cell is filled, and is neither a number nor a mark that stands for one."""
    return bool(cell) and not _is_number(cell) and not _MARK.fullmatch(cell.lower())


def _is_caption(row: Row) -> bool:
    return " " in row[0] and not any(row[1:])


def _numbers_the_columns(rows: Sequence[Row]) -> bool:
    """Whether the first row is 1, 2, 3 and so on, though a region 1 has its own row below."""
    if not rows or rows[0][0] != "1" or not _are_a_series(rows[0]):
        return False
    return any(re.search(r"\b0*1\b", " ".join(row[:2])) for row in rows[1:])


def _titles(head: Sequence[Row]) -> list[int]:
    """The rows that only seem to have several cells: ``Units:,Persons``, or a title with commas."""
    wide = {index: row for index, row in enumerate(head) if any(row[1:])}
    titles = [index for index, row in wide.items() if row[0].strip().endswith(":")]
    # Prose has a space after its commas, and the header below it has none.
    for index, below in pairwise(wide):
        label = wide[below][1]
        if wide[index][1].startswith(" ") and is_word(label) and not label.startswith(" "):
            titles.append(index)
    return titles


def _groups_of_labels(rows: list[list[str]], columns: _Columns, search: Search) -> list[range]:
    """The rows that have labels above the figures, in groups that could each be one header."""
    groups: list[range] = []
    for index, row in enumerate(rows):
        if not any(row[column] for column in columns.figures):
            continue
        above = [rows[earlier] for earlier in groups[-1]] if groups else []
        stubs = [row[column] for column in columns.stubs]
        is_data = above and (_is_data(row, above, columns) or _names_a_region(stubs, search))
        # An X among values withholds one, and is not the header of a coordinate.
        words = [cell for cell in row if is_word(cell)]
        if is_data and search.score(words) <= max(map(search.score, above)):
            return groups
        if above and groups[-1].stop == index and _continues(row, above, columns):
            groups[-1] = range(groups[-1].start, index + 1)
        else:
            groups.append(range(index, index + 1))
    return []


def _names_a_region(cells: Row, search: Search) -> bool:
    return search.known is not None and bool(search.known(pd.Series(cells, dtype=TEXT)).any())


def is_remark(cells: Row, search: Search) -> bool:
    """Whether a row, wherever it stands in a table by region, has neither a number nor a region."""
    cells = [cell.strip(' "') for cell in cells]
    if search.known is None or any(map(_is_number, cells)):
        return False
    return not _names_a_region(cells, search)


def _is_data(row: Row, above: Sequence[Row], columns: _Columns) -> bool:
    """Whether a row has values, and no more labels for the header that is ``above`` it."""
    cells = [row[column] for column in columns.figures if row[column]]
    numbers = [cell for cell in row if _is_number(cell)]
    has_words = any(map(is_word, cells))
    if not numbers:
        are_marks = not has_words and not _are_units(cells)
        return are_marks and not _has_no_stub(row, above, columns)

    # Years, ages and the numbers of zones may be labels, where the header has room for them.
    may_be_labels = has_words or _are_a_series(numbers) or all(map(_PERIOD.fullmatch, numbers))
    is_whole = all(any(labels[column] for labels in above) for column in columns.figures)
    is_under_stub = _has_no_stub(row, above, columns) and not _is_number(row[0])
    return not may_be_labels or (is_whole and not is_under_stub)


def _continues(row: Row, above: Sequence[Row], columns: _Columns) -> bool:
    """Whether a row of labels is part of the same header as those just above it."""
    cells = [row[column] for column in columns.figures if row[column]]
    words = [cell for cell in cells if is_word(cell) and not _CODE.fullmatch(cell)]
    is_plainly_labels = len(words) > 1 or _are_units(cells) or bool(_OF_UNITS.fullmatch(row[0]))
    repeats_itself = len(set(cells)) < len(cells)
    labels_above = sum(bool(above[-1][column]) for column in columns.figures)
    is_spanned = labels_above == 1 and len(cells) > 1
    return is_plainly_labels or repeats_itself or is_spanned or _has_no_stub(row, above, columns)


def _has_no_stub(row: Row, above: Sequence[Row], columns: _Columns) -> bool:
    """Whether a row's stubs are blank or those of the header, as where cells are merged."""
    return all(row[column] in ("", above[-1][column]) for column in columns.stubs)


def _are_units(cells: Sequence[str]) -> bool:
    return all(map(_UNIT.fullmatch, cells))


def _are_a_series(cells: Sequence[str]) -> bool:
    """Whether some cells count up in ones."""
    if len(cells) < _FEWEST_IN_SERIES or not all(cell.isdecimal() for cell in cells):
        return False
    return all(int(second) == int(first) + 1 for first, second in pairwise(cells))


def _names(group: list[list[str]], figures: list[int], score: HeaderScore) -> list[str]:
    """One name for each column. Rows are joined, from the top, until they tell figures apart."""
    # A label that runs down all the rows, as that of a column of codes may, is a name already.
    labelled = [column for column in figures if len({row[column] for row in group}) > 1]

    def tells_apart(names: Row) -> bool:
        return len({names[column] for column in labelled} - {""}) == len(labelled)

    first_labels = [next(filter(None, labels), "") for labels in zip(*group, strict=True)]
    best = max(group, key=score)
    if tells_apart(best) or len(group) == 1:
        return [own or first for own, first in zip(best, first_labels, strict=True)]

    joined = [""] * len(first_labels)
    for row in group:
        # A blank in an upper row is part of the merged cell to its left.
        labels = pd.Series([row[column] or None for column in labelled], labelled, dtype=object)
        labels = labels.fillna("") if row is group[-1] else labels.ffill().fillna("")
        if labels.nunique() > 1:
            for column, label in zip(labelled, labels, strict=True):
                joined[column] = f"{joined[column]} {label}".strip()
        if tells_apart(joined):
            break
    stubs = [own or first for own, first in zip(best, first_labels, strict=True)]
    return [name or stub for name, stub in zip(joined, stubs, strict=True)]


def notes_start(tail: Sequence[Row], width: int) -> int:
    """The index at which the notes start among a table's last rows, or else their number.

    A row that was cut short is no note: notes follow a blank row, or are worded as notes are.
    """
    rows = [[cell.strip() for cell in row] for row in tail]
    has_figures = [any(map(_is_number, row[1:])) and len(row) >= width for row in rows]
    is_spaced = [bool(row) and row[-1].startswith(" ") for row in tail]
    is_spaced_throughout = sum(is_spaced) > len(rows) / 2
    start = len(rows)
    for index in reversed(range(len(rows))):
        row = rows[index]
        filled = [cell for cell in row if cell]
        is_loose = len(row) != width or len(filled) <= 1
        if not filled:
            continue
        # A note may have commas, and so seem to fill a row.
        is_prose = bool(_NOTE.match(filled[0])) and is_spaced[index] and not is_spaced_throughout
        is_like_body = has_figures[index] or not (is_loose or any(has_figures))
        if is_like_body and not is_prose:
            break
        follows_blank = index > 0 and not any(rows[index - 1])
        is_short = len(row) < width
        is_sentence = len(filled) == 1 and len(filled[0].split()) >= _SENTENCE_WORDS
        signs_of_a_note = [follows_blank, is_short, is_sentence]
        if _NOTE.match(filled[0]) or sum(signs_of_a_note) > 1:
            start = index
    return start if width > 1 else len(rows)
