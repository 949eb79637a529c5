"""Delimited text and JSON Lines, plain or gzipped, streamed."""

import codecs
import csv
import gzip
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from placelore.errors import InputError
from placelore.inputs.sheets import BATCH_ROWS, HEADER_SEARCH_ROWS, WHOLE, Batch, Fit, Sheet, from_records, holds

MAX_ROW_BYTES = 16 * 2**20
MAX_JSON_BYTES = 512 * 2**20
_SAMPLE_BYTES = 4 * 2**20
_BLOCK_BYTES = 16 * 2**20
_SEPARATORS = ",\t;|"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def opened(path: Path) -> IO[bytes]:
    """A file's bytes, unpacked if they are gzipped."""
    with path.open("rb") as stream:
        zipped = stream.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else path.open("rb")  # type: ignore[return-value]


def _encoding(path: Path) -> str:
    with opened(path) as stream:
        sample = stream.read(_SAMPLE_BYTES) + stream.readline(MAX_ROW_BYTES)
        sample += b"\0" * (stream.read(1) == b"\0")  # The rest of a line break in UTF-16.
    if b"\0" not in sample[:1000] and sample.decode(errors="ignore").encode() == sample:
        return "utf_8"  # A guess, which is only for other text, now and then takes emoji for cp1252.
    best = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if best is None:
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return best.encoding


def _text(path: Path, encoding: str) -> IO[str]:
    return io.TextIOWrapper(opened(path), "utf-8-sig" if encoding in ("ascii", "utf_8") else encoding, newline="")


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


def _from_json_lines(path: Path, encoding: str) -> Sheet:
    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(_lines(path, encoding), 1):
            if line.strip():
                yield number, _record(_parsed(line, f"{path}, line {number}"), f"{path}, line {number}")

    return from_records(records, "line")


def from_json(path: Path, lines: bool) -> Sheet | None:
    """JSON Lines, or an array of objects. Unless the name says ``lines``, None for other JSON, such as GeoJSON."""
    encoding = _encoding(path)
    with _text(path, encoding) as text:
        start = text.read(2**20).lstrip("\ufeff \t\r\n")
        if start.startswith("["):
            whole = start + text.read(MAX_JSON_BYTES)
            if text.read(1):
                raise InputError(f"{path} is over 512 MiB, the limit for a JSON array. Save it as JSON Lines.")
            rows = [_record(row, str(path)) for row in _parsed(whole, str(path))]
            return replace(from_records(lambda: enumerate(rows, 1), "object"), note=_noted(encoding))
    line = start.partition("\n")[0].strip()
    mapped = any(f'"{word}"' in line for word in ("Feature", "FeatureCollection", "Topology", "coordinates", "rings"))
    if lines or (line.endswith("}") and not mapped):
        return replace(_from_json_lines(path, encoding), note=_noted(encoding))
    return None


def _parsed(text: str, where: str) -> Any:
    try:
        return json.loads(text)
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
    best = None
    for line in range(len(head)):
        for separator, cells, height in _splits(head[line : line + 3]):
            score = fit(cells)
            if score > (best[0] if best else -1) and (score >= WHOLE or separator != " "):
                best = (score, separator, cells, line + height)
        if best and best[0] >= WHOLE:
            break
    if best is None:
        raise InputError(f"{path} is empty.")
    _, separator, header, skip = best
    batches = _Delimited(path, encoding, separator, skip, len(header)).batches
    return Sheet(header, batches, separator=separator, local_numbers=separator == ";", note=_noted(encoding))


def _splits(lines: list[str]) -> Iterator[tuple[str, list[str], int]]:
    """The first row under each separator, with the number of lines that it takes."""
    if not lines[0].strip():
        return
    splits = []
    for separator in _SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        splits.append((separator, [cell.strip() for cell in next(reader)], reader.line_num))
    yield from [split for split in splits if len(split[1]) > 1] or splits  # Or "lat;lon" could pass for one column.
    # Any sentence splits at its spaces, so that separator must also fit the row below.
    first, *below = (line.rstrip("\r\n").split(" ") for line in lines)
    if below and len(first) == len(below[0]) and not set(lines[0]) & set(_SEPARATORS):
        yield " ", first, 1


def _rest_of_cell(stream: IO[bytes]) -> bytes:
    """The lines up to one that closes an open quote."""
    lines, room = [], MAX_ROW_BYTES
    while line := stream.readline(room):
        lines.append(line)
        room -= len(line)
        if line.count(b'"') % 2:
            break
    return b"".join(lines) if room else b""


