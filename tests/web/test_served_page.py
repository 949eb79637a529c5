"""The pages with a server behind them: the API, drawing a site, tiles, and a server that fails."""

import json
import pickle
import shlex
import time

import pytest
import shapely

from placelore import Atlas
from placelore.atlas.inference import with_site
from placelore.inputs.options import ReadOptions

TOKEN = "a-token-for-this-test"
LOGIN = {"username": "anyone", "password": TOKEN}
PHONE = {"width": 390, "height": 844, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x onerror=alert(1)> it's `--all`"


@pytest.fixture(scope="module")
def address(serving, atlas, town_guide):
    from placelore.web.server.access import Access

    with serving([atlas, town_guide], Access(token=TOKEN)) as served:
        yield served


@pytest.fixture
def page(visit, address, atlas):
    """With the middle of the map as ``spot``."""
    opened = visit(address, "/", http_credentials=LOGIN)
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


def excuse_failed_requests(page):
    """The browser logs each request that is refused."""
    page.errors[:] = [one for one in page.errors if not one.startswith("Failed to load resource")]


def section_of(page, path):
    return page.page.locator(f"[id='{path}']")


def tried(page, path, values=None):
    """Send an endpoint's example, or other values, and give the status and what is shown."""
    section = section_of(page, path)
    if values is not None:
        section.locator("textarea").fill(json.dumps(values))
    section.locator("button").click()
    return section.locator(".verdict").text_content(), section.locator(".outcome").text_content()


def test_the_map_links_to_an_api_whose_examples_work_under_a_prefix(visit, address):
    def as_a_proxy(route):
        behind = route.request.url.replace("/maps/town", "")
        route.fulfill(response=route.fetch(url=behind, timeout=120_000))

    page = visit(address, "/health", wait=False, http_credentials=LOGIN)
    page.page.set_default_timeout(120_000)
    page.page.route("**/*", lambda route: route.abort())
    page.page.route(f"{address}/maps/town**", as_a_proxy)
    page.page.route(f"{address}/maps/town/**", as_a_proxy)
    page.page.goto(f"{address}/maps/town")
    page.settled().page.get_by_role("link", name="API").click()
    page.page.wait_for_selector(".endpoint")
    assert page.page.url == f"{address}/maps/town/docs"

    paths = page.page.locator(".endpoint h3").all_text_contents()
    explained = page.page.locator(".endpoint:has(.notice) h3").all_text_contents()
    assert len(paths) == 23 and explained == ["/changes", "/history"]
    assert "has not been updated" in section_of(page, "/changes").text_content()
    assert "--" not in page.text("main").replace("--json", "")
    for path in set(paths) - set(explained):
        assert tried(page, path)[0] == "Status 200", path
    assert "radius_m" in section_of(page, "/similar").locator("details").text_content()

    status, shown = tried(page, "/history", {"user": MARKUP})
    assert status == "Status 404" and MARKUP in shown and not page.page.locator("img").count()
    assert "Give either an id or a position (`at=LAT,LON`)" in tried(page, "/similar", {})[1]
    points = {"points": [{"key": 2**62 + 1, "name": MARKUP, "lat": 45, "lon": 7}]}
    assert str(2**62 + 1) in tried(page, "/annotate", points)[1]
    command = shlex.split(section_of(page, "/annotate").locator(".command").text_content())
    assert command[1:4] == [
        f"{address}/maps/town/annotate",
        "-H",
        "Authorization: Bearer $PLACELORE_TOKEN",
    ]
    assert json.loads(command[-1]) == points
    excuse_failed_requests(page)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("visited=p3,gone", "such as 'gone'"),
        ("near=10,10", " km"),
        ("visited=p3&among=p3,p88", "`revisits` allows it"),
    ],
)
def test_a_persons_map_has_the_notes_of_their_list(visit, address, query, expected):
    page = visit(address, f"/recommend/map?{query}", http_credentials=LOGIN)
    notes = page.page.request.get(f"{address}/recommend?{query}").json()["notes"]
    assert expected in " ".join(notes)
    assert all(note in page.text("#panel") for note in notes)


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
    excuse_failed_requests(page)


