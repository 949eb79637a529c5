"""Which cells of texts were written at which places.

A text has a position but names no place. Those that lie within a few metres of a place are taken to
have been written there, and are called its *venue texts*.
"""

import numpy as np
from scipy import sparse

from placelore.atlas.corpus.corpus import Corpus
from placelore.linalg import matrix_of, scaled

# The privacy rule widens a cell that has few authors. It then says nothing of any one place.
_FINE_CELL_KM = 0.05
REACH = 2  # A cell has no weight beyond this many times ``venue_km``.
_STEEPNESS = 5
_TAIL_WEIGHT = 0.2


def venue_weights(corpus: Corpus, venue_km: float) -> sparse.csr_array:
    """Return places × cells: about how likely the cell's texts are to be of that place.

        weight = exp(−5 d⁴) + 0.2 exp(−d),  where d = distance / venue_km

    The first term takes in the place's own cell, and the second a little of those beside it.
    """
    from scipy.spatial import KDTree

    place_count = len(corpus.places)
    fine = _fine_cells(corpus)
    place_tree = KDTree(corpus.points[:place_count])
    cell_tree = KDTree(corpus.points[place_count + fine])
    pairs = place_tree.sparse_distance_matrix(cell_tree, REACH * venue_km, output_type="ndarray")
    places = pairs["i"]
    cells = fine[pairs["j"]]
    distance = pairs["v"] / max(venue_km, 1e-9)

    peak = np.exp(-_STEEPNESS * distance**4)
    tail = _TAIL_WEIGHT * np.exp(-distance)
    shape = (place_count, len(corpus.cells))
    weights = matrix_of(places, cells, (peak + tail).astype(np.float32), shape)

    # Places at one address share its texts.
    claims = np.maximum(weights.sum(axis=0), 1)
    return scaled(weights, columns=claims**-0.5)


def venue_cells(corpus: Corpus, venue_km: float) -> sparse.csr_array:
    """Return places × cells, with a one for each place's nearest cell within ``venue_km``."""
    from scipy.spatial import KDTree

    place_count = len(corpus.places)
    fine = _fine_cells(corpus)
    cell_tree = KDTree(corpus.points[place_count + fine])
    distance, nearest = cell_tree.query(corpus.points[:place_count], distance_upper_bound=venue_km)
    places = np.flatnonzero(np.isfinite(distance))
    cells = fine[nearest[places]]
    ones = np.ones(len(places), np.float32)
    return matrix_of(places, cells, ones, (place_count, len(corpus.cells)))


def _fine_cells(corpus: Corpus) -> np.ndarray:
    radius_km = corpus.cells["radius_km"].to_numpy()
    return np.flatnonzero(radius_km < _FINE_CELL_KM)
