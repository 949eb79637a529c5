"""OpenStreetMap's PBF format, decoded into Arrow tables a block at a time.

A file is a row of packed *blocks*, each of some thousand elements. They do not depend on each
other, so they are decoded side by side. The numbers of the fields are those of the format's own
``fileformat.proto`` and ``osmformat.proto``. Damage raises a ValueError.

| Table of | Columns |
|---|---|
| Nodes | ``id``, ``keys``, ``values``, and ``x`` and ``y`` in ``UNITS_A_DEGREE`` |
| Ways | ``id``, ``keys``, ``values``, and the ids of their nodes in ``refs`` |
| Relations | ``id``, ``keys``, ``values``, and the ids of their member ways in ``refs`` |
"""

import io
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from placelore import runtime

UNITS_A_DEGREE = 10**7
NODE = "n"
WAY = "w"
RELATION = "r"

Box: TypeAlias = tuple[float, float, float, float]  # West, south, east and north.
Choice: TypeAlias = Callable[[pa.Table], np.ndarray]  # Says which rows of a block are kept.

_NANODEGREES_A_UNIT = 100
_LENGTH_BYTES = 4
_MAX_HEADER_BYTES = 2**16  # The format sets this limit and the next.
_MAX_BLOCK_BYTES = 2**25
_KNOWN_FEATURES = {"OsmSchema-V0.6", "DenseNodes"}
_MEMBER_IS_WAY = 1

_BlobHeader = IntEnum("_BlobHeader", {"TYPE": 1, "SIZE": 3})
_Blob = IntEnum("_Blob", {"RAW": 1, "SIZE": 2, "ZLIB": 3, "LZ4": 6, "ZSTD": 7})
_Header = IntEnum("_Header", {"BOX": 1, "REQUIRED": 4, "OPTIONAL": 5})
_Side = IntEnum("_Side", {"WEST": 1, "SOUTH": 4, "EAST": 2, "NORTH": 3})
_Block = IntEnum("_Block", {"STRINGS": 1, "GROUP": 2, "GRANULARITY": 17, "SOUTH": 19, "WEST": 20})
_Strings = IntEnum("_Strings", {"STRING": 1})
_Group = IntEnum("_Group", {"NODE": 1, "DENSE": 2, "WAY": 3, "RELATION": 4})
_Element = IntEnum("_Element", {"ID": 1, "KEYS": 2, "VALUES": 3})
_Node = IntEnum("_Node", {"LAT": 8, "LON": 9, "DENSE_TAGS": 10})
_Way = IntEnum("_Way", {"REFS": 8, "LAT": 9, "LON": 10})
_Relation = IntEnum("_Relation", {"REFS": 9, "TYPES": 10})

_TAGGED = [("id", pa.int64()), ("keys", pa.list_(pa.binary())), ("values", pa.list_(pa.binary()))]
_WITH_REFS = pa.schema([*_TAGGED, ("refs", pa.list_(pa.int64()))])
SCHEMAS = {
    NODE: pa.schema([*_TAGGED, ("x", pa.int32()), ("y", pa.int32())]),
    WAY: _WITH_REFS,
    RELATION: _WITH_REFS,
}


