"""``download``, from end to end, against a mirror of Geofabrik's layout on loopback."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import osmium
import pytest
import shapely

import placelore
from placelore.downloading import fetching, gazetteer, geofabrik
from placelore.errors import InputError
from placelore.spatial.shapes import circle

LATEST = "/europe/koeln-latest.osm.pbf"
DATED = "/files/koeln-260101.osm.pbf"


def feature(name, box, **properties):
    urls = {"pbf": f"{geofabrik.HOME}europe/{name.rpartition('/')[2]}-latest.osm.pbf"}
    return {
        "type": "Feature",
        "properties": {"id": name, "name": name, "urls": urls, **properties},
        "geometry": shapely.geometry.mapping(shapely.box(*box)),
    }


# Aachen is at 50.776, 6.083. Here Germany ends a kilometre west of its centre.
INDEX = [
    feature("europe", (-20, 35, 40, 70)),
    feature("germany", (6.07, 47, 15, 55), **{"iso3166-1:alpha2": ["DE"]}),
    feature("de/koeln", (6.07, 50.3, 7.8, 51.3), parent="germany"),
    feature("limburg", (5.5, 50.7, 6.09, 51.7), **{"iso3166-2": ["NL-LI"]}),
    feature("old-town", (6.075, 50.77, 6.09, 50.78)),
]


def region_pbf(path, border=True):
    """Aachen, with a café in it, one beyond its border, and one far away at the end of a road."""
    corners = [(6.0, 50.7), (6.2, 50.7), (6.2, 50.85), (6.0, 50.85)]
    cafes = {"Dom": (6.083, 50.776), "Near": (6.25, 50.78), "Far": (6.95, 50.94)}
    node, way, relation = (
        osmium.osm.mutable.Node,
        osmium.osm.mutable.Way,
        osmium.osm.mutable.Relation,
    )
    with osmium.SimpleWriter(path) as writer:
        for number, corner in enumerate([*corners, (6.084, 50.777), (6.9, 50.9), (7, 51)], 1):
            writer.add(node(id=number, location=corner))
        for number, (name, location) in enumerate(cafes.items(), 11):
            writer.add(node(id=number, location=location, tags={"amenity": "cafe", "name": name}))
        writer.add(way(id=1, nodes=[1, 2, 3, 4, 1]))
        writer.add(way(id=2, nodes=[5, 6], tags={"highway": "primary"}))
        writer.add(way(id=3, nodes=[6, 7], tags={"highway": "primary"}))
        if border:
            tags = {"type": "boundary", "boundary": "administrative", "name": "Aachen"}
            writer.add(relation(id=1, members=[("w", 1, "outer")], tags=tags))
        writer.add(relation(id=2, members=[("w", 2, ""), ("w", 3, "")], tags={"type": "route"}))
    return path.read_bytes()


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.ranges else 0
        server.requests.append((self.path, start))
        if server.down:
            return self.send_error(503)
        if self.path == LATEST:
            self.send_response(302)
            self.send_header("Location", DATED)
            return self.end_headers()
        if self.path not in server.files:
            return self.send_error(404)
        body = server.files[self.path][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        is_cut = self.path == DATED and server.cuts
        self.wfile.write(body[: server.cuts.pop(0)] if is_cut else body)

    def log_message(self, *arguments):
        pass


def publish(server, content):
    server.files[DATED] = content
    server.files[LATEST + ".md5"] = f"{hashlib.md5(content).hexdigest()}  koeln.osm.pbf\n".encode()


def starts(server):
    return [start for path, start in server.requests if path == DATED]


@pytest.fixture(scope="module", autouse=True)
def few_towns():
    """GeoNames is read once, and only the towns that these tests could meet are kept."""
    names = re.compile("Aachen|Palmas|Mosc|Paulo|Paris|Vancouver|Helsin|Nairobi")
    towns = [town for town in gazetteer._towns() if names.search(town["name"])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gazetteer, "_towns", lambda: towns)
        yield


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setattr(fetching.platformdirs, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    vars(server).update(requests=[], cuts=[], ranges=True, down=False)
    server.files = {"/index-v1.json": json.dumps({"features": INDEX}).encode()}
    publish(server, region_pbf(tmp_path / "region.osm.pbf"))
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.output = tmp_path / "city.osm.pbf"
    server.download = lambda: placelore.download("aachen", server.output, mirror=server.url)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def ids(path):
    return {f"{one.type_str()}{one.id}" for one in osmium.FileProcessor(path)}


def test_a_name_gives_the_city_and_its_surroundings(mirror, cli):
    _, _, said = cli("download", "Aix-la-Chapelle", "--mirror", mirror.url, "-o", mirror.output)
    assert "--within r1" in said and "de/koeln" in said
    # The road that leaves is whole. The route that it belongs to brings nothing more.
    nodes = {"n1", "n2", "n3", "n4", "n5", "n6", "n11", "n12"}
    assert ids(mirror.output) == nodes | {"w1", "w2", "r1", "r2"}
    atlas = placelore.embed(places=mirror.output, within="r1", quiet=True)
    assert set(atlas.places["name"]) == {"Dom", "Near"}


def test_without_a_border_the_city_is_sized_by_its_people(mirror, tmp_path, capsys):
    publish(mirror, region_pbf(tmp_path / "plain.osm.pbf", border=False))
    assert {"n11", "n12"} <= ids(mirror.download()) and "n13" not in ids(mirror.output)
    assert "8 km from its centre" in capsys.readouterr().err


def test_the_cache_serves_until_the_file_is_made_anew(mirror, tmp_path):
    mirror.download()
    mirror.download()
    mirror.down = True
    assert "n11" in ids(mirror.download()) and starts(mirror) == [0]
    mirror.down = False
    publish(mirror, region_pbf(tmp_path / "newer.osm.pbf", border=False))
    assert "r1" not in ids(mirror.download())
    assert len(list(tmp_path.glob("cache/**/*.osm.pbf"))) == 1


@pytest.mark.parametrize(("ranges", "expected"), [(True, [0, 100, 150]), (False, [0, 0, 0])])
def test_a_cut_connection_is_taken_up_again(mirror, ranges, expected):
    mirror.ranges = ranges
    mirror.cuts = [100, 50]
    assert "n11" in ids(mirror.download())
    assert starts(mirror) == expected


def test_a_later_run_goes_on_where_one_gave_up(mirror):
    mirror.cuts = [100, 0, 0, 0]
    with pytest.raises(InputError, match="same command goes on"):
        mirror.download()
    assert not mirror.output.exists()
    mirror.requests.clear()
    assert "n11" in ids(mirror.download()) and starts(mirror) == [100]


def test_a_wrong_checksum_keeps_nothing_and_harms_no_earlier_file(mirror, tmp_path):
    mirror.output.write_text("earlier")
    mirror.files[DATED] = mirror.files[DATED][:-1] + b"?"
    with pytest.raises(InputError, match="checksum"):
        mirror.download()
    assert mirror.output.read_text() == "earlier"
    assert [path.name for path in tmp_path.glob("cache/*/*/*")] == ["copy", "copy"]


def test_what_is_no_mirror_is_refused_without_showing_a_password(mirror, monkeypatch):
    mirror.url = mirror.url.replace("//", "//me:secret@")
    monkeypatch.setattr(fetching, "MAX_EXTRACT_BYTES", 100)
    with pytest.raises(InputError, match="larger than the limit") as refusal:
        mirror.download()
    assert "secret" not in str(refusal.value)
    mirror.files["/index-v1.json"] = b"<html>Sign in to our network</html>"
    with pytest.raises(InputError, match="not Geofabrik's index"):
        mirror.download()
    del mirror.files["/index-v1.json"]
    with pytest.raises(InputError, match="404"):
        mirror.download()


def test_without_a_known_border_the_extract_holds_all_of_the_core():
    city = gazetteer.find_city("Aachen")
    core = circle(city.lat, city.lon, 3000)
    plain = [feature("half", (6.08, 50, 7, 51)), feature("all", (5, 50, 7, 52)), INDEX[0]]
    extracts = geofabrik.read_index(json.dumps({"features": plain}).encode(), "http://127.0.0.1/")
    assert geofabrik.smallest_holding(extracts, city, core).id == "all"
    with pytest.raises(InputError, match="No extract"):
        geofabrik.smallest_holding(extracts, gazetteer.find_city("Nairobi"), core)


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("las palmas", "Las Palmas de Gran Canaria, Spain"),
        ("Москва", "Moscow, Russia"),
        ("SAO PAULO, br", "São Paulo, Brazil"),
        ("Paris, Tennessee", "Paris, Tennessee"),
    ],
)
def test_a_city_is_found_as_people_type_it(typed, found):
    assert str(gazetteer.find_city(typed)) == found


def test_a_shared_name_gets_a_list_whose_lines_can_be_typed():
    with pytest.raises(InputError, match="Several cities") as refusal:
        gazetteer.find_city("Vancouver")
    choices = [line.split('"')[1] for line in str(refusal.value).splitlines()[1:]]
    assert choices == ["Vancouver, Canada", "Vancouver, Washington"]
    assert gazetteer.find_city(choices[0]).country_code == "CA"
    with pytest.raises(InputError, match="Did you mean 'Helsinki'"):
        gazetteer.find_city("Helsinky City")
