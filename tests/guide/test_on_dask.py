"""Two workers on loopback give the local results, also when one of them dies."""

import os
import signal

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import placelore
from placelore import cluster
from placelore.guide.two_stage.method import TwoStage

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def workers():
    with cluster.local_cluster(2) as started:
        yield started


def test_an_evaluation_equals_the_local_one(workers, town):
    visits = town.visits[:2000]
    local, spread = (
        placelore.evaluate_guide(
            visits, methods="wrmf,bpr,popular", dim=8, quiet=True, dask=dask
        ).tables
        for dask in (None, workers.scheduler_address)
    )
    for name, table in local.items():
        assert_frame_equal(spread[name], table, check_exact=True)


def test_recommendations_equal_the_local_ones_though_a_worker_is_killed(
    workers, guide, monkeypatch
):
    monkeypatch.setattr(TwoStage, "batch", 20)
    batches = guide.batches(all_users=True, dask=workers.scheduler_address)
    first = next(batches)
    with distributed.Client(workers, set_as_default=False) as client:
        holding = max((held := client.has_what()), key=lambda worker: len(held[worker]))
        os.kill(
            client.run(os.getpid)[holding], signal.SIGTERM if os.name == "nt" else signal.SIGKILL
        )
    spread = pd.concat([first, *batches], ignore_index=True)
    assert_frame_equal(spread, guide.recommend(all_users=True), check_exact=True)
