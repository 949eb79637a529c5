from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import placelore
from placelore.atlas.corpus import ids
from placelore.inputs.parsing import quantities
from placelore.storage import replace

SIDE = 0.01


def squares(**boxes):
    """Boxes by west, south, east and north, in squares of about a kilometre on the equator."""
    shapes = [shapely.box(*SIDE * np.array(box)) for box in boxes.values()]
    return geopandas.GeoDataFrame({"id": list(boxes)}, geometry=shapes, crs=4326)


def street(names):
    return squares(**{str(name): (n, 0, n + 1, 1) for n, name in enumerate(names)})


FINE = street("abcd")
COARSE = squares(west=(0, 0, 1.5, 1), east=(1.5, 0, 4, 1), sea=(0, 5, 1, 6))
NINE = street(range(1, 10))
SHUFFLED = [4, 7, 1, 9, 2, 8, 3, 6, 5]
TREES = ["Alder", "Birch", "Cedar", "Dale", "Elm", "Fir", "Glen", "Holt", "Ivy"]


def table(**columns):
    return pd.DataFrame({"id": list("abcd"), **columns})


def embed(attributes, regions=None, **options):
    regions = regions or {"fine": FINE, "coarse": COARSE}
    return placelore.embed(regions, attributes=attributes, quiet=True, threads=1, **options)


def named(atlas):
    return atlas.vectors(space="named")


def account(atlas):
    return " ".join(atlas.info()["value"])


# Counts and rates


COUNTS = """population; Population 2020; total_population; POP2010; households; Einwohner;
    aantal_inwoners; Number of shops; num_schools; net_migration_count; income_count; B01003_001E"""
RATES = """income; medianHouseholdIncome; median_income_eur; unemployment_rate; transit_pct;
    % over 65; Durchschnittsalter; revenu_moyen; taux de chômage; population_density; mean_age;
    Einwohnerdichte; cars_per_household; crimes per 100k; average_household_size; B19013_001E;
    mean_commute_minutes"""
DOUBTFUL = """life_expectancy; revenu; B25058_001E; DP05_0001PE; population_growth; total_income;
    household_size; poi_07; households_below_median_income; rent_over_30_percent; trips_per_day;
    average_daily_visitors; mean_population; avg_room_count; number_of_cars_per_household;
    bike_share_stations; age_0_17; income_under_10k; max_height; rent; pop_change; renda; 平均寿命;
    num_quartier; Area/Population Density: All usual residents; nombre; households_change;
    avg_crimes; Número de barrio"""


@pytest.mark.parametrize(("names", "kind"), [(COUNTS, "count"), (RATES, "rate"), (DOUBTFUL, None)])
def test_only_a_name_that_leaves_no_doubt_gives_a_kind(names, kind):
    names = [name.strip() for name in names.split(";")]
    assert {name: quantities.kind_by_name(name) for name in names} == dict.fromkeys(names, kind)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("Area/Population Density: All usual residents; measures: Value", "count"),
        ("Variable: Density (number of persons per hectare); measures: Value", "rate"),
        ("Tenure: Owned; measures: Percent", "rate"),
        ("Population: Mean Age; measures: Value", "rate"),
        ("Population: Area (Hectares); measures: Value", None),
    ],
)
def test_the_title_of_a_nomis_table_is_no_part_of_a_name(name, kind):
    assert quantities.kind_by_name(name) == kind


@pytest.fixture(scope="module")
def doubtful():
    return embed(table(population=[100, 200, 400, 100], life_expectancy=[70, 80, 90, 80]))


def test_an_attribute_of_unknown_kind_stays_in_its_own_regions(doubtful):
    more = doubtful.infer({"new": squares(part=(0, 0, 0.5, 1), copy=(1, 0, 2, 1))}, quiet=True)
    values = named(more)["life_expectancy"].dropna().to_dict()
    assert values == {"fine/a": 70, "fine/b": 80, "fine/c": 90, "fine/d": 80, "new/copy": 80}
    assert "of unknown kind: life_expectancy" in account(doubtful)
    assert "--counts" in account(doubtful)
    assert "--rates" in account(doubtful)


