"""Objects and lists within cells, whether typed, JSON, or printed by pandas, DuckDB or GDAL."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from placelore.errors import InputError
from placelore.inputs.formats.sheets import (
    MAX_COLUMNS,
    Batch,
    Field,
    Sheet,
    column,
    fields_of,
    is_text,
    to_text,
)

_SAMPLE_CELLS = 500
# The keys under which an object in a list of categories has its name, best first.
_LABEL_KEYS = ("title", "name", "label", "primary", "text")
# A list as GDAL prints it: (2:bar,pub).
_GDAL_LIST = re.compile(r"\(\d+:(.*)\)")

# The parts of a printed value, such as {'primary': bar, 'alternate': array(['pub'], dtype=object)}.
_OPENING = re.compile(r"\s*(?:array\()?([\[{]|\((?=['\"]))")
_CLOSING = re.compile(r"\s*[\]})](?:,\s*dtype=[^)]*\))?")
_QUOTED = re.compile(r"""\s*u?(['"])((?:\\.|(?!\1)[^\\])*+)\1(?=\s*(?:[,:=\]})'"]|$))""", re.DOTALL)
_AFTER_KEY = re.compile(r"\s*[:=]")
# How far a word without quotes runs: as a key, as an item of a list, and as the value of a key,
# in which DuckDB may leave a comma unquoted.
_BARE_KEY = re.compile(r"\s*([^=,{}]+)(?==)")
_BARE_ITEM = re.compile(r"\s*([^,\]}]*)")
_BARE_VALUE = re.compile(r"\s*(.*?)(?=, '[^']*': |, [\w:]+=|\}|$)", re.DOTALL)


def parse(cell: object) -> Any:
    """The object or list that a text spells. Any other cell comes back as it is."""
    if not isinstance(cell, str):
        return cell
    gdal_list = _GDAL_LIST.fullmatch(cell)
    if gdal_list:
        return gdal_list[1].split(",")
    if cell[:1] + cell[-1:] not in ("{}", "[]"):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, RecursionError):
        value, end = _printed(cell, 0, _BARE_ITEM)
        if end == len(cell):
            return value
    return cell


def _printed(text: str, start: int, bare: re.Pattern[str]) -> tuple[object, int]:
    """The printed value that starts at an index of a text, and the index where it ends.

    ``bare`` says how far a value without quotes runs. If there is none, that is a ValueError.
    """
    quoted = _QUOTED.match(text, start)
    if quoted:
        return re.sub(r"\\(['\"\\])", r"\1", quoted[2]), quoted.end()
    opening = _OPENING.match(text, start)
    if opening:
        return _bracketed(text, opening)
    word = bare.match(text, start) or _BARE_ITEM.match(text, start)
    if not word or word.end() == start:
        raise ValueError(text)
    with suppress(ValueError):
        return json.loads(word[1].replace("None", "null").replace("NULL", "null")), word.end()
    return word[1].strip(), word.end()


def _bracketed(text: str, opening: re.Match[str]) -> tuple[object, int]:
    """The object or list that an opening bracket starts, and the index where it ends."""
    bare = _BARE_KEY if opening[1] == "{" else _BARE_ITEM
    members: dict[str, object] = {}
    values: list[object] = []
    at = opening.end()
    while True:
        closing = _CLOSING.match(text, at)
        if closing:
            return members or values, closing.end()
        value, at = _printed(text, at, bare)
        after_key = _AFTER_KEY.match(text, at)
        if after_key:
            members[str(value)], at = _printed(text, after_key.end(), _BARE_VALUE)
        else:
            values.append(value)
        if text.startswith(",", at):
            at += 1


def items(cell: object, marks: str = "|;,") -> list[str]:
    """The distinct items of a list. A text is parted by the first of ``marks`` that it holds."""
    values = parse(cell)
    if isinstance(values, str):
        mark = next((mark for mark in marks if mark in values), "|")
        values = values.split(mark)
    elif not isinstance(values, list):
        values = [values]
    labels = [_label(value) for value in values]
    return list(dict.fromkeys(label for label in labels if label))


def _label(value: object) -> str:
    """What an item of a list is called, with single spaces between its words."""
    if isinstance(value, dict):
        names = [value[name] for name in _LABEL_KEYS if value.get(name)]
        value = names[0] if names else None
    return " ".join((to_text(value) or "").split())


def sampled(sheet: Sheet) -> list[Field]:
    """The fields of the objects that a sheet's first rows hold as text."""
    try:
        first = next(iter(sheet.batches(range(len(sheet.header)))), None)
    except InputError:
        return []  # The fault is told when the rows are read.
    if first is None:
        return []

    _, columns = first
    found: dict[Field, None] = {}
    for name, cells in zip(sheet.header, columns, strict=False):
        cells = getattr(cells, "storage", cells)  # GDAL marks JSON as a type of its own.
        if not is_text(cells):
            continue
        objects = cells.filter(pc.starts_with(cells, "{"))
        for cell in objects[:_SAMPLE_CELLS].to_pylist():
            found.update(dict.fromkeys(fields_of({name: parse(cell)})))
    return list(found)


def flattened(sheet: Sheet, fields: Sequence[Field]) -> Sheet:
    """A sheet with one more column for each field, such as ``names.primary``."""
    own = len(sheet.header)
    room = max(0, MAX_COLUMNS - own)
    fields = [field for field in fields if field[0] in sheet.header][:room]
    # For each column, the one of the source's own that it is read from.
    parents = [*range(own), *(sheet.header.index(field[0]) for field in fields)]

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        read = sorted({parents[position] for position in wanted})
        opened = {parents[position] for position in wanted if position >= own}
        for numbers, arrays in sheet.batches(read):
            cells = dict(zip(read, arrays, strict=True))
            objects = {parent: list(map(parse, cells[parent].to_pylist())) for parent in opened}
            for position in wanted:
                if position >= own:
                    cells[position] = _field_column(
                        objects[parents[position]], fields[position - own]
                    )
            yield numbers, [cells[position] for position in wanted]

    return replace(
        sheet,
        header=[*sheet.header, *(".".join(field) for field in fields)],
        batches=batches,
        fields=fields,
        objects=set(parents[own:]),
        added=len(fields),
    )


def _field_column(values: list[object], field: Field) -> pa.Array:
    """One field of a column's objects, missing where an object lacks it."""
    for step in field[1:]:
        values = [value.get(step) if isinstance(value, dict) else None for value in values]
    return column(values)