class _Messages:
    """Some messages of Protocol Buffers, whose fields are read as columns."""

    def __init__(self, data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> None:
        from placelore.kernels.protobuf import find_fields

        found = np.empty((4, (stops - starts).sum() // 2), np.int32)
        count = _checked(find_fields(data, starts, stops, found))
        self._data = data
        self._count = len(starts)
        self._owners, self._numbers, self._starts, self._stops = found[:, :count]

    @classmethod
    def of(cls, data: bytes | np.ndarray) -> "_Messages":
        """One message."""
        return cls(np.frombuffer(bytes(data), np.uint8), *np.array([[0], [len(data)]], np.int32))

    def __len__(self) -> int:
        return self._count

    def has(self, field: int) -> bool:
        return bool((self._numbers == field).any())

    def inner(self, field: int) -> "_Messages":
        """The messages that a field holds."""
        is_field = self._numbers == field
        return _Messages(self._data, self._starts[is_field], self._stops[is_field])

    def strings(self, field: int) -> pa.Array:
        """The strings of bytes that a field holds."""
        is_field = self._numbers == field
        # The strings and the gaps between them make one array, which needs no copy.
        edges = np.column_stack([self._starts[is_field], self._stops[is_field]]).ravel()
        edges = np.concatenate([[0], edges]).astype(np.int32)
        buffers = [None, pa.py_buffer(edges), pa.py_buffer(self._data)]
        with_gaps = pa.Array.from_buffers(pa.binary(), len(edges) - 1, buffers)
        return with_gaps.take(np.arange(1, len(with_gaps), 2))

    def lists(self, field: int, steps: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The numbers that a field holds, end to end, and how many each message has."""
        from placelore.kernels.protobuf import read_varints

        is_field = self._numbers == field
        starts = self._starts[is_field]
        stops = self._stops[is_field]
        values = np.empty((stops - starts).sum(), np.int64)
        counts = np.empty(len(starts), np.int64)
        filled = _checked(read_varints(self._data, starts, stops, steps, values, counts))
        counts = np.bincount(self._owners[is_field], counts, self._count)
        return values[:filled].copy(), counts.astype(np.int64)

    def numbers(self, field: int, steps: bool = False) -> np.ndarray:
        return self.lists(field, steps)[0]

    def number(self, field: int, default: int = 0, signed: bool = False) -> int:
        numbers = self.numbers(field, steps=signed)
        return int(numbers[-1]) if len(numbers) else default


def _checked(count: int) -> int:
    if count < 0:
        raise ValueError("a block of it is garbled")
    return count


def _lists(items: np.ndarray | pa.Array, counts: np.ndarray) -> pa.ListArray:
    """Items that lie end to end, as a list for each count."""
    if counts.sum() != len(items):
        raise ValueError("a block of it is garbled")
    offsets = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, items)


class _Decoder:
    """Makes tables of the elements in one block."""

    def __init__(self, block: _Messages, has_positions_on_ways: bool) -> None:
        self._block = block
        self._groups = block.inner(_Block.GROUP)
        self._has_positions_on_ways = has_positions_on_ways

    def types(self) -> list[str]:
        """The types of element that the block has."""
        node_fields = [_Group.DENSE, _Group.NODE]
        if self._has_positions_on_ways:
            node_fields.append(_Group.WAY)
        fields = {NODE: node_fields, WAY: [_Group.WAY], RELATION: [_Group.RELATION]}
        return [name for name in fields if any(map(self._groups.has, fields[name]))]

    def table(self, element_type: str) -> pa.Table:
        strings = self._block.inner(_Block.STRINGS).strings(_Strings.STRING)
        decode = {NODE: self._nodes, WAY: self._ways, RELATION: self._relations}[element_type]
        schema = SCHEMAS[element_type]
        return pa.concat_tables([pa.table(columns, schema=schema) for columns in decode(strings)])

    def _nodes(self, strings: pa.Array) -> Iterator[list[object]]:
        if self._groups.has(_Group.DENSE):
            dense = self._groups.inner(_Group.DENSE)
            ids, sizes = dense.lists(_Element.ID, steps=True)
            tags = _dense_tags(dense, sizes, strings)
            yield [ids, *tags, *self._positions(dense, _Node.LON, _Node.LAT)]
        if self._groups.has(_Group.NODE):
            nodes = self._groups.inner(_Group.NODE)
            ids = nodes.numbers(_Element.ID, steps=True)
            yield [ids, *_tags(nodes, strings), *self._positions(nodes, _Node.LON, _Node.LAT)]
        if self._has_positions_on_ways and self._groups.has(_Group.WAY):
            ways = self._groups.inner(_Group.WAY)
            ids = ways.numbers(_Way.REFS, steps=True)
            no_tags = _lists(strings[:0], np.zeros(len(ids), np.int64))
            yield [ids, no_tags, no_tags, *self._positions(ways, _Way.LON, _Way.LAT)]

    def _positions(self, elements: _Messages, lon_field: int, lat_field: int) -> list[np.ndarray]:
        granularity = self._block.number(_Block.GRANULARITY, _NANODEGREES_A_UNIT)
        positions = []
        for field, origin in ((lon_field, _Block.WEST), (lat_field, _Block.SOUTH)):
            steps = elements.numbers(field, steps=True)
            nanodegrees = self._block.number(origin) + granularity * steps
            positions.append((nanodegrees // _NANODEGREES_A_UNIT).astype(np.int32))
        return positions

    def _ways(self, strings: pa.Array) -> Iterator[list[object]]:
        ways = self._groups.inner(_Group.WAY)
        refs = _lists(*ways.lists(_Way.REFS, steps=True))
        yield [ways.numbers(_Element.ID), *_tags(ways, strings), refs]

    def _relations(self, strings: pa.Array) -> Iterator[list[object]]:
        relations = self._groups.inner(_Group.RELATION)
        members, counts = relations.lists(_Relation.REFS, steps=True)
        is_way = relations.numbers(_Relation.TYPES) == _MEMBER_IS_WAY
        owners = np.repeat(np.arange(len(relations)), counts)
        refs = _lists(members[is_way], np.bincount(owners[is_way], minlength=len(relations)))
        yield [relations.numbers(_Element.ID), *_tags(relations, strings), refs]


def _tags(elements: _Messages, strings: pa.Array) -> list[pa.Array]:
    """The keys and the values of some elements."""
    keys, counts = elements.lists(_Element.KEYS)
    values = elements.numbers(_Element.VALUES)
    return [_lists(strings.take(keys), counts), _lists(strings.take(values), counts)]


def _dense_tags(groups: _Messages, sizes: np.ndarray, strings: pa.Array) -> list[pa.Array]:
    """The keys and the values of the nodes in some groups. A group with no tags may list none."""
    from placelore.kernels.protobuf import split_pairs

    numbers, lengths = groups.lists(_Node.DENSE_TAGS)
    is_key = np.zeros(len(numbers), bool)
    counts = np.zeros(sizes.sum(), np.int64)
    cuts = np.cumsum(lengths)[:-1]
    parts = np.split(numbers, cuts), np.split(is_key, cuts), np.split(counts, np.cumsum(sizes)[:-1])
    for group in zip(*parts, strict=True):
        split_pairs(*group)
    at_key = np.flatnonzero(is_key)
    keys = strings.take(numbers[at_key])
    values = strings.take(numbers[at_key + 1])
    return [_lists(keys, counts), _lists(values, counts)]


@dataclass
class _Place:
    """Where a block lies in its file, and what is known of it from earlier scans."""

    start: int
    size: int
    # The lowest and the highest id of each type of element that it holds.
    id_ranges: dict[str, tuple[int, int]] | None = None

    def may_hold(self, element_type: str, ids: np.ndarray | None) -> bool:
        if self.id_ranges is None:
            return True
        if element_type not in self.id_ranges:
            return False
        if ids is None:
            return True
        lowest, highest = self.id_ranges[element_type]
        return bool(np.searchsorted(ids, lowest) < np.searchsorted(ids, highest, "right"))


_ANY_ID = (np.iinfo(np.int64).min, np.iinfo(np.int64).max)


class File:
    """A PBF file, on disk or in memory. Its elements may come in any order.

    Attributes:
        box: The box to which it was cut, if it says.
    """

    def __init__(self, source: Path | bytes) -> None:
        self._source = source
        with self._stream() as stream:
            places = list(_places(stream))
        if not places or places[0][0] != "OSMHeader":
            raise ValueError("it has no header")
        header = self._unpacked(places[0][1])
        self._places = [place for block_type, place in places if block_type == "OSMData"]

        required = set(_texts(header, _Header.REQUIRED))
        if "HistoricalInformation" in required:
            raise ValueError("it holds the map's history. Take one date, with osmium time-filter")
        if required - _KNOWN_FEATURES:
            raise ValueError(f"it needs {min(required - _KNOWN_FEATURES)}, which is not supported")
        self._has_positions_on_ways = "LocationsOnWays" in _texts(header, _Header.OPTIONAL)

        self.box: Box | None = None
        if header.has(_Header.BOX):
            sides = header.inner(_Header.BOX)
            units = [sides.number(side, signed=True) // _NANODEGREES_A_UNIT for side in _Side]
            west, south, east, north = (side / UNITS_A_DEGREE for side in units)
            self.box = (west, south, east, north)

    def scan(
        self, element_type: str, choose: Choice, ids: np.ndarray | None = None
    ) -> tuple[pa.Table, int]:
        """Read the elements of one type, and let go at once of those that are not chosen.

        Args:
            element_type: ``NODE``, ``WAY`` or ``RELATION``.
            choose: It is called for each block, on any thread.
            ids: Sorted ids. A block that is known to hold none of them is not read.

        Returns:
            The chosen elements in the file's order, and how many of the others have tags.
        """
        nothing = SCHEMAS[element_type].empty_table()

        def chosen(place: _Place) -> tuple[pa.Table, int]:
            decoder = _Decoder(self._unpacked(place), self._has_positions_on_ways)
            if place.id_ranges is None:
                place.id_ranges = dict.fromkeys(decoder.types(), _ANY_ID)
            if element_type not in place.id_ranges:
                return nothing, 0
            table = decoder.table(element_type)
            if not len(table):
                return nothing, 0
            own_ids = table["id"].to_numpy()
            place.id_ranges[element_type] = (own_ids.min(), own_ids.max())
            is_kept = choose(table)
            if is_kept.all():
                return table, 0
            others = int((has_tags(table) & ~is_kept).sum())
            return (table.filter(is_kept) if is_kept.any() else nothing), others

        places = [place for place in self._places if place.may_hold(element_type, ids)]
        blocks = runtime.parallel(chosen, places)
        tables = [table for table, _ in blocks if len(table)]
        return pa.concat_tables([nothing, *tables]), sum(others for _, others in blocks)

    def _stream(self) -> IO[bytes]:
        if isinstance(self._source, bytes):
            return io.BytesIO(self._source)
        return self._source.open("rb")

    def _unpacked(self, place: _Place) -> _Messages:
        with self._stream() as stream:
            stream.seek(place.start)
            blob = _Messages.of(stream.read(place.size))
        size = blob.number(_Blob.SIZE)
        if not 0 <= size <= _MAX_BLOCK_BYTES:
            raise ValueError("a block of it is too large")

        def contents(field: int) -> pa.Buffer:
            return blob.strings(field)[0].as_buffer()

        if blob.has(_Blob.RAW):
            return _Messages.of(contents(_Blob.RAW))
        if blob.has(_Blob.ZLIB):
            unpacker = zlib.decompressobj()
            data = unpacker.decompress(contents(_Blob.ZLIB), _MAX_BLOCK_BYTES)
            if not unpacker.eof:
                raise ValueError("a block of it is garbled")
            return _Messages.of(data)
        for field, codec in ((_Blob.LZ4, "lz4_raw"), (_Blob.ZSTD, "zstd")):
            if blob.has(field):
                return _Messages.of(pa.decompress(contents(field), size, codec, asbytes=True))
        raise ValueError("its blocks are packed in an unknown way")


def has_tags(table: pa.Table) -> np.ndarray:
    """Say which rows of a table have tags."""
    return lengths_of(table["keys"]) > 0


def lengths_of(lists: pa.ChunkedArray) -> np.ndarray:
    """Return the length of each list in a column."""
    return pc.list_value_length(lists).to_numpy()


def _texts(message: _Messages, field: int) -> list[str]:
    return [text.decode(errors="replace") for text in message.strings(field).to_pylist()]


def _places(stream: IO[bytes]) -> Iterator[tuple[str, _Place]]:
    """The type and the place of each block. Only their short headers are read."""
    end = stream.seek(0, io.SEEK_END)
    position = stream.seek(0)
    while position < end:
        header_size = int.from_bytes(stream.read(_LENGTH_BYTES), "big")
        start = position + _LENGTH_BYTES + header_size
        if header_size > _MAX_HEADER_BYTES or start > end:
            raise ValueError("it breaks off in the header of a block")
        header = _Messages.of(stream.read(header_size))
        size = header.number(_BlobHeader.SIZE)
        if not 0 < size <= min(_MAX_BLOCK_BYTES, end - start):
            raise ValueError("it breaks off in the middle of a block")
        yield "".join(_texts(header, _BlobHeader.TYPE)), _Place(start, size)
        position = stream.seek(start + size)
