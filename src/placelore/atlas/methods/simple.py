"""The two baselines that a practitioner would try first. Neither trains."""

from dataclasses import dataclass

import numpy as np

from placelore.atlas.embedding import Embedding
from placelore.atlas.methods.job import Job
from placelore.atlas.methods.tne import region_words
from placelore.linalg import idf, scaled, with_values
from placelore.settings import MAX_DIM, number


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class TfidfSettings:
    dim: int = number(100, 2, MAX_DIM)


def learn_counts(job: Job) -> Embedding:
    """log(1 + places) for each category."""
    places = job.corpus.place_categories[1][:, :MAX_DIM]
    return job.trained(np.log1p((job.corpus.region_places @ places).toarray()))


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
