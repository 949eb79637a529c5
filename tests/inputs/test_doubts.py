"""Where a table can be read in two ways, the run stops and names the flag, and the flag works."""

import json
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.categories import read_categories
from placelore.inputs.tables.edges import read_edges
from placelore.inputs.tables.friends import read_friends
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.regions import read_regions
from placelore.inputs.tables.targets import read_targets
from placelore.inputs.tables.texts import read_texts
from placelore.spatial.shapes import area_km2


def mapped(table, **columns):
    return ReadOptions(columns={f"{table}.{role}": name for role, name in columns.items()})


def places(**columns):
    return pd.DataFrame({"lat": 60.2, "lon": 24.9, **columns})


def texts(options=None, **columns):
    frame = pd.DataFrame({"text": "a", "place_id": "p", **columns})
    return next(read_texts(frame, options or ReadOptions()))


def region_ids(region_id=(), **columns):
    frame = pd.DataFrame(columns)
    squares = [shapely.box(i, 40, i + 1, 41) for i in range(len(frame))]
    shapes = gpd.GeoDataFrame(frame, geometry=squares, crs=4326)
    regions = read_regions(shapes, ReadOptions(region_id=region_id))
    return regions["id"].str.removeprefix("regions/").tolist()


@pytest.mark.parametrize(
    ("columns", "role", "expected"),
    [
        ({"id": ["1"], "place_id": "p"}, "place_id", "p"),
        ({"id": ["p"], "location_id": "p"}, "place_id", "p"),
        ({"_id": ["1"], "id": "p"}, "place_id", "p"),
        ({"_id": ["1"], "osm_id": "p"}, "place_id", "p"),
        ({"_id": ["5f2b"]}, "place_id", "5f2b"),
        ({"latitude": [60.2]}, "lat", 60.2),
        ({"type": ["Feature"], "primary_category": "Bar"}, "category", "Bar"),
    ],
)
def test_columns_that_leave_no_doubt(options, columns, role, expected):
    assert read_places(places(**columns), options)[role].tolist() == [expected]


@pytest.mark.parametrize("other", ["location_id", "listing_id"])
def test_two_loose_ids_of_places(options, other):
    frame = places(id=[1, 2], **{other: [1, 3]})
    with pytest.raises(InputError, match=f"'id' and '{other}'.*row 1.*--map places.place_id="):
        read_places(frame, options)
    assert read_places(frame, mapped("places", place_id="id"))["place_id"].tolist() == ["1", "2"]


def test_a_portals_row_counter_is_no_regions_id(options):
    frame = pd.DataFrame({"_id": [1, 2], "zone_id": [2, 1], "rent": [5, 6]})
    assert read_targets(frame, options, "rent")["id"].tolist() == ["2", "1"]
    assert region_ids(_id=[1, 2], ward=[2, 1]) == ["2", "1"]


def test_authors():
    assert texts(uid=[1, 2], username="ann")["user_id"].tolist() == ["ann", "ann"]
    with pytest.raises(InputError, match=r"'user' and 'author'.*--map texts\.user_id="):
        texts(user=["a", "b"], author="c")


def test_a_status_of_closed_is_asked_about(options):
    table = places(status=["open", "Closed"])
    with pytest.raises(InputError, match=r"'Closed' may say.*--map places\.closed=status"):
        read_places(table, options)
    assert len(read_places(table, ReadOptions(columns={"places.closed": "status"}))) == 1
    assert len(read_places(table, ReadOptions(columns={"places.closed": ""}))) == 2
    assert len(read_places(places(status=["verified", "new"]), options)) == 2


@pytest.mark.parametrize("said", [{"is_active": [1, 0]}, {"closed_date": ["", "2020-01-31"]}])
def test_other_headers_for_closed_places(options, said):
    assert read_places(places(**said), options, details=True)["closed"].iloc[1] == 1


