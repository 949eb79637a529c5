"""The real server on loopback: its answers are the library's, and its refusals are plain."""

import random
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pandas as pd
import pytest
import shapely

from placelore import Atlas
from placelore.atlas.inference import with_site

httpx = pytest.importorskip("httpx")

DOCKS = "districts/old-docks"
OWN = {"Drinks": ["bar", "pub"], "Learning": ["college"]}


@pytest.fixture(scope="module")
def client(serving, atlas, town_guide):
    with (
        serving([atlas, town_guide]) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=60) as one,
    ):
        yield one


def assert_same(rows, table):
    assert rows, "an empty answer shows nothing"
    given = pd.DataFrame(rows)
    pd.testing.assert_frame_equal(
        given, table.reset_index(drop=True).astype(given.dtypes), atol=1e-6
    )


def results(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()["results"]


def test_queries_by_get_and_post(client, atlas, town_guide):
    guide, here = town_guide, (45.0, 7.0)
    for path, question, table in [
        ("/regions", {"layer": "blocks"}, atlas.regions.query("layer == 'blocks'")),
        (
            "/similar",
            {"id": DOCKS, "k": 3, "elsewhere": True},
            atlas.similar(DOCKS, 3, elsewhere=True),
        ),
        ("/similar", {"id": "jazz", "kind": "place"}, atlas.similar("jazz", kind="place")),
        ("/similar", {"at": "45.0,7.0", "radius_m": 900}, atlas.similar(at=here, radius_m=900)),
        ("/profile", {"id": [DOCKS, "ledger-row"]}, atlas.profile(DOCKS, "ledger-row")),
        ("/profile", {"id": DOCKS, "period": "22-4"}, atlas.profile(DOCKS, period="22-4")),
        (
            "/compare",
            {"first": DOCKS, "other_period": "night"},
            atlas.compare(DOCKS, other_period="night"),
        ),
        (
            "/search",
            {"text": "live jazz", "layer": "blocks"},
            atlas.search("live jazz", layer="blocks"),
        ),
        ("/access", {"category": "bar,park"}, atlas.access(["bar", "park"])),
        ("/clusters", {"k": 3}, atlas.clusters(3)),
        ("/sites", {"category": "bar", "k": 3}, atlas.sites("bar", 3, quiet=True)),
        ("/recommend", {"user": "u17", "explain": True}, guide.recommend("u17", explain=True)),
        (
            "/recommend",
            {"user": ["u1", "u2"], "category": "bar"},
            guide.recommend(["u1", "u2"], category="bar"),
        ),
        (
            "/recommend",
            {"visited": "p3,p8", "friends": "u1"},
            guide.recommend(visited=["p3", "p8"], friends="u1"),
        ),
        ("/recommend", {"near": [45, 7], "within_km": 2}, guide.recommend(near=here, within_km=2)),
        ("/recommend/regions", {"user": "u17", "k": 3}, guide.recommend_regions("u17", 3)),
        ("/tour", {"start": [45, 7], "end": "p88"}, guide.tour(start=here, end="p88")),
        ("/history", {"user": "u17"}, guide.history("u17")),
    ]:
        assert_same(results(client.get(path, params=question)), table)
        assert_same(results(client.post(path, json=question)), table)
    assert_same(
        results(client.post("/recommend", json={"user": "u17", "near": None})),
        guide.recommend("u17"),
    )
    own = client.post("/profile", json={"id": DOCKS, "categories": OWN})
    assert_same(results(own), atlas.profile(DOCKS, categories=OWN))


def test_vectors_pages_and_notes(client, atlas):
    [row] = results(client.get("/vectors", params={"id": "old-docks"}))
    assert row["id"] == DOCKS and row["vector"] == pytest.approx(
        atlas.vectors().loc[DOCKS].tolist(), abs=1e-6
    )
    page = client.get("/vectors", params={"kind": "place", "offset": 5, "limit": 2}).json()
    assert [row["id"] for row in page["results"]] == atlas.places["place_id"][5:7].tolist()
    assert page["total"] == len(atlas.places) and "offset=7" in page["notes"][0]
    assert "zzzz" in client.get("/search?text=jazz+zzzz").json()["notes"][0]
    best = results(client.get("/recommend?user=u1"))[0]["place_id"]
    without = client.get("/recommend", params={"user": "u1", "exclude": f"{best},gone"}).json()
    assert (
        best not in [row["place_id"] for row in without["results"]]
        and "1 of the places" in without["notes"][0]
    )


def test_a_polygon(client, atlas):
    site = shapely.box(6.995, 44.995, 7.005, 45.005)
    model, name = with_site(atlas.model, site)
    grown = Atlas(model)
    for geometry in (
        site.__geo_interface__,
        {"type": "Feature", "geometry": site.__geo_interface__},
    ):
        reply = client.post("/infer", json={"geometry": geometry, "layer": "districts"})
        assert_same(results(reply), grown.similar(name, layer="districts"))
    assert_same(reply.json()["profile"], grown.profile(name).drop(columns=["id", "name"]))
    assert reply.json()["site"]["features"] == pytest.approx(
        grown.vectors().loc[name].tolist(), abs=1e-6
    )
    assert len(results(client.get("/regions"))) == len(atlas.regions)


def test_tables_of_rows(client, atlas, town_dir, rents):
    points = [{"key": 2**62 + 1, "lat": 45.0, "lon": 7.0}, {"key": None, "lat": None, "lon": None}]
    first, second = results(client.post("/annotate", json={"points": points}))
    expected = atlas.annotate(pd.DataFrame(points[:1]), quiet=True).iloc[0].to_dict()
    assert first == expected and set(second.values()) == {None}

    targets = pd.read_csv(town_dir / "rents.csv").astype(object)
    rows = targets.where(targets.notna(), None).to_dict("records")
    reply = client.post("/predict", json={"targets": rows, "column": "rent"})
    assert_same(results(reply), rents)
    assert reply.json()["accuracy"] == rents.attrs["accuracy"]
    # GeoJSON has its own meaning for "features".
    mapped = client.post("/predict", json={"targets": rows, "column": "rent", "format": "geojson"})
    assert len(mapped.json()["features"]) == len(rents)
    assert mapped.json()["about"]["features"] == reply.json()["features"]

    candidates = atlas.regions[["id", "lat", "lon"]].head(5)
    reply = client.post(
        "/sites", json={"category": "bar", "candidates": candidates.to_dict("records")}
    )
    assert_same(results(reply), atlas.sites("bar", candidates=candidates, quiet=True))


def test_the_schema_gives_each_status_its_media_types(client):
    paths = client.get("/openapi.json").json()["paths"]
    for path, answers in {
        "/recommend/map": ["text/html"],
        "/compare": ["application/json"],
        "/recommend": ["application/json", "application/geo+json"],
    }.items():
        responses = paths[path]["get"]["responses"]
        media = {status: list(response["content"]) for status, response in responses.items()}
        refusals = {status: ["application/json"] for status in ("4XX", "500", "503")}
        assert media == {"200": answers, **refusals}
    assert all("4XX" in way["responses"] for ways in paths.values() for way in ways.values())
    assert client.get("/recommend/map?user=nobody").json().keys() == {"detail"}


@pytest.mark.parametrize(
    ("path", "question", "shape"),
    [
        ("/regions", {"offset": 2, "limit": 3}, "Polygon"),
        ("/similar", {"id": DOCKS}, "Polygon"),
        ("/similar", {"id": "jazz"}, None),
        ("/search", {"text": "jazz", "kind": "place"}, "Point"),
        ("/profile", {"id": DOCKS}, "Polygon"),
        ("/clusters", {"k": 3}, "Polygon"),
        ("/clusters", {"k": 3, "summary": True}, None),
        ("/access", {"category": "bar", "limit": 4}, "Polygon"),
        ("/sites", {"category": "bar", "k": 2}, "Polygon"),
        ("/infer", {"geometry": shapely.box(6.995, 44.995, 7, 45).__geo_interface__}, "Polygon"),
        ("/annotate", {"points": [{"lat": 45, "lon": 7}]}, "Point"),
        ("/recommend", {"user": "u17"}, "Point"),
        ("/recommend/regions", {"user": "u17"}, "Point"),
        ("/tour", {"start": "p3", "time": "2025-06-07 10:00"}, "Point"),
    ],
)
def test_an_answer_as_geojson_has_the_same_rows_with_their_shapes(client, path, question, shape):
    plain = client.post(path, json=question).json()
    reply = client.post(path, json=question | {"format": "geojson"})
    assert reply.headers["content-type"] == "application/geo+json"
    collection = reply.json()
    features = collection.pop("features")
    assert [feature["properties"] for feature in features] == plain.pop("results") != []
    assert plain.items() <= (collection.get("about", {}) | collection).items()
    for feature in features:
        if shape is None:
            assert feature["geometry"] is None
            continue
        drawn = shapely.geometry.shape(feature["geometry"])
        assert drawn.geom_type == shape and drawn.distance(shapely.Point(7, 45)) < 0.1
        assert shape == "Point" or drawn.exterior.is_ccw


def test_a_tours_walks_and_a_plans_new_ground_come_as_geojson_too(client):
    tour = client.get("/tour?start=p3&stops=3&format=geojson").json()
    walks = tour["about"]["walk"]["features"]
    assert [walk["properties"]["of"] for walk in walks] == ["2", "3"]
    for walk, stop in zip(walks, tour["features"][1:], strict=True):
        assert walk["geometry"]["coordinates"][-1] == pytest.approx(stop["geometry"]["coordinates"])
    plan = client.get("/sites?category=bar&goal=coverage&walk_min=3&k=2&format=geojson").json()
    reached = plan["about"]["newly_reached"]["features"]
    assert [one["properties"]["of"] for one in reached] == [
        one["properties"]["id"] for one in plan["features"]
    ]
    assert all(shapely.geometry.shape(one["geometry"]).area > 0 for one in reached)


def test_refusals_and_notes_name_the_parameters_of_their_endpoint(client):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    for path, question, expected in [
        ("/similar", {}, "(`at=LAT,LON`)"),
        ("/compare", {"first": DOCKS}, "or `other_period` to"),
        ("/clusters", {"contiguous": True}, "`contiguous` needs one layer"),
        ("/sites", {"category": "bar", "column": "sales"}, "(`success` or `own`)"),
        ("/annotate", {"points": [{"a": 1}]}, "Name each column"),
        ("/access", {"category": "bar"}, "no streets"),
        ("/recommend", {"user": "nobody"}, "`visited=ID,ID`"),
        ("/recommend", {"within_km": 1}, "`within_km` needs `near=LAT,LON`."),
        ("/next", {"user": "nobody"}, "with `recent`. A position in `near`"),
        ("/tour", {"start": "p3", "end": "p88", "stops": 1}, "`stops` counts both ends"),
    ]:
        answer = client.post(path, json=question).json()
        said = answer.get("detail") or " ".join(answer["notes"])
        assert expected in said and "--" not in said
        parameters = schemas[path.title().replace("/", "")]["properties"]
        assert set(re.findall(r"`(\w+)", said)) <= set(parameters)


def test_a_request_cannot_name_a_database(client, tmp_path):
    path = tmp_path / "app.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE t AS SELECT 'p1' AS place_id, 45 AS lat, 7 AS lon")
    for address in (str(path), f"{path}?table=t", [f"sqlite:///{path}"], {"a": str(path)}):
        assert client.post("/annotate", json={"points": address}).status_code == 422
        assert client.post("/recommend", json={"recent": address}).status_code == 422


