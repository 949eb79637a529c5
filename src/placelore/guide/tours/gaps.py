"""Rivers, railway yards and other barriers, for a guide that has no streets.

In a town that is full of known places, a stretch without any is seldom one that can be walked
straight across.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from placelore.guide.data.places import Places
from placelore.spatial.sphere import KM_A_DEGREE

_SQUARE_KM = 0.1  # The side of a square. One is settled if it, or one next to it, holds a place.
_MOST_SQUARES = 4_000_000
_SAMPLES = 12  # Along each line.

# Empty ground means something only if most of the points have so many places round them.
_FEWEST_NEIGHBOURS = 30
_NEIGHBOUR_SQUARES = 3  # To each side.


def empty_km(places: Places, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Points × points: how much of the straight line between two leads over empty ground.

    It is all zeros where the places are too few to tell. The first point must have a position.
    """

    def in_squares(lats: np.ndarray, lons: np.ndarray) -> np.ndarray:
        east = ((lons - lon[0] + 180) % 360 - 180) * np.cos(np.radians(lat[0]))
        return np.column_stack([east, lats - lat[0]]) * (KM_A_DEGREE / _SQUARE_KM)

    points = np.nan_to_num(in_squares(lat, lon))
    corner = points.min(axis=0) - _NEIGHBOUR_SQUARES - 1
    points -= corner
    width, height = points.max(axis=0).astype(int) + _NEIGHBOUR_SQUARES + 2
    nothing = np.zeros((len(lat), len(lat)))
    if width * height > _MOST_SQUARES:
        return nothing

    known = in_squares(places.columns["lat"], places.columns["lon"])[~places.homes] - corner
    is_inside = ((known >= 1) & (known < [width - 1, height - 1])).all(axis=1)
    columns, rows = known[is_inside].astype(int).T
    counts = np.bincount(columns * height + rows, minlength=width * height).reshape(width, height)
    side = 2 * _NEIGHBOUR_SQUARES + 1
    windows = sliding_window_view(counts, (side, side))
    wests, souths = points.astype(int).T - _NEIGHBOUR_SQUARES
    if np.median(windows[wests, souths].sum(axis=(1, 2))) < _FEWEST_NEIGHBOURS:
        return nothing

    is_empty = np.ones((width, height), bool)
    for right in (-1, 0, 1):
        for up in (-1, 0, 1):
            is_empty[columns + right, rows + up] = False

    x, y = points.T
    empty_samples = np.zeros_like(nothing)
    for share in (np.arange(_SAMPLES) + 0.5) / _SAMPLES:
        on_x = np.add.outer(share * x, (1 - share) * x).astype(int)
        on_y = np.add.outer(share * y, (1 - share) * y).astype(int)
        empty_samples += is_empty[on_x, on_y]

    km = _SQUARE_KM * np.hypot(x[:, None] - x, y[:, None] - y)
    km[np.isnan(lat[:, None] + lat)] = 0
    return km * empty_samples / _SAMPLES
