"""Figures in the style of a report. Matplotlib is optional, and is loaded by the first of them."""

import base64
import io
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from placelore import runtime

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which people with colour blindness can tell apart, and then two more.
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
_DOTS_PER_INCH = 120


def new_figure(
    columns: int = 1, rows: int = 1, width: float = 8.0, height: float = 3.6
) -> tuple["Figure", list["Axes"]]:
    """Return a figure of this size in inches, and its panels row by row. It needs no screen."""
    figures = runtime.optional("matplotlib.figure", "plots")
    figure = figures.Figure(figsize=(width, height), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).ravel())
    for axes in panels:
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def method_bars(
    axes: "Axes", table: pd.DataFrame, column: str, colours: list[str] | None = None
) -> None:
    """Draw a bar for each row's ``method``, from the top, with whiskers to ``low`` and ``high``."""
    values = table[column]
    whiskers = np.abs([values - table["low"], table["high"] - values])
    axes.barh(table["method"], values, xerr=whiskers, color=colours)
    axes.invert_yaxis()


def literal(text: str) -> str:
    """Escape users' text for a plot, where dollar signs would otherwise start a formula."""
    return text.replace("$", r"\$")


def data_url(figure: "Figure") -> str:
    """Return a figure as a PNG image that can stand inside a page."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
    data = base64.b64encode(image.getvalue()).decode()
    return f"data:image/png;base64,{data}"
