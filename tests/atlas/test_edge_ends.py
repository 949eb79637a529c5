"""What the ids at each end of an edge table are taken for."""

import geopandas as gpd
import pandas as pd
import pytest
import shapely

import placelore
from placelore.atlas.corpus.edges import read_extra_edges
from placelore.atlas.corpus.inputs import Inputs
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions


@pytest.fixture(scope="module")
def corpus():
    """Regions 1, 2, 3 and soho, with places 0 to 39 in them."""
    squares = [shapely.box(7 + i / 100, 45, 7 + (i + 1) / 100, 45.01) for i in range(4)]
    regions = gpd.GeoDataFrame({"id": ["1", "2", "3", "soho"]}, geometry=squares, crs=4326)
    places = pd.DataFrame({"place_id": range(40), "lat": 45.005, "name": "Soho jazz club"})
    places = places.assign(lon=7.0005 + places["place_id"] / 1000, category="Bar")
    return placelore.embed(regions=regions, places=places, method="counts", quiet=True).model.corpus


def edges(corpus, table, **columns):
    options = ReadOptions(columns={f"edges.{role}": name for role, name in columns.items()})
    (found,) = read_extra_edges(corpus, Inputs(edges=pd.DataFrame(table)), options)
    return found


@pytest.mark.parametrize(
    ("targets", "kind"),
    [
        (["regions/1", "regions/2"], "region"),
        ([5, 6], "place"),
        (["soho"], "region"),
        (["jazz"], "word"),
    ],
)
def test_ids_that_fit_one_kind(corpus, targets, kind):
    assert edges(corpus, {"source": "line-a", "target": targets}).target == kind


@pytest.mark.parametrize(
    ("targets", "other"),
    [
        ([1, 2, 3], "region"),
        ([1, 2, 3, 4], "region"),
        ([5, 600, 700], "other"),
        ([5, 6, 700], "other"),
    ],
)
def test_ids_that_fit_two_kinds_or_one_in_part(corpus, targets, other):
    table = {"source": "line-a", "target": targets}
    with pytest.raises(InputError, match=rf"could be .*--map edges\.target_{other}=COLUMN"):
        edges(corpus, table)
    assert edges(corpus, table, target_place="target").target == "place"


def test_numbered_users_are_no_places_and_three_must_have_come(corpus):
    found = edges(corpus, {"user_id": [5, 6, 7, 5], "place_id": [1, 1, 1, 2]})
    assert found.source.endswith("user")
    assert corpus.places["place_id"][found.matrix.nonzero()[1]].tolist() == ["1"] * 3
