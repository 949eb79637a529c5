"""The next visit, with and without its time, against a Markov chain with recency.

python benchmarks/guide_next.py [nyc] [gowalla-timed] [toronto] [glasgow] [edinburgh]

A guide is fitted on the first four fifths of a log. It forecasts each later visit that follows
another within 12 hours, from that person's visits until then. The chain's settings are chosen on
those very visits, which favours it.
"""

import sys
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse
from support.common import DATA, figure, parts

from placelore import runtime
from placelore.guide.data.ingest import read_data
from placelore.guide.methods.base import Moments, Run
from placelore.guide.two_stage.method import TwoStage
from placelore.inputs.options import ReadOptions

LOGS = {
    "nyc": "nyc",
    "gowalla-timed": "gowalla-timed",
    "toronto": "tours/toronto",
    "glasgow": "tours/glasgow",
    "edinburgh": "tours/edinburgh",
}
MOST_TARGETS = 3000
GAP_DAYS = 0.5  # A longer gap ends an outing.
DEPTH = 20  # A place that ranks lower counts as missed.
FADING_DAYS = (3, 30, 300)
WEIGHTS = (0, 0.1, 0.3, 1, 3, 10)


def load(name):
    folder = DATA / LOGS[name]
    visits = pd.read_csv(folder / "visits.csv", usecols=["user_id", "place_id", "time"])
    with runtime.job(1, quiet=True):
        data, _ = read_data(
            visits.drop_duplicates(), folder / "places.csv", None, None, ReadOptions()
        )
    return data


def split(data, first=0.8, last=1.0):
    """The log up to one quantile of time, and the positions of the targets up to another."""
    days = data.timeline.days
    users = data.timeline.visits.owners()
    cut, end = np.quantile(days, [first, last])
    follows = np.append(False, (users[1:] == users[:-1]) & (np.diff(days) <= GAP_DAYS))
    targets = np.flatnonzero(follows & (days > cut) & (days <= end))
    targets = np.sort(np.random.default_rng(0).permutation(targets)[:MOST_TARGETS])
    return data.only(data.events.days <= cut), targets


def ranks_of(forecast, data, targets, timed):
    visits = data.timeline.visits
    days = data.timeline.days
    users = visits.owners()[targets]
    everywhere = np.ones(data.n_places, bool)
    ranks = []
    for user in np.unique(users):
        asked = targets[users == user]
        span = visits.span(user)
        when = days[asked] if timed else np.full(len(asked), np.nan)
        moments = Moments(visits.values[span], days[span], asked - span.start, when)
        lists = forecast(moments, everywhere, DEPTH)
        for place, (listed, _) in zip(visits.values[asked], lists, strict=True):
            ranks.append(listed.tolist().index(place) + 1 if place in listed else np.inf)
    return np.array(ranks)


def chain_evidence(train, data, targets):
    """A row for each target and each place that the chain could name, with its shares."""
    places = train.timeline.visits.values
    users = train.timeline.visits.owners()
    steps = np.flatnonzero((users[1:] == users[:-1]) & (np.diff(train.timeline.days) <= GAP_DAYS))
    pairs = (places[steps], places[steps + 1])
    counts = sparse.csr_array((np.ones(len(steps)), pairs), (data.n_places, data.n_places))
    popular = np.argsort(-train.visitors)[:DEPTH]

    visits = data.timeline.visits
    tables = []
    for number, user in enumerate(visits.owners()[targets]):
        known = slice(visits.offsets[user], targets[number])
        own = visits.values[known]
        ages = data.timeline.days[known][-1] - data.timeline.days[known]
        row = slice(counts.indptr[own[-1]], counts.indptr[own[-1] + 1])
        options = np.unique(np.concatenate([own, counts.indices[row], popular]))

        def shares(places, weights, options=options):
            sums = np.bincount(options.searchsorted(places), weights, len(options))
            return sums / max(sums.sum(), 1e-300)

        table = {
            "target": np.full(len(options), number),
            "true": options == visits.values[targets[number]],
            "here": options == own[-1],
            "popular": train.visitors[options] / train.visitors.sum(),
            "everyone": shares(counts.indices[row], counts.data[row]),
        }
        for fading in FADING_DAYS:
            weights = np.exp(-ages / fading)
            table[f"recent {fading}"] = shares(own, weights)
            table[f"own {fading}"] = shares(own[1:], weights[1:] * (own[:-1] == own[-1]))
        tables.append(table)
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def chain_ranks(train, data, targets):
    """The ranks by the best mix of recent places, the person's own steps, and everyone's."""
    rows = chain_evidence(train, data, targets)
    best = np.full(len(targets), np.inf)
    for fading, recent, own, stays in product(FADING_DAYS, WEIGHTS, WEIGHTS, (True, False)):
        scores = rows["everyone"] + 0.01 * rows["popular"]
        scores += recent * rows[f"recent {fading}"] + own * rows[f"own {fading}"]
        if not stays:
            scores[rows["here"]] = -1
        of_truth = np.full(len(targets), np.nan)
        of_truth[rows["target"][rows["true"]]] = scores[rows["true"]]
        ranks = np.bincount(rows["target"], scores >= of_truth[rows["target"]])
        ranks[(ranks == 0) | (ranks > DEPTH)] = np.inf
        if np.mean(ranks == 1) > np.mean(best == 1):
            best = ranks
    return best


def show(label, ranks):
    figure(f"{label}, Acc@1", np.mean(ranks == 1))
    figure(f"{label}, MRR", np.mean(1 / ranks))


def compare(name):
    data = load(name)
    train, targets = split(data)
    with runtime.job(2, quiet=True):
        trained = TwoStage.fit(train, TwoStage.Settings(), Run(0))
        untrained = TwoStage.fit(train, TwoStage.Settings(epochs=0), Run(0))
    ours = ranks_of(trained.next_places, data, targets, timed=False)
    chain = chain_ranks(train, data, targets)
    figure(f"{name}: visits to forecast", len(targets))
    show(f"{name}: with the time", ranks_of(trained.next_places, data, targets, timed=True))
    show(f"{name}: without", ours)
    show(f"{name}: without, untrained", ranks_of(untrained.next_places, data, targets, timed=False))
    show(f"{name}: Markov chain", chain)
    figure(f"{name}: Acc@1 / the chain's", np.mean(ours == 1) / np.mean(chain == 1), at_least=1.05)


if __name__ == "__main__":
    parts({name: partial(compare, name) for name in LOGS}, sys.argv[1:])
