"""On any mix of inputs, every query answers or plainly refuses, and alike after save and load.

A few mixes run by default. `PLACELORE_MIXES=100` adds that many more, drawn with fixed seeds.
"""

import os

import numpy as np
import pandas as pd
import pytest

import placelore

MORE_MIXES = int(os.environ.get("PLACELORE_MIXES", "0"))
CIRCLE = pd.DataFrame([{"id": "quay", "lat": 44.989, "lon": 6.977, "radius_m": 400}])

ATLAS_INPUTS = "regions grid places texts trips attributes streets edges visits periods"
ATLAS_MIXES = [
    "regions trips",
    "regions attributes grid",
    "texts periods",
    "regions places streets edges visits",
    "regions places texts trips attributes",
]
GUIDE_INPUTS = "times ratings positions categories friends atlas"
GUIDE_MIXES = ["", "times positions atlas", "ratings categories friends", "times friends"]


def with_drawn_mixes(mixes, inputs):
    names = np.array(inputs.split())
    draws = np.random.default_rng(0).random((MORE_MIXES, len(names))) < 0.5
    return list(dict.fromkeys([*mixes, *(" ".join(names[drawn]) for drawn in draws)]))


def outcome(query, model):
    """A query's table or page, or the words of its refusal. Any other error fails the test."""
    try:
        answer = query(model)
    except placelore.PlaceloreError as error:
        return str(error)
    return answer if isinstance(answer, pd.DataFrame) else answer.html


def assert_alike_after_saving(model, queries, file):
    """Return the names of the queries that were answered."""
    model.save(file)
    loaded = placelore.load(file)
    answered = set()
    for name, query in queries.items():
        before = outcome(query, model)
        after = outcome(query, loaded)
        if isinstance(before, pd.DataFrame):
            pd.testing.assert_frame_equal(after, before, check_exact=True, obj=name)
            assert after.attrs["notes"] == before.attrs["notes"], name
        else:
            assert after == before, name
        if isinstance(before, pd.DataFrame) or before.lower().startswith("<!doctype"):
            answered.add(name)
    return answered


@pytest.fixture(scope="module")
def atlas_inputs(town, town_dir):
    ids = town.population["id"]
    return {
        "regions": [town_dir / "blocks.geojson", town_dir / "districts.geojson"],
        "grid": "h3:8",
        "places": town.places[::4],
        "texts": town.posts[::6],
        "trips": town.trips,
        "attributes": town.population,
        "streets": town_dir / "streets.osm",
        "edges": pd.DataFrame({"source": ids, "target": np.roll(ids, 7), "weight": 2}),
        "visits": town.visits[::3],
        "periods": "day-night",
    }


def atlas_queries(atlas, town):
    regions = atlas.regions
    first, second = regions.nlargest(2, "evidence")["id"]
    known = regions[regions["layer"] == regions["layer"].mode()[0]][:30:2]
    targets = pd.DataFrame({"id": known["id"], "value": known["lat"] + known["lon"]})
    return {
        "info": lambda one: one.info(),
        "regions": lambda one: one.to_geodataframe(),
        "places": lambda one: one.to_geodataframe("place"),
        "memberships": lambda one: one.memberships(),
        "features": lambda one: one.vectors(),
        "named": lambda one: one.vectors(space="named"),
        "shared": lambda one: one.vectors(space="shared", period="night"),
        "place vectors": lambda one: one.vectors("place"),
        "similar": lambda one: one.similar(first, elsewhere=True, geometry=True),
        "similar by trips": lambda one: one.similar(first, by="trips"),
        "similar by income": lambda one: one.similar(first, by=["income", "character=2"]),
        "similar words": lambda one: one.similar(first, kind="word"),
        "similar place": lambda one: one.similar("p4"),
        "similar at": lambda one: one.similar(at=(44.989, 6.977)),
        "search": lambda one: one.search("bakry, not office"),
        "search places": lambda one: one.search("coffee", kind="place", period="day"),
        "profile": lambda one: one.profile(),
        "own profile": lambda one: one.profile(first, categories={"Music": "jazz"}),
        "compare": lambda one: one.compare(first, second, other_period="night"),
        "clusters": lambda one: one.clusters(3),
        "changes": lambda one: one.changes(),
        "annotate": lambda one: one.annotate(town.shops, quiet=True, geometry=True),
        "predict": lambda one: one.predict(targets, "value", quiet=True),
        "sites": lambda one: one.sites("cafe", candidates=town.vacant, quiet=True, geometry=True),
        "access": lambda one: one.access("cafe", geometry=True),
        "demand": lambda one: one.sites(
            "cafe", candidates=town.vacant, demand="population", quiet=True
        ),
        "infer": lambda one: one.infer({"sites": CIRCLE}, quiet=True).vectors(),
        "update": lambda one: one.update({"sites": CIRCLE}, quiet=True).vectors(),
        "map": lambda one: one.map(title="Town"),
    }


