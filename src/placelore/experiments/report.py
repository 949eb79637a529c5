"""An evaluation's results: CSV files, and one HTML page that holds its own plots."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from numpy.typing import ArrayLike

from placelore import outputs, runtime
from placelore.errors import InputError
from placelore.experiments import plots
from placelore.experiments.terms import terms_in
from placelore.experiments.verdicts import Verdict, verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body {
  font: 16px/1.5 system-ui, sans-serif;
  color: #1c2530;
  max-width: 60rem;
  margin: 2rem auto;
  padding: 0 1rem
}
h2 { margin-top: 2.5rem }
img { max-width: 100% }
.table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px; border: 0 }
th, td { padding: .2rem .7rem; text-align: right; border: 0; border-bottom: 1px solid #dde2e8 }
th:first-child, td:first-child { text-align: left }
.verdicts { background: #eef4f9; border-radius: 8px; padding: .1rem 1.2rem }
.verdicts h2 { margin-top: 1rem }
dt { font-weight: 600; margin-top: .6rem }
dd { margin: 0 }
"""
_PAGE_NAME = "report.html"
_LARGE_NUMBER = 1000  # From here on, a number is shown without decimals.

# A page says that it is a report, and names each CSV file with its digest. That is how the next
# run in the same folder knows which files it may replace.
_GENERATOR = '<meta name="generator" content="placelore">'
_WRITTEN_FILE = re.compile(r'<div class="table" data-file="([\w-]+\.csv)" data-sha256="(\w+)">')


def prepare(folder: outputs.PathLike) -> Path:
    """Make the report's folder, and check that plots can be drawn, before any work is done."""
    runtime.optional("matplotlib", "plots")
    target = Path(folder).expanduser()
    try:
        target.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{target}: cannot make this folder ({error.strerror}). Choose another path."
        ) from error
    outputs.check_target(target / _PAGE_NAME)
    return target


@dataclass(frozen=True)
class Section:
    """A titled paragraph, with a table, a figure or both."""

    title: str
    text: str
    table: pd.DataFrame | None = None
    figure: "Figure | None" = None

    @property
    def name(self) -> str:
        """The stem of its CSV file."""
        return re.sub(r"\W+", "-", self.title.lower()).strip("-")


@dataclass
class Report:
    """Which method won, and titled sections. The first section is the summary."""

    title: str
    sections: list[Section] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)

    def contest(
        self, measure: str, values: Mapping[str, ArrayLike], items: str, lower_wins: bool = False
    ) -> None:
        """Open the page with the winner on a measure. ``verdict`` describes the parameters."""
        judgement = verdict(measure, values, items, lower_wins)
        if judgement is not None:
            self.verdicts.append(judgement)

    def add(
        self,
        title: str,
        text: str,
        table: pd.DataFrame | None = None,
        figure: "Figure | None" = None,
    ) -> None:
        """Append a section."""
        self.sections.append(Section(title, text, table, figure))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the stem of its CSV file."""
        return {
            section.name: section.table for section in self.sections if section.table is not None
        }

    @property
    def summary(self) -> pd.DataFrame:
        """The headline table."""
        return next(iter(self.tables.values()))

    def html(self) -> str:
        """Return the page. It loads nothing from elsewhere."""
        title = escape(self.title)
        pieces = [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width">',
            _GENERATOR,
            f"<title>{title}</title>",
            f"<style>{_STYLE}</style>",
            f"<h1>{title}</h1>",
            _verdicts_html(self.verdicts),
            '<p><a href="#terms">The terms are explained at the end.</a></p>',
            *map(_section_html, self.sections),
            _glossary_html(self),
            "</html>",
        ]
        return "".join(pieces)

    def write(self, folder: outputs.PathLike, inputs: list[Path] | None = None) -> Path:
        """Write a CSV for each table, and ``report.html``, whose path it returns.

        An earlier run's files go, if they are as it left them. Any other file stays, under a new
        name if it is in the way. None of ``inputs`` is touched.
        """
        target = prepare(folder)
        inputs = inputs or []
        page = outputs.check_target(target / _PAGE_NAME, inputs)
        tables = {}
        for name, table in self.tables.items():
            file = outputs.check_target(target / f"{name}.csv", inputs)
            tables[file] = table
        html = self.html()

        new_files = [*tables, page]
        replaceable = _files_of_earlier_run(page) - {path.resolve() for path in inputs}
        for file in new_files:
            if file.exists() and file.resolve() not in replaceable:
                _set_aside(file)
        for file, table in tables.items():
            outputs.write_table(table, file)
        outputs.write_text(html, page)

        outdated = replaceable - {file.resolve() for file in new_files}
        for file in outdated:
            file.unlink()
        return page


def _files_of_earlier_run(page: Path) -> set[Path]:
    """Return a report's page, and those of its CSV files that nobody has changed since."""
    if not page.is_file():
        return set()
    html = page.read_text("utf-8", "replace")
    if _GENERATOR not in html:
        return set()
    files = {page.resolve()}
    for name, digest in _WRITTEN_FILE.findall(html):
        file = page.with_name(name)
        is_plain_file = file.is_file() and not file.is_symlink()
        if is_plain_file and _digest(file.read_bytes()) == digest:
            files.add(file.resolve())
    return files


def _set_aside(file: Path) -> None:
    kept = file.with_stem(f"{file.stem}.kept")
    number = 1
    while kept.exists():
        number += 1
        kept = file.with_stem(f"{file.stem}.kept{number}")
    file.rename(kept)
    runtime.say(f"{file} was not as a report left it, so it is kept as {kept.name}.")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _verdicts_html(verdicts: list[Verdict]) -> str:
    if not verdicts:
        return ""
    html = '<section class="verdicts"><h2>Which method won</h2>'
    for headline, detail in verdicts:
        html += f"<p><b>{escape(headline)}</b> {escape(detail)}</p>"
    return html + "</section>"


def _section_html(section: Section) -> str:
    title = escape(section.title)
    html = f"<h2>{title}</h2><p>{escape(section.text)}</p>"
    if section.figure is not None:
        html += f'<img alt="{title}" src="{plots.data_url(section.figure)}">'
    if section.table is not None:
        digest = _digest(outputs.to_csv(section.table).encode())
        html += f'<div class="table" data-file="{section.name}.csv" data-sha256="{digest}">'
        html += section.table.to_html(index=False, na_rep="", float_format=_number_text)
        html += "</div>"
    return html


def _number_text(number: float) -> str:
    if abs(number) >= _LARGE_NUMBER:
        return f"{number:,.0f}"
    return f"{number:.4g}"


def _glossary_html(report: Report) -> str:
    """Explain the terms that the report uses, and no others."""
    texts = [headline + detail for headline, detail in report.verdicts]
    for section in report.sections:
        cells = "" if section.table is None else section.table.to_csv()
        texts += [section.title, section.text, cells]
    html = '<h2 id="terms">Terms</h2><dl>'
    for term in terms_in(" ".join(texts)):
        html += f"<dt>{term.name}</dt><dd>{term.meaning}</dd>"
    return html + "</dl>"
