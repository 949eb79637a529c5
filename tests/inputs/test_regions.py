import gzip
import json
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.regions import read_regions
from placelore.spatial.shapes import area_km2


def squares(**columns):
    count = len(next(iter(columns.values())))
    return gpd.GeoDataFrame(
        columns, geometry=[shapely.box(i, 40, i + 1, 41) for i in range(count)], crs=4326
    )


def ids(source, **given):
    return [name.split("/", 1)[1] for name in read_regions(source, ReadOptions(**given))["id"]]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"OBJECTID": [1, 2], "name": ["a", "b"], "NTACode": ["X1", "X2"]}, ["X1", "X2"]),
        ({"id": [1, 2], "name": ["a", "b"]}, ["1", "2"]),
        ({"id": [1, 2], "ward_code": ["07", "09"]}, ["07", "09"]),
        ({"Id": [0, 0], "name": ["a", "b"]}, ["a", "b"]),
        ({"population": [500, 900], "households": [70, 80], "name": ["a", "b"]}, ["a", "b"]),
        ({"Shape_Area": [1.5, 2.5], "Precinct": [7.0, 9.0]}, ["7", "9"]),
        (
            {"boro": [1, 1, 2, 2], "court": ["01", "02", "01", "02"]},
            ["1-01", "1-02", "2-01", "2-02"],
        ),
        ({"OBJECTID": [4, 5], "area": [10, 20]}, ["4", "5"]),
        ({"area": [10, 20], "colour": ["#f00", "#0f0"]}, ["row-1", "row-2"]),
        ({"district": ["a", "a", "b"]}, ["a", "b"]),
        ({"region_id": list("aaaaab")}, ["a", "b"]),
        ({"zone_id": list("aaaaab"), "tract": list("uvwxyz")}, list("uvwxyz")),
        ({"id": ["NA", "a/b, c", None]}, ["NA", "a/b, c", "row-3"]),
    ],
)
def test_choice_of_id(columns, expected):
    assert ids(squares(**columns)) == expected


def test_region_id_option():
    layers = {
        "a": squares(id=["x"], code=["1"], ref=["2"]),
        "b": squares(id=["y"], ref=["3"]),
        "c": squares(id=["z"]),
    }
    assert read_regions(layers, ReadOptions(region_id=["Code", "ref"]))["id"].tolist() == [
        "a/1",
        "b/3",
        "c/z",
    ]
    for source in (layers, layers["a"]):
        with pytest.raises(InputError, match=r"--region-id.*'cdoe'"):
            ids(source, region_id=["cdoe"])


def test_rows_that_share_an_id_are_one_region(options):
    regions = read_regions(squares(id=["a", "b", "a"], name=["", "B", "A"]), options)
    assert regions["name"].tolist() == ["A", "B"]
    assert shapely.area(regions["geometry"]).tolist() == [2, 1]


def test_odd_shapes(options):
    shapes = {
        "bow tie": "POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))",
        "hole": "POLYGON ((0 0, 3 0, 3 3, 0 3, 0 0), (1 1, 2 1, 2 2, 1 2, 1 1))",
        "collection": "GEOMETRYCOLLECTION (POINT (9 9), GEOMETRYCOLLECTION (POLYGON ((0 0, 1 "
        "0, 1 1, 0 1, 0 0))))",
        "raised": "POLYGON Z ((0 0 5, 1 0 5, 1 1 5, 0 1 5, 0 0 5))",
        "open": "POLYGON ((0 0, 1 0, 1 1, 0 1))",
        "fiji": "POLYGON ((179 -17, -179 -17, -179 -16, 179 -16, 179 -17))",
        "fiji past 180": "POLYGON ((179 -17, 181 -17, 181 -16, 179 -16, 179 -17))",
        "pole": "POLYGON ((0 89, 120 89, -120 89, 0 89))",
        "null": None,
        "empty": "POLYGON EMPTY",
        "line": "LINESTRING (0 0, 1 1)",
        "flat": "POLYGON ((0 0, 1 1, 0 0, 0 0))",
    }
    geometry = read_regions(pd.DataFrame({"id": shapes.keys(), "WKT": shapes.values()}), options)[
        "geometry"
    ].to_numpy()
    assert shapely.area(geometry).tolist() == [2, 8, 1, 1, 1, 2, 2, 360]
    assert shapely.is_valid(geometry).all()
    assert not shapely.has_z(geometry).any()
    assert set(shapely.get_type_id(geometry)) == {3, 6}
    assert list(options.reports[0].left_out.values()) == [2, 2]


