"""A batch of rows, and its cells as ids, text and numbers."""

import html
import re
import unicodedata
from collections.abc import Callable
from functools import cached_property, partial
from typing import NoReturn, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from placelore.errors import InputError
from placelore.inputs.formats.sheets import NO_PLACE, UNUSABLE, Sheet, holds, is_text, to_text
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing import numbers
from placelore.inputs.parsing.roles import Schema
from placelore.inputs.parsing.usage import ColumnUsage
from placelore.inputs.report import InputReport
from placelore.text import TEXT

MAX_ID_LENGTH = 1000
_MAX_SHOWN = 60  # The letters of a cell that a message shows.
_EXACT_FLOAT32 = 2**24  # Above this, a float of 32 bits cannot hold every whole number.
_TOTALS_TOLERANCE = 1e-4  # A total may have been rounded.

# What is trimmed from both ends of a cell.
_SPACE = "\0 \t\r\n\x0b\x0c\x1a\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
# outputs.to_csv puts an apostrophe before what a spreadsheet would run, unless it is a number.
_GUARDED = r"'+[=+\-@\t\r]"
_QUOTED_NUMBER = r"'[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_HTML_ENTITY = r"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});|&nbsp"
_HTML_TAG = (
    r"(?is)<(?:script|style)\b.*?</(?:script|style)>|<!--.*?-->"
    r"""|</?[a-z][a-z0-9]*(?:\s+[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>]+)(?:\s+[\w-]+)*)*\s*/?>"""
)
_TOTAL = re.compile("(grand )?(totals?|sum):?")
# What programs write for a name or a label that is missing.
_NOTHING = ["NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "<NA>", "\\N", "-"]
# A letter that some program could not read, or UTF-8 that it took for Windows-1252.
_GARBLED = "\ufffd|[ÃÐ][\x80-\x9f¡-¿]|â€"
_PROSE_ROLES = ("text", "description", "words")


class MatchedTable(Protocol):
    """What rows need to know of the table that they are from."""

    label: str
    sheet: Sheet
    schema: Schema
    options: ReadOptions
    columns: dict[str, int]
    rivals: dict[str, list[int]]
    report: InputReport
    usage: ColumnUsage
    date_order: str | None

    def uncounted(self, rows: "Rows", frame: pd.DataFrame) -> pd.DataFrame:
        """The parsed rows of a batch, less those that an atlas has counted before."""


def is_binary(cells: pa.Array) -> bool:
    """Whether an array holds bytes, as a column of WKB does."""
    return cells.type in (pa.binary(), pa.large_binary())


def as_text(cells: pa.Array) -> pd.Series:
    """Cells of any type as text, which is empty where they are missing. Objects become JSON."""
    if not (is_text(cells) or pa.types.is_integer(cells.type)):
        cells = pa.array(map(to_text, cells.to_pylist()), pa.large_string())
    cells = cells.cast(pa.large_string())
    if cells.null_count:
        cells = cells.fill_null("")
    return pd.Series(pd.array(cells, dtype=TEXT))


def rewritten(
    text: pd.Series, rows: np.ndarray | pd.Series, change: Callable[[str], str | None]
) -> pd.Series:
    """A column of text in which the cells of a few rows have passed through ``change``."""
    if not rows.any():
        return text
    cells = pa.array(text)
    changed = pa.array([change(cell) for cell in text[rows].tolist()], cells.type)
    return as_text(pc.replace_with_mask(cells, pa.array(np.asarray(rows)), changed))


def _holds(text: pd.Series, mark: str) -> bool:
    """A quick test that spares most columns a slower one. It is true if any cell has the mark."""
    chunks = pa.chunked_array(pa.array(text)).chunks
    return any(holds(chunk, mark) for chunk in chunks)


def unguarded(text: pd.Series) -> pd.Series:
    """Cells of a CSV file without the apostrophe that keeps a spreadsheet from running them."""
    if not _holds(text, "'"):
        return text
    marked = text[text.str.startswith("'")]
    if marked.empty:
        return text
    guarded = marked[marked.str.match(_GUARDED) & ~marked.str.fullmatch(_QUOTED_NUMBER)]
    if guarded.empty:
        return text
    return text.mask(text.index.isin(guarded.index), text.str.slice(1))


def _unescaped(entity: re.Match[str]) -> str:
    """The letter that an entity of HTML stands for, or the entity if it is unknown."""
    once = re.sub("^&(?:amp;)+(?=.)", "&", entity[0])  # Scraped text is often escaped twice.
    letter = html.unescape(once)
    if letter.isspace():
        return " "
    return letter if len(letter) <= 2 else once


def _plain(cells: pa.Array) -> pa.Array:
    """An array without Arrow's wrappers: extension types, dictionaries and views."""
    if isinstance(cells, pa.ExtensionArray):
        if cells.type == pa.uuid():
            return pa.array(map(to_text, cells.to_pylist()), pa.string())
        return cells.storage
    if pa.types.is_dictionary(cells.type):
        return _plain(cells.dictionary_decode())
    if cells.type in (pa.string_view(), pa.null()):
        return cells.cast(pa.large_string())
    return cells


class Rows:
    """Some rows of a table. A role that the table lacks reads as blank.

    ``arrays`` has the cells by the position of their column, and ``row_numbers`` has each row's
    number as the user sees it. ``kept`` marks the rows that have not been left out.
    """

    def __init__(
        self, table: MatchedTable, row_numbers: np.ndarray, arrays: dict[int, pa.Array]
    ) -> None:
        self.table = table
        self.row_numbers = row_numbers
        self.arrays = {position: _plain(cells) for position, cells in arrays.items()}
        self.kept = np.ones(len(row_numbers), bool)
        self._compared: set[str] = set()

    def __len__(self) -> int:
        return len(self.row_numbers)

    def has(self, role: str) -> bool:
        """Whether some column has a role."""
        return role in self.table.columns

    def is_mapped(self, role: str) -> bool:
        """Whether the user named a role's column."""
        return bool(self.table.schema.chosen(self.table.options.columns).get(role))

    def header(self, role: str) -> str:
        """The name of a role's column."""
        return self.table.sheet.header[self.table.columns[role]]

    def cells(self, role: str) -> pa.Array:
        """The cells of a role's column, which from now on counts as used."""
        if not self.has(role):
            return pa.nulls(len(self), pa.large_string())
        position = self.table.columns[role]
        self.table.usage.read.add(position)
        rivals = self.table.rivals.get(role, [])
        if position in rivals and role not in self._compared:
            self._compare(role, [rival for rival in rivals if rival in self.arrays])
            self._compared.add(role)
        return self.arrays[position]

    def _compare(self, role: str, positions: list[int]) -> None:
        """Stop if the columns that could each have a role would give different results."""
        schema = self.table.schema
        columns = [as_text(self.arrays[position]).str.strip(_SPACE) for position in positions]
        if role in schema.lenient.split():
            columns = [pd.Series(column.factorize()[0]) for column in columns]
        differ = np.any([np.asarray(other != columns[0]) for other in columns], axis=0)
        if not differ.any():
            return
        names = [self.table.sheet.header[position] for position in positions]
        fix = "Rename or remove one."
        if len(set(names)) == len(names) and role in schema.roles:
            fix = f"Choose with --map {schema.name}.{role}=COLUMN."
        raise InputError(
            f"{self.table.label}: columns {' and '.join(map(repr, names))} could each be {role}, "
            f"and differ in {self.table.sheet.unit} {self.row_numbers[differ.argmax()]}. {fix}"
        )

    # Leaving rows out.

    def leave_out(self, rows: np.ndarray | pd.Series, reason: str) -> None:
        """Count the marked rows as left out. Each counts once, under the first reason."""
        rows = np.asarray(rows) & self.kept
        self.table.report.leave_out(reason, int(rows.sum()))
        self.kept &= ~rows

    def frame(self, **columns: object) -> pd.DataFrame:
        """A frame of these columns, with the rows that were not left out."""
        frame = pd.DataFrame(columns, index=pd.RangeIndex(len(self)), copy=False)
        if not self.kept.all():
            frame = frame[self.kept].reset_index(drop=True)
        return self.table.uncounted(self, frame)

    def without_padding(self) -> "Rows":
        """These rows, less blank and unusable ones, repeats of the header, and a last of totals."""
        blank, repeats_header = self._blank_or_header()
        self.leave_out(blank, "blank")
        self.leave_out(repeats_header, "repeats the header")
        if self.has(UNUSABLE):
            self._leave_out_unusable()
        if self.kept.any():
            last = np.flatnonzero(self.kept)[-1]
            if self._is_totals(last):
                self.leave_out(np.arange(len(self)) == last, "totals")
        return self.only_kept()

    def only_kept(self) -> "Rows":
        """The rows that have not been left out."""
        if self.kept.all():
            return self
        arrays = {position: cells.filter(self.kept) for position, cells in self.arrays.items()}
        return Rows(self.table, self.row_numbers[self.kept], arrays)

    def _blank_or_header(self) -> tuple[np.ndarray, np.ndarray]:
        """Which rows are blank, and which repeat the header."""
        blank = np.ones(len(self), bool)
        # With one column, a cell that equals its header may well be data.
        repeats = np.full(len(self), len(self.arrays) > 1)
        for position, cells in self.arrays.items():
            # Few rows are left in doubt after the first column, and only those are looked at.
            suspects = np.flatnonzero(blank | repeats)
            if not len(suspects):
                break
            if not is_text(cells):
                blank &= np.asarray(cells.is_null(nan_is_null=True))
                repeats[:] = False
                continue
            if len(suspects) < len(self):
                cells = cells.take(suspects)
            text = pc.utf8_trim(cells, _SPACE)
            name = self.table.sheet.header[position]
            blank[suspects] &= np.asarray(pc.equal(text, "").fill_null(True))
            repeats[suspects] &= np.asarray(pc.equal(text, name).fill_null(False))
        return blank, repeats

    def _leave_out_unusable(self) -> None:
        """Leave out the rows against which a known layout gives a reason."""
        reasons = as_text(self.cells(UNUSABLE))
        distinct = set(reasons.unique()) - {""}
        if self.table.options.columns.get("places.category"):
            distinct.discard(NO_PLACE)
        for reason in sorted(distinct):
            self.leave_out(reasons == reason, reason)

    def _is_totals(self, row: int) -> bool:
        """Whether a row says "Total", and has otherwise only the sums of all the rows above it.

        Those rows may be in earlier batches, so the file is read again.
        """
        labels = []
        amounts = []
        for position, cells in self.arrays.items():
            cell = (to_text(cells[row].as_py()) or "").strip().lower()
            if _TOTAL.fullmatch(cell):
                labels.append(position)
            elif cell:
                amounts.append(position)
        if not labels:
            return False

        own_number = self.row_numbers[row]
        rows_above = 0
        sums = np.zeros(len(amounts))
        stated = np.zeros(len(amounts))
        for row_numbers, arrays in self.table.sheet.batches(amounts or list(self.arrays)[:1]):
            above = row_numbers < own_number
            rows_above += above.sum()
            for index, position in enumerate(amounts):
                text = as_text(_plain(arrays[index])).str.strip(_SPACE)
                ignored = (text == self.table.sheet.header[position]) | (row_numbers > own_number)
                try:
                    values = numbers.parse(text.mask(ignored, ""))
                except numbers.Unreadable:
                    return False
                sums[index] += np.nansum(values[above])
                stated[index] += values[row_numbers == own_number].sum()
        return rows_above > 1 and np.allclose(sums, stated, rtol=_TOTALS_TOLERANCE)

    # Stopping at a row.

    def where(self, row: int) -> str:
        """A row's file and number, for a message. ``row`` is its index in this batch."""
        return f"{self.table.label}, {self.table.sheet.unit} {self.row_numbers[row]}"

    def or_ignore(self, role: str) -> str:
        """The end of a message about a column that the run can do without."""
        return f"or ignore it: --map {self.table.schema.name}.{role}="

    def fail(self, row: int, role: str, problem: str) -> NoReturn:
        """Stop at a cell. ``problem`` follows its value in the message."""
        value = to_text(self.cells(role)[row].as_py()) or ""
        if len(value) > _MAX_SHOWN:
            value = value[: _MAX_SHOWN - 3] + "..."
        raise InputError(f"{self.where(row)}, column {self.header(role)!r}: {value!r} {problem}")

    def refuse(self, rows: np.ndarray | pd.Series, role: str, problem: str) -> None:
        """Stop at the first of the marked rows, if there is any."""
        wrong = np.flatnonzero(np.asarray(rows))
        if len(wrong):
            self.fail(int(wrong[0]), role, problem)

    # A role's cells as values.

    def text(self, role: str) -> pd.Series:
        """Cells as they were written, less the space around them."""
        text = as_text(self.cells(role))
        if self.table.sheet.separator:
            self._check_quotes(role, text)
            text = unguarded(text)
        return text.str.strip(_SPACE)

    def _check_quotes(self, role: str, text: pd.Series) -> None:
        """Stop at a quote that opens on one row and closes on a later one.

        That is valid CSV, but it swallows the rows between.
        """
        if not _holds(text, "\n"):
            return
        broken = text[text.str.contains("\n", regex=False)]
        separator = f"[{self.table.sheet.separator}]"
        per_row = len(self.table.sheet.header) - 1
        swallowed = broken.str.count(separator) == broken.str.count(r"[\r\n]+") * per_row
        if role in _PROSE_ROLES:
            # Prose has commas and line breaks of its own, but no coordinates.
            swallowed &= broken.str.contains(rf"\d[.,]\d+{separator}-?\d+[.,]\d")
        if swallowed.any():
            problem = 'seems to hold whole rows. Close the quote ("), or write it as "".'
            self.fail(swallowed.idxmax(), role, problem)

    def prose(self, role: str) -> pd.Series:
        """Text without HTML's tags and entities. A ``<`` or ``&`` that starts neither stays."""
        text = self.text(role)
        if _holds(text, "&"):
            unescape = partial(re.sub, _HTML_ENTITY, _unescaped)
            text = rewritten(text, text.str.contains(_HTML_ENTITY), unescape)
        if _holds(text, "<"):
            text = as_text(pc.replace_substring_regex(pa.array(text), _HTML_TAG, " "))
        return text.str.strip(_SPACE)

    def words(self, role: str) -> pd.Series:
        """Names and labels: text in which a marker such as ``NULL`` is blank."""
        text = self._composed(role).str.replace("\xa0", " ", regex=False)
        if role in ("name", "category") and text.str.contains(_GARBLED).any():
            self.table.report.note(
                f"{self.header(role)}: the file itself has garbled letters, such as Ã© or \ufffd; "
                "export it again as UTF-8"
            )
        return text.mask(text.isin(_NOTHING), "")

    def _composed(self, role: str) -> pd.Series:
        """Text with its accents composed, so that what looks the same is the same."""
        text = self.prose(role) if role == "description" else self.text(role)
        is_ascii = np.asarray(pc.string_is_ascii(pa.array(text)))
        return rewritten(text, ~is_ascii, partial(unicodedata.normalize, "NFC"))

    def ids(self, role: str) -> pd.Series:
        """Ids as text. Whole numbers that passed through floats, as in ``7.0``, lose the ``.0``."""
        cells = self.cells(role)
        if not self.has(role) or pa.types.is_integer(cells.type):
            return as_text(cells)
        text = self._composed(role)
        rounded = (
            "has lost digits, as long ids do when stored as numbers. "
            "Export it again with this column as text."
        )
        if cells.type == pa.float32():
            sizes = np.abs(cells.to_numpy(zero_copy_only=False))
            self.refuse(sizes > _EXACT_FLOAT32, role, rounded)
        if _holds(text, ".") or _holds(text, "+"):
            self.refuse(text.str.fullmatch(r"-?\d(?:[.,]\d+)?[eE]\+\d\d"), role, rounded)
            whole = text.str.fullmatch(r"-?(?:0|[1-9]\d*)\.0")
            # Beside an id such as 1.1, the id 1.0 is meant as it is written.
            if whole.any() and not (text.str.fullmatch(r"-?\d+\.\d+") & ~whole).any():
                self.refuse(text.str.fullmatch(r"-?\d{17,}\.0"), role, rounded)
                text = text.mask(whole, text.str.removesuffix(".0"))
        too_long = f"is longer than an id may be ({MAX_ID_LENGTH:,} letters)."
        self.refuse(text.str.len() > MAX_ID_LENGTH, role, too_long)
        return text

    def required_ids(self, role: str) -> pd.Series:
        """Ids as text. A row without one is left out."""
        ids = self.ids(role)
        self.leave_out(ids == "", f"no {role}")
        return ids

    def numbers(self, role: str, degrees: bool = False) -> np.ndarray:
        """Finite floats, NaN where blank. ``degrees`` says that they are coordinates."""
        if not self.has(role):
            return np.full(len(self), np.nan)
        cells = self.cells(role)
        numeric_types = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
        if any(is_type(cells.type) for is_type in numeric_types):
            floats = cells.cast(pa.float64(), safe=False)
            values = floats.to_numpy(zero_copy_only=False, writable=True)
        else:
            # A count of 1.234 is more likely over a thousand than a fraction.
            local = self.table.sheet.local_numbers or role == "count"
            return self.parsed(role, as_text(cells).str.strip(_SPACE), degrees, local)
        return self._finite(role, values)

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that some column of text shows beyond doubt. Ids are passed over."""
        ids = {self.table.columns.get(role) for role in ("id", "region", "origin", "destination")}
        marks = set()
        for position in self.arrays.keys() - ids:
            text = numbers.without_marks(as_text(self.arrays[position]).str.strip())
            if _holds(text, ".") or _holds(text, ","):
                marks.add(numbers.decimal_marks(text))
        return marks & {".", ","}

    def parsed(self, role: str, text: pd.Series, degrees: bool, local: bool) -> np.ndarray:
        """The numbers that some text spells, which stands for a role's cells."""
        try:
            return self._finite(role, numbers.parse(text, degrees, local))
        except numbers.Unreadable as error:
            self.fail(error.row, role, error.problem)

    def _finite(self, role: str, values: np.ndarray) -> np.ndarray:
        problem = "is not a finite number. Correct it, or leave the cell blank."
        self.refuse(np.isinf(values), role, problem)
        return np.where(np.isin(values, numbers.SENTINELS), np.nan, values)

    def flags(self, role: str, yes: str = "", no: str = "") -> np.ndarray:
        """1 for true, 0 for false and NaN where blank.

        ``yes`` and ``no`` are patterns of further spellings. A cell that fits both is false.
        """
        text = self.words(role).str.lower()
        filled = text != ""
        true = filled & text.str.fullmatch(rf"(?:true|t|yes|y|x|1(?:\.0)?|{yes})")
        false = filled & text.str.fullmatch(rf"(?:false|f|no|n|0(?:\.0)?|{no})")
        problem = f"is not true or false. Correct it, {self.or_ignore(role)}"
        self.refuse(filled & ~true & ~false, role, problem)
        return np.select([false, true], [0.0, 1.0], np.nan)

    def weights(self, role: str, values: np.ndarray | None = None) -> np.ndarray:
        """Positive amounts, 1 where blank, from the cells or their ``values``. 0 is left out."""
        if not self.has(role):
            return np.ones(len(self))
        if values is None:
            values = self.numbers(role)
        if (np.isnan(values) & self.kept).any():
            self.table.report.note(f"a row with a blank {role} counts once")
        values = np.nan_to_num(values, nan=1.0)
        problem = f"is negative, which a {role} cannot be. Correct it, or delete the row."
        self.refuse(values < 0, role, problem)
        self.leave_out(values == 0, f"{role} is 0")
        return values
