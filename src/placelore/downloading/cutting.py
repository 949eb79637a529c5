"""Cutting a city and its surroundings out of a larger extract."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import osmium
import shapely

from placelore import outputs
from placelore.downloading.gazetteer import City
from placelore.errors import InputError
from placelore.inputs.formats import osm
from placelore.inputs.formats.osm_elements import Tags
from placelore.inputs.formats.pbf import NODE, RELATION, WAY, Box
from placelore.spatial.shapes import area_km2, circle

# A border that gives more people than this to a square kilometre is of a namesake district.
_DENSEST_CITY = 50_000
_FARTHEST_SUBURB_M = 40_000  # Some cities own far islands, or a whole province.
_DATE = "osmosis_replication_timestamp"


class Border(NamedTuple):
    """A city's own ground."""

    id: str  # In OpenStreetMap, such as r123.
    shape: shapely.Geometry


def border_of(city: City, extract: osm.Extract) -> Border | None:
    """Return the smallest administrative area that has a city's name and holds its centre."""

    def has_its_name(tags: Tags, ids: np.ndarray) -> np.ndarray:
        is_named = np.zeros(len(tags), bool)
        for key in ("name", "name:en"):
            names = tags[key]
            is_named |= names.isin(list(filter(city.is_called, names.cat.categories))).to_numpy()
        return is_named

    areas = extract.boundaries(has_its_name)
    borders = areas.shapes()
    fits = (shapely.area(borders) > 0) & shapely.intersects_xy(borders, city.lon, city.lat)
    fits[fits] = area_km2(borders[fits]) * _DENSEST_CITY >= city.population
    if not fits.any():
        return None
    smallest = np.argmin(np.where(fits, shapely.area(borders), np.inf))
    near = borders[smallest].intersection(circle(city.lat, city.lon, _FARTHEST_SUBURB_M))
    return Border(areas.ids.iloc[smallest], near)


def write_box(extract: osm.Extract, box: Box, output: Path) -> None:
    """Write what an extract holds in a box. Ways and areas that cross its edge stay whole."""
    elements = extract.contents(box).elements
    if not len(elements.numbers):
        raise InputError("The extract holds nothing there. Give another --mirror.")
    is_relation = elements.types == RELATION
    kept = osmium.IdTracker()
    for number in elements.numbers[elements.types == NODE].tolist():
        kept.add_node(number)
    for number in elements.numbers[elements.types == WAY].tolist():
        kept.add_way(number)
    for number in elements.numbers[is_relation & elements.is_area].tolist():
        kept.add_relation(number)
    kept.complete_backward_references(extract.path, relation_depth=1)
    # A route may cross a continent, so these come after the members have been gathered.
    for number in elements.numbers[is_relation & ~elements.is_area].tolist():
        kept.add_relation(number)

    with (
        outputs.replacing(output) as draft,
        osmium.SimpleWriter(osmium.io.File(draft, "pbf"), header=_header(extract, box)) as writer,
    ):
        osmium.apply(extract.path, kept.id_filter(), writer)


def _header(extract: osm.Extract, box: Box) -> osmium.io.Header:
    """Return a header that has the extract's date, and the part of a box that the extract holds."""
    held = shapely.box(*box).intersection(shapely.box(*(extract.extent or box)))
    header = osmium.io.Header()
    header.add_box(osmium.osm.Box(*(held.bounds if held.area else box)))
    with osmium.io.Reader(extract.path, osmium.osm.NOTHING) as reader:
        date = reader.header().get(_DATE)
    if date:
        header.set(_DATE, date)
    return header
