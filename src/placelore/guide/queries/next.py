"""Where a person goes next."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError
from placelore.guide.data.clock import Clock
from placelore.guide.data.ids import as_ids
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.methods.base import Moments
from placelore.guide.model import GuideModel
from placelore.guide.queries.people import NEWCOMER, user_rows
from placelore.guide.queries.recommend import table
from placelore.query import Id

_HOW = "For a newcomer, leave out the id and give their visits with --recent."


def next_visit(
    model: GuideModel,
    user: Id | None = None,
    k: int = 10,
    *,
    time: Any = None,
    recent: Any = None,
    homes: bool = False,
) -> pd.DataFrame:
    """The k places where a person is likeliest to go next, revisits included. The columns are those of recommend.

    Only visits up to ``time`` count. Without it, the answer is for the visit after their latest, whenever that is.
    """
    data, notes, names = model.data, list[str](), as_ids(user)
    if (clock := data.clock) is None:
        lacks = (
            "was fitted on visits without times"
            if data.ages is None
            else "is of format 1, which kept no dates"
        )
        raise UnsupportedError(
            f"This guide {lacks}. For `next`, fit it on visits that have a time column."
        )
    if len(names) > 1 or (not names and recent is None):
        raise InputError(f"Name one user. {_HOW}")
    row = int(user_rows(data, names, _HOW)[0]) if names else -1
    places, days = data.timeline_of(row)
    if recent is not None:
        more = _recent(data, clock, recent, names, data.visits[row] if names else places, notes)
        visits = np.unique(
            np.append(days, more[1]) + 1j * np.append(places, more[0])
        )  # By time, then by place.
        places, days = visits.imag.astype(np.int32), visits.real.copy()
    when = np.nan if time is None else clock.day(time, int(places[-1]) if len(places) else -1)
    known = len(days) if time is None else int(days.searchsorted(when + 1e-7))
    allowed, count = possible(data, homes), min(k, data.n_places)
    if known:
        moments = Moments(places, days, np.array([known]), np.array([max(when, days[known - 1])]))
        lists = list(model.recommender.next_places(moments, allowed, count))
    else:
        notes.append(
            "No earlier visit of this person has a time, so these are places that suit them."
        )
        person = replace(
            data.person(row) if names else Person.nobody(), when=None if time is None else when
        )
        lists = model.recommender.best([person], allowed, count, True)
    frame = table(data, names or [NEWCOMER], lists)
    if notes:
        frame.attrs["notes"] = notes
    return frame


def possible(data: Interactions, homes: bool) -> np.ndarray:
    """Where someone may go next. Stations and offices count, as this is a forecast and no advice."""
    closed = data.places.details["closed"].to_numpy(bool)
    return ~closed & (homes | ~data.places.homes)


def _recent(
    data: Interactions,
    clock: Clock,
    source: Any,
    names: list[str],
    own: np.ndarray,
    notes: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """The places and days of some further visits. Someone else's home is passed over, lest it be located."""
    from placelore.inputs.options import ReadOptions
    from placelore.inputs.tables.visits import read_recent

    visits = read_recent(source, ReadOptions())
    if names and (others := ~visits["user_id"].isin(["", *names])).any():
        notes.append(f"{others.sum():,} of the recent visits are those of other users.")
        visits = visits[~others]
    places = np.array(
        [data.places.rows.get(name, -1) for name in visits["place_id"].tolist()], np.int32
    )
    if (unknown := places < 0).any():
        first = visits["place_id"].iloc[unknown.argmax()]
        notes.append(
            f"{unknown.sum():,} of the recent visits are to places that this guide lacks, such as {first!r}."
        )
    keep = ~unknown & (~data.places.homes[places] | np.isin(places, own))
    return places[keep], clock.days(visits["time"][keep], visits["utc"][keep], places[keep])
