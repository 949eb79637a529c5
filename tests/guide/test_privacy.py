"""A guide tells no one about someone else."""

import os
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import placelore
from placelore.errors import InputError, UnknownIdError
from placelore.guide.registry import METHODS
from placelore.storage import replace

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = {"flat": "Home (private)", "nook": "Cafe", "clinic": "Medical Center", "chapel": "Church"}
PLACES = pd.DataFrame({"place_id": [*KINDS, *(f"p{number}" for number in range(30))]})
PLACES["category"] = [*KINDS.values(), *["Cafe", "Bar", "Park"] * 10]
PLACES["name"] = "The " + PLACES["place_id"]
PLACES[["lat", "lon"]] = np.random.default_rng(0).normal([45, 7], 0.01, (len(PLACES), 2))


def log(*more):
    """Forty people, of whom the first ten go to the clinic and the chapel."""
    rng = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"p{place}")
        for user in range(40)
        for place in rng.choice(15, 5, False) + 15 * (user >= 10)
    ]
    rows += [(f"u{user}", place) for user in range(10) for place in ("clinic", "chapel")]
    return pd.DataFrame([*rows, *more], columns=["user_id", "place_id"])


@pytest.mark.parametrize("method", METHODS)
def test_a_home_or_a_lone_visitors_place_leads_nowhere(fit, method):
    guests = [(f"u{user}", "flat") for user in range(4)]
    guide = fit(
        log(*guests, ("u0", "nook")),
        PLACES,
        method=method,
        **({"epochs": 8} if "rank" in method else {}),
    )
    ask = {"near": (45, 7), "within_km": 50, "everything": True, "exclude": "nook"}
    nobody = guide.recommend(**ask)
    assert_frame_equal(guide.recommend(visited="flat", **ask), nobody)
    theirs = guide.history("u0")["place_id"]
    for role in ("visited", "disliked"):
        shared = guide.recommend(**{role: "nook"}, **ask)["place_id"].isin(theirs).sum()
        assert (
            abs(shared - nobody["place_id"].isin(theirs).sum()) <= 2
        )  # Of seven. Its position and kind still count.


def answers(guide, **person):
    """All that a guide says to a newcomer, in each way of asking."""
    found = [
        guide.recommend(**person, k=30, explain=True),
        guide.recommend(**person, near=(45, 7), everything=True, diversity=0.5),
    ]
    if guide.model.regions is not None and "disliked" not in person:
        found.append(guide.recommend_regions(**person))
    return pd.concat(found)


def assert_same_answers(guide, first, second):
    assert_frame_equal(answers(guide, **first), answers(guide, **second), check_exact=True)


def common_visits(data, friends):
    """The friends' visits to places that three of them went to."""
    visits = [(one, place) for one in friends for place in data.visits[one].tolist()]
    went = Counter(place for _, place in visits)
    return {(one, place) for one, place in visits if went[place] >= 3}


def assert_friends_tell_only_what_three_did(guide):
    """One more friend changes nothing, unless three then share one of that friend's places."""
    data = guide.model.data
    rng = np.random.default_rng(0)
    visitors = data.visitors_of[np.argmax(data.visitors * data.places.recommendable)].tolist()
    for size in (1, 2, 4):
        # The circle has at least one place in common, once it is large enough.
        circle = rng.choice(visitors, size, replace=False).tolist()
        common = common_visits(data, circle)
        others = rng.permutation((data.visits.lengths() > 0).nonzero()[0]).tolist()
        extra = next(
            one
            for one in others
            if one not in circle and common_visits(data, [*circle, one]) == common
        )
        # A visit of the extra friend is claimed too, to see whether the guide confirms it.
        ask = {"visited": data.places.ids[data.visits[extra][-1]], "k": 50}
        without = guide.recommend(friends=data.user_ids[circle].tolist(), **ask)
        padded = guide.recommend(friends=data.user_ids[circle + [extra] * 3].tolist(), **ask)
        assert_frame_equal(without, padded, check_exact=True)
    first, second, third = guide.users[:3]
    assert_same_answers(guide, {"friends": first}, {"friends": [second, third]})


