"""How the zones' attributes carry over to any other area: areal interpolation.

A count is shared out by area. A rate is a mean, weighted by people where the atlas has their
number. An attribute of unknown kind stays in the regions that it was given for.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.attribute_kinds import kinds_of, population_of
from placelore.atlas.corpus.corpus import GRID_LAYER, Corpus
from placelore.atlas.corpus.zones import Zones, finest_first
from placelore.inputs.parsing.quantities import COUNT, RATE, is_of_ground
from placelore.linalg import row_numbers, with_values

_SLIVER = 0.02  # A share of an area that is no more than the play in two drawings of one border.
_SHORE = 0.05  # The same for a whole outline, of which one drawing may hold a strip of water.
_LEAST_BLOCKS = 0.4  # Blocks that are drawn without their streets hold at least this of the ground.
_HALF_A_STREET_M = 25
_SAME = 1e-4  # Polygons that differ by less than this share are one region.


class Carried(NamedTuple):
    """Areas × attributes, NaN where unknown."""

    values: pd.DataFrame  # What users are shown: no total that lacks a part.
    estimates: pd.DataFrame  # What features are made of: the same, with such totals filled out.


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
        values = _own(zones, shares, area_km2)
        estimates = values.copy()
        people = _people(corpus, zones, kinds)
        for layer in finest_first(zones.table[zones.attributes.notna().any(axis="columns")]):
            overlay = _overlay(corpus, zones, layer, shares, polygons, people)
            outlines = corpus.geometries if polygons is None else polygons
            blocks = corpus.geometries[(corpus.regions["layer"] == layer).to_numpy()]
            coverage = _coverage(overlay, areas, outlines, blocks)
            sure, rough = _from_layer(overlay, areas, coverage, names, kinds)
            values = np.where(np.isnan(values), sure, values)
            estimates = np.where(np.isnan(estimates), rough, estimates)
        estimates = np.where(np.isnan(values), estimates, values)
    return Carried(pd.DataFrame(values, columns=names), pd.DataFrame(estimates, columns=names))


def _own(zones: Zones, shares: sparse.csr_array, area_km2: np.ndarray) -> np.ndarray:
    """The values of the areas that are zones, or have a zone's very outline."""
    given = zones.attributes.to_numpy(np.float64)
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
    given = zones.table["layer"][~np.isnan(people)]
    among = zones.shares[pd.Index(corpus.regions["id"]).get_indexer(zones.table["id"])]
    found = people
    for layer in finest_first(zones.table.loc[given.index]):
        usable = (zones.table["layer"] == layer).to_numpy() & ~np.isnan(people)
        total = among @ np.where(usable, people, 0)
        found = np.where(np.isnan(found) & (among @ usable > 0), total, found)
    return found


def _overlay(
    corpus: Corpus,
    zones: Zones,
    layer: str,
    shares: sparse.csr_array,
    polygons: np.ndarray | None,
    people: np.ndarray | None,
) -> _Overlay:
    columns = np.flatnonzero(zones.table["layer"] == layer)
    parts = sparse.csr_array(shares[:, columns], dtype=np.float64)
    region_km2 = zones.table["area_km2"].to_numpy()[columns]
    values = zones.attributes.to_numpy(np.float64)[columns]

    # The layer's regions that no table has a row for are no zones, and must count as blanks.
    in_layer = (corpus.regions["layer"] == layer).to_numpy()
    absent = np.flatnonzero(in_layer & ~corpus.regions["id"].isin(zones.table["id"]))
    reached = np.diff(parts.indptr) > 0
    asked = np.flatnonzero(reached & ~in_layer if polygons is None else reached)
    if not len(asked):
        absent = absent[:0]
    if len(absent):
        from placelore.spatial.adjacency import overlap_shares

        outlines = corpus.geometries if polygons is None else polygons
        found = overlap_shares(corpus.geometries[absent], outlines[asked]).tocoo()
        shape = (parts.shape[0], len(absent))
        more = sparse.csr_array((found.data, (asked[found.col], found.row)), shape)
        parts = sparse.hstack([parts, more], format="csr")
        region_km2 = np.append(region_km2, corpus.regions["area_km2"].to_numpy()[absent])
        values = np.vstack([values, np.full((len(absent), values.shape[1]), np.nan)])
    if people is not None:
        people = np.append(people[columns], np.full(len(absent), np.nan))
        people = None if np.isnan(people).all() else _filled(people[:, None])[:, 0]
    return _Overlay(parts, region_km2, values, people)


def _filled(values: np.ndarray) -> np.ndarray:
    """A blank is unknown, not empty, so it stands in as its column's median."""
    table = pd.DataFrame(values)
    return table.fillna(table.median()).fillna(0).to_numpy()


def _coverage(
    overlay: _Overlay, areas: pd.DataFrame, outlines: np.ndarray, blocks: np.ndarray
) -> np.ndarray:
    """A column with the share of each area that a layer speaks for. ``blocks`` are its polygons."""
    mapped_km2 = overlay.shares @ overlay.region_km2
    coverage = mapped_km2 / np.maximum(areas["area_km2"].to_numpy(), 1e-12)
    if "layer" not in areas:  # The surroundings of points are given only estimates.
        return coverage[:, None]

    # A grid's cell on the layer's edge holds what lies inside, so that a grid keeps the totals. Any
    # other area that reaches beyond the layer has ground of which nothing is known.
    is_cell = (areas["layer"] == GRID_LAYER).to_numpy()
    coverage = np.where(is_cell, np.maximum(coverage, 1), coverage)

    # The streets between blocks are no such ground.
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
    ground = sparse.csr_array(shares * overlay.region_km2)
    mapped_km2 = ground.sum(axis=1)[:, None]
    known_km2 = ground @ known
    touches = (known_km2 > _SLIVER * area_km2) | (shares @ known > 0.5)

    # A total is whole if the regions that lack the count only graze the area.
    inside = with_values(shares, lambda share: (share > _SLIVER).astype(np.float64))
    lacks_none = (inside @ ~known == 0) & (mapped_km2 - known_km2 <= _SLIVER * area_km2)
    is_whole = lacks_none & (np.abs(coverage - 1) <= _SHORE)
    total = shares @ np.nan_to_num(overlay.values)
    sure = np.where(is_whole, total, np.nan)
    rough = np.where(known_km2 >= mapped_km2 / 2, shares @ _filled(overlay.values), np.nan)

    mean = _mean(ground, overlay.values)
    if overlay.people is not None:
        residents = sparse.csr_array(shares * overlay.people)
        by_people = ~names.map(is_of_ground).to_numpy(bool) & (residents.sum(axis=1) > 0)[:, None]
        mean = np.where(by_people, _mean(residents, overlay.values), mean)
    is_rate = np.array([kinds.get(name) == RATE for name in names])
    sure = np.where(is_rate, np.where(coverage >= 0.5, mean, np.nan), sure)
    rough = np.where(is_rate, mean, rough)

    carries = touches & np.array([kinds.get(name) in (COUNT, RATE) for name in names])
    return np.where(carries, sure, np.nan), np.where(carries, rough, np.nan)


def _mean(weights: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """Weighted means of the known values; NaN where those have under half of the weight."""
    known = weights @ ~np.isnan(values)
    enough = (known > 0) & (known >= weights.sum(axis=1)[:, None] / 2)
    return weights @ np.nan_to_num(values) / np.where(enough, known, np.nan)
