"""The public splits as the guide benchmarks use them, and the peer's ALS."""

import os
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

import placelore
from support.common import DATA

THREADS = int(os.environ.get("PLACELORE_THREADS", "2"))
IDS = {"user_id": str, "place_id": str, "friend_id": str, "category": str, "name": str}
DEPTH = 200
PAIR = ["user_id", "place_id"]


@dataclass(frozen=True)
class Split:
    """``tuning`` is what the peer's settings are chosen on: the visits to train on, and those to find."""

    train: pd.DataFrame
    test: pd.DataFrame
    tuning: tuple[pd.DataFrame, pd.DataFrame]
    places: pd.DataFrame | None = None
    friends: pd.DataFrame | None = None
    everything: bool = True  # Otherwise the visits to find are those to places worth recommending.

    def fit(self, method="default", **settings):
        return placelore.fit(
            self.train,
            self.places,
            self.friends,
            method=method,
            threads=THREADS,
            quiet=True,
            **settings,
        )

    def cut(self, users, keep):
        """The same split, with these users' histories cut to ``keep`` random visits."""

        def shorten(visits):
            return visits[
                ~visits["user_id"].isin(users) | (visits.groupby("user_id").cumcount() < keep)
            ]

        def theirs(visits):
            return visits[visits["user_id"].isin(users)]

        return replace(
            self,
            train=shorten(self.train),
            test=theirs(self.test),
            tuning=(shorten(self.tuning[0]), theirs(self.tuning[1])),
        )


def read(name):
    """A file with its rows shuffled and its ids scrambled, as both give the answer away in these sets."""
    table = (
        pd.read_csv(DATA / name, dtype=IDS)
        .drop(columns="count", errors="ignore")
        .sample(frac=1, random_state=0)
    )
    ids = [column for column in table if column.endswith("_id")]
    return table.assign(
        **{c: pd.util.hash_array(table[c].to_numpy(object)).astype(str) for c in ids}
    ).astype(dict.fromkeys(ids, "str"))


def by_time(visits, share, each_user):
    """Visits before a cut, and first visits after it. The cut is one date, or one for each user."""
    firsts = visits.groupby(PAIR, as_index=False)["time"].min()
    if each_user:
        late = firsts[firsts.groupby("user_id")["time"].rank(pct=True, method="first") > 1 - share]
        train = visits[
            ~(visits["time"] >= visits["user_id"].map(late.groupby("user_id")["time"].min()))
        ]
    else:
        date = visits["time"].quantile(1 - share)
        train, late = visits[visits["time"] < date], firsts[firsts["time"] >= date]
    return train, late[late["user_id"].isin(train["user_id"])]


