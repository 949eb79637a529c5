"""The default method: candidates from several sources, put in order by a learned ranker."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import Rows, ranked, scatter
from placelore.guide.methods.base import Moments, Ranking, Recommender, Run
from placelore.guide.two_stage.exposure import exposure_penalties, of_new_places
from placelore.guide.two_stage.features import GROUP, Features, FirstStage, source_of
from placelore.guide.two_stage.groups import recency
from placelore.guide.two_stage.index import Sources
from placelore.guide.two_stage.next_visit.features import NextFeatures
from placelore.guide.two_stage.next_visit.model import next_places
from placelore.guide.two_stage.next_visit.onward import OnwardFeatures
from placelore.guide.two_stage.next_visit.routines import Routines, fit_routines
from placelore.guide.two_stage.ranker import Ranker
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.storage import replace, saved

# The weights that learning starts from. A log that is too small to learn from keeps them.
STARTING_WEIGHTS = {
    "rough.sum": 0.7,
    "place.visitors": 0.3,
    "near.within_0.5km": 0.1,
    "near.within_3km": 0.1,
    "category.lift": 0.4,
    "times.alike": 0.1,
}
# The features behind each kind of reason, by how their names start.
_FEATURES_BY_REASON = {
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
_EXPOSURE_LISTS = 400
_EXPOSURE_LENGTH = 50
# Revisits go by their count and recency, and with this weight by their rough score.
_ROUGH_WEIGHT = 0.3
# Someone of whom nothing is known gets the popular places, and the ranker has only this weight.
_TIE_BREAK = 0.01
_WEAKEST_TENTH = (0.1, 0.9)  # The quantiles of a feature for which more is better, or is worse.


@saved("guide.two-stage", renamed={"handicaps": "exposure_penalties"})
class TwoStage(Recommender):
    """The default method.

    Attributes:
        sources: The models of the first stage.
        ranker: The second stage.
        examples: How many examples the ranker learnt from.
        epochs: For how many epochs it learnt. With 0, it has its starting weights.
        pairs: How many pairs of a user and a place the log had at that time.
        exposure_penalties: What each place's score loses, so that it is not in too many lists.
        routines: When places are visited, and what follows what. None if visits have no dates.
        next_ranker: The ranker of next visits, which needs those routines.
        onward_ranker: The same for questions without a time. In a file of format 2, which lacks
            it, ``next_ranker`` has learnt to answer those too.
    """

    sources: Sources
    ranker: Ranker
    examples: int
    epochs: int
    pairs: int
    exposure_penalties: np.ndarray | None = None
    routines: Routines | None = None
    next_ranker: Ranker | None = None
    onward_ranker: Ranker | None = None

    name = "default"
    Settings = TwoStageSettings
    studies = ("quick", "share")
    reads_atlas = True
    least_spread = 0.5  # A score is a logarithm of odds.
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
            examples, columns, STARTING_WEIGHTS, settings.for_users(data.n_users), run.seed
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
        """Work the penalties out afresh, from a sample of lists that are made without any."""
        data = self.data
        users = np.flatnonzero(data.visits.lengths())
        sample = users[ranked(scatter(users), _EXPOSURE_LISTS)]
        people = [data.person(user) for user in sample.tolist()]
        plain = replace(self, exposure_penalties=None)
        plain.features.use_kernel()
        lists = plain.best(people, data.places.recommendable, _EXPOSURE_LENGTH, revisits=False)
        penalties = exposure_penalties(
            lists, data.places.main_kinds, self.settings.exposure, self.settings.kind_exposure
        )
        return replace(self, exposure_penalties=penalties)

    def _with_routines(self, seed: int | None, trains: bool = True) -> Self:
        """Fit the routines to the data. Given a seed, also make missing rankers of next visits.

        Unless it ``trains``, they keep their starting weights.
        """
        if self.data.clock is None:
            return replace(self, routines=None, next_ranker=None, onward_ranker=None)
        routines = fit_routines(self.data, self.settings)
        timed = self.next_ranker
        onward = self.onward_ranker
        if onward is None and seed is not None:
            from placelore.guide.two_stage.next_visit.training import train_next

            runtime.say("Learning where people go next...")
            settings = self.settings if trains else replace(self.settings, epochs=0)
            timed = timed or train_next(self.data, routines, settings, seed, timed=True)
            onward = train_next(self.data, routines, settings, seed, timed=False)
        return replace(self, routines=routines, next_ranker=timed, onward_ranker=onward)

    def refreshed(
        self, data: Interactions, users: np.ndarray, places: np.ndarray, run: Run
    ) -> Self:
        """Refit the sources. Keep the rankers, unless the log has doubled or changed in kind."""
        from placelore.guide.two_stage.place_features import surroundings
        from placelore.guide.two_stage.sources import fit_sources

        sources = fit_sources(data, surroundings(data, self.settings), self.settings, run.seed)
        kept = replace(self, data=data, sources=sources)
        kinds_now = _kinds_of_evidence(kept.features.names)
        same_kinds = kinds_now == _kinds_of_evidence(self.ranker.names)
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
        described = place_features(data, links, old.alike_weights, around, self.settings)
        sources = replace(
            old,
            alike=links,
            nearby=described.nearby,
            nearby_weights=described.nearby_weights,
            place_features=described.features,
            places=np.pad(old.places, (at_end, (0, 0))),
            followable=np.pad(old.followable, at_end),
            shared=np.pad(old.shared, at_end),
        )
        sources = sources.guarding(data.places.homes, data.places.sensitive)
        penalties = self.exposure_penalties
        if penalties is not None:
            penalties = of_new_places(penalties, data.places.main_kinds)
        larger = replace(self, data=data, sources=sources, exposure_penalties=penalties)
        return larger._with_routines(seed=None)

    @property
    def tuning(self) -> dict[str, object]:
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
        first_stage = self.features.first_stage(len(people))

        def rank_group(first: int) -> list[Ranking]:
            members = people[first : first + GROUP]
            return self._ranked_group(members, allowed, count, revisits, first_stage)

        by_group = runtime.parallel(rank_group, range(0, len(people), GROUP))
        return [ranking for lists in by_group for ranking in lists]

    def _ranked_group(
        self,
        people: Sequence[Person],
        allowed: np.ndarray,
        count: int,
        revisits: bool,
        first_stage: FirstStage,
    ) -> list[Ranking]:
        """Do the work of :meth:`best` for a few people, whose features are worked out together."""
        group, shortlists = self.features.describe(people, allowed, first_stage)
        inputs = shortlists.table.take(self._inputs, axis=1)
        all_scores = self.ranker(inputs).astype(float)
        tails = None
        if count > shortlists.places.shape[1]:
            tails = self.features.tails(group, allowed, first_stage, shortlists, count)
        lists = []
        for row, person in enumerate(people):
            places = shortlists.places[row, : shortlists.sizes[row]]
            scores = self._adjusted(person, places, all_scores[row, : len(places)])
            if tails is not None:
                places, scores = _with_tail(places, scores, tails[row])
            if revisits:
                start = group.offsets[row]
                own_fit = shortlists.own_fit[start : start + len(person.places)]
                places, scores = _with_revisits(person, own_fit, allowed, places, scores)
            best = ranked(scores, count)
            lists.append((places[best], scores[best]))
        return lists

    def _adjusted(self, person: Person, places: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Suit the ranker's scores to the hour, and hold back the commonest and repeated places."""
        is_unknown = not (len(person.places) or len(person.hints) or len(person.friends))
        if is_unknown:
            scores = np.log1p(self.data.visitors[places]) + _TIE_BREAK * scores
        if person.when is not None and self.routines is not None:
            scores = scores + self.routines.suited(places, np.array(person.when))
        if person.everything:
            return scores
        if self.exposure_penalties is not None and not is_unknown:
            scores = scores - self.exposure_penalties[places]
        return scores - self.data.places.repeats(
            places, scores, self.settings.same_name, self.settings.same_category
        )

    @cached_property
    def _next_features(self) -> NextFeatures:
        assert self.routines is not None
        return NextFeatures(self.data, self.routines, self.settings)

    @cached_property
    def _onward_features(self) -> OnwardFeatures:
        assert self.routines is not None
        return OnwardFeatures(self.data, self.routines, self.settings)

    def next_places(self, moments: Moments, allowed: np.ndarray, count: int) -> Iterator[Ranking]:
        if self.next_ranker is None:
            return super().next_places(moments, allowed, count)
        if self.onward_ranker is not None and np.isnan(moments.when).all():
            return next_places(self._onward_features, self.onward_ranker, moments, allowed, count)
        return next_places(self._next_features, self.next_ranker, moments, allowed, count)

    def influences(
        self, person: Person, allowed: np.ndarray, places: np.ndarray
    ) -> dict[str, np.ndarray]:
        """How far each score would fall if one kind of evidence were weak.

        Weak is as for the shortlist's weakest tenth. For a place that is not on the shortlist,
        every kind counts alike.
        """
        first_stage = self.features.first_stage(1)
        _, shortlists = self.features.describe([person], allowed, first_stage)
        size = shortlists.sizes[0]
        candidates = shortlists.places[0, :size]
        table = shortlists.table[0, self._inputs, :size]

        falls = np.ones((len(_FEATURES_BY_REASON), len(places)))
        in_list, in_shortlist = np.nonzero(places[:, None] == candidates)
        if len(in_list):
            names = self.ranker.names
            low, high = np.quantile(table, _WEAKEST_TENTH, axis=1).astype(np.float32)
            is_distance = np.array(names) == "near.nearest"
            weak = np.where(is_distance, high, low)

            # The first trial weakens nothing, and each further one a kind of evidence.
            trials = [table[:, in_shortlist]]
            for prefixes in _FEATURES_BY_REASON.values():
                is_weakened = np.array([name.startswith(prefixes) for name in names])
                trials.append(np.where(is_weakened[:, None], weak[:, None], trials[0]))
            scores = self.ranker(np.array(trials))
            falls[:, in_list] = scores[0] - scores[1:]
        return dict(zip(_FEATURES_BY_REASON, falls, strict=True))


def _kinds_of_evidence(features: Iterable[str]) -> set[str]:
    """Return the sources of these features, by which one kind of log differs from another."""
    # Whether some visited place is left out of lists does not change the kind of a log.
    return {source_of(name) for name in features} - {"worth"}


def _with_tail(places: np.ndarray, scores: np.ndarray, tail: np.ndarray) -> Ranking:
    """Add the places beyond the candidates, with falling scores."""
    if not len(tail):
        return places, scores
    further = np.arange(1, len(tail) + 1)
    tail_scores = scores.min() - np.log1p(further / len(scores))
    return np.append(places, tail), np.append(scores, tail_scores)


def _with_revisits(
    person: Person, own_fit: np.ndarray, allowed: np.ndarray, places: np.ndarray, scores: np.ndarray
) -> Ranking:
    """Add the person's own places. One latest visit scores about as much as the best new place."""
    best = scores.max() if len(scores) else 0
    habits = best + np.log(person.counts * recency(person.ages)) + _ROUGH_WEIGHT * own_fit
    again = allowed[person.places]
    return np.append(places, person.places[again]), np.append(scores, habits[again])
