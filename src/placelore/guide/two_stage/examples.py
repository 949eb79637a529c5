"""What the default method's ranker learns from: visits that are hidden from the sources, and must be found again."""

from copy import copy
from functools import partial

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.two_stage.candidates import LOGGED
from placelore.guide.two_stage.features import GROUP, Features
from placelore.guide.two_stage.holdout import Holdout, hide, outing_share
from placelore.guide.two_stage.index import Shortlists
from placelore.guide.two_stage.place_features import Surroundings
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.guide.two_stage.sources import fit_sources
from placelore.guide.two_stage.training import Examples
from placelore.kernels.shortlist import shortlist
from placelore.spatial.sphere import EARTH_RADIUS_KM

_MOST_ROUNDS = 10
_ROWS = 72  # About how many places an example draws from its shortlist, besides those that were visited.
_MOST_ANSWERS = 30
_LEFT_OUT = 0.05  # If more of the visits are to places that lists leave out, lists of both kinds are trained for.
_CITY_KM, _STRANGER_KM = 30, (200, 10_000)


def training_examples(
    data: Interactions,
    around: Surroundings | None,
    rows: list[str],
    settings: TwoStageSettings,
    seed: int,
) -> list[Examples]:
    """Examples from several rounds. Each hides visits of half of the users at most, so the sources lose little."""
    rng, able = np.random.default_rng(seed), (data.visits.lengths() > 1).nonzero()[0]
    if len(able) < 2:
        return []
    masks = [data.places.recommendable]
    masks += [~data.places.homes] * bool(masks[0][data.visits.values].mean() < 1 - _LEFT_OUT)
    size, chosen, together = (
        min(len(able) // 2, settings.lessons // len(masks)),
        [],
        outing_share(data),
    )
    for number in range(int(np.clip(round(settings.lessons / len(masks) / size), 1, _MOST_ROUNDS))):
        able = able[::-1] if number % 2 else rng.permutation(able)
        chosen.append(able[:size])

    def tasks(number: int) -> list[partial[Examples]]:
        users = chosen[number]
        holdout = hide(
            data, np.sort(users), together, settings, np.random.default_rng([seed, number])
        )
        features = Features(
            holdout.data, fit_sources(holdout.data, around, settings, seed), settings
        )
        staying = users[~np.isin(users, list(holdout.areas))]
        groups = [staying[first : first + GROUP] for first in range(0, len(staying), GROUP)]
        groups += list(
            np.array(list(holdout.areas), np.int64)[:, None]
        )  # Each asks about an area of their own.
        found = [
            partial(_usual, holdout, features, some, mask) for some in groups for mask in masks
        ]
        new = masks[0] & (holdout.data.visitors == 0)
        pioneers = staying[np.isin(staying, holdout.hidden.owners()[new[holdout.hidden.values]])]
        found += [
            partial(_usual, holdout, features, one, new)
            for one in pioneers[: round(settings.pioneers * size), None]
        ]
        if around is not None and any(
            name.startswith(("category.", "atlas.")) for name in features.names
        ):
            strangers = staying[: round(settings.strangers * len(users) * len(masks)), None]
            found += [partial(_stranger, holdout, features, one, masks[0]) for one in strangers]
        return found if features.rows == rows else []  # A round may have hidden every time.

    runtime.say("Learning from hidden visits...")
    # A large log has few rounds, each of which keeps the threads busy by itself.
    work = [
        task
        for some in (runtime.parallel if len(chosen) > 2 else map)(tasks, range(len(chosen)))
        for task in some
    ]
    return runtime.parallel(
        lambda at: work[at](np.random.default_rng([seed, at, 1])), range(len(work))
    )


def _usual(
    holdout: Holdout,
    features: Features,
    users: np.ndarray,
    allowed: np.ndarray,
    rng: np.random.Generator,
) -> Examples:
    if area := holdout.areas.get(int(users[0])):
        allowed = allowed & (holdout.data.places.points @ area[0] >= area[1])
    people = list(map(holdout.data.person, users.tolist()))
    return _drawn(holdout, users, features.describe(people, allowed, 0, shortlist)[1], rng)


def _stranger(
    holdout: Holdout,
    features: Features,
    users: np.ndarray,
    allowed: np.ndarray,
    rng: np.random.Generator,
) -> Examples:
    """A user as if their known places were in a far city, so that only the kinds of those tell anything."""
    points, person = holdout.data.places.points, Person.nobody(hints=holdout.data.visits[users[0]])
    allowed = allowed & (
        points @ points[holdout.hidden[users[0]][0]] >= np.cos(_CITY_KM / EARTH_RADIUS_KM)
    )
    apart = copy(features)
    apart.index = features.index._replace(
        nearby=(features.index.nearby[0][:, :0], features.index.nearby[1][:, :0])
    )
    found, km = (
        apart.describe([person], allowed, 0, shortlist)[1],
        np.exp(rng.uniform(*np.log(_STRANGER_KM))),
    )
    for at, name in enumerate(LOGGED):
        if name.endswith(("km", "nearest", "centre")):
            found.table[:, at] = np.log({"near.nearest": km**2, "near.centre": km}.get(name, 0.01))
    return _drawn(holdout, users, found, rng)


def _drawn(
    holdout: Holdout, users: np.ndarray, found: Shortlists, rng: np.random.Generator
) -> Examples:
    """Samples of the shortlists that hold a hidden visit, and something else. Their tops are drawn from most."""
    (hidden, lengths), rows = (
        holdout.hidden.gather(users),
        np.arange(len(users)) * holdout.data.n_places,
    )
    ranks = np.arange(found.places.shape[1])
    listed = ranks < found.sizes[:, None]
    visited = np.isin(found.places + rows[:, None], hidden + rows.repeat(lengths)) & listed
    answers, chance = visited.sum(axis=1, keepdims=True), listed / (ranks + 20.0)
    chance *= _ROWS / chance.sum(axis=1, keepdims=True).clip(1e-9)
    chance = np.where(visited, _MOST_ANSWERS / answers.clip(1), chance).clip(max=1)
    useful = (answers[:, 0] > 0) & (answers[:, 0] < found.sizes)
    drawn = (rng.random(chance.shape) < chance) & useful[:, None]
    table, stands_for = found.table.mT[drawn], (1 / chance[drawn]).astype(np.float32)
    return Examples(users[useful], drawn.sum(axis=1)[useful], table, visited[drawn], stands_for)
