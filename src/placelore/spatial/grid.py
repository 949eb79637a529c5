"""An H3 grid over the data, for users who bring no regions.

H3 tiles the globe with hexagons, called cells, at resolutions from 0 to 15. A cell has seven
children at the next resolution. Here a cell is an unsigned 64-bit integer, and an array called
``points`` has rows of (lat, lon).
"""

import re
from itertools import chain

import h3.api.basic_int as h3
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from placelore.errors import InputError
from placelore.spatial.pairs import distinct_pairs, number_pairs

MAX_CELLS = 500_000

_NO_CELL = 0
_CHILDREN_A_CELL = 7

# A cell's integer holds its resolution in four bits. Below them are three bits for each
# resolution, which are all set for those finer than the cell's.
_RESOLUTION_SHIFT = 52
_RESOLUTION_BITS = np.uint64(0b1111 << _RESOLUTION_SHIFT)
_BITS_A_RESOLUTION = 3
_LAST_RESOLUTION = 15

# How a resolution is chosen for a user who names none.
_COARSEST_CHOICE = 5  # Its cells are 17 km across.
_FINEST_CHOICE = 10  # Its cells are 130 m across.
_POINTS_A_CELL = 12
_FEWEST_CELLS = 20  # Where points are few, a cell need hold only one in this many of them.
_SAMPLE_SIZE = 50_000
_SAMPLE_ALLOWANCE = 2  # All the points may need this many times the cells that a sample does.

# No cell with all its corners within this latitude and longitude wraps round the map.
_SAFE_DEGREES = (70, 150)


def parse(text: str) -> int:
    """Return the resolution that a text such as ``"h3:9"`` names."""
    match = re.fullmatch(r"h3:(\d|1[0-5])", str(text).strip().lower())
    if not match:
        raise InputError(
            f"A grid is h3:RESOLUTION, from h3:0 to h3:15, such as h3:9; not {text!r}."
        )
    return int(match[1])


def cells_of(lat: ArrayLike, lon: ArrayLike, resolution: int) -> np.ndarray:
    """Return the cell of each point. Where a coordinate is NaN that is 0, which is no cell."""
    numbers, points = number_pairs(lat, lon)
    latitudes, longitudes = points.T.tolist()
    cells = [
        h3.latlng_to_cell(latitude, longitude, resolution)
        for latitude, longitude in zip(latitudes, longitudes, strict=True)
    ]
    cells.append(_NO_CELL)  # A point with a NaN has the number -1.
    return np.array(cells, dtype=np.uint64)[numbers]


def parents(cells: ArrayLike, resolution: int) -> np.ndarray:
    """Return each cell's ancestor at a resolution. A cell that is as coarse already stays."""
    cells = np.asarray(cells, dtype=np.uint64)
    resolution = int(resolution)
    resolution_bits = np.uint64(resolution << _RESOLUTION_SHIFT)
    unused_bit_count = _BITS_A_RESOLUTION * (_LAST_RESOLUTION - resolution)
    unused_bits = np.uint64((1 << unused_bit_count) - 1)

    ancestors = (cells & ~_RESOLUTION_BITS) | resolution_bits | unused_bits
    is_finer = (cells & _RESOLUTION_BITS) > resolution_bits
    return np.where(is_finer, ancestors, cells)


def resolutions(cells: np.ndarray) -> np.ndarray:
    """Return each cell's resolution."""
    return ((cells & _RESOLUTION_BITS) >> np.uint64(_RESOLUTION_SHIFT)).astype(np.int64)


