"""Using the page in a real browser: pointer, keyboard, address, phone and notebook."""

import io

import numpy as np
import pandas as pd
import pytest
import shapely

import placelore

DOCKS, LEDGER = "districts/old-docks", "districts/ledger-row"
MARKUP = "</script><img src=x onerror=alert(1)>"
COLOUR_IN_THE_MIDDLE = """() => {
    const canvas = document.querySelector("#map canvas.shading");
    const pen = new OffscreenCanvas(12, 12).getContext("2d");
    pen.drawImage(canvas, -canvas.width / 2 - 20, -canvas.height / 2 - 30);
    const { data } = pen.getImageData(0, 0, 12, 12);
    return Array.from({ length: 144 }, (_, i) => [...data.subarray(4 * i, 4 * i + 3)]);
}"""


def position(atlas, region):
    return atlas.regions.set_index("id").loc[region, ["lat", "lon"]].tolist()


def test_clicking_comparing_and_going_back(visit, town_map, atlas):
    page = visit(town_map)
    page.page.mouse.click(*page.centre_on(*position(atlas, DOCKS)))
    assert page.settled().view()["region"] == DOCKS and page.text("#legend h2") == "Like Old Docks"
    assert page.page.locator("#telling li").count() and page.page.locator("#notable li").count()
    page.page.check("#elsewhere")
    elsewhere = atlas.similar(DOCKS, layer="districts", elsewhere=True)["id"].tolist()
    assert list(page.settled().figures("similar")) == elsewhere

    page.page.click("#compare")
    page.page.fill("#words", "ledger")
    page.page.click("#named button")
    assert page.settled().view()["other"] == LEDGER
    differences = page.figures("differences")
    page.page.reload()
    assert page.settled().figures("differences") == differences and len(differences) == 9
    page.page.go_back()
    assert list(page.settled().figures("similar")) == elsewhere


def test_the_keyboard_is_enough(visit, town_map, atlas):
    page = visit(town_map)
    keys = page.page.keyboard

    def tab_to(element_id):
        for _ in range(20):
            if page.page.evaluate("document.activeElement.id") != element_id:
                keys.press("Tab")

    tab_to("words")
    keys.type("live jazz")
    best = next(iter(page.settled().figures("found")))
    tab_to("found-0")
    keys.press("Enter")
    assert page.settled().view()["region"] == best
    keys.press("Escape")
    assert "region" not in page.settled().view() and page.figures("found")

    page.centre_on(*position(atlas, LEDGER))
    page.page.focus("#map")
    keys.press("Enter")
    assert page.settled().view()["region"] == LEDGER and page.text("#spoken") == "Ledger Row"


def test_back_returns_to_each_search(visit, town_map, atlas):
    page = visit(town_map)
    docks = page.centre_on(*position(atlas, DOCKS))
    page.page.clock.install()
    page.page.clock.pause_at(page.page.evaluate("Date.now() / 1000 + 60"))
    page.page.fill("#words", "jazz")
    page.page.mouse.click(*docks)  # Before the pause in typing that starts a search.
    assert page.settled().text("#panel h2") == "Old Docks"
    page.page.go_back()
    assert page.settled().text("#panel h2") == "“jazz”"
    page.page.fill("#words", "coffee")
    page.page.keyboard.press("Enter")
    page.settled().page.click("#found-0")
    for words in ("coffee", "jazz"):
        page.settled().page.go_back()
        assert page.settled().text("#panel h2") == f"“{words}”"


def test_the_prompt_to_compare_goes_with_the_next_action(visit, town_map):
    page = visit(town_map)
    for action in (
        lambda: page.page.select_option("#colour", "types"),
        lambda: page.page.select_option("#period", "night"),
        lambda: page.page.check("#elsewhere"),
        lambda: page.page.fill("#words", "ledger"),
        page.page.go_back,
    ):
        page.go(region=DOCKS).page.click("#compare")
        assert page.page.is_visible("#message")
        action()
        assert page.settled().page.is_hidden("#message")


@pytest.mark.parametrize("width", [1280, 340])
def test_the_focus_stays_in_view(visit, town_map, width):
    page = visit(town_map, f"#layer=blocks&region={DOCKS}", width=width, height=560)
    page.page.focus("#similar-8")
    for key in [
        "Tab",
        "Tab",
        "Enter",
        "Shift+Tab",
        "Enter",
        "Tab",
        "Tab",
        "Tab",
    ]:  # Show more, and open another.
        page.page.keyboard.press(key)
        assert page.settled().in_view(":focus")
    assert page.view()["region"] != DOCKS


