"""Reasons are true, and give nobody away."""

import re

import pandas as pd
import pytest

from placelore.spatial.sphere import haversine_km

PRIVATE = ["Apartment Building", "Residential Building", "Clinic", "Pharmacy", "Law Firm"]


def test_every_reason_is_a_fact_of_the_log(guide, town, split):
    places, pairs = (
        town.places.set_index("place_id"),
        split[0][["user_id", "place_id"]].drop_duplicates(),
    )
    guests, been = (
        pairs.groupby("place_id")["user_id"].agg(set),
        pairs.groupby("user_id")["place_id"].agg(list),
    )
    ties, kinds = town.friends.to_numpy(), set()
    for row in guide.recommend([f"u{number}" for number in range(25)], explain=True).itertuples():
        own, went = places.loc[been[row.user_id]], guests.get(row.place_id, set())
        friends = set(ties[(ties == row.user_id).any(axis=1)].ravel()) - {row.user_id}
        assert not re.search(r"\bu\d+", row.reason)
        for fact in row.reason.replace("a place", "1 places").split("; "):
            if found := re.fullmatch(r"within (\d+) (k?m) of (\d+) places you go to", fact):
                km = int(found[1]) / (1 if found[2] == "km" else 1000)
                told = own[~own["category"].isin(PRIVATE)]
                assert (
                    haversine_km(row.lat, row.lon, told["lat"], told["lon"]) <= km
                ).sum() == int(found[3])
            elif found := re.fullmatch(r"(\d+) friends went", fact):
                assert 3 <= len(friends & went) == int(found[1]) < len(friends)
            elif found := re.fullmatch(r"(\d+) people went", fact):
                assert 3 <= len(went) == int(found[1])
            elif found := re.fullmatch(r"(\d+) people who go to (.+) also go here", fact):
                assert (
                    3
                    <= int(found[1])
                    in [len(guests[place] & went) for place in own.index[own["name"] == found[2]]]
                )
            else:
                found = re.fullmatch(r"you go to (\d+) places in the category (.+)", fact)
                assert found[2] == row.category and (own["category"] == found[2]).sum() == int(
                    found[1]
                )
            kinds.add(found.re)
    assert len(kinds) == 5


def reason(fit, went, friends, method="srank", category="Cafe"):
    """Why "me" should go to a bar that these people went to. Each has been to one other place."""
    visits = [(user, "start") for user in {"me", *went, *friends}] + [
        (user, "bar") for user in went
    ]
    places = pd.DataFrame(
        {"place_id": ["start", "bar"], "name": ["Ann's", ""], "category": [category, "Bar"]}
    )
    ties = pd.DataFrame({"user_id": "me", "friend_id": list(friends)})
    guide = fit(
        pd.DataFrame(visits, columns=["user_id", "place_id"]), places, ties, method, epochs=2
    )
    return guide.recommend("me", explain=True)["reason"].item()


@pytest.mark.parametrize("went", ["a", "ab"])
def test_fewer_than_three_people_are_never_counted(fit, went):
    assert not re.search(r"\d|friend|people", reason(fit, went, "abcd"))


def test_three_friends_are_counted_unless_they_are_all_there_are(fit):
    assert "3 friends went" in reason(fit, "abc", "abcd")
    assert "friends" not in reason(fit, "abc", "abc")


def test_the_guests_of_a_place_are_not_counted_when_all_of_them_went(fit):
    assert "3 people who go to Ann's" in reason(fit, "abc", "abcd")
    assert "Ann's" not in reason(fit, "abc", "abc")


def test_a_home_is_never_named(fit):
    assert "Ann's" not in reason(fit, "abc", "abcd", category="Home (private)")


def test_a_method_cites_only_evidence_that_it_uses(trained):
    users = [f"u{number}" for number in range(20)]
    assert (
        not trained("wrmf")
        .recommend(users, explain=True)["reason"]
        .str.contains("friends|within|category")
        .any()
    )
    assert (
        trained("popular")
        .recommend(users, explain=True)["reason"]
        .str.fullmatch(r"\d+ people went")
        .all()
    )
