"""Readable names for grid cells and points: a landmark or a street, and the district."""

import numpy as np
import pandas as pd

from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.corpus.corpus import GRID_LAYER, Corpus
from placelore.atlas.regions import reasons
from placelore.linalg import scaled
from placelore.spatial.sphere import compass_point, in_km

_LANDMARK_REACH_KM = 3.0
_NEIGHBOURHOOD_REACH_KM = 1.0
_NEAR_KM = 0.5  # Further than this from a landmark, a point's name gives the distance.
_LEAST_KM = 0.1
_NEAREST_LANDMARKS = 8
_WORDS_IN_A_NAME = 3

_LANDMARK_KINDS = (*reasons.LANDMARK_KINDS, "garden", "waterside", "square and view", "government")
# Any place is a landmark if more texts are about it than about this share of the places.
_MUCH_WRITTEN = 0.99
_EVENT_NAME = r"\b20\d\d\b"  # It has a year in it.
_VAGUE_CATEGORY = r"(?i)(other|general)\b"
_NEIGHBOURHOOD_CATEGORY = r"(?i)(?:neighbou?rhood|suburb|district)"


def named_cells(corpus: Corpus, scores: CategoryScores) -> pd.DataFrame:
    """Return the corpus's regions, with a name for each grid cell.

    That is a landmark or street of the street map, or else the cell's most notable landmark among
    the places, or else its distance from a cell that has one. The district follows.
    """
    from placelore.streets.names import joined, of_polygons

    rows = np.flatnonzero(corpus.regions["layer"] == GRID_LAYER)
    names = _by_places(corpus, scores, rows)
    if corpus.streets is not None:
        on_map = of_polygons(corpus.streets, corpus.geometries[rows])
        names = np.where(on_map != "", on_map, names)

    lat = corpus.regions["lat"].to_numpy()[rows]
    lon = corpus.regions["lon"].to_numpy()[rows]
    names = _with_bearings(names, lat, lon)
    regions = corpus.regions.copy()
    regions.loc[rows, "name"] = joined(names, _districts(corpus, rows))
    return regions


def names_near(
    corpus: Corpus, scores: CategoryScores, points: np.ndarray, among: np.ndarray
) -> list[str]:
    """Describe each point by a notable landmark close to it, as "near Town Hall", or by nothing.

    Args:
        corpus: The places.
        scores: Their kinds.
        points: Points × 3, in kilometres.
        among: A mask of the places that may be named.
    """
    from scipy.spatial import KDTree

    rows = np.flatnonzero(among & _landmarks(corpus, scores))
    landmarks = corpus.places.iloc[rows]
    tree = KDTree(in_km(landmarks["lat"], landmarks["lon"]))
    km, nearest = tree.query(points, _NEAREST_LANDMARKS, distance_upper_bound=_LANDMARK_REACH_KM)

    # Where the tree finds too few, it gives the number after the last landmark's.
    names = np.append(landmarks["name"].to_numpy(object), "")
    notability = np.append(reasons.notability(corpus, scores)[rows], 0)
    choices = (notability[nearest] / (km + _LEAST_KM)).argmax(axis=1)

    descriptions = []
    for point, choice in enumerate(choices):
        name = names[nearest[point, choice]]
        distance_km = km[point, choice]
        if not name:
            descriptions.append("")
        elif distance_km < _NEAR_KM:
            descriptions.append(f"near {name}")
        else:
            descriptions.append(f"{distance_km:.1f} km from {name}")
    return descriptions


def _landmarks(corpus: Corpus, scores: CategoryScores) -> np.ndarray:
    """Return a mask of the places that may lend their name.

    They are of a landmark's kind, or much written about. If none is, all with names but homes are.
    """
    names = corpus.places["name"]
    categories = corpus.places["category"]
    has_name = (names != "").to_numpy() & corpus.public

    landmark_kinds = scores.kinds["kind"].isin(_LANDMARK_KINDS).to_numpy(np.float32)
    is_of_kind = scores.places @ landmark_kinds > reasons.MOSTLY
    is_vague = categories.str.match(_VAGUE_CATEGORY).to_numpy()
    texts = reasons.texts_about(corpus, scores)
    # The zero gives the quantile a value in an atlas without places.
    is_much_written = texts > np.quantile(np.append(texts, 0), _MUCH_WRITTEN)
    is_known = (is_of_kind & ~is_vague) | is_much_written

    is_event = names.str.contains(_EVENT_NAME).to_numpy()
    is_neighbourhood = categories.str.fullmatch(_NEIGHBOURHOOD_CATEGORY).to_numpy()
    is_landmark = has_name & is_known & ~is_event & ~is_neighbourhood
    return is_landmark if is_landmark.any() else has_name


