"""Where people live: each zone's count, shared among points by the floor of the homes there.

This is dasymetric mapping. A zone's points add up to its count, whatever the street map lacks.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from placelore.atlas.corpus.attribute_kinds import abridged, kinds_of, population_of
from placelore.atlas.corpus.zones import Zones, finest_first
from placelore.atlas.view import View, per_view
from placelore.errors import InputError, did_you_mean
from placelore.spatial.join import points_in
from placelore.spatial.shapes import area_km2
from placelore.streets.measures import KM_A_DEGREE
from placelore.streets.settlement import Floor, floor_at

HOMES = "homes"  # What is counted in an atlas without a population.
HECTARES = "hectares"  # And in one without a street map either.
HOME_M2 = 100

STEP_KM = 0.04  # Points lie this far apart, as the squares of a street map do.
MOST_POINTS = 2_000_000  # They lie further apart if there would be more.
_FEWEST_A_SIDE = 4

# A zone's buildings are taken to be partly unmapped if they give each person less floor than is
# usual in the city, or than this.
_USUAL_M2_A_PERSON = 60
# People are put beside roads, and then on open land, only if they would have less floor than this.
_ROADSIDE_M2_A_PERSON = 5
_OPEN_LAND_M2_A_PERSON = 1
# With no count to show that people are there, a town without mapped buildings is this far built up.
_BUILT_UP = 0.5

_AT_WORK = re.compile(r"jobs|employees|workplace|daytime|visitors|footfall", re.IGNORECASE)
_M2_A_KM2 = 1e6
_M2_A_HECTARE = 1e4
_TINY = 1e-12


class Residents(NamedTuple):
    """People, or what stands for them, at points.

    Attributes:
        points: Their ``lat``, ``lon`` and ``amount``.
        counted: What the amounts count: an attribute, ``HOMES`` or ``HECTARES``.
        estimated: The share of the amounts that lies in regions whose value is blank.
        unmapped: The share that lies where the street map has no building for it.
    """

    points: pd.DataFrame
    counted: str
    estimated: float
    unmapped: float


def population_attribute(view: View) -> str | None:
    """Return the attribute that counts all residents, or else all households, if there is one."""
    zones = view.corpus.zones
    return None if zones is None else population_of(kinds_of(zones))


def zones_with(view: View, attribute: str) -> Zones:
    """Return the zones, or refuse an attribute that they lack or that cannot be demand."""
    zones = view.corpus.zones
    names = [] if zones is None else zones.attributes.columns.tolist()
    if zones is None or attribute not in names:
        hint = f"It has {abridged(names)}." if names else "`embed --attributes FILE` adds them."
        raise InputError(
            f"This atlas has no attribute {attribute!r}.{did_you_mean(attribute, names)} {hint}"
        )
    values = zones.attributes[attribute]
    if values.min() < 0 or not values.max() > 0:
        raise InputError(
            f"{attribute} cannot be demand, as it is negative somewhere or positive nowhere."
        )
    return zones


def is_at_home(attribute: str) -> bool:
    """Say whether a count lies in the homes. One of jobs or visitors lies in all buildings."""
    return not _AT_WORK.search(attribute)


@per_view
def residents(view: View, attribute: str | None) -> Residents:
    """Return a count at points. Without one, return the homes that the street map suggests."""
    return _homes(view) if attribute is None else spread(view, attribute)


def spread(view: View, attribute: str, ground: shapely.Geometry | None = None) -> Residents:
    """Return a count at points, in all its zones or in the parts of them on some ground.

    Each layer that has values adds what the finer ones leave uncounted. A blank is unknown, not
    empty, so a region that has one gets as many to a unit of floor as is usual.
    """
    zones = zones_with(view, attribute)
    regions = view.corpus.regions
    given = zones.attributes[attribute]
    values = given.set_axis(zones.table["id"]).reindex(regions["id"]).to_numpy(float)
    layers = finest_first(zones.table[given.notna()])
    shapes = view.corpus.geometries
    if ground is not None:
        shapes = shapely.intersection(shapes, ground)
        values = values * area_km2(shapes) / area_km2(view.corpus.geometries).clip(min=_TINY)

    tables: list[pd.DataFrame] = []
    usual_rate = 0.0
    is_done = np.zeros(len(regions), bool)
    turns = [(layer, is_blank) for is_blank in (False, True) for layer in layers]
    for layer, is_blank in turns:
        is_due = (regions["layer"] == layer).to_numpy() & (np.isnan(values) == is_blank)
        is_due &= shapely.area(shapes) > 0
        if not is_due.any():
            continue
        points = _lattice(shapes[is_due])
        counts = values[is_due]
        if tables:
            points = points[_holders(points, shapes[is_done]).sum(axis=1) == 0]
            counts = _uncounted(counts, shapes[is_due], pd.concat(tables))

        floor = _floor_m2(view, points, is_at_home(attribute))
        likely_m2 = np.bincount(points["zone"], floor.mapped + floor.town, len(counts))
        if is_blank:
            counts = usual_rate * likely_m2
        elif not tables and likely_m2.any():
            usual_rate = float(np.median(counts[likely_m2 > 0] / likely_m2[likely_m2 > 0]))
        tables.append(_shared_out(points, floor, counts).assign(is_blank=is_blank))
        is_done |= is_due
    return _gathered(tables, attribute)


def _uncounted(counts: np.ndarray, shapes: np.ndarray, placed: pd.DataFrame) -> np.ndarray:
    """Return what is left of some zones' counts, once a finer layer's have been placed.

    Where the layers' borders differ, one zone has too many and the next too few. Those cancel.
    """
    differences = counts - placed["amount"].to_numpy() @ _holders(placed, shapes)
    left = differences.clip(min=0)
    return left * max(differences.sum(), 0) / max(left.sum(), _TINY)


def _homes(view: View) -> Residents:
    """Count the homes on the street map. With none, count the ground of the regions."""
    streets = view.corpus.streets
    if streets is None:
        points = _lattice(np.array([shapely.union_all(view.corpus.geometries)]))
        return _gathered([points.assign(amount=points["m2"] / _M2_A_HECTARE)], HECTARES)

    boxes = [shapely.box(*raster.box) for raster in streets.rasters]
    points = _lattice(np.array([shapely.union_all(boxes)]))
    floor = _floor_m2(view, points, homes=True)
    floor_m2 = floor.mapped + _BUILT_UP * floor.town
    # A map with few buildings and no dense streets still has people beside its roads.
    floor_m2 = _topped_up(points, floor_m2, floor.roadside, np.array([floor.roadside.sum()]))
    homes = points.assign(amount=floor_m2 / HOME_M2, mapped=floor.mapped / HOME_M2)
    return _gathered([homes], HOMES)


def _shared_out(points: pd.DataFrame, floor: Floor, counts: np.ndarray) -> pd.DataFrame:
    """Give each point its ``amount`` of its zone's count, and the part that is ``mapped``.

    The mapped homes come first. Worse evidence is used only for the people whom they cannot hold.
    """
    zone = points["zone"].to_numpy()
    mapped_m2 = np.bincount(zone, floor.mapped, len(counts))
    m2_a_person = mapped_m2[counts > 0] / counts[counts > 0]
    usual_m2 = np.median(m2_a_person) if len(m2_a_person) else 0
    needed_m2 = counts * max(usual_m2, _USUAL_M2_A_PERSON)

    weights = _topped_up(points, floor.mapped, floor.town, needed_m2)
    weights = _topped_up(points, weights, floor.roadside, counts * _ROADSIDE_M2_A_PERSON)
    weights = _topped_up(points, weights, floor.open_land, counts * _OPEN_LAND_M2_A_PERSON)
    # People who are counted in a zone that is all water or park are there nonetheless.
    is_bare = np.bincount(zone, weights, len(counts)) == 0
    weights = np.where(is_bare[zone], points["m2"], weights)

    rates = counts / np.bincount(zone, weights, len(counts)).clip(min=_TINY)
    return points.assign(amount=weights * rates[zone], mapped=floor.mapped * rates[zone])


def _topped_up(
    points: pd.DataFrame, floor_m2: np.ndarray, spare_m2: np.ndarray, needed_m2: np.ndarray
) -> np.ndarray:
    """Add to each zone's floor as much of its spare floor as it lacks of what it needs."""
    zone = points["zone"].to_numpy()
    lacking = needed_m2 - np.bincount(zone, floor_m2, len(needed_m2))
    spare = np.bincount(zone, spare_m2, len(needed_m2))
    share_used = np.clip(lacking / spare.clip(min=_TINY), 0, 1)
    return floor_m2 + share_used[zone] * spare_m2


