"""What the page of one person's recommendations knows. It holds nobody else's visits."""

from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError
from placelore.guide.data.ids import as_ids
from placelore.guide.model import GuideModel
from placelore.guide.queries import people
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.recommend import recommend
from placelore.query import Id, Ids
from placelore.spatial.sphere import centre, haversine_km
from placelore.web.outlines import UNITS, positions, unwrapped
from placelore.web.street_data import street_part

_BACKDROP = 40_000  # Places drawn as dots, which show the streets where there is no street map.
_NAMES = 500  # Of regions, which are written there too.


def parts(
    model: GuideModel,
    user: Id | None,
    k: int,
    filters: Filters,
    visited: Ids | None,
    friends: Ids | None,
) -> dict[str, dict[str, Any]]:
    """The person's places, their recommendations, and the places and any streets round about."""
    data, names = model.data, as_ids(user)
    if not data.places.located.any():
        raise UnsupportedError(
            "This guide knows no coordinates, so it has no map. Fit it with places that have lat and lon."
        )
    if len(names) > 1:
        raise InputError("A map shows one person. Name one user.")
    best = recommend(model, user, k, filters, visited=visited, friends=friends)
    name, person, _ = people.described(data, names, visited, friends, [], otherwise=True)
    counts = np.append(person.counts, np.ones(len(person.hints)))
    been = data.places.table.iloc[np.append(person.places, person.hints)].assign(count=counts)
    been = been.sort_values("count", ascending=False, kind="stable")

    anchor = next(
        table for table in (best, been, data.places.table) if table["lat"].notna().any()
    ).dropna(subset="lat")
    lat, middle = centre(anchor["lat"][:10], anchor["lon"][:10])
    public = data.places.table[data.places.located & ~data.places.homes]

    def nearest(table: pd.DataFrame, count: int) -> pd.DataFrame:
        return table.iloc[
            np.argsort(haversine_km(lat, middle, table["lat"], table["lon"]), kind="stable")[:count]
        ]

    def records(table: pd.DataFrame) -> Any:
        table = table.assign(lon=unwrapped(table["lon"].to_numpy(float), middle))
        return table.astype(object).where(table.notna(), None).to_dict("records")

    backdrop, regions = nearest(public, _BACKDROP).sort_values("lat"), model.regions
    named = (
        (pd.DataFrame() if regions is None else regions.table)
        .reindex(columns=["name", "lat", "lon"])
        .dropna()
    )
    outing = {
        "user": name,
        "recommended": records(best.drop(columns="user_id")),
        "visited": records(been[["place_id", "name", "category", "lat", "lon", "count"]]),
        "regions": records(nearest(named[named["name"].astype(str).str.fullmatch(r"\D+")], _NAMES)),
        "backdrop": positions(
            backdrop["lat"].to_numpy(), unwrapped(backdrop["lon"].to_numpy(), middle), UNITS // 10
        ),
    }
    streets = model.streets
    return {"guide": outing} | (
        {} if streets is None else {"streets": street_part(streets, middle)}
    )
