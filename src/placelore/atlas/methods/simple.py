"""The baselines that a practitioner would try first. None trains."""

from dataclasses import dataclass

import numpy as np

from placelore.atlas.categories import lexicon
from placelore.atlas.embedding import Embedding
from placelore.atlas.methods.job import Job
from placelore.atlas.methods.tne import region_words
from placelore.atlas.regions.vectors import RegionVectors
from placelore.linalg import idf, scaled, shares, with_values
from placelore.settings import MAX_DIM, number
from placelore.storage import replace

_RADII_KM = (0.15, 0.3, 0.7, 1.5, 3.0, 6.0)


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class TfidfSettings:
    dim: int = number(100, 2, MAX_DIM)


def learn_counts(job: Job) -> Embedding:
    """log(1 + places) for each category."""
    names, places = job.corpus.place_categories
    counts = (job.corpus.region_places @ places[:, :MAX_DIM]).toarray()
    return Embedding(_named(job, dict(zip(names, np.log1p(counts).T, strict=False))))


def learn_density(job: Job) -> Embedding:
    """A region's size, and the density of places and texts at several radii."""
    sums, columns = job.sums, {"log area": np.log(job.corpus.regions["area_km2"].to_numpy() + 1e-6)}
    amounts = np.column_stack([~sums.is_cell, sums.is_cell]) * sums.weights[:, None]
    for where, over in {
        "inside": sums.areas.members,
        **{f"{km:g} km": sums.around(km) for km in _RADII_KM},
    }.items():
        places, texts = (over @ amounts).T
        columns |= {
            f"log places, {where}": np.log1p(places),
            f"log texts, {where}": np.log1p(texts),
        }
        columns[f"root of both, {where}"] = np.sqrt(places + texts)
    return Embedding(_named(job, columns))


def learn_lookup(job: Job) -> Embedding:
    """Each place's category, or else its name, looked up in the built-in word lists; without places, the texts."""
    corpus, known = job.corpus, lexicon.built_in()
    places = known.read(
        corpus.places["category"].where(corpus.places["category"] != "", corpus.places["name"])
    )
    if len(corpus.places):
        kinds = (corpus.region_places @ places).toarray()
    else:
        kinds = (
            corpus.region_cells @ shares(corpus.prominence @ known.seeds(corpus.word_index))
        ).toarray()
    counts = kinds @ known.kind_to_category
    expected = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / max(counts.sum(), 1e-9)
    profile = np.where(
        counts.any(axis=1, keepdims=True), counts / np.maximum(expected, 1e-9), np.nan
    )
    regions = _named(job, dict(zip(known.kinds, np.log1p(kinds).T, strict=True)))
    return Embedding(replace(regions, profile=profile.astype(np.float32)), places=places.toarray())


def _named(job: Job, columns: dict[str, np.ndarray]) -> RegionVectors:
    vectors = np.column_stack(list(columns.values())).astype(np.float32)
    return replace(RegionVectors.plain(job.sums.counts(), vectors), columns=list(columns))


def learn_tfidf(job: Job) -> Embedding:
    """A truncated SVD of the tf-idf of the regions' words, those of their places included."""
    from sklearn.utils.extmath import randomized_svd

    corpus = job.corpus
    counts = region_words(corpus) + corpus.region_places @ corpus.place_bags
    weights = scaled(with_values(counts, np.log1p), columns=idf(counts))
    weights = scaled(weights, 1 / np.maximum(np.sqrt(weights.power(2).sum(axis=1)), 1e-12))
    left, values, right = randomized_svd(
        weights, min(job.settings.dim, *weights.shape), n_iter=3, random_state=job.seed
    )
    return job.trained(left * values, words=np.ascontiguousarray(right.T))
