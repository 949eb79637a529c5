"""Attributes, trips, twin areas and ranked sites on the page, against the library's answers."""

import io

import pandas as pd
import pytest

import placelore
from placelore.atlas.corpus import partners


@pytest.fixture(scope="module")
def market(town, town_dir):
    more = {"attributes": town.population, "trips": town.trips, "streets": town_dir / "streets.osm"}
    return placelore.embed(town_dir / "blocks.geojson", town.places, quiet=True, **more)


def test_attributes_trips_and_weighted_twins(visit, market, town, tmp_path):
    market.map(tmp_path / "map.html", colour="income", search=False)
    page, row = visit(tmp_path / "map.html"), int(market.regions["places"].argmax())
    assert list(page.figures("ranking").values()) == town.population["income"].nlargest(10).tolist()

    region, ids = market.regions["id"][row], market.regions["id"]
    trips = partners.main_trips(market.model.corpus, [row])
    expected = dict(zip(ids[trips["other"]], trips["outgoing"] + trips["incoming"], strict=True))
    assert page.go(region=region).figures("trips") == expected and len(expected) == 5

    page.page.click("#weights summary")
    for name, weight in [("income", "2"), ("character", "1")]:
        page.settled().page.get_by_role("slider", name=name).fill(weight)
    twins = market.similar(region, by={"income": 2, "character": 1}).set_index("id")
    assert page.settled().figures("similar") == pytest.approx(twins["score"].to_dict(), abs=1e-3)
    saved = pd.read_csv(io.StringIO(page.saved("similar")), index_col="id").loc[twins.index]
    assert saved["by_income"].tolist() == pytest.approx(twins["by_income"].tolist(), abs=1e-3)


def test_an_atlas_without_words_has_a_map(visit, town, town_dir, tmp_path):
    atlas = placelore.embed(
        town_dir / "blocks.geojson", attributes=town.population, trips=town.trips, quiet=True
    )
    region = atlas.regions["id"][40]
    atlas.map(tmp_path / "map.html", region=region)
    page = visit(tmp_path / "map.html")
    assert list(page.figures("similar")) == atlas.similar(region)["id"].tolist() and page.figures(
        "attributes"
    )
    assert "Food" not in page.text("#colour")


def test_sites_with_catchments_and_competitors(visit, cli, market, tmp_path):
    market.save(tmp_path / "town.atlas")
    for name in ("sites.csv", "sites.gpkg"):
        assert (
            cli(
                "sites",
                tmp_path / "town.atlas",
                "--category",
                "Coffee Shop",
                "-k",
                4,
                "-o",
                tmp_path / name,
            )[0]
            == 0
        )
    sites = pd.read_csv(tmp_path / "sites.csv", dtype={"id": str})
    command = (
        "map",
        tmp_path / "town.atlas",
        "--no-search",
        "-o",
        tmp_path / "map.html",
        "--sites",
    )
    for name in ("sites.csv", "sites.gpkg"):
        assert cli(*command, tmp_path / name)[0] == 0
        page = visit(tmp_path / "map.html")
        assert page.figures("sites") == pytest.approx(
            dict(zip(sites["id"], sites["custom"], strict=True))
        )
        assert "Its catchment" in page.text("#legend") and "A competitor: Coffee Shop" in page.text(
            "#legend"
        )
    page.page.locator("#map .pin").nth(2).click()
    assert sites["reason"][2] in page.settled().text("#sites [aria-current=true]")
    saved = pd.read_csv(io.StringIO(page.saved("sites")))
    assert saved[["lat", "lon"]].to_numpy() == pytest.approx(
        sites[["lat", "lon"]].to_numpy(), abs=1e-6
    )
    market.places.to_csv(tmp_path / "places.csv")
    assert "no column `rank`" in cli(*command, tmp_path / "places.csv")[2]
