"""What an app needs: lists worth showing, its own candidates, words, dislikes, hours, updates."""

import io

import numpy as np
import pandas as pd
import pytest

import placelore
from placelore.errors import InputError, UnknownIdError, UnsupportedError
from placelore.spatial.sphere import haversine_km

MUNDANE = (
    "Bus Stop|Clinic|Coworking|College|Housing|Law Firm|Lecture|Office|Building|Student|Town Hall"
)
USERS = [f"u{number}" for number in range(20)]


def frame(text):
    return pd.read_csv(io.StringIO(text.replace("; ", "\n")), dtype=str)


def everyone_at(places, users="abc"):
    return pd.DataFrame(
        [(user, place) for user in users for place in places] + [("me", "start")],
        columns=["user_id", "place_id"],
    )


def listed(guide, **ask):
    return set(guide.recommend("me", 99, **ask)["place_id"])


def test_default_lists_hold_nothing_mundane(any_guide):
    assert not any_guide.recommend(USERS)["category"].str.contains(MUNDANE).any()
    assert any_guide.recommend(USERS, everything=True)["category"].str.contains(MUNDANE).any()
    assert any_guide.recommend("u1", category="bus stop")["category"].eq("Bus Stop").sum() == 10


def test_the_places_file_overrides_the_rule_and_fit_reports_it(fit, capsys):
    places = frame(
        "place_id,name,category,recommend,closed; bar,,Bar,,; shut,,Bar,,1; "
        "barred,,Bar,false,; stop,,Subway,,; grand,,Train Station,true,; "
        "both,,Train Station|Museum,,; jfk,Kennedy Airport,,,; nameless,,,,"
    )
    guide = fit(everyone_at(places["place_id"]), places, method="popular", quiet=False)
    assert listed(guide) == {"bar", "grand", "both", "nameless"}
    assert listed(guide, category="bar") == {"bar"} and listed(guide, everything=True) == set(
        places["place_id"]
    )
    assert listed(guide, among="stop,shut,bar") == {"stop", "bar"}
    assert "2 transit, 1 marked not to recommend, 1 closed" in capsys.readouterr().err


def test_a_catch_all_category_leaves_it_to_the_name(fit):
    names = {"town": "Springfield, IL", "road": "Main Street", "pond": "The Pond", "trip": "Away"}
    places = pd.DataFrame(
        {"place_id": names.keys(), "name": names.values(), "category": "Other Great Outdoors"}
    )
    places.loc[3, "category"] = "General Travel"
    assert listed(fit(everyone_at(names), places, method="popular")) == {"pond"}


def test_a_chain_does_not_fill_a_list(town, split, fit):
    places = town.places.assign(name=town.places["name"].mask(town.places.index % 2 == 0, "Chain"))
    guide = fit(split[0], places)
    usual, plain = (
        guide.recommend(USERS, everything=flag)["name"].eq("Chain").mean() for flag in (False, True)
    )
    assert 0 < usual < 0.25 < 0.35 < plain


def test_a_newcomer_is_not_sent_where_nobody_goes(town, split, fit):
    liked = town.places.query("category == 'Jazz Club'").iloc[0]
    kiosks = pd.DataFrame({"place_id": list("abcdefghij"), **liked[["lat", "lon", "category"]]})
    found = fit(split[0], pd.concat([town.places, kiosks])).recommend(visited=liked["place_id"])
    assert found["place_id"].isin(kiosks["place_id"]).sum() <= 3


def test_without_categories_past_events_and_private_haunts_are_left_out(fit):
    rng = np.random.default_rng(0)
    days = {
        "steady": rng.uniform(0, 200, 900),
        "storm": rng.uniform(50, 52, 30),
        "opened": rng.uniform(197, 200, 30),
    }
    rows = [(f"u{rng.integers(60)}", place, day) for place in days for day in days[place]]
    rows += [("u1", "desk", day) for day in range(0, 200, 5)] + [("me", "start", 0)]
    visits = pd.DataFrame(rows, columns=["user_id", "place_id", "time"])
    guide = fit(
        visits.assign(
            time=pd.Timestamp("2024") + pd.to_timedelta(visits["time"], "D").dt.round("s")
        ),
        method="popular",
    )
    assert listed(guide) == {"steady", "opened"}


