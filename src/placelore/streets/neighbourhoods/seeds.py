"""What the neighbourhoods start from: the extract's boundaries, its quarters, and made-up spots.

A *boundary* is a named polygon. If it is fine enough it is a neighbourhood as it stands, and is
then *exact*. Otherwise it only keeps those inside it from those outside. A *seed* is the point
that a neighbourhood grows from.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from placelore.streets.kinds import BOROUGH_LEVEL
from placelore.streets.neighbourhoods.ground import Ground
from placelore.streets.neighbourhoods.plane import smallest_holding


class _Standing(NamedTuple):
    lead_km: float  # The start that it has over its neighbours.
    reach_km: float  # Ground that lies further from it than this needs another name.


# The values of OpenStreetMap's place, the weightier first. The point of a town or a borough
# marks only its middle.
_STANDINGS = {
    "suburb": _Standing(0.2, 1.9),
    "village": _Standing(0.2, 1.7),
    "town": _Standing(0.2, 1.2),
    "quarter": _Standing(0.1, 1.2),
    "city": _Standing(0.1, 0.9),
    "borough": _Standing(0.0, 1.2),
    "neighbourhood": _Standing(0.0, 0.9),
    "hamlet": _Standing(0.0, 0.9),
}
PLACES = list(_STANDINGS)
TOWNS = ["city", "town"]
_MIDDLES = [*TOWNS, "borough"]
PARKLAND = "parkland"  # The ``place`` of a large park, campus, port or airport.
LOCALITY = "locality"  # That of an estate or a named spot, which only lends its name.

MUNICIPAL_LEVEL = 8  # A boundary of a lower admin_level is wider than a town.
# What an admin_level means differs by country, so below ``BOROUGH_LEVEL`` size decides.
_FINE_KM2 = 3.0  # A neighbourhood's boundary with no more built-up ground is never divided.
_LARGEST_QUARTER_KM2 = 10.0  # Nor is a part of a town up to this size, if it has no quarters.
_LARGEST_TOWN_KM2 = 4.0  # Nor is a whole town up to this one.

# An area is worth having with this many places, or this much ground, or with shares of both.
_USEFUL_PLACES = 10
_USEFUL_KM2 = 0.8
_USEFUL_NAMELESS_KM2 = 2.0
_SMALLEST_KM2 = 0.03
_SMALLEST_OUTLINE_KM2 = 0.25  # A smaller outline that is not official marks only a quarter's core.
_OFFICIAL_SHARE = 0.1  # An administrative area needs only this share of that.

_SNAP_KM = 0.4  # A quarter's point may lie this far from the ground that it names.
_SAME_NAME_KM = 2.0
_MIDDLE_KM = 0.35  # A quarter this near the middle of a town is its centre.
_SPACING_KM = 1.3  # Of the seeds that are made up.
_SMALLEST_GAP_KM2 = 0.9
_SETTLING_PASSES = 8
_NEAREST_SEEDS = 4
_APART_KM = 1000.0  # A third coordinate sets the samples of different groups this far apart.


class Seeds(NamedTuple):
    """The seeds, and the boundaries that are respected.

    Attributes:
        table: ``name, x, y, lead_km, boundary, exact``, the weightier first. A made-up seed has no
            name. ``boundary`` is the row of the smallest that holds it, or -1.
        boundaries: ``name, place, level, shape, exact, whole``. A whole one is a neighbourhood
            with all its land, whether that is built up or not.
    """

    table: pd.DataFrame
    boundaries: pd.DataFrame


def usefulness(places: np.ndarray, km2: np.ndarray, has_name: np.ndarray) -> np.ndarray:
    """Measure some areas by their places and their ground. From 1 up, one is worth having."""
    useful_km2 = np.where(has_name, _USEFUL_KM2, _USEFUL_NAMELESS_KM2)
    return np.where(km2 >= _SMALLEST_KM2, places / _USEFUL_PLACES + km2 / useful_km2, 0)


def chosen(settlements: pd.DataFrame, ground: Ground, places: np.ndarray) -> Seeds:
    """Choose the seeds.

    Args:
        settlements: The ``name, place, level, shape`` of the named points and polygons.
        ground: What is built up.
        places: The (x, y) of the public places.
    """
    is_point = shapely.get_dimensions(settlements["shape"].to_numpy()) == 0
    quarters = _quarters(settlements[is_point & settlements["place"].isin(PLACES)], ground.samples)
    outlined = _without_claimed_parkland(settlements[~is_point], quarters)
    finest_last = outlined.sort_values("level", kind="stable")
    boundaries = _measured(finest_last, ground.samples, places)
    # A quarter's own polygon counts as a point if it is too small to stand by itself.
    is_small = shapely.area(boundaries["shape"].to_numpy()) < _SMALLEST_OUTLINE_KM2
    is_minor = (boundaries["level"] == 0) & (is_small | (boundaries["usefulness"] < 1))
    is_minor |= _are_neighbourhoods(boundaries) & (boundaries["usefulness"] < _OFFICIAL_SHARE)
    outgrown = boundaries[is_minor & boundaries["place"].isin(PLACES)]
    quarters = _without_repeats(pd.concat([quarters, _quarters(outgrown, ground.samples)]))
    boundaries = _measured(boundaries[~is_minor], ground.samples, places)

    outlines = boundaries["shape"].to_numpy()
    boundaries["has_namesake"] = _have_smaller_namesakes(boundaries)
    quarters["boundary"] = smallest_holding(outlines, _points(quarters))
    boundaries = _judged(boundaries, quarters)
    samples = ground.samples.assign(boundary=smallest_holding(outlines, _points(ground.samples)))
    exact_rows = boundaries.index[boundaries["exact"]]

    quarters = quarters[~quarters["boundary"].isin(exact_rows)]
    named = pd.concat([_of_boundaries(boundaries, samples, quarters), quarters])
    named = _without_repeats(named, is_kept=named["boundary"].isin(exact_rows).to_numpy())
    standings = pd.DataFrame(_STANDINGS.values(), index=PLACES)
    named = named.join(standings, on="place")
    named["name"] = named["name"].mask(named["place"] == "city", named["name"] + " centre")

    free = samples[~samples["boundary"].isin(exact_rows)]
    made_up = _made_up(free, named[~named["boundary"].isin(exact_rows)], ground.outlines)
    table = pd.concat([named, made_up.assign(name="", lead_km=0.0)], ignore_index=True)
    table["exact"] = table["boundary"].isin(exact_rows)
    return Seeds(table[["name", "x", "y", "lead_km", "boundary", "exact"]], boundaries)


def _points(table: pd.DataFrame) -> np.ndarray:
    return table[["x", "y"]].to_numpy(float)


def _quarters(settlements: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    """Return the ``name, place, x, y`` of those that lie on or beside the built-up ground."""
    points = shapely.get_coordinates(shapely.centroid(settlements["shape"].to_numpy()))
    km, nearest = KDTree(_points(samples)).query(points)
    spacing_km = np.sqrt(samples["km2"].max())
    is_off_ground = km > spacing_km
    points[is_off_ground] = _points(samples)[nearest[is_off_ground]]
    x, y = points.T
    table = settlements[["name", "place"]].assign(x=x, y=y)
    table = table[km <= _SNAP_KM + spacing_km]

    is_middle = table["place"].isin(_MIDDLES).to_numpy()
    km_to_quarter, _ = KDTree(_points(table[~is_middle])).query(_points(table))
    table = table[~is_middle | (km_to_quarter > _MIDDLE_KM)]
    # The point of a city that has named all its parts is often just its city hall.
    km_to_suburb, _ = KDTree(_points(table[table["place"] == "suburb"])).query(_points(table))
    table = table[(table["place"] != "city") | (km_to_suburb > _SPACING_KM)]
    weight = table["place"].map(PLACES.index)
    return table.assign(weight=weight).sort_values(["weight", "name", "x", "y"])


def _without_claimed_parkland(boundaries: pd.DataFrame, quarters: pd.DataFrame) -> pd.DataFrame:
    """Drop the parkland that holds a quarter, or that lies in a neighbourhood's own boundary."""
    shapes = boundaries["shape"].to_numpy()
    is_parkland = (boundaries["place"] == PARKLAND).to_numpy()
    parkland = shapes[is_parkland]
    middles = shapely.get_coordinates(shapely.point_on_surface(parkland))
    claimants = shapes[_are_neighbourhoods(boundaries).to_numpy() & ~is_parkland]
    has_quarter = np.isin(np.arange(len(parkland)), smallest_holding(parkland, _points(quarters)))
    is_claimed = is_parkland.copy()
    is_claimed[is_parkland] = has_quarter | (smallest_holding(claimants, middles) >= 0)
    return boundaries[~is_claimed]