def test_blanks_of_unknown_kind_leave_the_other_layers_usable(town, town_dir, tmp_path):
    layers = [town_dir / "blocks.geojson", town_dir / "districts.geojson"]
    numbers = town.population.rename(columns={"income": "revenu"})
    with_it, without = (
        embed(one, layers, places=town.places, samples=0)
        for one in (numbers, numbers.drop(columns="revenu"))
    )
    assert np.isfinite(with_it.vectors()).all(axis=None)
    district = with_it.regions.query("layer == 'districts'")["id"].iloc[0]
    alike, expected = (one.similar(district, layer="districts") for one in (with_it, without))
    assert alike["id"].tolist() == expected["id"].tolist()
    with_it.map(tmp_path / "map.html")
    with pytest.raises(placelore.InputError, match="--counts revenu or --rates revenu"):
        with_it.sites("coffee shop", demand="revenu", quiet=True)


def test_an_attribute_of_unknown_kind_is_compared_by_its_value_and_not_its_density():
    regions = squares(a=(0, 0, 1, 1), b=(1, 0, 4, 1), c=(4, 0, 7, 1), d=(7, 0, 8, 1))
    atlas = embed(table(revenu=[30, 90, 31, 60]), {"fine": regions})
    assert atlas.similar("a", 1)["id"][0] == "fine/c"


def test_an_update_settles_a_kind_and_the_atlas_keeps_it(doubtful, tmp_path):
    doubtful.update(rates="Life Expectancy", quiet=True).save(tmp_path / "told.atlas")
    told = placelore.load(tmp_path / "told.atlas")
    assert named(told).loc["coarse/west", "life_expectancy"] == pytest.approx(75)
    later = told.update(attributes=table(life_expectancy=60), quiet=True)
    assert named(later).loc["coarse/west", "life_expectancy"] == pytest.approx(60)


def test_flags_outrank_names_and_take_lists_and_patterns():
    numbers = table(**{"income": 8, "poi_1": 2, "poi_2": 4, "born, abroad": 6, "barcode": 10})
    atlas = embed(numbers, counts=["income,poi_*", "born, abroad"], rates="barcode")
    west = named(atlas).loc["coarse/west", numbers.columns[1:]]
    assert west.tolist() == pytest.approx([12, 3, 6, 9, 10])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"rates": "life_expectansy"}, "Did you mean.*life_expectancy"),
        ({"rates": "population", "counts": "pop*"}, "both --counts and --rates"),
    ],
)
def test_wrong_flags_are_named(doubtful, flags, message):
    with pytest.raises(placelore.InputError, match=message):
        doubtful.update(**flags, quiet=True)


def test_the_guesses_of_format_2_are_not_believed():
    """That format listed as counts whatever was whole, and its features depend on the list."""
    old = placelore.load(Path(__file__).parents[1] / "fixtures" / "format-2" / "town.atlas")
    zones = old.model.corpus.zones
    assert zones.counts == ["population"]
    assert named(old)[["population", "income"]].notna().all(axis=None)

    renamed = zones.attributes.rename(columns={"population": "life_expectancy"})
    zones = replace(zones, attributes=renamed, counts=["life_expectancy"])
    guessed = placelore.Atlas(replace(old.model, corpus=old.model.corpus.changed(zones=zones)))
    is_block = guessed.regions["layer"] == "blocks"
    assert named(guessed)["life_expectancy"].notna().tolist() == is_block.tolist()
    assert "of unknown kind: life_expectancy" in account(guessed)
    circle = pd.DataFrame({"id": ["x"], "lat": 45, "lon": 7, "radius_m": 400})
    assert np.isfinite(guessed.infer({"new": circle}, quiet=True).vectors()).all(axis=None)
    told = guessed.update(rates="life_expectancy", quiet=True)
    assert named(told)["life_expectancy"].notna().all()


# Carrying


