"""The types that the public functions take."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TypeAlias

from placelore.atlas.queries.profile import Categories
from placelore.atlas.queries.twins import Weights
from placelore.inputs.sources import Source, Within
from placelore.outputs import PathLike
from placelore.query import Id, Ids

__all__ = [
    "Categories",
    "Columns",
    "Id",
    "Ids",
    "Kinds",
    "Names",
    "PathLike",
    "Periods",
    "Position",
    "RatingScale",
    "Source",
    "Time",
    "Weights",
    "Within",
]

Names: TypeAlias = str | Sequence[str]
"""One name, or a list of names."""

Position: TypeAlias = Sequence[float] | str
"""A latitude and a longitude in degrees: ``(45.0, 7.0)`` or ``"45.0,7.0"``."""

Time: TypeAlias = str | datetime
"""A time, such as ``"2026-03-06 19:30"`` or ``"now"``. Without a zone it is local time."""

RatingScale: TypeAlias = Sequence[float] | str
"""The worst rating and the best: ``(1, 5)`` or ``"1,5"``."""

Columns: TypeAlias = Mapping[str, str]
"""The column for each ``TABLE.ROLE``, such as ``{"places.category": "fsq_label"}``."""

Periods: TypeAlias = str | Sequence[str] | Mapping[str, str]
"""Periods of the week: ``"day-night"``, ``["lunch=11-14"]`` or ``{"late": "22-4"}``."""

Kinds: TypeAlias = Source | Mapping[str, str]
"""A table with the columns ``category`` and ``kind``, or a mapping from categories to kinds."""
