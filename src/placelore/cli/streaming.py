"""Printing or writing a result that comes in batches, without ever holding it whole."""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from placelore import outputs
from placelore.cli import printing
from placelore.cli.options import Format


def show_batches(batches: Iterator[pd.DataFrame], form: Format | None, output: Path | None) -> None:
    """Do what ``printing.show`` would do with the batches joined. There must be at least one."""
    if output is None:
        _print(batches, form)
        return
    suffix = f".{form}" if form in (Format.CSV, Format.JSON) else output.suffix.lower()
    if suffix in outputs.GDAL_DRIVERS:
        # A map file is written in one piece.
        printing.show(pd.concat(batches, ignore_index=True), form, output)
        return
    with outputs.replacing(output) as draft:
        if suffix == ".parquet":
            _write_parquet(batches, draft)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                file.writelines(_as_text(batches, suffix))


def _print(batches: Iterator[pd.DataFrame], form: Format | None) -> None:
    if form == Format.TABLE or sys.stdout.isatty():
        for batch in batches:
            printing.show(batch, form)
        return
    suffix = ".json" if form == Format.JSON else ".csv"
    sys.stdout.writelines(_as_text(batches, suffix))
    sys.stdout.flush()


def _as_text(batches: Iterator[pd.DataFrame], suffix: str) -> Iterator[str]:
    """Give the pieces of one text file, in the format that this suffix names."""
    if suffix == ".json":
        return _as_json_array(batches)
    if suffix == ".jsonl":
        return (outputs.to_json(batch, lines=True) for batch in batches if len(batch))
    return _as_csv(batches, "\t" if suffix == ".tsv" else ",")


def _as_json_array(batches: Iterator[pd.DataFrame]) -> Iterator[str]:
    yield "["
    separator = ""
    for batch in batches:
        if len(batch):
            objects = outputs.to_json(batch).strip().removeprefix("[").removesuffix("]")
            yield separator + objects
            separator = ","
    yield "]\n"


def _as_csv(batches: Iterator[pd.DataFrame], separator: str) -> Iterator[str]:
    yield outputs.to_csv(next(batches), separator)
    for batch in batches:
        _header, _, rows = outputs.to_csv(batch, separator).partition("\n")
        yield rows


def _write_parquet(batches: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (pa.Table.from_pandas(batch, preserve_index=False) for batch in batches)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
