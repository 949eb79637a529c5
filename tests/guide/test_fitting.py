"""From files to a log: the account, streaming, and what the default method learns from."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from placelore.errors import InputError
from placelore.guide.data import aggregation
from placelore.guide.data.assembly import assemble
from placelore.guide.data.geography import place_graph
from placelore.guide.two_stage.examples import hide
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.visits import read_visits, visit_batches
from placelore.spatial.sphere import haversine_km, unit_vectors

VISITS = pd.DataFrame({"user_id": list("aabbc"), "place_id": ["7", "7", "8", "unlisted", "8"]})


def test_the_account_says_how_the_tables_fit_together(fit, capsys):
    places = pd.DataFrame(
        {"place_id": ["7", "8", "9"], "category": ["Bar", "Bar", "Home (private)"]}
    )
    guide = fit(
        VISITS, places, pd.DataFrame({"user_id": ["idle"], "friend_id": ["b"]}), quiet=False
    )
    said = capsys.readouterr().err
    for part in (
        "too small to tune",
        "repeat",
        "not among the places",
        "no visits",
        "private home",
        "their friends",
    ):
        assert part in said
    assert guide.history("a")["count"].tolist() == [2]
    assert guide.recommend("idle")["place_id"].tolist() == ["8", "unlisted", "7"]


def test_places_that_match_no_visit_are_refused(fit):
    with pytest.raises(InputError, match="No visited place is among the places"):
        fit(VISITS, pd.DataFrame({"place_id": ["x"], "category": "Bar"}))


def test_ids_that_lost_their_zeros_in_one_file_are_refused(fit):
    with pytest.raises(InputError, match="place '7' of the visits is '007' in the places"):
        fit(VISITS, pd.DataFrame({"place_id": ["007", "8"], "category": "Bar"}))
    visits = VISITS.assign(user_id=["01", "01", "02", "02", "10"])
    with pytest.raises(InputError, match="user '01' of the visits is '1' in the friends"):
        fit(visits, friends=pd.DataFrame({"user_id": [1], "friend_id": [10]}))


def test_a_count_column_equals_repeated_rows(fit, town):
    rows = town.visits[:2000].drop(columns="time")
    counted = rows.value_counts().reset_index()
    assert_frame_equal(
        fit(rows, method="wrmf").vectors(), fit(counted, method="wrmf").vectors(), check_exact=True
    )


@pytest.mark.parametrize("seed", range(3))
def test_streaming_keeps_each_pairs_count_first_and_last_visit(seed, monkeypatch):
    rng, pair = np.random.default_rng(seed), ["user_id", "place_id"]
    rows = pd.DataFrame({"user_id": rng.integers(0, 5, 3000), "place_id": rng.geometric(0.2, 3000)})
    rows["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 200, 3000), "D")
    rows["count"] = rng.integers(1, 4, 3000)
    rows.loc[::50, "time"] = pd.NaT
    monkeypatch.setattr(aggregation, "MOST_TIMES", 16)
    whole = aggregation.aggregated(visit_batches(rows, ReadOptions()))
    monkeypatch.setattr(aggregation, "_ROWS_HELD", 200)
    shards = [shard for _, shard in rows.groupby(rng.integers(0, 12, 3000))]
    assert_frame_equal(aggregation.aggregated(visit_batches(shards, ReadOptions())), whole)

    def summary(table):
        timed = table.assign(time=table["time"].fillna(pd.Timestamp(0)))
        return (
            timed.groupby(pair, observed=True)
            .agg({"count": "sum", "time": ["min", "max"]})
            .to_numpy()
            .tolist()
        )

    assert summary(whole) == summary(read_visits(rows, ReadOptions()))
    assert whole.groupby(pair, observed=True).size().max() == aggregation.MOST_TIMES + 1


def test_a_holdout_never_sees_what_it_must_find(town):
    data = assemble(read_visits(town.visits, ReadOptions()), town.places, town.friends)
    users = np.arange(0, 400, 2)
    holdout = hide(data, users, 0.0, TwoStageSettings(), np.random.default_rng(0))
    assert holdout.areas and not holdout.hidden.lengths()[1::2].any()
    for user in users:
        assert len(holdout.hidden[user]) and not set(holdout.hidden[user]) & set(
            holdout.data.visits[user]
        )
        untold = set(data.visits[user]) ^ {*holdout.hidden[user], *holdout.data.visits[user]}
        assert not untold or (
            untold < set(data.visits[user]) and len(holdout.data.visits[user]) <= 5
        )  # A newcomer.


def test_the_place_graph_joins_places_within_the_radius_and_stays_sparse_in_a_crowd():
    lat, lon = np.random.default_rng(0).normal([[-17], [180]], 0.004, (2, 150))
    close = haversine_km(lat[:, None], lon[:, None], lat, lon) < 0.2
    assert np.array_equal(
        place_graph(unit_vectors(lat, lon), 0.2).toarray(), close & ~np.eye(150, dtype=bool)
    )
    assert place_graph(unit_vectors(np.full(3000, 45.0), np.full(3000, 7.0)), 0.2).nnz <= 3000 * 128
