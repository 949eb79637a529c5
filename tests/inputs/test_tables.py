"""What each reader gives, and the report of the run."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import placelore
from placelore.errors import InputError
from placelore.inputs import sources
from placelore.inputs.parsing.cells import TEXT
from placelore.inputs.report import describe as describe_inputs
from placelore.inputs.tables.categories import read_categories
from placelore.inputs.tables.edges import read_edges
from placelore.inputs.tables.friends import read_friends
from placelore.inputs.tables.lists import read_lists
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.points import read_points
from placelore.inputs.tables.ratings import read_ratings
from placelore.inputs.tables.targets import read_targets
from placelore.inputs.tables.texts import read_texts
from placelore.inputs.tables.trips import read_trips
from placelore.inputs.tables.visits import join_visits, read_visits, visit_batches


def test_several_categories_in_a_cell(options):
    cells = [
        "Bar|Pub",
        "Bar; Pub",
        "Bar, Pub, Bar",
        '["Bar", "Pub"]',
        "['Bar' 'Pub']",
        ["Bar", "Pub"],
        None,
        "NULL",
    ]
    places = read_places(pd.DataFrame({"lat": 1, "lon": 2, "category": cells}), options)
    assert places["category"].tolist() == ["Bar|Pub"] * 6 + ["", ""]


def test_rows_of_one_place_are_pooled(write, options):
    places = read_places(
        write("id,lat,lon,category,name\na,1,2,Pub,\nb,3,4,,\na,1,2,Bar,Joe\n"), options
    )
    assert places.to_numpy().tolist() == [
        ["a", 1, 2, "Joe", "Bar|Pub", ""],
        ["b", 3, 4, "", "", ""],
    ]
    assert (places.dtypes == [TEXT, float, float, TEXT, TEXT, TEXT]).all()
    assert options.reports[0].left_out == {"repeats a place": 1}


def test_one_id_in_two_places_is_refused(write, options):
    with pytest.raises(InputError, match=r"b\.csv, row 2: the id '1' .*a\.csv, row 2"):
        read_places(
            [write("id,lat,lon\n1,1,2\n", "a.csv"), write("id,lat,lon\n1,3,4\n", "b.csv")], options
        )


def test_made_ids_follow_the_place_and_not_the_row(options):
    first = read_places(pd.DataFrame({"lat": [1, 1, 2], "lon": 5}), options)["place_id"]
    later = read_places(pd.DataFrame({"lat": [3, 2], "lon": 5}), options)["place_id"]
    assert first.is_unique
    assert later[1] == first[2]
    assert later[0] not in set(first)


def test_guides_keep_places_without_coordinates(write, options):
    places = read_places(write("id,lat,lon\na,0,0\nb,,\nc,1,2\n"), options, need_coordinates=False)
    assert places["lat"].isna().tolist() == [True, True, False]
    assert read_places(write("id,name\na,Joe\n"), options, need_coordinates=False)[
        "name"
    ].tolist() == ["Joe"]


def test_texts_and_their_account(write, options):
    path = write(
        "text,lat,lon,place_id\na,1,2,\nb,,,p\nc,0,0,q\nd,0,0,\ne,1,,\n ,1,2,\n,,,\n", "posts.csv"
    )
    (batch,) = read_texts(path, options)
    assert batch[["text", "place_id"]].to_numpy().tolist() == [["a", ""], ["b", "p"], ["c", "q"]]
    assert batch["lat"].isna().tolist() == [False, True, True]
    options.leave_out("texts", "outside every region", 1)
    assert describe_inputs(json.loads(json.dumps(options.summary()))).splitlines() == [
        "texts, posts.csv: 7 read, 2 used",
        "  1 left out: blank",
        "  1 left out: no text",
        "  1 left out: no coordinates",
        "  1 left out: at (0, 0)",
        "  1 left out: outside every region",
    ]


def test_visits_from_several_files(write, options):
    files = [
        write("user,venue_id,count\nb,p,2\na,q,0\n,p,1\n", "a.csv"),
        write("user_id place_id\na 7\na 7\n", "b.txt"),
    ]
    visits = read_visits([*files, write("user_id,place_id\nx,\n", "c.csv")], options)
    assert visits.iloc[:, :3].to_numpy().tolist() == [["b", "p", 2], ["a", "7", 1], ["a", "7", 1]]
    assert visits["place_id"].cat.categories.tolist() == ["7", "p"]
    assert visits["user_id"].cat.categories.dtype == TEXT
    options.leave_out("visits", "unknown place", 1)
    assert [(entry["read"], entry["used"]) for entry in options.summary()] == [
        (3, 1),
        (2, 2),
        (1, 0),
        (3, 2),
    ]
    with pytest.raises(InputError, match=r"row 2, column 'count': '-1' is negative"):
        read_visits(write("user_id,place_id,count\na,p,-1\n"), options)


def test_batches_of_visits_join_those_joined_before(options):
    def batch(*users):
        return next(visit_batches(pd.DataFrame({"user_id": users, "place_id": "p"}), options))

    joined = join_visits(
        [batch("c")[:0], join_visits([batch("c", "é"), batch("b", "c")]), batch("a", "b")]
    )
    assert joined["user_id"].tolist() == ["c", "é", "b", "c", "a", "b"]
    assert joined["user_id"].cat.categories.tolist() == ["a", "b", "c", "é"]
    assert list(joined) == ["user_id", "place_id", "count", "time", "utc"]
    assert join_visits([batch("c")[:0]]).empty


def test_friends_edges_and_ratings(write, options):
    assert read_friends(write("user_id,friend_id\na,b\nb,b\n"), options).to_numpy().tolist() == [
        ["a", "b"]
    ]
    edges = read_edges(write("origin,destination,trips\na,b,3\nb,b,\n", "taxi.csv"), options)
    assert edges.iloc[:, :4].to_numpy().tolist() == [["a", "b", 3, "taxi"], ["b", "b", 1, "taxi"]]
    ratings = read_ratings(write("id,category,level\n01,Food,3\n02,Food,\n"), options)
    assert ratings.to_numpy().tolist() == [["01", "Food", 3, ""]]


@pytest.mark.parametrize(
    ("body", "food"),
    [
        ('Food,"ice cream, pizza"\nNight,bar', ["ice cream", "pizza"]),
        ("Food,ice cream\nFood,pizza\nNight,bar", ["ice cream", "pizza"]),
        ("Food,sushi pizza\nNight,bar", ["sushi", "pizza"]),
    ],
)
def test_categories(write, options, body, food):
    assert read_categories(write("category,words\n" + body), options) == {
        "Food": food,
        "Night": ["bar"],
    }


def test_targets(write, options):
    targets = read_targets(
        write("region_id,x,y\n01,500,1000\n02,600,\n,1,1\n"), options, "y", ["x"]
    )
    expected = pd.DataFrame(
        {
            "id": ["01", "02"],
            "lat": np.nan,
            "lon": np.nan,
            "value": [1000, np.nan],
            "x": [500.0, 600],
        }
    )
    pd.testing.assert_frame_equal(targets, expected.astype({"id": TEXT}))
    assert read_targets(write("lat,lon,v\n1,2,3\n"), options, "v").to_numpy().tolist() == [
        ["", 1, 2, 3]
    ]


def test_points_keep_the_users_table(write, tmp_path, options):
    original, located = read_points(
        write("Id;Lat;Lon;zip;note\n1;1,50;2;007;'=x\n2;;;NA;\n"), options
    )
    assert original.to_numpy().tolist() == [
        ["1", "1,50", "2", "007", "=x"],
        ["2", "", "", "NA", ""],
    ]
    assert located["lat"].tolist() == pytest.approx([1.5, np.nan], nan_ok=True)
    frame = pd.DataFrame({"lat": [None, 1], "lon": [None, 2]}, index=[5, 3])
    assert list(map(len, read_points(frame, options))) == [2, 2]
    gpd.GeoDataFrame({"n": [7]}, geometry=gpd.points_from_xy([2], [1]), crs=4326).to_file(
        tmp_path / "p.gpkg"
    )
    assert read_points(tmp_path / "p.gpkg", options)[0].to_dict("records") == [
        {"n": 7, "geometry": "POINT (2 1)"}
    ]


@pytest.mark.parametrize(
    "given",
    [
        {"columns": {"plaices.name": "a"}},
        {"columns": {"places.nom": "a"}},
        {"timezone": "Europe"},
        {"crs": "x"},
    ],
)
def test_wrong_options(given):
    with pytest.raises(InputError, match=r"^--(map|timezone|crs)"):
        placelore.embed(places="places.csv", **given)


def test_sources(write, tmp_path):
    b, a, shape = write("x", "b.csv"), write("x", "a.csv"), write("x", "c.shp")
    table = write("x", "c.dbf")
    for name in ("SOURCE.txt", ".hidden.csv", "~$lock.xlsx"):
        write("x", name)
    assert sources.expand(tmp_path) == sources.expand([f"{tmp_path}/[abc].*", b]) == [a, b, shape]
    assert sources.paths(None, shape, pd.DataFrame()) == [shape, table]
    with pytest.raises(InputError, match="Did you mean 'a"):
        sources.expand(tmp_path / "a.cvs")


def test_digest_follows_the_content(write):
    assert (
        sources.digest(write("x", "a.csv"))
        == sources.digest(write("x", "b.csv"))
        != sources.digest(write("y"))
    )
    frame = pd.DataFrame(
        {"a": [1, 2], "b": [["x"], {"y": 1}], "c": pd.period_range("2024", periods=2, freq="D")}
    )
    assert (
        sources.digest(frame)
        == sources.digest(frame.copy())
        != sources.digest(frame.assign(a=[1, 3]))
    )


def trips(source, options):
    return (
        pd.concat(read_trips(source, options))
        .drop(columns=["time", "utc", "user_id"])
        .fillna(-1)
        .to_numpy()
        .tolist()
    )


BY_ID, BY_POSITION = [["7", -1, -1, "9", -1, -1, 1]], [["", 1, 2, "", 3, 4, 1]]


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("origin,destination,time", "7,9,{}", BY_ID),
        (
            "tpep_pickup_datetime,tpep_dropoff_datetime,passenger_count,PULocationID,DOLocationID",
            "{},x,4,7,9",
            BY_ID,
        ),
        (
            "pickup_datetime,pickup_longitude,pickup_latitude,dropoff_longitude,dropoff_latitude",
            "{},2,1,4,3",
            BY_POSITION,
        ),
        (
            "started_at,start_station_id,end_station_id,start_lat,start_lng,end_lat,end_lng",
            "{},7,9,1,2,3,4",
            BY_POSITION,
        ),
        (
            "starttime,start station latitude,start station longitude,end station latitude,"
            "end station longitude",
            "{},1,2,3,4",
            BY_POSITION,
        ),
        (
            "start_time,from_station_id,from_station_name,to_station_id,to_station_name",
            "{},7,a,9,b",
            BY_ID,
        ),
        (
            "Trip Start Timestamp,Pickup Census Tract,Dropoff Census Tract,"
            "Pickup Community Area,Dropoff Community Area",
            "01/02/2024 06:30:00 PM,,,7,9",
            BY_ID,
        ),
    ],
    ids=[
        "plain",
        "NYC taxis",
        "older NYC taxis",
        "Citi Bike",
        "older Citi Bike",
        "older Divvy",
        "Chicago taxis",
    ],
)
def test_published_trips(write, options, header, row, expected):
    path = write(f"{header}\n{row.format('2024-01-02 18:30:00')}\n")
    assert trips(path, options) == expected
    assert next(read_trips(path, options))["time"].tolist() == [pd.Timestamp("2024-01-02 18:30")]


def test_commutes_run_from_home_to_work(write, options):
    path = write("w_geocode,h_geocode,S000,SA01,createdate\n09,07,5,2,20230101\n09,,1,1,20230101\n")
    assert trips(path, options) == [["07", -1, -1, "09", -1, -1, 5]]
    assert options.reports[0].left_out == {"no origin": 1}


def test_a_few_trips_off_the_globe_are_left_out(options):
    frame = pd.DataFrame({"o_lat": [404.0] + [1] * 2000, "o_lon": 2, "d_lat": 3, "d_lon": 4})
    assert len(trips(frame, options)) == 2000
    with pytest.raises(InputError, match="latitude 404"):
        trips(frame[:5], options)


@pytest.mark.parametrize(("column", "order"), [("rank", "pq"), ("score", "qp")])
def test_lists(write, options, column, order):
    lists = read_lists(
        write(f"user_id,place_id,{column}\nb,p,0\na,p,3\na,q,7\na,q,6\na,r,\n"), options
    )
    assert lists.to_numpy().tolist() == [["a", order[0], 1], ["a", order[1], 2], ["b", "p", 1]]


def test_details_of_places(write, options):
    path = write(
        "id,lat,lon,recommend,closed,opening_hours\na,1,2,TRUE,,24/7\nb,1,2,no,2020-01-31,\n"
        "c,1,2,,0,\n"
    )
    details = read_places(path, options, details=True).fillna(-1).iloc[:, 6:].to_numpy().tolist()
    assert details == [[1, -1, "24/7"], [0, True, ""], [-1, False, ""]]
    assert (
        len(
            read_places(
                write("lat,lon,business_status\n1,2,Active\n1,3,Out of business\n"), options
            )
        )
        == 1
    )
    with pytest.raises(InputError, match=r"'Mondays' is not true or false.*--map places\.closed="):
        read_places(write("lat,lon,closed\n1,2,Mondays\n"), options)


def test_two_columns_of_authors_are_no_error(write, options):
    (texts,) = read_texts(write("text,place_id,user,author\na,p,u,v\n"), options)
    assert texts["user_id"].tolist() == ["u"]
    (texts,) = read_texts(
        pd.DataFrame({"text": "a", "place_id": "p", "author": [b"\xff", b"\xfe"]}), options
    )
    assert texts["user_id"].is_unique


def test_trips_with_dates_alone_get_no_hour(options):
    (batch,) = read_trips(
        pd.DataFrame({"origin": 1, "destination": 2, "date": ["2024-01-31"] * 3}), options
    )
    assert batch["time"].isna().all()
