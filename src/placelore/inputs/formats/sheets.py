"""A source of any format as a header and batches of Arrow columns. The formats with typed cells are here."""

import datetime
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

BATCH_ROWS = 250_000
HEADER_SEARCH_ROWS = 50
MAX_COLUMNS = 20_000
UNUSABLE = "unusable"  # The role of a made column that says why a row is left out.
NO_PLACE = "not a place (street furniture, a plain building, or disused)"  # Unless the user names a category column.
_WORD = re.compile(r"(?i)(?!(na|nan|null|none)$)[^\W\d]")
_NUMBER_OR_TIME = re.compile(r"[-\d.:TZ+\s]+")
_GEOMETRY = {"coordinates", "geometries"}

Batch: TypeAlias = tuple[
    np.ndarray, list[pa.Array]
]  # The rows' numbers as the user sees them, and the columns.
HeaderScore: TypeAlias = Callable[[Sequence[str]], int]  # How well a row would do as the header.
Field: TypeAlias = tuple[str, ...]  # A column, and the keys that lead into the objects in it.
USABLE = 1000  # The score from which it has the needed columns.


@dataclass
class Sheet:
    header: list[str]
    batches: Callable[[Sequence[int]], Iterable[Batch]]  # Reads the columns at these positions.
    unit: str = "row"
    crs: Any = None
    separator: str = ""  # Of delimited text only.
    local_numbers: bool = False  # Whether it may come from where 1.234 means over a thousand.
    note: str = ""
    left_out: Counter[str] = field(
        default_factory=Counter
    )  # Rows that ``batches`` passed over, by reason.
    fields: Sequence[Field] = ()  # Those that the format tells of.
    objects: Set[int] = (
        frozenset()
    )  # The columns that were flattened, which have no role themselves.
    added: int = 0  # How many columns, after the source's own, are fields.
    made: int = 0  # How many columns, after those, a known layout made.
    layout_columns: Set[int] = frozenset()  # The columns from which it made them.
    roles: Mapping[str, list[int]] = field(
        default_factory=dict
    )  # The columns that a known layout gives roles.
    date_order: str | None = None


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
    """A cell of any type as text. A whole number has no ``.0``, and one too long for a float shows that."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, dict | list | tuple | set | np.ndarray):
        return to_text(json.dumps(value, default=_jsonable, skipkeys=True, ensure_ascii=False))
    if value is None or pd.isna(value) is True:
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value)) if abs(value) < 1e15 else f"{value:.15e}"
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(value)


def _jsonable(value: Any) -> object:
    return (
        sorted(value, key=str)
        if isinstance(value, set)
        else getattr(value, "tolist", value.__str__)()
    )


def fields_of(row: Mapping[str, Any], above: Field = ()) -> Iterator[Field]:
    """The fields of the objects in a row, to a depth of four. A GeoJSON geometry is one value."""
    for name, value in row.items():
        if (
            isinstance(value, dict)
            and len(above) < 3
            and not ("type" in value and value.keys() & _GEOMETRY)
        ):
            yield from fields_of(value, (*above, name))
        elif above:
            yield (*above, name)


def is_text(cells: pa.Array) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def holds(cells: pa.Array, mark: str) -> bool:
    """Whether an array of text may hold a string. A search of its buffer is far quicker than one of each cell."""
    _, offsets, letters = cells.buffers()
    if not len(cells) or letters is None:
        return False
    ends = np.frombuffer(
        offsets,
        np.int64 if cells.type == pa.large_string() else np.int32,
        len(cells) + cells.offset + 1,
    )
    return mark.encode() in letters[ends[cells.offset] : ends[-1]].to_pybytes()


def column(values: Sequence[object] | pd.Series) -> pa.Array:
    """Python or pandas cells as an Arrow array: typed where they are all of one type, else text."""
    if isinstance(values, pd.Series) and values.dtype.name == "geometry":
        import shapely

        return pa.array(shapely.to_wkb(values.to_numpy()), pa.large_binary())
    untyped = not isinstance(values, pd.Series) or values.dtype == object
    try:
        if not untyped or not pd.api.types.infer_dtype(values).startswith(("mixed", "date")):
            array = pa.array(values, from_pandas=True)
            return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    except (pa.ArrowException, OverflowError, UnicodeError):
        pass
    return pa.array(
        [value.wkb_hex if hasattr(value, "wkb_hex") else to_text(value) for value in values],
        pa.large_string(),
    )


def from_frame(frame: pd.DataFrame) -> Sheet:
    """A DataFrame or GeoDataFrame. A named index counts as a column, and rows are numbered as by ``iloc``."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    header = [str(name) for name in (*frame.columns, *levels)]
    series = [frame.iloc[:, i] for i in range(frame.shape[1])]
    series += [pd.Series(frame.index.get_level_values(name)) for name in levels]
    shapes = [i for i, values in enumerate(series) if values.dtype.name == "geometry"]
    active = next(
        (i for i in shapes if header[i] == getattr(frame, "active_geometry_name", None)), None
    )
    active = shapes[0] if active is None and shapes else active

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        for start in range(0, len(frame), BATCH_ROWS):
            stop = min(start + BATCH_ROWS, len(frame))
            yield np.arange(start, stop), [column(series[i].iloc[start:stop]) for i in wanted]

    if active is None:
        return Sheet(header, batches)
    return Sheet(with_geometry(header, active), batches, crs=series[active].array.crs)


def with_geometry(header: list[str], position: int) -> list[str]:
    """A header in which the column that the source declares as its geometry, and no other, is called so."""
    return [
        "geometry" if i == position else f"{n}_2" if n.lower() == "geometry" else n
        for i, n in enumerate(header)
    ]


def from_parquet(path: Path) -> Sheet:
    """Parquet or GeoParquet, streamed."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        schema, geo = (
            file.schema_arrow,
            json.loads((file.metadata.metadata or {}).get(b"geo", "{}")),
        )
    names, primary = schema.names, geo.get("primary_column")
    shapes = geo["columns"][primary] if primary in names else {}

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        start, read = 1, [names[i] for i in wanted]
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            for batch in file.iter_batches(BATCH_ROWS, columns=read, use_threads=False):
                columns = [
                    _wkb(batch[n], shapes.get("encoding", "WKB")) if n == primary else batch[n]
                    for n in read
                ]
                yield np.arange(start, start + len(batch)), columns
                start += len(batch)

    def outline(parts: Iterable[pa.Field]) -> dict[str, Any]:
        return {
            part.name: outline(part.type) if pa.types.is_struct(part.type) else None
            for part in parts
        }

    fields = list(fields_of(outline(part for part in schema if part.name != primary)))
    if not shapes:
        return Sheet(names, batches, fields=fields)
    return Sheet(
        with_geometry(names, names.index(primary)),
        batches,
        crs=shapes.get("crs", "OGC:CRS84"),
        fields=fields,
    )


def _wkb(cells: pa.Array, encoding: str) -> pa.Array:
    """GeoParquet's geometry is WKB, or else in one of GeoArrow's encodings."""
    if encoding == "WKB":
        return cells
    import geopandas

    cells = getattr(cells, "storage", cells)
    schema = pa.schema(
        [pa.field("shape", cells.type, metadata={"ARROW:extension:name": f"geoarrow.{encoding}"})]
    )
    return column(geopandas.GeoDataFrame.from_arrow(pa.table([cells], schema=schema))["shape"])
