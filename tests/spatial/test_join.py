import numpy as np
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from placelore import runtime
from placelore.spatial.join import points_in
from placelore.spatial.shapes import circle

TILES = np.array([shapely.box(x, y, x + 1, y + 1) for x in range(3) for y in range(3)])


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 2**32), st.integers(0, 3000))
def test_agrees_with_testing_every_pair(seed, count):
    rng = np.random.default_rng(seed)
    lat, lon = rng.uniform(-1, 1, (2, count))
    lat[::50] = np.nan
    discs = shapely.buffer(shapely.points(rng.uniform(-1, 1, (40, 2))), rng.uniform(0.01, 0.8, 40))
    shapes = shapely.difference(discs, shapely.box(-0.1, -0.005, 0.3, 0.005))
    with runtime.job(2):
        found = points_in(lat, lon, shapes, rng.integers(3, size=40))
    assert found.dtype == np.float32
    assert not shapely.is_prepared(shapes).any()
    assert (found.toarray() == shapely.contains_xy(shapes, lon[:, None], lat[:, None])).all()


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.permutations(range(9)))
def test_a_point_on_a_border_goes_to_one_region_of_each_layer(order):
    lat, lon = np.mgrid[0:3.5:0.5, 0:3.5:0.5].reshape(2, -1)
    found = points_in(
        lat, lon, [*TILES[order], shapely.box(0, 0, 3, 3)], ["tiles"] * 9 + ["city"]
    ).toarray()
    assert (found.sum(axis=1) == 2).all()
    assert (found[:, :9] == points_in(lat, lon, TILES, ["tiles"] * 9).toarray()[:, order]).all()


def test_many_points_at_one_spot():
    found = points_in(np.ones(10_000), np.ones(10_000), TILES, ["tiles"] * 9)
    assert found.sum(axis=0).tolist() == [[10_000] + [0] * 8]


def test_antimeridian_and_pole():
    shapes = [circle(-17, 180, 5000), circle(89.99, 0, 5000)]
    found = points_in([-17, -17, -17, 89.99, 90], [179.99, -179.99, 0, 170, 0], shapes, ["a", "a"])
    assert found.toarray().tolist() == [[1, 0], [1, 0], [0, 0], [0, 1], [0, 1]]


def test_no_regions():
    assert points_in([1], [2], [], []).shape == (1, 0)
