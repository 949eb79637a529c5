"""Every sh and python block of the README and docs runs, in a copy of the demo's folder.

The tutorials must also show and quote what their commands print.
"""

import contextlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from placelore.cli import main, printing

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
CITY_TUTORIAL = ROOT / "docs/city-tutorial.md"
# The names by which that page knows the files of Las Palmas.
CITY_FILES = {
    "las-palmas.osm.pbf": "las-palmas.osm.pbf",
    "barrios.geojson": "barrios.geojson",
    "sections.geojson": "regions.geojson",
    "census.csv": "values.csv",
}
BLOCK = re.compile(
    r"(<!-- (?:needs your own data|not run: [^\n]+) -->\s*)?^```(\w*)\n(.*?)^```$",
    re.DOTALL | re.MULTILINE,
)
# A line, with the document that follows it if it has one.
COMMAND = re.compile(r"^.*<<\W*(\w+)(?s:.*?)^\1$|^.+$", re.MULTILINE)
NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?")
WORD_OR_NUMBER = re.compile(rf"{NUMBER.pattern}|[^\W\d]+")
# In prose, a number is a result if it has a thousands mark, a decimal point or a percent sign.
QUOTED_FIGURE = re.compile(r"\d+(?:[,.]\d+)+|\d+(?=%)")
TERMINAL_STYLE = re.compile(r"\x1b\[[\d;]*m")
TOLERANCE = 0.01  # The last digits may differ on another kind of processor.


def run(arguments):
    with pytest.raises(SystemExit) as ended:
        main(arguments)
    assert not ended.value.code, arguments


def shell(script):
    """Runs placelore's commands in this process, to save the imports, and others in a shell."""
    for found in COMMAND.finditer(script.replace("\\\n", " ")):
        line = found[0]
        words = shlex.split(line, comments=True) if "<<" not in line else ["cat"]
        if words[:1] == ["placelore"] and not {"|", ">", "&&", "&"} & set(words):
            run(words[1:])
        elif words:
            subprocess.run(["bash", "-eo", "pipefail", "-c", line], check=True)


def run_block(page, language, code, names):
    assert language, f"a block in {page.name} names no language"
    if language == "python":
        exec(compile(code, page.name, "exec"), names)
    elif language in ("sh", "bash"):
        shell(code)


def is_like(shown, printed):
    """Whether two words are equal, or a number is a rounding of another."""
    if not (NUMBER.fullmatch(shown) and NUMBER.fullmatch(printed)):
        return shown == printed
    decimals = len(shown.partition(".")[2])
    expected = float(shown.replace(",", ""))
    margin = max(0.5 / 10**decimals, TOLERANCE * abs(expected))
    return abs(float(printed.replace(",", "")) - expected) <= margin


def is_shortened_from(line, output):
    """Whether some line of the output has all the words and numbers of a line, in their order."""
    wanted = WORD_OR_NUMBER.findall(line)
    for printed_line in output.splitlines():
        remaining = iter(WORD_OR_NUMBER.findall(printed_line))
        if all(any(is_like(shown, printed) for printed in remaining) for shown in wanted):
            return True
    return False


@pytest.fixture
def follow(capsys, monkeypatch, tmp_path):
    """Runs a page in tmp_path as on a wide terminal, and checks it against what is printed."""

    def follow_page(page):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("COLUMNS", "1000")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setattr(printing, "_WIDTH_IN_A_PIPE", 1000)
        text = page.read_text("utf-8")
        names = {}
        outputs = []
        for _, language, code in BLOCK.findall(text):
            if language == "text":
                lines = code.splitlines()
                untrue = [line for line in lines if not is_shortened_from(line, outputs[-1])]
                assert not untrue, outputs[-1]
            else:
                run_block(page, language, code, names)
                outputs.append(TERMINAL_STYLE.sub("", "\n".join(capsys.readouterr())))

        figures = QUOTED_FIGURE.findall(BLOCK.sub("", text))
        everything = "\n".join(outputs)
        assert [figure for figure in figures if not is_shortened_from(figure, everything)] == []

    return follow_page


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in (TUTORIAL, CITY_TUTORIAL)],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, demo, tmp_path):
    shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
    names = {}
    with contextlib.chdir(tmp_path):
        for marked, language, code in BLOCK.findall(page.read_text("utf-8")):
            if not marked:
                run_block(page, language, code, names)


def test_the_tutorial_shows_what_is_printed(demo, tmp_path, follow):
    shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
    follow(TUTORIAL)


def test_the_city_tutorial_shows_what_is_printed(shared_data, tmp_path, follow):
    for name, source in CITY_FILES.items():
        shutil.copy(shared_data / "cities/las-palmas" / source, tmp_path / name)
    follow(CITY_TUTORIAL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_demo_never_replaces_a_users_file(cli, tmp_path):
    (tmp_path / "places.csv").write_text("mine")
    assert cli("demo", tmp_path)[0] == 2
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
