"""What each part of the default atlas adds, on the census tracts, which are the tuning data.

python benchmarks/atlas_ablation.py
"""

import numpy as np
import nyc
import pandas as pd

from placelore import Atlas, runtime
from placelore.atlas import build, methods
from placelore.experiments.atlas import neighbours, trials
from placelore.linalg import unit
from placelore.metrics.regression import r2


def relearnt(corpus, settings):
    with runtime.job():
        return Atlas(build.learn(corpus, methods.recipe(settings=settings)))


def likeness(atlas):
    """Of a tract's ten most similar in other districts (PUMAs): how well they predict its log price (R²), and the
    share that lie within 5 km, which tell a user least.
    """
    table = nyc.tract_prices()
    rows = pd.Index(atlas.regions["id"]).get_indexer(table.index)
    character, points = atlas.view().character[rows], atlas.view().aggregation().centres[rows]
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
    corpus = atlas.view().corpus
    lesser = (trials.HALF_CATEGORIES, trials.TEXTS_ALONE, trials.NO_CATEGORY)
    half, texts, withheld = (trials.reduced(corpus, setting) for setting in lesser)
    rough = pd.read_parquet(nyc.POSTS).sample(200_000, random_state=0).round({"lat": 2, "lon": 2})
    rough = nyc.embed(nyc.TRACTS, None, rough).view().corpus

    def profiles(settings):
        cities = {"NDCG, half blanked": half, "NDCG, texts alone": texts}
        return {name: nyc.profile_ndcg(relearnt(one, settings), atlas) for name, one in cities.items()}

    def words(settings):
        cities = {"words": corpus, "words, rough geotags": rough}
        return {
            name: nyc.word_quality(c.word_index, relearnt(c, settings).model.embedding.words)
            for name, c in cities.items()
        }

    def places(settings):
        learnt = relearnt(corpus, settings)
        return {
            "k-NN of the 250 categories": neighbours.knn_hits(
                learnt.model.embedding.places, corpus.places["category"]
            ).mean(),
            "k-NN, category withheld": nyc.knn(relearnt(withheld, settings)).mean(),
            "shared visitors, %": 100 * shared_crowd(learnt),
        }

    def regions(settings):
        learnt = relearnt(corpus, settings)
        return likeness(learnt) | {"price": nyc.tract_r2(learnt.vectors())}

    variants = [
        ("nothing", {}, [profiles, words, places, regions]),
        ("learnt category words", {"learnt_words": 0}, [profiles]),
        ("guessed kinds of unlabelled places", {"guessed": 0}, [profiles]),
        ("leaning on the surroundings", {"surroundings_km": 0.02}, [regions]),
        ("texts in the regions", {"cell_weight": 1e-6}, [regions]),
        ("damping of local names", {"local_names": 1e9}, [regions]),
        *((f"character: {name}", {f"character_{name}": 0}, [regions]) for name in ("kinds", "words")),
        *((f"relation: {name}", {f"{name}_samples": 0}, [words]) for name in ("document", "pair", "block")),
        *((f"place: {name}", {f"place_{name}": 0}, [places]) for name in ("category", "kind", "words", "street")),
    ]
    for name, settings, tests in variants:
        figures = {measure: value for test in tests for measure, value in test(settings).items()}
        print(
            f"without {name:<36}", "; ".join(f"{measure} {value:.3f}" for measure, value in figures.items()), flush=True
        )

    vectors, blocks = atlas.vectors(), np.array(atlas.model.embedding.encoder.scaler.blocks)
    for name in ("nothing", *dict.fromkeys(blocks)):
        kept = vectors.loc[:, blocks != name]
        figures = [nyc.tract_r2(kept), nyc.tract_r2(kept, "listings")]
        print(f"without features: {name:<26} price {figures[0]:.3f}; listings {figures[1]:.3f}")


if __name__ == "__main__":
    main()
