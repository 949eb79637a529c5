"""Tours: how like real ones they are, how near the best, and how fast.

python benchmarks/tours.py [likeness] [optimum] [speed]
"""

import sys
from functools import cache
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from support.common import DATA, figure, parts, timed

import placelore
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.people import Who
from placelore.guide.tours.outing import Outing
from placelore.guide.tours.planning import plan
from placelore.guide.tours.problem import Weights
from placelore.guide.tours.search import best_route

CITIES = ("toronto", "glasgow", "edinburgh")
FOLDS = 5
TRIED = [
    Weights(walk=walk, following=following) for walk, following in product((1.0, 1.6), (0.3, 0.8))
]
UNTRAINED = Weights(following=0)
POPULAR = Weights(walk=0.001, following=0)  # The walk only orders the stops.


@cache
def folds(city):
    """For each fifth of the tours of three stops or more, a guide without them, and those tours."""
    visits = pd.read_csv(DATA / "tours" / city / "visits.csv", dtype={"place_id": str})
    lengths = visits.groupby("tour").size()
    long = np.random.default_rng(0).permutation(lengths.index[lengths >= 3])
    made = []
    for fold in range(FOLDS):
        is_hidden = visits["tour"].isin(long[fold::FOLDS])
        known = visits.loc[~is_hidden, ["user_id", "place_id", "time"]]
        guide = placelore.fit(known, DATA / "tours" / city / "places.csv", quiet=True)
        hidden = visits[is_hidden].groupby(["tour", "user_id"])["place_id"].agg(list)
        made.append((guide, [(user, stops) for (_, user), stops in hidden.items()]))
    return made


def scores(city, weights=None, personal=True, everything=True):
    """The mean F1 of the stops, and that of their ordered pairs."""
    filters = Filters(everything=everything)
    results = []
    for guide, tours in folds(city):
        places = guide.model.data.places
        for user, real in tours:
            outing = Outing(real[0], real[-1], len(real))
            planned = plan(guide.model, Who(user if personal else None), outing, filters, weights)
            stops = [real[0], *places.ids[planned.chosen.rows[planned.route.stops]], real[-1]]
            # Both tours are as long, so precision, recall and F1 are the same.
            pairs = set(combinations(real, 2))
            shared_pairs = pairs & set(combinations(stops, 2))
            results.append(
                (len(set(stops) & set(real)) / len(real), len(shared_pairs) / len(pairs))
            )
    return np.mean(results, axis=0)


def likeness():
    tried = np.array([[scores(city, weights) for city in CITIES] for weights in TRIED])
    chosen_elsewhere = []
    for number in range(len(CITIES)):
        others = np.delete(tried[:, :, 0], number, axis=1).mean(axis=1)
        chosen_elsewhere.append(tried[others.argmax(), number])
    rows = {
        "weights from the other two": chosen_elsewhere,
        "default": [scores(city) for city in CITIES],
        "no user": [scores(city, personal=False) for city in CITIES],
        "without --everything": [scores(city, everything=False) for city in CITIES],
        "untrained": [scores(city, UNTRAINED, personal=False) for city in CITIES],
        "most popular": [scores(city, POPULAR, personal=False) for city in CITIES],
    }
    for label, by_city in rows.items():
        for city, (f1, pairs_f1) in zip(CITIES, by_city, strict=True):
            figure(f"{label}, {city}: F1 (pairs-F1 {pairs_f1:.3f})", f1)
        f1, pairs_f1 = np.mean(by_city, axis=0)
        target = 0.74 if by_city is chosen_elsewhere else None
        figure(f"{label}, mean: F1 (pairs-F1 {pairs_f1:.3f})", f1, at_least=target)


@cache
def new_york():
    """The guide, and some of its users, each with a well-known place to start from."""
    guide = placelore.fit(DATA / "nyc/visits.csv", DATA / "nyc/places.csv", quiet=True)
    starts = guide.places.query("visitors >= 10").sample(40, random_state=0)["place_id"]
    return guide, list(zip(guide.users[::20], starts, strict=False))


def optimum():
    """Tours of four hours among 15 places, with the best that an integer program can prove."""
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
    from integer_tours import best_value, first_candidates

    guide, askers = new_york()
    shares = []
    for user, start in askers[:20]:
        outing = Outing(start, start, hours=4)
        small = first_candidates(plan(guide.model, Who(user), outing, Filters()).problem, 15)
        shares.append(best_route(small).value / best_value(small))
    figure("nyc: value / the integer program's, mean", np.mean(shares))
    figure("nyc: value / the integer program's, worst", np.min(shares), at_least=0.97)


def speed():
    guide, askers = new_york()
    day = {"time": "2013-04-13 10:00", "hours": 10}
    seconds = [timed(guide.tour, user, start=start, **day)[1] for user, start in askers]
    figure("nyc: seconds for the first tour", seconds[0])
    figure("nyc: seconds for a tour of ten hours, median", np.median(seconds[1:]), at_most=0.2)
    figure("nyc: seconds for a tour of ten hours, slowest", np.max(seconds[1:]), at_most=0.2)


if __name__ == "__main__":
    parts({part.__name__: part for part in (likeness, optimum, speed)}, sys.argv[1:])
