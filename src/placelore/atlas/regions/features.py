"""The views, holdings and amounts of an area that its features are learnt from.

``projection`` says what those are. The names of the blocks, and the order of all columns, are part
of a saved projection.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.regions.aggregation import Aggregation
from placelore.atlas.regions.blocks import Block
from placelore.atlas.regions.measures import TRIP_VOLUMES, Measures
from placelore.linalg import unit
from placelore.settings import number
from placelore.storage import saved

KIND_WEIGHT = 0.4  # What a document adds to its broad kind, where a place adds 1 to its category.
_WORD_SCALES_KM = (0.3, 0.7, 2.0)
# These are added before a logarithm is taken.
_LEAST_TRIP_KM = 0.1
_LEAST_AREA_KM2 = 1e-6
_LEAST_LOG_RANGE = 0.2  # Sizes and densities that differ by less than this are much the same.
# The weights of the blocks of amounts.
_TOTALS_WEIGHT = 1 / 2
_DETAILS_WEIGHT = 1 / 3


@saved("atlas.view_settings")
class ViewSettings:
    """How much each view counts in the distance between two areas, on which their features rest.

    Attributes:
        density_view: The weight of an area's size, and of the density of places and texts round it.
        labels_view: The weight of the mix of categories and kinds round it. The atlas shares this
            out among its scales.
        words_view: The weight of the words round it.
        attributes_view: The weight of its attributes.
        trips_view: The weight of the volume, balance and length of its trips, and again of their
            hours.
        partners_view: The weight of where its trips go to and come from.
        streets_view: The weight of its streets and land use.
        edges_view: The weight of what visits and extra edges say of it.
        words_power: In an area's words, a place or a cell counts as its length to this power.
        labels: How many of the places' own categories count, the commonest first.
    """

    density_view: float = number(1.0, 0, 100)
    labels_view: float = number(2.3, 0, 100)
    words_view: float = number(1.0, 0, 100)
    attributes_view: float = number(1.0, 0, 100)
    trips_view: float = number(0.5, 0, 100)
    partners_view: float = number(1.5, 0, 100)
    streets_view: float = number(0.7, 0, 100)
    edges_view: float = number(1.0, 0, 100)
    words_power: float = number(0.7, 0, 1)
    labels: int = number(128, 0, 4096)


@dataclass(frozen=True)
class Contents:
    """What each document adds to an area. Every field has a row for each document.

    Attributes:
        amounts: Its weight as a place, and as a cell of texts.
        categories: Its weighted score for each built-in category.
        sorts: Which of the places' own categories it has, and then its weighted kinds.
        words: How its vector differs from the usual one, with local names damped.
    """

    amounts: np.ndarray
    categories: sparse.csr_array
    sorts: sparse.csr_array
    words: np.ndarray


def of_contents(
    sums: Aggregation,
    contents: Contents,
    scales_km: Sequence[float],
    scale_shares: Sequence[float],
    settings: ViewSettings,
) -> dict[str, Block]:
    """Return the views of the places and texts in each area and round it.

    Args:
        sums: The areas.
        contents: What their documents add.
        scales_km: The standard deviations of the surroundings.
        scale_shares: The share of each of those in the weight of the mix.
        settings: The views' weights.
    """
    densities = Block(
        _log_densities(sums, contents.amounts, scales_km),
        settings.density_view,
        own_units=True,
        plain=True,
        least_range=_LEAST_LOG_RANGE,
    )
    views = {"densities": densities}

    # What lies inside is added at every scale, so that a large area is not known by its middle.
    sorts_inside = sums.inside(contents.sorts)
    for km, share in zip(scales_km, scale_shares, strict=True):
        sorts = sorts_inside + sums.around(km) @ contents.sorts
        views[f"mix at {km:g} km"] = Block(_root_shares(sorts), settings.labels_view * share)

    words_inside = sums.inside(contents.words)
    for km in _WORD_SCALES_KM:
        words = unit(words_inside + sums.around(km) @ contents.words)
        views[f"words at {km:g} km"] = Block(words, settings.words_view / len(_WORD_SCALES_KM))
    return views


def _log_densities(
    sums: Aggregation, amounts: np.ndarray, scales_km: Sequence[float]
) -> np.ndarray:
    """The logarithms of the size, and of the places and texts: inside, for each km², and round."""
    area_km2 = sums.areas.table[["area_km2"]].to_numpy() + _LEAST_AREA_KM2
    inside = sums.inside(amounts)
    around = [sums.around(km) @ amounts for km in scales_km]
    densities = np.hstack([inside, inside / area_km2, *around])
    return np.hstack([np.log(area_km2), np.log1p(densities)])


def _root_shares(counts: np.ndarray) -> np.ndarray:
    """Return the roots of each row's shares, in which rare and common columns are as noisy."""
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / (totals + 1)
    return np.sqrt(shares, out=shares)


