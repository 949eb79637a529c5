"""How much floor the street map shows, or suggests, at any point.

Buildings are the best evidence of where people are, but many towns have streets and few buildings
mapped. So ground with no building near it is given the floor that it would usually have.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage

from placelore.streets.model import Raster, StreetMap

_HOME_FLOOR = "home floor area"
_STOREYS = 2.5  # Of a building whose height the raster does not hold.
# The largest buildings are often partly shops and offices, so floor counts only up to this ratio.
_HIGHEST_RATIO = 4

# The floor area ratios of ground whose buildings are not mapped.
_TOWN_RATIO = 0.6
_ROADSIDE_RATIO = 0.1
_OPEN_LAND_RATIO = 0.02

_BLOCK_M = 200  # The density of streets is measured in a square of this side round a point.
_NEAR_M = 120  # Buildings and roads are looked for in a square of this side.
# Ground counts as a town from the first of these densities of street, in km to a km², and fully so
# from the second. A lone road through a block makes 5, and a street every 100 m each way makes 20.
_TOWN_STREETS = (6, 12)
# A hamlet's lanes are as close as a town's streets, but have far fewer homes along them. So the
# floor is in proportion to the streets in a square of this side, up to this density.
_DISTRICT_M = 800
_CITY_STREETS = 20
_BUILT_SHARE = 0.1  # With less of the ground under buildings, some are taken to be unmapped.
_ROUNDING = 1e-3

_UNBUILT_COVERS = ["water", "park", "wood", "square", "vacant"]
_WORK_COVERS = ["industrial", "airfield", "military", "commercial", "civic"]


class Floor(NamedTuple):
    """Square metres of floor to one of ground, from the best evidence to the worst.

    Attributes:
        mapped: In the buildings that are mapped.
        town: On residential land and among dense streets, where buildings are not mapped. Ground
            that is off the street map counts here too.
        roadside: Beside any street.
        open_land: On any land that is no water, park or wood.
    """

    mapped: np.ndarray
    town: np.ndarray
    roadside: np.ndarray
    open_land: np.ndarray


def floor_at(streets: StreetMap | None, lat: np.ndarray, lon: np.ndarray, homes: bool) -> Floor:
    """Return the floor at some points: that of homes, or else that of all buildings."""
    floor = Floor(*np.zeros((len(Floor._fields), len(lat)), np.float32))
    floor.town[:] = _TOWN_RATIO
    # The later of two extracts is the newer, so it has the last word.
    for raster in streets.rasters if streets else []:
        squares = raster.squares_at(lat, lon)
        is_inside = squares >= 0
        for at_points, in_squares in zip(floor, _floor_of(raster, homes), strict=True):
            at_points[is_inside] = in_squares[squares[is_inside]]
    return floor


def _floor_of(raster: Raster, homes: bool) -> Floor:
    """Return the floor in each square of a raster."""
    squares = raster.squares
    is_for_work = squares["cover"].isin(_WORK_COVERS).to_numpy()
    may_be_built = ~squares["cover"].isin(_UNBUILT_COVERS).to_numpy()
    mapped = _STOREYS * squares["building share"].to_numpy()
    if homes:
        may_be_built &= ~is_for_work
        mapped = np.where(is_for_work, 0, mapped)
    if homes and _HOME_FLOOR in squares:
        mapped = squares[_HOME_FLOOR].to_numpy()

    def mean_round(values: pd.Series, side_m: float) -> np.ndarray:
        side = 2 * round((side_m / raster.side_m - 1) / 2) + 1  # It is odd, so as to be centred.
        grid = values.to_numpy(np.float32).reshape(raster.shape)
        return ndimage.uniform_filter(grid, max(side, 1)).ravel()

    streets = squares["minor street km per km2"] + squares["main street km per km2"]
    townness = np.interp(mean_round(streets, _BLOCK_M), _TOWN_STREETS, (0, 1))
    townness[(squares["cover"] == "residential").to_numpy(bool)] = 1
    land_share = mean_round(squares["cover"] != "water", _DISTRICT_M).clip(min=_ROUNDING)
    townness *= (mean_round(streets, _DISTRICT_M) / land_share / _CITY_STREETS).clip(0, 1)
    unmapped = (1 - mean_round(squares["building share"], _NEAR_M) / _BUILT_SHARE).clip(0, 1)
    is_roadside = mean_round(streets > 0, _NEAR_M) > _ROUNDING
    return Floor(
        mapped=mapped.clip(max=_HIGHEST_RATIO),
        town=np.where(may_be_built, _TOWN_RATIO * townness * unmapped, 0),
        roadside=np.where(may_be_built & is_roadside, _ROADSIDE_RATIO, 0),
        open_land=np.where(may_be_built, _OPEN_LAND_RATIO, 0),
    )
