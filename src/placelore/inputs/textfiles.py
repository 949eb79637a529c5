"""Delimited text and JSON Lines, plain or gzipped, streamed."""

import csv
import gzip
import io
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from placelore.errors import InputError
from placelore.inputs.sheets import BATCH_ROWS, HEADER_SEARCH_ROWS, WHOLE, Batch, Fit, Sheet, from_records

MAX_ROW_BYTES = 16 * 2**20
_SAMPLE_BYTES = 4 * 2**20
_BLOCK_BYTES = 16 * 2**20
_SEPARATORS = ",\t;| "
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def _bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as stream:
        zipped = stream.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else path.open("rb")  # type: ignore[return-value]


def _encoding(path: Path) -> str:
    with _bytes(path) as stream:
        sample = stream.read(_SAMPLE_BYTES) + stream.readline(MAX_ROW_BYTES)
        sample += b"\0" * (stream.read(1) == b"\0")  # The rest of a line break in UTF-16.
    best = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if best is None:
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return best.encoding


def _text(path: Path, encoding: str) -> IO[str]:
    return io.TextIOWrapper(_bytes(path), "utf-8-sig" if encoding in ("ascii", "utf_8") else encoding, newline="")


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with _text(path, encoding) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES), ""), 1):
            if len(line) >= MAX_ROW_BYTES:
                raise InputError(f"{path}, line {number} is longer than the limit of 16 MiB. Is this a table?")
            yield line


def _noted(encoding: str) -> str:
    return (
        "" if encoding.startswith(("ascii", "utf")) else f"read as {encoding}; if letters look wrong, save it as UTF-8"
    )


def from_json_lines(path: Path) -> Sheet:
    """One JSON object a line."""
    encoding = _encoding(path)

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(_lines(path, encoding), 1):
            if line.strip():
                yield number, _record(_parsed(line, f"{path}, line {number}"), f"{path}, line {number}")

    sheet = from_records(records, "line")
    sheet.note = _noted(encoding)
    return sheet


def from_json(path: Path) -> Sheet | None:
    """A .json file that holds an array of objects, or JSON Lines. None for anything else, such as GeoJSON."""
    encoding = _encoding(path)
    with _text(path, encoding) as text:
        start = text.read(2**20).lstrip("\ufeff \t\r\n")
        if start.startswith("["):
            rows = [_record(row, str(path)) for row in _parsed(start + text.read(), str(path))]
            return from_records(lambda: enumerate(rows, 1), "object")
    line = start.partition("\n")[0].strip()
    mapped = any(f'"{word}"' in line for word in ("Feature", "FeatureCollection", "Topology", "coordinates", "rings"))
    return from_json_lines(path) if line.endswith("}") and not mapped else None


