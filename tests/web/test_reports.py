"""The reports of ``evaluate``, as a stranger reads them in a browser and in the terminal."""

import contextlib
import csv
import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pytest

import placelore
from placelore.cli import main

pytest.importorskip("matplotlib")

# A user's name for their lists: long, a formula in a spreadsheet and in a plot, and markup.
MINE = "@SUM(A1)<b>$x^$_the_recommender_of_our_own_team_in_its_second_version"
DESKTOP = {"width": 1920, "height": 1080}
PRINTED_WIDTH = 680  # An A4 page within margins of 15 mm, in pixels.
CELLS_OUT_OF_VIEW = """cells => cells.filter(cell => {
    const box = cell.getBoundingClientRect();
    const frame = cell.closest(".table").getBoundingClientRect();
    return box.right > Math.min(frame.right, innerWidth) + 1;
}).map(cell => cell.textContent)"""


class Run(NamedTuple):
    """The folder that a command wrote, what it printed, and its report in the browser."""

    folder: Path
    out: str
    messages: str
    page: Any

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def standings(self):
        """The last cell of each row of the summary."""
        return self.texts("#summary td:last-child")


@pytest.fixture(scope="module")
def window(browser):
    context = browser.new_context(viewport=DESKTOP, offline=True)
    yield context
    context.close()


def evaluate(window, model, tables, flags, folder):
    """Run the command, with each table in a file that the flag of its name is given."""
    arguments = ["evaluate", model, *flags, "--threads", "1", "-o", str(folder / "report")]
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
        arguments += [f"--{name}", str(folder / f"{name}.csv")]
    out = io.StringIO()
    messages = io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(messages),
        pytest.raises(SystemExit) as ended,
    ):
        main(arguments)
    assert not ended.value.code, messages.getvalue()
    page = window.new_page()
    page.goto((folder / "report" / "report.html").as_uri())
    return Run(folder / "report", out.getvalue(), messages.getvalue(), page)


@pytest.fixture(scope="module")
def visits(town):
    return town.visits[town.visits["user_id"].isin([f"u{number}" for number in range(60)])]


@pytest.fixture(scope="module")
def guides(window, town, visits, tmp_path_factory):
    """Without friends, srank is bpr. The user's lists are made from all the visits."""
    folder = tmp_path_factory.mktemp("guides")
    visits[["user_id", "place_id"]].assign(score=1).to_csv(folder / "mine.csv", index=False)
    places = town.places[town.places["place_id"].isin(visits["place_id"])]
    places = places.assign(name="=HYPERLINK(1)" + places["name"].str.replace(" ", "_") * 5)
    flags = ["--methods", "srank,bpr", "--dim", "8", "--lists", f"{MINE}={folder / 'mine.csv'}"]
    return evaluate(window, "guide", {"visits": visits, "places": places}, flags, folder)


@pytest.fixture(scope="module")
def atlases(window, town, town_dir, visits, tmp_path_factory):
    """Training changes no profile here. The visits are both learnt from and to be predicted."""
    places = town.places[::5]
    check_ins = visits.groupby("place_id").size().reset_index(name="check_ins")
    tables = {"places": places, "visits": visits, "popularity": check_ins}
    flags = ["--regions", str(town_dir / "districts.geojson"), "--label", "top_category"]
    flags += ["--methods", "untrained,lookup", "--dim", "16"]
    return evaluate(window, "atlas", tables, flags, tmp_path_factory.mktemp("atlases"))


def test_a_tie_is_called_a_tie(guides, atlases):
    assert guides.texts(".verdicts b")[0] == "On precision@10, srank and bpr tie."
    assert guides.standings()[:2] == ["tied", "tied"]
    assert atlases.texts(".verdicts b")[0] == "On profile NDCG, untrained and lookup tie."
    for run in (guides, atlases):
        assert run.texts("h2")[0] == "The verdict"
        assert not re.search(r"\de-\d", run.page.inner_text("body"))


