"""What the default method's ranker learns from: hidden visits, which it must find again.

Each *round* hides some users' latest visits, and fits the sources to the rest of the log. An
example is then a sample of one user's shortlist, with the hidden places, its *answers*, marked.
"""

from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import chain

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.two_stage.candidates import FEATURE_FLOOR, LOGGED
from placelore.guide.two_stage.features import GROUP, Features
from placelore.guide.two_stage.holdout import Area, Holdout, hide, outing_share
from placelore.guide.two_stage.index import Shortlists
from placelore.guide.two_stage.place_features import Surroundings
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.guide.two_stage.sources import fit_sources
from placelore.guide.two_stage.training import Examples
from placelore.kernels.shortlist import shortlist
from placelore.spatial.sphere import EARTH_RADIUS_KM

Task = Callable[[np.random.Generator], Examples]
"""It makes the examples of a few users, on whichever thread is free."""

_MOST_ROUNDS = 10
_PLACES_DRAWN = 72  # About so many of a shortlist, besides the answers.
_HALVING_RANK = 20.0  # A place at this rank is drawn half as often as the first.
_MOST_ANSWERS = 30  # Of more, about so many are drawn.
# If more of the visits are to places that lists leave out, lists of both kinds are trained for.
_LEFT_OUT_SHARE = 0.05
_CITY_KM = 30  # A city's radius.
_FAR_CITY_KM = (200, 10_000)  # The least and the greatest distance.


def training_examples(
    data: Interactions,
    around: Surroundings | None,
    rows: list[str],
    settings: TwoStageSettings,
    seed: int,
) -> list[Examples]:
    """Make the ranker's examples. A log with under two users of several places gives none.

    Args:
        data: The whole log.
        around: Its places' surroundings, which every round shares.
        rows: The names of the features that an example must have.
        settings: The method's settings.
        seed: The seed of every random draw.
    """
    eligible = (data.visits.lengths() > 1).nonzero()[0]
    if len(eligible) < 2:
        return []

    # A mask is the places that one kind of list may hold. Each user gives an example for each.
    masks = [data.places.recommendable]
    if data.places.recommendable[data.visits.values].mean() < 1 - _LEFT_OUT_SHARE:
        masks.append(~data.places.homes)
    rounds = _users_by_round(eligible, len(masks), settings.lessons, seed)
    outing = outing_share(data)

    def tasks_of(number: int) -> list[Task]:
        users = rounds[number]
        rng = np.random.default_rng([seed, number])
        holdout = hide(data, np.sort(users), outing, settings, rng)
        sources = fit_sources(holdout.data, around, settings, seed)
        features = Features(holdout.data, sources, settings)
        if features.rows != rows:  # The round has hidden every visit that has a time.
            return []
        return _tasks(holdout, features, users, masks)

    runtime.say("Learning from hidden visits...")
    if len(rounds) > 2:
        by_round = runtime.parallel(tasks_of, range(len(rounds)))
    else:
        # A large log has few rounds, each of which keeps the threads busy by itself.
        by_round = [tasks_of(number) for number in range(len(rounds))]
    tasks = list(chain.from_iterable(by_round))

    def run_task(number: int) -> Examples:
        return tasks[number](np.random.default_rng([seed, number, 1]))

    return runtime.parallel(run_task, range(len(tasks)))


