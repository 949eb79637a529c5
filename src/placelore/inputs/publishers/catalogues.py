"""Overture Maps places and Foursquare Open Source Places, by their published schemas."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.errors import InputError
from placelore.inputs.formats.sheets import Batch, Sheet
from placelore.inputs.parsing.cells import split_list

_Words = tuple[str, str, str] | None  # A place's name, categories and description; None if it has closed.
_OVERTURE = ("names", "taxonomy", "categories", "basic_category", "brand", "operating_status", "confidence")
_FOURSQUARE = ("name", "fsq_category_labels", "date_closed")
_MADE = ["name", "category", "description"]


def translated(sheet: Sheet) -> Sheet:
    """A sheet of either catalogue with the usual columns and without closed places. Any other sheet as it is."""
    header = set(sheet.header)
    if {"fsq_place_id", "fsq_category_labels"} <= header:
        return _translate(sheet, _FOURSQUARE, _foursquare, "read as Foursquare Open Source Places")
    if {"id", "names"} <= header and header & {"categories", "taxonomy", "basic_category"}:
        return _translate(sheet, _OVERTURE, _overture, "read as Overture Maps places")
    return sheet


def _translate(sheet: Sheet, fields: Sequence[str], words: Callable[[dict[str, Any]], _Words], note: str) -> Sheet:
    used = [i for i, name in enumerate(sheet.header) if name in fields]
    # A column that would now be a second name or category stays within reach of --map, under another name.
    header = [*(f"source_{n}" if n in (*_MADE, "categories") else n for n in sheet.header), *_MADE]

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        read = sorted({*used, *(i for i in wanted if i < len(sheet.header))})
        for numbers, arrays in sheet.batches(read):
            columns = dict(zip(read, arrays, strict=True))
            made = [words(row) for row in pa.table({sheet.header[i]: columns[i] for i in used}).to_pylist()]
            still_open = np.array([place is not None for place in made], bool)
            sheet.left_out["closed"] += int((~still_open).sum())
            columns = {i: cells.filter(still_open) for i, cells in columns.items()}
            for n in range(len(_MADE)):
                columns[len(sheet.header) + n] = pa.array([place[n] for place in made if place], pa.large_string())
            yield numbers[still_open], [columns[i] for i in wanted]

    return replace(sheet, header=header, batches=batches, note=note, separator="")


def _foursquare(row: dict[str, Any]) -> _Words:
    """Each label is a path, such as ``Dining and Drinking > Bar > Pub``, which ends in the category."""
    if pd.notna(row.get("date_closed")) and row["date_closed"] != "":
        return None
    labels = row["fsq_category_labels"] or []
    if isinstance(labels, str):
        labels = split_list(labels) if labels.startswith("[") else labels.split("|")
    paths = [[step.strip() for step in label.split(">")] for label in labels if label]
    return _words(row.get("name"), (path[-1] for path in paths), (step for path in paths for step in path[:-1]))


def _overture(row: dict[str, Any]) -> _Words:
    """Newer releases have ``taxonomy`` and ``basic_category``; older ones ``categories``."""
    if row.get("operating_status") in ("permanently_closed", "closed") or row.get("confidence") == 0:
        return None
    kinds = _record(row.get("taxonomy")) or _record(row.get("categories"))
    own = [
        kinds.get("primary") or row.get("basic_category"),
        *(kinds.get("alternates") or kinds.get("alternate") or []),
    ]
    broader = [*(kinds.get("hierarchy") or []), row.get("basic_category")]
    name, brand = _record(row["names"]).get("primary"), _record(_record(row.get("brand")).get("names")).get("primary")
    own, broader = ([kind.replace("_", " ") for kind in some if kind] for some in (own, broader))
    return _words(name, own, [*broader, brand if brand != name else ""])


def _record(cell: Any) -> dict[str, Any]:
    """A struct, which GeoJSON and CSV exports give as JSON text, and flattened ones as just its primary value."""
    if isinstance(cell, str) and cell:
        try:
            return dict(json.loads(cell)) if cell.startswith("{") else {"primary": cell}
        except (ValueError, RecursionError):
            raise InputError(f"{cell[:60]!r} is not JSON. Give Overture's places as Parquet or GeoJSON.") from None
    return cell if isinstance(cell, dict) else {}


def _words(name: str | None, categories: Iterable[str], more: Iterable[str | None]) -> _Words:
    own = dict.fromkeys(categories)
    about = ", ".join(word for word in dict.fromkeys(more) if word and word not in own)
    return str(name or ""), "|".join([*own, ""]), about  # The last bar keeps a comma from parting a lone category.
