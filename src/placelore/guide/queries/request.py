"""Which places are allowed: a query's filters, checked and turned into the places to list."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from placelore.guide.data import worth
from placelore.guide.data.places import Places
from placelore.guide.model import GuideModel
from placelore.guide.queries.categories import Chosen, chosen_by_category
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.hours import checked_time, open_at
from placelore.guide.queries.named import Names, Omissions, names_in
from placelore.guide.queries.people import place_rows
from placelore.guide.queries.vicinity import vicinity
from placelore.guide.queries.words import matching_words
from placelore.query import as_ids
from placelore.settings import checked
from placelore.taxonomy import HOME, MUNDANE

_NO_ROWS = np.zeros(0, np.int32)

# With words, the places that they name come first, then those that they describe, and then the
# rest. Within each class, a place falls by two tiers for each ring.
_PARTLY_NAMED_TIER = 5
_DESCRIBED_TIER = 20
_UNMATCHED_TIER = 50
_TIERS_A_RING = 2
# A described place also falls by one for each such factor by which it matches less than the best.
# So a far place comes first only if it matches much better.
_MATCH_STEP = 0.79
_MOST_MATCH_STEPS = 9


@dataclass(frozen=True)
class Request:
    """Everything about a query but the people.

    Attributes:
        offset: How many places at the start of each list are skipped.
        length: How many places each list holds, with those.
        allowed: For each place, whether it may be listed.
        tiers: A number for each place, by its distance and its match with the words. A list uses
            up each tier before the next. None if there is only one.
        named: The rows of the allowed places that the query names.
        near: The latitude and longitude that the places must be near, if any.
        km: Each place's distance from there.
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

    offset: int
    length: int
    allowed: np.ndarray
    tiers: np.ndarray | None
    named: np.ndarray
    near: tuple[float, float] | None
    km: np.ndarray | None
    nearest_place: int
    time: pd.Timestamp | None
    matches: np.ndarray | None
    disliked: np.ndarray
    revisits: bool
    everything: bool
    diversity: float
    explain: bool
    notes: list[str]

    def allowed_with(self, place: int) -> np.ndarray:
        """Mark the allowed places of the same tier as this one."""
        if self.tiers is None:
            return self.allowed
        return self.allowed & (self.tiers == self.tiers[place])


