"""Skip-gram against gensim and node2vec against PecanPy, in time and quality.

Each pair gets the same data and threads.

python benchmarks/kernels.py [skipgram] [node2vec]

PecanPy needs NumPy 1, so uv runs it in an environment of its own.
"""

import subprocess
import sys
import tempfile
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import roc_auc_score
from support import nyc
from support.common import DATA, figure, parts, timed

from placelore import runtime
from placelore.graph import relations
from placelore.graph.node2vec import node2vec
from placelore.graph.trainer import random_vectors, train
from placelore.linalg import unit
from placelore.text.tokens import tokens

THREADS = runtime.all_threads()
DIM = 100
WINDOW = 5
NEGATIVES = 5
EPOCHS = 5
SAMPLE = 1e-3
MIN_COUNT = 5
WALKS = {"dim": 128, "p": 0.5, "q": 2.0, "walks": 10, "length": 80, "window": 10}

PECANPY = """
import sys, time, numpy as np
from gensim.models import Word2Vec
from pecanpy.pecanpy import SparseOTF
folder, threads, dim, p, q, walks, length, window = sys.argv[1], *map(eval, sys.argv[2:])
graph = SparseOTF(p, q, threads, random_state=0)
graph.read_edg(folder + "/edges.tsv", weighted=False, directed=False)
graph.simulate_walks(1, 2)
start = time.perf_counter()
graph.simulate_walks(1, 2)  # It compiles on every call, which is not counted against it.
compiling = time.perf_counter() - start
start = time.perf_counter()
vectors = graph.embed(dim, walks, length, window, epochs=1)
print(time.perf_counter() - start - compiling)
np.savez(folder + "/found.npz", nodes=np.array(graph.nodes, int), vectors=vectors)
"""


def our_skipgram(stream, counts, epochs):
    """Train as word2vec does: frequent words subsampled, shrinking windows, a falling rate."""
    share = counts / counts.sum()
    keep = np.minimum(1, np.sqrt(SAMPLE / share) + SAMPLE / share)
    chance = np.append(keep, 1).astype(np.float32)[stream]

    def piece_of(seed, piece, pieces):
        part = relations.share(len(stream) * epochs, piece, pieces)
        part = slice(part.start % len(stream), part.start % len(stream) + part.stop - part.start)
        words = stream[part]
        draws = np.random.default_rng([seed, piece]).random(len(words), np.float32)
        return words[draws < chance[part]]

    relation = relations.sequences(
        "word", piece_of, int(counts @ keep) * epochs, counts, WINDOW, NEGATIVES
    )
    start = {"word": random_vectors(len(counts), DIM, 0, "word")}
    start[relation.target] = np.zeros_like(start["word"])
    with runtime.job(THREADS):
        return train(start, [relation], 0.025, 0)["word"], relation


def skipgram():
    from gensim.models import Word2Vec

    texts = pd.read_parquet(nyc.POSTS)["text"].sample(frac=1, random_state=0)
    sentences = [tokens(text) for text in texts]
    peer = Word2Vec(
        vector_size=DIM,
        window=WINDOW,
        negative=NEGATIVES,
        sg=1,
        min_count=MIN_COUNT,
        workers=THREADS,
    )
    peer.build_vocab(sentences)
    words = pd.Index(peer.wv.index_to_key)
    flat = pd.Series(list(chain.from_iterable([*sentence, ""] for sentence in sentences)))
    stream = words.get_indexer(flat).astype(np.int32)
    stream = stream[(stream >= 0) | (flat == "").to_numpy()]
    counts = np.bincount(stream[stream >= 0]).astype(float)

    our_skipgram(stream[:50_000], counts, 1)
    (vectors, relation), ours = timed(our_skipgram, stream, counts, EPOCHS)
    _, theirs = timed(peer.train, sentences, total_examples=len(sentences), epochs=EPOCHS)
    figure("skip-gram: gensim, seconds", theirs)
    figure("skip-gram: times as fast as gensim", theirs / ours, at_least=4)
    figure("skip-gram: gensim's quality", nyc.word_quality(words, peer.wv.vectors))
    figure("skip-gram: our quality", nyc.word_quality(words, vectors))

    pairs = 100 * len(relation.draw(0, 0, 100))
    square = np.ones((2000, 2000), np.float32)
    limit = 2 * 2000**3 / min(timed(np.matmul, square, square)[1] for _ in range(5))
    flops = pairs * (NEGATIVES + 1) * 6 * DIM / ours
    figure("skip-gram: million pairs a second, sampling included", pairs / ours / 1e6)
    figure("this machine: matrix product, GFLOP/s", limit / 1e9)
    figure("skip-gram: share of that", flops / limit)


def walks():
    edges = pd.read_csv(DATA / "gowalla" / "friends.csv").to_numpy()
    edges = np.random.default_rng(0).permutation(np.unique(np.sort(edges, axis=1), axis=0))
    test, known = np.split(edges, [len(edges) // 10])
    size = edges.max() + 1
    graph = sparse.csr_array((np.ones(len(known)), known.T), shape=(size, size))
    graph = graph + graph.T
    linked = graph.sum(axis=1) > 0
    test = test[linked[test].all(axis=1)]
    strangers = np.random.default_rng(1).choice(np.flatnonzero(linked), (10 * len(test), 2))

    def auc(vectors):
        pairs = unit(vectors)[np.vstack([test, strangers])]
        return roc_auc_score(
            np.arange(len(pairs)) < len(test), (pairs[:, 0] * pairs[:, 1]).sum(axis=1)
        )

    with runtime.job(THREADS):
        node2vec(graph, dim=8, walks=1, length=3)
        vectors, ours = timed(node2vec, graph, **WALKS)
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder) / "edges.tsv", known, "%d", "\t")
        command = [
            "uv",
            "run",
            "-q",
            "--isolated",
            "--no-project",
            "--with=pecanpy==2.0.9,numpy<2",
            "python",
            "-c",
        ]
        theirs = float(
            subprocess.check_output(
                [*command, PECANPY, folder, str(THREADS), *map(str, WALKS.values())]
            )
        )
        found = np.load(Path(folder) / "found.npz")
        peer = np.zeros_like(vectors)
        peer[found["nodes"]] = found["vectors"]
    figure("node2vec: PecanPy, seconds", theirs)
    figure("node2vec: times as fast as PecanPy", theirs / ours, at_least=4)
    figure("node2vec: PecanPy's AUC on held-out friendships", auc(peer))
    figure("node2vec: our AUC", auc(vectors))


if __name__ == "__main__":
    parts({"skipgram": skipgram, "node2vec": walks}, sys.argv[1:])
