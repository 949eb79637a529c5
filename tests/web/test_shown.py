"""Answers and the user's own tables as layers of the map."""

import io

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from pictures import RECORD_TEXTS

import placelore
from placelore import outputs
from placelore.inputs.options import ReadOptions
from placelore.spatial.shapes import area_km2
from placelore.web.answers import layers

LIGHT = {"search": False, "periods": []}
PHONE = {"width": 390, "height": 844, "has_touch": True, "is_mobile": True}


def answer_of(source, atlas):
    view = atlas.model.view()
    regions = layers.Regions(view, np.arange(len(view.regions)))
    [answer] = layers.read_answers(source, ReadOptions(), regions)
    return answer


def spots_of(answer, role):
    [marks] = [marks for marks in answer.look.marks if marks.role == role]
    return pd.DataFrame(marks.spots, columns=["name", "lat", "lon"])


def ticks(page):
    return page.page.locator("#legend .ticks data").all_text_contents()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shown")


@pytest.fixture(scope="module")
def own(town_dir):
    """Half of the town's coffee shops, so that the others are competitors."""
    return pd.read_csv(town_dir / "shops.csv").iloc[::2]


@pytest.fixture(scope="module")
def sites(market, town, own):
    asked = {"candidates": town.vacant, "own": own, "together": True}
    return market.sites("coffee shop", 4, geometry=True, quiet=True, **asked)


@pytest.fixture(scope="module")
def sites_map(market, sites, folder):
    outputs.write_table(sites, folder / "sites.gpkg")
    market.map(folder / "sites.html", sites=folder / "sites.gpkg", **LIGHT)
    return folder / "sites.html"


@pytest.fixture(scope="module")
def access(market):
    return market.access("pharmacy", walk_min=5)


@pytest.fixture(scope="module")
def plan(market):
    return market.sites("pharmacy", 3, goal="coverage", walk_min=5, quiet=True)


@pytest.fixture(scope="module")
def sales(market, town_dir):
    return market.predict(town_dir / "shops.csv", "sales", quiet=True)


@pytest.fixture(scope="module")
def full_map(market, access, plan, sales, folder):
    """A page with answers of most sorts."""
    outputs.write_table(sales, folder / "expected-sales.csv")
    blocks = market.regions["id"]
    survey = pd.DataFrame({"block": blocks.str.removeprefix("blocks/"), "tied": 0, "same": 7})
    survey.loc[:5, "tied"] = [1, 1, 1, 2, 5, 18]
    survey["balance"] = np.linspace(-3, 9, len(survey))
    survey.loc[7, "balance"] = np.nan
    shapes = [shapely.box(7.03, 45, 7.04, 45.01), shapely.LineString([(7, 45.03), (7.01, 45.03)])]
    works = geopandas.GeoDataFrame({"name": ["Depot", "Tram"], "cost": [5, 9]}, geometry=shapes)
    districts = market.clusters(3, contiguous=True)
    show = [access, plan, folder / "expected-sales.csv", districts, {"Survey": survey}, works]
    market.map(folder / "full.html", show=show, **LIGHT)
    return folder / "full.html"


# Sites


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".parquet"])
def test_a_file_of_sites_holds_what_was_counted(market, sites, own, folder, suffix):
    path = folder / f"kept{suffix}"
    outputs.write_table(sites, path)
    answer = answer_of(path, market)
    shops = spots_of(answer, "own")
    competitors = spots_of(answer, "place")
    assert shops["lat"].tolist() == pytest.approx(own["lat"].tolist())
    assert shops["name"].tolist() == own["name"].tolist()
    assert f"Learnt from {len(shops) + len(competitors)} places" in sites.attrs["notes"][0]
    assert competitors.merge(shops, on=["lat", "lon"]).empty

    # Other programs see the rows alone, and so does `sites` itself.
    read = geopandas.read_parquet(path) if suffix == ".parquet" else geopandas.read_file(path)
    assert set(read) == set(sites) and len(read) == len(sites)
    assert list(answer.table.cells) == list(sites.columns.drop("geometry"))
    again = market.sites("coffee shop", candidates=path, quiet=True).set_index("id")
    assert again.loc[sites["id"], "lat"].tolist() == pytest.approx(sites["lat"].tolist(), abs=1e-6)


def test_own_shops_have_a_mark_of_their_own(visit, sites_map, own):
    page = visit(sites_map)
    assert "One of your own" in page.text("#legend")
    for shop in own.head(3).itertuples():
        page.page.mouse.move(*page.centre_on(shop.lat, shop.lon, 18, colour="none"))
        assert page.text("#tip") == f"{shop.name}One of your own"


