"""The report of an evaluation: its verdict, its terms and its folder."""

import base64

import numpy as np
import pandas as pd
import pytest

from placelore.atlas.methods.registry import METHODS
from placelore.errors import InputError
from placelore.experiments import plots
from placelore.experiments.atlas.descriptions import DESCRIPTIONS
from placelore.experiments.report import Report
from placelore.experiments.verdicts import Contest, judge

pytest.importorskip("matplotlib")

RECALL = Contest("recall", "Who finds most?", "users")
EASE = np.random.default_rng(0).uniform(0, 1, 200)
NOISE = np.random.default_rng(1).normal(0, 0.3, 200)


def report_of(*titles):
    report = Report("Methods")
    for title in titles:
        report.add(
            title, "Precision of each.", pd.DataFrame({"method": ["a"], "value": [len(titles)]})
        )
    return report


def test_a_small_steady_lead_is_clear():
    steady = {"b": EASE, "a": [EASE + 0.01, EASE + 0.03]}
    verdict, standings = judge(RECALL, steady)
    assert verdict.headline == "On recall, a won clearly."
    assert "a lead of 0.020" in verdict.detail
    assert standings == {"a": "won", "b": "behind"}
    error = Contest("MAE, spatial folds", "Who errs least?", "regions", lower_wins=True)
    verdict, _ = judge(error, steady)
    assert verdict.headline == "On MAE (spatial folds), b won clearly."


@pytest.mark.parametrize(
    ("leader", "reason"),
    [
        (EASE, "a and b both have 0.540"),
        (EASE + 1e-16, "a and b both have 0.540"),
        (EASE + 0.02 + NOISE - NOISE.mean(), "is within its uncertainty"),
        (EASE + 0.0001, "may be too small to matter"),
        (EASE + (np.arange(200) < 5), "rests on only 5 of the users"),
        ([EASE + 0.05, EASE - 0.01], "does not hold for every seed"),
    ],
)
def test_a_doubtful_lead_is_a_tie(leader, reason):
    verdict, standings = judge(RECALL, {"a": EASE, "b": leader, "c": EASE - 1})
    assert verdict.headline == "On recall, a and b tie."
    assert reason in verdict.detail
    assert verdict.detail.endswith("Further behind is c.")
    assert standings == {"a": "tied", "b": "tied", "c": "behind"}


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"a": [1, 1, 1], "b": [0, 0, 0]}, "That takes 10 users, and the test has 3."),
        ({"a": [np.nan], "b": [1]}, "the test has 0"),
        ({"a": EASE}, "Only a could take this test"),
        ({"a": EASE, "peeker": EASE + 1}, "Only a can be judged"),
        ({"peeker": EASE}, "No method can be judged"),
    ],
)
def test_it_says_why_no_winner_could_be_measured(values, reason):
    verdict, standings = judge(RECALL, values, barred=["peeker"])
    assert verdict.headline == "On recall, no winner could be measured."
    assert reason in verdict.detail
    assert standings.pop("peeker", "not judged") == "not judged"
    assert set(standings.values()) <= {"no contest"}


def test_the_page_explains_the_terms_that_it_uses_once():
    report = report_of("Summary", "Again")
    report.add("Places", "", pd.DataFrame({"name": ["Mae's Novelty Shop"]}))
    html = report.html()
    assert html.count("<dt>") == html.count("<dt>Precision") == 1


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_plot_keeps_users_text_in_any_script_and_is_the_same_each_time():
    def drawn():
        figure, [axes] = plots.new_figure()
        axes.set_title(plots.label("東京 <b> $x^$ दिल्ली"))
        return base64.b64decode(plots.data_url(figure).split(",")[1]).decode()

    image = drawn()
    assert ">東京 &lt;b&gt; $x^$ दिल्ली</text>" in image
    assert drawn() == image


def test_every_method_of_an_atlas_is_described():
    assert DESCRIPTIONS.keys() == METHODS.keys()


def test_a_folder_holds_one_runs_files_and_all_of_the_users(tmp_path):
    (tmp_path / "notes.csv").write_text("mine")
    (tmp_path / "curves.csv").write_text("mine too")
    report_of("Summary", "Friends", "Edited", "Reused").write(tmp_path)
    (tmp_path / "edited.csv").write_text("with my remarks")
    report_of("Summary", "Curves").write(tmp_path, [tmp_path / "reused.csv"])
    held = {file.stem: file.read_text() for file in tmp_path.glob("*.csv")}
    assert held == {
        "summary": "method,value\na,2\n",
        "curves": "method,value\na,2\n",
        "reused": "method,value\na,4\n",
        "notes": "mine",
        "curves.kept": "mine too",
        "edited": "with my remarks",
    }
    assert [file.name for file in tmp_path.glob("*.html")] == ["report.html"]
    with pytest.raises(InputError, match="also an input"):
        report_of("Notes").write(tmp_path, [tmp_path / "notes.csv"])
