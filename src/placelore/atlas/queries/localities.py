"""What people call the part of town in which a point lies."""

import numpy as np

from placelore.atlas.corpus.corpus import GRID_LAYER
from placelore.atlas.view import View

PROPER_NAME = r"\D+"  # Of a region, unlike a number or a code.
_NEIGHBOURHOOD_KM2 = 10  # A larger region says less of where a point is than the nearest quarter.


def localities(view: View, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Name each point by the smallest region with a proper name, or by the street map's district.

    Where neither is known, the name is empty.
    """
    regions = view.corpus.regions
    is_proper = regions["name"].str.fullmatch(PROPER_NAME) & (regions["layer"] != GRID_LAYER)
    names = np.full(len(lat), "", object)
    is_local = np.zeros(len(lat), bool)
    if is_proper.any():
        rows = view.region_at(lat, lon, is_proper.to_numpy())
        is_found = rows >= 0
        names[is_found] = regions["name"].to_numpy(object)[rows[is_found]]
        is_local = is_found & (regions["area_km2"].to_numpy()[rows] <= _NEIGHBOURHOOD_KM2)

    streets = view.corpus.streets
    if streets is None:
        return names
    from placelore.streets import names as street_names  # It imports shapely, which is slow.

    on_map = street_names.districts(streets, lat, lon)
    # The nearest quarter's point may lie over a border, so a neighbourhood is surer.
    return np.where(is_local | (on_map == ""), names, on_map)