def _are_neighbourhoods(boundaries: pd.DataFrame) -> pd.Series:
    """Say which boundaries are meant as neighbourhoods, whatever their size."""
    is_quarter = (boundaries["level"] == 0) & ~boundaries["place"].isin(_MIDDLES)
    return is_quarter | (boundaries["level"] > BOROUGH_LEVEL)


def _without_repeats(seeds: pd.DataFrame, is_kept: np.ndarray | None = None) -> pd.DataFrame:
    """Drop each seed that lies near an earlier one of its name, unless it must be kept."""
    numbers, _ = seeds["name"].factorize()
    points = np.column_stack([_points(seeds), numbers * _APART_KM])
    _, later = KDTree(points).query_pairs(_SAME_NAME_KM, output_type="ndarray").T
    is_repeat = np.isin(np.arange(len(seeds)), later)
    if is_kept is not None:
        is_repeat &= ~is_kept
    return seeds[~is_repeat].reset_index(drop=True)


def _measured(boundaries: pd.DataFrame, samples: pd.DataFrame, places: np.ndarray) -> pd.DataFrame:
    """Add each boundary's ``built_km2`` and ``usefulness``, less what smaller ones hold."""
    outlines = boundaries["shape"].to_numpy()
    bins = len(outlines) + 1
    built_km2 = np.bincount(smallest_holding(outlines, _points(samples)) + 1, samples["km2"], bins)
    place_counts = np.bincount(smallest_holding(outlines, places) + 1, minlength=bins)
    scores = place_counts / _USEFUL_PLACES + built_km2 / _USEFUL_KM2
    scores[built_km2 == 0] = 0
    return boundaries.assign(built_km2=built_km2[1:], usefulness=scores[1:]).reset_index(drop=True)


