"""Types of area, in a town whose quarters were drawn to be of known sorts, and in real cities."""

import itertools
import shutil
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import placelore
from placelore.atlas.typology import grouping
from placelore.atlas.typology.survey import Survey
from placelore.storage import replace
from placelore.streets import features

SIDE = 400  # Of a quarter, in metres.
DEGREES = 1 / 111_195  # To a metre, on the equator.
# Each quarter's buildings: their spacing and width in metres, and their tags.
QUARTERS = {
    "villas": (30, 13, {"building": "yes"}),
    "more villas": (32, 13, {"building": "detached"}),
    "tenements": (40, 28, {"building": "yes"}),
    "estate": (57, 24, {"building": "yes", "building:levels": "4"}),
    "towers": (57, 24, {"building": "yes", "building:levels": "18"}),
    "works": (80, 50, {"building": "warehouse"}),
    "unmapped": None,
    "fields": None,
}
LABELS = {
    "villas": "houses and villas",
    "more villas": "houses and villas",
    "tenements": "dense housing",
    "estate": "apartment blocks",
    "towers": "high-rise housing",
    "works": "industry",
    "unmapped": "residential streets",
    "fields": "countryside",
}


def box(west, south, width):
    return shapely.box(*np.array([west, south, west + width, south + width]) * DEGREES)


def town_xml():
    """The quarters lie in a row. Every other one is full of bus stops and pitches."""
    nodes = {}
    ways = []

    def tags_of(tags):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())

    def node(x, y, tags=None):
        return nodes.setdefault((x, y), (len(nodes) + 1, tags or {}))[0]

    def way(corners, tags):
        references = "".join(f'<nd ref="{node(*corner)}"/>' for corner in corners)
        ways.append(f'<way id="{len(ways) + 1}">{references}{tags_of(tags)}</way>')

    def ring(x, y, side):
        return [(x, y), (x + side, y), (x + side, y + side), (x, y + side), (x, y)]

    for number, (name, buildings) in enumerate(QUARTERS.items()):
        west = number * SIDE
        if name == "fields":
            way(ring(west, 0, SIDE), {"landuse": "farmland"})
            continue
        steps = range(0, SIDE + 1, 100)
        for step in steps:
            way([(west + step, y) for y in steps], {"highway": "residential"})
            way([(west + x, step) for x in steps], {"highway": "residential"})
        if buildings:
            spacing, width, tags = buildings
            for x, y in itertools.product(range(3, SIDE - width, spacing), repeat=2):
                way(ring(west + x, y, width), tags)
        for i in range(12):
            node(west + 20.5 + 30 * i, 150.5, [{"amenity": "cafe"}, {"shop": "bakery"}][i % 2])
        for i in range(40 * (number % 2)):
            node(west + 20.5 + 9 * i, 250.5, [{"highway": "bus_stop"}, {"leisure": "pitch"}][i % 2])
    lines = [
        f'<node id="{n}" lat="{y * DEGREES:.7f}" lon="{x * DEGREES:.7f}">{tags_of(tags)}</node>'
        for (x, y), (n, tags) in nodes.items()
    ]
    return "\n".join(['<osm version="0.6">', *lines, *ways, "</osm>"])


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    path = tmp_path_factory.mktemp("drawn") / "town.osm"
    path.write_text(town_xml(), "utf-8")
    shapes = [box(number * SIDE, 0, SIDE) for number in range(len(QUARTERS))]
    table = {"id": range(len(shapes)), "name": list(QUARTERS)}
    quarters = geopandas.GeoDataFrame(table, geometry=shapes, crs=4326)
    return placelore.embed({"quarters": quarters}, path, quiet=True)


@pytest.fixture(scope="module")
def blocks(embed, town):
    regions = {"blocks": geopandas.GeoDataFrame(town.blocks, crs=4326)}
    return embed(regions=regions, texts=None, attributes=town.population)


def labels_by_name(atlas, **options):
    return atlas.clusters(**options).set_index("name")["label"].to_dict()


