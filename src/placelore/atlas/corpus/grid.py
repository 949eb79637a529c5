"""The H3 grid as a layer of regions.

It follows from what the corpus stores, so it shows where no one text or home was.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from h3 import average_hexagon_area
from scipy import sparse

from placelore.atlas.corpus import homes, locating, merge
from placelore.atlas.corpus.corpus import GRID_LAYER, Corpus
from placelore.atlas.corpus.evidence import THIN, of_cells
from placelore.errors import InputError
from placelore.linalg import matrix_of, scaled, shares
from placelore.spatial import grid
from placelore.spatial.shapes import area_km2
from placelore.text import TEXT

_POINTS_FOR_A_PLACE = 10  # With more points of texts than this, the places are few.
_MOST = 0.5
_FEWEST_CELLS = 3  # A grid with fewer tells nothing apart.
_CELLS_TO_AN_AREA = 10
_COARSEST = 3  # Its cells are 120 km across.


class Contents(NamedTuple):
    """What the cells of a grid hold."""

    cells: np.ndarray  # Those that hold anything, sorted.
    places: sparse.csr_array  # Those cells × places.
    texts: sparse.csr_array  # Those cells × cells of texts: the share that lies in each.
    points: pd.DataFrame  # lat, lon: what the grid is laid over.


def ids_of(cells: np.ndarray) -> pd.Series:
    """H3 cells as the ids of regions."""
    return pd.Series([f"{GRID_LAYER}/{cell:x}" for cell in cells.tolist()], dtype=TEXT)


def suited(corpus: Corpus, points: pd.DataFrame | None) -> int:
    """The finest resolution at which most cells that hold anything are not thin.

    Where the data is too little or too scattered for that, it is the one that comes nearest.

    Args:
        corpus: The places and texts.
        points: The texts' distinct positions, if there are any.
    """
    best = _finest(corpus, points)
    best_share = 0.0
    for resolution in range(best, _coarsest(corpus) - 1, -1):
        evidence = _evidence(corpus, resolution)
        if len(evidence) < _FEWEST_CELLS:
            break
        share = float(np.mean(evidence >= THIN))
        if share > _MOST:
            return resolution
        if share >= best_share:
            best = resolution
            best_share = share
    return best


def _coarsest(corpus: Corpus) -> int:
    """The resolution past which the cells would lie mostly outside the area of ``--within``."""
    if corpus.within is None:
        return _COARSEST
    [km2] = area_km2([corpus.within])
    resolutions = range(_COARSEST, homes.NEAR + 1)
    fitting = (one for one in resolutions if km2 >= _CELLS_TO_AN_AREA * average_hexagon_area(one))
    return next(fitting, homes.NEAR)


def _evidence(corpus: Corpus, resolution: int) -> np.ndarray:
    """How much each cell holds, counted in places, of those that hold anything."""
    held = contents(corpus, resolution)
    text_weights = of_cells(corpus.cells["texts"].to_numpy())
    evidence = held.places.sum(axis=1) + held.texts @ text_weights
    if corpus.within is not None:
        shapely.prepare(corpus.within)
        evidence = evidence[shapely.intersects(corpus.within, grid.cell_polygons(held.cells))]
    return evidence[evidence > 0]


def _finest(corpus: Corpus, points: pd.DataFrame | None) -> int:
    """A resolution that suits the denser half of the places, or of the texts if those are few."""
    places = corpus.places
    if points is None or len(places) >= len(points) / _POINTS_FOR_A_PLACE:
        resolution = grid.choose_resolution(places["lat"], places["lon"])
        resolution = max(resolution, _coarsest(corpus))
        if homes.near(places).any():
            return resolution
        return min(resolution, int(places["resolution"].max()))
    # The grid is no finer than the cell that the median text is kept in.
    texts = corpus.cells["texts"]
    running = np.bincount(grid.resolutions(corpus.cells["h3"].to_numpy()), texts).cumsum()
    median = int(np.searchsorted(running, texts.sum() / 2))
    return min(grid.choose_resolution(points["lat"], points["lon"]), median)


def contents(corpus: Corpus, resolution: int) -> Contents:
    """The grid's cells that hold a place or the middle of a cell of texts.

    Homes and texts that had to merge over far more ground than a cell of the grid are in none, as
    their middle may be kilometres from any of them. Only what lies near a cell bears on it.
    """
    placed = np.flatnonzero(corpus.places["resolution"] >= min(resolution, homes.NEAR))
    places = corpus.places.iloc[placed][["lat", "lon"]]
    fineness = grid.resolutions(corpus.cells["h3"].to_numpy())
    coarsest = min(resolution - 1, homes.NEAR)
    points = pd.concat([places, corpus.cells.loc[fineness >= coarsest, ["lat", "lon"]]])
    cells, row = np.unique(
        grid.cells_of(points["lat"], points["lon"], resolution), return_inverse=True
    )
    ones = np.ones(len(placed), np.float32)
    held = matrix_of(row[: len(placed)], placed, ones, (len(cells), len(corpus.places)))

    # A cell of texts is shared out among those of the grid's cells under it that hold something.
    spots = locating.spots_over(corpus.cells)
    spots = spots[fineness[spots["cell"]] >= coarsest - 1]
    row = pd.Index(cells).get_indexer(grid.cells_of(spots["lat"], spots["lon"], resolution))
    found = row >= 0
    ones = np.ones(found.sum(), np.float32)
    shape = (len(corpus.cells), len(cells))
    ground = matrix_of(spots["cell"].to_numpy()[found], row[found], ones, shape)
    return Contents(cells, held, sparse.csr_array(shares(ground).T), points)


def too_fine(resolution: int) -> InputError:
    """The refusal of a grid in which no cell holds anything."""
    return InputError(
        f"No cell of the grid h3:{resolution} holds anything: there is no public place, and the "
        "texts or homes lie too far apart to be shown so finely. Use a coarser --grid."
    )


def cover(corpus: Corpus, points: pd.DataFrame, resolution: int | None) -> Corpus:
    """The corpus with the grid's cells over some points."""
    if resolution is None or not len(points):
        return corpus
    cells = grid.cover(points["lat"], points["lon"], resolution)
    if corpus.within is not None:
        cells = _in_area(cells, corpus.within)
    ids = ids_of(cells["cell"].to_numpy())
    table = pd.DataFrame(
        {"id": ids, "layer": GRID_LAYER, "name": "", "geometry": cells["geometry"]}
    )
    new = table[~ids.isin(corpus.regions["id"]) & ~ids.isin(corpus.removed_cells)]
    if len(new):
        corpus = merge.add_regions(corpus, new, texts=False)
    return corpus.changed(grid=resolution)