def test_the_legend_spans_the_values(visit, town_map):
    page = visit(town_map)
    for colour in ("category:Nightlife", "period:night"):
        page.go(layer="blocks", colour=colour)
        values = pd.read_csv(io.StringIO(page.saved("ranking")))["value"]
        ticks = page.page.eval_on_selector_all(
            "#legend .ticks data", "ticks => ticks.map(tick => +tick.value)"
        )
        assert ticks == sorted(ticks) and [ticks[0], ticks[-1]] == pytest.approx(
            [values.min(), values.max()]
        )


def test_a_prediction_opens_on_its_own_layer(visit, atlas, tmp_path):
    regions = atlas.regions[atlas.regions["layer"] == "districts"]
    values = pd.DataFrame(
        {"id": regions["id"], "predicted": regions["places"], "actual": 1, "low": 0, "high": 2}
    )
    atlas.map(
        tmp_path / "map.html",
        layer=["blocks", "districts"],
        predictions=values,
        periods=[],
        search=False,
    )
    page = visit(tmp_path / "map.html")
    assert page.page.input_value("#layer") == "districts" and set(page.figures("ranking")) <= set(
        regions["id"]
    )
    page.go(layer="blocks", colour="prediction:predicted")
    assert "no values here" in page.text("#legend") and not page.page.locator(".ticks").count()
    page.go(layer="blocks").page.select_option("#colour", "prediction:predicted")
    assert page.settled().view()["layer"] == "districts" and page.figures("ranking")


def test_the_plot_is_linked_to_the_map(visit, town_map):
    page = visit(town_map).go(layer="blocks")
    page.page.click("#plot summary")  # On a map with answers, it starts closed.
    box, mouse = page.page.locator("#plot canvas").bounding_box(), page.page.mouse
    mouse.move(box["x"] + 2, box["y"] + 2)
    mouse.down()
    mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 2)
    mouse.up()
    assert (
        "picked in the plot" in page.settled().text("#panel h2")
        and page.page.locator("#picked li").count()
    )
    for step in range(20, 230, 8):
        mouse.move(box["x"] + step, box["y"] + box["height"] / 2)
        if page.page.is_visible("#tip"):
            break
    named = page.text("#tip b")
    mouse.down()
    mouse.up()
    assert page.settled().text("#panel h2") == named


def test_thin_regions_are_hatched_and_others_have_the_legends_colour(
    visit, town_dir, town, tmp_path
):
    atlas = placelore.embed(
        [town_dir / "districts.geojson", town_dir / "blocks.geojson"], town.places[::2], quiet=True
    )
    atlas.map(tmp_path / "map.html")
    page = visit(tmp_path / "map.html")
    for layer, thin in [("districts", False), ("blocks", True)]:
        types = atlas.clusters(layer=layer)
        region = types[types["thin"] == thin].iloc[0]
        page.centre_on(*position(atlas, region["id"]), 19, layer=layer)
        colours, counts = np.unique(
            page.page.evaluate(COLOUR_IN_THE_MIDDLE), axis=0, return_counts=True
        )
        symbol = page.page.locator("#legend .symbol").nth(region["cluster"] - 1)
        in_legend = symbol.evaluate(
            "one => [...one.getContext('2d').getImageData(7, 7, 1, 1).data]"
        )
        assert (colours[counts.argmax()].tolist() == in_legend[:3]) != thin
        assert (counts.max() < 110) == thin
    assert "little to go on" in page.go(region=region["id"]).text(".notice")


def test_a_mangled_address_still_opens(visit, town_map):
    page = visit(
        town_map,
        "#layer=no&region=no&other=site&colour=category:no&period=no&at=9/x&picked=1,2&words=%E0",
    )
    assert (
        page.page.input_value("#layer") == "districts"
        and page.page.input_value("#colour") == "types"
    )


def test_a_phone_shows_the_answer_under_the_map(visit, town_map, atlas):
    page = visit(town_map, width=340, height=640, has_touch=True, is_mobile=True)
    boxes = [
        page.page.locator(name).bounding_box()
        for name in ("header", "#map", "#legend", "#panel", "#plot")
    ]
    assert all(box["width"] == 340 for box in boxes)
    assert all(boxes[i]["y"] + boxes[i]["height"] <= boxes[i + 1]["y"] + 0.5 for i in range(4))

    page.page.touchscreen.tap(*page.centre_on(*position(atlas, DOCKS)))
    page.page.wait_for_selector("#profile")
    assert page.settled().in_view("#panel h2") and page.in_view("#compare") and page.in_view("#map")
    assert page.page.evaluate("document.documentElement.scrollWidth") == 340


