"""Passing over what a Parquet file holds beyond some ground, before any of it is parsed."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    import pyarrow.parquet as pq
    import shapely

# The path of a column, or of a field in one, for each of a row's west, south, east and north.
Sides: TypeAlias = tuple[tuple[str, ...], ...]

_BBOX_FIELDS = (("xmin", "ymin", "xmax", "ymax"), ("minx", "miny", "maxx", "maxy"))


def covering(schema: pa.Schema, declared: dict[str, Any]) -> Sides | None:
    """The box of each row's geometry: as GeoParquet declares it, or as Overture first wrote it."""
    paths = declared.get("covering", {}).get("bbox")
    if paths:
        return tuple(tuple(paths[name]) for name in _BBOX_FIELDS[0])
    if "bbox" in schema.names and pa.types.is_struct(schema.field("bbox").type):
        own = {part.name for part in schema.field("bbox").type}
        for names in _BBOX_FIELDS:
            if own.issuperset(names):
                return tuple(("bbox", name) for name in names)
    return None


def near_batches(
    file: "pq.ParquetFile",
    columns: Sequence[str],
    batch_rows: int,
    sides: Sides,
    ground: "shapely.Geometry",
) -> Iterator[tuple[np.ndarray, pa.RecordBatch]]:
    """Batches of the rows whose boxes may reach some ground, with the rows' numbers from 1.

    A row group whose statistics put it elsewhere is not read. A row stays if it lacks a position,
    or has one that is off the globe, since the table's own rules say what becomes of that.
    """
    read = list(dict.fromkeys([*columns, *(side[0] for side in sides)]))
    start = 1
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        first = start
        start += group.num_rows
        if _is_beyond(_group_box(group, sides), ground).all():
            continue
        for batch in file.iter_batches(batch_rows, [number], read, use_threads=False):
            is_near = ~_is_beyond([_values(batch, side) for side in sides], ground)
            if is_near.any():
                yield first + np.flatnonzero(is_near), batch.filter(is_near)
            first += len(batch)


def _values(batch: pa.RecordBatch, side: tuple[str, ...]) -> np.ndarray:
    """A side of each row's box, or NaN where it is no floating-point number."""
    name, *fields = side
    cells = pc.struct_field(batch[name], fields) if fields else batch[name]
    if not pa.types.is_floating(cells.type):
        return np.full(len(batch), np.nan)
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _group_box(group: "pq.RowGroupMetaData", sides: Sides) -> list[np.ndarray]:
    """The box of all the rows of a group, with NaN for a side that is unknown for any row."""
    chunks = (group.column(number) for number in range(group.num_columns))
    statistics = {chunk.path_in_schema: chunk.statistics for chunk in chunks}
    box = []
    for side, end in zip(sides, ("min", "min", "max", "max"), strict=True):
        known = statistics.get(".".join(side))
        is_whole = known is not None and known.has_min_max and known.null_count == 0
        value = getattr(known, end) if is_whole else None
        box.append(np.array([value if isinstance(value, float) else np.nan]))
    return box


def _is_beyond(boxes: list[np.ndarray], ground: "shapely.Geometry") -> np.ndarray:
    """Say which boxes are on the globe, and clear of the box of every part of the ground."""
    import shapely

    west, south, east, north = boxes
    is_beyond = (west >= -180) & (west <= east) & (east <= 180) & (south >= -90) & (north <= 90)
    for own_west, own_south, own_east, own_north in shapely.bounds(shapely.get_parts(ground)):
        is_beside = (east < own_west) | (west > own_east)
        is_beyond &= is_beside | (north < own_south) | (south > own_north)
    return is_beyond
