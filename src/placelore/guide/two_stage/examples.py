"""What the default method's ranker learns from: hidden visits, which it must find again."""

from collections.abc import Callable
from copy import copy
from functools import partial

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.two_stage.candidates import LOGGED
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

_MOST_ROUNDS = 10
_ROWS = 72  # About how many places an example draws from its shortlist, besides the visited ones.
_HALVING_RANK = 20.0  # A place at this rank is drawn half as often as the first.
_MOST_ANSWERS = 30
# If more of the visits are to places that lists leave out, lists of both kinds are trained for.
_LEFT_OUT = 0.05
_CITY_KM = 30
_STRANGER_KM = (200, 10_000)
_NO_DENSITY = 0.01  # What the first stage gives where a person has no places.


def training_examples(
    data: Interactions,
    around: Surroundings | None,
    rows: list[str],
    settings: TwoStageSettings,
    seed: int,
) -> list[Examples]:
    """Examples with these ``rows`` of features, from several rounds of hiding visits."""
    able = (data.visits.lengths() > 1).nonzero()[0]
    if len(able) < 2:
        return []
    masks = [data.places.recommendable]
    if data.places.recommendable[data.visits.values].mean() < 1 - _LEFT_OUT:
        masks.append(~data.places.homes)
    rounds = _users_by_round(able, len(masks), settings.lessons, seed)
    together = outing_share(data)

    def tasks_of(number: int) -> list[Task]:
        users = rounds[number]
        rng = np.random.default_rng([seed, number])
        holdout = hide(data, np.sort(users), together, settings, rng)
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
    tasks = [task for some in by_round for task in some]
    return runtime.parallel(
        lambda at: tasks[at](np.random.default_rng([seed, at, 1])), range(len(tasks))
    )


def _users_by_round(able: np.ndarray, lists_each: int, wanted: int, seed: int) -> list[np.ndarray]:
    """Whose visits each round hides: half of the users at most, so that the sources lose little."""
    rng = np.random.default_rng(seed)
    size = min(len(able) // 2, wanted // lists_each)
    count = int(np.clip(round(wanted / lists_each / size), 1, _MOST_ROUNDS))
    rounds = []
    for number in range(count):
        # Every second round takes those whom the one before left out.
        able = able[::-1] if number % 2 else rng.permutation(able)
        rounds.append(able[:size])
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

    unvisited = masks[0] & (holdout.data.visitors == 0)
    first_visitors = holdout.hidden.owners()[unvisited[holdout.hidden.values]]
    pioneers = staying[np.isin(staying, first_visitors)][
        : round(settings.unvisited_share * len(users))
    ]
    tasks += [partial(usual, np.array([user]), unvisited) for user in pioneers]

    has_kinds = any(name.startswith(("category.", "atlas.")) for name in features.names)
    if has_kinds and features.sources.nearby is not None:
        strangers = staying[: round(settings.far_city_share * len(users) * len(masks))]
        tasks += [partial(_stranger, holdout, features, user, masks[0]) for user in strangers]
    return tasks


def _usual(
    holdout: Holdout,
    features: Features,
    users: np.ndarray,
    allowed: np.ndarray,
    rng: np.random.Generator,
) -> Examples:
    area = holdout.areas.get(int(users[0]))
    if area is not None:
        allowed = allowed & area.holds(holdout.data.places.points)
    people = [holdout.data.person(user) for user in users.tolist()]
    _, found = features.describe(people, allowed, 0, shortlist)
    return _drawn(holdout, users, found, rng)


def _stranger(
    holdout: Holdout, features: Features, user: int, allowed: np.ndarray, rng: np.random.Generator
) -> Examples:
    """A user as if their known places were in a far city, so that only their kinds count."""
    points = holdout.data.places.points
    city = Area(points[holdout.hidden[user][0]], np.cos(_CITY_KM / EARTH_RADIUS_KM))
    neighbours, closeness = features.index.nearby
    no_neighbours = copy(features)
    no_neighbours.index = features.index._replace(nearby=(neighbours[:, :0], closeness[:, :0]))
    person = Person.nobody(hints=holdout.data.visits[user])
    _, found = no_neighbours.describe([person], allowed & city.holds(points), 0, shortlist)

    km = np.exp(rng.uniform(*np.log(_STRANGER_KM)))
    for row, name in enumerate(LOGGED):
        if name == "near.nearest":
            found.table[:, row] = np.log(km**2)
        elif name == "near.centre":
            found.table[:, row] = np.log(km)
        elif name.endswith("km"):
            found.table[:, row] = np.log(_NO_DENSITY)
    return _drawn(holdout, np.array([user]), found, rng)


def _drawn(
    holdout: Holdout, users: np.ndarray, found: Shortlists, rng: np.random.Generator
) -> Examples:
    """Samples of the shortlists that hold a hidden visit and something else."""
    ranks = np.arange(found.places.shape[1])
    listed = ranks < found.sizes[:, None]
    hidden, lengths = holdout.hidden.gather(users)
    shifts = np.arange(len(users)) * holdout.data.n_places  # They keep the users' places apart.
    visited = listed & np.isin(found.places + shifts[:, None], hidden + shifts.repeat(lengths))
    answers = visited.sum(axis=1)
    useful = (answers > 0) & (answers < found.sizes)

    # The top of a list is drawn from most, since its order is what people see.
    chance = listed / (ranks + _HALVING_RANK)
    chance *= _ROWS / chance.sum(axis=1, keepdims=True).clip(1e-9)
    chance = np.where(visited, _MOST_ANSWERS / answers[:, None].clip(1), chance).clip(max=1)
    drawn = (rng.random(chance.shape) < chance) & useful[:, None]
    return Examples(
        users=users[useful],
        lengths=drawn.sum(axis=1)[useful],
        table=found.table.mT[drawn],
        visited=visited[drawn],
        stands_for=(1 / chance[drawn]).astype(np.float32),
    )
