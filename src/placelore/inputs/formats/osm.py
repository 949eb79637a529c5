"""OpenStreetMap's tagged elements, from an extract (PBF or XML) or an answer of Overpass (XML or JSON)."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

from placelore.errors import InputError
from placelore.inputs.formats.textfiles import opened, packing

CREDIT = "© OpenStreetMap contributors, ODbL"
Tags: TypeAlias = dict[str, str]
Point: TypeAlias = tuple[float, float]  # Longitude first.
_PBF, _XML = rb"(?s).{6}OSMHeader", rb"(?s)\W*(?:<[?!].*)?<osm[\s>]"
_JSON = rb'(?s)[^\w{]*\{.*"elements"\s*:\s*\[\s*(?:\]|\{\s*"type"\s*:\s*"(?:node|way|relation)")'
# What libosmium refuses or ignores: centres, members' geometry, negative ids and deletions. Such files are small.
_DIALECT = rb"""generator=.(?:Overpass|JOSM)|\sid=.-|<center\s|"elements"\s*:"""


@dataclass(slots=True)
class Element:
    id: str  # n, w or r, and its number.
    tags: Tags
    ways: list[
        list[Point | None]
    ]  # Its own points, or those of each member way. None is a node that the file lacks.
    area: bool = False  # Whether it is a closed way, a multipolygon or a boundary.

    @property
    def points(self) -> list[Point]:
        return [point for way in self.ways for point in way if point]

    @property
    def lines(self) -> list[list[Point]]:
        """The runs of consecutive nodes that the file holds."""
        runs = (
            [point for point in run if point] for way in self.ways for _, run in groupby(way, bool)
        )
        return [run for run in runs if len(run) > 1]

    def shape(self) -> Any:
        """A polygon for an area that the file holds whole; else its lines, its point or None."""
        import shapely

        if not (lines := self.lines):
            return shapely.Point(self.points[0]) if self.points else None
        outline = shapely.MultiLineString(lines)
        inside = (
            shapely.build_area(shapely.node(outline))
            if self.area and all(map(all, self.ways))
            else None
        )
        return inside or outline


def _head(path: Path) -> bytes:
    with opened(path) as stream:
        return stream.read(4096)


def is_extract(path: Path) -> bool:
    """Whether a file holds OpenStreetMap's elements, whatever it is called."""
    return path.is_file() and any(re.match(start, _head(path)) for start in (_PBF, _XML, _JSON))


def _file(path: Path) -> Any:
    import osmium

    return osmium.io.File(
        str(path.absolute()), "pbf" if re.match(_PBF, _head(path)) else f"osm{packing(path)}"
    )


def extent(path: Path) -> tuple[float, float, float, float] | None:
    """West, south, east and north of the box that an extract was cut to, if it says."""
    import osmium

    box = (
        None if re.search(_DIALECT, _head(path)) else osmium.FileProcessor(_file(path)).header.box()
    )
    return (
        (box.bottom_left.lon, box.bottom_left.lat, box.top_right.lon, box.top_right.lat)
        if box and box.valid()
        else None
    )


def count(path: Path) -> int:
    """How many elements have tags."""
    import osmium

    if re.search(_DIALECT, _head(path)):
        return sum(bool(element.get("tags")) for element in _document(path).values())
    return sum(
        1 for _ in osmium.FileProcessor(_file(path)).with_filter(osmium.filter.EmptyTagFilter())
    )


def elements(
    path: Path, keys: Collection[str], wanted: Callable[[Tags], object] = bool
) -> Iterator[Element]:
    """The elements that have any of these keys and whose tags are wanted, in whatever order the file has them.

    A key may be narrowed, as ``building=hotel``. That saves much time, since most elements are plain buildings.
    """
    try:
        yield from (_from_document if re.search(_DIALECT, _head(path)) else _from_extract)(
            path, keys, wanted
        )
    except (RuntimeError, ValueError, LookupError, TypeError, ElementTree.ParseError) as error:
        raise InputError(
            f"{path} is damaged, cut short or not OpenStreetMap data: {str(error)[:300]}"
        ) from error


def _is_area(tags: Tags) -> bool:
    return tags.get("type") in ("multipolygon", "boundary")


