"""OpenStreetMap's forms of text, turned into PBF: XML, and the answers of Overpass.

A *dialect* is a file, as from Overpass or JOSM, with what libosmium refuses or ignores: centres,
members' geometry, deletions, and elements that come twice. Such files are small, so they are read
whole. libosmium converts any other by itself.
"""

import json
import re
import tempfile
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from xml.etree import ElementTree

from placelore.inputs.formats.textfiles import opened, packing

if TYPE_CHECKING:
    import osmium

Point: TypeAlias = tuple[float, float]  # Longitude first.
Record: TypeAlias = dict[str, Any]  # An element as Overpass writes it in JSON.

# A file's form is told by matching these patterns against its first bytes.
XML = rb"(?s)\W*(?:<[?!].*)?<osm[\s>]"
JSON = rb'(?s)[^\w{]*\{.*"elements"\s*:\s*\[\s*(?:\]|\{\s*"type"\s*:\s*"(?:node|way|relation)")'
_DIALECT = rb"""generator=.(?:Overpass|JOSM)|\sid=.-|<center\s|"elements"\s*:"""
_DELETED = rb" visible=.false"
_HEAD_BYTES = 4096
_PLAIN_PBF = "pbf,add_metadata=false,pbf_compression=none"
_FIRST_MADE_ID = 2**50  # No real element has an id as high.


def head(path: Path) -> bytes:
    """The first bytes of a file, unpacked."""
    with opened(path) as stream:
        return stream.read(_HEAD_BYTES)


def as_pbf(path: Path) -> bytes:
    """The elements of a file of XML or JSON, as the bytes of a PBF file."""
    import osmium

    with tempfile.TemporaryDirectory() as folder:
        target = osmium.io.File(str(Path(folder, "extract")), _PLAIN_PBF)
        if _is_dialect(path):
            with osmium.SimpleWriter(target) as writer:
                _Dialect(_document(path), writer).write()
        else:
            source = osmium.io.File(str(path.absolute()), f"osm{packing(path)}")
            with (
                osmium.io.Reader(source) as reader,
                osmium.SimpleWriter(target, header=_header(reader)) as writer,
            ):
                osmium.apply(reader, writer)
        return Path(folder, "extract").read_bytes()


def _is_dialect(path: Path) -> bool:
    start = head(path)
    if b" visible=" not in start:
        return bool(re.search(_DIALECT, start))
    # Only the API and editors mark what is visible, and their files are small.
    with opened(path) as stream:
        return bool(re.search(_DIALECT, start) or re.search(_DELETED, stream.read()))


def _header(reader: "osmium.io.Reader") -> "osmium.io.Header":
    """A header with nothing but the box of a file, if it has one."""
    import osmium

    header = osmium.io.Header()
    box = reader.header().box()
    if box.valid():
        header.add_box(box)
    return header


class _Dialect:
    """Writes the records of a dialect as plain elements.

    A position that is given in place of a node gets a node of its own, and likewise a line that is
    given in place of a way.
    """

    def __init__(self, records: dict[str, Record], writer: "osmium.SimpleWriter") -> None:
        self._records = records
        self._writer = writer
        self._made_ids = count(_FIRST_MADE_ID)
        self._made_nodes: dict[Point | None, int] = {}
        self._made_ways: list[tuple[int, list[int]]] = []

    def write(self) -> None:
        from osmium.osm.mutable import Node, Relation, Way

        nodes = []
        ways = []
        relations = []
        for record in self._records.values():
            number = int(record["id"])
            tags = {key: str(value) for key, value in record.get("tags", {}).items()}
            if record["type"] == "node":
                nodes.append(Node(id=number, location=_point(record), tags=tags))
            elif record["type"] == "way":
                ways.append(Way(id=number, nodes=self._refs(record), tags=tags))
            else:
                members = [("w", member, "") for member in self._members(record)]
                relations.append(Relation(id=number, members=members, tags=tags))
        for point, number in self._made_nodes.items():
            nodes.append(Node(id=number, location=point))
        ways += [Way(id=number, nodes=refs) for number, refs in self._made_ways]
        for element in (*nodes, *ways, *relations):
            self._writer.add(element)

    def _nodes_at(self, points: Iterable[Point | None]) -> list[int]:
        return [self._made_nodes.setdefault(point, next(self._made_ids)) for point in points]

    def _way_through(self, points: Iterable[Point | None]) -> int:
        number = next(self._made_ids)
        self._made_ways.append((number, self._nodes_at(points)))
        return number

    def _has_nodes(self, way: Record) -> bool:
        """Whether the file has the position of any node of a way."""
        nodes = (self._records.get(f"n{node}") for node in way.get("nodes", ()))
        return any(_inline(way)) or any(map(_point, nodes))

    def _refs(self, way: Record) -> list[int]:
        """The nodes of a way. Overpass may give just its centre or its box."""
        if not self._has_nodes(way):
            return self._nodes_at([_centre(way)])
        if any(_inline(way)):
            return self._nodes_at(_inline(way))
        return [int(node) for node in way["nodes"]]

    def _members(self, relation: Record) -> list[int]:
        """The ways of a relation. Overpass may give just its centre or its box."""
        numbers = []
        has_nodes = False
        for member in relation.get("members", ()):
            if member["type"] != "way":
                continue
            if any(_inline(member)):
                numbers.append(self._way_through(_inline(member)))
                has_nodes = True
            else:
                numbers.append(int(member["ref"]))
                has_nodes |= self._has_nodes(self._records.get(f"w{member['ref']}", {}))
        return numbers if has_nodes else [self._way_through([_centre(relation)])]


def _inline(way: Record) -> list[Point | None]:
    """The positions that a way or a member lists itself."""
    return [_point(node) for node in way.get("geometry", ())]


def _centre(record: Record) -> Point | None:
    return _point(record) or _point(record.get("center")) or _point(record.get("bounds"))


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


def _document(path: Path) -> dict[str, Record]:
    """A whole file's elements by id. One that comes twice, with tags and without, comes once."""
    is_json = re.match(JSON, head(path))
    with opened(path) as stream:
        document = json.load(stream) if is_json else _as_json(ElementTree.parse(stream).getroot())

    # Overpass answers a query that ran out of time with a part of the data, and a remark.
    remark = document.get("remark") or ""
    if "error" in remark:
        raise ValueError(remark.strip())

    records: dict[str, Record] = {}
    for record in document["elements"]:
        is_deleted = record.get("action") == "delete" or record.get("visible") in ("false", False)
        if record["type"] in ("node", "way", "relation") and not is_deleted:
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
