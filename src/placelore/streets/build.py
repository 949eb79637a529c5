"""From extracts to a street map of a bounded size."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.publishers import osm_tags
from placelore.inputs.sources import Source
from placelore.inputs.tables.streets import Extract, read_streets
from placelore.spatial.shapes import area_km2, mended
from placelore.streets import borders, features, kinds, simplify, walking
from placelore.streets.measures import KM_A_DEGREE
from placelore.streets.model import Raster, StreetMap

_MARGIN_KM = 5  # Of street map, round the regions.
_SMALLEST_BUILDING_KM2 = 300e-6  # A smaller one may well be a house, whatever its tags say.
_LOOSE_END_KM = 0.3  # An outline that ends further than this inside the extract is broken, not cut.
_BATCH = 50_000
_POINT, _POLYGON = 0, 3


class _Object(NamedTuple):
    line: str
    area: str
    label: str
    level: int
    in_sight: bool
    walkable: bool
    house: bool
    name: str
    english: str
    prominence: float
    shape: shapely.Geometry


class _Survey(NamedTuple):
    lines: pd.DataFrame
    areas: pd.DataFrame
    labels: pd.DataFrame
    districts: pd.DataFrame
    ways: np.ndarray
    raster: Raster


def street_map(source: Source, reading: ReadOptions, regions: np.ndarray, required: bool = True) -> StreetMap | None:
    """The map round some regions. Unless it is ``required``, a source that has no streets there gives None."""
    west, south, east, north = shapely.total_bounds(regions)
    margin = _MARGIN_KM / KM_A_DEGREE
    across = margin / max(np.cos(np.radians(max(abs(south), abs(north)))), 0.05)
    around = shapely.box(west - across, south - margin, east + across, north + margin)
    found = [(extract, _survey(extract, around)) for extract in read_streets(source, kinds.KEYS, required)]
    surveys = [survey for _, survey in found if survey]
    for extract, survey in found:
        if survey:
            reading.reports.append(extract.report)
        elif required:
            raise InputError(f"{extract.path} has no streets in or near the regions. Give an extract of the same city.")
    if not surveys:
        return None
    lines, areas, labels, districts = (pd.concat([one[i] for one in surveys], ignore_index=True) for i in range(4))
    return StreetMap(
        simplify.shapes(lines, areas),
        simplify.labels(labels),
        pd.DataFrame({"name": districts["name"], "wkb": shapely.to_wkb(districts["shape"].to_numpy())}),
        walking.network(np.concatenate([one.ways for one in surveys])),
        [one.raster for one in surveys],
    )


def _objects(extract: Extract) -> Iterator[_Object]:
    for element in extract.elements:
        tags, runs = element.tags, element.lines
        line, area, label, level = kinds.line(tags), kinds.area(tags), kinds.label(tags), kinds.district_level(tags)
        house = kinds.home(tags) == "house"
        name = osm_tags.public(tags.get("name", "")) if line or label or level else ""
        label = label if name else ""
        shape: Any = None
        if element.id[0] == "n":
            shape = label and shapely.Point(element.points[0])
        elif element.id[0] == "r" and tags.get("type") not in ("multipolygon", "boundary"):
            pass
        elif runs and (area == "building" or not house) and (line or area or label or (level and name)):
            ring = len(runs) == 1 and len(runs[0]) > 3 and runs[0][0] == runs[0][-1]
            shape = shapely.polygons(runs[0]) if ring and not line else shapely.MultiLineString(runs)
        if not shape:
            extract.report.leave_out("not a street, an area or a landmark", 1)
            continue
        english, prominence = (
            (osm_tags.public(tags.get("name:en", "")), osm_tags.prominence(tags)) if label else ("", 0)
        )
        seen, walkable = kinds.in_sight(tags), bool(line) and kinds.walkable(tags)
        yield _Object(line, area, label, level, seen, walkable, house, name, english, prominence, shape)


def _gathered(extract: Extract, around: shapely.Polygon) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The objects to keep, and the place and size of every building. Most of a city's objects are small buildings."""
    objects, kept, buildings = _objects(extract), [], []
    while True:
        batch = pd.DataFrame(list(islice(objects, _BATCH)), columns=list(_Object._fields))
        near = shapely.intersects(around, shapely.envelope(batch["shape"].to_numpy()))
        extract.report.leave_out("far from the regions", (~near).sum())
        shapes = batch["shape"].to_numpy()
        simple = near & (batch["area"] == "building").to_numpy() & (shapely.get_type_id(shapes) == _POLYGON)
        buildings.append(_footprints(shapes[simple]))
        small = simple & (batch["label"] == "").to_numpy()
        small[simple] &= buildings[-1]["km2"].to_numpy() < _SMALLEST_BUILDING_KM2
        kept.append(batch.assign(counted=simple)[near & ~small])
        if len(batch) < _BATCH:
            return pd.concat(kept, ignore_index=True), pd.concat(buildings)


