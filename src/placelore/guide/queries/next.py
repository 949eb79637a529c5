"""The query ``next``: where a person goes next."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError
from placelore.guide.data.clock import Clock
from placelore.guide.data.interactions import NO_ROW, Interactions, Person
from placelore.guide.data.ragged import run_starts
from placelore.guide.methods.base import Moments
from placelore.guide.model import GuideModel
from placelore.guide.queries.people import NEWCOMER, user_rows
from placelore.guide.queries.recommend import table_of_lists
from placelore.inputs.sources import Source
from placelore.query import Id, as_ids

_NEWCOMER_ADVICE = "For a newcomer, leave out the id and give their visits with --recent."
_ROUNDING_DAYS = 1e-7  # A visit at the very time that is asked about counts as an earlier one.


class _Visits(NamedTuple):
    """Some visits of one person."""

    places: np.ndarray
    days: np.ndarray


def next_visit(
    model: GuideModel,
    user: Id | None = None,
    k: int = 10,
    *,
    time: str | datetime | None = None,
    recent: Source | None = None,
    homes: bool = False,
) -> pd.DataFrame:
    """List the k places where a person is likeliest to go next, revisits included.

    The columns are those of ``recommend``.

    Args:
        model: The guide.
        user: The person's id, or None for a newcomer.
        k: How many places to list.
        time: When the next visit is. Only the visits up to then count. Without it, the answer is
            for the visit after the latest, whenever that is.
        recent: A table of the person's visits that the guide does not hold.
        homes: Whether private homes may be listed.
    """
    data = model.data
    notes: list[str] = []
    ids = as_ids(user)
    clock = _clock_of(data)
    if len(ids) > 1 or (not ids and recent is None):
        raise InputError(f"Name one user. {_NEWCOMER_ADVICE}")

    person = Person.nobody()
    if ids:
        rows = user_rows(data, ids, _NEWCOMER_ADVICE)
        person = data.person(int(rows[0]))
    visits = _Visits(*data.timeline_of(person.user))
    if recent is not None:
        further = _read_recent(recent, data, clock, ids, person, notes)
        visits = _merged(visits, further)

    day = np.nan
    earlier = len(visits.days)
    if time is not None:
        last_place = int(visits.places[-1]) if len(visits.places) else NO_ROW
        day = clock.day(time, last_place)
        earlier = int(visits.days.searchsorted(day + _ROUNDING_DAYS))

    allowed = _possible_places(data, homes)
    count = min(k, data.n_places)
    if earlier:
        if time is not None:
            day = max(day, visits.days[earlier - 1])
        moments = Moments(visits.places, visits.days, np.array([earlier]), np.array([day]))
        lists = list(model.recommender.next_places(moments, allowed, count))
    else:
        notes.append(
            "No earlier visit of this person has a time, so these are places that suit them."
        )
        if time is not None:
            person = replace(person, when=day)
        lists = model.recommender.best([person], allowed, count, revisits=True)

    table = table_of_lists(data, ids or [NEWCOMER], lists)
    if notes:
        table.attrs["notes"] = notes
    return table


def _clock_of(data: Interactions) -> Clock:
    """Return the guide's clock, or refuse a guide whose visits have no dates."""
    if data.clock is not None:
        return data.clock
    if data.ages is None:
        lack = "was fitted on visits without times"
    else:
        lack = "is of format 1, which kept no dates"
    raise UnsupportedError(
        f"This guide {lack}. For `next`, fit it on visits that have a time column."
    )


def _possible_places(data: Interactions, homes: bool) -> np.ndarray:
    """Mark where someone may go. Stations and offices count, as this is a forecast, not advice."""
    possible = ~data.places.details["closed"].to_numpy(bool)
    if not homes:
        possible &= ~data.places.homes
    return possible


def _read_recent(
    source: Source,
    data: Interactions,
    clock: Clock,
    ids: list[str],
    person: Person,
    notes: list[str],
) -> _Visits:
    """Read further visits of a person, whose id is the one in ``ids`` unless they are new."""
    from placelore.inputs.options import ReadOptions
    from placelore.inputs.tables.visits import read_recent

    table = read_recent(source, ReadOptions())
    of_others = ~table["user_id"].isin(["", *ids])
    if ids and of_others.any():
        notes.append(f"{of_others.sum():,} of the recent visits are those of other users.")
        table = table[~of_others]

    place_ids = table["place_id"].tolist()
    rows = [data.places.rows.get(place_id, NO_ROW) for place_id in place_ids]
    places = np.array(rows, np.int32)
    unknown = places == NO_ROW
    if unknown.any():
        example = place_ids[unknown.argmax()]
        notes.append(
            f"{unknown.sum():,} of the recent visits are to places that this guide lacks, such as "
            f"{example!r}."
        )

    # A visit to someone else's home is passed over, or the answer would show where that is.
    others_home = data.places.homes[places] & ~np.isin(places, person.places)
    kept = ~unknown & ~others_home
    days = clock.days(table["time"][kept], table["utc"][kept], places[kept])
    return _Visits(places[kept], days)


def _merged(first: _Visits, second: _Visits) -> _Visits:
    """Put visits in order of time, and then of place. One that is given twice counts once."""
    places = np.append(first.places, second.places).astype(np.int32)
    days = np.append(first.days, second.days)
    order = np.lexsort((places, days))
    distinct = order[run_starts(days[order], places[order])]
    return _Visits(places[distinct], days[distinct])
