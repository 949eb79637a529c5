"""Tables that come as a stream of Arrow batches: from a database, from Polars or from DuckDB.

A run goes through a table several times, but a stream may flow only once, and a database changes
meanwhile. So a stream is copied, a piece at a time, to a compressed temporary file without a name.
Every pass then sees the same rows in the same order.
"""

import hashlib
import json
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from placelore.errors import InputError
from placelore.inputs.formats import sheets
from placelore.inputs.formats.sheets import Batch, Field, Sheet

PIECE_ROWS = 25_000
_EXTENSION_NAME = b"ARROW:extension:name"
_EXTENSION_METADATA = b"ARROW:extension:metadata"

# Given the headers of a database's tables by name, such a function gives the name of one.
Choice: TypeAlias = Callable[[dict[str, list[str]]], str]


@dataclass(frozen=True)
class _Outline:
    """What a stream's schema says of all its rows."""

    header: list[str]
    crs: object
    fields: list[Field]


class _Copy:
    """Pieces of a table in a temporary file. Threads may share it, and it pickles with its rows."""

    def __init__(self, pieces: Sequence[bytes] = ()) -> None:
        self._file = tempfile.TemporaryFile(prefix="placelore-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._sizes: list[int] = []
        for piece in pieces:
            self.add(piece)

    def add(self, piece: bytes) -> None:
        try:
            self._file.write(piece)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"A table cannot be copied to the temporary folder ({error.strerror}). "
                "Make room there, or name another in TMPDIR."
            ) from error
        self._sizes.append(len(piece))

    def __iter__(self) -> Iterator[bytes]:
        start = 0
        for size in self._sizes:
            with self._lock:
                self._file.seek(start)
                piece = self._file.read(size)
            start += size
            yield piece

    def __reduce__(self) -> tuple[type, tuple[list[bytes]]]:
        return _Copy, (list(self),)


class Stream:
    """A table that is fetched when it is first needed, and only once.

    Args:
        source: Anything that gives an Arrow stream. A database has its own ``batches`` instead.

    Attributes:
        name: What messages and the account call it. It holds no address and no query.
        table: Its name in its database, if it has one.
        note: A remark for the account.
    """

    name = "Arrow stream"
    table = ""
    note = ""

    def __init__(self, source: object = None) -> None:
        self._source = source
        self._fetched: tuple[_Outline, _Copy] | None = None

    def __repr__(self) -> str:
        return self.name

    def __getstate__(self) -> dict[str, object]:
        """A worker of Dask gets the rows, as it does those of a DataFrame."""
        if self._source is not None:
            self._copied(None)
        return vars(self)

    def batches(self, choose: Choice | None) -> Iterator[pa.RecordBatch]:
        """The rows as their source gives them. There is at least one batch, if an empty one."""
        try:
            reader = pa.RecordBatchReader.from_stream(self._source)
            blanks = [pa.nulls(0, field.type) for field in reader.schema]
            yield pa.RecordBatch.from_arrays(blanks, schema=reader.schema)
            yield from reader
        except (pa.ArrowException, OSError) as error:
            kind = type(self._source).__name__
            raise InputError(f"This {kind} cannot be read as a table: {error}") from error

    def digest(self) -> str:
        """A hash of the rows."""
        total = hashlib.sha256()
        _, copy = self._copied(None)
        for piece in copy:
            total.update(piece)
        return total.hexdigest()

    def sheet(self, choose: Choice) -> Sheet:
        """The table as a sheet."""
        outline, copy = self._copied(choose)

        def batches(wanted: Sequence[int]) -> Iterator[Batch]:
            read = sorted(set(wanted))
            start = 1
            for group in _grouped(copy, read):
                columns = pa.Table.from_batches(group).combine_chunks().columns
                cells = dict(zip(read, columns, strict=False))
                stop = start + sum(map(len, group))
                yield np.arange(start, stop), [cells[position].chunk(0) for position in wanted]
                start = stop

        header = list(outline.header)
        return Sheet(header, batches, crs=outline.crs, note=self.note, fields=outline.fields)

    def _copied(self, choose: Choice | None) -> tuple[_Outline, _Copy]:
        if self._fetched is None:
            copy = _Copy()
            options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
            for batch in self.batches(choose):
                schema = batch.schema
                for start in range(0, len(batch), PIECE_ROWS):
                    piece = _plain(batch.slice(start, PIECE_ROWS))
                    sink = pa.BufferOutputStream()
                    with pa.ipc.new_stream(sink, piece.schema, options=options) as writer:
                        writer.write_batch(piece)
                    copy.add(sink.getvalue().to_pybytes())
            self._fetched = (outline_of(schema), copy)
            self._source = None
            pa.default_memory_pool().release_unused()
        return self._fetched


