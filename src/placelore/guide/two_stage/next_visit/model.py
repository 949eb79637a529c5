"""Ranking the places where a person may go next."""

from collections.abc import Iterator

import numpy as np

from placelore.guide.data.ragged import largest, ranked, scatter
from placelore.guide.methods.base import Moments, Ranking
from placelore.guide.two_stage.next_visit.features import NextFeatures
from placelore.guide.two_stage.ranker import Ranker

_QUESTIONS = 64  # So many are answered at a time, since their arrays are questions × visits.
_LEAST_VISITORS = 0.1  # Added, so that places without visitors are still in order of distance.
_TIE_BREAK = 1e-6


def next_places(
    features: NextFeatures, ranker: Ranker, moments: Moments, allowed: np.ndarray, count: int
) -> Iterator[Ranking]:
    """The ``count`` likeliest places at each moment. Candidates score their log chance."""
    public = np.flatnonzero(features.public & allowed)
    popular = features.most_visited(public)
    for first in range(0, len(moments.known), _QUESTIONS):
        batch = slice(first, first + _QUESTIONS)
        questions = Moments(moments.places, moments.days, moments.known[batch], moments.when[batch])
        questions = questions.recent(features.settings.next_history)
        nearest = _nearest(features, questions.last, public)
        candidates = features.candidates(questions, nearest, popular)

        # All pairs of a question and one of its allowed candidates are scored together.
        is_option = (candidates >= 0) & allowed[candidates]
        is_option &= candidates != questions.here[:, None]
        asked, _ = is_option.nonzero()
        places = candidates[is_option]
        columns = features.columns(questions, asked, places)
        table = np.array([columns[name] for name in ranker.names], np.float32)
        scores = ranker(table).astype(float)

        for question, last in enumerate(questions.last.tolist()):
            of_question = asked == question
            # This is the softmax, in logarithms: the chances of a question's options sum to one.
            log_chances = scores[of_question]
            log_chances -= np.logaddexp.reduce(log_chances)
            best = ranked(log_chances, count)
            ranking = (places[of_question][best], log_chances[best])
            if len(best) < count:
                others = questions.allowed(question, allowed)
                ranking = _filled_up(features, ranking, last, others, count)
            yield ranking


def _nearest(features: NextFeatures, origins: np.ndarray, public: np.ndarray) -> np.ndarray:
    """A row of the nearest of these places for each origin, or of -1 if it has no coordinates."""
    # On a sphere, the greater the dot product of two points, the closer they are.
    closeness = features.points[origins] @ features.points[public].T
    count = features.settings.next_candidates
    nearest = np.array([public[largest(row, count)] for row in closeness])
    return np.where(features.data.places.located[origins, None], nearest, -1)


def _filled_up(
    features: NextFeatures, ranking: Ranking, last: int, allowed: np.ndarray, count: int
) -> Ranking:
    """Fill up a list that is too short with other places, by their visitors over their distance."""
    places, scores = ranking
    others = np.setdiff1d(allowed.nonzero()[0], places, assume_unique=True)
    km = np.linalg.norm(features.points[others] - features.points[last], axis=1)
    visitors = features.data.visitors[others] + _LEAST_VISITORS + _TIE_BREAK * scatter(others)
    appeal = visitors / (km + 1)
    others = others[ranked(appeal, count - len(places))]

    # They are given a half, a third, a quarter and so on of the chance of the last candidate.
    ranks = np.arange(1, len(others) + 1)
    tail = scores.min(initial=0) - np.log1p(ranks)
    return np.append(places, others), np.append(scores, tail)