def _footprints(shapes: np.ndarray) -> pd.DataFrame:
    lon, lat = shapely.get_coordinates(shapely.centroid(shapes)).T
    return pd.DataFrame({"lat": lat, "lon": lon, "km2": area_km2(shapes)})


def _survey(extract: Extract, around: shapely.Polygon) -> _Survey | None:
    objects, buildings = _gathered(extract, around)
    streets = objects["shape"][objects["line"].isin(kinds.STREETS)].to_numpy()
    if not len(streets):
        return None
    box = _frame(extract, objects, around)
    if not box.area or not shapely.intersects(box, streets).any():
        return None
    lines = objects[objects["line"] != ""].rename(columns={"line": "kind"})
    coast = shapely.get_parts(lines["shape"][lines["kind"] == "coast"].to_numpy())
    ways = shapely.get_parts(lines["shape"][lines["walkable"]].to_numpy())
    lines = lines[(lines["kind"] != "coast") & lines["in_sight"]]
    lines = simplify.single(lines.assign(shape=shapely.clip_by_rect(lines["shape"].to_numpy(), *box.bounds)))

    rest = objects[objects["line"] == ""]
    rest = rest.assign(shape=_filled(rest, box)).dropna()
    squares = np.where(rest["name"].isin(lines["name"]), "", "square")
    rest = rest.assign(label=rest["label"].mask(rest["label"] == "paving", squares))
    flat = shapely.get_type_id(rest["shape"].to_numpy()) != _POINT
    late = rest["shape"][flat & (rest["area"] == "building") & ~rest["counted"]].to_numpy()
    areas = _areas(rest[flat], borders.sea(coast, box) if len(coast) else coast)
    districts = _districts(rest[flat])
    named = pd.concat([rest[rest["label"] != ""], districts.assign(label="district")])
    raster = features.raster(box, areas, lines, pd.concat([buildings, _footprints(late)]))
    return _Survey(lines, areas, named.rename(columns={"label": "kind"}), districts, ways, raster)


def _frame(extract: Extract, objects: pd.DataFrame, around: shapely.Polygon) -> shapely.Polygon:
    """The box in which the extract is complete. Its header may claim more than it holds, or nothing."""
    held = shapely.box(*shapely.total_bounds(objects["shape"].to_numpy()))
    if extract.extent:
        claimed = shapely.box(*extract.extent)
        held = claimed if held.area < claimed.area < 2 * held.area else held.intersection(claimed)
    return held.intersection(around).envelope


def _filled(objects: pd.DataFrame, box: shapely.Polygon) -> np.ndarray:
    """Outlines as polygons, and these and points within the box. None for what encloses nothing there."""
    shapes, inner = objects["shape"].to_numpy(copy=True), box.buffer(-_LOOSE_END_KM / KM_A_DEGREE)
    points = shapely.get_type_id(shapes) == _POINT
    centres = dict(zip(objects["name"][points], shapes[points], strict=True))
    for i in np.flatnonzero(shapely.get_dimensions(shapes) == 1):
        ends = shapes[i].boundary
        closable = ends.is_empty or (objects["area"].iat[i] != "pier" and not ends.intersects(inner))
        shapes[i] = borders.enclosed(shapes[i], box, centres.get(objects["name"].iat[i])) if closable else None
    shapes[points & ~shapely.intersects(box, shapes)] = None
    shapes[~points] = mended(shapes[~points])
    crossing = ~points & ~shapely.contains(box, shapely.envelope(shapes))
    shapes[crossing] = mended(shapely.intersection(shapes[crossing], box))
    return shapes


def _areas(objects: pd.DataFrame, sea: np.ndarray) -> pd.DataFrame:
    """``kind, name, shape`` of what covers the ground. Only a landmark keeps its name, and no house its outline."""
    building, landmark = objects["area"] == "building", objects["label"] != ""
    large = area_km2(objects["shape"].to_numpy()) >= _SMALLEST_BUILDING_KM2
    areas = objects.assign(kind=objects["area"].mask(building & landmark, "landmark"))
    areas = areas.assign(name=areas["name"].where(landmark & ~areas["label"].isin(["town", "district"]), ""))
    areas = areas[(areas["kind"] != "") & areas["in_sight"] & ~areas["house"] & (~building | landmark | large)]
    water = pd.DataFrame({"kind": "water", "name": "", "shape": sea})
    return simplify.single(pd.concat([water, areas[["kind", "name", "shape"]]]))


def _districts(objects: pd.DataFrame) -> pd.DataFrame:
    """The borders of one level: the coarsest of those that part the town into several."""
    bordered = objects[(objects["level"] > 0) & (objects["name"] != "")]
    counts = bordered["level"].value_counts()
    finer = counts[counts.index > 9]
    level = finer.index.min() if len(finer) else 9
    bordered = bordered[(bordered["level"] == level) & (counts.get(level, 0) > 1)]
    return bordered.iloc[np.argsort(-shapely.area(bordered["shape"].to_numpy()))]  # Where two overlap, the last wins.
