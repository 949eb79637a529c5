"""Who can walk to what, in the port town: a river with one bridge, a park, works and the sea."""

import re

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from extracts import at

import placelore
from placelore import context
from placelore.atlas.analysis import residents
from placelore.atlas.analysis.siting.demand import demand_round
from placelore.atlas.corpus import carrying
from placelore.spatial.sphere import haversine_km
from placelore.storage import replace
from placelore.streets import walking

UNIT_M = 111.195
UNIT_MINUTES = UNIT_M / walking.METRES_A_MINUTE

# Each zone's west, south, east and north, and its population.
ZONES = {
    "west": ((1, 1, 8, 9), 4000),
    "bank": ((8.9, 2.9, 9.1, 3.1), 100),
    "works": ((10, 1, 20, 8), 3000),
    "parkside": ((5.9, 17.9, 6.1, 18.1), 50),
    "blank": ((1, 10, 4, 16), None),
    "empty": ((9, 16, 15, 19), 0),
    "island": ((18.7, 9.2, 18.95, 9.8), 20),
    "inland": ((-12, 2, -10, 4), 500),
}
PLACES = [
    ("Pharmacy", 8, 3),
    ("Pharmacy", 2, 7),
    ("Bakery", 9, 4),
    ("Park", 3.5, 18.5),
    ("Playground", 2.5, 18),
]


def box(west, south, east, north):
    return shapely.box(*at(west, south)[::-1], *at(east, north)[::-1])


@pytest.fixture(scope="module")
def port(port_extract):
    zones = {"id": list(ZONES), "geometry": [box(*bounds) for bounds, _ in ZONES.values()]}
    whole = {"id": ["town"], "geometry": [box(-13, 0, 20, 20)]}
    layers = {"zones": zones, "whole": whole}
    layers = {name: geopandas.GeoDataFrame(table, crs=4326) for name, table in layers.items()}
    people = [count for _, count in ZONES.values()]
    values = pd.DataFrame(
        {"id": list(ZONES), "population": people, "jobs": people, "old_percent": 9.5}
    )
    rows = [(category, *at(x, y)) for category, x, y in PLACES]
    places = pd.DataFrame(rows, columns=["category", "lat", "lon"])
    return placelore.embed(
        layers, places, attributes=values, streets=port_extract, samples=0, quiet=True
    )


def changed(atlas, **parts):
    return placelore.Atlas(replace(atlas.model, corpus=atlas.model.corpus.changed(**parts)))


def by_zone(atlas, *kinds, **keywords):
    table = atlas.access(kinds, layer="zones", **keywords)
    return table.set_index(table["id"].str.removeprefix("zones/"))


def people_in(atlas, *bounds, attribute="population"):
    points = residents.residents(atlas.model.view(), attribute).points
    return points["amount"][shapely.contains_xy(box(*bounds), points["lon"], points["lat"])].sum()


def with_buildings(atlas, bounds, floor):
    """The atlas with one built-up box, which has so much floor to a unit of ground."""
    streets = atlas.model.corpus.streets
    [raster] = streets.rasters
    west, south, east, north = bounds
    lat, lon = at(*np.meshgrid(np.linspace(west, east, 99), np.linspace(south, north, 99)))
    is_built = np.isin(raster.squares.index, raster.squares_at(lat, lon))
    columns = {"home floor area": floor * is_built, "building share": 0.4 * is_built}
    raster = replace(raster, squares=raster.squares.assign(**columns))
    return changed(atlas, streets=replace(streets, rasters=[raster]))


def test_the_far_bank_walks_round_by_the_bridge(port):
    on_foot = by_zone(port, "pharmacy").loc["bank"]
    assert on_foot["minutes"] == pytest.approx(15 * UNIT_MINUTES, abs=0.2)
    assert on_foot[["demand", "share_within", "beyond"]].tolist() == [100, 0, 100]

    straight = by_zone(changed(port, streets=None), "pharmacy")
    assert straight.loc["bank", "minutes"] == pytest.approx(UNIT_MINUTES, abs=0.1)
    assert "straight lines" in " ".join(straight.attrs["notes"])