def cell_centres(cells: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the (lat, lon) of each cell's centre."""
    centres = [h3.cell_to_latlng(cell) for cell in _as_integers(cells)]
    lat, lon = np.array(centres).reshape(-1, 2).T
    return lat, lon


def cell_polygons(cells: ArrayLike) -> np.ndarray:
    """Return each cell's polygon, split at the antimeridian."""
    import shapely

    from placelore.spatial.shapes import mended

    rings = [h3.cell_to_boundary(cell) for cell in _as_integers(cells)]
    if not rings:
        return np.empty(0, object)
    corner_counts = [len(ring) for ring in rings]
    cell_of_corner = np.repeat(np.arange(len(rings)), corner_counts)
    coordinates = chain.from_iterable(chain.from_iterable(rings))
    corners = np.fromiter(coordinates, np.float64).reshape(-1, 2)

    # H3 puts the latitude first, and Shapely the longitude.
    outlines = shapely.linearrings(np.fliplr(corners), indices=cell_of_corner)
    polygons = shapely.polygons(outlines)

    is_far_out = (np.abs(corners) > _SAFE_DEGREES).any(axis=1)
    may_wrap = np.unique(cell_of_corner[is_far_out])
    polygons[may_wrap] = mended(polygons[may_wrap])
    return polygons


def choose_resolution(lat: ArrayLike, lon: ArrayLike) -> int:
    """Choose a resolution from 5 to 10 for some points.

    It is the finest at which the median distinct point shares its cell with a dozen others.
    """
    return _suited_resolution(_distinct_points(lat, lon))


def cover(lat: ArrayLike, lon: ArrayLike, resolution: int) -> pd.DataFrame:
    """Return the cells of ``covering`` as a table of ``cell`` and ``geometry``."""
    cells = covering(lat, lon, resolution)
    return pd.DataFrame({"cell": cells, "geometry": cell_polygons(cells)})


def points_over(polygons: np.ndarray, resolution: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (lat, lon) of the centres of the cells that overlap some polygons.

    A grid that is too fine is refused.
    """
    from placelore.spatial.shapes import area_km2

    needed = area_km2(polygons).sum() / h3.average_hexagon_area(resolution)
    if needed > MAX_CELLS:
        raise InputError(
            f"The grid h3:{resolution} is too fine for these regions: it needs about "
            f"{needed:,.0f} cells, and the limit is {MAX_CELLS:,}. Use a coarser one."
        )
    cells: set[int] = set()
    for polygon in polygons:
        shape = h3.geo_to_h3shape(polygon)
        cells.update(h3.h3shape_to_cells_experimental(shape, resolution, "overlap"))
    return cell_centres(sorted(cells))


def covering(lat: ArrayLike, lon: ArrayLike, resolution: int) -> np.ndarray:
    """Return, sorted, the cells that hold some points, and those of the gaps among them.

    What counts as a gap depends on how dense the points are, so a finer grid covers the same area
    with more cells. A grid that is too fine is refused.
    """
    points = _distinct_points(lat, lon)
    coarse = min(resolution, _suited_resolution(points))

    # A sample is enough to refuse a hopeless grid before every point is looked up.
    sample = _sample(points)
    if len(sample) < len(points):
        sampled_cells = np.unique(_cells_at(sample, coarse))
        _check_size(len(sampled_cells), coarse, resolution, points)

    occupied = np.unique(_cells_at(points, resolution))
    coarse_cells = _with_gaps_closed(occupied, coarse)
    _check_size(len(coarse_cells), coarse, resolution, points)
    children = [child for cell in coarse_cells for child in h3.cell_to_children(cell, resolution)]
    return np.sort(np.array(children, dtype=np.uint64))


def _check_size(coarse_count: int, coarse: int, resolution: int, points: np.ndarray) -> None:
    """Refuse a resolution at which some coarse cells have too many descendants."""
    needed = coarse_count * _CHILDREN_A_CELL ** (resolution - coarse)
    if needed <= MAX_CELLS:
        return

    # The count may be of a sample, without its gaps. The advice must hold for the whole grid.
    sample = _sample(points)
    estimate = len(_with_gaps_closed(_cells_at(sample, coarse), coarse))
    if len(sample) < len(points):
        estimate *= _SAMPLE_ALLOWANCE
    estimate = max(estimate, coarse_count)

    advised = max(resolution - 1, 0)
    while advised > 0 and estimate * _CHILDREN_A_CELL ** (advised - coarse) > MAX_CELLS:
        advised -= 1
    raise InputError(
        f"The grid h3:{resolution} is too fine for this extent: it needs {needed:,} cells or "
        f"more, and the limit is {MAX_CELLS:,}. Use --grid h3:{advised} or coarser."
    )


def _with_gaps_closed(cells: np.ndarray, resolution: int) -> list[int]:
    """Return the cells' ancestors, and the gaps up to two cells wide among them.

    This is morphological closing: the area is grown by one ring of cells, then shrunk by one.
    """
    occupied = set(np.unique(parents(cells, resolution)).tolist())
    if len(occupied) > MAX_CELLS:  # It will be refused in any case.
        return list(occupied)
    grown = {neighbour for cell in occupied for neighbour in h3.grid_disk(cell, 1)}
    gaps = [cell for cell in grown - occupied if grown.issuperset(h3.grid_disk(cell, 1))]
    return [*occupied, *gaps]


def _suited_resolution(points: np.ndarray) -> int:
    sample = _sample(points)
    cells = _cells_at(sample, _FINEST_CHOICE)
    wanted = min(_POINTS_A_CELL, len(points) // _FEWEST_CELLS)
    for resolution in range(_FINEST_CHOICE, _COARSEST_CHOICE, -1):
        _, sizes = np.unique(parents(cells, resolution), return_counts=True)
        sampled_cellmates = np.repeat(sizes, sizes) - 1
        cellmates = sampled_cellmates * len(points) / len(sample)
        if np.median(cellmates) >= wanted:
            return resolution
    return _COARSEST_CHOICE


def _as_integers(cells: ArrayLike) -> list[int]:
    return np.asarray(cells, np.uint64).tolist()


def _cells_at(points: np.ndarray, resolution: int) -> np.ndarray:
    lat, lon = points.T
    return cells_of(lat, lon, resolution)


def _distinct_points(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    points = distinct_pairs(lat, lon)
    if not len(points):
        raise InputError("No row has coordinates, so there is nothing to lay a grid over.")
    return points


def _sample(points: np.ndarray) -> np.ndarray:
    if len(points) <= _SAMPLE_SIZE:
        return points
    random = np.random.default_rng(0)
    return points[random.choice(len(points), _SAMPLE_SIZE, replace=False)]
