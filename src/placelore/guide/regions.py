"""Which regions a person would like, from the parts that a guide copies out of an atlas."""

import numpy as np
import pandas as pd

from placelore.errors import UnknownIdError, UnsupportedError, did_you_mean
from placelore.guide.log import Log, Person, rows_in
from placelore.guide.scorer import Scorer

_PLACES = 200


def _standard(values: np.ndarray, layers: pd.Series) -> pd.Series:
    """Standard scores within each layer, so that a borough does not beat a block by its size."""
    groups = pd.Series(values).groupby(layers.to_numpy())
    return ((values - groups.transform("mean")) / groups.transform("std", ddof=0).clip(lower=1e-6)).fillna(0)


def liked_regions(log: Log, scorer: Scorer, person: Person, layer: str | None, elsewhere: bool) -> pd.DataFrame:
    """Every region that qualifies, best first.

    A score is the mean of two standard scores: how many of the person's best places the region holds for its size, and
    how close its character is to that of the places that they go to (or, without any, would go to).
    """
    if "regions" not in log.parts:
        raise UnsupportedError("This guide has no regions. Fit it with an atlas: placelore fit ... --atlas X.atlas")
    regions, members = log.parts["regions"], rows_in(log.parts, "place_regions")
    layers = regions["layer"].unique().tolist()
    if layer is not None and layer not in layers:
        raise UnknownIdError(f"There is no layer {layer!r}.{did_you_mean(layer, layers)} Layers: {', '.join(layers)}.")

    def held(places: np.ndarray, weights: np.ndarray) -> np.ndarray:
        found, lengths = members.gather(places)
        return np.bincount(found, weights.repeat(lengths), len(regions))

    best = scorer.best([person], ~log.homes & (members.lengths() > 0), _PLACES, revisits=False)[0][0]
    worth, size = 1 / (10 + np.arange(len(best))), np.bincount(members.values, minlength=len(regions))
    appeal = np.sqrt(held(best, worth) / np.sqrt(size + 1))
    vectors = log.parts["atlas_place_vectors"]
    taste = vectors[person.places].sum(axis=0) + worth @ vectors[best]
    character = log.parts["region_vectors"] @ taste
    score = (_standard(appeal, regions["layer"]) + _standard(character, regions["layer"])) / 2
    table = regions.assign(score=score, visited=held(person.places, np.ones(len(person.places))).astype(int))
    keep = (size > 0) & (layer is None or table["layer"] == layer) & (not elsewhere or table["visited"] == 0)
    table = table[keep].sort_values("score", ascending=False, kind="stable", ignore_index=True)
    return table[["id", "score", "name", "layer", "visited", "lat", "lon"]]