def _in_area(cells: pd.DataFrame, area: shapely.Geometry) -> pd.DataFrame:
    """The cells that reach into the area of ``--within``."""
    shapely.prepare(area)
    inside = cells[shapely.intersects(area, cells["geometry"].to_numpy())]
    if not len(inside):
        raise InputError(
            "Nothing lies within the area of --within, so no grid can be laid there. Choose a "
            "larger area. In a box, longitude comes first."
        )
    return inside.reset_index(drop=True)


def lay(corpus: Corpus, resolution: int) -> Corpus:
    """The corpus with a grid over its places and texts, and the gaps among them."""
    held = contents(corpus, resolution)
    corpus = cover(corpus, held.points, resolution)
    if not corpus.on_grid.any():
        raise too_fine(resolution)
    rows = pd.Index(corpus.regions["id"]).get_indexer(ids_of(held.cells))
    laid = np.flatnonzero(rows >= 0)  # The others were removed, or lie outside the area.
    ones = np.ones(len(laid), np.float32)
    to_regions = matrix_of(rows[laid], laid, ones, (len(corpus.regions), len(rows)))
    return corpus.changed(
        region_places=scaled(corpus.region_places, ~corpus.on_grid) + to_regions @ held.places,
        region_cells=scaled(corpus.region_cells, ~corpus.on_grid) + to_regions @ held.texts,
    )
