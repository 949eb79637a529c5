"""OpenStreetMap's tagged elements, from an extract (PBF or XML) or an answer of Overpass.

Every other form is first turned into PBF, so all are read in one way. Within a box, no index of the
whole file's nodes is kept: the few that lie outside it and are needed are fetched by their ids.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from placelore import runtime
from placelore.errors import InputError
from placelore.inputs.formats import osm_text, pbf
from placelore.inputs.formats.osm_elements import GAP, Elements, Tags, spans
from placelore.inputs.formats.pbf import NODE, RELATION, UNITS_A_DEGREE, WAY, Box
from placelore.inputs.formats.textfiles import opened, packing

CREDIT = "© OpenStreetMap contributors, ODbL"

_PBF = rb"(?s).{6}OSMHeader"
_MIN_RING_NODES = 4  # A triangle, with its first node again at the end.
_AREA_TYPES = ("multipolygon", "boundary")  # Of relations.
_SETTLEMENTS = ("country", "city", "town", "borough", "suburb", "quarter", "village")
_SHOWN_LETTERS = 300  # A library's own error is cut to this length.
_DAMAGE = (RuntimeError, ValueError, LookupError, TypeError, zlib.error, ElementTree.ParseError)
_GLOBE = (-180.0, -90.0, 180.0, 90.0)


class Contents(NamedTuple):
    """What an extract holds in a box."""

    box: Box
    elements: Elements
    beyond: int  # How many other elements have tags.


def is_extract(path: Path) -> bool:
    """Whether a file holds OpenStreetMap's elements, whatever it is called."""
    if not path.is_file():
        return False
    head = osm_text.head(path)
    return any(re.match(start, head) for start in (_PBF, osm_text.XML, osm_text.JSON))


