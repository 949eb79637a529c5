"""Which polygons hold points, and what share they hold of the ground of a cell of texts."""

import h3
import numpy as np
import pandas as pd
from scipy import sparse

from placelore import cluster
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.privacy import EXACT
from placelore.linalg import grouping, matrix_of, row_numbers, scaled
from placelore.spatial import grid
from placelore.spatial.join import points_in
from placelore.spatial.sphere import EARTH_RADIUS_KM, wrapped

SPREAD_KM = 0.6  # A cell up to this radius may stand for each region that it lies in.

_JOIN_BATCH = 500_000  # Points that are joined to polygons at a time.
_POINT_KM = 0.02  # A cell up to this radius is taken as a point.
_RING_SPOTS = 6
_RING_RADIUS = 0.65  # As a share of the cell's.


def distinct_points(lat: np.ndarray, lon: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    """Return each point's row among the distinct ones, and the ``lat`` and ``lon`` of those."""
    # Pandas hashes two floats in one pass only when they are seen as one complex number.
    pairs = np.column_stack([lat, lon]).view(np.complex128).ravel()
    rows, distinct = pd.factorize(pairs)
    return rows, pd.DataFrame({"lat": distinct.real, "lon": distinct.imag})


def inside(
    points: pd.DataFrame,
    geometries: np.ndarray,
    layers: pd.Series,
    spread: cluster.Spread = cluster.here,
) -> sparse.csr_array:
    """Return polygons × points, with 1 where the polygon holds the point.

    Args:
        points: Their ``lat`` and ``lon``.
        geometries: The polygons.
        layers: Each polygon's layer.
        spread: Where the work is done.
    """
    if not len(points) or not len(geometries):
        return sparse.csr_array((len(geometries), len(points)), dtype=np.float32)
    starts = range(0, len(points), _JOIN_BATCH)
    batches = (points.iloc[start : start + _JOIN_BATCH] for start in starts)
    polygons = (geometries, layers.to_numpy())
    return stacked(*spread(_join, batches, polygons)).T.tocsr()


def _join(polygons: tuple[np.ndarray, np.ndarray], points: pd.DataFrame) -> sparse.csr_array:
    geometries, layers = polygons
    return points_in(points["lat"].to_numpy(), points["lon"].to_numpy(), geometries, layers)


def inside_regions(
    points: pd.DataFrame, corpus: Corpus, among: np.ndarray, spread: cluster.Spread = cluster.here
) -> sparse.csr_array:
    """Return the corpus's regions × points, with entries only for the regions of a mask."""
    held = inside(points, corpus.geometries[among], corpus.regions["layer"][among], spread)
    shape = (len(among), len(points))
    return moved(held, np.flatnonzero(among), np.arange(len(points)), shape)


def stored_places_in(corpus: Corpus, rows: np.ndarray, among: np.ndarray) -> sparse.csr_array:
    """Return regions × places, for the regions of a mask and the places at some rows."""
    held = inside_regions(corpus.places.iloc[rows], corpus, among)
    return moved(held, np.arange(len(among)), rows, corpus.region_places.shape)


def cell_table(cells: np.ndarray) -> pd.DataFrame:
    """Return the ``h3``, ``lat``, ``lon`` and ``radius_km`` of some H3 cells."""
    lat, lon = grid.cell_centres(cells)
    radii = [h3.average_hexagon_edge_length(resolution, "km") for resolution in range(EXACT + 1)]
    radius_km = np.array(radii)[grid.resolutions(cells)]
    return pd.DataFrame({"h3": cells, "lat": lat, "lon": lon, "radius_km": radius_km})


def ground_shares(cells: pd.DataFrame, geometries: np.ndarray) -> sparse.csr_array:
    """Return polygons × cells: the share of the cell's ground that is in the polygon."""
    if not len(cells) or not len(geometries):
        return sparse.csr_array((len(geometries), len(cells)), dtype=np.float32)
    spots = spots_over(cells)
    cell = spots["cell"].to_numpy()
    layers = np.arange(len(geometries))  # Each polygon is a layer to itself.
    holds = points_in(spots["lat"], spots["lon"], geometries, layers)
    spots_held = sparse.csr_array(grouping(cell, len(cells)) @ holds)
    spot_counts = np.bincount(cell, minlength=len(cells))
    return scaled(spots_held, 1 / spot_counts).T.tocsr()


def spots_over(cells: pd.DataFrame) -> pd.DataFrame:
    """Return ``cell, lat, lon``: each cell's middle and, unless it is tiny, a ring round that."""
    radius_km = cells["radius_km"].to_numpy()
    wide = np.flatnonzero(radius_km > _POINT_KM)
    cell = np.concatenate([np.arange(len(cells)), np.repeat(wide, _RING_SPOTS)])
    ring = np.arange(_RING_SPOTS) * np.pi / (_RING_SPOTS / 2)
    bearing = np.concatenate([np.zeros(len(cells)), np.tile(ring, len(wide))])
    degrees = np.degrees(_RING_RADIUS * radius_km[cell] / EARTH_RADIUS_KM)
    degrees[: len(cells)] = 0

    lat = cells["lat"].to_numpy()[cell] + degrees * np.cos(bearing)
    lat = np.clip(lat, -90, 90)
    parallel = np.maximum(np.cos(np.radians(lat)), 1e-6)  # Its length, against the equator's.
    lon = cells["lon"].to_numpy()[cell] + degrees * np.sin(bearing) / parallel
    # A middle can lie on the very edge of a coarser cell, so it must not be moved by rounding.
    lon = np.where(np.abs(lon) > 180, wrapped(lon), lon)
    return pd.DataFrame({"cell": cell, "lat": lat, "lon": lon})


def moved(
    matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Return the matrix with its rows and columns at new positions. Those at −1 are left out."""
    row = rows[row_numbers(matrix)]
    column = columns[matrix.indices]
    kept = (row >= 0) & (column >= 0)
    return matrix_of(row[kept], column[kept], matrix.data[kept], shape)


def stacked(*matrices: sparse.sparray) -> sparse.csr_array:
    """Return the matrices one below the other, as float32."""
    return sparse.csr_array(sparse.vstack(matrices, format="csr", dtype=np.float32))
