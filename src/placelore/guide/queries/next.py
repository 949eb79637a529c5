"""The query ``next``: where a person goes next."""

from dataclasses import replace

import numpy as np
import pandas as pd

from placelore.errors import UnsupportedError
from placelore.guide.data.clock import Clock
from placelore.guide.data.interactions import NO_ROW, Interactions
from placelore.guide.methods.base import Moments, Ranking
from placelore.guide.model import GuideModel
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.hours import is_date_alone
from placelore.guide.queries.people import Who, asker
from placelore.guide.queries.recommend import table_of_lists
from placelore.guide.queries.request import Request, checked_request
from placelore.guide.queries.steering import Draft, steered, tiers_of
from placelore.spatial.sphere import haversine_km

_ROUNDING_DAYS = 1e-7  # A visit at the very time that is asked about counts as an earlier one.


def next_visit(model: GuideModel, who: Who, k: int, filters: Filters) -> pd.DataFrame:
    """List the k places where a person is likeliest to go next, revisits included.

    The columns are those of ``recommend``. ``Guide.next`` describes the parameters.
    """
    data = model.data
    clock = _clock_of(data)
    request = _request(model, k, filters)
    notes = request.notes
    asking = asker(data, who, notes, filters.has_wishes)
    person = asking.person
    visits = asking.timeline(data)

    day = np.nan
    earlier = len(visits.days)
    if filters.time is not None:
        last_place = int(visits.places[-1]) if len(visits.places) else NO_ROW
        day = clock.day(filters.time, last_place)
        earlier = int(visits.days.searchsorted(day + _ROUNDING_DAYS))

    if earlier:
        if filters.time is not None:
            day = max(day, visits.days[earlier - 1])
        moments = Moments(visits.places, visits.days, np.array([earlier]), np.array([day]))
        if moments.here[0] in request.named:
            notes.append("A place that the query names is left out, as the person is there now.")
        places, scores = _forecast(model, Draft(person, request.disliked), moments, request)
    else:
        if len(person.places) or len(person.hints):
            notes.append(
                "No earlier visit of this person has a time, so these are places that suit them."
            )
        if filters.time is not None:
            person = replace(person, when=day)
        [(places, scores)] = steered(model, [person], request)

    page = slice(request.offset, None)
    table = table_of_lists(data, [asking.name], [(places[page], scores[page])], request.offset)
    if request.near is not None:
        lat, lon = request.near
        table["distance_km"] = haversine_km(lat, lon, table["lat"], table["lon"])
    table.attrs["notes"] = notes
    return table


def _request(model: GuideModel, k: int, filters: Filters) -> Request:
    """Check the filters. Stations and offices count, as this is a forecast and not advice."""
    filters = replace(filters, everything=True, revisits=True)
    if filters.time is not None and is_date_alone(filters.time):
        filters = replace(filters, time=None)  # No place is known to be shut without an hour.
    request = checked_request(model, k, filters)
    closed = model.data.places.details["closed"].to_numpy(bool)
    return replace(request, allowed=request.allowed & ~closed)


def _forecast(model: GuideModel, draft: Draft, moments: Moments, request: Request) -> Ranking:
    """Forecast among the places of each tier in turn, until the list is long enough."""
    for tier in tiers_of(request):
        wanted = request.length - len(draft.places)
        if not wanted:
            break
        [ranking] = model.recommender.next_places(moments, tier, wanted)
        draft.extend(*ranking)
    return draft.places, draft.scores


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