class Extract:
    """An open extract.

    Attributes:
        path: Its file.
        extent: The box to which it was cut, if it says.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._contents: Contents | None = None
        with self._readable():
            if not re.match(_PBF, osm_text.head(path)):
                self._file = pbf.File(osm_text.as_pbf(path))
            elif packing(path):
                with opened(path) as stream:
                    self._file = pbf.File(stream.read())
            else:
                self._file = pbf.File(path)
        self.extent = self._file.box

    def contents(self, box: Box | None = None) -> Contents:
        """The tagged elements that have a node in a box, each with all of its nodes.

        The last answer is given again if its box holds this one, so it may have more.
        """
        box = box or _GLOBE
        if self._contents is None or not _holds(self._contents.box, box):
            with self._readable():
                self._contents = _contents(self._file, box)
        return self._contents

    def boundaries(self, choose: Callable[[Tags, np.ndarray], np.ndarray]) -> Elements:
        """Some of the administrative areas. Only their own nodes are read into memory.

        Args:
            choose: It is given the tags and the ids of all, and says which are wanted.
        """

        def administrative(is_area: pbf.Choice) -> pbf.Choice:
            return lambda table: _has_tag(table, "boundary", "administrative") & is_area(table)

        with self._readable():
            ways, _ = self._file.scan(WAY, administrative(_is_closed))
            relations, _ = self._file.scan(RELATION, administrative(_is_area))
        both = pa.concat_tables([ways, relations])
        types = np.repeat([WAY, RELATION], [len(ways), len(relations)])
        is_chosen = choose(Tags.of(both), np.char.add(types, both["id"].to_numpy().astype(str)))
        relations = relations.filter(is_chosen[len(ways) :])
        ways = ways.filter(is_chosen[: len(ways)])
        no_nodes = pbf.SCHEMAS[NODE].empty_table()
        with self._readable():
            return _assembled(self._file, no_nodes, ways, relations, is_all=False)

    def settlements(self) -> Elements:
        """The nodes that mark a country, a town or a quarter."""
        no_ways = pbf.SCHEMAS[WAY].empty_table()
        with self._readable():
            nodes, _ = self._file.scan(NODE, lambda table: _has_tag(table, "place", *_SETTLEMENTS))
            return _assembled(self._file, nodes, no_ways, no_ways, is_all=True)

    @contextmanager
    def _readable(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            cause = str(error)[:_SHOWN_LETTERS]
            raise InputError(
                f"{self.path} is damaged, cut short or not OpenStreetMap data: {cause}"
            ) from error


def open_extract(path: Path, last: dict[object, Extract]) -> Extract:
    """Open an extract, unless it is the last that was opened, and leave it as that one."""
    status = path.stat()
    version = (path.resolve(), status.st_size, status.st_mtime_ns)
    extract = last.get(version)
    if extract is None:
        last.clear()
        extract = last[version] = Extract(path)
    return extract


def _holds(outer: Box, inner: Box) -> bool:
    west, south, east, north = np.subtract(inner, outer)
    return bool(west >= 0 and south >= 0 and east <= 0 and north <= 0)


def _contents(file: pbf.File, box: Box) -> Contents:
    west, south, east, north = np.multiply(box, UNITS_A_DEGREE)
    is_all = box == _GLOBE

    def is_in_box(nodes: pa.Table) -> np.ndarray:
        x = nodes["x"].to_numpy()
        y = nodes["y"].to_numpy()
        return (west <= x) & (x <= east) & (south <= y) & (y <= north)

    def reaching(others: pa.Table) -> pbf.Choice:
        """Chooses the ways or the relations that refer to any of some others."""
        if is_all:
            return lambda table: np.ones(len(table), bool)
        index = _Index(others)
        return lambda table: _any_of(table["refs"], index.rows(_flat(table["refs"])) >= 0)

    nodes, other_nodes = file.scan(NODE, is_in_box)
    ways, other_ways = file.scan(WAY, reaching(nodes))
    relations, other_relations = file.scan(RELATION, reaching(ways))
    elements = _assembled(file, nodes, ways, relations, is_all)
    del nodes, ways, relations
    pa.default_memory_pool().release_unused()
    return Contents(box, elements, other_nodes + other_ways + other_relations)


class _Index:
    """Finds the rows of a table by their ids. Of rows that share an id, the last is found."""

    def __init__(self, table: pa.Table) -> None:
        self._ids = table["id"].to_numpy()
        self._order = None
        if (self._ids[1:] <= self._ids[:-1]).any():
            self._order = np.argsort(self._ids, kind="stable")
            self._ids = self._ids[self._order]

    def rows(self, ids: np.ndarray) -> np.ndarray:
        """The row of each id, or −1."""
        if not len(self._ids):
            return np.full(len(ids), -1)
        places = np.searchsorted(self._ids, ids, "right") - 1
        rows = places if self._order is None else self._order[places]
        return np.where(self._ids[places] == ids, rows, -1)


def _flat(lists: pa.ChunkedArray | pa.Array) -> np.ndarray:
    return pc.list_flatten(lists).to_numpy()


def _any_of(lists: pa.ChunkedArray, is_marked: np.ndarray) -> np.ndarray:
    """Say which lists have a marked item. The marks are those of all the items, end to end."""
    ends = np.cumsum(pbf.lengths_of(lists))
    has_mark = np.zeros(len(lists), bool)
    has_mark[np.searchsorted(ends, np.flatnonzero(is_marked), "right")] = True
    return has_mark


def _has_tag(table: pa.Table, key: str, *values: str) -> np.ndarray:
    is_key = pc.equal(pc.list_flatten(table["keys"]), pa.scalar(key.encode()))
    is_value = pc.is_in(pc.list_flatten(table["values"]), pa.array(values, pa.binary()))
    return _any_of(table["keys"], pc.and_(is_key, is_value).to_numpy())


def _is_closed(ways: pa.Table) -> np.ndarray:
    by_block = [np.empty(0, bool)]
    for lists in ways["refs"].chunks:
        refs = _flat(lists)
        counts = pc.list_value_length(lists).to_numpy()
        is_closed = counts >= _MIN_RING_NODES
        ends = np.cumsum(counts)[is_closed]
        is_closed[is_closed] = refs[ends - counts[is_closed]] == refs[ends - 1]
        by_block.append(is_closed)
    return np.concatenate(by_block)


def _is_area(relations: pa.Table) -> np.ndarray:
    return _has_tag(relations, "type", *_AREA_TYPES)


def _tagged(table: pa.Table) -> np.ndarray:
    """The rows that have tags. Of an element that the file has twice, it is the later."""
    rows = np.flatnonzero(pbf.has_tags(table))
    tagged = table.select(["id"]).take(rows)
    return rows[_Index(tagged).rows(tagged["id"].to_numpy()) == np.arange(len(rows))]


def _with_rest(file: pbf.File, element_type: str, table: pa.Table, ids: np.ndarray) -> pa.Table:
    """A table, followed by the file's elements of those ids that it lacks."""
    lacking = np.unique(ids[_Index(table).rows(ids) < 0])
    if not len(lacking):
        return table
    wanted = _Index(pa.table({"id": lacking}))

    def is_wanted(block: pa.Table) -> np.ndarray:
        has_position = element_type != NODE or _is_on_globe(block)
        return (wanted.rows(block["id"].to_numpy()) >= 0) & has_position

    rest, _ = file.scan(element_type, is_wanted, lacking)
    return pa.concat_tables([table, rest])


def _is_on_globe(nodes: pa.Table) -> np.ndarray:
    _, _, east, north = np.multiply(_GLOBE, UNITS_A_DEGREE)
    return (np.abs(nodes["x"].to_numpy()) <= east) & (np.abs(nodes["y"].to_numpy()) <= north)


