"""Any split of the data into updates holds what one build holds, or the account tells the loss."""

import re

import numpy as np
import pandas as pd
import pytest

import placelore

QUICK = {"samples": 0, "dim": 4, "threads": 1, "quiet": True}
WORDS = [
    "jazz",
    "pizza",
    "sunny",
    "river",
    "clinic",
    "music",
    "party",
    "lunch",
    "quiet",
    "dance",
    "books",
    "tennis",
]
SIDE = 0.006


def boxes(ids, side, across):
    at = np.arange(len(ids))
    table = pd.DataFrame({"id": ids, "west": 7 + at % across * side})
    table["south"] = 45 + at // across * side
    return table.assign(east=table["west"] + side, north=table["south"] + side)


def make_town(random):
    """Six blocks. Everything happens at places well inside them, so that it can be exact."""
    blocks = boxes([f"b{number}" for number in range(6)], SIDE, 3)
    block = np.arange(36) % 6
    places = pd.DataFrame({"place_id": [f"p{number}" for number in range(36)]})
    places["lat"] = blocks["south"].to_numpy()[block] + random.uniform(0.4, 0.6, 36) * SIDE
    places["lon"] = blocks["west"].to_numpy()[block] + random.uniform(0.4, 0.6, 36) * SIDE
    places["category"] = random.choice(["Bar", "Cafe", "Museum"], 36)

    def times(count):
        minutes = pd.to_timedelta(random.integers(0, 7 * 1440, count), "min")
        return pd.Timestamp("2025-03-03") + minutes

    texts = places.sample(900, replace=True, random_state=random).reset_index(drop=True)
    texts["text"] = [" ".join(random.choice(WORDS, 3, replace=False)) for _ in texts.index]
    texts["user_id"] = [f"u{number}" for number in texts.index]
    texts["time"] = times(len(texts))
    review = texts.index % 2 == 0
    texts.loc[review, ["lat", "lon"]] = np.nan
    texts.loc[~review, "place_id"] = ""

    ends = random.choice("blocks/" + blocks["id"], (2, 900))
    return {
        "regions": blocks,
        "places": places,
        "texts": texts.drop(columns="category"),
        "attributes": pd.DataFrame({"id": "blocks/" + blocks["id"], "population": range(10, 16)}),
        "trips": pd.DataFrame({"origin": ends[0], "destination": ends[1], "time": times(900)}),
        "edges": pd.DataFrame({"source_region": ends[0], "target_region": ends[1]}),
        "visits": texts[review][["user_id", "place_id"]],
    }


def keywords(tables):
    named = dict(tables)
    if "regions" in named:
        named["regions"] = {"blocks": named["regions"]}
    if "edges" in named:
        named["columns"] = {f"edges.{role}": role for role in named["edges"]}
    return named


def contents(atlas):
    named = atlas.vectors(space="named")
    table = atlas.regions.set_index("id")[["places", "texts"]]
    table = table.join(named[["population", "trips out", "trips in"]])
    edges = atlas.model.embedding.encoder.edges
    table["edges"] = edges.regions[:, -1]
    table["visits"] = atlas.model.corpus.region_places @ edges.places[:, -1]
    return table.sort_index()


LOSSES = {  # For each column of the contents, its table and how the account tells of a loss.
    "texts": ("texts", r"(\d+) are (?:not kept|kept only)"),
    "trips out": ("trips", r"(\d+) trips are not kept where they start"),
    "trips in": ("trips", r"(\d+) where they end"),
    "visits": ("visits", r"(\d+) left out: to where fewer"),
}


def told_lost(atlas, column):
    table, pattern = LOSSES[column]
    lines = " ".join(line for line in atlas.info()["value"] if line.startswith(f"{table},"))
    return sum(map(int, re.findall(pattern, lines)))


@pytest.mark.parametrize("seed", range(2))
def test_any_split_holds_what_one_build_holds(seed, tmp_path):
    random = np.random.default_rng(seed)
    town = make_town(random)
    whole = contents(placelore.embed(**keywords(town), **QUICK))

    # Each table is dealt out to three runs. The first has a start of the regions and places.
    pieces = {}
    for name, table in town.items():
        run = random.integers(0, 3, len(table))
        if name in ("regions", "places"):
            run[:4] = 0
        pieces[name] = [table[run == number] for number in range(3)]
    atlas = None
    for number in range(3):
        tables = {name: parts[number] for name, parts in pieces.items() if len(parts[number])}
        tables.pop("attributes", None)
        if atlas is None:
            atlas = placelore.embed(**keywords(tables), **QUICK)
        else:
            atlas = atlas.update(**keywords(tables), quiet=True)
        atlas.save(tmp_path / "a.atlas")
        atlas = placelore.load(tmp_path / "a.atlas")

    # Everything comes again, shuffled, so that rows which named a later id get their chance.
    for number in random.permutation(3):
        tables = {name: parts[number] for name, parts in pieces.items() if len(parts[number])}
        again = {name: part.sample(frac=1, random_state=random) for name, part in tables.items()}
        atlas = atlas.update(**keywords(again), quiet=True)

    split = contents(atlas)
    for column in ("places", "population", "edges"):
        pd.testing.assert_series_equal(split[column], whole[column])
    for column in LOSSES:
        lacking = whole[column] - split[column]
        assert lacking.min() > -0.5, f"{column} count twice"
        assert lacking.sum() <= told_lost(atlas, column) + 0.5, f"{column} are lost in silence"


def test_infer_gives_new_regions_what_update_does():
    town = make_town(np.random.default_rng(0))
    atlas = placelore.embed(**keywords(town), **QUICK)
    sites = {"sites": boxes(["a", "b"], 1.5 * SIDE, 2)}
    inferred = atlas.infer(sites, quiet=True)
    updated = atlas.update(sites, quiet=True)
    pd.testing.assert_frame_equal(inferred.vectors(space="named"), updated.vectors(space="named"))
    for one in (inferred, updated):
        assert "earlier texts and trips are estimates" in " ".join(one.info()["value"])
