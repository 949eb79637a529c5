"""What the page of one person's recommendations knows. It holds nobody else's visits."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError
from placelore.guide.model import GuideModel
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.people import Who, asker
from placelore.guide.queries.recommend import recommend
from placelore.guide.tours.itinerary import itinerary
from placelore.guide.tours.outing import Outing
from placelore.guide.tours.planning import plan
from placelore.inputs.tables.shown import Shown
from placelore.query import as_ids
from placelore.spatial.sphere import centre, haversine_km
from placelore.web.answers import outings
from placelore.web.answers.layers import Answer, answers_part, keyed
from placelore.web.answers.look import Look
from placelore.web.outlines import COARSE_UNITS, table_positions, unwrapped
from placelore.web.packing import Part, records
from placelore.web.street_data import street_part

# Where there is no street map, places drawn as dots show the streets, under the names of regions.
_BACKDROP_PLACES = 40_000
_BACKDROP_REGIONS = 500
_CENTRAL_PLACES = 10  # The map is centred on the first so many of the person's list.
_VISITED_COLUMNS = ["place_id", "name", "category", "lat", "lon", "count"]


def parts(
    model: GuideModel, who: Who, k: int, filters: Filters, outing: Outing, shown: list[Answer]
) -> dict[str, Part]:
    """Pack the person's places, their recommendations or tour, and what lies round about.

    ``Guide.map`` describes the parameters.
    """
    places = model.data.places
    users = as_ids(who.user)
    if not places.located.any():
        raise UnsupportedError(
            "This guide knows no coordinates, so it has no map. "
            "Fit it with places that have lat and lon."
        )
    if len(users) > 1:
        raise InputError("A map shows one person. Name one user.")

    if outing.start is None and outing.end is None and not (outing.stops or outing.hours):
        recommended = recommend(model, who, k, filters).drop(columns="user_id")
        look = outings.recommended
    else:
        recommended = _stops(itinerary(model, plan(model, who, outing, filters)))
        look = outings.tour
    asking = asker(model.data, who, [], has_wishes=True)
    person = asking.person
    # A place that is only a hint of the person's taste counts as one visit.
    counts = np.append(person.counts, np.ones(len(person.hints)))
    history = places.table.iloc[np.append(person.places, person.hints)]
    history = history.assign(count=counts)
    history = history.sort_values("count", ascending=False, kind="stable")

    lat, meridian = _map_centre([recommended, history, places.table])
    public_places = places.table[places.located & ~places.homes]
    backdrop = _nearest(public_places, lat, meridian, _BACKDROP_PLACES).sort_values("lat")
    regions = _nearest(_named_regions(model), lat, meridian, _BACKDROP_REGIONS)
    answers = [_answer(recommended, look)]
    if len(history):
        answers.append(_answer(history[_VISITED_COLUMNS], outings.visited))
    packed = {
        "guide": {
            "user": asking.name,
            "summary": _summary(answers[0], len(history)),
            "regions": records(regions.assign(lon=unwrapped(regions["lon"].to_numpy(), meridian))),
            "backdrop": table_positions(backdrop, meridian, COARSE_UNITS),
        },
        "answers": answers_part(keyed([*answers, *shown]), meridian),
    }
    if model.streets is not None:
        packed["streets"] = street_part(model.streets, meridian)
    return packed


def _answer(table: pd.DataFrame, look_of: Callable[[Shown], Look]) -> Answer:
    """Make an answer of the guide's own table, whose notes are too few to be folded away."""
    shown = Shown.of_places(table, table.attrs.get("notes", []))
    return Answer(shown, look_of(shown))


def _summary(answer: Answer, visited: int) -> str:
    """Say what the page holds, as in "5 stops · 2.1 km on foot · 12 places visited"."""
    is_tour = answer.look.sort == "tour"
    sizes = [
        _counted(len(answer.table), "stop" if is_tour else "recommendation"),
        answer.table.context.subject,
        f"{_counted(visited, 'place')} visited" if visited else "",
    ]
    return " · ".join(filter(None, sizes))


def _counted(count: int, noun: str) -> str:
    return f"{count:,}\N{NO-BREAK SPACE}{noun}{'' if count == 1 else 's'}"


def _stops(table: pd.DataFrame) -> pd.DataFrame:
    """Write a tour's times as text, since they are local to the town and not to the reader."""
    times = [name for name in ("arrival", "departure") if name in table]
    return table.assign(**{name: table[name].dt.strftime("%Y-%m-%d %H:%M") for name in times})


def _map_centre(tables: list[pd.DataFrame]) -> tuple[float, float]:
    """Return the middle of the leading places of the first table that has any positions."""
    table = next(table for table in tables if table["lat"].notna().any())
    leading = table.dropna(subset="lat").head(_CENTRAL_PLACES)
    return centre(leading["lat"], leading["lon"])


def _named_regions(model: GuideModel) -> pd.DataFrame:
    """Return the name and position of each region. Names with digits are codes, and left out."""
    table = pd.DataFrame() if model.regions is None else model.regions.table
    table = table.reindex(columns=["name", "lat", "lon"]).dropna()
    has_no_digit = table["name"].astype(str).str.fullmatch(r"\D+")
    return table[has_no_digit]


def _nearest(table: pd.DataFrame, lat: float, lon: float, count: int) -> pd.DataFrame:
    distances = haversine_km(lat, lon, table["lat"], table["lon"])
    order = np.argsort(distances, kind="stable")
    return table.iloc[order[:count]]