def load(name):
    """gowalla, yelp, gowalla-lightgcn, nyc (each user's last fifth of places) or nyc-date (all visits' last fifth)."""
    if name.startswith("nyc"):
        visits = read("nyc/visits.csv").assign(time=lambda table: pd.to_datetime(table["time"]))
        train, test = by_time(visits, 0.2, name == "nyc")
        return Split(train, test, by_time(train, 0.15, name == "nyc"), read("nyc/places.csv"))
    train, test = read(f"{name}/train.csv"), read(f"{name}/test.csv")
    if name == "gowalla-lightgcn":
        return Split(train, test, (train[len(train) // 8 :], train[: len(train) // 8]))
    return Split(
        train,
        test,
        (train, read(f"{name}/tune.csv")),
        read(f"{name}/places.csv"),
        read(f"{name}/friends.csv"),
    )


def measure(lists, test, k=10):
    """Precision and recall at k, averaged over the test's users. It shares no code with the product's metrics."""
    wanted = test.groupby("user_id").size()
    hits = (
        lists[lists["rank"] <= k]
        .merge(test[PAIR])
        .groupby("user_id")
        .size()
        .reindex(wanted.index, fill_value=0)
    )
    return hits.mean() / k, (hits / wanted).mean()


def without(lists, visits):
    """The lists without these visits, closed up."""
    found = (
        lists[PAIR].merge(visits[PAIR].drop_duplicates(), how="left", indicator=True)["_merge"]
        == "both"
    )
    kept = lists[~found.to_numpy()]
    return kept.assign(rank=kept.groupby("user_id").cumcount() + 1)


def judge(guide, test, k=10, **filters):
    known = pd.Index(test["user_id"].unique()).intersection(guide.users)
    return measure(guide.recommend(known, k, **{"everything": True} | filters), test, k)


class Peer:
    """A model of implicit's, with the id maps that it needs. Repeats weigh as they do in ``wrmf``."""

    def __init__(self, visits):
        (rows, self.users), (columns, self.places) = (pd.factorize(visits[name]) for name in PAIR)
        self.matrix = sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)))
        self.matrix.data = 1 + np.log(self.matrix.data)

    def als(self, regularization=60, alpha=10, factors=64):
        from implicit.als import AlternatingLeastSquares

        with threadpool_limits(1, "blas"):
            options = {
                "regularization": regularization,
                "alpha": alpha,
                "iterations": 15,
                "random_state": 0,
            }
            return self._fitted(
                AlternatingLeastSquares(factors, num_threads=THREADS, use_gpu=False, **options)
            )

    def bpr(self, **settings):
        from implicit.bpr import BayesianPersonalizedRanking

        return self._fitted(
            BayesianPersonalizedRanking(
                64, num_threads=THREADS, use_gpu=False, random_state=0, **settings
            )
        )

    def _fitted(self, model):
        model.fit(self.matrix, show_progress=False)
        return model

    def lists(self, model, users, k, among=None):
        rows = self.users.get_indexer(users)
        rows, barred = (
            rows[rows >= 0],
            None if among is None else np.flatnonzero(~self.places.isin(among)),
        )
        with threadpool_limits(1, "blas"):
            found = model.recommend(rows, self.matrix[rows], k, filter_items=barred)[0]
        lists = {"user_id": self.users[rows.repeat(k)], "place_id": self.places[found.ravel()]}
        return pd.DataFrame(lists | {"rank": np.tile(np.arange(1, k + 1), len(rows))})

    def judge(self, model, test, k=10):
        return measure(self.lists(model, test["user_id"].unique(), k), test, k)


def climb(score):
    """The best point of a grid of two settings, after climbing from (0, 0)."""
    scores, best = {}, (0, 0)
    while True:
        for step in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)):
            if (point := (best[0] + step[0], best[1] + step[1])) not in scores:
                scores[point] = score(point)
        if best == (best := max(scores, key=scores.get)):
            return best


def tuned_als(split, k=10, among=None):
    """The lists of implicit's ALS, tuned on the tuning visits. They hold only the places ``among``, if it is given."""

    def lists(point, train, test, depth):
        peer = Peer(train)
        model = peer.als(60 * 1.6 ** point[0] * 2.0 ** (point[1] / 2), 10 * 2.0 ** point[1])
        return peer.lists(model, test["user_id"].unique(), depth, among)

    best = climb(lambda point: measure(lists(point, *split.tuning, k), split.tuning[1], k)[0])
    return lists(best, split.train, split.test, DEPTH)


def tuned_geomf(split):
    """Our ``geomf``, with its two penalties tuned on the tuning visits of up to 2,000 users."""
    tuning, test = replace(split, train=split.tuning[0]), split.tuning[1]
    test = test[test["user_id"].isin(test["user_id"].unique()[:2000])]
    usual = tuning.fit("geomf", iterations=1).model.recommender.settings

    def settings(point):
        return {
            "penalty": usual.penalty * 1.6 ** point[0],
            "geo_penalty": usual.geo_penalty * 2.0 ** point[1],
        }

    def precision(point):
        return judge(tuning.fit("geomf", **settings(point)), test, everything=split.everything)[0]

    return split.fit("geomf", **settings(climb(precision)))
