"""What the page of one person's recommendations knows. It holds nobody else's visits."""

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError, worded
from placelore.guide.model import GuideModel
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.people import Who, asker
from placelore.guide.queries.recommend import recommend
from placelore.guide.tours.itinerary import corners, itinerary
from placelore.guide.tours.outing import Outing
from placelore.guide.tours.planning import Plan, plan
from placelore.query import as_ids
from placelore.spatial.sphere import centre, haversine_km
from placelore.web.outlines import COARSE_UNITS, table_positions, unwrapped
from placelore.web.packing import Part, records
from placelore.web.street_data import street_part

# Where there is no street map, places drawn as dots show the streets, under the names of regions.
_BACKDROP_PLACES = 40_000
_BACKDROP_REGIONS = 500
_CENTRAL_PLACES = 10  # The map is centred on the first so many of the person's list.
_DECIMALS = 5  # Of a degree, which is about a metre.
_VISITED_COLUMNS = ["place_id", "name", "category", "lat", "lon", "count"]


def parts(model: GuideModel, who: Who, k: int, filters: Filters, outing: Outing) -> dict[str, Part]:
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

    planned = None
    if outing.start is None and outing.end is None and not (outing.stops or outing.hours):
        recommended = recommend(model, who, k, filters).drop(columns="user_id")
    else:
        planned = plan(model, who, outing, filters)
        recommended = _stops(itinerary(model, planned))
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
    guide_part = {
        "user": asking.name,
        "notes": worded(recommended.attrs["notes"]),
        "recommended": _located_records(recommended, meridian),
        "visited": _located_records(history[_VISITED_COLUMNS], meridian),
        "regions": _located_records(regions, meridian),
        "backdrop": table_positions(backdrop, meridian, COARSE_UNITS),
    }
    if planned is not None:
        guide_part["tour"] = _route(planned, meridian)
    if model.streets is None:
        return {"guide": guide_part}
    return {"guide": guide_part, "streets": street_part(model.streets, meridian)}


def _stops(table: pd.DataFrame) -> pd.DataFrame:
    """Write a tour's times as text, since they are local to the town and not to the reader."""
    times = [name for name in ("arrival", "departure") if name in table]
    return table.assign(**{name: table[name].dt.strftime("%Y-%m-%d %H:%M") for name in times})


def _route(planned: Plan, meridian: float) -> Part:
    """Pack a tour's legs as lists of (lat, lon), with the ends that are not among its stops."""
    frame = planned.frame
    legs = []
    for line in corners(planned):
        lon, lat = line[np.isfinite(line).all(axis=1)].T
        legs.append(np.column_stack([lat, unwrapped(lon, meridian)]).round(_DECIMALS).tolist())
    points = planned.points
    return {
        "legs": legs,
        "km": float(planned.legs.km[points[:-1], points[1:]].sum()),
        "start": None if frame.start.is_place else legs[0][0],
        "end": None if frame.end.is_place or frame.end.is_open else legs[-1][-1],
    }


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


def _located_records(table: pd.DataFrame, meridian: float) -> list[Part]:
    lon = unwrapped(table["lon"].to_numpy(float), meridian)
    return records(table.assign(lon=lon))
