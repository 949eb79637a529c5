"""How a table is drawn, in terms that are the same for every sort of answer.

``static/overlay.js`` and ``static/scales.js`` give each term its colours and its shapes.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from placelore.context import Spot

_DIGITS = 3
_WHOLE_FROM = 100


@dataclass(frozen=True)
class Measure:
    """Something that rows can be coloured by.

    Attributes:
        name: What the address and ``--colour`` call it, which is usually its column's name.
        title: What the legend calls it.
        values: Each row's value, or the number of its class. It is NaN where there is none.
        about: A sentence under the title.
        unit: What follows a value, such as " min". With "%", the values are shares of 1.
        stops: The values at even steps along the scale. Default: the quartiles.
        middle: The value on either side of which the scale diverges, if it does.
        classes: The names of its classes, if it is no amount.
        colours: The colour of each class, by its number in the page's palette.
        details: A sentence on each class.
        blank: What it means that a row has no value.
        lowest_first: Whether the list starts from the lowest value, as that matters most.
    """

    name: str
    title: str
    values: np.ndarray
    about: str = ""
    unit: str = ""
    stops: Sequence[float] = ()
    middle: float | None = None
    classes: Sequence[str] = ()
    colours: Sequence[int] = ()
    details: Sequence[str] = ()
    blank: str = "No value"
    lowest_first: bool = False


@dataclass(frozen=True)
class Marks:
    """Places that stand beside the rows. An ``end`` is that of a tour, and is pinned by name."""

    role: Literal["place", "own", "end"]
    label: str
    spots: Sequence[Spot]


@dataclass(frozen=True)
class Figures:
    """Areas or lines that go with the rows.

    Attributes:
        role: What they are. A ``gain`` is the part of a catchment that is newly reached, and a
            ``link`` joins stops between which the way is not known.
        label: What the legend calls them.
        shapes: One for each row, or None. Any after those belong to no row.
    """

    role: Literal["own", "catchment", "gain", "route", "link"]
    label: str
    shapes: np.ndarray


@dataclass(frozen=True)
class Look:
    """All that a page needs to draw a table, but for where its rows lie.

    Attributes:
        sort: What the address calls such an answer.
        title: Its heading. Without one, it is named after its file.
        measures: The first is drawn at first. Pins are not coloured, and list the first.
        remarks: Texts that the list gives under a row's name. Each has an entry for every row.
        about: A sentence on what the list gives.
        key: What the legend calls a row's mark.
        numbers: The number on each row's pin, if the rows are pinned.
        sizes: How large each row's mark is, if that varies.
        names: Each row's name, where the table's own will not do.
        doubtful: The rows that are hatched or tagged.
        doubt: What the legend says of those. Its part before any colon is the tag.
        outlined: Whether the regions of each class are outlined together, and numbered.
        notices: What the reader must see.
        personal: Whether it tells of one person.
    """

    sort: str
    title: str = ""
    measures: Sequence[Measure] = ()
    remarks: Sequence[Sequence[str]] = ()
    about: str = ""
    key: str = ""
    numbers: list[str] | None = None
    sizes: np.ndarray | None = None
    names: Sequence[str] = ()
    doubtful: np.ndarray | None = None
    doubt: str = ""
    marks: Sequence[Marks] = ()
    figures: Sequence[Figures] = ()
    outlined: bool = False
    notices: list[str] = field(default_factory=list)
    personal: bool = False


def figure(value: float) -> str:
    """Write a number to three digits, or whole if it has more, as the page does."""
    if abs(value) >= _WHOLE_FROM:
        return f"{value:,.0f}"
    return np.format_float_positional(value, _DIGITS, fractional=False, trim="-")


def worded(template: str, *columns: np.ndarray) -> list[str]:
    """Fill each ``{}`` of a template with a row's figures. A row that lacks one gets no text."""
    rows = np.column_stack(columns).tolist()
    return [
        template.format(*map(figure, row)) if all(map(math.isfinite, row)) else "" for row in rows
    ]


def dotted(*columns: Iterable[str]) -> list[str]:
    """Join each row's texts, less the empty ones."""
    return [" · ".join(filter(None, row)) for row in zip(*columns, strict=True)]
