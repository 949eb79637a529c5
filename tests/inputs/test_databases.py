"""Tables from SQLite, from a real PostgreSQL, and from Arrow streams."""

import pickle
import re
import sqlite3
import traceback
import uuid
from contextlib import closing
from decimal import Decimal
from urllib.parse import quote, urlencode

import geopandas
import numpy as np
import pandas as pd
import postgres
import pyarrow as pa
import pytest
import shapely

import placelore
from placelore.errors import InputError
from placelore.inputs import sources
from placelore.inputs.formats import streams
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.points import read_points
from placelore.inputs.tables.regions import read_regions

PLACES = pd.DataFrame(
    {
        "place_id": [f"p{number}" for number in range(12)],
        "name": [f"Café {number}" for number in range(12)],
        "category": ["cafe", "bakery", "museum"] * 4,
        "lat": 45 + np.arange(12) / 1000,
        "lon": 7 + np.arange(12) / 1000,
    }
)
VISITS = pd.DataFrame(
    {
        "user_id": np.arange(120) // 4,
        "place_id": [f"p{number * number % 11}" for number in range(120)],
        "time": pd.date_range("2025-03-29", periods=120, freq="h", tz="UTC"),
    }
)
POPULAR = {"method": "popular", "threads": 1, "quiet": True}


def places_at(source):
    return read_places(source, ReadOptions())


def assert_same_guide(guide):
    expected = placelore.fit(VISITS, PLACES, **POPULAR)
    pd.testing.assert_frame_equal(guide.recommend("3"), expected.recommend("3"))
    pd.testing.assert_frame_equal(guide.history("7"), expected.history("7"))


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.fixture
def app_db(tmp_path):
    path = tmp_path / "app #1.db"
    with closing(sqlite3.connect(path)) as database:
        PLACES.to_sql("venues", database, index=False)
        VISITS.to_sql("log", database, index=False)
    return path


def test_a_file_of_sqlite_needs_no_more_if_one_table_fits(app_db):
    assert_same_guide(placelore.fit(app_db, app_db, **POPULAR))


def test_tables_that_could_each_be_meant_are_listed(app_db):
    run_sql(app_db, "CREATE TABLE shops AS SELECT * FROM venues LIMIT 3")
    with pytest.raises(InputError, match=r"several .* shops, venues\. .*\?table=NAME"):
        places_at(app_db)
    run_sql(app_db, "CREATE VIEW places AS SELECT * FROM venues LIMIT 5")
    assert len(places_at(app_db)) == 5
    run_sql(app_db, "CREATE VIEW old_places AS SELECT * FROM venues LIMIT 4")
    with pytest.raises(InputError, match="several"):
        places_at(app_db)
    with pytest.raises(InputError, match="Did you mean 'shops'"):
        places_at(f"{app_db}?table=shop")
    with pytest.raises(InputError, match="names no table"):
        places_at(f"{app_db}?tabel=shops")


def test_the_spellings_of_a_table_and_a_query(app_db):
    run_sql(app_db, 'CREATE TABLE "a ""b""; c" AS SELECT * FROM venues LIMIT 2')
    query = "SELECT * FROM venues WHERE name LIKE '%1%' AND 1+2&1=1; -- Some"
    counts = {
        f"{app_db}?table=VENUES": 12,
        f'sqlite:///{app_db}?table=a "b"; c': 2,
        f"{app_db}?query={query}": 3,
        f"sqlite:///{app_db}?{urlencode({'query': query})}": 3,
    }
    assert {address: len(places_at(address)) for address in counts} == counts


def test_sqlite_is_never_written(app_db, tmp_path, cli):
    before = app_db.read_bytes()
    for query in ("DELETE FROM venues RETURNING *", f"VACUUM INTO '{tmp_path}/copy.db'"):
        with pytest.raises(InputError):
            places_at(f"{app_db}?query={query}")
    with pytest.raises(InputError, match="no such file"):
        places_at(f"{tmp_path}/missing.db?table=venues")
    status, *_ = cli("fit", "--visits", f"{app_db}?table=log", "-o", app_db)
    assert status == 2
    assert list(tmp_path.iterdir()) == [app_db] and app_db.read_bytes() == before


