"""One input of a run with its latitude and longitude swapped."""

import numpy as np
import pandas as pd
import pytest

from placelore.errors import InputError
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.regions import read_regions
from placelore.inputs.tables.texts import read_texts


def city(lat, lon, spread=0.05):
    north, east = np.random.default_rng(0).normal(0, spread, (2, 50))
    return pd.DataFrame({"lat": lat + north, "lon": lon + east, "text": "a"})


def test_swapped_texts_beside_places(options):
    read_places(city(45, 7), options)
    with pytest.raises(
        InputError, match=r"the texts DataFrame lies round lat,lon 7\.0.*the places.*swapped"
    ):
        list(read_texts(city(7, 45), options))


def test_one_swapped_file_among_several(write, options):
    files = [
        write(city(*at).to_csv(), name)
        for name, at in (("a.csv", (40.7, -74)), ("b.csv", (-74, 40.7)))
    ]
    with pytest.raises(InputError, match=r"b\.csv.*a\.csv.*swapped"):
        list(read_texts(files, options))


def test_a_swapped_layer(options):
    right, wrong = (city(*at).head(1).assign(radius_m=500) for at in ((45, 7), (7.006, 44.987)))
    with pytest.raises(InputError, match=r"'b'.*'a'.*swapped"):
        read_regions({"a": right.assign(radius_m=5000), "b": wrong}, options)


@pytest.mark.parametrize(
    ("one", "other"),
    [((30.04, 31.24), (31.2, 30.0)), ((45, 7), (60, 25)), ((45, 7), (20, 30, 20))],
    ids=["Cairo and Alexandria", "two cities", "a city and the world"],
)
def test_inputs_may_lie_apart(options, one, other):
    assert (
        len(read_places(city(*one), options)) == len(next(read_texts(city(*other), options))) == 50
    )
