"""OpenStreetMap gives the same places however it was fetched and saved."""

import bz2
import gzip
import json

import osmium
import pytest

from placelore.errors import InputError
from placelore.inputs.formats import osm
from placelore.inputs.options import ReadOptions
from placelore.inputs.publishers.osm_tags import describe, prominence
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.regions import read_regions

CORNERS = {1: (0, 0), 2: (0, 2), 3: (2, 2), 4: (2, 0)}
RING = [1, 2, 3, 4, 1]
CAFE, BENCH = {"amenity": "fast_food", "name": "Bun"}, {"amenity": "bench"}
CLUB, PARK = {"club": "go", "name": "Stones"}, {"leisure": "park", "type": "multipolygon"}
PLACES = [
    ["n7", "Bun", "fast food restaurant", 1, 1],
    ["w7", "Stones", "go club", 1, 1],
    ["r9", "", "park", 1, 1],
]


def xml(generator="x", order="nwr", out="", sign=""):
    def tags(given):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in given.items())

    def at(node):
        return 'lat="{}" lon="{}"'.format(*CORNERS[node])

    ring = "".join(f'<nd ref="{sign}{n}" {at(n) * (out == "geom")}/>' for n in RING)
    centre = '<center lat="1" lon="1"/>' * (out == "center")
    parts = {
        "n": "".join(f'<node id="{sign}{n}" {at(n)}/>' for n in CORNERS if not out)
        + f'<node id="7" lat="1" lon="1">{tags(CAFE)}</node><node id="8" lat="1" lon="1">'
        f"{tags(BENCH)}</node>",
        "w": f'<way id="7">{centre}{ring}{tags(CLUB)}</way>'
        + f'<way id="8">{ring}</way>' * (not out),
        "r": f'<relation id="9">{centre}<member type="way" ref="8" role="outer">'
        f"{ring * (out == 'geom')}</member>"
        f"{tags(PARK)}</relation>",
    }
    elements = "".join(map(parts.get, order))
    return f'<?xml version="1.0"?>\n<osm version="0.6" generator="{generator}">{elements}</osm>'


def overpass(remark="", member=(), **way):
    nodes = [
        {"type": "node", "id": n, "lat": 1, "lon": 1, "tags": tags}
        for n, tags in ((7, CAFE), (8, BENCH))
    ]
    members = [{"type": "way", "ref": 8, **dict(member)}]
    areas = [{"type": "way", "id": 7, "nodes": RING, "tags": CLUB, **way}]
    areas.append(
        {"type": "relation", "id": 9, "members": members, "tags": PARK, **({} if member else way)}
    )
    return json.dumps({"version": 0.6, "elements": nodes + areas, "remark": remark}, indent=1)


def table(header, *kinds, separator=","):
    tags = ["Bun,fast_food,,", ",bench,,", "Stones,,go,", ",,,park"]
    rows = [f"{kind},1,1,{cells},x" for kind, cells in zip(kinds, tags, strict=True)]
    return "\n".join([f"{header},name,amenity,club,leisure,closed", *rows]).replace(",", separator)


def features(properties):
    named = zip(["node/7", "node/8", "way/7", "relation/9"], [CAFE, BENCH, CLUB, PARK], strict=True)
    point = {"type": "Point", "coordinates": [1, 1]}
    rows = [
        {"type": "Feature", "id": i, "properties": properties(i, tags), "geometry": point}
        for i, tags in named
    ]
    return json.dumps({"type": "FeatureCollection", "features": rows})


