"""The suite that every method passes."""

import numpy as np
import pytest

import placelore
from placelore.atlas.methods.registry import METHODS
from placelore.demo.plan import DISTRICTS, slug

CANNOT = {"counts": {"word", "place"}, "tfidf": {"place"}, "crossmap": {"place"}}


@pytest.fixture(scope="module")
def layers(town_dir):
    return [town_dir / "districts.geojson", town_dir / "blocks.geojson"]


@pytest.fixture(
    scope="module",
    params=[name for name in METHODS if name not in ("untrained", "density", "lookup")],
)
def learnt(request, embed, layers):
    return request.param, embed(regions=layers, method=request.param, threads=1)


def test_the_same_seed_gives_the_same_file_on_any_number_of_threads(
    learnt, embed, layers, tmp_path
):
    learnt[1].save(tmp_path / "one.atlas")
    embed(regions=layers, method=learnt[0], threads=3).save(tmp_path / "three.atlas")
    assert (tmp_path / "one.atlas").read_bytes() == (tmp_path / "three.atlas").read_bytes()
    assert (
        placelore.load(tmp_path / "one.atlas")
        .similar("old-docks")
        .equals(learnt[1].similar("old-docks"))
    )


def test_it_has_finite_vectors_or_says_that_it_has_none(learnt):
    method, atlas = learnt
    for kind in ("region", "place", "word"):
        if kind in CANNOT.get(method, ()):
            with pytest.raises(placelore.UnsupportedError, match=method):
                atlas.vectors(kind)
        else:
            assert np.isfinite(atlas.vectors(kind)).all(axis=None)
            assert atlas.vectors(kind).std().max() > 0


def test_it_finds_the_planted_districts(learnt):
    method, atlas = learnt
    character = {f"districts/{slug(name)}": kind for name, kind in DISTRICTS.items()}
    blocks = {name: atlas.similar(name, 1, layer="blocks")["name"][0][:-2] for name in character}
    assert np.mean([DISTRICTS[blocks[name]] == kind for name, kind in character.items()]) >= 0.9
    if method == "counts":
        with pytest.raises(placelore.UnsupportedError):
            atlas.profile("old-docks")
    else:
        assert character[atlas.search("cocktails", 1, layer="districts")["id"][0]] == "Nightlife"
        first = atlas.profile(layer="districts", explain=False).query("rank == 1")
        assert (first["id"].map(character) == first["category"]).mean() >= 0.5


def test_a_profile_is_set_against_the_city_which_new_regions_do_not_change(learnt, town):
    method, atlas = learnt
    if method in ("default", "counts"):
        pytest.skip("its profile is not made of cosines")
    scores = atlas.profile(explain=False).pivot(index="id", columns="category", values="score")
    evidence = atlas.regions.set_index("id")["evidence"][scores.index]
    np.testing.assert_allclose(np.average(scores, axis=0, weights=evidence), 0, atol=1e-3)
    assert scores.std().min() > 0.01

    copy = {"copy": town.districts[:1].assign(geometry=town.districts["geometry"][0].wkt)}
    after = atlas.infer(copy, quiet=True).profile("districts/old-docks")
    assert after.equals(atlas.profile("districts/old-docks"))


def test_it_infers_a_copy_next_to_the_original(learnt, town):
    method, atlas = learnt
    copy = {"copy": town.districts[:1].assign(geometry=town.districts["geometry"][0].wkt)}
    if method == "counts":
        with pytest.raises(placelore.UnsupportedError):
            atlas.infer(copy, quiet=True)
    else:
        assert (
            atlas.infer(copy, quiet=True).similar("copy/old-docks", 1)["id"][0]
            == "districts/old-docks"
        )


def test_every_hyper_parameter_of_tne_changes_the_result(embed, town):
    def vectors(**settings):
        atlas = embed(
            places=town.places[::9],
            texts=town.posts[::20],
            method="tne",
            **{"samples": 4000} | settings,
        )
        return atlas.vectors("place").to_numpy()

    base = vectors()
    changes = {
        "samples": 5000,
        "negatives": 2,
        "rate": 0.01,
        "window": 3,
        "walk_length": 5,
        "walk_length_sd": 1,
    }
    changes |= {
        "min_walks": 4,
        "max_walks": 9,
        "alpha": 0.9,
        "delta": 5,
        "phi": 0,
        "negative_steps": 2,
        "seed": 1,
    }
    assert [
        name for name, value in changes.items() if np.array_equal(vectors(**{name: value}), base)
    ] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "tnee"}, "Did you mean 'tne'"),
        ({"alpha": 0.2}, "no setting 'alpha'"),
        ({"method": "tne", "alpha": 2}, "alpha must be a number from 0 to 1"),
        ({"method": "crossmap", "texts": None}, "needs texts"),
        ({"places": None, "texts": None}, "needs --places, --texts or --trips"),
        ({"grid": "h3:15"}, "Use --grid h3:13"),
        ({"texts": None, "periods": "day-night"}, "time of day"),
    ],
)
def test_a_wrong_request_is_named(embed, options, message):
    with pytest.raises(placelore.InputError, match=message):
        embed(**options)
