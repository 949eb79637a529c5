"""The times of guides, as ratios to implicit's in the same run.

Run by ``guide.py speed kernels``.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from support.common import figure, run_python, timed
from support.guide_data import THREADS, Peer, judge, load
from threadpoolctl import threadpool_limits

import placelore
from placelore import runtime
from placelore.guide import registry
from placelore.guide.data.ingest import read_data
from placelore.guide.methods.base import Run
from placelore.guide.model import GuideModel
from placelore.inputs.options import ReadOptions

# The best of a search over rates 0.01 to 0.1 and penalties 0.0003 to 0.01 on Gowalla's tune.csv,
# at 100 epochs.
PEER_BPR = {"learning_rate": 0.05, "regularization": 0.003}
EPOCHS = 100
# The same job with implicit, from the file of visits to a file of lists.
PEER_SCRIPT = """
import sys, numpy as np, pandas as pd, scipy.sparse, threadpoolctl
from implicit.als import AlternatingLeastSquares
threadpoolctl.threadpool_limits(1, "blas")
visits = pd.read_csv(sys.argv[1] + "/visits.csv", dtype=str)
rows, users = pd.factorize(visits["user_id"])
columns, places = pd.factorize(visits["place_id"])
matrix = scipy.sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)))
threads = int(sys.argv[2])
model = AlternatingLeastSquares(64, regularization=60, alpha=10, num_threads=threads, use_gpu=False)
model.fit(matrix, show_progress=False)
found, scores = model.recommend(np.arange(len(users)), matrix)
lists = {"user_id": users.repeat(10), "place_id": places[found.ravel()], "score": scores.ravel()}
pd.DataFrame(lists).to_parquet(sys.argv[1] + "/theirs.parquet")
"""


def fastest(function, *args, repeats=3, **kwargs):
    runs = [timed(function, *args, **kwargs) for _ in range(repeats)]
    return runs[0][0], min(seconds for _, seconds in runs)


def fit_command(split, folder):
    """Write a split's inputs, and give the arguments of ``python`` that fit a guide to them."""
    arguments = ["-m", "placelore", "fit", "--quiet", "--threads", THREADS]
    arguments += ["-o", folder / "made.guide"]
    for flag, table in (
        ("visits", split.train),
        ("places", split.places),
        ("friends", split.friends),
    ):
        table.to_csv(folder / f"{flag}.csv", index=False)
        arguments += [f"--{flag}", folder / f"{flag}.csv"]
    return arguments


def warm_up():
    """Compile the kernels, which only the first run after installing does."""
    placelore.fit(load("nyc").train[:2000], quiet=True)


def children_seconds():
    """The processor time of all the commands that have run so far."""
    times = os.times()
    return times.children_user + times.children_system


def default(name):
    split = load(name)
    peer = Peer(split.train)
    warm_up()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        everyone = np.arange(len(peer.users))
        command = ("-m", "placelore", "recommend", folder / "made.guide")
        fit = fit_command(split, folder)
        before = children_seconds()
        seconds, peak = run_python(*fit)
        figure(f"{name}: placelore fit, seconds ({peak:.2f} GB)", seconds)
        figure(
            f"{name}: placelore fit, cores kept busy",
            (children_seconds() - before) / seconds,
            at_least=1.6,
        )
        listing = run_python(
            *command, "--all", "-q", "--threads", THREADS, "-o", folder / "lists.parquet"
        )[0]
        figure(f"{name}: placelore recommend --all, seconds", listing)
        whole = min(run_python("-c", PEER_SCRIPT, folder, THREADS)[0] for _ in range(2))
        figure(
            f"{name}: both / a script of implicit's, {whole:.2f} s",
            (seconds + listing) / whole,
            at_most=6,
        )
        als, training = fastest(peer.als, repeats=2)
        with threadpool_limits(1, "blas"):
            bare = training + fastest(als.recommend, everyone, peer.matrix, repeats=2)[1]
        figure(f"{name}: both / its two calls alone, {bare:.2f} s", (seconds + listing) / bare)

        guide = placelore.Guide.load(folder / "made.guide")
        users = peer.users[:300].tolist()

        def our_lists():
            return [guide.recommend(user) for user in users]

        def their_lists():
            return [als.recommend(row, peer.matrix[row]) for row in range(len(users))]

        runs = [(timed(our_lists)[1], timed(their_lists)[1]) for _ in range(5)]
        ours, theirs = np.min(runs, axis=0) * 1000 / len(users)
        figure(
            f"{name}: one recommendation, {ours:.2f} ms / implicit's {theirs:.2f} ms",
            ours / theirs,
            at_most=2,
        )
        runs = [
            (run_python(*command, users[0])[0], run_python("-c", "import pandas")[0])
            for _ in range(5)
        ]
        ours, theirs = np.min(runs, axis=0)
        figure(
            f"{name}: recommend USER, {ours:.2f} s, less importing pandas",
            ours - theirs,
            at_most=0.3,
        )


