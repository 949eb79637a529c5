"""A guide tells no one about someone else."""

import os
import zipfile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import placelore
from placelore.errors import InputError, UnknownIdError
from placelore.guide.registry import METHODS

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
    for ask in ({"user": "u1x"}, {"friends": "u1x"}, {"visited": "flatt"}):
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
