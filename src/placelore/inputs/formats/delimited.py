"""CSV and its kin, streamed through Arrow's parser once the separator and header are found.

A file is read in *blocks* of whole rows. A row's *width* is its number of cells, and its *height*
is its number of lines. A row is *ragged* if its width is not the header's.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from placelore.errors import InputError
from placelore.inputs.formats import headings, textfiles
from placelore.inputs.formats.headings import Heading, Search
from placelore.inputs.formats.sheets import (
    BATCH_ROWS,
    HEADER_SEARCH_ROWS,
    USABLE,
    Batch,
    HeaderScore,
    Sheet,
    holds,
    is_header,
    joined_notes,
    numbered_header,
)

_BLOCK_LETTERS = 16 * 2**20
_MAX_HEADER_LETTERS = 2**20
_TAIL_LETTERS = 2**16
_BLANK_LETTERS = ' \r\n\t,;|"'
_MAX_HEADER_LINES = 3  # A quoted cell of the header may hold line breaks.
_ARROW_BLOCK_BYTES = 2**30  # More than one of our blocks, so that Arrow never splits it.
_SEPARATORS = ",\t;|"
_COMMENT_MARKS = "#%"
_QUOTED = '"(?:[^"]|"")*"'  # This matches a cell in quotes, within which "" is one quote.
_UNCLOSED = ' *"(?:[^"]|"")*$'  # This matches a quoted cell that the text ends within.
_DOS_END_OF_FILE = "\x1a"
_SHOWN_LETTERS = 60


class _Row(NamedTuple):
    """A row near the top of a file, as one separator splits it."""

    separator: str
    cells: list[str]
    start: int  # How many lines are above it.
    end: int  # How many lines are above the next row.


def from_delimited(path: Path, search: Search) -> Sheet:
    """A delimited file as a sheet that is streamed.

    The header is the one above the file's numbers, or else the first row that has what is needed.
    If the user named columns by position alone, the file may have no header.
    """
    encoding = textfiles.encoding_of(path, search.encoding)
    lines = islice(textfiles.lines_of(path, encoding), headings.HEAD_ROWS)
    head = [line[:_MAX_HEADER_LETTERS] for line in lines]
    row = _best_header(head[:HEADER_SEARCH_ROWS], search.score)
    if row is None:
        raise InputError(f"{path} is empty.")
    note = textfiles.encoding_note(encoding)
    left_out: Counter[str] = Counter()

    is_usable = search.score(row.cells) >= USABLE
    first = None
    if search.positions and not is_usable:
        first = _first_wide_row(head, search.positions)
    if first:
        row = first
        below = [line.split(row.separator) for line in head[row.end :]]
        if not is_header(row.cells, below, search.score):
            row = row._replace(cells=numbered_header(len(row.cells)), end=row.start)
            note = joined_notes(note, "no header")
    else:
        for above_numbers, heading in _headers_above_numbers(head, search):
            if heading.suits(search) or not is_usable:
                row = above_numbers
                left_out[heading.reason] = heading.labels
                break

    body = _Body(path, encoding, row.separator, row.end, len(row.cells), left_out, search)
    return Sheet(
        row.cells,
        body.batches,
        separator=row.separator,
        local_numbers=row.separator == ";",
        note=note,
        left_out=left_out,
    )


def _headers_above_numbers(head: list[str], search: Search) -> list[tuple[_Row, Heading]]:
    """The header under each separator that parts the rows into numbers, with the best first."""
    found = []
    # A comma may be a decimal mark, so it comes last among equals.
    for separator in reversed(_SEPARATORS):
        if not any(separator in line for line in head):
            continue
        reader = csv.reader(head, delimiter=separator)
        try:
            parsed = [(cells, reader.line_num) for cells in reader]
        except csv.Error:  # A cell is far too long for a table of figures.
            continue
        heading = headings.heading_of([cells for cells, _ in parsed], search)
        if heading is not None:
            _, end = parsed[heading.body - 1]
            # The parser leaves the quotes of a cell that starts with a space.
            names = [re.sub(r'^"(.*)"$', r"\1", name) for name in heading.names]
            found.append((_Row(separator, names, end - 1, end), heading._replace(names=names)))
    return sorted(found, key=lambda pair: (-search.score(pair[1].names), -pair[1].numbers))


def _best_header(head: list[str], score: HeaderScore) -> _Row | None:
    """The first row that has the needed columns, or else the row that comes nearest to that."""
    best = None
    best_rank = (-1, False)  # Rows rank by their score, and then by having several cells.
    for start in range(len(head)):
        for row in _splits(head, start):
            quality = score(row.cells)
            rank = (quality, len(row.cells) > 1)
            if rank > best_rank and (quality >= USABLE or row.separator != " "):
                best = row
                best_rank = rank
        if best_rank[0] >= USABLE:
            break
    return best


def _first_wide_row(head: list[str], width: int) -> _Row | None:
    """The first row that is no comment and has at least so many cells. Tabs are tried first."""
    for start, line in enumerate(head):
        if line[0] in _COMMENT_MARKS:
            continue
        rows = [row for row in _splits(head, start) if len(row.cells) >= width]
        if rows:
            return next((row for row in rows if row.separator == "\t"), rows[0])
    return None


def _splits(head: list[str], start: int) -> Iterator[_Row]:
    """The row that starts at a line, under each separator that it has."""
    lines = head[start : start + _MAX_HEADER_LINES]
    heights = range(1, _MAX_HEADER_LINES + 1)
    # The row ends at the first line that leaves no quote open.
    height = next((n for n in heights if "".join(lines[:n]).count('"') % 2 == 0), 1)
    text = "".join(lines[:height]).rstrip("\r\n")
    if not text.strip():
        return

    separators = [mark for mark in _SEPARATORS if mark in text]
    if not separators:
        separators = [","]
        # Any sentence splits at its spaces, so that separator must also fit the row below.
        if len(lines) > 1 and text.count(" ") == lines[1].count(" ") > 0:
            separators.append(" ")

    for separator in separators:
        width = re.sub(_QUOTED, "", text).count(separator) + 1
        line = _unspaced(text, separator) + "\n"
        table = _parsed(line, separator, width, quoted=True, on_ragged=lambda row: "skip")
        cells = [column[0].as_py().strip() for column in table.columns if len(column)]
        yield _Row(separator, cells, start, start + height)


def _parsed(
    text: str,
    separator: str,
    width: int,
    quoted: bool,
    on_ragged: Callable[[pyarrow.csv.InvalidRow], str] | None = None,
) -> pa.Table:
    """Rows as a table of text. ``on_ragged`` is told of each row that has another width."""
    names = [str(position) for position in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(text.encode()),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=_ARROW_BLOCK_BYTES, column_names=names
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if quoted else False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )


def _unspaced(text: str, separator: str) -> str:
    """Rows without the spaces before a quoted cell, which Arrow would take for its start."""
    if separator == " " or ' "' not in text:
        return text
    spaced = rf"(^|[{separator}\r\n]) *({_QUOTED})"
    return pc.replace_substring_regex(text, spaced, r"\1\2").as_py()


def _matches(text: str, pattern: str) -> bool:
    """Whether a pattern is found, by Arrow's engine, which takes linear time."""
    return pc.match_substring_regex(text, pattern).as_py()