def _from_extract(
    path: Path, keys: Collection[str], wanted: Callable[[Tags], object]
) -> Iterator[Element]:
    """Nodes, ways and relations each get a pass of their own, so the file need not be sorted."""
    import osmium

    positions = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    positions.ignore_errors()

    plain = [key for key in keys if "=" not in key]
    pairs = [(key, value) for key, mark, value in (each.partition("=") for each in keys) if mark]
    filters = [
        osmium.filter.KeyFilter(*plain),
        *([osmium.filter.TagFilter(*pairs)] if pairs else []),
    ]

    def tagged(kind: Any) -> Iterator[tuple[Any, Tags]]:
        for again, chosen in enumerate(filters):
            found: Any = osmium.FileProcessor(_file(path), kind)
            found = found if again and kind == osmium.osm.NODE else found.with_filter(positions)
            for each in found.with_filter(chosen):
                tags = dict(islice(each.tags, len(each.tags)))  # Running off their end is slow.
                if not (each.deleted or (again and tags.keys() & plain)) and wanted(tags):
                    yield each, tags

    def points(nodes: Iterable[Any]) -> list[Point | None]:
        return [(at.lon, at.lat) if (at := node.location).valid() else None for node in nodes]

    yield from (
        Element(f"n{node.id}", tags, [points([node])]) for node, tags in tagged(osmium.osm.NODE)
    )
    for way, tags in tagged(osmium.osm.WAY):
        yield Element(
            f"w{way.id}", tags, [points(way.nodes)], len(way.nodes) > 3 and way.is_closed()
        )
    relations = [
        (r.id, tags, [m.ref for m in r.members if m.type == "w"])
        for r, tags in tagged(osmium.osm.RELATION)
    ]
    if members := {member for _, _, own in relations for member in own}:
        found: Any = osmium.FileProcessor(_file(path), osmium.osm.WAY).with_filter(
            osmium.filter.IdFilter(members)
        )
        ways = {way.id: points(way.nodes) for way in found.with_filter(positions)}
    for number, tags, own in relations:
        yield Element(
            f"r{number}", tags, [ways.get(member, [None]) for member in own], _is_area(tags)
        )


def _document(path: Path) -> dict[str, dict[str, Any]]:
    """Elements by id, as Overpass writes them in JSON. One that comes twice, with tags and without, comes once."""
    with opened(path) as stream:
        whole = (
            json.load(stream)
            if re.match(_JSON, _head(path))
            else _as_json(ElementTree.parse(stream).getroot())
        )
    if "error" in (remark := whole.get("remark") or ""):
        raise ValueError(remark.strip())
    found: dict[str, dict[str, Any]] = {}
    for each in whole["elements"]:
        if each["type"] in ("node", "way", "relation") and each.get("action") != "delete":
            found.setdefault(f"{each['type'][0]}{each['id']}", {}).update(
                {k: v for k, v in each.items() if v or v == 0}
            )
    return found


def _as_json(xml: ElementTree.Element) -> dict[str, Any]:
    if xml.tag == "osm":
        return {"elements": [_as_json(each) for each in xml], "remark": xml.findtext("remark")}
    return {
        "type": xml.tag,
        **xml.attrib,
        **{part.tag: part.attrib for part in xml if part.tag in ("center", "bounds")},
        "tags": {tag.get("k"): tag.get("v") for tag in xml.findall("tag")},
        "nodes": [node.get("ref") for node in xml.findall("nd")],
        "geometry": [node.attrib for node in xml.findall("nd")],
        "members": [_as_json(member) for member in xml.findall("member")],
    }


def _from_document(
    path: Path, keys: Collection[str], wanted: Callable[[Tags], object]
) -> Iterator[Element]:
    known = _document(path)

    def point(at: dict[str, Any] | None) -> Point | None:
        if at and "minlat" in at:
            return (float(at["minlon"]) + float(at["maxlon"])) / 2, (
                float(at["minlat"]) + float(at["maxlat"])
            ) / 2
        return (float(at["lon"]), float(at["lat"])) if at and "lat" in at else None

    def points(way: dict[str, Any]) -> list[Point | None]:
        if "ref" in way and not way.get("geometry"):
            way = known.get(f"w{way['ref']}", {})
        own = list(map(point, way.get("geometry", ())))
        return (
            own
            if any(own)
            else [point(known.get(f"n{node}")) for node in way.get("nodes", ())] or [None]
        )

    for name, each in known.items():
        tags = each.get("tags", {})
        if any(key in keys or f"{key}={value}" in keys for key, value in tags.items()) and wanted(
            tags
        ):
            parts = (
                [each]
                if name[0] == "w"
                else [m for m in each.get("members", ()) if m["type"] == "way"]
            )
            ways = list(map(points, parts))
            ends = each.get("nodes") or ways[0] if name[0] == "w" else []
            area = _is_area(tags) if name[0] == "r" else len(ends) > 3 and ends[0] == ends[-1]
            centre = point(each) or point(each.get("center")) or point(each.get("bounds"))
            yield Element(name, tags, ways if any(map(any, ways)) else [[centre]], area)