def test_counts_are_shared_out_and_rates_are_weighted_by_people():
    numbers = table(
        population=[100, 400, 0, 300],
        income=[30, 60, None, 90],
        population_density=[100, 400, 0, 300],
        net_migration_count=[-5, 10, -20, 5],
    )
    values = named(embed(numbers))[numbers.columns[1:]]
    assert values.loc["coarse/west"].tolist() == pytest.approx([300, 50, 200, 0], abs=1e-4)
    assert values.loc["coarse/east"].tolist() == pytest.approx([500, 78, 200, -10], abs=1e-4)
    assert values.loc["coarse/sea"].isna().all()


@pytest.mark.parametrize("name", ["TOT_P", "population_estimate", "num_people", "households"])
def test_other_counts_of_people_weigh_a_rate(name):
    values = named(embed(table(**{name: [100, 400, 0, 300]}, income=[30, 60, None, 90])))
    assert values.loc["coarse/west", "income"] == pytest.approx(50)


def test_the_streets_between_blocks_are_no_gap_in_a_total():
    corners = [(x, y) for x in np.arange(6) / 10 for y in np.arange(6) / 10]
    blocks = squares(**{f"{x},{y}": (x + 0.01, y + 0.01, x + 0.09, y + 0.09) for x, y in corners})
    districts = squares(built=(0, 0, 0.6, 0.6), with_fields=(0, 0, 0.6, 0.8))
    atlas = embed(blocks[["id"]].assign(population=10), {"blocks": blocks, "d": districts})
    totals = named(atlas)["population"]
    assert totals["d/built"] == pytest.approx(360)
    assert np.isnan(totals["d/with_fields"])
    new = atlas.infer({"new": squares(half=(0, 0, 0.3, 0.6))}, quiet=True)
    assert named(new).loc["new/half", "population"] == pytest.approx(180)


def test_without_people_a_rate_is_weighted_by_area():
    atlas = embed(table(income=[30, 60, 90, None]))
    assert named(atlas)["income"][["coarse/west", "coarse/east"]].tolist() == pytest.approx(
        [40, 80]
    )
    assert "weighted by area" in account(atlas)


def test_people_of_another_layer_weigh_a_rate():
    halves = squares(left=(0, 0, 2, 1), right=(2, 0, 4, 1))
    incomes = pd.DataFrame({"id": ["left", "right"], "income": [20, 120]})
    layers = {"fine": FINE, "halves": halves, "town": squares(all=(0, 0, 4, 1))}
    atlas = embed([table(population=[50, 40, 5, 5]), incomes], layers)
    assert named(atlas).loc["town/all", "income"] == pytest.approx(30)


@pytest.mark.parametrize("lack", ["blank", "no row", "no polygon", "a tiny block without a row"])
def test_a_total_that_lacks_a_part_is_blank(lack):
    fine = FINE
    numbers = table(population=[100, 200, 400, None], income=50)
    if lack != "blank":
        numbers = numbers[:3]
    if lack == "no polygon":
        fine = FINE[:3]
    if lack == "a tiny block without a row":
        fine = squares(a=(0, 0, 1, 1), b=(1, 0, 2, 1), c=(2, 0, 3.99, 1), d=(3.99, 0, 4, 1))
    atlas = embed(numbers, {"fine": fine, "coarse": COARSE})
    atlas = atlas.infer({"new": squares(all=(0, 0, 4, 1))}, quiet=True)
    values = named(atlas)
    assert values.loc["coarse/west", "population"] == pytest.approx(200)
    assert values.loc[["coarse/east", "new/all"], "population"].isna().all()
    assert values.loc["coarse/east", "income"] == pytest.approx(50)


def test_a_grid_keeps_the_total():
    atlas = embed(table(population=[100, 200, 400, 50]), {"fine": FINE}, grid="h3:9")
    cells = atlas.vectors(space="named", layer="h3")
    assert cells["population"].sum() == pytest.approx(750, rel=0.01)


def test_a_value_given_in_two_layers_is_not_counted_twice():
    both = [table(population=100), pd.DataFrame({"id": ["west"], "population": [222]})]
    atlas = embed(both).infer({"new": squares(all=(0, 0, 3, 1))}, quiet=True)
    assert named(atlas)["population"][["coarse/west", "new/all"]].tolist() == pytest.approx(
        [222, 300]
    )


