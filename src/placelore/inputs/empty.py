"""Inputs that may have no rows, as the export of a quiet day has none."""

from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import pandas as pd

from placelore.inputs import sources
from placelore.inputs.options import ReadOptions
from placelore.inputs.reader import NoRowsError
from placelore.inputs.report import InputReport
from placelore.inputs.sources import Item, Source

Result = TypeVar("Result")

_LONGEST_BLANK_FILE = 16  # Bytes.


def unless_empty(
    read: Callable[[Source], Result], source: Source, table: str, options: ReadOptions
) -> Result | None:
    """Read an input, or return None if it has no rows. To have only unusable ones is an error."""
    earlier_reports = len(options.reports)
    for item in filter(_is_blank, sources.expand(source)):
        options.reports.append(InputReport(table, sources.name_of(item)))
    items = without_blanks(source)
    if not items:
        return None
    try:
        return read(items)
    except NoRowsError:
        reports = options.reports[earlier_reports:]
        if has_rows(reports):
            raise
        for report in reports:
            report.usage = None  # No column was read, so none is worth naming as unused.
        return None


def has_rows(reports: Sequence[InputReport]) -> bool:
    """Tell whether these inputs had any row that is not blank, though it was of no use."""
    return any(report.read > report.left_out.get("blank", 0) for report in reports)


def without_blanks(source: Source) -> list[Item]:
    """The files and frames of a source, less those that hold nothing."""
    return [item for item in sources.expand(source) if not _is_blank(item)]


def _is_blank(item: Item) -> bool:
    """Tell whether a frame or a file has no rows, and perhaps not even a header."""
    if isinstance(item, pd.DataFrame):
        return len(item) == 0
    if not isinstance(item, Path):
        return False
    if not item.is_file() or item.stat().st_size > _LONGEST_BLANK_FILE:
        return False
    return item.read_bytes().removeprefix(BOM_UTF8).strip() in (b"", b"[]")
