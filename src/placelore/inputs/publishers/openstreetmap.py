"""OpenStreetMap's places and administrative areas, from an extract or from a table of tags."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from placelore.errors import InputError
from placelore.inputs.formats import nested, osm
from placelore.inputs.formats.sheets import NO_PLACE, UNUSABLE, Sheet, from_frame, to_text
from placelore.inputs.publishers.osm_tags import FILTER, describe, public

# The columns in which tools give an element's id and its type, best first.
_IDS = ("place_id", "full_id", "@id", "feature_id", "osm_way_id", "osm_id", "osmid", "@osmId", "id")
_TYPES = ("@type", "element", "element_type", "osm_type", "type")
ID_COLUMNS = "|".join(_IDS + _TYPES)  # A regular expression that matches any of them.
_TAG_COLUMNS = ("tags", "all_tags", "other_tags")  # Each holds many tags in a cell.
_HSTORE_PAIR = r'"([^"]+)"=>"((?:[^"\\]|\\.)*)"'  # As in "amenity"=>"cafe".
_MISSING = ("NA", "nan", "NULL")
_ROLES = ["name", "category", "description", "opening_hours"]


def _place(tags: osm.Tags) -> dict[str, str | None]:
    """The value of each role for a place. For anything else, its name and why it is left out."""
    described = describe(tags)
    if described is None:
        name = public(tags.get("name", ""))  # Without phone numbers and other contact details.
        return {"name": name, UNUSABLE: NO_PLACE}
    name, category, description = described
    values = (name, category, description, tags.get("opening_hours"))
    return dict(zip(_ROLES, values, strict=True))


def from_row(row: dict[str, Any]) -> dict[str, str | None]:
    """The place in a row that has tags as columns, or together in one column."""
    tags = _tags_of(row)
    return {"place_id": _id_of(tags), **_place(tags)}


def _tags_of(row: dict[str, Any]) -> osm.Tags:
    """A row's filled cells as text, with the tags that share a cell taken apart."""
    # A column called tags.amenity or properties.amenity holds the tag amenity.
    cells = {re.sub(r"^(tags|properties)\.", "", name): cell for name, cell in row.items() if cell}
    for name in _TAG_COLUMNS:
        shared_cell = cells.pop(name, None)
        cells |= _pairs(nested.parse(shared_cell))
    texts = {name: to_text(cell) for name, cell in cells.items()}
    return {name: text for name, text in texts.items() if text and text not in _MISSING}


def _pairs(cell: Any) -> dict[str, object]:
    """The tags in one cell: an object, a list of pairs, or text as PostgreSQL's hstore has it."""
    if not cell:
        return {}
    if isinstance(cell, dict):
        return cell
    if isinstance(cell, str):
        return dict(re.findall(_HSTORE_PAIR, cell))
    pairs: list[Any] = [pair for pair in cell if isinstance(pair, list | tuple) and len(pair) == 2]
    return dict(pairs)


def _id_of(tags: osm.Tags) -> str:
    """An element's id as n, w or r and its number. The user's own ``place_id`` is kept."""
    given = next((tags[name] for name in _IDS if name in tags), "")
    if re.fullmatch(r"-?\d+", given) and "place_id" not in tags:
        return _type_letter(tags) + given
    # Some tools write node/123, which becomes n123.
    return re.sub("^(n)ode/|^(w)ay/|^(r)elation/", r"\1\2\3", given)


def _type_letter(tags: osm.Tags) -> str:
    """n, w or r for a node, a way or a relation, or nothing if the row does not say."""
    if "osm_way_id" in tags:
        return "w"
    for name in _TYPES:
        value = tags.get(name, "").lower()
        if re.match("node|way|relation|[nwr]$", value):
            return value[0]
    return ""


def _sheet(header: list[str], rows: list[tuple[object, ...]], left_out: Counter[str]) -> Sheet:
    sheet = from_frame(pd.DataFrame(rows, columns=header))
    return Sheet(
        header, sheet.batches, unit="feature", crs="EPSG:4326", note=osm.CREDIT, left_out=left_out
    )


def places(path: Path) -> Sheet:
    """The points and areas of an extract that are places."""
    rows: list[tuple[object, ...]] = []
    left_out = Counter[str]()
    for element in osm.elements(path, FILTER, describe):
        if element.lines and not element.area:
            left_out["a line"] += 1
            continue
        shape = element.shape()
        if shape and not shape.area:
            # Of an area that the extract's edge cuts, only lines are left. Their hull stands in.
            shape = shape.convex_hull
        wkb = shape.wkb if shape else None
        rows.append((element.id, *_place(element.tags).values(), wkb))

    # The elements that the reader passed over are counted as those that remain of the file's.
    left_out[NO_PLACE] = osm.count(path) - len(rows) - left_out.total()
    return _sheet(["place_id", *_ROLES, "geometry"], rows, left_out)


def regions(path: Path) -> Sheet:
    """The named administrative areas that lie wholly in an extract.

    An area's id is its name, with its number where two have one name.
    """

    def wanted(tags: osm.Tags) -> bool:
        return tags["boundary"] == "administrative" and "name" in tags

    whole = []
    left_out = Counter({"runs outside the extract": 0})
    for element in osm.elements(path, ["boundary"], wanted):
        if not element.area:
            continue
        shape = element.shape()
        if shape and shape.area:
            whole.append((element.tags["name"], element.id, shape.wkb))
        else:
            left_out["runs outside the extract"] += 1
    if not whole:
        raise InputError(
            f"{path} holds no whole, named administrative area: their borders may run outside "
            "this extract. Use a larger extract, or leave out --regions to get a grid."
        )

    uses = Counter(name for name, _, _ in whole)
    rows: list[tuple[object, ...]] = []
    for name, osm_id, wkb in whole:
        region_id = name if uses[name] == 1 else f"{name} ({osm_id})"
        rows.append((region_id, name, osm_id, wkb))
    return _sheet(["region_id", "name", "osm_id", "geometry"], rows, left_out)
