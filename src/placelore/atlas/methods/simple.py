"""The two baselines that a practitioner would try first. Neither trains."""

from dataclasses import dataclass

import numpy as np

from placelore.atlas.methods.job import Job
from placelore.atlas.methods.tne import region_words
from placelore.errors import InputError
from placelore.linalg import idf, scaled, with_values
from placelore.settings import MAX_DIM, number
from placelore.storage import Part


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class TfidfSettings:
    dim: int = number(100, 2, MAX_DIM)


def learn_counts(job: Job) -> dict[str, Part]:
    """log(1 + places) for each category."""
    names, places = job.city.place_categories
    if not len(names):
        raise InputError(
            "The method counts needs places with a category. Name that column with --map places.category=COLUMN."
        )
    return {"region_vectors": np.log1p((job.city.matrix("region_places") @ places[:, :MAX_DIM]).toarray())}


def learn_tfidf(job: Job) -> dict[str, Part]:
    """A truncated SVD of the tf-idf of the regions' words, those of their places included."""
    from sklearn.utils.extmath import randomized_svd

    city = job.city
    counts = region_words(city) + city.matrix("region_places") @ city.place_bags
    weights = scaled(with_values(counts, np.log1p), columns=idf(counts))
    weights = scaled(weights, 1 / np.maximum(np.sqrt(weights.power(2).sum(axis=1)), 1e-12))
    left, values, right = randomized_svd(
        weights, min(job.settings.dim, *weights.shape), n_iter=3, random_state=job.seed
    )
    return {"region_vectors": left * values, "word_vectors": np.ascontiguousarray(right.T)}
