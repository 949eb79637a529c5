"""What is worth listing, by how people use a place and by what a query names."""

import numpy as np
import pandas as pd
import pytest

import placelore

START = pd.Timestamp("2024-01-01 12:00")
RESIDENTS = [f"u{number}" for number in range(60)]
EAST_VILLAGE = (40.731, -73.989)
MIDTOWN = (40.7484, -73.9857)
KINDS = {
    "tower": "Office",
    "desk": "Office",
    "bridge": "Bridge",
    "tollway": "Bridge",
    "station": "Train Station",
    "airport": "Airport",
    "flat": "Home (private)",
    "clinic": "Hospital",
    "court": "Courthouse",
    "cafe": "Cafe",
    "museum": "Museum",
    "faraway": "Cafe",
}
PLACES = pd.DataFrame({"place_id": KINDS.keys(), "category": KINDS.values(), "lat": 45.0, "lon": 7})
PLACES.loc[PLACES["place_id"] == "tollway", "lat"] = 45.2
PLACES.loc[PLACES["place_id"] == "faraway", "lat"] = 48.0


def log(rows):
    """Visits from rows of a user, a place and a number of days."""
    visits = pd.DataFrame(rows, columns=["user_id", "place_id", "time"])
    return visits.assign(time=START + pd.to_timedelta(visits["time"], "D").dt.round("s"))


def all_year(users):
    """These people go to the café, and on to the museum, throughout a year."""
    rows = []
    for number, user in enumerate(users):
        for day in range(number, 360, 60):
            rows += [(user, "cafe", day), (user, "museum", day + 0.05)]
    return rows


def commuting():
    days = range(0, 360, 9)
    return [
        (user, one, day) for user in RESIDENTS[:8] for one in ("desk", "station") for day in days
    ]


def once_each(users, place, turn=0):
    """Each comes once, an hour before the café."""
    return [(user, place, n + 60 * ((n + turn) % 6) - 0.04) for n, user in enumerate(users)]


def listed(guide, **ask):
    return set(guide.recommend(k=99, **ask)["place_id"])


def test_a_crowd_of_one_timers_makes_a_sight_but_not_of_a_private_place(fit):
    rows = all_year(RESIDENTS) + commuting()
    for turn, place in enumerate(
        ["tower", "bridge", "tollway", "airport", "flat", "clinic", "court"]
    ):
        rows += once_each(RESIDENTS, place, turn)
    guide = fit(log(rows), PLACES, method="popular")
    assert listed(guide) == {"tower", "bridge", "cafe", "museum", "faraway"}

    # Without times, nothing shows that people only drive over the tollway.
    untimed = fit(log(rows).drop(columns="time"), PLACES, method="popular")
    assert listed(untimed) == listed(guide) | {"tollway"}


def test_where_everyone_comes_once_that_makes_no_sight_until_an_update_shows_regulars(fit):
    rows = all_year(RESIDENTS) + once_each(RESIDENTS, "tower") + once_each(RESIDENTS[:9], "desk")
    guide = fit(log(rows), PLACES, method="popular")
    assert "tower" not in listed(guide)
    later = guide.update(log(commuting()), quiet=True)
    assert listed(later) & {"tower", "desk"} == {"tower"}


@pytest.mark.parametrize("lives_far_away", [False, True])
def test_a_few_strangers_make_a_sight(fit, lives_far_away):
    guests = [f"guest{number}" for number in range(8)]
    rows = all_year(RESIDENTS) + once_each(guests, "tower") + once_each(RESIDENTS[:8], "desk")
    if lives_far_away:
        rows += [(guest, "faraway", day) for guest in guests for day in range(0, 360, 50)]
    assert listed(fit(log(rows), PLACES, method="popular")) & {"tower", "desk"} == {"tower"}


def test_an_event_that_comes_back_or_is_called_one_goes_once_it_is_over(fit):
    kinds = {
        "storm": "Other Great Outdoors",
        "pond": "Other Great Outdoors",
        "hall": "Concert Hall",
    }
    kinds |= {"parade": "Parade", "fair": "Festival", "cafe": "Cafe", "museum": "Museum"}
    kinds["pub"] = "Pub|Festival"
    places = pd.DataFrame({"place_id": kinds.keys(), "category": kinds.values()})
    rows = [*all_year(RESIDENTS), ("u1", "parade", 100), ("u1", "pub", 9), ("u1", "fair", 358)]
    for number, user in enumerate(RESIDENTS[:15]):
        burst = 20 + 80 * (number % 5)
        rows += [(user, "storm", burst), (user, "hall", burst), (user, "pond", 24 * number)]
    guide = fit(log(rows), places, method="popular")
    assert set(kinds) - listed(guide) == {"storm", "parade"}