def _grouped(copy: _Copy, positions: list[int]) -> Iterator[list[pa.RecordBatch]]:
    """Some columns of the pieces, in groups that are of one schema and fill a batch."""
    options = pa.ipc.IpcReadOptions(included_fields=positions, use_threads=False)
    group: list[pa.RecordBatch] = []
    rows = 0
    for stored in copy:
        piece = pa.ipc.open_stream(stored, options=options).read_next_batch()
        if group and (piece.schema != group[0].schema or rows + len(piece) > sheets.BATCH_ROWS):
            yield group
            group = []
            rows = 0
        group.append(piece)
        rows += len(piece)
    if group:
        yield group


def geometry_field(name: str, crs: str | None) -> pa.Field:
    """A column of WKB, marked as GeoArrow marks it."""
    marks = {_EXTENSION_NAME: "geoarrow.wkb", _EXTENSION_METADATA: json.dumps({"crs": crs})}
    return pa.field(name, pa.binary(), metadata=marks)


def _geometries(schema: pa.Schema) -> dict[int, tuple[str, object]]:
    """The encoding and the CRS of each column that GeoArrow or GeoParquet marks as geometry."""
    listed = json.loads((schema.metadata or {}).get(b"geo", "{}")).get("columns", {})
    found = {}
    for position, field in enumerate(schema):
        marks = field.metadata or {}
        extension = marks.get(_EXTENSION_NAME, b"").decode()
        details = marks.get(_EXTENSION_METADATA)
        if isinstance(field.type, pa.ExtensionType):  # A library has registered the type.
            extension = field.type.extension_name
            details = field.type.__arrow_ext_serialize__()
        if extension.startswith("geoarrow."):
            crs = json.loads(details or "{}").get("crs")
            found[position] = (extension.removeprefix("geoarrow."), crs)
        elif field.name in listed:
            declared = listed[field.name]
            found[position] = (declared["encoding"].lower(), declared.get("crs", "OGC:CRS84"))
    return found


def outline_of(schema: pa.Schema) -> _Outline:
    """A stream's header, in which its only geometry is called so, with its CRS and its fields."""
    geometries = _geometries(schema)
    others = [field for position, field in enumerate(schema) if position not in geometries]
    fields = list(sheets.fields_of(sheets.outline(others)))
    header = schema.names
    if len(geometries) == 1:
        header = sheets.with_geometry(header, *geometries)
    systems = {str(crs): crs for _, crs in geometries.values() if crs}
    if len(systems) > 1:
        names = " and ".join(repr(header[position]) for position in geometries)
        raise InputError(f"The columns {names} differ in their CRS. Give them one, or select one.")
    return _Outline(header, next(iter(systems.values()), None), fields)


def _plain(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A batch in the types that the readers of cells know."""
    geometries = _geometries(batch.schema)
    columns = []
    for position, cells in enumerate(batch.columns):
        encoding, _ = geometries.get(position, ("wkb", None))
        if encoding not in ("wkb", "wkt"):
            cells = sheets.as_wkb(cells, encoding)
        if cells.type == pa.uuid():
            cells = sheets.column(cells.to_pylist())
        cells = getattr(cells, "storage", cells)
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary.cast(_plain_type(cells.dictionary.type)).take(cells.indices)
        if pa.types.is_decimal(cells.type):
            cells = exact_numbers(cells.cast(pa.string()))
        columns.append(cells.cast(_plain_type(cells.type)))
    return pa.RecordBatch.from_arrays(columns, batch.schema.names)


def _plain_type(kind: pa.DataType) -> pa.DataType:
    """A type without views of text, which Polars gives and few of Arrow's functions take."""
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _plain_type(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_plain_type(kind.value_type))
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return views.get(kind, kind)


def exact_numbers(digits: pa.Array) -> pa.Array:
    """Decimals, given as text, as numbers. Whole ones that no integer holds are ids: they stay."""
    with suppress(pa.ArrowInvalid):
        return digits.cast(pa.int64())
    if pc.all(pc.match_substring_regex(digits, r"^-?\d+$")).as_py():
        return digits
    return digits.cast(pa.float64())
