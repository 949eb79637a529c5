"""A report as one HTML page that holds its own plots."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib import resources
from typing import TYPE_CHECKING

import pandas as pd

from placelore import outputs
from placelore.experiments import plots
from placelore.experiments.terms import Term, terms_in
from placelore.experiments.verdicts import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A page says that it is a report, and names each CSV file with its digest. That is how the next
# run in the same folder knows which files it may replace.
GENERATOR = '<meta name="generator" content="placelore">'
WRITTEN_FILE = re.compile(r'<div class="table" data-file="([\w-]+\.csv)" data-sha256="(\w+)"')

_LONG_TEXT = 20  # A column with a text of more characters may break its lines.
_LARGE_NUMBER = 1000  # From here on, a number is shown without decimals.
_MIDDLING_NUMBER = 10  # From here on, it is shown with one.
_SMALL_NUMBER = 0.1  # A table whose figures are mostly below this gets a fourth decimal.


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


def digest(content: bytes) -> str:
    """Return what a page knows one of its CSV files by."""
    return hashlib.sha256(content).hexdigest()


def html(
    title: str, verdicts: Sequence[Verdict], methods: Mapping[str, str], sections: Sequence[Section]
) -> str:
    """Return the page. It loads nothing from elsewhere.

    The methods are described after the first section, and a term where it is first used.
    """
    style = resources.files(__package__).joinpath("report.css").read_text("utf-8")
    pieces = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        GENERATOR,
        f"<title>{escape(title)}</title>",
        f"<style>{style}</style>",
        f"<h1>{escape(title)}</h1>",
        _verdicts_html(verdicts),
    ]
    explained: list[Term] = []
    for section in sections:
        new_terms = [term for term in _terms_of(section) if term not in explained]
        explained += new_terms
        pieces.append(_section_html(section, new_terms))
        if methods and section is sections[0]:
            descriptions = _definitions_html(methods.items(), "methods")
            pieces.append(f"<section><h2>The methods</h2>{descriptions}</section>")
    return "".join([*pieces, "</html>"])


def _verdicts_html(verdicts: Sequence[Verdict]) -> str:
    if not verdicts:
        return ""
    pieces = ['<section class="verdicts"><h2>The verdict</h2>']
    for question, headline, detail in verdicts:
        pieces.append(f"<h3>{escape(question)}</h3>")
        pieces.append(f"<p><b>{escape(headline)}</b> {escape(detail)}</p>")
    return "".join([*pieces, "</section>"])


def _terms_of(section: Section) -> list[Term]:
    """Find the terms in a section's own words. The names of users' places are none of those."""
    texts = [section.title, section.text]
    if section.table is not None:
        table = _filled_columns(section.table)
        texts += list(table.columns)
        texts += list(table.get("measure", []))
    return terms_in("; ".join(texts))


def _section_html(section: Section, terms: list[Term]) -> str:
    title = escape(section.title)
    pieces = [f'<section id="{section.name}"><h2>{title}</h2><p>{escape(section.text)}</p>']
    if section.figure is not None:
        pieces.append(f'<img alt="A plot: {title}" src="{plots.data_url(section.figure)}">')
    if section.table is not None:
        file = f"{section.name}.csv"
        sha256 = digest(outputs.to_csv(section.table).encode())
        pieces += [
            f'<div class="table" data-file="{file}" data-sha256="{sha256}" ',
            f'tabindex="0" role="region" aria-label="{title}">',
            _table_html(section.table),
            f'</div><p class="file">This table is {file}.</p>',
        ]
    if terms:
        pieces.append(_definitions_html([(term.name, term.meaning) for term in terms], "terms"))
    return "".join([*pieces, "</section>"])


def _definitions_html(meanings: Iterable[tuple[str, str]], css_class: str) -> str:
    entries = [
        f"<div><dt>{escape(name)}</dt> <dd>{escape(meaning)}</dd></div>"
        for name, meaning in meanings
    ]
    return f'<dl class="{css_class}">{"".join(entries)}</dl>'


def _filled_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out the columns that hold nothing, such as the spread over a single seed."""
    is_filled = table.notna() & (table != "")
    return table.loc[:, is_filled.any()]


def _table_html(table: pd.DataFrame) -> str:
    sizes = table.select_dtypes("float").abs()
    decimals = 4 if sizes.median().median() < _SMALL_NUMBER else 3
    headers = []
    columns = []
    for name, column in _filled_columns(table).items():
        texts = _cell_texts(column, decimals)
        css_class = _column_class(column, texts)
        # Spaces let a long name break over two lines.
        header = escape(str(name).replace("_", " "))
        headers.append(f'<th scope="col" class="{css_class}">{header}</th>')
        columns.append([f'<td class="{css_class}">{escape(text)}</td>' for text in texts])
    rows = [f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True)]
    return (
        f"<table><thead><tr>{''.join(headers)}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
    )


def _column_class(column: pd.Series, texts: list[str]) -> str:
    if pd.api.types.is_numeric_dtype(column):
        return "number"
    return "long" if max(map(len, texts)) > _LONG_TEXT else "short"


def _cell_texts(column: pd.Series, decimals: int) -> list[str]:
    if pd.api.types.is_bool_dtype(column):
        return ["yes" if value else "no" for value in column]
    if _is_exact(column):
        return [f"{value:,.1f}".removesuffix(".0") for value in column]
    if pd.api.types.is_float_dtype(column):
        return ["" if pd.isna(value) else _number_text(value, decimals) for value in column]
    return ["" if pd.isna(value) else str(value) for value in column]


def _is_exact(column: pd.Series) -> bool:
    """Tell counts and round distances from measures, which are round too if all are 0 or 1."""
    if pd.api.types.is_float_dtype(column):
        return bool((column == column.round(1)).all() and column.max() > 1)
    return pd.api.types.is_integer_dtype(column)


def _number_text(number: float, decimals: int) -> str:
    if abs(number) >= _LARGE_NUMBER:
        return f"{number:,.0f}"
    if abs(number) >= _MIDDLING_NUMBER:
        return f"{number:.1f}"
    return f"{number:z.{decimals}f}"