def of_measures(
    measures: Measures,
    possible_counts: list[str],
    area_km2: np.ndarray,
    partners: np.ndarray | None,
    settings: ViewSettings,
) -> dict[str, Block]:
    """Return the views of the areas' attributes, trips and streets, as far as they have any.

    Args:
        measures: The areas' numbers.
        possible_counts: The attributes of unknown kind whose values could be counts.
        area_km2: The size of each area.
        partners: Areas × dimensions: where their trips go. It is None without trips.
        settings: The views' weights.
    """
    area = np.maximum(area_km2, 1e-9)[:, None]
    views: dict[str, Block] = {}
    if len(measures.attributes.columns):
        views |= _of_attributes(measures, possible_counts, area, settings.attributes_view)
    if partners is not None:
        views |= _of_trips(measures, partners, area, settings)
    if len(measures.streets.columns):
        roots = np.sqrt(measures.streets.to_numpy(np.float64))
        views["streets"] = Block(roots, settings.streets_view, own_units=True)
    return views


def _of_attributes(
    measures: Measures, possible_counts: list[str], area_km2: np.ndarray, weight: float
) -> dict[str, Block]:
    """A count enters as a density, and as a share of all the counts.

    A possible count could as well be a rate. So it is not divided by the area, and has its shares
    apart.
    """
    counts = measures.counts
    possible = measures.attributes[possible_counts]
    levels = measures.attributes.copy()
    levels[counts.columns] = np.log1p(counts.to_numpy(np.float64) / area_km2)
    levels[possible_counts] = np.log1p(possible.to_numpy(np.float64))

    views = {"attributes": Block(levels.to_numpy(np.float64), weight, own_units=True)}
    column_weight = weight / len(levels.columns)
    views |= _mix_and_total("attribute", counts, area_km2, column_weight)
    if possible_counts:
        views |= _mix_and_total("possible count", possible, area_km2, column_weight)
    return views


def _mix_and_total(
    name: str, counts: pd.DataFrame, area_km2: np.ndarray, column_weight: float
) -> dict[str, Block]:
    """Return two views: each count's share of their total, and the total's density."""
    total = counts.sum(axis="columns", min_count=1).to_numpy(np.float64)[:, None]
    shares = counts.to_numpy(np.float64) / np.maximum(total, 1e-9)
    # One count, such as the population, is its own total. The more there are, the more these say.
    weight = column_weight * max(len(counts.columns) - 1, 0)
    return {
        f"{name} mix": Block(np.sqrt(shares), weight),
        f"{name} total": Block(np.log1p(total / area_km2), weight),
    }


def _of_trips(
    measures: Measures, partners: np.ndarray, area_km2: np.ndarray, settings: ViewSettings
) -> dict[str, Block]:
    trips = measures.trips
    log_density = np.log1p(trips[TRIP_VOLUMES].to_numpy() / area_km2)
    log_length = np.log(trips["trip km"] + _LEAST_TRIP_KM)
    levels = np.column_stack([log_density, trips["trip balance"], log_length])
    has_partners = partners.any(axis=1, keepdims=True)
    return {
        "trips": Block(levels, settings.trips_view, own_units=True, plain=True),
        "rhythm": Block(measures.rhythm.to_numpy(np.float64), settings.trips_view),
        "partners": Block(np.where(has_partners, partners, np.nan), settings.partners_view),
    }


def holdings(
    sums: Aggregation, contents: Contents, measures: Measures, possible_counts: list[str]
) -> dict[str, Block]:
    """Return the logarithms of how many the areas hold of each sort of place, and of each count."""
    counts = np.hstack([measures.counts, measures.attributes[possible_counts]], dtype=np.float64)
    return {
        "sorts held": Block(np.log1p(sums.inside(contents.sorts)), 1.0),
        "counts held": Block(np.log1p(counts), 1.0),
    }


def amounts(
    sums: Aggregation,
    contents: Contents,
    measures: Measures,
    possible_counts: list[str],
    edge_weights: np.ndarray,
) -> dict[str, Block]:
    """Return the areas' totals, and the roots of those, of each count and of each category.

    Args:
        sums: The areas.
        contents: What their documents add.
        measures: Their attributes and trips.
        possible_counts: The attributes of unknown kind whose values could be counts.
        edge_weights: Areas × columns: the weight of their extra edges. Without any it has no
            columns.
    """
    possible = measures.attributes[possible_counts].fillna(0)
    columns = [
        sums.areas.table["area_km2"],
        sums.inside(contents.amounts),
        measures.counts.sum(axis="columns"),
    ]
    if possible_counts:
        columns.append(possible.sum(axis="columns"))
    columns += [measures.trips.filter(TRIP_VOLUMES), edge_weights]
    totals = np.column_stack(columns).astype(np.float64)

    counts = np.nan_to_num(measures.counts.to_numpy(np.float64))
    categories = sums.inside(contents.categories)
    return {
        "totals": Block(totals, _TOTALS_WEIGHT, own_units=True),
        "roots": Block(np.sqrt(totals), _TOTALS_WEIGHT, own_units=True),
        "counts": Block(np.sqrt(counts), _DETAILS_WEIGHT),
        "possible counts": Block(np.sqrt(possible.to_numpy(np.float64)), _DETAILS_WEIGHT),
        "categories": Block(np.sqrt(categories), _DETAILS_WEIGHT),
    }
