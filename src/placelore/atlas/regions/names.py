"""Readable names for grid cells: a landmark or a street, and the district."""

import numpy as np
import pandas as pd

from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.corpus.corpus import GRID_LAYER, Corpus
from placelore.atlas.regions import reasons
from placelore.linalg import scaled
from placelore.spatial.sphere import in_km

_NEARBY_KM, _NEIGHBOURHOOD_KM = 3.0, 1.0
_COMPASS = (
    "north",
    "north-east",
    "east",
    "south-east",
    "south",
    "south-west",
    "west",
    "north-west",
)
_LANDMARK_KINDS = (*reasons.LANDMARK_KINDS, "garden", "waterside", "square and view", "government")
_EVENT, _VAGUE, _NEIGHBOURHOOD = (
    r"\b20\d\d\b",
    r"(?i)(other|general)\b",
    r"(?i)neighbou?rhood|suburb|district",
)
_MUCH_WRITTEN = (
    0.99  # A business is a landmark if more texts are about it than about this share of the places.
)


def named_cells(corpus: Corpus, scores: CategoryScores) -> pd.DataFrame:
    """The regions, with a name for each grid cell.

    That is a landmark or street of the street map; else the cell's best-known landmark among the places; else its
    distance from a cell that has one. The district follows.
    """
    from placelore.streets.names import joined, of_polygons

    rows = np.flatnonzero(corpus.regions["layer"] == GRID_LAYER)
    lat, lon = (corpus.regions[axis].to_numpy()[rows] for axis in ("lat", "lon"))
    names = _by_places(corpus, scores, rows)
    if corpus.streets is not None:
        mapped = of_polygons(corpus.streets, corpus.geometries[rows])
        names = np.where(mapped != "", mapped, names)
    named = corpus.regions.copy()
    named.loc[rows, "name"] = joined(_by_bearing(names, lat, lon), _districts(corpus, rows))
    return named


def _by_places(corpus: Corpus, scores: CategoryScores, rows: np.ndarray) -> np.ndarray:
    """Each cell's best-known landmark. Where the whole city has none, any named place will do, or else its words."""
    why, names = reasons.Reasons(corpus, corpus.members[rows]), np.full(len(rows), "", object)
    weights = reasons.notability(corpus, scores) * _landmarks(corpus, scores)
    cell, place, _ = reasons.best(scaled(why.places, columns=weights), 1)
    names[cell] = corpus.places["name"].iloc[place].tolist()
    return names if len(cell) else np.array(why.words(why.telling_words(), 3), object)


def _by_bearing(names: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """The names, with each blank filled in by the way from the nearest that is not, or else by its position."""
    from scipy.spatial import KDTree

    anchors, rest, names = np.flatnonzero(names != ""), np.flatnonzero(names == ""), names.copy()
    km, nearest = KDTree(in_km(lat[anchors], lon[anchors])).query(
        in_km(lat[rest], lon[rest]), distance_upper_bound=_NEARBY_KM
    )
    for row, distance, number in zip(rest.tolist(), km.tolist(), nearest.tolist(), strict=True):
        if number == len(anchors):
            names[row] = (
                f"{abs(lat[row]):.3f}°{'NS'[int(lat[row] < 0)]} {abs(lon[row]):.3f}°{'EW'[int(lon[row] < 0)]}"
            )
        else:
            anchor = anchors[number]
            east = ((lon[row] - lon[anchor] + 180) % 360 - 180) * np.cos(np.radians(lat[row]))
            way = _COMPASS[round(np.arctan2(east, lat[row] - lat[anchor]) / (np.pi / 4)) % 8]
            names[row] = f"{max(distance, 0.1):.1f} km {way} of {names[anchor].partition(' / ')[0]}"
    return names


def _districts(corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """Each cell's district: on the street map, else among the user's regions that have names, else among the places."""
    import shapely
    from scipy.spatial import KDTree

    from placelore.streets.names import districts

    regions, cells = corpus.regions, corpus.regions.iloc[rows]
    proper = regions["name"].str.fullmatch(r"\D+") & (regions["layer"] != GRID_LAYER)
    own = regions[proper & (regions["area_km2"] > cells["area_km2"].max())].sort_values(
        "area_km2", ascending=False
    )
    centres = shapely.STRtree(shapely.points(cells["lon"], cells["lat"]))
    region, cell = centres.query(corpus.geometries[own.index], "contains")
    places = corpus.places[corpus.places["category"].str.fullmatch(_NEIGHBOURHOOD) & corpus.public]
    places = places[places["name"].str.fullmatch(r"[^\d,]+")]
    tree = KDTree(in_km(places["lat"], places["lon"]))
    nearest = tree.query(in_km(cells["lat"], cells["lon"]), distance_upper_bound=_NEIGHBOURHOOD_KM)[
        1
    ]
    names = np.array([*places["name"], ""], object)[nearest]
    names[cell] = own["name"].to_numpy(object)[region]
    mapped = (
        names if corpus.streets is None else districts(corpus.streets, cells["lat"], cells["lon"])
    )
    return np.where(mapped != "", mapped, names)


def names_near(
    corpus: Corpus, scores: CategoryScores, points: np.ndarray, among: np.ndarray
) -> list[str]:
    """For each point, "near" the best-known of the landmarks round it, or nothing."""
    from scipy.spatial import KDTree

    rows = np.flatnonzero(among & _landmarks(corpus, scores))
    places = corpus.places.iloc[rows]
    km, near = KDTree(in_km(places["lat"], places["lon"])).query(
        points, range(1, 9), distance_upper_bound=_NEARBY_KM
    )
    best = (np.append(reasons.notability(corpus, scores)[rows], 0)[near] / (km + 0.1)).argmax(
        axis=1
    )
    names, chosen = np.append(places["name"].to_numpy(object), ""), (np.arange(len(points)), best)
    return [
        name and (f"near {name}" if far < 0.5 else f"{far:.1f} km from {name}")
        for name, far in zip(names[near[chosen]], km[chosen], strict=True)
    ]


def _landmarks(corpus: Corpus, scores: CategoryScores) -> np.ndarray:
    """The places that may lend their name: of a public kind, or much written about. Failing any, all but homes."""

    places, texts = corpus.places, reasons.texts_about(corpus, scores)
    named = (places["name"] != "").to_numpy() & corpus.public
    of_kind = scores.places @ scores.kinds["kind"].isin(_LANDMARK_KINDS).to_numpy(np.float32) > 0.5
    known = of_kind & ~places["category"].str.match(_VAGUE).to_numpy()
    known |= texts > np.quantile(np.append(texts, 0), _MUCH_WRITTEN)
    known &= ~(
        places["name"].str.contains(_EVENT) | places["category"].str.fullmatch(_NEIGHBOURHOOD)
    ).to_numpy()
    return named & known if (named & known).any() else named
