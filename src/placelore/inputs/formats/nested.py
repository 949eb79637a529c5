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

_SAMPLE = 500
_LABELS = (
    "title",
    "name",
    "label",
    "primary",
    "text",
)  # What an object in a list of categories is called.
_OPEN = re.compile(r"\s*(?:array\()?([\[{]|\((?=['\"]))")
_CLOSE = re.compile(r"\s*[\]})](?:,\s*dtype=[^)]*\))?")
_QUOTED = re.compile(r"""\s*u?(['"])((?:\\.|(?!\1)[^\\])*+)\1(?=\s*(?:[,:=\]})'"]|$))""", re.DOTALL)
_KEY, _ITEM = re.compile(r"\s*([^=,{}]+)(?==)"), re.compile(r"\s*([^,\]}]*)")
_MEMBER = re.compile(
    r"\s*(.*?)(?=, '[^']*': |, [\w:]+=|\}|$)", re.DOTALL
)  # DuckDB may leave a comma unquoted.
_MARK = re.compile(r"\s*([,:=]?)")


def parse(cell: Any) -> Any:
    """The object or list that a text spells. Any other cell as it is."""
    if isinstance(cell, str) and (listed := re.fullmatch(r"\(\d+:(.*)\)", cell)):
        return listed[1].split(",")
    if isinstance(cell, str) and cell[:1] + cell[-1:] in ("{}", "[]"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        with suppress(ValueError, RecursionError):
            value, end = _printed(cell, 0, _ITEM)
            return value if end == len(cell) else cell
    return cell


def _printed(text: str, at: int, bare: re.Pattern[str]) -> tuple[Any, int]:
    """The value that starts at a position, and where it ends. ``bare`` says how far one without quotes runs."""
    if quoted := _QUOTED.match(text, at):
        return re.sub(r"\\(['\"\\])", r"\1", quoted[2]), quoted.end()
    if not (opening := _OPEN.match(text, at)):
        if not (word := bare.match(text, at) or _ITEM.match(text, at)) or word.end() == at:
            raise ValueError(text)
        with suppress(ValueError):
            return json.loads(word[1].replace("None", "null").replace("NULL", "null")), word.end()
        return word[1].strip(), word.end()
    members, values, at = {}, [], opening.end()
    while not (closing := _CLOSE.match(text, at)):
        value, at = _printed(text, at, _KEY if opening[1] == "{" else _ITEM)
        if (mark := _MARK.match(text, at)) and mark[1] in (":", "="):
            members[str(value)], at = _printed(text, mark.end(), _MEMBER)
        else:
            values.append(value)
        at += text.startswith(",", at)
    return members or values, closing.end()


def items(cell: Any, marks: str = "|;,") -> list[str]:
    """The distinct items of a list, or of a text that the first of these marks that it holds parts."""
    values = parse(cell)
    if isinstance(values, str):
        values = values.split(next((mark for mark in marks if mark in values), "|"))
    labels = (
        next(filter(None, map(value.get, _LABELS)), None) if isinstance(value, dict) else value
        for value in (values if isinstance(values, list) else [values])
    )
    return list(
        dict.fromkeys(filter(None, (" ".join((to_text(label) or "").split()) for label in labels)))
    )


def sampled(sheet: Sheet) -> list[Field]:
    """The fields of the objects that a sheet's first rows hold as text."""
    found: dict[Field, None] = {}
    with suppress(InputError):  # A fault in those rows is told when they are read.
        _, columns = next(iter(sheet.batches(range(len(sheet.header)))), (0, ()))
        for name, cells in zip(sheet.header, columns, strict=False):
            cells = getattr(cells, "storage", cells)  # GDAL marks JSON as a type of its own.
            for cell in (
                cells.filter(pc.starts_with(cells, "{"))[:_SAMPLE].to_pylist()
                if is_text(cells)
                else ()
            ):
                found.update(dict.fromkeys(fields_of({name: parse(cell)})))
    return list(found)


def flattened(sheet: Sheet, fields: Sequence[Field]) -> Sheet:
    """A sheet with one more column for each field, such as ``names.primary``."""
    own = len(sheet.header)
    fields = [path for path in fields if path[0] in sheet.header][: max(0, MAX_COLUMNS - own)]
    parents = [*range(own), *(sheet.header.index(path[0]) for path in fields)]

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        read = sorted({parents[i] for i in wanted})
        for numbers, arrays in sheet.batches(read):
            cells = dict(zip(read, arrays, strict=True))
            objects = {
                at: list(map(parse, cells[at].to_pylist()))
                for at in {parents[i] for i in wanted if i >= own}
            }
            yield (
                numbers,
                [
                    cells[i] if i < own else _column(objects[parents[i]], fields[i - own])
                    for i in wanted
                ],
            )

    header = [*sheet.header, *map(".".join, fields)]
    return replace(
        sheet,
        header=header,
        batches=batches,
        fields=fields,
        objects=set(parents[own:]),
        added=len(fields),
    )


def _column(values: list[Any], path: Field) -> pa.Array:
    for step in path[1:]:
        values = [value.get(step) if isinstance(value, dict) else None for value in values]
    return column(values)
