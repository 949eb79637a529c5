"""OpenStreetMap's elements as a table of places, or of administrative areas."""

from collections import Counter
from pathlib import Path

import pandas as pd

from placelore.errors import InputError
from placelore.inputs.formats import osm
from placelore.inputs.formats.sheets import Sheet, from_frame
from placelore.inputs.publishers.osm_tags import KEYS, NO_PLACE, describe


def _sheet(header: list[str], rows: list[tuple[object, ...]], left_out: Counter[str]) -> Sheet:
    sheet = from_frame(pd.DataFrame(rows, columns=header))
    return Sheet(header, sheet.batches, "feature", "EPSG:4326", note=osm.CREDIT, left_out=left_out)


def places(path: Path) -> Sheet:
    """The points and areas that are places."""
    rows, left_out = [], Counter[str]()
    for element in osm.elements(path, KEYS, describe):
        if element.lines and not element.area:
            left_out["a line"] += 1
        else:
            shape, hours = element.shape(), element.tags.get("opening_hours")
            shape = shape.convex_hull if shape and not shape.area else shape  # An area that the extract's edge cuts.
            rows.append((element.id, *(describe(element.tags) or ()), hours, shape and shape.wkb))
    left_out[NO_PLACE] = osm.count(path) - len(rows) - left_out.total()
    return _sheet(["place_id", "name", "category", "description", "opening_hours", "geometry"], rows, left_out)


def regions(path: Path) -> Sheet:
    """The named administrative areas. An area's id is its name, with its number where two have one name."""
    named = osm.elements(path, ["boundary"], lambda tags: tags["boundary"] == "administrative" and "name" in tags)
    found = [(area.tags["name"], area.id, area.shape()) for area in named if area.area]
    whole = [(name, osm_id, shape.wkb) for name, osm_id, shape in found if shape and shape.area]
    if not whole:
        raise InputError(
            f"{path} holds no whole, named administrative area: their borders may run outside this extract. "
            "Use a larger extract, or leave out --regions to get a grid."
        )
    uses = Counter(name for name, _, _ in whole)
    rows = [(name if uses[name] == 1 else f"{name} ({osm_id})", name, osm_id, shape) for name, osm_id, shape in whole]
    cut = Counter({"runs outside the extract": len(found) - len(whole)})
    return _sheet(["region_id", "name", "osm_id", "geometry"], list(rows), cut)
