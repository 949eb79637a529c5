"""predict: its answers, and that what it states holds for the rows that it fills in."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import placelore
from placelore.atlas.analysis import jobs
from placelore.atlas.analysis.targets import one_position_a_door


def accuracy(table, measure="r2"):
    return {row["model"]: row[measure] for row in table.attrs["accuracy"]}


def assert_it_holds(table, truth):
    """The stated error and the intervals, on those of the rows filled in that ``truth`` has."""
    rows = table[table["actual"].isna()].merge(truth, on="id")
    assert len(rows) > 20
    assert (
        0.6
        < (rows["predicted"] - rows["rent"]).abs().mean() / accuracy(table, "mae")["atlas vectors"]
        < 1.5
    )
    assert rows["rent"].between(rows["low"], rows["high"]).mean() > 0.6


def test_predict_learns_rents_and_names_what_mattered(atlas, town):
    table = atlas.predict(town.rents, "rent", layer="blocks", quiet=True)
    assert list(table.columns[:5]) == ["id", "actual", "predicted", "low", "high"]
    assert len(table) == len(town.blocks)
    assert table["predicted"].notna().all()
    assert accuracy(table)["atlas vectors"] > max(0.7, accuracy(table)["kriging"] + 0.1)
    known = table.dropna(subset="actual")
    assert 0.7 <= known["actual"].between(known["low"], known["high"]).mean() <= 0.9
    first_two = {(row["feature"], row["effect"]) for row in table.attrs["features"][:2]}
    assert first_two == {("Nightlife share", "higher"), ("Professional share", "higher")}


def test_predict_says_when_the_vectors_do_not_help_and_uses_covariates(atlas, town):
    noise = np.random.default_rng(0).normal(size=len(town.rents))
    targets = town.rents.assign(sales=np.exp(3 + 1.5 * noise), footfall=noise)
    alone = atlas.predict(targets, "sales", quiet=True)
    notes = " ".join(alone.attrs["notes"])
    assert "do not" in notes
    assert "log scale" in notes
    assert (alone["low"] >= 0).all()
    assert max(accuracy(alone).values()) < 0.1
    assert alone.attrs["features"] == []
    assert alone["extrapolated"][alone["id"].str.startswith("districts/")].all()
    targets.loc[::4, "sales"] = np.nan
    helped = atlas.predict(targets, "sales", covariates=["footfall"], layer="blocks", quiet=True)
    assert helped.attrs["features"][0]["feature"] == "footfall"
    rows = helped[helped["actual"].isna()].merge(targets)
    np.testing.assert_allclose(np.log(rows["predicted"]), 3 + 1.5 * rows["footfall"], atol=0.2)


def test_a_covariate_that_the_rows_to_fill_in_lack_does_not_flatter_the_accuracy(atlas, town):
    targets = town.rents.assign(
        last_year=town.rents["rent"] + np.random.default_rng(0).normal(0, 10, len(town.rents))
    )
    targets = targets.astype({"rent": float}).reset_index(drop=True)
    targets.loc[::3, ["rent", "last_year"]] = np.nan
    table = atlas.predict(targets, "rent", covariates=["last_year"], quiet=True)
    assert_it_holds(table, town.rents)
    assert "without last_year" in " ".join(table.attrs["notes"])


@pytest.mark.parametrize("name", ["rent", "last_year"])
def test_nor_does_an_attribute_of_the_atlas(town, town_dir, name):
    given = town.rents[np.arange(len(town.rents)) % 3 > 0]
    attributes = given.rename(columns={"rent": name})
    atlas = placelore.embed(
        town_dir / "blocks.geojson", town.places, attributes=attributes, samples=0, quiet=True
    )
    table = atlas.predict(given, "rent", quiet=True)
    assert_it_holds(table, town.rents)
    assert name not in [row["feature"] for row in table.attrs["features"]]


def test_an_attribute_that_every_row_has_is_used(mapped, town):
    targets = town.population.assign(tax=town.population["income"] / 5)[::2]
    table = mapped.predict(targets, "tax", quiet=True)
    assert accuracy(table)["atlas vectors"] > 0.95
    assert table.attrs["features"][0]["feature"] == "income"


@pytest.fixture(scope="module")
def blocks(atlas, town):
    """Every block, with its position and its rent, if it has one."""
    return atlas.regions.query("layer == 'blocks'")[["id", "lon"]].merge(town.rents, how="left")


def test_a_part_of_town_without_values_is_marked_and_gets_no_accuracy(atlas, blocks):
    east = blocks["lon"] > blocks["lon"].quantile(0.6)
    given = blocks.assign(rent=blocks["rent"].interpolate().bfill())[~east]
    table = atlas.predict(given[["id", "rent"]], "rent", layer="blocks", quiet=True)
    assert table["extrapolated"].tolist() == east.tolist()
    assert pd.DataFrame(table.attrs["accuracy"]).drop(columns="model").isna().all(axis=None)
    notes = " ".join(table.attrs["notes"])
    assert "no accuracy is stated" in notes
    assert "R²" not in notes
    rows = table[east.to_numpy()].merge(blocks.dropna(), on="id")
    assert rows["rent"].between(rows["low"], rows["high"]).mean() > 0.7


def test_the_accuracy_is_for_the_rows_that_are_not_marked(atlas, blocks):
    """So it is the same whether or not the marked rows are asked for."""
    shops = atlas.regions[["id", "lat"]].merge(blocks).drop(columns="id")
    east = shops["lon"] > shops["lon"].quantile(0.6)
    shops["rent"] = shops["rent"].mask(east)
    whole = atlas.predict(shops, "rent", quiet=True)
    marked = whole["extrapolated"]
    assert marked[east].all()
    assert 0 < marked.sum() < whole["actual"].isna().sum()
    assert f"{marked.sum()} are marked" in whole.attrs["notes"][0]
    rest = atlas.predict(shops[~marked], "rent", quiet=True)
    assert accuracy(whole, "mae") == pytest.approx(accuracy(rest, "mae"), rel=0.01)


def test_a_value_that_is_nearly_always_0_has_no_lower_bound_of_r2(atlas, town):
    values = town.rents[:20].assign(rent=[0.4, 1.5] + [0] * 18)
    table = atlas.predict(values, "rent", layer="blocks", quiet=True)
    figures = pd.DataFrame(table.attrs["accuracy"])
    assert figures["r2_low"].isna().all()
    assert figures[["r2", "r2_high"]].abs().max(axis=None) < 10


@pytest.mark.parametrize("ids", ["row", "shop, geocoded anew each month", "row, geocoded anew"])
def test_a_shops_months_do_not_vouch_for_each_other(atlas, town, ids):
    """Sales are pure chance, so nothing tells those of the last shops, which are unknown."""
    random = np.random.default_rng(0)
    shops = town.places[::90][["lat", "lon"]].reset_index(drop=True)
    shops = shops.assign(id="s" + shops.index.astype(str), sales=random.normal(100, 20, len(shops)))
    months = pd.concat([shops[:-4]] * 3 + [shops[-4:].assign(sales=np.nan)], ignore_index=True)
    if ids.startswith("row"):
        months["id"] = months.index
    if "geocoded" in ids:
        months["lat"] += random.uniform(0, 1e-4, len(months))
    table = atlas.predict(months, "sales", quiet=True)
    assert len(table) == len(months)
    assert max(accuracy(table).values()) < 0.3
    assert table.attrs["features"] == []
    assert f"lie at {len(shops) - 4} positions" in " ".join(table.attrs["notes"])


def test_readings_along_a_track_keep_their_positions():
    track = pd.DataFrame({"lat": 45 + np.arange(100) * 1e-4, "lon": 7.0, "value": 1.0})
    pd.testing.assert_frame_equal(one_position_a_door(track), track)


def test_six_shops_do_not_pass_for_thirty(atlas, town):
    months = pd.concat([town.places[:6][["lat", "lon"]]] * 5).assign(sales=range(30))
    with pytest.raises(placelore.InputError, match="has 30, but at only 6 positions"):
        atlas.predict(months, "sales")


def test_bare_ids_are_regions_if_their_positions_agree(atlas, town):
    targets = town.rents[:30].merge(atlas.regions[["id", "lat", "lon"]])
    targets["id"] = targets["id"].str.removeprefix("blocks/")
    assert len(atlas.predict(targets, "rent", quiet=True)) == len(atlas.regions)
    assert len(atlas.predict(targets, "rent", layer="blocks", quiet=True)) == len(town.blocks)
    shops = targets.assign(id=targets["id"].to_numpy()[::-1])
    assert atlas.predict(shops, "rent", quiet=True)["id"].tolist() == shops["id"].tolist()
    with pytest.raises(placelore.InputError, match="These targets are points"):
        atlas.predict(shops, "rent", layer="blocks")


def test_predict_takes_points(atlas, town):
    shops = town.places[::16][["lat", "lon"]].reset_index(drop=True)
    shops["sales"] = atlas.annotate(shops, quiet=True)["Nightlife"].mask(shops.index % 5 == 0)
    table = atlas.predict(shops, "sales", quiet=True)
    assert len(table) == len(shops)
    assert accuracy(table)["atlas vectors"] > 0.6


def test_no_two_threads_touch_the_warning_filters_at_once(atlas, town, monkeypatch):
    """Whatever swaps the filters does so on the thread whose turn it is."""
    out_of_turn, enter, before = [], warnings.catch_warnings.__enter__, list(warnings.filters)

    def watched(self):
        out_of_turn.extend([] if jobs._TURN._is_owned() else [threading.current_thread()])
        return enter(self)

    targets = town.rents[:20]
    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr(warnings.catch_warnings, "__enter__", watched)
        one, other = pool.map(lambda _: atlas.predict(targets, "rent", quiet=True), range(2))
    assert out_of_turn == []
    assert warnings.filters == before
    pd.testing.assert_frame_equal(one, other)


@pytest.mark.parametrize(
    ("file", "column", "known"),
    [
        ("census-sentinel/acs.csv", "B19013_001E", 20),
        ("census-sentinel/acs.json", "B19013_001M", 18),
        ("census-table/ACSDT5Y2022.B19013-Data.csv", "B19013_001E", 22),
    ],
)
def test_census_codes_are_unknown_values(shared_data, file, column, known):
    cases = shared_data.parent / "cases"
    if not cases.is_dir():
        pytest.skip("the sample downloads are absent")
    atlas = placelore.embed(
        cases / "common/tracts.geojson", cases / "common/places.csv", samples=0, quiet=True
    )
    table = atlas.predict(cases / file, column, quiet=True)
    assert table["actual"].notna().sum() == known
    assert (table["predicted"] > 0).all()
    assert f"{24 - known} are unknown" in table.attrs["notes"][0]
