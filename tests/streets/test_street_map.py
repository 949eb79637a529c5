"""What a street map keeps of an extract, and what is measured from it."""

import re

import numpy as np
import pandas as pd
import pytest
import shapely
from extracts import at

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.spatial import borders
from placelore.streets import names, simplify, walking
from placelore.streets.build import street_map
from placelore.streets.features import lies_in, street_features
from placelore.web.packing import pack
from placelore.web.street_data import street_part

TOWN = np.array([shapely.box(10, 0, 10.02, 0.02)])


def block(x, y, side):
    return shapely.box(*at(x, y)[::-1], *at(x + side, y + side)[::-1])


def holds(streets, kind, *points):
    return lies_in(streets, *np.transpose([at(*point) for point in points]), [kind]).tolist()


def test_the_sea_and_a_park_reach_the_edge_that_cut_them(port):
    assert holds(port, "water", (17, 0.1), (19.9, 19.9), (18.5, 9.5), (15, 10)) == [
        True,
        True,
        False,
        False,
    ]
    assert holds(port, "park", (3, 19.9), (6, 19.9), (3, 16)) == [True, False, False]
    assert holds(port, "water", (11.2, 13), (12, 13)) == [True, False]


@pytest.mark.parametrize("seed", range(5))
def test_the_sea_is_what_an_island_leaves_of_any_box(seed):
    random, turn = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 400, endpoint=False)
    radius = 1 + 0.3 * np.sin(random.integers(3, 9) * turn + random.uniform(0, 6))
    island = shapely.Polygon(np.column_stack([radius * np.cos(turn), radius * np.sin(turn)]))
    box = shapely.box(*random.uniform(-1.2, -0.2, 2), *random.uniform(0.9, 1.5, 2))
    corners = np.array(island.exterior.coords)
    stretches = shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1))
    sea = borders.sea(random.permutation(stretches[shapely.within(stretches, box)]), box)
    assert shapely.union_all(sea).symmetric_difference(box - island).area < 0.01


def test_a_cut_lake_is_the_side_without_streets_and_a_cut_district_that_of_its_centre(
    port_extract, tmp_path
):
    def with_coast_as(tags, box=""):
        text = port_extract.read_text("utf-8").replace('<tag k="natural" v="coastline"/>', tags)
        (tmp_path / "cut.osm").write_text(
            re.sub("<bounds[^>]*>", box, text) if box else text, "utf-8"
        )
        return street_map(tmp_path / "cut.osm", ReadOptions(), TOWN)

    mostly_lake = '<bounds minlat="0" minlon="10.005" maxlat="0.02" maxlon="10.031"/>'
    lake = with_coast_as('<tag k="natural" v="water"/>', mostly_lake)
    assert holds(lake, "water", (30, 5), (15, 5)) == [True, False]
    town = with_coast_as(
        '<tag k="boundary" v="administrative"/><tag k="admin_level" v="10"/>'
        '<tag k="name" v="Oldtown"/>'
    )
    assert names.districts(town, *np.transpose([at(12, 17)])).tolist() == ["Oldtown"]


def test_the_far_bank_of_a_cut_river_is_land_however_few_streets_it_has():
    box = shapely.box(0, 0, 10, 10)
    banks = shapely.MultiLineString([[(0, 3), (10, 3)], [(10, 4), (0, 4)]])
    streets = shapely.linestrings([[(x, 6), (x, 9)] for x in np.linspace(1, 9, 50)])
    river = borders.enclosed(banks, box, lambda sides: ~borders.built_up(sides, box, streets))
    assert river.equals(shapely.box(0, 3, 10, 4))


def test_no_home_is_named_and_no_house_is_drawn(port):
    assert not [name for name in [*port.shapes["name"], *port.labels["name"]] if "Secret" in name]
    assert holds(port, "building", (5.5, 5.5), (7.25, 7.25), (6.5, 6.5)) == [False, False, True]
    assert holds(port, "landmark", (5.5, 5.5), (1.5, 12.5)) == [False, True]
    assert "service" not in set(port.shapes["kind"])


def test_streets_and_landmarks_keep_their_other_names(port):
    assert sorted(port.aliases.to_numpy().tolist()) == [
        ["line", "Avenue 4", "Fjärde allén"],
        ["square", "Tori", "Market Square"],
        ["station", "Central Station", "Royal Victoria Railway Station"],
        ["station", "Central Station", "Terminus"],
    ]


