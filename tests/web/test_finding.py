"""The search box and the panels of regions, in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest
from extracts import at

import placelore
from placelore.atlas.queries import kinds
from placelore.taxonomy import hierarchy

PIN = ".leaflet-tooltip.pinned"
PHONE = {"width": 390, "height": 844, "has_touch": True, "is_mobile": True}


def test_named_regions_come_before_the_cells_of_a_grid(visit, port_map, port_atlas):
    page = visit(port_map)
    assert page.page.input_value("#layer") == "neighbourhoods"
    assert port_atlas.regions["name"].str.endswith("Saint-Jean").sum() > 10
    assert page.type("jean").text("#panel .name") == "Saint-Jean"
    assert page.listed("named") == ["neighbourhoods/saint-jean"]
    assert page.type("oldtown").text(PIN) == "Oldtown"
    assert page.listed("named") == ["neighbourhoods/oldtown"]
    assert page.page.locator(".notice").count() == 0

    # Where only cells have the name, they follow the landmark that they have it from.
    assert page.type("tori").text("#panel .name") == "Tori"
    assert page.listed("named")[0].startswith("h3/")


def test_any_words_of_any_name_lead_to_a_pin_that_stays(visit, port_map):
    page = visit(port_map)
    assert page.type("harbour").text("#spots .name") == "Ferry Quay"
    assert page.page.locator(PIN).count() == 0
    assert page.type("markte square").text("#suggestions li") == "Market Square"
    page.page.click("#suggestions button")
    assert page.settled().text(PIN) == "Tori"

    for text, name, position in [
        ("fjarde allen", "Avenue 4", at(4, 10)),
        ("Square Market", "Tori", at(3.5, 9.5)),
        ("terminus", "Central Station", at(1.5, 12.5)),
        ("Victoria Station", "Central Station", at(1.5, 12.5)),
    ]:
        assert page.type(text, enter=True).text(PIN) == name
        pinned = page.view()["pin"].split("/")[:2]
        assert [float(degrees) for degrees in pinned] == pytest.approx(position, abs=1e-4)
    assert "Royal Victoria Railway Station" in page.text("#spots")
    assert page.middle()[1:] == pytest.approx(position, abs=0.002)

    page.page.fill("#opacity", "0.9")
    page.page.reload()
    assert page.settled().text(PIN) == "Central Station"
    assert page.page.input_value("#opacity") == "0.9"
    opacity = page.page.eval_on_selector("canvas.shading", "one => getComputedStyle(one).opacity")
    assert opacity == "0.9"

    # With several matches, Enter leaves the choice to the user.
    assert "pin" not in page.type("avenue", enter=True).view()


def test_a_phone_shows_the_gist_of_a_search_under_its_box(visit, port_map):
    page = visit(port_map, **PHONE)
    assert page.type("xyzzyq").in_view(".notice")
    assert page.type("bookz").in_view(".notice")
    assert page.text(".notice") == "Read “bookz” as “books”."
    assert page.type("markte square").in_view("#suggestions button")
    assert page.type("jean").in_view("#names button")
    page.page.tap("#names button")
    assert page.settled().text("#panel h2") == "Saint-Jean"
    assert page.text("#hints") == ""


def test_words_that_are_not_known_get_the_librarys_answer(visit, town_map, atlas):
    page = visit(town_map)
    for text in ["jaz", "xyzzyq not pizza", "xyzzyq, not pizza", "bra", "the not xyzzyq"]:
        with pytest.raises(placelore.InputError) as refusal:
            atlas.search(text)
        problem, _, offered = str(refusal.value).partition(" Did you mean ")
        assert re.sub("[“”]", "'", page.go(words=text).text(".notice")) == problem
        respellings = re.findall(r"'(\w+)'", offered)
        chips = page.page.locator("#suggestions button").all_text_contents()
        assert [chip for chip in chips if chip.islower()] == respellings
    page.go(words="jaz not pizza").page.click("#suggestions button")
    assert page.settled().view()["words"] == "jazz not pizza"
    assert page.figures("found")


def test_the_foreign_names_of_kinds_are_read_as_a_search_reads_them():
    names = kinds.foreign_names({"Pharmacy", "Bakery", "Bar", "River"})
    assert names["farmacia"] == ["Pharmacy"]
    for language in hierarchy.languages():
        for name in hierarchy.names(language, loose=False):
            if language != "en" and name.kind in ("Pharmacy", "Bakery", "Bar", "River"):
                asked = kinds.asked_for(
                    name.phrase, is_said=True, is_a_label=True, seems_misspelt=False
                )
                assert names.get(name.phrase, []) == asked


def test_a_notable_place_is_brought_into_view(visit, town_map):
    page = visit(town_map, "#region=districts/old-docks&at=17/45.02/7.03")
    name = page.text("#notable button")
    page.page.click("#notable button")
    page.page.focus("#words")
    page.page.mouse.move(0, 0)
    assert page.text(PIN) == name
    pin = page.page.locator(PIN).bounding_box()
    legend = page.page.locator("#legend").bounding_box()
    assert legend["x"] + legend["width"] < pin["x"] < 1280 - pin["width"]
    assert 0 < pin["y"] < 800 - pin["height"]


@pytest.fixture(scope="module")
def census(tmp_path_factory):
    """An atlas of attributes alone, and its map. Its regions differ in width, and many tie."""
    random = np.random.default_rng(0)
    edges = 7 + np.cumsum(random.uniform(0.002, 0.01, 15))
    names = ["East Harlem", "West Harlem", "Harlem Heights", *"abcdefghijk"]
    wards = pd.DataFrame({"id": [f"w{number}" for number in range(14)], "name": names})
    wards = wards.assign(west=edges[:-1], east=edges[1:], south=45, north=45.01)
    values = pd.DataFrame({"id": wards["id"], "mean_floors": [2, 3] * 7})
    values["mean_rent"] = [12345.6, np.nan, *random.uniform(500, 900, 12)]
    atlas = placelore.embed({"wards": wards}, attributes=values, quiet=True)
    path = tmp_path_factory.mktemp("census") / "census.html"
    atlas.map(path)
    return atlas, path


def test_ties_are_in_the_librarys_order(visit, census):
    atlas, path = census
    page = visit(path)
    for region in ("wards/w0", "wards/w5"):
        page.go(region=region, by="mean_floors=1", thin="1")
        alike = atlas.similar(region, by="mean_floors", thin=True)
        assert alike["score"].nunique() == 2
        assert list(page.figures("similar").items()) == list(
            zip(alike["id"], alike["score"], strict=True)
        )


def test_a_second_region_is_found_by_the_same_name_and_set_beside_the_first(visit, census):
    page = visit(census[1])
    page.type("Harlem").page.click("#named [data-id='wards/w0'] button")
    page.settled().page.click("#compare")
    assert page.type("Harlem").listed("named") == ["wards/w1", "wards/w2"]
    assert "to compare with East Harlem" in page.text("#panel")
    assert page.type("").page.is_visible("#message")
    page.type("Harlem").page.click("#named-0")

    page.page.wait_for_selector("table#attributes")
    cells = page.page.locator("#attributes tr > *").all_text_contents()
    assert np.reshape(cells, (-1, 3)).tolist() == [
        ["", "East Harlem", "West Harlem"],
        ["mean_floors", "2", "3"],
        ["mean_rent", "12,346", "–"],
    ]
    assert page.saved("attributes") == "name,first,second\nmean_floors,2,3\nmean_rent,12345.6,\n"
