"""The sites to rank, and keeping the best of them apart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.analysis.siting.shops import is_near
from placelore.atlas.analysis.siting.site_model import WIDEST_CELL_KM
from placelore.atlas.analysis.siting.surroundings import KernelSums
from placelore.atlas.analysis.targets import numbered, one_position_each
from placelore.atlas.corpus.corpus import GRID_LAYER, Corpus
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.points import read_sites
from placelore.linalg import grouping, shares
from placelore.spatial import grid
from placelore.streets.features import lies_in

# The best cells are kept apart in rounds, in each by half as far as in the one before.
_ROUNDS = 3
_IN_A_ROUND = 20
_FEW = 5  # A round is skipped in a town that has no room for so many.
_RESOLUTION = 9
_GROUNDS = ("park", "garden", "waterside", "nature", "sports ground", "stadium", "zoo", "airport")
_LANDMARKS = ("square and view", "museum", "gallery", "public art", "worship", "civic")
_NO_PREMISES = (*_GROUNDS, *_LANDMARKS, "rail", "bus", "ferry", "road", "home", "apartments")
_OF_A_KIND = 0.4  # The score from which a place is of one of some kinds.
# A place is on some grounds if more than this share of the places round it are grounds.
_GROUNDS_SHARE = 0.4
_GROUNDS_KM = 0.2
_UNBUILT_LAND = ("water", "park", "wood", "airfield")


def cells(view: View, rivals: np.ndarray) -> pd.DataFrame:
    """id, name, lat, lon, built: the cells that hold a place or a text.

    They are of the atlas's own grid, if it has one. A site stands at the premises nearest to the
    middle of its cell's places, and so on the busy street and not in a park, the water or on a
    runway. A cell that has no premises is not ``built``, and its site stands at its centre.
    """
    corpus = view.corpus
    has_texts = (corpus.cells["radius_km"] < WIDEST_CELL_KM).to_numpy() & (corpus.cell_texts > 0)
    in_a_region = corpus.members.sum(axis=0) > 0
    documents = np.flatnonzero(in_a_region & np.append(corpus.public, has_texts))
    if not len(documents):
        raise InputError(
            "No place lies in this atlas's regions, so it has no sites to offer. Give --candidates."
        )
    lat, lon = corpus.positions
    in_cells = grid.cells_of(lat[documents], lon[documents], corpus.grid or _RESOLUTION)
    codes, cell = np.unique(in_cells, return_inverse=True)

    is_place = documents < len(corpus.places)
    host = _hosts(view, rivals, documents[is_place], cell[is_place], len(codes))
    built = host >= 0
    centre_lat, centre_lon = grid.cell_centres(codes)
    return pd.DataFrame(
        {
            "id": [f"{GRID_LAYER}/{code:x}" for code in codes.tolist()],
            "name": "",
            "lat": np.where(built, lat[host], centre_lat).round(6),
            "lon": np.where(built, lon[host], centre_lon).round(6),
            "built": built,
        }
    )


def _hosts(
    view: View, rivals: np.ndarray, places: np.ndarray, cell: np.ndarray, count: int
) -> np.ndarray:
    """For each of ``count`` cells, the place at which its site stands, or −1.

    ``cell`` is the cell of each of the ``places``. A competitor's premises are the last resort.
    """
    points = view.corpus.points[places]
    middles = shares(grouping(cell, count)) @ points
    off_centre = np.linalg.norm(points - middles[cell], axis=1)
    premises = np.flatnonzero(_premises(view, rivals)[places])
    worst_first = premises[np.lexsort([-off_centre[premises], ~rivals[places[premises]]])]
    best_first = worst_first[::-1]
    with_premises, first = np.unique(cell[best_first], return_index=True)
    host = np.full(count, -1)
    host[with_premises] = places[best_first[first]]
    return host


def _premises(view: View, rivals: np.ndarray) -> np.ndarray:
    """The places in whose stead one could open: no parks, stops, homes or landmarks.

    A kiosk among mostly parks, or a shop among an airport's gates, is on their grounds. But if the
    category is itself one of those, any place will do.
    """
    corpus = view.corpus
    places = corpus.places

    def is_of(kinds: Sequence[str]) -> np.ndarray:
        chosen = view.scores.kinds["kind"].isin(kinds).to_numpy(np.float32)
        return view.scores.places @ chosen > _OF_A_KIND

    unfit = is_of(_NO_PREMISES)
    if unfit[rivals].mean() > 0.5:
        return np.ones(len(places), bool)
    points = corpus.points[: len(places)]
    votes = sparse.csr_array(is_of(_GROUNDS)[:, None] - _GROUNDS_SHARE)
    unfit |= KernelSums(points, votes, _GROUNDS_KM).at(points).ravel() > 0
    if corpus.streets is not None:
        unfit |= lies_in(corpus.streets, places["lat"], places["lon"], _UNBUILT_LAND)
    return ~unfit


def given(corpus: Corpus, source: Source, options: ReadOptions, km: float) -> pd.DataFrame:
    """id, name, lat, lon: the user's candidates, each once."""
    rows = read_sites(source, options).drop(columns="value")
    ids = numbered(rows["id"])
    rows = one_position_each(rows.dropna(subset="lat"))

    # Two units in one building are two sites. Where they have no ids, their names tell them apart.
    identity = rows.assign(name=rows["name"].where(rows["id"] == "", ""))
    repeated = identity.duplicated()
    options.leave_out("points", "repeats an earlier site", int(repeated.sum()))
    sites = rows[~repeated]

    near = is_near(corpus, sites, km)
    if not near.any():
        raise InputError(
            "No candidate has a place or a text near it. "
            "Are they of the same city, and are lat and lon swapped?"
        )
    reason = "no place or text nearby, so nothing to rank it by"
    options.leave_out("points", reason, int((~near).sum()))
    return sites[near].assign(id=ids).reset_index(drop=True)


def spaced(order: np.ndarray, points: np.ndarray, built: np.ndarray, km: float) -> np.ndarray:
    """The order of cells, led by the best built ones that have no better one within ``km``.

    The distance is halved where the list grows long, or a small town has no room left.
    """
    eligible = np.flatnonzero(built[order])
    better_half = points[order[eligible[: (len(eligible) + 1) // 2]]]
    distances = [km / 2**number for number in range(_ROUNDS)]
    while len(distances) > 1 and len(_apart(better_half, distances[:1] * _FEW)) < _FEW:
        distances.pop(0)
    apart = _apart(better_half, np.repeat(distances, _IN_A_ROUND).tolist())
    leading = np.concatenate([eligible[apart], np.delete(eligible, apart)])[: _ROUNDS * _IN_A_ROUND]
    return np.concatenate([order[leading], np.delete(order, leading)])


def _apart(points: np.ndarray, distances: list[float]) -> list[int]:
    """For each distance in turn, the first point so far from all those taken, if there is one."""
    to_taken = np.full(len(points), np.inf)
    taken = []
    for least in distances:
        free = np.flatnonzero(to_taken > least)
        if len(free):
            first = int(free[0])
            taken.append(first)
            to_taken = np.minimum(to_taken, np.linalg.norm(points - points[first], axis=1))
    return taken