def test_a_port_has_one_label_though_its_parts_lie_apart():
    objects = pd.DataFrame(
        {
            "kind": ["port", "port", "station", "station"],
            "name": ["Harbour", "Harbour", "Mill Road", "Mill Road"],
            "shape": shapely.points([10, 10.01, 10, 10.01], 0),
        }
    )
    labels = simplify.labels(objects.assign(english="", prominence=0))
    assert sorted(labels["name"]) == ["Harbour", "Mill Road", "Mill Road"]


def test_features_are_shares_and_densities(port):
    polygons = [
        block(16.5, 1, 3),
        block(9.5, 1.5, 5),
        block(1.1, 12.1, 0.8),
        block(3, 18, 0.01),
        block(90, 90, 1),
    ]
    sea, works, station, tiny, outside = (
        row for _, row in street_features(port, polygons).iterrows()
    )
    assert sea["water share"] == 1 and sea.drop("water share").sum() == 0
    assert works["industrial land share"] == pytest.approx(16 / 25, abs=0.05)
    assert works["minor street km per km2"] == pytest.approx(2 / 0.1112, rel=0.1)
    assert works["junctions per km2"] == pytest.approx(1 / 0.1112**2, rel=0.1)
    assert station["building share"] > 0.7 and tiny["park share"] == 1 and outside.isna().all()


def test_names_come_from_landmarks_then_streets(port):
    polygons = np.array(
        [block(2.5, 8.5, 2), block(5.5, 9.5, 1), block(12.6, 9.6, 0.8), block(2.1, 2.3, 0.3)]
    )
    assert names.of_polygons(port, polygons).tolist() == [
        "Tori",
        "Street 10",
        "Street 10 / Avenue 13",
        "Avenue 2",
    ]
    lat, lon = np.transpose([at(4.5, 3.1), at(12.1, 17.5), at(90, 90)])
    near = names.joined(names.streets_beside(port, lat, lon), names.districts(port, lat, lon))
    assert near == ["Street 3, Oldtown", "Avenue 12, Saint-Jean", ""]


def test_the_budget_keeps_what_matters_most(port_extract, monkeypatch):
    monkeypatch.setattr(simplify, "MAX_CORNERS", 60)
    monkeypatch.setattr(simplify, "MAX_LABELS", 3)
    small = street_map(port_extract, ReadOptions(), TOWN)
    assert shapely.get_num_coordinates(small.geometries).sum() <= 60 and len(small.labels) == 3
    assert {"water", "primary", "railway"} <= set(small.shapes["kind"]) and "building" not in set(
        small.shapes["kind"]
    )


@pytest.mark.parametrize("seed", range(4))
def test_any_part_of_an_extract_makes_a_map(port_extract, tmp_path, seed):
    """The first has one motorway, and no area, label or footway."""
    random, lines = np.random.default_rng(seed), port_extract.read_text("utf-8").split("\n")
    kept = [
        line
        for line in lines[1:-1]
        if "motorway" in line or line.endswith("></node>") or random.random() < seed / 4
    ]
    kept = [line for line in kept if seed or "<tag" not in line or "motorway" in line]
    (tmp_path / "part.osm").write_text("\n".join([lines[0], *kept, lines[-1]]), "utf-8")
    streets, lat, lon = street_map(tmp_path / "part.osm", ReadOptions(), TOWN), [0.003], [10.0085]
    assert street_features(streets, [block(8, 2.5, 1)])["motorway km per km2"][0] > 0
    assert len(names.of_polygons(streets, TOWN)) == len(names.districts(streets, lat, lon)) == 1
    assert (
        walking.distances(streets, lat, lon, lat, lon, 900).nnz
        == walking.covers(streets, lat, lon).sum()
    )
    assert pack(street_part(streets, 10))


def test_streets_that_are_asked_for_must_be_there(port_extract, tmp_path):
    (tmp_path / "streets.csv").write_text("a,b\n1,2\n")
    elsewhere = np.array([shapely.box(50, 50, 51, 51)])
    for source, regions, message in [
        (port_extract, elsewhere, "no streets"),
        (tmp_path / "streets.csv", TOWN, "not an"),
    ]:
        assert street_map(source, ReadOptions(), regions, required=False) is None
        with pytest.raises(InputError, match=message):
            street_map(source, ReadOptions(), regions)