def test_what_may_have_seen_the_answers_gets_no_verdict(guides, atlases):
    precisions = pd.read_csv(guides.folder / "summary.csv")["precision@10"]
    assert precisions.idxmax() == 2 and guides.standings()[2] == "not judged"
    verdict, refusal = guides.texts(".verdicts p")
    assert MINE not in verdict
    assert refusal.startswith(f"No verdict on {MINE}. These lists may have seen the answers")
    assert "--test" in refusal

    refusal = atlases.texts(".verdicts p")[-1]
    assert refusal.startswith("No verdict on popularity for untrained.")
    assert "leave out --visits" in refusal
    assert atlases.standings().count("not judged") == 2


def test_lists_get_a_verdict_on_a_test_file(visits):
    first_visits = visits.drop_duplicates(["user_id", "place_id"])
    test = first_visits.groupby("user_id").tail(3)
    lists = {"mine": test[["user_id", "place_id"]].assign(score=1)}
    train = first_visits.drop(test.index)
    report = placelore.evaluate_guide(train, test=test, methods="popular", lists=lists, quiet=True)
    won, on_trust = report.verdicts
    assert won.headline == "On precision@10, mine won clearly."
    assert on_trust.detail.endswith("--test had no part in making the lists mine.")


def test_every_column_is_in_view_on_a_desktop_on_paper_and_by_scrolling(guides, atlases):
    for run in (guides, atlases):
        page = run.page
        assert page.eval_on_selector_all("th, td", CELLS_OUT_OF_VIEW) == []

        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.eval_on_selector_all("th", CELLS_OUT_OF_VIEW)
        page.eval_on_selector_all(".table", "all => all.forEach(one => one.scrollTo(9999, 0))")
        assert page.eval_on_selector_all("th, td", CELLS_OUT_OF_VIEW) == []

        page.set_viewport_size({"width": PRINTED_WIDTH, "height": 800})
        page.emulate_media(media="print")
        assert page.eval_on_selector_all("th, td", CELLS_OUT_OF_VIEW) == []
        page.emulate_media(media="screen")
        page.set_viewport_size(DESKTOP)


def test_a_stranger_is_told_what_each_method_and_measure_is(guides, atlases):
    assert guides.texts(".methods dt") == ["srank", "bpr", MINE]
    assert all(guides.texts(".methods dd"))
    explained = " ".join(guides.texts("#summary dt")).lower()
    for header in guides.texts("#summary th")[1:]:
        assert header.split("@")[0] in explained

    assert atlases.texts(".methods dt") == ["untrained", "lookup"]
    meanings = dict(zip(atlases.texts("#summary dt"), atlases.texts("#summary dd"), strict=True))
    assert {"Profile NDCG", "Difference NDCG", "Place k-NN", "MAE", "Folds"} <= meanings.keys()
    assert "four most alike regions" in meanings["Affinity"]
    assert meanings["Affinity"] in atlases.messages


def test_the_verdict_is_in_the_terminal_too(guides, atlases):
    for run in (guides, atlases):
        said = " ".join(run.messages.split())
        verdicts = run.texts(".verdicts p")
        assert len(verdicts) > 1
        assert [verdict for verdict in verdicts if verdict not in said] == []
        assert run.out == (run.folder / "summary.csv").read_text("utf-8")


def test_it_says_when_no_winner_could_be_measured(window, atlases, town, tmp_path):
    headlines = atlases.texts(".verdicts b")
    assert "On popularity MAE, no winner could be measured." in headlines
    flags = ["--methods", "counts,density"]
    run = evaluate(window, "atlas", {"places": town.places[::9]}, flags, tmp_path)
    [verdict] = run.texts(".verdicts p")
    assert verdict.startswith("No winner could be measured.") and "--label" in verdict


def test_headers_are_plain_and_users_text_is_no_formula(guides, atlases):
    files = {}
    for run in (guides, atlases):
        for note in run.texts(".file"):
            name = note.removeprefix("This table is ").removesuffix(".")
            lines = (run.folder / name).read_text("utf-8").splitlines()
            header, *rows = files[name] = list(csv.reader(lines))
            assert all(re.fullmatch(r"\w[\w@=]*", column) for column in header)
            assert not any(cell.startswith(("=", "@", "+")) for row in rows for cell in row)
    assert files["profile-ndcg.csv"][0][2:4] == ["ndcg@1", "ndcg@2"]
    method, _, name, *_ = files["common-places.csv"][-1]
    assert method == f"'{MINE}" and name.startswith("'=HYPERLINK(1)")
