"""A matrix of flows, with a row for each origin and a column for each destination."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.inputs.formats.headings import is_word
from placelore.inputs.formats.sheets import (
    BATCH_ROWS,
    MAX_COLUMNS,
    Batch,
    Sheet,
    joined_notes,
    to_text,
)
from placelore.inputs.parsing import census
from placelore.inputs.parsing.cells import as_text
from placelore.inputs.parsing.quantities import kind_by_name
from placelore.text import TEXT

_FEWEST_ZONES = 2
_MOST_STUBS = 3  # The rows' ids are in one of so many first columns, or in the last.
_STARTS_WITH_DESTINATION = re.compile(r"(?i)(destin\w+|dest|to|ziel\w*|nach|\w*work\w*)\b")
_PREFIXED_NUMBER = r"^(?:X|to_?)(\d+)$"  # R writes the header 7 as X7.
_NO_FLOW = r"(?i:0*(?:[.,]0*)?|n/?a|nan|null|none)"
_TRIAL_ROWS = 10


def melted(sheet: Sheet) -> Sheet | None:
    """The sheet with a row for each pair that has a flow, or None if it is no matrix.

    It is one if its columns are named as its rows are.
    """
    width = len(sheet.header)
    stubs = [
        position for position in range(width) if position < _MOST_STUBS or position == width - 1
    ]
    first = next(iter(sheet.batches(stubs)), None)
    if first is None:
        return None
    _, columns = first
    for stub, cells in zip(stubs, columns, strict=True):
        ids = _plain(as_text(cells[:MAX_COLUMNS]))
        ids = ids[ids != ""]
        header = pd.Series(sheet.header, dtype=TEXT)
        if 2 * ids.str.isdecimal().sum() > len(ids):
            header = header.str.replace(_PREFIXED_NUMBER, r"\1", regex=True)
        zones = _plain(header.drop(stub)).isin(ids).sum()
        if ids.is_unique and zones >= _FEWEST_ZONES and 2 * zones > min(len(ids), width - 1):
            return _pairs(replace(sheet, header=header.tolist()), stub)
    return None


def _are_words(cells: pa.Array) -> bool:
    first = [(to_text(cell) or "").strip() for cell in cells[:_TRIAL_ROWS].to_pylist()]
    return 2 * sum(map(is_word, first)) > len(first)


def _plain(labels: pd.Series) -> pd.Series:
    return census.plain_codes(labels.str.strip().str.normalize("NFC").str.lower())


def _pairs(sheet: Sheet, stub: int) -> Sheet | None:
    """``origin, destination, count`` from a matrix whose rows are named in the column ``stub``."""
    by_destination = bool(_STARTS_WITH_DESTINATION.match(sheet.header[stub]))
    # Beside the flows may stand the rows' names, or figures such as their population.
    _, columns = next(iter(sheet.batches(range(len(sheet.header)))))
    named = [
        position
        for position, (name, cells) in enumerate(zip(sheet.header, columns, strict=True))
        if name and position != stub and kind_by_name(name) is None and not _are_words(cells)
    ]
    if not named:
        return None
    labels = pa.array([sheet.header[position] for position in named], pa.large_string())
    step = max(1, BATCH_ROWS // len(named))

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        for numbers, (own, *flows) in sheet.batches([stub, *named]):
            for start in range(0, len(numbers), step):
                part = slice(start, start + step)
                counts = pd.concat([as_text(cells[part]) for cells in flows], ignore_index=True)
                filled = np.flatnonzero(~counts.str.strip().str.fullmatch(_NO_FLOW))
                column, row = np.divmod(filled, len(numbers[part]))
                ends = [own[part].take(row), labels.take(column)]
                if by_destination:
                    ends.reverse()
                arrays = [*ends, pa.array(counts.iloc[filled].to_numpy(object), pa.large_string())]
                yield numbers[part][row], [arrays[position] for position in wanted]

    rows_are = "destinations" if by_destination else "origins"
    note = joined_notes(sheet.note, f"read as a matrix whose rows are {rows_are}")
    return replace(sheet, header=["origin", "destination", "count"], batches=batches, note=note)
