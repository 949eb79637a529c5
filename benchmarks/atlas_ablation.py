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
from placelore.experiments.atlas import trials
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
    """R² of a tract's log price from that of its ten most similar tracts in other districts (PUMAs)."""
    table = nyc.tract_prices()
    character = atlas.view().vectors("region", "character")[pd.Index(atlas.regions["id"]).get_indexer(table.index)]
    district, price = table["PUMA"].to_numpy(), np.log(table["price"].to_numpy())
    nearest = np.argsort(9 * (district[:, None] == district) - character @ character.T, axis=1)[:, :10]
    return r2(price, price[nearest].mean(axis=1))


def main():
    atlas = nyc.embed(nyc.TRACTS)
    city = atlas.view().city
    half, texts, withheld = (
        trials.reduced(city, setting) for setting in (trials.HALF_CATEGORIES, trials.TEXTS_ALONE, trials.NO_CATEGORY)
    )

    def profiles():
        return {
            name: nyc.profile_ndcg(relearnt(one), atlas) for name, one in (("half blanked", half), ("texts", texts))
        }

    def places():
        return {"k-NN, category withheld": nyc.knn(relearnt(withheld)).mean()}

    def regions():
        learnt = relearnt(city)
        return {"likeness": likeness(learnt), "price": nyc.tract_r2(learnt.vectors()), "k-NN": nyc.knn(learnt).mean()}

    variants = [
        ("nothing", mock.patch.dict({}), [profiles, places, regions]),
        ("learnt category words", mock.patch.object(votes, "_LEARNT", 0), [profiles, places]),
        ("guessed kinds of unlabelled places", mock.patch.object(votes, "_BORROWED", 0), [profiles, places]),
        ("leaning on the surroundings", mock.patch.object(pooling, "_LEAN_KM", 0.02), [profiles, regions]),
        ("texts in the pool", mock.patch.object(pooling, "_CELL_WEIGHT", NOTHING), [profiles, regions]),
        ("damping of local names", mock.patch.object(default, "_LOCAL", 1e9), [regions]),
        *((f"relation: {name}", without(default.RELATIONS, name), [places, regions]) for name in default.RELATIONS),
        *((f"place: {name}", without(default.PLACE_PARTS, name), [places, regions]) for name in default.PLACE_PARTS),
        *((f"character: {name}", without(describe.CHARACTER, name), [regions]) for name in describe.CHARACTER),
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
