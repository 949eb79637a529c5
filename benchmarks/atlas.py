"""The atlas's profiles, search and places in New York. cities.py tests its exported vectors.

python benchmarks/atlas.py [profiles] [tne] [likeness]
"""

import sys
from functools import cache, partial

import numpy as np
from support import nyc
from support.common import figure, parts

SEEDS = (0, 1, 2)
OTHER_REGIONS = {
    "neighbourhoods": {"regions": nyc.NTA},
    "tracts": {"regions": nyc.TRACTS},
    "a grid": {"regions": None, "grid": "h3:8"},
}


@cache
def default(seed=0):
    return nyc.embed(seed=seed)


def beside(name, measure, make, rivals, at_least=None, seeds=SEEDS):
    """The default's mean over the seeds, then the same pipeline untrained, then simple rivals."""
    ours = [measure(make(seed=seed)) for seed in seeds]
    untrained = [measure(make(seed=seed, samples=0)) for seed in seeds]
    figure(f"{name} (by seed: {np.round(ours, 3)})", np.mean(ours), at_least=at_least)
    figure(f"  untrained (by seed: {np.round(untrained, 3)})", np.mean(untrained))
    for rival in rivals:
        figure(f"  {rival}", measure(make(method=rival)))


def profiles():
    everything = cache(nyc.embed)
    once = {"rivals": ["lookup"], "seeds": [0]}
    ndcg = partial(nyc.profile_ndcg, reference=everything(seed=0))
    beside("profile NDCG", ndcg, everything, **once)
    beside(
        "profile NDCG, half of the categories blanked",
        ndcg,
        partial(nyc.embed, places=nyc.half_blanked()),
        **once,
    )
    beside(
        "profile NDCG, posts alone", ndcg, partial(nyc.embed, places=None), at_least=0.87, **once
    )
    beside(
        "landmarks found of 4", nyc.landmarks_found, everything, ["tfidf"], at_least=4, seeds=[0]
    )
    beside("place k-NN", lambda atlas: nyc.knn(atlas).mean(), everything, **once)
    withheld = cache(partial(nyc.embed, places=nyc.places().assign(category="")))
    beside(
        "place k-NN, category withheld",
        lambda atlas: nyc.knn(atlas).mean(),
        withheld,
        at_least=0.47,
        **once,
    )
    beside("the same at k = 10", lambda atlas: nyc.knn(atlas)[-1], withheld, at_least=0.47, **once)


def tne():
    """The twelve layers chose the settings, and the other regions chose none."""
    for seed in SEEDS:
        atlas = nyc.embed(method="tne", seed=seed)
        figure(f"tne, seed {seed}: profile NDCG", nyc.profile_ndcg(atlas), at_least=0.8)
        figure("  place k-NN, the worst of k = 1, 3, 5, 10", nyc.knn(atlas).min(), at_least=0.95)
        figure("  landmarks found of 4", nyc.landmarks_found(atlas), at_least=4)
    for name, regions in OTHER_REGIONS.items():
        atlas = nyc.embed(**regions, method="tne")
        figure(f"tne on {name}: profile NDCG", nyc.profile_ndcg(atlas), at_least=0.78)


def likeness():
    on_one_thread = nyc.embed(threads=1)
    same = all(
        default(0).vectors(kind).equals(on_one_thread.vectors(kind))
        for kind in ("region", "place", "word")
    )
    figure("the same vectors on one thread as on all", same, at_least=1)
    shared = np.mean(
        [nyc.agreement(default(seed), default(SEEDS[at - 1])) for at, seed in enumerate(SEEDS)]
    )
    figure("ten most similar elsewhere, shared between seeds", shared, at_least=0.7)
    figure(
        "a quarter of a region finds the whole in its first three",
        nyc.finds_itself(nyc.thinned_twin()),
        at_least=0.9,
    )


if __name__ == "__main__":
    known = (profiles, tne, likeness)
    parts({part.__name__: part for part in known}, sys.argv[1:])
