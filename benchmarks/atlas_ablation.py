"""What each part of the default atlas adds, on the census tracts, which are the tuning data.

python benchmarks/atlas_ablation.py
"""

from unittest import mock

import numpy as np
import nyc
import pandas as pd

from placelore import Atlas, runtime
from placelore.atlas import describe, pooling, training, votes
from placelore.atlas.city import City
from placelore.atlas.methods import default
from placelore.experiments.atlas import neighbours, trials
from placelore.linalg import unit
from placelore.metrics.regression import r2
from placelore.storage import Store

NOTHING = 1e-6


def without(table, name):
    return mock.patch.dict(table, {name: 0})


def relearnt(city):
    parts = {name: city.store[name] for name in city.store.names() if not name.startswith("feature_")}
    with runtime.job():
        return Atlas(training.learn(City(Store(city.store.manifest, parts)), training.Recipe()).store)


def likeness(atlas):
    """Of a tract's ten most similar in other districts (PUMAs): how well they predict its log price (R²), and the
    share that lie within 5 km, which tell a user least.
    """
    table = nyc.tract_prices()
    rows = pd.Index(atlas.regions["id"]).get_indexer(table.index)
    character, points = atlas.view().vectors("region", "character")[rows], pooling.Pool(atlas.view().city).centres[rows]
    district, price = table["PUMA"].to_numpy(), np.log(table["price"].to_numpy())
    nearest = np.argsort(9 * (district[:, None] == district) - character @ character.T, axis=1)[:, :10]
    close = np.linalg.norm(points[nearest] - points[:, None], axis=2) < 5
    return {"likeness": r2(price, price[nearest].mean(axis=1)), "close by": close.mean()}


def shared_crowd(atlas):
    """Among places with five visitors or more: the mean cosine of a place's visitors with those of its ten nearest."""
    visits = pd.read_csv(nyc.NYC / "visits.csv", dtype=str)
    crowds = pd.crosstab(visits["place_id"], visits["user_id"]).clip(upper=1)
    crowds = crowds[crowds.sum(axis=1) >= 5]
    vectors, crowds = atlas.vectors("place").loc[crowds.index].to_numpy(), unit(crowds.to_numpy(np.float32))
    nearest = np.argsort(-vectors @ vectors.T, axis=1)[:, 1:11]
    return np.take_along_axis(crowds @ crowds.T, nearest, 1).mean()


def main():
    atlas = nyc.embed(nyc.TRACTS)
    city = atlas.view().city
    settings = (trials.HALF_CATEGORIES, trials.TEXTS_ALONE, trials.NO_CATEGORY)
    half, texts, withheld = (trials.reduced(city, setting) for setting in settings)
    rough = pd.read_parquet(nyc.POSTS).sample(200_000, random_state=0).round({"lat": 2, "lon": 2})
    rough = nyc.embed(nyc.TRACTS, None, rough).view().city

    def profiles():
        cities = {"NDCG, half blanked": half, "NDCG, texts alone": texts}
        return {name: nyc.profile_ndcg(relearnt(one), atlas) for name, one in cities.items()}

    def words():
        cities = {"words": city, "words, rough geotags": rough}
        return {name: nyc.word_quality(c.word_index, relearnt(c).store["word_vectors"]) for name, c in cities.items()}

    def places():
        learnt = relearnt(city)
        return {
            "k-NN of the 250 categories": neighbours.knn_hits(
                learnt.store["place_vectors"], city.places["category"]
            ).mean(),
            "k-NN, category withheld": nyc.knn(relearnt(withheld)).mean(),
            "shared visitors, %": 100 * shared_crowd(learnt),
        }

    def regions():
        learnt = relearnt(city)
        return likeness(learnt) | {"price": nyc.tract_r2(learnt.vectors())}

    variants = [
        ("nothing", mock.patch.dict({}), [profiles, words, places, regions]),
        ("learnt category words", mock.patch.object(votes, "_LEARNT", 0), [profiles]),
        ("guessed kinds of unlabelled places", mock.patch.object(votes, "_BORROWED", 0), [profiles]),
        ("leaning on the surroundings", mock.patch.object(pooling, "_LEAN_KM", 0.02), [regions]),
        ("texts in the pool", mock.patch.object(pooling, "_CELL_WEIGHT", NOTHING), [regions]),
        ("damping of local names", mock.patch.object(default, "_LOCAL", 1e9), [regions]),
        *((f"character: {name}", without(describe.CHARACTER, name), [regions]) for name in describe.CHARACTER),
        *((f"relation: {name}", without(default.RELATIONS, name), [words]) for name in default.RELATIONS),
        *((f"place: {name}", without(default.PLACE_PARTS, name), [places]) for name in default.PLACE_PARTS),
    ]
    for name, change, tests in variants:
        with change:
            figures = {measure: value for test in tests for measure, value in test().items()}
        print(
            f"without {name:<36}", "; ".join(f"{measure} {value:.3f}" for measure, value in figures.items()), flush=True
        )

    vectors, blocks = atlas.vectors(), atlas.store["feature_blocks"]["block"].to_numpy()
    for name in ("nothing", *dict.fromkeys(blocks)):
        kept = vectors.loc[:, blocks != name]
        figures = [nyc.tract_r2(kept), nyc.tract_r2(kept, "listings")]
        print(f"without features: {name:<26} price {figures[0]:.3f}; listings {figures[1]:.3f}")


if __name__ == "__main__":
    main()
