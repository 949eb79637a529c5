"""An extract's elements as a table of the objects that a street map is made of."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore.inputs.formats.osm import Element
from placelore.inputs.publishers import osm_tags
from placelore.inputs.tables.streets import Extract
from placelore.spatial.shapes import area_km2
from placelore.streets import kinds

SMALLEST_BUILDING_KM2 = 300e-6  # A smaller one may well be a house, whatever its tags say.
_BATCH = 50_000


class _Object(NamedTuple):
    shape: shapely.Geometry
    name: str
    line: str = ""
    area: str = ""
    label: str = ""
    level: int = 0
    in_sight: bool = True
    walkable: bool = False
    house: bool = False
    english: str = ""
    prominence: float = 0.0


def _objects(extract: Extract) -> Iterator[_Object]:
    for element in extract.elements:
        if found := _node(element) if element.id[0] == "n" else _outline(element):
            yield found
        else:
            extract.report.leave_out("not a street, an area or a landmark", 1)


def _named(tags: kinds.Tags, shape: shapely.Geometry, **fields: Any) -> _Object:
    """Only a street, a district or a landmark gets its name."""
    label = kinds.label(tags)
    name = (
        osm_tags.public(tags.get("name", ""))
        if label or fields.get("line") or fields.get("level")
        else ""
    )
    if label and name:
        english = osm_tags.public(tags.get("name:en", ""))
        fields |= {"label": label, "english": english, "prominence": osm_tags.prominence(tags)}
    return _Object(shape, name, **fields)


def _node(element: Element) -> _Object | None:
    wanted = kinds.label(element.tags) and element.points
    return _named(element.tags, shapely.Point(element.points[0])) if wanted else None


def _outline(element: Element) -> _Object | None:
    """A house is only counted, and nothing is kept of its drive or garden."""
    tags, runs = element.tags, element.lines
    line, area, level = kinds.line(tags), kinds.area(tags), kinds.district_level(tags)
    house = kinds.home(tags) == "house"
    if not runs or (house and area != "building") or (element.id[0] == "r" and not element.area):
        return None
    if not (line or area or (level and "name" in tags) or kinds.label(tags)):
        return None
    if len(runs) > 1:
        shape = shapely.MultiLineString(runs)
    else:
        ring = not line and len(runs[0]) > 3 and runs[0][0] == runs[0][-1]
        shape = shapely.polygons(runs[0]) if ring else shapely.linestrings(runs[0])
    seen, walkable = kinds.in_sight(tags), bool(line) and kinds.walkable(tags)
    return _named(
        tags,
        shape,
        line=line,
        area=area,
        level=level,
        in_sight=seen,
        walkable=walkable,
        house=house,
    )


def gathered(extract: Extract, around: shapely.Polygon) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The objects to keep, and the place and size of every building. Most of a city's objects are small buildings."""
    objects, kept, buildings = _objects(extract), [], []
    while True:
        batch = pd.DataFrame(list(islice(objects, _BATCH)), columns=list(_Object._fields))
        near = shapely.intersects(around, shapely.envelope(batch["shape"].to_numpy()))
        extract.report.leave_out("far from the regions", (~near).sum())
        shapes = batch["shape"].to_numpy()
        whole = shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON
        simple = near & whole & (batch["area"] == "building").to_numpy()
        buildings.append(footprints(shapes[simple]))
        small = simple & (batch["label"] == "").to_numpy()
        small[simple] &= buildings[-1]["km2"].to_numpy() < SMALLEST_BUILDING_KM2
        kept.append(batch.assign(counted=simple)[near & ~small])
        if len(batch) < _BATCH:
            return pd.concat(kept, ignore_index=True), pd.concat(buildings)


def footprints(shapes: np.ndarray) -> pd.DataFrame:
    lon, lat = shapely.get_coordinates(shapely.centroid(shapes)).T
    return pd.DataFrame({"lat": lat, "lon": lon, "km2": area_km2(shapes)})
