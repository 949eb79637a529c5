"""A result that comes in batches, printed or written without being held whole."""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from placelore import outputs
from placelore.cli import printing
from placelore.cli.options import Format


def show_batches(batches: Iterator[pd.DataFrame], form: Format | None, output: Path | None) -> None:
    """As ``printing.show`` of the batches end to end. There is at least one."""
    if output and form is None and output.suffix.lower() in outputs.GDAL_DRIVERS:
        return printing.show(pd.concat(batches, ignore_index=True), form, output)
    if output is None and (form == Format.TABLE or sys.stdout.isatty()):
        for batch in batches:
            printing.show(batch, form)
        return
    suffix = (
        f".{form}"
        if form in (Format.CSV, Format.JSON)
        else output.suffix.lower()
        if output
        else ".csv"
    )
    if output is None:
        sys.stdout.writelines(_texts(batches, suffix))
        sys.stdout.flush()
        return
    with outputs.replacing(output) as draft:
        if suffix == ".parquet":
            _write_parquet(batches, draft)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                file.writelines(_texts(batches, suffix))


def _texts(batches: Iterator[pd.DataFrame], suffix: str) -> Iterator[str]:
    if suffix == ".json":
        opening = "["
        for batch in filter(len, batches):
            yield opening + outputs.to_json(batch).strip()[1:-1]
            opening = ","
        yield "[]\n" if opening == "[" else "]\n"
    elif suffix == ".jsonl":
        yield from (outputs.to_json(batch, lines=True) for batch in filter(len, batches))
    else:
        for number, batch in enumerate(batches):
            text = outputs.to_csv(batch, "\t" if suffix == ".tsv" else ",")
            yield text.partition("\n")[2] if number else text


def _write_parquet(batches: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (pa.Table.from_pandas(batch, preserve_index=False) for batch in batches)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)
