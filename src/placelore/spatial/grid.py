"""An H3 grid over the data, for users who bring no regions. Cells are unsigned 64-bit integers."""

import re
from itertools import chain

import h3.api.basic_int as h3
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from placelore.errors import InputError

MAX_CELLS = 500_000
_COARSEST, _FINEST = 5, 10  # Chosen cells are from 17 km to 130 m across.
_POINTS_A_CELL = 12
_SAMPLE = 50_000


def parse(text: str) -> int:
    """``"h3:9"`` as 9."""
    match = re.fullmatch(r"h3:(\d|1[0-5])", str(text).strip().lower())
    if not match:
        raise InputError(
            f"A grid is h3:RESOLUTION, from h3:0 to h3:15, such as h3:9; not {text!r}."
        )
    return int(match[1])


def cells_of(lat: ArrayLike, lon: ArrayLike, resolution: int) -> np.ndarray:
    """The cell of each point; 0, which is no cell, where a coordinate is NaN."""
    which, points = pd.factorize(_complex(lat, lon))
    cells = [
        h3.latlng_to_cell(y, x, resolution)
        for y, x in zip(points.real.tolist(), points.imag.tolist(), strict=True)
    ]
    return np.array([*cells, 0], dtype=np.uint64)[which]


def parents(cells: ArrayLike, resolution: int) -> np.ndarray:
    """The ancestor of each cell at a resolution. A cell that is already as coarse stays as it is."""
    index = np.asarray(cells, dtype=np.uint64)
    field = np.uint64(
        15 << 52
    )  # Four bits of resolution; below them, three bits a level, all set where unused.
    level = np.uint64(int(resolution) << 52)
    coarse = (index & ~field) | level | np.uint64((1 << 3 * (15 - int(resolution))) - 1)
    return np.where(index & field > level, coarse, index)


def resolutions(cells: np.ndarray) -> np.ndarray:
    """Each cell's resolution."""
    return (cells >> np.uint64(52)).astype(np.int64) & 15


