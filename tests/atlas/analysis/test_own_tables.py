"""What the rows of a user's table are taken for: whose ids, which shop, and where on the globe."""

import re

import numpy as np
import pandas as pd
import pytest
import shapely

import placelore
from placelore import InputError
from placelore.atlas.regions.aggregation import Areas
from placelore.atlas.regions.measures import Measures

SIDE = 0.005
ZONES = 16
PLACES = 200


def wrapped(lon):
    return (lon + 180) % 360 - 180


def numbered_town(west=7.0, blank=()):
    """Sixteen zones and two hundred places, both numbered from 1."""
    random = np.random.default_rng(0)
    row, column = np.divmod(np.arange(ZONES), 4)
    left = west + SIDE * column
    bottom = 45 + SIDE * row
    zones = pd.DataFrame(
        {"id": np.arange(ZONES) + 1, "name": [f"Zone {c}" for c in "ABCDEFGHIJKLMNOP"]}
    )
    zones["geometry"] = shapely.to_wkt(shapely.box(left, bottom, left + SIDE, bottom + SIDE))
    places = pd.DataFrame({"place_id": np.arange(PLACES) + 1})
    places["lat"] = 45 + random.uniform(0, 4 * SIDE, PLACES)
    places["lon"] = wrapped(west + random.uniform(0, 4 * SIDE, PLACES))
    places["category"] = np.resize(["Cafe", "Bakery", "Bar"], PLACES)
    census = zones[["id"]].assign(population=random.integers(500, 3000, ZONES))
    census["population"] = census["population"].mask(census["id"].isin(blank))
    return placelore.embed(
        {"zones": zones}, places, attributes=census, region_id="id", samples=0, quiet=True
    )


@pytest.fixture(scope="module")
def numbered():
    return numbered_town()


@pytest.fixture
def shops():
    random = np.random.default_rng(1)
    table = pd.DataFrame({"id": np.arange(24) + 1})
    table["lat"] = 45 + random.uniform(0, 4 * SIDE, 24)
    table["lon"] = 7 + random.uniform(0, 4 * SIDE, 24)
    return table.assign(sales=random.uniform(1000, 9000, 24))


def values(**ids):
    return pd.DataFrame({**ids, "value": np.arange(12) * 1.5 + 0.25})


def given(table):
    return table.dropna(subset="actual").sort_values("actual")["id"].tolist()


NUMBERS = np.array([9, 4, 16, 2, 7, 12, 1, 14, 5, 11, 3, 15])
ZONE_IDS = [f"zones/{number}" for number in NUMBERS]


def test_ids_that_fit_both_regions_and_places_are_asked_about(numbered):
    with pytest.raises(InputError, match=r"12 regions, and of 12 places.*targets\.place_id=id"):
        numbered.predict(values(id=NUMBERS), "value")


@pytest.mark.parametrize(
    ("header", "answer", "expected"),
    [
        ("region_id", {}, ZONE_IDS),
        ("id", {"layer": "zones"}, ZONE_IDS),
        ("place_id", {}, list(map(str, NUMBERS))),
        ("id", {"columns": {"targets.place_id": "id"}}, list(map(str, NUMBERS))),
    ],
)
def test_the_header_or_a_flag_says_whose_ids_they_are(numbered, header, answer, expected):
    table = numbered.predict(values(**{header: NUMBERS}), "value", quiet=True, **answer)
    assert given(table) == expected


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Barrio", NUMBERS),
        ("place_id", NUMBERS + 100),
        ("name", ["Zone " + "ABCDEFGHIJKLMNOP"[number - 1] for number in NUMBERS]),
    ],
)
def test_a_row_counter_is_not_taken_for_ids_that_another_column_has(numbered, header, cells):
    table = values(id=np.arange(12) + 1, **{header: cells})
    with pytest.raises(InputError, match=f"columns 'id' and '{header}' could each"):
        numbered.predict(table, "value", layer="zones")


def test_a_counter_a_rank_or_the_right_names_are_no_rivals_of_the_ids(numbered):
    names = ["Zone " + letter for letter in "ABCDEFGHIJKL"]
    table = values(id=np.arange(12) + 1, fid=np.arange(12), rank=NUMBERS, name=names)
    found = numbered.predict(table, "value", layer="zones", quiet=True)
    assert given(found) == [f"zones/{number + 1}" for number in range(12)]


def test_row_numbers_alone_are_not_taken_for_places(numbered):
    table = pd.DataFrame({"id": np.arange(60) + 1, "sales": np.arange(60.0)})
    with pytest.raises(InputError, match="may only count the rows"):
        numbered.predict(table, "sales")
    with pytest.raises(InputError, match="may only count the rows"):
        numbered.sites("cafe", success=table, column="sales")


def test_shops_numbered_as_the_places_are_stay_themselves(numbered, shops):
    """None is dropped as a bakery, and one that lacks a position does not get a place's."""
    shops.loc[0, ["lat", "lon"]] = np.nan
    notes = numbered.sites("cafe", success=shops, column="sales", quiet=True).attrs["notes"]
    assert "for 23 shops" in " ".join(notes)
    assert "1" not in numbered.predict(shops, "sales", quiet=True)["id"].tolist()