@pytest.fixture(scope="module")
def named(fit):
    places = pd.DataFrame(
        [
            ("tower", "Old Clock Tower", "Office", 45.2, ""),
            ("inn", "Tower Inn", "Bar", 45.0, ""),
            ("hub", "Royal Northern Central Station (RNC)", "Train Station", 45.0, ""),
            ("gone", "Luigi Trattoria", "Restaurant", 45.0, ""),
            ("night", "Velvet Owl", "Bar", 45.0, "20:00-02:00"),
            ("flat", "Zelda Quirk", "Home (private)", 45.0, ""),
            ("chain1", "Beanery", "Cafe", 45.0, ""),
            ("chain2", "Beanery", "Cafe", 45.5, ""),
            ("boast", "Best Pizza", "Pizzeria", 45.5, ""),
            ("slice", "Gino", "Pizzeria", 45.0, ""),
        ],
        columns=["place_id", "name", "category", "lat", "opening_hours"],
    )
    places = places.assign(lon=7.0, closed=places["place_id"] == "gone")
    rows = [(user, place) for user in "abc" for place in places["place_id"]] + [("me", "inn")]
    return fit(pd.DataFrame(rows, columns=["user_id", "place_id"]), places, method="popular")


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("Old Clock Tower", "tower"),
        ("the clock tower", "tower"),
        ("northern central station", "hub"),
        ("best pizza", "slice"),
        ("old clock pizza", "slice"),
        ("tower", "inn"),
    ],
)
def test_words_that_name_a_place_bring_it_first(named, words, first):
    assert named.recommend(words=words, near=(45, 7))["place_id"][0] == first


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ({"words": "Luigi Trattoria"}, "'Luigi Trattoria' is left out: closed"),
        ({"category": "Luigi"}, "'Luigi Trattoria' is left out: closed"),
        ({"among": "gone,night"}, "'Luigi Trattoria' is left out: closed"),
        ({"words": "RNC"}, "(RNC)' is left out: transit, which --everything allows"),
        ({"words": "velvet owl", "time": "2026-03-06 12:00"}, "left out: shut at that time"),
        ({"words": "velvet owl", "category": "Cafe"}, "left out: of another category"),
        ({"words": "clock tower", "near": (45, 7), "within_km": 1}, "not within the radius"),
        ({"among": "chain1,chain2", "near": (45, 7), "within_km": 1}, "not within the radius"),
        ({"user": "me", "words": "Tower Inn"}, "has been. --revisits"),
        ({"visited": "night", "among": "night,inn"}, "has been. --revisits"),
        ({"among": "flat,inn"}, "'flat' is left out: private homes"),
    ],
)
def test_a_named_place_is_never_left_out_in_silence(named, query, note):
    assert any(note in said for said in named.recommend(**query).attrs["notes"])


def test_no_note_tells_of_a_home_or_of_a_chains_other_branches(named):
    for query in ({"words": "Zelda Quirk bar"}, {"words": "beanery", "within_km": 1}):
        found = named.recommend(k=1, near=(45, 7), **query)
        assert not any("left out" in note for note in found.attrs["notes"])
        assert "flat" not in set(found["place_id"])


def test_a_reason_cites_a_place_that_bears_on_this_one(fit):
    """More of the whisky bar's visitors go to the stadium than to the pub."""
    places = pd.DataFrame(
        {"place_id": ["Whisky Bar", "Stadium", "Pub"], "lat": [45, 45.1, 45.2], "lon": 7.0}
    )
    places = places.assign(name=places["place_id"], category=places["place_id"])
    rows = [(user, "Whisky Bar") for user in "abcde"] + [(user, "Stadium") for user in "abcdef"]
    rows += [(user, "Pub") for user in "abcg"] + [(user, "elsewhere") for user in "hijkl"]
    guide = fit(pd.DataFrame(rows, columns=["user_id", "place_id"]), places, method="wrmf")

    def reason(visited):
        return guide.recommend(visited=visited, among="Whisky Bar", explain=True)["reason"].item()

    assert "3 people who go to your Pub" in reason("Stadium,Pub")
    assert "Stadium" not in reason("Stadium")


@pytest.fixture(scope="module")
def new_york(shared_data, fit):
    return fit(shared_data / "nyc/visits.csv", shared_data / "nyc/places.csv", method="popular")


def test_new_yorks_categories(new_york):
    ask = {"near": (40.7, -74), "within_km": 99, "k": 9999, "everything": True}
    counts = [len(new_york.recommend(category=one, **ask)) for one in ("cafe", "Restaurant")]
    assert counts == [1255, 8682]

    def kinds(**query):
        found = new_york.recommend(near=EAST_VILLAGE, k=60, **query)
        assert found["distance_km"].max() <= 1
        return set(found["category"])

    shops = {"Department Store", "Food & Drink Shop", "Bookstore"}
    meals = {"Pizza Place", "Ramen / Noodle House", "Diner"}
    for query in ({"category": "Food"}, {"category": "restaurants"}):
        assert meals <= kinds(**query)
    for words in ("dinner", "lunch"):
        assert meals <= kinds(words=words) and not shops & kinds(words=words)
    for query in ({"category": "Nightlife"}, {"words": "drinks"}):
        assert "Bar" in kinds(**query) and not (shops | meals) & kinds(**query)
    assert {"Bookstore", "Clothing Store"} <= kinds(category="shopping")


def test_new_yorks_eleven_bookstores_come_first(new_york):
    found = new_york.recommend(near=EAST_VILLAGE, category="bookstore", k=40)
    assert np.flatnonzero(found["distance_km"] <= 1).tolist() == list(range(11))
    assert new_york.recommend(near=EAST_VILLAGE, category="bookstore", k=20).equals(found[:20])


def test_new_yorks_sights_are_listed_and_its_chores_and_storms_are_not(new_york):
    names = new_york.recommend(k=1000)["name"]
    for sight in ("Empire State Building", "Brooklyn Bridge", "Grand Central Terminal"):
        assert sight in set(names)
        assert new_york.recommend(near=MIDTOWN, words=sight)["name"][0] == sight
    assert not names.str.contains("pocalypse|Airport$|Penn Station$|Tunnel$|Port Authority").any()


@pytest.mark.parametrize("city", ["glasgow", "toronto", "edinburgh"])
def test_the_sights_of_tourists_logs_are_listed(shared_data, city):
    folder = shared_data / "tours" / city
    guide = placelore.fit(
        folder / "visits.csv", folder / "places.csv", method="popular", quiet=True
    )
    assert listed(guide) >= set(guide.places.query("visitors >= 5")["place_id"])
