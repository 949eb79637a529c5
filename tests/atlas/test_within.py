"""An atlas keeps to its area or its regions, and to their surroundings."""

import geopandas
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import shapely
from extracts import at, port_xml, square

import placelore
from placelore.cli import main
from placelore.errors import InputError
from placelore.inputs.formats.sheets import BEYOND
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.within import read_within
from placelore.spatial.ground import lies_beyond, surroundings

QUICK = {"samples": 500, "dim": 4, "quiet": True, "threads": 1}
WEST = shapely.box(6.99, 44.99, 7.01, 45.01)
EAST = shapely.box(7.99, 44.99, 8.01, 45.01)
BORDERS = [
    (square(0, 0, 8), 8, {"name": "Sankt Jörgen", "name:fr": "Saint-Georges"}),
    (square(0, 0, 8), 6, {"name": "Kreis Jörgen", "short_name": "KJ;Sankt Jörgen"}),
    (square(9, 0, 2), 10, {"name": "Mitte"}),
    (square(9, 5, 3), 9, {"name": "Mitte"}),
    (square(0, 0, 30), 4, {"name": "Nordland"}),
    ([(0, 20), (0, 12), (14, 12), (14, 20)], 9, {"name": "Saint-Jean"}),
]


@pytest.fixture(scope="module")
def extract(tmp_path_factory):
    """The port town with some borders, of which the last two are cut, and a shop 20 km away."""
    added = ['<node id="9000" lat="0.01" lon="10.2"><tag k="shop" v="tea"/></node>']
    for number, (corners, level, names) in enumerate(BORDERS, 1):
        ids = [10_000 * number + corner for corner in (0, 1, 2, 3)]
        for node, (x, y) in zip(ids, corners, strict=False):
            if y <= 20:
                added.append('<node id="{}" lat="{}" lon="{}"/>'.format(node, *at(x, y)))
        last = ids[0] if corners[0] == corners[-1] else 1000  # The extract lacks this node.
        refs = "".join(f'<nd ref="{node}"/>' for node in [*ids, last])
        tags = {"type": "boundary", "boundary": "administrative", "admin_level": level, **names}
        tags = "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())
        added.append(f'<way id="{ids[0]}">{refs}</way>')
        member = f'<member type="way" ref="{ids[0]}" role="outer"/>'
        added.append(f'<relation id="{100 + number}">{member}{tags}</relation>')
    path = tmp_path_factory.mktemp("within") / "port.osm"
    path.write_text(port_xml().replace("</osm>", "\n".join([*added, "</osm>"])), "utf-8")
    return path


@pytest.fixture(scope="module")
def towns():
    """The places and the texts of two towns, 80 km apart."""
    random = np.random.default_rng(0)
    lat = 45 + random.uniform(-0.005, 0.005, 80)
    lon = np.repeat([7, 8], 40) + random.uniform(-0.005, 0.005, 80)
    places = pd.DataFrame({"place_id": range(80), "lat": lat, "lon": lon})
    places["category"] = ["Bar", "Bakery"] * 40
    texts = places[["lat", "lon"]].round().assign(text="jazz tonight", user_id=range(80))
    return places, texts.assign(text=texts["text"] + [f" w{n}x y{n}z" for n in range(80)])


def regions(*polygons):
    names = [f"{polygon.centroid.x:.0f}" for polygon in polygons]
    return geopandas.GeoDataFrame({"id": names}, geometry=list(polygons), crs=4326)


def account(atlas):
    return describe(atlas.model.inputs)


def texts_in(atlas):
    return atlas.model.corpus.cells["texts"].sum()


def area(within, *others):
    return read_within(within, others, ReadOptions()).shape


@pytest.mark.parametrize("name", ["sankt jorgen", "SAINT GEORGES", "kj", "r101"])
def test_any_name_finds_an_area(extract, name):
    assert area(name, extract).bounds == (10, 0, 10.008, 0.008)


