"""OpenStreetMap's tagged elements, from an extract (PBF or XML) or an answer of Overpass."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from xml.etree import ElementTree

from placelore.errors import InputError
from placelore.inputs.formats.textfiles import opened, packing

if TYPE_CHECKING:
    import osmium
    import shapely

CREDIT = "© OpenStreetMap contributors, ODbL"

Tags: TypeAlias = dict[str, str]
Point: TypeAlias = tuple[float, float]  # Longitude first.
Way: TypeAlias = list[Point | None]  # None is a node that the file lacks.
Wanted: TypeAlias = Callable[[Tags], object]  # True for the tags of an element that is wanted.
Record: TypeAlias = dict[str, Any]  # An element as Overpass writes it in JSON.

# A file's format is told by matching these patterns against its first bytes.
_HEAD_BYTES = 4096
_PBF = rb"(?s).{6}OSMHeader"
_XML = rb"(?s)\W*(?:<[?!].*)?<osm[\s>]"
_JSON = rb'(?s)[^\w{]*\{.*"elements"\s*:\s*\[\s*(?:\]|\{\s*"type"\s*:\s*"(?:node|way|relation)")'
# A *dialect* is a file, as from Overpass or JOSM, with what libosmium refuses or ignores: centres,
# members' geometry, negative ids and deletions. Such files are small, so they are read whole.
_DIALECT = rb"""generator=.(?:Overpass|JOSM)|\sid=.-|<center\s|"elements"\s*:"""
_MIN_RING_NODES = 4  # A triangle, with its first node again at the end.
_SHOWN_LETTERS = 300  # A library's own error is cut to this length.


@dataclass(slots=True)
class Element:
    """A node, a way or a relation."""

    id: str  # n, w or r, and its number.
    tags: Tags
    ways: list[Way]  # Its own points, or those of each way that is a member.
    area: bool = False  # Whether it is a closed way, a multipolygon or a boundary.

    @property
    def points(self) -> list[Point]:
        """All of its nodes that the file holds."""
        return [point for way in self.ways for point in way if point]

    @property
    def lines(self) -> list[list[Point]]:
        """The runs of consecutive nodes that the file holds."""
        lines = []
        for way in self.ways:
            for _, run in groupby(way, bool):
                line = [point for point in run if point]
                if len(line) > 1:
                    lines.append(line)
        return lines

    def shape(self) -> "shapely.Geometry | None":
        """A polygon for an area that the file holds whole; else its lines, its point or None."""
        import shapely

        lines = self.lines
        if not lines:
            return shapely.Point(self.points[0]) if self.points else None
        outline = shapely.MultiLineString(lines)
        if self.area and all(all(way) for way in self.ways):
            polygon = shapely.build_area(shapely.node(outline))
            if polygon:
                return polygon
        return outline


def _head(path: Path) -> bytes:
    with opened(path) as stream:
        return stream.read(_HEAD_BYTES)


def _is_dialect(path: Path) -> bool:
    return bool(re.search(_DIALECT, _head(path)))


def is_extract(path: Path) -> bool:
    """Whether a file holds OpenStreetMap's elements, whatever it is called."""
    if not path.is_file():
        return False
    head = _head(path)
    return any(re.match(start, head) for start in (_PBF, _XML, _JSON))


def _file(path: Path) -> "osmium.io.File":
    """The file for libosmium, which would otherwise go by its name."""
    import osmium

    form = "pbf" if re.match(_PBF, _head(path)) else f"osm{packing(path)}"
    return osmium.io.File(str(path.absolute()), form)


def extent(path: Path) -> tuple[float, float, float, float] | None:
    """West, south, east and north of the box that an extract was cut to, if it says."""
    import osmium

    if _is_dialect(path):
        return None
    box = osmium.FileProcessor(_file(path)).header.box()
    if not box.valid():
        return None
    return box.bottom_left.lon, box.bottom_left.lat, box.top_right.lon, box.top_right.lat


