"""The command line: formats, messages, and what happens when things go wrong."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import placelore

PLACELORE = [sys.executable, "-m", "placelore"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture
def here(town_dir, tmp_path, monkeypatch):
    shutil.copytree(town_dir, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "columns"),
    [
        ("similar town.atlas old-docks --elsewhere", "rank,id,score,name"),
        ("search town.atlas live jazz --period night", "rank,id,score,name"),
        ("profile town.atlas", "id,rank,category,score"),
        ("compare town.atlas old-docks exchange", "rank,category,difference"),
        ("predict town.atlas --targets rents.csv --column rent", "id,actual,predicted"),
        ("sites town.atlas --category cafe", "rank,id,score,name"),
        ("access town.atlas --category cafe,park", "id,name,demand,minutes"),
        ("clusters town.atlas", "id,cluster,label"),
        ("annotate town.atlas places.csv", "place_id,lat,lon,name,category,top_category,region"),
        ("info town.atlas", "property,value"),
    ],
)
def test_results_go_to_standard_output(cli, here, command, columns):
    status, out, _ = cli(*command.split())
    assert status == 0
    assert out.startswith(columns)
    assert len(pd.read_csv(io.StringIO(out))) > 1


def test_json_and_files_hold_the_librarys_answer(cli, here, atlas):
    expected = atlas.similar("old-docks")["id"].tolist()
    assert [
        row["id"]
        for row in json.loads(cli("similar", "town.atlas", "old-docks", "--format", "json")[1])
    ] == expected
    assert cli("similar", "town.atlas", "old-docks", "-o", "like.parquet")[1] == ""
    assert pd.read_parquet("like.parquet")["id"].tolist() == expected


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("embed --places places.csv -o missing/x.atlas", "does not exist"),
        ("embed --places places.csv -o places.csv", "also an input"),
        ("embed --places nowhere.csv -o x.atlas", "nowhere.csv"),
        ("embed --places places.csv --set seed=1 -o x.atlas", "own flag"),
        ("profile town.atlas -o town.atlas --format csv", "also an input"),
        ("export town.atlas -o x.docx", "cannot tell the format"),
        ("similar town.atlas --at 45", "LAT,LON"),
        ("similar places.csv old-docks", "not a placelore model"),
        ("infer town.atlas --regions blocks.geojson -o x.atlas", "already"),
    ],
)
def test_bad_input_gets_one_message_before_any_training(cli, here, command, message):
    before = {file: file.read_bytes() for file in here.iterdir()}
    status, out, err = cli(*command.split())
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert "Training" not in err
    assert {file: file.read_bytes() for file in here.iterdir()} == before


def test_users_text_stays_text_and_ids_survive_a_round_trip(cli, here):
    layer = json.loads(Path("districts.geojson").read_text())
    ids = [
        "=1+1",
        "a,b / c",
        "007",
        "NA",
        "-5",
        "'quoted",
        "@home",
        "1234567890123456789",
        "+x",
        "é",
        "7.5",
        "7",
    ]
    for feature, name in zip(layer["features"], ids, strict=True):
        feature["properties"] = {"id": name, "name": '=HYPERLINK("x") [red]\x1b[2J'}
    Path("=odd.geojson").write_text(json.dumps(layer))
    assert (
        cli(
            "embed",
            "--regions",
            "=odd.geojson",
            "--region-id",
            "id",
            "--places",
            "places.csv",
            "-o",
            "x.atlas",
        )[0]
        == 0
    )
    shown = cli("similar", "x.atlas", "007", "--format", "table")[1]
    assert "[red]" in shown
    assert "\x1b" not in shown
    cells = pd.read_csv(io.StringIO(cli("similar", "x.atlas", "007")[1]))
    assert cells["id"].str.startswith("'=odd/").all()
    assert cells["name"].str.startswith("'=HYPERLINK").all()
    cli("export", "x.atlas", "-o", "vectors.csv")
    back = (
        placelore.load("x.atlas").predict("vectors.csv", "v0", quiet=True).dropna(subset="actual")
    )
    assert back["id"].tolist() == [f"=odd/{name}" for name in ids]


def test_queries_leave_the_heavy_libraries_alone(here):
    code = (
        "import sys\nfrom placelore.cli import main\n"
        "for words in ('similar old-docks', 'profile old-docks', 'search jazz', 'compare b1 b2'):\n"
        "    try: main([words.split()[0], 'town.atlas', *words.split()[1:]])\n"
        "    except SystemExit as end: assert not end.code\n"
        "print(sorted({'numba', 'pyogrio', 'sklearn', 'shapely'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "[]"


def test_queries_leave_the_readers_alone(here):
    code = (
        "import sys, placelore.api\n"
        "atlas = placelore.load('town.atlas')\n"
        "atlas.similar('old-docks'), atlas.profile('old-docks'), atlas.search('jazz')\n"
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    parts = ("formats", "tables", "publishers", "reader")
    readers = tuple(f"placelore.inputs.{part}" for part in parts)
    assert "placelore.atlas.queries.search" in modules
    assert [name for name in modules if name.startswith(readers)] == []


@posix
def test_a_closed_pipe_ends_quietly(here):
    with subprocess.Popen(
        [*PLACELORE, "profile", "town.atlas"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        run.stdout.close()
        assert run.stderr.read() == b""


@posix
def test_a_result_that_is_cut_short_is_an_error(here):
    import resource

    with Path("out.csv").open("wb") as out:
        run = subprocess.run(
            [*PLACELORE, "profile", "town.atlas"], stdout=out, stderr=subprocess.PIPE, text=True,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)),
        )  # fmt: skip
    assert (run.returncode, run.stderr.splitlines()[-1]) == (1, "Error: [Errno 27] File too large")


@pytest.mark.parametrize("form", ["csv", "table"])
def test_a_pipe_gets_utf_8_whatever_the_locale(here, form):
    Path("own.csv").write_text("category,words\n居酒屋,bar\n", "utf-8")
    command = [
        *PLACELORE,
        "profile",
        "town.atlas",
        "old-docks",
        "--categories",
        "own.csv",
        "--format",
        form,
    ]
    assert (
        "居酒屋"
        in subprocess.check_output(
            command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
        ).decode()
    )


@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "parquet"])
def test_results_go_straight_into_a_gis(cli, here, atlas, suffix):
    import geopandas

    read = geopandas.read_parquet if suffix == "parquet" else geopandas.read_file
    for kind, shape in (("region", "Polygon"), ("place", "Point")):
        assert cli("search", "town.atlas", "jazz", "--kind", kind, "-o", f"{kind}.{suffix}")[0] == 0
        found, wanted = read(f"{kind}.{suffix}"), atlas.search("jazz", kind=kind, geometry=True)
        assert found["id"].tolist() == wanted["id"].tolist() and set(found.geom_type) == {shape}
        assert found.total_bounds == pytest.approx(wanted.total_bounds, abs=1e-6)
    status, _, err = cli("search", "town.atlas", "jazz", "--kind", "word", "-o", f"words.{suffix}")
    assert status == 0 if suffix == "parquet" else "no position" in err


def test_geojson_follows_rfc_7946(tmp_path):
    import shapely

    from placelore import outputs

    clockwise = shapely.Polygon(
        shapely.box(0, 0, 3, 3, ccw=False).exterior, [shapely.box(1, 1, 2, 2).exterior]
    )
    outputs.write_table(
        outputs.with_geometry(pd.DataFrame({"id": ["a"]}), [clockwise]), tmp_path / "a.geojson"
    )
    written = json.loads((tmp_path / "a.geojson").read_text())
    rings = written["features"][0]["geometry"]["coordinates"]
    assert "crs" not in written and [shapely.LinearRing(ring).is_ccw for ring in rings] == [
        True,
        False,
    ]


@posix
def test_ctrl_c_stops_training_and_keeps_the_old_file(here):
    before = Path("town.atlas").read_bytes()
    command = [
        *PLACELORE,
        "embed",
        "--places",
        "places.csv",
        "--set",
        "samples=100000000000",
        "-o",
        "town.atlas",
    ]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 (a background job inherits SIG_IGN)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as run:
        try:
            next(line for line in run.stderr if line.startswith("Training"))
            run.send_signal(signal.SIGINT)
            assert run.wait(120) == 130
        finally:
            run.kill()
        assert "Traceback" not in run.stderr.read()
    assert Path("town.atlas").read_bytes() == before


@posix
@pytest.mark.parametrize("action", ["SIG_IGN", "SIG_DFL"])
def test_a_full_disk_or_a_kill_in_mid_write_keeps_the_old_file(here, action):
    Path("old.atlas").write_text("old")
    code = (
        f"import placelore, resource, signal; signal.signal(signal.SIGXFSZ, signal.{action});"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2);"
        "placelore.load('town.atlas').save('old.atlas')"
    )
    run = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)
    assert Path("old.atlas").read_text() == "old"
    if action == "SIG_DFL":
        assert run.returncode == -signal.SIGXFSZ
    else:
        assert "could not write" in run.stderr
        assert not list(here.glob(".old*"))


def test_a_kernel_compiles_once_and_works_where_nothing_is_writable(tmp_path):
    code = (
        "import numpy as np; from placelore import runtime; from placelore.kernels import "
        "sampling\n"
        "with runtime.job(1, False): print(len(sampling.draw_pairs(np.zeros((1, 5), np.int32),"
        " 3, 0, 0)))"
    )

    def run(cache):
        place = {
            "NUMBA_CACHE_DIR": str(cache),
            "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        }
        done = subprocess.run(
            [sys.executable, "-c", code], env=os.environ | place, capture_output=True, text=True
        )
        return done.stdout, "Compiling" in done.stderr

    (tmp_path / "file").touch()
    assert [run(tmp_path), run(tmp_path), run(tmp_path / "file")] == [
        ("3\n", True),
        ("3\n", False),
        ("3\n", True),
    ]


def test_an_attached_table_is_printed_only_if_it_has_a_figure(capsys):
    from placelore.cli.printing import show

    answer = pd.DataFrame({"id": ["a"]})
    answer.attrs["accuracy"] = [{"model": "kriging", "r2": float("nan")}]
    answer.attrs["features"] = [{"feature": "Nightlife share", "explains": 0.2}]
    show(answer)
    printed = capsys.readouterr().err
    assert "Nightlife share" in printed
    assert "kriging" not in printed


@pytest.mark.parametrize(("names", "is_table"), [(["Elm", "Oak"], True), (["Elm", "Elm"], False)])
def test_a_wide_table_gives_up_its_ids_only_for_distinct_names(capsys, names, is_table):
    from placelore.cli.printing import print_table

    ids = ["a" * 140, "b" * 140]
    print_table(pd.DataFrame({"id": ids, "name": names, "people": [1, 2]}))
    assert (capsys.readouterr().out.split()[:2] == ["name", "people"]) == is_table