def test_going_back_to_a_site_that_failed_asks_again(page):
    page.page.route("**/map/site", lambda route: route.abort("connectionrefused"))
    draw(page, (-90, -90), (90, -90), (0, 90))
    assert "Is it still running?" in page.settled().text("#panel [role=alert]")
    page.page.click("#panel .close")
    page.page.unroute("**/map/site")
    page.settled().page.go_back()
    page.page.wait_for_selector("#similar > li")
    assert page.text("#panel h2") == "Your site"
    excuse_failed_requests(page)


def test_drawing_on_a_phone_and_over_empty_ground(visit, address):
    page = visit(address, "/", http_credentials=LOGIN, **PHONE)
    x, y = page.centre_on(45.2, 7.0)
    page.page.tap("#draw")
    for right, down in [(-60, -40), (60, -40), (0, 60)]:
        page.page.touchscreen.tap(x + right, y + down)
    ground = page.page.locator("#map").bounding_box()
    hint = page.page.locator("#message").bounding_box()
    assert page.text("#message") == "Tap the corners, then Finish."
    assert ground["y"] + ground["height"] <= hint["y"] + 1 < PHONE["height"] - hint["height"]
    assert page.page.locator(".tools").bounding_box()["height"] < 50

    page.page.get_by_role("button", name="Finish").tap()
    assert page.settled().text("#panel [role=alert]").startswith("Nothing is known of this ground.")
    assert "LON" not in page.text("#panel")
    excuse_failed_requests(page)


def test_another_citys_atlas_brings_its_own_view_layers_and_examples(
    serving, no_workers, visit, atlas, port_atlas, town_dir, tmp_path, capfd
):
    from placelore.web.server.maps import Maps, read_for_map

    path = tmp_path / "city.atlas"
    atlas.save(path)
    tables = {"Our shops": town_dir / "shops.csv", "Walks": atlas.access("cafe", layer="blocks")}
    maps = Maps(answers=read_for_map(tables, ReadOptions(), atlas.model))
    # Workers get the tables as pickles.
    with serving(
        [atlas], maps=pickle.loads(pickle.dumps(maps)), watched={"atlas": path}
    ) as address:
        page = visit(address, "/")
        assert all(title in page.text("main") for title in tables)
        assert "--" not in page.text("main")
        page.centre_on(45.0, 7.0, region="districts/old-docks", pin="45/7/Quay")
        page.page.reload()
        assert page.settled().view()["region"] == "districts/old-docks"

        def schema():
            return page.page.request.get(f"{address}/openapi.json", timeout=120_000).json()

        first_schema = schema()
        assert '"districts/' in json.dumps(first_schema)
        port_atlas.save(path)
        deadline = time.monotonic() + 120
        while schema() == first_schema:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        similar = schema()["paths"]["/similar"]["post"]["requestBody"]["content"]
        assert similar["application/json"]["example"]["id"] in port_atlas.regions["id"].tolist()

        page.page.reload()
        page.settled().page.click("#map .leaflet-control-zoom-in")
        _, lat, lon = page.middle()
        centre = port_atlas.regions[["lat", "lon"]].mean().tolist()
        assert [lat, lon] == pytest.approx(centre, abs=0.03)
        assert not {"region", "pin"} & set(page.view())
        assert not any(title in page.text("main") for title in tables)
        assert capfd.readouterr().err.count("The map leaves out a table") == 2


def test_a_guide_alone_has_the_api_for_its_front_page(serving, no_workers, visit, town_guide):
    with serving([town_guide]) as address:
        page = visit(address, "/", **PHONE)
        assert tried(page, "/tour")[0] == "Status 200"
        assert page.page.locator("#map-link").is_hidden()
        assert page.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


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
