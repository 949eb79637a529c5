"""Reading an extract's elements into a table of the objects that a street map is made of."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore.inputs.formats.osm import Element
from placelore.inputs.publishers import osm_tags
from placelore.inputs.tables.streets import Extract
from placelore.spatial.shapes import area_km2
from placelore.streets import kinds

SMALLEST_BUILDING_KM2 = 300e-6  # A smaller one may well be a house, whatever its tags say.

_OBJECTS_A_BATCH = 50_000
_FEWEST_RING_CORNERS = 4  # Those of a triangle, with the first one repeated.

# An element's id starts with the initial of its type.
_NODE = "n"
_RELATION = "r"


class _Object(NamedTuple):
    """A row of the table. ``kinds`` has a function for each field from ``line`` to ``walkable``."""

    shape: shapely.Geometry  # A point, lines, or a polygon if it is one closed outline.
    name: str = ""
    line: str = ""
    area: str = ""
    label: str = ""
    level: int = 0  # Of a district.
    in_sight: bool = True
    walkable: bool = False
    house: bool = False
    english: str = ""  # The name in English.
    prominence: float = 0.0  # How well known its tags show it to be.


def gathered(extract: Extract, wanted: shapely.Polygon) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read the objects of an extract that reach into a box.

    Most of a city's objects are small buildings. Those are measured and let go, a batch at a time.

    Returns:
        The objects that are kept, and the ``footprints`` of all the buildings that are one polygon.
        The objects have the fields of ``_Object``, and ``counted`` marks those with a footprint.
    """
    objects = _objects(extract)
    kept = []
    buildings = []
    while True:
        rows = islice(objects, _OBJECTS_A_BATCH)
        batch = pd.DataFrame(list(rows), columns=list(_Object._fields))
        shapes = batch["shape"].to_numpy()
        is_near = shapely.intersects(wanted, shapely.envelope(shapes))
        extract.report.leave_out("far from the regions", (~is_near).sum())

        is_polygon = shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON
        is_building = (batch["area"] == "building").to_numpy()
        is_counted = is_near & is_polygon & is_building
        measured = footprints(shapes[is_counted])
        buildings.append(measured)

        is_small = np.zeros(len(batch), bool)
        is_small[is_counted] = measured["km2"].to_numpy() < SMALLEST_BUILDING_KM2
        has_label = (batch["label"] != "").to_numpy()
        is_kept = is_near & (has_label | ~is_small)
        kept.append(batch.assign(counted=is_counted)[is_kept])
        if len(batch) < _OBJECTS_A_BATCH:
            return pd.concat(kept, ignore_index=True), pd.concat(buildings)


def footprints(shapes: np.ndarray) -> pd.DataFrame:
    """Return the ``lat``, ``lon`` and ``km2`` of some buildings."""
    lon, lat = shapely.get_coordinates(shapely.centroid(shapes)).T
    return pd.DataFrame({"lat": lat, "lon": lon, "km2": area_km2(shapes)})


def _objects(extract: Extract) -> Iterator[_Object]:
    for element in extract.elements:
        if element.id.startswith(_NODE):
            mapped = _from_node(element)
        else:
            mapped = _from_way_or_relation(element)
        if mapped is None:
            extract.report.leave_out("not a street, an area or a landmark", 1)
        else:
            yield _with_names(mapped, element.tags)


def _from_node(element: Element) -> _Object | None:
    if not kinds.label(element.tags) or not element.points:
        return None
    return _Object(shapely.Point(element.points[0]))


def _from_way_or_relation(element: Element) -> _Object | None:
    tags = element.tags
    outlines = element.lines
    if not outlines:
        return None
    if element.id.startswith(_RELATION) and not element.area:
        return None

    # A house is only counted, and nothing is kept of its drive or garden.
    area = kinds.area(tags)
    is_house = kinds.home(tags) == "house"
    if is_house and area != "building":
        return None

    line = kinds.line(tags)
    level = kinds.district_level(tags)
    is_district = level > 0 and "name" in tags
    if not (line or area or is_district or kinds.label(tags)):
        return None
    return _Object(
        _shape(outlines, is_line=bool(line)),
        line=line,
        area=area,
        level=level,
        in_sight=kinds.in_sight(tags),
        walkable=bool(line) and kinds.walkable(tags),
        house=is_house,
    )


def _shape(outlines: list[list[tuple[float, float]]], is_line: bool) -> shapely.Geometry:
    if len(outlines) > 1:
        return shapely.MultiLineString(outlines)
    [corners] = outlines
    is_ring = len(corners) >= _FEWEST_RING_CORNERS and corners[0] == corners[-1]
    if is_ring and not is_line:
        return shapely.polygons(corners)
    return shapely.linestrings(corners)


def _with_names(mapped: _Object, tags: kinds.Tags) -> _Object:
    """Add the name of a line, a district or a landmark. Nothing else keeps its name."""
    label = kinds.label(tags)
    if not (label or mapped.line or mapped.level):
        return mapped
    name = osm_tags.public(tags.get("name", ""))
    if not (label and name):
        return mapped._replace(name=name)
    return mapped._replace(
        name=name,
        label=label,
        english=osm_tags.public(tags.get("name:en", "")),
        prominence=osm_tags.prominence(tags),
    )