def test_catchments_can_be_told_apart_and_the_list_has_the_ids(visit, sites_map, sites):
    page = visit(sites_map)
    assert page.figures("sites") == dict(zip(sites["id"], sites["custom"], strict=True))
    assert all(site in page.text("#sites") for site in sites["id"])
    script = "pins => pins.map(pin => getComputedStyle(pin).backgroundColor)"
    colours = page.page.eval_on_selector_all("#map .pin", script)
    assert len(set(colours)) == len(sites)
    assert page.page.eval_on_selector_all("#sites .pin", script) == colours

    saved = pd.read_csv(io.StringIO(page.saved("sites")))
    expected = pd.DataFrame(sites.drop(columns="geometry"))
    pd.testing.assert_frame_equal(saved, expected, check_dtype=False)


def test_closing_what_a_click_opened_returns_to_the_sites(visit, sites_map, sites, market):
    page = visit(sites_map)
    before = page.text("#panel"), page.text("#legend")
    site = sites.iloc[1]
    x, y = page.centre_on(site["lat"], site["lon"], 18, colour="none")
    page.page.mouse.click(x + 40, y + 40)
    assert site["id"] in page.settled().text("#sites [aria-current=true]")
    page.page.click("#panel .close")
    assert (page.settled().text("#panel"), page.text("#legend")) == before

    # Outside the catchments a region opens, and takes its colouring away with it.
    centres = shapely.points(market.regions[["lon", "lat"]])
    far = market.regions.iloc[shapely.distance(sites.union_all(), centres).argmax()]
    page.page.mouse.click(*page.centre_on(far["lat"], far["lon"], 18, colour="none"))
    assert page.settled().view()["region"] == far["id"]
    page.page.keyboard.press("Escape")
    assert (page.settled().text("#panel"), page.text("#legend")) == before


def test_a_tap_names_a_competitor(visit, sites_map, sites, market):
    rival = spots_of(answer_of(sites, market), "place").iloc[0]
    page = visit(sites_map, **PHONE)
    x, y = page.centre_on(rival["lat"], rival["lon"], 18, colour="none")
    page.page.touchscreen.tap(x + 8, y - 6)
    assert page.page.inner_text("#tip:visible b") == rival["name"]
    assert "A competitor" in page.text("#tip") and "region" not in page.settled().view()


def test_sites_from_a_csv_get_circles_of_their_area_and_no_guessed_shops(
    visit, market, sites, folder
):
    outputs.write_table(sites.drop(columns="geometry"), folder / "s.csv")
    [circles] = answer_of(folder / "s.csv", market).look.figures
    assert area_km2(circles.shapes) == pytest.approx(area_km2(sites.geometry), rel=0.01)

    market.map(folder / "s.html", sites=folder / "s.csv", **LIGHT)
    page = visit(folder / "s.html")
    assert "competitor" not in page.text("#legend") and ".gpkg" in page.text(".notice")
    site = sites.iloc[0]
    radius_degrees = np.sqrt(site["catchment_km2"] / np.pi) / 111.2
    for share, is_inside in [(0.95, True), (1.05, False)]:
        lat = site["lat"] + share * radius_degrees
        page.page.mouse.move(*page.centre_on(lat, site["lon"], 17, colour="none"))
        assert ("Site 1" in page.text("#tip")) == is_inside


def test_sites_of_an_earlier_release_say_what_their_circles_are(market, sites, folder):
    old = sites.drop(columns=["geometry", "added", "goal", "catchment_km2"])
    old.to_csv(folder / "old.csv", index=False)
    [circles] = answer_of(folder / "old.csv", market).look.figures
    assert circles.label == "400 m from it, in a straight line"


def test_a_plan_newly_reaches_only_ground_that_nothing_else_does(market, plan):
    answer = answer_of(plan, market)
    catchments, gains = (figures.shapes for figures in answer.look.figures)
    assert shapely.area(shapely.difference(gains, catchments)).max() < 1e-3 * gains[0].area
    assert shapely.union_all(gains).area == pytest.approx(shapely.area(gains).sum(), rel=1e-3)
    pharmacies = shapely.points(spots_of(answer, "place")[["lon", "lat"]])
    assert not shapely.union_all(gains).intersects(pharmacies).any()

    # The shapes follow their rows when the table is sorted or cut.
    last, _ = answer_of(plan.iloc[::-1].head(1), market).look.figures
    assert last.shapes[0].equals(catchments[-1])


