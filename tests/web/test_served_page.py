"""The page with a server behind it: drawing a site, tiles, and a server that fails."""

import pytest
import shapely

from placelore import Atlas
from placelore.atlas.inference import with_site

TOKEN = "a-token-for-this-test"


@pytest.fixture(scope="module")
def address(serving, atlas):
    from placelore.web.server.access import Access

    with serving([atlas], Access(token=TOKEN)) as served:
        yield served


@pytest.fixture
def page(visit, address, atlas):
    """With the middle of the map as ``spot``."""
    opened = visit(address, "/", http_credentials={"username": "anyone", "password": TOKEN})
    docks = atlas.regions.set_index("id").loc["districts/old-docks", ["lat", "lon"]]
    opened.spot = opened.centre_on(*docks, layer="blocks", period="night", elsewhere="1")
    return opened


def draw(page, *corners):
    """The last corner is double-clicked."""
    x, y = page.spot
    page.page.click("#draw")
    for corner in corners[:-1]:
        page.page.click("#undo") if corner == "undo" else page.page.mouse.click(
            x + corner[0], y + corner[1]
        )
    page.page.mouse.dblclick(x + corners[-1][0], y + corners[-1][1])


def test_drawing_a_site(page, atlas):
    draw(page, (-90, -90), (200, 200), "undo", (90, -90), (0, 90))
    corners = [
        tuple(map(float, corner.split(",")))[::-1]
        for corner in page.settled().view()["site"].split(";")
    ]
    model, site = with_site(atlas.model, shapely.Polygon(corners))
    grown = Atlas(model)
    alike = grown.similar(site, layer="blocks", period="night", elsewhere=True).set_index("id")[
        "score"
    ]
    assert len(corners) == 3 and page.figures("similar") == pytest.approx(alike.to_dict(), abs=2e-4)
    profile = grown.profile(site, period="night").set_index("category")["score"]
    assert page.figures("profile") == pytest.approx(profile.to_dict(), abs=1e-5)

    draw(page, (-80, -80), (80, -80), (0, 80), (-80, -80))
    assert page.settled().text("#panel h2") == "Your site" and page.middle()[0] == 15


def test_a_server_that_hangs_stops_fails_and_gets_a_new_atlas(page):
    def retried(handler):
        page.page.unroute("**/map/site")
        page.page.route("**/map/site", handler)
        page.page.click("#remedy")
        return page.settled().text("#panel [role=alert]")

    page.page.clock.install()
    page.page.route("**/map/site", lambda route: None)
    draw(page, (-90, -90), (90, -90), (0, 90))
    page.page.get_by_text("Looking at your site").wait_for()
    page.page.clock.fast_forward(120_000)
    assert page.settled().text("#panel [role=alert]") == "The server is taking too long to answer."
    assert "Is it still running?" in retried(lambda route: route.abort("connectionrefused"))
    assert "could not answer" in retried(
        lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>")
    )
    assert "new atlas" in retried(
        lambda route: route.fulfill(headers={"X-Placelore-Model": "another"})
    )
    page.page.unroute("**/map/site")
    with page.page.expect_navigation():
        page.page.click("#remedy")
    assert page.settled().figures("similar")
    page.errors[:] = [
        error for error in page.errors if not error.startswith("Failed to load resource")
    ]


def test_tiles_are_asked_for_only_by_the_switch_and_with_a_referer(page, address):
    assert page.requests == []
    with page.page.expect_request("https://tile.openstreetmap.org/**") as tile:
        page.page.check("#streets")
    assert tile.value.headers["referer"] == f"{address}/"
    page.page.wait_for_function(
        "() => !document.querySelector('.leaflet-tile:not(.leaflet-tile-loaded)')"
    )
    assert all(url.startswith("https://tile.openstreetmap.org/") for url in page.requests)
    assert "OpenStreetMap" in page.text(".leaflet-control-attribution")
    page.requests.clear()
