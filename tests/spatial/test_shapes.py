import numpy as np
import pyproj
import pytest
import shapely

from placelore.errors import InputError
from placelore.spatial import shapes, sphere

GLOBE = pyproj.Geod(a=sphere.EARTH_RADIUS_KM * 1000, f=0)


def test_distances_agree_with_proj():
    lat1, lon1, lat2, lon2 = np.random.default_rng(0).uniform(-1, 1, (4, 100)) * [
        [90],
        [180],
        [90],
        [180],
    ]
    assert sphere.haversine_km(lat1, lon1, lat2, lon2) == pytest.approx(
        GLOBE.inv(lon1, lat1, lon2, lat2)[2] / 1000
    )


def test_centre_across_the_antimeridian():
    assert sphere.centre([0, 0, np.nan], [178, -176, 0]) == pytest.approx((0, -179))


@pytest.mark.parametrize(
    ("lat", "lon", "message"), [(140.7, 35, "swapped"), (1, 181, "longitude"), (np.nan, 1, "nan")]
)
def test_points_off_the_globe(lat, lon, message):
    with pytest.raises(InputError, match=message):
        sphere.check_coordinate(lat, lon)


@pytest.mark.parametrize(
    ("lat", "lon"), [(0, 0), (60, 25), (-17, 179.999), (-17, -180), (90, 0), (-89.999, 40)]
)
def test_circles(lat, lon):
    disc = shapes.circle(lat, lon, 500)
    assert disc.is_valid
    assert np.abs(disc.bounds).max() <= 180
    assert shapes.area_km2([disc]) == pytest.approx(np.pi / 4, rel=0.005)
    assert sphere.haversine_km(lat, lon, *shapes.centres([disc])) < (
        0.005 if abs(lat) < 89 else 0.2
    )


@pytest.mark.parametrize("radius", [0, -1, np.nan, 1e9])
def test_impossible_radius(radius):
    with pytest.raises(InputError, match="radius"):
        shapes.circle(0, 0, radius)


def test_area_agrees_with_proj():
    triangle = shapely.Polygon([(25, 60), (25.1, 60), (25, 60.1)])
    assert shapes.area_km2([triangle]) == pytest.approx(
        GLOBE.geometry_area_perimeter(triangle)[0] / 1e6, rel=2e-3
    )


def test_a_hole_across_the_antimeridian():
    shell, hole = (
        [(178, 0), (-178, 0), (-178, 3), (178, 3)],
        [(-179, 1), (179, 1), (179, 2), (-179, 2)],
    )
    (split,) = shapes.mended([shapely.Polygon(shell, [hole])])
    assert split.area == 10
    assert shapes.mended([split])[0].equals(split)
