"""The atlas's headline figures, with default settings.

python benchmarks/atlas.py [cities] [tracts] [manhattan] [profiles] [tne] [likeness]
"""

import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from support import nyc
from support.common import DATA, figure, parts, run_python

SEEDS = (0, 1, 2)


@cache
def default(seed=0):
    return nyc.embed(seed=seed)


def beside(name, measure, make, rivals, at_least=None, gain=None, seeds=SEEDS):
    """The default's mean over the seeds, then the same pipeline untrained, then simple rivals."""
    ours = [measure(make(seed=seed)) for seed in seeds]
    untrained = [measure(make(seed=seed, samples=0)) for seed in seeds]
    figure(f"{name} (by seed: {np.round(ours, 3)})", np.mean(ours), at_least=at_least)
    figure(f"  untrained (by seed: {np.round(untrained, 3)})", np.mean(untrained))
    if gain:
        figure("  gained by training", np.mean(ours) - np.mean(untrained), at_least=gain)
    for rival in rivals:
        figure(f"  {rival}", measure(make(method=rival)))


def cities():
    """HAFusion's benchmark: regions, trips and two tables of counts."""
    results = {}
    for name in nyc.CITY_FOLDS:
        regions, trips, counts = nyc.city_files(name)
        make = partial(nyc.embed_city, name)
        rows = {f"seed {seed}": make(seed=seed).vectors() for seed in SEEDS}
        rows |= {
            "untrained": make(samples=0).vectors(),
            "roots of the counts": roots(trips, counts),
        }
        results[name] = pd.DataFrame({row: nyc.city_r2(x, name) for row, x in rows.items()}).T
        with tempfile.TemporaryDirectory() as out:
            command = ["-m", "placelore", "embed", "-q", "--regions", regions, "--trips", trips]
            command += ["--attributes", *counts, "--counts", "*", "-o", Path(out) / "city.atlas"]
            seconds, _ = run_python(*command)
            figure(f"{name}: embed, seconds", seconds, at_most=10)
    table = pd.concat(results, axis="columns")
    table.loc["default"] = table.iloc[: len(SEEDS)].mean()
    print(table.round(3).to_string())
    for row, mean in table.mean(axis="columns").items():
        figure(
            f"mean R² of the six tasks, {row}", mean, at_least=0.72 if row == "default" else None
        )


def roots(trips, counts):
    """A rival with no learning.

    It has blocks of equal weight: sizes, the roots of counts and shares, and the counts at the
    trips' other ends.
    """
    tables = [pd.read_csv(file, index_col=0) for file in counts]
    ids = tables[0].index
    flows = pd.read_csv(trips).pivot(index="origin", columns="destination", values="count")
    flows = flows.reindex(index=ids, columns=ids).fillna(0).to_numpy()
    held = [*(table.loc[ids].to_numpy(float) for table in tables), flows, flows.T]
    totals = np.column_stack([one.sum(axis=1) for one in held])
    shares = [one / np.maximum(one.sum(axis=1, keepdims=True), 1) for one in held]
    sizes = [one / one.std(axis=0) for one in (totals, np.sqrt(totals), np.log1p(totals))]
    partners = [shares[2] @ np.sqrt(one) for one in held[:2]]
    blocks = [*sizes, *map(np.sqrt, held + shares), *partners]
    blocks = [block / np.sqrt(block.var(axis=0).sum() * len(blocks)) for block in blocks]
    return pd.DataFrame(np.hstack(blocks), "regions/" + ids.astype(str))


def tracts():
    make = cache(lambda **options: nyc.embed(nyc.TRACTS, **options).vectors())
    rivals = ("density", "lookup", "counts", "tfidf")
    beside("tract price, R²", nyc.price_r2, make, rivals, 0.6, 0.03)
    beside(
        "tract values, mean R²",
        lambda vectors: np.mean(nyc.census_r2(vectors)),
        make,
        rivals,
        0.51,
        0.03,
    )


def manhattan():
    """Places and posts on Manhattan-180, which chose no setting."""
    name = "manhattan-180"
    make = partial(nyc.embed, DATA / name / "regions.geojson")
    rows = {
        method: make(method=method).vectors()
        for method in ("default", "untrained", "density", "counts")
    }
    # A rival's penalty is the best of nine on these very rows, which favours it.
    for method, vectors in rows.items():
        penalties = np.logspace(0, 4, 9) if method in ("density", "counts") else [1]
        tried = pd.DataFrame([nyc.city_r2(vectors, name, one) for one in penalties])
        for task, value in tried.max().items():
            figure(f"Manhattan-180 from places and posts, {task}, R²: {method}", value)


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
    for seed in SEEDS:
        atlas = nyc.embed(method="tne", seed=seed)
        figure(f"tne, seed {seed}: profile NDCG", nyc.profile_ndcg(atlas), at_least=0.8)
        figure("  place k-NN, the worst of k = 1, 3, 5, 10", nyc.knn(atlas).min(), at_least=0.95)
        figure("  landmarks found of 4", nyc.landmarks_found(atlas), at_least=4)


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
    known = (cities, tracts, manhattan, profiles, tne, likeness)
    parts({part.__name__: part for part in known}, sys.argv[1:])
