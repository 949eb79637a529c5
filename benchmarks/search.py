"""Search by meaning, and the time of look-ups.

    python benchmarks/search.py [search] [lookups]

It runs on New York. search_queries.csv holds model-labelled queries, each with the
categories that answer it. Those of the split "later" were written after the search and its list of
purposes. The part "search" downloads the sentence model.
"""

import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from support import nyc
from support.common import figure, parts

import placelore
from placelore.storage import replace

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
QUERIES = pd.read_csv(Path(__file__).with_name("search_queries.csv"))


def precision(atlas, query, categories):
    """The share of the first five places that are in a right category. A refusal scores 0."""
    try:
        return atlas.search(query, 5, kind="place")["category"].isin(categories.split("|")).mean()
    except placelore.InputError:
        return 0.0


def nearest_category(atlas, query, categories):
    """The simple rival: the places of the categories whose names are nearest in meaning."""
    topics = atlas.model.topics
    order = np.argsort(-category_names(topics) @ topics.encoder([query])[0])[:5]
    names = np.array(topics.names)[order]
    first_five = names.repeat(topics.sizes[order].astype(int))[:5]
    return np.isin(first_five, categories.split("|")).mean()


@cache
def category_names(topics):
    return topics.encoder(topics.names)


@cache
def neighbourhoods():
    return nyc.embed(nyc.NTA)


def search():
    wise = nyc.embed(nyc.NTA, word_vectors=MODEL)
    topics = replace(wise.model.topics, vectors=wise.model.topics.vectors[:, :1])
    for name, score, atlas, targets in [
        ("default", precision, neighbourhoods(), {"misspelt": 0.8}),
        ("default, untrained", precision, nyc.embed(nyc.NTA, samples=0), {}),
        ("sentence model", precision, wise, {"need": 0.65, "language": 0.85}),
        (
            "sentence model, no purposes",
            precision,
            placelore.Atlas(replace(wise.model, topics=topics)),
            {},
        ),
        ("nearest category's name", nearest_category, wise, {}),
    ]:
        found = QUERIES.assign(
            p=[score(atlas, *row) for row in QUERIES[["query", "categories"]].to_numpy()]
        )
        for (group, split), value in found.groupby(["group", "split"])["p"].mean().items():
            figure(
                f"{name}, {group}, {split}: P@5",
                value,
                at_least=targets.get(group) if split == "test" else None,
            )


def lookups(atlas=None):
    """Processor time, for the mix of benchmarks/server.py."""
    atlas = atlas or nyc.embed()
    random = np.random.default_rng(0)
    regions = atlas.regions.query("evidence > 0")["id"].tolist()
    words = atlas.model.view().corpus.words.nlargest(2000, "texts")["word"].tolist()
    # The first queries fill the caches.
    atlas.profile()
    atlas.search(words[0])
    questions = {
        "similar": lambda: atlas.similar(random.choice(regions)),
        "profile": lambda: atlas.profile(random.choice(regions)),
        "compare": lambda: atlas.compare(*random.choice(regions, 2)),
        "search": lambda: atlas.search(
            f"{words[random.integers(2000)]} {words[random.integers(2000)]}"
        ),
    }
    for name, ask in questions.items():
        start = time.process_time()
        for _ in range(200):
            ask()
        figure(f"{name}: ms", 1000 * (time.process_time() - start) / 200)


if __name__ == "__main__":
    parts({"search": search, "lookups": lookups}, sys.argv[1:])
