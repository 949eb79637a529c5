"""Every sh and python block of the README and docs runs, in a copy of the demo's folder."""

import contextlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from placelore.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"(<!-- (?:needs your own data|not run: [^\n]+) -->\s*)?^```(\w*)\n(.*?)^```$",
    re.DOTALL | re.MULTILINE,
)
# A line, with the document that follows it if it has one.
COMMAND = re.compile(r"^.*<<\W*(\w+)(?s:.*?)^\1$|^.+$", re.MULTILINE)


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, demo, tmp_path):
    shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
    names = {}
    with contextlib.chdir(tmp_path):
        for marked, language, code in BLOCK.findall(page.read_text("utf-8")):
            assert language, f"a block in {page.name} names no language"
            if language == "python" and not marked:
                exec(compile(code, page.name, "exec"), names)
            elif language in ("sh", "bash") and not marked:
                shell(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_demo_never_replaces_a_users_file(cli, tmp_path):
    (tmp_path / "places.csv").write_text("mine")
    assert cli("demo", tmp_path)[0] == 2
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
