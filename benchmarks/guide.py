"""Guides against published figures and against implicit.

    python benchmarks/guide.py [PART...]

By default the parts are accuracy, cold, travel, baselines, speed and kernels. There are also
tourists, ablation, priors, paper and scale. ``accuracy:yelp`` runs a part on one set.
"""

import sys
from dataclasses import replace

import guide_scale
import guide_speed
import numpy as np
import pandas as pd
from support.common import figure
from support.guide_data import (
    DEPTH,
    PAIR,
    THREADS,
    Peer,
    climb,
    judge,
    load,
    measure,
    tuned_als,
    tuned_geomf,
    without,
)

import placelore
from placelore import runtime
from placelore.experiments.guide import cases, sections, study, trials
from placelore.experiments.report import Report
from placelore.guide.data.ingest import read_data
from placelore.guide.registry import METHODS
from placelore.inputs.options import ReadOptions
from placelore.spatial.sphere import haversine_km

PRECISION = {"gowalla": 0.066, "yelp": 0.041}
PUBLISHED_RANK_GEOFM = {"gowalla": 0.0352, "yelp": 0.0231}


def accuracy(name):
    split = load(name)
    k = 20 if name == "gowalla-lightgcn" else 10
    guide = split.fit()
    lists = guide.recommend(split.test["user_id"].unique(), k, everything=True)
    precision, recall = measure(lists, split.test, k)
    figure(f"{name}: default, P@{k}", precision, at_least=PRECISION.get(name))
    figure(f"{name}: default, R@{k}", recall, at_least=0.185 if k == 20 else None)
    new = split.test[~split.test["place_id"].isin(split.train["place_id"])]
    if len(new):
        figure(f"{name}: default, R@{k} of places without visits", measure(lists, new)[1])
        figure(f"{name}: the same, in a list of such places", judge(guide, new, unvisited=True)[1])
    rivals = {
        "untrained": judge(split.fit(epochs=0), split.test, k),
        "tuned ALS": measure(tuned_als(split, k), split.test, k),
    }
    if split.places is not None:
        rivals["tuned geomf"] = judge(tuned_geomf(split), split.test, k)
    for rival, (theirs, their_recall) in rivals.items():
        figure(f"{name}: {rival}, P@{k} (R@{k} {their_recall:.4f})", theirs)
    figure(
        f"{name}: default / the best of those, P@{k}",
        precision / max(rivals.values())[0],
        at_least=1,
    )


def tourists(name):
    """Logs that chose no setting of the ranker. They have some 30 places, so lists hold three."""
    split = load(name)
    k = 3

    def recall_of_als(point, train, test):
        peer = Peer(train)
        model = peer.als(60 * 2.0 ** point[0], alpha=10 * 2.0 ** point[1], factors=16)
        return peer.judge(model, test, k)[1]

    best = climb(lambda point: recall_of_als(point, *split.tuning))
    figure(f"{name}: users with hidden visits", split.test["user_id"].nunique())
    figure(f"{name}: default, R@{k}", judge(split.fit(), split.test, k)[1])
    figure(f"{name}: untrained, R@{k}", judge(split.fit(epochs=0), split.test, k)[1])
    figure(f"{name}: popular, R@{k}", judge(split.fit("popular"), split.test, k)[1])
    figure(f"{name}: tuned geomf, R@{k}", judge(tuned_geomf(split, k), split.test, k)[1])
    figure(f"{name}: tuned ALS, R@{k}", recall_of_als(best, split.train, split.test))


def cold(name):
    """Newcomers, who keep three visits or only their friends.

    A list may name a visit that was cut. That counts as a miss at first, and is then masked like
    any place of the training visits.
    """
    split = load(name)
    fifth = split.train["user_id"].drop_duplicates().sample(frac=0.2, random_state=0)

    def compare(label, case, guides, rival, ratio, **lists):
        for method, guide in guides.items():
            lists[method] = guide.recommend(
                case.test["user_id"].drop_duplicates(), DEPTH, everything=True
            )
        for rule, masked in (("", case.train), (", cut visits masked", split.train)):
            found = {
                method: measure(without(one, masked), case.test)[0] for method, one in lists.items()
            }
            for method, precision in found.items():
                figure(f"{name}: {label}{rule}, {method}, P@10", precision)
            figure(
                f"{name}: {label}{rule}, default / {rival}",
                found["default"] / found[rival],
                at_least=ratio,
            )

    def fitted(case, *methods):
        return {method: case.fit(method) for method in methods} | {"untrained": case.fit(epochs=0)}

    with_friends = fifth[fifth.isin(split.friends.to_numpy().ravel())]
    thin = split.cut(fifth, 3)
    blank = split.cut(with_friends, 0)
    guides = fitted(thin, "default", "geo-srank", "bpr") | {"tuned geomf": tuned_geomf(thin)}
    compare("3 visits", thin, guides, "ALS", 1.15, ALS=tuned_als(thin))
    compare(
        "friends only", blank, fitted(blank, "default", "geo-srank", "popular"), "popular", None
    )