@pytest.mark.parametrize("keyword", ["own", "success"])
@pytest.mark.parametrize("ids", ["shop", "row", "row, located anew"])
def test_a_shop_with_a_row_a_month_is_one_shop(numbered, shops, keyword, ids, capsys):
    months = pd.concat([shops.assign(sales=shops["sales"] + step) for step in (-50, 0, 50)])
    if ids != "shop":
        months["id"] = np.arange(len(months)) + 1000
    if ids != "row":
        months["lat"] += np.repeat([0, 1e-4, -1e-4], len(shops))
    pooled = numbered.sites("cafe", column="sales", **{keyword: months})
    account = capsys.readouterr().err
    assert account.count("72 read, 72 used") == 1
    assert "72 rows are 24 shops, each with the mean of its rows' sales" in account
    once = numbered.sites("cafe", column="sales", quiet=True, **{keyword: shops})
    pd.testing.assert_frame_equal(pooled, once)
    assert pooled.attrs["notes"] == once.attrs["notes"]


def test_a_code_for_no_value_is_unknown(numbered, shops, capsys):
    blank = shops.assign(sales=(shops["sales"].abs() + 100).mask(shops.index < 2))
    coded = blank.fillna({"sales": -99999999})
    for ask in (
        lambda table: numbered.predict(table, "sales"),
        lambda table: numbered.sites("cafe", own=table, column="sales"),
    ):
        pd.testing.assert_frame_equal(ask(coded), ask(blank))
        assert "sales: 2 blank, as a code for no value" in capsys.readouterr().err


def test_demand_is_whole_where_blocks_are_drawn_without_their_streets():
    pitch_km = 0.4 / 3  # In step with the lattice of demand.
    high = pitch_km / 111.195
    wide = high / np.cos(np.radians(45))
    row, column = np.divmod(np.arange(144), 12)
    blocks = pd.DataFrame({"id": [f"b{n}" for n in range(144)], "west": 7 + column * wide})
    blocks["south"] = 45 + row * high
    blocks = blocks.assign(east=blocks["west"] + 0.8 * wide, north=blocks["south"] + 0.8 * high)
    places = pd.DataFrame({"lat": blocks["south"] + high / 2, "lon": blocks["west"] + wide / 2})
    places["category"] = np.resize(["Cafe", "Bakery", "Bar"], 144)
    census = blocks[["id"]].assign(population=100)
    atlas = placelore.embed({"blocks": blocks}, places, attributes=census, samples=0, quiet=True)
    middle = places[row.clip(4, 7) == row].query("7.007 < lon < 7.013")[["lat", "lon"]]
    sites = atlas.sites("cafe", candidates=middle, demand="population", quiet=True)
    np.testing.assert_allclose(sites["demand"], 100 * np.pi * 3**2, rtol=0.08)


def test_a_row_a_sale_is_not_averaged(numbered, shops):
    sales = shops.loc[shops.index.repeat(shops["id"])]
    with pytest.raises(InputError, match="The shop '24' has 24 rows, and another has 1"):
        numbered.sites("cafe", own=sales, column="sales")


def test_a_candidate_is_ranked_once_but_two_units_in_a_building_are_two(numbered, shops):
    rows = pd.concat([shops[:3], shops[:3], shops[:1].assign(id=99)])
    table = numbered.sites("cafe", candidates=rows, quiet=True)
    assert sorted(table["id"]) == ["1", "2", "3", "99"]
    assert len(numbered.sites("cafe", candidates=rows[["lat", "lon"]], quiet=True)) == 3


@pytest.mark.parametrize("keyword", ["own", "candidates"])
def test_the_account_counts_a_row_without_a_position_once(numbered, shops, keyword, capsys):
    shops.loc[:1, ["lat", "lon"]] = np.nan
    numbered.sites("cafe", **{keyword: shops})
    account = capsys.readouterr().err
    assert "24 read, 22 used" in account
    assert account.count("left out") == 1


def test_demand_where_the_count_is_blank_is_told_to_be_an_estimate(numbered, shops):
    def basis(atlas):
        return atlas.sites("cafe", candidates=shops, demand="population", quiet=True).attrs["notes"]

    assert "estimate" not in basis(numbered)[0]
    share = re.search(
        r"([\d.]+)% of it is an estimate", basis(numbered_town(blank=[1, 2, 3, 4]))[0]
    )
    assert 15 < float(share[1]) < 35


def test_the_antimeridian_changes_no_answer(numbered, shops):
    west = 180 - 1.5 * SIDE
    astride = numbered_town(west)
    moved = shops.assign(lon=wrapped(shops["lon"] - 7 + west))

    def answers(atlas, points):
        sites = atlas.sites("cafe", 24, candidates=points, demand="population", quiet=True)
        sites = sites.sort_values("id")
        # What predict knows of a point's surroundings.
        view = atlas.model.view()
        areas = Areas.round_points(view.corpus, points["lat"], points["lon"], 400)
        attributes = Measures.of(view.aggregation(areas)).attributes
        return sites[["demand", "custom"]], attributes, atlas.annotate(points, quiet=True)

    sites, attributes, annotated = answers(astride, moved)
    usual_sites, usual_attributes, usual_annotated = answers(numbered, shops)
    np.testing.assert_allclose(sites, usual_sites, rtol=0.2)
    np.testing.assert_allclose(sites.mean(), usual_sites.mean(), rtol=0.03)
    np.testing.assert_allclose(attributes, usual_attributes, rtol=0.01)
    assert annotated["region"].equals(usual_annotated["region"])
    np.testing.assert_allclose(annotated["Food"], usual_annotated["Food"], atol=0.06)
