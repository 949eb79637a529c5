"""Grouping blocks into tiles with margins.

A *block* is an H3 cell of the coarsest size that the privacy rule groups by. So what becomes of a
text depends on its own block alone, and what becomes of a home on that and the cells beside it.
A *tile* is some blocks that lie together, and its *margin* is the blocks within reach of those.
A *run* is some rows of one block that lie together in a sorted file.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import h3.api.basic_int as h3
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from placelore.atlas.corpus import privacy
from placelore.spatial import grid
from placelore.spatial.sphere import in_km

BLOCK = privacy.COARSEST
MAX_ROWS = 600_000  # A tile is halved while it has more, with its margin.

_BLOCK_KM = 12.0  # No point of a block lies further from its centre.


def blocks_of(points: pd.DataFrame, resolution: int) -> np.ndarray:
    """Return each point's block, which is the ancestor of its cell at ``resolution``."""
    cells = grid.cells_of(points["lat"], points["lon"], resolution)
    return grid.parents(cells, BLOCK)


@dataclass(frozen=True)
class Tile:
    """Some blocks that are worked out together.

    Attributes:
        blocks: Its own blocks, sorted.
        runs: The runs of those blocks and of its margin.
    """

    blocks: np.ndarray
    runs: pd.DataFrame

    @property
    def name(self) -> str:
        return f"{self.blocks[0]:x}"

    def owns(self, cells: np.ndarray) -> np.ndarray:
        """Return which H3 cells are in the tile's own blocks."""
        return np.isin(grid.parents(cells, BLOCK), self.blocks)


def tiles(runs: pd.DataFrame, reach_km: float) -> Iterator[Tile]:
    """Return tiles that cover the runs, each with every block that comes within reach of it."""
    by_block = runs.groupby("block")
    sizes = by_block["rows"].sum()
    runs_of = by_block.indices
    # H3's cells do not nest exactly, so a row's cell of the grid can belong to the next block.
    around = [near for block in sizes.index.tolist() for near in h3.grid_disk(block, 1)]
    blocks = np.unique(np.array(around, np.uint64))
    centres = in_km(*grid.cell_centres(blocks))
    row_counts = sizes.reindex(blocks, fill_value=0).to_numpy()
    margin_km = reach_km + 2 * _BLOCK_KM

    def split(inner: np.ndarray, candidates: np.ndarray) -> Iterator[Tile]:
        """Tile the inner blocks. The candidates are blocks with rows that may be within reach."""
        tree = KDTree(centres[inner])
        km, _ = tree.query(centres[candidates], distance_upper_bound=margin_km)
        near = candidates[np.isfinite(km)]
        if not len(near):
            return
        if len(inner) == 1 or row_counts[near].sum() <= MAX_ROWS:
            held = np.concatenate([runs_of[block] for block in blocks[near].tolist()])
            yield Tile(np.sort(blocks[inner]), runs.iloc[np.sort(held)])
            return
        longest_axis = np.ptp(centres[inner], axis=0).argmax()
        order = np.argsort(centres[inner, longest_axis], kind="stable")
        for half in np.array_split(inner[order], 2):
            yield from split(half, near)

    return split(np.arange(len(blocks)), np.flatnonzero(row_counts))
