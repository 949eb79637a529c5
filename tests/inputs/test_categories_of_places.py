"""Each publisher's categories reach the taxonomy whole, and its cuisines and brands come too."""

import json

import pandas as pd
import pytest

from placelore import taxonomy
from placelore.inputs.options import ReadOptions
from placelore.inputs.publishers import osm_tags
from placelore.inputs.tables.places import read_places


def place(**cells):
    table = pd.DataFrame([{"lat": 1.0, "lon": 2.0, **cells}])
    return read_places(table, ReadOptions()).iloc[0]


def matched(category):
    return taxonomy.match([category])[category]


@pytest.mark.parametrize("column", ["category", "primary_category"])
def test_a_category_of_ones_own_comes_before_overtures(column):
    read = place(**{column: "coffee_shop"}, basic_category="cafe")
    assert (read["category"], read["description"]) == ("coffee_shop", "cafe")


@pytest.mark.parametrize("primary", ["alcohol_and_drug_treatment_center", "zorb", "drip_bar"])
def test_a_clinic_is_known_by_overtures_hierarchy(primary):
    hierarchy = ["health_care", "unheard_of", primary]
    for cells in (
        {"taxonomy": {"primary": primary, "hierarchy": hierarchy}},
        {"categories": {"primary": primary}, "basic_category": "specialized_medical_facility"},
    ):
        clinic = matched(place(**cells)["category"])
        assert (clinic.mundane, clinic.sensitive) == ("clinics", True)


def test_an_unheard_of_category_keeps_its_parent():
    labels = ["Health and Medicine > Zorb", "Retail > Bookstore"]
    assert place(fsq_category_labels=labels)["category"] == "Health and Medicine > Zorb|Bookstore"


def test_foursquares_ids_become_names():
    home = "4bf58dd8d48988d103941735"
    assert place(fsq_category_ids=[home, "4bf58dd8d48988d16a941735"])["category"] == "Home|Bakery"
    assert place(venueCategoryId=home)["category"] == "Home"


@pytest.mark.parametrize(
    "categories",
    [
        ["Food", "Beer, Wine & Spirits", "Books, Mags, Music & Video"],
        ["Pizza", "Restaurants", "Used, Vintage & Consignment"],
        ["Hochschule (Fachhochschule, Universität)", "Mensa"],
    ],
)
def test_commas_within_a_name_part_nothing(categories):
    for cell in (", ".join(categories), json.dumps(categories)):
        assert place(categories=cell)["category"].split("|") == categories


def test_cuisines_and_brands_join_the_description():
    read = place(description="Cosy", cuisine="pizza;ice_cream", brand="Gino's")
    assert read["description"] == "Cosy, pizza, ice cream, Gino's"
    assert read["place_id"] == place(description="Cosy")["place_id"]
    assert place(chains=[{"id": "7", "name": "Spar"}])["description"] == "Spar"


def test_a_brand_is_listed_unless_it_starts_the_name():
    tags = {"shop": "bakery", "brand": "Spar"}
    assert osm_tags.describe({**tags, "name": "Backstube Spar"})[2] == "shop, Spar"
    assert osm_tags.describe({**tags, "name": "SPAR Express"})[2] == "shop"


def test_every_listed_tag_is_worded_as_its_kind():
    rows = [row.split("\t")[0] for row in taxonomy.hierarchy.lines("ids")]
    tags = [tag for tag in rows if tag.count("=") == 1 and not tag.endswith("*")]
    places = {tag: osm_tags.describe(dict([tag.split("="), ("name", "X")])) for tag in tags}
    categories = {tag: words[1] for tag, words in places.items() if words}
    matches = taxonomy.match(categories.values())
    assert len(categories) > 400
    assert {tag: matches[category].kind for tag, category in categories.items()} == {
        tag: taxonomy.identified(tag) for tag in categories
    }


def test_a_tag_that_the_taxonomy_lacks_is_of_its_keys_kind():
    assert matched(osm_tags.describe({"healthcare": "zorb"})[1]).mundane == "clinics"
    assert matched(osm_tags.describe({"historic": "ship"})[1]).kind == "Historic Site"
