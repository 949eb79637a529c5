"""What a saved or printed view really shows, read from its pixels."""

import re

import numpy as np
import pandas as pd
import pytest
from extracts import at
from pictures import (
    GREY_QUARTERS,
    PIN,
    RECORD_TEXTS,
    WATER,
    Picture,
    TileServer,
    coloured,
    discs,
    pixels_of,
    running,
    runs,
)

import placelore

UNIT_M = 111.32  # Of the port town's coordinates.
TITLE = "Cafés <b>&</b> bars / " + "and a title that is too long for one line " * 2
STOPS = {"Quay": at(14, 15), "Market": at(6, 11), "Yard": at(11, 4)}


def saved(page, frame=None):
    """Press "Picture". The result has the ``texts`` round the map, each of which is seen there."""
    frame = frame or page.page.main_frame
    frame.evaluate(RECORD_TEXTS)
    with page.page.expect_download() as download:
        frame.click("#picture")
    picture = Picture(download.value.path().read_bytes())
    picture.name = download.value.suggested_filename
    picture.texts = []
    height, width, _ = picture.pixels.shape
    for text, box in frame.evaluate("savedTexts"):
        left, top, right, bottom = map(round, box)
        assert 0 < left < right < width and 0 < top < bottom < height, text
        assert np.ptp(picture.pixels[top:bottom, left:right].mean(axis=-1)) > 100, text
        picture.texts.append(text.strip())
    return picture


def metres_to_pixel(picture):
    """What the scale bar says."""
    [(length, unit)] = re.findall(r"^(\d+) (k?m)$", "\n".join(picture.texts), re.MULTILINE)
    return int(length) * {"m": 1, "km": 1000}[unit] / picture.scale_bar()


def printed_sheet(page):
    """Print to a PDF, which must have one page, and give the sheet as the printer saw it."""
    assert len(re.findall(rb"/Type /Page\b", page.page.pdf(format="A4"))) == 1
    page.page.emulate_media(media="print")
    assert page.page.is_hidden("main")
    pixels = pixels_of(page.page.locator("#sheet").screenshot())
    page.page.emulate_media(media="screen")
    assert page.page.is_hidden("#sheet")
    return pixels


@pytest.fixture(scope="module")
def tile_server():
    with running(TileServer(STOPS["Market"])) as server:
        yield server


@pytest.fixture(scope="module")
def tour(port_atlas, tile_server):
    """The page of a tour of three places, which start in the north."""
    places = pd.DataFrame(STOPS.values(), columns=["lat", "lon"])
    ids = port_atlas.places["place_id"][:3].tolist()
    places = places.assign(place_id=ids, name=list(STOPS), category="Museum")
    visits = pd.DataFrame({"user_id": np.repeat(list("abcd"), 3), "place_id": ids * 4})
    guide = placelore.fit(visits, places, atlas=port_atlas, method="popular", quiet=True)
    return guide.map(start=ids[0], end=ids[2], stops=3, title="A walk", tiles=tile_server.tiles)


def test_a_picture_has_the_view_its_title_legend_scale_and_credits(visit, port_atlas, tmp_path):
    port_atlas.map(tmp_path / "port.html", title=TITLE, credit="Our survey")
    page = visit(tmp_path / "port.html")
    page.centre_on(*at(7, 10), 15.3, layer="neighbourhoods", colour="strongest", opacity="1")
    picture = saved(page)

    texts = " ".join(picture.texts)
    assert texts.startswith(TITLE.strip()) and picture.texts[0] != TITLE.strip()
    assert picture.name.startswith("cafés-b-b-bars-and-a-title") and picture.name.endswith(".png")
    assert "Our survey · Map data © OpenStreetMap contributors" in texts
    assert "openstreetmap.org/copyright" in texts
    assert picture.pixels.shape[1] > 300 * 180 / 25.4  # 300 dots to an inch, over 180 mm.

    # Each class has its colour both in the legend and on the map.
    classes = page.page.locator("#legend li:has(.shade)")
    assert classes.count() > 1
    for key in classes.all():
        pixel = "one => [...one.getContext('2d').getImageData(7, 7, 1, 1).data.slice(0, 3)]"
        colour = f"rgb{tuple(key.locator('canvas').evaluate(pixel))}"
        assert key.text_content() in texts
        assert len(discs(picture.foot, colour, 36)) == 1
        assert coloured(picture.map, colour).sum() > 5000

    # From the river's west bank to the coast it is 7.7 units, by the picture's own scale bar.
    is_water = coloured(picture.map, WATER).mean(axis=0) > 0.5
    (river, _), (coast, _), *_ = runs(is_water)
    assert (coast - river) * metres_to_pixel(picture) == pytest.approx(7.7 * UNIT_M, rel=0.01)

    # The screen shows empty ground to the north and south of the town, and the picture does not.
    assert len(picture.map) * metres_to_pixel(picture) == pytest.approx(20 * UNIT_M, rel=0.05)

    # A pin that lies between the cards widens the picture, and has its name in a dark box.
    page.go(at="15.3/0.01/10.007", colour="none", pin="0.01/9.995/A far place")
    widened = saved(page)
    assert widened.map.shape[1] > 1.1 * picture.map.shape[1]
    [(x, y)] = discs(widened.map, PIN, 30)
    assert coloured(widened.map[round(y) - 100 : round(y) - 40, round(x)], "#1c2530").mean() > 0.4


