"""What each part of the default atlas adds to its profiles, words and places.

    python benchmarks/atlas_ablation.py [profiles] [words] [places]

It runs on New York's census tracts, as no other city has texts. cities.py tests the regions.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from support import nyc
from support.common import parts

from placelore import Atlas, runtime
from placelore.atlas import build
from placelore.atlas.methods import registry
from placelore.experiments.atlas import neighbours, trials
from placelore.linalg import unit


def relearnt(corpus, settings):
    with runtime.job():
        return Atlas(build.learn(corpus, registry.recipe(settings=settings)))


def shared_crowd(atlas):
    """The mean cosine of a place's visitors with those of its ten nearest places.

    Only places with five visitors or more count.
    """
    visits = pd.read_csv(nyc.NYC / "visits.csv", dtype=str)
    visitors = pd.crosstab(visits["place_id"], visits["user_id"]).clip(upper=1)
    visitors = visitors[(visitors.sum(axis=1) >= 5) & visitors.index.isin(atlas.places["place_id"])]
    vectors = atlas.vectors("place").loc[visitors.index].to_numpy()
    crowds = unit(visitors.to_numpy(np.float32))
    nearest = np.argsort(-vectors @ vectors.T, axis=1)[:, 1:11]
    return np.take_along_axis(crowds @ crowds.T, nearest, 1).mean()


@cache
def tracts():
    return nyc.embed(nyc.TRACTS)


def without(variants, measure):
    """Print the figures with every part, then without each."""
    for name, settings in {"nothing": {}, **variants}.items():
        figures = "; ".join(f"{what} {value:.3f}" for what, value in measure(settings).items())
        print(f"without {name:<36} {figures}", flush=True)


def profiles():
    corpora = {
        name: trials.reduced(tracts().model.corpus, name)
        for name in (trials.HALF_CATEGORIES, trials.TEXTS_ALONE)
    }
    names = ("learnt_words", "guessed", "local_words")
    without(
        {name: {name: 0} for name in names},
        lambda settings: {  # Training has no part in a profile.
            f"NDCG, {name}": nyc.profile_ndcg(relearnt(corpus, settings | {"samples": 0}), tracts())
            for name, corpus in corpora.items()
        },
    )


def words():
    rough = pd.read_parquet(nyc.POSTS).sample(200_000, random_state=0).round({"lat": 2, "lon": 2})
    corpora = {
        "words": tracts().model.corpus,
        "words, rough geotags": nyc.embed(nyc.TRACTS, None, rough).model.corpus,
    }
    without(
        {f"relation: {name}": {f"{name}_samples": 0} for name in ("document", "pair", "block")},
        lambda settings: {
            name: nyc.word_quality(
                corpus.word_index, relearnt(corpus, settings).model.embedding.words
            )
            for name, corpus in corpora.items()
        },
    )


def places():
    corpus = tracts().model.corpus
    withheld = nyc.embed(nyc.TRACTS, nyc.places().assign(category="")).model.corpus

    def measure(settings):
        learnt = relearnt(corpus, settings)
        hits = neighbours.knn_hits(learnt.model.embedding.places, corpus.places["category"])
        return {
            "k-NN of the 250 categories": hits.mean(),
            "k-NN, category withheld": nyc.knn(relearnt(withheld, settings)).mean(),
            "shared visitors, %": 100 * shared_crowd(learnt),
        }

    without(
        {name: {f"place_{name}": 0} for name in ("category", "kind", "words", "street")},
        measure,
    )


if __name__ == "__main__":
    parts({part.__name__: part for part in (profiles, words, places)}, sys.argv[1:])
