"""The features that depend on the place alone.

A *visit* here is a pair of a user and a place, however often they went. A small number that is
added before a logarithm is taken only sets how low the feature goes for 0.

A saved ranker has learnt the features as they are. To change a constant here is to change what
saved guides are told, so a changed feature needs a new name.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.guide.data.geography import cubes, nearest
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.spatial.sphere import EARTH_RADIUS_KM

Columns = dict[str, np.ndarray]

_AREAS_KM = (1, 4, 40)  # The sides of a block, a district and a city.
# One of the nearest visited places weighs the root of its number of visitors. One of the nearest
# places of any sort weighs this.
_ANY_NEIGHBOUR = 0.5
_FURTHEST_KM = 1000
# For each of these features, a visit counts exp(−this number × its age / a typical age).
_FADING = {"times.season": 3, "times.lately": 12}


@dataclass(frozen=True)
class Surroundings:
    """Each place's nearest places, and its cell in grids of three sizes.

    They are found once, and serve each part of the log that training holds out. The first
    ``settings.nearby`` neighbours are places with visits, since a catalogue may hold a hundred
    times as many without. The few after them are the nearest of all places.

    Attributes:
        nearest: The neighbours, as places × neighbours.
        km: How far away each of those is.
        cells: For each size of grid, the number of each place's cell.
    """

    nearest: np.ndarray
    km: np.ndarray
    cells: list[np.ndarray]


def surroundings(data: Interactions, settings: TwoStageSettings) -> Surroundings | None:
    """Find each place's surroundings. Return None if no place has coordinates."""
    if not data.places.located.any():
        return None
    points = data.places.points
    visited, visited_km = nearest(points, settings.nearby, data.visitors > 0)
    any_kind, any_kind_km = nearest(points, max(settings.nearby // 4, 2))
    return Surroundings(
        nearest=np.hstack([visited, any_kind]),
        km=np.hstack([visited_km, any_kind_km]),
        cells=[pd.factorize(cubes(points, side))[0] for side in _AREAS_KM],
    )


class DescribedPlaces(NamedTuple):
    """The fields of ``Sources`` that have the same names, and its ``place_features``."""

    nearby: np.ndarray | None
    nearby_weights: np.ndarray | None
    features: pd.DataFrame


def place_features(
    data: Interactions,
    links: Rows,
    weights: np.ndarray,
    around: Surroundings | None,
    settings: TwoStageSettings,
) -> DescribedPlaces:
    """Work out each place's features, and weigh its neighbours.

    Args:
        data: The log.
        links: The places that are most visited with each place, strongest first.
        weights: The weight of each of those links.
        around: The places' surroundings, or None if they have no coordinates.
        settings: The method's settings.
    """
    columns = _visitors_and_links(data, links, weights)
    if data.ages is not None:
        columns |= _freshness(data, data.ages)

    nearby = None
    nearby_weights = None
    if around is not None:
        nearby = around.nearest
        closeness = 1 / (1 + around.km / np.float32(settings.nearby_km))
        their_visitors = data.visitors.astype(np.float32)[nearby]
        is_visited = np.arange(nearby.shape[1]) < settings.nearby
        appeal = np.where(is_visited, np.sqrt(their_visitors), np.float32(_ANY_NEIGHBOUR))
        nearby_weights = closeness * appeal

        # How far it is to the last visited neighbour, and to the second of any kind.
        columns["near.sparse"] = _log_km(around.km[:, settings.nearby - 1])
        columns["near.alone"] = _log_km(around.km[:, settings.nearby + 1])
        # How many people go to the visited neighbours, and how far this place's visitors come.
        visitors_nearby = np.where(is_visited, their_visitors * closeness, 0)
        columns["near.bustle"] = np.log1p(visitors_nearby.sum(axis=1))
        columns["near.draw"] = _mean(data, _journeys(data))
        for km, cells in zip(_AREAS_KM, around.cells, strict=True):
            cell_visitors = np.bincount(cells, data.visitors)
            columns[f"near.visits_{km}km"] = np.log1p(cell_visitors)[cells]
        columns |= _locals_and_tourists(data, around.cells[-1])

    if len(data.places.category_names):
        columns |= _category_popularity(data)
    return DescribedPlaces(nearby, nearby_weights, pd.DataFrame(columns, dtype=np.float32))


def _visitors_and_links(data: Interactions, links: Rows, weights: np.ndarray) -> Columns:
    """How many people go to a place, what they are like, and how strongly it is linked."""
    users = data.visits.owners()
    place_counts = data.visits.lengths()[users]
    friend_counts = data.friends.lengths()[users]
    graph = links.matrix(data.n_places, weights)
    # The appended 0 is there for last places without links, whose offsets lie past the end.
    first_weights = np.append(weights, 0)[links.offsets[:-1]]
    strongest = np.where(links.lengths() > 0, first_weights, 0)
    return {
        "place.visitors": np.log1p(data.visitors.astype(float)),
        # The visitors again, of whom those with few places count for more.
        "place.light": np.log(_total(data, 20 / (place_counts + 5)) + 0.1),
        "worth.left_out": ~data.places.recommendable,
        "peers.busy": _mean(data, np.log1p(place_counts)),
        "friends.sociable": _mean(data, np.log1p(friend_counts)),
        "alike.outward": np.log(graph.sum(axis=1) + 0.01),
        "alike.inward": np.log(graph.sum(axis=0) + 0.01),
        "alike.strongest": np.log(strongest + 0.001),
        "counts.loyalty": _mean(data, np.log(data.counts.clip(1))),
    }


def _log_km(km: np.ndarray) -> np.ndarray:
    return np.log(km.clip(max=_FURTHEST_KM) + 0.01)


def _total(data: Interactions, values: np.ndarray) -> np.ndarray:
    """The sum over each place's visits."""
    return np.bincount(data.visits.values, values, data.n_places)


def _mean(data: Interactions, values: np.ndarray) -> np.ndarray:
    """The mean over each place's visits, shrunk toward that of all visits."""
    return (_total(data, values) + values.mean()) / (data.visitors + 1.0)


def _freshness(data: Interactions, ages: np.ndarray) -> Columns:
    """How recent a place's visits are, against all visits."""
    ages = np.nan_to_num(ages, nan=np.nanmax(ages))
    typical = np.quantile(ages, 0.75) + 1e-3
    columns = {}
    for name, pace in _FADING.items():
        fresh = np.exp(-pace * ages / typical)
        columns[name] = np.log(_mean(data, fresh / fresh.mean()))
    return columns


def _locals_and_tourists(data: Interactions, cities: np.ndarray) -> Columns:
    """How well a place's visitors know its city."""
    users = data.visits.owners()
    city_of_visit = cities[data.visits.values]
    keys = users * np.int64(data.n_places) + city_of_visit  # One for each user in each city.
    user_cities, _ = pd.factorize(keys)
    known = np.bincount(user_cities)[user_cities]  # The visitor's places in that city.
    local = known / data.visits.lengths()[users]  # The same as a share of all their places.
    return {
        "near.local_share": _mean(data, local),
        "near.locals": np.log(_total(data, local) + 0.3),
        "near.familiar": _mean(data, np.log(known)),
        "near.tourists": np.log(_total(data, 1 / known) + 0.03),
    }


def _category_popularity(data: Interactions) -> Columns:
    """The visitors of a typical place of the same categories, and their share of all visits."""
    visitors = data.visitors.astype(float)
    membership = data.places.categories.matrix(len(data.places.category_names))
    visits = membership.T @ visitors + 1
    sizes = membership.sum(axis=0) + 1
    categories_each = data.places.categories.lengths().clip(1)
    return {
        "category.visitors": membership @ np.log(visits / sizes) / categories_each,
        "category.share": membership @ np.log(visits / visitors.sum()) / categories_each,
    }


def _journeys(data: Interactions) -> np.ndarray:
    """The logarithm of how far each visit is from the centre of its user's visits."""
    weights = data.counts.clip(1) ** 0.5
    centres = data.visits.matrix(data.n_places, weights) @ data.places.points
    centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-12)
    lengths = data.visits.lengths()

    # Two unit vectors whose dot product is c lie √(2 − 2c) apart. An axis at a time saves memory.
    cosines = sum(
        centres[:, axis].repeat(lengths) * data.places.points[data.visits.values, axis]
        for axis in range(3)
    )
    chords = np.sqrt(np.maximum(2 - 2 * cosines, 0))
    return np.log1p(chords * EARTH_RADIUS_KM)
