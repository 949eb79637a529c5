"""What every method must do."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import placelore
from placelore import storage
from placelore.errors import InputError
from placelore.guide.registry import METHODS
from placelore.spatial.sphere import haversine_km

PERSONAL = [method for method in METHODS if method != "popular"]
SOME = [f"u{number}" for number in range(0, 400, 40)]


def precision(guide, test):
    return len(guide.recommend(all_users=True, everything=True).merge(test)) / (
        10 * test["user_id"].nunique()
    )


def test_lists_are_full_ordered_and_new(any_guide, split):
    lists = any_guide.recommend(SOME, 15)
    assert list(lists.columns[:4]) == ["user_id", "rank", "place_id", "score"]
    assert lists["user_id"].tolist() == np.repeat(SOME, 15).tolist()
    assert lists["rank"].tolist() == list(range(1, 16)) * len(SOME)
    assert (lists.groupby("user_id")["score"].diff().dropna() <= 0).all() and np.isfinite(
        lists["score"]
    ).all()
    assert not lists.duplicated(["user_id", "place_id"]).any()
    assert lists.merge(split[0], on=["user_id", "place_id"]).empty


@pytest.mark.parametrize("method", PERSONAL)
def test_beats_popularity(method, trained, split):
    assert precision(trained(method), split[1]) > 1.25 * precision(trained("popular"), split[1])


def test_one_user_gets_the_same_list_as_in_a_batch(any_guide):
    everyone = any_guide.recommend(all_users=True)
    for user in SOME[:4]:
        alone, among = any_guide.recommend(user), everyone[everyone["user_id"] == user]
        assert alone["place_id"].tolist() == among["place_id"].tolist()
        np.testing.assert_allclose(alone["score"], among["score"], rtol=1e-4, atol=1e-6)


def test_filters_come_before_the_cut_and_nothing_is_padded(any_guide, town, split):
    places, been = town.places, split[0].query("user_id == 'u7'")["place_id"]
    fitting = places[
        (haversine_km(45, 7, places["lat"], places["lon"]) <= 1) & (places["category"] == "Bakery")
    ]
    banned = fitting["place_id"][:2]
    expected = set(fitting["place_id"]) - set(been) - set(banned)
    filters = {"near": (45, 7), "within_km": 1, "category": "bakery", "exclude": banned}
    assert len(expected) > 5 and len(any_guide.recommend("u7", 5, **filters)) == 5
    assert sorted(any_guide.recommend("u7", 1000, **filters)["place_id"]) == sorted(expected)
    assert any_guide.recommend("u7", near=(0, 0), within_km=1).empty


def test_a_list_can_hold_every_place_but_homes(any_guide, town):
    homes = town.places["category"].isin(["Apartment Building", "Residential Building"])
    listed = any_guide.recommend("u7", 10**6, everything=True, revisits=True)
    assert sorted(listed["place_id"]) == sorted(town.places["place_id"][~homes])
    assert len(any_guide.recommend("u7", 10**6, everything=True, revisits=True, homes=True)) == len(
        town.places
    )


@pytest.mark.parametrize("method", PERSONAL)
def test_a_newcomer_with_a_users_visits_gets_much_the_same(method, trained):
    guide, shared = trained(method), 0
    for user in SOME:
        twin = guide.recommend(visited=guide.history(user)["place_id"], k=20)
        shared += twin["place_id"].isin(guide.recommend(user, 20)["place_id"]).mean()
    assert shared / len(SOME) > 0.5


def test_newcomers_of_every_kind_get_a_full_list(any_guide):
    for described in ({"visited": ["p3", "p88"]}, {"friends": ["u17"]}, {"near": (45, 7)}):
        found = any_guide.recommend(**described, explain=True, diversity=0.3)
        assert (
            len(found) == 10
            and np.isfinite(found["score"]).all()
            and found["reason"].str.len().min() > 0
        )
        assert set(found["user_id"]) == {"newcomer"}
        assert not found["place_id"].isin(described.get("visited", [])).any()


def test_words_that_leave_something_out_are_refused(guide):
    with pytest.raises(InputError, match="wish for 'pizza'"):
        guide.recommend("u7", words="cheap but No pizza")


def test_a_new_place_can_be_recommended(any_guide):
    new = pd.DataFrame(
        {"place_id": ["new", "nowhere"], "lat": [45.0, None], "lon": [7.0, None], "category": "Zoo"}
    )
    found = any_guide.add_places(new).recommend("u7", category="Zoo", explain=True)
    assert sorted(found["place_id"]) == ["new", "nowhere"] and np.isfinite(found["score"]).all()
    assert "new" not in set(any_guide.places["place_id"])


def test_survives_saving(any_guide, tmp_path):
    any_guide.save(tmp_path / "x.guide")
    loaded = placelore.load(tmp_path / "x.guide")
    assert_frame_equal(
        loaded.recommend(SOME, explain=True), any_guide.recommend(SOME, explain=True)
    )
    assert_frame_equal(loaded.info(), any_guide.info())
    for kind, ids in (("user", loaded.users), ("place", loaded.places["place_id"].tolist())):
        assert loaded.vectors(kind).index.tolist() == ids and np.isfinite(loaded.vectors(kind)).all(
            axis=None
        )


def test_neither_threads_nor_the_order_of_rows_change_the_guide(
    any_guide, town, split, fit, tmp_path
):
    tables = (
        table.sample(frac=1, random_state=1) for table in (split[0], town.places, town.friends)
    )
    again = fit(*tables, any_guide.method, threads=3)
    for name, one in (("first", any_guide), ("second", again)):
        storage.save(one.model.recommender, "guide", tmp_path / name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize("method", ["bpr", "rank-geofm", "wrmf"])
def test_threads_do_not_change_a_guide_that_is_trained_in_many_blocks(method, fit):
    visits = pd.DataFrame(
        np.random.default_rng(0).integers(0, 9000, (150_000, 2)), columns=["user_id", "place_id"]
    )
    short = {"iterations": 1} if method == "wrmf" else {"epochs": 2}
    one, several = (
        fit(visits, method=method, threads=threads, **short).vectors() for threads in (1, 4)
    )
    assert_frame_equal(one, several, check_exact=True)


TINY = {
    "one visit": [("a", "x")],
    "one visit each": [("a", "x"), ("b", "y"), ("c", "z")],
    "one place": [("a", "x"), ("b", "x"), ("b", "x")],
    "everyone everywhere": [(user, place) for user in "abc" for place in "xyz"],
    "a few": [("a", "x"), ("a", "y"), ("b", "y"), ("b", "z"), ("c", "unlisted"), ("c", "x")],
}


@pytest.mark.parametrize("log", TINY)
@pytest.mark.parametrize("method", METHODS)
def test_tiny_logs_give_every_place_that_is_left(method, log, fit):
    visits = pd.DataFrame(TINY[log], columns=["user_id", "place_id"])
    places = pd.DataFrame(
        {"place_id": list("xyzw"), "lat": [45, 45, 45.001, None], "lon": [7, 7, 7, None]}
    )
    friends = pd.DataFrame({"user_id": ["a"], "friend_id": ["idle"]})
    for extras in ((), (places, friends)):
        guide = fit(
            visits,
            *extras,
            method=method,
            **({"epochs": 4} if "rank" in method or method == "bpr" else {}),
        )
        lists = guide.recommend(all_users=True, explain=True)
        left = {(user, place) for user in guide.users for place in guide.places["place_id"]} - set(
            TINY[log]
        )
        assert set(zip(lists["user_id"], lists["place_id"], strict=True)) == left
        assert np.isfinite(lists["score"]).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "geo_srank"}, "Did you mean 'geo-srank'"),
        ({"method": "bpr", "epoch": 3}, "Did you mean 'epochs'"),
        ({"method": "popular", "iterations": 3}, "has:? none"),
        ({"dim": 0}, "dim must be a whole number"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_settings_are_refused_before_reading(settings, message):
    with pytest.raises(InputError, match=message):
        placelore.fit("absent.csv", **settings)


def test_a_strong_pull_leaves_geo_sranks_vectors_at_their_priors(town, split, fit):
    def explained(**pulls):
        model = fit(
            split[0], town.places, town.friends, "geo-srank", epochs=30, **pulls
        ).model.recommender
        seen = model.data.visitors > 0
        pairs = (model.users, model.user_priors), (model.places[seen], model.place_priors[seen])
        return np.array([np.corrcoef(one.ravel(), prior.ravel())[0, 1] for one, prior in pairs])

    assert (explained(user_pull=0, place_pull=0) < 0.9).all() and (
        explained(user_pull=200, place_pull=200) > 0.95
    ).all()
