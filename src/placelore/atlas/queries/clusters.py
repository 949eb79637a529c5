"""Types of area."""

from typing import Annotated

import numpy as np
import pandas as pd

from placelore import query as q
from placelore.atlas.corpus import ids
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.parameters import Layer, Period
from placelore.atlas.regions import reasons
from placelore.errors import InputError
from placelore.linalg import grouping, scaled, telling, unit
from placelore.query import Param
from placelore.settings import checked

MAX_CLUSTERS = 100
_USUAL_MOST = 8


def trust(regions: pd.DataFrame) -> np.ndarray:
    """How much each region counts when regions are grouped or plotted. A thin one counts for less."""
    return np.where(regions["thin"], 0.3, 1)


def _grouped(vectors: np.ndarray, weights: np.ndarray, k: int | None, seed: int) -> np.ndarray:
    """Without ``k``, many regions fall into eight groups, and a few into as many as stand apart most clearly."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score
    from threadpoolctl import threadpool_limits

    if k is None:
        least, most = np.clip([int(np.sqrt(len(vectors) / 2) + 0.5), len(vectors) // 2], 2, _USUAL_MOST)
    else:
        least = most = checked("k", k, 1, MAX_CLUSTERS, whole=True)
    distinct = len(np.unique(vectors.round(4), axis=0))
    with threadpool_limits(1):  # Its sums depend on the number of threads.
        tries = [
            KMeans(count, n_init=5, random_state=seed).fit_predict(vectors, sample_weight=weights)
            for count in range(min(least, distinct), min(most, distinct) + 1)
        ]
        return tries[0] if len(tries) == 1 else max(tries, key=lambda found: silhouette_score(vectors, found))


def clusters(
    model: AtlasModel,
    k: Annotated[int | None, Param("How many types. Default: up to 8.", flags=("-k",))] = None,
    *,
    layer: Layer = None,
    period: Period = None,
    seed: q.Seed = 0,
) -> pd.DataFrame:
    """Types of area: each region's cluster, named by its telling words.

    It is k-means on their character. Cluster 1 is the largest, and empty regions have no row.
    """
    view = model.view(period)
    rows = np.flatnonzero(ids.in_layer(view.regions, layer) & view.filled)
    if not len(rows):
        raise InputError("None of these regions holds a place or a text.")
    vectors, regions = unit(view.character[rows]), view.regions.iloc[rows].reset_index(drop=True)
    found = _grouped(vectors, trust(regions), k, seed)
    count = int(found.max()) + 1
    cluster = np.argsort(np.argsort(-np.bincount(found, minlength=count), kind="stable"))[found]

    members = grouping(cluster, count) @ view.corpus.members[rows]
    members.data = np.minimum(members.data, 1)
    why = reasons.Reasons(view.corpus, members)
    words = why.words(why.telling_words(view.dispersion**2))
    kinds = why.places @ view.scores.places + 0.3 * (members[:, len(view.corpus.places) :] @ view.scores.cells)
    top, kind, _ = reasons.best(telling(scaled(kinds), kinds.sum(axis=0), kinds.sum(axis=1)), 3)
    labels = reasons.joined(count, top, view.scores.kinds["kind"].iloc[kind].tolist())
    labels = np.array([label or said or "mixed" for label, said in zip(labels, words, strict=True)], object)
    table = pd.DataFrame(
        {"id": regions["id"], "cluster": cluster + 1, "label": labels[cluster], "words": words[cluster]}
    )
    return table.assign(name=regions["name"], thin=regions["thin"]).sort_values(
        "cluster", kind="stable", ignore_index=True
    )
