"""Readable names for grid cells."""

import numpy as np
import pandas as pd

from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.corpus.corpus import GRID_LAYER, Corpus
from placelore.atlas.regions import reasons
from placelore.linalg import scaled
from placelore.spatial.sphere import in_km

_NEARBY_KM = 3.0
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def named_cells(corpus: Corpus, scores: CategoryScores) -> pd.DataFrame:
    """The regions, with each grid cell named after its best-known place, else its words, else a named cell nearby."""
    from scipy.spatial import KDTree

    rows = np.flatnonzero(corpus.regions["layer"] == GRID_LAYER)
    why, names = reasons.Reasons(corpus, corpus.members[rows]), np.full(len(rows), "", object)
    cell, place, _ = reasons.best(
        scaled(why.places, columns=reasons.fame(corpus, scores) * _landmarks(corpus, scores)), 1
    )
    names[cell] = corpus.places["name"].iloc[place].tolist()
    rest = np.flatnonzero(names == "")
    unnamed = reasons.Reasons(corpus, corpus.members[rows[rest]])
    names[rest] = unnamed.words(unnamed.telling_words(), 3)

    lat, lon = (corpus.regions[axis].to_numpy()[rows] for axis in ("lat", "lon"))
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
    named = corpus.regions.copy()
    named.loc[rows, "name"] = names
    return named


def names_near(corpus: Corpus, scores: CategoryScores, points: np.ndarray, among: np.ndarray) -> list[str]:
    """For each point, "near" the best-known of the named places round it, or nothing."""
    from scipy.spatial import KDTree

    rows = np.flatnonzero(among & _landmarks(corpus, scores))
    places = corpus.places.iloc[rows]
    km, near = KDTree(in_km(places["lat"], places["lon"])).query(points, range(1, 9), distance_upper_bound=_NEARBY_KM)
    best = (np.append(reasons.fame(corpus, scores)[rows], 0)[near] / (km + 0.1)).argmax(axis=1)
    names = [*(f"near {name}" for name in places["name"].tolist()), ""]
    return [names[row] for row in near[np.arange(len(points)), best]]


def _landmarks(corpus: Corpus, scores: CategoryScores) -> np.ndarray:
    """The places that may lend their name: any that has one and is not a home."""
    residence = (scores.kinds["category"] == "Residence").to_numpy(np.float32)
    return (corpus.places["name"] != "").to_numpy() & (scores.places @ residence <= 0.5)
