"""Results on standard output, or in a file."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from placelore import outputs
from placelore.cli.options import Format
from placelore.inputs.sources import Source, paths
from placelore.runtime import printable


def check_output(
    output: Path | None, form: Format | None, model: Path, *sources: Source | None
) -> None:
    """Refuse, before slow work, a file that the result could not be written to."""
    if output:
        suffixes = () if form in (Format.CSV, Format.JSON) else outputs.SUFFIXES
        outputs.check_target(output, [model, *paths(*sources)], suffixes)


def show(
    table: pd.DataFrame, form: Format | None = None, output: Path | None = None, quiet: bool = False
) -> None:
    """Print a result or write it. Its notes, and any lists of rows among its ``attrs``, go to standard error."""
    for name, rows in table.attrs.items():
        if (
            name != "notes"
            and not quiet
            and isinstance(rows, list)
            and rows
            and isinstance(rows[0], dict)
        ):
            print_table(pd.DataFrame(rows), stderr=True)
    for remark in table.attrs.get("notes", []):
        note(remark)
    if output:
        if form in (Format.CSV, Format.JSON):
            outputs.write_text(
                outputs.to_csv(table) if form == Format.CSV else outputs.to_json(table), output
            )
        else:
            outputs.write_table(table, output)
    elif form == Format.TABLE or (form is None and sys.stdout.isatty()):
        print_table(table)
    else:
        text = outputs.to_json(table) if form == Format.JSON else outputs.to_csv(table)
        sys.stdout.write(
            "\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text
        )
        sys.stdout.flush()


def note(message: str) -> None:
    """A remark on standard error."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def _cells(column: pd.Series) -> list[str]:
    """Numbers get one format for the whole column, by its typical size."""
    size = (
        column.abs().median() if pd.api.types.is_float_dtype(column) and column.notna().any() else 1
    )
    small = (column.abs().between(0, 1, "neither")).sum() if size >= 200 else 0
    decimals = (
        5
        if column.name in ("lat", "lon")
        else 0
        if size >= 200 and small == 0
        else 4
        if size < 0.1
        else 3
    )
    return [_cell(value, decimals) for value in column.tolist()]


def _cell(value: object, decimals: int) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, float):
        return f"{value:,.{decimals}f}"
    return printable(str(value))


def print_table(table: pd.DataFrame, stderr: bool = False) -> None:
    """A table for people to read, or a paragraph a row if it is too wide. Columns with nothing in them are left out."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    columns = {str(name): _cells(table[name]) for name in table.columns}
    columns = {name: cells for name, cells in columns.items() if any(cells) or table.empty}
    console = Console(
        stderr=stderr, width=None if (sys.stderr if stderr else sys.stdout).isatty() else 140
    )
    grid, least = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False), 0
    for name, cells in columns.items():
        number, width = pd.api.types.is_numeric_dtype(table[name]), max(map(len, [name, *cells]))
        whole = number or name == "id" or name.endswith("_id")
        least += 3 + (width if whole else min(width, 8))
        justify: Any = "right" if number else "left"
        grid.add_column(
            Text(printable(name)),
            justify=justify,
            overflow="fold",
            min_width=width if whole else None,
        )
    rows = list(zip(*columns.values(), strict=True))
    if least <= console.width or not rows:
        for row in rows:
            grid.add_row(*map(Text, row))
        console.print(grid, crop=False)
        return
    for row in rows:
        pairs = [
            Text.assemble((f"{printable(name)}: ", "dim"), cell)
            for name, cell in zip(columns, row, strict=True)
        ]
        console.print(
            Text("   ").join(pair for pair, cell in zip(pairs, row, strict=True) if cell),
            end="\n\n",
        )
