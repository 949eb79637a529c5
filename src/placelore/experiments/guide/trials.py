"""One method, trained on one case and measured. A trial runs the same here and on a Dask worker."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from placelore import runtime
from placelore.experiments.guide.cases import TEST_SHARE, Case, held_out, without
from placelore.guide import registry
from placelore.guide.data.interactions import Interactions
from placelore.guide.methods.base import Recommender, Run
from placelore.metrics import ranking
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

    def case(self, repeat: int = 0) -> Case:
        """A random split differs with each repeat. One by time, or a given one, does not."""
        return self.test or held_out(self.data, self.by_time, self.seed + (0 if self.by_time else repeat))

    def tuning_case(self) -> Case:
        """An eighth of what is left to learn from, which is a tenth of a log that was split."""
        return held_out(
            self.case().data, self.data.events.days is not None and (self.by_time or bool(self.test)), self.seed, 1 / 8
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
    coverage: float
    novelty: float
    whole: Hits | None = None  # Over the ranking of every place, for a sample of the users.
    unvisited: tuple[Hits, Hits] | None = None  # Of places without visits: in the usual list, and in one of them alone.


def top_places(model: Recommender, users: np.ndarray, allowed: np.ndarray, count: int) -> list[np.ndarray]:
    batches = (users[first : first + model.batch].tolist() for first in range(0, len(users), model.batch))
    return [one[0] for some in batches for one in model.best(list(map(model.data.person, some)), allowed, count, False)]


def _hits(case: Case, users: np.ndarray, lists: list[np.ndarray]) -> Hits:
    return Hits.of(lists, [case.truth[user] for user in users], case.relevant[users])


def run(setup: Setup, trial: Trial) -> Outcome:
    case, seed = setup.tuning_case() if trial.tuning else setup.case(trial.repeat), setup.seed + trial.repeat
    if trial.share is not None:
        case = case.thinned(trial.share / (1 - TEST_SHARE), seed)
    allowed, (method, settings) = ~case.data.places.homes, registry.chosen(trial.method, trial.settings)
    with runtime.job(runtime.threads(), quiet=True):
        model = method.fit(without(case.data, trial.without), settings, Run(seed, [trial.without]))
        data, users = case.data, case.users(trial.users)
        lists = top_places(model, users, allowed, max(setup.k, DEPTH))
        shown = np.concatenate([np.zeros(0, int), *(places[: setup.k] for places in lists)])
        spread = ranking.coverage(shown, data.n_places), ranking.novelty(shown, data.visitors, data.n_users)
        if not trial.thorough:
            return Outcome(users, _hits(case, users, lists), *spread)
        unvisited = _unvisited(model, case, users, lists, allowed, setup.k)
        return Outcome(users, _hits(case, users, lists), *spread, _whole(model, case, allowed), unvisited)


def _whole(model: Recommender, case: Case, allowed: np.ndarray) -> Hits:
    users, data = case.users(SAMPLE_USERS), model.data
    each = [_hits(case, one, top_places(model, one, allowed, data.n_places)) for one in users[:, None]]
    ranks = [hits.ranks for hits in each]
    return Hits(np.arange(len(users)).repeat(list(map(len, ranks))), np.concatenate(ranks), case.relevant[users])


def _unvisited(
    model: Recommender, case: Case, users: np.ndarray, lists: list[np.ndarray], allowed: np.ndarray, k: int
) -> tuple[Hits, Hits] | None:
    new = model.data.visitors == 0
    truths = [case.truth[user][new[case.truth[user]]] for user in users]
    rows = [row for row, truth in enumerate(truths) if len(truth)][:SAMPLE_USERS]
    if not rows:
        return None
    truths, alone = [truths[row] for row in rows], top_places(model, users[rows], allowed & new, k)
    return Hits.of([lists[row] for row in rows], truths), Hits.of(alone, truths)


def convergence(setup: Setup, trial: Trial) -> list[tuple[int, np.ndarray]]:
    """Each user's precision after some of the epochs of one run."""
    case, (method, settings), curve = setup.case(), registry.chosen(trial.method, trial.settings), []
    users = case.users(trial.users)

    def watch(epoch: int, so_far: Callable[[], Recommender]) -> None:
        if epoch in _WATCHED_EPOCHS:
            lists = top_places(so_far(), users, ~case.data.places.homes, setup.k)
            curve.append((epoch, _hits(case, users, lists).precision(setup.k)))

    with runtime.job(runtime.threads(), quiet=True):
        method.fit(case.data, settings, Run(setup.seed, watch=watch))
    return curve
