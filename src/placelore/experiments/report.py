"""An evaluation's results: CSV files, and one HTML page that holds its own plots."""

import base64
import io
import re
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from placelore import outputs, runtime
from placelore.errors import InputError

# Okabe and Ito's palette, which people with colour blindness can tell apart, and three greys and browns after it.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#222222", "#c9b800", "#8c8c8c", "#7a4b1e")

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2530; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem } img { max-width: 100% } .table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px; border: 0 }
th, td { padding: .2rem .7rem; text-align: right; border: 0; border-bottom: 1px solid #dde2e8 }
th:first-child, td:first-child { text-align: left }
"""


def prepare(folder: outputs.PathLike) -> Path:
    """Make the report's folder, and check that plots can be drawn, before any work is done."""
    runtime.optional("matplotlib", "plots")
    target = Path(folder).expanduser()
    try:
        target.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{target}: cannot make this folder ({error.strerror}). Choose another path.") from error
    outputs.check_target(target / "report.html")
    return target


def figure(columns: int = 1, rows: int = 1, width: float = 8.0, height: float = 3.6) -> tuple[Any, list[Any]]:
    """A matplotlib figure and its axes, in the report's style. It needs no screen."""
    drawing = runtime.optional("matplotlib.figure", "plots").Figure(figsize=(width, height), layout="constrained")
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
    """Titled sections. The first is the summary."""

    title: str
    sections: list[Section] = field(default_factory=list)

    def add(self, title: str, text: str, table: pd.DataFrame | None = None, figure: Any = None) -> None:
        """Append a section."""
        self.sections.append(Section(title, text, table, figure))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the stem of its CSV file."""
        return {section.name: section.table for section in self.sections if section.table is not None}

    @property
    def summary(self) -> pd.DataFrame:
        """The headline table."""
        return next(iter(self.tables.values()))

    def html(self) -> str:
        """The page. It loads nothing from elsewhere."""
        body = "".join(map(_section, self.sections))
        return (
            '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            f"<title>{escape(self.title)}</title><style>{_STYLE}</style><h1>{escape(self.title)}</h1>{body}</html>"
        )

    def write(self, folder: outputs.PathLike, inputs: list[Path] | None = None) -> Path:
        """Write a CSV for each table, and ``report.html``, whose path it returns. None replaces one of ``inputs``."""
        target = prepare(folder)
        files = {
            outputs.check_target(target / f"{name}.csv", inputs or []): table for name, table in self.tables.items()
        }
        for file, table in files.items():
            outputs.write_table(table, file)
        outputs.write_text(self.html(), target / "report.html")
        return target / "report.html"


def _section(section: Section) -> str:
    html = f"<h2>{escape(section.title)}</h2><p>{escape(section.text)}</p>"
    if section.figure is not None:
        image = io.BytesIO()
        section.figure.savefig(image, format="png", dpi=120, metadata={"Software": None})
        data = base64.b64encode(image.getvalue()).decode()
        html += f'<img alt="{escape(section.title)}" src="data:image/png;base64,{data}">'
    if section.table is not None:
        table = section.table.to_html(
            index=False, na_rep="", float_format=lambda v: f"{v:,.0f}" if abs(v) >= 1000 else f"{v:.4g}"
        )
        html += f'<div class="table">{table}</div>'
    return html