def test_each_quarter_has_the_label_of_how_it_is_built(drawn):
    assert labels_by_name(drawn) == LABELS
    assert "no buildings" in drawn.clusters().attrs["notes"][0]


def test_fields_on_the_map_are_no_countryside_if_the_census_finds_a_town_there(drawn):
    def label(people):
        census = pd.DataFrame({"id": drawn.regions["id"], "population": people})
        return labels_by_name(drawn.update(attributes=census, quiet=True), k=len(QUARTERS))[
            "fields"
        ]

    assert label(100).startswith("countryside")
    assert "housing" in label(2000)


def test_a_label_sets_off_a_name_that_starts_with_a_level(drawn):
    shares = pd.DataFrame({"id": drawn.regions["id"], "high_rise_percent": range(len(QUARTERS))})
    labels = labels_by_name(
        drawn.update(attributes=shares, quiet=True), by="high_rise_percent", k=2
    )
    assert set(labels.values()) == {"low “high rise %”", "high “high rise %”"}


def test_the_summary_is_in_plain_units(drawn):
    table = drawn.clusters(summary=True).set_index(["label", "measure"])
    height = table.loc["high-rise housing", "height"]
    assert (height["value"], height["unit"]) == (pytest.approx(18), "storeys")
    cover = table.loc["dense housing", "building cover"]
    assert cover["value"] == pytest.approx(100 * 28**2 / 40**2, abs=5)
    assert cover["city"] < 35
    assert "building cover" not in table.loc["residential streets"].index


def test_twins_are_built_alike_whatever_their_bus_stops(drawn):
    twin = drawn.similar("villas", 1).iloc[0]
    assert (twin["name"], twin["form"]) == ("more villas", "houses")
    by_places = drawn.similar("more villas", by="categories")
    assert not by_places[["words", "places"]].stack().str.contains("bus|stop|field").any()
    # All the built-up quarters have the same cafés and bakeries.
    densities = drawn.model.embedding.regions.views["density"]
    assert densities[2] @ densities[3] > 0.999


def test_incidental_places_do_not_change_a_regions_mix(embed, town):
    shape = town.districts.set_index("id")["geometry"]["ledger-row"]
    inside = town.places[shapely.contains_xy(shape, town.places["lon"], town.places["lat"])]
    stops = inside.assign(place_id="stop" + inside["place_id"], category="Bus Stop", name="")
    plain = embed(texts=None, samples=0).similar("ledger-row", by="categories")
    places = pd.concat([town.places, stops])
    with_stops = embed(texts=None, samples=0, places=places).similar("ledger-row", by="categories")
    np.testing.assert_allclose(with_stops["score"], plain["score"], atol=0.01)


def test_a_raster_of_format_2_is_classed_by_its_footprints(drawn):
    streets = drawn.model.corpus.streets
    [raster] = streets.rasters
    squares = raster.squares.filter(regex="^(?!fabric|measured|home floor)")
    older = replace(streets, rasters=[replace(raster, squares=squares)])
    model = replace(drawn.model, corpus=drawn.model.corpus.changed(streets=older))
    unknowable = {"towers": "apartment blocks", "works": "dense housing"}
    assert labels_by_name(placelore.Atlas(model)) == LABELS | unknowable


def test_regions_that_come_later_have_types_and_twins(drawn):
    later = geopandas.GeoDataFrame({"id": ["a"]}, geometry=[box(2 * SIDE + 50, 50, 300)], crs=4326)
    grown = drawn.update(regions={"later": later}, quiet=True)
    assert grown.clusters(layer="later")["label"].tolist() == ["dense housing"]
    assert grown.similar("later/a", 1, by="form")["name"][0] == "tenements"


