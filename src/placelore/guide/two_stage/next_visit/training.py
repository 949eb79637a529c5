"""Training the rankers of next visits, by replaying the later part of the log.

One ranker is told the time of the visit. The other is not, and learns only from the steps of
outings, since a visit after a long gap has little to do with the one before it.
"""

from itertools import pairwise

import numpy as np

from placelore import runtime
from placelore.guide.data.geography import nearest
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import run_starts, scatter
from placelore.guide.methods.base import Moments
from placelore.guide.two_stage.next_visit.features import NextFeatures
from placelore.guide.two_stage.next_visit.onward import OnwardFeatures
from placelore.guide.two_stage.next_visit.routines import Routines, fit_routines
from placelore.guide.two_stage.ranker import Ranker
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.guide.two_stage.training import Examples, train_ranker
from placelore.storage import replace

# The weights that learning starts from. A log that is too small to learn from keeps them.
_WEIGHTS = {
    "own.month": 0.2,
    "own.after": 0.3,
    "last.km": -0.4,
    "place.visitors": 0.3,
    "after.place": 0.4,
    "after.kind": 0.3,
}
_TIMED_WEIGHTS = _WEIGHTS | {"own.hours": 0.3, "own.today": -1.0, "time.place": 0.5}
_ONWARD_WEIGHTS = _WEIGHTS | {
    "own.outing": -0.4,
    "after.together": 0.3,
    "outing.together": 0.1,
}
# These weigh as much as so many examples. A few hundred alone teach less than they already know.
_PRIOR_EXAMPLES = 1500
_LEAST_OUTING_SHARE = 0.05  # Of a log's steps. With fewer on outings, all of them are examples.
# Quantiles of time. What everyone did before a period is all that its examples see.
_PERIODS = (0.25, 0.5, 0.75, 1)
_MOST_USERS = 1500  # In a period.
_MOST_A_USER = 48  # Examples in a period.
_ONWARD_SHARE = 0.6  # Of ``next_lessons``, for the ranker that is not told the time.
_TIMED_NETWORKS = 2  # Times ``networks``, for the ranker that is.
_PLACES_DRAWN = 30  # About so many of the candidates, besides the one that was visited.


def train_next(
    data: Interactions, routines: Routines, settings: TwoStageSettings, seed: int, timed: bool
) -> Ranker:
    """Train a ranker of next visits. ``routines`` are those of the whole log."""
    describer = NextFeatures if timed else OnwardFeatures
    examples = _examples(data, describer, settings, seed) if settings.epochs else []

    # Any one question tells the features' names.
    place = data.timeline.visits.values[:1]
    day = data.timeline.days[:1]
    question = Moments(place, day, known=np.ones(1, int), when=day)
    names = describer(data, routines, settings).columns(question, np.zeros(1, int), place)
    columns = {name: column for column, name in enumerate(names)}
    start = _TIMED_WEIGHTS if timed else _ONWARD_WEIGHTS
    if timed:
        settings = replace(settings, networks=_TIMED_NETWORKS * settings.networks)
    ranker, _ = train_ranker(examples, columns, start, settings, seed)
    count = sum(len(part.users) for part in examples)
    return _tempered(ranker, start, count / (count + _PRIOR_EXAMPLES))


def _tempered(ranker: Ranker, start: dict[str, float], share: float) -> Ranker:
    """Mix this share of a trained ranker's score with that of the starting weights."""
    inputs = ranker.inputs
    untrained = inputs["name"].map(start).fillna(0) * inputs["scale"]
    weight = share * inputs["weight"] + (1 - share) * untrained
    *hidden, output = ranker.layers
    return Ranker(inputs.assign(weight=weight), (*hidden, output * np.float32(share)))