def test_a_column_of_sqlite_may_change_its_type(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "PIECE_ROWS", 2)
    run_sql(
        tmp_path / "mixed.sqlite",
        """CREATE TABLE t (id, name, lat, lon);
        INSERT INTO t VALUES (1, NULL, 45, 7), (9007199254740993, NULL, 45, 7),
            (9007199254740995, 'Rex', 45.123456789012, '7.5'), ('007', 1984, 45, 7)""",
    )
    places = places_at(tmp_path / "mixed.sqlite").set_index("place_id")
    assert places["name"].to_dict() == {
        "1": "",
        "9007199254740993": "",
        "9007199254740995": "Rex",
        "007": "1984",
    }
    assert places.loc["9007199254740995", ["lat", "lon"]].tolist() == [45.123456789012, 7.5]


def test_the_bytes_of_a_uuid_in_sqlite_are_read_as_one(app_db):
    token = uuid.UUID(int=2**100 + 255)
    places = places_at(f"{app_db}?query=SELECT x'{token.hex}' AS id, 45 AS lat, 7 AS lon")
    assert places["place_id"].tolist() == [str(token)]


@pytest.mark.parametrize("ending", ["gpkg", "sqlite"])
def test_a_spatial_file_of_sqlite_gives_a_table_or_a_query(tmp_path, ending):
    path = tmp_path / f"city.{ending}"
    points = geopandas.points_from_xy(PLACES["lon"], PLACES["lat"], crs=4326).to_crs(32632)
    frame = geopandas.GeoDataFrame(PLACES[["place_id", "name"]], geometry=points)
    driver = {"gpkg": "GPKG", "sqlite": "SQLite"}[ending]
    frame.to_file(path, layer="shops", driver=driver)
    frame[:2].to_file(path, layer="stops", driver=driver)
    assert len(places_at(f"{path}?table=stops")) == 2
    found = places_at(f"{path}?query=SELECT * FROM shops WHERE place_id = 'p3'")
    np.testing.assert_allclose(found[["lat", "lon"]], [[45.003, 7.003]])


def once(frame):
    """A stream that can be read only once."""
    return pa.Table.from_pandas(frame).to_reader(max_chunksize=7)


def test_a_stream_that_flows_once_serves_every_pass(monkeypatch):
    monkeypatch.setattr(streams, "PIECE_ROWS", 5)
    guide = placelore.fit([once(VISITS[:70]), once(VISITS[50:])], once(PLACES), **POPULAR)
    assert_same_guide(guide)

    texts = pd.DataFrame({"text": "good coffee", "place_id": VISITS["place_id"]})
    settings = {"method": "counts", "threads": 1, "quiet": True}
    atlas = placelore.embed(places=once(PLACES), texts=[once(texts), once(texts)], **settings)
    assert [row["read"] for row in atlas.model.inputs if row["source"]] == [0, 12, 120]


def test_a_stream_reaches_a_worker_with_its_rows():
    stream = sources.held(once(PLACES))
    sent = pickle.loads(pickle.dumps(stream))
    assert sources.digest(sent) == sources.digest(stream)
    pd.testing.assert_frame_equal(places_at(sent), places_at(PLACES))


def test_the_types_of_polars_and_duckdb_are_read():
    text = pa.string_view()
    token = uuid.UUID(int=5)
    table = pa.table(
        {
            "id": pa.array([token.bytes], pa.uuid()),
            "name": pa.DictionaryArray.from_arrays([0], pa.array(["Rex"], text)),
            "categories": pa.array([["cafe", "bar"]], pa.large_list(text)),
            "lat": pa.array([Decimal("45.125")]),
            "lon": pa.array([Decimal("7.000")]),
        }
    )
    found = places_at(table).loc[0, ["place_id", "name", "category", "lat", "lon"]]
    assert found.tolist() == [str(token), "Rex", "cafe|bar", 45.125, 7]
    with pytest.raises(InputError, match="cannot be read as a table"):
        places_at(pa.chunked_array([[1]]))


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow"])
def test_the_geometry_of_a_stream_keeps_its_crs(encoding):
    frame = geopandas.GeoDataFrame({"shape": [shapely.Point(7, 45)]}, geometry="shape", crs=4326)
    stream = frame.to_crs(3857).to_arrow(geometry_encoding=encoding)
    np.testing.assert_allclose(places_at(stream)[["lat", "lon"]], [[45, 7]])


