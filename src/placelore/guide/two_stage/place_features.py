"""The features that depend on the place alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from placelore.guide.data.geography import cubes, nearest
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.spatial.sphere import EARTH_RADIUS_KM

_AREAS_KM = (1, 4, 40)  # The sides of a block, a district and a city.
_ANY_NEIGHBOUR = 0.5  # The weight of being next door, beside the root of a neighbour's visitors.


@dataclass(frozen=True)
class Surroundings:
    """Each place's nearest places with their distances, and its cell in grids of three sizes. Holdouts share these.

    The first ``settings.nearby`` are places with visits, since a catalogue may hold a hundred times as many without.
    """

    nearest: np.ndarray
    km: np.ndarray
    cells: list[np.ndarray]


def surroundings(data: Interactions, settings: TwoStageSettings) -> Surroundings | None:
    if not data.places.located.any():
        return None
    points = data.places.points
    found = (
        nearest(points, settings.nearby, data.visitors > 0),
        nearest(points, max(settings.nearby // 4, 2)),
    )
    places, km = map(np.hstack, zip(*found, strict=True))
    return Surroundings(places, km, [pd.factorize(cubes(points, side))[0] for side in _AREAS_KM])


def place_features(
    data: Interactions,
    links: Rows,
    weights: np.ndarray,
    around: Surroundings | None,
    settings: TwoStageSettings,
) -> tuple[np.ndarray | None, np.ndarray | None, pd.DataFrame]:
    """Each place's neighbours and their weights, and the features."""
    crowd, owners, graph = (
        data.visitors.astype(float),
        data.visits.owners(),
        links.matrix(data.n_places, weights),
    )
    lengths = data.visits.lengths()[owners]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(data.visits.values, values, data.n_places)

    def mean(values: np.ndarray) -> np.ndarray:
        """Over each place's visits, shrunk toward that of all."""
        return (total(values) + values.mean()) / (crowd + 1)

    columns = {
        "place.visitors": np.log1p(crowd),
        "place.light": np.log(total(20 / (lengths + 5)) + 0.1),
        "worth.left_out": ~data.places.recommendable,
        "peers.busy": mean(np.log1p(lengths)),
        "friends.sociable": mean(np.log1p(data.friends.lengths())[owners]),
        "alike.outward": np.log(graph.sum(axis=1) + 0.01),
        "alike.inward": np.log(graph.sum(axis=0) + 0.01),
        "alike.strongest": np.log(
            np.append(weights, 0)[links.offsets[:-1]] * (links.lengths() > 0) + 0.001
        ),
        "counts.loyalty": mean(np.log(data.counts.clip(1))),
    }
    nearby = nearby_weights = None
    if data.ages is not None:
        ages = np.nan_to_num(data.ages, nan=np.nanmax(data.ages))
        for name, pace in (("times.season", 3), ("times.lately", 12)):
            fresh = np.exp(-pace * ages / (np.quantile(ages, 0.75) + 1e-3))
            columns[name] = np.log(mean(fresh / fresh.mean()))
    if around is not None:
        nearby, closeness = around.nearest, 1 / (1 + around.km / np.float32(settings.nearby_km))
        theirs, visited = (
            crowd.astype(np.float32)[nearby],
            np.arange(nearby.shape[1]) < settings.nearby,
        )
        nearby_weights = closeness * np.where(visited, np.sqrt(theirs), np.float32(_ANY_NEIGHBOUR))
        reach = around.km[:, [settings.nearby - 1, settings.nearby + 1]]
        columns["near.sparse"], columns["near.alone"] = np.log(reach.clip(max=1000).T + 0.01)
        columns["near.bustle"] = np.log1p((theirs * closeness * visited).sum(axis=1))
        columns["near.draw"] = mean(_journeys(data))
        for km, cells in zip(_AREAS_KM, around.cells, strict=True):
            columns[f"near.visits_{km}km"] = np.log1p(np.bincount(cells, crowd))[cells]
        cities = pd.factorize(
            owners * np.int64(data.n_places) + around.cells[-1][data.visits.values]
        )[0]
        known = np.bincount(cities)[
            cities
        ]  # How many places of that city each visitor has been to.
        columns["near.local_share"], columns["near.locals"] = (
            mean(known / lengths),
            np.log(total(known / lengths) + 0.3),
        )
        columns["near.familiar"], columns["near.tourists"] = (
            mean(np.log(known)),
            np.log(total(1 / known) + 0.03),
        )
    if len(data.places.category_names):
        kinds = data.places.categories.matrix(len(data.places.category_names))
        visits, several = kinds.T @ crowd + 1, data.places.categories.lengths().clip(1)
        columns["category.visitors"] = kinds @ np.log(visits / (kinds.sum(axis=0) + 1)) / several
        columns["category.share"] = kinds @ np.log(visits / crowd.sum()) / several
    return nearby, nearby_weights, pd.DataFrame(columns, dtype=np.float32)


def _journeys(data: Interactions) -> np.ndarray:
    """The logarithm of how far each visit is from the centre of its user's visits."""
    centres = data.visits.matrix(data.n_places, data.counts.clip(1) ** 0.5) @ data.places.points
    centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-12)
    lengths = data.visits.lengths()
    cosines = sum(
        centres[:, axis].repeat(lengths) * data.places.points[data.visits.values, axis]
        for axis in range(3)
    )
    return np.log1p(np.sqrt(np.maximum(2 - 2 * cosines, 0)) * EARTH_RADIUS_KM)
