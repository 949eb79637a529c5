"""Dasymetric mapping: sharing each zone's count among points, by the floor that stands there."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from placelore.linalg import TINY, matrix_of
from placelore.spatial.shapes import area_km2
from placelore.spatial.sphere import KM_A_DEGREE
from placelore.streets.floor import Floor, floor_at
from placelore.streets.model import StreetMap

STEP_KM = 0.04  # Points lie this far apart, as the squares of a street map do.
MOST_POINTS = 2_000_000  # They lie further apart if there would be more.
_FEWEST_A_SIDE = 4

# A zone's buildings are taken to be partly unmapped if they give each person less floor than is
# usual in the city, or than this.
_USUAL_M2_A_PERSON = 60
# People are put beside roads, and then on open land, only if they would have less floor than this.
_ROADSIDE_M2_A_PERSON = 5
_OPEN_LAND_M2_A_PERSON = 1

_M2_A_KM2 = 1e6


class Homes(NamedTuple):
    """Where the residents of some zones live."""

    points: pd.DataFrame  # lat, lon
    shares: sparse.csr_array  # Zones × points. A row adds up to 1, or has no points.


def homes_in(streets: StreetMap, shapes: np.ndarray, residents: np.ndarray) -> Homes | None:
    """Share out the zones that have a shape and some residents, if any has."""
    rows = np.flatnonzero((shapely.area(shapes) > 0) & (residents > 0))
    if not len(rows):
        return None
    counts = residents[rows]
    points = lattice(shapes[rows])
    points = shared_out(points, floor_m2_at(streets, points, homes=True), counts)
    points = points[points["amount"] > 0]
    zone = points["zone"].to_numpy()
    shares = points["amount"].to_numpy() / counts[zone]
    size = (len(shapes), len(points))
    return Homes(points, matrix_of(rows[zone], np.arange(len(points)), shares, size))


def lattice(shapes: np.ndarray) -> pd.DataFrame:
    """Return evenly spaced points in some shapes: ``lat``, ``lon``, ``zone`` and ``m2``.

    Each polygon has a lattice of its own, and at least one point. Its points share its area.
    """
    polygons, zone_of_polygon = shapely.get_parts(shapes, return_index=True)
    has_area = shapely.area(polygons) > 0
    polygons = polygons[has_area]
    west, south, east, north = shapely.bounds(polygons).T
    height_km = (north - south) * KM_A_DEGREE
    width_km = (east - west) * KM_A_DEGREE * np.cos(np.radians((north + south) / 2))
    step_km = max(STEP_KM, np.sqrt(width_km @ height_km / MOST_POINTS))
    rows = np.ceil(height_km / step_km).clip(min=_FEWEST_A_SIDE).astype(np.int64)
    columns = np.ceil(width_km / step_km).clip(min=_FEWEST_A_SIDE).astype(np.int64)

    sizes = rows * columns
    owner = np.repeat(np.arange(len(polygons)), sizes)
    number = np.arange(len(owner)) - (np.cumsum(sizes) - sizes)[owner]
    row, column = np.divmod(number, columns[owner])
    lat = south[owner] + (row + 0.5) * ((north - south) / rows)[owner]
    lon = west[owner] + (column + 0.5) * ((east - west) / columns)[owner]
    shapely.prepare(polygons)
    is_inside = shapely.contains_xy(polygons[owner], lon, lat)

    # A sliver may lie between the points.
    slivers = np.flatnonzero(np.bincount(owner[is_inside], minlength=len(polygons)) == 0)
    inner_lon, inner_lat = shapely.get_coordinates(shapely.point_on_surface(polygons[slivers])).T
    owner = np.append(owner[is_inside], slivers)
    m2_a_point = _M2_A_KM2 * area_km2(polygons) / np.bincount(owner, minlength=len(polygons))
    return pd.DataFrame(
        {
            "lat": np.append(lat[is_inside], inner_lat),
            "lon": np.append(lon[is_inside], inner_lon),
            "zone": zone_of_polygon[has_area][owner],
            "m2": m2_a_point[owner],
        }
    )


def shared_out(points: pd.DataFrame, floor: Floor, counts: np.ndarray) -> pd.DataFrame:
    """Give each point its ``amount`` of its zone's count, and the part that is ``mapped``.

    The mapped homes come first. Worse evidence is used only for the people whom they cannot hold.
    """
    zone = points["zone"].to_numpy()
    mapped_m2 = np.bincount(zone, floor.mapped, len(counts))
    m2_a_person = mapped_m2[counts > 0] / counts[counts > 0]
    usual_m2 = np.median(m2_a_person) if len(m2_a_person) else 0
    needed_m2 = counts * max(usual_m2, _USUAL_M2_A_PERSON)

    weights = topped_up(points, floor.mapped, floor.town, needed_m2)
    weights = topped_up(points, weights, floor.roadside, counts * _ROADSIDE_M2_A_PERSON)
    weights = topped_up(points, weights, floor.open_land, counts * _OPEN_LAND_M2_A_PERSON)
    # People who are counted in a zone that is all water or park are there nonetheless.
    is_bare = np.bincount(zone, weights, len(counts)) == 0
    weights = np.where(is_bare[zone], points["m2"], weights)

    rates = counts / np.bincount(zone, weights, len(counts)).clip(min=TINY)
    return points.assign(amount=weights * rates[zone], mapped=floor.mapped * rates[zone])


def topped_up(
    points: pd.DataFrame, floor_m2: np.ndarray, spare_m2: np.ndarray, needed_m2: np.ndarray
) -> np.ndarray:
    """Add to each zone's floor as much of its spare floor as it lacks of what it needs."""
    zone = points["zone"].to_numpy()
    lacking = needed_m2 - np.bincount(zone, floor_m2, len(needed_m2))
    spare = np.bincount(zone, spare_m2, len(needed_m2))
    share_used = np.clip(lacking / spare.clip(min=TINY), 0, 1)
    return floor_m2 + share_used[zone] * spare_m2


def floor_m2_at(streets: StreetMap | None, points: pd.DataFrame, homes: bool) -> Floor:
    """Return the floor that each point of a lattice stands for: of homes, or of all buildings."""
    lat = points["lat"].to_numpy()
    lon = points["lon"].to_numpy()
    ratios = floor_at(streets, lat, lon, homes)
    return Floor(*(ratio * points["m2"].to_numpy() for ratio in ratios))
