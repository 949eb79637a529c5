"""The neighbourhoods that an extract alone gets, and how queries prefer them to cells."""

import numpy as np
import pandas as pd
import pytest
import shapely
from extracts import at, square

import placelore
from placelore.inputs.options import ReadOptions
from placelore.spatial.shapes import area_km2
from placelore.streets.build import street_map
from placelore.streets.neighbourhoods import drawing, naming

NO_PLACES = pd.DataFrame({"lat": [], "lon": []})
QUARTERS = [((4.5, 8.5), "Weststadt"), ((25.5, 8.5), "Île Saint-Louis")]
SHOPS = [("amenity", "cafe"), ("shop", "bakery"), ("amenity", "bar")]


def extract(path, quarters=QUARTERS, ways=(), towns=(0,), west=0, east=30, shops=False):
    """Write towns of 30 × 16 blocks of 111 m, cut at ``west`` and ``east``."""
    numbers = {}
    tagged = {}
    lines = []

    def tags_of(tags):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())

    def number(corner):
        return numbers.setdefault(
            corner, round(corner[0] * 10 + 100) * 10**4 + round(corner[1] * 10 + 100)
        )

    def way(corners, tags):
        nodes = "".join(f'<nd ref="{number(corner)}"/>' for corner in corners)
        lines.append(f'<way id="{len(lines) + 1}">{nodes}{tags_of(tags)}</way>')

    def node(corner, tags):
        tagged[number(corner)] = tags_of(tags)

    for start in towns:
        for x in range(start, start + 31):
            way([(x, y) for y in range(17)], {"highway": "residential", "name": f"Avenue {x}"})
        for y in range(17):
            corners = [(start + x, y) for x in range(31)]
            way(corners, {"highway": "residential", "name": f"Street {y}"})
        for i in range(120 if shops else 0):
            key, value = SHOPS[i // 40]
            node(
                (start + i // 4 + 0.3, i % 4 * 4 + 1.3),
                {key: value, "name": f"Casa de la {value} {start + i}"},
            )
    for corners, tags in ways:
        way(corners, tags)
    for corner, name, *place in quarters:
        node(corner, {"place": place[0] if place else "suburb", "name": name})
    nodes = [
        '<node id="{}" lat="{:.7f}" lon="{:.7f}">{}</node>'.format(n, *at(x, y), tagged.get(n, ""))
        for (x, y), n in numbers.items()
        if (x < 40 and west <= x <= east) or x >= 40
    ]
    path.write_text("\n".join(['<osm version="0.6">', *nodes, *lines, "</osm>"]), "utf-8")
    return path


def streets_of(path):
    return street_map(path, ReadOptions(), np.array([shapely.box(9, -1, 12, 1)]))


def drawn(tmp_path, within=None, **town):
    streets = streets_of(extract(tmp_path / "town.osm", **town))
    return drawing.neighbourhoods(streets, NO_PLACES, within).set_index("name")["geometry"]


def box(west, south, east, north):
    return shapely.box(*at(west, south)[::-1], *at(east, north)[::-1])


def is_same(shape, other):
    return shape.symmetric_difference(other).area < 0.005 * other.area


def assert_they_tile(shapes, ground):
    shapes = np.array(list(shapes))
    assert shapely.is_valid(shapes).all()
    assert is_same(shapely.union_all(shapes), ground)
    assert shapely.area(shapes).sum() == pytest.approx(shapely.union_all(shapes).area, rel=1e-4)


def along(x):
    return [(x, y) for y in range(17)]


def test_quarters_meet_halfway_along_a_street(tmp_path):
    shapes = drawn(tmp_path)
    assert is_same(shapes["Weststadt"], box(0, 0, 15, 16))
    assert_they_tile(shapes, box(0, 0, 30, 16))


@pytest.mark.parametrize(
    "tags", [{"railway": "rail"}, {"highway": "primary"}, {"waterway": "river"}]
)
def test_a_barrier_stops_a_quarter_short_of_halfway(tmp_path, tags):
    shapes = drawn(tmp_path, ways=[(along(13), tags)])
    assert is_same(shapes["Weststadt"], box(0, 0, 13, 16))


def test_water_is_in_no_neighbourhood_and_parts_them(tmp_path):
    river = [(11.2, 0), (12.8, 0), (12.8, 16), (11.2, 16), (11.2, 0)]
    shapes = drawn(tmp_path, ways=[(river, {"natural": "water"})])
    assert is_same(shapes["Weststadt"], box(0, 0, 11.2, 16))
    assert is_same(shapes["Île Saint-Louis"], box(12.8, 0, 30, 16))


def test_a_fine_boundary_is_kept_as_it_is_and_a_coarse_one_only_parts_quarters(tmp_path):
    ward = {"boundary": "administrative", "admin_level": "10", "name": "Ward"}
    borough = {"boundary": "administrative", "admin_level": "9", "name": "Borough"}
    ways = [(square(0.5, 0.5, 5), ward), ([(0, 0), (19, 0), (19, 16), (0, 16), (0, 0)], borough)]
    shapes = drawn(tmp_path, ways=ways, quarters=[*QUARTERS, ((2.5, 2.5), "In the ward")])
    assert set(shapes.index) == {"Ward", "Weststadt", "Île Saint-Louis"}
    assert is_same(shapes["Ward"], box(0.5, 0.5, 5.5, 5.5))
    assert is_same(shapes["Île Saint-Louis"] & box(0, 1, 30, 15), box(19, 1, 30, 15))
    assert_they_tile(shapes, box(0, 0, 30, 16))


def test_a_quarter_too_small_to_be_useful_joins_its_neighbours(tmp_path):
    shapes = drawn(tmp_path, quarters=[*QUARTERS, ((0.5, 8.5), "Nook", "hamlet")])
    assert "Nook" not in shapes and is_same(shapes["Weststadt"], box(0, 0, 15, 16))


def test_ground_without_names_is_named_by_its_streets(tmp_path):
    shapes = drawn(tmp_path, quarters=[])
    assert shapes.index.is_unique and shapes.index.str.match("Around (Street|Avenue)").all()
    assert area_km2(shapes.to_numpy()).min() > 0.8 and area_km2(shapes.to_numpy()).max() < 3.5
    assert_they_tile(shapes, box(0, 0, 30, 16))


def test_nameless_ground_takes_its_municipality_or_a_bearing(tmp_path):
    commune = {"boundary": "administrative", "admin_level": "8", "name": "Mauren"}
    ways = [([(20, 0), (30, 0), (30, 16), (20, 16), (20, 0)], commune)]
    streets = streets_of(extract(tmp_path / "town.osm", quarters=[], ways=ways))
    polygons = np.array([box(x, 0, x + 10, 16) for x in (0, 10, 20, -60)])
    names = naming.named(streets, np.array(["Oberdorf", "", "", ""]), polygons)
    assert names[[0, 2, 3]].tolist() == ["Oberdorf", "Mauren", "West of Oberdorf"]
    assert names[1] in ("East of Oberdorf", "West of Mauren")


def test_they_stay_within_an_area(tmp_path):
    area = box(2.5, 0, 22.5, 12.5)
    assert_they_tile(drawn(tmp_path, area), area)
    assert drawn(tmp_path, box(50, 0, 60, 9)).empty


def test_towns_keep_apart_and_tell_their_namesakes_apart(tmp_path, monkeypatch):
    quarters = [
        ((5.5, 8.5), "Centro"),
        ((25.5, 8.5), "Arucas", "town"),
        ((105.5, 8.5), "Centro"),
        ((125.5, 8.5), "Telde", "town"),
    ]
    streets = streets_of(extract(tmp_path / "two.osm", quarters, towns=(0, 100)))
    together = drawing.neighbourhoods(streets, NO_PLACES)
    assert together["name"].tolist() == ["Arucas", "Centro, Arucas", "Centro, Telde", "Telde"]
    assert not shapely.intersects(together["geometry"].to_numpy(), box(33, 0, 97, 16)).any()

    monkeypatch.setattr(drawing, "_SMALLEST_AREA_KM2", 1)
    apart = drawing.neighbourhoods(streets, NO_PLACES)
    assert all(map(is_same, apart["geometry"], together["geometry"]))


@pytest.fixture(scope="module")
def west_half(tmp_path_factory):
    quarters = [*QUARTERS, ((0.5, 8.5), "Nook", "neighbourhood")]
    path = extract(tmp_path_factory.mktemp("west") / "west.osm", quarters, east=10, shops=True)
    return placelore.embed(places=path, quiet=True)


def neighbourhoods_of(atlas):
    corpus = atlas.model.corpus
    return pd.Series(corpus.geometries, corpus.regions["id"])[corpus.is_drawn]


def test_the_next_extract_completes_a_neighbourhood_and_adds_others(west_half, tmp_path):
    west_half.save(tmp_path / "west.atlas")
    before = neighbourhoods_of(west_half)
    east = extract(tmp_path / "east.osm", west=10, shops=True)
    after = neighbourhoods_of(
        placelore.load(tmp_path / "west.atlas").update(places=east, quiet=True)
    )
    assert set(after.index) == {*before.index, "neighbourhoods/ile-saint-louis"}
    assert all(after[name].buffer(1e-8).covers(shape) for name, shape in before.items())
    assert after["neighbourhoods/weststadt"].intersects(box(13, 8, 14, 9))
    assert_they_tile(after, box(0, 0, 30, 16))


def test_a_newer_extract_keeps_ids_and_shapes_and_brings_back_none(
    port_atlas, port_extract, tmp_path
):
    newer = tmp_path / "newer.osm"
    newer.write_text(port_extract.read_text("utf-8").replace("Oldtown", "Newtown"), "utf-8")
    updated = port_atlas.update(streets=newer, remove=["neighbourhoods/saint-jean"], quiet=True)
    assert neighbourhoods_of(updated).equals(
        neighbourhoods_of(port_atlas)[["neighbourhoods/oldtown"]]
    )
    assert updated.profile("Newtown")["id"][0] == "neighbourhoods/oldtown"


def layer_file(path, **shapes):
    table = pd.DataFrame({"id": range(len(shapes)), "name": list(shapes)})
    table.assign(wkt=shapely.to_wkt(list(shapes.values()))).to_csv(path, index=False)
    return path


def test_the_users_own_regions_come_first(port_atlas, port_extract, tmp_path):
    own = layer_file(tmp_path / "wards.csv", Oldtown=box(0, 0, 8, 20), Docks=box(8, 0, 16, 20))
    assert not placelore.embed(
        places=port_extract, regions=own, method="counts", quiet=True
    ).model.corpus.has_neighbourhoods
    both = port_atlas.infer(own, quiet=True)
    assert both.profile("Oldtown")["id"][0] == "wards/0"
    assert both.profile("Oldtown", layer="neighbourhoods")["id"][0] == "neighbourhoods/oldtown"

    alike = layer_file(tmp_path / "neighbourhoods.csv", A=box(0, 0, 8, 20), B=box(8, 0, 16, 20))
    with pytest.raises(placelore.InputError, match="drawn from its extract"):
        port_atlas.infer(alike, quiet=True)
    replaced = port_atlas.update(regions=alike, quiet=True)
    assert set(replaced.regions["name"][replaced.regions["layer"] != "h3"]) == {"A", "B"}
    assert replaced.profile("Saint-Jean")["name"][0] == "B"


def test_answers_prefer_neighbourhoods_and_keep_the_grid(port_atlas):
    assert port_atlas.profile("Oldtown")["id"][0] == "neighbourhoods/oldtown"
    assert port_atlas.similar("jean")["id"].tolist() == ["neighbourhoods/oldtown"]
    assert port_atlas.search("cafe")["id"].tolist() == [
        "neighbourhoods/oldtown",
        "neighbourhoods/saint-jean",
    ]
    assert port_atlas.search("cafe", layer="h3")["id"].str.startswith("h3/").all()
    lat, lon = at(3, 3)
    point = pd.DataFrame({"lat": [lat], "lon": [lon]})
    assert port_atlas.annotate(point, quiet=True)["region_name"][0] == "Oldtown"


def test_a_place_is_compared_with_those_of_another_city(west_half, tmp_path):
    with pytest.raises(placelore.InputError, match="this has one"):
        west_half.similar("Casa de la cafe 3", other_cities=True)
    both = placelore.embed(
        places=extract(tmp_path / "both.osm", [], towns=(0, 900), shops=True),
        grid="h3:8",
        quiet=True,
    )
    found = both.similar("Casa de la cafe 3", 5, other_cities=True)
    assert (found["lon"] > 10.8).all() and found["name"].str.contains("cafe").all()
    words = set(both.profile()["words"].str.split(", ").explode())
    assert "bakery" in words and not words & {"de", "la"}


@pytest.mark.parametrize("count", [1000, 5000])
def test_most_cells_of_the_default_grid_are_not_thin(count):
    random = np.random.default_rng(0)
    spread = np.where(random.random((count, 1)) < 0.7, 0.003, 0.03)  # A centre and its suburbs.
    lat, lon = (45 + spread * random.normal(size=(count, 2))).T
    places = pd.DataFrame({"place_id": range(count), "category": "Cafe", "lat": lat, "lon": lon})
    regions = placelore.embed(places=places, method="counts", quiet=True).regions
    filled = regions[regions["places"] > 0]
    assert len(filled) >= 4 and filled["thin"].mean() < 0.5


def test_monaco_has_its_own_wards(shared_data):
    path = shared_data / "cities" / "monaco" / "monaco-2023.osm.pbf"
    streets = street_map(path, ReadOptions(), np.array([shapely.box(7, 43, 8, 44)]))
    table = drawing.neighbourhoods(streets, pd.DataFrame({"lat": [43.7375], "lon": [7.4207]}))
    shapes = table.set_index("name")["geometry"]
    assert shapes["Monte-Carlo"].contains(shapely.Point(7.4282, 43.7392))  # The casino.
    assert shapes["Monaco-Ville"].contains(shapely.Point(7.4200, 43.7311))  # The palace.
    assert not shapely.contains_xy(shapes.to_numpy(), 7.4250, 43.7350).any()  # The harbour.
