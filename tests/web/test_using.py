"""Using the page in a real browser: pointer, keyboard, address, phone and notebook."""

import numpy as np
import pandas as pd
import pytest
import shapely

import placelore

DOCKS, LEDGER = "districts/old-docks", "districts/ledger-row"
MARKUP = "</script><img src=x onerror=alert(1)>"
COLOUR_IN_THE_MIDDLE = """() => {
    const canvas = document.querySelector("#map canvas"), pen = new OffscreenCanvas(12, 12).getContext("2d");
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
    keys.press("Tab")
    keys.type("live jazz")
    best = next(iter(page.settled().figures("found")))
    for _ in range(15):
        if page.page.evaluate("document.activeElement.id") != "found-0":
            keys.press("Tab")
    keys.press("Enter")
    assert page.settled().view()["region"] == best
    keys.press("Escape")
    assert "region" not in page.settled().view() and page.figures("found")

    page.centre_on(*position(atlas, LEDGER))
    page.page.focus("#map")
    keys.press("Enter")
    assert page.settled().view()["region"] == LEDGER and page.text("#spoken") == "Ledger Row"


def test_the_plot_is_linked_to_the_map(visit, town_map):
    page = visit(town_map).go(layer="blocks")
    box, mouse = page.page.locator("#plot canvas").bounding_box(), page.page.mouse
    mouse.move(box["x"] + 2, box["y"] + 2)
    mouse.down()
    mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 2)
    mouse.up()
    assert "picked in the plot" in page.settled().text("#panel h2") and page.page.locator("#picked li").count()
    for step in range(20, 230, 8):
        mouse.move(box["x"] + step, box["y"] + box["height"] / 2)
        if page.page.is_visible("#tip"):
            break
    named = page.text("#tip b")
    mouse.down()
    mouse.up()
    assert page.settled().text("#panel h2") == named


def test_thin_regions_are_hatched_and_others_have_the_legends_colour(visit, town_dir, town, tmp_path):
    atlas = placelore.embed([town_dir / "districts.geojson", town_dir / "blocks.geojson"], town.places[::2], quiet=True)
    atlas.map(tmp_path / "map.html")
    page = visit(tmp_path / "map.html")
    for layer, thin in [("districts", False), ("blocks", True)]:
        types = atlas.clusters(layer=layer)
        region = types[types["thin"] == thin].iloc[0]
        page.centre_on(*position(atlas, region["id"]), 19, layer=layer)
        colours, counts = np.unique(page.page.evaluate(COLOUR_IN_THE_MIDDLE), axis=0, return_counts=True)
        swatch = page.page.locator("#legend .swatch").nth(region["cluster"] - 1).get_attribute("style")
        assert (str(tuple(colours[counts.argmax()].tolist())) in swatch) != thin
        assert (counts.max() < 110) == thin
    assert "little to go on" in page.go(region=region["id"]).text(".notice")


def test_street_tiles_are_asked_for_only_by_the_switch(visit, town_map):
    page = visit(town_map, "#streets=1&tiles=1")
    assert page.requests == []
    page.page.check("#streets")
    page.page.wait_for_function("() => !document.querySelector('.leaflet-tile:not(.leaflet-tile-loaded)')")
    assert page.requests and all(url.startswith("https://tile.openstreetmap.org/") for url in page.requests)
    assert "OpenStreetMap" in page.text(".leaflet-control-attribution")
    page.requests.clear()
    page.page.reload()
    assert not page.settled().page.is_checked("#streets")


def test_a_mangled_address_still_opens(visit, town_map):
    page = visit(town_map, "#layer=no&region=no&other=site&colour=category:no&period=no&at=9/x&picked=1,2&words=%E0")
    assert page.page.input_value("#layer") == "districts" and page.page.input_value("#colour") == "types"


def test_the_layout_holds_on_a_phone(visit, town_map, atlas):
    page = visit(town_map, width=340, height=640, has_touch=True, is_mobile=True)
    page.page.touchscreen.tap(*page.centre_on(*position(atlas, DOCKS)))
    page.page.wait_for_selector("#profile")
    assert page.page.evaluate("document.documentElement.scrollWidth") == 340
    boxes = [page.page.locator(name).bounding_box() for name in ("header", "#map", "#legend", "#panel", "#plot")]
    assert all(box["width"] == 340 for box in boxes)
    assert all(boxes[i]["y"] + boxes[i]["height"] <= boxes[i + 1]["y"] + 0.5 for i in range(4))


def test_a_notebook_shows_the_page(visit, atlas, tmp_path):
    shown = atlas.map(layer="districts", periods=[], region="old-docks", search=False)._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<!doctype html><meta charset=utf-8>{shown}", "utf-8")
    frame = visit(tmp_path / "notebook.html", wait=False).page.frame_locator("iframe")
    frame.locator("#similar-0").click()
    frame.get_by_role("heading", name=atlas.similar(DOCKS, layer="districts")["name"][0], exact=True).wait_for()
    assert frame.locator("#profile li").count() == 9


@pytest.fixture(scope="module")
def odd_atlas():
    """Markup for every name, on the antimeridian, with an empty region and a second city."""
    random, kinds = np.random.default_rng(0), ["Bar", "Park", "Office", MARKUP]
    boxes = [(179.97, 179.99), (179.99, 180.01), (-179.99, -179.97), (-179.97, -179.95), (20, 20.02)]
    regions = pd.DataFrame({"id": [MARKUP, "b&c=#%", "c", "empty", "far"], "name": [MARKUP, "$title", "", "", "Far"]})
    regions["wkt"] = [shapely.box(west, -16.81, east, -16.79).wkt for west, east in boxes]
    lon = np.append((random.uniform(179.97, 180.03, 150) + 180) % 360 - 180, random.uniform(20, 20.02, 50))
    places = pd.DataFrame({"lat": random.uniform(-16.81, -16.79, 200), "lon": lon, "name": MARKUP})
    places = places.assign(place_id=[f"p{i}" for i in range(200)], category=random.choice(kinds, 200))
    return placelore.embed({"<i>": regions}, places, quiet=True), places


def test_markup_in_names_shows_as_text(visit, odd_atlas, tmp_path):
    atlas, places = odd_atlas
    values = pd.DataFrame(
        {"id": MARKUP, "lat": [-16.8], "lon": 179.975, "predicted": 1, "actual": 1, "low": 0, "high": 2}
    )
    own = {MARKUP: ["bar"], "Green": ["park"]}
    atlas.map(tmp_path / "map.html", title=MARKUP, credit=MARKUP, categories=own, predictions={MARKUP: values})
    page = visit(tmp_path / "map.html")
    assert page.page.title() == page.text("h1") == MARKUP and MARKUP in page.text(".leaflet-control-attribution")
    page.page.mouse.move(*page.centre_on(-16.8, 179.975, colour=f"prediction:{MARKUP}"))
    assert page.text("#tip") == f"{MARKUP}1 · 80% interval 0 to 2 · actual 1"
    page.page.mouse.click(*page.centre_on(-16.8, 179.98))
    assert page.settled().text("#panel h2") == page.text("#notable li") == MARKUP and MARKUP in page.figures("profile")
    page.page.focus("#notable button")
    assert page.text(".leaflet-tooltip") == MARKUP
    assert MARKUP in page.go(words=MARKUP).text("#found") and page.page.locator("img").count() == 0

    visits = pd.DataFrame({"user_id": [MARKUP, "b", "c"] * 10, "place_id": places["place_id"][:30]})
    placelore.fit(visits, places, method="popular", quiet=True).map(MARKUP).save(tmp_path / "guide.html")
    page = visit(tmp_path / "guide.html")
    page.page.focus("#recommended button")
    assert page.text("#recommended .name") == page.text(".leaflet-tooltip b") == MARKUP and MARKUP in page.text("h1")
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


def test_drawing_a_site_on_the_served_page(visit, serving, atlas):
    from placelore.web.server.access import Access

    token = "a-token-for-this-test"
    with serving([atlas], Access(token=token)) as address:
        page = visit(address, "/", http_credentials={"username": "anyone", "password": token})
        x, y = page.centre_on(*position(atlas, DOCKS), layer="blocks", period="night", elsewhere="1")
        page.page.click("#draw")
        for dx, dy in [(-90, -90), (90, -90), (0, 90), (-90, -90)]:
            page.page.mouse.click(x + dx, y + dy)
        corners = [tuple(map(float, corner.split(",")))[::-1] for corner in page.settled().view()["site"].split(";")]
        grown, site = atlas.with_site(shapely.Polygon(corners))
        alike = grown.similar(site, layer="blocks", period="night", elsewhere=True).set_index("id")["score"]
        assert len(corners) == 3 and page.figures("similar") == pytest.approx(alike.to_dict(), abs=2e-4)
        profile = grown.profile(site, period="night").set_index("category")["score"]
        assert page.figures("profile") == pytest.approx(profile.to_dict(), abs=1e-5)