def test_polygons_hold_the_squares_that_a_plain_test_finds(monkeypatch):
    monkeypatch.setattr(features, "_SQUARES_AT_ONCE", 50)
    lattice = features._Lattice(0, 0, 3, 2, 30, 20)
    random = np.random.default_rng(0)
    centres = shapely.points(random.uniform(0, 2, (20, 2)))
    discs = shapely.buffer(centres, random.uniform(0.2, 0.6, 20))
    rows, columns = np.divmod(np.arange(600), 30)
    plain = shapely.contains_xy(discs[:, None], (columns + 0.5) / 10, (rows + 0.5) / 10)
    assert (lattice.members(discs).toarray() == plain).all()


@pytest.mark.parametrize(
    "options", [{}, {"k": 2}, {"k": 30}, {"by": "income", "k": 6}, {"contiguous": True, "k": 20}]
)
def test_labels_are_distinct_and_true_of_most_members(blocks, options):
    types = blocks.clusters(**options)
    count = types["cluster"].nunique()
    assert types["label"].nunique() == count == options.get("k", count)
    assert (types.groupby("cluster")["atypical"].mean() < 0.5).all()
    assert [one["label"] for one in types.attrs["types"]] == types["label"].unique().tolist()


def test_an_attribute_steers_the_types_and_their_labels(blocks):
    types = blocks.clusters(3, by="income")
    incomes = blocks.vectors(space="named")["income"][types["id"]].to_numpy()
    ranges = pd.Series(incomes).groupby(types["label"]).agg(["min", "max"]).sort_values("min")
    assert (ranges["max"].to_numpy()[:-1] <= ranges["min"].to_numpy()[1:]).all()
    assert "low income" in ranges.index[0] and "high income" in ranges.index[-1]
    with pytest.raises(placelore.UnknownIdError, match="extract"):
        blocks.clusters(by="form")


def test_labels_claim_only_what_the_inputs_can_know(embed, town):
    of_texts = embed(places=None, samples=0)
    assert {"nightlife", "offices"} <= set(of_texts.clusters()["label"])
    assert set(of_texts.clusters(summary=True)["unit"]) <= {"% of texts", "per km²"}

    regions = {"blocks": geopandas.GeoDataFrame(town.blocks, crs=4326)}
    incomes = town.population.drop(columns="population")
    of_incomes = placelore.embed(regions, attributes=incomes, quiet=True)
    assert set(of_incomes.clusters(2)["label"]) == {"high income", "low income"}


def test_the_types_of_a_period_come_from_its_texts(atlas):
    at_night = labels_by_name(atlas, layer="districts", period="night")
    assert "nightlife" in at_night["Lantern Quarter"]
    assert "nightlife" not in at_night["Ledger Row"]


def test_districts_are_in_one_piece(blocks):
    types = blocks.clusters(5, contiguous=True)
    rows = pd.Index(blocks.regions["id"]).get_indexer(types["id"])
    for _, members in pd.Series(rows).groupby(types["cluster"]):
        touching = blocks.model.corpus.neighbours[members.to_numpy()][:, members.to_numpy()]
        assert connected_components(touching)[0] == 1


def test_districts_span_no_cities_and_take_in_small_islands():
    """Two cities are rows of ten, and the first has an island off its end."""
    x = np.array([*range(10), 12, *range(500, 510)], float)
    touching = sparse.csr_array(np.abs(x - x[:, None]) == 1).astype(float)
    vectors = np.array([0] * 5 + [1] * 5 + [0] * 11, float)[:, None]
    cities = (x > 100).astype(int)
    districts, island_count = grouping.into_districts(vectors, touching, x[:, None], cities, 3)
    assert pd.factorize(districts)[0].tolist() == [0] * 5 + [1] * 6 + [2] * 10
    assert island_count == 1


def test_districts_of_numbered_blocks_are_placed_by_a_name_that_people_know(atlas):
    labels = atlas.clusters(4, layer="blocks", contiguous=True)["label"].drop_duplicates()
    named_after = labels.str.extract(r"around (.+)\)")[0]
    districts = atlas.regions.query("layer == 'districts'")["name"]
    assert named_after.isin(districts).all()


