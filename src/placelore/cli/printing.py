"""Putting a result on standard output, or in a file."""

import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from placelore import outputs
from placelore.cli.options import Format
from placelore.inputs.sources import Source, paths
from placelore.runtime import printable, printable_lines

if TYPE_CHECKING:
    from rich.console import Console

    from placelore.experiments.report import Report

_WIDTH_IN_A_PIPE = 140
_WIDTH_OF_PROSE = 80
_COLUMN_GAP = 3
_NARROWEST_TEXT_COLUMN = 8  # Text may be folded down to this width. Numbers and ids never are.
_COORDINATE_DECIMALS = 5  # That is about a metre.
_LARGE_NUMBER = 200  # From here on, decimals are only noise.
_SMALL_NUMBER = 0.1


def check_output(output: Path | None, form: Format | None, *sources: Source | None) -> None:
    """Refuse, before any slow work, a file that the result could not be written to."""
    if output is None:
        return
    # With --format, the file may have any name.
    suffixes = () if form in (Format.CSV, Format.JSON) else outputs.SUFFIXES
    outputs.check_target(output, paths(*sources), suffixes)


def show(
    table: pd.DataFrame, form: Format | None = None, output: Path | None = None, quiet: bool = False
) -> None:
    """Print a result, or write it to ``output``.

    Its notes go to standard error. Unless ``quiet``, so do any lists of rows among its ``attrs``,
    such as the accuracy of a prediction.
    """
    for attached in table.attrs.values():
        if quiet or not _is_list_of_rows(attached):
            continue
        rows = pd.DataFrame(attached)
        # Where no figure can be given, a note says why, and bare labels would only puzzle.
        if rows.select_dtypes("number").notna().any(axis=None):
            print_table(rows, stderr=True)
    for remark in table.attrs.get("notes", []):
        note(remark)

    on_terminal = sys.stdout.isatty()
    if output and form in (Format.CSV, Format.JSON):
        outputs.write_text(_as_text(table, form), output)
    elif output:
        outputs.write_table(table, output)
    elif form == Format.TABLE or (form is None and on_terminal):
        print_table(table)
    else:
        text = _as_text(table, form)
        sys.stdout.write(printable_lines(text) if on_terminal else text)
        sys.stdout.flush()


def show_report(report: "Report", form: Format | None = None) -> None:
    """Print an evaluation's summary, and then its verdicts on standard error."""
    summary = report.summary
    if form is None and sys.stdout.isatty() and report.brief_columns:
        summary = summary[report.brief_columns]
    show(summary, form)
    for question, headline, detail in report.verdicts:
        figures = textwrap.fill(detail, _WIDTH_OF_PROSE, break_on_hyphens=False)
        note(f"\n{question}\n{headline}\n{figures}")


def note(message: str) -> None:
    """Print a remark on standard error."""
    print(printable_lines(message), file=sys.stderr)


def print_table(table: pd.DataFrame, stderr: bool = False) -> None:
    """Print a table for people to read. Columns with nothing in them are left out.

    A table that is too wide for the screen loses its ids, if its names tell the rows apart. If that
    is not enough, it is printed whole, as a paragraph for each row.
    """
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    stream = sys.stderr if stderr else sys.stdout
    console = Console(stderr=stderr, width=None if stream.isatty() else _WIDTH_IN_A_PIPE)
    columns = {str(name): _cells(table[name]) for name in table.columns}
    columns = {name: cells for name, cells in columns.items() if any(cells) or table.empty}

    numbers = {name for name in columns if pd.api.types.is_numeric_dtype(table[name])}
    if not table.empty and _least_width(columns, numbers) > console.width:
        without_ids = {name: cells for name, cells in columns.items() if name != "id"}
        names = columns.get("name", [""])
        names_will_do = all(names) and len(set(names)) == len(names)
        if not names_will_do or _least_width(without_ids, numbers) > console.width:
            _print_paragraphs(console, columns)
            return
        columns = without_ids

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, cells in columns.items():
        grid.add_column(
            Text(printable(name)),
            justify="right" if name in numbers else "left",
            overflow="fold",
            min_width=_width(name, cells) if _stays_whole(name, numbers) else None,
        )
    for row in zip(*columns.values(), strict=True):
        grid.add_row(*map(Text, row))
    console.print(grid, crop=False)


def _stays_whole(name: str, numbers: set[str]) -> bool:
    return name in numbers or name == "id" or name.endswith("_id")


def _width(name: str, cells: list[str]) -> int:
    return max(len(text) for text in [name, *cells])


def _least_width(columns: dict[str, list[str]], numbers: set[str]) -> int:
    """Return the width of a table whose text is folded as far as it may be."""
    total = 0
    for name, cells in columns.items():
        width = _width(name, cells)
        if not _stays_whole(name, numbers):
            width = min(width, _NARROWEST_TEXT_COLUMN)
        total += _COLUMN_GAP + width
    return total


def _print_paragraphs(console: "Console", columns: dict[str, list[str]]) -> None:
    from rich.text import Text

    for row in zip(*columns.values(), strict=True):
        filled = [(name, cell) for name, cell in zip(columns, row, strict=True) if cell]
        pairs = [Text.assemble((f"{printable(name)}: ", "dim"), cell) for name, cell in filled]
        console.print(Text("   ").join(pairs), end="\n\n")


def _is_list_of_rows(value: object) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict)


def _as_text(table: pd.DataFrame, form: Format | None) -> str:
    return outputs.to_json(table) if form == Format.JSON else outputs.to_csv(table)


def _cells(column: pd.Series) -> list[str]:
    decimals = _decimals(column)
    return [_cell(value, decimals) for value in column.tolist()]


def _decimals(column: pd.Series) -> int:
    """Choose one number of decimals for a whole column, by the typical size of its numbers."""
    if column.name in ("lat", "lon"):
        return _COORDINATE_DECIMALS
    if not pd.api.types.is_float_dtype(column) or column.isna().all():
        return 3
    sizes = column.abs()
    has_fractions = sizes.between(0, 1, inclusive="neither").any()
    if sizes.median() >= _LARGE_NUMBER and not has_fractions:
        return 0
    return 4 if sizes.median() < _SMALL_NUMBER else 3


def _cell(value: object, decimals: int) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, float):
        return f"{value:,.{decimals}f}"
    return printable(str(value))
