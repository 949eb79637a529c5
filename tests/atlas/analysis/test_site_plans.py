"""sites as a plan: what each site adds, coverage, competition, and where a site may stand."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import optimize, sparse
from scipy.spatial.distance import cdist

import placelore
from placelore.atlas.analysis import residents
from placelore.atlas.analysis.siting import plan
from placelore.atlas.analysis.siting.competitors import of_category
from placelore.atlas.analysis.siting.huff import points_of
from placelore.streets.features import lies_in

METRE = 1 / 111_195  # In degrees, at the equator, where these towns lie.
QUICK = {"samples": 0, "quiet": True}


def random_cover(seed):
    """Sites × points, where a point is worth its people to each site within reach."""
    random = np.random.default_rng(seed)
    reaches = cdist(random.random((60, 2)), random.random((200, 2))) < 0.2
    return sparse.csr_array(reaches * random.lognormal(size=200))


def optimum(gains, count):
    sites, points = gains.shape
    is_site = np.append(np.ones(sites), np.zeros(points))
    reached_if_open = np.hstack([-1.0 * (gains.toarray().T > 0), np.eye(points)])
    result = optimize.milp(
        np.append(np.zeros(sites), -gains.toarray().max(axis=0)),
        integrality=is_site,
        bounds=(0, 1),
        constraints=[(reached_if_open, -np.inf, 0), (is_site, 0, count)],
    )
    return -result.fun


def test_the_lazy_choice_equals_a_plain_one():
    gains = sparse.random_array((40, 100), density=0.1, format="csr", random_state=0)
    dense = gains.toarray()
    best = np.zeros(100)
    chosen = []
    added = []
    for _ in range(15):
        would_add = np.maximum(dense - best, 0).sum(axis=1)
        chosen.append(would_add.argmax())
        added.append(would_add.max())
        best = np.maximum(best, dense[chosen[-1]])
    assert plan.greedy(gains, 15).tolist() == chosen
    np.testing.assert_allclose(plan.added(gains, np.array(chosen)), added)


def test_a_cover_is_within_two_percent_of_the_optimum_where_a_greedy_one_is_not():
    by_greedy = []
    for seed in range(3):
        gains = random_cover(seed)
        best = optimum(gains, 8)
        added = plan.added(gains, plan.best_cover(gains, 8))
        assert 0.98 * best <= added.sum() <= 1.0001 * best
        assert (np.diff(added) <= 0).all()
        by_greedy.append(plan.added(gains, plan.greedy(gains, 8)).sum() / best)
    assert min(by_greedy) < 0.98


def at_metres(positions, **columns):
    positions = np.asarray(positions, float)
    return pd.DataFrame({"lat": positions[:, 1] * METRE, "lon": positions[:, 0] * METRE, **columns})


def zone(*bounds):
    box = shapely.box(*np.multiply(bounds, METRE))
    return geopandas.GeoDataFrame({"id": ["town"]}, geometry=[box], crs=4326)


@pytest.fixture(scope="module")
def even():
    """A town of 3 km a side, with even shops and people. Pharmacies keep apart, and bars crowd."""
    random = np.random.default_rng(0)
    shops = random.uniform(0, 3000, (1500, 2))
    pharmacies = []
    for spot in random.uniform(0, [2000, 3000], (400, 2)):
        if not pharmacies or cdist([spot], pharmacies).min() > 250:
            pharmacies.append(spot)
    bars = np.repeat(random.uniform(300, 2700, (8, 2)), 10, axis=0) + random.normal(0, 70, (80, 2))
    places = pd.concat(
        [
            at_metres(shops, category=random.choice(["bakery", "bank", "florist"], len(shops))),
            at_metres(pharmacies, category="pharmacy"),
            at_metres(bars, category="bar"),
        ]
    )
    regions = zone(0, 0, 3000, 3000)
    people = pd.DataFrame({"id": ["town"], "population": [90_000]})
    return placelore.embed(regions, places, attributes=people, grid="h3:7", **QUICK)


@pytest.fixture(scope="module")
def pharmacies(even):
    return even.sites("pharmacy", 1000, demand="population", quiet=True)


def test_the_highest_custom_is_first_and_each_site_adds_no_more_than_the_last(even, pharmacies):
    assert pharmacies["custom"].idxmax() == 0
    assert pharmacies["added"][0] == pytest.approx(pharmacies["custom"][0], abs=0.01)
    assert pharmacies["added"].is_monotonic_decreasing
    assert (pharmacies["added"] <= pharmacies["custom"] + 0.01).all()
    assert (pharmacies["added"] < 0.8 * pharmacies["custom"]).any()

    five = even.sites("pharmacy", 5, demand="population", quiet=True)
    assert five["id"].tolist() == pharmacies["id"][:5].tolist()
    total = float(f"{five['added'].sum():.3g}")
    assert f"Together, the 5 sites bring a custom of {total:,.0f}." in five.attrs["notes"]


def test_the_cells_are_fine_whatever_the_grid_of_the_atlas(even, pharmacies):
    assert pharmacies["id"].str.startswith("h3/89").all()
    assert even.sites("bar", 1, radius_m=100, quiet=True)["id"][0].startswith("h3/8a")


def test_competition_counts_as_much_as_the_kind_keeps_apart(even, pharmacies):
    alone = pharmacies["share"][pharmacies["competitors"] == 0].median()
    crowded = pharmacies["share"][pharmacies["competitors"] >= 5].median()
    assert alone > 5 * crowded
    assert pharmacies["competitor_km"][:10].min() > 0.15
    assert "a competitor next door costs" in pharmacies.attrs["notes"][1]

    bars = even.sites("bar", 5, demand="population", quiet=True)
    assert bars["competitor_km"].median() < 0.1
    assert "costs" not in bars.attrs["notes"][1]


def test_a_kind_too_rare_to_learn_from_is_not_sent_next_door(even):
    only = at_metres([[1500, 1500]], category="optician", place_id="new")
    atlas = even.update(places=only, quiet=True)
    candidates = at_metres([[1500, 1510], [1500, 2200]], id=["beside", "away"])
    table = atlas.sites("optician", candidates=candidates, demand="population", quiet=True)
    share = table.set_index("id")["share"]
    assert share["beside"] < 0.45 * share["away"]


@pytest.mark.parametrize(("kind", "goal"), [("bar", "custom"), ("pharmacy", "coverage")])
def test_candidates_that_share_their_customers_are_chosen_once_together(even, kind, goal):
    asked = {"goal": goal, "demand": "population", "quiet": True}
    best = even.sites(kind, 5, **asked)[["id", "lat", "lon"]]
    row = best.iloc[[0] * 5].assign(id=list("abcde"))
    row["lat"] += 11 * METRE * np.arange(5)
    candidates = pd.concat([row, best[1:]])

    alone = even.sites(kind, 9, candidates=candidates, **asked)
    in_row = alone[alone["id"].isin(row["id"])]
    assert in_row["added"].sum() < 1.3 * in_row["custom"].max()
    assert alone["custom"].is_monotonic_decreasing
    assert "--together" in alone.attrs["notes"][-1]

    together = even.sites(kind, 5, candidates=candidates, together=True, **asked)
    assert together["id"].isin(row["id"]).sum() == 1
    assert together["added"].sum() >= 0.999 * alone["added"][:5].sum()


def test_coverage_counts_the_people_who_are_newly_within_reach(even):
    five = even.sites("pharmacy", 5, goal="coverage", quiet=True)
    steps = np.arange(10, 3000, 20)
    people = points_of(at_metres(np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)))

    def is_reached(shops):
        return cdist(people, points_of(shops)).min(axis=1) <= 0.4

    today = is_reached(even.places.query("category == 'pharmacy'"))
    newly = 90_000 * (is_reached(five) & ~today).mean()
    assert five["added"].sum() == pytest.approx(newly, rel=0.04)
    assert newly > 0.8 * 90_000 * (~today).mean()
    assert "people newly within reach" in five.attrs["notes"][-1]

    # A shop of the user's own serves its people too.
    rest = even.sites("pharmacy", 4, goal="coverage", own=five[["lat", "lon"]][:1], quiet=True)
    assert rest["own_km"].min() > 0.4


def test_coverage_refuses_what_it_cannot_use(even):
    with pytest.raises(placelore.InputError, match="custom, coverage"):
        even.sites("bar", goal="fairness")
    with pytest.raises(placelore.InputError, match="Leave out --column"):
        even.sites("bar", goal="coverage", own=at_metres([[0, 0]], sales=1), column="sales")


def street_grid(west, side):
    """Streets every 100 m each way."""
    steps = range(0, side + 1, 100)
    across = [[(west + x, y) for x in steps] for y in steps]
    along = [[(west + x, y) for y in steps] for x in steps]
    return [("residential", corners) for corners in across + along]


def street_map(ways, folder):
    """Write some ways, each a kind of highway and its corners in metres, as an extract."""
    numbers = {}
    lines = []
    for number, (highway, corners) in enumerate(ways, 1):
        nodes = [numbers.setdefault(corner, len(numbers) + 1) for corner in corners]
        references = "".join(f'<nd ref="{node}"/>' for node in nodes)
        lines.append(f'<way id="{number}">{references}<tag k="highway" v="{highway}"/></way>')
    nodes = [
        f'<node id="{number}" lat="{y * METRE:.7f}" lon="{x * METRE:.7f}"/>'
        for (x, y), number in numbers.items()
    ]
    streets = folder / "streets.osm"
    streets.write_text(f'<osm version="0.6">{"".join(nodes + lines)}</osm>')
    return streets


@pytest.fixture(scope="module")
def valley(tmp_path_factory):
    """A centre with shops, a suburb with none, and places by a motorway and far from any street."""
    ways = street_grid(0, 600) + street_grid(2000, 600)
    ways.append(("secondary", [(600, 300), (2000, 300)]))
    ways.append(("motorway", [(0, 1500), (2600, 1500)]))
    ways.append(("motorway_link", [(1000, 1510), (1400, 1520)]))

    streets = street_map(ways, tmp_path_factory.mktemp("valley"))

    random = np.random.default_rng(0)
    places = pd.concat(
        [
            at_metres(random.uniform(0, 600, (60, 2)), category="bakery"),
            at_metres([[300, 300]], category="pharmacy"),
            at_metres(random.normal([1200, 1500], 10, (20, 2)), category="fuel station"),
            at_metres(random.normal([1300, 900], 30, (20, 2)), category="restaurant"),
        ]
    )
    regions = zone(-100, -100, 2700, 1600)
    return placelore.embed(regions, places, streets=streets, **QUICK)


@pytest.mark.parametrize("goal", ["custom", "coverage"])
def test_no_site_is_on_a_motorway_or_far_from_a_street(valley, goal):
    table = valley.sites("pharmacy", 1000, goal=goal, quiet=True)
    assert len(table) >= 4
    assert table["lat"].max() < 650 * METRE


def test_coverage_finds_a_suburb_that_has_homes_and_no_place(valley):
    table = valley.sites("pharmacy", 1, goal="coverage", quiet=True)
    assert 2000 * METRE <= table["lon"][0] <= 2600 * METRE
    assert "Demand is homes" in table.attrs["notes"][0]

    offered = at_metres([[100, 100], [2300, 300]], id=["centre", "suburb"])
    ranked = valley.sites("pharmacy", goal="coverage", candidates=offered, quiet=True)
    assert ranked["id"].tolist() == ["suburb", "centre"]


def test_a_hamlet_and_a_country_road_have_few_of_the_homes_that_streets_suggest(tmp_path):
    ways = street_grid(0, 1000) + street_grid(3000, 200)
    ways += [("tertiary", [(x, y) for x in range(1000, 9001, 100)]) for y in (200, 1000)]
    ways += [("tertiary", [(x, y) for y in range(200, 9001, 100)]) for x in range(5000, 9001, 1000)]
    places = at_metres([[500, 500], [600, 500]], category="pharmacy")
    streets = street_map(ways, tmp_path)
    atlas = placelore.embed(zone(0, 0, 9000, 9000), places, streets=streets, **QUICK)
    points = residents.residents(atlas.model.view(), None).points

    def homes_a_hectare(west, south, east, north):
        box = shapely.box(*np.multiply([west, south, east, north], METRE))
        homes = points["amount"][shapely.contains_xy(box, points["lon"], points["lat"])].sum()
        return homes / ((east - west) * (north - south) / 1e4)

    assert homes_a_hectare(400, 400, 600, 600) == pytest.approx(30, rel=0.15)
    assert 3 < homes_a_hectare(3000, 0, 3200, 200) < 12
    assert homes_a_hectare(6950, 3000, 7050, 8000) < 1


@pytest.mark.parametrize("goal", ["custom", "coverage"])
def test_a_chain_may_own_every_place_of_the_kind(valley, goal):
    table = valley.sites("pharmacy", 1, goal=goal, own=at_metres([[300, 300]]), quiet=True)
    assert table["competitors"][0] == 0
    assert table["added"][0] == pytest.approx(table["custom"][0] - table["from_own"][0], abs=0.01)


def test_a_town_that_is_all_within_reach_gains_nothing(even):
    table = even.sites("bakery", 3, goal="coverage", quiet=True)
    assert table["added"].tolist() == [0, 0, 0]
    assert "Today 0 are beyond it" in table.attrs["notes"][-1]


def test_the_plans_for_las_palmas_are_fit_for_its_planners(shared_data):
    city = shared_data / "cities/las-palmas"
    people = pd.read_csv(city / "values.csv")[["id", "population"]]
    atlas = placelore.embed(
        city / "regions.geojson", city / "las-palmas.osm.pbf", attributes=people, **QUICK
    )

    supermarkets = atlas.sites("supermarket", 63, demand="population", quiet=True)
    assert supermarkets["custom"].idxmax() == 0
    assert set(supermarkets["custom"].nlargest(3).index) <= set(range(5))
    assert (
        not supermarkets["reason"][:20].str.contains("brothel|hardware|bus stop|sports field").any()
    )

    pharmacies = atlas.sites("pharmacy", 1000, demand="population", quiet=True)
    share = pharmacies.groupby(pharmacies["competitors"].clip(upper=5))["share"].median()
    assert share[0] > 4 * share[5]
    assert pharmacies["competitor_km"][:10].min() > 0.25
    streets = atlas.model.corpus.streets
    assert not lies_in(streets, pharmacies["lat"], pharmacies["lon"], ["water", "wood"]).any()

    five = atlas.sites("pharmacy", 5, goal="coverage", quiet=True)
    assert five["added"].sum() > 20_000

    for name, fewest in [("coffee shop", 300), ("pizza", 10), ("Mercadona", 10)]:
        assert of_category(atlas.model.view(), name).places.sum() >= fewest
