"""GeoJSON, whose polygons we parse ourselves, and of which GDAL drops what it cannot read."""

import json

import pyogrio
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from placelore.errors import InputError
from placelore.inputs.formats import geojson, mapfiles
from placelore.inputs.tables.regions import read_regions

number = st.integers(-80, 80) | st.floats(-80, 80, allow_subnormal=False).map(lambda x: x + 0.0)
ring = st.lists(st.tuples(number, number), min_size=2, max_size=5).map(lambda points: [*points, points[0]])
polygon = st.lists(ring, min_size=1, max_size=3)
geometry = st.one_of(
    polygon.map(lambda rings: {"type": "Polygon", "coordinates": rings}),
    st.lists(polygon, min_size=1, max_size=3).map(lambda parts: {"coordinates": parts, "type": "MultiPolygon"}),
)


def square(x):
    return [[[x, 0], [x + 1, 0], [x + 1, 1], [x, 1], [x, 0]]]


def feature(coordinates, kind="Polygon", /, **properties):
    return {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": coordinates}}


def collection(features, **style):
    return json.dumps({"type": "FeatureCollection", "features": features}, **style)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(geometry, st.lists(geometry | st.none(), max_size=4), st.sampled_from([None, 1, "\t"]))
def test_polygons_are_those_that_gdal_reads(first, more, indent):
    features = [{"type": "Feature", "geometry": shape, "properties": {"a": "]}"}} for shape in [first, *more]]
    raw = collection(features, indent=indent).encode()
    parted = geojson.parted(raw)
    restored = parted.restored(pyogrio.read_arrow(parted.document)[1][-1])
    assert restored.to_pylist() == pyogrio.read_arrow(raw)[1][-1].to_pylist()


@pytest.mark.parametrize(
    "other",
    [
        feature(square(5), coordinates=square(9)),
        feature(square(5), coordinates=[1, 2]),
        feature(square(5), note='"coordinates": [[[1,2],[3,4],[5,6],[1,2]]]'),
        feature(square(5), "MultiLineString"),
        feature([[[*point, 3] for point in square(5)[0]]]),
        feature([]),
    ],
)
def test_what_only_looks_like_a_plain_polygon(write, other):
    path = write(collection([feature(square(0)), other]), "a.geojson")
    ((_, sheet),) = mapfiles.layers(path, polygons=True)
    ((_, columns),) = sheet.batches(range(len(sheet.header)))
    assert [cells.to_pylist() for cells in columns] == [cells.to_pylist() for cells in pyogrio.read_arrow(path)[1]]


@pytest.mark.parametrize(
    "broken",
    [
        {**feature(square(2)), "type": "feature"},
        {"properties": {}, "geometry": feature(square(2))["geometry"]},
        feature([[[str(x), str(y)] for x, y in square(2)[0]]]),
        feature([square(2), [[[None, 0], *square(4)[0][1:]]]], "MultiPolygon"),
        feature([square(2)]),
        feature(square(2), "MultiPolygon"),
        feature(square(2), "Poligon"),
    ],
)
def test_nothing_is_dropped_without_a_word(write, reading, broken):
    with pytest.raises(InputError, match=r"a\.geojson, feature 2.* not GeoJSON"):
        read_regions(write(collection([feature(square(0)), broken, feature(square(7))]), "a.geojson"), reading)


def test_new_york_takes_the_quick_way(shared_data):
    raw = (shared_data / "nyc/regions/police_precincts.geojson").read_bytes()
    assert geojson.parted(raw).polygons == pyogrio.read_arrow(raw)[1][-1].to_pylist()


def test_the_limit(write, reading, monkeypatch):
    path = write(collection([feature(square(0))]), "a.geojson")
    assert read_regions(path, reading)["geometry"][0].equals(shapely.box(0, 0, 1, 1))
    monkeypatch.setattr(geojson, "MAX_BYTES", 50)
    with pytest.raises(InputError, match="the limit for GeoJSON"):
        read_regions(path, reading)
