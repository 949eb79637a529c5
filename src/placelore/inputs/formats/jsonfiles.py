"""Rows of JSON: one object a line, an array, or the list within the answer of a web API."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from placelore.errors import InputError
from placelore.inputs.formats.headings import Search
from placelore.inputs.formats.sheets import (
    BATCH_ROWS,
    MAX_COLUMNS,
    USABLE,
    Batch,
    Field,
    HeaderScore,
    Sheet,
    column,
    fields_of,
)
from placelore.inputs.formats.textfiles import encoding_note, encoding_of, lines_of, parsed, text_of

MAX_BYTES = 512 * 2**20
_START_LETTERS = 2**20  # How much of a file tells what kind of JSON it is.
_SAMPLE_ROWS = 50
_SAMPLE_ANSWERS = 1000
_WRAPPERS = [("result",), ("data",), ("response",)]  # Where an answer holds its only row.
_MAP_FILE = (
    r'"type"\s*:\s*"(?:FeatureCollection|Topology)"|"(?:features|arcs)"\s*:\s*\[\s*[{\[]'
    r'|^\{\s*"type"\s*:\s*"\w*Polygon"'
)
_OBJECT_ON_NEXT_LINE = r".*\}[ \t]*[\r\n]\s*\{"

Record: TypeAlias = dict[str, Any]


def from_json(path: Path, search: Search) -> Sheet | None:
    """The rows of a JSON or JSON Lines file as a sheet, or None if it is a map file.

    The rows are gone through twice, since any of them may bring a new key.
    """
    encoding = encoding_of(path, search.encoding)
    with text_of(path, encoding) as text:
        start = text.read(_START_LETTERS).lstrip("\ufeff \t\r\n")
        by_line = _is_json_lines(path, start)
        if not by_line and start.startswith("{") and re.search(_MAP_FILE, start):
            return None
        document = None
        if not by_line:
            whole = start + text.read(MAX_BYTES)
            if text.read(1):
                raise InputError(
                    f"{path} is over 512 MiB, the limit for one JSON document. "
                    "Save it as JSON Lines."
                )
            document = parsed(whole, str(path))
    if by_line:
        route = _first_route((one for _, one in _documents(path, encoding)), search.score, path)
    elif isinstance(document, list):
        route = _route_in_pages(document, search.score, path)
    else:
        route, _ = _route(document, search.score, path)

    def records() -> Iterator[tuple[int, Record]]:
        """Each row, with the number of its line, or in a single document its own number."""
        if not by_line:
            pages = document if route and isinstance(document, list) else [document]
            rows = chain.from_iterable(_records(page, route, str(path)) for page in pages)
            yield from enumerate(rows, 1)
            return
        for line, on_line in _documents(path, encoding):
            for record in _records(on_line, route, f"{path}, line {line}"):
                yield line, record

    header, fields = _keys(record for _, record in records())

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        keys = [header[position] for position in wanted]
        stream = ((number, *map(record.get, keys)) for number, record in records())
        while rows := list(islice(stream, BATCH_ROWS)):
            numbers, *columns = zip(*rows, strict=True)
            yield np.array(numbers), [column(values) for values in columns]

    unit = "line" if by_line else "object"
    note = encoding_note(encoding)
    return Sheet(header, batches, unit, note=note, fields=fields, listed_as=_listed_as(route))


def _listed_as(route: Field) -> str:
    return f"{route[-1]}[]" if route else ""


def _is_json_lines(path: Path, start: str) -> bool:
    """Whether a file has an object on each line, by its name or by how it starts."""
    if not start.startswith("{"):
        return False
    named_so = re.search(r"\.(jsonl|ndjson)", path.name.lower())
    return bool(named_so or re.match(_OBJECT_ON_NEXT_LINE, start))


def _documents(path: Path, encoding: str) -> Iterator[tuple[int, object]]:
    """The number and the value of each line that is not blank."""
    for number, line in enumerate(lines_of(path, encoding), 1):
        if line.strip():
            yield number, parsed(line, f"{path}, line {number}")


def _keys(records: Iterable[Record]) -> tuple[list[str], list[Field]]:
    """The keys that any of the records has, and the fields of the objects within them."""
    names: Record = {}
    fields: dict[Field, None] = {}
    for record in records:
        names.update(record)
        if len(fields) < MAX_COLUMNS and dict in map(type, record.values()):
            fields.update(dict.fromkeys(fields_of(record)))
        if len(names) > MAX_COLUMNS:
            break
    return list(names), list(fields)


def _first_route(answers: Iterable[object], score: HeaderScore, path: Path) -> Field:
    """The route in the first answer that has usable rows, as a search may find nothing or fail."""
    routes = []
    for answer in islice(answers, _SAMPLE_ANSWERS):
        route, quality = _route(answer, score, path)
        if quality >= USABLE:
            return route
        routes.append(route)
    return routes[0] if routes else ()


def _route_in_pages(document: list[object], score: HeaderScore, path: Path) -> Field:
    """The route in each item of an array, if those are whole answers, and no rows themselves."""
    first = document[0] if document else None
    if not isinstance(first, dict) or score([*first]) > 1:
        return ()
    return _first_route(document, score, path)


def _route(document: object, score: HeaderScore, path: Path) -> tuple[Field, int]:
    """The keys that lead to a document's rows, and their score. None lead to one that is a row."""
    if not isinstance(document, dict):
        return (), 0

    def quality(row: object, route: Field = ()) -> int:
        if not isinstance(row, dict):
            return -1
        # A publisher's layout may be known by the name of its list.
        nested = [".".join(field) for field in fields_of(row)]
        return score([*row, *nested, _listed_as(route)])

    as_row = quality(document)
    qualities: dict[Field, int] = {(): as_row}
    routes = [(name,) for name in document] + list(fields_of(document))
    for route in routes:
        rows = _followed(document, route)
        if isinstance(rows, list):
            best = max((quality(row, route) for row in rows[:_SAMPLE_ROWS]), default=0)
            if best >= USABLE or (best > 0 and as_row == 0):
                qualities[route] = best
        elif route in _WRAPPERS and quality(rows) > max(as_row, USABLE):
            qualities[route] = quality(rows)

    best = max(qualities.values())
    equals = [route for route in qualities if qualities[route] == best]
    if equals[0] and len(equals) > 1 and best >= USABLE:
        names = ", ".join(repr(".".join(route)) for route in equals)
        raise InputError(f"{path}: the lists {names} could each be meant. Save one by itself.")
    return equals[0], best


def _followed(value: object, route: Field) -> object:
    """What some keys lead to within a value, or None."""
    for step in route:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _records(document: object, route: Field, where: str) -> Iterator[Record]:
    """The rows of a document: objects, or arrays of which the first names the columns."""
    found = _followed(document, route)
    if route and not found:
        return
    rows = found if isinstance(found, list) else [found]
    header = rows[0] if rows and isinstance(rows[0], list) else None
    for row in rows[1:] if header else rows:
        yield _record(row, header, where)


def _record(row: object, header: list[object] | None, where: str) -> Record:
    """One row as an object. Of a GeoJSON feature, the properties are the columns."""
    if header and isinstance(row, list) and len(row) == len(header):
        return dict(zip(map(str, header), row, strict=True))
    if not isinstance(row, dict):
        raise InputError(
            f'{where}: each row must be a JSON object, such as {{"lat": 40.7, "lon": -74.0}}, '
            "or an array as long as the first, which names the columns."
        )
    if row.get("type") == "Feature" and "geometry" in row:
        properties = dict(row.get("properties") or {})
        return {"id": row.get("id"), **properties, "geometry": row["geometry"]}
    return row
