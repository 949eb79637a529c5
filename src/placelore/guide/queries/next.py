"""The query ``next``: where a person goes next."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd

from placelore.errors import UnsupportedError
from placelore.guide.data.clock import Clock
from placelore.guide.data.interactions import NO_ROW, Interactions
from placelore.guide.methods.base import Moments
from placelore.guide.model import GuideModel
from placelore.guide.queries.people import Who, asker
from placelore.guide.queries.recommend import table_of_lists
from placelore.inputs.sources import Source
from placelore.query import Id

_ROUNDING_DAYS = 1e-7  # A visit at the very time that is asked about counts as an earlier one.


def next_visit(
    model: GuideModel,
    user: Id | None = None,
    k: int = 10,
    *,
    time: str | datetime | None = None,
    recent: Source | None = None,
    encoding: str | None = None,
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
        encoding: That table's encoding, if it is not Unicode.
        homes: Whether private homes may be listed.
    """
    data = model.data
    notes: list[str] = []
    clock = _clock_of(data)
    asking = asker(data, Who(user, recent=recent, encoding=encoding), notes)
    person = asking.person
    visits = asking.timeline(data)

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
        if len(person.places) or len(person.hints):
            notes.append(
                "No earlier visit of this person has a time, so these are places that suit them."
            )
        if time is not None:
            person = replace(person, when=day)
        lists = model.recommender.best([person], allowed, count, revisits=True)

    table = table_of_lists(data, [asking.name], lists)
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
