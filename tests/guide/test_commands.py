"""``fit``, ``recommend``, ``info`` and ``export`` on the command line."""

import io
import json
import subprocess
import sys

import geopandas
import pandas as pd
import pytest

from placelore.guide.two_stage.method import TwoStage


def test_fit_info_and_export(cli, town, tmp_path):
    town.visits.rename(columns={"user_id": "regular"}).to_csv(
        visits := tmp_path / "visits.csv", index=False
    )
    made, flags = tmp_path / "x.guide", ("--method", "wrmf", "--dim", 5, "--set", "alpha=3")
    status, out, err = cli(
        "fit", "--visits", visits, "--map", "visits.user_id=regular", *flags, "-o", made
    )
    assert (status, out) == (0, "") and f"{len(town.visits):,} read" in err
    facts = dict(pd.read_csv(io.StringIO(cli("info", made)[1])).to_numpy())
    assert (facts["method"], facts["users"], facts["alpha"]) == ("wrmf", "400", "3.0")
    cli("export", made, "--kind", "user", "-o", tmp_path / "users.csv")
    assert pd.read_csv(tmp_path / "users.csv").shape == (400, 6)


def test_places_export_to_a_map_file(guide, tmp_path):
    guide.add_places(pd.DataFrame({"place_id": ["nowhere"]})).export(tmp_path / "places.geojson")
    points = geopandas.read_file(tmp_path / "places.geojson").geometry
    assert (
        points[:-1].y.tolist() == pytest.approx(guide.places["lat"].tolist())
        and points.iloc[-1] is None
    )


def test_fit_checks_its_output_before_it_reads(cli, tmp_path):
    (visits := tmp_path / "visits.csv").write_text("not a log")
    status, _, err = cli("fit", "--visits", visits, "-o", tmp_path / "absent" / "x.guide")
    assert status == 2 and "absent" in err


def test_recommend_reads_places_in_their_own_encoding(cli, guide_file, tmp_path):
    places = tmp_path / "new.csv"
    places.write_text("place_id,name,lat,lon\nnew,Piekarnia Łąka,45,7\n", "cp1250")
    flags = ("u17", "--among", "new,p3", "--add-places", places, "--encoding", "cp1250")
    assert "Piekarnia Łąka" in cli("recommend", guide_file, *flags)[1]
    status, out, _ = cli("recommend", guide_file, *flags, "--exclude-file", places)
    assert status == 0 and "Piekarnia" not in out


def test_recommend_equals_the_method(cli, guide, guide_file, tmp_path):
    (tmp_path / "closed.csv").write_text(
        "place_id\n" + "\n".join(closed := guide.recommend("u17", 3)["place_id"])
    )
    flags = (
        "--near",
        "45,7",
        "--within-km",
        2,
        "--exclude-file",
        tmp_path / "closed.csv",
        "--explain",
        "-k",
        4,
    )
    found = pd.read_csv(io.StringIO(cli("recommend", guide_file, "u17", "u3", *flags)[1]))
    wanted = guide.recommend(
        ["u17", "u3"], 4, near=(45, 7), within_km=2, exclude=closed, explain=True
    )
    assert found[["place_id", "reason"]].equals(wanted[["place_id", "reason"]])
    found = json.loads(
        cli("recommend", guide_file, "--visited", "p3,p88", "--friends", "u17", "--format", "json")[
            1
        ]
    )
    wanted = guide.recommend(visited=["p3", "p88"], friends="u17")
    assert [row["place_id"] for row in found] == wanted["place_id"].tolist()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "parquet"])
def test_batches_are_written_as_one_table(cli, guide, guide_file, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(TwoStage, "batch", 20)
    users, file = guide.users[:50], tmp_path / f"lists.{suffix}"
    assert cli("recommend", guide_file, *users, "-k", 2, "-o", file)[0] == 0
    readers = {
        "csv": pd.read_csv, "tsv": pd.read_table, "json": pd.read_json, "parquet": pd.read_parquet,
        "jsonl": lambda path: pd.read_json(path, lines=True),
    }  # fmt: skip
    assert (
        readers[suffix](file)["place_id"].tolist() == guide.recommend(users, 2)["place_id"].tolist()
    )


def test_a_short_list_is_pointed_out(cli, guide_file):
    status, out, err = cli(
        "recommend",
        guide_file,
        "u17",
        "--near",
        "-33.9,151.2",
        "--within-km",
        1,
        "--format",
        "json",
    )
    assert (status, json.loads(out)) == (0, []) and "fewer than 10 places" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nobody"], "--visited"),
        (["u1", "--layer", "x"], "need --regions"),
        (["--all", "--regions"], "--all is for"),
    ],
)
def test_bad_usage_ends_with_one_message(cli, guide_file, arguments, message):
    status, out, err = cli("recommend", guide_file, *arguments)
    assert (status, out) == (2, "") and message in err and "Traceback" not in err


def test_a_query_imports_no_training_library(guide_file):
    code = (
        "import sys, placelore;"
        "placelore.load(sys.argv[1]).recommend('u1', explain=True, near=(45, 7));"
        "print(*{'numba', 'sklearn', 'pyogrio'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", code, guide_file]).strip()
