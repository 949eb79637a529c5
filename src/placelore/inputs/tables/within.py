"""The area of ``--within``: a box, a table of polygons, or an administrative area of an extract."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from placelore.errors import InputError, did_you_mean
from placelore.inputs import sources
from placelore.inputs.formats import osm
from placelore.inputs.formats.databases import Database, database_at
from placelore.inputs.formats.osm_elements import Elements, Tags
from placelore.inputs.options import ReadOptions
from placelore.inputs.reader import readable
from placelore.inputs.sources import Source, Within
from placelore.inputs.tables.regions import read_shapes
from placelore.spatial import borders
from placelore.spatial.shapes import area_km2, centres, mended
from placelore.taxonomy.spelling import fold

_NUMBERS = r"[(\[]?\s*[-+.\d]+(\s*[,\s]\s*[-+.\d]+)+\s*[)\]]?"
_FILE_NAME = r"(?i).*\.(\w*json\w*|gpkg|shp|zip|km[lz]|fgb|gml|csv|tsv|\w*parquet|xlsx|gz)|.*\*.*"
# The keys of an area's names: name, name:fr, official_name, short_name:en and so on.
_NAME_KEYS = r"((official|short|alt|int|nat|reg|loc)_)?name(:[a-z]{2,3}([-_]\w+)*)?"
_SAME_GROUND = 0.99  # Two areas are one if this share of their union lies in both.
_MOST_LISTED = 20
_MOST_SUGGESTED = 3


class Area(NamedTuple):
    """An area that the user asked for."""

    shape: shapely.Geometry
    name: str  # What the account calls it.


def read_within(within: Within, others: Sequence[Source | None], options: ReadOptions) -> Area:
    """The area that ``--within`` gives.

    Args:
        within: Four numbers, a name, a Shapely polygon, or a source of polygons.
        others: The run's other inputs. A name is looked for in the extracts among them.
        options: How to read them.
    """
    if isinstance(within, shapely.Geometry):
        return Area(_polygon(within), "the polygon")
    if isinstance(within, str) and re.fullmatch(_NUMBERS, within.strip()):
        return _box(re.findall(r"[-+.\d]+", within))
    if isinstance(within, list | tuple | np.ndarray) and all(isinstance(x, Real) for x in within):
        return _box(list(within))
    if isinstance(within, str) and not _names_a_file(within):
        return _named(within, _extracts(others), options)
    return _from_table(within, options)  # type: ignore[arg-type]


def _names_a_file(text: str) -> bool:
    """Whether a text is meant as a file's name. A folder may well be called after its city."""
    if "://" in text or database_at(text):
        return True
    is_file = os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113 (these never raise)
    return is_file or bool(re.fullmatch(_FILE_NAME, text))


def _polygon(shape: shapely.Geometry) -> shapely.Geometry:
    west, south, east, north = shape.bounds
    is_in_degrees = max(abs(west), abs(east)) <= 360 and max(abs(south), abs(north)) <= 90
    whole = mended([shape])[0] if is_in_degrees else None
    if whole is None:
        raise InputError("within takes a polygon in degrees, whose x is the longitude.")
    return whole


def _box(numbers: Sequence[object]) -> Area:
    typed = ",".join(map(str, numbers))
    advice = f"--within {typed} is no box. Give WEST,SOUTH,EAST,NORTH, such as 7.4,43.72,7.44,43.75"
    try:
        west, south, east, north = (float(str(number)) for number in numbers)
    except ValueError:
        raise InputError(f"{advice}.") from None
    if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180):
        raise InputError(f"{advice}: in degrees, with the longitudes first and third.")
    if west < east:
        return Area(shapely.box(west, south, east, north), typed)
    # A box may cross the antimeridian. One that would go most of the way round is a slip.
    if west - east <= 180:
        raise InputError(f"{advice}: its west must be less than its east.")
    halves = [shapely.box(west, south, 180, north), shapely.box(-180, south, east, north)]
    return Area(shapely.union_all(mended(halves)), typed)


