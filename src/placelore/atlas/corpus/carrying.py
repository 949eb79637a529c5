"""How the zones' attributes carry over to any other area: areal interpolation.

A count is shared out by area. A rate is a mean, weighted by people where the atlas has their
number. An attribute of unknown kind stays in the regions that it was given for. Where a street map
shows the homes, the values that users see follow those, so that a village keeps its people.

A *zone* is a region for which attributes or trips were given. An *area* is a polygon whose
attributes are wanted.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.attribute_kinds import kinds_of, population_of
from placelore.atlas.corpus.corpus import GRID_LAYER, Corpus
from placelore.atlas.corpus.zones import Zones, finest_first
from placelore.inputs.parsing.quantities import COUNT, RATE, is_at_home, is_of_ground
from placelore.linalg import row_numbers, scaled, with_values

# Two drawings of one border may differ by this share of an area, so such an overlap is ignored.
_SLIVER = 0.02
# Two drawings of a whole outline may differ by this share, as when one holds a strip of water.
_SHORE = 0.05
# City blocks that are drawn without their streets cover at least this share of the ground.
_LEAST_BLOCKS = 0.4
_HALF_A_STREET_M = 25
_SAME = 1e-4  # Polygons that differ by less than this share are one region.
_TINY_KM2 = 1e-12  # This stands in for an area of zero in a division.


class Carried(NamedTuple):
    """Areas × attributes, NaN where unknown."""

    values: pd.DataFrame  # Users are shown these. A total that lacks a part is blank.
    estimates: pd.DataFrame  # Features are made of these: by area, with missing parts estimated.


class _Overlay(NamedTuple):
    """One layer's regions, laid over the areas. Those without attributes are among them."""

    shares: sparse.csr_array  # Areas × regions: the share of the region that lies in the area.
    region_km2: np.ndarray
    values: np.ndarray  # Regions × attributes.
    people: np.ndarray | None  # Each region's residents.


def attributes_of(corpus: Corpus) -> pd.DataFrame:
    """The regions × the attributes; NaN where unknown."""
    if corpus.zones is None:
        return pd.DataFrame(index=range(len(corpus.regions)))
    return carry(corpus, corpus.regions, corpus.zones.shares).values


def carry(
    corpus: Corpus,
    areas: pd.DataFrame,
    shares: sparse.csr_array,
    polygons: np.ndarray | None = None,
) -> Carried:
    """The attributes of the corpus's regions, or of other ``polygons``.

    ``areas`` has their ``area_km2``, and ``shares`` is as in ``Zones``. Each value comes from one
    layer: the area's own row, or else the finest layer that can give it.
    """
    zones = corpus.zones
    assert zones is not None
    names = zones.attributes.columns
    values = np.full((len(areas), len(names)), np.nan)
    estimates = values.copy()
    if len(names):
        kinds = kinds_of(zones)
        area_km2 = areas["area_km2"].to_numpy()
        values = _given_values(zones, shares, area_km2)
        by_area = values.copy()
        estimates = values.copy()
        people = _people(corpus, zones, kinds)
        has_attributes = zones.attributes.notna().any(axis="columns")
        for layer in finest_first(zones.table[has_attributes]):
            overlay = _overlay(corpus, zones, layer, shares, polygons, people)
            outlines = corpus.geometries if polygons is None else polygons
            blocks = corpus.geometries[(corpus.regions["layer"] == layer).to_numpy()]
            coverage = _coverage(overlay, areas, outlines, blocks)
            sure, rough = _from_layer(overlay, areas, coverage, names, kinds)
            is_wanted = np.isnan(values) & ~np.isnan(sure)
            shown = sure
            if "layer" in areas and is_wanted.any():
                shown = _by_homes(corpus, layer, overlay, outlines, areas["layer"], sure)
            # A coarser layer only fills the blanks that the finer ones left.
            values = np.where(is_wanted, shown, values)
            by_area = np.where(np.isnan(by_area), sure, by_area)
            estimates = np.where(np.isnan(estimates), rough, estimates)
        estimates = np.where(np.isnan(by_area), estimates, by_area)
    return Carried(pd.DataFrame(values, columns=names), pd.DataFrame(estimates, columns=names))