def test_health_schema_and_pages(client):
    assert client.get("/health").json() == {"status": "ok"}
    assert {row["model"] for row in results(client.get("/info"))} == {"atlas", "guide"}
    paths = client.get("/openapi.json").json()["paths"]
    assert {"/similar", "/infer", "/recommend", "/health"} <= set(paths)
    assert (
        next(one for one in paths["/search"]["get"]["parameters"] if one["name"] == "k")["schema"][
            "maximum"
        ]
        == 1000
    )
    reply = client.get("/recommend/map?user=u17")
    assert (
        "<title>Places for u17</title>" in reply.text
        and reply.headers["cache-control"] == "no-store"
    )


def test_head_and_the_methods_allowed(client):
    assert (client.head("/health").status_code, client.head("/health").content) == (200, b"")
    allowed = [client.put(path).headers["allow"] for path in ("/search", "/infer", "/health")]
    assert allowed == ["GET, POST", "POST", "GET, HEAD"]


def test_metrics_count_requests_and_hold_no_ids(client):
    def measures():
        lines = client.get("/metrics").text.splitlines()
        return {
            name: float(value) for name, value in (line.split() for line in lines if line[0] != "#")
        }

    client.get("/history?user=u17")
    before = measures()
    client.get("/history?user=u17"), client.get("/u17")
    after = measures()
    for name in (
        'requests_total{path="/history",status="200"}',
        'request_duration_seconds_bucket{le="+Inf",path="/history"}',
    ):
        assert after[f"placelore_{name}"] == before[f"placelore_{name}"] + 1
    assert 'placelore_requests_total{path="other",status="404"}' in after and "u17" not in "".join(
        after
    )


