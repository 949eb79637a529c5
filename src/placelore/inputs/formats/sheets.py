"""A source of any format as a header and batches of Arrow columns.

The formats whose cells have types, which are DataFrames and Parquet, are read here too.
"""

import datetime
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.inputs.formats import parquet_boxes

if TYPE_CHECKING:
    import pyarrow.parquet as pq
    import shapely

BATCH_ROWS = 250_000
HEADER_SEARCH_ROWS = 50
MAX_COLUMNS = 20_000
# A header's score is its number of roles, and this much more if it has all the needed columns.
USABLE = 1000
# A known layout (a publisher's table) makes a column with this role to say why a row is left out.
UNUSABLE = "unusable"
# This reason for leaving a row out does not apply if the user names a column of categories.
NO_PLACE = "not a place (street furniture, a plain building, or disused)"
BEYOND = "beyond the area and its surroundings"

_MAX_DEPTH = 4  # A field's path has at most this many names, counting that of its column.
_EXACT_FLOATS = 1e15  # From here on, a float may have lost digits of a whole number.
_PARQUET_BUFFER_BYTES = 2**20
# A cell is a word if it starts with a letter, and is no way of writing "missing".
_WORD = re.compile(r"(?i)(?!(na|nan|null|none)$)[^\W\d]")
_NUMBER_OR_TIME = re.compile(r"[-\d.:TZ+\s]+")

# A batch has the rows' numbers as the user sees them, and then the columns.
Batch: TypeAlias = tuple[np.ndarray, list[pa.Array]]
# Such a function tells how well a row would do as the header.
HeaderScore: TypeAlias = Callable[[Sequence[str]], int]
# A field is the name of a column, and then the keys that lead into the objects in it.
Field: TypeAlias = tuple[str, ...]


@dataclass
class Sheet:
    """A table as its format gives it, before its columns have roles.

    The header has the source's own columns, then ``added`` fields of nested objects, and last the
    ``made`` columns of a known layout.
    """

    header: list[str]
    # Reads the columns at the given positions.
    batches: Callable[[Sequence[int]], Iterable[Batch]]
    # What messages call a row.
    unit: str = "row"
    # The CRS that the source declares, in any form that pyproj takes.
    crs: Any = None
    # Only delimited text has one.
    separator: str = ""
    # Whether it may come from a country where 1.234 means over a thousand.
    local_numbers: bool = False
    # A remark for the account.
    note: str = ""
    # The rows that ``batches`` passed over, by reason.
    left_out: Counter[str] = field(default_factory=Counter)
    # The fields of nested objects, where they are known.
    fields: Sequence[Field] = ()
    # The columns whose objects were flattened. They have no role themselves.
    objects: Set[int] = frozenset()
    added: int = 0
    made: int = 0
    # The columns that a known layout reads, the roles that it gives, and its order of dates.
    layout_columns: Set[int] = frozenset()
    roles: Mapping[str, list[int]] = field(default_factory=dict)
    date_order: str | None = None
    # A format that can pass over far rows by itself has this. Before any batch is read, it may be
    # given the ground, and the columns of longitude and latitude, or None for the geometry.
    keep_to: Callable[["shapely.Geometry", tuple[int, int] | None], None] | None = None
    # The key of the list that holds the rows of a JSON document, written as in ``pois[]``.
    listed_as: str = ""


def joined_notes(*notes: str) -> str:
    """Remarks for the account as one, without those that are empty."""
    return "; ".join(note for note in notes if note)


def is_header(row: Sequence[str], below: Sequence[Sequence[str]], score: HeaderScore) -> bool:
    """Whether a first row that lacks the usual headers is a header all the same.

    It is if a word in it stands above numbers, if it is all words and one of them names a role, or
    if it is the 0, 1, 2 that pandas writes.
    """
    words = [position for position, cell in enumerate(row) if _WORD.match(cell)]
    below = [cells for cells in below if len(cells) == len(row)]
    for position in words:
        if len(below) > 1 and all(_NUMBER_OR_TIME.fullmatch(cells[position]) for cells in below):
            return True
    if len(row) > 2:
        labels = list(row if row[0] else row[1:])  # The header of pandas's index is blank.
        if labels == [str(number) for number in range(len(labels))]:
            return True
    return len(words) == len(row) and score(row) > 0


