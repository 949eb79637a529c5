"""An evaluation's results: CSV files, and one HTML page that holds its own plots."""

import base64
import hashlib
import io
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from placelore import outputs, runtime
from placelore.errors import InputError
from placelore.experiments.verdicts import TERMS, Verdict, verdict

# Okabe and Ito's palette, which people with colour blindness can tell apart, and three greys and browns after it.
COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#222222",
    "#c9b800",
    "#8c8c8c",
    "#7a4b1e",
)

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2530; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem } img { max-width: 100% } .table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px; border: 0 }
th, td { padding: .2rem .7rem; text-align: right; border: 0; border-bottom: 1px solid #dde2e8 }
th:first-child, td:first-child { text-align: left }
.verdicts { background: #eef4f9; border-radius: 8px; padding: .1rem 1.2rem } .verdicts h2 { margin-top: 1rem }
dt { font-weight: 600; margin-top: .6rem } dd { margin: 0 }
"""
_GENERATOR = '<meta name="generator" content="placelore">'
_WRITTEN = re.compile(r'<div class="table" data-file="([\w-]+\.csv)" data-sha256="(\w+)">')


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
    outputs.check_target(target / "report.html")
    return target


def figure(
    columns: int = 1, rows: int = 1, width: float = 8.0, height: float = 3.6
) -> tuple[Any, list[Any]]:
    """A matplotlib figure and its axes, in the report's style. It needs no screen."""
    drawing = runtime.optional("matplotlib.figure", "plots").Figure(
        figsize=(width, height), layout="constrained"
    )
    axes = list(drawing.subplots(rows, columns, squeeze=False).ravel())
    for one in axes:
        one.set_prop_cycle(color=COLOURS)
        one.spines[["top", "right"]].set_visible(False)
    return drawing, axes


def label(text: str) -> str:
    """Users' text for a plot, where dollar signs would otherwise start a formula."""
    return text.replace("$", r"\$")


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    table: pd.DataFrame | None = None
    figure: Any = None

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
        """Open the page with the winner on a measure, from each method's values for the same ``items``."""
        if found := verdict(measure, values, items, lower_wins):
            self.verdicts.append(found)

    def add(
        self, title: str, text: str, table: pd.DataFrame | None = None, figure: Any = None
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
        """The page. It loads nothing from elsewhere."""
        said = "".join(
            f"<p><b>{escape(one.headline)}</b> {escape(one.detail)}</p>" for one in self.verdicts
        )
        opening = said and f'<section class="verdicts"><h2>Which method won</h2>{said}</section>'
        return (
            '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            f"{_GENERATOR}<title>{escape(self.title)}</title><style>{_STYLE}</style><h1>{escape(self.title)}</h1>"
            f'{opening}<p><a href="#terms">The terms are explained at the end.</a></p>'
            f"{''.join(map(_section, self.sections))}{self._terms()}</html>"
        )

    def _terms(self) -> str:
        texts = [one.headline + one.detail for one in self.verdicts]
        texts += [
            f"{one.title} {one.text} {'' if one.table is None else one.table.to_csv()}"
            for one in self.sections
        ]
        used = " ".join(texts).replace("_", " ")
        entries = [
            f"<dt>{term}</dt><dd>{text}</dd>"
            for term, (sign, text) in TERMS.items()
            if re.search(sign, used)
        ]
        return f'<h2 id="terms">Terms</h2><dl>{"".join(entries)}</dl>'

    def write(self, folder: outputs.PathLike, inputs: list[Path] | None = None) -> Path:
        """Write a CSV for each table, and ``report.html``, whose path it returns.

        An earlier run's files go, if they are as it left them. Any other file stays, under a new name if it is in the
        way. None of ``inputs`` is touched.
        """
        target, inputs = prepare(folder), inputs or []
        page = outputs.check_target(target / "report.html", inputs)
        files = {
            outputs.check_target(target / f"{name}.csv", inputs): table
            for name, table in self.tables.items()
        }
        html, earlier = self.html(), _earlier_run(page) - {path.resolve() for path in inputs}
        for file in [*files, page]:
            if file.exists() and file.resolve() not in earlier:
                _set_aside(file)
        for file, table in files.items():
            outputs.write_table(table, file)
        outputs.write_text(html, page)
        for file in earlier - {file.resolve() for file in [*files, page]}:
            file.unlink()
        return page


def _earlier_run(page: Path) -> set[Path]:
    """A report's page, and those of its CSV files that nobody has changed since."""
    html = page.read_text("utf-8", "replace") if page.is_file() else ""
    if _GENERATOR not in html:
        return set()
    listed = {page.with_name(name): digest for name, digest in _WRITTEN.findall(html)}
    present = [file for file in listed if file.is_file() and not file.is_symlink()]
    return {
        page.resolve(),
        *(file.resolve() for file in present if _digest(file.read_bytes()) == listed[file]),
    }


def _set_aside(file: Path) -> None:
    names = (
        file.with_stem(f"{file.stem}.kept{number if number > 1 else ''}")
        for number in itertools.count(1)
    )
    kept = file.rename(next(name for name in names if not name.exists()))
    runtime.say(f"{file} was not as a report left it, so it is kept as {kept.name}.")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _section(section: Section) -> str:
    html = f"<h2>{escape(section.title)}</h2><p>{escape(section.text)}</p>"
    if section.figure is not None:
        image = io.BytesIO()
        section.figure.savefig(image, format="png", dpi=120, metadata={"Software": None})
        data = base64.b64encode(image.getvalue()).decode()
        html += f'<img alt="{escape(section.title)}" src="data:image/png;base64,{data}">'
    if section.table is not None:
        table = section.table.to_html(
            index=False,
            na_rep="",
            float_format=lambda v: f"{v:,.0f}" if abs(v) >= 1000 else f"{v:.4g}",
        )
        digest = _digest(outputs.to_csv(section.table).encode())
        html += f'<div class="table" data-file="{section.name}.csv" data-sha256="{digest}">{table}</div>'
    return html
