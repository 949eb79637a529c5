"""Training the ranker of next visits, by replaying the later part of the log."""

from itertools import pairwise

import numpy as np

from placelore import runtime
from placelore.guide.data.geography import nearest
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import run_starts, scatter
from placelore.guide.methods.base import Moments
from placelore.guide.two_stage.next_visit.features import NextFeatures
from placelore.guide.two_stage.next_visit.routines import Routines, fit_routines
from placelore.guide.two_stage.ranker import Ranker
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.guide.two_stage.training import Examples, train_ranker

# Where learning starts, and all that a log too small to learn from gets.
START = {
    "own.month": 0.4,
    "own.hours": 0.3,
    "own.after": 0.3,
    "last.km": -0.2,
    "time.place": 0.5,
    "after.place": 0.2,
}
_PERIODS = (
    0.25,
    0.5,
    0.75,
    1,
)  # Quantiles of time. What everyone did before a period is all that its examples see.
_MOST_USERS, _MOST_A_USER = 1500, 48  # In a period.
_UNTIMED = 0.12  # The share of examples that are not told the time.
_ROWS = 30  # About how many candidates an example draws, besides the one that was visited.


def train_next(
    data: Interactions, routines: Routines, settings: TwoStageSettings, seed: int
) -> Ranker:
    visits, days, examples = data.timeline.visits, data.timeline.days, list[Examples]()
    users = visits.owners()
    for start, stop in pairwise(np.quantile(days, _PERIODS) if settings.epochs else ()):
        targets = (
            (days > start) & (days <= stop) & (np.arange(len(days)) > visits.offsets[users])
        ).nonzero()[0]
        if len(targets):
            earlier = data.only(~(data.events.days > start))
            features = NextFeatures(earlier, fit_routines(earlier, settings), settings)
            examples += _replayed(
                data, features, _some(targets, users[targets], settings, seed), seed
            )
    nothing = Moments(visits.values[:1], days[:1], np.ones(1, int), days[:1])
    names = NextFeatures(data, routines, settings).columns(
        nothing, np.zeros(1, int), nothing.places
    )
    return train_ranker(
        examples, {name: at for at, name in enumerate(names)}, START, settings, seed
    )[0]


def _some(
    targets: np.ndarray, users: np.ndarray, settings: TwoStageSettings, seed: int
) -> np.ndarray:
    """A sample of a period's visits, in which no one has very many."""
    distinct, which, counts = np.unique(users, return_inverse=True, return_counts=True)
    chosen = np.argsort(np.argsort(scatter(distinct + targets[0], seed))) < _MOST_USERS
    chance = (chosen * np.minimum(_MOST_A_USER / counts, 1))[which]
    return targets[
        scatter(targets, seed)
        < chance * min(settings.next_lessons / (len(_PERIODS) - 1) / chance.sum(), 1)
    ]


def _replayed(
    data: Interactions, features: NextFeatures, targets: np.ndarray, seed: int
) -> list[Examples]:
    """An example for each of these visits of the timeline, if it is among its candidates."""
    visits, days, settings = data.timeline.visits, data.timeline.days, features.settings
    origins, which = np.unique(visits.values[targets - 1], return_inverse=True)
    found, km = nearest(data.places.points, settings.next_candidates, features.public, origins)
    close, users = (
        np.where(np.isfinite(km), found, -1),
        visits.offsets.searchsorted(targets, "right") - 1,
    )

    def replay(some: np.ndarray) -> Examples:
        user, rng = users[some[0]], np.random.default_rng([seed, targets[some[0]]])
        span, asked = visits.span(user), targets[some]
        when = np.where(rng.random(len(some)) < _UNTIMED, np.nan, days[asked])
        moments = Moments(visits.values[span], days[span], asked - span.start, when).recent(
            settings.next_history
        )
        places = features.candidates(moments, close[which[some]])
        visited, own = (
            places == visits.values[asked, None],
            np.unique(moments.places, return_counts=True),
        )
        at = own[0].searchsorted(places).clip(max=len(own[0]) - 1)
        chance = (places >= 0) * (1 + 3 * np.sqrt(own[1][at]) * (own[0][at] == places))
        chance = np.where(visited, 1, chance * _ROWS / chance.sum(axis=1, keepdims=True)).clip(
            max=1
        )
        useful = visited.any(axis=1)
        drawn = (rng.random(places.shape) < chance) & useful[:, None]
        table = np.array(
            list(features.columns(moments, drawn.nonzero()[0], places[drawn]).values()), np.float32
        ).T
        weights = (1 / chance[drawn]).astype(np.float32)
        return Examples(
            users[some][useful], drawn.sum(axis=1)[useful], table, visited[drawn], weights
        )

    return (
        runtime.parallel(replay, np.split(np.arange(len(targets)), run_starts(users)[1:]))
        if len(targets)
        else []
    )