@pytest.mark.parametrize("has_streets", [True, False])
def test_every_figure_equals_a_plain_calculation(port, has_streets):
    streets = port.model.corpus.streets
    atlas = port if has_streets else changed(port, streets=None)
    homes = residents.residents(atlas.model.view(), "population").points
    lat, lon = np.transpose([at(8, 3), at(2, 7)])
    metres = 1000 * haversine_km(lat[:, None], lon[:, None], homes["lat"], homes["lon"])
    if has_streets:
        metres = walking.distances(streets, lat, lon, homes["lat"], homes["lon"], 9000).toarray()
        metres[metres == 0] = np.inf
    amounts = homes["amount"].to_numpy()
    in_reach = metres <= 480
    ratios = (1 / (in_reach @ amounts)) @ in_reach
    is_west = shapely.contains_xy(box(*ZONES["west"][0]), homes["lon"], homes["lat"])
    weights = amounts[is_west]
    nearest = metres.min(axis=0)[is_west]

    west = by_zone(atlas, "pharmacy", walk_min=6).loc["west"]
    median = np.quantile(nearest, 0.5, weights=weights, method="inverted_cdf")
    assert west["minutes"] == pytest.approx(median / 80, abs=0.02)
    assert west["beyond"] == round(weights[nearest > 480].sum())
    assert west["share_within"] == pytest.approx(1 - west["beyond"] / 4000, abs=1e-3)
    crowding = 1000 * np.average(ratios[is_west], weights=weights)
    assert west["places_per_1000"] == pytest.approx(crowding, abs=1e-4)


def test_several_kinds_are_all_needed_and_alternatives_are_not(port):
    both = by_zone(port, "pharmacy", "bakery")
    assert both.loc["bank", ["share_pharmacy", "share_bakery", "share_within"]].tolist() == [
        0,
        1,
        0,
    ]
    assert both["minutes_bakery"].equals(by_zone(port, "bakery")["minutes"][both.index])
    assert "have both kinds" in " ".join(both.attrs["notes"])
    assert by_zone(port, "pharmacy|bakery").loc["bank", "share_within"] == 1


def test_kinds_that_differ_only_in_a_vowel_sign_are_both_needed():
    places = pd.DataFrame({"lat": [1.001, 1.009], "lon": 1.005, "category": ["मिल", "मॉल"]})
    regions = pd.DataFrame({"id": ["a"], "geometry": [shapely.box(1, 1, 1.01, 1.01).wkt]})
    atlas = placelore.embed(regions=regions, places=places, threads=1)
    shares = atlas.access(list(places["category"])).filter(like="share_")
    assert list(shares) == ["share_within", "share_मिल", "share_मॉल"]


def test_a_park_is_reached_at_its_edge_and_a_playground_in_it_is_not(port):
    park = by_zone(port, "park").loc["parkside", "minutes"]
    playground = by_zone(port, "playground").loc["parkside", "minutes"]
    assert park == pytest.approx(UNIT_MINUTES, abs=0.2)
    assert playground == pytest.approx(3.5 * UNIT_MINUTES, abs=0.7)


def test_ground_with_no_route_or_beyond_the_map_is_marked(port):
    table = by_zone(port, "pharmacy")
    assert table["unreachable"][table["unreachable"] > 0].to_dict() == {"island": 20}
    assert table["minutes"][["island", "empty"]].isna().all()
    assert table.loc["inland", "edge"] and table.loc["bank", "edge"]
    assert not by_zone(port, "pharmacy", walk_min=2).loc["bank", "edge"]
    assert table.loc["inland", "minutes"] == pytest.approx(13.6 * UNIT_MINUTES, abs=0.5)
    assert table["beyond"].is_monotonic_decreasing


def test_nobody_is_lost_and_a_blank_is_estimated(port):
    table = by_zone(port, "pharmacy")
    given = {name: count for name, (_, count) in ZONES.items() if count is not None}
    assert table["demand"][list(given)].to_dict() == given
    assert table.loc["blank", "demand"] > 0
    assert "is an estimate" in " ".join(table.attrs["notes"])

    both_layers = port.access("pharmacy", geometry=True)
    assert shapely.area(both_layers.geometry.to_numpy()).max() == pytest.approx(33 * 20 / 1e6)
    total = both_layers["demand"].max()
    assert total == pytest.approx(table["demand"].sum(), abs=1)
    assert both_layers.attrs["notes"][1].startswith(f"Of {total:,} people")


def test_a_coarser_layer_adds_what_the_finer_one_leaves(port):
    total = pd.DataFrame({"id": ["whole/town"], "population": [9000]})
    atlas = port.update(attributes=total, quiet=True)
    assert atlas.access("pharmacy", layer="whole")["demand"].tolist() == [9000]
    assert by_zone(atlas, "pharmacy").loc["west", "demand"] == 4000