def test_districts_need_one_layer(atlas):
    with pytest.raises(placelore.InputError, match="--layer"):
        atlas.clusters(contiguous=True)


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
def test_a_released_file_has_types(folder, tmp_path, cli):
    path = shutil.copy(Path(__file__).parents[1] / "fixtures" / folder / "town.atlas", tmp_path)
    arguments = ["--layer", "districts", "--contiguous", "--by", "character", "--summary"]
    code, printed, _ = cli("clusters", path, *arguments)
    assert code == 0
    assert printed.startswith("cluster,label,regions,measure,value,city,unit")


@pytest.fixture(scope="module")
def las_palmas(shared_data):
    """The barrios of Las Palmas, and Monaco in squares of about 300 m."""
    cities = shared_data / "cities"
    corners = itertools.product(np.arange(7.41, 7.44, 0.004), np.arange(43.725, 43.75, 0.003))
    squares = [shapely.box(lon, lat, lon + 0.004, lat + 0.003) for lon, lat in corners]
    regions = {
        "barrios": cities / "las-palmas/barrios.geojson",
        "monaco": geopandas.GeoDataFrame({"id": range(len(squares))}, geometry=squares, crs=4326),
    }
    extracts = [cities / "las-palmas/las-palmas.osm.pbf", cities / "monaco/monaco-2023.osm.pbf"]
    return placelore.embed(regions, extracts, quiet=True)


def test_the_barrios_of_las_palmas_have_the_types_that_they_are_known_for(las_palmas):
    known = {
        "Vegueta": "historic centre",
        "Triana": "mixed-use centre",
        "Schamann": "dense housing",
        "Ciudad Jardín": "houses and villas",
        "Las Rehoyas": "apartment blocks",
        "Díaz Casanova": "industry",
        "Diseminado de Tafira": "countryside",
    }
    labels = labels_by_name(las_palmas, layer="barrios")
    assert {name: labels[name] for name in known} == known


def test_twins_in_las_palmas_and_monaco_are_of_like_form(las_palmas):
    of_villas = las_palmas.similar("Ciudad Jardín", 3, layer="barrios")
    assert of_villas["form"].str.startswith("houses").all()
    of_estate = las_palmas.similar("Jinámar", 3, other_cities=True)
    assert not of_estate["words"].str.contains(r"\b(?:bus|stop)\b").any()
    # The estate's buildings are not mapped, and nothing in Monaco is said to be much like it.
    assert of_estate["score"].max() < of_villas["score"].min()


def test_monaco_has_an_old_town_and_dense_housing(shared_data):
    extract = shared_data / "cities/monaco/monaco-2023.osm.pbf"
    labels = labels_by_name(placelore.embed(places=extract, quiet=True))
    assert labels["Monaco-Ville"] == "historic centre"
    assert labels["Monte-Carlo"].startswith(("dense housing", "mixed-use centre"))
    assert "historic" not in labels["Fontvieille"]


def test_the_tracts_of_new_york_have_plain_types(shared_data):
    nyc = shared_data / "nyc"
    atlas = placelore.embed(
        nyc / "other-regions/nyct2010.shp",
        nyc / "places.csv",
        attributes=nyc / "tract_values.csv",
        samples=0,
        quiet=True,
    )
    types = atlas.clusters(geometry=True)
    spots = {
        "commercial centre": (-73.9857, 40.7549),  # Midtown
        "very dense housing": (-73.9365, 40.8435),  # Washington Heights
        "thinly populated": (-74.2400, 40.5090),  # Tottenville
    }
    for label, spot in spots.items():
        assert types["label"][types.contains(shapely.Point(spot))].item().startswith(label)


def test_residents_are_those_of_the_latest_census():
    attributes = pd.DataFrame({"population_2010": [100], "population_2020": [900]})
    blank = dict.fromkeys(Survey.__dataclass_fields__)
    survey = Survey(**blank | {"attributes": attributes, "counts": list(attributes)})
    assert survey.residents.tolist() == [900]
