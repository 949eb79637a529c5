"""Publishers' own zips, and the answers of their APIs."""

import io
import json
import zipfile

import pandas as pd
import pytest

from placelore.atlas.corpus.inputs import Inputs
from placelore.errors import InputError
from placelore.inputs import reader
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.targets import read_targets
from placelore.inputs.tables.trips import read_trips


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


OLD_HEADER = (
    "starttime,start station latitude,start station longitude,"
    "end station latitude,end station longitude"
)
NEW_HEADER = "started_at,start_lat,start_lng,end_lat,end_lng"


def rides(numbers, header=OLD_HEADER):
    rows = [f"2018-04-01 08:{number:02}:00,40.7,-74.0,40.71,-73.99" for number in numbers]
    return "\n".join([header, *rows])


WHOLE = rides(range(30))
YEARS = {
    "a month and its pieces, twice": {
        "y/201804-trips.csv": WHOLE,
        "y/201804-trips_1.csv": rides(range(18)),
        "y/201804-trips_2.csv": rides(range(18, 30)),
        "y/4_April/201804-trips_1.csv": rides(range(18)),
        "y/4_April/201804-trips_2.csv": rides(range(18, 30)),
    },
    "the pieces first, in another order": {
        "y/10_October/201310-trips_1.csv": rides(range(0, 30, 2)),
        "y/10_October/201310-trips_2.csv": rides(range(1, 30, 2)),
        "y/201310-trips.csv": WHOLE,
    },
    "one piece again, after another": {
        "a.csv": rides(range(18)),
        "b.csv": rides(range(18, 30)),
        "c.csv": rides(range(18)),
    },
    "a zip for each month": {
        "y/202301-trips.zip": zipped({"202301-trips_1.csv": rides(range(18)), "._x.csv": "\0"}),
        "y/202302-trips.zip": zipped({"202302-trips_1.csv": rides(range(18, 30))}),
        "__MACOSX/y/._202301-trips.zip": "\0",
    },
    "headers in another case": {
        "september.csv": rides(range(18)),
        "october.csv": rides(range(18, 30), OLD_HEADER.title().replace("ttime", "t Time")),
    },
    "a new layout within the year": {
        "202101-trips_1.csv": rides(range(18)),
        "202102-trips.csv_1.csv": rides(range(18, 30), NEW_HEADER),
    },
}


@pytest.mark.parametrize("year", YEARS)
def test_each_trip_in_a_years_zip_counts_once(write, options, year):
    inputs = Inputs(trips=write(zipped(YEARS[year]), "year.zip")).unseen(options)
    times = pd.concat(read_trips(inputs.trips, options))["time"]
    assert sorted(times.dt.minute) == list(range(30))


