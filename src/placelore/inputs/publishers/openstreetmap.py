"""OpenStreetMap's elements as places or administrative areas, from an extract or from a table of tags."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from placelore.errors import InputError
from placelore.inputs.formats import nested, osm
from placelore.inputs.formats.sheets import NO_PLACE, UNUSABLE, Sheet, from_frame, to_text
from placelore.inputs.publishers.osm_tags import FILTER, describe, public

_IDS = ("place_id", "full_id", "@id", "feature_id", "osm_way_id", "osm_id", "osmid", "@osmId", "id")
_TYPES = ("@type", "element", "element_type", "osm_type", "type")
ID_COLUMNS = "|".join(_IDS + _TYPES)
_ROLES = ["name", "category", "description", "opening_hours"]


def _place(tags: osm.Tags) -> dict[str, Any]:
    if words := describe(tags):
        return dict(zip(_ROLES, (*words, tags.get("opening_hours")), strict=True))
    return {"name": public(tags.get("name", "")), UNUSABLE: NO_PLACE}


def from_row(row: dict[str, Any]) -> dict[str, Any]:
    """The place in a row that has tags as columns, or together in one column."""
    tags = {re.sub(r"^(tags|properties)\.", "", name): cell for name, cell in row.items() if cell}
    for cell in filter(
        None, (nested.parse(tags.pop(name, None)) for name in ("tags", "all_tags", "other_tags"))
    ):
        pairs = (
            re.findall(r'"([^"]+)"=>"((?:[^"\\]|\\.)*)"', cell) if isinstance(cell, str) else cell
        )
        pairs = pairs.items() if isinstance(pairs, dict) else pairs
        tags |= {
            pair[0]: pair[1] for pair in pairs if isinstance(pair, list | tuple) and len(pair) == 2
        }
    tags = {
        name: text
        for name, cell in tags.items()
        if (text := to_text(cell)) and text not in ("NA", "nan", "NULL")
    }
    given = next(filter(None, map(tags.get, _IDS)), "")
    kinds = (tags.get(name, "").lower() for name in _TYPES)
    kind = (
        "w"
        if "osm_way_id" in tags
        else next((k[0] for k in kinds if re.match("node|way|relation|[nwr]$", k)), "")
    )
    number = kind + given if re.fullmatch(r"-?\d+", given) and "place_id" not in tags else given
    return {"place_id": re.sub("^(n)ode/|^(w)ay/|^(r)elation/", r"\1\2\3", number), **_place(tags)}


def _sheet(header: list[str], rows: list[tuple[object, ...]], left_out: Counter[str]) -> Sheet:
    sheet = from_frame(pd.DataFrame(rows, columns=header))
    return Sheet(header, sheet.batches, "feature", "EPSG:4326", note=osm.CREDIT, left_out=left_out)


def places(path: Path) -> Sheet:
    """The points and areas that are places."""
    rows, left_out = [], Counter[str]()
    for element in osm.elements(path, FILTER, describe):
        if element.lines and not element.area:
            left_out["a line"] += 1
        else:
            shape = element.shape()
            shape = (
                shape.convex_hull if shape and not shape.area else shape
            )  # An area that the extract's edge cuts.
            rows.append((element.id, *_place(element.tags).values(), shape and shape.wkb))
    left_out[NO_PLACE] = osm.count(path) - len(rows) - left_out.total()
    return _sheet(["place_id", *_ROLES, "geometry"], rows, left_out)


def regions(path: Path) -> Sheet:
    """The named administrative areas. An area's id is its name, with its number where two have one name."""
    named = osm.elements(
        path, ["boundary"], lambda tags: tags["boundary"] == "administrative" and "name" in tags
    )
    found = [(area.tags["name"], area.id, area.shape()) for area in named if area.area]
    whole = [(name, osm_id, shape.wkb) for name, osm_id, shape in found if shape and shape.area]
    if not whole:
        raise InputError(
            f"{path} holds no whole, named administrative area: their borders may run outside this extract. "
            "Use a larger extract, or leave out --regions to get a grid."
        )
    uses = Counter(name for name, _, _ in whole)
    rows = [
        (name if uses[name] == 1 else f"{name} ({osm_id})", name, osm_id, shape)
        for name, osm_id, shape in whole
    ]
    cut = Counter({"runs outside the extract": len(found) - len(whole)})
    return _sheet(["region_id", "name", "osm_id", "geometry"], list(rows), cut)
