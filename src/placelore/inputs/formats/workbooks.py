"""Spreadsheets: .xlsx, and the other workbooks that calamine reads."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from placelore.errors import InputError
from placelore.inputs.formats.sheets import (
    BATCH_ROWS,
    HEADER_SEARCH_ROWS,
    USABLE,
    Batch,
    HeaderScore,
    Sheet,
    column,
    is_header,
    numbered_header,
    to_text,
)

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 100_000_000
# Near its start, a sheet's XML names its last cell, such as AB120.
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_START_BYTES = 4096


class _Tab(NamedTuple):
    """One sheet of a workbook, parted into its header and the rows below that."""

    quality: int
    header: list[str]
    body: Sequence[Sequence[object]]
    first_row: int  # The number that the spreadsheet shows beside the first row of the body.


def from_workbook(path: Path, score: HeaderScore, positions: int = 0) -> Sheet:
    """The one visible sheet of a workbook that has the needed columns.

    If the user named columns by position alone, ``positions`` is the highest, and the sheet may
    have no header.
    """
    tabs = {name: _parted(rows, score, positions) for name, rows in _visible_sheets(path)}
    usable = [name for name, tab in tabs.items() if tab.quality >= USABLE and tab.body]
    if len(usable) > 1:
        names = ", ".join(map(repr, usable))
        raise InputError(f"{path}: sheets {names} could each be meant. Save one by itself.")
    name = usable[0] if usable else max(tabs, key=lambda name: tabs[name].quality)
    tab = tabs[name]

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        for start in range(0, len(tab.body), BATCH_ROWS):
            rows = tab.body[start : start + BATCH_ROWS]
            columns = [
                column([None if row[position] == "" else row[position] for row in rows])
                for position in wanted
            ]
            yield tab.first_row + start + np.arange(len(rows)), columns

    note = f"sheet {name!r}" if len(tabs) > 1 else ""
    return Sheet(tab.header, batches, local_numbers=True, note=note)


def _visible_sheets(path: Path) -> Iterator[tuple[str, Sequence[Sequence[object]]]]:
    """The name and the rows of each sheet that is not hidden."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        _check_size(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            for sheet in book.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    rows = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                    yield sheet.name, rows
    except CalamineError as error:
        raise InputError(
            f"{path} is not a workbook that can be read ({error}). Save it again as .xlsx."
        ) from error


def _parted(rows: Sequence[Sequence[object]], score: HeaderScore, positions: int) -> _Tab:
    """The header is the first row that has the needed columns, or else the nearest to that."""
    head = [[(to_text(cell) or "").strip() for cell in row] for row in rows[:HEADER_SEARCH_ROWS]]
    head = head or [[]]
    qualities = [min(score(row), USABLE) for row in head]
    quality = max(qualities)
    if positions and quality < USABLE and not is_header(head[0], head[1:], score):
        return _Tab(quality, numbered_header(len(head[0])), rows, first_row=1)
    above = qualities.index(quality)
    return _Tab(quality, head[above], rows[above + 1 :], first_row=above + 2)


def _check_size(path: Path) -> None:
    """Refuse a workbook that would fill the memory.

    A sheet is held whole, with its empty cells, so one stray cell in a far corner is enough.
    """
    with zipfile.ZipFile(path) as archive:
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
