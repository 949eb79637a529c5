"""annotate."""

import geopandas
import pytest
import shapely


def test_annotate_keeps_every_row_and_cell(atlas, town, tmp_path):
    centre = town.districts["geometry"][0].centroid
    (tmp_path / "mine.csv").write_text(
        f"id,lat,lon,region\n007,{centre.y},{centre.x},x\nNA,,,y\nfar,46,7,z\n"
    )
    table = atlas.annotate(tmp_path / "mine.csv", layer="districts", quiet=True)
    assert table[["id", "region"]].to_numpy().tolist() == [["007", "x"], ["NA", "y"], ["far", "z"]]
    assert table["atlas_region"].fillna("").tolist() == ["districts/old-docks", "", ""]
    assert table["Nightlife"][0] > 2 > table["Professional"][0]
    assert table["Nightlife"][1:].isna().all()


@pytest.mark.parametrize(
    ("text", "flags", "suffix"),
    [
        ("id,latitude,longitude\na,45.0,7.0\nb,,\n", [], ".gpkg"),
        ("id,latitude,longitude\na,45.0,7.0\nb,,\n", [], ".parquet"),
        ("id;lat;lon\ndistricts/old-docks;45,0;7,0\ndistricts/old-docks;;\n", [], ".geojson"),
        ("id,wkt\na,POINT (7 45)\nb,\n", [], ".parquet"),
        ("id,lat,lon\na,4984896.17,342369.36\nb,,\n", ["--crs", "EPSG:32632"], ".gpkg"),
        ("id,n,e\na,45,7\nb,,\n", ["--map", "points.lat=n", "--map", "points.lon=e"], ".parquet"),
    ],
)
def test_a_map_file_has_the_points_however_they_were_given(
    cli, town_dir, tmp_path, text, flags, suffix
):
    (tmp_path / "mine.csv").write_text(text)
    out = tmp_path / f"out{suffix}"
    assert (
        cli("annotate", town_dir / "town.atlas", tmp_path / "mine.csv", *flags, "-o", out)[0] == 0
    )
    table = geopandas.read_parquet(out) if suffix == ".parquet" else geopandas.read_file(out)
    assert table.geometry[0].distance(shapely.Point(7, 45)) < 1e-6
    assert table.geometry[1] is None


def test_polygons_keep_their_shapes(atlas):
    plot = shapely.box(7, 45, 7.001, 45.001)
    plots = geopandas.GeoDataFrame(geometry=[plot], crs=4326).to_crs(32632)
    table = atlas.annotate(plots, geometry=True, quiet=True)
    assert table.crs == 4326
    assert table.geometry[0].equals_exact(plot, 1e-8)


def test_a_column_that_is_only_called_geometry_is_kept(atlas, town):
    table = town.places[:2][["lat", "lon"]].assign(geometry=["round", "square"])
    shaped = atlas.annotate(table, geometry=True, quiet=True)
    assert shaped["own_geometry"].tolist() == ["round", "square"]
    assert shaped.geometry.x.tolist() == table["lon"].tolist()


def test_an_answer_without_positions_says_that_its_parquet_has_no_geometry(cli, town_dir, tmp_path):
    asked = ("similar", town_dir / "town.atlas", "old-docks", "-o", tmp_path / "out.parquet")
    assert "no geometry" in cli(*asked, "--kind", "word")[2]
    assert "no geometry" not in cli(*asked)[2]
