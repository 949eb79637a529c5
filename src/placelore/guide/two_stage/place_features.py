"""The features that depend on the place alone.

A saved ranker has learnt them as they are, so their constants are part of their names' meaning.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from placelore.guide.data.geography import cubes, nearest
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.spatial.sphere import EARTH_RADIUS_KM

Columns = dict[str, np.ndarray]

_AREAS_KM = (1, 4, 40)  # The sides of a block, a district and a city.
_ANY_NEIGHBOUR = 0.5  # The weight of being next door, beside the root of a neighbour's visitors.
_FURTHEST_KM = 1000
_FADING = {"times.season": 3, "times.lately": 12}  # How fast a visit fades, against a typical age.


@dataclass(frozen=True)
class Surroundings:
    """Each place's nearest places, and its cell in grids of three sizes. Holdouts share these.

    The first ``settings.nearby`` are places with visits, since a catalogue may hold a hundred
    times as many without.
    """

    nearest: np.ndarray
    km: np.ndarray
    cells: list[np.ndarray]


def surroundings(data: Interactions, settings: TwoStageSettings) -> Surroundings | None:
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


def place_features(
    data: Interactions,
    links: Rows,
    weights: np.ndarray,
    around: Surroundings | None,
    settings: TwoStageSettings,
) -> tuple[np.ndarray | None, np.ndarray | None, pd.DataFrame]:
    """Each place's neighbours and their weights, and the features."""
    crowd = data.visitors.astype(float)
    users = data.visits.owners()
    lengths = data.visits.lengths()[users]
    graph = links.matrix(data.n_places, weights)
    strongest = np.where(links.lengths() > 0, np.append(weights, 0)[links.offsets[:-1]], 0)
    columns = {
        "place.visitors": np.log1p(crowd),
        "place.light": np.log(_total(data, 20 / (lengths + 5)) + 0.1),  # Visitors with few places.
        "worth.left_out": ~data.places.recommendable,
        "peers.busy": _mean(data, np.log1p(lengths)),
        "friends.sociable": _mean(data, np.log1p(data.friends.lengths())[users]),
        "alike.outward": np.log(graph.sum(axis=1) + 0.01),
        "alike.inward": np.log(graph.sum(axis=0) + 0.01),
        "alike.strongest": np.log(strongest + 0.001),
        "counts.loyalty": _mean(data, np.log(data.counts.clip(1))),
    }
    if data.ages is not None:
        columns |= _freshness(data, data.ages)

    nearby = None
    nearby_weights = None
    if around is not None:
        nearby = around.nearest
        closeness = 1 / (1 + around.km / np.float32(settings.nearby_km))
        their_visitors = crowd.astype(np.float32)[nearby]
        visited = np.arange(nearby.shape[1]) < settings.nearby
        pull = np.where(visited, np.sqrt(their_visitors), np.float32(_ANY_NEIGHBOUR))
        nearby_weights = closeness * pull
        # How far it is to the last visited neighbour, and to the second of any kind.
        for name, at in (("near.sparse", settings.nearby - 1), ("near.alone", settings.nearby + 1)):
            columns[name] = np.log(around.km[:, at].clip(max=_FURTHEST_KM) + 0.01)
        columns["near.bustle"] = np.log1p((their_visitors * closeness * visited).sum(axis=1))
        columns["near.draw"] = _mean(data, _journeys(data))
        for km, cells in zip(_AREAS_KM, around.cells, strict=True):
            columns[f"near.visits_{km}km"] = np.log1p(np.bincount(cells, crowd))[cells]
        columns |= _locals_and_tourists(data, around.cells[-1])
    if len(data.places.category_names):
        columns |= _category_popularity(data)
    return nearby, nearby_weights, pd.DataFrame(columns, dtype=np.float32)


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
    user_cities, _ = pd.factorize(users * np.int64(data.n_places) + cities[data.visits.values])
    known = np.bincount(user_cities)[user_cities]  # The visitor's places in that city.
    local = known / data.visits.lengths()[users]
    return {
        "near.local_share": _mean(data, local),
        "near.locals": np.log(_total(data, local) + 0.3),
        "near.familiar": _mean(data, np.log(known)),
        "near.tourists": np.log(_total(data, 1 / known) + 0.03),
    }


def _category_popularity(data: Interactions) -> Columns:
    """The visitors of a typical place of the same categories, and their share of all visits."""
    crowd = data.visitors.astype(float)
    membership = data.places.categories.matrix(len(data.places.category_names))
    visits = membership.T @ crowd + 1
    sizes = membership.sum(axis=0) + 1
    categories_each = data.places.categories.lengths().clip(1)
    return {
        "category.visitors": membership @ np.log(visits / sizes) / categories_each,
        "category.share": membership @ np.log(visits / crowd.sum()) / categories_each,
    }


def _journeys(data: Interactions) -> np.ndarray:
    """The logarithm of how far each visit is from the centre of its user's visits."""
    centres = data.visits.matrix(data.n_places, data.counts.clip(1) ** 0.5) @ data.places.points
    centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-12)
    lengths = data.visits.lengths()
    cosines = sum(
        centres[:, axis].repeat(lengths) * data.places.points[data.visits.values, axis]
        for axis in range(3)
    )
    chords = np.sqrt(np.maximum(2 - 2 * cosines, 0))
    return np.log1p(chords * EARTH_RADIUS_KM)