def test_nobody_lives_in_the_sea_or_the_works_but_jobs_are_there(port):
    assert people_in(port, 16.4, 1, 20, 8) == 0
    assert people_in(port, 10.4, 2.4, 13.6, 5.6) == 0
    assert people_in(port, 10.4, 2.4, 13.6, 5.6, attribute="jobs") > 500


def test_people_live_in_the_mapped_homes_unless_those_are_too_few(port):
    corner = (1, 1, 4.4, 4.4)
    assert people_in(with_buildings(port, (1, 1, 4, 4), 3), *corner) == pytest.approx(4000)
    one_house = with_buildings(port, (2, 2, 2, 2), 0.2)
    assert people_in(one_house, *corner) == pytest.approx(4000 * 3.4**2 / 56, rel=0.25)


def test_sites_finds_the_same_people(port):
    atlas = with_buildings(port, (1, 1, 4, 4), 3)
    view = atlas.model.view()
    site = pd.DataFrame([at(2, 2)], columns=["lat", "lon"])
    points = demand_round(view, np.empty(0), "population", site, reach_km=0.4).points
    is_near = shapely.contains_xy(box(0.9, 0.9, 4.4, 4.4), points["lon"], points["lat"])
    assert points["amount"][is_near].sum() == pytest.approx(4000)
    assert points["amount"].sum() == pytest.approx(people_in(atlas, -20, -20, 40, 40))


def test_part_of_the_ground_holds_its_share(port):
    view = changed(port, streets=None).model.view()
    half = residents.spread(view, "population", box(1, 1, 8, 5))
    assert half.points["amount"].sum() == pytest.approx(2000, rel=1e-3)


def test_without_a_population_it_says_what_it_counts(port):
    homes = changed(with_buildings(port, (1, 1, 4, 4), 3), zones=None)
    assert "counts homes" in " ".join(homes.access("pharmacy").attrs["notes"])
    built_m2 = 3 * (3.3 * UNIT_M) ** 2
    found = people_in(homes, 0.5, 0.5, 4.4, 4.4, attribute=None)
    assert found == pytest.approx(built_m2 / residents.HOME_M2, rel=0.2)

    ground = by_zone(changed(port, zones=None, streets=None), "pharmacy")
    assert "counts hectares" in " ".join(ground.attrs["notes"])
    assert ground.loc["west", "demand"] == pytest.approx(56 * UNIT_M**2 / 1e4, rel=0.1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"category": "pharmacy", "demand": "old_percent"}, "is a rate"),
        ({"category": "pharmacy", "demand": "populaton"}, "Did you mean 'population'"),
        ({"category": "pharmacy, zoo"}, "No place has the category 'zoo'"),
        ({"category": " "}, "at least one kind"),
    ],
)
def test_what_cannot_be_answered_is_refused(port, keywords, message):
    with pytest.raises(placelore.PlaceloreError, match=message):
        port.access(**keywords)


def test_a_site_is_named_by_the_region_that_holds_it(port):
    zones = port.model.corpus.regions
    atlas = changed(port, regions=zones.assign(name=zones["id"].str.split("/").str[-1]))
    lat, lon = at(4, 3)
    spot = pd.DataFrame({"lat": [lat], "lon": [lon]})
    [name] = atlas.sites("pharmacy", candidates=spot, goal="coverage", quiet=True)["name"]
    assert name.endswith(", west")


def test_a_grids_residents_lie_in_its_homes_and_none_at_sea(port_extract):
    # One cell holds the town's works and the sea beyond, and another lies inland.
    cells = [box(8.5, 0, 20, 20), box(0, 0, 8.5, 20)]
    grid = geopandas.GeoDataFrame({"population": [1000, 3000]}, geometry=cells, crs=4326)
    parts = {"id": ["sea", "land"], "geometry": [box(19.3, 0, 20, 8), box(0, 0, 19, 20)]}
    zones = geopandas.GeoDataFrame(parts, crs=4326)
    atlas = placelore.embed(zones, port_extract, attributes=grid, samples=0, quiet=True)
    people = atlas.model.corpus.zones.attributes["population"]
    assert sorted(people) == pytest.approx([0, 4000], abs=1)


