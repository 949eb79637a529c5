"""CSV and its kin, streamed through Arrow's parser with the dialect pinned."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from placelore.errors import InputError
from placelore.inputs.formats import textfiles
from placelore.inputs.formats.sheets import (
    BATCH_ROWS,
    HEADER_SEARCH_ROWS,
    USABLE,
    Batch,
    HeaderScore,
    Sheet,
    holds,
    is_header,
    numbered_header,
)

_BLOCK_LETTERS = 16 * 2**20
_SEPARATORS = ",\t;|"
_QUOTED = '"(?:[^"]|"")*"'


def from_delimited(path: Path, score: HeaderScore, positions: int = 0) -> Sheet:
    """The header is the first row that, under one of the usual separators, has what is needed.

    ``positions`` is the highest, if the user named columns by position alone. Then the file may have no header.
    """
    encoding = textfiles.encoding_of(path)
    head = [
        line[: 2**20] for line in islice(textfiles.lines_of(path, encoding), HEADER_SEARCH_ROWS)
    ]
    best, first = None, None
    for line in range(len(head)):
        for separator, cells, height in _splits(head[line : line + 3]):
            rank = score(cells), len(cells) > 1
            if (not best or rank > best[0]) and (rank[0] >= USABLE or separator != " "):
                best = (rank, separator, cells, line + height)
            wide = 0 < positions <= len(cells) and head[line][0] not in "#%"
            if wide and (not first or (first[2] == line and separator == "\t")):
                first = (separator, cells, line, height)
        if best and best[0][0] >= USABLE:
            break
    if best is None:
        raise InputError(f"{path} is empty.")
    (quality, _), separator, header, skip = best
    notes = [textfiles.encoding_note(encoding)]
    if first and quality < USABLE:
        separator, header, skip, height = first
        if is_header(header, [line.split(separator) for line in head[skip + height :]], score):
            skip += height
        else:
            header, notes = numbered_header(len(header)), [*notes, "no header"]
    batches, note = (
        _Body(path, encoding, separator, skip, len(header)).batches,
        "; ".join(filter(None, notes)),
    )
    return Sheet(header, batches, separator=separator, local_numbers=separator == ";", note=note)


def _splits(lines: list[str]) -> Iterator[tuple[str, list[str], int]]:
    """The first row under each separator that it has, with the number of lines that it takes."""
    height = next((n for n in (1, 2, 3) if "".join(lines[:n]).count('"') % 2 == 0), 1)
    row = "".join(lines[:height]).rstrip("\r\n")
    separators = [mark for mark in _SEPARATORS if mark in row]
    # Any sentence splits at its spaces, so that separator must also fit the row below.
    if not separators and lines[1:] and row.count(" ") == lines[1].count(" ") > 0:
        separators = [",", " "]
    for separator in (separators or ",") if row.strip() else ():
        width = re.sub(_QUOTED, "", row).count(separator) + 1
        cells = _parsed(
            _unspaced(row, separator) + "\n", separator, width, True, lambda row: "skip"
        ).columns
        yield separator, [column[0].as_py().strip() for column in cells if len(column)], height


def _parsed(text: str, separator: str, width: int, quoted: bool, ragged: Any) -> pa.Table:
    names = list(map(str, range(width)))
    dialect = {"delimiter": separator, "quote_char": quoted and '"', "newlines_in_values": True}
    return pyarrow.csv.read_csv(
        pa.BufferReader(text.encode()),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=2**30, column_names=names),
        pyarrow.csv.ParseOptions(**dialect, ignore_empty_lines=False, invalid_row_handler=ragged),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )


def _unspaced(text: str, separator: str) -> str:
    """Without the spaces before a quoted cell, which Arrow would take for its start."""
    if separator == " " or ' "' not in text:
        return text
    return pc.replace_substring_regex(text, rf"(^|[{separator}\r\n]) *({_QUOTED})", r"\1\2").as_py()


def _breaks(cells: pa.Array) -> np.ndarray | int:
    """The line breaks in each cell."""
    marks = (("\n", 1), ("\r", 1), ("\r\n", -1))
    return sum(
        sign * pc.count_substring(cells, mark).to_numpy()
        for mark, sign in marks
        if holds(cells, mark)
    )


@dataclass
class _Body:
    path: Path
    encoding: str
    separator: str
    skip: int  # Lines.
    width: int

    def batches(self, wanted: Sequence[int]) -> Iterator[Batch]:
        done, quoted = self.skip, True
        with textfiles.text_of(self.path, self.encoding) as stream:
            lines = textfiles.limited(stream, self.path)
            list(islice(lines, self.skip))
            while block := stream.read(_BLOCK_LETTERS) + next(lines, ""):
                if quoted and '"' in block:
                    block, quoted = self._well_quoted(block, lines, done)
                columns, numbers = self._rows(block, quoted, done)
                tall = np.flatnonzero(np.diff(numbers) > 1)
                for i in set(range(self.width)) - set(wanted) if tall.size else ():
                    for row in tall[
                        pc.count_substring(columns[i].take(tall), self.separator).to_numpy() > 1
                    ]:
                        self._check_unread(numbers[row], i, columns[i][row].as_py())
                for start in range(0, len(numbers) - 1, BATCH_ROWS):
                    part = slice(start, start + BATCH_ROWS)
                    yield numbers[:-1][part], [columns[i][part] for i in wanted]
                done = int(numbers[-1]) - 1

    def _well_quoted(self, block: str, lines: Iterator[str], done: int) -> tuple[str, bool]:
        """The block up to the end of a row, and whether it quotes cells. Arrow lets a stray quote swallow rows."""
        ends = rf"{self.separator}\r\n"
        cell = f'{_QUOTED}| *(?:[^" {ends}][^{ends}]*)?'
        if pc.match_substring_regex(block, f"^(?:(?:{cell})[{ends}])*(?:{cell})$").as_py():
            return block, True
        cells = f"^(?:(?: *{cell})(?:[{ends}]|$))*"
        if pc.match_substring_regex(
            block, cells + ' *"(?:[^"]|"")*$'
        ).as_py():  # It ends within a cell.
            rest, room = [], textfiles.MAX_ROW_BYTES
            while room > 0 and (line := next(lines, "")):
                rest.append(line)
                room = 0 if line.count('"') % 2 else room - len(line)
            block += "".join(rest)
        if not (wrong := pc.replace_substring_regex(block, cells, "", max_replacements=1).as_py()):
            return _unspaced(block, self.separator), True
        if self.separator == "\t":  # In TSV proper, a quote is a letter like any other.
            return block, False
        row = done + 1 + np.sum(_breaks(pa.array([block[: -len(wrong)]])))
        raise InputError(
            f"{self.path}, row {row}: a quote is left open or stands inside a quoted cell. "
            'Write " as "" and put quotes round the whole cell.'
        )

    def _rows(self, block: str, quoted: bool, done: int) -> tuple[list[pa.Array], np.ndarray]:
        """The columns, and the line at which each row starts, with one more for the next block."""
        padded: dict[
            int, str
        ] = {}  # Rows of the wrong length that are blank, or have only blank cells too many.
        wrong = []

        def ragged(row: Any) -> str:
            extra = row.actual_columns - self.width
            kept, *more = row.text.rsplit(self.separator, max(extra, 0))
            blank = not row.text.strip(f"\x1a \t{self.separator}")
            if not blank and (extra < 0 or "".join(more).strip(' "')):
                wrong.append((row.number, row.actual_columns))
            padded[row.number - 1] = self.separator * (self.width - 1) if blank or wrong else kept
            return "skip"

        table = _parsed(block, self.separator, self.width, quoted, ragged)
        if padded:
            mended = _parsed(
                "\n".join([*padded.values(), ""]), self.separator, self.width, quoted, None
            )
            table = pa.concat_tables([table, mended])
            table = table.take(
                np.argsort(np.append(np.delete(np.arange(len(table)), list(padded)), list(padded)))
            )
        columns = [cells.combine_chunks() for cells in table.columns]
        heights = np.ones(len(table), np.int64) + (
            sum(map(_breaks, columns)) if '"' in block else 0
        )
        numbers = done + 1 + np.append(0, heights.cumsum())
        for row, cells in wrong[:1]:
            raise InputError(
                f"{self.path}, row {numbers[row - 1]} has {cells} cells, but the header has {self.width}. Add "
                f"what is missing, quote any cell that holds {self.separator!r}, or delete the row."
            )
        return columns, numbers

    def _check_unread(self, number: int, position: int, cell: str) -> None:
        """A stray quote swallows rows also in a column with no role. As that may be prose, the fit must be exact."""
        marks = [line.count(self.separator) for line in cell.split("\n")]
        fits = marks == [self.width - 1 - position, *[self.width - 1] * (len(marks) - 2), position]
        positions = re.search(rf"\d[.,]\d+[{self.separator}]-?\d+[.,]\d", cell)
        if (
            fits
            and self.width > 2
            and (len(marks) > 2 or positions)
            and f"{self.separator} " not in cell
        ):
            raise InputError(
                f"{self.path}, row {number}, column {position + 1}: {cell[:60]!r} seems to hold whole rows. "
                'Close the quote ("), or write it as "".'
            )