def test_friends_tell_only_what_three_of_them_did(any_guide):
    assert_friends_tell_only_what_three_did(any_guide)


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
def test_a_released_guide_obeys_the_rule_on_friends(folder):
    assert_friends_tell_only_what_three_did(placelore.load(FIXTURES / folder / "town.guide"))


@pytest.mark.parametrize("method", ["default", "srank", "geo-srank"])
def test_a_users_one_or_two_friends_do_not_show_in_their_lists(fit, method):
    """Each of a and b has two friends with visits, in one half of the town, and two without."""
    ties = [("a", "u0"), ("a", "u1"), ("b", "u20"), ("b", "u21")]
    ties += [(user, idle) for user in "ab" for idle in ("idle1", "idle2")]
    ties += [(f"u{user}", f"u{user + step}") for user in range(37) for step in (1, 2, 3)]
    ties += [("u39", "idle1"), ("u39", "idle2")]
    friends = pd.DataFrame(ties, columns=["user_id", "friend_id"])
    guide = fit(
        log(("c", "p3")), PLACES, pd.concat([friends, friends[:1].replace("a", "c")]), method
    )
    for ask in ({}, {"visited": "p3"}):
        first, second = (guide.recommend(user, **ask).drop(columns="user_id") for user in "ab")
        assert_frame_equal(first, second, check_exact=True)
    noted = guide.recommend(friends=["u0", "idle1", "idle2"])
    assert_frame_equal(noted, guide.recommend(friends="u20"), check_exact=True)
    assert "three or more" in noted.attrs["notes"][0]
    if method == "default":
        return

    # Training gives such users no prior. Where an older file has one, their vector is not used.
    model = guide.model.recommender
    person = model.data.person(model.data.user_rows["c"])
    assert not model.user_priors[person.user].any() and model.user_priors.any()
    older = replace(model, user_priors=np.ones_like(model.user_priors))
    assert np.array_equal(older.vector(person), model.fold_in(person))


def test_friends_without_visits_do_not_hide_that_all_the_others_went(fit):
    visits = log(*((f"u{user}", "nook") for user in (1, 2, 3)))
    friends = pd.DataFrame({"user_id": ["u0"], "friend_id": ["idle"]})
    guide = fit(visits, PLACES, friends, "srank", epochs=2)

    def reason(fourth):
        circle = ["u1", "u2", "u3", fourth]
        return guide.recommend(friends=circle, among="nook", explain=True)["reason"].item()

    assert "3 friends went" in reason("u4") and "friends" not in reason("idle")


@pytest.mark.parametrize("method", METHODS)
def test_it_makes_no_difference_whose_home_or_lone_place_is_named(fit, method):
    """Two homes, and two cafés that differ only in their two visitors, from either half of town."""
    twins = pd.concat([PLACES[:2], PLACES[:2].assign(place_id=["flat2", "nook2"])]).assign(name="")
    twins.loc[twins["place_id"] == "flat2", "lat"] += 0.01
    theirs = [(f"u{user}", "flat") for user in range(4)] + [("u0", "nook"), ("u1", "nook")]
    theirs += [("u30", "flat2"), ("u30", "nook2"), ("u31", "nook2")]
    visits = log(*theirs)
    minutes = np.random.default_rng(0).integers(0, 3000, len(visits))
    visits["time"] = pd.Timestamp("2026-01-05") + pd.to_timedelta(minutes, "min")
    short = {"epochs": 8} if "rank" in method or method == "bpr" else {}
    guide = fit(visits, pd.concat([twins, PLACES[2:]]), method=method, **short)

    def said_of(place):
        others = {"exclude": "nook,nook2", "k": 30, "explain": True}
        found = [
            guide.recommend(visited=[place, "p3"], **others),
            guide.recommend("u20", visited=place, **others),
            guide.recommend("u20", disliked=place, diversity=0.5, **others),
        ]
        recent = pd.DataFrame({"place_id": [place], "time": "2026-01-08 12:00"})
        coming = guide.next("u20", 40, recent=recent)
        found.append(coming[~coming["place_id"].str.startswith("nook")])
        # The chance of the named place itself moves every score of the next visit alike.
        return pd.concat(found)[["place_id", "reason"]].reset_index(drop=True)

    for place in ("flat", "nook"):
        assert_frame_equal(said_of(place), said_of(f"{place}2"))


