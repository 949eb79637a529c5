"""Readable names for grid cells."""

import numpy as np
import pandas as pd

from placelore.atlas import reasons
from placelore.atlas.city import City
from placelore.atlas.surroundings import in_km
from placelore.linalg import scaled

GRID_LAYER = "h3"
_NEARBY_KM = 3.0
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def named_cells(city: City) -> pd.DataFrame:
    """The regions, with each grid cell named after its best-known place, else its words, else a named cell nearby."""
    from scipy.spatial import KDTree

    rows = np.flatnonzero(city.regions["layer"] == GRID_LAYER)
    why, names = reasons.Reasons(city, city.members[rows]), np.full(len(rows), "", object)
    cell, place, _ = reasons.best(scaled(why.places, columns=why.fame * _landmarks(city)), 1)
    names[cell] = city.places["name"].iloc[place].tolist()
    rest = np.flatnonzero(names == "")
    unnamed = reasons.Reasons(city, city.members[rows[rest]])
    names[rest] = unnamed.words(unnamed.telling_words(), 3)

    lat, lon = (city.regions[axis].to_numpy()[rows] for axis in ("lat", "lon"))
    anchors, rest = cell if len(cell) else np.flatnonzero(names != ""), np.flatnonzero(names == "")
    km, nearest = KDTree(in_km(lat[anchors], lon[anchors])).query(
        in_km(lat[rest], lon[rest]), distance_upper_bound=_NEARBY_KM
    )
    for row, distance, number in zip(rest.tolist(), km.tolist(), nearest.tolist(), strict=True):
        if number == len(anchors):
            names[row] = f"{abs(lat[row]):.3f}°{'NS'[int(lat[row] < 0)]} {abs(lon[row]):.3f}°{'EW'[int(lon[row] < 0)]}"
        else:
            anchor = anchors[number]
            east = ((lon[row] - lon[anchor] + 180) % 360 - 180) * np.cos(np.radians(lat[row]))
            way = _COMPASS[round(np.arctan2(east, lat[row] - lat[anchor]) / (np.pi / 4)) % 8]
            names[row] = f"{distance:.1f} km {way} of {names[anchor]}"
    named = city.regions.copy()
    named.loc[rows, "name"] = names
    return named


def names_near(city: City, points: np.ndarray, among: np.ndarray) -> list[str]:
    """For each point, "near" the best-known of the named places round it, or nothing."""
    from scipy.spatial import KDTree

    rows = np.flatnonzero(among & _landmarks(city))
    places = city.places.iloc[rows]
    km, near = KDTree(in_km(places["lat"], places["lon"])).query(points, range(1, 9), distance_upper_bound=_NEARBY_KM)
    best = (np.append(city.once(reasons.fame)[rows], 0)[near] / (km + 0.1)).argmax(axis=1)
    names = [*(f"near {name}" for name in places["name"].tolist()), ""]
    return [names[row] for row in near[np.arange(len(points)), best]]


def _landmarks(city: City) -> np.ndarray:
    """The places that may lend their name: any that has one and is not a home."""
    residence = (city.store["kinds"]["category"] == "Residence").to_numpy(np.float32)
    return (city.places["name"] != "").to_numpy() & (city.matrix("place_votes") @ residence <= 0.5)
