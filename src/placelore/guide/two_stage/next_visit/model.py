"""Ranking the places where a person may go next."""

from collections.abc import Iterator

import numpy as np

from placelore.guide.data.ragged import largest, ranked, scatter
from placelore.guide.methods.base import Moments, Ranking
from placelore.guide.two_stage.next_visit.features import NextFeatures
from placelore.guide.two_stage.ranker import Ranker

_QUESTIONS = 64  # At a time. Their arrays are questions × visits.


def next_places(
    features: NextFeatures, ranker: Ranker, moments: Moments, allowed: np.ndarray, count: int
) -> Iterator[Ranking]:
    """The ``count`` likeliest places at each moment. The candidates' scores are the logarithms of their chances.

    Other places follow them, by their visitors over their distance from the last place.
    """
    settings, visitors, public = (
        features.settings,
        features.data.visitors,
        features.public.nonzero()[0],
    )
    for first in range(0, len(moments.known), _QUESTIONS):
        some = slice(first, first + _QUESTIONS)
        part = Moments(
            moments.places, moments.days, moments.known[some], moments.when[some]
        ).recent(settings.next_history)
        closeness = features.points[part.last] @ features.points[public].T
        nearest = np.array([public[largest(row, settings.next_candidates)] for row in closeness])
        candidates = features.candidates(
            part, np.where(features.data.places.located[part.last, None], nearest, -1)
        )
        asked, at = ((candidates >= 0) & allowed[candidates]).nonzero()
        columns = features.columns(part, asked, candidates[asked, at])
        scores = ranker(np.array([columns[name] for name in ranker.names], np.float32)).astype(
            float
        )
        for row, last in enumerate(part.last.tolist()):
            places, values = candidates[row, at[asked == row]], scores[asked == row]
            values -= np.logaddexp.reduce(values)
            best = ranked(values, count)
            places, values = places[best], values[best]
            if len(places) < count:
                rest = np.setdiff1d(allowed.nonzero()[0], places, assume_unique=True)
                km = np.linalg.norm(features.points[rest] - features.points[last], axis=1)
                rest = rest[
                    ranked(
                        (visitors[rest] + 0.1 + 1e-6 * scatter(rest)) / (km + 1),
                        count - len(places),
                    )
                ]
                tail = values.min(initial=0) - np.log1p(np.arange(1, len(rest) + 1))
                places, values = np.append(places, rest), np.append(values, tail)
            yield places, values