def _from_table(source: Source, options: ReadOptions) -> Area:
    """The union of a table's polygons. What is said of the regions' columns is not of its own."""
    shapes = read_shapes(source, replace(options, columns={}))
    names = [item.name for item in sources.expand(source) if isinstance(item, Path | Database)]
    return Area(shapely.union_all(shapes), ", ".join(names) or "the polygons")


def _extracts(others: Sequence[Source | None]) -> list[Path]:
    found = []
    for path in dict.fromkeys(sources.paths(*others)):
        with readable(path):
            if osm.is_extract(path):
                found.append(path)
    return found


def _named(name: str, paths: list[Path], options: ReadOptions) -> Area:
    """The one administrative area of a name, or of an id such as r62564."""
    if not paths:
        raise InputError(
            f"--within {name!r} is no file and no box, and a name needs an OpenStreetMap extract "
            "among --places, --streets or --regions. Give one, or a file of polygons, or "
            "WEST,SOUTH,EAST,NORTH."
        )
    candidates: list[_Candidate] = []
    all_names: set[str] = set()
    for path in paths:
        with readable(path):
            extract = osm.open_extract(path, options.last_extract)
            elements, names = areas_named(extract, name)
            found = _candidates(elements)
            if len(elements) and not any(candidate.shape for candidate in found):
                found = _closed_at_edge(found, elements, extract)
        candidates += found
        all_names |= names

    files = ", ".join(path.name for path in paths)
    otherwise = "Or give a file of polygons, or WEST,SOUTH,EAST,NORTH."
    if not candidates:
        hint = _longer_names(name, all_names) or did_you_mean(name, sorted(all_names))
        raise InputError(
            f"--within: {files} has no administrative area called {name!r}.{hint} {otherwise}"
        )
    usable = [candidate for candidate in candidates if candidate.shape]
    whole = [candidate for candidate in usable if not candidate.is_cut] or usable
    if not whole:
        others = all_names - {candidate.name for candidate in candidates}
        raise InputError(
            f"--within: the border of {_title(candidates[0])} runs outside {files}, or is broken "
            f"there.{_longer_names(name, others)} Use a larger extract, or leave out --within to "
            f"take all of it. {otherwise}"
        )
    distinct = _distinct(whole)
    if len(distinct) > 1:
        lines = [f"  --within {each.id}   {_described(each)}" for each in distinct[:_MOST_LISTED]]
        if len(distinct) > _MOST_LISTED:
            lines.append(f"  and {len(distinct) - _MOST_LISTED:,} smaller ones")
        listing = "\n".join(lines)
        raise InputError(f"{len(distinct):,} areas are called {name!r}. Choose one:\n{listing}")
    [chosen] = distinct
    if chosen.is_bridged:
        return Area(chosen.shape, f"{_title(chosen)}, with the gaps in its border bridged")
    if chosen.is_cut:
        return Area(chosen.shape, f"the part of {_title(chosen)} that the extract reaches")
    return Area(chosen.shape, _title(chosen))


def areas_named(extract: osm.Extract, name: str) -> tuple[Elements, set[str]]:
    """An extract's administrative areas of a name or an id, and the local names of all.

    Any of an area's names will do, in any language, whatever its case, accents and punctuation.
    """
    wanted = fold(name)
    all_names: set[str] = set()

    def has_name(tags: Tags, ids: np.ndarray) -> np.ndarray:
        set_of_row, sets = tags.distinct(_NAME_KEYS)
        names_by_set = [_names(each) for each in sets]
        all_names.update(tags["name"].cat.categories.drop(""))
        is_id = ids == name.strip().lower()
        if is_id.any():
            return is_id
        matches = [bool(wanted) and wanted in map(fold, names) for names in names_by_set]
        return np.array(matches, bool)[set_of_row]

    return extract.boundaries(has_name), all_names


