"""Where something is, as a person would say it: by its district, and a landmark or a street.

A table of claims has the columns ``polygon, name, score``: how well a name suits a polygon. Where
no name is known, the answer is "".
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from placelore import runtime
from placelore.spatial.sphere import KM_A_DEGREE, in_km
from placelore.streets import kinds
from placelore.streets.model import StreetMap

_DISTRICT_KM = 2.0  # How far the name of a district without borders reaches.
_BESIDE_KM = 0.15  # How far the name of a street reaches, and that of a district past its border.
_WELL_KNOWN = 3.0  # The score from which a landmark makes a better name than a street.

# A landmark's area claims a polygon with a share of its rank: twice their overlap, but never as
# much as where its label lies.
_SHARE_AN_OVERLAP = 2
_LARGEST_SHARE = 0.9

# A district without a name takes that of a landmark with this share of its ground, or of a hub.
_MUCH_OF_A_DISTRICT = 0.2
_HUBS = ["airport", "port", "station", "metro"]
_EDGE_KM = 0.03

# A station whose name is one short word is likely to be named after its town.
_TELLING_NAME = " |.{16}"

# A street claims a polygon with its length there, times this.
_STREET_WEIGHTS = {
    "motorway": 1.5,
    "primary": 2.0,
    "tertiary": 1.5,
    "minor": 1.0,
    "pedestrian": 1.5,
}


def districts(streets: StreetMap, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Name the district whose borders hold each point, or else the nearest that has no borders."""
    from scipy.spatial import KDTree

    labels = streets.labels[streets.labels["kind"] == "district"]
    unbordered = labels[~labels["name"].isin(streets.districts["name"])]
    tree = KDTree(in_km(unbordered["lat"], unbordered["lon"]))
    _, nearest = tree.query(in_km(lat, lon), distance_upper_bound=_DISTRICT_KM)
    # Where none is near enough, the tree gives the row after the last.
    names = np.array([*unbordered["name"], ""], object)[nearest]

    # A border ends at the extract's edge, and a grid does not. So a district first names the
    # points beside it, and then those within it.
    outlines = shapely.from_wkb(streets.districts["wkb"].to_numpy(object))
    district_names = streets.districts["name"].to_numpy(object)
    points = shapely.STRtree(_as_points(lat, lon))
    for reach_km in (_BESIDE_KM, 0):
        district_rows, point_rows = points.query(outlines, "dwithin", reach_km / KM_A_DEGREE)
        names[point_rows] = district_names[district_rows]
    return names


def joined(*parts: Iterable[str]) -> list[str]:
    """Join the parts of each name with commas, leaving out blanks and repeats.

    Args:
        parts: The first part of every name, the second part of every name, and so on.
    """
    names = []
    for parts_of_name in zip(*parts, strict=True):
        distinct = dict.fromkeys(part for part in parts_of_name if part)
        names.append(", ".join(distinct))
    return names


def streets_beside(streets: StreetMap, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Name the street beside each point."""
    return _nearest_streets(streets, _as_points(lat, lon))


def of_polygons(streets: StreetMap, polygons: np.ndarray) -> np.ndarray:
    """Name each polygon by its best-known landmark, else its main street, else the nearest street.

    Where several get one name, all but the one with the best claim add another street of theirs.
    """
    tree = shapely.STRtree(polygons)
    landmark_claims = _best_first(_landmark_claims(streets, tree))
    landmark_claims = landmark_claims[landmark_claims["score"] >= _WELL_KNOWN]
    street_claims = _best_first(_street_claims(streets, tree))
    first_names = _first_claims(pd.concat([landmark_claims, street_claims]))

    repeated_names = first_names[first_names.duplicated()]
    repeated_name = street_claims["polygon"].map(repeated_names)
    tells_apart = repeated_name.notna() & (repeated_name != street_claims["name"])
    second_names = _first_claims(street_claims[tells_apart])

    names = _nearest_streets(streets, shapely.centroid(polygons))
    names[first_names.index] = first_names
    names[second_names.index] += " / " + second_names.to_numpy(object)
    return names


def of_districts(streets: StreetMap, polygons: np.ndarray) -> np.ndarray:
    """Name each polygon as a whole district: by a landmark that fills much of it, or a hub."""
    landmarks = streets.labels[~streets.labels["kind"].isin(kinds.SETTLEMENTS)]
    tree = shapely.STRtree(polygons)
    covers = _landmark_covers(streets, landmarks, tree)
    covers = covers.assign(score=covers["common"] / shapely.area(polygons)[covers["polygon"]])
    hubs = landmarks[landmarks["kind"].isin(_HUBS)]
    stations = _label_claims(hubs.assign(kind="hub"), tree)  # The district needs no "station".
    claims = [_best_first(covers[covers["score"] >= _MUCH_OF_A_DISTRICT]), _best_first(stations)]
    first_names = _first_claims(pd.concat(claims).drop_duplicates("name"))

    names = np.full(len(polygons), "", object)
    names[first_names.index] = first_names
    return names


def main_streets(
    streets: StreetMap, polygons: np.ndarray, besides: Iterable[str] = ()
) -> np.ndarray:
    """Name the main street of each polygon, besides some and those that run along its edge."""
    inner = shapely.buffer(polygons, -_EDGE_KM / KM_A_DEGREE, quad_segs=1)
    claims = _street_claims(streets, shapely.STRtree(inner))
    first_names = _first_claims(_best_first(claims[~claims["name"].isin(list(besides))]))
    names = np.full(len(polygons), "", object)
    names[first_names.index] = first_names
    return names


def _as_points(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    return np.atleast_1d(shapely.points(lon, lat))


def _named_streets(streets: StreetMap) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the rows of the streets that have names, and their lines."""
    shapes = streets.shapes
    is_named_street = shapes["kind"].isin(kinds.STREETS) & (shapes["name"] != "")
    return shapes[is_named_street], streets.geometries[is_named_street.to_numpy()]


def _nearest_streets(streets: StreetMap, points: np.ndarray) -> np.ndarray:
    """Name the street beside each of some Shapely points."""
    table, lines = _named_streets(streets)
    reach = _BESIDE_KM / KM_A_DEGREE
    point_rows, line_rows = shapely.STRtree(lines).query_nearest(points, reach, all_matches=False)
    names = np.full(len(points), "", object)
    names[point_rows] = table["name"].to_numpy(object)[line_rows]
    return names


def _claims(polygons: np.ndarray, names: pd.Series, scores: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"polygon": polygons, "name": names.array, "score": scores})


