"""``evaluate guide``."""

import re

import numpy as np
import pandas as pd
import pytest

import placelore
from placelore.errors import InputError
from placelore.experiments.guide import analyses, cases, fairness, study
from placelore.guide.data.assembly import assemble
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.visits import read_visits


def table(*rows):
    return pd.DataFrame([row.split() for row in rows], columns=["user_id", "place_id"])


def test_a_given_test_is_scored_as_by_hand(capsys):
    visits = table(
        "a x", "b x", "c x", "b y", "c y", "c z", "d w", "d z", "d y", "d x"
    )  # x, y, z, w by popularity.
    test = table("a z", "a z", "a unheard-of", "a x", "b z", "stranger x")
    summary = placelore.evaluate_guide(visits, test=test, methods="popular", k=2).summary.iloc[0]
    assert summary["precision@2"] == 1 / 2  # a gets y, z and b gets z, w.
    assert summary["recall@2"] == (1 / 2 + 1) / 2
    assert summary["map"] == (1 / 2 / 2 + 1) / 2
    assert summary["coverage"] == 3 / 4
    said = capsys.readouterr().err
    assert all(
        part in said for part in ("in neither the visits", "has been there", "count as missed")
    )


def test_a_split_by_time_learns_nothing_from_a_users_future(town):
    data = assemble(read_visits(town.visits, ReadOptions()))
    case = cases.held_out(data, True, 0, everything=True)
    for user in range(0, 400, 10):
        hidden = (data.events.users == user) & np.isin(data.events.places, case.truth[user])
        assert (
            case.data.events.days[case.data.events.users == user].max()
            <= data.events.days[hidden].min()
        )
    assert case.relevant.sum() == pytest.approx(0.2 * len(data.visits.values), rel=0.02)


def test_similarity_weighs_a_shared_place_by_its_visitors():
    data = assemble(table("a x", "a y", "b x", "c x"))
    x, y = 1 / np.log(4), 1 / np.log(2)
    found = analyses.cosines(data.visits.matrix(2), np.array([0, 1]), np.array([1, 2]))
    assert found == pytest.approx([x / np.sqrt((x + y) * x), 1])


def test_the_full_study_writes_every_table_and_one_page(cli, town, tmp_path, monkeypatch):
    for name, value in {"_SHARES": (0.2, 0.8), "_DIMS": (10,), "_REPEATS": 2}.items():
        monkeypatch.setattr(study, name, value)
    monkeypatch.setattr(study, "removable", lambda method, data: ["ranker", "friends"])
    few, flags = [f"u{number}" for number in range(40)], []
    visits = town.visits[town.visits["user_id"].isin(few)]
    inputs = {
        "visits": visits, "places": town.places[town.places["place_id"].isin(visits["place_id"])],
        "friends": town.friends[town.friends.isin(few).all(axis=1)],
    }  # fmt: skip
    for name, rows in inputs.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        flags += [f"--{name}", tmp_path / f"{name}.csv"]
    flags += [
        "--methods",
        "default,bpr",
        "--dim",
        8,
        "--full",
        "--threads",
        1,
        "-o",
        tmp_path / "out",
    ]
    status, out, _ = cli("evaluate", "guide", *flags)
    tables = {path.stem: pd.read_csv(path) for path in (tmp_path / "out").glob("*.csv")}
    assert status == 0 and out == (tmp_path / "out" / "summary.csv").read_text()
    assert tables.keys() == {
        "summary", "intervals", "history", "list-length", "unvisited-places", "training-share",
        "dimension", "categories", "common-places", "convergence", "repeats", "ablation", "friends",
        "distance",
    }  # fmt: skip
    assert not any(one.isna().any(axis=None) for one in tables.values())
    page = (tmp_path / "out" / "report.html").read_text()
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}