KINDS = ("node,7", "node,8", "way,7", "relation,9")
GEOMETRY = {"geometry": [{"lat": CORNERS[n][0], "lon": CORNERS[n][1]} for n in RING]}
SAVED = {
    "sorted.osm": xml(),
    "named.xml": xml(),
    "unsorted.osm": xml(order="rwn"),
    "josm.osm": xml("JOSM", sign="-").replace(
        "</osm>",
        '<node id="5" action="delete" lat="1" lon="1"><tag k="shop" v="tea"/></node></osm>',
    ),
    "api.osm": xml().replace(
        "</osm>",
        '<node id="5" visible="false" lat="1" lon="1"><tag k="shop" v="tea"/></node></osm>',
    ),
    "packed.osm.gz": gzip.compress(xml().encode()),
    "packed.osm.bz2": bz2.compress(xml().encode()),
    "overpass.osm": xml("Overpass API", "rwn"),
    "center.xml": xml("Overpass API", out="center"),
    "geom.osm": xml("Overpass API", out="geom"),
    "center.json": overpass(center={"lat": 1, "lon": 1}),
    "bounds.json": overpass(bounds={"minlat": 0, "minlon": 0, "maxlat": 2, "maxlon": 2}),
    "geom.json": overpass(member=GEOMETRY, **GEOMETRY),
    "overpass.tsv": table("@type,@id,@lat,@lon", *KINDS, separator="\t"),
    "osmnx.csv": table("element,id,lat,lon", *KINDS),
    "osmnx-1.csv": table("element_type,osmid,lat,lon", *KINDS),
    "quickosm.csv": table("full_id,osm_id,Y,X", "n7,7", "n8,8", "w7,7", "r9,9"),
    "normalized.csv": "type,id,lat,lon,center.lat,center.lon,tags.name,tags.amenity,tags.club,"
    "tags.leisure\n"
    "node,7,1,1,,,Bun,fast_food,,\nnode,8,1,1,,,,bench,,\nway,7,,,1,1,Stones,,go,\n"
    "relation,9,,,1,1,,,,park\n",
    "turbo.geojson": features(lambda i, tags: {"@id": i, **tags}),
    "tags.geojson": features(lambda i, tags: {"feature_id": i, "tags": tags}),
    "hstore.geojson": features(
        lambda i, tags: {"other_tags": ",".join(f'"{k}"=>"{v}"' for k, v in tags.items())}
    ),
}


def places(path, options):
    return (
        read_places(path, options)[["place_id", "name", "category", "lat", "lon"]]
        .to_numpy()
        .tolist()
    )


@pytest.mark.parametrize("name", SAVED)
def test_every_form_gives_the_same_places(write, options, name):
    assert sorted(places(write(SAVED[name], name), options)) == sorted(PLACES)
    (report,) = options.reports
    assert (report.read, report.used) == (4, 3)
    assert osm.CREDIT in report.notes[0]


def test_pbf(write, tmp_path, options):
    with osmium.SimpleWriter(tmp_path / "a.osm.pbf") as writer:
        for element in osmium.FileProcessor(write(xml(), "a.osm")):
            writer.add(element)
    assert places(tmp_path / "a.osm.pbf", options) == PLACES


def test_an_elements_type_is_no_category(write, options):
    path = write("@type\t@id\t@lat\t@lon\tname\nway\t7\t1\t2\tBun\n", "a.tsv")
    assert places(path, options) == [["w7", "Bun", "", 1, 2]]


def test_a_category_column_of_the_users_choice_keeps_every_row(write):
    found = places(write(SAVED["osmnx.csv"]), ReadOptions({"places.category": "amenity"}))
    assert [place[2] for place in found] == ["fast_food", "bench", "", ""]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (xml()[:-40], "a.osm"),
        (xml("JOSM")[:-40], "a.osm"),
        (overpass("runtime error: Query timed out"), "a.json"),
    ],
    ids=["extract", "document", "timeout"],
)
def test_an_answer_that_was_cut_short(write, options, content, name):
    with pytest.raises(InputError, match="cut short"):
        places(write(content, name), options)


def test_an_area_that_the_extract_cuts(write, options):
    cut = xml().replace('<node id="4" lat="2" lon="0"/>', "")
    assert [place[0] for place in places(write(cut, "a.osm"), options)] == ["n7", "w7", "r9"]
    elements = osm.Extract(write(cut, "a.osm")).contents().elements
    (way,) = elements.take(elements.is_way).shapes()
    assert list(way.coords) == [(0, 0), (2, 0), (2, 2)]
    border = '<tag k="boundary" v="administrative"/><tag k="name" v="Ward"/></relation>'
    assert (
        read_regions(write(xml().replace("</relation>", border), "a.osm"), options)["geometry"][
            0
        ].area
        == 4
    )
    with pytest.raises(InputError, match="no whole, named"):
        read_regions(write(cut.replace("</relation>", border), "a.osm"), options)


@pytest.mark.parametrize(
    ("tags", "category"),
    [
        ({"office": "construction_company"}, "construction company office"),
        ({"shop": "construction"}, None),
        ({"building": "hotel", "disused:tourism": "hotel"}, None),
        ({"building": "hotel", "abandoned:tourism": "hotel", "amenity": "bar"}, "bar"),
        ({"tourism": "hotel", "abandoned": "yes"}, None),
    ],
)
def test_what_has_ended(tags, category):
    assert (describe(tags) or [None, None])[1] == category


def test_a_landmark_outranks_a_chains_branch():
    branch = {"amenity": "cafe", "brand:wikidata": "Q1", "name:en": "Cups"}
    museum = {"tourism": "museum", "name": "Mint"}
    assert 0 == prominence(branch) < prominence(museum) < prominence({**museum, "wikidata": "Q2"})