def ring(*corners):
    return {"geometry": {"type": "Polygon", "coordinates": [[*corners, corners[0]]]}}


def disc(corners):
    return shapely.Point(7, 45).buffer(0.01, quad_segs=corners // 4).exterior.coords[:-1]


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/similar?id=districts/old-dock", None, 404, "Did you mean"),
        ("/recommend?user=nobody", None, 404, "no user 'nobody'"),
        ("/simlar", None, 404, "Did you mean '/similar'"),
        ("/infer", None, 405, "takes POST"),
        ("/similar", None, 422, "either an id or a position"),
        ("/search", None, 422, "text: Field required"),
        ("/search?text=jazz&k=1001", None, 422, "k: Input should be less than or equal to 1000"),
        ("/search?text=jazz&layers=blocks", None, 422, "layers: /search has no such parameter"),
        ("/search?text=jazz&period=brunch", None, 422, "not a period"),
        ("/similar?at=140,7", None, 422, "swapped"),
        ("/similar?at=nan,7", None, 422, "finite"),
        ("/similar?at=10,10", None, 422, "Is the latitude first?"),
        ("/changes", None, 422, "not been updated"),
        ("/recommend", {"user": ["u1"] * 101}, 422, "at most 100"),
        ("/recommend", {"all_users": True}, 422, "no such parameter"),
        ("/recommend", b'{"user": "\\ud800"}', 422, "user"),
        ("/recommend", b"{", 400, "JSON object"),
        ("/recommend", b"[1]", 400, "JSON object"),
        ("/recommend", b"[" * 100_000, 400, "body"),
        ("/annotate", {"points": "places.csv"}, 422, "valid list"),
        ("/profile", {"categories": "categories.csv"}, 422, "valid dictionary"),
        ("/annotate", {"points": [{"a": 1}]}, 422, "lat"),
        ("/annotate", {"points": [{f"c{i}": 1} for i in range(101)]}, 422, "100 columns"),
        (
            "/infer",
            {"geometry": {"type": "Point", "coordinates": [7, 45]}},
            422,
            "Polygon or MultiPolygon",
        ),
        (
            "/infer",
            {"geometry": {"type": "Polygon", "coordinates": [[1, 2]]}},
            422,
            "cannot be read",
        ),
        ("/infer", {"geometry": {"type": "Polygon", "coordinates": []}}, 422, "no area"),
        ("/infer", ring([7, 45], [7.1, 45], [7.2, 45]), 422, "no area"),
        ("/infer", ring([45, 7], [45.1, 7], [45, 7.1]), 422, "[LON, LAT]"),
        ("/infer", ring([5e5, 4e6], [6e5, 4e6], [5e5, 5e6]), 422, "in degrees"),
        ("/infer", ring([0, 40], [20, 40], [10, 50]), 422, "within 500 km"),
        ("/infer", ring(*disc(10_004)), 422, "10,000 corners"),
        (
            "/infer",
            ring(*(end for tip in disc(2000) for end in (tip, (7, 45)))),
            422,
            "times as long",
        ),
        ("/infer", ring(*disc(400)[::2], *disc(400)[1::2]), 422, "not valid"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(client, path, body, status, message):
    if isinstance(body, bytes):
        reply = client.post(path, content=body, headers={"Content-Type": "application/json"})
    else:
        reply = client.get(path) if body is None else client.post(path, json=body)
    assert (reply.status_code, list(reply.json())) == (
        status,
        ["detail"],
    ) and message in reply.json()["detail"]


def test_a_large_body_is_refused_with_or_without_a_length(client):
    for content in (b" " * (4 * 2**20 + 1), iter([b" " * 2**20] * 5)):
        reply = client.post(
            "/recommend", content=content, headers={"Content-Type": "application/json"}
        )
        assert reply.status_code == 413 and "4,194,304 bytes" in reply.json()["detail"]


def test_concurrent_answers_equal_serial_ones(client):
    paths = [
        "/search?text=jazz",
        "/similar?at=45,7",
        f"/profile?id={DOCKS}&period=night",
        "/recommend?user=u5",
    ] * 8
    with ThreadPoolExecutor(16) as pool:
        together = list(pool.map(lambda path: results(client.get(path)), paths))
    assert together == [results(client.get(path)) for path in paths[:4]] * 8


def test_a_full_queue_is_refused(client, monkeypatch):
    monkeypatch.setattr("placelore.web.server.workers.MAX_WAITING", 0)
    reply = client.get("/search?text=jazz")
    assert (reply.status_code, reply.headers["retry-after"]) == (429, "1") and client.get(
        "/health"
    ).is_success


def test_odd_values_are_no_server_error(client):
    odd = [
        None,
        "",
        " ",
        "\x00",
        "²",
        "é" * 999,
        -1,
        0,
        1e308,
        10**30,
        True,
        [],
        [[]],
        [""],
        {},
        [{}],
        {"": [""]},
    ]
    odd += [
        [{"lat": "x", "lon": 10**30, "": 1}],
        [{"id": True, "lat": 45, "lon": 7}],
        [45, 7],
        "word",
        "place",
        "night",
    ]
    valid = {
        "/similar": {"id": DOCKS},
        "/profile": {"id": DOCKS},
        "/compare": {"first": DOCKS, "second": "exchange"},
        "/search": {"text": "jazz"},
        "/vectors": {"id": DOCKS},
        "/regions": {},
        "/clusters": {"layer": "districts"},
        "/infer": ring([7, 45], [7.01, 45], [7, 45.01]),
        "/annotate": {"points": [{"lat": 45, "lon": 7}]},
        "/sites": {"category": "bar"},
        "/predict": {"targets": [{"id": DOCKS, "rent": 1}], "column": "rent"},
        "/recommend": {"user": "u1", "near": [45, 7]},
        "/recommend/regions": {"user": "u1"},
        "/tour": {"start": "p3", "time": "2025-06-07 10:00"},
        "/history": {"user": "u1"},
    }
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    bodies = [
        (path, body | {name: value})
        for path, body in valid.items()
        for name in schemas[path.title().replace("/", "")]["properties"]
        for value in odd
    ]
    sample = random.Random(0).sample(bodies, 120)
    replies = [client.post(path, json=body) for path, body in sample]
    assert [reply.request.content for reply in replies if reply.is_server_error] == []
    assert [reply.text for reply in replies if re.search(r"\W--[a-z]", reply.text)] == []
