"""A source of any format as a header and batches of Arrow columns. The formats with typed cells are here."""

import datetime
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

BATCH_ROWS = 250_000
HEADER_SEARCH_ROWS = 50
MAX_COLUMNS = 20_000

Batch: TypeAlias = tuple[np.ndarray, list[pa.Array]]  # The rows' numbers as the user sees them, and the columns.
HeaderScore: TypeAlias = Callable[[Sequence[str]], int]  # How well a row would do as the header.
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
    left_out: Counter[str] = field(default_factory=Counter)  # Rows that ``batches`` passed over, by reason.


def to_text(value: object) -> str | None:
    """A cell of any type as text. A whole number has no ``.0``, and one too long for a float shows that."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, list | tuple | set | np.ndarray):
        return "|".join(filter(None, map(to_text, sorted(value, key=str) if isinstance(value, set) else value)))
    if value is None or pd.isna(value) is True:
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value)) if abs(value) < 1e15 else f"{value:.15e}"
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, dict):
        return json.dumps(value, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v), skipkeys=True)
    return str(value)


def holds(cells: pa.Array, mark: str) -> bool:
    """Whether an array of text may hold a string. A search of its buffer is far quicker than one of each cell."""
    _, offsets, letters = cells.buffers()
    if not len(cells) or letters is None:
        return False
    ends = np.frombuffer(
        offsets, np.int64 if cells.type == pa.large_string() else np.int32, len(cells) + cells.offset + 1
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
        [value.wkb_hex if hasattr(value, "wkb_hex") else to_text(value) for value in values], pa.large_string()
    )


def from_frame(frame: pd.DataFrame) -> Sheet:
    """A DataFrame or GeoDataFrame. A named index counts as a column, and rows are numbered as by ``iloc``."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    header = [str(name) for name in (*frame.columns, *levels)]
    series = [frame.iloc[:, i] for i in range(frame.shape[1])]
    series += [pd.Series(frame.index.get_level_values(name)) for name in levels]
    shapes = [i for i, values in enumerate(series) if values.dtype.name == "geometry"]
    active = next((i for i in shapes if header[i] == getattr(frame, "active_geometry_name", None)), None)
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
    return ["geometry" if i == position else f"{n}_2" if n.lower() == "geometry" else n for i, n in enumerate(header)]


def from_parquet(path: Path) -> Sheet:
    """Parquet or GeoParquet, streamed."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        names, metadata = file.schema_arrow.names, file.metadata.metadata or {}

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        start = 1
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            for batch in file.iter_batches(BATCH_ROWS, columns=[names[i] for i in wanted], use_threads=False):
                yield np.arange(start, start + len(batch)), [batch[names[i]] for i in wanted]
                start += len(batch)

    if b"geo" not in metadata:
        return Sheet(names, batches)
    geo = json.loads(metadata[b"geo"])
    primary = geo["primary_column"]
    if primary not in names:
        return Sheet(names, batches)
    return Sheet(
        with_geometry(names, names.index(primary)), batches, crs=geo["columns"][primary].get("crs", "OGC:CRS84")
    )


def from_records(records: Callable[[], Iterator[tuple[int, dict[str, object]]]], unit: str) -> Sheet:
    """Numbered JSON objects. They are read twice, because any of them may bring a new key."""
    names: dict[str, object] = {}
    for _, record in records():
        names.update(record)
        if len(names) > MAX_COLUMNS:
            break
    header = list(names)

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        stream = records()
        keys = [header[i] for i in wanted]
        while rows := [(n, *map(record.get, keys)) for n, record in islice(stream, BATCH_ROWS)]:
            numbers, *cells = zip(*rows, strict=True)
            yield np.array(numbers), [column(values) for values in cells]

    return Sheet(header, batches, unit)