def test_a_newcomer_with_one_cafe_gets_places_to_eat_and_drink_nearby(any_guide):
    for cafe in any_guide.places.query("category == 'Cafe'")[:6].itertuples():
        found = any_guide.recommend(visited=cafe.place_id)
        assert (
            found["category"]
            .str.contains("Cafe|Coffee|Bar|Pub|Bakery|Pizz|Restaurant|Nightclub")
            .mean()
            > 0.5
        )
        assert np.median(haversine_km(cafe.lat, cafe.lon, found["lat"], found["lon"])) < 3


def test_among_ranks_just_those_in_the_order_of_the_whole_list(trained):
    guide = trained("wrmf")
    whole = guide.recommend("u17", 60)["place_id"].tolist()[::6]
    found = guide.recommend("u17", among=[",".join(whole[::-1]), "nope"])
    assert found["place_id"].tolist() == whole and "'nope'" in found.attrs["notes"][0]


def test_an_unknown_visit_among_known_ones_is_a_note(guide):
    found = guide.recommend(visited="p3,nope,p88")
    assert "'nope'" in found.attrs["notes"][0] and found.equals(
        guide.recommend(visited=["p3", "p88"])
    )


def test_words_describe_a_taste(any_guide):
    found = any_guide.recommend("u17", words="a zzyzx jazz club")
    assert found["category"].eq("Jazz Club").all() and "'zzyzx'" in found.attrs["notes"][0]
    assert any_guide.recommend(words="pizzas")["category"].eq("Pizzeria").mean() > 0.7
    with pytest.raises(UnknownIdError, match="zzyzx"):
        any_guide.recommend(words="zzyzx")


@pytest.mark.parametrize("method", ["default", "wrmf"])
def test_a_dislike_counts_against_its_like(trained, method):
    guide, before, after = trained(method), 0, 0
    for user in USERS:
        plain = guide.recommend(user)
        first, found = plain.iloc[0], guide.recommend(user, disliked=plain["place_id"][0])
        assert len(found) == 10 and first["place_id"] not in set(found["place_id"])
        before += plain["category"][1:].eq(first["category"]).sum()
        after += found["category"].eq(first["category"]).sum()
    assert after < 0.7 * before


@pytest.mark.parametrize(
    ("bad", "good", "scale"), [(1, 5, None), (2, 4, None), (3, 9, "1,10"), (0, 1, "0,1")]
)
def test_low_ratings_count_against_a_place(fit, bad, good, scale):
    rows = [(user, "awful", bad) for user in range(20)] + [
        (user, "fine", good) for user in range(6)
    ]
    rows += [(user, "mixed", good if user < 7 else bad) for user in range(20)] + [
        ("me", "start", good)
    ]
    guide = fit(
        pd.DataFrame(rows, columns=["user_id", "place_id", "stars"]),
        method="popular",
        rating_scale=scale,
    )
    order = guide.recommend("me")["place_id"].tolist()
    assert order == ["fine", "mixed", "awful"]
    assert set(guide.recommend(10, revisits=True)["place_id"]) == {"fine", "start"}
    mended = guide.update(
        pd.DataFrame({"user_id": [10], "place_id": "awful", "stars": good}), quiet=True
    )
    assert mended.history(10)["place_id"].tolist() == ["awful"]


