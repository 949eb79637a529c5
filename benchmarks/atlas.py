"""The atlas's profiles, search and places in New York. cities.py tests its exported vectors.

python benchmarks/atlas.py [profiles] [tne] [recipes] [likeness]

The part "recipes" downloads a sentence model.
"""

import sys
from dataclasses import replace
from functools import cache, partial

import geopandas
import numpy as np
import pandas as pd
from support import nyc
from support.common import figure, parts

import placelore

SEEDS = (0, 1, 2)
OTHER_REGIONS = {
    "neighbourhoods": {"regions": nyc.NTA},
    "tracts": {"regions": nyc.TRACTS},
    "a grid": {"regions": None, "grid": "h3:8"},
}
RECIPES = {
    "ours": {},
    "negatives from walks": {"walk_negatives": 5},
    "as written": {"walk_negatives": 5, "reject_edges": 0, "by_cell": 0},
    "texts at the door": {"door_words": 0.3},
    "pretrained words": {"word_vectors": "sentence-transformers/all-MiniLM-L6-v2"},
}
SOUGHT_PLACES = 100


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


def ndcg_by_plain_cosines(atlas):
    """The paper does not set a region against its city."""
    embedding = atlas.model.embedding
    plain = replace(embedding, regions=replace(embedding.regions, usual=None))
    return nyc.profile_ndcg(placelore.Atlas(replace(atlas.model, embedding=plain)))


def share_found_by_name(atlas):
    """Of the most visited places with a name of their own, those whose precinct a search finds."""
    visits = pd.read_csv(nyc.NYC / "place_checkins.csv", dtype={"place_id": str})
    named = nyc.places().query("name != ''").drop_duplicates("name", keep=False).merge(visits)
    positions = geopandas.points_from_xy(named["lon"], named["lat"], crs=4326)
    precincts = atlas.to_geodataframe().query("layer == 'police_precincts'")[["id", "geometry"]]
    located = geopandas.GeoDataFrame(named, geometry=positions).sjoin(precincts)
    sought = located.nlargest(SOUGHT_PLACES, "checkins")
    found = [atlas.search(name, 1, layer="police_precincts")["id"][0] for name in sought["name"]]
    return (sought["id"] == found).mean()


def tne():
    """The twelve layers chose the settings, and the other regions chose none."""
    for seed in SEEDS:
        atlas = nyc.embed(method="tne", seed=seed)
        figure(f"tne, seed {seed}: profile NDCG", nyc.profile_ndcg(atlas), at_least=0.8)
        figure("  by plain cosines", ndcg_by_plain_cosines(atlas))
        figure("  much visited places found by name", share_found_by_name(atlas))
        figure("  place k-NN, the worst of k = 1, 3, 5, 10", nyc.knn(atlas).min(), at_least=0.95)
        figure("  landmarks found of 4", nyc.landmarks_found(atlas), at_least=4)
    for name, regions in OTHER_REGIONS.items():
        atlas = nyc.embed(**regions, method="tne")
        figure(f"tne on {name}: profile NDCG", nyc.profile_ndcg(atlas), at_least=0.78)
        figure("  by plain cosines", ndcg_by_plain_cosines(atlas))


def recipes():
    """What our departures from the paper's training change."""
    for name, settings in RECIPES.items():
        atlas = nyc.embed(method="tne", **settings)
        figure(f"{name}: profile NDCG by plain cosines", ndcg_by_plain_cosines(atlas))
        figure("  place k-NN", nyc.knn(atlas).mean())
        figure("  landmarks found of 4", nyc.landmarks_found(atlas))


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
    known = (profiles, tne, recipes, likeness)
    parts({part.__name__: part for part in known}, sys.argv[1:])