def test_a_short_gap_in_a_border_is_bridged(tmp_path):
    corners = [(9, 4), (12, 4), (12, 9), (7, 9), (7, 4), (8, 4)]
    spots = [*corners, (9.5, 6)]
    tags = [""] * len(corners) + ['<tag k="place" v="town"/><tag k="name" v="Lücke"/>']
    added = [
        '<node id="{}" lat="{}" lon="{}">{}</node>'.format(9000 + n, *at(*spot), tags[n])
        for n, spot in enumerate(spots)
    ]
    refs = "".join(f'<nd ref="{9000 + n}"/>' for n in range(len(corners)))
    added.append(
        f'<way id="9000">{refs}</way><relation id="900">'
        '<member type="way" ref="9000" role="outer"/>'
        '<member type="way" ref="9001" role="outer"/><tag k="type" v="boundary"/>'
        '<tag k="boundary" v="administrative"/><tag k="name" v="Lücke"/></relation></osm>'
    )
    path = tmp_path / "port.osm"
    path.write_text(port_xml().replace("</osm>", "\n".join(added)), "utf-8")
    found = read_within("Lücke", [path], ReadOptions())
    assert found.shape.area == pytest.approx(25e-6) and "bridged" in found.name


def test_a_border_that_the_extract_cuts_holds_the_quarter_of_its_name(extract):
    assert area("saint jean", extract).bounds == pytest.approx((10, 0.012, 10.014, 0.02))


@pytest.mark.parametrize(
    ("within", "message"),
    [
        ("Mitte", r"2 areas are called(?s:.*)--within r104 .*level 9(?s:.*)--within r103 "),
        ("Mite", "Did you mean 'Mitte'"),
        ("Kreis", "Did you mean 'Kreis Jörgen'"),
        ("Nordland", "runs outside port.osm"),
        ("area.geojson", "no such file"),
        ("45,7", "is no box"),
        ("8,44,7,45", "its west must be less"),
        ((7, 140, 8, 141), "longitudes first"),
        (shapely.box(5e5, 4e6, 6e5, 5e6), "in degrees"),
    ],
)
def test_a_doubtful_area_is_refused(extract, within, message):
    with pytest.raises(InputError, match=message):
        area(within, extract)


def test_a_box_a_file_and_a_polygon_are_alike(tmp_path):
    regions(WEST).to_crs(3857).to_file(tmp_path / "area.gpkg")
    for within in ("6.99, 44.99,7.01,45.01", WEST.bounds, WEST, str(tmp_path / "area.gpkg")):
        assert area(within).bounds == pytest.approx(WEST.bounds)
    with pytest.raises(InputError, match="needs an OpenStreetMap extract"):
        area("Mitte", tmp_path / "area.gpkg")


def test_surroundings_cross_the_antimeridian():
    ground = surroundings(area("179.9,-17,-179.99,-16"))
    beyond = lies_beyond(ground, [-16.5] * 4 + [np.nan], [179.87, -179.96, -179.9, 0, np.nan])
    assert beyond.tolist() == [False, False, True, True, False]


def test_cells_lie_in_the_area_and_the_surroundings_count(extract, tmp_path):
    flags = ["--within", "Saint-Georges", "--grid", "h3:9", "--method", "counts", "-q"]
    with pytest.raises(SystemExit, match="0"):
        main(["embed", "--places", str(extract), *flags, "-o", str(tmp_path / "a.atlas")])
    atlas = placelore.load(tmp_path / "a.atlas")
    corpus = atlas.model.corpus
    assert shapely.intersects(corpus.within, corpus.geometries).all()
    assert shapely.union_all(corpus.geometries[corpus.on_grid]).contains(corpus.within.centroid)
    assert 10.012 < corpus.places["lon"].max() < 10.1
    assert f"1 left out: {BEYOND}" in account(atlas) and "Sankt Jörgen (r101" in account(atlas)


