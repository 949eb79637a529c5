"""Ids, numbers, coordinates and times."""

import decimal

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing import times
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.targets import read_targets
from placelore.inputs.tables.texts import read_texts
from placelore.inputs.tables.visits import read_visits


def visits(options=None, **columns):
    return read_visits(
        pd.DataFrame({"user_id": "u", "place_id": "p", **columns}), options or ReadOptions()
    )


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([7, 8], ["7", "8"]),
        ([7.0, np.nan, 8.0], ["7", "8"]),
        (["7.0", "8"], ["7", "8"]),
        (["7.0", "NA", "x8.0"], ["7", "NA", "x8.0"]),
        (["1.0", "1.1", "1.10"], ["1.0", "1.1", "1.10"]),
        (["007", "7", "NA", "null", " a, b/c "], ["007", "7", "NA", "null", "a, b/c"]),
        (pd.array([1234567890123456789, None], dtype="Int64"), ["1234567890123456789"]),
        (np.array([2**70, "x", 7.0, None], dtype=object), [str(2**70), "x", "7"]),
        (pd.Categorical([3, 1]), ["3", "1"]),
        ([decimal.Decimal(7)], ["7"]),
        (["3e5", "1E10"], ["3e5", "1E10"]),
    ],
)
def test_ids(given, expected):
    assert visits(user_id=given)["user_id"].tolist() == expected


@pytest.mark.parametrize(
    "given", [[1234567890123456789.0], ["1.23457E+18"], ["1,23457E+18"], np.float32([123456789])]
)
def test_rounded_ids_are_refused(given):
    with pytest.raises(InputError, match="lost digits"):
        visits(user_id=given)


def values(cells):
    return read_targets(pd.DataFrame({"id": "a", "v": cells}), ReadOptions(), "v")["value"].tolist()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["1.234", "1e3", " +2 "], [1.234, 1000, 2]),
        (["1,5", "1.234", "1.234,5"], [1.5, 1234, 1234.5]),
        (["1,234", "1,234,567", "2.5"], [1234, 1234567, 2.5]),
        (["$1,200", "($5)", "−3"], [1200, -5, -3]),
        (["1\xa0234,5 €", "1'000", "１２"], [1234.5, 1000, 12]),
        (["12.5%", "n/a", "", "-", "NULL"], [0.125, np.nan, np.nan, np.nan, np.nan]),
    ],
)
def test_numbers(given, expected):
    assert values(given) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            ["7", "1,234"],
            "row 1, column 'v': '1,234' could have a decimal mark or a thousands mark",
        ),
        (["1,5", "2.5", "3.5"], "'1,5' has another decimal mark"),
        (["12 km"], "not a number"),
        (["١٢"], "not a number"),
        (["inf"], "not a finite number"),
    ],
)
def test_unclear_numbers(given, message):
    with pytest.raises(InputError, match=message):
        values(given)


def test_a_point_may_group_thousands_among_semicolons(write, options):
    with pytest.raises(InputError, match="thousands mark"):
        read_targets(write("id;v\na;1.250\nb;900\n"), options, "v")


def position(options=None, **columns):
    return (
        read_places(pd.DataFrame(columns), options or ReadOptions())[["lat", "lon"]]
        .to_numpy()
        .ravel()
        .tolist()
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"lat": ["40,750"], "lon": ["-73,500"]},
        {"lat": ["40.75° N"], "lon": ["73.5 W"]},
        {"lat": ["40°45′00″N"], "lon": ["W 73° 30'"]},
        {"wkt": ["POINT Z (-73.5 40.75 9)"]},
        {"geometry": ['{"type": "Point", "coordinates": [-73.5, 40.75]}']},
        {"geometry": [shapely.Point(-73.5, 40.75).wkb]},
        {"geometry": [shapely.box(-74, 40.5, -73, 41)]},
        {"geometry": [shapely.Point(286.5, 40.75)]},
    ],
)
def test_coordinates(columns):
    assert position(**columns) == pytest.approx([40.75, -73.5])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"lat": [1, 140.7], "lon": [1, 35]},
            "row 1, column 'lat': latitude 140.7 is outside -90..90. Are lat and lon",
        ),
        ({"y": [210_000], "x": [990_000]}, "metres or feet.*--crs"),
        ({"lat": [40], "lon": [200]}, "longitude 200 is outside"),
        ({"wkt": ["POINT (35 140)"]}, "swapped"),
        ({"wkt": ["POLYGON ((1 1, 2"]}, "not WKT"),
        ({"wkt": ["GEOMETRYCOLLECTION (" * 50_000]}, "over 32 collections"),
    ],
)
def test_impossible_coordinates(columns, message):
    with pytest.raises(InputError, match=message):
        position(**columns)


def test_crs_applies_only_to_what_cannot_be_degrees():
    mercator = ReadOptions(crs="EPSG:3857")
    assert position(mercator, x=[1113194.908, 0], y=[1118889.975, 0]) == pytest.approx([10, 10])
    assert position(mercator, lat=[40.0], lon=[-73.0]) == [40, -73]


