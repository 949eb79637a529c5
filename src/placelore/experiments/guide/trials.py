"""One method, trained on one case and measured. A trial runs the same here and on a cluster."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.experiments.guide.cases import TEST_SHARE, Case, held_out, without
from placelore.guide import registry
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows
from placelore.guide.methods.base import Recommender, Run
from placelore.metrics.ranking import Hits

MOST_USERS = 10_000  # A trial tests no more than these.
SAMPLE_USERS = 1000  # The slower measures of a thorough trial use no more than these.
DEPTH = 50  # Lists are made at least this long.
_TUNING_SHARE = 1 / 8  # Of the training visits, which is a tenth of a log that was split.
_WATCHED_EPOCHS = {1, 2, 5, 10, 15, 20, 30, 40, 60, 80, 100, 150, 200, 300, 400}


@dataclass(frozen=True)
class Setup:
    """What every trial of a study shares.

    Attributes:
        data: The whole log.
        fixed_case: The case of a test file or a date. If None, each user's places are split.
        by_time: Whether such a split holds out each user's latest places, and not random ones.
        k: The length of a list.
        seed: The seed of the first repeat.
        everything: Whether lists may hold mundane places too.
    """

    data: Interactions
    fixed_case: Case | None
    by_time: bool
    k: int
    seed: int
    everything: bool = False

    @property
    def is_random(self) -> bool:
        """Whether the split is a random one, which differs with each repeat."""
        return self.fixed_case is None and not self.by_time

    def case(self, repeat: int = 0) -> Case:
        """Return what one repeat learns from, and what it is to find."""
        if self.fixed_case is not None:
            return self.fixed_case
        seed = self.seed + repeat if self.is_random else self.seed
        return held_out(self.data, self.by_time, seed, self.everything)

    def tuning_case(self) -> Case:
        """Split the training visits again, so that tuning never sees the test."""
        by_time = self.data.events.days is not None and not self.is_random
        return held_out(self.case().data, by_time, self.seed, self.everything, _TUNING_SHARE)


@dataclass(frozen=True)
class Trial:
    """One guide to train and to measure.

    Attributes:
        method: The method's name.
        settings: Those that differ from its defaults. None means the default.
        repeat: It is added to the study's seed.
        users: How many users to test at most.
        tuning: Whether to use the tuning case, and not the test.
        share: How much of the whole log to learn from, a fifth of which is taken to be the test.
        without: An input to withhold, or a component of the method to leave out.
        thorough: Whether to take the slower measures too.
    """

    method: str
    settings: dict[str, float | None] = field(default_factory=dict)
    repeat: int = 0
    users: int = MOST_USERS
    tuning: bool = False
    share: float | None = None
    without: str = ""
    thorough: bool = False

    def with_settings(self, **settings: float) -> Self:
        """Return the same trial with these settings changed."""
        return replace(self, settings={**self.settings, **settings})


class UnvisitedHits(NamedTuple):
    """Where the test places that had no training visit were found."""

    in_usual_list: Hits
    in_own_list: Hits  # That is a list of such places alone.


@dataclass(frozen=True)
class Outcome:
    """What one trial found. Only a thorough trial has the last two fields.

    Attributes:
        users: The users who were tested.
        hits: Where their test places stand in their lists.
        shown: The places in all the lists of k, end to end.
        full_ranking: The hits in a ranking of every place, for a sample of the users.
        unvisited: The hits of places without training visits, if the test has any.
    """

    users: np.ndarray
    hits: Hits
    shown: np.ndarray
    full_ranking: Hits | None = None
    unvisited: UnvisitedHits | None = None


def run(setup: Setup, trial: Trial) -> Outcome:
    """Train a guide and measure it, quietly."""
    case = setup.tuning_case() if trial.tuning else setup.case(trial.repeat)
    seed = setup.seed + trial.repeat
    if trial.share is not None:
        case = case.thinned(trial.share / (1 - TEST_SHARE), seed)
    allowed = case.allowed
    method, settings = registry.chosen(trial.method, trial.settings)

    with runtime.job(runtime.threads(), quiet=True):
        # Forecasts of the next visit are not tested here, so they are not trained.
        training = Run(seed, omit=[trial.without, "next"])
        model = method.fit(without(case.data, trial.without), settings, training)
        users = case.users(trial.users)
        lists = _top_places(model, case, users, allowed, max(setup.k, DEPTH))
        outcome = Outcome(users, _hits(case, users, lists), _end_to_end(lists, setup.k))
        if not trial.thorough:
            return outcome
        return replace(
            outcome,
            unvisited=_unvisited_hits(model, case, users, lists, allowed, setup.k),
            full_ranking=_full_ranking_hits(model, case, allowed),
        )


def convergence(setup: Setup, trial: Trial) -> list[tuple[int, np.ndarray]]:
    """Train a guide, and return some of its epochs, each with every user's precision after it."""
    case = setup.case()
    method, settings = registry.chosen(trial.method, trial.settings)
    users = case.users(trial.users)
    curve = []

    def watch(epoch: int, model_so_far: Callable[[], Recommender]) -> None:
        if epoch in _WATCHED_EPOCHS:
            lists = _top_places(model_so_far(), case, users, case.allowed, setup.k)
            precisions = _hits(case, users, lists).precision(setup.k)
            curve.append((epoch, precisions))

    with runtime.job(runtime.threads(), quiet=True):
        method.fit(case.data, settings, Run(setup.seed, watch=watch))
    return curve