def test_what_says_that_a_place_has_closed(options):
    closed = ["2020-01-31", "31/01/20", "Jan 2020", "20200131", "CLOSED_PERMANENTLY", "Inactive"]
    still_open = ["9999-12-31", "0000-00-00", "1900-01-01", "12/31/9999", "CLOSED_TEMPORARILY"]
    found = read_places(places(date_closed=closed + still_open), options, details=True)
    assert found["closed"].tolist() == [1] * len(closed) + [0] * len(still_open)
    with pytest.raises(InputError, match=r"'geschlossen'.*--map places\.closed="):
        read_places(places(business_status=["geschlossen"]), options)


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [-73.99], "y": 40.75},
        {"coordinates": ["40.75, -73.99"]},
        {"lon_lat": ["-73.99, 40.75"]},
        {"x": [12], "y": 7, "wkt": "POINT (-73.99 40.75)"},
    ],
)
def test_the_order_of_axes(options, columns):
    found = read_places(pd.DataFrame(columns), options)
    assert found[["lat", "lon"]].to_numpy().tolist() == [[40.75, -73.99]]


def test_axes_without_names_that_lie_on_land_only_if_swapped(options):
    frame = pd.DataFrame({"x": [48.86], "y": [2.35]})
    with pytest.raises(InputError, match=r"--map places\.lat=x --map places\.lon=y"):
        read_places(frame, options)
    assert read_places(frame, mapped("places", lat="y", lon="x"))["lat"].tolist() == [2.35]
    with pytest.raises(InputError, match="lat_lon or lon_lat"):
        read_places(pd.DataFrame({"coordinates": ["-73.99, 40.75"]}), options)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024013118", "2024-01-31 18:00"),
        ("202401311830", "2024-01-31 18:30"),
        ("1706725800", "2024-01-31 18:30"),
        ("1706725800000", "2024-01-31 18:30"),
    ],
)
def test_times_in_digits(cell, expected):
    assert texts(time=[cell])["time"].tolist() == [pd.Timestamp(expected)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["20240131183000123"], "is not a date"),
        (["9876543210"], "is not a date"),
        ([f"24/01/{day} 10:00" for day in (10, 11, 12, 13)], "the day or the year first"),
    ],
)
def test_times_that_would_be_in_the_wrong_year(cells, message):
    with pytest.raises(InputError, match=message):
        texts(time=cells)


def test_dates_alone_have_no_hour_in_any_form():
    assert texts(date=["2024-01-31"])["time"].isna().all()
    assert texts(time=pd.date_range("2024-01-01", periods=3, tz="UTC"))["time"].isna().all()


def test_a_date_that_differs_from_when_the_row_was_made():
    columns = {"date": ["2023-06-01 20:00"], "created_at": "2024-01-31 03:00"}
    with pytest.raises(InputError, match=r"--map texts\.time=created_at or --map texts\.time=date"):
        texts(**columns)
    assert texts(mapped("texts", time="date"), **columns)["time"][0].hour == 20
    assert texts(date=["2024-01-30"], created_at="2024-01-31 03:00")["time"][0].hour == 3


def test_percentages_with_and_without_the_sign(write, options):
    with pytest.raises(InputError, match="'15' could be a percentage"):
        read_targets(write("id,share\na,12%\nb,15\n"), options, "share")


def test_the_unit_of_a_radius(options):
    def radius_km(reading, **columns):
        return np.sqrt(area_km2(read_regions(places(**columns), reading)["geometry"])[0] / np.pi)

    with pytest.raises(InputError, match=r"radius_m=radius or --map regions\.radius_km=radius"):
        radius_km(options, radius=[2])
    assert radius_km(mapped("regions", radius_km="radius"), radius=[2]) == pytest.approx(2, 0.01)
    assert radius_km(mapped("regions", radius_m="radius"), radius=[2]) == pytest.approx(0.002, 0.01)
    assert radius_km(options, radius=[500]) == pytest.approx(0.5, 0.01)
    assert radius_km(options, radius=[1.2], radius_km=2) == pytest.approx(2, 0.01)


@pytest.mark.parametrize("other", ["id", "district_no"])
def test_two_numberings_of_regions(other):
    columns = {other: [1, 2, 3], "ward_no": [3, 1, 2]}
    with pytest.raises(InputError, match=r"could each be the id.*--region-id ward_no"):
        region_ids(**columns)
    assert region_ids("ward_no", **columns) == ["3", "1", "2"]
    assert region_ids(**{other: [1, 2, 3], "ward_no": [1, 2, 3]}) == ["1", "2", "3"]