class _Shapes(NamedTuple):
    """The corners of the elements of one type, as ``Elements`` describes them."""

    corners: np.ndarray
    starts: np.ndarray
    counts: np.ndarray
    is_whole: np.ndarray
    is_area: np.ndarray

    def take(self, rows: np.ndarray) -> "_Shapes":
        columns = (self.starts, self.counts, self.is_whole, self.is_area)
        return _Shapes(self.corners, *(column[rows] for column in columns))


def _assembled(
    file: pbf.File, nodes: pa.Table, ways: pa.Table, relations: pa.Table, is_all: bool
) -> Elements:
    """The tagged rows of three tables, with their corners.

    Unless the tables are all that the file has, what they refer to and lack is fetched from it.
    """
    node_rows = _tagged(nodes)
    way_rows = _tagged(ways)
    relations = _with_empty_routes(relations.take(_tagged(relations)))
    if not is_all:
        ways = _with_rest(file, WAY, ways, _flat(relations["refs"]))
        nodes = _with_rest(file, NODE, nodes, _flat(ways["refs"]))

    way_shapes = _way_shapes(ways, nodes)
    relation_shapes = _relation_shapes(relations, ways, way_shapes)
    nodes = _rows(nodes, node_rows)
    parts = [_node_shapes(nodes), way_shapes.take(way_rows), relation_shapes]
    sizes = [len(part.corners) for part in parts]
    firsts = np.cumsum(sizes) - sizes

    columns = ["id", "keys", "values"]
    tables = [nodes, _rows(ways.select(columns), way_rows), relations]
    table = pa.concat_tables([each.select(columns) for each in tables])
    return Elements(
        types=np.repeat([NODE, WAY, RELATION], [len(each) for each in tables]),
        numbers=table["id"].to_numpy(),
        tags=Tags.of(table),
        is_area=np.concatenate([part.is_area for part in parts]),
        is_whole=np.concatenate([part.is_whole for part in parts]),
        starts=np.concatenate([part.starts + at for part, at in zip(parts, firsts, strict=True)]),
        counts=np.concatenate([part.counts for part in parts]),
        corners=np.concatenate([part.corners for part in parts]),
    )


def _with_empty_routes(relations: pa.Table) -> pa.Table:
    """The relations, with no members for a route. It may cross a continent, and needs no shape."""
    is_route = pa.array(_has_tag(relations, "type", "route"))
    no_refs = pa.scalar([], relations["refs"].type)
    refs = pc.if_else(is_route, no_refs, relations["refs"])
    return relations.drop_columns("refs").append_column("refs", refs)


def _positions(nodes: pa.Table) -> np.ndarray:
    """The x and y of some nodes, and then a gap, which the row −1 finds."""
    positions = np.full((len(nodes) + 1, 2), GAP, np.int32)
    positions[:-1, 0] = nodes["x"].to_numpy()
    positions[:-1, 1] = nodes["y"].to_numpy()
    return positions


def _node_shapes(nodes: pa.Table) -> _Shapes:
    is_whole = np.ones(len(nodes), bool)
    counts = np.ones(len(nodes), np.int64)
    return _Shapes(_positions(nodes), np.arange(len(nodes)), counts, is_whole, ~is_whole)


def _way_shapes(ways: pa.Table, nodes: pa.Table) -> _Shapes:
    """The shapes of some ways, and then an empty one, which the row −1 finds."""
    positions = _positions(nodes)
    index = _Index(nodes)

    def corners_of(refs: pa.Array) -> np.ndarray:
        return positions.take(index.rows(_flat(refs)), axis=0)

    gap = positions[-1:]
    corners = np.concatenate([*runtime.parallel(corners_of, ways["refs"].chunks), gap])
    counts = np.append(pbf.lengths_of(ways["refs"]), 0)
    is_whole = np.append(~_any_of(ways["refs"], corners[:-1, 0] == GAP), False)
    is_area = np.append(_is_closed(ways), False)
    return _Shapes(corners, np.cumsum(counts) - counts, counts, is_whole, is_area)


def _relation_shapes(relations: pa.Table, ways: pa.Table, way_shapes: _Shapes) -> _Shapes:
    members = way_shapes.take(_Index(ways).rows(_flat(relations["refs"])))
    # Each way is copied with one more corner, which becomes the gap after it.
    sizes = members.counts + 1
    corners = members.corners.take(spans(members.starts, sizes), axis=0)
    corners[np.cumsum(sizes) - 1] = GAP
    owners = np.repeat(np.arange(len(relations)), pbf.lengths_of(relations["refs"]))
    counts = np.bincount(owners, sizes, len(relations)).astype(np.int64)
    is_whole = ~_any_of(relations["refs"], ~members.is_whole)
    return _Shapes(corners, np.cumsum(counts) - counts, counts, is_whole, _is_area(relations))


def _rows(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """Some rows of a table, in its own order. Unlike ``take``, this never joins its chunks."""
    is_kept = np.zeros(len(table), bool)
    is_kept[rows] = True
    return table.filter(is_kept)