def _examples(
    data: Interactions, describer: type[NextFeatures], settings: TwoStageSettings, seed: int
) -> list[Examples]:
    days = data.timeline.days
    users = data.timeline.visits.owners()
    follows_another = np.arange(len(days)) > data.timeline.visits.offsets[users]
    lessons = float(settings.next_lessons)
    if describer is OnwardFeatures:
        places = data.timeline.visits.values
        is_on_outing = np.diff(days) * 24 <= settings.outing_hours
        follows_another[1:] &= places[1:] != places[:-1]
        on_outings = follows_another & np.append(False, is_on_outing)
        if on_outings.sum() >= _LEAST_OUTING_SHARE * follows_another.sum():
            follows_another = on_outings
        lessons *= _ONWARD_SHARE
    examples = []
    for start, stop in pairwise(np.quantile(days, _PERIODS)):
        targets = np.flatnonzero((days > start) & (days <= stop) & follows_another)
        if not len(targets):
            continue
        earlier = data.only(~(data.events.days > start))  # Visits without a time stay.
        features = describer(earlier, fit_routines(earlier, settings), settings)
        sample = _sample(targets, users[targets], lessons / (len(_PERIODS) - 1), seed)
        examples += _replayed(data, features, sample, seed)
    return examples


def _sample(targets: np.ndarray, users: np.ndarray, wanted: float, seed: int) -> np.ndarray:
    """A sample of about so many of a period's visits, in which no one has very many."""
    distinct, user_codes, counts = np.unique(users, return_inverse=True, return_counts=True)
    draws = scatter(distinct + targets[0], seed)  # They differ between periods.
    chosen = np.argsort(np.argsort(draws)) < _MOST_USERS
    chance = np.where(chosen, np.minimum(_MOST_A_USER / counts, 1), 0)[user_codes]
    chance *= min(wanted / chance.sum(), 1)
    return targets[scatter(targets, seed) < chance]


def _replayed(
    data: Interactions, features: NextFeatures, targets: np.ndarray, seed: int
) -> list[Examples]:
    """An example for each of these visits of the timeline, if it is among its candidates."""
    if not len(targets):
        return []
    visits = data.timeline.visits
    days = data.timeline.days
    settings = features.settings
    users = visits.offsets.searchsorted(targets, "right") - 1
    origins, origin_rows = np.unique(visits.values[targets - 1], return_inverse=True)
    neighbours, km = nearest(data.places.points, settings.next_candidates, features.public, origins)
    neighbours = np.where(np.isfinite(km), neighbours, -1)
    popular = features.most_visited(np.flatnonzero(features.public))

    def replay(positions: np.ndarray) -> Examples:
        """The examples of one user, given as positions in ``targets``."""
        asked = targets[positions]
        span = visits.span(users[positions[0]])
        rng = np.random.default_rng([seed, asked[0]])
        when = np.full(len(asked), np.nan) if isinstance(features, OnwardFeatures) else days[asked]
        moments = Moments(visits.values[span], days[span], asked - span.start, when)
        moments = moments.recent(settings.next_history)

        places = features.candidates(moments, neighbours[origin_rows[positions]], popular)
        places[places == moments.here[:, None]] = -1
        visited = places == visits.values[asked, None]
        useful = visited.any(axis=1)
        chance = np.where(visited, 1, _chances(places, moments.places)).clip(max=1)
        drawn = (rng.random(places.shape) < chance) & useful[:, None]
        columns = features.columns(moments, drawn.nonzero()[0], places[drawn])
        return Examples(
            users=users[positions][useful],
            lengths=drawn.sum(axis=1)[useful],
            table=np.array(list(columns.values()), np.float32).T,
            visited=visited[drawn],
            stands_for=(1 / chance[drawn]).astype(np.float32),
        )

    by_user = np.split(np.arange(len(targets)), run_starts(users)[1:])
    return runtime.parallel(replay, by_user)


def _chances(candidates: np.ndarray, history: np.ndarray) -> np.ndarray:
    """How likely each candidate is to be drawn. The person's habits are the hardest rivals."""
    own, counts = np.unique(history, return_counts=True)
    positions = own.searchsorted(candidates).clip(max=len(own) - 1)
    visits = np.where(own[positions] == candidates, counts[positions], 0)
    weights = np.where(candidates >= 0, 1 + 3 * np.sqrt(visits), 0)
    return weights * _PLACES_DRAWN / weights.sum(axis=1, keepdims=True).clip(1)
