"""One method, trained on one case and measured. A trial runs the same here and on a Dask worker."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.experiments.guide.cases import TEST_SHARE, Case, held_out, without
from placelore.guide import registry
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows
from placelore.guide.methods.base import Recommender, Run
from placelore.metrics.ranking import Hits

MOST_USERS = 10_000
SAMPLE_USERS = 1000
DEPTH = 50
_WATCHED_EPOCHS = {1, 2, 5, 10, 15, 20, 30, 40, 60, 80, 100, 150, 200, 300, 400}


@dataclass(frozen=True)
class Setup:
    """What every trial of a study shares."""

    data: Interactions
    test: Case | None
    by_time: bool
    k: int
    seed: int
    everything: bool = False

    def case(self, repeat: int = 0) -> Case:
        """A random split differs with each repeat. One by time or date, or a given one, does not."""
        return self.test or held_out(
            self.data, self.by_time, self.seed + (0 if self.by_time else repeat), self.everything
        )

    def tuning_case(self) -> Case:
        """An eighth of what is left to learn from, which is a tenth of a log that was split."""
        return held_out(
            self.case().data,
            self.data.events.days is not None and (self.by_time or bool(self.test)),
            self.seed,
            self.everything,
            1 / 8,
        )


@dataclass(frozen=True)
class Trial:
    method: str
    settings: dict[str, Any] = field(default_factory=dict)
    repeat: int = 0
    users: int = MOST_USERS
    tuning: bool = False
    share: float | None = None  # Of the whole log, a fifth of which is taken to be the test.
    without: str = ""  # An input, or a source of the default method.
    thorough: bool = False


@dataclass(frozen=True)
class Outcome:
    users: np.ndarray
    hits: Hits
    shown: np.ndarray  # The places in the lists of k, end to end.
    whole: Hits | None = None  # Over the ranking of every place, for a sample of the users.
    unvisited: tuple[Hits, Hits] | None = (
        None  # Of places without visits: in the usual list, and in one of them alone.
    )


def top_places(
    model: Recommender, case: Case, users: np.ndarray, allowed: np.ndarray, count: int
) -> list[np.ndarray]:
    lists = []
    for first in range(0, len(users), model.batch):
        people = map(model.data.person, users[first : first + model.batch].tolist())
        lists += model.best(
            [replace(one, everything=case.everything) for one in people], allowed, count, False
        )
    return [places for places, _ in lists]


def _hits(case: Case, users: np.ndarray, lists: list[np.ndarray]) -> Hits:
    return Hits.of(lists, [case.truth[user] for user in users], case.relevant[users])


def run(setup: Setup, trial: Trial) -> Outcome:
    case, seed = (
        setup.tuning_case() if trial.tuning else setup.case(trial.repeat),
        setup.seed + trial.repeat,
    )
    if trial.share is not None:
        case = case.thinned(trial.share / (1 - TEST_SHARE), seed)
    allowed, (method, settings) = case.allowed, registry.chosen(trial.method, trial.settings)
    with runtime.job(runtime.threads(), quiet=True):
        model = method.fit(
            without(case.data, trial.without), settings, Run(seed, [trial.without, "next"])
        )
        users = case.users(trial.users)
        lists = top_places(model, case, users, allowed, max(setup.k, DEPTH))
        shown = np.concatenate([np.zeros(0, int), *(places[: setup.k] for places in lists)])
        if not trial.thorough:
            return Outcome(users, _hits(case, users, lists), shown)
        unvisited = _unvisited(model, case, users, lists, allowed, setup.k)
        return Outcome(
            users, _hits(case, users, lists), shown, _whole(model, case, allowed), unvisited
        )


def scored(case: Case, lists: pd.DataFrame, k: int) -> tuple[Outcome, int]:
    """Someone else's lists, and how many tested users they lack.

    They are closed up over what our own may not hold, the user's own places among it. An unknown place is a miss.
    """
    data, users, allowed = case.data, case.users(MOST_USERS), case.allowed
    who = pd.Index(data.user_ids).get_indexer(lists["user_id"])
    places = pd.Index(data.places.ids).get_indexer(lists["place_id"])
    order = np.argsort(who, kind="stable")[(who < 0).sum() :]
    rows = Rows.of(who[order], places[order], data.n_users)
    given = [rows[user] for user in users]
    kept = [
        one[(one < 0) | (allowed[one] & ~np.isin(one, data.visits[user]))]
        for user, one in zip(users, given, strict=True)
    ]
    shown, hits = np.concatenate([one[:k] for one in given]), _hits(case, users, kept)
    return Outcome(users, hits, shown[shown >= 0], hits), sum(not len(one) for one in given)


def _whole(model: Recommender, case: Case, allowed: np.ndarray) -> Hits:
    users, data = case.users(SAMPLE_USERS), model.data
    each = [
        _hits(case, one, top_places(model, case, one, allowed, data.n_places))
        for one in users[:, None]
    ]
    ranks = [hits.ranks for hits in each]
    return Hits(
        np.arange(len(users)).repeat(list(map(len, ranks))),
        np.concatenate(ranks),
        case.relevant[users],
    )


def _unvisited(
    model: Recommender,
    case: Case,
    users: np.ndarray,
    lists: list[np.ndarray],
    allowed: np.ndarray,
    k: int,
) -> tuple[Hits, Hits] | None:
    new = model.data.visitors == 0
    truths = [case.truth[user][new[case.truth[user]]] for user in users]
    rows = [row for row, truth in enumerate(truths) if len(truth)][:SAMPLE_USERS]
    if not rows:
        return None
    truths, alone = (
        [truths[row] for row in rows],
        top_places(model, case, users[rows], allowed & new, k),
    )
    return Hits.of([lists[row] for row in rows], truths), Hits.of(alone, truths)


def convergence(setup: Setup, trial: Trial) -> list[tuple[int, np.ndarray]]:
    """Each user's precision after some of the epochs of one run."""
    case, (method, settings), curve = (
        setup.case(),
        registry.chosen(trial.method, trial.settings),
        [],
    )
    users = case.users(trial.users)

    def watch(epoch: int, so_far: Callable[[], Recommender]) -> None:
        if epoch in _WATCHED_EPOCHS:
            lists = top_places(so_far(), case, users, case.allowed, setup.k)
            curve.append((epoch, _hits(case, users, lists).precision(setup.k)))

    with runtime.job(runtime.threads(), quiet=True):
        method.fit(case.data, settings, Run(setup.seed, watch=watch))
    return curve
