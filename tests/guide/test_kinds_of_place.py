"""A guide knows what its places are, in any language, and keeps the user's corrections."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import placelore
from placelore import taxonomy
from placelore.errors import InputError, UnknownIdError

QUIET = {"threads": 1, "quiet": True}
FIXTURES = Path(__file__).parents[1] / "fixtures"
IDS = ["home", "clinic", "station", "bar", "restaurant", "cafe", "museum"]
LANGUAGES = {
    "fr": "Maison individuelle; Hôpital; Gare ferroviaire; Pub; Pizzéria; Salon de thé; Musée",
    "ru": "Жилой дом; Поликлиника; Станция метро; Бар; Ресторан; Кофейня; Музей",
    "ja": "住宅; 病院; 鉄道駅; 居酒屋; レストラン; 喫茶店; 博物館",
}
CITY = pd.DataFrame(
    [
        ("thai", "Siam", "Thai Restaurant", ""),
        ("slice", "Joe's", "Pizza Place", ""),
        ("roma", "Roma", "Restaurant", "italian, pizza"),
        ("ramen", "Ichi", "Ramen / Noodle House", ""),
        ("diner", "Tom's", "Diner", ""),
        ("steak", "Keens", "Steakhouse", ""),
        ("dogs", "Crif", "Hot Dog Joint", ""),
        ("beans", "Starbucks Reserve", "Coffee Shop", ""),
        ("cafe", "Lola", "Café", "x" * 300 + " " + "plain " * 60 + "terrace"),
        ("bar", "Cork", "Wine Bar", ""),
        ("pub", "Crown", "Pub", ""),
        ("grocer", "Dinner Aisle", "Food & Drink Shop", ""),
        ("books", "Strand", "Bookstore", ""),
        ("gallery", "White Cube", "Art Gallery", ""),
        ("cinema", "Regal", "Movie Theater", ""),
        ("run", "Paws", "Dog Run", ""),
        ("canteen", "Level 3", "Corporate Cafeteria", ""),
        ("stop", "14th St", "Subway", ""),
        ("bank", "Chase Bank", "Bank", ""),
        ("reading", "Bobst", "Library|University", ""),
        ("surgery", "Elm", "Doctor's Office|Pharmacy", ""),
        ("flat", "Annabel's", "Home (private)", ""),
    ],
    columns=["place_id", "name", "category", "description"],
)
RESTAURANTS = {"thai", "slice", "roma", "ramen", "diner", "steak", "dogs"}


def popular(visits, places=None, **more):
    return placelore.fit(visits, places, method="popular", **QUIET, **more)


def everyone_at(place_ids):
    """Five people go to every place, and "me" only to one that the places lack."""
    rows = [(user, place) for user in "abcde" for place in place_ids]
    return pd.DataFrame([*rows, ("me", "start")], columns=["user_id", "place_id"])


def places_of(categories, ids=IDS):
    lat = 45 + np.arange(len(ids)) / 1000
    return pd.DataFrame({"place_id": ids, "category": categories, "lat": lat, "lon": 7.0})


def listed(guide, k=99, **ask):
    return set(guide.recommend("me", k, **ask)["place_id"])


def reloaded(guide, folder):
    path = folder / f"{len(list(folder.iterdir()))}.guide"
    guide.save(path)
    return placelore.load(path)


def account(guide):
    return " ".join(note for entry in guide.model.inputs for note in entry["notes"])


def assert_same_kinds(guide, other):
    ours = guide.model.data.places
    theirs = other.model.data.places
    assert_frame_equal(ours.classification.table, theirs.classification.table)
    assert ours.corrections == theirs.corrections
    for mark in ("ids", "homes", "sensitive", "left_out"):
        assert getattr(ours, mark).tolist() == getattr(theirs, mark).tolist()


@pytest.fixture(scope="module")
def city():
    return popular(everyone_at(CITY["place_id"]), CITY)


# What places are


@pytest.mark.parametrize("language", LANGUAGES)
def test_lists_and_privacy_are_right_in_any_language(language):
    guide = popular(everyone_at(IDS), places_of(LANGUAGES[language].split("; ")))
    assert listed(guide) == {"bar", "restaurant", "cafe", "museum"}
    assert listed(guide, everything=True) == set(IDS) - {"home"}
    assert listed(guide, category="Food") == {"restaurant", "cafe"}
    assert listed(guide, 1, words="drinks") == {"bar"}
    assert guide.similar("cafe")["id"][0] == "restaurant"
    assert "not understood" not in account(guide)
    places = guide.model.data.places
    assert places.ids[places.sensitive].tolist() == ["clinic"]


def test_a_category_that_is_not_understood_is_counted_and_leaves_it_to_the_name():
    places = places_of(["K-17", "K-17", "Bar"], ["teeth", "odd", "bar"])
    places["name"] = ["Elm Street Dental Clinic", "Zorb", "The Office"]
    guide = popular(everyone_at(places["place_id"]), places, kinds={"K-71": "Bakery"})
    assert listed(guide) == {"odd", "bar"}
    assert "2 places have a category that was not understood" in account(guide)
    assert "`placelore kinds`" in account(guide)
    assert "no place has yet: K-71" in account(guide)


def test_overtures_clinic_is_neither_listed_nor_cited(tmp_path, fit):
    def feature(number, name, *hierarchy):
        kinds = {"primary": hierarchy[-1], "hierarchy": hierarchy}
        properties = {"id": f"p{number}", "names": {"primary": name}, "taxonomy": kinds}
        point = {"type": "Point", "coordinates": [7 + number / 250, 45]}
        return {"type": "Feature", "properties": properties, "geometry": point}

    rehab = feature(0, "New Dawn House", "health_care", "alcohol_and_drug_treatment_center")
    cafes = [feature(number, f"Cafe {number}", "food_and_drink", "cafe") for number in range(1, 9)]
    path = tmp_path / "places.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": [rehab, *cafes]}))
    rows = [("me", "p0"), ("other", "p8"), ("alone", "p0")]
    rows += [(f"u{user}", f"p{place}") for user in range(9) for place in (0, 1, 2 + user % 6)]
    visits = pd.DataFrame(rows, columns=["user_id", "place_id"])

    guide = fit(visits, path)
    assert "p0" not in set(guide.recommend("other", 99)["place_id"])
    reasons = " ".join(guide.recommend("me", explain=True)["reason"])
    assert "go to" not in reasons

    # It is the kind that hides it.
    guide = guide.update(kinds={"alcohol and drug treatment center": "Café"}, **QUIET)
    assert "go to" in " ".join(guide.recommend("me", explain=True)["reason"])


def test_places_of_one_kind_are_alike_however_it_is_spelt(city):
    assert city.similar("beans")["id"][0] == "cafe"
    assert city.similar("pub")["id"][0] == "bar"


# Corrections

CODES = ["1", "2", "3", "4", "5", "Bank", "17"]
CORRECTIONS = {"1": "Home", "2": "Clinic", "3": "Subway", "Bank": "Café", "17": "Museum"}


def test_corrections_hold_however_they_and_the_places_arrive(tmp_path):
    places = places_of(CODES)
    visits = everyone_at(IDS)
    whole = popular(visits, places, kinds=CORRECTIONS)
    assert listed(whole) == {"bar", "restaurant", "cafe", "museum"}
    assert listed(whole, category="museums") == {"museum"}

    path = tmp_path / "kinds.csv"
    pd.DataFrame(CORRECTIONS.items(), columns=["category", "kind"]).to_csv(path, index=False)
    mistaken = reloaded(popular(visits, places, kinds={"1": "Bar"}), tmp_path)
    assert "home" in listed(mistaken)
    assert_same_kinds(mistaken.update(kinds=path, **QUIET), whole)

    early = reloaded(popular(visits, places[3:5], kinds=CORRECTIONS), tmp_path)
    assert_same_kinds(early.update(places=places, **QUIET), whole)
    assert whole.update(remove="bar", **QUIET).model.data.places.corrections == CORRECTIONS


def test_a_guide_takes_its_atlas_corrections_unless_it_has_its_own(tmp_path):
    block = pd.DataFrame(
        [{"id": "all", "south": 44.99, "north": 45.02, "west": 6.99, "east": 7.01}]
    )
    atlas = placelore.embed({"blocks": block}, places_of(CODES), kinds=CORRECTIONS, dim=4, **QUIET)
    guide = popular(everyone_at(IDS), atlas=atlas, kinds={"3": "Bakery"})
    assert listed(guide) == set(IDS) - {"home", "clinic"}

    opened = places_of(["1", "2", "17"], ["villa", "surgery", "gallery"])
    later = reloaded(guide, tmp_path).update(places=opened, **QUIET)
    assert listed(later) == listed(guide) | {"gallery"}


def test_categories_that_come_in_parts_are_matched_as_in_one_fit():
    places = places_of(LANGUAGES["fr"].replace("Musée", "Petits musées").split("; "))
    guide = popular(everyone_at(IDS), places[-1:])
    for start in (0, 3):
        guide = guide.update(places=places[start : start + 3], **QUIET)
    assert_same_kinds(guide, popular(everyone_at(IDS), places))


def test_added_places_follow_old_corrections_and_old_places_new_ones(fit):
    guide = fit(everyone_at(IDS), places_of(CODES), kinds={"9": "Home"}, epochs=0)
    opened = places_of(["9", "8"], ["villa", "pub"])
    newer = guide.add_places(opened, kinds={"1": "Home", "8": "Pub"})
    assert listed(newer, category="bars") == {"pub"}
    assert {"villa", "home"}.isdisjoint(listed(newer, everything=True))
    home = newer.model.data.places.rows["home"]
    assert guide.model.recommender.sources.followable[home]
    assert not newer.model.recommender.sources.followable[home]


def test_a_correction_to_no_kind_is_refused(city):
    with pytest.raises(InputError, match="no kind of place"):
        city.update(kinds={"Pub": "Bakkery"}, **QUIET)


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_guide_hides_the_homes_and_clinics_that_it_did_not_know(version, tmp_path):
    """The released file has its cafés and its bars renamed, while it still marks them as public."""
    renamed = {"Cafe": "Жилой дом", "Bar": "Поликлиника"}
    path = tmp_path / "renamed.guide"
    with (
        zipfile.ZipFile(FIXTURES / f"format-{version}" / "town.guide") as released,
        zipfile.ZipFile(path, "w") as copy,
    ):
        for member in released.namelist():
            content = released.read(member)
            if member.endswith(".parquet"):
                content = pd.read_parquet(io.BytesIO(content)).replace(renamed).to_parquet()
            elif member.endswith(".json"):
                for old, new in renamed.items():
                    content = content.replace(f'"{old}"'.encode(), json.dumps(new).encode())
            copy.writestr(member, content)

    guide = placelore.load(path)
    private = guide.places[guide.places["category"].isin(renamed.values())]
    lists = guide.recommend(guide.users[:15], explain=True)
    assert not lists["place_id"].isin(private["place_id"]).any()
    cited = lists["reason"].str.extract("who go to (.*?) also")[0].dropna()
    assert len(cited) and not cited.isin(private["name"]).any()
    assert set(guide.recommend("u17", category="clinic")["category"]) <= {"Clinic", "Поликлиника"}
    assert "Жилой дом" not in set(guide.recommend("u17", 9999, everything=True)["category"])


# Queries


@pytest.mark.parametrize(
    ("category", "expected"),
    [
        ("Food", RESTAURANTS | {"beans", "cafe"}),
        ("restaurants", RESTAURANTS),
        ("рестораны", RESTAURANTS),
        ("Nightlife", {"bar", "pub"}),
        ("shopping", {"grocer", "books"}),
        ("Shops & Services", {"grocer", "books"}),
        ("pizza", {"slice", "roma"}),
        ("Starbucks", {"beans"}),
        ("pub,bookshop", {"pub", "books"}),
        ("Subway", {"stop"}),
        ("corporate cafeteria", {"canteen"}),
        ("Chase", {"bank"}),
        ("library", {"reading"}),
    ],
)
def test_a_category_is_a_kind_a_cuisine_or_a_brand(city, category, expected):
    assert listed(city, category=category) == expected


def test_a_note_says_what_a_category_matched(city):
    [note] = city.recommend("me", category="bars").attrs["notes"]
    assert "2 places" in note and "Pub" in note and "Wine Bar" in note


def test_a_home_is_not_found_by_its_name(city):
    with pytest.raises(UnknownIdError):
        city.recommend("me", category="Annabel's")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("dinner", RESTAURANTS),
        ("lunch", RESTAURANTS),
        ("ужин", RESTAURANTS),
        ("ランチ", RESTAURANTS),
        ("Abendessen", RESTAURANTS),
        ("drinks", {"bar", "pub"}),
        ("hot dog", {"dogs"}),
        ("安いラーメン", {"ramen"}),
        ("пиццерия", {"slice", "roma"}),
        ("art", {"gallery"}),
        ("terrace", {"cafe"}),
    ],
)
def test_words_find_the_kinds_that_they_name(city, words, expected):
    assert listed(city, len(expected), words=words) == expected


def test_words_fall_back_on_related_kinds_with_a_note():
    guide = popular(everyone_at(["park", "tea"]), places_of(["Park", "Café"], ["park", "tea"]))
    found = guide.recommend("me", 1, words="dinner")
    assert found["place_id"].tolist() == ["tea"]
    assert "related kinds" in found.attrs["notes"][0]


def test_a_repeated_query_reads_no_category_again(city, monkeypatch):
    first = listed(city, category="Food")
    monkeypatch.setattr(taxonomy, "match", None)
    monkeypatch.setattr(taxonomy, "varieties", None)
    assert listed(city, category="Food") == first


def test_opening_a_guide_matches_nothing(city, tmp_path, monkeypatch):
    expected = listed(city)
    monkeypatch.setattr(taxonomy, "match", None)
    monkeypatch.setattr(taxonomy, "match_name", None)
    assert listed(reloaded(city, tmp_path)) == expected


def test_new_york_has_food_bars_and_shops_within_a_kilometre(shared_data):
    places = pd.read_csv(shared_data / "nyc/places.csv")
    guide = popular(shared_data / "nyc/visits.csv", places)
    tops = places.set_index("place_id")["top_category"]
    asked = [
        ({"category": "Food"}, "Food"),
        ({"category": "Nightlife"}, "Nightlife Spot"),
        ({"category": "shopping"}, "Shop & Service"),
        ({"words": "dinner"}, "Food"),
        ({"words": "drinks"}, "Nightlife Spot"),
    ]
    for ask, top in asked:
        found = guide.recommend(near=(40.731, -73.989), **ask)
        assert found["distance_km"].max() <= 1
        assert set(tops[found["place_id"].astype(tops.index.dtype)]) == {top}
