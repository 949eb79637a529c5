"""A batch of rows, and its cells as ids, text and numbers."""

import html
import re
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from placelore.errors import InputError
from placelore.inputs.formats.sheets import NO_PLACE, UNUSABLE, holds, is_text, to_text
from placelore.inputs.parsing import numbers
from placelore.text import TEXT

if TYPE_CHECKING:
    from placelore.inputs.reader import Table

MAX_ID_LENGTH = 1000
_SPACE = "\0 \t\r\n\x0b\x0c\x1a\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
# The inverse of outputs.to_csv, which puts an apostrophe before what a spreadsheet would run, unless it is a number.
_GUARDED = r"'+[=+\-@\t\r]"
_QUOTED_NUMBER = r"'[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_ENTITY = r"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});|&nbsp"
_TAG = (
    r"(?is)<(?:script|style)\b.*?</(?:script|style)>|<!--.*?-->"
    r"""|</?[a-z][a-z0-9]*(?:\s+[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>]+)(?:\s+[\w-]+)*)*\s*/?>"""
)
_NOTHING = ["NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "<NA>", "\\N", "-"]


def is_binary(cells: pa.Array) -> bool:
    return cells.type in (pa.binary(), pa.large_binary())


def as_text(cells: pa.Array) -> pd.Series:
    """Cells of any type as text, "" where absent. Lists and objects are JSON."""
    if not (is_text(cells) or pa.types.is_integer(cells.type)):
        cells = pa.array(map(to_text, cells.to_pylist()), pa.large_string())
    cells = cells.cast(pa.large_string())
    return pd.Series(pd.array(cells.fill_null("") if cells.null_count else cells, dtype=TEXT))


def rewritten(
    text: pd.Series, rows: np.ndarray | pd.Series, change: Callable[[str], str | None]
) -> pd.Series:
    """A column in which a few cells have passed through a Python function."""
    if not rows.any():
        return text
    cells, changed = pa.array(text), list(map(change, text[rows].tolist()))
    return as_text(
        pc.replace_with_mask(cells, pa.array(np.asarray(rows)), pa.array(changed, cells.type))
    )


def _holds(text: pd.Series, mark: str) -> bool:
    return any(holds(chunk, mark) for chunk in pa.chunked_array(pa.array(text)).chunks)


def unguarded(text: pd.Series) -> pd.Series:
    """Cells of a CSV file without the apostrophe that keeps a spreadsheet from running them."""
    if not _holds(text, "'") or (marked := text[text.str.startswith("'")]).empty:
        return text
    guarded = marked[marked.str.match(_GUARDED) & ~marked.str.fullmatch(_QUOTED_NUMBER)]
    return text.mask(text.index.isin(guarded.index), text.str.slice(1)) if len(guarded) else text


def _unescaped(entity: re.Match[str]) -> str:
    once = re.sub("^&(?:amp;)+(?=.)", "&", entity[0])  # Scraped text is often escaped twice.
    letter = html.unescape(once)
    return " " if letter.isspace() else letter if len(letter) <= 2 else once


def _plain(cells: pa.Array) -> pa.Array:
    if isinstance(cells, pa.ExtensionArray):
        return (
            pa.array(map(to_text, cells.to_pylist()), pa.string())
            if cells.type == pa.uuid()
            else cells.storage
        )
    if pa.types.is_dictionary(cells.type):
        return _plain(cells.dictionary_decode())
    return cells.cast(pa.large_string()) if cells.type in (pa.string_view(), pa.null()) else cells


class Rows:
    """Some rows of a table. A role that the table lacks reads as blank."""

    def __init__(
        self, table: "Table", row_numbers: np.ndarray, arrays: dict[int, pa.Array]
    ) -> None:
        self.table, self.row_numbers = table, row_numbers
        self.arrays = {position: _plain(cells) for position, cells in arrays.items()}
        self.kept = np.ones(len(row_numbers), bool)
        self._compared: set[str] = set()

    def __len__(self) -> int:
        return len(self.row_numbers)

    def has(self, role: str) -> bool:
        return role in self.table.columns

    def header(self, role: str) -> str:
        return self.table.sheet.header[self.table.columns[role]]

    def or_ignore(self, role: str) -> str:
        """The end of a message about a column that the run can do without."""
        return f"or ignore it: --map {self.table.schema.name}.{role}="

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
        values = [column.to_numpy() for column in columns]
        if role in schema.lenient.split():
            values = [column.factorize()[0] for column in columns]
        differ = np.any([other != values[0] for other in values], axis=0)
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

    def is_mapped(self, role: str) -> bool:
        """Whether the user named this role's column."""
        return bool(self.table.schema.chosen(self.table.options.columns).get(role))

    def without_padding(self) -> "Rows":
        """These rows, less blank and unusable ones, a last one of totals, and repeats of the header."""
        blank, header = np.ones(len(self), bool), np.full(len(self), len(self.arrays) > 1)
        for position, cells in self.arrays.items():
            if not (blank.any() or header.any()):
                break
            if is_text(cells):
                suspects = np.flatnonzero(blank | header)
                text = pc.utf8_trim(
                    cells if len(suspects) == len(self) else cells.take(suspects), _SPACE
                )
                blank[suspects] &= np.asarray(pc.equal(text, "").fill_null(True))
                header[suspects] &= np.asarray(
                    pc.equal(text, self.table.sheet.header[position]).fill_null(False)
                )
            else:
                blank &= np.asarray(cells.is_null(nan_is_null=True))
                header[:] = False
        self.leave_out(blank, "blank")
        self.leave_out(header, "repeats the header")
        if self.has(UNUSABLE):
            reasons, mapped = as_text(self.cells(UNUSABLE)), self.table.options.columns
            for reason in sorted(
                set(reasons.unique()) - {"", NO_PLACE if mapped.get("places.category") else ""}
            ):
                self.leave_out(reasons == reason, reason)
        if self.kept.any() and self._is_totals(last := np.flatnonzero(self.kept)[-1]):
            self.leave_out(np.arange(len(self)) == last, "totals")
        if self.kept.all():
            return self
        arrays = {position: cells.filter(self.kept) for position, cells in self.arrays.items()}
        return Rows(self.table, self.row_numbers[self.kept], arrays)

    def _is_totals(self, row: int) -> bool:
        """Whether a row says "Total", and has otherwise only the sums of all rows above, which are read again."""
        cells = {
            i: (to_text(array[row].as_py()) or "").strip().lower()
            for i, array in self.arrays.items()
        }
        filled = [
            i
            for i, cell in cells.items()
            if cell and not re.fullmatch("(grand )?(totals?|sum):?", cell)
        ]
        if len(filled) == sum(map(bool, cells.values())):
            return False
        sums, stated, above = np.zeros(len(filled)), np.zeros(len(filled)), 0
        try:
            for at, arrays in self.table.sheet.batches(filled or list(cells)[:1]):
                above += (at < self.row_numbers[row]).sum()
                for n, i in enumerate(filled):
                    text = as_text(_plain(arrays[n])).str.strip(_SPACE)
                    values = numbers.parse(
                        text.mask(
                            (text == self.table.sheet.header[i]) | (at > self.row_numbers[row]), ""
                        )
                    )
                    sums[n] += np.nansum(values[at < self.row_numbers[row]])
                    stated[n] += values[at == self.row_numbers[row]].sum()
        except numbers.Unreadable:
            return False
        return above > 1 and np.allclose(sums, stated, rtol=1e-4)

    def leave_out(self, rows: np.ndarray | pd.Series, reason: str) -> None:
        """Count rows as left out. Each counts once, under the first reason."""
        rows = np.asarray(rows) & self.kept
        self.table.report.leave_out(reason, int(rows.sum()))
        self.kept &= ~rows

    def frame(self, **columns: object) -> pd.DataFrame:
        """The rows that were not left out."""
        frame = pd.DataFrame(columns, index=pd.RangeIndex(len(self)), copy=False)
        if not self.kept.all():
            frame = frame[self.kept].reset_index(drop=True)
        return self.table.uncounted(self, frame)

    def where(self, row: int) -> str:
        return f"{self.table.label}, {self.table.sheet.unit} {self.row_numbers[row]}"

    def fail(self, row: int, role: str, problem: str) -> NoReturn:
        """Stop at a cell. ``problem`` follows its value in the message."""
        value = to_text(self.cells(role)[row].as_py()) or ""
        shown = value if len(value) <= 60 else value[:57] + "..."
        raise InputError(f"{self.where(row)}, column {self.header(role)!r}: {shown!r} {problem}")

    def refuse(self, rows: np.ndarray | pd.Series, role: str, problem: str) -> None:
        """Stop at the first of these rows, if there is any."""
        if (wrong := np.flatnonzero(np.asarray(rows))).size:
            self.fail(int(wrong[0]), role, problem)

    def text(self, role: str) -> pd.Series:
        """Cells as they were written, less the space around them."""
        text = as_text(self.cells(role))
        if self.table.sheet.separator:
            self._check_quotes(role, text)
            text = unguarded(text)
        return text.str.strip(_SPACE)

    def _check_quotes(self, role: str, text: pd.Series) -> None:
        """A quote that opens on one row and closes on a later one is valid CSV, but swallows the rows between."""
        if not _holds(text, "\n"):
            return
        broken = text[text.str.contains("\n", regex=False)]
        mark, width = f"[{self.table.sheet.separator}]", len(self.table.sheet.header)
        swallowed = broken.str.count(mark) == broken.str.count(r"[\r\n]+") * (width - 1)
        if role in (
            "text",
            "description",
            "words",
        ):  # Prose has commas and line breaks of its own, but no positions.
            swallowed &= broken.str.contains(rf"\d[.,]\d+{mark}-?\d+[.,]\d")
        if swallowed.any():
            self.fail(
                swallowed.idxmax(),
                role,
                'seems to hold whole rows. Close the quote ("), or write it as "".',
            )

    def prose(self, role: str) -> pd.Series:
        """Text without the tags and entities of HTML. A ``<`` or ``&`` that starts neither stays."""
        text = self.text(role)
        if _holds(text, "&"):
            text = rewritten(
                text, text.str.contains(_ENTITY), lambda cell: re.sub(_ENTITY, _unescaped, cell)
            )
        if _holds(text, "<"):
            text = as_text(pc.replace_substring_regex(pa.array(text), _TAG, " "))
        return text.str.strip(_SPACE)

    def words(self, role: str) -> pd.Series:
        """Names and labels: text in which a marker such as ``NULL`` is blank."""
        text = self._one_form(role).str.replace("\xa0", " ", regex=False)
        return text.mask(text.isin(_NOTHING), "")

    def _one_form(self, role: str) -> pd.Series:
        """Text with accents composed, so that what looks the same is the same."""
        text = self.prose(role) if role == "description" else self.text(role)
        return rewritten(
            text,
            ~np.asarray(pc.string_is_ascii(pa.array(text))),
            partial(unicodedata.normalize, "NFC"),
        )

    def ids(self, role: str) -> pd.Series:
        """Ids as text. Whole numbers that passed through floats, as in ``7.0``, lose the ``.0``."""
        cells = self.cells(role)
        if not self.has(role) or pa.types.is_integer(cells.type):
            return as_text(cells)
        text = self._one_form(role)
        rounded = "has lost digits, as long ids do when stored as numbers. Export it again with this column as text."
        if cells.type == pa.float32():
            self.refuse(np.abs(cells.to_numpy(zero_copy_only=False)) > 2**24, role, rounded)
        if _holds(text, ".") or _holds(text, "+"):
            self.refuse(text.str.fullmatch(r"-?\d(?:[.,]\d+)?[eE]\+\d\d"), role, rounded)
            floats = text.str.fullmatch(r"-?(?:0|[1-9]\d*)\.0")
            if (
                floats.any() and not (text.str.fullmatch(r"-?\d+\.\d+") & ~floats).any()
            ):  # Beside 1.1, 1.0 is meant.
                self.refuse(text.str.fullmatch(r"-?\d{17,}\.0"), role, rounded)
                text = text.mask(floats, text.str.removesuffix(".0"))
        self.refuse(
            text.str.len() > MAX_ID_LENGTH,
            role,
            f"is longer than an id may be ({MAX_ID_LENGTH:,} letters).",
        )
        return text

    def required_ids(self, role: str) -> pd.Series:
        """Ids; a row without one is left out."""
        ids = self.ids(role)
        self.leave_out(ids == "", f"no {role}")
        return ids

    def numbers(self, role: str, degrees: bool = False) -> np.ndarray:
        """Finite floats, NaN where blank."""
        cells = self.cells(role)
        if not self.has(role):
            return np.full(len(self), np.nan)
        if (
            pa.types.is_integer(cells.type)
            or pa.types.is_floating(cells.type)
            or pa.types.is_boolean(cells.type)
        ):
            values = cells.cast(pa.float64(), safe=False).to_numpy(
                zero_copy_only=False, writable=True
            )
        else:
            local = self.table.sheet.local_numbers or role == "count"
            try:
                values = numbers.parse(as_text(cells).str.strip(_SPACE), degrees, local)
            except numbers.Unreadable as error:
                self.fail(error.row, role, error.problem)
        self.refuse(
            np.isinf(values), role, "is not a finite number. Correct it, or leave the cell blank."
        )
        return np.where(np.isin(values, numbers.SENTINELS), np.nan, values)

    def flags(self, role: str, yes: str = "", no: str = "") -> np.ndarray:
        """1 for true, 0 for false and NaN where blank. ``yes`` and ``no`` are patterns of further spellings."""
        text = self.words(role).str.lower()
        true = text.str.fullmatch(rf"(?:true|t|yes|y|x|1(?:\.0)?|{yes})") & (text != "")
        false = text.str.fullmatch(rf"(?:false|f|no|n|0(?:\.0)?|{no})") & (text != "")
        self.refuse(
            ~true & ~false & (text != ""),
            role,
            f"is not true or false. Correct it, {self.or_ignore(role)}",
        )
        return np.select([false, true], [0.0, 1.0], np.nan)

    def weights(self, role: str) -> np.ndarray:
        """Positive amounts, 1 where blank. A row of 0 is left out."""
        if not self.has(role):
            return np.ones(len(self))
        values = self.numbers(role)
        if (np.isnan(values) & self.kept).any():
            self.table.report.note(f"a row with a blank {role} counts once")
        values = np.nan_to_num(values, nan=1.0)
        self.refuse(
            values < 0,
            role,
            f"is negative, which a {role} cannot be. Correct it, or delete the row.",
        )
        self.leave_out(values == 0, f"{role} is 0")
        return values