def _have_smaller_namesakes(boundaries: pd.DataFrame) -> np.ndarray:
    """Say which boundaries leave their name to a smaller one in them, as a town to its centre."""
    shapes = boundaries["shape"].to_numpy()
    inner, outer = shapely.STRtree(shapes).query(shapely.point_on_surface(shapes), "intersects")
    names = boundaries["name"].to_numpy(object)
    is_smaller = shapely.area(shapes[inner]) < shapely.area(shapes[outer])
    has_ground = boundaries["usefulness"].to_numpy()[inner] >= _OFFICIAL_SHARE
    is_namesake = (names[inner] == names[outer]) & is_smaller & has_ground
    return np.isin(np.arange(len(shapes)), outer[is_namesake])


def _judged(boundaries: pd.DataFrame, quarters: pd.DataFrame) -> pd.DataFrame:
    """Add which boundaries are ``exact``, and which of those are ``whole``."""
    is_other = quarters["boundary"].map(boundaries["name"]) != quarters["name"]
    inner = quarters["boundary"][is_other].value_counts().reindex(boundaries.index, fill_value=0)
    km2 = boundaries["built_km2"]
    is_neighbourhood = _are_neighbourhoods(boundaries)
    is_part_of_town = is_neighbourhood | (boundaries["level"] == BOROUGH_LEVEL)

    is_fine = is_neighbourhood & (km2 <= _FINE_KM2)
    has_no_parts = (inner == 0) | (is_neighbourhood & (inner == 1))
    largest_km2 = np.where(is_part_of_town, _LARGEST_QUARTER_KM2, _LARGEST_TOWN_KM2)
    is_exact = is_fine | (has_no_parts & (km2 <= largest_km2))
    is_exact &= is_neighbourhood | (boundaries["usefulness"] >= 1)
    is_exact &= ~boundaries["has_namesake"]
    is_compact = shapely.area(boundaries["shape"].to_numpy()) <= _LARGEST_QUARTER_KM2
    return boundaries.assign(exact=is_exact, whole=is_exact & is_neighbourhood & is_compact)