class _Delimited:
    """Arrow's parser is fast, but forgives a stray quote, which can swallow rows, and cannot number a bad line.

    So from the first block with an odd quote or a row of the wrong length, Python's strict parser reads on.
    """

    def __init__(self, path: Path, encoding: str, separator: str, skip: int, width: int) -> None:
        self.path, self.encoding, self.separator, self.skip, self.width = path, encoding, separator, skip, width

    def batches(self, wanted: Sequence[int]) -> Iterator[Batch]:
        done = self.skip  # Lines.
        for block in self._quick():
            if block is None:
                yield from self._careful(wanted, done)
                return
            columns, heights = block
            numbers = done + 1 + heights.cumsum() - heights
            for start in range(0, len(numbers), BATCH_ROWS):
                yield numbers[start : start + BATCH_ROWS], [columns[i].slice(start, BATCH_ROWS) for i in wanted]
            done += int(heights.sum())

    def _quick(self) -> Iterator[tuple[list[pa.Array], np.ndarray] | None]:
        """Blocks of all columns with the lines that each row takes, up to a None at the first that is not plain."""
        names = [str(i) for i in range(self.width)]
        options = (
            pyarrow.csv.ReadOptions(use_threads=False, block_size=2**30, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
        with self._body() as stream:
            while raw := stream.read(_BLOCK_BYTES) + (tail := stream.readline(MAX_ROW_BYTES)):
                if len(tail) >= MAX_ROW_BYTES:
                    break
                quoted = b'"' in raw
                if quoted and not self._well_quoted(raw) and not self._well_quoted(raw := raw + _rest_of_cell(stream)):
                    break
                try:
                    table = pyarrow.csv.read_csv(pa.BufferReader(raw), *options)
                except pa.ArrowInvalid:
                    break
                columns, heights = (
                    [cells.chunk(0) for cells in table.combine_chunks().columns],
                    np.ones(len(table), np.int64),
                )
                for cells in columns if quoted else []:
                    for mark, sign in (("\n", 1), ("\r", 1), ("\r\n", -1)):
                        heights += sign * pc.count_substring(cells, mark).to_numpy() if holds(cells, mark) else 0
                yield columns, heights
            else:
                return
        yield None

    @contextmanager
    def _body(self) -> Iterator[IO[bytes]]:
        """What follows the header, in UTF-8."""
        above = "".join(islice(_lines(self.path, self.encoding), self.skip)).encode()
        with opened(self.path) as stream:
            if self.encoding not in ("ascii", "utf_8"):
                stream = io.BufferedReader(
                    pa.transcoding_input_stream(pa.PythonFile(stream, "r"), self.encoding, "utf8")
                )
            elif stream.read(3) != codecs.BOM_UTF8:
                stream.seek(0)
            stream.read(len(above))
            yield stream

    def _well_quoted(self, raw: bytes) -> bool:
        """Whether each cell that opens with a quote has no space before it, and ends with its quote."""
        ends = f"{self.separator}\\r\\n"
        cell = f'"(?:[^"]|"")*"| *(?:[^" {ends}][^{ends}]*)?'
        return pc.match_substring_regex(pa.scalar(raw), f"^(?:(?:{cell})[{ends}])*(?:{cell})$").as_py()

    def _careful(self, wanted: Sequence[int], skip: int) -> Iterator[Batch]:
        rows = self._rows(skip)
        while batch := [(number, *(row[i] for i in wanted)) for number, row in islice(rows, BATCH_ROWS)]:
            numbers, *cells = zip(*batch, strict=True)
            yield np.array(numbers), [pa.array(values, pa.large_string()) for values in cells]

    def _rows(self, skip: int, quoted: bool = True) -> Iterator[tuple[int, list[str]]]:
        lines = islice(_lines(self.path, self.encoding), skip, None)
        quote = '"' if quoted else None
        reader = csv.reader(lines, delimiter=self.separator, quotechar=quote, strict=True, skipinitialspace=True)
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
            if quoted and self.separator == "\t":  # In TSV proper, a quote is a letter like any other.
                yield from self._rows(number - 1, quoted=False)
                return
            raise InputError(
                f"{self.path}, row {number}: a quote is left open or stands inside a quoted cell ({error}). "
                'Write " as "" and put quotes round the whole cell.'
            ) from None
