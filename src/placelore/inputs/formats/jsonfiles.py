"""Rows of JSON: one object a line, an array, or the list within the answer of a web API."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np

from placelore.errors import InputError
from placelore.inputs.formats.sheets import (
    BATCH_ROWS,
    MAX_COLUMNS,
    USABLE,
    Batch,
    HeaderScore,
    Sheet,
    column,
    fields_of,
)
from placelore.inputs.formats.textfiles import encoding_note, encoding_of, lines_of, parsed, text_of

MAX_BYTES = 512 * 2**20
_MAP = (
    r'"type"\s*:\s*"(?:FeatureCollection|Topology)"|"(?:features|arcs)"\s*:\s*\[\s*[{\[]'
    r'|^\{\s*"type"\s*:\s*"\w*Polygon"'
)


def from_json(path: Path, score: HeaderScore) -> Sheet | None:
    """The rows of a file, which are read twice, since any of them may bring a new key. None for a map file."""
    encoding = encoding_of(path)
    with text_of(path, encoding) as text:
        start = text.read(2**20).lstrip("\ufeff \t\r\n")
        named = bool(re.search(r"\.(jsonl|ndjson)", path.name.lower()))
        lines = start.startswith("{") and (named or bool(re.match(r".*\}[ \t]*[\r\n]\s*\{", start)))
        if not lines and start.startswith("{") and re.search(_MAP, start):
            return None
        whole = None if lines else start + text.read(MAX_BYTES)
        if not lines and text.read(1):
            raise InputError(
                f"{path} is over 512 MiB, the limit for one JSON document. Save it as JSON Lines."
            )
    held = [] if whole is None else [(1, parsed(whole, str(path)))]

    def documents() -> Iterator[tuple[int, Any]]:
        numbered = enumerate(lines_of(path, encoding) if lines else (), 1)
        return (
            iter(held)
            if held
            else ((n, parsed(line, f"{path}, line {n}")) for n, line in numbered if line.strip())
        )

    route = _route(next(documents())[1], score, path)

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for line, rows in documents():
            for step in route or ():
                rows = rows.get(step) or {} if isinstance(rows, dict) else {}
            rows = rows if isinstance(rows, list) else [rows] if rows or not route else []
            header = rows[0] if rows and isinstance(rows[0], list) else None
            for number, row in enumerate(rows[bool(header) :], 1):
                yield (
                    line if lines else number,
                    _record(row, header, f"{path}, line {line}" if lines else path),
                )

    names: dict[str, object] = {}
    fields: dict[tuple[str, ...], None] = {}
    for _, record in records():
        names.update(record)
        if len(fields) < MAX_COLUMNS and dict in map(type, record.values()):
            fields.update(dict.fromkeys(fields_of(record)))
        if len(names) > MAX_COLUMNS:
            break
    header = list(names)

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        stream, keys = records(), [header[i] for i in wanted]
        while rows := [(n, *map(record.get, keys)) for n, record in islice(stream, BATCH_ROWS)]:
            numbers, *cells = zip(*rows, strict=True)
            yield np.array(numbers), [column(values) for values in cells]

    return Sheet(
        header,
        batches,
        "line" if lines else "object",
        note=encoding_note(encoding),
        fields=list(fields),
    )


def _route(document: Any, score: HeaderScore, file: Path) -> tuple[str, ...]:
    """The keys that lead to the list of rows in a document, unless it does best as a row itself."""

    def rank(row: Any) -> int:
        return score([*row, *map(".".join, fields_of(row))]) if isinstance(row, dict) else -1

    ranks = {(): rank(document)}
    for path in (
        [*((name,) for name in document), *fields_of(document)]
        if isinstance(document, dict)
        else ()
    ):
        rows = reduce(getitem, path, document)
        best = max(map(rank, rows[:50]), default=0) if isinstance(rows, list) else 0
        if best >= USABLE or (best > 0 and not ranks[()]):
            ranks[path] = best
    route = max(ranks, key=ranks.__getitem__)
    equals = [".".join(path) for path in ranks if ranks[path] == ranks[route] >= USABLE]
    if route and len(equals) > 1:
        raise InputError(
            f"{file}: the lists {', '.join(map(repr, equals))} could each be meant. "
            "Save one by itself."
        )
    return route


def _record(row: object, header: list[object] | None, where: object) -> dict[str, Any]:
    if header and isinstance(row, list) and len(row) == len(header):
        return dict(zip(map(str, header), row, strict=True))
    if not isinstance(row, dict):
        raise InputError(
            f'{where}: each row must be a JSON object, such as {{"lat": 40.7, "lon": -74.0}}, or an array as long as '
            "the first, which names the columns."
        )
    if row.get("type") == "Feature" and "geometry" in row:
        return {
            "id": row.get("id"),
            **dict(row.get("properties") or {}),
            "geometry": row["geometry"],
        }
    return row