def _given_values(zones: Zones, shares: sparse.csr_array, area_km2: np.ndarray) -> np.ndarray:
    """The values of the areas that are zones, or have a zone's very outline."""
    given = zones.attributes.to_numpy(np.float64)
    # Each stored entry of the matrix is a pair of an area and a zone that overlap.
    area = row_numbers(shares)
    zone = shares.indices
    difference = np.abs(zones.table["area_km2"].to_numpy()[zone] - area_km2[area])
    is_same = (shares.data > 1 - _SAME) & (difference <= _SAME * area_km2[area])

    # An area's own row, which matches exactly, goes before that of a twin in another layer.
    order = np.lexsort((-shares.data[is_same], difference[is_same]))
    rows = pd.DataFrame(given[zone[is_same][order]])
    first = rows.groupby(area[is_same][order]).first()
    return first.reindex(range(len(area_km2))).to_numpy(np.float64)


def _people(corpus: Corpus, zones: Zones, kinds: dict[str, str]) -> np.ndarray | None:
    """Each zone's residents, which may have been given for another layer; NaN where unknown."""
    name = population_of(kinds)
    if name is None or RATE not in kinds.values():
        return None
    people = zones.attributes[name].to_numpy(np.float64)
    has_people = ~np.isnan(people)
    region_of_zone = pd.Index(corpus.regions["id"]).get_indexer(zones.table["id"])
    zone_shares = zones.shares[region_of_zone]  # Zones × zones.
    residents = people
    for layer in finest_first(zones.table[has_people]):
        usable = (zones.table["layer"] == layer).to_numpy() & has_people
        total = zone_shares @ np.where(usable, people, 0)
        overlaps_usable = zone_shares @ usable > 0
        residents = np.where(np.isnan(residents) & overlaps_usable, total, residents)
    return residents


def _overlay(
    corpus: Corpus,
    zones: Zones,
    layer: str,
    shares: sparse.csr_array,
    polygons: np.ndarray | None,
    people: np.ndarray | None,
) -> _Overlay:
    """Lay one layer over the areas, which are the ``polygons``, or else the corpus's regions."""
    columns = np.flatnonzero(zones.table["layer"] == layer)
    parts = sparse.csr_array(shares[:, columns], dtype=np.float64)
    region_km2 = zones.table["area_km2"].to_numpy()[columns]
    values = zones.attributes.to_numpy(np.float64)[columns]

    # The layer's regions that no table has a row for are no zones, and must count as blanks.
    in_layer = (corpus.regions["layer"] == layer).to_numpy()
    absent = np.flatnonzero(in_layer & ~corpus.regions["id"].isin(zones.table["id"]))
    # They matter only to the areas that overlap a zone of the layer, and are not of it themselves.
    is_asked = np.diff(parts.indptr) > 0
    if polygons is None:
        is_asked &= ~in_layer
    asked = np.flatnonzero(is_asked)
    if not len(asked):
        absent = absent[:0]
    if len(absent):
        from placelore.spatial.adjacency import overlap_shares

        outlines = corpus.geometries if polygons is None else polygons
        overlaps = overlap_shares(corpus.geometries[absent], outlines[asked]).tocoo()
        shape = (parts.shape[0], len(absent))
        area_rows = asked[overlaps.col]
        absent_parts = sparse.csr_array((overlaps.data, (area_rows, overlaps.row)), shape)
        parts = sparse.hstack([parts, absent_parts], format="csr")
        region_km2 = np.append(region_km2, corpus.regions["area_km2"].to_numpy()[absent])
        blanks = np.full((len(absent), values.shape[1]), np.nan)
        values = np.vstack([values, blanks])
    if people is not None:
        people = np.append(people[columns], np.full(len(absent), np.nan))
        people = None if np.isnan(people).all() else _filled(people[:, None])[:, 0]
    return _Overlay(parts, region_km2, values, people)


def _filled(values: np.ndarray) -> np.ndarray:
    """The values with each blank set to its column's median, since a blank is unknown, not 0."""
    table = pd.DataFrame(values)
    return table.fillna(table.median()).fillna(0).to_numpy()


def _coverage(
    overlay: _Overlay, areas: pd.DataFrame, outlines: np.ndarray, blocks: np.ndarray
) -> np.ndarray:
    """A column with the share of each area that a layer covers. ``blocks`` are its polygons."""
    mapped_km2 = overlay.shares @ overlay.region_km2
    coverage = mapped_km2 / np.maximum(areas["area_km2"].to_numpy(), _TINY_KM2)
    if "layer" not in areas:  # The surroundings of points are given only estimates.
        return coverage[:, None]

    # A grid's cell on the layer's edge holds what lies inside, so that a grid keeps the totals. Any
    # other area that reaches beyond the layer has ground of which nothing is known.
    is_cell = (areas["layer"] == GRID_LAYER).to_numpy()
    coverage = np.where(is_cell, np.maximum(coverage, 1), coverage)

    # Where a layer is of city blocks, the streets between them count as covered.
    gappy = np.flatnonzero((coverage >= _LEAST_BLOCKS) & (coverage < 1 - _SHORE))
    if len(gappy):
        from placelore.spatial.adjacency import share_near

        with_streets = share_near(outlines[gappy], blocks, _HALF_A_STREET_M)
        coverage[gappy] = np.maximum(coverage[gappy], with_streets)
    return coverage[:, None]


