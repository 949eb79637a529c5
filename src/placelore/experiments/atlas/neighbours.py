"""Tests of what lies nearest in the space: places by their label, and regions by where they are."""

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from placelore import runtime
from placelore.atlas.view import View
from placelore.linalg import unit

KS = (1, 3, 5, 10)
NEAREST_REGIONS = 4
FEWEST_PLACES = 20
_MOST_PLACES, _MOST_REGIONS, _MOST_DRAWN = 40_000, 5_000, 1_200


def sample(chosen: np.ndarray, most: int) -> np.ndarray:
    """The rows of a mask in a random order, the same for every method."""
    return np.random.default_rng(0).permutation(np.flatnonzero(chosen))[:most]


def _nearest(known: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    with threadpool_limits(runtime.threads(), user_api="openmp"):
        return (
            NearestNeighbors(algorithm="brute")
            .fit(unit(known))
            .kneighbors(unit(queries), count, False)
        )


def knn_hits(vectors: np.ndarray, labels: pd.Series) -> np.ndarray:
    """Test places × KS: whether the k nearest of 70% of the labelled places vote for the right label.

    A tie goes to the label of the nearest.
    """
    rows, codes = sample((labels != "").to_numpy(), _MOST_PLACES), labels.factorize()[0]
    train, test = np.split(rows, [len(rows) * 7 // 10])
    near = codes[train][_nearest(vectors[train], vectors[test], KS[-1])]
    votes = [(near[:, :k, None] == near[:, None, :k]).sum(axis=2).argmax(axis=1) for k in KS]
    return np.take_along_axis(near, np.column_stack(votes), axis=1) == codes[test, None]


def affinity(view: View) -> np.ndarray:
    """For each region, how many of its four nearest in the shared space overlap or touch it."""
    filled, asked = np.flatnonzero(view.filled), sample(view.filled, _MOST_REGIONS)
    vectors = view.vectors("region")
    near = filled[_nearest(vectors[filled], vectors[asked], NEAREST_REGIONS + 1)]
    near = np.take_along_axis(
        near, np.argsort(near == asked[:, None], axis=1, kind="stable"), axis=1
    )[:, :-1]
    touching = view.corpus.neighbours[np.repeat(asked, NEAREST_REGIONS), near.ravel()] > 0
    return touching.reshape(near.shape).sum(axis=1)


def flattened(vectors: np.ndarray, labels: pd.Series, seed: int) -> pd.DataFrame:
    """A t-SNE of some labelled places: x, y, label."""
    rows = sample((labels != "").to_numpy(), _MOST_DRAWN)
    with runtime.one_thread():
        model = TSNE(
            perplexity=min(30, len(rows) / 4), init="random", max_iter=500, random_state=seed
        )
        x, y = model.fit_transform(unit(vectors[rows])).T
    return pd.DataFrame({"x": x, "y": y, "label": labels.to_numpy()[rows]})