def numbered_header(width: int) -> list[str]:
    """The header of a table that has none."""
    return [f"column {number}" for number in range(1, width + 1)]


def to_text(value: object) -> str | None:
    """A cell of any type as text, or None if it is missing.

    A whole number has no ``.0``. One too long for a float is written with an exponent, which shows
    that it has lost digits.
    """
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # Arrow refuses half of a surrogate pair.
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, dict | list | tuple | set | np.ndarray):
        return to_text(json.dumps(value, default=_jsonable, skipkeys=True, ensure_ascii=False))
    if value is None or pd.isna(value) is True:
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value)) if abs(value) < _EXACT_FLOATS else f"{value:.15e}"
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(value)


def _jsonable(value: object) -> object:
    """What stands in JSON for a value that it has no form for."""
    if isinstance(value, set):
        return sorted(value, key=str)
    if hasattr(value, "tolist"):
        return value.tolist()
    return str(value)


def fields_of(row: Mapping[str, object], above: Field = ()) -> Iterator[Field]:
    """The fields of the objects in a row. A GeoJSON geometry counts as one value."""
    for name, value in row.items():
        path = (*above, name)
        if isinstance(value, dict) and len(path) < _MAX_DEPTH and not _is_geojson(value):
            yield from fields_of(value, path)
        elif above:
            yield path


def _is_geojson(value: Mapping[str, object]) -> bool:
    return "type" in value and ("coordinates" in value or "geometries" in value)


def is_text(cells: pa.Array) -> bool:
    """Whether an array has one of Arrow's types of string."""
    return cells.type in (pa.string(), pa.large_string())


def holds(cells: pa.Array, mark: str) -> bool:
    """Whether an array of text may hold a string.

    This searches the buffer in which the cells lie end to end, which is far quicker than to search
    each cell. So a string that runs across two cells is found too.
    """
    # Arrow keeps which cells are missing, where each cell starts, and all their letters. An array
    # may be a slice of these buffers, which begins at the cell ``cells.offset``.
    _, offsets, letters = cells.buffers()
    if not len(cells) or letters is None:
        return False
    offset_type = np.int64 if cells.type == pa.large_string() else np.int32
    bounds = np.frombuffer(offsets, offset_type, cells.offset + len(cells) + 1)
    start = bounds[cells.offset]
    stop = bounds[-1]
    return mark.encode() in letters[start:stop].to_pybytes()


def column(values: Sequence[object] | pd.Series) -> pa.Array:
    """Python or pandas cells as an Arrow array: typed if all have one type, and otherwise text."""
    if isinstance(values, pd.Series) and values.dtype.name == "geometry":
        import shapely

        return pa.array(shapely.to_wkb(values.to_numpy()), pa.large_binary())
    typed = isinstance(values, pd.Series) and values.dtype != object
    try:
        if typed or not pd.api.types.infer_dtype(values).startswith(("mixed", "date")):
            array = pa.array(values, from_pandas=True)
            return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    except (pa.ArrowException, OverflowError, UnicodeError):
        pass
    texts = [value.wkb_hex if hasattr(value, "wkb_hex") else to_text(value) for value in values]
    return pa.array(texts, pa.large_string())