def travel(name):
    """A fifth of the users lose their visits within 50 km of a far test place, and ask there."""
    split = load(name)
    where = split.places.set_index("place_id")[["lat", "lon"]]
    train = split.train.join(where, on="place_id")
    test = split.test.join(where, on="place_id")

    def km(visits, points):
        """The distance from each visit to its user's point."""
        lat, lon = points.reindex(visits["user_id"]).to_numpy().T
        return haversine_km(lat, lon, visits["lat"].to_numpy(), visits["lon"].to_numpy())

    centres = train.groupby("user_id")[["lat", "lon"]].median()
    far = test[km(test, centres) > 200].drop_duplicates("user_id")
    goals = far[: train["user_id"].nunique() // 5].set_index("user_id")[["lat", "lon"]]
    split = replace(split, train=split.train[~(km(train, goals) < 50)])
    test = test[km(test, goals) < 50]
    for method in ("default", "wrmf", "popular"):
        guide = split.fit(method)
        asked = goals[goals.index.isin(guide.users)].iterrows()
        lists = pd.concat(
            guide.recommend(user, near=tuple(goal), within_km=50, everything=True)
            for user, goal in asked
        )
        figure(f"{name}: {len(goals)} travellers, {method}, P@10", measure(lists, test)[0])


def baselines(name):
    split = load(name)
    found = {}
    for method in ("popular", "wrmf", "geomf", "irenmf", "rank-geofm", "bpr", "srank", "geo-srank"):
        # These three methods differ by less than two seeds do.
        seeds = range(3 if method in ("bpr", "srank", "geo-srank") else 1)
        runs = np.array([judge(split.fit(method, seed=seed), split.test) for seed in seeds])
        found[method], recall = runs.mean(axis=0)
        floors = {
            "geomf": found.get("wrmf"),
            "irenmf": found.get("wrmf"),
            "geo-srank": found.get("bpr"),
        }
        floors["rank-geofm"] = 0.9 * PUBLISHED_RANK_GEOFM[name]
        label = f"{name}: {method}, P@10 (range {np.ptp(runs[:, 0]):.4f}, R@10 {recall:.4f})"
        figure(label, found[method], at_least=floors.get(method))


def priors(name):
    """Where Geo-SRank's priors help: for thin users among full ones, and in a thin log.

    The figures are on the tuning visits.
    """
    split = load(name)
    split = replace(split, test=split.tuning[1])
    some = split.train["user_id"].drop_duplicates().sample(frac=0.3, random_state=0)
    logs = {"3 visits": split.cut(some, 3), "1 visit": split.cut(some, 1)}
    logs["an eighth of the log"] = replace(split, train=split.train[: len(split.train) // 8])
    for label, case in logs.items():
        for method in ("bpr", "geo-srank"):
            guide = case.fit(method)
            test = case.test[case.test["user_id"].isin(case.train["user_id"])]
            figure(f"{name}: {label}, {method}, P@10", judge(guide, test)[0])
        model = guide.model.recommender
        for kind, own, prior in (
            ("user", model.users, model.user_priors),
            ("place", model.places, model.place_priors),
        ):
            seen = (model.data.visits.lengths() if kind == "user" else model.data.visitors) > 0
            left = np.square((own - prior)[seen]).sum() / np.square(own[seen]).sum()
            figure(f"{name}: {label}, share of {kind} vectors that the prior explains", 1 - left)


def paper(name):
    """The experiments of Guo et al., at their dimension and length of list.

    They use a random split of the training file.
    """
    split = load(name)
    report = placelore.evaluate_guide(
        split.train,
        split.places,
        split.friends,
        split="random",
        methods=[method for method in METHODS if method != "default"],
        k=5,
        dim=10,
        everything=True,
        threads=THREADS,
        quiet=True,
    )
    for title, table in report.tables.items():
        print(f"\n{name}: {title}", table.round(4).to_string(index=False), sep="\n", flush=True)
    fifth = len(split.train) // 5
    split = replace(split, train=split.train[fifth:], test=split.train[:fifth])
    for settings in ({"dim": 10, "epochs": 20}, {"dim": 10}, {"dim": 50}, {"dim": 80}):
        figure(
            f"{name}: geo-srank, {settings}, P@5",
            judge(split.fit("geo-srank", **settings), split.test, 5)[0],
        )


def ablation(name):
    split = load(name)
    reading = ReadOptions()
    with runtime.job(THREADS):
        data = read_data(split.train, split.places, split.friends, None, reading)[0]
        setup = trials.Setup(
            data, cases.given(data, split.test[PAIR], True, reading), False, 10, 0, True
        )
        runs = {
            part: trials.run(setup, trials.Trial("default", without=part))
            for part in ["", *study.removable("default", data)]
        }
    report = Report(name)
    sections.ablation(report, runs.pop(""), runs, 10)
    print(name, report.summary.round(4).to_string(index=False), sep="\n", flush=True)


PARTS = {
    "accuracy": (accuracy, ("gowalla", "yelp", "gowalla-lightgcn", "nyc", "nyc-date")),
    "cold": (cold, ("gowalla", "yelp")),
    "travel": (travel, ("gowalla", "yelp")),
    "baselines": (baselines, ("gowalla", "yelp")),
    "speed": (guide_speed.default, ("gowalla",)),
    "kernels": (guide_speed.kernels, ("gowalla",)),
    "tourists": (tourists, ("tours/toronto", "tours/glasgow", "tours/edinburgh")),
    "ablation": (ablation, ("gowalla", "yelp", "nyc")),
    "priors": (priors, ("gowalla", "yelp")),
    "paper": (paper, ("gowalla", "yelp")),
    "scale": (guide_scale.scale, ("ten-times", "million")),
}

if __name__ == "__main__":
    for wanted in sys.argv[1:] or list(PARTS)[:6]:
        part, _, only = wanted.partition(":")
        if part not in PARTS:
            sys.exit(__doc__)
        run, usual_sets = PARTS[part]
        names = only.split(",") if only else usual_sets
        for one in names:
            run(one)
