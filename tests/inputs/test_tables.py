"""What each reader gives, and the report of the run."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from placelore.errors import InputError
from placelore.inputs import sources
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe as describe_inputs
from placelore.inputs.tables.categories import read_categories
from placelore.inputs.tables.edges import read_edges
from placelore.inputs.tables.friends import read_friends
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.points import read_points
from placelore.inputs.tables.ratings import read_ratings
from placelore.inputs.tables.targets import read_targets
from placelore.inputs.tables.texts import read_texts
from placelore.inputs.tables.visits import join_visits, read_visits, visit_batches


def test_several_categories_in_a_cell(options):
    cells = ["Bar|Pub", "Bar; Pub", "Bar, Pub, Bar", '["Bar", "Pub"]', "['Bar' 'Pub']", ["Bar", "Pub"], None, "NULL"]
    places = read_places(pd.DataFrame({"lat": 1, "lon": 2, "category": cells}), options)
    assert places["category"].tolist() == ["Bar|Pub"] * 6 + ["", ""]


def test_rows_of_one_place_are_pooled(write, options):
    places = read_places(write("id,lat,lon,category,name\na,1,2,Pub,\nb,3,4,,\na,1,2,Bar,Joe\n"), options)
    assert places.to_numpy().tolist() == [["a", 1, 2, "Joe", "Bar|Pub", ""], ["b", 3, 4, "", "", ""]]
    assert (places.dtypes == ["str", float, float, "str", "str", "str"]).all()
    assert options.reports[0].left_out == {"repeats a place": 1}


def test_one_id_in_two_places_is_refused(write, options):
    with pytest.raises(InputError, match=r"b\.csv, row 2: the id '1' .*a\.csv, row 2"):
        read_places([write("id,lat,lon\n1,1,2\n", "a.csv"), write("id,lat,lon\n1,3,4\n", "b.csv")], options)


def test_made_ids_follow_the_place_and_not_the_row(options):
    first = read_places(pd.DataFrame({"lat": [1, 1, 2], "lon": 5}), options)["place_id"]
    later = read_places(pd.DataFrame({"lat": [3, 2], "lon": 5}), options)["place_id"]
    assert first.is_unique
    assert later[1] == first[2]
    assert later[0] not in set(first)


def test_guides_keep_places_without_coordinates(write, options):
    places = read_places(write("id,lat,lon\na,0,0\nb,,\nc,1,2\n"), options, need_coordinates=False)
    assert places["lat"].isna().tolist() == [True, True, False]
    assert read_places(write("id,name\na,Joe\n"), options, need_coordinates=False)["name"].tolist() == ["Joe"]


def test_texts_and_their_account(write, options):
    path = write("text,lat,lon,place_id\na,1,2,\nb,,,p\nc,0,0,q\nd,0,0,\ne,1,,\n ,1,2,\n,,,\n", "posts.csv")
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
    assert visits["user_id"].cat.categories.dtype == "str"
    options.leave_out("visits", "unknown place", 1)
    assert [(entry["read"], entry["used"]) for entry in options.summary()] == [(3, 1), (2, 2), (1, 0), (3, 2)]
    with pytest.raises(InputError, match=r"row 2, column 'count': '-1' is negative"):
        read_visits(write("user_id,place_id,count\na,p,-1\n"), options)


def test_batches_of_visits_join_those_joined_before(options):
    def batch(*users):
        return next(visit_batches(pd.DataFrame({"user_id": users, "place_id": "p"}), options))

    joined = join_visits([batch("c")[:0], join_visits([batch("c", "é"), batch("b", "c")]), batch("a", "b")])
    assert joined["user_id"].tolist() == ["c", "é", "b", "c", "a", "b"]
    assert joined["user_id"].cat.categories.tolist() == ["a", "b", "c", "é"]
    assert list(joined) == ["user_id", "place_id", "count", "time", "utc"]
    assert join_visits([batch("c")[:0]]).empty


def test_friends_edges_and_ratings(write, options):
    assert read_friends(write("user_id,friend_id\na,b\nb,b\n"), options).to_numpy().tolist() == [["a", "b"]]
    edges = read_edges(write("origin,destination,trips\na,b,3\nb,b,\n", "taxi.csv"), options)
    assert edges.to_numpy().tolist() == [["a", "b", 3, "taxi"], ["b", "b", 1, "taxi"]]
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
    assert read_categories(write("category,words\n" + body), options) == {"Food": food, "Night": ["bar"]}


def test_targets(write, options):
    targets = read_targets(write("region_id,x,y\n01,500,1000\n02,600,\n,1,1\n"), options, "y", ["x"])
    expected = pd.DataFrame(
        {"id": ["01", "02"], "lat": np.nan, "lon": np.nan, "value": [1000, np.nan], "x": [500.0, 600]}
    )
    pd.testing.assert_frame_equal(targets, expected)
    assert read_targets(write("lat,lon,v\n1,2,3\n"), options, "v").to_numpy().tolist() == [["", 1, 2, 3]]


def test_points_keep_the_users_table(write, tmp_path, options):
    original, located = read_points(write("Id;Lat;Lon;zip;note\n1;1,50;2;007;'=x\n2;;;NA;\n"), options)
    assert original.to_numpy().tolist() == [["1", "1,50", "2", "007", "=x"], ["2", "", "", "NA", ""]]
    assert located["lat"].tolist() == pytest.approx([1.5, np.nan], nan_ok=True)
    frame = pd.DataFrame({"lat": [None, 1], "lon": [None, 2]}, index=[5, 3])
    assert list(map(len, read_points(frame, options))) == [2, 2]
    gpd.GeoDataFrame({"n": [7]}, geometry=gpd.points_from_xy([2], [1]), crs=4326).to_file(tmp_path / "p.gpkg")
    assert read_points(tmp_path / "p.gpkg", options)[0].to_dict("records") == [{"n": 7, "geometry": "POINT (2 1)"}]


@pytest.mark.parametrize(
    "given",
    [{"columns": {"plaices.name": "a"}}, {"columns": {"places.nom": "a"}}, {"timezone": "Europe"}, {"crs": "x"}],
)
def test_wrong_options(given):
    with pytest.raises(InputError, match=r"^--(map|timezone|crs)"):
        ReadOptions(**given)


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
    assert sources.digest(write("x", "a.csv")) == sources.digest(write("x", "b.csv")) != sources.digest(write("y"))
    frame = pd.DataFrame({"a": [1, 2], "b": [["x"], {"y": 1}], "c": pd.period_range("2024", periods=2, freq="D")})
    assert sources.digest(frame) == sources.digest(frame.copy()) != sources.digest(frame.assign(a=[1, 3]))