def _names(tags: dict[str, str]) -> set[str]:
    """The names in some tags. One tag may list several, or hold those of two languages."""
    parts = {part.strip() for value in tags.values() for part in re.split(";| ?/ ?| - ", value)}
    return {*tags.values(), *parts} - {""}


def _longer_names(name: str, names: Collection[str]) -> str:
    """A sentence with a few of the names that hold the words of this one, or "" if none does."""
    words = f" {fold(name)} "
    longer = sorted(other for other in names if words in f" {fold(other)} ")
    shortest = sorted(longer, key=len)[:_MOST_SUGGESTED]
    return f" Did you mean {', '.join(map(repr, shortest))}?" if shortest else ""


class _Candidate(NamedTuple):
    id: str
    name: str
    level: str
    shape: shapely.Geometry  # It is empty if the extract does not hold all of its border.
    is_cut: bool = False  # Whether the shape is only its part within the extract.
    is_bridged: bool = False  # Whether straight lines close gaps in its border.


def _candidates(elements: Elements) -> list[_Candidate]:
    shapes = [shape or shapely.Polygon() for shape in mended(elements.shapes())]
    levels = [level or "unknown" for level in elements.tags["admin_level"]]
    columns = zip(elements.ids, elements.tags["name"], levels, shapes, strict=True)
    return [_Candidate(*row) for row in columns]


def _closed_at_edge(
    candidates: list[_Candidate], elements: Elements, extract: osm.Extract
) -> list[_Candidate]:
    """Give shapes to areas whose borders run out of an extract's box, where that leaves no doubt.

    The inside of such a border is the side that has the settlement of the area's own name. Short
    gaps in a border are bridged.
    """
    if extract.extent is None:
        return candidates
    box = shapely.box(*extract.extent)
    settlements = extract.settlements()
    closed = []
    for candidate, outline in zip(candidates, elements.outlines(), strict=True):
        namesakes = settlements.take(settlements.tags["name"] == candidate.name)
        points = shapely.multipoints(namesakes.points()).intersection(box)
        is_broken = outline is not None and outline.boundary.intersects(borders.interior_of(box))
        if points.is_empty:
            closed.append(candidate)
            continue
        shape = box
        if is_broken:
            bridged = borders.bridged(shapely.line_merge(outline), points)
            shape = mended([bridged or shapely.Polygon()])[0]
        elif outline is not None:
            inside = borders.enclosed(outline, box, partial(shapely.intersects, points))
            shape = mended([inside.intersection(box)])[0]
        is_sure = shape is not None and shape.covers(points)
        mended_one = candidate._replace(shape=shape, is_cut=True, is_bridged=is_broken)
        closed.append(mended_one if is_sure else candidate)
    return closed


def _distinct(candidates: list[_Candidate]) -> list[_Candidate]:
    """One candidate for each piece of ground, the largest first. A city is often a county too."""
    kept: list[_Candidate] = []
    for candidate in sorted(candidates, key=lambda each: -each.shape.area):
        if not any(_is_same(candidate.shape, other.shape) for other in kept):
            kept.append(candidate)
    return kept


def _is_same(smaller: shapely.Geometry, larger: shapely.Geometry) -> bool:
    if smaller.area < _SAME_GROUND * larger.area:
        return False
    return smaller.intersection(larger).area >= _SAME_GROUND * smaller.union(larger).area


def _title(candidate: _Candidate) -> str:
    return f"{candidate.name} ({candidate.id}, admin_level {candidate.level})"


def _described(candidate: _Candidate) -> str:
    [lat], [lon] = centres([candidate.shape])
    [km2] = area_km2([candidate.shape])
    where = f"{km2:,.1f} km² round {lat:.2f},{lon:.2f}"
    return f"{candidate.name}, admin_level {candidate.level}, {where}"