def scored(case: Case, table: pd.DataFrame, k: int) -> tuple[Outcome, int]:
    """Measure someone else's lists. Return the outcome, and how many tested users they lack.

    A list is closed up over the places that a guide's own may not hold, such as those which the
    user has visited. An unknown place stays, and is a miss.
    """
    users = case.users(MOST_USERS)
    allowed = case.allowed
    lists_by_user = _lists_by_user(case.data, table)
    given = [lists_by_user[user] for user in users]
    closed_up = []
    for user, places in zip(users, given, strict=True):
        is_unknown = places < 0
        is_new = ~np.isin(places, case.data.visits[user])
        closed_up.append(places[is_unknown | (allowed[places] & is_new)])

    hits = _hits(case, users, closed_up)
    shown = _end_to_end(given, k)
    lacking = sum(len(places) == 0 for places in given)
    return Outcome(users, hits, shown[shown >= 0], full_ranking=hits), lacking


def _lists_by_user(data: Interactions, table: pd.DataFrame) -> Rows:
    """Return each known user's places in the table's order, with −1 for an unknown place."""
    users = pd.Index(data.user_ids).get_indexer(table["user_id"])
    places = pd.Index(data.places.ids).get_indexer(table["place_id"])
    order = np.argsort(users, kind="stable")
    order = order[users[order] >= 0]
    return Rows.of(users[order], places[order], data.n_users)


def _top_places(
    model: Recommender, case: Case, users: np.ndarray, allowed: np.ndarray, count: int
) -> list[np.ndarray]:
    """Return each user's list of the best ``count`` among the allowed places."""
    lists = []
    for start in range(0, len(users), model.batch):
        batch = users[start : start + model.batch].tolist()
        people = [replace(model.data.person(user), everything=case.everything) for user in batch]
        rankings = model.best(people, allowed, count, False)
        lists += [places for places, _ in rankings]
    return lists


def _end_to_end(lists: list[np.ndarray], k: int) -> np.ndarray:
    heads = [places[:k] for places in lists]
    return np.concatenate([np.zeros(0, int), *heads])


def _hits(case: Case, users: np.ndarray, lists: list[np.ndarray]) -> Hits:
    truths = [case.truth[user] for user in users]
    return Hits.of(lists, truths, case.relevant[users])


def _full_ranking_hits(model: Recommender, case: Case, allowed: np.ndarray) -> Hits:
    # A ranking of every place is long, so only one is held at a time.
    users = case.users(SAMPLE_USERS)
    ranks = []
    for user in users:
        alone = np.array([user])
        lists = _top_places(model, case, alone, allowed, model.data.n_places)
        ranks.append(_hits(case, alone, lists).ranks)
    hit_counts = [len(user_ranks) for user_ranks in ranks]
    list_of_hit = np.arange(len(users)).repeat(hit_counts)
    return Hits(list_of_hit, np.concatenate(ranks), case.relevant[users])


def _unvisited_hits(
    model: Recommender,
    case: Case,
    users: np.ndarray,
    lists: list[np.ndarray],
    allowed: np.ndarray,
    k: int,
) -> UnvisitedHits | None:
    """Measure a sample of the users who went to a place that had no training visit."""
    is_unvisited = model.data.visitors == 0
    truth_by_row = {}
    for row, user in enumerate(users):
        truth = case.truth[user]
        if is_unvisited[truth].any():
            truth_by_row[row] = truth[is_unvisited[truth]]
        if len(truth_by_row) == SAMPLE_USERS:
            break
    if not truth_by_row:
        return None

    rows = list(truth_by_row)
    truths = list(truth_by_row.values())
    usual_lists = [lists[row] for row in rows]
    own_lists = _top_places(model, case, users[rows], allowed & is_unvisited, k)
    return UnvisitedHits(Hits.of(usual_lists, truths), Hits.of(own_lists, truths))
