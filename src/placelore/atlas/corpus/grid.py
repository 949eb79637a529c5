"""The H3 grid as a layer of regions. It follows from what the corpus stores, so it shows where no one text was."""

import numpy as np
import pandas as pd

from placelore.atlas.corpus import merge
from placelore.atlas.corpus.corpus import GRID_LAYER, Corpus
from placelore.linalg import matrix_of, scaled, shares
from placelore.spatial import grid
from placelore.spatial.sphere import haversine_km
from placelore.text import TEXT

_MOVED_KM = 0.25


def _resolutions(cells: pd.DataFrame) -> tuple[np.ndarray, int]:
    """Each cell's resolution, and the one that half of the texts reach."""
    each = grid.resolutions(cells["h3"].to_numpy())
    return each, int(
        np.searchsorted(np.bincount(each, cells["texts"], 16).cumsum(), cells["texts"].sum() / 2)
    )


def suited(corpus: Corpus, points: pd.DataFrame | None) -> int:
    """A resolution for the places; or, if there are few, for the texts at these points."""
    if points is None or len(corpus.places) >= len(points) / 10:
        return grid.choose_resolution(corpus.places["lat"], corpus.places["lon"])
    return min(grid.choose_resolution(points["lat"], points["lon"]), _resolutions(corpus.cells)[1])


def cover(corpus: Corpus, points: pd.DataFrame, resolution: int | None) -> Corpus:
    """The corpus with the grid's cells over some points."""
    if resolution is None or not len(points):
        return corpus
    cells = grid.cover(points["lat"], points["lon"], resolution)
    ids = pd.Series([f"{GRID_LAYER}/{cell:x}" for cell in cells["cell"].tolist()], dtype=TEXT)
    table = pd.DataFrame(
        {"id": ids, "layer": GRID_LAYER, "name": "", "geometry": cells["geometry"]}
    )
    new = table[~ids.isin(corpus.regions["id"])]
    return (merge.add_regions(corpus, new, texts=False) if len(new) else corpus).changed(
        grid=resolution
    )


def lay(corpus: Corpus, resolution: int, exact: pd.DataFrame | None) -> Corpus:
    """The corpus with a grid over its places and texts. A cell of texts far coarser than the grid is in none of it.

    ``exact`` has the true positions of new places.
    """
    each, usual = _resolutions(corpus.cells)
    coarsest = min(resolution - 1, usual)
    places = corpus.places[corpus.public]
    if (
        exact is not None
    ):  # A home counts where it lies among others. One that had to move far lays no cell.
        stored = corpus.places.set_index("place_id").loc[exact["place_id"]]
        near = haversine_km(stored["lat"], stored["lon"], exact["lat"], exact["lon"]) < _MOVED_KM
        places = pd.concat([places, stored[near & stored["home"].to_numpy()]])
    points = pd.concat([places, corpus.cells[each >= coarsest]])
    points = points if len(points) else corpus.places
    corpus = merge.locate_places(cover(corpus, points, resolution), exact)
    rows = np.flatnonzero(corpus.on_grid)
    ground = shares(
        scaled(
            merge.ground_shares(corpus.cells, corpus.geometries[rows]).T.tocsr(),
            each >= coarsest - 1,
        )
    )
    placed = matrix_of(
        rows, np.arange(len(rows)), np.ones(len(rows), np.float32), (len(corpus.regions), len(rows))
    )
    return corpus.changed(
        region_cells=scaled(corpus.region_cells, ~corpus.on_grid) + placed @ ground.T
    )