def test_regions_beyond_an_extract_are_named(extract):
    inside = shapely.box(10.001, 0.001, 10.01, 0.01)
    layer = regions(inside, shapely.box(10.6, 0, 10.7, 0.01))
    atlas = placelore.embed(layer, extract, method="counts", quiet=True)
    assert "the extract stops short of 1, such as regions/11" in account(atlas)


def test_the_area_chooses_among_regions_and_their_attributes(towns):
    places, _ = towns
    neighbour = shapely.box(6, 44.99, 6.991, 45.01)
    people = pd.DataFrame({"id": ["6", "7", "8"], "population": [1, 2, 3]})
    layer = regions(neighbour, WEST, EAST)
    atlas = placelore.embed(layer, places, attributes=people, within=WEST, **QUICK)
    assert atlas.regions["id"].tolist() == ["regions/7"] and len(atlas.model.corpus.places) == 40
    assert atlas.model.corpus.zones.attributes["population"].tolist() == [2]


def test_what_was_left_out_comes_with_its_regions_and_counts_once(towns):
    places, texts = towns
    first = placelore.embed(regions(WEST), places, texts, **QUICK)
    assert (len(first.model.corpus.places), texts_in(first)) == (40, 40)
    later = {"later": regions(EAST)}
    assert "whose places and texts the atlas has kept" in account(first.infer(later, quiet=True))
    with pytest.raises(InputError, match="None of the places lies in any region"):
        first.update(places=places[40:], quiet=True)

    both = first.update(later, places, texts, quiet=True)
    assert (len(both.model.corpus.places), texts_in(both)) == (80, 80)
    assert "has kept" not in account(both)
    fewer = both.update(remove="later/8", texts=texts, within=WEST, quiet=True)
    assert texts_in(fewer.update(later, texts=texts, quiet=True)) == 80


def test_an_update_keeps_to_the_area_until_it_is_widened(towns):
    places, texts = towns
    first = placelore.embed(places=places[::2], texts=texts, within=WEST, grid="h3:8", **QUICK)
    same = first.update(places=places, texts=texts, quiet=True)
    assert (len(same.model.corpus.places), texts_in(same)) == (40, 40)
    wider = same.update(places=places, texts=texts, within=EAST, quiet=True)
    assert (len(wider.model.corpus.places), texts_in(wider)) == (80, 80)
    assert set(wider.regions["lon"].round()) == {7, 8}


def test_a_trip_with_one_end_outside_counts_at_the_other():
    ends = {"origin_lat": 45, "origin_lon": 7, "destination_lat": 45, "destination_lon": 8}
    trips = pd.DataFrame([ends] * 5)
    atlas = placelore.embed(trips=trips, within=WEST, grid="h3:8", **QUICK)
    assert atlas.regions["lon"].round().tolist() == [7]
    assert atlas.model.corpus.zones.trips.flows.toarray().tolist() == [[0, 5], [0, 0]]


@pytest.mark.parametrize("form", ["columns", "geometry"])
def test_parquet_is_read_only_where_it_may_matter(towns, tmp_path, monkeypatch, form):
    places, _ = towns
    path = tmp_path / "places.parquet"
    if form == "columns":
        places.to_parquet(path, row_group_size=30)
    else:
        points = shapely.points(places["lon"], places["lat"])
        table = geopandas.GeoDataFrame(places[["place_id", "category"]], geometry=points, crs=4326)
        table.to_parquet(path, row_group_size=30, write_covering_bbox=True)

    groups = []
    read = pq.ParquetFile.iter_batches

    def watched(file, size, row_groups=None, *more, **options):
        groups.append(row_groups)
        return read(file, size, row_groups, *more, **options)

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", watched)
    options = ReadOptions(ground=surroundings(EAST))
    found = read_places(path, options)
    assert found["place_id"].tolist() == [str(number) for number in range(40, 80)]
    assert groups[-2:] == [[1], [2]] and [0] not in groups
    assert (options.reports[0].read, options.reports[0].left_out) == (80, {BEYOND: 40})
