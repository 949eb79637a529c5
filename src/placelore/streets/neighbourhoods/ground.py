"""The built-up ground: where streets, buildings and places are dense, and the gaps among them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy import ndimage

from placelore.streets.model import Raster
from placelore.streets.neighbourhoods.plane import Plane

# Each of these densities makes ground built up by itself, and shares of them add up. So a town
# counts whether its mappers drew its buildings, its land use or only its streets.
_ENOUGH = {
    "minor street km per km2": 8.0,
    "main street km per km2": 30.0,
    "buildings per km2": 300.0,
    "building share": 0.08,
}
_ENOUGH_PLACES_A_KM2 = 80.0
# What a square's land use counts for. Quarries and firing ranges are industrial land too, so that
# is not enough alone.
_COVERS = {"residential": 2.0, "commercial": 2.0, "civic": 2.0, "square": 2.0, "industrial": 0.7}
_DENSEST = 5.0  # No square counts for more, or the blur would spread a dense town over its fields.

_BLUR_KM = 0.1  # Densities are averaged over about this distance.
_FRINGE_KM = 0.03  # The ground reaches this far past the dense squares.
_GAP_KM = 0.15  # A gap of up to twice this width is closed.
_SHORE_KM = 0.15  # A strip of this width between a town and its water belongs to the town.
_LARGEST_HOLE_KM2 = 1.0  # Open ground up to this size is part of the town that surrounds it.
_SAMPLE_KM = 0.08
_ROUNDING_PASSES = 6
_TOLERANCE_KM = 0.008


class Ground(NamedTuple):
    """What is built up.

    Attributes:
        outlines: Its separate polygons, which may reach over water.
        samples: ``x, y, km2`` of evenly spread points on its land, and the area that each has.
    """

    outlines: np.ndarray
    samples: pd.DataFrame


def built_up(rasters: list[Raster], plane: Plane, places: np.ndarray) -> Ground:
    """Find the built-up ground of some extracts, given the (x, y) of the public places."""
    outlines = []
    samples = []
    seen = shapely.Polygon()
    # Where extracts overlap, the later one gives the samples.
    for raster in reversed(rasters):
        box = plane.in_km(np.array([shapely.box(*raster.box)]))[0]
        ground = _of_extract(raster, box, places)
        is_seen = shapely.contains_xy(seen, ground.samples["x"], ground.samples["y"])
        outlines.append(ground.outlines)
        samples.append(ground.samples[~is_seen])
        seen = seen.union(box)
    joined = shapely.get_parts(shapely.union_all(np.concatenate(outlines)))
    return Ground(joined, pd.concat(samples, ignore_index=True))


def _of_extract(raster: Raster, box: shapely.Polygon, places: np.ndarray) -> Ground:
    west, south, east, north = box.bounds
    shape = (len(raster.squares) // raster.columns, raster.columns)
    height, width = np.array([north - south, east - west]) / shape
    side_km = np.sqrt(width * height)

    x, y = places.T
    place_counts, _, _ = np.histogram2d(y, x, shape, [(south, north), (west, east)])
    density = place_counts.ravel() / side_km**2 / _ENOUGH_PLACES_A_KM2
    density += raster.squares["cover"].map(_COVERS).astype(float).fillna(0).to_numpy()
    for measure, enough in _ENOUGH.items():
        density += raster.squares[measure].to_numpy() / enough
    density = density.clip(max=_DENSEST).reshape(shape)
    is_dense = ndimage.gaussian_filter(density, _BLUR_KM / side_km) >= 1
    is_water = (raster.squares["cover"] == "water").to_numpy().reshape(shape)
    is_built = _closed(is_dense, is_water, side_km)

    step = max(1, round(_SAMPLE_KM / side_km))
    rows, columns = np.nonzero((is_built & ~is_water)[::step, ::step])
    samples = pd.DataFrame(
        {
            "x": west + (columns * step + 0.5) * width,
            "y": south + (rows * step + 0.5) * height,
            "km2": (step * side_km) ** 2,
        }
    )
    in_squares = _outlines(is_built)
    outlines = shapely.transform(in_squares, lambda at: at * [width, height] + [west, south])
    outlines = shapely.make_valid(shapely.simplify(outlines, _TOLERANCE_KM), method="structure")
    return Ground(outlines, samples)


def _closed(is_dense: np.ndarray, is_water: np.ndarray, side_km: float) -> np.ndarray:
    """Add to the dense squares a fringe, narrow gaps, shores, and open land that they enclose."""
    if not is_dense.any():
        return is_dense
    gap_km = max(_GAP_KM, side_km)
    distances = ndimage.distance_transform_edt(~is_dense, side_km)
    is_grown = distances <= _FRINGE_KM + gap_km
    if is_grown.all():
        return is_grown
    is_built = ndimage.distance_transform_edt(is_grown, side_km) > gap_km

    if is_water.any():
        is_built |= distances + ndimage.distance_transform_edt(~is_water, side_km) <= _SHORE_KM

    # Water encloses land as the town does, so a beach or a headland is no open country.
    holes, _ = ndimage.label(~is_built & ~is_water)
    is_small = np.bincount(holes.ravel()) * side_km**2 <= _LARGEST_HOLE_KM2
    is_beside_town = np.zeros(len(is_small), bool)
    is_beside_town[holes[ndimage.binary_dilation(is_built)]] = True
    is_enclosed = is_small & is_beside_town
    is_enclosed[0] = False  # This stands for all that is no hole.
    is_enclosed[holes[[0, -1], :]] = False
    is_enclosed[holes[:, [0, -1]]] = False
    is_built |= is_enclosed[holes]
    return is_built | (is_water & ndimage.binary_dilation(is_built, iterations=2))


def _outlines(is_built: np.ndarray) -> np.ndarray:
    """Trace some squares as polygons with rounded corners, in units of a square."""
    # A margin keeps the rounding away from the extract's own corners and edges.
    margin = _ROUNDING_PASSES
    padded = np.pad(np.pad(is_built, margin, mode="edge"), 1).astype(np.int8)
    steps = np.diff(padded, axis=1)
    rows, starts = np.nonzero(steps > 0)
    _, ends = np.nonzero(steps < 0)
    runs = shapely.box(starts - margin, rows - 1 - margin, ends - margin, rows - margin)
    polygons = shapely.segmentize(shapely.get_parts(shapely.union_all(runs)), 1)
    if not len(polygons):
        return polygons

    rings, polygon_of_ring = shapely.get_rings(polygons, return_index=True)
    corners, ring_of_corner = shapely.get_coordinates(rings, return_index=True)
    lasts = np.flatnonzero(np.diff(ring_of_corner, append=-1))
    firsts = np.flatnonzero(np.diff(ring_of_corner, prepend=-1))
    # The last corner of a ring is its first again, so the two have the same neighbours.
    before = np.arange(len(corners)) - 1
    after = np.arange(len(corners)) + 1
    before[firsts] = lasts - 1
    after[lasts] = firsts + 1
    for _ in range(_ROUNDING_PASSES):
        corners = (corners[before] + 2 * corners + corners[after]) / 4
    rounded = shapely.linearrings(corners, indices=ring_of_corner)
    return shapely.polygons(rounded, indices=polygon_of_ring)