def _from_layer(
    overlay: _Overlay,
    areas: pd.DataFrame,
    coverage: np.ndarray,
    names: pd.Index,
    kinds: dict[str, str],
) -> tuple[np.ndarray, np.ndarray]:
    """The values and the estimates that one layer gives."""
    shares = overlay.shares
    area_km2 = areas["area_km2"].to_numpy()[:, None]
    known = ~np.isnan(overlay.values)
    overlap_km2 = sparse.csr_array(shares * overlay.region_km2)  # Areas × regions.
    mapped_km2 = overlap_km2.sum(axis=1)[:, None]
    known_km2 = overlap_km2 @ known
    sliver_km2 = _SLIVER * area_km2
    # An area gets a value only if known regions cover more than a sliver, or it holds most of one.
    touches = (known_km2 > sliver_km2) | (shares @ known > 0.5)

    # A total is whole if the regions that lack the count only graze the area.
    inside = with_values(shares, lambda share: (share > _SLIVER).astype(np.float64))
    blanks_inside = inside @ ~known
    lacks_none = (blanks_inside == 0) & (mapped_km2 - known_km2 <= sliver_km2)
    is_whole = lacks_none & (np.abs(coverage - 1) <= _SHORE)
    total = shares @ np.nan_to_num(overlay.values)
    sure = np.where(is_whole, total, np.nan)
    is_half_known = known_km2 >= mapped_km2 / 2
    rough = np.where(is_half_known, shares @ _filled(overlay.values), np.nan)

    # A rate of the ground, such as a density, is weighted by area, and any other by residents.
    mean = _mean(overlap_km2, overlay.values)
    if overlay.people is not None:
        residents = sparse.csr_array(shares * overlay.people)
        is_of_people = ~names.map(is_of_ground).to_numpy(bool)
        is_inhabited = residents.sum(axis=1) > 0
        by_people = is_of_people & is_inhabited[:, None]
        mean = np.where(by_people, _mean(residents, overlay.values), mean)
    is_rate = np.array([kinds.get(name) == RATE for name in names])
    mean_if_half_covered = np.where(coverage >= 0.5, mean, np.nan)
    sure = np.where(is_rate, mean_if_half_covered, sure)
    rough = np.where(is_rate, mean, rough)

    carries = touches & np.array([kinds.get(name) in (COUNT, RATE) for name in names])
    return np.where(carries, sure, np.nan), np.where(carries, rough, np.nan)


def _by_homes(
    corpus: Corpus,
    layer: str,
    overlay: _Overlay,
    outlines: np.ndarray,
    layers: pd.Series,
    by_area: np.ndarray,
) -> np.ndarray:
    """Return one layer's values for the areas, with those of people placed where they live.

    ``outlines`` and ``layers`` are the areas' own.
    """
    zones = corpus.zones
    homes = corpus.whole.zone_homes
    if zones is None or homes is None:
        return by_area

    from placelore.spatial.join import points_in

    # The overlay's first regions are the layer's zones. Those without homes stay shared by area.
    of_zones = homes.shares[np.flatnonzero(zones.table["layer"] == layer)]
    of_zones.resize((len(overlay.region_km2), len(homes.points)))
    has_homes = np.diff(of_zones.indptr) > 0
    if not has_homes.any():
        return by_area
    held = points_in(homes.points["lat"], homes.points["lon"], outlines, layers)
    shares = sparse.csr_array((of_zones @ held).T) + scaled(overlay.shares, columns=~has_homes)

    names = zones.attributes.columns
    kinds = kinds_of(zones)
    people = _filled(overlay.values)[:, names.get_loc(population_of(kinds))]
    totals = shares @ np.nan_to_num(overlay.values)
    means = _mean(sparse.csr_array(shares * people), overlay.values)
    by_homes = np.where([kinds.get(name) == COUNT for name in names], totals, means)
    is_of_people = np.array([is_at_home(name) and not is_of_ground(name) for name in names])
    return np.where(is_of_people & ~np.isnan(by_homes), by_homes, by_area)


def _mean(weights: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """Weighted means of the known values; NaN where those have under half of the weight."""
    known = weights @ ~np.isnan(values)
    enough = (known > 0) & (known >= weights.sum(axis=1)[:, None] / 2)
    return weights @ np.nan_to_num(values) / np.where(enough, known, np.nan)
