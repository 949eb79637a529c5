"""The report of an evaluation: its verdict, its terms and its folder."""

import numpy as np
import pandas as pd
import pytest

from placelore.errors import InputError
from placelore.experiments.report import Report
from placelore.experiments.verdicts import verdict

pytest.importorskip("matplotlib")


def report_of(*titles):
    report = Report("Methods")
    for title in titles:
        report.add(
            title, "Precision of each.", pd.DataFrame({"method": ["a"], "value": [len(titles)]})
        )
    return report


def test_a_small_steady_lead_is_clear_and_a_noisy_one_is_not():
    random = np.random.default_rng(0)
    ease, noise = random.uniform(0, 1, 200), random.normal(0, 0.3, 200)
    steady = {"b": ease, "a": [ease + 0.01, ease + 0.03]}
    assert verdict("recall", steady, "users").headline == "On recall, a won clearly."
    assert verdict("MAE", steady, "regions", lower_wins=True).headline == "On MAE, b won clearly."
    noisy = verdict(
        "recall", {"a": ease + 0.02 + noise - noise.mean(), "b": ease, "c": ease - 1}, "users"
    )
    assert (
        noisy.headline.endswith("a is first, but may be no better than b.")
        and "over 200 users" in noisy.detail
    )
    assert (
        "no clear winner" in verdict("recall", {"a": [1, 1, 1], "b": [0, 0, 0]}, "users").headline
    )
    assert verdict("recall", {"a": [np.nan], "b": [1]}, "users") is None


def test_the_page_opens_with_the_verdict_and_explains_the_terms_that_it_uses():
    report = report_of("Summary")
    report.contest("NDCG", {"<a>": np.ones(20), "b": np.zeros(20)}, "users")
    html = report.html()
    assert html.index("&lt;a&gt; won clearly") < html.index("<table")
    assert "<dt>NDCG" in html and "<dt>Precision" in html and "<dt>MAE" not in html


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
