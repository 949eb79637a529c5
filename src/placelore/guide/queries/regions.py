"""Which regions a person would like, from the parts that a guide copies out of an atlas.

A region's score is the mean of two standard scores, each taken within the region's layer:

- Its *appeal*: how many of the person's best new places it holds, for its size.
- Its *character*: how close its vector is to those of the person's places and best new places.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from placelore.errors import UnknownIdError, UnsupportedError, did_you_mean
from placelore.guide.data.atlas_features import Regions
from placelore.guide.data.ids import listed_ids
from placelore.guide.data.interactions import Person
from placelore.guide.model import GuideModel
from placelore.guide.queries.people import Who, asker, check_users, person_of

_BEST_PLACES = 200  # How many of the person's best new places count.
_HALVING_RANK = 10  # A place that is so many ranks below the best counts half.
_LEAST_DEVIATION = 1e-6  # It stands for that of a layer whose regions are all alike.


def recommend_regions(
    model: GuideModel,
    who: Who,
    k: int = 10,
    *,
    offset: int = 0,
    layer: str | None = None,
    elsewhere: bool = False,
) -> pd.DataFrame:
    """List the k regions of the guide's atlas that each person would like most.

    The columns are ``user_id, rank, id, score, name, layer, visited, lat, lon``, where ``visited``
    counts the person's places in the region.

    Args:
        model: The guide.
        who: Some users, or one person with further visits and friends.
        k: How many regions to list for each.
        offset: How many to skip at the start of each list.
        layer: The only layer whose regions may be listed.
        elsewhere: Whether to list only regions that hold none of the person's places.
    """
    data = model.data
    notes: list[str] = []
    ids = listed_ids(who.user, data.user_rows)
    if ids and not who.is_described:
        check_users(data, ids, notes, are_described=False)
        names = ids
        people = [person_of(data, user_id) for user_id in ids]
    else:
        asking = asker(data, replace(who, user=ids), notes)
        names = [asking.name]
        people = [asking.person]

    tables = []
    for name, person in zip(names, people, strict=True):
        table = _ranked_regions(model, person, layer, elsewhere)
        table.insert(0, "rank", np.arange(1, len(table) + 1))
        table.insert(0, "user_id", name)
        tables.append(table.iloc[offset:].head(k))
    answer = pd.concat(tables, ignore_index=True)
    answer.attrs["notes"] = notes
    return answer


def _ranked_regions(
    model: GuideModel, person: Person, layer: str | None, elsewhere: bool
) -> pd.DataFrame:
    """List every region that qualifies, best first."""
    regions = model.regions
    places = model.data.places
    if regions is None or places.vectors is None:
        raise UnsupportedError(
            "This guide has no regions, as it was fitted without an atlas. "
            "Fit it with one: `placelore fit ... --atlas X.atlas`."
        )
    layers = regions.table["layer"]
    if layer is not None:
        _check_layer(layer, layers.unique().tolist())

    in_a_region = regions.of_places.lengths() > 0
    allowed = in_a_region & ~places.homes
    [(best, _)] = model.recommender.best([person], allowed, _BEST_PLACES, revisits=False)
    weights = 1 / (_HALVING_RANK + np.arange(len(best)))

    sizes = np.bincount(regions.of_places.values, minlength=len(regions.table))
    appeal = np.sqrt(_sums_by_region(regions, best, weights) / np.sqrt(sizes + 1))

    visited = np.append(person.places, person.hints)
    taste = places.vectors[visited].sum(axis=0) + weights @ places.vectors[best]
    character = regions.vectors @ taste

    scores = (_standardised(appeal, layers) + _standardised(character, layers)) / 2
    visited_counts = _sums_by_region(regions, visited, np.ones(len(visited))).astype(int)
    table = regions.table.assign(score=scores, visited=visited_counts)

    qualifies = sizes > 0
    if layer is not None:
        qualifies &= (layers == layer).to_numpy(bool)
    if elsewhere:
        qualifies &= visited_counts == 0
    table = table[qualifies].sort_values("score", ascending=False, kind="stable", ignore_index=True)
    return table[["id", "score", "name", "layer", "visited", "lat", "lon"]]


def _check_layer(layer: str, known: list[str]) -> None:
    if layer not in known:
        hint = did_you_mean(layer, known)
        raise UnknownIdError(f"There is no layer {layer!r}.{hint} Layers: {', '.join(known)}.")


def _sums_by_region(regions: Regions, places: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Add each place's weight to every region that holds it."""
    holders, holder_counts = regions.of_places.gather(places)
    return np.bincount(holders, weights.repeat(holder_counts), len(regions.table))


def _standardised(values: np.ndarray, layers: pd.Series) -> pd.Series:
    """Take standard scores within each layer, so that a borough does not beat a block by size."""
    by_layer = pd.Series(values).groupby(layers.to_numpy())
    means = by_layer.transform("mean")
    deviations = by_layer.transform("std", ddof=0).clip(lower=_LEAST_DEVIATION)
    scores = (values - means) / deviations
    return scores.fillna(0)
