"""Distances and catchments on foot."""

import numpy as np
import pytest
import shapely
from extracts import at
from scipy.sparse import csgraph

from placelore.streets import walking

UNIT_M = 111.195


def test_a_walk_goes_by_the_bridge_and_not_by_a_motorway_or_a_private_path(port):
    lat, lon = np.transpose([at(8, 3), at(9, 3), at(5, 5), at(90, 90)])
    metres = walking.distances(port, lat[[0, 3]], lon[[0, 3]], lat, lon, 2000).toarray()
    assert (
        metres[0] == pytest.approx([1, 15 * UNIT_M, 5 * UNIT_M, 0], abs=1) and not metres[1].any()
    )
    assert walking.distances(port, lat[:1], lon[:1], lat, lon, 1000).nnz == 2
    assert walking.covers(port, lat, lon).tolist() == [True, True, True, False]


def test_searching_by_tiles_agrees_with_one_whole_search(port):
    paths, nodes = (
        port.network,
        np.random.default_rng(0).choice(len(port.network.lat), 60, replace=False),
    )
    whole = csgraph.dijkstra(paths.metres, directed=False, indices=nodes)[:, nodes]
    points = paths.lat[nodes], paths.lon[nodes]
    found = walking.distances(port, *points, *points, 600).toarray()
    assert found == pytest.approx(np.where(whole <= 600, np.maximum(whole, 1), 0), abs=0.01)


def test_a_catchment_stops_at_the_river(port):
    catchment, none = walking.catchments(port, *np.transpose([at(8, 3), at(90, 90)]), 400)
    inside = [
        shapely.contains_xy(catchment, *at(*point)[::-1])
        for point in [(8, 3), (6, 4), (9, 3), (4, 6)]
    ]
    assert inside == [True, True, False, False] and none is None
