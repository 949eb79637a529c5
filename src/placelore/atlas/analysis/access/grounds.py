"""Where places are entered. A park or a campus is reached at its edge, and not at its middle.

An atlas holds each place as a point, and its street map holds the outlines. They are paired here.
"""

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from placelore import taxonomy
from placelore.atlas.view import View, per_view
from placelore.linalg import matrix_of
from placelore.spatial.sphere import KM_A_DEGREE, haversine_km, in_km
from placelore.streets import walking
from placelore.streets.model import Network, StreetMap

# For each kind of area on a street map, the kinds of place that it may be the grounds of.
_OWNERS = {
    "park": ["Park", "Garden", "Beach", "Cemetery", "Golf Course", "Stadium"],
    "wood": ["Forest", "Nature Preserve"],
    "civic": ["School", "University", "Hospital"],
    "square": ["Plaza"],
}
# A playground that is mapped as a point does not own the park round it.
_NEVER_OWNERS = ["Playground", "Dog Park", "Picnic Area"]
_BESIDE_M = 20  # Grounds are entered from any way that comes this near, as a street's middle does.


def entrances(view: View, streets: StreetMap, places: np.ndarray) -> sparse.csr_array:
    """Return the places in these rows × the network's nodes: the metres to each entrance."""
    paths = streets.network
    chosen = view.corpus.places[["lat", "lon"]].iloc[places]
    doors = walking.entrances(paths, chosen["lat"], chosen["lon"])
    if not _may_own(view)[places].any():
        return doors
    gates = _gates(paths, _grounds(view)[places])
    has_no_gate = np.diff(gates.indptr) == 0
    return sparse.csr_array(gates + sparse.diags_array(has_no_gate.astype(float)) @ doors)


@per_view
def _may_own(view: View) -> np.ndarray:
    """Return places × the kinds of area in ``_OWNERS``: which could be the place's grounds."""
    labels, place_labels = view.corpus.place_categories
    kinds = [view.corpus.classification[label].kind for label in labels]
    label_owns = np.zeros((len(labels), len(_OWNERS)), np.float32)
    for column, owners in enumerate(_OWNERS.values()):
        label_owns[taxonomy.varieties(owners, kinds), column] = 1
    label_owns[taxonomy.varieties(_NEVER_OWNERS, kinds)] = 0
    return place_labels @ label_owns > 0


@per_view
def _grounds(view: View) -> np.ndarray:
    """Return each place's outline, or None.

    A place that was read from an outline stands at its middle. So of the areas that hold it, it
    takes the one whose middle is nearest, unless another place is nearer to that.
    """
    streets = view.corpus.streets
    assert streets is not None
    may_own = _may_own(view)
    owners = np.flatnonzero(may_own.any(axis=1))
    lat = view.corpus.places["lat"].to_numpy()[owners]
    lon = view.corpus.places["lon"].to_numpy()[owners]
    shapes = streets.shapes[streets.shapes["kind"].isin(list(_OWNERS))]
    areas = shapely.from_wkb(shapes["wkb"].to_numpy(object))
    area, owner = shapely.STRtree(shapely.points(lon, lat)).query(areas, "contains")

    middles = shapely.point_on_surface(areas[area])
    km = haversine_km(lat[owner], lon[owner], shapely.get_y(middles), shapely.get_x(middles))
    pairs = pd.DataFrame({"place": owners[owner], "area": area, "km": km})
    kind_of_area = pd.Index(list(_OWNERS)).get_indexer(shapes["kind"])
    pairs = pairs[may_own[owners[owner], kind_of_area[area]]].sort_values("km", kind="stable")
    pairs = pairs.drop_duplicates("place").drop_duplicates("area")

    outlines = np.full(len(may_own), None, object)
    outlines[pairs["place"]] = areas[pairs["area"]]
    return outlines


def _gates(paths: Network, outlines: np.ndarray) -> sparse.csr_array:
    """Return outlines × nodes: the metres from each node that lies in an outline or beside it."""
    rows = np.flatnonzero(~shapely.is_missing(outlines))
    west, south, east, north = shapely.bounds(outlines[rows]).T
    middles = in_km((south + north) / 2, (west + east) / 2)
    radii_km = haversine_km(south, west, north, east) / 2 + _BESIDE_M / 1000
    nearby = paths.tree.query_ball_point(middles, radii_km)
    owner = np.repeat(rows, [len(nodes) for nodes in nearby])
    nodes = np.concatenate([np.empty(0), *nearby]).astype(np.int64)

    # Most of those nodes are not near, which a box shows at less cost than an outline.
    margin = _BESIDE_M / 1000 / KM_A_DEGREE / np.cos(np.radians(paths.lat[nodes]))
    positions = np.column_stack([paths.lon[nodes], paths.lat[nodes]])
    lowest, highest = np.hsplit(shapely.bounds(outlines)[owner], 2)
    outside_box = np.maximum(lowest - positions, positions - highest).max(axis=1)
    owner = owner[outside_box <= margin]
    nodes = nodes[outside_box <= margin]

    lat = paths.lat[nodes]
    lon = paths.lon[nodes]
    gaps = shapely.shortest_line(outlines[owner], shapely.points(lon, lat))
    edge_lon, edge_lat = shapely.get_coordinates(gaps)[::2].T
    metres = 1000 * haversine_km(lat, lon, edge_lat, edge_lon)
    is_near = metres <= _BESIDE_M
    lengths = np.maximum(metres[is_near], walking.LEAST_M)
    return matrix_of(owner[is_near], nodes[is_near], lengths, (len(outlines), len(paths.lat)))
