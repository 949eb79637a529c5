"""CSV and its kin, streamed."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, starmap
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from placelore.errors import InputError
from placelore.inputs.formats.sheets import BATCH_ROWS, HEADER_SEARCH_ROWS, WHOLE, Batch, Fit, Sheet, holds
from placelore.inputs.formats.textfiles import MAX_ROW_BYTES, encoding_note, encoding_of, lines_of, opened

_BLOCK_BYTES = 16 * 2**20
_SEPARATORS = ",\t;|"


def from_delimited(path: Path, fit: Fit) -> Sheet:
    """CSV and its kin. The header is the first row that, under one of the usual separators, has what is needed."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    encoding = encoding_of(path)
    head = [line[: 2**20] for line in islice(lines_of(path, encoding), HEADER_SEARCH_ROWS)]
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
    return Sheet(header, batches, separator=separator, local_numbers=separator == ";", note=encoding_note(encoding))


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
            if (tall := np.flatnonzero(heights > 1)).size:
                for i in sorted(set(range(self.width)) - set(wanted)):
                    for row in tall[pc.count_substring(columns[i].take(tall), self.separator).to_numpy() > 1]:
                        self._check_unread(numbers[row], i, columns[i][row].as_py())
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
        above = "".join(islice(lines_of(self.path, self.encoding), self.skip)).encode()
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
        def cells_of(number: int, row: list[str]) -> tuple[Any, ...]:
            if "\n" in "".join(row):
                for i in unread:
                    self._check_unread(number, i, row[i])
            return number, *(row[i] for i in wanted)

        rows, unread = self._rows(skip), sorted(set(range(self.width)) - set(wanted))
        while batch := list(starmap(cells_of, islice(rows, BATCH_ROWS))):
            numbers, *cells = zip(*batch, strict=True)
            yield np.array(numbers), [pa.array(values, pa.large_string()) for values in cells]

    def _check_unread(self, number: int, position: int, cell: str) -> None:
        """A stray quote swallows rows also in a column with no role. As that may be prose, the fit must be exact."""
        marks = [line.count(self.separator) for line in cell.split("\n")]
        fits = marks == [self.width - 1 - position, *[self.width - 1] * (len(marks) - 2), position]
        positions = re.search(rf"\d[.,]\d+[{self.separator}]-?\d+[.,]\d", cell)
        if fits and self.width > 2 and (len(marks) > 2 or positions) and f"{self.separator} " not in cell:
            raise InputError(
                f"{self.path}, row {number}, column {position + 1}: {cell[:60]!r} seems to hold whole rows. "
                'Close the quote ("), or write it as "".'
            )

    def _rows(self, skip: int, quoted: bool = True) -> Iterator[tuple[int, list[str]]]:
        lines = islice(lines_of(self.path, self.encoding), skip, None)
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
