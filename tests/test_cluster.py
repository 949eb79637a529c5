"""Dask workers on loopback give what this process gives."""

import os
import signal

import pandas as pd
import pytest

import placelore
from placelore import cluster

pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def workers():
    with cluster.local_cluster(2) as started:
        yield started


def test_everything_is_on_loopback(workers):
    assert workers.scheduler_address.startswith("tcp://127.0.0.1:")
    assert all(address.startswith("tcp://127.0.0.1:") for address in workers.scheduler.workers)


def test_counts_equal_the_local_ones_though_a_worker_is_killed(
    workers, town, town_dir, tmp_path, monkeypatch
):
    shards = [tmp_path / f"posts-{at}.csv" for at in range(12)]
    for at, shard in enumerate(shards):
        town.posts[at::12].to_csv(shard, index=False)
    inputs, spread, killed = (
        (town_dir / "blocks.geojson", town_dir / "places.csv", shards),
        cluster._on_cluster,
        [],
    )

    def with_a_kill(client, *arguments):
        for result in spread(client, *arguments):
            if not killed:
                killed.append(next(iter(client.run(os.getpid).values())))
                os.kill(killed[0], signal.SIGKILL)
            yield result

    monkeypatch.setattr(cluster, "_on_cluster", with_a_kill)
    placelore.embed(*inputs, quiet=True).save(tmp_path / "here.atlas")
    placelore.embed(*inputs, quiet=True, dask=workers.scheduler_address).save(
        tmp_path / "there.atlas"
    )
    assert killed
    assert (tmp_path / "here.atlas").read_bytes() == (tmp_path / "there.atlas").read_bytes()


def test_tiles_are_the_same_on_workers(workers, atlas, town, tmp_path, monkeypatch):
    monkeypatch.setattr("placelore.atlas.tiling.tiles.MAX_ROWS", len(town.places) // 2)
    places = town.places.assign(lon=9 + (town.places["lon"] - 7) * 100)
    for name, dask in (("here", None), ("there", workers.scheduler_address)):
        assert len(atlas.apply(places, output=tmp_path / name, dask=dask, quiet=True)) > 1
    assert pd.read_parquet(tmp_path / "here").equals(pd.read_parquet(tmp_path / "there"))


def test_an_evaluation_is_the_same_on_workers(workers, town, town_dir):
    def summary(dask):
        inputs = town_dir / "districts.geojson", town.places[::4]
        return placelore.evaluate_atlas(
            *inputs, label="top_category", methods="tfidf", dask=dask, quiet=True
        ).summary

    assert summary(workers.scheduler_address).equals(summary(None))


def test_a_workers_complaint_reaches_the_user(workers, tmp_path):
    (tmp_path / "bad.csv").write_text("lat,lon,text\n45,7,fine\n140,200,wrong\n")
    with pytest.raises(placelore.InputError, match=r"bad\.csv, row 3"):
        placelore.embed(texts=tmp_path / "bad.csv", quiet=True, dask=workers.scheduler_address)
