"""Naming a region, twin areas, types of area, and answers as map layers."""

import io

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import placelore


@pytest.mark.parametrize(
    ("name", "id"),
    [("docks", "old-docks"), ("Lantern", "lantern-quarter"), ("Schol", "scholars-hill")],
)
def test_part_of_a_name_finds_its_region_and_the_answer_says_so(two_cities, name, id):
    for answer in (
        two_cities.profile(name),
        two_cities.compare(name, "exchange"),
        two_cities.similar(name),
    ):
        assert answer.attrs["notes"][0].startswith(
            f"{name!r} is taken as the region districts/{id} ("
        )
    assert two_cities.similar(name)["id"].equals(two_cities.similar(id)["id"])


def test_part_of_several_names_lists_them_and_a_word_can_still_be_asked_for(atlas):
    with pytest.raises(
        placelore.InputError, match=r"districts/old-docks \(Old Docks\).*give word:docks"
    ):
        atlas.similar("docks")
    assert atlas.similar("word:docks", 3).attrs["notes"] == []
    assert atlas.similar("docks", 3, kind="word").attrs["notes"] == [
        "'docks' is taken as the word 'docks'."
    ]
    assert atlas.similar("Old Docks").attrs["notes"] == []


@pytest.fixture(scope="module")
def two_cities(town):
    """The districts with attributes, and a smaller copy far off whose regions have no names."""
    shapes = geopandas.GeoDataFrame(town.districts, crs=4326)
    far = geopandas.GeoDataFrame({"id": range(12)}, geometry=shapes.translate(9, 0))
    copy = town.places[::2].assign(
        lon=lambda own: own["lon"] + 9, place_id=lambda own: "far" + own["place_id"]
    )
    income = [50, 52, 90, 20, 30, 70, 100, 10, 49, 80, 60, np.nan]
    return placelore.embed(
        {"districts": shapes, "east": far},
        pd.concat([town.places, copy.assign(name=copy["name"] + " Farville")]),
        attributes=pd.DataFrame({"id": "districts/" + shapes["id"], "income": income}),
        quiet=True,
    )


def test_the_weights_decide_the_match_and_the_parts_add_up(two_cities):
    by_income = two_cities.similar("old-docks", 99, by="income", layer="districts")
    assert by_income["name"].tolist()[:3] == ["College Fields", "Ledger Row", "Orchard Rise"]
    assert (
        "The Arcades" not in by_income["name"].tolist()
        and "no income" in by_income.attrs["notes"][0]
    )
    assert (
        two_cities.similar("old-docks", by="categories", layer="districts")["name"][0]
        == "Lantern Quarter"
    )
    both = two_cities.similar(
        "old-docks", 99, by={"income": 3, "categories": 1}, layer="districts"
    ).set_index("id")
    np.testing.assert_allclose(both["by_income"] + both["by_categories"], both["score"], atol=1e-5)
    np.testing.assert_allclose(
        both["by_income"][by_income["id"]], 0.75 * by_income["score"], atol=1e-5
    )


def test_counts_are_compared_by_their_ratio(town, town_dir):
    layers = [town_dir / "districts.geojson", town_dir / "blocks.geojson"]
    mapped = placelore.embed(layers, attributes=town.population, quiet=True)
    twins = mapped.similar("old-docks", 99, by="population", layer="districts")
    blocks = mapped.similar("b0", 999, by="population", layer="blocks")
    assert twins["score"].median() > blocks["score"].median() - 0.3


def test_the_command_takes_weights_and_a_city(two_cities, cli, tmp_path):
    two_cities.save(tmp_path / "two.atlas")
    flags = ["--by", "categories=2", "--by", "character", "--city", "east", "--thin", "-k", "2"]
    status, out, err = cli("similar", tmp_path / "two.atlas", "old-docks", *flags)
    table = pd.read_csv(io.StringIO(out))
    assert status == 0 and set(table["id"]) == {"east/0", "east/6"} and "is taken as city" in err
    assert (table["by_categories"] > table["by_character"]).all()


def test_a_city_is_known_by_its_number_layer_or_words(two_cities):
    number = two_cities.regions.set_index("id")["city"]["east/0"]
    for city in (number, str(number), "East", "farville"):
        assert (
            two_cities.similar("old-docks", 99, city=city)["id"].str.startswith("east/").tolist()
            == [True] * 12
        )
    assert two_cities.similar("east/0", 1, city="Heron Lake")["id"][0].startswith("districts/")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "incme"}, "Did you mean 'income'"),
        ({"by": "trips"}, "Give --trips"),
        ({"by": "income=-1"}, "from 0 up"),
        ({"by": "income=nan"}, "from 0 up"),
        ({"by": ["income=0"]}, "above 0"),
        ({"by": "income", "id": "the-arcades"}, "has no income"),
        ({"by": "income", "kind": "place"}, "with regions"),
        ({"city": "bakery"}, "Give a number: 1 .*; 2 "),
        ({"city": 3}, "Give a number"),
    ],
)
def test_a_wrong_weight_or_city_is_named(two_cities, options, message):
    with pytest.raises(placelore.InputError, match=message):
        two_cities.similar(**{"id": "old-docks"} | options)


def test_an_atlas_without_words_has_twins_and_types(town, tmp_path):
    blocks = {"blocks": geopandas.GeoDataFrame(town.blocks, crs=4326)}
    placelore.embed(blocks, attributes=town.population, trips=town.trips, quiet=True).save(
        tmp_path / "bare.atlas"
    )
    atlas = placelore.load(tmp_path / "bare.atlas")
    assert {"by_trips", "by_income"} <= set(atlas.similar("b0", by=["trips", "income"]))
    assert atlas.clusters(3)["label"].str.match("(very )?dense|medium|thinly|few residents").all()
    with pytest.raises(placelore.UnsupportedError, match="without words"):
        atlas.search("jazz")


@pytest.mark.parametrize(
    ("query", "suffix", "shape"),
    [
        (["similar", "old-docks"], ".geojson", "Polygon"),
        (["similar", "old-docks", "--kind", "place"], ".gpkg", "Point"),
        (["search", "jazz"], ".parquet", "Polygon"),
        (["search", "jazz", "--kind", "place"], ".geojson", "Point"),
        (["profile", "exchange"], ".gpkg", "Polygon"),
        (["clusters", "--layer", "districts"], ".parquet", "Polygon"),
    ],
)
def test_an_answer_goes_straight_into_a_gis(cli, town_dir, tmp_path, query, suffix, shape):
    path = tmp_path / f"answer{suffix}"
    assert cli(query[0], town_dir / "town.atlas", *query[1:], "-o", path)[0] == 0
    table = (geopandas.read_parquet if suffix == ".parquet" else geopandas.read_file)(path)
    assert len(table) and table.crs.to_epsg() == 4326 and table.geom_type.str.endswith(shape).all()
    assert (
        shapely.distance(table.geometry.to_numpy(), shapely.points(table[["lon", "lat"]])) < 1e-6
    ).all()
