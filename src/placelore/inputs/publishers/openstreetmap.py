"""OpenStreetMap's places and administrative areas, from an extract or from a table of tags."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from placelore.errors import InputError
from placelore.inputs.formats import nested, osm
from placelore.inputs.formats.pbf import Box
from placelore.inputs.formats.sheets import BEYOND, NO_PLACE, UNUSABLE, Sheet, from_frame, to_text
from placelore.inputs.publishers.osm_tags import READ, describe, may_be_places, public
from placelore.text import TEXT

# The columns in which tools give an element's id and its type, best first.
_IDS = ("place_id", "full_id", "@id", "feature_id", "osm_way_id", "osm_id", "osmid", "@osmId", "id")
_TYPES = ("@type", "element", "element_type", "osm_type", "type")
ID_COLUMNS = "|".join(_IDS + _TYPES)  # A regular expression that matches any of them.
_TAG_COLUMNS = ("tags", "all_tags", "other_tags")  # Each holds many tags in a cell.
_HSTORE_PAIR = r'"([^"]+)"=>"((?:[^"\\]|\\.)*)"'  # As in "amenity"=>"cafe".
_MISSING = ("NA", "nan", "NULL")
_ROLES = ["name", "category", "description", "opening_hours"]


def _place(tags: dict[str, str]) -> dict[str, str | None]:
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


def _tags_of(row: dict[str, Any]) -> dict[str, str]:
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


def _id_of(tags: dict[str, str]) -> str:
    """An element's id as n, w or r and its number. The user's own ``place_id`` is kept."""
    given = next((tags[name] for name in _IDS if name in tags), "")
    if re.fullmatch(r"-?\d+", given) and "place_id" not in tags:
        return _type_letter(tags) + given
    # Some tools write node/123, which becomes n123.
    return re.sub("^(n)ode/|^(w)ay/|^(r)elation/", r"\1\2\3", given)


def _type_letter(tags: dict[str, str]) -> str:
    """n, w or r for a node, a way or a relation, or nothing if the row does not say."""
    if "osm_way_id" in tags:
        return "w"
    for name in _TYPES:
        value = tags.get(name, "").lower()
        if re.match("node|way|relation|[nwr]$", value):
            return value[0]
    return ""


def _sheet(table: pd.DataFrame, shapes: np.ndarray, left_out: Counter[str]) -> Sheet:
    sheet = from_frame(table.assign(geometry=shapely.to_wkb(shapes)))
    return replace(sheet, unit="feature", crs="EPSG:4326", note=osm.CREDIT, left_out=left_out)


def places(extract: osm.Extract, box: Box | None = None) -> Sheet:
    """The points and areas of an extract that are places, in a box if one is given."""
    _, everything, beyond = extract.contents(box)
    candidates = everything.take(may_be_places(everything.tags))
    # Many of these are alike, such as unnamed pitches, and each set of tags is judged once.
    set_of_row, sets = candidates.tags.distinct(READ)
    described = pd.DataFrame(map(_place, sets), columns=[*_ROLES, UNUSABLE], dtype=TEXT)
    is_place = described[UNUSABLE].isna().to_numpy()[set_of_row]
    elements = candidates.take(is_place)
    table = described[_ROLES].iloc[set_of_row[is_place]].reset_index(drop=True)
    table.insert(0, "place_id", elements.ids)

    shapes = elements.shapes()
    has_only_lines = shapely.get_dimensions(shapes) == 1
    is_line = has_only_lines & ~elements.is_area
    # Of an area that the extract's edge cuts, only lines are left. Their hull stands in.
    shapes[has_only_lines] = shapely.convex_hull(shapes[has_only_lines])
    left_out = Counter(
        {"a line": int(is_line.sum()), NO_PLACE: len(everything) - len(elements), BEYOND: beyond}
    )
    return _sheet(table[~is_line], shapes[~is_line], left_out)


def regions(extract: osm.Extract) -> Sheet:
    """The named administrative areas that lie wholly in an extract.

    An area's id is its name, with its number where two have one name.
    """
    elements = extract.boundaries(lambda tags, ids: tags.has("name"))
    shapes = elements.shapes()
    is_whole = shapely.area(shapes) > 0
    if not is_whole.any():
        raise InputError(
            f"{extract.path} holds no whole, named administrative area: their borders may run "
            "outside this extract. Use a larger extract, or leave out --regions to get a grid."
        )

    whole = elements.take(is_whole)
    names = whole.tags["name"].astype(TEXT)
    region_ids = names.mask(names.duplicated(keep=False), names + " (" + whole.ids + ")")
    table = pd.DataFrame({"region_id": region_ids, "name": names, "osm_id": whole.ids})
    left_out = Counter({"runs outside the extract": int((~is_whole).sum())})
    return _sheet(table, shapes[is_whole], left_out)
