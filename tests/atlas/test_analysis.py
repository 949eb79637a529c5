"""annotate, predict and sites."""

import numpy as np
import pandas as pd
import pytest
import shapely

import placelore
from placelore.metrics import regression


def accuracy(table):
    return {row["model"]: row["r2"] for row in table.attrs["accuracy"]}


def test_annotate_keeps_every_row_and_cell(atlas, town, tmp_path):
    centre = town.districts["geometry"][0].centroid
    (tmp_path / "mine.csv").write_text(f"id,lat,lon,region\n007,{centre.y},{centre.x},x\nNA,,,y\nfar,46,7,z\n")
    table = atlas.annotate(tmp_path / "mine.csv", layer="districts", quiet=True)
    assert table[["id", "region"]].to_numpy().tolist() == [["007", "x"], ["NA", "y"], ["far", "z"]]
    assert table["atlas_region"].fillna("").tolist() == ["districts/old-docks", "", ""]
    assert table["Nightlife"][0] > 2 > table["Professional"][0]
    assert table["Nightlife"][1:].isna().all()


def test_predict_learns_rents_and_its_intervals_cover(atlas, town):
    table = atlas.predict(town.rents, "rent", layer="blocks", quiet=True)
    assert list(table.columns[:3]) == ["id", "actual", "predicted"]
    assert len(table) == len(town.blocks)
    assert table["predicted"].notna().all()
    assert accuracy(table)["atlas vectors"] > max(0.6, accuracy(table)["total count"])
    known = table.dropna(subset="actual")
    assert 0.7 <= known["actual"].between(known["low"], known["high"]).mean() <= 0.9


def test_predict_says_when_the_vectors_do_not_help_and_uses_covariates(atlas, town):
    noise = np.random.default_rng(0).normal(size=len(town.rents))
    targets = town.rents.assign(sales=np.exp(3 + 1.5 * noise), footfall=noise)
    alone = atlas.predict(targets, "sales", quiet=True)
    notes = " ".join(alone.attrs["notes"])
    assert "do not" in notes
    assert "log scale" in notes
    assert (alone["low"] >= 0).all()
    assert max(accuracy(atlas.predict(targets, "sales", covariates=["footfall"], quiet=True)).values()) > 0.9


def test_predict_takes_points(atlas, town):
    shops = town.places[::12][["lat", "lon"]].reset_index(drop=True)
    shops["sales"] = atlas.annotate(shops, quiet=True)["Nightlife"].mask(shops.index < 5)
    table = atlas.predict(shops, "sales", quiet=True)
    assert len(table) == len(shops)
    assert accuracy(table)["atlas vectors"] > 0.6


def test_spatial_folds_keep_neighbours_out_of_training(atlas):
    blocks = np.flatnonzero(atlas.regions["layer"] == "blocks")
    shapes, touching = atlas.view().corpus.geometries[blocks], atlas.view().corpus.neighbours[blocks][:, blocks]
    folds = regression.folds_of(
        regression.spatial_groups(shapely.get_coordinates(shapely.centroid(shapes)), 5), touching
    )
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(blocks)))
    assert not any(shapely.intersects(shapes[train, None], shapes[test]).any() for train, test in folds)


def test_the_ridge_path_equals_scikit_learn():
    from sklearn.linear_model import Ridge

    x, y = np.random.default_rng(0).normal(size=(30, 5)), np.arange(30.0)
    expected = [Ridge(alpha).fit(x, y).predict(x[:4]) for alpha in (0.1, 10)]
    np.testing.assert_allclose(regression.ridge_path(x, y, x[:4], np.array([0.1, 10])).T, expected)


def test_sites_follow_the_measure_of_success(atlas, town):
    cafes = town.places.query("category == 'Cafe'")
    success = cafes[["place_id"]].assign(sales=atlas.annotate(cafes, quiet=True)["Nightlife"].to_numpy())
    table = atlas.sites("cafe", 3, success=success, column="sales", own=cafes[:2], quiet=True)
    assert set(atlas.annotate(table[["lat", "lon"]], layer="districts", quiet=True)["region_name"]) <= {
        "Old Docks",
        "Lantern Quarter",
    }
    assert max(table.attrs["back_test"].values()) > 0.6
    assert {"competitors", "own_km"} <= set(table.columns)


def test_a_site_with_nothing_near_never_ranks(atlas):
    candidates = pd.DataFrame({"id": ["town", "field"], "lat": [45.0, 45.1], "lon": 7.0})
    assert atlas.sites("coffee shop", candidates=candidates, quiet=True)["id"].tolist() == ["town"]
    with pytest.raises(placelore.InputError, match="No place of this atlas has the category"):
        atlas.sites("zeppelin hangar")
