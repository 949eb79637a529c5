"""Named sets of hours of the week, in local time."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from placelore.errors import InputError

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
BUILT_IN = {"day": "6-18", "night": "18-6", "weekday": "mon-fri", "weekend": "sat-sun"}
MAX_PERIODS = 24
_DAY = "|".join(_DAYS)
_RANGE = re.compile(
    rf"(?:({_DAY})[a-z]*(?:-({_DAY})[a-z]*)?)? ?(?:(\d\d?)(?::00)?-(\d\d?)(?::00)?)?"
)
_HELP = "Write hours as 22-4, days as mon-fri, both as 'fri-sat 22-4', and join several with +."


def hours(spelling: str) -> np.ndarray:
    """A mask over the 168 hours from Monday 00:00. ``22-4`` starts at 22:00 and ends at 04:00 the next day."""
    mask = np.zeros(168, bool)
    for part in spelling.lower().split("+"):
        found = _RANGE.fullmatch(BUILT_IN.get(part.strip(), part.strip()))
        if (
            not found
            or not found[0]
            or max(int(found[3] or 0), int(found[4] or 0)) > 24
            or (found[3] and int(found[3]) == int(found[4]))
        ):
            raise InputError(
                f"{spelling!r} is not a period. Use {', '.join(BUILT_IN)}, or a range. {_HELP}"
            )
        first, last = (
            (_DAYS.index(found[1]), _DAYS.index(found[2] or found[1])) if found[1] else (0, 6)
        )
        start, stop = int(found[3] or 0), int(found[4] or 24)
        days = first + np.arange((last - first) % 7 + 1)
        mask[(24 * days[:, None] + start + np.arange((stop - start) % 24 or 24)) % 168] = True
    return mask


def parse(periods: str | Sequence[str] | Mapping[str, str] | None) -> dict[str, str]:
    """``day-night``, ``weekday-weekend`` or ``lunch=11-14,late=22-4`` as names and their hours."""
    if isinstance(periods, Mapping):
        periods = [f"{name}={spelling}" for name, spelling in periods.items()]
    named: dict[str, str] = {}
    for item in ",".join([periods] if isinstance(periods, str) else periods or []).split(","):
        name, _, spelling = (part.strip() for part in item.partition("="))
        if not spelling and set(name.lower().split("-")) <= BUILT_IN.keys():
            named |= {part: BUILT_IN[part] for part in name.lower().split("-")}
        elif name:
            hours(spelling or name)
            named[name] = spelling or name
    if len(named) > MAX_PERIODS:
        raise InputError(
            f"An atlas can name {MAX_PERIODS} periods, not {len(named)}. Queries take any range as --period."
        )
    return named
