"""Making a street map of a bounded size from OpenStreetMap extracts.

Each extract is surveyed by itself, in full detail. The surveys are then joined and simplified.
A table of ``objects`` has the columns that the module ``objects`` lists.
"""

from collections.abc import Iterator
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
from placelore.spatial import borders, rings
from placelore.spatial.ground import widened
from placelore.spatial.shapes import mended
from placelore.spatial.sphere import KM_A_DEGREE
from placelore.streets import aliases, features, kinds, simplify
from placelore.streets.measures import local_km2
from placelore.streets.model import Raster, StreetMap
from placelore.streets.neighbourhoods.settlements import found_in
from placelore.streets.network import network
from placelore.streets.objects import SMALLEST_BUILDING_KM2, footprints, gathered
from placelore.streets.walkways import Walkways, walkways
from placelore.text import is_among

_SLACK_DEGREES = 1e-5  # About a metre, which keeps the outermost objects off the edge.


class _Survey(NamedTuple):
    """What one extract holds. Each table has a ``name``, and all but the last a ``shape``."""

    lines: pd.DataFrame
    areas: pd.DataFrame
    labelled: pd.DataFrame  # The objects that may get a label.
    districts: pd.DataFrame
    walkways: Walkways
    raster: Raster
    settlements: pd.DataFrame
    aliases: pd.DataFrame


def street_map(
    source: Source, reading: ReadOptions, regions: np.ndarray, required: bool = True
) -> StreetMap | None:
    """Make the street map round some regions.

    Args:
        source: One or more extracts.
        reading: It collects the report of each extract that is used.
        regions: The polygons that the map is for.
        required: Whether an extract with no streets there is refused. If not it is passed over,
            and the answer is None if no extract is left.
    """
    wanted = shapely.box(*widened(shapely.total_bounds(regions)))
    surveys = list(_surveys(source, reading, wanted, required))
    return _simplified(surveys) if surveys else None


def _surveys(
    source: Source, reading: ReadOptions, wanted: shapely.Polygon, required: bool
) -> Iterator[_Survey]:
    for extract in read_streets(source, reading, wanted.bounds, required):
        with runtime.progress("Reading streets"):
            survey = _survey(extract, wanted)
        if survey is not None:
            yield survey
            reading.reports.append(extract.report)
        elif required:
            raise InputError(
                f"{extract.path} has no streets in or near the regions. Give an extract of the "
                "same city."
            )


def _simplified(surveys: list[_Survey]) -> StreetMap:
    lines = pd.concat([survey.lines for survey in surveys], ignore_index=True)
    areas = pd.concat([survey.areas for survey in surveys], ignore_index=True)
    labelled = pd.concat([survey.labelled for survey in surveys], ignore_index=True)
    districts = pd.concat([survey.districts for survey in surveys], ignore_index=True)

    # An area keeps its name only if that name has earned a label.
    labels = simplify.labels(labelled)
    has_label = is_among(areas["name"], labels["name"])
    areas["name"] = areas["name"].where(has_label, "")

    district_outlines = shapely.to_wkb(districts["shape"].to_numpy())
    shapes, walking_network = runtime.together(
        partial(simplify.shapes, lines, areas),
        partial(network, [survey.walkways for survey in surveys]),
    )
    other_names = pd.concat([survey.aliases for survey in surveys])
    return StreetMap(
        shapes=shapes,
        labels=labels,
        districts=pd.DataFrame({"name": districts["name"], "wkb": district_outlines}),
        network=walking_network,
        rasters=[survey.raster for survey in surveys],
        settlements=pd.concat([survey.settlements for survey in surveys], ignore_index=True),
        aliases=aliases.kept(other_names, labels, shapes),
    )


