"""Which attributes are counts, which add up, and which are rates, which do not.

Queries need this, so it imports nothing that reads files.
"""

from collections.abc import Sequence

import pandas as pd

from placelore.atlas.corpus.zones import Zones
from placelore.errors import InputError
from placelore.inputs.parsing.quantities import (
    COUNT,
    RATE,
    is_households,
    is_population,
    kind_by_name,
)

_LISTED = 8  # A message names this many columns of a kind.


def kinds_for(names: pd.Index, told: dict[str, str]) -> dict[str, str]:
    """The kinds of some attributes: as the user has told them, or else as their names say."""
    kinds = {name: told.get(name) or kind_by_name(name) for name in names}
    return {name: kind for name, kind in kinds.items() if kind is not None}


def kinds_of(zones: Zones) -> dict[str, str]:
    """``COUNT`` or ``RATE`` for each attribute. One of unknown kind is absent."""
    return kinds_for(zones.attributes.columns, zones.kinds)


def kind_needed(zones: Zones, name: str) -> str:
    """An attribute's kind, for a job that cannot do without it."""
    kind = kinds_of(zones).get(name)
    if kind is None:
        raise InputError(
            f"It is not known whether {name} is a count, which adds up, or a rate. Tell the atlas: "
            f"`placelore update` with --counts {name} or --rates {name}."
        )
    return kind


def possible_counts(zones: Zones | None) -> list[str]:
    """The attributes of unknown kind that are whole and not negative. Only features use this."""
    if zones is None:
        return []
    settled = {*kinds_of(zones), *zones.counts}
    known = {str(name): values.dropna() for name, values in zones.attributes.items()}
    return [
        name
        for name, values in known.items()
        if name not in settled and ((values >= 0) & (values % 1 == 0)).all()
    ]


def population_of(kinds: dict[str, str]) -> str | None:
    """The attribute that counts all residents, or else all households, in the latest year."""
    counts = [name for name, kind in kinds.items() if kind == COUNT]
    return latest_population(counts) or max(filter(is_households, counts), default=None)


def latest_population(counts: Sequence[str]) -> str | None:
    """The one of some counts that is of all residents, in the latest year."""
    return max(filter(is_population, counts), default=None)


def described(names: Sequence[str], kinds: dict[str, str]) -> list[str]:
    """A line for the attributes of each kind."""
    groups = {
        "counts": [name for name in names if kinds.get(name) == COUNT],
        "rates": [name for name in names if kinds.get(name) == RATE],
        "of unknown kind": [name for name in names if name not in kinds],
    }
    return [f"{title}: {abridged(group)}" for title, group in groups.items() if group]


def abridged(names: list[str]) -> str:
    """The first few names, and how many more there are."""
    if len(names) <= _LISTED:
        return ", ".join(names)
    return f"{', '.join(names[:_LISTED])} and {len(names) - _LISTED} more"