def test_circles_and_rectangles(write, options):
    circles = read_regions(
        write("name,lat,lon,radius_m\na,60,25,1000\nb,-17,180,1000\nc,90,0,1000\n"), options
    )
    assert area_km2(circles["geometry"]) == pytest.approx(np.pi, rel=0.005)
    points = gpd.GeoDataFrame({"radius_km": [1]}, geometry=gpd.points_from_xy([25], [60]), crs=4326)
    assert read_regions(points, options)["geometry"][0] == circles["geometry"][0]
    boxes = read_regions(
        write("west,south,east,north\n1,2,3,5\n179,0,-179,1\n-100,0,100,1\n"), options
    )
    assert shapely.area(boxes["geometry"]).tolist() == [6, 2, 200]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("west,south,east,north\n3,2,1,5\n", "column 'west'.*swapped"),
        ("west,south,east,north\n1,5,3,2\n", "column 'south'.*swapped"),
        ("lat,lon,radius_m\n1,2,-5\n", "not a radius"),
        ("lat,lon\n1,2\n", "no column for radius_m"),
        ("wkt\nPOINT (1 2)\n", "points or lines"),
        ("id,wkt\na,\n", "no usable rows"),
    ],
)
def test_what_is_no_region(write, content, message):
    with pytest.raises(InputError, match=message):
        ids(write(content))


def test_shapefiles(tmp_path, options):
    frame = squares(code=["007", "008"], name=["Töölö", "Kamppi"])
    frame.to_crs(3857).to_file(tmp_path / "a.shp")
    with zipfile.ZipFile(tmp_path / "wards.zip", "w") as archive:
        for part in tmp_path.glob("a.*"):
            archive.write(part, f"folder/{part.name}")
            archive.writestr(f"__MACOSX/folder/._{part.name}", "x")
    zipped = read_regions(tmp_path / "wards.zip", options)
    assert zipped["id"].tolist() == ["wards/007", "wards/008"]
    assert shapely.bounds(zipped["geometry"]) == pytest.approx(frame.bounds.to_numpy())
    (tmp_path / "a.prj").unlink()
    with pytest.raises(InputError, match=r"\.prj file is missing.*--crs"):
        ids(tmp_path / "a.shp")
    assert read_regions(tmp_path / "a.shp", ReadOptions(crs="EPSG:3857"))["geometry"][
        0
    ].bounds == pytest.approx((0, 40, 1, 41))
    (tmp_path / "a.dbf").unlink()
    with pytest.raises(InputError, match=r"\.dbf"):
        ids(tmp_path / "a.shp")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_shapefile_that_does_not_state_its_encoding(tmp_path, options, encoding):
    squares(name=["Töölö"]).to_file(tmp_path / "a.shp", encoding=encoding)
    (tmp_path / "a.cpg").unlink()
    assert read_regions(tmp_path / "a.shp", options)["name"].tolist() == ["Töölö"]


def test_each_polygon_layer_of_a_geopackage_is_a_layer(tmp_path, options):
    path = tmp_path / "city.gpkg"
    squares(code=["a"]).to_file(path, layer="wards")
    squares(code=["a"]).to_file(path, layer="tracts")
    gpd.GeoDataFrame(geometry=gpd.points_from_xy([1], [2]), crs=4326).to_file(path, layer="shops")
    assert read_regions(path, options)["id"].tolist() == ["city.wards/a", "city.tracts/a"]


