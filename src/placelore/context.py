"""What an answer knows beyond its rows, so that a map can draw it without working anything out.

The context is one text of JSON in the table's ``attrs``, since pandas copies those at every step
and a text costs nothing to copy. A map file keeps the same text in its metadata.
"""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

KEY = "placelore"  # In a table's attrs, and in a file's metadata.
_DECIMALS = 6  # Of a degree, which is about 10 cm.


class Spot(NamedTuple):
    """A place that is drawn beside an answer's rows."""

    name: str
    lat: float
    lon: float


@dataclass(frozen=True)
class Context:
    """Every field is empty for a table that has no context, such as one from a CSV file.

    Attributes:
        query: The command that gave the answer.
        subject: What it was asked about, such as a category or some words.
        rows: How many rows it gave. The summary and the notes may not hold for a part of them.
        summary: Its totals, in sentences.
        notes: All its remarks, with those of the summary among them.
        counted: What its amounts count, such as people.
        walk_min: The longest walk that is within reach.
        places: The places that it rests on, such as the competitors, by what they are.
        shapes: Its further shapes in WKT, by what they are and then by the id of their row.
        labels: Texts for some of its values or columns.
    """

    query: str = ""
    subject: str = ""
    rows: int = 0
    summary: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    counted: str = ""
    walk_min: float = 0
    places: dict[str, list[Spot]] = field(default_factory=dict)
    shapes: dict[str, dict[str, str]] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)


def attach(table: pd.DataFrame, query: str, **facts: Any) -> None:
    """Give a finished answer its context. ``facts`` are fields of :class:`Context`."""
    notes = table.attrs.get("notes", [])
    context = {"query": query, "rows": len(table), "notes": notes, **facts}
    table.attrs[KEY] = json.dumps(context, separators=(",", ":"))


def spots(places: pd.DataFrame) -> list[Spot]:
    """Return the rows of a table with the columns ``name``, ``lat`` and ``lon``."""
    lat = places["lat"].astype(float).round(_DECIMALS).tolist()
    lon = places["lon"].astype(float).round(_DECIMALS).tolist()
    return list(map(Spot, places["name"].tolist(), lat, lon))


def parsed(text: object) -> Context:
    """Read a context. One that is missing, or that another program has spoilt, is empty."""
    try:
        given = {**vars(Context()), **json.loads(str(text))}
        places = {
            what: [Spot(str(name), float(lat), float(lon)) for name, lat, lon in rows]
            for what, rows in given["places"].items()
        }
        return Context(
            query=str(given["query"]),
            subject=str(given["subject"]),
            rows=int(given["rows"]),
            summary=[str(sentence) for sentence in given["summary"]],
            notes=[str(note) for note in given["notes"]],
            counted=str(given["counted"]),
            walk_min=float(given["walk_min"]),
            places=places,
            shapes={what: _texts(by_id) for what, by_id in given["shapes"].items()},
            labels=_texts(given["labels"]),
        )
    except (ValueError, TypeError, AttributeError):
        return Context()


def _texts(given: dict[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in given.items()}
