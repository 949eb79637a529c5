"""Sorting rows into blocks on disk, and grouping the blocks into tiles with margins.

A *block* is an H3 cell of the coarsest size that the privacy rule groups by, so what becomes of a text or a home
depends on its own block alone. A *tile* is a block or one of its ancestors.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import h3.api.basic_int as h3
import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.atlas.corpus import privacy
from placelore.spatial import grid
from placelore.spatial.sphere import haversine_km

BLOCK = privacy.COARSEST
MAX_ROWS = 400_000  # A tile is split while it has more, with its margin.

LARGEST = 2
_BLOCK_KM = 12.0  # No point of a block lies further from its centre,
_RING_KM = 9.0  # and each ring of neighbours lies at least this much further out.


def sort_into_blocks(batches: Iterable[pd.DataFrame], resolution: int, stem: Path) -> pd.DataFrame:
    """Write each batch as a file, in the order of its blocks. Gives ``block, file, start, rows`` for each run of rows.

    A row's block is the ancestor of its cell at ``resolution``.
    """
    runs = [pd.DataFrame({"block": np.zeros(0, np.uint64), "file": "", "start": 0, "rows": 0})]
    for number, batch in enumerate(batches):
        batch = batch.assign(block=grid.parents(grid.cells_of(batch["lat"], batch["lon"], resolution), BLOCK))
        table = pa.Table.from_pandas(batch.sort_values("block", kind="stable"), preserve_index=False)
        file = stem.with_name(f"{stem.name}-{number}.arrow")
        with pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table)
        block, start, rows = np.unique(table["block"].to_numpy(), return_index=True, return_counts=True)
        runs.append(pd.DataFrame({"block": block, "file": file.name, "start": start, "rows": rows}))
    return pd.concat(runs, ignore_index=True)


def rows_of(runs: pd.DataFrame, folder: Path) -> Iterator[pd.DataFrame]:
    """The rows of some runs, a file at a time. No others are read."""
    for name, own in runs.groupby("file", sort=False):
        with pa.memory_map(str(folder / str(name))) as source:
            table = pa.ipc.open_file(source).read_all()
            rows = np.concatenate([np.arange(at, at + size) for at, size in own[["start", "rows"]].to_numpy()])
            yield table.take(rows).to_pandas()


@dataclass(frozen=True)
class Tile:
    cell: int
    runs: pd.DataFrame  # Those of its own blocks and of its margin.

    @property
    def name(self) -> str:
        return f"{self.cell:x}"


def tiles(runs: pd.DataFrame, reach_km: float) -> Iterator[Tile]:
    """Tiles that cover the rows, each with every block that comes within reach of it."""
    sizes, positions = runs.groupby("block")["rows"].sum(), runs.groupby("block").indices
    # H3's cells do not nest exactly, so a row can lie in a grid cell whose ancestor is the next block.
    ground = np.unique(np.array([near for one in sizes.index.tolist() for near in h3.grid_disk(one, 1)], np.uint64))
    apart_km = reach_km + 2 * _BLOCK_KM

    def within_reach(block: int) -> np.ndarray:
        disc = np.array([one for one in h3.grid_disk(block, math.ceil(apart_km / _RING_KM)) if one in positions])
        lat, lon = h3.cell_to_latlng(block)
        return disc[haversine_km(lat, lon, *grid.cell_centres(disc)) <= apart_km].astype(np.uint64)

    def split(blocks: np.ndarray, resolution: int, near: dict[int, np.ndarray] | None) -> Iterator[Tile]:
        cells, starts = np.unique(grid.parents(blocks, resolution), return_index=True)
        for cell, own in zip(cells.tolist(), np.split(blocks, starts[1:]), strict=True):
            reached = near or {block: within_reach(block) for block in own.tolist()}
            needed = np.unique(np.concatenate([reached[block] for block in own.tolist()]))
            if resolution < BLOCK and sizes.loc[needed].sum() > MAX_ROWS:
                yield from split(own, resolution + 1, reached)
            else:
                yield Tile(cell, runs.iloc[np.sort(np.concatenate([positions[block] for block in needed.tolist()]))])

    return split(ground, LARGEST, None)