def _breaks(cells: pa.Array) -> np.ndarray | int:
    """The number of line breaks in each cell, or 0 if no cell has any."""
    count = 0
    for mark in ("\n", "\r"):
        if holds(cells, mark):
            count = count + pc.count_substring(cells, mark).to_numpy()
    if holds(cells, "\r\n"):  # Such a break was counted twice above.
        count = count - pc.count_substring(cells, "\r\n").to_numpy()
    return count


def _rest_of_cell(lines: Iterator[str]) -> str:
    """The lines up to the one that closes an open quote."""
    rest = []
    room = textfiles.MAX_ROW_BYTES
    for line in lines:
        rest.append(line)
        room -= len(line)
        if room <= 0 or line.count('"') % 2:
            break
    return "".join(rest)


@dataclass
class _Body:
    """The rows of a file, which start after ``skip`` lines and have ``width`` cells each."""

    path: Path
    encoding: str
    separator: str
    skip: int
    width: int
    left_out: Counter[str]
    search: Search

    def batches(self, wanted: Sequence[int]) -> Iterator[Batch]:
        """The columns at these positions. A row's number is that of the line where it starts."""
        lines_done = self.skip
        quoted = True
        with textfiles.text_of(self.path, self.encoding) as stream:
            lines = textfiles.limited(stream, self.path)
            for _ in range(self.skip):
                next(lines, "")
            while block := stream.read(_BLOCK_LETTERS) + next(lines, ""):
                if len(block) < _BLOCK_LETTERS:
                    block = self._without_notes(block)
                if not block:
                    return
                if quoted and '"' in block:
                    block, quoted = self._well_quoted(block, lines, lines_done)
                columns, starts = self._rows(block, quoted, lines_done)
                self._check_unread(columns, starts, wanted)
                numbers = starts[:-1]
                for start in range(0, len(numbers), BATCH_ROWS):
                    part = slice(start, start + BATCH_ROWS)
                    yield numbers[part], [columns[position][part] for position in wanted]
                lines_done = int(starts[-1]) - 1

    def _without_notes(self, block: str) -> str:
        """The last block of a file, less the notes below the table."""
        tail = io.StringIO(block[-_TAIL_LETTERS:], newline="").readlines()[-headings.TAIL_ROWS :]
        rows = [next(csv.reader([line], delimiter=self.separator)) for line in tail]
        notes = tail[headings.notes_start(rows, self.width) :]
        body = block[: len(block) - sum(map(len, notes))]
        # The last lines may instead be those of a quoted cell.
        if not notes or body.count('"') % 2:
            return block
        self.left_out[headings.NOTES] = sum(bool(line.strip(_BLANK_LETTERS)) for line in notes)
        return body

    def _well_quoted(self, block: str, lines: Iterator[str], lines_done: int) -> tuple[str, bool]:
        """The block up to the end of a row, and whether its quotes enclose cells.

        Arrow lets a stray quote swallow rows, so quotes are checked here first.
        """
        # A cell is in quotes, or else starts with no quote and runs to one of the ``ends``.
        ends = rf"{self.separator}\r\n"
        cell = f'{_QUOTED}| *(?:[^" {ends}][^{ends}]*)?'
        if _matches(block, f"^(?:(?:{cell})[{ends}])*(?:{cell})$"):
            return block, True

        # Spaces before a quote are allowed, and the block may end within a quoted cell.
        good_cells = f"^(?:(?: *{cell})(?:[{ends}]|$))*"
        if _matches(block, good_cells + _UNCLOSED):
            block += _rest_of_cell(lines)
        wrong = pc.replace_substring_regex(block, good_cells, "", max_replacements=1).as_py()
        if not wrong:
            return _unspaced(block, self.separator), True

        # In TSV proper, a quote is a letter like any other.
        if self.separator == "\t":
            return block, False
        good = block[: -len(wrong)]
        line = lines_done + 1 + np.sum(_breaks(pa.array([good])))
        raise InputError(
            f"{self.path}, row {line}: a quote is left open or stands inside a quoted cell. "
            'Write " as "" and put quotes round the whole cell.'
        )

    def _rows(self, block: str, quoted: bool, lines_done: int) -> tuple[list[pa.Array], np.ndarray]:
        """The columns, and the line at which each row starts, with one more for the next block."""
        mended: dict[int, str] = {}  # By index, what stands in for each row of another width.
        wrong: list[pyarrow.csv.InvalidRow] = []

        def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
            # Such a row is harmless if it is blank, or if the cells that are too many are.
            extra = row.actual_columns - self.width
            kept, *surplus = row.text.rsplit(self.separator, max(extra, 0))
            blank = not row.text.strip(f"{_DOS_END_OF_FILE} \t{self.separator}")
            has_surplus = bool("".join(surplus).strip(' "'))
            if not blank and (extra < 0 or has_surplus):
                # A heading among the regions' rows, such as "North", is as harmless.
                blank = not wrong and headings.is_remark(
                    row.text.split(self.separator), self.search
                )
                if not blank:
                    wrong.append(row)
            # An empty row holds its place, so that the lines of the others can still be counted.
            if blank or wrong:
                kept = self.separator * (self.width - 1)
            mended[row.number - 1] = kept
            return "skip"

        table = _parsed(block, self.separator, self.width, quoted, on_ragged)
        if mended:
            table = self._with_rows(table, mended, quoted)
        columns = [cells.combine_chunks() for cells in table.columns]
        heights = np.ones(len(table), np.int64)
        if '"' in block:
            heights += sum(_breaks(cells) for cells in columns)
        starts = lines_done + 1 + np.append(0, heights.cumsum())
        if wrong:
            raise InputError(
                f"{self.path}, row {starts[wrong[0].number - 1]} has {wrong[0].actual_columns} "
                f"cells, but the header has {self.width}. Add what is missing, quote any cell that "
                f"holds {self.separator!r}, or delete the row. If another table starts there, "
                "save each by itself."
            )
        return columns, starts

    def _with_rows(self, table: pa.Table, rows: dict[int, str], quoted: bool) -> pa.Table:
        """A table with more rows, each at the index that is its key."""
        text = "".join(f"{row}\n" for row in rows.values())
        table = pa.concat_tables([table, _parsed(text, self.separator, self.width, quoted)])
        # The new rows are now last. Sorting all by the index that each should have puts them right.
        new_indices = list(rows)
        old_indices = np.delete(np.arange(len(table)), new_indices)
        return table.take(np.argsort(np.append(old_indices, new_indices)))

    def _check_unread(
        self, columns: list[pa.Array], starts: np.ndarray, wanted: Sequence[int]
    ) -> None:
        """Stop if a stray quote has swallowed rows in a column that has no role."""
        tall = np.flatnonzero(np.diff(starts) > 1)
        if not len(tall):
            return
        for position in sorted(set(range(self.width)) - set(wanted)):
            separators = pc.count_substring(columns[position].take(tall), self.separator)
            for row in tall[separators.to_numpy() > 1]:
                cell = columns[position][row].as_py()
                if self._holds_rows(cell, position):
                    shown = cell[:_SHOWN_LETTERS]
                    raise InputError(
                        f"{self.path}, row {starts[row]}, column {position + 1}: {shown!r} "
                        'seems to hold whole rows. Close the quote ("), or write it as "".'
                    )

    def _holds_rows(self, cell: str, position: int) -> bool:
        """Whether a cell's lines are the end of one row, whole rows, and the start of another.

        The cell may be prose, so the number of separators on each line must fit exactly.
        """
        if self.width <= 2 or f"{self.separator} " in cell:
            return False
        found = [line.count(self.separator) for line in cell.split("\n")]
        whole_rows = [self.width - 1] * (len(found) - 2)
        if found != [self.width - 1 - position, *whole_rows, position]:
            return False
        has_coordinates = re.search(rf"\d[.,]\d+[{self.separator}]-?\d+[.,]\d", cell)
        return bool(whole_rows or has_coordinates)