def test_two_districts_of_one_name():
    columns = {"town": ["Ayr", "Ayr", "Ely"], "district": ["Centre", "Docks", "Centre"]}
    with pytest.raises(InputError, match="could be parts of one region, or several"):
        region_ids(**columns)
    assert region_ids("town+district", **columns) == ["Ayr-Centre", "Ayr-Docks", "Ely-Centre"]
    assert region_ids("district", **columns) == ["Centre", "Docks"]


def test_an_amount_that_may_be_the_weight_of_edges(write, options):
    path = write(",from,to,year,line_id,calls\n0,a,b,2023,4,30\n1,b,a,2024,5,7\n")
    with pytest.raises(InputError, match=r"--map edges\.weight=calls or --map edges\.weight=$"):
        read_edges(path, options)
    assert read_edges(path, mapped("edges", weight="calls"))["weight"].tolist() == [30, 7]
    assert read_edges(path, mapped("edges", weight=""))["weight"].tolist() == [1, 1]


def test_a_source_that_may_be_where_the_row_came_from(write, options):
    with pytest.raises(InputError, match="'source' and 'user_id' could each be source"):
        read_edges(write("user_id,place_id,source\nu,p,app\n"), options)


def test_friends_that_may_be_a_number_of_friends(write, options):
    path = write("user_id,friends\n1,2\n2,40\n")
    with pytest.raises(InputError, match=r"--map friends\.friend_id=friends"):
        read_friends(path, options)
    assert len(read_friends(path, mapped("friends", friend_id="friends"))) == 2


def test_friends_whose_ids_have_spaces(write, options):
    ties = read_friends(write('user_id,friends\nAnn Lee,"Bo Ek, Cy Ng"\n'), options)
    assert ties["friend_id"].tolist() == ["Bo Ek", "Cy Ng"]


def test_one_keyword_is_one_phrase(write, options):
    path = write("category,keyword\nFood,ice cream\n")
    assert read_categories(path, options) == {"Food": ["ice cream"]}


def test_two_lists_in_one_json_document(write, options):
    rows = [{"lat": 1, "lon": 2}]
    with pytest.raises(InputError, match="'shops', 'parks' could each be meant"):
        read_places(write(json.dumps({"shops": rows, "parks": rows}), "a.json"), options)


def test_a_stray_nul_does_not_change_the_encoding(write, options):
    path = write("name,lat,lon\nTöölö\0,60.18,24.92\nKamppi,60.16,24.93\n")
    assert read_places(path, options)["name"].tolist() == ["Töölö", "Kamppi"]


@pytest.mark.parametrize("header", [False, ["one", "other"]])
def test_a_workbook_without_a_header_keeps_its_first_row(tmp_path, header):
    path = tmp_path / "ties.xlsx"
    pd.DataFrame([[1, 2], [3, 4], [5, 6]]).to_excel(path, header=header, index=False)
    ties = read_friends(path, mapped("friends", user_id="1", friend_id="2"))
    assert ties["user_id"].tolist() == ["1", "3", "5"]


def test_layers_that_were_not_read_are_named(tmp_path, options):
    path = tmp_path / "city.gpkg"
    gpd.GeoSeries([shapely.Point(1, 2)], crs=4326).to_file(path, layer="shops")
    gpd.GeoSeries([shapely.box(1, 2, 3, 4)], crs=4326).to_file(path, layer="parks")
    read_places(path, options)
    assert "layers not read: parks" in options.reports[0].notes


def test_files_of_a_zip_that_were_not_read_are_named(tmp_path, options):
    with zipfile.ZipFile(tmp_path / "shops.zip", "w") as archive:
        archive.writestr("north.csv", "lat,lon\n1,2\n")
        archive.writestr("south.csv", "breite,laenge\n3,4\n")
    read_places(tmp_path / "shops.zip", options)
    assert "files not read: south.csv" in options.reports[0].notes
