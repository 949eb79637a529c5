import numpy as np
import pandas as pd
import pytest

import placelore
from placelore.classification import Classification, PlaceSelector, categories_in

PLACES = pd.DataFrame(
    [
        ("Lola", "cafe", "coffee"),
        ("Bean", "Coffee Shop", ""),
        ("Roma", "restaurant", "italian, pizza"),
        ("Slice", "Pizza Place", ""),
        ("Ichi", "Ramen Restaurant", ""),
        ("Greens", "Salad Bar", ""),
        ("Cork", "Wine Bar|Jazz Club", ""),
        ("Mercadona Puerto", "supermarket", "grocery"),
        ("El Super", "supermarket", "grocery, Mercadona"),
        ("Ovens for pizza", "Hardware Store", "pizza"),
        ("Thing", "K-17", ""),
    ],
    columns=["name", "category", "description"],
)


@pytest.fixture(scope="module")
def selector():
    cells = [categories_in(cell) for cell in PLACES["category"]]
    categories = sorted({category for cell in cells for category in cell})

    def places_in(positions):
        wanted = {categories[position] for position in positions}
        return np.array([not wanted.isdisjoint(cell) for cell in cells])

    classification = Classification.of(PLACES["category"])
    return PlaceSelector(
        classification, categories, places_in, PLACES["name"], PLACES["description"]
    )


@pytest.mark.parametrize(
    ("word", "names"),
    [
        ("coffee shop", {"Lola", "Bean"}),
        ("кафе", {"Lola", "Bean"}),
        ("pizza", {"Roma", "Slice"}),
        ("bars", {"Cork"}),
        ("wine", {"Cork"}),
        ("Food", {"Lola", "Bean", "Roma", "Slice", "Ichi", "Greens"}),
        ("Mercadona", {"Mercadona Puerto", "El Super"}),
        ("K-17", {"Thing"}),
    ],
)
def test_a_word_selects_a_kind_a_cuisine_or_a_brand(selector, word, names):
    selection = selector.select(word)
    assert set(PLACES["name"][selection.places]) == names
    assert word in selection.note


def test_a_word_that_means_no_place_is_refused(selector):
    with pytest.raises(placelore.UnknownIdError, match="Did you mean 'supermarket'"):
        selector.select("supermarkte")


def test_the_command_shows_what_was_understood_and_takes_corrections(cli, tmp_path):
    places = PLACES.assign(place_id=PLACES["name"])
    places.to_csv(tmp_path / "places.csv", index=False)
    (tmp_path / "kinds.csv").write_text("Category;Kind\nK-17;house\ncafe;\n")
    arguments = ["--places", tmp_path / "places.csv", "--kinds", tmp_path / "kinds.csv"]
    assert cli("kinds", *arguments, "-o", tmp_path / "out.csv")[0] == 0
    table = pd.read_csv(tmp_path / "out.csv").set_index("category")
    assert table.loc["supermarket", ["places", "group"]].tolist() == [2, "Shops & Services"]
    assert table.loc["K-17", ["home", "matched_by"]].tolist() == [True, "correction"]
    assert table.loc["cafe", "group"] == "Food"


def test_a_category_with_two_corrections_is_refused():
    corrections = pd.DataFrame({"category": ["K-17", "K-17"], "kind": ["Bakery", "Bar"]})
    with pytest.raises(placelore.InputError, match="both 'Bakery' and 'Bar'"):
        placelore.kinds(PLACES.assign(place_id=PLACES["name"]), kinds=corrections)


def test_a_correction_in_another_case_hides_a_home_everywhere(town, capsys):
    places = town.places[:200].assign(category=["K-17"] + ["Bar"] * 199, name="Spot")
    places.loc[0, "name"] = "Our flat"
    corrections = {"k-17": "house", "K-71": "house"}
    atlas = placelore.embed(places=places, kinds=corrections, samples=0)
    assert "Our flat" not in set(atlas.places["name"])
    assert "1 name no place's category, such as 'K-71'" in capsys.readouterr().err

    plain = placelore.embed(places=places, kinds={"K-17": "Bar"}, samples=0, quiet=True)
    later = plain.update(kinds=corrections, quiet=True)
    assert "Our flat" in set(plain.places["name"]) - set(later.places["name"])

    visits = pd.DataFrame({"user_id": list("abcd"), "place_id": ["p0", "p0", "p0", "p1"]})
    guide = placelore.fit(visits, places, method="popular", kinds=corrections)
    assert "p0" not in set(guide.recommend("d", k=200, everything=True)["place_id"])
    assert "such as 'K-71'" in capsys.readouterr().err