def count(path: Path) -> int:
    """How many elements have tags."""
    import osmium

    if _is_dialect(path):
        return sum(1 for record in _document(path).values() if record.get("tags"))
    tagged = osmium.FileProcessor(_file(path)).with_filter(osmium.filter.EmptyTagFilter())
    return sum(1 for _ in tagged)


def elements(path: Path, keys: Collection[str], wanted: Wanted = bool) -> Iterator[Element]:
    """The elements that have any of these keys, and whose tags are wanted.

    A key may be narrowed, as in ``building=hotel``. That saves much time, since most elements are
    plain buildings.
    """
    try:
        read = _from_document if _is_dialect(path) else _from_extract
        yield from read(path, keys, wanted)
    except (RuntimeError, ValueError, LookupError, TypeError, ElementTree.ParseError) as error:
        raise InputError(
            f"{path} is damaged, cut short or not OpenStreetMap data: {str(error)[:_SHOWN_LETTERS]}"
        ) from error


def _is_area(tags: Tags) -> bool:
    """Whether a relation with these tags is an area."""
    return tags.get("type") in ("multipolygon", "boundary")


def _from_extract(path: Path, keys: Collection[str], wanted: Wanted) -> Iterator[Element]:
    """Nodes, ways and relations each get a pass of their own, so the file need not be sorted."""
    import osmium

    # This filter stores the position of each node that passes it, and gives them to each way.
    positions = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    positions.ignore_errors()

    plain = [key for key in keys if "=" not in key]
    pairs = []  # These are the narrowed keys, each with its value.
    for narrowed in keys:
        key, equals, value = narrowed.partition("=")
        if equals:
            pairs.append((key, value))

    def scan(kind: Any, chosen: Any, locate: bool = True) -> Iterable[Any]:
        """The objects of one kind that pass a filter."""
        objects = osmium.FileProcessor(_file(path), kind)
        if locate:
            objects = objects.with_filter(positions)
        return objects.with_filter(chosen)

    def tagged(kind: Any) -> Iterator[tuple[Any, Tags]]:
        """The wanted objects of one kind: those with a plain key, then those with a narrow one."""
        for found in scan(kind, osmium.filter.KeyFilter(*plain)):
            tags = _tags(found)
            if not found.deleted and wanted(tags):
                yield found, tags
        if not pairs:
            return
        # The pass above has stored every node's position already.
        for found in scan(kind, osmium.filter.TagFilter(*pairs), locate=kind != osmium.osm.NODE):
            tags = _tags(found)
            if not found.deleted and not tags.keys() & plain and wanted(tags):
                yield found, tags

    for node, tags in tagged(osmium.osm.NODE):
        yield Element(f"n{node.id}", tags, [_points([node])])
    for way, tags in tagged(osmium.osm.WAY):
        closed = len(way.nodes) >= _MIN_RING_NODES and way.is_closed()
        yield Element(f"w{way.id}", tags, [_points(way.nodes)], closed)

    # A relation lists only the ids of its ways, so their points take one more pass.
    relations = []
    for relation, tags in tagged(osmium.osm.RELATION):
        members = [member.ref for member in relation.members if member.type == "w"]
        relations.append((relation.id, tags, members))
    needed = {member for _, _, members in relations for member in members}
    ways = {}
    if needed:
        member_ways: Any = osmium.FileProcessor(_file(path), osmium.osm.WAY)
        member_ways = member_ways.with_filter(osmium.filter.IdFilter(needed))
        ways = {way.id: _points(way.nodes) for way in member_ways.with_filter(positions)}
    for number, tags, members in relations:
        outline = [ways.get(member, [None]) for member in members]
        yield Element(f"r{number}", tags, outline, _is_area(tags))


def _tags(found: "osmium.osm.OSMObject") -> Tags:
    """An object's tags. They are counted off, since to run past their end is slow."""
    return dict(islice(found.tags, len(found.tags)))  # type: ignore[arg-type]


