"""Types of area."""

from typing import Annotated

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import query as q
from placelore import runtime
from placelore.atlas.corpus import carrying, ids
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import lookups
from placelore.atlas.queries.parameters import Layer, Period
from placelore.atlas.queries.ranking import columns, frame, positions
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.linalg import grouping, matrix_of, shares, unit, with_values
from placelore.query import Param
from placelore.settings import checked

MAX_CLUSTERS = 100
_USUAL_MOST = 8
_MORE = 1.1  # A region has a trait if it holds this many times the city's share.
_STRENGTH = 0.5  # What twice the city's share of a common trait adds to its rank, where having it at all adds 1.
_PULL = 0.3  # What having a type's first trait adds to a region's cosine with that type.
_ROUNDS = 8
_LEAST_FIT = 0.1
_TRAITS, _WORDS = 3, 6


def trust(regions: pd.DataFrame) -> np.ndarray:
    """How much each region counts when regions are grouped or plotted. A thin one counts for less."""
    return np.where(regions["thin"], 0.3, 1)


def _grouped(vectors: np.ndarray, weights: np.ndarray, k: int | None, seed: int) -> np.ndarray:
    """Without ``k``, many regions fall into eight groups, and a few into as many as stand apart most clearly."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    if k is None:
        least, most = np.clip(
            [int(np.sqrt(len(vectors) / 2) + 0.5), len(vectors) // 2], 2, _USUAL_MOST
        )
    else:
        least = most = checked("k", k, 1, MAX_CLUSTERS, whole=True)
    distinct = len(np.unique(vectors.round(4), axis=0))
    with runtime.one_thread():
        tries = [
            KMeans(count, n_init=5, random_state=seed).fit_predict(vectors, sample_weight=weights)
            for count in range(min(least, distinct), min(most, distinct) + 1)
        ]
        return (
            tries[0]
            if len(tries) == 1
            else max(tries, key=lambda found: silhouette_score(vectors, found))
        )


def clusters(
    model: AtlasModel,
    k: Annotated[int | None, Param("How many types. Default: up to 8.", flags=("-k",))] = None,
    *,
    layer: Layer = None,
    period: Period = None,
    seed: q.Seed = 0,
) -> pd.DataFrame:
    """Types of area: each region's cluster, named by what most of its members hold more of than the city.

    It is k-means on their character. Cluster 1 is the largest, and empty regions have no row. ``atypical`` marks a
    region that lacks its type's first trait, or is little like the other members.
    """
    view = model.view(period)
    rows = np.flatnonzero(ids.in_layer(view.regions, layer) & view.filled)
    if not len(rows):
        raise InputError("None of these regions holds a place or a text.")
    vectors, weights = unit(view.character[rows]), trust(view.regions)[rows]
    names, quotients, bulk = _traits(view, rows)
    found = _settled(_grouped(vectors, weights, k, seed), vectors, weights, quotients, bulk)
    sizes = np.bincount(found)
    cluster = np.argsort(np.argsort(-sizes, kind="stable"))[found]
    members = grouping(cluster, int(np.count_nonzero(sizes)))

    traits = _leading(members, quotients, bulk)
    words = lookups.spelt(lookups.word_labels(view), _common_words(view, rows, members))
    labels = [
        label or said or "mixed"
        for label, said in zip(lookups.spelt(np.array(names, object), traits), words, strict=True)
    ]
    others = (members @ vectors)[cluster] - vectors
    fit = np.where(others.any(axis=1), (vectors * unit(others)).sum(axis=1), 1).astype(float)
    first = traits[cluster, 0]
    atypical = ((first >= 0) & (quotients[np.arange(len(rows)), first] <= 1)) | (fit < _LEAST_FIT)

    order = np.argsort(cluster, kind="stable")
    regions, rows, cluster = columns(view, "region"), rows[order], cluster[order]
    table = {"id": regions["id"].take(rows), "cluster": cluster + 1}
    table |= {"label": [labels[one] for one in cluster], "words": [words[one] for one in cluster]}
    table |= {"name": regions["name"].take(rows), "thin": regions["thin"][rows]}
    return frame(
        table | {"fit": fit[order].round(6), "atypical": atypical[order]} | positions(view, rows)
    )


def _traits(view: View, rows: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    """What can name a type; regions × those, as location quotients; and how common each is, up to 1.

    They are the kinds of place, by texts in a region without places. An atlas with neither has its attributes.
    """
    corpus, cities = view.corpus, pd.factorize(view.regions["city"].to_numpy()[rows])[0]
    by_city, quotients = (
        grouping(cities, cities.max() + 1),
        np.zeros((len(rows), len(view.scores.kinds))),
    )
    bulk = np.zeros(quotients.shape[1])
    for members, scores in (
        (corpus.region_cells, view.scores.cells),
        (corpus.region_places, view.scores.places),
    ):
        held = (members[rows] @ scores).toarray()
        pooled = (
            with_values(by_city @ members[rows], lambda times: np.minimum(times, 1)) @ scores
        ).toarray()
        own, usual = (
            one / np.maximum(one.sum(axis=1, keepdims=True), 1e-9) for one in (held, pooled)
        )
        quotients = np.where(
            held.any(axis=1, keepdims=True), own / np.maximum(usual[cities], 1e-9), quotients
        )
        bulk = usual.sum(axis=0) / usual.sum(axis=0).max() if usual.any() else bulk
    attributes = carrying.attributes_of(corpus).iloc[rows]
    if quotients.any() or attributes.empty:
        return view.scores.kinds["kind"].tolist(), quotients, bulk
    high = 2 * (
        attributes.groupby(cities).rank() / (attributes.groupby(cities).transform("count") + 1)
    ).to_numpy(float)
    names = [f"{level} {name}" for level in ("high", "low") for name in attributes]
    return names, np.nan_to_num(np.hstack([high, 2 - high])), np.ones(len(names))


def _leading(members: sparse.csr_array, quotients: np.ndarray, bulk: np.ndarray) -> np.ndarray:
    """Types × the traits that most of their members have, by how many do and then by how much; padded with −1."""
    mean = shares(members)
    having = mean @ (quotients > _MORE).astype(float)
    scores = having + _STRENGTH * np.sqrt(bulk) * (mean @ np.log2(np.clip(quotients, 1, 4)))
    order = np.argsort(-np.where(having > 0.5, scores, having), axis=1, kind="stable")[:, :_TRAITS]
    return np.where(np.take_along_axis(having, order, axis=1) > 0.5, order, -1)


def _settled(
    found: np.ndarray,
    vectors: np.ndarray,
    weights: np.ndarray,
    quotients: np.ndarray,
    bulk: np.ndarray,
) -> np.ndarray:
    """More rounds of k-means, in which a type is further from the regions that lack its first trait."""
    more = quotients > _MORE
    for _ in range(_ROUNDS):
        members = grouping(found, found.max() + 1)
        traits = _leading(members, quotients, bulk)[:, 0]
        traits = np.where(traits >= 0, traits, (members @ more.astype(float)).argmax(axis=1))
        moved = (
            vectors @ unit(members @ (vectors * weights[:, None])).T + _PULL * more[:, traits]
        ).argmax(axis=1)
        if (moved == found).all() or len(np.unique(moved)) < len(np.unique(found)):
            break
        found = moved
    return found


def _common_words(view: View, rows: np.ndarray, members: sparse.csr_array) -> np.ndarray:
    """Types × the words that are telling of most members. No one member counts for much."""
    known = lookups.summaries(view, rows)
    region, at = np.nonzero(known.words >= 0)
    weights = known.word_weights[region, at] ** 0.25
    said = matrix_of(region, known.words[region, at], weights, (len(rows), len(view.corpus.words)))
    return lookups.heaviest(members @ said, _WORDS)[0]