def _by_places(corpus: Corpus, scores: CategoryScores, rows: np.ndarray) -> np.ndarray:
    """Name some regions by their most notable landmarks or, if none has any, by their words."""
    contents = reasons.Reasons(corpus, corpus.members[rows])
    weights = np.where(_landmarks(corpus, scores), reasons.notability(corpus, scores), 0)
    chosen = reasons.best(scaled(contents.places, columns=weights), 1)
    if not len(chosen.rows):
        return contents.words(contents.telling_words(), _WORDS_IN_A_NAME)
    names = np.full(len(rows), "", object)
    names[chosen.rows] = corpus.places["name"].iloc[chosen.columns].tolist()
    return names


def _with_bearings(names: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Fill in each blank name by the way from the nearest named cell, or else by its position."""
    from scipy.spatial import KDTree

    named = np.flatnonzero(names != "")
    blank = np.flatnonzero(names == "")
    tree = KDTree(in_km(lat[named], lon[named]))
    blank_points = in_km(lat[blank], lon[blank])
    distances, nearest = tree.query(blank_points, distance_upper_bound=_LANDMARK_REACH_KM)

    filled = names.copy()
    for row, km, number in zip(blank.tolist(), distances.tolist(), nearest.tolist(), strict=True):
        if number == len(named):
            filled[row] = _position(lat[row], lon[row])
            continue
        origin = named[number]
        direction = compass_point(lat[origin], lon[origin], lat[row], lon[row])
        # A cell can be named after two streets, of which the first is enough here.
        origin_name, _, _ = names[origin].partition(" / ")
        shown_km = max(km, _LEAST_KM)
        filled[row] = f"{shown_km:.1f} km {direction} of {origin_name}"
    return filled


def _position(lat: float, lon: float) -> str:
    north_or_south = "S" if lat < 0 else "N"
    east_or_west = "W" if lon < 0 else "E"
    return f"{abs(lat):.3f}°{north_or_south} {abs(lon):.3f}°{east_or_west}"


def _districts(corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """Name each cell's district.

    That is its drawn neighbourhood, or else comes from the street map, the user's regions or a
    place, in that order.
    """
    import shapely

    from placelore.streets.names import districts

    cells = corpus.regions.iloc[rows]
    by_region = _enclosing_regions(corpus, cells)
    names = np.where(by_region != "", by_region, _nearest_neighbourhoods(corpus, cells))
    if corpus.streets is not None:
        on_map = districts(corpus.streets, cells["lat"], cells["lon"])
        names = np.where(on_map != "", on_map, names)
    drawn = np.flatnonzero(corpus.is_drawn)
    centres = shapely.STRtree(shapely.points(cells["lon"], cells["lat"]))
    drawn_rows, cell_rows = centres.query(corpus.geometries[drawn], "contains")
    names[cell_rows] = corpus.regions["name"].to_numpy(object)[drawn[drawn_rows]]
    return names


def _enclosing_regions(corpus: Corpus, cells: pd.DataFrame) -> np.ndarray:
    """Return the name of the smallest region that holds each cell, is larger, and has no number."""
    import shapely

    regions = corpus.regions
    has_proper_name = regions["name"].str.fullmatch(r"\D+") & (regions["layer"] != GRID_LAYER)
    is_larger = regions["area_km2"] > cells["area_km2"].max()
    districts = regions[has_proper_name & is_larger]

    # The smallest come last, so that their names overwrite those of the regions round them.
    districts = districts.sort_values("area_km2", ascending=False)
    centres = shapely.STRtree(shapely.points(cells["lon"], cells["lat"]))
    district_rows, cell_rows = centres.query(corpus.geometries[districts.index], "contains")
    names = np.full(len(cells), "", object)
    names[cell_rows] = districts["name"].to_numpy(object)[district_rows]
    return names


def _nearest_neighbourhoods(corpus: Corpus, cells: pd.DataFrame) -> np.ndarray:
    """Return the name of each cell's nearest place that stands for a neighbourhood, if any."""
    from scipy.spatial import KDTree

    is_neighbourhood = corpus.places["category"].str.fullmatch(_NEIGHBOURHOOD_CATEGORY)
    places = corpus.places[is_neighbourhood & corpus.public]
    # A name with a number or a comma is more likely an address.
    places = places[places["name"].str.fullmatch(r"[^\d,]+")]

    tree = KDTree(in_km(places["lat"], places["lon"]))
    centres = in_km(cells["lat"], cells["lon"])
    _, nearest = tree.query(centres, distance_upper_bound=_NEIGHBOURHOOD_REACH_KM)
    names = np.array([*places["name"], ""], object)
    return names[nearest]
