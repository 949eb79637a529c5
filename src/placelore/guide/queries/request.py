"""A query's filters, checked and turned into the places that may be listed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from placelore.guide.data import worth
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.places import Places
from placelore.guide.model import GuideModel
from placelore.guide.queries.categories import chosen_by_category
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.hours import checked_time, open_at
from placelore.guide.queries.people import place_rows
from placelore.guide.queries.vicinity import vicinity
from placelore.guide.queries.words import matching_words
from placelore.query import as_ids
from placelore.settings import checked
from placelore.taxonomy import HOME, MUNDANE


@dataclass(frozen=True)
class Request:
    """Everything about a query but the people.

    Attributes:
        k: How many places each list holds.
        allowed: For each place, whether it may be listed.
        near: The latitude and longitude that the places must be near, if any.
        nearest_place: The row of the place that is nearest to ``near``, or ``NO_ROW``.
        time: When the person wants to go, if the query says.
        matches: How well each place matches the query's words, from 0 to 1, if it has any.
        disliked: The rows of the places that the query says the person dislikes.
        revisits: Whether a person's own places may be listed.
        everything: Whether a list may hold mundane places, and is only to be accurate.
        diversity: How much variety counts against rank, from 0 to 1.
        explain: Whether each place gets a reason.
        notes: What the answer should tell the user about the query.
    """

    k: int
    allowed: np.ndarray
    near: tuple[float, float] | None
    nearest_place: int
    time: pd.Timestamp | None
    matches: np.ndarray | None
    disliked: np.ndarray
    revisits: bool
    everything: bool
    diversity: float
    explain: bool
    notes: list[str]


def checked_request(model: GuideModel, k: int, filters: Filters) -> Request:
    """Check the filters, and find the places that they allow."""
    data = model.data
    notes: list[str] = []
    k = checked("k", k, 1, 2**63, whole=True)
    k = min(k, data.n_places)

    allowed = _selected(data, filters, notes)
    if filters.exclude is not None:
        allowed[place_rows(data, filters.exclude, "to exclude", notes)] = False
    disliked = np.zeros(0, np.int32)
    if filters.disliked is not None:
        disliked = place_rows(data, filters.disliked, "disliked", notes)
        allowed[disliked] = False

    time = None
    if filters.time is not None:
        time = checked_time(filters.time)
        allowed = open_at(data, allowed, time)

    # The radius follows from how many places the other filters leave, so it comes last.
    around = vicinity(data.places, allowed, filters.near, filters.within_km, k, notes)
    allowed = around.allowed

    matches = None
    if filters.words is not None:
        text = " ".join(as_ids(filters.words))
        matches = matching_words(model, text, notes)
        matched = np.count_nonzero(matches[allowed])
        if matched < min(k, allowed.sum()):
            notes.append(
                f"The words match only {matched:,} of the places that qualify, so others follow."
            )
    return Request(
        k=k,
        allowed=allowed,
        near=around.centre,
        nearest_place=around.nearest_place,
        time=time,
        matches=matches,
        disliked=disliked,
        revisits=filters.revisits,
        everything=filters.everything,
        diversity=checked("diversity", filters.diversity, 0, 1),
        explain=filters.explain,
        notes=notes,
    )


def _selected(data: Interactions, filters: Filters, notes: list[str]) -> np.ndarray:
    """Mark the places that are worth listing and pass ``category``, ``among`` and ``unvisited``."""
    places = data.places
    allowed = _worth_listing(places, filters)

    chosen = chosen_by_category(places, filters.category, notes)
    if chosen is not None:
        if not filters.homes and places.homes[chosen.places].all():
            notes.append("These are private homes, which only --homes allows.")
        if chosen.even_if_mundane.any():
            allowed |= chosen.even_if_mundane & places.left_out_as(*MUNDANE)
        allowed &= chosen.places

    if filters.among is not None:
        to_rank = np.zeros(data.n_places, bool)
        to_rank[place_rows(data, filters.among, "to rank", notes, needed=True)] = True
        barred = np.count_nonzero(to_rank & ~allowed)
        if barred:
            notes.append(
                f"{barred:,} of the places to rank are closed, private, barred or of another "
                "category."
            )
        allowed &= to_rank

    if filters.unvisited:
        allowed &= (data.visitors == 0) & (data.low_ratings == 0)
    return allowed


def _worth_listing(places: Places, filters: Filters) -> np.ndarray:
    """Mark the places that the query may list at all.

    Mundane places, past events and one person's haunts are allowed if the query names their ids.
    """
    allowed = places.listable(filters.everything)
    if filters.among is not None:
        allowed |= ~places.left_out_as(worth.BARRED, worth.CLOSED, HOME)

    if filters.homes:
        # A home that is barred or closed is left out for that reason, and not as a home.
        allowed |= places.homes if filters.everything else places.left_out_as(HOME)
    return allowed