def from_frame(frame: pd.DataFrame) -> Sheet:
    """A DataFrame or GeoDataFrame as a sheet.

    A named index counts as a column, and rows are numbered as by ``iloc``.
    """
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    header = [str(name) for name in (*frame.columns, *levels)]
    series = [frame.iloc[:, position] for position in range(frame.shape[1])]
    series += [pd.Series(frame.index.get_level_values(name)) for name in levels]

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        for start in range(0, len(frame), BATCH_ROWS):
            stop = min(start + BATCH_ROWS, len(frame))
            columns = [column(series[position].iloc[start:stop]) for position in wanted]
            yield np.arange(start, stop), columns

    shapes = [position for position, cells in enumerate(series) if cells.dtype.name == "geometry"]
    if not shapes:
        return Sheet(header, batches)
    active_name = getattr(frame, "active_geometry_name", None)
    active = next((position for position in shapes if header[position] == active_name), shapes[0])
    return Sheet(with_geometry(header, active), batches, crs=series[active].array.crs)


def with_geometry(header: list[str], position: int) -> list[str]:
    """A header in which the column at a position, and no other, is called ``geometry``."""
    names = [f"{name}_2" if name.lower() == "geometry" else name for name in header]
    names[position] = "geometry"
    return names


def from_parquet(path: Path) -> Sheet:
    """A Parquet or GeoParquet file as a sheet that is streamed."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        schema = file.schema_arrow
        metadata = file.metadata.metadata or {}
    geo = json.loads(metadata.get(b"geo", "{}"))
    names = schema.names
    geometry_name = geo.get("primary_column")
    declared = geo["columns"][geometry_name] if geometry_name in names else {}
    encoding = declared.get("encoding", "WKB")

    left_out = Counter[str]()
    limit: tuple[parquet_boxes.Sides, shapely.Geometry] | None = None

    def keep_to(ground: "shapely.Geometry", lon_lat: tuple[int, int] | None) -> None:
        nonlocal limit
        sides = None
        if lon_lat is None and declared:
            sides = parquet_boxes.covering(schema, declared)
        elif lon_lat is not None and max(lon_lat) < len(names):
            sides = tuple((names[position],) for position in (*lon_lat, *lon_lat))
        limit = (sides, ground) if sides else None

    def numbered(file: "pq.ParquetFile", read: list[str]) -> Iterator[tuple[np.ndarray, Any]]:
        if limit is None:
            start = 1
            for batch in file.iter_batches(BATCH_ROWS, columns=read, use_threads=False):
                yield np.arange(start, start + len(batch)), batch
                start += len(batch)
            return
        left_out[BEYOND] = file.metadata.num_rows
        for numbers, batch in parquet_boxes.near_batches(file, read, BATCH_ROWS, *limit):
            left_out[BEYOND] -= len(numbers)
            yield numbers, batch

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        read = [names[position] for position in wanted]
        with pq.ParquetFile(path, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False) as file:
            for numbers, batch in numbered(file, read):
                columns = [
                    as_wkb(batch[name], encoding) if name == geometry_name else batch[name]
                    for name in read
                ]
                yield numbers, columns

    others = [part for part in schema if part.name != geometry_name]
    fields = list(fields_of(outline(others)))
    sheet = Sheet(names, batches, left_out=left_out, fields=fields, keep_to=keep_to)
    if not declared:
        return sheet
    header = with_geometry(names, names.index(geometry_name))
    return replace(sheet, header=header, crs=declared.get("crs", "OGC:CRS84"))


def outline(parts: Iterable[pa.Field]) -> dict[str, object]:
    """A schema as a row of None, in which each struct is an object."""
    return {
        part.name: outline(part.type) if pa.types.is_struct(part.type) else None for part in parts
    }


def as_wkb(cells: pa.Array, encoding: str) -> pa.Array:
    """GeoParquet's geometry as WKB. It is that already, or in one of GeoArrow's encodings."""
    if encoding == "WKB":
        return cells
    import geopandas

    cells = getattr(cells, "storage", cells)
    metadata = {"ARROW:extension:name": f"geoarrow.{encoding}"}
    schema = pa.schema([pa.field("shape", cells.type, metadata=metadata)])
    frame = geopandas.GeoDataFrame.from_arrow(pa.table([cells], schema=schema))
    return column(frame["shape"])