def _points(nodes: "Iterable[osmium.osm.Node | osmium.osm.NodeRef]") -> Way:
    """The positions of libosmium's nodes."""
    locations = (node.location for node in nodes)
    return [(location.lon, location.lat) if location.valid() else None for location in locations]


def _document(path: Path) -> dict[str, Record]:
    """A whole file's elements by id. One that comes twice, with tags and without, comes once."""
    is_json = re.match(_JSON, _head(path))
    with opened(path) as stream:
        document = json.load(stream) if is_json else _as_json(ElementTree.parse(stream).getroot())

    # Overpass answers a query that ran out of time with a part of the data, and a remark.
    remark = document.get("remark") or ""
    if "error" in remark:
        raise ValueError(remark.strip())

    records: dict[str, Record] = {}
    for record in document["elements"]:
        if record["type"] in ("node", "way", "relation") and record.get("action") != "delete":
            filled = {name: value for name, value in record.items() if value or value == 0}
            initial = record["type"][0]  # This is n, w or r.
            records.setdefault(f"{initial}{record['id']}", {}).update(filled)
    return records


def _as_json(xml: ElementTree.Element) -> Record:
    """A document or an element of XML, as Overpass would write it in JSON."""
    if xml.tag == "osm":
        return {"elements": [_as_json(child) for child in xml], "remark": xml.findtext("remark")}
    return {
        "type": xml.tag,
        **xml.attrib,
        **{part.tag: part.attrib for part in xml if part.tag in ("center", "bounds")},
        "tags": {tag.get("k"): tag.get("v") for tag in xml.findall("tag")},
        "nodes": [node.get("ref") for node in xml.findall("nd")],
        "geometry": [node.attrib for node in xml.findall("nd")],
        "members": [_as_json(member) for member in xml.findall("member")],
    }


def _from_document(path: Path, keys: Collection[str], wanted: Wanted) -> Iterator[Element]:
    """The wanted elements of a file that is read whole."""
    records = _document(path)
    for name, record in records.items():
        tags = record.get("tags", {})
        has_key = any(key in keys or f"{key}={value}" in keys for key, value in tags.items())
        if not has_key or not wanted(tags):
            continue

        if record["type"] == "way":
            ways = [_way_points(record, records)]
            nodes = record.get("nodes") or ways[0]
            area = len(nodes) >= _MIN_RING_NODES and nodes[0] == nodes[-1]
        else:
            members = [member for member in record.get("members", ()) if member["type"] == "way"]
            ways = [_way_points(member, records) for member in members]
            area = record["type"] == "relation" and _is_area(tags)

        # A node has its own position. Overpass may give just the centre or the box of the others.
        if not any(any(way) for way in ways):
            centre = _point(record) or _point(record.get("center")) or _point(record.get("bounds"))
            ways = [[centre]]
        yield Element(name, tags, ways, area)


def _point(record: Record | None) -> Point | None:
    """The position that a record gives, or the middle of the box that it gives."""
    if not record:
        return None
    if "minlat" in record:
        lon = (float(record["minlon"]) + float(record["maxlon"])) / 2
        lat = (float(record["minlat"]) + float(record["maxlat"])) / 2
        return lon, lat
    if "lat" in record:
        return float(record["lon"]), float(record["lat"])
    return None


def _way_points(way: Record, records: dict[str, Record]) -> Way:
    """The points of a way, or of a member that refers to one: its own, or those of its nodes."""
    if "ref" in way and not way.get("geometry"):
        way = records.get(f"w{way['ref']}", {})
    inline = [_point(node) for node in way.get("geometry", ())]
    if any(inline):
        return inline
    points = [_point(records.get(f"n{node}")) for node in way.get("nodes", ())]
    return points or [None]  # A way that the file lacks counts as one missing node.
