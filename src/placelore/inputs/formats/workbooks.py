"""Spreadsheets: .xlsx, and the other workbooks that calamine reads."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.inputs.formats import headings
from placelore.inputs.formats.headings import Search
from placelore.inputs.formats.sheets import (
    BATCH_ROWS,
    HEADER_SEARCH_ROWS,
    USABLE,
    Batch,
    Sheet,
    column,
    is_header,
    numbered_header,
    to_text,
)
from placelore.text import TEXT

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 100_000_000
# Near its start, a sheet's XML names its last cell, such as AB120.
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_START_BYTES = 4096
_THREE_DECIMALS = re.compile(r"-?\d{1,3}\.\d{3}")


class _Tab(NamedTuple):
    """One sheet of a workbook, parted into its header and the rows below that."""

    quality: int
    header: list[str]
    body: Sequence[Sequence[object]]
    first_row: int  # The number that the spreadsheet shows beside the first row of the body.
    left_out: Counter[str]
    has_figures: bool = False  # Whether it has a header above a block of numbers.


def from_workbook(path: Path, search: Search) -> Sheet:
    """The one visible sheet of a workbook that holds the table.

    If the user named columns by position alone, the sheet may have no header.
    """
    tabs = {name: _parted(rows, search) for name, rows in _visible_sheets(path)}
    name = _chosen(path, tabs, search)
    tab = tabs[name]

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        for start in range(0, len(tab.body), BATCH_ROWS):
            rows = tab.body[start : start + BATCH_ROWS]
            columns = [column(_cells(rows, position)) for position in wanted]
            yield tab.first_row + start + np.arange(len(rows)), columns

    note = f"sheet {name!r}" if len(tabs) > 1 else ""
    return Sheet(tab.header, batches, local_numbers=True, note=note, left_out=tab.left_out)


def _cells(rows: Sequence[Sequence[object]], position: int) -> list[object]:
    """The cells of one column, None where blank."""
    cells = [None if row[position] == "" else row[position] for row in rows]
    if not any(isinstance(cell, str) for cell in cells):
        return cells
    # Beside a mark such as X, numbers become text. A fourth decimal keeps 1.234 from a thousand.
    return [
        f"{cell}0" if isinstance(cell, float) and _THREE_DECIMALS.fullmatch(str(cell)) else cell
        for cell in cells
    ]


def _chosen(path: Path, tabs: dict[str, _Tab], search: Search) -> str:
    """The name of the sheet that has the needed columns, or else of the one with the figures."""
    usable = [name for name, tab in tabs.items() if tab.quality >= USABLE and tab.body]
    with_figures = [name for name, tab in tabs.items() if tab.has_figures]
    names = usable or with_figures
    if search.known is not None and len(with_figures) > 1:
        # A list of contents has numbers too, and other sheets may be of other regions.
        fits = {name: _fit(tabs[name], search) for name in with_figures}
        names = [name for name in fits if fits[name] > max(fits.values()) / 2] or names
        most_roles = max(tabs[name].quality for name in names)
        names = [name for name in names if tabs[name].quality == most_roles]
    elif search.known is not None:
        names = with_figures or usable
    if len(names) > 1:
        listed = ", ".join(map(repr, names))
        raise InputError(f"{path}: sheets {listed} could each be meant. Save one by itself.")
    if names:
        return names[0]
    return max(tabs, key=lambda name: (tabs[name].quality, len(tabs[name].body)))


def _fit(tab: _Tab, search: Search) -> int:
    """The most regions that any of a sheet's first columns names."""
    positions = range(min(len(tab.header), headings.ID_COLUMNS))
    columns = (_texts([row[position] for row in tab.body]) for position in positions)
    return search.fit(pd.Series(cells, dtype=TEXT) for cells in columns)


def _texts(cells: Sequence[object]) -> list[str]:
    return [(to_text(cell) or "").strip() for cell in cells]


def _visible_sheets(path: Path) -> Iterator[tuple[str, Sequence[Sequence[object]]]]:
    """The name and the rows of each sheet that is not hidden."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with path.open("rb") as file:  # It may be a file within a zip.
        if zipfile.is_zipfile(file):
            _check_size(path, file)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for sheet in book.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    rows = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                    yield sheet.name, rows
    except CalamineError as error:
        raise InputError(
            f"{path} is not a workbook that can be read ({error}). Save it again as .xlsx."
        ) from error


def _parted(rows: Sequence[Sequence[object]], search: Search) -> _Tab:
    """The header is the one above the numbers, or else the first row with the needed columns."""
    head = [_texts(row) for row in rows[: headings.HEAD_ROWS]] or [[]]
    tail = [_texts(row) for row in rows[1:][-headings.TAIL_ROWS :]]
    notes = tail[headings.notes_start(tail, len(head[0])) :]
    rows = rows[: len(rows) - len(notes)]
    left_out = Counter({headings.NOTES: sum(map(any, notes))})

    qualities = [min(search.score(row), USABLE) for row in head[:HEADER_SEARCH_ROWS]]
    quality = max(qualities)
    if search.positions and quality < USABLE and not is_header(head[0], head[1:], search.score):
        return _Tab(quality, numbered_header(len(head[0])), rows, 1, left_out, has_figures=True)
    heading = headings.heading_of(head, search)
    if heading is not None and (heading.suits(search) or quality < USABLE):
        left_out[heading.reason] = heading.labels
        quality = min(search.score(heading.names), USABLE)
        body = rows[heading.body :]
        return _Tab(quality, heading.names, body, heading.body + 1, left_out, has_figures=True)
    above = qualities.index(quality)
    return _Tab(quality, head[above], rows[above + 1 :], above + 2, left_out)


def _check_size(path: Path, file: IO[bytes]) -> None:
    """Refuse a workbook that would fill the memory.

    A sheet is held whole, with its empty cells, so one stray cell in a far corner is enough.
    """
    with zipfile.ZipFile(file) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to over 1 GiB, the limit for a workbook. Save it as CSV."
            )
        for name in archive.namelist():
            with archive.open(name) as part:
                last_cell = _LAST_CELL.search(part.read(_START_BYTES))
            if not last_cell:
                continue
            letters = last_cell[1].decode()
            height = int(last_cell[2])
            if _column_number(letters) * height > MAX_CELLS:
                raise InputError(
                    f"{path}: a sheet reaches cell {letters}{height}, past the limit of "
                    f"{MAX_CELLS:,} cells. Delete the stray cells, or save it as CSV."
                )


def _column_number(letters: str) -> int:
    """The number of a spreadsheet's column: A is 1, and AA is 27."""
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number