def _of_boundaries(
    boundaries: pd.DataFrame, samples: pd.DataFrame, quarters: pd.DataFrame
) -> pd.DataFrame:
    """Make a seed in the middle of each exact boundary, and of each part of town without one."""
    has_quarter = boundaries.index.isin(quarters["boundary"])
    is_part_of_town = (boundaries["level"] >= BOROUGH_LEVEL) | (boundaries["level"] == 0)
    needs_seed = boundaries["exact"] | (
        is_part_of_town & ~has_quarter & ~boundaries["has_namesake"]
    )
    inside = samples[samples["boundary"].isin(boundaries.index[needs_seed])]
    middles = _medoids(inside, inside["boundary"].to_numpy())
    names = boundaries["name"].to_numpy(object)[middles["boundary"]]
    return middles.assign(name=names, place="suburb")


def _medoids(samples: pd.DataFrame, groups: np.ndarray) -> pd.DataFrame:
    """Return the sample nearest the middle of each group."""
    middles = samples[["x", "y"]].groupby(groups).transform("mean")
    km = np.hypot(samples["x"] - middles["x"], samples["y"] - middles["y"])
    return samples.loc[km.groupby(groups).idxmin()]


def _made_up(samples: pd.DataFrame, named: pd.DataFrame, outlines: np.ndarray) -> pd.DataFrame:
    """Spread seeds evenly over the ground that no named seed reaches, by Lloyd's algorithm.

    A seed reaches only its *group*: the ground that is in one piece with it, and in its boundary.
    """
    both = pd.concat([samples, named])[["x", "y", "boundary"]]
    both["piece"] = smallest_holding(outlines, _points(both))
    groups = both.groupby(["boundary", "piece"]).ngroup().to_numpy()
    points = np.column_stack([_points(both), groups * _APART_KM])
    sample_points, seed_points = np.split(points, [len(samples)])

    reaches = np.append(named["reach_km"], 0)
    tree = KDTree(seed_points)
    km, nearest = tree.query(sample_points, _NEAREST_SEEDS, distance_upper_bound=reaches.max())
    is_gap = (km > reaches[nearest]).all(axis=1)
    gaps = samples[is_gap].assign(apart=sample_points[is_gap, -1])
    gaps["is_nameless"] = ~gaps["apart"].isin(seed_points[:, -1])
    axes = ["x", "y", "apart"]

    squares = np.floor(gaps[axes] / _SPACING_KM)
    cluster = squares.groupby(axes).ngroup().to_numpy()
    # Small clusters go a few at a time, so that those which are left can take their ground.
    for least_km2 in np.linspace(0, _SMALLEST_GAP_KM2, _SETTLING_PASSES):
        by_cluster = gaps.groupby(cluster)
        centres = by_cluster[[*axes, "is_nameless"]].mean().assign(km2=by_cluster["km2"].sum())
        centres = centres.drop(-1, errors="ignore").sort_values("km2", kind="stable")
        is_last_hope = ~centres.duplicated("apart", keep="last") & (centres["is_nameless"] > 0)
        centres = centres[(centres["km2"] >= least_km2) | is_last_hope]
        tree = KDTree(centres[axes].to_numpy(float))
        km, nearest = tree.query(gaps[axes].to_numpy(float), distance_upper_bound=_SPACING_KM)
        cluster = np.where(np.isfinite(km), nearest, -1)
    return _medoids(gaps[cluster >= 0], cluster[cluster >= 0])
