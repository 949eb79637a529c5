"""The baselines that a practitioner would try first. None of them trains."""

from dataclasses import dataclass

import numpy as np

from placelore.atlas.categories.stated import stated_kinds
from placelore.atlas.embedding import Embedding
from placelore.atlas.methods.job import Job
from placelore.atlas.methods.tne import region_words
from placelore.atlas.regions.vectors import RegionVectors
from placelore.linalg import idf, scaled, shares, with_values
from placelore.settings import MAX_DIM, number
from placelore.storage import replace

_SCALES_KM = (0.15, 0.3, 0.7, 1.5, 3.0, 6.0)
_LEAST_AREA_KM2 = 1e-6
_SVD_ITERATIONS = 3


@dataclass(frozen=True)
class NoSettings:
    """The settings of a method that has none of its own."""


@dataclass(frozen=True)
class TfidfSettings:
    """The size of the truncated SVD.

    Attributes:
        dim: The most dimensions of regions and words. There are no more than either has rows.
    """

    dim: int = number(100, 2, MAX_DIM)


def learn_counts(job: Job[NoSettings]) -> Embedding:
    """Describe a region by log(1 + places) in each of the commonest categories."""
    labels, place_labels = job.corpus.place_categories
    counts = (job.corpus.region_places @ place_labels[:, :MAX_DIM]).toarray()
    columns = dict(zip(labels[:MAX_DIM], np.log1p(counts).T, strict=True))
    return Embedding(_with_named_columns(job, columns))


def learn_density(job: Job[NoSettings]) -> Embedding:
    """Describe a region by its size, and by the places and texts in it and at several distances."""
    sums = job.sums
    extents = {"inside": sums.areas.members}
    for km in _SCALES_KM:
        extents[f"{km:g} km"] = sums.around(km)

    area_km2 = job.corpus.regions["area_km2"].to_numpy()
    columns = {"log area": np.log(area_km2 + _LEAST_AREA_KM2)}
    weights = sums.weights_by_source()
    for name, extent in extents.items():
        places, texts = (extent @ weights).T
        columns[f"log places, {name}"] = np.log1p(places)
        columns[f"log texts, {name}"] = np.log1p(texts)
        columns[f"root of both, {name}"] = np.sqrt(places + texts)
    return Embedding(_with_named_columns(job, columns))


def learn_lookup(job: Job[NoSettings]) -> Embedding:
    """Look each place's category, or else its name, up in the taxonomy.

    In a corpus without places, the words of the texts are looked up in the lexicon.
    """
    corpus = job.corpus
    lexicon = job.scores.lexicon
    place_kinds = stated_kinds(corpus, lexicon)
    if len(corpus.places):
        region_kinds = (corpus.region_places @ place_kinds).toarray()
    else:
        cell_kinds = shares(corpus.prominence @ lexicon.seeds(corpus.word_index))
        region_kinds = (corpus.region_cells @ cell_kinds).toarray()

    columns = dict(zip(lexicon.kinds, np.log1p(region_kinds).T, strict=True))
    regions = _with_named_columns(job, columns)
    profile = _location_quotients(region_kinds @ lexicon.kind_to_category)
    return Embedding(replace(regions, profile=profile), places=place_kinds.toarray())


def learn_tfidf(job: Job[TfidfSettings]) -> Embedding:
    """Take a truncated SVD of the tf-idf of the regions' words, with those of their places."""
    from sklearn.utils.extmath import randomized_svd

    corpus = job.corpus
    counts = region_words(corpus) + corpus.region_places @ corpus.place_bags
    weights = scaled(with_values(counts, np.log1p), columns=idf(counts))
    lengths = np.sqrt(weights.power(2).sum(axis=1))
    weights = scaled(weights, 1 / np.maximum(lengths, 1e-12))

    dim = min(job.settings.dim, *weights.shape)
    region_axes, strengths, word_axes = randomized_svd(
        weights, dim, n_iter=_SVD_ITERATIONS, random_state=job.seed
    )
    regions = job.region_vectors(region_axes * strengths)
    return Embedding(regions, words=np.ascontiguousarray(word_axes.T))


def _location_quotients(counts: np.ndarray) -> np.ndarray:
    """Divide regions × categories by what an even mix would give. An empty region gets NaN."""
    region_totals = counts.sum(axis=1, keepdims=True)
    expected = region_totals * counts.sum(axis=0) / max(counts.sum(), 1e-9)
    quotients = counts / np.maximum(expected, 1e-9)
    return np.where(region_totals > 0, quotients, np.nan).astype(np.float32)


def _with_named_columns(job: Job[NoSettings], columns: dict[str, np.ndarray]) -> RegionVectors:
    vectors = np.column_stack(list(columns.values())).astype(np.float32)
    return replace(job.region_vectors(vectors), columns=list(columns))