def _users_by_round(
    eligible: np.ndarray, lists_each: int, wanted: int, seed: int
) -> list[np.ndarray]:
    """Whose visits each round hides: half of the users at most, so that the sources lose little."""
    rng = np.random.default_rng(seed)
    size = min(len(eligible) // 2, wanted // lists_each)
    count = int(np.clip(round(wanted / lists_each / size), 1, _MOST_ROUNDS))
    rounds = []
    for number in range(count):
        # Every second round takes those whom the one before left out.
        eligible = eligible[::-1] if number % 2 else rng.permutation(eligible)
        rounds.append(eligible[:size])
    return rounds


def _tasks(
    holdout: Holdout, features: Features, users: np.ndarray, masks: list[np.ndarray]
) -> list[Task]:
    """The questions of one round. The first mask is of the places worth recommending."""
    settings = features.settings
    usual = partial(_usual, holdout, features)
    staying = users[~np.isin(users, list(holdout.areas))]
    groups = [staying[first : first + GROUP] for first in range(0, len(staying), GROUP)]
    # Each traveller asks about an area of their own.
    groups += [np.array([traveller], np.int64) for traveller in holdout.areas]
    tasks: list[Task] = [partial(usual, group, mask) for group in groups for mask in masks]

    # Some who were the first to visit a place also ask about the places without visits.
    unvisited = masks[0] & (holdout.data.visitors == 0)
    first_visitors = holdout.hidden.owners()[unvisited[holdout.hidden.values]]
    count = round(settings.unvisited_share * len(users))
    for user in staying[np.isin(staying, first_visitors)][:count]:
        tasks.append(partial(usual, np.array([user]), unvisited))

    has_kinds = any(name.startswith(("category.", "atlas.")) for name in features.names)
    if has_kinds and features.sources.nearby is not None:
        count = round(settings.far_city_share * len(users) * len(masks))
        for user in staying[:count]:
            tasks.append(partial(_in_far_city, holdout, features, user, masks[0]))
    return tasks


def _usual(
    holdout: Holdout,
    features: Features,
    users: np.ndarray,
    allowed: np.ndarray,
    rng: np.random.Generator,
) -> Examples:
    """Make these users' examples. A traveller comes alone, and asks about their own area."""
    area = holdout.areas.get(int(users[0]))
    if area is not None:
        allowed = allowed & area.holds(holdout.data.places.points)
    people = [holdout.data.person(user) for user in users.tolist()]
    _, shortlists = features.describe(people, allowed, shortlist)
    return _drawn(holdout, users, shortlists, rng)


def _in_far_city(
    holdout: Holdout, features: Features, user: int, allowed: np.ndarray, rng: np.random.Generator
) -> Examples:
    """A user as if their known places were in a far city, so that only their kinds count."""
    points = holdout.data.places.points
    city = Area(points[holdout.hidden[user][0]], np.cos(_CITY_KM / EARTH_RADIUS_KM))
    neighbours, closeness = features.index.nearby
    no_neighbours = copy(features)
    no_neighbours.index = features.index._replace(nearby=(neighbours[:, :0], closeness[:, :0]))
    person = Person.nobody(hints=holdout.data.visits[user])
    _, shortlists = no_neighbours.describe([person], allowed & city.holds(points), shortlist)

    # The features of distance are overwritten with those of a city that is so far away.
    km = np.exp(rng.uniform(*np.log(_FAR_CITY_KM)))
    for row, name in enumerate(LOGGED):
        if name == "near.nearest":
            shortlists.table[:, row] = np.log(km**2)
        elif name == "near.centre":
            shortlists.table[:, row] = np.log(km)
        elif name.endswith("km"):
            shortlists.table[:, row] = np.log(FEATURE_FLOOR)  # The density is zero.
    return _drawn(holdout, np.array([user]), shortlists, rng)


def _drawn(
    holdout: Holdout, users: np.ndarray, shortlists: Shortlists, rng: np.random.Generator
) -> Examples:
    """Samples of the shortlists that hold a hidden visit and something else."""
    ranks = np.arange(shortlists.places.shape[1])
    listed = ranks < shortlists.sizes[:, None]
    hidden, lengths = holdout.hidden.gather(users)
    shifts = np.arange(len(users)) * holdout.data.n_places  # They keep the users' places apart.
    is_hidden = np.isin(shortlists.places + shifts[:, None], hidden + shifts.repeat(lengths))
    visited = listed & is_hidden
    answers = visited.sum(axis=1)
    useful = (answers > 0) & (answers < shortlists.sizes)

    # The top of a list is drawn from most, since its order is what people see.
    chance = listed / (ranks + _HALVING_RANK)
    chance *= _PLACES_DRAWN / chance.sum(axis=1, keepdims=True).clip(1e-9)
    answer_chance = _MOST_ANSWERS / answers[:, None].clip(1)
    chance = np.where(visited, answer_chance, chance).clip(max=1)
    drawn = (rng.random(chance.shape) < chance) & useful[:, None]
    return Examples(
        users=users[useful],
        lengths=drawn.sum(axis=1)[useful],
        table=shortlists.table.mT[drawn],
        visited=visited[drawn],
        stands_for=(1 / chance[drawn]).astype(np.float32),
    )
