"""The atlas's headline figures on New York, with default settings.

python benchmarks/atlas.py [landmarks] [profiles] [downstream] [likeness] [speed]
"""

import re
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import nyc
import pandas as pd
from common import figure, parts, run_python, timed

from placelore import runtime
from placelore.metrics.intervals import bootstrap
from placelore.metrics.regression import r2

SEEDS = (0, 1, 2)


@cache
def default(seed=0):
    return nyc.embed(seed=seed)


def landmarks():
    for seed in SEEDS:
        figure(f"landmarks found of 4, default, seed {seed}", nyc.landmarks_found(default(seed)), at_least=4)
        tne = nyc.embed(method="tne", seed=seed)
        figure(f"landmarks found of 4, tne, seed {seed}", nyc.landmarks_found(tne), at_least=4)


def profiles():
    figure("profile NDCG", nyc.profile_ndcg(default(0)), at_least=0.88)
    blanked, posts = nyc.embed(places=nyc.half_blanked()), nyc.embed(places=None)
    figure("profile NDCG, half of the categories blanked", nyc.profile_ndcg(blanked, default(0)), at_least=0.8)
    figure("profile NDCG, posts alone", nyc.profile_ndcg(posts, default(0)), at_least=0.76)
    figure("place k-NN, the worst of k = 1, 3, 5, 10", nyc.knn(default(0)).min(), at_least=0.965)
    figure("place k-NN, category withheld, k = 10", nyc.knn(nyc.embed(places=nyc.places().assign(category="")))[-1])


def downstream():
    atlas = nyc.embed(nyc.MANHATTAN / "regions.geojson")
    for column, target in (("crimes", 0.63), ("service_calls", 0.4), ("checkins", None)):
        y, ours = nyc.manhattan(atlas.vectors(), column)
        # The baseline's penalty is chosen on these very rows, which favours it.
        tried = [nyc.manhattan(nyc.log_counts(atlas), column, alpha)[1] for alpha in np.logspace(0, 4, 9)]
        counts = max(tried, key=lambda predicted, y=y: r2(y, predicted))
        gain = bootstrap(lambda rows, y=y, a=ours, b=counts: r2(y[rows], a[rows]) - r2(y[rows], b[rows]), len(y))
        figure(f"Manhattan-180 {column}, R²", r2(y, ours), at_least=target)
        figure("  log counts, best penalty", r2(y, counts))
        print("  our gain {:+.3f}, paired 95% interval {:+.3f} to {:+.3f}".format(*gain))
    tracts = nyc.embed(nyc.TRACTS)
    figure("tract prices, R²", nyc.tract_r2(tracts.vectors()), at_least=0.55)
    figure("  log counts", nyc.tract_r2(nyc.log_counts(tracts)))
    table = tracts.predict(nyc.tract_prices().reset_index(), "price", quiet=True)
    known = table.dropna(subset="actual")
    figure(
        "predict: share of held-out prices in the 80% interval",
        known["actual"].between(known["low"], known["high"]).mean(),
    )
    for row in table.attrs["accuracy"]:
        figure(f"  R² in spatial folds, {row['model']}", row["r2"])


def likeness():
    same = all(
        default(0).vectors(kind).equals(one.vectors(kind))
        for one in [nyc.embed(threads=1)]
        for kind in ("region", "place", "word")
    )
    figure("the same vectors on one thread as on all", same, at_least=1)
    shared = np.mean([nyc.agreement(default(seed), default(SEEDS[at - 1])) for at, seed in enumerate(SEEDS)])
    figure("ten most similar elsewhere, shared between seeds", shared, at_least=0.7)
    figure(
        "a quarter of a region finds the whole in its first three", nyc.finds_itself(nyc.thinned_twin()), at_least=0.9
    )


def speed():
    from gensim.models import Word2Vec

    with tempfile.TemporaryDirectory() as folder:
        file, python = Path(folder) / "nyc.atlas", ("-m", "placelore")
        command = (*python, "embed", "-q", "--regions", nyc.REGIONS, "--places", nyc.PLACES, "--texts", nyc.POSTS)
        seconds, peak = min(run_python(*command, "-o", file) for _ in range(2))  # The first may compile.
        figure("embed, seconds", seconds)
        figure("embed, GB", peak, at_most=2)
        figure("the file, MB", file.stat().st_size / 1e6)
        base = min(run_python("-c", "import pandas")[0] for _ in range(5))
        figure("importing pandas, seconds", base)
        one, other = "police_precincts/94", "police_precincts/7"
        for name, *rest in (("search", "yankee stadium"), ("profile", one), ("similar", one), ("compare", one, other)):
            asked = min(run_python(*python, name, file, *rest)[0] for _ in range(5))
            figure(f"{name}, seconds more than that", asked - base, at_most=0.5)
    sentences = [re.findall(r"\w+", text.lower()) for text in pd.read_parquet(nyc.POSTS)["text"]]
    peer = Word2Vec(vector_size=100, window=5, sg=1, workers=runtime.all_threads())
    peer.build_vocab(sentences)
    theirs = timed(peer.train, sentences, total_examples=len(sentences), epochs=5)[1]
    figure("gensim's training alone, seconds", theirs)
    figure("embed, as a share of that", seconds / theirs, at_most=0.5)


if __name__ == "__main__":
    parts({part.__name__: part for part in (landmarks, profiles, downstream, likeness, speed)}, sys.argv[1:])