def _best_first(claims: pd.DataFrame) -> pd.DataFrame:
    return claims.sort_values("score", ascending=False, kind="stable")


def _first_claims(claims: pd.DataFrame) -> pd.Series:
    """Return the first name that claims each polygon, indexed by the polygon."""
    return claims.drop_duplicates("polygon").set_index("polygon")["name"]


def _street_claims(streets: StreetMap, polygons: shapely.STRtree) -> pd.DataFrame:
    table, lines = _named_streets(streets)
    line_rows, polygon_rows = polygons.query(lines, "intersects")
    crossed = polygons.geometries[polygon_rows]
    stretches = runtime.in_pieces(shapely.intersection, lines[line_rows], crossed)
    weights = table["kind"].map(_STREET_WEIGHTS).to_numpy(float)
    scores = weights[line_rows] * shapely.length(stretches)
    claims = _claims(polygon_rows, table["name"].iloc[line_rows], scores)
    return claims.groupby(["polygon", "name"], as_index=False).sum()


def _landmark_claims(streets: StreetMap, polygons: shapely.STRtree) -> pd.DataFrame:
    """A landmark scores its rank where its label lies, and less wherever else its area reaches."""
    landmarks = streets.labels[~streets.labels["kind"].isin(kinds.SETTLEMENTS)]
    by_label = _label_claims(landmarks, polygons)
    by_area = _area_claims(streets, landmarks, polygons)
    return pd.concat([by_label, by_area])


def _label_claims(landmarks: pd.DataFrame, polygons: shapely.STRtree) -> pd.DataFrame:
    names = landmarks["name"]
    is_station = landmarks["kind"].isin(["station", "metro"])
    needs_suffix = is_station & ~names.str.contains(_TELLING_NAME)
    names = names.mask(needs_suffix, names + " station")

    points = shapely.points(landmarks["lon"], landmarks["lat"])
    landmark_rows, polygon_rows = polygons.query(points, "within")
    ranks = landmarks["rank"].to_numpy()
    return _claims(polygon_rows, names.iloc[landmark_rows], ranks[landmark_rows])


def _area_claims(
    streets: StreetMap, landmarks: pd.DataFrame, polygons: shapely.STRtree
) -> pd.DataFrame:
    covers = _landmark_covers(streets, landmarks, polygons)
    shares = np.minimum(_SHARE_AN_OVERLAP * covers["overlap"], _LARGEST_SHARE)
    rank_of_name = landmarks.groupby("name")["rank"].max()
    ranks = covers["name"].map(rank_of_name).to_numpy(float)
    return _claims(covers["polygon"].to_numpy(), covers["name"], ranks * shares.to_numpy())


def _landmark_covers(
    streets: StreetMap, landmarks: pd.DataFrame, polygons: shapely.STRtree
) -> pd.DataFrame:
    """Return ``polygon, name, common, overlap`` wherever a landmark's area meets a polygon.

    ``common`` is the area that they share, and ``overlap`` is its share of the smaller of them.
    """
    shapes = streets.shapes
    is_landmark_area = shapes["kind"].isin(kinds.AREAS) & shapes["name"].isin(landmarks["name"])
    areas = streets.geometries[is_landmark_area.to_numpy()]
    area_rows, polygon_rows = polygons.query(areas, "intersects")

    claiming = shapely.make_valid(areas[area_rows])  # Simplifying may have broken an outline.
    claimed = polygons.geometries[polygon_rows]
    common_areas = shapely.area(shapely.intersection(claiming, claimed))
    smaller_areas = np.minimum(shapely.area(claiming), shapely.area(claimed))
    return pd.DataFrame(
        {
            "polygon": polygon_rows,
            "name": shapes["name"][is_landmark_area].iloc[area_rows].array,
            "common": common_areas,
            "overlap": common_areas / smaller_areas,
        }
    )
