"""A matrix of flows, with a row for each origin and a column for each destination."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.inputs.formats.sheets import BATCH_ROWS, Batch, Sheet, joined_notes
from placelore.inputs.parsing import census
from placelore.inputs.parsing.cells import as_text
from placelore.text import TEXT

_FEWEST_ZONES = 2
_MOST_STUBS = 3  # The rows' ids are in one of so many first columns. Names may stand beside them.
_STARTS_WITH_DESTINATION = re.compile(r"(?i)(destin\w+|dest|to|ziel\w*|nach|\w*work\w*)\b")
_PREFIXED_NUMBER = r"^(?:X|to_?)(\d+)$"  # R writes the header 7 as X7.
_NO_FLOW = r"0*(?:[.,]0*)?"


def melted(sheet: Sheet) -> Sheet | None:
    """The sheet with a row for each pair that has a flow, or None if it is no matrix.

    It is one if its columns are named as its rows are.
    """
    stubs = range(min(_MOST_STUBS, len(sheet.header)))
    first = next(iter(sheet.batches(stubs)), None)
    if first is None:
        return None
    _, columns = first
    for stub, cells in zip(stubs, columns, strict=True):
        ids = census.plain_codes(as_text(cells).str.strip())
        ids = ids[ids != ""]
        header = pd.Series(sheet.header, dtype=TEXT)
        if ids.str.isdecimal().mean() > 0.5:
            header = header.str.replace(_PREFIXED_NUMBER, r"\1", regex=True)
        labels = census.plain_codes(header)
        is_zone = labels.isin(ids).to_numpy() & (labels.index > stub)
        is_mostly_zones = 2 * is_zone.sum() > min(len(ids), len(labels) - stub - 1)
        if ids.is_unique and is_zone.sum() >= _FEWEST_ZONES and is_mostly_zones:
            return _pairs(replace(sheet, header=header.tolist()), stub)
    return None


def _pairs(sheet: Sheet, stub: int) -> Sheet:
    """``origin, destination, count`` from a matrix whose rows are named in the column ``stub``."""
    by_destination = bool(_STARTS_WITH_DESTINATION.match(sheet.header[stub]))
    named = [position for position, name in enumerate(sheet.header) if name and position > stub]
    # A column of names may stand between the ids and the flows.
    _, leading = next(iter(sheet.batches(named[:_MOST_STUBS])))
    for cells in leading:
        if as_text(cells).str.contains("[A-Za-zÀ-鿿]{3}").mean() > 0.5:
            named.pop(0)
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