# Several answers on a page


def test_a_plan_is_pinned_over_the_shading_of_access(visit, full_map, access, plan):
    page = visit(full_map)
    legend = page.text("#legend")
    assert "Minutes’ walk to the nearest pharmacy" in legend and "newly reaches" in legend
    assert list(page.figures("ranking").values()) == access["minutes"].nlargest(10).tolist()
    assert list(page.figures("sites").values()) == plan["added"].tolist()
    saved = pd.read_csv(io.StringIO(page.saved("ranking")))
    pd.testing.assert_frame_equal(saved, access, check_dtype=False)

    page.page.select_option("#colour", "access:beyond")
    page.settled().page.uncheck("#show-sites")
    page.settled().page.reload()
    assert list(page.settled().figures("ranking").values()) == access["beyond"].head(10).tolist()
    assert "People beyond 5 minutes" in page.text("#legend")
    assert not page.page.locator("#map .pin").count()

    page.go(colour="clusters:cluster")
    assert [name[:2] for name in page.page.locator("#kinds .name").all_text_contents()] == [
        "1.",
        "2.",
        "3.",
    ]


def test_predicted_points_have_a_list_a_csv_and_their_columns_name(visit, full_map, sales):
    page = visit(full_map)
    assert "Predicted sales" in page.text("#legend") and "expected-sales" not in page.text("main")
    best = sales.nlargest(10, "predicted").set_index("id")["predicted"]
    assert page.figures("prediction") == pytest.approx(best.to_dict())
    saved = pd.read_csv(io.StringIO(page.saved("prediction")))
    assert saved["high"].tolist() == pytest.approx(sales["high"].tolist(), rel=1e-12)

    best_known = sales.nlargest(10, "actual")["id"].tolist()
    page.page.select_option("#measure-prediction", "actual")
    page.settled().page.reload()
    assert list(page.settled().figures("prediction")) == best_known


def test_a_scale_has_one_colour_for_each_value(visit, full_map):
    page = visit(full_map)

    def shaded(column):
        return page.go(colour=f"table:{column}", hidden="sites,prediction,table2")

    assert ticks(shaded("tied")) == ["0", "1", "2", "5", "18"]
    assert ticks(shaded("same")) == [] and page.text("#legend .keys") == "7"
    marks = ticks(shaded("balance"))
    assert marks[::2] == ["−3", "0", "9"] and "Survey: Balance" in page.text("#legend")
    assert "No value" in page.text("#legend")


def test_the_users_own_areas_and_lines_can_be_picked(visit, full_map):
    page = visit(full_map)
    for name, lat, lon in [("Depot", 45.005, 7.035), ("Tram", 45.03, 7.005)]:
        page.page.mouse.click(*page.centre_on(lat, lon, hidden="sites,prediction"))
        assert page.settled().text("#table2 [aria-current=true] .name") == name


def test_each_answer_is_drawn_as_its_sort(atlas, town_dir, town_guide):
    later = atlas.update(remove=["p17", "p18"], quiet=True)
    answers = {
        "Like Old Docks": atlas.similar("old-docks"),
        "Best for “jazz”": atlas.search("jazz", kind="place"),
        "Types of area": atlas.clusters(3, layer="districts"),
        "Changes": later.changes(atlas),
        "Places that opened or closed": later.changes(atlas, kind="place"),
        "The tour": town_guide.tour("u17", start=(45, 7), stops=3),
    }
    drawn = [answer_of(table, atlas) for table in answers.values()]
    assert [answer.title for answer in drawn] == list(answers)
    assert [answer.regions is None for answer in drawn] == [False, True, False, False, True, True]
    shops = answer_of(atlas.annotate(town_dir / "shops.csv", quiet=True), atlas)
    assert {"Nightlife nearby", "Sales"} <= {measure.title for measure in shops.measures}
    assert atlas.map(show=list(answers.values()), layer=None, **LIGHT).personal


def test_rows_stand_for_regions_only_if_they_lie_on_them(atlas):
    blocks = atlas.regions.query("layer == 'blocks'").head(3)
    shapes = atlas.model.corpus.geometries[blocks.index]
    whole = geopandas.GeoDataFrame(blocks[["id"]], geometry=shapes, crs=4326)
    parcels = whole.set_geometry(whole.geometry.scale(0.5, 0.5))
    corners = shapely.bounds(parcels.geometry.to_numpy())
    shops = pd.DataFrame({"region_id": blocks["id"], "lat": corners[:, 1], "lon": corners[:, 0]})
    for table in (whole, blocks):
        assert answer_of(table, atlas).regions.tolist() == blocks.index.tolist()
    for table in (parcels, shops, pd.concat([shops, shops])):
        assert answer_of(table, atlas).regions is None

    districts = atlas.regions.query("layer == 'districts'")
    named = answer_of(districts[["name", "places"]], atlas)
    assert named.regions.tolist() == districts.index.tolist()


