"""Figures in the style of a report. Matplotlib is optional, and is loaded by the first of them."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.experiments.verdicts import NOT_JUDGED

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which people with colour blindness can tell apart, and then two more. Its
# black is a dark grey here, so that a whisker shows on it.
COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#555555",
    "#c9b800",
    "#9c9c9c",
    "#7a4b1e",
)
_DOTS_PER_INCH = 150  # For what a figure draws as pixels, such as a crowd of dots.
# Text stays text, and the ids within an image are the same in every run.
_SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "placelore"}
_LEGEND_COLUMNS = 4
_LONGEST_LABEL = 28  # A plot shows so many characters of a name.


def new_figure(
    columns: int = 1, rows: int = 1, width: float = 8.0, height: float = 3.6
) -> tuple["Figure", list["Axes"]]:
    """Return a figure of this size in inches, and its panels row by row. It needs no screen."""
    figures = runtime.optional("matplotlib.figure", "plots")
    figure = figures.Figure(figsize=(width, height), layout="constrained")
    figure.get_layout_engine().set(hspace=0.06)
    panels = list(figure.subplots(rows, columns, squeeze=False).ravel())
    for axes in panels:
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def method_bars(
    axes: "Axes", table: pd.DataFrame, column: str, colour_of: Callable[[str], str]
) -> None:
    """Draw a bar for each row's ``method``, from the top, with whiskers to ``low`` and ``high``.

    A method whose ``standing`` is not judged gets a pale bar, and its label says so.
    """
    for position, row in enumerate(table.to_dict("records")):
        value = row[column]
        is_judged = row["standing"] != NOT_JUDGED
        whiskers = np.abs([[value - row["low"]], [row["high"] - value]])
        colour = colour_of(row["method"])
        axes.barh(position, value, xerr=whiskers, color=colour, alpha=1 if is_judged else 0.3)
    labels = list(map(method_label, table["method"], table["standing"]))
    axes.set_yticks(range(len(table)), labels)
    axes.set_xlim(left=0)
    axes.invert_yaxis()


def legend_below(figure: "Figure", marks: Iterable["Artist"], labels: Iterable[str]) -> None:
    """Name each mark under the panels, where the legend hides nothing."""
    figure.legend(
        list(marks),
        list(labels),
        loc="outside lower center",
        ncols=_LEGEND_COLUMNS,
        markerscale=2,
        frameon=False,
        fontsize=9,
    )


def method_label(method: str, standing: str) -> str:
    """Name a method in a plot, and say so if it is not judged."""
    return f"{label(method)} ({standing})" if standing == NOT_JUDGED else label(method)


def label(text: str) -> str:
    """Shorten users' text for a plot, and escape the dollar signs that would start a formula."""
    if len(text) > _LONGEST_LABEL:
        text = text[: _LONGEST_LABEL - 1] + "…"
    return text.replace("$", r"\$")


def data_url(figure: "Figure") -> str:
    """Return a figure as an SVG image that can stand inside a page.

    The browser draws its text, and so has the letters of scripts that Matplotlib's font lacks.
    """
    matplotlib = runtime.optional("matplotlib", "plots")
    image = io.BytesIO()
    with matplotlib.rc_context(_SVG_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        metadata = {"Creator": None, "Date": None}
        figure.savefig(image, format="svg", dpi=_DOTS_PER_INCH, metadata=metadata)
    data = base64.b64encode(image.getvalue()).decode()
    return f"data:image/svg+xml;base64,{data}"
