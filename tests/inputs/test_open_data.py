"""OpenStreetMap, Overture and Foursquare."""

import geopandas as gpd
import pandas as pd
import pytest

from placelore.errors import InputError
from placelore.inputs.publishers.osm_tags import describe
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.regions import read_regions
from placelore.spatial import grid

WORDS = ["place_id", "name", "category", "description"]
EXTRACT = """<?xml version="1.0" encoding="UTF-8"?>
<osm version="0.6">
<node id="1" lat="60" lon="24"/><node id="2" lat="60" lon="25"/><node id="3" lat="61" lon="25"/>
<node id="4" lat="60.2" lon="24.8"><tag k="amenity" v="restaurant"/>
  <tag k="cuisine" v="thai;sea_food"/>
  <tag k="name" v="Töölö"/><tag k="phone" v="+358 9 1234567"/>
  <tag k="website" v="https://example.org"/></node>
<node id="5" lat="60.2" lon="24.9"><tag k="amenity" v="bench"/></node>
<way id="4"><nd ref="1"/><nd ref="2"/><nd ref="3"/><nd ref="1"/><tag k="tourism" v="museum"/></way>
<way id="6"><nd ref="1"/><nd ref="2"/><nd ref="3"/><nd ref="1"/></way>
<relation id="7"><member type="way" ref="6" role="outer"/><tag k="type" v="boundary"/>
  <tag k="boundary" v="administrative"/><tag k="admin_level" v="10"/>
  <tag k="name" v="Kamppi"/></relation>
</osm>"""


def test_an_extract(write, options):
    path = write(EXTRACT, "city.osm")
    places = read_places(path, options)
    assert places[WORDS].to_numpy().tolist() == [
        ["n4", "Töölö", "restaurant", "thai, sea food"],
        ["w4", "", "museum", ""],
    ]
    assert (options.reports[0].read, options.reports[0].used) == (4, 2)
    regions = read_regions(path, options)
    assert (regions["id"].tolist(), regions["geometry"][0].area) == (["city/Kamppi"], 0.5)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"railway": "station", "public_transport": "station"}, ("", "railway station", "train")),
        ({"railway": "station", "station": "subway"}, ("", "subway station", "metro")),
        (
            {"shop": "books;bakery", "name": "Kirja", "name:en": "Book"},
            ("Kirja", "books shop|bakery", "shop, Book"),
        ),
        ({"amenity": "pub", "building": "church"}, ("", "pub", "")),
        (
            {"amenity": "taxi", "name": "Cab +358 9 1234567 www.example.org a@example.org"},
            ("Cab", "taxi stand", ""),
        ),
        ({"shop": "vacant"}, None),
        ({"amenity": "waste_basket"}, None),
        ({"amenity": "parking"}, None),
        ({"highway": "street_lamp"}, None),
        ({"building": "yes", "name": "Number 5"}, None),
    ],
)
def test_tags_become_words(tags, expected):
    assert describe(tags) == expected


def test_helsinki(shared_data, options, write):
    path = shared_data / "osm/Helsinki.osm.pbf"
    places = read_places(path, options)
    assert {"railway station", "museum", "university"} <= set(places["category"])
    assert not places["category"].str.contains("bench|waste|lamp").any()
    assert grid.choose_resolution(places["lat"], places["lon"]) == 10
    with pytest.raises(InputError, match="no whole, named administrative area"):
        read_regions(path, options)
    with pytest.raises(InputError, match=r"cut\.osm\.pbf"):
        read_places(write(path.read_bytes()[:400_000], "cut.osm.pbf"), options)


@pytest.mark.parametrize("form", ["parquet", "frame", "geojson"])
@pytest.mark.parametrize(
    ("kinds", "description"),
    [
        ({"categories": {"primary": "pizza_restaurant", "alternate": ["bar"]}}, "Chain"),
        (
            {
                "taxonomy": {
                    "primary": "pizza_restaurant",
                    "hierarchy": ["food", "pizza_restaurant"],
                    "alternates": ["bar"],
                }
            },
            "food, Chain",
        ),
    ],
)
def test_overture(tmp_path, options, kinds, description, form):
    place = {
        "id": "a",
        "names": {"primary": "Joe's"},
        "brand": {"names": {"primary": "Chain"}},
        "type": "place",
        **kinds,
    }
    place |= {"operating_status": "open", "confidence": 0.9, "phones": ["+1 212 555 0100"]}
    rows = [place, {**place, "id": "b", "operating_status": "permanently_closed"}, {"id": "c"}]
    frame = gpd.GeoDataFrame(rows, geometry=gpd.points_from_xy([2] * 3, [1] * 3), crs=4326)
    frame.to_parquet(source := tmp_path / "places.parquet")
    if form == "frame":
        source = gpd.read_parquet(source)
    elif form == "geojson":
        (source := tmp_path / "places.geojson").write_text(frame.to_json(drop_id=True))
    places = read_places(source, options)
    assert places[WORDS].to_numpy().tolist() == [
        ["a", "Joe's", "pizza restaurant|bar", description],
        ["c", "", "", ""],
    ]
    assert places["lat"].tolist() == [1, 1]
    assert (options.reports[0].read, options.reports[0].left_out) == (3, {"closed": 1})


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_foursquare(tmp_path, options, form):
    labels = ["Dining and Drinking > Cafe, Coffee, and Tea House"]
    place = {
        "fsq_place_id": "a",
        "name": "Joe's",
        "latitude": 1.0,
        "longitude": 2.0,
        "fsq_category_labels": labels,
    }
    frame = pd.DataFrame([place, {**place, "fsq_place_id": "b", "date_closed": "2020-01-01"}])
    getattr(frame, f"to_{form}")(tmp_path / f"places.{form}")
    expected = [["a", "Joe's", "Cafe, Coffee, and Tea House", "Dining and Drinking"]]
    assert read_places(tmp_path / f"places.{form}", options)[WORDS].to_numpy().tolist() == expected
