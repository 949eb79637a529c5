"""sites: its parts, and that each of them moves the rank as it should."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import placelore
from placelore.atlas.analysis.siting import suitability
from placelore.atlas.analysis.siting.competitors import of_category
from placelore.atlas.analysis.siting.huff import Market, Reach
from placelore.spatial.sphere import haversine_km


def districts(atlas, table):
    return set(atlas.annotate(table[["lat", "lon"]], layer="districts", quiet=True)["region_name"])


def scattered(random, count):
    return pd.DataFrame(
        {"lat": 45 + random.uniform(0, 0.01, count), "lon": 7 + random.uniform(0, 0.01, count)}
    )


def test_each_kind_is_sent_where_it_belongs(atlas):
    bars, shoes = (atlas.sites(kind, 12, quiet=True) for kind in ("pub", "shoe store"))
    assert districts(atlas, bars[:2]) <= {"Old Docks", "Lantern Quarter"}
    assert districts(atlas, shoes[:2]) <= {"Market Cross", "The Arcades"}
    assert bars["score"].is_monotonic_decreasing
    np.testing.assert_allclose(
        bars["custom"], bars["suitability"] * bars["demand"] * bars["share"], rtol=0.01
    )
    assert "times as common" in bars["reason"][0]
    assert bars["name"][0].endswith(("Old Docks", "Lantern Quarter"))


@pytest.mark.parametrize("kind", ["pub", "cafe"])
def test_suitability_is_a_location_quotient(atlas, town, kind):
    table = atlas.sites(kind, 500, candidates=town.places[::5], quiet=True)
    assert table["suitability"].mean() == pytest.approx(1, abs=0.2)
    assert (table["suitability"].quantile(0.95) > 2) == (kind == "pub")


def test_shares_equal_huffs_formula():
    random = np.random.default_rng(0)
    people, sites = scattered(random, 200).assign(amount=random.random(200)), scattered(random, 5)
    shops = scattered(random, 9).assign(own=np.arange(9) < 3)

    def pull(one, other):
        km = haversine_km(
            one[["lat"]], one[["lon"]], other["lat"].to_numpy(), other["lon"].to_numpy()
        )
        return np.exp(-0.5 * (km / (0.4 / 3)) ** 2) * (km <= 0.4)

    before, own = (
        pull(shops, people).sum(axis=0) + np.median(pull(shops, shops).sum(axis=1)),
        pull(shops[:3], people),
    )
    new, amounts = pull(sites, people), people["amount"].to_numpy()
    reach = Reach(400, None)
    draw = Market(reach, people, shops).draw(reach.distances(sites, people))
    np.testing.assert_allclose(draw.won, new / (before + new) @ amounts, 1e-3)
    beyond_own = np.maximum(new - own.max(axis=0), 0)
    np.testing.assert_allclose(draw.gains.sum(axis=1), beyond_own / (before + new) @ amounts, 1e-3)


def test_the_logistic_regression_equals_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(0)
    x = np.column_stack([np.ones(400), random.normal(size=(400, 3))])
    y, penalties, fold = (
        (x[:, 1] + random.normal(size=400) > 1) * 1.0,
        np.array([0, 5, 5, 5]),
        np.arange(400) % 5,
    )
    weights = suitability.logistic(x, y, penalties)
    np.testing.assert_allclose(
        weights[1:], LogisticRegression(C=0.2).fit(x[:, 1:], y).coef_[0], atol=0.01
    )
    refitted = (
        LogisticRegression(C=0.2)
        .fit(x[fold > 0, 1:], y[fold > 0])
        .decision_function(x[fold == 0, 1:])
    )
    np.testing.assert_allclose(
        suitability.held_out(x, y, weights, penalties, fold)[fold == 0], refitted, atol=0.1
    )


def test_whether_a_kind_gains_by_clustering_is_learnt(town, town_dir):
    random = np.random.default_rng(0)
    middles = town.places[["lat", "lon"]].sample(10, random_state=0).to_numpy()
    clustered = np.repeat(middles, 8, axis=0) + random.normal(0, 0.0007, (80, 2))
    apart = np.stack(
        np.meshgrid(45 + np.arange(-3, 4) * 0.0045, 7 + np.arange(-4, 5) * 0.0063), -1
    ).reshape(-1, 2)
    added = pd.DataFrame(np.vstack([clustered, apart]), columns=["lat", "lon"])
    added = added.assign(
        category=["Jeweller"] * 80 + ["Post Office"] * 63, place_id="x" + added.index.astype(str)
    )
    atlas = placelore.embed(
        town_dir / "districts.geojson", pd.concat([town.places, added]), samples=0, quiet=True
    )
    jewellers, posts = (atlas.sites(kind, 5, quiet=True) for kind in ("jeweller", "post office"))
    assert "gain by clustering" in jewellers.attrs["notes"][1]
    assert "lose by clustering" in posts.attrs["notes"][1]
    assert jewellers["competitor_km"].median() < 0.1 < 0.2 < posts["competitor_km"].median()


def test_an_own_shop_next_door_costs_a_site_its_rank(atlas, town):
    before = atlas.sites("coffee shop", 30, candidates=town.vacant, quiet=True).set_index("id")
    own = before[:1].assign(lat=before["lat"] + 1e-4)[["lat", "lon"]]
    after = atlas.sites("coffee shop", 30, candidates=town.vacant, own=own, quiet=True).set_index(
        "id"
    )
    best = after.loc[before.index[0]]
    assert best["rank"] > 1
    assert best["share"] < before["share"].iloc[0]
    assert 0.8 < best["from_own"] / best["custom"] < 1
    assert "from your own shops" in best["reason"]
    assert (after["from_own"][after["own_km"] > 0.8] == 0).all()


def test_demand_is_the_population_within_a_walk(mapped, town):
    table = mapped.sites(
        "coffee shop", 5, demand="population", walk_min=5, geometry=True, quiet=True
    )
    blocks = town.blocks["geometry"].to_numpy()
    density = town.population["population"] / shapely.area(blocks)
    held = [density @ shapely.area(shapely.intersection(blocks, one)) for one in table.geometry]
    np.testing.assert_allclose(table["demand"], held, rtol=0.3)
    assert "Population within 5 minutes' walk" in table["reason"][0]
    assert table["name"][0].startswith(("Street", "Avenue"))
    homes = town.population.merge(mapped.regions).nlargest(18, "population")["name"].str[:-2]
    assert (
        mapped.annotate(table[["lat", "lon"]][:2], quiet=True)["region_name"]
        .str[:-2]
        .isin(homes)
        .all()
    )
    with pytest.raises(placelore.InputError, match="Did you mean 'population'"):
        mapped.sites("cafe", demand="populaton")


def test_a_river_without_a_bridge_cuts_the_catchment(atlas, mapped):
    bank = pd.DataFrame({"lat": [45.0], "lon": 7.0076})
    across = shapely.Point(7.0105, 45.0)
    crow, foot = (
        one.sites("cafe", candidates=bank, geometry=True, quiet=True) for one in (atlas, mapped)
    )
    assert crow.geometry[0].contains(across)
    assert not foot.geometry[0].contains(across)
    assert foot["demand"][0] < 0.6 * crow["demand"][0]


def test_no_site_is_in_a_park(atlas, town):
    table = atlas.sites("cafe", 20, quiet=True)
    hosts = table.merge(town.places, on=["lat", "lon"])
    assert len(hosts) == len(table)
    assert not hosts["category_y"].isin(["Park", "Lake", "Garden", "Playground", "Bus Stop"]).any()
    assert districts(atlas, atlas.sites("playground", 2, quiet=True)) <= {
        "Willow Green",
        "Heron Lake",
    }


def test_every_own_shop_is_tested_and_a_failed_test_is_told(atlas, town):
    own = town.places.query("category in ['Cafe', 'Bakery']").groupby("category").head(15)
    luck = (
        -atlas.sites("cafe", 99, candidates=own, quiet=True).set_index("id")["rank"][
            own["place_id"]
        ]
        % 7
    )
    notes = atlas.sites(
        "cafe", own=own.assign(sales=luck.to_numpy()), column="sales", quiet=True
    ).attrs["notes"]
    assert "for 30 shops" in notes[-2]
    assert "no better than chance" in notes[-1]


@pytest.mark.parametrize("elasticity", [0.5, 1.5])
def test_the_forecast_learns_how_steeply_sales_rise_with_custom(atlas, town, elasticity):
    cafes = town.places.query("category == 'Cafe'")[["place_id", "lat", "lon"]]
    custom = atlas.sites("cafe", 999, candidates=cafes, quiet=True)
    shops = custom[["lat", "lon"]].assign(sales=custom["custom"] ** elasticity)
    table = atlas.sites("cafe", 999, candidates=cafes, success=shops, column="sales", quiet=True)
    assert table.attrs["back_test"]["expected custom"] > 0.8
    slope, _ = np.polyfit(np.log(table["custom"]), np.log(table["forecast"]), 1)
    assert slope == pytest.approx(elasticity, rel=0.2)


def test_the_command_writes_catchments(cli, town_dir, tmp_path):
    assert (
        cli(
            "sites", town_dir / "town.atlas", "--category", "bakery", "-o", tmp_path / "sites.gpkg"
        )[0]
        == 0
    )
    table = geopandas.read_file(tmp_path / "sites.gpkg")
    assert shapely.contains_xy(table.geometry.array, table["lon"], table["lat"]).all()
    np.testing.assert_allclose(table.to_crs(32632).area, np.pi * 400**2, rtol=0.02)


def test_a_category_may_be_several_or_have_another_name(atlas, town):
    def found(category):
        view = atlas.model.view()
        return set(view.corpus.places["category"][of_category(view, category).places])

    assert found("cafes, coffee shop") == {"Cafe", "Coffee Shop"}
    assert found("chemist") == {"Pharmacy"}
    with pytest.raises(placelore.InputError, match="No place has the category"):
        found("zeppelin hangar")


def test_a_site_with_nothing_near_never_ranks(atlas):
    candidates = pd.DataFrame({"id": ["town", "field"], "lat": [45.0, 45.1], "lon": 7.0})
    assert atlas.sites("coffee shop", candidates=candidates, quiet=True)["id"].tolist() == ["town"]


def test_a_terminal_gets_reasons_that_can_be_read(cli, town_dir):
    out = cli("sites", town_dir / "town.atlas", "--category", "pub", "-k", 2, "--format", "table")[
        1
    ]
    assert " ".join(out.split()).count("times as common in surroundings like these") == 2
