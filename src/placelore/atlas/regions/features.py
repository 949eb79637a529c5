"""The views and amounts of an area that its features are learnt from.

``projection`` says what those are. The names of the views, and the order of all columns, are part
of a saved projection.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.regions.aggregation import Aggregation
from placelore.atlas.regions.measures import TRIP_VOLUMES, Measures
from placelore.atlas.regions.projection import Block
from placelore.linalg import unit
from placelore.settings import number
from placelore.storage import saved

# These are added before a logarithm is taken.
_PRIOR_CELLS = 0.3
_LEAST_TRIP_KM = 0.1
# The weights of the blocks of amounts.
_TOTALS_WEIGHT = 1 / 2
_DETAILS_WEIGHT = 1 / 3


@saved("atlas.view_settings", renamed={"chatter_view": "text_volume_view"})
class ViewSettings:
    """How much each view counts in the distance between two areas, on which their features rest.

    Attributes:
        density_view: The weight of the density of places and texts round an area.
        text_volume_view: The weight of how much is written there, for its number of places.
        kinds_view: The weight of its mix of the built-in kinds of place.
        labels_view: The weight of its mix of the places' own categories. It counts once for the
            near surroundings, and once for the wider ones.
        words_view: The weight of its words.
        hours_view: The weight of the hours at which its texts are written.
        attributes_view: The weight of its attributes.
        trips_view: The weight of the volume, balance and length of its trips, and again of their
            hours.
        partners_view: The weight of where its trips go to and come from.
        streets_view: The weight of its streets and land use.
        edges_view: The weight of what visits and extra edges say of it.
        words_power: In an area's words, a place or a cell counts as its length to this power.
        labels: How many of the places' own categories count, the commonest first.
        near: The share of each of ``scales_km`` in the near surroundings, which have a long tail.
        far: The share of each of ``scales_km`` in the wider surroundings.
    """

    density_view: float = number(0.5, 0, 100)
    text_volume_view: float = number(0.6, 0, 100)
    kinds_view: float = number(0.3, 0, 100)
    labels_view: float = number(0.7, 0, 100)
    words_view: float = number(1.6, 0, 100)
    hours_view: float = number(0.4, 0, 100)
    attributes_view: float = number(1.0, 0, 100)
    trips_view: float = number(1.0, 0, 100)
    partners_view: float = number(1.5, 0, 100)
    streets_view: float = number(1.0, 0, 100)
    edges_view: float = number(1.0, 0, 100)
    words_power: float = number(0.7, 0, 1)
    labels: int = number(256, 0, 4096)
    near: tuple[float, ...] = (0.85, 0.14, 0.003, 0.0)
    far: tuple[float, ...] = (0.0, 1.0, 0.15, 0.0)


@dataclass(frozen=True)
class Contents:
    """What each document adds to an area. Every field has a row for each document.

    Attributes:
        amounts: Its weight as a place, and as a cell of texts.
        activity: The root of its number of texts, and whether it has any.
        kinds: Its weighted score for each kind.
        categories: Its weighted score for each built-in category.
        labels: Which of the places' own categories it has.
        words: How its vector differs from the usual one, with local names damped.
        hours: Its weight, shared out among the parts of the week by its texts.
    """

    amounts: np.ndarray
    activity: np.ndarray
    kinds: sparse.csr_array
    categories: sparse.csr_array
    labels: sparse.csr_array
    words: np.ndarray
    hours: sparse.csr_array


def of_contents(
    sums: Aggregation, contents: Contents, scales_km: tuple[float, ...], settings: ViewSettings
) -> dict[str, Block]:
    """Return the views of the places and texts in each area and round it.

    They are shares and densities, so an area's size only blurs them.
    """

    def blended(values: np.ndarray | sparse.csr_array, shares: tuple[float, ...]) -> np.ndarray:
        """Sum the values inside each area, and add a share of each scale's surroundings."""
        total = sums.inside(values)
        for km, share in zip(scales_km, shares, strict=True):
            if share:
                total = total + share * (sums.around(km) @ values)
        return total

    def near(values: np.ndarray | sparse.csr_array) -> np.ndarray:
        return blended(values, settings.near)

    def far(values: np.ndarray | sparse.csr_array) -> np.ndarray:
        return blended(values, settings.far)

    text_volume = np.column_stack(
        [
            _log_texts_per_place(near(contents.amounts)),
            _log_texts_per_place(far(contents.amounts)),
            _log_texts_per_cell(near(contents.activity)),
        ]
    )
    density = _density(sums, contents.amounts, scales_km)
    return {
        "density": Block(density, settings.density_view, own_units=True),
        # Saved projections know the view of text volume by this key.
        "chatter": Block(text_volume, settings.text_volume_view, own_units=True),
        "kinds": Block(_root_shares(near(contents.kinds)), settings.kinds_view),
        "labels": Block(_root_shares(near(contents.labels)), settings.labels_view),
        "far labels": Block(_root_shares(far(contents.labels)), settings.labels_view),
        "words": Block(unit(near(contents.words)), settings.words_view),
        "hours": Block(_hour_shares(far(contents.hours)), settings.hours_view),
    }


def _density(sums: Aggregation, amounts: np.ndarray, scales_km: tuple[float, ...]) -> np.ndarray:
    """For each scale: the logarithms of the places and of the texts, and the root of their sum."""
    by_scale = [sums.around(km) @ amounts for km in scales_km]
    logarithms = [np.log1p(around) for around in by_scale]
    roots = [np.sqrt(around.sum(axis=1)) for around in by_scale]
    return np.column_stack(logarithms + roots)


def _log_texts_per_place(amounts: np.ndarray) -> np.ndarray:
    log_places, log_texts = np.log1p(amounts).T
    return log_texts - log_places


def _log_texts_per_cell(activity: np.ndarray) -> np.ndarray:
    root_texts, cells = activity.T
    return np.log((root_texts + 1) / (cells + _PRIOR_CELLS))


def _root_shares(counts: np.ndarray) -> np.ndarray:
    """Return the roots of each row's shares, in which rare and common columns are as noisy."""
    totals = counts.sum(axis=1, keepdims=True)
    return np.sqrt(counts / (totals + 1))


def _hour_shares(hours: np.ndarray) -> np.ndarray:
    """Return each row's shares, or NaN where the texts with a time weigh no more than one place."""
    totals = hours.sum(axis=1, keepdims=True)
    return hours / np.where(totals > 1, totals, np.nan)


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
        "trips": Block(levels, settings.trips_view, own_units=True),
        "rhythm": Block(measures.rhythm.to_numpy(np.float64), settings.trips_view),
        "partners": Block(np.where(has_partners, partners, np.nan), settings.partners_view),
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
        "roots": Block(np.sqrt(totals), _TOTALS_WEIGHT, own_units=True, plain=True),
        "counts": Block(np.sqrt(counts), _DETAILS_WEIGHT),
        "possible counts": Block(np.sqrt(possible.to_numpy(np.float64)), _DETAILS_WEIGHT),
        "categories": Block(np.sqrt(categories), _DETAILS_WEIGHT, plain=True),
    }