def test_similar_places_do_not_depend_on_who_a_lone_visitor_is(fit):
    first, second = (fit(log((user, "nook")), PLACES, method="popular") for user in ("u0", "u39"))
    assert_frame_equal(first.similar("nook"), second.similar("nook"))
    assert_frame_equal(
        first.recommend(visited="nook", explain=True),
        second.recommend(visited="nook", explain=True),
    )
    with pytest.raises(InputError, match="private home"):
        first.similar("flat")


def test_an_error_suggests_no_user_and_no_home(fit):
    guide = fit(log(), PLACES, method="popular")
    for ask in ({"user": "u1x"}, {"among": "flatt"}):
        with pytest.raises(UnknownIdError) as refusal:
            guide.recommend(**ask)
        assert "Did you mean" not in str(refusal.value)


@pytest.mark.parametrize("named_only", [False, True])
def test_no_reason_cites_health_or_faith(fit, named_only):
    places = pd.concat([PLACES, PLACES[2:4].assign(place_id=["clinic2", "chapel2"])])
    if named_only:
        places = places.assign(name=places["category"] + " " + places["place_id"], category="")
    others = [(f"u{user}", place) for user in range(5, 9) for place in ("clinic2", "chapel2")]
    friends = pd.DataFrame({"user_id": "u0", "friend_id": [f"u{user}" for user in range(1, 12)]})
    guide = fit(log(*others), places, friends)
    lists = guide.recommend(guide.users, 40, explain=True, everything=True, revisits=True)
    assert lists["reason"].str.contains("people who go to").any()
    assert not lists["reason"].str.contains("clinic|chapel|Medical|Church").any()
    assert (
        not lists[lists["place_id"].str.contains("clinic|chapel")]["reason"]
        .str.contains("friends|been here")
        .any()
    )


@pytest.mark.skipif(os.name == "nt", reason="no such modes")
def test_only_the_owner_can_read_a_guide_or_its_vectors(fit, tmp_path):
    guide, before = fit(log(), method="wrmf"), os.umask(0o022)
    try:
        (tmp_path / "old.guide").touch()
        guide.save(tmp_path / "old.guide")
        guide.export(tmp_path / "users.csv", "user")
        guide.export(tmp_path / "places.csv")
    finally:
        os.umask(before)
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes == {"old.guide": 0o600, "users.csv": 0o600, "places.csv": 0o600}


@pytest.mark.parametrize("method", ["default", "wrmf"])
def test_a_forgotten_user_leaves_nothing_in_the_file(fit, method, tmp_path):
    ties = pd.DataFrame({"user_id": ["u1", "u1"], "friend_id": ["u2", "gone"]})
    theirs = [("gone", place) for place in ("flat", "gone-to", "p1", "p20")]
    whole = fit(log(*theirs), PLACES, ties, method)
    whole.update(forget="gone", quiet=True).save(tmp_path / "x.guide")
    after, never = placelore.load(tmp_path / "x.guide"), fit(log(), PLACES[1:], ties[:1], method)
    assert after.users == never.users
    assert_frame_equal(after.places, never.places)
    assert np.array_equal(after.model.data.friends.values, never.model.data.friends.values)
    assert len(after.vectors("user")) == len(never.users)
    with zipfile.ZipFile(tmp_path / "x.guide") as file:
        for name in file.namelist():
            text = (
                pd.read_parquet(file.open(name)).to_csv().encode()
                if name.endswith("parquet")
                else file.read(name)
            )
            assert b"gone" not in text