@pytest.fixture(scope="module")
def url():
    if postgres.programs() is None:
        pytest.skip("PostgreSQL is not installed: see docs/development.md")
    driver = pytest.importorskip("adbc_driver_postgresql.dbapi")
    with postgres.server() as address:
        with driver.connect(address, autocommit=True) as database, database.cursor() as cursor:
            cursor.adbc_ingest("places", PLACES)
            cursor.adbc_ingest("visits", VISITS)
        yield address


def on_server(url, *statements):
    import adbc_driver_postgresql.dbapi as driver

    with driver.connect(url, autocommit=True) as database, database.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


@pytest.fixture(scope="module")
def postgis(url):
    try:
        on_server(url, "CREATE SCHEMA gis", "CREATE EXTENSION postgis SCHEMA gis")
    except Exception as error:
        if "is not available" not in str(error):
            raise
        pytest.skip("PostGIS is not installed: see docs/development.md")
    return url


def test_postgresql_gives_the_guide_that_frames_give(url):
    assert_same_guide(placelore.fit(url, f"{url}?table=public.places", **POPULAR))
    early = f"{url}?query=SELECT * FROM visits WHERE user_id < 9;"
    guide = placelore.fit(early, url, **POPULAR)
    guide = guide.update(f"{url}?query=SELECT * FROM visits WHERE false", quiet=True)
    assert_same_guide(guide.update(early.replace("< 9", ">= 9"), quiet=True))


def test_each_type_of_postgresql_comes_as_it_reads(url):
    on_server(
        url,
        "CREATE SCHEMA app",
        "CREATE TYPE mood AS ENUM ('calm')",
        "CREATE DOMAIN degrees AS numeric(9, 6)",
        """CREATE TABLE app."Odd ""name" AS SELECT
            '00000000-0000-0000-0000-000000000005'::uuid AS id, 'calm'::mood AS mood,
            45.125::degrees AS lat, 7.1::real AS lon, 123456789012345678901::numeric AS code,
            ARRAY['a', 'b,c'] AS tags, '{"a": 1}'::jsonb AS more, 2.5::money AS price,
            '2025-06-01 12:00+02'::timestamptz AS seen, 'infinity'::date AS until""",
    )
    points = read_points(f'{url}?table=app.Odd "name', ReadOptions())
    *cells, until = points.original.iloc[0]
    seen = pd.Timestamp("2025-06-01 10:00", tz="UTC")
    texts = ["123456789012345678901", '["a","b,c"]', '{"a": 1}']
    assert cells == [str(uuid.UUID(int=5)), "calm", 45.125, 7.1, *texts, 2.5, seen]
    assert pd.isna(until)


def test_a_database_in_another_encoding_with_a_view_that_is_not_filled(url):
    on_server(url, "CREATE DATABASE western ENCODING 'LATIN1' TEMPLATE template0")
    western = url.removesuffix("postgres") + "western"
    on_server(
        western,
        "CREATE TABLE spots AS SELECT 'Caf' || chr(233) AS name, 45 AS lat, 7 AS lon",
        "CREATE MATERIALIZED VIEW later AS SELECT * FROM spots WITH NO DATA",
    )
    assert places_at(western)["name"].tolist() == ["Café"]


