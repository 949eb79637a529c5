"""Reading what an extract says of its own parts: towns, quarters and administrative areas."""

from difflib import get_close_matches
from functools import partial

import numpy as np
import pandas as pd
import shapely

from placelore.inputs.formats.osm_elements import Elements, Tags
from placelore.inputs.publishers import osm_tags
from placelore.spatial import borders
from placelore.spatial.shapes import area_km2, mended
from placelore.spatial.sphere import KM_A_DEGREE
from placelore.streets.neighbourhoods.seeds import LOCALITY, MUNICIPAL_LEVEL, PARKLAND, PLACES
from placelore.text import TEXT

_LEVELS = {str(level): level for level in range(6, 13)}  # No country's towns have a lower one.

# Named grounds. A large one is a neighbourhood of its own, and an estate may lend its name to one.
_GROUNDS = {
    "leisure": ["park", "nature_reserve"],
    "natural": ["wood"],
    "aeroway": ["aerodrome"],
    "amenity": ["university"],
    "landuse": ["port", "industrial", "forest"],
}
_ESTATES = ["residential", "industrial", "commercial", "retail"]
_PARKLAND_KM2 = (0.8, 20.0)
_SMALLEST_ESTATE_KM2 = 0.1

_NEAR_EDGE_KM = 0.3  # An outline that ends this near the extract's edge was cut there.
_SAME_NAME = 0.92


def found_in(elements: Elements, box: shapely.Polygon) -> pd.DataFrame:
    """Return the ``name, place, level, wkb`` of the settlements within a box."""
    elements = elements.take(elements.tags.has("place", "boundary", *_GROUNDS))
    elements = elements.take(elements.tags.has("name") & (elements.is_node | elements.is_area))
    table = _described(elements.tags)
    table.loc[elements.is_node, "level"] = 0
    is_place = (table["place"] != "") | (table["level"] > 0)
    is_wanted = is_place | (~elements.is_node & (table["is_ground"] | table["is_estate"]))
    elements = elements.take(is_wanted)
    names = [osm_tags.public(name) for name in elements.tags["name"].tolist()]
    table = table[is_wanted].assign(name=pd.array(names, TEXT), shape=elements.shapes())
    table = table[table["name"] != ""].dropna(subset="shape")
    table = _with_grounds(table.assign(shape=_closed(table, box)).dropna(subset="shape"))

    shapes = table["shape"].to_numpy(copy=True)
    is_polygon = shapely.get_dimensions(shapes) == 2
    shapes[is_polygon] = mended(shapely.intersection(mended(shapes[is_polygon]), box))
    table = table[["name", "place", "level"]].assign(wkb=shapely.to_wkb(shapes))
    return table[shapely.intersects(box, shapes)].reset_index(drop=True)


def _described(tags: Tags) -> pd.DataFrame:
    place = tags["place"].astype(TEXT)
    levels = tags["admin_level"].astype(TEXT).map(_LEVELS).fillna(0)
    is_ground = np.any([tags[key].isin(values) for key, values in _GROUNDS.items()], axis=0)
    return pd.DataFrame(
        {
            "place": place.where(place.isin([*PLACES, LOCALITY]), ""),
            "level": levels.where(tags["boundary"] == "administrative", 0).astype(np.int8),
            "is_ground": is_ground,
            "is_estate": tags["landuse"].isin(_ESTATES),
        }
    )


def _with_grounds(table: pd.DataFrame) -> pd.DataFrame:
    """Keep large grounds as parkland, and estates as the points of localities, largest first."""
    km2 = area_km2(table["shape"].to_numpy())
    table = table.assign(km2=km2).sort_values("km2", ascending=False, kind="stable")
    is_other = (table["place"] == "") & (table["level"] == 0)
    is_parkland = is_other & table["is_ground"] & table["km2"].between(*_PARKLAND_KM2)
    is_estate = is_other & table["is_estate"] & (table["km2"] >= _SMALLEST_ESTATE_KM2)
    table["place"] = table["place"].mask(is_estate, LOCALITY).mask(is_parkland, PARKLAND)
    table = table[~is_other | is_parkland | is_estate]

    shapes = table["shape"].to_numpy(copy=True)
    is_locality = ((table["place"] == LOCALITY) & (table["level"] == 0)).to_numpy()
    shapes[is_locality] = shapely.point_on_surface(shapes[is_locality])
    return table.assign(shape=shapes)


def _closed(table: pd.DataFrame, box: shapely.Polygon) -> np.ndarray:
    """Return the shapes, with each open outline as a polygon, or as None if it gives none."""
    shapes = table["shape"].to_numpy(copy=True)
    dimensions = shapely.get_dimensions(shapes)
    is_point = dimensions == 0
    points = shapes[is_point]
    point_names = table["name"][is_point].to_numpy(object)
    tree = shapely.STRtree(points)
    interior = box.buffer(-_NEAR_EDGE_KM / KM_A_DEGREE)

    for row in np.flatnonzero(dimensions == 1).tolist():
        outline = shapely.line_merge(shapes[row])
        near = tree.query(outline.envelope.buffer(outline.length / 2))
        # A boundary and its point are often spelt a little differently.
        spellings = get_close_matches(table["name"].iat[row], point_names[near], 1, _SAME_NAME)
        own_points = shapely.multipoints(points[near[np.isin(point_names[near], spellings)]])
        if outline.boundary.intersects(interior):
            shapes[row] = borders.bridged(outline, own_points)
            continue
        polygon = borders.enclosed(outline, box, partial(shapely.intersects, own_points))
        # Without its point, the smaller side is taken. A county is as likely to be the larger.
        is_wider_than_town = 0 < table["level"].iat[row] < MUNICIPAL_LEVEL
        is_doubtful = is_wider_than_town and not polygon.intersects(own_points)
        shapes[row] = None if is_doubtful else polygon
    return shapes
