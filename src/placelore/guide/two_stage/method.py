"""The default method: candidates from several sources, put in order by a learned ranker."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import Rows, ranked, scatter
from placelore.guide.methods.base import Moments, Ranking, Recommender, Run
from placelore.guide.two_stage.exposure import exposure_penalties
from placelore.guide.two_stage.features import GROUP, Features, source_of
from placelore.guide.two_stage.groups import recency
from placelore.guide.two_stage.index import Sources
from placelore.guide.two_stage.next_visit.features import NextFeatures
from placelore.guide.two_stage.next_visit.model import next_places
from placelore.guide.two_stage.next_visit.routines import Routines, fit_routines
from placelore.guide.two_stage.ranker import Ranker
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.storage import replace, saved

# The weights that learning starts from. A log that is too small to learn from keeps them.
START = {
    "rough.sum": 0.7,
    "place.visitors": 0.3,
    "near.within_0.5km": 0.1,
    "near.within_3km": 0.1,
    "category.lift": 0.4,
    "times.alike": 0.1,
}
# The features behind each kind of reason, by how their names start.
_BEHIND = {
    "alike": (
        "alike.sum",
        "alike.links",
        "alike.own",
        "alike.suited",
        "peers.sum",
        "rough.",
        "taste.",
        "times.alike",
    ),
    "near": (
        "near.sum",
        "near.nearest",
        "near.within",
        "near.rare",
        "times.within",
        "counts.within",
    ),
    "friends": ("friends.sum", "friends.alike"),
    "category": ("category.seen", "category.lift"),
    "popular": ("place.",),
}
# Exposure is measured in so many lists of this length.
_SAMPLE = 400
_SAMPLE_DEPTH = 50
_OWN_FIT = 0.3  # Revisits go by their count and recency, and then by their rough score.


@saved("guide.two-stage", renamed={"handicaps": "exposure_penalties"})
class TwoStage(Recommender):
    sources: Sources
    ranker: Ranker
    examples: int  # How many the ranker learnt from, and for how many epochs.
    epochs: int
    pairs: int  # Of a user and a place, in the log at that time.
    exposure_penalties: np.ndarray | None = None  # Taken off the scores of the usual lists.
    routines: Routines | None = None  # These two need visits with dates.
    next_ranker: Ranker | None = None

    name = "default"
    Settings = TwoStageSettings
    studies = ("quick", "share")
    components = ("ranker", "alike", "peers", "taste")

    @classmethod
    def fit(cls, data: Interactions, settings: TwoStageSettings, run: Run) -> Self:
        """Fit the sources to the whole log, and the ranker to visits hidden from copies of them."""
        from placelore.guide.two_stage.examples import training_examples
        from placelore.guide.two_stage.place_features import surroundings
        from placelore.guide.two_stage.sources import fit_sources
        from placelore.guide.two_stage.training import train_ranker

        around = surroundings(data, settings)
        features = Features(data, fit_sources(data, around, settings, run.seed), settings)
        trains = settings.epochs > 0 and "ranker" not in run.omit
        examples = []
        if trains:
            examples = training_examples(data, around, features.rows, settings, run.seed)

        runtime.say("Training the ranker...")
        names = [name for name in features.names if source_of(name) not in run.omit]
        columns = {name: features.rows.index(name) for name in names}
        ranker, epochs = train_ranker(
            examples, columns, START, settings.for_users(data.n_users), run.seed
        )
        if trains and not epochs:
            runtime.say(
                "The log is too small to tune the ranker on, so it weighs the evidence in a fixed"
                " way."
            )
        model = cls(
            data,
            settings,
            features.sources,
            ranker,
            examples=sum(len(part.users) for part in examples),
            epochs=epochs,
            pairs=len(data.visits.values),
        )
        del examples, features  # They are large, and the next visit has examples of its own.
        next_seed = None if "next" in run.omit else run.seed
        return model._with_exposure_penalties()._with_routines(next_seed, trains)

    def _with_exposure_penalties(self) -> Self:
        data = self.data
        users = (data.visits.lengths() > 0).nonzero()[0]
        sample = users[ranked(scatter(users), _SAMPLE)]
        people = [data.person(user) for user in sample.tolist()]
        plain = replace(self, exposure_penalties=None)
        plain.features.use_kernel()
        lists = plain.best(people, data.places.recommendable, _SAMPLE_DEPTH, revisits=False)
        return replace(
            self,
            exposure_penalties=exposure_penalties(lists, data.n_places, self.settings.exposure),
        )

    def _with_routines(self, seed: int | None, trains: bool = True) -> Self:
        """With the routines of its data and, if there is a seed, a ranker of next visits."""
        if self.data.clock is None:
            return replace(self, routines=None, next_ranker=None)
        routines = fit_routines(self.data, self.settings)
        ranker = self.next_ranker
        if ranker is None and seed is not None:
            from placelore.guide.two_stage.next_visit.training import train_next

            runtime.say("Learning where people go next...")
            settings = self.settings if trains else replace(self.settings, epochs=0)
            ranker = train_next(self.data, routines, settings, seed)
        return replace(self, routines=routines, next_ranker=ranker)

    def refreshed(
        self, data: Interactions, users: np.ndarray, places: np.ndarray, run: Run
    ) -> Self:
        """Refit the sources. Keep the rankers, unless the log has doubled or changed in kind."""
        from placelore.guide.two_stage.place_features import surroundings
        from placelore.guide.two_stage.sources import fit_sources

        sources = fit_sources(data, surroundings(data, self.settings), self.settings, run.seed)
        kept = replace(self, data=data, sources=sources)
        same_kinds = _kinds_of_evidence(kept.features.names) == _kinds_of_evidence(
            self.ranker.names
        )
        doubled = len(data.visits.values) >= 2 * self.pairs
        if same_kinds and self.epochs and not doubled:
            return kept._with_exposure_penalties()._with_routines(run.seed)
        return self.fit(data, self.settings, run)

    def with_places(self, data: Interactions, neighbours: object) -> Self:
        """A place without visits scores as it would have in training."""
        from placelore.guide.two_stage.place_features import place_features, surroundings

        old = self.sources
        at_end = (0, data.n_places - self.data.n_places)
        links = Rows(np.pad(old.alike.offsets, at_end, mode="edge"), old.alike.values)
        around = surroundings(data, self.settings)
        nearby, nearby_weights, features = place_features(
            data, links, old.alike_weights, around, self.settings
        )
        sources = replace(
            old,
            alike=links,
            nearby=nearby,
            nearby_weights=nearby_weights,
            place_features=features,
            places=np.pad(old.places, (at_end, (0, 0))),
            followable=np.pad(old.followable, at_end),
            shared=np.pad(old.shared, at_end),
        )
        penalties = (
            None if self.exposure_penalties is None else np.pad(self.exposure_penalties, at_end)
        )
        return replace(
            self, data=data, sources=sources, exposure_penalties=penalties
        )._with_routines(None)

    @property
    def tuning(self) -> dict[str, Any]:
        return {"lessons learnt from": self.examples, "ranker epochs": self.epochs}

    def vectors(self, kind: str) -> np.ndarray:
        return self.sources.users if kind == "user" else self.sources.places

    @cached_property
    def features(self) -> Features:
        return Features(self.data, self.sources, self.settings)

    @cached_property
    def _inputs(self) -> np.ndarray:
        """The rows of a shortlist's table that the ranker takes, in its order."""
        return np.array([self.features.rows.index(name) for name in self.ranker.names])

    def best(
        self, people: Sequence[Person], allowed: np.ndarray, count: int, revisits: bool
    ) -> list[Ranking]:
        features = self.features
        first_stage = features.first_stage(len(people))

        def rank(some: Sequence[Person]) -> list[Ranking]:
            group, found = features.describe(some, allowed, count, first_stage)
            all_scores = self.ranker(found.table.take(self._inputs, axis=1)).astype(float)
            lists = []
            for row, person in enumerate(some):
                places = found.places[row, : found.sizes[row]]
                scores = all_scores[row, : len(places)]
                scores = self._adjusted(person, places[: len(scores)], scores)
                scores = _with_tail(scores, len(places))
                if revisits:
                    start = group.offsets[row]
                    own_fit = found.own_fit[start : start + len(person.places)]
                    places, scores = _with_revisits(person, own_fit, allowed, places, scores)
                chosen = ranked(scores, count)
                lists.append((places[chosen], scores[chosen]))
            return lists

        groups = [people[first : first + GROUP] for first in range(0, len(people), GROUP)]
        return [one for lists in runtime.parallel(rank, groups) for one in lists]

    def _adjusted(self, person: Person, places: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Suit the ranker's scores to the hour, and hold back the commonest and repeated places."""
        if person.when is not None and self.routines is not None:
            scores = scores + self.routines.suited(places, np.array(person.when))
        if person.everything:
            return scores
        if self.exposure_penalties is not None:
            scores = scores - self.exposure_penalties[places]
        return scores - self.data.places.repeats(
            places, scores, self.settings.same_name, self.settings.same_category
        )

    @cached_property
    def _next_features(self) -> NextFeatures:
        assert self.routines is not None
        return NextFeatures(self.data, self.routines, self.settings)

    def next_places(self, moments: Moments, allowed: np.ndarray, count: int) -> Iterator[Ranking]:
        if self.next_ranker is None:
            return super().next_places(moments, allowed, count)
        return next_places(self._next_features, self.next_ranker, moments, allowed, count)

    def influences(
        self, person: Person, allowed: np.ndarray, places: np.ndarray
    ) -> dict[str, np.ndarray]:
        """How far each score would fall if one kind of evidence were weak.

        Weak is as for the shortlist's weakest tenth. For a place that is not on the shortlist,
        every kind counts alike.
        """
        _, found = self.features.describe([person], allowed, 0, self.features.first_stage(1))
        size = found.sizes[0]
        table = found.table[0, self._inputs, :size]
        falls = np.ones((len(_BEHIND), len(places)))
        asked, listed = (places[:, None] == found.places[0, :size]).nonzero()
        if len(asked):
            names = self.ranker.names
            low, high = np.quantile(table, [0.1, 0.9], axis=1).astype(np.float32)
            weak = np.where(np.array(names) == "near.nearest", high, low)
            # The first row weakens nothing, and each further row one kind of evidence.
            prefixes = [(), *_BEHIND.values()]
            weakened = np.array([[name.startswith(one) for name in names] for one in prefixes])
            scores = self.ranker(np.where(weakened[:, :, None], weak[:, None], table[:, listed]))
            falls[:, asked] = scores[0] - scores[1:]
        return dict(zip(_BEHIND, falls, strict=True))


def _kinds_of_evidence(features: Iterable[str]) -> set[str]:
    """Whether some visited place is left out of lists does not change the kind of a log."""
    return {source_of(name) for name in features} - {"worth"}


def _with_tail(scores: np.ndarray, length: int) -> np.ndarray:
    """Add falling scores for the places beyond the shortlist, which follow in rough order."""
    if length == len(scores):
        return scores
    further = np.arange(1, length - len(scores) + 1)
    return np.append(scores, scores.min() - np.log1p(further / len(scores)))


def _with_revisits(
    person: Person, own_fit: np.ndarray, allowed: np.ndarray, places: np.ndarray, scores: np.ndarray
) -> Ranking:
    """Add the person's own places. One latest visit scores about as much as the best new place."""
    best = scores.max() if len(scores) else 0
    habits = best + np.log(person.counts * recency(person.ages)) + _OWN_FIT * own_fit
    again = allowed[person.places]
    return np.append(places, person.places[again]), np.append(scores, habits[again])
