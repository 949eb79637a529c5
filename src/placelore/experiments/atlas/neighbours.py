"""Tests of what lies nearest in an atlas's space: places by label, and regions by position.

A place's *label* is the text that the user gave as its true class. It is empty if there is none.
"""

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from placelore import runtime
from placelore.atlas.view import View
from placelore.linalg import unit

KS = (1, 3, 5, 10)  # So many neighbours vote on a place's label.
NEAREST_REGIONS = 4
FEWEST_PLACES = 20
_TRAINING_PERCENT = 70

# Larger inputs are sampled.
_MOST_PLACES = 40_000
_MOST_REGIONS = 5_000
_MOST_DRAWN = 1_200

_PERPLEXITY = 30
_PLACES_FOR_EACH_PERPLEXITY = 4  # A small sample needs a lower perplexity.
_TSNE_ITERATIONS = 500


def sample(mask: np.ndarray, most: int) -> np.ndarray:
    """Return up to ``most`` rows of a mask in a random order, the same for every method."""
    rows = np.flatnonzero(mask)
    return np.random.default_rng(0).permutation(rows)[:most]


def _labelled_sample(labels: pd.Series, most: int) -> np.ndarray:
    return sample((labels != "").to_numpy(), most)


def _nearest(candidates: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    """Return queries × count: the rows of the candidates with the highest cosines, best first."""
    with threadpool_limits(runtime.threads(), user_api="openmp"):
        index = NearestNeighbors(algorithm="brute").fit(unit(candidates))
        return index.kneighbors(unit(queries), count, return_distance=False)


def knn_hits(vectors: np.ndarray, labels: pd.Series) -> np.ndarray:
    """Return test places × KS: whether the k nearest training places vote for the right label.

    A place whose vector is zero has no nearest, and is given the commonest label.
    """
    rows = _labelled_sample(labels, _MOST_PLACES)
    train_count = len(rows) * _TRAINING_PERCENT // 100
    train, test = np.split(rows, [train_count])
    codes, _ = labels.factorize()
    commonest = np.bincount(codes[train]).argmax()
    guesses = np.full((len(test), len(KS)), commonest)

    has_vector = np.count_nonzero(vectors, axis=1) > 0
    voters = train[has_vector[train]]
    asked = has_vector[test]
    if len(voters) and asked.any():
        neighbours = _nearest(vectors[voters], vectors[test[asked]], min(max(KS), len(voters)))
        votes = codes[voters][neighbours]
        guesses[asked] = np.column_stack([_majority(votes[:, :k]) for k in KS])
    return guesses == codes[test, None]


def _majority(votes: np.ndarray) -> np.ndarray:
    """Return the commonest value of each row. A tie goes to the value that comes first."""
    agree = votes[:, :, None] == votes[:, None, :]
    winners = agree.sum(axis=2).argmax(axis=1)
    return votes[np.arange(len(votes)), winners]


def affinity(view: View) -> np.ndarray:
    """Count, for a sample of regions, how many of their four nearest overlap or touch them."""
    filled = np.flatnonzero(view.filled)
    tested = sample(view.filled, _MOST_REGIONS)
    vectors = view.vectors("region")
    nearest = filled[_nearest(vectors[filled], vectors[tested], NEAREST_REGIONS + 1)]

    # A region is among its own nearest, but not always first, since another may have its vector.
    is_itself = nearest == tested[:, None]
    itself_last = np.argsort(is_itself, axis=1, kind="stable")
    others = np.take_along_axis(nearest, itself_last[:, :NEAREST_REGIONS], axis=1)

    touches = view.corpus.neighbours[np.repeat(tested, NEAREST_REGIONS), others.ravel()] > 0
    return touches.reshape(others.shape).sum(axis=1)


def tsne(vectors: np.ndarray, labels: pd.Series, seed: int) -> pd.DataFrame:
    """Lay out a sample of the labelled places in a plane, as the columns x, y and label."""
    rows = _labelled_sample(labels, _MOST_DRAWN)
    perplexity = min(_PERPLEXITY, len(rows) / _PLACES_FOR_EACH_PERPLEXITY)
    model = TSNE(perplexity=perplexity, init="random", max_iter=_TSNE_ITERATIONS, random_state=seed)
    with runtime.one_thread():
        x, y = model.fit_transform(unit(vectors[rows])).T
    return pd.DataFrame({"x": x, "y": y, "label": labels.to_numpy()[rows]})