def test_degrees_under_a_projected_crs_are_refused(options):
    with pytest.raises(InputError, match="seems to hold degrees"):
        read_places(
            gpd.GeoDataFrame(geometry=gpd.points_from_xy([-73.9, -74], [40.7, 40.8]), crs=2263),
            options,
        )


@pytest.mark.parametrize(
    ("given", "utc"),
    [
        ("2024-01-31T18:30:00Z", True),
        ("2024-01-31 13:30:00-05:00", True),
        ("2024-01-31 20:30 +0200", True),
        ("2024-01-31 18:30:00 UTC", True),
        ("Wed Jan 31 18:30:00 +0000 2024", True),
        ("Wed, 31 Jan 2024 18:30:00 GMT", True),
        ("Wed Jan 31 2024 20:30:00 GMT+0200 (Eastern European Standard Time)", True),
        ("2024-01-31 13:30:00 EST", True),
        ("2024-01-31 18:30 CST", False),
        (1706725800, True),
        (1706725800.0, True),
        ("1706725800000", True),
        (1706725800 * 10**9, True),
        (pd.Timestamp("2024-01-31 13:30", tz="America/New_York"), True),
        (pd.Timestamp("2024-01-31 18:30"), False),
        ("2024-01-31 18:30", False),
        ("2024/1/31 18:30:00.000", False),
        ("20240131183000", False),
        ("31.01.2024 18.30", False),
        ("1/31/24 6:30\u202fPM", False),
        ("January 31st, 2024 at 6:30 p.m.", False),
        ("31-Jan-24 18:30", False),
    ],
)
def test_times(given, utc):
    read = visits(time=[given, None])
    assert read["time"].tolist() == [pd.Timestamp("2024-01-31 18:30"), pd.NaT]
    assert read["utc"].tolist() == [utc, False]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"time": [45322.770833333, None, 45323]}, ["2024-01-31T18:30", "NaT", "2024-02-01T00:00"]),
        ({"time": ["45322,5"]}, ["2024-01-31T12:00"]),
        ({"date": [45322]}, ["2024-01-31T00:00"]),
    ],
)
def test_a_spreadsheets_day_numbers(columns, expected):
    read = visits(**columns)
    assert read["time"].to_numpy().astype("datetime64[m]").astype(str).tolist() == expected
    assert not read["utc"].any()


@pytest.mark.parametrize("cell", ["40.7, -74.01", "(40.7,-74.01)"])
def test_both_coordinates_in_one_cell(cell):
    for header, mapped in (("Lat/Lng", {}), ("where", {"places.geometry": "where"})):
        places = read_places(pd.DataFrame({header: [cell]}), ReadOptions(mapped))
        assert places[["lat", "lon"]].to_numpy().tolist() == [[40.7, -74.01]]


def test_zones_may_differ_by_row():
    read = visits(time=["2024-01-31T18:30:00+01:00", "2024-01-31T18:30:00"])
    assert (read["time"].dt.hour.tolist(), read["utc"].tolist()) == ([17, 18], [True, False])


def test_a_zone_name_of_several_countries_is_the_citys_own():
    for zone, hour in (("America/Chicago", 18), ("America/New_York", 18), ("Asia/Shanghai", 4)):
        assert (
            visits(ReadOptions(timezone=zone), time=["2024-01-31 12:00 CST"])["time"][0].hour
            == hour
        )
    with pytest.raises(InputError, match="zone as"):
        visits(ReadOptions(timezone="Europe/Paris"), time=["2024-01-31 12:00 CST"])


def test_date_and_time_in_two_columns():
    assert visits(date=["2024-01-31"], time=["12:05 am"])["time"][0] == pd.Timestamp(
        "2024-01-31 00:05"
    )


def test_day_or_month_first():
    assert visits(time=["01/02/2024", "13/02/2024"])["time"].dt.month.tolist() == [2, 2]
    assert visits(ReadOptions(date_order="mdy"), time=["01/02/2024"])["time"][0].month == 1
    with pytest.raises(InputError, match="--date-order dmy or mdy"):
        visits(time=["01/02/2024"])
    with pytest.raises(InputError, match=r"row 1.*not a date in the order dmy"):
        visits(time=["13/02/2024", "02/13/2024"])


@pytest.mark.parametrize(
    "given", ["2024-02-30", "2024-01-31 25:00", "2024-01-31 18:30 XYZ", "18:30", "45322", "soon"]
)
def test_unclear_times(given):
    with pytest.raises(InputError, match=r"not a date and time.*--map visits\.time="):
        visits(time=[given])


def test_texts_with_dates_alone_get_no_hour(options):
    (batch,) = read_texts(
        pd.DataFrame({"text": "a", "place_id": "p", "date": ["2024-01-31"] * 3}), options
    )
    assert batch["time"].isna().all()


def test_hour_of_week():
    time = np.array(
        ["2024-01-01T05:00", "2024-07-01T04:59", "2024-01-07T23:30", "NaT"], "datetime64[us]"
    )
    assert times.hour_of_week(time, [True, True, False, False], "America/New_York").tolist() == [
        0,
        0,
        167,
        -1,
    ]
    assert times.timezone_at(60.17, 24.94) == "Europe/Helsinki"
