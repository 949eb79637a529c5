"""Periods: named sets of hours of the week, in local time."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from placelore.atlas.corpus.zones import HOURS
from placelore.errors import InputError

BUILT_IN = {"day": "6-18", "night": "18-6", "weekday": "mon-fri", "weekend": "sat-sun"}
MAX_PERIODS = 24

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = "|".join(_DAYS)
_DAY_RANGE = rf"(?P<first>{_DAY})[a-z]*(?:-(?P<last>{_DAY})[a-z]*)?"
_HOUR_RANGE = r"(?P<start>\d\d?)(?::00)?-(?P<stop>\d\d?)(?::00)?"
_RANGE = re.compile(rf"(?:{_DAY_RANGE})? ?(?:{_HOUR_RANGE})?")
_HELP = "Write hours as 22-4, days as mon-fri, both as 'fri-sat 22-4', and join several with +."


def hours(spelling: str) -> np.ndarray:
    """Return a period as a mask over the 168 hours from Monday 00:00.

    ``22-4`` starts at 22:00 and ends at 04:00 on the next day.
    """
    mask = np.zeros(HOURS, bool)
    for part in map(str.strip, spelling.lower().split("+")):
        chosen = _hours_in_range(BUILT_IN.get(part, part))
        if chosen is None:
            raise InputError(
                f"{spelling!r} is not a period. Use {', '.join(BUILT_IN)}, or a range. {_HELP}"
            )
        mask[chosen] = True
    return mask


def _hours_in_range(text: str) -> np.ndarray | None:
    """The hours of the week in a range such as ``fri-sat 22-4``, or None if it is no range."""
    match = _RANGE.fullmatch(text)
    if not text or match is None:
        return None
    start = int(match["start"] or 0)
    stop = int(match["stop"] or 24)
    if start == stop or max(start, stop) > 24:
        return None
    length = (stop - start) % 24 or 24

    first = _DAYS.index(match["first"] or "mon")
    last = _DAYS.index(match["last"] or match["first"] or "sun")
    day_count = (last - first) % 7 + 1
    starts = 24 * (first + np.arange(day_count)) + start
    return np.add.outer(starts, np.arange(length)) % HOURS


def parse(periods: str | Sequence[str] | Mapping[str, str] | None) -> dict[str, str]:
    """Return the names and the hours of ``day-night``, ``lunch=11-14,late=22-4`` and the like."""
    if isinstance(periods, Mapping):
        periods = [f"{name}={spelling}" for name, spelling in periods.items()]
    if not isinstance(periods, str):
        periods = ",".join(periods or [])

    named: dict[str, str] = {}
    for item in periods.split(","):
        name, _, spelling = map(str.strip, item.partition("="))
        parts = name.lower().split("-")
        if not spelling and set(parts) <= BUILT_IN.keys():
            named |= {part: BUILT_IN[part] for part in parts}
        elif name:
            named[name] = spelling or name
            hours(named[name])  # This refuses a wrong spelling.
    if len(named) > MAX_PERIODS:
        raise InputError(
            f"An atlas can name {MAX_PERIODS} periods, not {len(named)}. "
            "Queries take any range as --period."
        )
    return named