def _floor_m2(view: View, points: pd.DataFrame, homes: bool) -> Floor:
    lat = points["lat"].to_numpy()
    lon = points["lon"].to_numpy()
    ratios = floor_at(view.corpus.streets, lat, lon, homes)
    return Floor(*(ratio * points["m2"].to_numpy() for ratio in ratios))


def _holders(points: pd.DataFrame, shapes: np.ndarray) -> sparse.csr_matrix:
    """Return points × the shapes that hold them."""
    return points_in(points["lat"], points["lon"], shapes, np.zeros(len(shapes)))


def _gathered(tables: list[pd.DataFrame], counted: str) -> Residents:
    """Join tables of points, and leave out those where nobody lives."""
    columns = ["lat", "lon", "amount", "mapped", "is_blank"]
    points = pd.concat(tables or [pd.DataFrame()]).reindex(columns=columns, fill_value=0)
    points = points[points["amount"] > 0].reset_index(drop=True)
    total = max(points["amount"].sum(), _TINY)
    estimated = points["amount"][points["is_blank"].astype(bool)].sum() / total
    unmapped = 1 - points["mapped"].sum() / total
    return Residents(points[["lat", "lon", "amount"]], counted, estimated, unmapped)


def _lattice(shapes: np.ndarray) -> pd.DataFrame:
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
