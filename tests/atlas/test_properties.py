"""What must not change the graph."""

from dataclasses import fields

import geopandas
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from placelore.inputs.formats import sheets


def assert_same_graph(one, other):
    for field in fields(one.model.corpus):
        ours, theirs = (getattr(atlas.model.corpus, field.name) for atlas in (one, other))
        if sparse.issparse(ours):
            assert (ours != theirs).nnz == 0, field.name
        elif field.name in ("places", "words", "slots"):
            pd.testing.assert_frame_equal(ours, theirs, obj=field.name)


@pytest.fixture(scope="module")
def plain(embed):
    return embed()


@pytest.mark.parametrize("seed", range(2))
def test_row_order(embed, town, plain, seed):
    districts, places, posts = (
        one.sample(frac=1, random_state=seed) for one in (town.districts, town.places, town.posts)
    )
    shuffled = embed(places=places, texts=posts)
    assert_same_graph(shuffled, plain)
    pd.testing.assert_frame_equal(shuffled.vectors(), plain.vectors())
    reordered = embed(regions={"districts": geopandas.GeoDataFrame(districts, crs=4326)}).vectors(
        space="shared"
    )
    pd.testing.assert_frame_equal(
        reordered.sort_index(), plain.vectors(space="shared").sort_index(), atol=1e-4
    )


def test_a_change_of_crs(embed, town, plain):
    projected = embed(
        regions={"districts": geopandas.GeoDataFrame(town.districts, crs=4326).to_crs(32632)}
    )
    assert_same_graph(projected, plain)
    np.testing.assert_allclose(projected.vectors(), plain.vectors(), atol=1e-3)


def test_shards_and_batches(embed, town, plain, monkeypatch):
    monkeypatch.setattr(sheets, "BATCH_ROWS", 700)
    assert_same_graph(embed(texts=[town.posts[at::3] for at in range(3)]), plain)


def test_times_with_a_zone(embed, town):
    posts = town.posts[~town.posts["time"].str.startswith("2025-03-30")]
    utc = pd.to_datetime(posts["time"]).dt.tz_localize("Europe/Rome").dt.tz_convert("UTC")
    assert_same_graph(embed(texts=posts.assign(time=utc)), embed(texts=posts))
