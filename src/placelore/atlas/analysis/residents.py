"""Where people live: each zone's count, shared among points by the floor of the homes there.

A zone's points add up to its count, whatever the street map lacks.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from placelore.atlas.corpus.attribute_kinds import abridged, kinds_of, population_of
from placelore.atlas.corpus.corpus import GRID_LAYER
from placelore.atlas.corpus.zones import Zones, finest_first
from placelore.atlas.view import View, per_view
from placelore.errors import InputError, did_you_mean
from placelore.inputs.parsing.quantities import is_at_home, is_population
from placelore.linalg import TINY
from placelore.spatial.join import points_in
from placelore.spatial.shapes import area_km2
from placelore.streets.dasymetric import floor_m2_at, lattice, shared_out, topped_up
from placelore.streets.extent import extent_of

HOMES = "homes"  # What is counted in an atlas without a population.
HECTARES = "hectares"  # And in one without a street map either.
HOME_M2 = 100

# With no count to show that people are there, a town without mapped buildings is this far built up.
_BUILT_UP = 0.5
_BUILT_BY_ROADS = 0.1  # And the ground beside country roads, which makes 12 homes to a kilometre.

_M2_A_HECTARE = 1e4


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


def noun(counted: str) -> str:
    """Return what a map calls the amounts of ``Residents``."""
    return "people" if is_population(counted) else counted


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


def in_words(amount: float, counted: str) -> str:
    """Write an amount with what it counts, as in "1,200 people"."""
    if counted in (HOMES, HECTARES):
        return f"{amount:,.0f} {counted}"
    if is_population(counted):
        return f"{amount:,.0f} people"
    return f"{amount:,.0f} ({counted})"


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
    streets = view.corpus.streets
    given = zones.attributes[attribute]
    values = given.set_axis(zones.table["id"]).reindex(regions["id"]).to_numpy(float)
    layers = finest_first(zones.table[given.notna()])
    shapes = view.corpus.geometries
    if ground is not None:
        shapes = shapely.intersection(shapes, ground)
        values = values * area_km2(shapes) / area_km2(view.corpus.geometries).clip(min=TINY)

    tables: list[pd.DataFrame] = []
    usual_rate = 0.0
    is_done = np.zeros(len(regions), bool)
    turns = [(layer, is_blank) for is_blank in (False, True) for layer in layers]
    for layer, is_blank in turns:
        is_due = (regions["layer"] == layer).to_numpy() & (np.isnan(values) == is_blank)
        is_due &= shapely.area(shapes) > 0
        if not is_due.any():
            continue
        points = lattice(shapes[is_due])
        counts = values[is_due]
        if is_blank and layer == GRID_LAYER and streets is not None:
            # A cell may reach far out to sea, so only the street map shows that anyone is there.
            points = points[shapely.contains_xy(extent_of(streets), points["lon"], points["lat"])]
        if tables:
            points = points[_holders(points, shapes[is_done]).sum(axis=1) == 0]
            counts = _uncounted(counts, shapes[is_due], pd.concat(tables))

        floor = floor_m2_at(streets, points, is_at_home(attribute))
        likely_m2 = np.bincount(points["zone"], floor.mapped + floor.town, len(counts))
        if is_blank:
            counts = usual_rate * likely_m2
        elif not tables and likely_m2.any():
            usual_rate = float(np.median(counts[likely_m2 > 0] / likely_m2[likely_m2 > 0]))
        tables.append(shared_out(points, floor, counts).assign(is_blank=is_blank))
        is_done |= is_due
    return _gathered(tables, attribute)


def _uncounted(counts: np.ndarray, shapes: np.ndarray, placed: pd.DataFrame) -> np.ndarray:
    """Return what is left of some zones' counts, once a finer layer's have been placed.

    Where the layers' borders differ, one zone has too many and the next too few. Those cancel.
    """
    differences = counts - placed["amount"].to_numpy() @ _holders(placed, shapes)
    left = differences.clip(min=0)
    return left * max(differences.sum(), 0) / max(left.sum(), TINY)


def _homes(view: View) -> Residents:
    """Count the homes on the street map. With none, count the ground of the regions."""
    streets = view.corpus.streets
    if streets is None:
        points = lattice(np.array([shapely.union_all(view.corpus.geometries)]))
        return _gathered([points.assign(amount=points["m2"] / _M2_A_HECTARE)], HECTARES)

    points = lattice(np.array([extent_of(streets)]))
    floor = floor_m2_at(streets, points, homes=True)
    floor_m2 = floor.mapped + _BUILT_UP * floor.town
    # A map with few buildings and no dense streets still has people beside its roads.
    least_m2 = _BUILT_BY_ROADS * floor.roadside.sum()
    floor_m2 = topped_up(points, floor_m2, floor.roadside, np.array([least_m2]))
    homes = points.assign(amount=floor_m2 / HOME_M2, mapped=floor.mapped / HOME_M2)
    return _gathered([homes], HOMES)


def _holders(points: pd.DataFrame, shapes: np.ndarray) -> sparse.csr_matrix:
    """Return points × the shapes that hold them."""
    return points_in(points["lat"], points["lon"], shapes, np.zeros(len(shapes)))


def _gathered(tables: list[pd.DataFrame], counted: str) -> Residents:
    """Join tables of points, and leave out those where nobody lives."""
    columns = ["lat", "lon", "amount", "mapped", "is_blank"]
    points = pd.concat(tables or [pd.DataFrame()]).reindex(columns=columns, fill_value=0)
    points = points[points["amount"] > 0].reset_index(drop=True)
    total = max(points["amount"].sum(), TINY)
    estimated = points["amount"][points["is_blank"].astype(bool)].sum() / total
    unmapped = 1 - points["mapped"].sum() / total
    return Residents(points[["lat", "lon", "amount"]], counted, estimated, unmapped)
