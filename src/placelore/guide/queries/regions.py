"""Which regions a person would like, from the parts that a guide copies out of an atlas."""

import numpy as np
import pandas as pd

from placelore.errors import UnknownIdError, UnsupportedError, did_you_mean
from placelore.guide.data.ids import listed_ids
from placelore.guide.data.interactions import Person
from placelore.guide.model import GuideModel
from placelore.guide.queries.people import described, user_rows
from placelore.query import Ids

_PLACES = 200


def recommend_regions(
    model: GuideModel,
    user: Ids | None = None,
    k: int = 10,
    *,
    visited: Ids | pd.DataFrame | None = None,
    friends: Ids | None = None,
    layer: str | None = None,
    elsewhere: bool = False,
) -> pd.DataFrame:
    """The regions of the guide's atlas that a person would like: ``user_id, rank, id, score, name, layer, ...``.

    ``visited`` counts the person's places in the region. ``elsewhere`` keeps only regions where it is zero.
    """
    names, notes = listed_ids(user, model.data.user_rows), list[str]()
    if names and visited is None and friends is None:
        people = list(zip(names, map(model.data.person, user_rows(model.data, names)), strict=True))
    else:
        people = [described(model.data, names, visited, friends, notes)[:2]]
    frames = []
    for name, person in people:
        table = _liked(model, person, layer, elsewhere).head(k)
        table.insert(0, "rank", np.arange(1, len(table) + 1))
        table.insert(0, "user_id", name)
        frames.append(table)
    result = pd.concat(frames, ignore_index=True)
    result.attrs["notes"] = notes
    return result


def _standard(values: np.ndarray, layers: pd.Series) -> pd.Series:
    """Standard scores within each layer, so that a borough does not beat a block by its size."""
    groups = pd.Series(values).groupby(layers.to_numpy())
    return (
        (values - groups.transform("mean")) / groups.transform("std", ddof=0).clip(lower=1e-6)
    ).fillna(0)


def _liked(model: GuideModel, person: Person, layer: str | None, elsewhere: bool) -> pd.DataFrame:
    """Every region that qualifies, best first.

    A score is the mean of two standard scores: how many of the person's best places the region holds for its size, and
    how close its character is to that of the places that they go to (or, without any, would go to).
    """
    data, vectors = model.data, model.data.places.vectors
    if model.regions is None or vectors is None:
        raise UnsupportedError(
            "This guide has no regions. Fit it with an atlas: placelore fit ... --atlas X.atlas"
        )
    regions, members = model.regions.table, model.regions.of_places
    layers = regions["layer"].unique().tolist()
    if layer is not None and layer not in layers:
        raise UnknownIdError(
            f"There is no layer {layer!r}.{did_you_mean(layer, layers)} Layers: {', '.join(layers)}."
        )

    def held(places: np.ndarray, weights: np.ndarray) -> np.ndarray:
        found, lengths = members.gather(places)
        return np.bincount(found, weights.repeat(lengths), len(regions))

    best = model.recommender.best(
        [person], ~data.places.homes & (members.lengths() > 0), _PLACES, revisits=False
    )[0][0]
    worth, size = (
        1 / (10 + np.arange(len(best))),
        np.bincount(members.values, minlength=len(regions)),
    )
    appeal = np.sqrt(held(best, worth) / np.sqrt(size + 1))
    own = np.append(person.places, person.hints)
    taste = vectors[own].sum(axis=0) + worth @ vectors[best]
    character = model.regions.vectors @ taste
    score = (_standard(appeal, regions["layer"]) + _standard(character, regions["layer"])) / 2
    table = regions.assign(score=score, visited=held(own, np.ones(len(own))).astype(int))
    keep = (
        (size > 0)
        & (layer is None or table["layer"] == layer)
        & (not elsewhere or table["visited"] == 0)
    )
    table = table[keep].sort_values("score", ascending=False, kind="stable", ignore_index=True)
    return table[["id", "score", "name", "layer", "visited", "lat", "lon"]]