def test_a_picture_of_sites_gives_the_finding_and_each_sites_figure(visit, port_atlas, tmp_path):
    sites = port_atlas.sites("cafe", k=3, quiet=True)
    port_atlas.map(tmp_path / "sites.html", show=sites)
    page = visit(tmp_path / "sites.html")
    texts = " ".join(saved(page).texts)
    assert page.text("#panel p.summary") in texts
    rows = page.page.locator("#panel .answer .row").all()
    assert len(rows) == 3
    for row in rows:
        rank, name, figure = (row.locator(one).text_content() for one in (".pin", ".name", "data"))
        assert f"{rank} {figure} {name}" in texts


def test_a_ramp_a_period_and_the_open_region_in_a_notebook(visit, atlas, tmp_path):
    shown = atlas.map(layer="districts", region="old-docks", search=False)._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<!doctype html><meta charset=utf-8>{shown}", "utf-8")
    page = visit(tmp_path / "notebook.html", wait=False)
    frame = page.page.frames[1]
    frame.wait_for_selector("body[aria-busy=false]")
    frame.select_option("#period", "night")
    frame.wait_for_selector("body[aria-busy=false]")
    picture = saved(page, frame)

    marks = frame.locator("#legend .ticks data").all_text_contents()
    assert len(marks) > 2 and {"When: night", "Like Old Docks", *marks} <= set(picture.texts)
    assert not any("OpenStreetMap" in text for text in picture.texts)
    # The best match has the ramp's darkest colour, #7a0177, which is four fifths opaque.
    darkest = "#953492"
    assert coloured(picture.foot, darkest, 8).any() and coloured(picture.map, darkest, 8).any()
    # The open region is orange, and has a dark outline.
    is_open = coloured(picture.map, "#f5bf86")
    row = is_open.sum(axis=1).argmax()
    west = np.flatnonzero(is_open[row])[0]
    assert coloured(picture.map[row, west - 20 : west], "#1c2530").sum() >= 5

    frame.click("#print")
    frame.wait_for_selector("#sheet", state="attached")


def test_a_tour_on_a_phone_is_saved_and_printed_and_the_page_stays_as_it_was(visit, tour, tmp_path):
    tour.save(tmp_path / "tour.html")
    page = visit(tmp_path / "tour.html", width=390, height=844, is_mobile=True, has_touch=True)
    pins_on_screen = "all => all.map(one => one.getBoundingClientRect())"
    before = page.page.eval_on_selector_all("#map .pin", pins_on_screen)
    picture = saved(page)

    assert picture.pixels.shape[1] > 2000
    assert "1 Quay 2 Market 3 Yard" in " ".join(picture.texts)
    assert len(discs(picture.foot, PIN, 51)) == 3
    pins = np.array(picture.pins())
    east_and_south = (pins[1:] - pins[0]) * metres_to_pixel(picture) / UNIT_M
    assert east_and_south == pytest.approx(np.array([[-8, 4], [-3, 11]]), abs=0.1)
    # The route is 26 units long, and 10 pixels wide. Names and pins hide some of it.
    route_pixels = coloured(picture.map, PIN).sum() - len(pins) * np.pi * 33**2
    assert 15 < route_pixels / 10 * metres_to_pixel(picture) / UNIT_M < 28

    assert coloured(printed_sheet(page), WATER).mean() > 0.02
    assert page.page.eval_on_selector_all("#map .pin", pins_on_screen) == before


def test_a_frame_that_may_not_print_says_so(visit, tour, tmp_path):
    shown = tour._repr_html_().replace(" allow-modals", "", 1)
    (tmp_path / "strict.html").write_text(f"<meta charset=utf-8>{shown}", "utf-8")
    page = visit(tmp_path / "strict.html", wait=False)
    frame = page.page.frames[1]
    frame.wait_for_selector("body[aria-busy=false]")
    frame.click("#print")
    frame.get_by_text("does not allow printing").wait_for()
    page.errors[:] = [error for error in page.errors if "allow-modals" not in error]


def test_tiles_are_saved_if_their_server_allows_it_and_printed_anyway(
    visit, tour, tile_server, tmp_path
):
    tour.save(tmp_path / "tour.html")
    page = visit(tmp_path / "tour.html")
    page.page.route(f"{tile_server.origin}/**", lambda route: route.continue_())
    tile_server.allows_cors = False
    page.page.check("#streets")
    picture = saved(page)
    assert coloured(picture.map, WATER).mean() > 0.02 and len(picture.pins()) == 3
    assert "saved without the online streets" in page.text("#message")
    assert page.page.is_checked("#streets")

    page.page.wait_for_selector(".leaflet-tile:not(.leaflet-tile-loaded)", state="detached")
    sheet = printed_sheet(page)
    assert all(coloured(sheet, f"rgb{(grey,) * 3}").mean() > 0.02 for grey in GREY_QUARTERS[0])

    tile_server.allows_cors = True
    picture = saved(page)
    _, market, _ = picture.pins()
    assert picture.greys_round(*market) == pytest.approx(np.array(GREY_QUARTERS), abs=3)
    assert not coloured(picture.map, WATER).any() and page.page.is_hidden("#message")
    page.errors[:] = [error for error in page.errors if not re.search("CORS|ERR_FAILED", error)]