def test_postgis_heeds_the_srid_of_each_row(postgis):
    on_server(
        postgis,
        """CREATE TABLE app_zones AS SELECT 'z' || srid AS id,
            gis.ST_Transform(gis.ST_MakeEnvelope(7, 45, 7.01, 45.01, 4326), srid) AS outline
            FROM unnest(ARRAY[32632, 3035, 4326]) AS srid""",
    )
    regions = read_regions(postgis, ReadOptions())
    np.testing.assert_allclose(shapely.bounds(regions["geometry"]), [[7, 45, 7.01, 45.01]] * 3)
    named = read_regions(f"{postgis}?table=app_zones", ReadOptions())
    assert set(named["layer"]) == {"app_zones"}

    def position(shape, crs=None):
        found = read_places(f"{postgis}?query=SELECT {shape} AS spot", ReadOptions(crs=crs))
        return found.loc[0, ["lat", "lon"]].tolist()

    assert position("'POINT Z (7 45 200)'::gis.geography") == [45, 7]
    without_srid = "'POINT (500000 4982950.4)'::gis.geometry"
    assert position(without_srid, "EPSG:32632") == pytest.approx([45, 9])
    with pytest.raises(InputError, match="--crs"):
        position(without_srid)


def test_postgresql_is_never_written_and_an_error_midway_is_no_end(url):
    on_server(url, "CREATE SEQUENCE counter")
    problems = {
        "SELECT nextval('counter') AS id, lat, lon FROM places": "read-only",
        "DELETE FROM places RETURNING *": "syntax",
        "SELECT n AS id, 1 / (90000 - n) AS lat, 7 AS lon FROM generate_series(1, 90000) n": "zero",
    }
    for query, problem in problems.items():
        with pytest.raises(InputError, match=problem):
            places_at(f"{url}?query={query}")
    assert len(places_at(f"{url}?table=places")) == 12


def logins(url):
    """The URL of the server with its password in each spelling, ready for one more parameter."""
    server = url.rpartition("@")[2]
    return [
        f"{url}?",
        f"postgres://analyst:{postgres.PASSWORD}@{server}?",
        f"postgresql+psycopg://analyst@{server}?password={postgres.PASSWORD}&",
        f"postgresql://{server}?user=analyst&password={quote(postgres.PASSWORD)}&",
    ]


def assert_no_password(text):
    assert not [part for part in re.findall(r"\w+", postgres.PASSWORD) if part in text]


def test_a_password_is_in_no_model_page_or_account(url, tmp_path, cli):
    path = tmp_path / "made.guide"
    for login in logins(url):
        visits = f"{login}query=SELECT * FROM visits"
        method = ["--method", "popular", "--threads", "1"]
        status, *printed = cli(
            "fit", "--visits", visits, "--places", login[:-1], *method, "-o", path
        )
        assert status == 0 and "a query of PostgreSQL: 120 read" in "".join(printed)
        assert_no_password("".join(printed) + placelore.load(path).info().to_csv())
        assert b"127.0.0.1" not in path.read_bytes() and b"analyst" not in path.read_bytes()


def test_a_password_is_in_no_error(url, tmp_path, cli):
    server = url.rpartition("@")[2]
    password = postgres.PASSWORD
    wrong = [
        *(f"{login}table=nothing" for login in logins(url)),
        *(login.replace("analyst", "stranger") for login in logins(url)),
        *(f"{login}tabel=visits" for login in logins(url)),
        f"postgresql://analyst@{server}?query=SELECT nothing&password={password}",
        f"mysql://analyst:{password}@{server}",
        f"jdbc:postgresql://{server}?password={password}",
        f"postgresql:/analyst:{password}@{server}?table=visits",
        f"analyst:{quote(password, safe='')}@{server}",
        f"host=127.0.0.1 password='{password}' dbname=postgres",
    ]
    for address in wrong:
        with pytest.raises(InputError) as refusal:
            placelore.fit(address, **POPULAR)
        assert_no_password("".join(traceback.format_exception(refusal.value)))
        status, *printed = cli("fit", address, "--visits", "x.csv", "-o", tmp_path / "g.guide")
        assert status == 2
        assert_no_password("".join(printed))