def test_access_and_a_plan_count_the_same_people_and_only_those_within(port_extract):
    area = box(0, 0, 8.5, 12)
    atlas = placelore.embed(places=port_extract, within=area, grid="h3:7", samples=0, quiet=True)
    category = atlas.places["category"].mode()[0]
    table = atlas.access(category, walk_min=1, layer="h3")
    homes = people_in(atlas, 0, 0, 8.5, 12, attribute=None)
    assert table["demand"].sum() == pytest.approx(homes, rel=0.02)

    plan = atlas.sites(category, goal="coverage", walk_min=1)
    assert shapely.intersects_xy(area, plan["lon"], plan["lat"]).all()
    today = re.search(r"Today ([\d,]+)", plan.attrs["notes"][-1])[1].replace(",", "")
    assert int(today) == pytest.approx(table["beyond"].sum(), abs=len(table))


@pytest.mark.parametrize("kind", ["pharmacy", "park"])
def test_a_plan_gains_what_access_finds_once_it_is_open(port, kind):
    def beyond(atlas):
        return atlas.access(kind, walk_min=5, layer="whole")["beyond"][0]

    plan = port.sites(kind, 2, goal="coverage", walk_min=5, quiet=True)
    assert f"Today {beyond(port):,} are beyond it" in plan.attrs["notes"][-1]
    opened = plan[["lat", "lon"]].assign(category=kind, place_id=["new 1", "new 2"])
    gained = beyond(port) - beyond(port.update(places=opened, quiet=True))
    assert gained > 1000
    assert plan["added"].sum() == pytest.approx(gained, abs=2)

    owned = port.sites(kind, 1, goal="coverage", walk_min=5, own=opened[["lat", "lon"]], quiet=True)
    assert f"Today {beyond(port) - gained:,} are beyond it" in owned.attrs["notes"][-1]


def test_a_shop_of_ones_own_serves_those_beyond_the_street_map(port):
    def beyond(**own):
        plan = port.sites("pharmacy", 1, goal="coverage", quiet=True, **own)
        return int(re.search(r"Today ([\d,]+)", plan.attrs["notes"][-1])[1].replace(",", ""))

    inland = pd.DataFrame([at(-11, 3)], columns=["lat", "lon"])
    assert beyond() - beyond(own=inland) == ZONES["inland"][1]


def test_another_layer_shows_the_people_whom_access_finds_there(port):
    halves = {"id": ["built", "bare"], "geometry": [box(1, 1, 4.5, 9), box(4.5, 1, 8, 9)]}
    halves = {"halves": geopandas.GeoDataFrame(halves, crs=4326)}
    atlas = with_buildings(port, (1, 1, 4, 4), 3).update(regions=halves, quiet=True)
    shown = carrying.attributes_of(atlas.model.corpus).set_axis(atlas.regions["id"])
    found = atlas.access("pharmacy", layer="halves").set_index("id")["demand"]
    assert found.to_dict() == {"halves/built": 4000, "halves/bare": 0}
    assert shown["population"][found.index].tolist() == pytest.approx(found.tolist(), abs=1)
    assert shown["jobs"][found.index].tolist() == pytest.approx([2000, 2000], abs=1)
    assert shown["old_percent"][found.index].tolist() == pytest.approx([9.5, 9.5])


def test_a_plan_newly_reaches_no_water_and_no_ground_beside_a_park(port):
    def newly_reached(x, y):
        site = pd.DataFrame([at(x, y)], columns=["lat", "lon"])
        plan = port.sites("park", candidates=site, goal="coverage", walk_min=4, quiet=True)
        [shape] = context.parsed(plan.attrs[context.KEY]).shapes["newly reached"].values()
        return shapely.from_wkt(shape)

    # The first corner is two units from the park's edge, and over three from its middle.
    by_the_park = newly_reached(4, 14)
    assert not shapely.contains_xy(by_the_park, *at(4, 15)[::-1])
    assert shapely.contains_xy(by_the_park, *at(4, 13)[::-1])

    streets = port.model.corpus.streets
    water = shapely.union_all(streets.geometries[streets.shapes["kind"] == "water"])
    on_the_bank = newly_reached(8, 5)
    assert on_the_bank.intersects(water.buffer(1e-5))
    assert on_the_bank.intersection(water).area < 1e-3 * on_the_bank.area


def test_a_plan_says_which_sites_are_near_the_edge_of_the_street_map(port):
    sites = pd.DataFrame([at(1, 10), at(12, 10)], columns=["lat", "lon"]).assign(id=["edge", "far"])
    plan = port.sites("pharmacy", candidates=sites, goal="coverage", walk_min=3, quiet=True)
    is_said = plan.set_index("id")["reason"].str.contains("street map ends")
    assert is_said.to_dict() == {"edge": True, "far": False}
