"""GeoJSON, of which GDAL drops what it cannot read."""

import json

import pytest
import shapely

from placelore.errors import InputError
from placelore.inputs.formats import mapfiles
from placelore.inputs.tables.regions import read_regions


def square(x):
    return [[[x, 0], [x + 1, 0], [x + 1, 1], [x, 1], [x, 0]]]


def feature(coordinates, kind="Polygon", /, **properties):
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": kind, "coordinates": coordinates},
    }


def collection(features, **style):
    return json.dumps({"type": "FeatureCollection", "features": features}, **style)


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
def test_nothing_is_dropped_without_a_word(write, options, broken):
    with pytest.raises(InputError, match=r"a\.geojson, feature 2.* not GeoJSON"):
        read_regions(
            write(collection([feature(square(0)), broken, feature(square(7))]), "a.geojson"),
            options,
        )


def test_the_limit(write, options, monkeypatch):
    path = write(collection([feature(square(0))]), "a.geojson")
    assert read_regions(path, options)["geometry"][0].equals(shapely.box(0, 0, 1, 1))
    monkeypatch.setattr(mapfiles, "MAX_GEOJSON_BYTES", 50)
    with pytest.raises(InputError, match="the limit for GeoJSON"):
        read_regions(path, options)