def _parsed(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise InputError(f"{where} is nested too deeply. Give flat JSON objects.") from None
    except ValueError as error:
        raise InputError(f"{where} is not valid JSON ({error}). Mend it, or export the file again.") from None


def _record(value: object, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f'{where}: each row must be a JSON object, such as {{"lat": 40.7, "lon": -74.0}}.')
    if value.get("type") == "Feature" and isinstance(value.get("properties"), dict):
        return {"id": value.get("id"), **value["properties"], "geometry": value.get("geometry")}
    return value


def from_delimited(path: Path, fit: Fit) -> Sheet:
    """CSV and its kin. The header is the first row that, under one of the usual separators, has what is needed."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    encoding = _encoding(path)
    head = [line[: 2**20] for line in islice(_lines(path, encoding), HEADER_SEARCH_ROWS)]
    if not any(map(str.strip, head)):
        raise InputError(f"{path} is empty.")
    best: tuple[int, int, list[str], str] = (-1, 0, [], ",")
    for line in range(len(head)):
        if best[0] >= WHOLE:
            break
        for separator in _SEPARATORS if head[line].strip() else "":
            reader = csv.reader(head[line : line + 3], delimiter=separator)
            cells = [cell.strip().strip('"') for cell in next(reader)]
            score = fit(cells)
            # Any sentence splits at its spaces, so that separator must also fit the row below.
            if separator == " " and (
                score < WHOLE or any(c in head[line] for c in ",\t;|") or len(next(reader, [])) != len(cells)
            ):
                continue
            if score > best[0]:
                best = (score, line + (1 if separator == " " else reader.line_num), cells, separator)
    _, skip, header, separator = best
    reader_of = _Delimited(path, encoding, separator, skip, len(header))
    return Sheet(header, reader_of.batches, separator=separator, note=_noted(encoding))


class _Delimited:
    """Arrow's parser is fast, but forgives a stray quote, which can swallow rows, and cannot number a bad line.

    So from the first block with a row of the wrong length or a cell with a line break, Python's strict parser reads on.
    """

    def __init__(self, path: Path, encoding: str, separator: str, skip: int, width: int) -> None:
        self.path, self.encoding, self.separator, self.skip, self.width = path, encoding, separator, skip, width

    def batches(self, wanted: Sequence[int]) -> Iterator[Batch]:
        done = 0
        for columns in self._quick():
            if columns is None:
                yield from self._careful(wanted, done)
                return
            for start in range(0, len(columns[0]), BATCH_ROWS):
                cells = [columns[i].slice(start, BATCH_ROWS) for i in wanted]
                yield np.arange(len(cells[0])) + self.skip + 1 + done, cells
                done += len(cells[0])

    def _quick(self) -> Iterator[list[pa.Array] | None]:
        """Blocks of all columns, with None for one that is not plain."""
        names = [str(i) for i in range(self.width)]
        options = (
            pyarrow.csv.ReadOptions(use_threads=False, block_size=2**30, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
        with _text(self.path, self.encoding) as text:
            for _ in range(self.skip):
                text.readline(MAX_ROW_BYTES)
            while block := text.read(_BLOCK_BYTES) + (tail := text.readline(MAX_ROW_BYTES)):
                try:
                    table = pyarrow.csv.read_csv(pa.BufferReader(block.encode()), *options)
                except pa.ArrowInvalid:
                    yield None
                    return
                columns = [cells.combine_chunks() for cells in table.columns]
                yield None if len(tail) >= MAX_ROW_BYTES or any(map(_suspect, columns)) else columns

    def _careful(self, wanted: Sequence[int], done: int) -> Iterator[Batch]:
        rows = self._rows(self.skip + done)
        while batch := [(number, *(row[i] for i in wanted)) for number, row in islice(rows, BATCH_ROWS)]:
            numbers, *cells = zip(*batch, strict=True)
            yield np.array(numbers), [pa.array(values, pa.large_string()) for values in cells]

    def _rows(self, skip: int) -> Iterator[tuple[int, list[str]]]:
        lines = islice(_lines(self.path, self.encoding), skip, None)
        reader = csv.reader(lines, delimiter=self.separator, strict=True, skipinitialspace=True)
        number = skip + 1
        try:
            for row in reader:
                if len(row) != self.width:
                    if not "".join(row).strip("\x1a \t"):
                        row = [""] * self.width
                    elif len(row) < self.width or "".join(row[self.width :]).strip():
                        raise InputError(
                            f"{self.path}, row {number} has {len(row)} cells, but the header has {self.width}. Add "
                            f"what is missing, quote any cell that holds {self.separator!r}, or delete the row."
                        )
                yield number, row
                number = skip + reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{self.path}, row {number}: a quote is left open or stands inside a quoted cell ({error}). "
                'Write " as "" and put quotes round the whole cell.'
            ) from None


def _suspect(cells: pa.Array) -> bool:
    """Whether a cell holds a line break, or starts with a space and a quote."""
    data = cells.buffers()[2]
    raw = data.to_pybytes() if data else b""
    return b"\n" in raw or b"\r" in raw or (b' "' in raw and pc.any(pc.match_substring_regex(cells, '^ +"')).as_py())
