"""Tables as their publishers give them."""

import json
import zipfile

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from placelore.errors import InputError
from placelore.guide.data.ingest import read_test_visits
from placelore.inputs.formats import nested
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing import census
from placelore.inputs.tables.attributes import attribute_tables
from placelore.inputs.tables.friends import read_friends
from placelore.inputs.tables.places import read_places, read_venues
from placelore.inputs.tables.points import read_points
from placelore.inputs.tables.regions import read_regions
from placelore.inputs.tables.targets import read_targets
from placelore.inputs.tables.texts import read_texts
from placelore.inputs.tables.visits import read_visits

PLACE = ["place_id", "name", "category", "lat", "lon"]


def places(source, options=None):
    return read_places(source, options or ReadOptions())[PLACE].to_numpy().tolist()


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        (
            "{'a': Kim's Deli, Inc, 'b': NULL, 'c': [x y, z]}",
            {"a": "Kim's Deli, Inc", "b": None, "c": ["x y", "z"]},
        ),
        (
            "{'a': \"Kim's\", 'b': array(['x', 'y'],\n  dtype=object)}",
            {"a": "Kim's", "b": ["x", "y"]},
        ),
        (r"['Men\'s, A > B', C > D]", ["Men's, A > B", "C > D"]),
        ("['x' 'y'\n 'z']", ["x", "y", "z"]),
        ("{shop=books, name:en=A, B}", {"shop": "books", "name:en": "A, B"}),
        ("[('shop', 'books')]", [["shop", "books"]]),
        ("{'at': {'lat': 1.5}, 'n': []}", {"at": {"lat": 1.5}, "n": []}),
        ('{x,"y z"}', ["x", "y z"]),
        ("(2:x,y)", ["x", "y"]),
        ("[old] bar [sic]", "[old] bar [sic]"),
        ("[" * 5000 + "]", "[" * 5000 + "]"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_printed_objects_and_lists(printed, value):
    assert nested.parse(printed) == value


OVERTURE = {
    "dotted": "id,geometry,type,names.primary,categories.primary,categories.alternate\n"
    "a,POINT (2 1),place,Kim's,tea_room,\"['cafe']\"\n",
    "laundered": "id,Y,X,names_primary,categories_primary,categories_alternate\n"
    "a,1,2,Kim's,tea_room,(1:cafe)\n",
    "json": 'id,geometry,name,categories\na,POINT (2 1),Kim\'s,"{""primary"":""tea_room"",'
    '""alternate"":[""cafe""]}"\n',
    "duckdb": "id,geometry,names,categories\n"
    "a,POINT (2 1),\"{'primary': Kim's, 'rules': NULL}\",\"{'primary': tea_room, 'alternate': "
    '[cafe]}"\n',
    "pandas": 'id,geometry,names,categories\na,POINT (2 1),"{\'primary\': ""Kim\'s""}",'
    "\"{'primary': 'tea_room', 'alternate': array(['cafe'], dtype=object)}\"\n",
}


@pytest.mark.parametrize("form", OVERTURE)
def test_overture_flattened_or_printed(write, form):
    assert places(write(OVERTURE[form])) == [["a", "Kim's", "tea room|cafe", 1, 2]]


def test_foursquare_flags(write, options):
    path = write(
        "fsq_place_id,name,latitude,longitude,date_closed,fsq_category_labels,unresolved_flags\n"
        "a,Togs,1,2,,\"['Retail > Women\\'s Store', Retail > Hat Shop]\",\n"
        "b,B,1,2,2020-05-05,[Retail],\nc,C,1,2,,[Retail],[closed]\n"
        "d,D,1,2,,[Retail],[doesnt_exist]\n"
        "e,E,1,2,,[Retail],[duplicate]\n"
    )
    assert places(path, options) == [["a", "Togs", "Women's Store|Hat Shop", 1, 2]]
    assert sorted(options.reports[0].left_out.values()) == [2, 2]
    assert read_places(path, options, details=True)["closed"].fillna(-1).tolist() == [-1, 1, 1]


YELP = {
    "id": "a",
    "name": "Vats",
    "is_closed": False,
    "categories": [{"alias": "bw", "title": "Beer, Wine"}, {"alias": "pubs", "title": "Pubs"}],
    "coordinates": {"latitude": 1, "longitude": 2},
}
PAGE = {
    "businesses": [YELP, {**YELP, "id": "b", "is_closed": True}],
    "region": {"center": YELP["coordinates"]},
}
GOOGLE = {
    "place_id": "a",
    "name": "Vats",
    "types": ["Beer, Wine", "Pubs", "point_of_interest", "establishment"],
    "geometry": {"viewport": {"northeast": {"lat": 5, "lng": 6}}, "location": {"lat": 1, "lng": 2}},
}
ANSWERS = {
    "line.jsonl": lines(YELP),
    "page.json": json.dumps(PAGE, indent=1),
    "pages.json": lines(PAGE, {"businesses": []}),
    "printed.csv": pd.DataFrame([YELP]).to_csv(),
    "normalized.csv": pd.json_normalize([YELP]).to_csv(),
    "google.json": json.dumps(
        {"results": [GOOGLE, {**GOOGLE, "place_id": "b", "business_status": "CLOSED_PERMANENTLY"}]}
    ),
    "google-new.json": json.dumps(
        {
            "places": [
                {
                    "id": "a",
                    "name": "places/a",
                    "displayName": {"text": "Vats"},
                    "types": GOOGLE["types"],
                    "location": YELP["coordinates"],
                }
            ]
        }
    ),
    "foursquare.json": json.dumps(
        [
            {
                "fsq_id": "a",
                "name": "Vats",
                "categories": [
                    {"id": 1, "name": "Beer, Wine", "icon": {"prefix": "x"}},
                    {"id": 2, "name": "Pubs"},
                ],
                "geocodes": {"roof": {"latitude": 5, "longitude": 6}, "main": YELP["coordinates"]},
            }
        ]
    ),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_answers_of_web_apis(write, name):
    assert places(write(ANSWERS[name], name)) == [["a", "Vats", "Beer, Wine|Pubs", 1, 2]]


def test_nested_parquet_frames_and_mapped_fields(tmp_path, write, options):
    pd.DataFrame([YELP]).to_parquet(tmp_path / "p.parquet")
    assert (
        places(tmp_path / "p.parquet")
        == places(pd.DataFrame([YELP]))
        == [["a", "Vats", "Beer, Wine|Pubs", 1, 2]]
    )
    path = write(lines({**YELP, "sign": {"en": "Tubs"}}), "p.jsonl")
    assert places(path, ReadOptions({"places.name": "sign.en"}))[0][1] == "Tubs"
    assert list(read_points(path, options)[0]) == [*YELP, "sign"]


@pytest.mark.parametrize("form", ["jsonl", "printed", "normalized"])
def test_tweets(write, options, form):
    tweet = {
        "text": "cut…",
        "user": {"id": 7, "name": "A", "description": "me"},
        "geo": None,
        "coordinates": None,
    }
    located = {
        **tweet,
        "geo": {"type": "Point", "coordinates": [1.5, 2.5]},
        "coordinates": {"type": "Point", "coordinates": [2.5, 1.5]},
    }
    tweets = [tweet, located, {**located, "extended_tweet": {"full_text": "whole"}}]
    frame = pd.json_normalize(tweets) if form == "normalized" else pd.DataFrame(tweets)
    (texts,) = read_texts(
        write(lines(*tweets), "t.jsonl") if form == "jsonl" else write(frame.to_csv()), options
    )
    assert texts[["text", "lat", "lon", "user_id"]].to_numpy().tolist() == [
        ["cut…", 1.5, 2.5, "7"],
        ["whole", 1.5, 2.5, "7"],
    ]


def test_html_is_no_part_of_a_text(options):
    written = {
        "Tea &amp; cake.<br/><b>Loud</b>&nbsp;bar": "Tea & cake. Loud bar",
        "&quot;Den&quot; isn&#39;t &amp;amp; &lt;br&gt;": '"Den" isn\'t &',
        '<a href="/x?a=1" download>menu</a><style>p {color: red}</style><!-- note -->': "menu",
        "<3 this, a <b and c> d, fish&notes; R&B": "<3 this, a <b and c> d, fish&notes; R&B",
    }
    frame = pd.DataFrame({"text": list(written), "description": list(written), "lat": 1, "lon": 2})
    for read in (
        next(read_texts(frame, options))["text"],
        read_places(frame, options)["description"],
    ):
        assert [" ".join(text.split()) for text in read] == list(written.values())


def test_yelps_dataset(write, options):
    business = {
        "business_id": "a",
        "latitude": 1,
        "longitude": 2,
        "is_open": 1,
        "attributes": {"WiFi": "free"},
    }
    path = write(lines(business, {**business, "business_id": "b", "is_open": 0}), "business.json")
    assert [place[0] for place in places(path, options)] == ["a"]
    assert options.reports[0].left_out == {"closed": 1}
    assert read_places(path, options, details=True)["closed"].tolist() == [False, True]
    reviews = write(
        lines({"user_id": "u", "business_id": "a", "stars": 1.0, "date": "2020-01-01"}),
        "review.json",
    )
    assert read_test_visits(reviews, (0, 1), options)["rating"].tolist() == [1]


@pytest.mark.parametrize("mapped", [{}, {"friends.friend_id": "friends"}])
@pytest.mark.parametrize(
    ("some", "none"), [("v, w, u", "None"), (["v", "w"], []), ("['v', 'w']", "[]")]
)
def test_friends_in_a_list(write, mapped, some, none):
    path = write(
        lines({"user_id": "x", "friends": none}, {"user_id": "u", "friends": some}), "user.json"
    )
    assert read_friends(path, ReadOptions(mapped)).to_numpy().tolist() == [["u", "v"], ["u", "w"]]


def test_a_check_in_file_gives_its_venues(write, options):
    rows = ["1,v,Bar,1.1,2", "1,v,Cafe,1,2", "2,v,Cafe,1,2", "3,v,Cafe,,", "3,w,Gym,3,4"]
    path = write("\n".join(["userId,venueId,venueCategory,latitude,longitude", *rows]))
    expected = [["v", "", "Cafe", 1, 2], ["w", "", "Gym", 3, 4]]
    assert places(path) == read_venues(path, options)[PLACE].to_numpy().tolist() == expected
    assert (options.reports[0].read, options.reports[0].used) == (5, 2)
    assert read_venues(write("user_id,place_id,name\n1,v,Ann\n"), options) is None


def test_recbole(write, options):
    inter = write(
        "user_id:token\titem_id:token\ttimestamp:float\tclick_times:float\n1\tv\t1340000000.0\t3\n",
        "a.inter",
    )
    assert read_visits(inter, options).iloc[0].tolist() == [
        "1",
        "v",
        3,
        pd.Timestamp("2012-06-18 06:13:20"),
        True,
    ]
    item = (
        "item_id:token\tvenue_category_id:token\tvenue_category_name:token\t"
        "latitude:float\tlongitude:float\n"
    )
    assert places(write(item + "v\t9\tGym\t1\t2\n", "a.item")) == [["v", "", "Gym", 1, 2]]


@pytest.mark.parametrize("above", ["", "# Who\tknows whom\n", "one\tother\n"])
@pytest.mark.parametrize("separator", "\t ,")
def test_columns_by_position(write, above, separator):
    path = write((above + "2\t1\n1\t2\n1\t3\n").replace("\t", separator), "edges.txt")
    ties = read_friends(path, ReadOptions({"friends.user_id": "1", "friends.friend_id": "2"}))
    assert ties.to_numpy().tolist() == [["2", "1"], ["1", "2"], ["1", "3"]]


def test_a_file_with_no_header(write, options):
    path = write(
        "0\t2010-06-01T02:00:00Z\t1\t2\tv\tBeer, Wine\n1\t2010-06-02T02:00:00Z\t1\t2\tw\tPub\n",
        "a.txt",
    )
    with pytest.raises(InputError, match=r"position.*--map visits\.user_id=1"):
        read_visits(path, options)
    mapped = ReadOptions(
        {"visits.user_id": "1", "visits.place_id": "5", "visits.lat": "3", "visits.lon": "4"}
    )
    assert (
        read_visits(path, mapped)["place_id"].tolist()
        == read_venues(path, mapped)["place_id"].tolist()
        == ["v", "w"]
    )


def test_numbers_that_are_names_stay_names(write):
    path = write(pd.DataFrame([["x", "u", "v"]]).to_csv(index=False))
    visits = read_visits(path, ReadOptions({"visits.user_id": "1", "visits.place_id": "2"}))
    assert visits.iloc[:, :2].to_numpy().tolist() == [["u", "v"]]
    assert read_targets(write("id,2,1\na,5,6\n"), ReadOptions(), "1")["value"].tolist() == [6]


CENSUS = {
    "api.json": '[["B01_001E","B01_001M","state","county","tract"],["2500","9","06","001",'
    '"000100"],\n'
    '["-666666666","-222222222","06","001","000200"],["250000",null,"06","001","000300"]]',
    "pandas.csv": "B01_001E,state,county,tract\n2500.0,6,1,100\n-999999999.0,6,1,200\n"
    "250000.0,6,1,300\n",
    "table.csv": "GEO_ID,NAME,B01_001E,B01_001M,\nGeography,Name,Estimate!!Total,Margin,\n"
    '1400000US06001000100,a,"2,500-",***,\n1400000US06001000200,b,(X),N,\n'
    '1400000US06001000300,c,"250,000+",**,\n',
}


@pytest.mark.parametrize("name", CENSUS)
def test_census(write, options, name):
    path = write(CENSUS[name], name)
    targets = read_targets(path, options, "B01_001E")
    table = next(attribute_tables(path, options, pd.notna))
    attributes = table.values([table.usual]).assign(id=table.ids(table.usual))
    assert list(attributes) == ["B01_001E", "id"]
    assert (
        targets["id"].tolist() == attributes["id"].tolist() == [f"06001000{n}00" for n in (1, 2, 3)]
    )
    assert (
        targets["value"].fillna(-1).tolist()
        == attributes["B01_001E"].fillna(-1).tolist()
        == [2500, -1, 250000]
    )


def test_census_ids_nest():
    ids = pd.Series(["060010001001005", "60010001001005", "6001000100", "060019999991005", "x"])
    assert census.enclosing(ids, {"06001000100"}).tolist() == ["06001000100"] * 3 + [
        "060019999991005",
        "x",
    ]


def test_gtfs_in_its_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "feed.zip", "w") as archive:
        archive.writestr("agency.txt", "agency_id,agency_name\n1,Buses\n")
        archive.writestr(
            "stops.txt",
            "stop_id,stop_name,stop_lat,stop_lon,location_type\ns,Quay,1,2,0\nt,Stairs,1,2,2\n",
        )
    assert places(tmp_path / "feed.zip") == [["s", "Quay", "transit stop", 1, 2]]


def test_safegraph(write):
    header = "placekey,parent_placekey,location_name,top_category,sub_category,latitude,longitude\n"
    path = write(
        header + 'a@b,,Vats,Stores,"Beer, Wine",1,2\n' + header + "c@d,,Buds,Florists,,1,2\n"
    )
    assert places(path) == [["a@b", "Vats", "Beer, Wine", 1, 2], ["c@d", "Buds", "Florists", 1, 2]]


def test_tables_in_a_zip(tmp_path, options):
    with zipfile.ZipFile(tmp_path / "p.csv.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/1.csv", "id,lat,lon\na,1,2\n")
        archive.writestr("data/2.csv", "id,lat,lon\nb,1,2\n")
        archive.writestr("__MACOSX/data/._1.csv", b"\0\5")
        archive.writestr("README.txt", "lat,lon\nare in degrees")
    assert [place[0] for place in places(tmp_path / "p.csv.zip", options)] == ["a", "b"]
    assert options.reports[1].source == "p.csv.zip (data/2.csv)"


def test_kml_folders(write, options):
    def folder(name, shape=""):
        placemark = shape and f"<Placemark><name>{name}1</name>{shape}</Placemark>"
        return f"<Folder><name>{name}</name>{placemark}</Folder>"

    ring = "<LinearRing><coordinates>0,1,0 1,1,0 1,2,0 0,1,0</coordinates></LinearRing>"
    area, pin = (
        f"<Polygon><outerBoundaryIs>{ring}</outerBoundaryIs></Polygon>",
        "<Point><coordinates>2,1,0</coordinates></Point>",
    )
    folders = folder("a", area) + folder("b", area) + folder("pins", pin) + folder("none")
    path = write(
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>',
        "my.kml",
    )
    assert read_regions(path, options)["id"].tolist() == ["my.a/a1", "my.b/b1"]
    assert [(report.read, report.used, report.notes) for report in options.reports] == [
        (2, 1, ["ids from Name"]),  # A height of 0 is nothing to mend.
        (1, 1, ["ids from Name"]),
    ]
    assert [place[1] for place in places(path)] == ["pins1"]


@pytest.mark.parametrize(
    "shape",
    [shapely.Point(2, 1), shapely.box(1, 0, 3, 2), shapely.MultiPolygon([shapely.box(1, 0, 3, 2)])],
)
def test_geoarrow(tmp_path, shape):
    frame = gpd.GeoDataFrame({"id": ["a", "b"]}, geometry=[None, shape], crs=4326).to_crs(4087)
    frame.to_parquet(tmp_path / "p.parquet", geometry_encoding="geoarrow")
    assert places(tmp_path / "p.parquet") == [["b", "", "", pytest.approx(1), pytest.approx(2)]]


def test_geofabriks_points_of_interest(write):
    path = write(
        "osm_id,code,fclass,name,WKT\n1,2302,fast_food,Bun,POINT (2 1)\n2,2902,bench,,POINT (2 1)\n"
    )
    assert places(path) == [["1", "Bun", "fast food", 1, 2]]


def test_inside_airbnb(write, options):
    listings = write(
        "id,name,host_id,latitude,longitude,room_type\n5,Loft,9,1,2,Private room\n", "listings.csv"
    )
    assert places(listings) == [["5", "Loft", "Private room", 1, 2]]
    (texts,) = read_texts(
        write("listing_id,id,reviewer_id,reviewer_name,comments\n5,77,8,Al,Nice<br/>\n"), options
    )
    assert texts[["text", "place_id", "user_id"]].to_numpy().tolist() == [["Nice", "5", "8"]]
