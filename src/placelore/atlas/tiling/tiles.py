"""Grouping blocks into tiles with margins.

A *block* is an H3 cell of the coarsest size that the privacy rule groups by, so what becomes of a
text depends on its own block alone, and of a home on that and the cells beside it. A *tile* is some
blocks that lie together.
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
    """Each point's block, which is the ancestor of its cell at ``resolution``."""
    return grid.parents(grid.cells_of(points["lat"], points["lon"], resolution), BLOCK)


@dataclass(frozen=True)
class Tile:
    blocks: np.ndarray  # Its own, sorted.
    runs: pd.DataFrame  # Those of its own blocks and of its margin.

    @property
    def name(self) -> str:
        return f"{self.blocks[0]:x}"

    def owns(self, cells: np.ndarray) -> np.ndarray:
        """Which H3 cells are in the tile's own blocks."""
        return np.isin(grid.parents(cells, BLOCK), self.blocks)


def tiles(runs: pd.DataFrame, reach_km: float) -> Iterator[Tile]:
    """Tiles that cover the rows, each with every block that comes within reach of it."""
    sizes, positions = runs.groupby("block")["rows"].sum(), runs.groupby("block").indices
    # H3's cells do not nest exactly, so a row's grid cell can belong to the next block.
    ground = np.unique(
        np.array([near for one in sizes.index.tolist() for near in h3.grid_disk(one, 1)], np.uint64)
    )
    points, rows = in_km(*grid.cell_centres(ground)), sizes.reindex(ground, fill_value=0).to_numpy()

    def split(own: np.ndarray, near: np.ndarray) -> Iterator[Tile]:
        km, _ = KDTree(points[own]).query(
            points[near], distance_upper_bound=reach_km + 2 * _BLOCK_KM
        )
        if not len(near := near[np.isfinite(km)]):
            return
        if len(own) == 1 or rows[near].sum() <= MAX_ROWS:
            held = np.concatenate([positions[block] for block in ground[near].tolist()])
            yield Tile(np.sort(ground[own]), runs.iloc[np.sort(held)])
            return
        own = own[np.argsort(points[own, np.ptp(points[own], axis=0).argmax()], kind="stable")]
        for half in np.array_split(own, 2):
            yield from split(half, near)

    return split(np.arange(len(ground)), np.flatnonzero(rows))