@pytest.mark.parametrize("seed", range(2))
def test_updates_in_any_order_hold_what_one_build_holds(seed):
    random = np.random.default_rng(seed)
    numbers = table(**{name: random.integers(1, 99, 4) for name in ("population", "rent", "shops")})
    pieces = [
        (numbers[:2].drop(columns="shops"), {"rates": "rent"}),
        (numbers[1:].drop(columns="shops"), {}),
        (numbers[["id", "shops"]], {"counts": "shops"}),
    ]
    first, *others = (pieces[at] for at in random.permutation(len(pieces)))
    atlas = embed(first[0], {"fine": FINE}, **first[1])
    for piece, flags in [*others, first]:
        atlas = atlas.update({"coarse": COARSE}, attributes=piece, **flags, quiet=True)
    whole = embed(numbers, counts="shops", rates="rent")
    pd.testing.assert_frame_equal(named(atlas), named(whole), check_like=True)


# Whose ids these are


def populations(numbers, regions=NINE, **options):
    return named(embed(pd.DataFrame(numbers), {"zones": regions}, **options))["population"]


HUNDREDS = [100 * number for number in SHUFFLED]


@pytest.mark.parametrize(
    "columns",
    [
        {"_id": range(1, 10), "Neighbourhood Number": SHUFFLED},
        {"Unnamed: 0": range(9), "id": SHUFFLED},
        {"id": SHUFFLED, "rank": range(1, 10), "shops": [1, 2, 2, 3, 1, 4, 5, 1, 2]},
        {"region_id": SHUFFLED, "number": range(1, 10)},
        {"Département": TREES, "DEP": [f"0{number}" for number in SHUFFLED]},
        {"id": range(101, 110), "Stadtteil": SHUFFLED},
    ],
)
def test_the_column_that_fits_the_regions_has_the_ids(columns):
    assert populations({**columns, "population": HUNDREDS}).tolist() == sorted(HUNDREDS)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"id": range(1, 10), "Ward No": SHUFFLED}, "'id' and 'Ward No' both fit"),
        ({"id": range(1, 10), "quartier": SHUFFLED}, "'id' and 'quartier' both fit"),
        ({"id": range(1, 10), "district": [*SHUFFLED[:7], 21, 22]}, "both fit"),
        ({"lfd. Nr.": range(1, 10), "ward": [f"W{n}" for n in SHUFFLED]}, "may only count"),
        ({"OBJECTID": range(1, 10), "Bezirk": SHUFFLED}, "both fit"),
        ({"id": range(1, 10), "tree": TREES[::-1]}, "'id' and 'tree' both fit"),
        ({"_id": range(1, 10), "ward": [f"W{n}" for n in SHUFFLED]}, "may only count the rows"),
        ({"ward": [f"W{n}" for n in SHUFFLED], "shops": [1, 2, 3, 4, 5, 6, 20, 30, 40]}, "No attr"),
    ],
)
def test_doubt_about_the_ids_stops_the_run(columns, message):
    with pytest.raises(placelore.InputError, match=f"{message}.*--map attributes.id="):
        populations({**columns, "population": HUNDREDS}, NINE.assign(name=TREES))


def test_the_user_chooses_between_two_columns():
    numbers = {"id": range(1, 10), "Ward No": SHUFFLED, "population": HUNDREDS}
    assert populations(numbers, columns={"attributes.id": "Ward No"}).tolist() == sorted(HUNDREDS)
    assert populations(numbers, columns={"attributes.id": "id"}).tolist() == HUNDREDS


def regions_of(**layers):
    rows = [(f"{layer}/{value}", layer) for layer, values in layers.items() for value in values]
    return pd.DataFrame(rows, columns=["id", "layer"])


def test_ids_match_without_their_leading_zeros_and_prefix():
    regions = regions_of(a=["09771", "10041", "1400000US06001000100", "7"])
    wanted = ["9771", "10041", "6001000100", "007", "x"]
    assert ids.region_rows(regions, wanted).tolist() == [0, 1, 2, 3, -1]
    assert ids.region_rows(regions_of(a=["01"], b=["1"]), ["1"]).tolist() == [1]