def _survey(extract: Extract, wanted: shapely.Polygon) -> _Survey | None:
    """Read an extract within the wanted box. Return None if it has no streets there."""
    objects, buildings = gathered(extract)
    streets = _shapes_where(objects, objects["line"].isin(kinds.STREETS))
    if not len(streets):
        return None
    box = _complete_box(extract, objects["shape"].to_numpy(), streets, wanted)
    if not box.area or not shapely.intersects(box, streets).any():
        return None

    is_line = objects["line"] != ""
    coast = shapely.get_parts(_shapes_where(objects, objects["line"] == "coast"))
    lines = _visible_lines(objects[is_line], box)

    others = objects[~is_line]
    others = others.assign(shape=_filled(others, box, streets)).dropna(subset="shape")
    others = others.assign(label=_settled_labels(others, lines["name"]))
    is_point = shapely.get_type_id(others["shape"].to_numpy()) == shapely.GeometryType.POINT
    polygons = others[~is_point]
    areas = _areas(polygons, _sea(coast, box, streets))
    districts = _districts(polygons)

    labelled = pd.concat([others[others["label"] != ""], districts.assign(label="district")])
    labelled = labelled.rename(columns={"label": "kind"})

    # A building of several outlines could not be measured until now.
    is_uncounted = (polygons["area"] == "building") & ~polygons["counted"]
    buildings = pd.concat([buildings, footprints(polygons[is_uncounted])])
    raster, ways = runtime.together(
        partial(features.raster, box, areas, lines, buildings), partial(walkways, extract.elements)
    )
    settlements = found_in(extract.elements, box)
    line_aliases = aliases.listed(objects[is_line].assign(kind=aliases.LINE))
    other_names = pd.concat([aliases.listed(labelled), line_aliases])
    return _Survey(lines, areas, labelled, districts, ways, raster, settlements, other_names)


def _shapes_where(objects: pd.DataFrame, is_chosen: pd.Series) -> np.ndarray:
    return objects["shape"][is_chosen].to_numpy()


def _complete_box(
    extract: Extract, shapes: np.ndarray, streets: np.ndarray, wanted: shapely.Polygon
) -> shapely.Polygon:
    """Return the part of the wanted box in which the extract is complete.

    Its header may claim much more than it holds, or nothing. So the box stays near the streets.
    """
    street_corners = np.reshape(shapely.total_bounds(streets), (2, 2))
    street_box = shapely.multipoints(street_corners).envelope
    margin = borders.LOOSE_END_KM / 2 / KM_A_DEGREE
    if extract.extent:
        claimed = shapely.box(*extract.extent)
        mean_side = street_box.length / 4
        margin = max(margin, mean_side)
    else:
        slack = _SLACK_DEGREES * np.array([-1, -1, 1, 1])
        claimed = shapely.box(*(shapely.total_bounds(shapes) + slack))
    near_streets = street_box.buffer(margin).envelope
    return shapely.intersection_all([near_streets, claimed, wanted]).envelope


def _visible_lines(objects: pd.DataFrame, box: shapely.Polygon) -> pd.DataFrame:
    """Return the ``kind, name, shape`` of the lines that a map shows, cut to the box."""
    lines = objects[(objects["line"] != "coast") & objects["in_sight"]]
    clipped = lines["shape"].to_numpy(copy=True)
    crosses_edge = ~_lie_in(box, clipped)
    clipped[crosses_edge] = shapely.clip_by_rect(clipped[crosses_edge], *box.bounds)
    return simplify.single_parts(lines.assign(kind=lines["line"], shape=clipped))


