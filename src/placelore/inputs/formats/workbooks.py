"""Spreadsheets: .xlsx, and the other workbooks that calamine reads."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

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


def from_workbook(path: Path, score: HeaderScore, positions: int = 0) -> Sheet:
    """The one visible sheet of a workbook that has the needed columns."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        _check_size(path)
    found = {}
    try:
        with CalamineWorkbook.from_path(path) as book:
            for name in [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
            ]:
                rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                heads = [
                    [(to_text(cell) or "").strip() for cell in row]
                    for row in rows[:HEADER_SEARCH_ROWS]
                ] or [[]]
                best, line = max(
                    (min(score(head), USABLE), -line) for line, head in enumerate(heads)
                )
                found[name] = (best, heads[-line], rows[1 - line :], 2 - line)
                if positions and best < USABLE and not is_header(heads[0], heads[1:], score):
                    found[name] = (best, numbered_header(len(heads[0])), rows, 1)
    except CalamineError as error:
        raise InputError(
            f"{path} is not a workbook that can be read ({error}). Save it again as .xlsx."
        ) from error
    usable = [name for name in found if found[name][0] >= USABLE and found[name][2]]
    if len(usable) > 1:
        raise InputError(
            f"{path}: sheets {', '.join(map(repr, usable))} could each be meant. Save one by itself."
        )
    name = usable[0] if usable else max(found, key=lambda name: found[name][0])
    _, header, body, first = found[name]

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        for start in range(0, len(body), BATCH_ROWS):
            rows = body[start : start + BATCH_ROWS]
            cells = [column([None if row[i] == "" else row[i] for row in rows]) for i in wanted]
            yield np.arange(len(rows)) + first + start, cells

    return Sheet(
        header, batches, local_numbers=True, note=f"sheet {name!r}" if len(found) > 1 else ""
    )


def _check_size(path: Path) -> None:
    """A sheet is held whole, with the empty cells, so one stray cell in a far corner would fill the memory."""
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to over 1 GiB, the limit for a workbook. Save it as CSV."
            )
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', part.read(4096))
            if (
                corner
                and sum((c - 64) * 26**n for n, c in enumerate(corner[1][::-1])) * int(corner[2])
                > MAX_CELLS
            ):
                raise InputError(
                    f"{path}: a sheet reaches cell {(corner[1] + corner[2]).decode()}, past the limit of "
                    f"{MAX_CELLS:,} cells. Delete the stray cells, or save it as CSV."
                )
