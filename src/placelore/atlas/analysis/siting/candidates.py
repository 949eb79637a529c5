"""The sites to rank, and keeping the best of them apart."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from placelore.atlas.analysis.siting.huff import points_of
from placelore.atlas.analysis.siting.suitability import Nearby
from placelore.atlas.analysis.targets import numbered
from placelore.atlas.corpus.corpus import GRID_LAYER
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.points import read_points
from placelore.linalg import grouping, shares
from placelore.spatial import grid
from placelore.streets.features import lies_in

_ROUNDS, _A_ROUND = 3, 20  # So many of the best cells are kept apart, in each round by half as far.
_FEW = 5  # A round is skipped in a town that has no room for so many.
_RESOLUTION = 9
_WIDEST_CELL_KM = 0.3  # Texts that are placed more vaguely than this mark no site.
_GROUNDS = ("park", "garden", "waterside", "nature", "sports ground", "stadium", "zoo", "airport")
_LANDMARKS = ("square and view", "museum", "gallery", "worship", "civic")
_NO_PREMISES = (*_GROUNDS, *_LANDMARKS, "rail", "bus", "ferry", "road", "home", "apartments")
_GROUNDS_KM = 0.2
_NO_GROUND = ("water", "park", "wood", "airfield")


def cells(view: View, rivals: np.ndarray) -> pd.DataFrame:
    """id, name, lat, lon, built: the cells that hold a place or a text, of the atlas's own grid if it has one.

    A site stands at the premises nearest to the middle of its cell's places, and so on the busy street and not in a
    park, the water or on a runway. A cell that has none is not ``built``, and stands at its centre.
    """
    corpus, count = view.corpus, len(view.corpus.places)
    held = corpus.members.sum(axis=0) > 0
    held[:count] &= corpus.public
    held[count:] &= (corpus.cells["radius_km"] < _WIDEST_CELL_KM).to_numpy() & (
        corpus.cell_texts > 0
    )
    if not held.any():
        raise InputError(
            "No place lies in this atlas's regions, so it has no sites to offer. Give --candidates."
        )
    rows = np.flatnonzero(held)
    lat, lon = (axis[rows] for axis in corpus.positions)
    codes, cell = np.unique(
        grid.cells_of(lat, lon, corpus.grid or _RESOLUTION), return_inverse=True
    )
    centre_lat, centre_lon = grid.cell_centres(codes)
    placed = rows < count
    middles = shares(grouping(cell[placed], len(codes))) @ corpus.points[rows[placed]]
    hosts = np.flatnonzero(
        np.append(_premises(view, rivals), np.zeros(len(corpus.cells), bool))[rows]
    )
    off_centre = np.linalg.norm(corpus.points[rows[hosts]] - middles[cell[hosts]], axis=1)
    hosts = hosts[np.lexsort([-off_centre, ~rivals[rows[hosts]]])]  # The last of a cell wins.
    host = np.full(len(codes), -1)
    np.maximum.at(host, cell[hosts], np.arange(len(hosts)))
    built = host >= 0
    centre_lat[built], centre_lon[built] = lat[hosts[host[built]]], lon[hosts[host[built]]]
    ids = [f"{GRID_LAYER}/{code:x}" for code in codes.tolist()]
    return pd.DataFrame(
        {
            "id": ids,
            "name": "",
            "lat": centre_lat.round(6),
            "lon": centre_lon.round(6),
            "built": built,
        }
    )


def _premises(view: View, rivals: np.ndarray) -> np.ndarray:
    """The places in whose stead one could open: no parks, stops, homes or landmarks, unless the category is one.

    A kiosk among mostly parks, or a shop among an airport's gates, is on their grounds.
    """
    places, streets, scores = view.corpus.places, view.corpus.streets, view.scores

    def of(kinds: tuple[str, ...]) -> np.ndarray:
        return scores.places @ scores.kinds["kind"].isin(kinds).to_numpy(np.float32) > 0.4

    outdoors, points = of(_NO_PREMISES), view.corpus.points[: len(places)]
    if outdoors[rivals].mean() > 0.5:
        return np.ones(len(places), bool)
    votes = sparse.csr_array(of(_GROUNDS)[:, None] - 0.4)
    outdoors |= Nearby(points, votes, _GROUNDS_KM).at(points)[:, 0] > 0
    return (
        ~outdoors
        if streets is None
        else ~outdoors & ~lies_in(streets, places["lat"], places["lon"], _NO_GROUND)
    )


def given(view: View, source: Source, options: ReadOptions, km: float) -> pd.DataFrame:
    """id, name, lat, lon: the user's candidates."""
    table = read_points(source, options)[1]
    table["id"] = numbered(table["id"])
    options.leave_out("points", "no position", int(table["lat"].isna().sum()))
    table = table.dropna(subset="lat")
    near = KDTree(view.corpus.points).query(points_of(table))[0] <= km
    if not near.any():
        raise InputError(
            "No candidate has a place or a text near it. Are they of the same city, and are lat and lon swapped?"
        )
    options.leave_out(
        "points", "no place or text nearby, so nothing to rank it by", int((~near).sum())
    )
    return table.loc[near, ["id", "name", "lat", "lon"]].reset_index(drop=True)


def spaced(order: np.ndarray, points: np.ndarray, built: np.ndarray, km: float) -> np.ndarray:
    """The order of cells, with the best that are built first. Of those, any with a better one so near gives way.

    The distance is halved where the list grows long, or a small town has no room left.
    """
    eligible = np.flatnonzero(built[order])
    better_half = points[order[eligible[: (len(eligible) + 1) // 2]]]
    rounds = km / 2 ** np.arange(_ROUNDS)
    roomy = next(
        (at for at, least in enumerate(rounds) if len(_apart(better_half, [least] * _FEW)) == _FEW),
        -1,
    )
    apart = _apart(better_half, np.repeat(rounds[roomy:], _A_ROUND).tolist())
    first = np.concatenate([eligible[apart], np.delete(eligible, apart)])[: _ROUNDS * _A_ROUND]
    return np.concatenate([order[first], np.delete(order, first)])


def _apart(points: np.ndarray, distances: list[float]) -> list[int]:
    """For each distance in turn, the first point that is so far from all that were taken, if there is one."""
    nearest, taken = np.full(len(points), np.inf), []
    for least in distances:
        if (free := nearest > least).any():
            taken.append(int(free.argmax()))
            nearest = np.minimum(nearest, np.linalg.norm(points - points[taken[-1]], axis=1))
    return taken