def test_a_time_leaves_out_what_is_shut(fit):
    hours = {
        "day": "Mo-Fr 09:00-17:00",
        "night": "18:00-02:00",
        "unknown": "",
        "garbled": "ask",
        "sun": "sunrise-sunset",
    }
    places = pd.DataFrame(
        {"place_id": list(hours), "opening_hours": hours.values(), "lat": 40.7, "lon": -74.0}
    )
    guide = fit(everyone_at(hours), places, method="popular")
    assert (
        listed(guide, time="2026-03-06 19:30")
        == listed(guide, time="2026-03-07 01:00")
        == {"night", "unknown", "garbled"}
    )
    assert listed(guide, time="2026-03-06T19:30Z") == {"day", "sun", "unknown", "garbled"}
    for time, message in (("2026-03-06", "time of day"), ("6/3/26 7pm", "such as")):
        with pytest.raises(InputError, match=message):
            guide.recommend("me", time=time)
    with pytest.raises(UnsupportedError, match="opening_hours"):
        fit(everyone_at(hours), method="popular").recommend("me", time="now")


def test_similar_places_share_kind_and_visitors(guide, cli, guide_file):
    places = guide.places.set_index("place_id")
    bar = places.query("category == 'Jazz Club'")["visitors"].idxmax()
    found, far = guide.similar(bar), guide.similar(bar, elsewhere=True)
    assert list(found.columns) == ["rank", "id", "score", "name", "category", "lat", "lon"]
    assert found["category"].eq("Jazz Club").mean() > 0.6 and bar not in set(found["id"])
    assert (
        places.loc[found["id"], "visitors"].mean()
        > 2 * places.query("category == 'Jazz Club'")["visitors"].mean()
    )
    assert (haversine_km(*places.loc[bar, ["lat", "lon"]], far["lat"], far["lon"]) > 1).all()
    assert (
        pd.read_csv(io.StringIO(cli("similar", guide_file, bar)[1]))["id"].tolist()
        == found["id"].tolist()
    )


def test_the_update_command_adds_and_removes(cli, guide, guide_file, tmp_path):
    gone, shut, renamed = guide.recommend("u17", 3)["place_id"]
    frame("user_id,place_id; new,p3; new,p88; new,fresh").to_csv(
        visits := tmp_path / "visits.csv", index=False
    )
    frame(f"place_id,closed; {shut},true").to_csv(places := tmp_path / "places.csv", index=False)
    flags = ("--visits", visits, "--places", places, "--remove", gone, "--forget", "u1,u2")
    assert cli("update", guide_file, *flags, "-o", tmp_path / "new.guide")[0] == 0
    after = placelore.load(tmp_path / "new.guide").update(
        places=frame(f"place_id,name; {renamed},Anew; {shut},Still"), quiet=True
    )
    lists = after.recommend(["u17", "new"], 30)
    assert (
        len(lists) == 60
        and not lists["place_id"].isin([gone, shut]).any()
        and gone not in set(after.places["place_id"])
    )
    assert lists.query("name == 'Anew'")["lat"].notna().any() and set(guide.users) - set(
        after.users
    ) == {"u1", "u2"}
    with pytest.raises(UnknownIdError, match="no user 'u1'"):
        after.update(forget="u1")


def test_a_check_in_file_gives_its_own_places(fit):
    visits = everyone_at("xy").assign(venue_category="Bar", latitude=45.0, longitude=7.0)
    assert listed(fit(visits, method="popular"), near=(45, 7), category="bar") == {"x", "y"}


@pytest.mark.parametrize(
    ("day", "still_open"),
    [("2026-11-26", {"Tijuana", "Windsor"}), ("2026-09-16", {"San Diego", "Detroit", "Windsor"})],
)
def test_holidays_are_those_of_a_places_own_side_of_the_border(day, still_open):
    places = pd.DataFrame(
        {
            "place_id": ["San Diego", "Tijuana", "Detroit", "Windsor"],
            "lat": [32.716, 32.52, 42.335, 42.31],
            "lon": [-117.161, -117.03, -83.05, -83.03],
            "opening_hours": "09:00-18:00; PH off",
        }
    )
    visits = places[["place_id"]].merge(pd.DataFrame({"user_id": list("abc")}), how="cross")
    guide = placelore.fit(visits, places, method="popular", quiet=True)
    assert set(guide.recommend(time=f"{day} 12:00")["place_id"]) == still_open
