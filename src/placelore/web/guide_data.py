"""What the page of one person's recommendations knows. It holds nobody else's visits."""

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError
from placelore.guide.model import GuideModel
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.people import Who, asker
from placelore.guide.queries.recommend import recommend
from placelore.query import as_ids
from placelore.spatial.sphere import centre, haversine_km
from placelore.web.outlines import COARSE_UNITS, table_positions, unwrapped
from placelore.web.packing import Part, records
from placelore.web.street_data import street_part

# Where there is no street map, places drawn as dots show the streets, under the names of regions.
_BACKDROP_PLACES = 40_000
_BACKDROP_REGIONS = 500
_CENTRAL_PLACES = 10  # The map is centred on the first so many of the person's list.
_VISITED_COLUMNS = ["place_id", "name", "category", "lat", "lon", "count"]


def parts(model: GuideModel, who: Who, k: int, filters: Filters) -> dict[str, Part]:
    """Pack the person's places, their recommendations, and the places and streets round about.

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

    recommended = recommend(model, who, k, filters)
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
        "recommended": _located_records(recommended.drop(columns="user_id"), meridian),
        "visited": _located_records(history[_VISITED_COLUMNS], meridian),
        "regions": _located_records(regions, meridian),
        "backdrop": table_positions(backdrop, meridian, COARSE_UNITS),
    }
    if model.streets is None:
        return {"guide": guide_part}
    return {"guide": guide_part, "streets": street_part(model.streets, meridian)}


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
