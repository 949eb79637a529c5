"""Attributes, trips and twin areas on the page, against the library's answers."""

import io

import pandas as pd
import pytest

import placelore
from placelore.atlas.corpus import partners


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
