"""What the rows of a user's table stand for: regions, places of the atlas, or positions."""

import numpy as np
import pandas as pd

from placelore.atlas.corpus import ids
from placelore.atlas.view import View
from placelore.spatial.sphere import haversine_km

_SLACK_KM = 0.1


def region_rows(view: View, table: pd.DataFrame, layer: str | None) -> np.ndarray:
    """The region that each row's id names, or −1.

    A bare id, such as 7, could as well be a shop's or a place's. So it names a region only where the positions beside
    the ids bear that out or, without positions, where no more of the ids are places.
    """
    regions = view.regions
    if table["id"].isin(regions["id"]).any():
        return ids.region_rows(regions, table["id"])
    if table["lat"].notna().any():
        return _by_position(view, table)
    if layer is not None and (rows := _in_layer(regions, table["id"], layer)).min() >= 0:
        return rows
    most = max(
        (_in_layer(regions, table["id"], name) >= 0).sum() for name in regions["layer"].unique()
    )
    if layer is None and table["id"].isin(view.corpus.places["place_id"]).sum() > most:
        return np.full(len(table), -1)
    return ids.region_rows(regions, table["id"])


def _in_layer(regions: pd.DataFrame, bare: pd.Series, layer: str) -> np.ndarray:
    rows = np.flatnonzero(regions["layer"] == layer)
    return np.append(rows, -1)[ids.region_rows(regions.iloc[rows].reset_index(drop=True), bare)]


def _by_position(view: View, table: pd.DataFrame) -> np.ndarray:
    """The rows in the layer whose regions lie where the table says, if there is one."""
    import shapely

    regions, (lat, lon) = view.regions, table[["lat", "lon"]].to_numpy().T
    placed, best, most = ~np.isnan(lat), np.full(len(table), -1), 0
    inside = np.zeros(len(table), bool)
    inside[placed] = view.region_at(lat[placed], lon[placed]) >= 0
    for layer in regions["layer"].unique():
        rows = _in_layer(regions, table["id"], layer)
        named = np.flatnonzero((rows >= 0) & placed)
        if len(table.iloc[named].drop_duplicates(["id", "lat", "lon"])) > len(
            np.unique(rows[named])
        ):
            continue  # Several positions share an id: they are points, each with the region that holds it.
        west, south, east, north = shapely.bounds(view.corpus.geometries[rows[named]]).T
        km = haversine_km(
            lat[named],
            lon[named],
            np.clip(lat[named], south, north),
            np.clip(lon[named], west, east),
        )
        agree = (km <= _SLACK_KM).sum()
        if agree > max(most, (inside | ((rows >= 0) & placed)).sum() / 2):
            best, most = rows, agree
    return best


def locate(view: View, table: pd.DataFrame) -> pd.DataFrame:
    """The table, with the position of the atlas's place of that id where a row has none."""
    places = (
        view.corpus.places[view.corpus.public]
        .set_index("place_id")
        .reindex(table["id"])
        .set_axis(table.index)
    )
    return table.fillna({"lat": places["lat"], "lon": places["lon"]})


def numbered(names: pd.Series) -> pd.Series:
    """The ids, with the row's number where one is blank."""
    return names.where(
        names != "", pd.Series([f"row-{number + 1}" for number in range(len(names))], names.index)
    )