def cell_centres(cells: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The (lat, lon) of each cell's centre."""
    points = np.array(
        [h3.cell_to_latlng(cell) for cell in np.asarray(cells, np.uint64).tolist()]
    ).reshape(-1, 2)
    return points[:, 0], points[:, 1]


def cell_polygons(cells: ArrayLike) -> np.ndarray:
    """Each cell's outline, split at the antimeridian."""
    import shapely

    from placelore.spatial.shapes import mended

    rings = list(map(h3.cell_to_boundary, np.asarray(cells, np.uint64).tolist()))
    if not rings:
        return np.empty(0, object)
    owners = np.repeat(np.arange(len(rings)), list(map(len, rings)))
    corners = np.fromiter(chain.from_iterable(chain.from_iterable(rings)), np.float64).reshape(
        -1, 2
    )
    polygons = shapely.polygons(shapely.linearrings(corners[:, ::-1], indices=owners))
    odd = np.unique(owners[(np.abs(corners) > (70, 150)).any(axis=1)])
    polygons[odd] = mended(
        polygons[odd]
    )  # Only towards the poles and the antimeridian is there anything to mend.
    return polygons


def choose_resolution(lat: ArrayLike, lon: ArrayLike) -> int:
    """The finest resolution, from 5 to 10, at which the median distinct point shares its cell with a dozen others."""
    return _suited(_distinct(lat, lon))


def cover(lat: ArrayLike, lon: ArrayLike, resolution: int) -> pd.DataFrame:
    """The cells of :func:`covering`, as ``cell`` and ``geometry``."""
    cells = covering(lat, lon, resolution)
    return pd.DataFrame({"cell": cells, "geometry": cell_polygons(cells)})


def points_over(polygons: np.ndarray, resolution: int) -> tuple[np.ndarray, np.ndarray]:
    """The (lat, lon) of the centres of the cells that overlap the polygons. A grid that is too fine is refused."""
    from placelore.spatial.shapes import area_km2

    if (needed := area_km2(polygons).sum() / h3.average_hexagon_area(resolution)) > MAX_CELLS:
        raise InputError(
            f"The grid h3:{resolution} is too fine for these regions: it needs about {needed:,.0f} cells, and the "
            f"limit is {MAX_CELLS:,}. Use a coarser one."
        )
    shapes = map(h3.geo_to_h3shape, polygons)
    cells = {
        cell
        for shape in shapes
        for cell in h3.h3shape_to_cells_experimental(shape, resolution, "overlap")
    }
    return cell_centres(sorted(cells))


def covering(lat: ArrayLike, lon: ArrayLike, resolution: int) -> np.ndarray:
    """The cells that hold points, and the gaps among them. A grid that is too fine is refused.

    What is a gap depends on how dense the points are, so a finer grid covers the same ground with more cells.
    """
    points = _distinct(lat, lon)
    coarse = min(resolution, _suited(points))
    sample = _sample(points)  # Enough to refuse a hopeless grid before every point is looked up.
    if len(sample) < len(points):
        _check_size(
            len(np.unique(cells_of(sample.real, sample.imag, coarse))), coarse, resolution, points
        )
    held = np.unique(cells_of(points.real, points.imag, resolution))
    ground = _ground(held, coarse)
    _check_size(len(ground), coarse, resolution, points)
    children = [child for cell in ground for child in h3.cell_to_children(cell, resolution)]
    return np.sort(np.array(children, dtype=np.uint64))


def _check_size(count: int, coarse: int, resolution: int, points: np.ndarray) -> None:
    needed = count * 7 ** (resolution - coarse)
    if needed <= MAX_CELLS:
        return
    sample = _sample(points)
    ground = len(_ground(cells_of(sample.real, sample.imag, coarse), coarse)) * (
        1 if len(sample) == len(points) else 2
    )
    fitting = max(
        r
        for r in range(resolution)
        if r == 0 or max(count, ground) * 7.0 ** (r - coarse) <= MAX_CELLS
    )
    raise InputError(
        f"The grid h3:{resolution} is too fine for this extent: it needs {needed:,} cells or more, and the limit is "
        f"{MAX_CELLS:,}. Use --grid h3:{fitting} or coarser."
    )


def _ground(cells: np.ndarray, resolution: int) -> list[int]:
    """The cells' ancestors, with gaps up to two cells wide closed: grown by one ring, then shrunk by one."""
    held = set(np.unique(parents(cells, resolution)).tolist())
    if len(held) > MAX_CELLS:
        return list(held)
    grown = {near for cell in held for near in h3.grid_disk(cell, 1)}
    return [*held, *(cell for cell in grown - held if grown.issuperset(h3.grid_disk(cell, 1)))]


def _suited(points: np.ndarray) -> int:
    sample = _sample(points)
    cells = cells_of(sample.real, sample.imag, _FINEST)
    wanted = min(_POINTS_A_CELL, len(points) // 20)
    for resolution in range(_FINEST, _COARSEST, -1):
        sizes = np.unique(parents(cells, resolution), return_counts=True)[1]
        others = (np.repeat(sizes, sizes) - 1) * len(points) / len(sample)
        if np.median(others) >= wanted:
            return resolution
    return _COARSEST


def _complex(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    return np.atleast_1d(np.asarray(lat, dtype=np.float64) + 1j * np.asarray(lon, dtype=np.float64))


def _distinct(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    points = _complex(lat, lon)
    points = np.sort(pd.unique(points[np.isfinite(points)]))
    if not len(points):
        raise InputError("No row has coordinates, so there is nothing to lay a grid over.")
    return points


def _sample(points: np.ndarray) -> np.ndarray:
    return (
        points
        if len(points) <= _SAMPLE
        else np.random.default_rng(0).choice(points, _SAMPLE, replace=False)
    )
