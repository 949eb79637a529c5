"""Choosing from an extract's elements the objects that a street map is made of.

| A table of objects has | Which is |
|---|---|
| ``shape`` | A point, lines, or a polygon if it is one closed outline |
| ``line``, ``area``, ``label``, ``level``, ``in_sight`` | What ``kinds`` says of it |
| ``name``, ``english`` | The name of a line, a district or a landmark, and the last's in English |
| ``aliases`` | Its other names, as the module ``aliases`` joins them |
| ``prominence`` | How well known its tags show a landmark to be |
| ``house`` | Whether it is a private home |
| ``building``, ``levels`` | The value of its ``building`` tag, and its storeys or NaN |
| ``counted`` | Whether it is among the footprints already |
"""

import numpy as np
import pandas as pd
import shapely

from placelore.inputs.formats.osm_elements import Elements, Tags
from placelore.inputs.publishers import osm_tags
from placelore.inputs.tables.streets import Extract
from placelore.streets import aliases, kinds
from placelore.streets.measures import local_km2
from placelore.text import TEXT

SMALLEST_BUILDING_KM2 = 300e-6  # A smaller one may well be a house, whatever its tags say.

_BUILT_FORM = ["building", "levels"]


def gathered(extract: Extract) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Find the objects of an extract.

    Most of a city's objects are small buildings. Those are measured, and never get a shape.

    Returns:
        The objects that are kept, and the ``footprints`` of all the buildings that are one way.
    """
    elements = extract.elements.take(extract.elements.tags.has(*kinds.KEYS))
    objects = _described(elements.tags)
    is_mapped = _is_mapped(elements, objects)
    others = len(extract.elements) - is_mapped.sum()
    extract.report.leave_out("not a street, an area or a landmark", others)

    is_building = (objects["area"] == "building") & (objects["line"] == "")
    is_counted = is_mapped & elements.is_ring & is_building.to_numpy()
    buildings = elements.take(is_counted).footprints()
    buildings[_BUILT_FORM] = objects.loc[is_counted, _BUILT_FORM].reset_index(drop=True)

    is_small = np.zeros(len(objects), bool)
    is_small[is_counted] = buildings["km2"].to_numpy() < SMALLEST_BUILDING_KM2
    is_kept = is_mapped & ((objects["label"] != "").to_numpy() | ~is_small)
    elements = elements.take(is_kept)
    objects = objects.assign(counted=is_counted)[is_kept].reset_index(drop=True)
    objects = objects.astype({"line": TEXT, "area": TEXT, "label": TEXT})
    objects = _with_names(objects, elements.tags)
    objects["shape"] = _shapes(elements, (objects["line"] != "").to_numpy())

    has_shape = objects["shape"].notna()
    extract.report.leave_out("its nodes are not in the extract", (~has_shape).sum())
    return objects[has_shape].reset_index(drop=True), buildings


def footprints(objects: pd.DataFrame) -> pd.DataFrame:
    """Return the ``lat``, ``lon``, ``km2``, ``building`` and ``levels`` of some buildings."""
    shapes = objects["shape"].to_numpy()
    lon, lat = shapely.get_coordinates(shapely.centroid(shapes)).T
    return objects[_BUILT_FORM].assign(lat=lat, lon=lon, km2=local_km2(shapes))


def _described(tags: Tags) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "line": kinds.line(tags),
            "area": kinds.area(tags),
            "label": kinds.label(tags),
            "level": kinds.district_level(tags),
            "in_sight": kinds.in_sight(tags),
            "house": kinds.home(tags) == "house",
            "building": tags["building"],
            "levels": kinds.storeys(tags),
        }
    )


def _is_mapped(elements: Elements, objects: pd.DataFrame) -> np.ndarray:
    """Say which elements are objects. Of the nodes, only those with a label are."""
    has_label = objects["label"] != ""
    is_district = (objects["level"] > 0) & elements.tags.has("name")
    has_kind = (objects["line"] != "") | (objects["area"] != "") | is_district | has_label
    # A house is only counted, and nothing is kept of its drive or garden.
    is_private = objects["house"] & (objects["area"] != "building")
    is_drawn = (elements.is_way | elements.is_area) & has_kind & ~is_private
    return (is_drawn | elements.is_node & has_label).to_numpy()


def _shapes(elements: Elements, is_line: np.ndarray) -> np.ndarray:
    shapes = np.full(len(elements), None, object)
    is_node = elements.is_node
    is_polygon = elements.is_ring & ~is_line
    is_outline = ~is_node & ~is_polygon
    shapes[is_node] = shapely.points(elements.take(is_node).points())
    shapes[is_polygon] = elements.take(is_polygon).polygons()
    shapes[is_outline] = elements.take(is_outline).outlines()
    return shapes


def _with_names(objects: pd.DataFrame, tags: Tags) -> pd.DataFrame:
    """Add the name of a line, a district or a landmark. Nothing else keeps its name."""
    may_label = objects["label"] != ""
    keeps_name = may_label | (objects["line"] != "") | (objects["level"] > 0)
    names = _public(tags["name"].where(keeps_name, ""))
    has_label = may_label & (names != "")

    set_of_row, sets = tags.take(has_label.to_numpy()).distinct(".*")
    prominence = np.zeros(len(objects))
    prominence[has_label] = np.array([osm_tags.prominence(each) for each in sets])[set_of_row]
    return objects.assign(
        name=names,
        label=objects["label"].where(has_label, ""),
        english=_public(tags["name:en"].where(has_label, "")),
        aliases=aliases.tagged(tags, (names != "").to_numpy()),
        prominence=prominence,
    )


def _public(names: pd.Series) -> pd.Series:
    """Return a tag's values without contact details."""
    names = names.cat.remove_unused_categories()
    distinct = pd.array([osm_tags.public(name) for name in names.cat.categories], dtype=TEXT)
    return pd.Series(distinct.take(names.cat.codes.to_numpy()))