def test_a_table_of_ones_own_is_not_taken_for_an_answer(atlas):
    rows = {"lat": 45.0, "lon": 7.0, "rank": [1, 2, 3, 4], "score": [90, 80, 70, 60]}
    rows |= {"cluster": [1, 1, 2, 2], "label": list("abcd")}
    rows |= {"status": ["Open.", "open", " open", "shut"], "since": "01.03.2019"}
    answer = answer_of(pd.DataFrame(rows), atlas)
    status = answer.measures[-1]
    assert (answer.look.sort, answer.notices) == ("table", [])
    assert (status.classes, status.values.tolist()) == (["open", "shut"], [0, 0, 0, 1])


def test_joined_answers_keep_their_measures_and_claim_no_more_than_they_hold(market, access):
    types = market.clusters(3)
    answer = answer_of(access.merge(types, on="id"), market)
    measures = {measure.name: measure for measure in answer.measures}
    assert set(measures["cluster"].classes) == set(types["label"])
    assert measures["beyond"].title == "People or homes beyond reach of the nearest place"
    assert "as `access` wrote it" in answer.notices[0]

    twins = layers.keyed([answer_of(access, market)] * 2)
    assert [one.title for one in twins] == ["Access: pharmacy (1)", "Access: pharmacy (2)"]


def test_a_page_opens_on_all_that_it_shows_of_the_city(visit, atlas, tmp_path, capsys):
    ranking = atlas.similar("old-docks", k=5, layer="districts").drop(index=1)
    ranking["built"] = [1950, 1975, 2010, 2020]
    ranking.loc[4, "id"] = "blocks/b1"
    docks = atlas.regions.set_index("id").loc["districts/old-docks"]
    depots = pd.DataFrame({"lat": [52.5, docks["lat"]], "lon": [13.4, docks["lon"]]})
    atlas.map(tmp_path / "m.html", show=[ranking, depots], quiet=False, **LIGHT)
    assert "Rows over 25 km from the atlas's regions: 1." in capsys.readouterr().err

    page = visit(tmp_path / "m.html", "#layer=districts&colour=matches:score")
    assert "Other layers have 1 of the 4." in page.text("#legend")
    ranking = ranking.head(3)
    assert page.page.locator("#ranking .rank").all_text_contents() == ["1", "3", "4"]
    page.page.evaluate(RECORD_TEXTS)
    page.page.evaluate("dispatchEvent(new Event('beforeprint'))")
    printed = page.page.evaluate("sheet.texts.map(([text]) => text)")
    assert set(ranking["name"]) <= set(printed)

    page.page.select_option("#colour", "matches:built")
    assert ticks(page.settled()) == ["1950", "1975", "2010"]
    zoom, lat, lon = page.middle()
    half_view_degrees = 450 * 360 / 256 / 2**zoom
    assert (ranking[["lat", "lon"]] - [lat, lon]).abs().max(axis=None) < half_view_degrees < 0.2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"id": ["blocks/b1", "blocks/b1"], "rent": [1, 2]}, "several rows for blocks/b1"),
        ({"id": ["districts/old-docks"], "rent": [1]}, "districts, which this map leaves out"),
        ({"word": ["jazz"], "score": [1]}, "names none of this map's regions"),
        ({"lat": [7.0], "lon": [45.0]}, "no row within 25 km"),
        ({"id": ["blocks/b1"], "lat": [60.2], "lon": [24.9]}, "Is it of the same city"),
        ({"lat": [145.0], "lon": [7.0]}, "latitude 145 is outside"),
    ],
)
def test_a_table_that_cannot_be_drawn_is_refused(atlas, rows, message):
    with pytest.raises(placelore.InputError, match=message):
        atlas.map(show=pd.DataFrame(rows), layer="blocks")


def test_a_file_given_as_a_layer_is_pointed_to_show(cli, town_dir, tmp_path):
    command = ("map", town_dir / "town.atlas", "-o", tmp_path / "map.html")
    status, _, error = cli(*command, "--layer", "access.gpkg")
    assert status == 2 and "give --show access.gpkg" in error