def test_a_teams_lists_are_scored_beside_ours():
    visits = table("a x", "b x", "c x", "b y", "c y", "c z", "d w", "d z", "d y", "d x", "d stop")
    places = pd.DataFrame(
        {"place_id": [*"xyzw", "stop"], "category": ["Bar", "Bar", "Park", "Park", "Bus Stop"]}
    )
    theirs = table("a x", "a stop", "a unheard-of", "a w", "stranger x").assign(
        score=[4, 3, 2, 1, 1]
    )
    test = table("a w", "a stop", "b z")
    report = placelore.evaluate_guide(
        visits, places, test=test, methods="popular", lists={"ours": theirs}, k=2, quiet=True
    )
    summary = report.summary.set_index("method")
    assert summary.loc["ours", ["precision@2", "map", "top_ten_share"]].tolist() == [
        1 / 4,
        1 / 4,
        1,
    ]  # b has no list.
    kinds = report.tables["categories"].query("method == 'ours'")
    assert dict(kinds[["category", "share"]].to_numpy()) == {"Bar": 0.5, "Bus Stop": 0.5}


@pytest.mark.parametrize("split", ["random", "time", "date", "a named day"])
def test_lists_are_not_judged_on_visits_that_were_in_the_log(town, split):
    visits = town.visits[:1500]
    lists = {"mine": visits[["user_id", "place_id"]].assign(score=1)}
    if split == "a named day":
        split = str(pd.to_datetime(visits["time"]).median().date())
    report = placelore.evaluate_guide(
        visits, split=split, methods="popular", lists=lists, quiet=True
    )
    assert report.summary["standing"].tolist() == ["no contest", "not judged"]


def test_a_method_is_not_judged_with_an_atlas_that_learnt_from_visits(town, atlas):
    few = town.visits[town.visits["user_id"].isin([f"u{number}" for number in range(30)])]
    places = town.places[town.places["place_id"].isin(few["place_id"])]
    peeker = placelore.embed(places=places, visits=few, grid="h3:8", dim=8, quiet=True)
    assert fairness.check(["default"], [], atlas.model, has_test_file=False) == ([], [])
    barred, [verdict] = fairness.check(["default"], [], peeker.model, has_test_file=True)
    assert not barred and verdict.detail.endswith("no part in making the atlas.")

    report = placelore.evaluate_guide(few, places, atlas=peeker, split="next", quiet=True)
    assert dict(report.summary[["method", "standing"]].to_numpy()) == {
        "most visited": "no contest",
        "default": "not judged",
        "default (untrained)": "not judged",
    }
    assert "built without --visits" in report.verdicts[-1].detail


def test_a_split_at_a_date_learns_nothing_from_anyones_future(town):
    data = assemble(read_visits(town.visits, ReadOptions()))
    case = cases.after(data, day := cases.cut_day(data, "date"), everything=True)
    firsts = town.visits.groupby(["user_id", "place_id"])["time"].min()
    assert case.data.events.days.max() < day and len(case.data.events.days) == pytest.approx(
        0.8 * len(town.visits), 0.01
    )
    assert case.relevant.sum() == pytest.approx(
        (pd.to_datetime(firsts) >= pd.to_datetime(town.visits["time"]).quantile(0.8)).sum(), 0.02
    )
    assert cases.cut_day(data, "1970-01-03") == 2


def test_the_next_visit_is_tested_against_habit():
    days = pd.date_range("2024-01-01 08:00", periods=40, freq="2D")
    route = [("cafe", 0), ("cafe", 1), ("cafe", 2), ("park", 3), ("park", 4), ("gym", 9)]
    rows = [
        (user, place, day + pd.Timedelta(hours=hour))
        for user in range(12)
        for day in days
        for place, hour in route
    ]
    visits = pd.DataFrame(rows, columns=["user_id", "place_id", "time"])
    summary = placelore.evaluate_guide(visits, split="next", quiet=True).summary.set_index("method")
    assert summary["mrr"]["default"] == 1 and "default (untrained)" in summary.index
    assert summary["mrr"]["most visited"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "time"}, "needs visits with a time"),
        ({"split": "random", "test": "x.csv"}, "not both"),
        ({"lists": {"popular": "x.csv"}}, "name of a method"),
        ({"split": "next"}, "needs visits with a time"),
        ({"methods": "als"}, "no method 'als'"),
        ({}, "nothing to test on"),
    ],
)
def test_what_cannot_be_evaluated_says_why(options, message):
    with pytest.raises(InputError, match=message):
        placelore.evaluate_guide(table("a x", "b y"), quiet=True, **options)