def test_unlike_tables_in_a_zip_and_too_much_in_its_zips_are_refused(write, options, monkeypatch):
    unlike = zipped({"bikes.csv": WHOLE, "taxis.csv": rides([1], NEW_HEADER)})
    with pytest.raises(InputError, match="could each be the trips"):
        list(read_trips(write(unlike, "both.zip"), options))
    monkeypatch.setattr(reader, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        list(read_trips(write(zipped({"a.zip": zipped({"a.csv": WHOLE})}), "a.zip"), options))


@pytest.mark.parametrize(
    ("data", "metadata"),
    [("-Data", "-Column-Metadata"), ("_data_with_overlays_2020", "_metadata_2020")],
)
def test_the_census_bureaus_zip_gives_its_data(write, options, data, metadata):
    files = {
        f"ACSDT5Y2023.B19013{data}.csv": "GEO_ID,NAME,B19013_001E,\n"
        'Geography,Geographic Area Name,Estimate!!Median,\n1400000US36061000100,T1,"250,000+",\n',
        f"ACSDT5Y2023.B19013{metadata}.csv": "Column Name,Label\nGEO_ID,Geography\nNAME,Name\n",
        "ACSDT5Y2023.B19013-Table-Notes.txt": 'Median income\n\n"Source: a survey, of 2023\n',
    }
    targets = read_targets(write(zipped(files), "acs.zip"), options, "B19013_001E")
    assert targets[["id", "value"]].to_numpy().tolist() == [["36061000100", 250000]]


@pytest.mark.parametrize(
    ("levels", "geoid"),
    [
        ({"state": "36", "public use microdata area": "04103"}, "3604103"),
        ({"state": "02", "state legislative district (upper chamber)": "00I"}, "0200I"),
        ({"state": "6", "school district (unified)": "1620"}, "0601620"),
        ({"state": "36", "congressional district": "07"}, "3607"),
        ({"metropolitan statistical area/micropolitan statistical area": "35620"}, "35620"),
        ({"state": "36", "zip code tabulation area": "10001"}, "10001"),
    ],
)
def test_each_geography_of_the_census_api_has_its_geoid(write, options, levels, geoid):
    answer = [["NAME", "B19013_001E", *levels], ["Somewhere", "50000", *levels.values()]]
    targets = read_targets(write(json.dumps(answer), "acs.json"), options, "B19013_001E")
    assert targets["id"].tolist() == [geoid]


ZONE = {
    "type": "Feature",
    "id": "zone",
    "properties": {},
    "geometry": {"type": "Polygon", "coordinates": [[[7, 45], [8, 45], [8, 46], [7, 45]]]},
}


@pytest.mark.parametrize("zones", [[], [ZONE]])
def test_a_feed_with_flexible_zones_gives_its_stops(write, options, zones):
    files = {
        "stops.txt": "stop_id,stop_name,stop_lat,stop_lon\nS,Central,45,7\n",
        "shapes.txt": "shape_id,shape_pt_lat,shape_pt_lon\n1,45,7\n",
        "locations.geojson": json.dumps({"type": "FeatureCollection", "features": zones}),
    }
    assert read_places(write(zipped(files), "gtfs.zip"), options)["name"].tolist() == ["Central"]
    assert "locations.geojson" in options.reports[0].notes[0]


SPOT = {"location": {"latitude": 45, "longitude": 7}}
NEW = {"name": "places/A", "id": "A", "displayName": {"text": "Rex"}, "types": ["cafe"], **SPOT}
OLD = {
    "place_id": "A",
    "name": "Rex",
    "types": ["cafe", "establishment"],
    "geometry": {"location": {"lat": 45, "lng": 7}},
}
MASKED = {"displayName": {"text": "Rex"}, "primaryTypeDisplayName": {"text": "cafe"}, **SPOT}
GOOGLE = {
    "a mask without types": [{"places": [{"name": "places/A", "id": "A", **MASKED}]}],
    "a mask without the id": [{"places": [{"name": "places/A", **MASKED}]}],
    "details": [NEW],
    "legacy details": [{"html_attributions": [], "result": OLD, "status": "OK"}],
    "details, after a failure": [{"status": "NOT_FOUND"}, {"result": OLD, "status": "OK"}],
    "nothing found at first": [{}, {"error": {"code": 429}}, {"places": [NEW]}, {}],
    "no results at first": [{"results": [], "status": "ZERO_RESULTS"}, {"results": [OLD]}],
    "answers in an array": [[{}, {"places": [NEW]}]],
}


@pytest.mark.parametrize("form", GOOGLE)
def test_googles_answers(write, options, form):
    path = write("\n".join(map(json.dumps, GOOGLE[form])), "answers.json")
    found = read_places(path, options)[["place_id", "name", "category", "lat", "lon"]]
    assert found.to_numpy().tolist() == [["A", "Rex", "cafe", 45, 7]]


def test_a_place_that_is_yet_to_open_is_not_open(write):
    statuses = {"A": "OPERATIONAL", "B": "FUTURE_OPENING"}
    answer = {"places": [NEW | {"id": one, "businessStatus": statuses[one]} for one in statuses]}
    found = read_places(write(json.dumps(answer), "answer.json"), ReadOptions(), details=True)
    assert found["closed"].tolist() == [0, 1]
