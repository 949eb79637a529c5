"""Where something is, as a person would say it: by its district, and a landmark or a street."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from placelore.spatial.sphere import in_km
from placelore.streets import kinds
from placelore.streets.measures import KM_A_DEGREE
from placelore.streets.model import StreetMap

_DISTRICT_KM, _BESIDE_KM = 2.0, 0.15
_WELL_KNOWN = 3.0  # The rank from which a landmark makes a better name than a street.
_STREET_WEIGHTS = {
    "motorway": 1.5,
    "primary": 2.0,
    "tertiary": 1.5,
    "minor": 1.0,
    "pedestrian": 1.5,
}


def districts(streets: StreetMap, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """The district whose borders hold each point, else the nearest that has only a name, else nothing."""
    from scipy.spatial import KDTree

    centres = streets.labels[streets.labels["kind"] == "district"]
    centres = centres[~centres["name"].isin(streets.districts["name"])]
    nearest = KDTree(in_km(centres["lat"], centres["lon"])).query(
        in_km(lat, lon), distance_upper_bound=_DISTRICT_KM
    )[1]
    names = np.array([*centres["name"], ""], object)[nearest]
    borders = shapely.from_wkb(streets.districts["wkb"].to_numpy(object))
    points = shapely.STRtree(np.atleast_1d(shapely.points(lon, lat)))
    for reach_km in (_BESIDE_KM, 0):  # A border ends at the extract's edge, and a grid does not.
        district, point = points.query(borders, "dwithin", reach_km / KM_A_DEGREE)
        names[point] = streets.districts["name"].to_numpy(object)[district]
    return names


def _named_streets(streets: StreetMap) -> tuple[pd.DataFrame, np.ndarray]:
    named = (streets.shapes["kind"].isin(kinds.STREETS) & (streets.shapes["name"] != "")).to_numpy()
    return streets.shapes[named], streets.geometries[named]


def joined(*parts: ArrayLike) -> list[str]:
    """The parts of each name with commas between them, less blanks and repeats."""
    return [", ".join(filter(None, dict.fromkeys(name))) for name in zip(*parts, strict=True)]  # type: ignore[arg-type]


def _nearest_streets(streets: StreetMap, points: np.ndarray) -> np.ndarray:
    """The name of the street beside each shapely point, or nothing."""
    table, lines = _named_streets(streets)
    point, line = shapely.STRtree(lines).query_nearest(
        points, _BESIDE_KM / KM_A_DEGREE, all_matches=False
    )
    names = np.full(len(points), "", object)
    names[point] = table["name"].to_numpy(object)[line]
    return names


def near(streets: StreetMap, lat: ArrayLike, lon: ArrayLike) -> list[str]:
    """The street and the district of each point, or as much of that as is known."""
    return joined(
        _nearest_streets(streets, np.atleast_1d(shapely.points(lon, lat))),
        districts(streets, lat, lon),
    )


def of_polygons(streets: StreetMap, polygons: np.ndarray) -> np.ndarray:
    """Each polygon's best-known landmark, else its main street, else the nearest street, else nothing.

    Where several have one name, all but the one with the best claim add another street of theirs.
    """
    tree = shapely.STRtree(polygons)
    table, lines = _named_streets(streets)
    line, polygon = tree.query(lines, "intersects")
    lengths = shapely.length(shapely.intersection(lines[line], polygons[polygon]))
    weights = table["kind"].map(_STREET_WEIGHTS).to_numpy(float)[line]
    roads = pd.DataFrame(
        {"polygon": polygon, "name": table["name"].iloc[line].array, "score": weights * lengths}
    )
    landmarks, roads = (
        claims.sort_values("score", ascending=False, kind="stable")
        for claims in (
            _landmarks(streets, tree),
            roads.groupby(["polygon", "name"], as_index=False).sum(),
        )
    )
    best = pd.concat([landmarks[landmarks["score"] >= _WELL_KNOWN], roads]).drop_duplicates(
        "polygon"
    )
    first = best.set_index("polygon")["name"]
    shared = roads["polygon"].map(first[first.duplicated()])
    second = (
        roads[shared.notna() & (shared != roads["name"])]
        .drop_duplicates("polygon")
        .set_index("polygon")["name"]
    )
    names = _nearest_streets(streets, shapely.centroid(polygons))
    names[first.index] = first
    names[second.index] += " / " + second.to_numpy(object)
    return names


def _landmarks(streets: StreetMap, tree: shapely.STRtree) -> pd.DataFrame:
    """A landmark scores its rank where its label lies, and a share of that wherever else it reaches."""
    marks = streets.labels[~streets.labels["kind"].isin(["town", "district"])]
    mark, polygon = tree.query(shapely.points(marks["lon"], marks["lat"]), "within")
    bare = marks["kind"].isin(["station", "metro"]) & ~marks["name"].str.contains(
        " |.{16}"
    )  # Named after its town.
    names = marks["name"].mask(bare, marks["name"] + " station")
    labelled = pd.DataFrame(
        {
            "polygon": polygon,
            "name": names.iloc[mark].array,
            "score": marks["rank"].iloc[mark].array,
        }
    )

    wide = (
        streets.shapes["kind"].isin(kinds.AREAS) & streets.shapes["name"].isin(marks["name"])
    ).to_numpy()
    area, polygon = tree.query(streets.geometries[wide], "intersects")
    own, other = shapely.make_valid(streets.geometries[wide])[area], tree.geometries[polygon]
    share = shapely.area(shapely.intersection(own, other)) / np.minimum(
        shapely.area(own), shapely.area(other)
    )
    names = streets.shapes["name"][wide].iloc[area]
    score = names.map(marks.groupby("name")["rank"].max()).to_numpy(float) * np.minimum(
        2 * share, 0.9
    )
    return pd.concat(
        [labelled, pd.DataFrame({"polygon": polygon, "name": names.array, "score": score})]
    )