@pytest.mark.parametrize("mix", with_drawn_mixes(ATLAS_MIXES, ATLAS_INPUTS))
def test_an_atlas(mix, atlas_inputs, town, tmp_path):
    inputs = {name: atlas_inputs[name] for name in mix.split()}
    try:
        atlas = placelore.embed(**inputs, dim=8, samples=20_000, threads=1, quiet=True)
    except placelore.InputError:
        assert mix not in ATLAS_MIXES
        return
    answered = assert_alike_after_saving(atlas, atlas_queries(atlas, town), tmp_path / "a.atlas")
    assert answered >= {"features", "named", "similar", "clusters", "predict", "update", "map"}
    assert ("similar by trips" in answered) == ("trips" in inputs)
    assert ("search" in answered) == bool({"places", "texts"} & inputs.keys())


GUIDE_QUERIES = {
    "info": lambda one: one.info(),
    "places": lambda one: one.places,
    "history": lambda one: one.history("u17"),
    "vectors": lambda one: one.vectors("user"),
    "recommend": lambda one: one.recommend(["u17", "u42"], explain=True, diversity=0.5),
    "near": lambda one: one.recommend("u17", near=(45, 7), revisits=True, geometry=True),
    "category": lambda one: one.recommend("u17", category="bar", disliked="p4", explain=True),
    "words": lambda one: one.recommend(words="jazz"),
    "time": lambda one: one.recommend("u17", time="2025-06-06 19:30"),
    "newcomer": lambda one: one.recommend(visited=["p4", "p8"], explain=True),
    "friends": lambda one: one.recommend(friends=["u17", "u42", "u7"], explain=True),
    "unvisited": lambda one: one.recommend("u17", unvisited=True),
    "regions": lambda one: one.recommend_regions("u17"),
    "next": lambda one: one.next("u17"),
    "tour": lambda one: one.tour("u17", start="p4", hours=3, time="2025-06-06 12:00", explain=True),
    "similar": lambda one: one.similar("p4", elsewhere=True),
    "update": lambda one: one.update(forget="u42", threads=1, quiet=True).recommend("u17"),
    "map": lambda one: one.map("u17"),
}
GUIDE_METHODS = {
    "default": {"lessons": 100, "next_lessons": 100, "networks": 1, "epochs": 1},
    "geo-srank": {"epochs": 2, "walks": 1},
    "geomf": {"iterations": 1},
    "popular": {},
}


@pytest.mark.parametrize("method", GUIDE_METHODS if MORE_MIXES else ["default"])
@pytest.mark.parametrize("mix", with_drawn_mixes(GUIDE_MIXES, GUIDE_INPUTS))
def test_a_guide(mix, method, town, atlas, tmp_path):
    given = set(mix.split())
    visits = town.visits[::2] if "times" in given else town.visits[::2].drop(columns="time")
    if "ratings" in given:
        visits = visits.assign(rating=np.random.default_rng(0).integers(1, 6, len(visits)))
    place_columns = []
    if "positions" in given:
        place_columns += ["lat", "lon"]
    if "categories" in given:
        place_columns += ["name", "category"]
    guide = placelore.fit(
        visits,
        town.places[["place_id", *place_columns]] if place_columns else None,
        town.friends if "friends" in given else None,
        atlas if "atlas" in given else None,
        method=method,
        dim=8,
        threads=1,
        quiet=True,
        **GUIDE_METHODS[method],
    )
    answered = assert_alike_after_saving(guide, GUIDE_QUERIES, tmp_path / "a.guide")
    assert answered >= {"recommend", "newcomer", "update"}
    assert ("next" in answered) == ("times" in given)
    assert ("regions" in answered) == ("atlas" in given)
