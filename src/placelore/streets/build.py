"""From extracts to a street map of a bounded size."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore import runtime
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.streets import Extract, read_streets
from placelore.spatial.shapes import area_km2, mended
from placelore.streets import borders, features, kinds, simplify, walking
from placelore.streets.measures import KM_A_DEGREE
from placelore.streets.model import Raster, StreetMap
from placelore.streets.objects import SMALLEST_BUILDING_KM2, footprints, gathered

_MARGIN_KM = 5  # Of street map, round the regions.
_LOOSE_END_KM = 0.3  # An outline that ends further than this inside the extract is broken, not cut.


class _Survey(NamedTuple):
    lines: pd.DataFrame
    areas: pd.DataFrame
    labels: pd.DataFrame
    districts: pd.DataFrame
    ways: np.ndarray
    raster: Raster


def street_map(
    source: Source, reading: ReadOptions, regions: np.ndarray, required: bool = True
) -> StreetMap | None:
    """The map round some regions. Unless it is ``required``, a source that has no streets there gives None."""
    west, south, east, north = shapely.total_bounds(regions)
    margin = _MARGIN_KM / KM_A_DEGREE
    across = margin / max(np.cos(np.radians(max(abs(south), abs(north)))), 0.05)
    around = shapely.box(west - across, south - margin, east + across, north + margin)
    if not (extracts := list(read_streets(source, kinds.KEYS, required))):
        return None
    with runtime.progress("Reading streets"):
        found = [(extract, _survey(extract, around)) for extract in extracts]
    surveys = [survey for _, survey in found if survey]
    for extract, survey in found:
        if survey:
            reading.reports.append(extract.report)
        elif required:
            raise InputError(
                f"{extract.path} has no streets in or near the regions. Give an extract of the same city."
            )
    if not surveys:
        return None
    lines, areas, labels, districts = (
        pd.concat([one[i] for one in surveys], ignore_index=True) for i in range(4)
    )
    labels = simplify.labels(labels)
    return StreetMap(
        simplify.shapes(
            lines, areas.assign(name=areas["name"].where(areas["name"].isin(labels["name"]), ""))
        ),
        labels,
        pd.DataFrame(
            {"name": districts["name"], "wkb": shapely.to_wkb(districts["shape"].to_numpy())}
        ),
        walking.network(np.concatenate([one.ways for one in surveys])),
        [one.raster for one in surveys],
    )


def _survey(extract: Extract, around: shapely.Polygon) -> _Survey | None:
    objects, buildings = gathered(extract, around)
    streets = objects["shape"][objects["line"].isin(kinds.STREETS)].to_numpy()
    if not len(streets):
        return None
    box = _frame(extract, objects["shape"].to_numpy(), streets, around)
    if not box.area or not shapely.intersects(box, streets).any():
        return None
    lines = objects[objects["line"] != ""].rename(columns={"line": "kind"})
    coast = shapely.get_parts(lines["shape"][lines["kind"] == "coast"].to_numpy())
    ways = shapely.get_parts(lines["shape"][lines["walkable"]].to_numpy())
    lines = lines[(lines["kind"] != "coast") & lines["in_sight"]]
    lines = simplify.single(
        lines.assign(shape=shapely.clip_by_rect(lines["shape"].to_numpy(), *box.bounds))
    )

    rest = objects[objects["line"] == ""]
    rest = rest.assign(shape=_filled(rest, box, streets)).dropna()
    squares = np.where(rest["name"].isin(lines["name"]), "", "square")
    rest = rest.assign(label=rest["label"].mask(rest["label"] == "paving", squares))
    flat = shapely.get_type_id(rest["shape"].to_numpy()) != shapely.GeometryType.POINT
    late = rest["shape"][flat & (rest["area"] == "building") & ~rest["counted"]].to_numpy()
    sea = borders.sea(coast, box) if len(coast) else coast
    areas = _areas(
        rest[flat], sea[~borders.built_up(sea, box, streets)]
    )  # A broken coastline must flood no town.
    districts = _districts(rest[flat])
    named = pd.concat([rest[rest["label"] != ""], districts.assign(label="district")])
    raster = features.raster(box, areas, lines, pd.concat([buildings, footprints(late)]))
    return _Survey(lines, areas, named.rename(columns={"label": "kind"}), districts, ways, raster)


def _frame(
    extract: Extract, shapes: np.ndarray, streets: np.ndarray, around: shapely.Polygon
) -> shapely.Polygon:
    """The box in which the extract is complete. Its header may claim much more than it holds, or nothing."""
    held = shapely.multipoints(np.reshape(shapely.total_bounds(streets), (2, 2))).envelope
    margin = max(_LOOSE_END_KM / 2 / KM_A_DEGREE, held.length / 4 if extract.extent else 0)
    claimed = shapely.box(
        *(extract.extent or shapely.total_bounds(shapes) + 1e-5 * np.array([-1, -1, 1, 1]))
    )
    return shapely.intersection_all([held.buffer(margin).envelope, claimed, around]).envelope


def _filled(objects: pd.DataFrame, box: shapely.Polygon, streets: np.ndarray) -> np.ndarray:
    """Outlines as polygons, and these and points within the box. None for what encloses nothing there."""
    shapes, inner = objects["shape"].to_numpy(copy=True), box.buffer(-_LOOSE_END_KM / KM_A_DEGREE)
    points = shapely.get_type_id(shapes) == shapely.GeometryType.POINT
    centres = dict(zip(objects["name"][points], shapes[points], strict=True))

    def known(i: int, faces: np.ndarray) -> np.ndarray:
        if objects["area"].iat[i] == "water":
            return ~borders.built_up(faces, box, streets)
        return shapely.contains(faces, centres.get(objects["name"].iat[i]))

    for i in np.flatnonzero(shapely.get_dimensions(shapes) == 1).tolist():
        ends = shapes[i].boundary
        closable = ends.is_empty or (
            objects["area"].iat[i] != "pier" and not ends.intersects(inner)
        )
        shapes[i] = borders.enclosed(shapes[i], box, partial(known, i)) if closable else None
    shapes[points & ~shapely.intersects(box, shapes)] = None
    shapes[~points] = mended(shapes[~points])
    crossing = ~points & ~shapely.contains(box, shapely.envelope(shapes))
    shapes[crossing] = mended(shapely.intersection(shapes[crossing], box))
    return shapes


def _areas(objects: pd.DataFrame, sea: np.ndarray) -> pd.DataFrame:
    """``kind, name, shape`` of what covers the ground. Only a landmark keeps its name, and no house its outline."""
    building, landmark = objects["area"] == "building", objects["label"] != ""
    large = area_km2(objects["shape"].to_numpy()) >= SMALLEST_BUILDING_KM2
    areas = objects.assign(kind=objects["area"].mask(building & landmark, "landmark"))
    areas = areas.assign(
        name=areas["name"].where(landmark & ~areas["label"].isin(["town", "district"]), "")
    )
    areas = areas[
        (areas["kind"] != "") & areas["in_sight"] & ~areas["house"] & (~building | landmark | large)
    ]
    water = pd.DataFrame({"kind": "water", "name": "", "shape": sea})
    return simplify.single(pd.concat([water, areas[["kind", "name", "shape"]]]))


def _districts(objects: pd.DataFrame) -> pd.DataFrame:
    """The borders of one level: the coarsest of those that part the town into several."""
    bordered = objects[(objects["level"] > 0) & (objects["name"] != "")]
    counts = bordered["level"].value_counts()
    finer = counts[counts.index > 9]
    level = finer.index.min() if len(finer) else 9
    bordered = bordered[(bordered["level"] == level) & (counts.get(level, 0) > 1)]
    return bordered.iloc[
        np.argsort(-shapely.area(bordered["shape"].to_numpy()))
    ]  # Where two overlap, the last wins.
