"""Filters, newcomers, new places and regions, with the default method."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import placelore
from placelore import runtime
from placelore.errors import InputError, UnknownIdError, UnsupportedError
from placelore.spatial.sphere import haversine_km

USERS = [f"u{number}" for number in range(40)]


def test_a_home_stays_out_however_popular(fit):
    visits = pd.DataFrame(
        [(user, "flat") for user in "abcd"] + [("e", "pub")], columns=["user_id", "place_id"]
    )
    places = pd.DataFrame(
        {"place_id": ["flat", "pub", "inn"], "category": ["Pub|Home (private)", "Pub", "Pub"]}
    )
    guide = fit(visits, places)
    assert guide.recommend("e", category="Pub")["place_id"].tolist() == ["inn"]
    assert guide.recommend("e", homes=True)["place_id"].tolist() == ["flat", "inn"]


def test_revisits_lead_with_habits(guide):
    history = guide.history("u17")
    listed = guide.recommend("u17", 2, revisits=True, everything=True)["place_id"]
    assert listed.isin(history["place_id"]).all()


def test_near_alone_widens_until_there_is_a_choice(guide):
    far = guide.recommend("u17", near=(45.5, 7.0))
    assert len(far) == 10 and far["lat"].mean() > guide.recommend("u17")["lat"].mean() + 0.005
    np.testing.assert_allclose(far["distance_km"], haversine_km(45.5, 7.0, far["lat"], far["lon"]))
    assert guide.recommend("u17", near=(45, 7))["distance_km"].max() <= 1


def test_far_from_every_place_there_are_none_and_a_note_says_why(guide):
    found = guide.recommend("u17", near=(7, 45))
    assert found.empty and "The nearest is 5," in found.attrs["notes"][0]


def test_a_traveller_gets_places_to_their_taste(town, fit):
    abroad = town.places.assign(
        place_id="far-" + town.places["place_id"], lon=town.places["lon"] + 90
    )
    locals_ = town.visits.assign(
        user_id="far-" + town.visits["user_id"], place_id="far-" + town.visits["place_id"]
    )
    guide = fit(
        pd.concat([town.visits, locals_]),
        pd.concat([town.places, abroad]),
        lessons=3000,
        same_category=0,
    )
    kinds = pd.concat([town.places, abroad]).set_index("place_id")["top_category"]
    taste = (
        town.visits["place_id"]
        .map(kinds)
        .groupby(town.visits["user_id"])
        .agg(lambda own: own.mode()[0])
    )
    theirs = guide.recommend(USERS, near=(45, 97), within_km=5)
    anyones = guide.recommend(near=(45, 97), within_km=5)
    suited = (theirs["place_id"].map(kinds) == theirs["user_id"].map(taste)).mean()
    by_chance = np.mean([(anyones["place_id"].map(kinds) == taste[user]).mean() for user in USERS])
    assert len(theirs) == 10 * len(USERS) and suited > 1.15 * by_chance
    assert guide.places.set_index("place_id")["visitors"][theirs["place_id"]].median() > 10


def test_diversity_trades_rank_for_more_categories(guide):
    plain, varied = guide.recommend(USERS), guide.recommend(USERS, diversity=0.7)
    kinds = [lists.groupby("user_id")["category"].nunique().mean() for lists in (plain, varied)]
    assert kinds[1] > kinds[0] + 1
    assert_frame_equal(plain[plain["rank"] == 1], varied[varied["rank"] == 1])


@pytest.mark.parametrize("method", ["default", "srank", "geo-srank"])
def test_friends_alone_say_more_than_popularity(method, trained, town):
    def found(guide):
        total = 0
        for user in USERS:
            friends = town.friends[town.friends["user_id"] == user]["friend_id"]
            listed = guide.recommend(friends=friends, near=(45, 7), within_km=10)["place_id"]
            total += listed.isin(town.visits[town.visits["user_id"] == user]["place_id"]).sum()
        return total

    assert found(trained(method)) > 1.2 * found(trained("popular"))


@pytest.mark.parametrize("method", ["default", "geo-srank", "rank-geofm"])
def test_a_new_place_ranks_higher_where_the_user_goes(method, trained):
    guide = trained(method)
    corners = pd.DataFrame(
        {"place_id": ["west", "east"], "lat": 45.0, "lon": [6.98, 7.02], "category": "Zoo"}
    )
    firsts = (
        guide.add_places(corners)
        .recommend(USERS, 1, category="Zoo")
        .set_index("user_id")["place_id"]
    )
    sides = {
        user: lon for user in USERS if abs((lon := guide.history(user)["lon"].median()) - 7) > 0.01
    }
    wins = [firsts[user] == ("west" if lon < 7 else "east") for user, lon in sides.items()]
    assert len(wins) > 10 and np.mean(wins) > 0.85


def test_adding_a_known_place_is_refused(guide, town):
    with pytest.raises(InputError, match="already has the place 'p0'"):
        guide.add_places(town.places[:1])


def test_further_visits_join_a_users_history(guide):
    first = guide.recommend("u17")["place_id"][0]
    after = guide.recommend("u17", visited=[first])
    assert set(after["user_id"]) == {"u17"}
    assert not after["place_id"].isin([first, *guide.history("u17")["place_id"]]).any()


def test_ids_are_text(fit):
    guide = fit(
        pd.DataFrame({"user_id": ["007", "7", "NA"], "place_id": [1, 2, 3]}), method="popular"
    )
    assert guide.recommend(7)["place_id"].tolist() == ["1", "3"]
    assert guide.recommend("007", exclude=[3.0])["place_id"].tolist() == ["2"]


@pytest.mark.parametrize(
    ("query", "error", "message"),
    [
        ({"user": "u1777"}, UnknownIdError, "no user 'u1777'. Describe.*--visited ID,ID"),
        ({"among": ["nope"]}, UnknownIdError, "no place 'nope'"),
        ({"user": "u1", "offset": -1}, InputError, "offset must be"),
        ({"user": "u1", "category": "Bakry"}, UnknownIdError, "Did you mean 'Bakery'"),
        ({"user": "u1", "within_km": 2}, InputError, "needs --near"),
        ({"user": "u1", "near": (140, 7)}, InputError, "latitude"),
        ({"user": "u1", "k": 0}, InputError, "k must be"),
        ({"user": "u1", "diversity": 2}, InputError, "diversity must be"),
        ({"user": "u1", "all_users": True}, InputError, "everyone"),
        ({"user": ["u1", "u2"], "visited": "p1"}, InputError, "one person"),
    ],
)
def test_bad_queries_say_what_to_do(guide, query, error, message):
    with pytest.raises(error, match=message):
        guide.recommend(**query)


def test_filters_that_the_inputs_cannot_serve_say_so(fit):
    guide = fit(pd.DataFrame({"user_id": ["a", "b"], "place_id": ["x", "y"]}))
    for query, message in (
        ({"near": (45, 7)}, "no coordinates"),
        ({"category": "Bar"}, "no categories"),
    ):
        with pytest.raises(UnsupportedError, match=message):
            guide.recommend("a", **query)
    with pytest.raises(UnsupportedError, match="--atlas"):
        guide.recommend_regions("a")


def test_an_unknown_place_to_exclude_is_pointed_out(guide):
    assert "such as 'gone'" in guide.recommend("u1", exclude=["gone", "p1"]).attrs["notes"][0]


def test_queries_can_share_a_guide(guide, guide_file):
    fresh = placelore.load(guide_file)
    with ThreadPoolExecutor(4) as pool:
        assert_frame_equal(
            pd.concat(pool.map(fresh.recommend, USERS), ignore_index=True), guide.recommend(USERS)
        )


def test_a_paused_stream_of_batches_leaves_the_caller_alone(trained):
    batches = trained("wrmf").batches(all_users=True, threads=3)
    next(batches)
    assert runtime.threads() == 1


@pytest.fixture(scope="module")
def with_atlas(town, atlas, fit):
    return fit(town.visits, atlas=atlas)


def test_regions_follow_where_a_person_goes(with_atlas):
    lists = with_atlas.recommend_regions(USERS, 12, layer="districts")
    assert lists.groupby("user_id").size().eq(12).all()
    assert (
        lists.query("rank <= 2")["visited"].mean() > 3 * lists.query("rank > 2")["visited"].mean()
    )
    assert (with_atlas.recommend_regions("u17", elsewhere=True)["visited"] == 0).all()


def test_an_update_keeps_what_came_from_the_atlas(with_atlas):
    old = with_atlas.places.iloc[0]
    new = pd.DataFrame({"place_id": ["a-new"], "lat": old["lat"], "lon": old["lon"]})
    after = with_atlas.update(places=new, remove="p7", quiet=True)
    regions = [
        after.recommend_regions(visited=one, k=999).query("visited > 0")["id"]
        for one in ("a-new", old["place_id"])
    ]
    assert set(regions[0]) == set(regions[1]) != set()


def test_an_atlas_lends_the_words_of_its_texts(with_atlas):
    assert (
        with_atlas.recommend(words="espresso")["category"].str.contains("Cafe|Coffee").mean() > 0.7
    )


def test_a_lover_of_nightlife_is_sent_to_the_other_such_district(with_atlas, atlas):
    members, places = atlas.memberships(), with_atlas.places
    docks = places[
        places["place_id"].isin(members.query("region_id == 'districts/old-docks'")["place_id"])
    ]
    bars = docks[docks["category"].isin(["Bar", "Pub", "Nightclub"])].nlargest(8, "visitors")[
        "place_id"
    ]
    liked = with_atlas.recommend_regions(visited=bars, k=2, layer="districts", elsewhere=True)
    assert "districts/lantern-quarter" in set(liked["id"])