def test_a_notebook_shows_the_page(visit, atlas, tmp_path):
    shown = atlas.map(layer="districts", periods=[], region="old-docks", search=False)._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<!doctype html><meta charset=utf-8>{shown}", "utf-8")
    frame = visit(tmp_path / "notebook.html", wait=False).page.frame_locator("iframe")
    frame.locator("#similar-0").click()
    frame.get_by_role(
        "heading", name=atlas.similar(DOCKS, layer="districts")["name"][0], exact=True
    ).wait_for()
    assert frame.locator("#profile li").count() == 9


@pytest.fixture(scope="module")
def odd_atlas():
    """Markup for every name, on the antimeridian, with an empty region and a second city."""
    random, kinds = np.random.default_rng(0), ["Bar", "Park", "Office", MARKUP]
    boxes = [
        (179.97, 179.99),
        (179.99, 180.01),
        (-179.99, -179.97),
        (-179.97, -179.95),
        (20, 20.02),
    ]
    regions = pd.DataFrame(
        {"id": [MARKUP, "b&c=#%", "c", "empty", "far"], "name": [MARKUP, "$title", "", "", "Far"]}
    )
    regions["wkt"] = [shapely.box(west, -16.81, east, -16.79).wkt for west, east in boxes]
    lon = np.append(
        (random.uniform(179.97, 180.03, 150) + 180) % 360 - 180, random.uniform(20, 20.02, 50)
    )
    places = pd.DataFrame({"lat": random.uniform(-16.81, -16.79, 200), "lon": lon, "name": MARKUP})
    places = places.assign(
        place_id=[f"p{i}" for i in range(200)], category=random.choice(kinds, 200)
    )
    return placelore.embed({"<i>": regions}, places, quiet=True), places


def test_markup_in_names_shows_as_text(visit, odd_atlas, tmp_path):
    atlas, places = odd_atlas
    values = pd.DataFrame(
        {
            "id": MARKUP,
            "lat": [-16.8],
            "lon": 179.975,
            "predicted": 1,
            "actual": 1,
            "low": 0,
            "high": 2,
        }
    )
    own = {MARKUP: ["bar"], "Green": ["park"]}
    atlas.map(
        tmp_path / "map.html",
        title=MARKUP,
        credit=MARKUP,
        categories=own,
        predictions={MARKUP: values},
    )
    page = visit(tmp_path / "map.html")
    assert page.page.title() == page.text("h1") == MARKUP and MARKUP in page.text(
        ".leaflet-control-attribution"
    )
    page.page.mouse.move(*page.centre_on(-16.8, 179.975, colour="none"))
    assert page.text("#tip") == f"{MARKUP}1 · 80% interval 0 to 2 · actual 1"
    page.page.mouse.click(*page.centre_on(-16.8, 179.98))
    assert page.settled().text("#panel h2") == page.text(
        "#notable li"
    ) == MARKUP and MARKUP in page.figures("profile")
    page.page.focus("#notable button")
    assert page.text(".leaflet-tooltip") == MARKUP
    assert MARKUP in page.go(words=MARKUP).text("#found") and page.page.locator("img").count() == 0

    visits = pd.DataFrame({"user_id": [MARKUP, "b", "c"] * 10, "place_id": places["place_id"][:30]})
    placelore.fit(visits, places, method="popular", quiet=True).map(MARKUP).save(
        tmp_path / "guide.html"
    )
    page = visit(tmp_path / "guide.html")
    page.page.focus("#recommended button")
    assert page.text("#recommended .name") == page.text(
        ".leaflet-tooltip b"
    ) == MARKUP and MARKUP in page.text("h1")
    assert page.page.locator("img").count() == 0


def test_the_antimeridian_an_empty_region_and_a_second_city(visit, odd_atlas, tmp_path):
    odd_atlas[0].map(tmp_path / "map.html")
    page = visit(tmp_path / "map.html")
    box = page.page.locator("#map").bounding_box()

    def across():
        names = []
        for x in range(300, int(box["width"]), 70):
            page.page.mouse.move(box["x"] + x, box["height"] / 2)
            names += page.page.locator("#tip:visible b").all_text_contents()
        return list(dict.fromkeys(names))

    assert across() == [MARKUP, "$title", "<i> c", "<i> empty"]
    page.page.select_option("#city", index=1)
    assert page.settled() and across() == ["Far"]
    assert "holds no places" in page.go(region="<i>/empty").text(".notice")
    page.go(region="<i>/c").page.click("#similar [data-id*='&'] button")
    page.page.reload()
    assert page.settled().text("#panel h2") == "$title"
