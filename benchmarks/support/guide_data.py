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
    """Visits to train on and to find, with the other inputs of a fit.

    ``tuning`` is another such pair of visits, on which the rivals' settings are chosen.
    """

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
    """Read a file, shuffle its rows and scramble its ids, as both give the answer away."""
    table = pd.read_csv(DATA / name, dtype=IDS).drop(columns="count", errors="ignore")
    table = table.sample(frac=1, random_state=0)
    ids = [column for column in table if column.endswith("_id")]
    for column in ids:
        table[column] = pd.util.hash_array(table[column].to_numpy(object)).astype(str)
    return table.astype(dict.fromkeys(ids, "str"))


def by_time(visits, share, each_user):
    """Visits before a cut, and first visits after it. The cut is one date, or one for each user."""
    firsts = visits.groupby(PAIR, as_index=False)["time"].min()
    if each_user:
        position = firsts.groupby("user_id")["time"].rank(pct=True, method="first")
        late = firsts[position > 1 - share]
        cuts = visits["user_id"].map(late.groupby("user_id")["time"].min())
        train = visits[~(visits["time"] >= cuts)]  # A user without a cut keeps every visit.
    else:
        date = visits["time"].quantile(1 - share)
        train = visits[visits["time"] < date]
        late = firsts[firsts["time"] >= date]
    return train, late[late["user_id"].isin(train["user_id"])]


def load(name):
    """Return the split of this name.

    The names are gowalla, yelp, gowalla-lightgcn, nyc and nyc-date. The test of nyc is each user's
    last fifth of places, and that of nyc-date is the last fifth of all visits. The tourists' logs,
    such as tours/toronto, hide each user's last three tenths of places.
    """
    if name.startswith("tours/"):
        visits = read(f"{name}/visits.csv")[[*PAIR, "time"]]
        train, test = by_time(visits.assign(time=pd.to_datetime(visits["time"])), 0.3, True)
        return Split(train, test, by_time(train, 0.3, True), read(f"{name}/places.csv"))
    if name.startswith("nyc"):
        visits = read("nyc/visits.csv").assign(time=lambda table: pd.to_datetime(table["time"]))
        train, test = by_time(visits, 0.2, name == "nyc")
        return Split(train, test, by_time(train, 0.15, name == "nyc"), read("nyc/places.csv"))
    train = read(f"{name}/train.csv")
    test = read(f"{name}/test.csv")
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
    """Precision and recall at k, as means over the test's users.

    It shares no code with the product's metrics.
    """
    wanted = test.groupby("user_id").size()
    found = lists[lists["rank"] <= k].merge(test[PAIR])
    hits = found.groupby("user_id").size().reindex(wanted.index, fill_value=0)
    return hits.mean() / k, (hits / wanted).mean()


def without(lists, visits):
    """The lists without these visits, closed up."""
    merged = lists[PAIR].merge(visits[PAIR].drop_duplicates(), how="left", indicator=True)
    is_visited = (merged["_merge"] == "both").to_numpy()
    kept = lists[~is_visited]
    return kept.assign(rank=kept.groupby("user_id").cumcount() + 1)


def judge(guide, test, k=10, **filters):
    known = pd.Index(test["user_id"].unique()).intersection(guide.users)
    return measure(guide.recommend(known, k, **{"everything": True} | filters), test, k)


class Peer:
    """A model of implicit's, with the id maps that it needs. Repeats weigh as in ``wrmf``."""

    def __init__(self, visits):
        rows, self.users = pd.factorize(visits["user_id"])
        columns, self.places = pd.factorize(visits["place_id"])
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
        rows = rows[rows >= 0]
        barred = None if among is None else np.flatnonzero(~self.places.isin(among))
        with threadpool_limits(1, "blas"):
            found = model.recommend(rows, self.matrix[rows], k, filter_items=barred)[0]
        lists = {"user_id": self.users[rows.repeat(k)], "place_id": self.places[found.ravel()]}
        return pd.DataFrame(lists | {"rank": np.tile(np.arange(1, k + 1), len(rows))})

    def judge(self, model, test, k=10):
        return measure(self.lists(model, test["user_id"].unique(), k), test, k)


def climb(score):
    """The best point of a grid of two settings, after climbing from (0, 0)."""
    scores = {}
    current = (0, 0)
    while True:
        x, y = current
        for point in (current, (x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)):
            if point not in scores:
                scores[point] = score(point)
        best = max(scores, key=scores.get)
        if best == current:
            return best
        current = best


def tuned_als(split, k=10, among=None):
    """The lists of implicit's ALS, tuned on the tuning visits.

    If ``among`` is given, they hold only those places.
    """
    tuning_train, tuning_test = split.tuning

    def lists(point, train, test, depth):
        penalty_step, alpha_step = point
        regularization = 60 * 1.6**penalty_step * 2.0 ** (alpha_step / 2)
        peer = Peer(train)
        model = peer.als(regularization, alpha=10 * 2.0**alpha_step)
        return peer.lists(model, test["user_id"].unique(), depth, among)

    def precision(point):
        return measure(lists(point, tuning_train, tuning_test, k), tuning_test, k)[0]

    return lists(climb(precision), split.train, split.test, DEPTH)


def tuned_geomf(split, k=10):
    """Our ``geomf``, with its two penalties tuned on the tuning visits of up to 2,000 users."""
    train, test = split.tuning
    tuning = replace(split, train=train)
    test = test[test["user_id"].isin(test["user_id"].unique()[:2000])]
    usual = tuning.fit("geomf", iterations=1).model.recommender.settings

    def settings(point):
        return {
            "penalty": usual.penalty * 1.6 ** point[0],
            "geo_penalty": usual.geo_penalty * 2.0 ** point[1],
        }

    def precision(point):
        guide = tuning.fit("geomf", **settings(point))
        return judge(guide, test, k, everything=split.everything)[0]

    return split.fit("geomf", **settings(climb(precision)))