def test_two_files_with_one_stem(write):
    with pytest.raises(InputError, match="both be the layer 'wards'"):
        ids([write("x", "a/wards.geojson"), write("x", "b/wards.csv")])


def features(*members):
    square = shapely.geometry.mapping(shapely.box(0, 0, 1, 1))
    rows = [
        {"type": "Feature", "properties": {}, "geometry": square, **member} for member in members
    ]
    return json.dumps({"type": "FeatureCollection", "features": rows})


@pytest.mark.parametrize(
    "values",
    [
        [36061, 36047],
        ["007", "7"],
        [7, "b"],
        ["2024-01-31", "2024-02-01"],
        [1234567890123456789, 1],
        [5, 5, 6],
    ],
)
def test_geojson_ids(write, values):
    expected = list(dict.fromkeys(map(str, values)))
    assert (
        ids(write(features(*({"properties": {"id": value}} for value in values)), "a.geojson"))
        == expected
    )
    assert ids(write(features(*({"id": value} for value in values)), "a.json")) == expected


def test_gzipped_geojson(write, options):
    path = write(gzip.compress(features({"id": "x"}).encode()), "a.geojson.gz")
    assert read_regions(path, options)["id"].tolist() == ["a/x"]


def test_topojson_under_another_name(write, options):
    shape = {"type": "Polygon", "arcs": [[0]], "properties": {"code": "x"}}
    objects = {"wards": {"type": "GeometryCollection", "geometries": [shape]}}
    topology = {"type": "Topology", "objects": objects, "arcs": [[[0, 0], [2, 0], [2, 1], [0, 0]]]}
    regions = read_regions(write(json.dumps(topology), "a.geojson"), options)
    assert (regions["id"][0], regions["geometry"][0].area) == ("a/x", 1)


def test_deep_nesting_is_refused(write):
    deep = '{"type": "GeometryCollection", "geometries": [' * 5000 + "]}" * 5000
    with pytest.raises(InputError, match=r"a\.geojson"):
        ids(write(features({"geometry": "X"}).replace('"X"', deep), "a.geojson"))
    with pytest.raises(InputError, match="over 32 collections"):
        ids(pd.DataFrame({"geometry": [bytes.fromhex("010700000001000000") * 100_000]}))


def test_new_york(shared_data, options):
    folders = [
        shared_data / "nyc/regions",
        shared_data / "nyc/other-regions",
        shared_data / "manhattan-180/regions.geojson",
    ]
    regions = read_regions(folders, options)
    chosen = {
        note[9:]
        for report in options.reports
        for note in report.notes
        if note.startswith("ids from")
    }
    assert chosen == {
        *(
            "BoroCode",
            "CounDist",
            "BoroCD",
            "CongDist",
            "FireBN",
            "FireDiv",
            "HCentDist",
            "BoroCode and MuniCourt",
        ),
        *(
            "Precinct",
            "SchoolDist",
            "AssemDist",
            "StSenDist",
            "NTACode",
            "BoroCT2010",
            "region_id",
            "row numbers",
        ),
    }
    assert len(regions) == 455 + 2166 + 195 + 2165 + 180
    assert regions.set_index("id").at["nta/BK88", "name"] == "Borough Park"
    areas = pd.Series(area_km2(regions["geometry"])).groupby(regions["layer"]).sum()
    assert areas.drop("regions").to_numpy() == pytest.approx(783, rel=0.02)


@pytest.mark.parametrize(
    ("name", "part"),
    [("a.shp", "a.shp"), ("a.shp", "a.dbf"), ("a.fgb",) * 2, ("a.gpkg",) * 2, ("a.geojson",) * 2],
)
def test_a_file_that_was_cut_short(tmp_path, name, part):
    squares(code=[f"{i:040}" for i in range(150)]).to_file(tmp_path / name)
    whole = (tmp_path / part).read_bytes()
    (tmp_path / part).write_bytes(whole[: len(whole) * 3 // 4])
    with pytest.raises(InputError, match="damaged"):
        ids(tmp_path / name)
