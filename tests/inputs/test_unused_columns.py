"""The account names the columns that were not used, and never a row of data."""

import json

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.friends import read_friends
from placelore.inputs.tables.places import read_places, read_venues
from placelore.inputs.tables.regions import read_regions
from placelore.inputs.tables.visits import read_visits

PREFIX = "columns not used: "


def unused(options):
    notes = [note for entry in options.summary() for note in entry["notes"]]
    return [note.removeprefix(PREFIX) for note in notes if note.startswith(PREFIX)]


@pytest.mark.parametrize("ending", ["frame", "csv", "parquet", "jsonl", "gpkg"])
def test_every_format(tmp_path, options, ending):
    frame = pd.DataFrame({"name": ["Joe"], "lat": 1.5, "lon": 2.5, "seats": 40, "owner": "Ann"})
    path = tmp_path / f"places.{ending}"
    if ending == "csv":
        frame.to_csv(path, index=False)
    elif ending == "parquet":
        frame.to_parquet(path)
    elif ending == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif ending == "gpkg":
        points = gpd.points_from_xy(frame.pop("lon"), frame.pop("lat"), crs=4326)
        gpd.GeoDataFrame(frame, geometry=points).to_file(path)
    read_places(frame if ending == "frame" else path, options)
    assert unused(options) == ["seats, owner"]


def test_regions(options):
    columns = {"OBJECTID": [1], "code": "a1", "WardName": "Soho", "people": 70}
    read_regions(gpd.GeoDataFrame(columns, geometry=[shapely.box(1, 2, 3, 4)], crs=4326), options)
    assert unused(options) == ["OBJECTID, people"]


def test_many_columns_are_named_briefly(options):
    extra = {f"c{number}": 0 for number in range(500)}
    read_places(pd.DataFrame({"lat": [1], "lon": 2, "a\x1b[2J\nb": 0, **extra}), options)
    assert unused(options) == ["a [2J b, c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10 and 489 more"]


def test_what_a_known_layout_reads_is_used(write, options):
    read_places(write("stop_id,stop_name,stop_lat,stop_lon,zone_id\n1,Quay,1,2,A\n"), options)
    assert unused(options) == ["zone_id"]


def test_a_file_that_serves_as_two_tables(write, options):
    path = write("user_id,place_id,lat,lon,mood\nu,p,1,2,good\n")
    read_venues(path, options)
    read_visits(path, options)
    assert unused(options) == ["mood", "mood"]


def test_the_keys_of_an_unused_object_are_not_named(write, options):
    row = {"at": {"lat": 1, "lon": 2, "floor": 3}, "guests": {"ann@example.org": 2}}
    read_places(write(json.dumps([row]), "places.json"), options)
    assert unused(options) == ["guests, at.floor"]


@pytest.mark.parametrize("first", ["ann,bob,lovers", "ann,friend,lovers"])
def test_a_first_row_that_may_be_data_is_not_named(write, first):
    options = ReadOptions(columns={"friends.user_id": "1", "friends.friend_id": "2"})
    read_friends(write(f"{first}\ncy,di,twins\n"), options)
    assert unused(options) == ["column 3"]