def checked_request(model: GuideModel, k: int, filters: Filters) -> Request:
    """Check the filters, and find the places that they allow. Those never depend on ``k``."""
    data = model.data
    places = data.places
    notes: list[str] = []
    k = checked("k", k, 1, 2**63, whole=True)
    offset = checked("offset", filters.offset, 0, 2**63, whole=True)

    chosen = chosen_by_category(places, filters.category, notes)
    among = None
    if filters.among is not None:
        among = place_rows(data, filters.among, "to rank", notes, needed=True)
    text = " ".join(as_ids(filters.words))
    names = None if filters.words is None else names_in(places, text)
    disliked = _NO_ROWS
    if filters.disliked is not None:
        disliked = place_rows(data, filters.disliked, "disliked", notes)
    refused = disliked
    if filters.exclude is not None:
        refused = np.append(disliked, place_rows(data, filters.exclude, "to exclude", notes))

    allowed = _worth_listing(places, filters, chosen, names)
    named = _named(among, chosen, names)
    if len(named):
        named = np.setdiff1d(named, refused)
        named = named[np.argsort(-data.visitors[named], kind="stable")]
    omissions = Omissions(places, named, among is not None, notes)
    omissions.note(allowed, partial(_why_not_worth_listing, places))
    allowed[refused] = False

    if chosen is not None:
        if not filters.homes and places.homes[chosen.places].all():
            notes.append("These are private homes, which only --homes allows.")
        allowed &= chosen.places
        omissions.note(allowed, "of another category")
    if among is not None:
        to_rank = np.zeros(data.n_places, bool)
        to_rank[among] = True
        allowed &= to_rank
    if filters.unvisited:
        allowed &= (data.visitors == 0) & (data.low_ratings == 0)
        omissions.note(allowed, "visited, and the query has --unvisited")

    time = None
    if filters.time is not None:
        time = checked_time(filters.time)
        allowed = open_at(data, allowed, time)
        omissions.note(allowed, "shut at that time")

    around = vicinity(places, allowed, filters.near, filters.within_km, notes)
    allowed = around.allowed
    omissions.note(allowed, "not within the radius")

    length = min(offset + k, data.n_places)
    matches = None
    if filters.words is not None:
        matches = _matches(model, text, names, allowed, notes)
        matched = np.count_nonzero(matches[allowed])
        if not matched and allowed.any():
            notes.append("The words match none of the places that qualify, so these are others.")
        elif matched < min(length, allowed.sum()):
            notes.append(
                f"The words match only {matched:,} of the places that qualify, so others follow."
            )
    return Request(
        offset=min(offset, length),
        length=length,
        allowed=allowed,
        tiers=_tiers(around.rings, matches, names),
        named=omissions.rows,
        near=around.centre,
        km=around.km,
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


def _worth_listing(
    places: Places, filters: Filters, chosen: Chosen | None, names: Names | None
) -> np.ndarray:
    """Mark the places that the query may list at all.

    Mundane places are allowed if the query names them or their kind. Past events and one person's
    haunts are allowed only if it gives their ids.
    """
    allowed = places.listable(filters.everything)
    if filters.among is not None:
        allowed |= ~places.left_out_as(worth.BARRED, worth.CLOSED, HOME)
    if chosen is not None and chosen.even_if_mundane.any():
        allowed |= chosen.even_if_mundane & places.left_out_as(*MUNDANE)
    if names is not None:
        allowed |= names.meant & places.left_out_as(*MUNDANE)

    if filters.homes:
        # A home that is barred or closed is left out for that reason, and not as a home.
        allowed |= places.homes if filters.everything else places.left_out_as(HOME)
    return allowed


def _named(among: np.ndarray | None, chosen: Chosen | None, names: Names | None) -> np.ndarray:
    """Return the rows of the places whose absence from a list calls for a note."""
    if among is not None:
        return among
    named = []
    if chosen is not None:
        named.append(chosen.named)
    if names is not None:
        # Of the names that fit, only the closest count. "Grand Central" is no post office.
        closest = next((mask for mask in names if mask.any()), names.mentioned)
        named.append(np.flatnonzero(closest))
    return np.concatenate([_NO_ROWS, *named])


def _why_not_worth_listing(places: Places, place: int) -> str:
    flag = "--homes" if places.homes[place] else "--everything"
    return f"{places.reasons[places.left_out[place]]}, which {flag} allows"


def _matches(
    model: GuideModel, text: str, names: Names | None, allowed: np.ndarray, notes: list[str]
) -> np.ndarray:
    """Say how well each place matches the words, from 0 to 1 for the best that is allowed."""
    matches = matching_words(model, text, notes)
    best = matches[allowed].max(initial=0)
    if best:
        matches = (matches / best).clip(max=1)
    if names is not None:
        matches[names.meant] = 1
    return matches


def _tiers(
    rings: np.ndarray | None, matches: np.ndarray | None, names: Names | None
) -> np.ndarray | None:
    if matches is None:
        return rings
    tiers = np.full(len(matches), _UNMATCHED_TIER, np.int8)
    matching = np.flatnonzero(matches)
    steps = np.log(matches[matching]) // np.log(_MATCH_STEP)
    tiers[matching] = _DESCRIBED_TIER + steps.clip(0, _MOST_MATCH_STEPS)
    if names is not None:
        tiers[names.meant] = _PARTLY_NAMED_TIER
        tiers[names.exact] = 0
    return tiers if rings is None else tiers + _TIERS_A_RING * rings
