"""Types of area."""

import numpy as np
import pandas as pd

from placelore.atlas import ids, reasons
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.linalg import grouping, scaled, telling, unit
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


def clusters(view: View, k: int | None, layer: str | None, seed: int) -> pd.DataFrame:
    """k-means on the regions' character: id, cluster (1 is the largest), label, words, name, thin.

    Empty regions have no row.
    """
    rows = np.flatnonzero(ids.in_layer(view.regions, layer) & view.filled)
    if not len(rows):
        raise InputError("None of these regions holds a place or a text.")
    vectors, regions = unit(view.vectors("region", "character")[rows]), view.regions.iloc[rows].reset_index(drop=True)
    found = _grouped(vectors, trust(regions), k, seed)
    count = int(found.max()) + 1
    cluster = np.argsort(np.argsort(-np.bincount(found, minlength=count), kind="stable"))[found]

    members = grouping(cluster, count) @ view.city.members[rows]
    members.data = np.minimum(members.data, 1)
    why, votes = reasons.Reasons(view.city, members), view.city.matrix
    words = why.words(why.telling_words(view["word_portability"] ** 2 if view.pooled else None))
    kinds = why.places @ votes("place_votes") + 0.3 * (members[:, len(view.city.places) :] @ votes("cell_votes"))
    top, kind, _ = reasons.best(telling(scaled(kinds), kinds.sum(axis=0), kinds.sum(axis=1)), 3)
    labels = reasons.joined(count, top, view.store["kinds"]["kind"].iloc[kind].tolist())
    labels = np.array([label or said or "mixed" for label, said in zip(labels, words, strict=True)], object)
    table = pd.DataFrame(
        {"id": regions["id"], "cluster": cluster + 1, "label": labels[cluster], "words": words[cluster]}
    )
    return table.assign(name=regions["name"], thin=regions["thin"]).sort_values(
        "cluster", kind="stable", ignore_index=True
    )
