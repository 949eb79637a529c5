import h3.api.basic_int as h3
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from placelore import runtime
from placelore.spatial.adjacency import between, neighbours, overlap_shares
from placelore.spatial.grid import cell_polygons
from placelore.spatial.shapes import circle
from placelore.spatial.sphere import haversine_km


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    st.integers(0, 2**32), st.sampled_from([(0, 0), (40.7, -74), (78, 15), (-17, 180), (-89.5, 0)])
)
def test_circles_are_neighbours_when_their_gap_is_under_30_m(seed, middle):
    rng = np.random.default_rng(seed)
    lat = middle[0] + rng.uniform(-0.004, 0.004, 25)
    lon = (
        middle[1] + rng.uniform(-0.004, 0.004, 25) / np.cos(np.radians(middle[0])) + 180
    ) % 360 - 180
    radius = rng.uniform(10, 150, 25)
    shapes = list(map(circle, lat, lon, radius))
    gap = 1000 * haversine_km(lat, lon, lat[:, None], lon[:, None]) - radius - radius[:, None]
    clear = np.abs(gap - 30) > 1
    assert (neighbours(shapes).toarray() == (gap < 30) & ~np.eye(25, dtype=bool))[clear].all()
    assert (between(shapes[:9], shapes).toarray() == (gap[:9] < 30))[clear[:9]].all()


def test_slivers_islands_and_holes():
    ring = shapely.box(0, 0, 1, 1) - shapely.box(0.2, 0.2, 0.8, 0.8)
    shapes = [
        ring,
        shapely.box(1.0001, 0, 2, 1),
        shapely.box(0.4, 0.4, 0.6, 0.6),
        shapely.box(0.05, 0.05, 0.1, 0.1),
    ]
    assert neighbours(shapes).toarray().tolist() == [
        [0, 1, 0, 1],
        [1, 0, 0, 0],
        [0, 0, 0, 0],
        [1, 0, 0, 0],
    ]


def test_neighbours_across_the_antimeridian():
    assert neighbours([shapely.box(179, 0, 180, 1), shapely.box(-180, 0, -179, 1)]).nnz == 2


def test_nothing_to_compare():
    box = shapely.box(0, 0, 1, 1)
    assert (neighbours([box]).nnz, neighbours([]).shape, between([box], []).shape) == (
        0,
        (0, 0),
        (1, 0),
    )
    assert overlap_shares([box], []).shape == (1, 0)


def test_overlap_shares():
    a = [shapely.box(0, 0, 4, 1), shapely.box(0.2, 0.2, 0.4, 0.4)]
    b = [shapely.box(0, 0, 1, 1), shapely.box(1, -1, 9, 9), shapely.box(4, 0, 5, 1)]
    shares = overlap_shares(a, b)
    assert shares.toarray() == pytest.approx(np.array([[0.25, 0.75, 0], [1, 0, 0]]))
    assert shares.nnz == 3


@pytest.mark.parametrize("threads", [1, 2])
def test_the_neighbours_of_grid_cells_are_those_of_h3(threads):
    cells = sorted(h3.grid_disk(h3.latlng_to_cell(-17, 180, 9), 6))
    with runtime.job(threads):
        found = neighbours(cell_polygons(cells)).toarray()
    assert found.tolist() == [
        [a != b and h3.are_neighbor_cells(a, b) for a in cells] for b in cells
    ]