def _filled(objects: pd.DataFrame, box: shapely.Polygon, streets: np.ndarray) -> np.ndarray:
    """Return the objects' shapes within the box, with outlines turned into polygons.

    A point outside the box, and an outline that encloses nothing in it, become None.
    """
    shapes = objects["shape"].to_numpy(copy=True)
    is_point = shapely.get_type_id(shapes) == shapely.GeometryType.POINT
    point_of_name = dict(zip(objects["name"][is_point], shapes[is_point], strict=True))
    interior = borders.interior_of(box)

    def known_inside(row: int, faces: np.ndarray) -> np.ndarray:
        """Water is where the streets are not. Any other area holds the point of its own name."""
        if objects["area"].iat[row] == "water":
            return ~borders.built_up(faces, box, streets)
        name = objects["name"].iat[row]
        return shapely.contains(faces, point_of_name.get(name))

    def can_be_closed(row: int) -> bool:
        if objects["area"].iat[row] == "pier":  # An open pier is drawn as a line, not cut.
            return False
        return not shapes[row].boundary.intersects(interior)

    outlines = np.flatnonzero(shapely.get_dimensions(shapes) == 1)
    is_closed = shapely.is_empty(shapely.boundary(shapes[outlines]))
    shapes[outlines[is_closed]] = runtime.in_pieces(rings.enclosed, shapes[outlines[is_closed]])
    for row in outlines[~is_closed].tolist():
        if can_be_closed(row):
            shapes[row] = borders.enclosed(shapes[row], box, partial(known_inside, row))
        else:
            shapes[row] = None

    shapes[~is_point] = runtime.in_pieces(mended, shapes[~is_point])
    is_outside = ~_lie_in(box, shapes)
    shapes[is_point & is_outside] = None
    crosses_edge = ~is_point & is_outside
    shapes[crosses_edge] = mended(shapely.intersection(shapes[crosses_edge], box))
    return shapes


def _lie_in(box: shapely.Polygon, shapes: np.ndarray) -> np.ndarray:
    west, south, east, north = (shapely.bounds(shapes) - box.bounds).T
    return (west >= 0) & (south >= 0) & (east <= 0) & (north <= 0)


def _settled_labels(objects: pd.DataFrame, line_names: pd.Series) -> pd.Series:
    """Return the kinds of label. A paving is a square, unless it has the name of a street."""
    is_paving = objects["label"] == "paving"
    is_street = is_among(objects["name"], line_names)
    return objects["label"].mask(is_paving, "square").mask(is_paving & is_street, "")


def _sea(coast: np.ndarray, box: shapely.Polygon, streets: np.ndarray) -> np.ndarray:
    if not len(coast):
        return np.empty(0, object)
    faces = borders.sea(coast, box)
    return faces[~borders.built_up(faces, box, streets)]  # A broken coastline must flood no town.


def _areas(objects: pd.DataFrame, sea: np.ndarray) -> pd.DataFrame:
    """Return the ``kind, name, shape`` of what covers the ground.

    Only a landmark keeps its name, and no house keeps its outline.
    """
    is_building = objects["area"] == "building"
    has_label = objects["label"] != ""
    keeps_name = has_label & ~objects["label"].isin(kinds.SETTLEMENTS)
    areas = objects[["shape"]].assign(
        kind=objects["area"].mask(is_building & has_label, "landmark"),
        name=objects["name"].where(keeps_name, ""),
    )

    is_large = local_km2(objects["shape"].to_numpy()) >= SMALLEST_BUILDING_KM2
    may_be_house = objects["house"] | (is_building & ~has_label & ~is_large)
    areas = areas[(areas["kind"] != "") & objects["in_sight"] & ~may_be_house]
    water = pd.DataFrame({"kind": "water", "name": "", "shape": sea})
    return simplify.single_parts(pd.concat([water, areas[water.columns]]))


def _districts(objects: pd.DataFrame) -> pd.DataFrame:
    """Return the named areas of one administrative level, if it parts the town into several.

    It is the coarsest level of neighbourhoods, or failing those the level of boroughs.
    """
    bordered = objects[(objects["level"] > 0) & (objects["name"] != "")]
    levels = bordered["level"]
    finer_levels = levels[levels > kinds.BOROUGH_LEVEL]
    level = finer_levels.min() if len(finer_levels) else kinds.BOROUGH_LEVEL
    districts = bordered[levels == level]
    if len(districts) < 2:
        return districts.head(0)
    # Where two overlap the later one wins, and that should be the smaller.
    largest_first = np.argsort(-shapely.area(districts["shape"].to_numpy()))
    return districts.iloc[largest_first]