def test_a_stray_row_does_not_move_a_table_to_another_layer():
    regions = regions_of(districts=range(1, 13), blocks=range(1, 101))
    assert ids.region_rows(regions, [str(n) for n in range(1, 61)]).tolist() == list(range(12, 72))
    with pytest.raises(placelore.InputError, match="districts/1, blocks/1"):
        ids.region_rows(regions, map(str, range(1, 14)))


def test_each_file_is_matched_to_the_layers_by_itself():
    layers = {"blocks": NINE, "districts": street([1, 2])}
    files = [
        pd.DataFrame({"id": range(1, 10), "population": HUNDREDS}),
        pd.DataFrame({"id": [1, 2], "income": [30, 60]}),
    ]
    with pytest.raises(placelore.InputError, match="several layers"):
        embed(files, layers)


# Reading


def test_files_are_joined_by_id(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text(
        'Ward list\nward,name,zip,people,share\n01,A,10001,"1,200,000",12%\n02,B,10002,,n/a\n'
    )
    other = pd.DataFrame({"region_id": ["02", "03"], "rent": [5, -666666666]})
    values = named(embed([file, other], {"wards": street(["01", "02", "03"])}))
    assert values.drop(columns="area km2").fillna(-1).to_dict("list") == {
        "people": [1_200_000, -1, -1],
        "share": [0.12, -1, -1],
        "rent": [-1, 5, -1],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,rent\na,1\nb,2\nc,2O0\n", "row 4, column 'rent'"),
        ("id,rent\na,1\na,2\n", "several rows for fine/a.*several values of 'rent'"),
        ("id,rent,rent\na,1,2\n", "two columns called 'rent'"),
        ("id,name\na,b\n", "no numeric column"),
        ("rent,income\n1.5,20\n2.5,30\n", "--map attributes.id="),
        ("a,100\nb,200\nc,300\n", "header"),
    ],
)
def test_a_wrong_table_is_named(tmp_path, content, message):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(placelore.InputError, match=message):
        embed(tmp_path / "a.csv")


@pytest.mark.parametrize("date", ["01.03.2019", "1.3.19", "2019.03.01.", "2019-03-01"])
def test_a_date_is_no_attribute(date):
    atlas = embed(table(income=[1, 2, 3, 4], surveyed=date), {"fine": FINE})
    assert [name for name in named(atlas) if name in ("income", "surveyed")] == ["income"]


def test_codes_are_no_attributes():
    sectors = [f"99001080{number}" for number in range(9)]
    codes = {"Cod_UF": 12, "buurtcode": 5, "town": 9900108, "year": 2020, "Bezirk_Nr": 3}
    numbers = pd.DataFrame({"Cod_setor": sectors, **codes, "V001": HUNDREDS})
    assert list(named(embed(numbers, {"sectors": street(sectors)}))) == ["V001", "area km2"]


@pytest.mark.parametrize(
    ("name", "values", "coded"),
    [
        ("woningwaarde", [441, -99999999, -99997, 333], [-99999999, -99997]),
        ("rent", [900, -999, -1, 1200], [-999, -1]),
        ("cover", [0.2, -9999.9, -3.4028235e38, 0.4], [-9999.9, -3.4028235e38]),
        ("income", [41000, 9999999, 52000, 99999], [9999999]),
        ("population", [0, -2, 500, -250], [-2, -250]),
        ("net_migration_count", [-999, -5, 1200, -99999], [-99999]),
        ("x", [1200, -5, -3], []),
        ("x", [1200, -8, -9, -9], [-8, -9, -9]),
        ("x", [-999, -1200, 300, -1], []),
        ("temperature", [-1, -3, 0, 4], []),
    ],
)
def test_codes_for_no_value_are_told_from_values(name, values, coded):
    values = np.array(values, float)
    assert values[quantities.codes_for_unknown(name, values)].tolist() == coded


def test_codes_for_no_value_are_blank_and_counted():
    atlas = embed(table(aantal_inwoners=[477, -99997, 305, 327]))
    assert np.isnan(named(atlas).loc["fine/b", "aantal_inwoners"])
    assert "aantal_inwoners: 1 blank, as a code for no value (-99997)" in account(atlas)