def arithmetic_limit():
    """Floating-point operations a second of the BLAS's matrix product."""
    square = np.ones((1024, 1024), np.float32)
    return 8 * 2 * 1024**3 / fastest(runtime.parallel, lambda _: square @ square, range(8))[1]


def copying_limit(size):
    """Bytes a second that the threads read and write when they copy arrays of this size."""
    pairs = [np.ones((2, size // 8 // THREADS), np.float32) for _ in range(THREADS)]

    def copy(pair):
        for _ in range(50):
            pair[0] = pair[1]

    return 50 * size / fastest(runtime.parallel, copy, pairs)[1]


def kernels(name):
    split = load(name)
    peer = Peer(split.train)
    visits = peer.matrix.nnz
    users, places = peer.matrix.shape
    with runtime.job(THREADS):
        data = read_data(split.train, None, None, None, ReadOptions())[0]
        flops = arithmetic_limit()
        bandwidth = copying_limit((users + places) * 256)

    def train(method, threads=THREADS, **settings):
        with runtime.job(threads):
            kind, chosen = registry.chosen(method, settings)
            return placelore.Guide(GuideModel(kind.fit(data, chosen, Run(0)), None, 0, []))

    def compare(task, ours, theirs, ratio):
        guide, seconds = ours
        model, peer_seconds = theirs
        figure(
            f"{task}: implicit's {peer_seconds:.2f} s / our {seconds:.2f} s",
            peer_seconds / seconds,
            at_least=ratio,
        )
        floor, _ = peer.judge(model, split.test)
        figure(f"{task}: implicit's P@10", floor)
        figure(f"{task}: our P@10", judge(guide, split.test)[0], at_least=floor)

    figure("this machine: matrix product, GFLOP/s", flops / 1e9)
    figure("this machine: copying arrays the size of the factors, GB/s", bandwidth / 1e9)
    bpr = fastest(train, "bpr", epochs=EPOCHS)
    compare("BPR", bpr, fastest(peer.bpr, iterations=EPOCHS, repeats=2, **PEER_BPR), 2.5)
    figure(
        "BPR: three rows read and written a step, share of copying",
        EPOCHS * visits * 6 * 256 / bpr[1] / bandwidth,
    )
    figure(
        f"BPR: speed on {THREADS} threads / on one",
        fastest(train, "bpr", 1, epochs=EPOCHS)[1] / bpr[1],
    )

    wrmf = fastest(train, "wrmf")
    als = fastest(peer.als)
    compare("ALS", wrmf, als, 1)
    # Each side passes over the visits four times. Its rows take a Gram matrix and two rotations.
    work_on_visits = 2 * visits * 4 * 4 * 64
    work_on_rows = (users + places) * 5 * 64 * 64
    work = 15 * (work_on_visits + work_on_rows)
    figure("ALS: share of the matrix product's arithmetic", work / wrmf[1] / flops)

    ours = fastest(lambda: list(wrmf[0].batches(all_users=True, threads=THREADS)))[1]
    theirs = []
    for blas in (1, THREADS):
        with threadpool_limits(blas, "blas"):
            theirs.append(fastest(als[0].recommend, np.arange(users), peer.matrix)[1])
    figure(
        f"top 10 of everyone: implicit's {min(theirs):.2f} s / our {ours:.2f} s",
        min(theirs) / ours,
        at_least=1,
    )
    figure(
        "top 10 of everyone: time of the full matrix product / ours",
        2 * 64 * users * places / flops / ours,
    )
