"""The default method: candidates from several sources, put in order by a learned ranker."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import Rows, ranked, scatter
from placelore.guide.methods.base import Moments, Ranking, Recommender, Run
from placelore.guide.two_stage.exposure import handicaps
from placelore.guide.two_stage.features import GROUP, Features
from placelore.guide.two_stage.groups import recency
from placelore.guide.two_stage.index import Sources
from placelore.guide.two_stage.next_visit.features import NextFeatures
from placelore.guide.two_stage.next_visit.model import next_places
from placelore.guide.two_stage.next_visit.routines import Routines, fit_routines
from placelore.guide.two_stage.ranker import Ranker
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.storage import replace, saved

# Where learning starts, and all that a log too small to learn from gets.
START = {
    "rough.sum": 0.7, "place.visitors": 0.3, "near.within_0.5km": 0.1, "near.within_3km": 0.1, "category.lift": 0.4,
    "times.alike": 0.1,
}  # fmt: skip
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
_SAMPLE, _SAMPLE_DEPTH = 400, 50  # The lists in which exposure is measured.
_OWN_FIT = 0.3  # Revisits go by their count and recency, and then by their rough score.


@saved("guide.two-stage")
class TwoStage(Recommender):
    sources: Sources
    ranker: Ranker
    examples: int  # How many the ranker learnt from, and for how many epochs.
    epochs: int
    pairs: int  # Of a user and a place, in the log at that time.
    handicaps: np.ndarray | None = None  # Taken off the scores of the usual lists.
    routines: Routines | None = None  # These two need visits with dates.
    next_ranker: Ranker | None = None

    name, Settings, studies = "default", TwoStageSettings, ("quick", "share")
    components = ("ranker", "alike", "peers", "taste")

    @classmethod
    def fit(cls, data: Interactions, settings: TwoStageSettings, run: Run) -> Self:
        """Fit the sources to the whole log, and train the ranker on visits that are hidden from copies of them."""
        from placelore.guide.two_stage.examples import training_examples
        from placelore.guide.two_stage.place_features import surroundings
        from placelore.guide.two_stage.sources import fit_sources
        from placelore.guide.two_stage.training import train_ranker

        around = surroundings(data, settings)
        features = Features(data, fit_sources(data, around, settings, run.seed), settings)
        trains = settings.epochs > 0 and "ranker" not in run.omit
        examples = (
            training_examples(data, around, features.rows, settings, run.seed) if trains else []
        )
        runtime.say("Training the ranker...")
        shown = {
            name: features.rows.index(name)
            for name in features.names
            if _source(name) not in run.omit
        }
        ranker, epochs = train_ranker(
            examples, shown, START, settings.for_users(data.n_users), run.seed
        )
        if trains and not epochs:
            runtime.say(
                "The log is too small to tune the ranker on, so it weighs the evidence in a fixed way."
            )
        count = sum(len(one.users) for one in examples)
        model = cls(
            data, settings, features.sources, ranker, count, epochs, len(data.visits.values)
        )
        del examples, features
        return model._with_handicaps()._with_routines(
            None if "next" in run.omit else run.seed, trains
        )

    def _with_handicaps(self) -> Self:
        data, plain = self.data, replace(self, handicaps=None)
        users = (data.visits.lengths() > 0).nonzero()[0]
        people = list(map(data.person, users[ranked(scatter(users), _SAMPLE)].tolist()))
        lists = plain.best(people, data.places.recommendable, _SAMPLE_DEPTH, False)
        return replace(self, handicaps=handicaps(lists, data.n_places, self.settings.exposure))

    def _with_routines(self, seed: int | None, trains: bool = True) -> Self:
        """With the routines of its data and, if there is a seed, a ranker of next visits."""
        if self.data.clock is None:
            return replace(self, routines=None, next_ranker=None)
        routines, ranker = fit_routines(self.data, self.settings), self.next_ranker
        if ranker is None and seed is not None:
            from placelore.guide.two_stage.next_visit.training import train_next

            runtime.say("Learning where people go next...")
            ranker = train_next(
                self.data,
                routines,
                self.settings if trains else replace(self.settings, epochs=0),
                seed,
            )
        return replace(self, routines=routines, next_ranker=ranker)

    def refreshed(
        self, data: Interactions, users: np.ndarray, places: np.ndarray, run: Run
    ) -> Self:
        """Fit the sources again and keep the rankers, unless the log has doubled, or has other kinds of feature."""
        from placelore.guide.two_stage.place_features import surroundings
        from placelore.guide.two_stage.sources import fit_sources

        sources = fit_sources(data, surroundings(data, self.settings), self.settings, run.seed)
        kept = replace(self, data=data, sources=sources)
        now, before = (
            {*map(_source, names)} - {"worth"} for names in (kept.features.names, self.ranker.names)
        )
        if now == before and self.epochs and len(data.visits.values) < 2 * self.pairs:
            return kept._with_handicaps()._with_routines(run.seed)
        return self.fit(data, self.settings, run)

    def with_places(self, data: Interactions, neighbours: object) -> Self:
        """A place without visits scores as it would have in training."""
        from placelore.guide.two_stage.place_features import place_features, surroundings

        old, first = self.sources, self.data.n_places
        more = (0, data.n_places - first)
        alike = (
            Rows(np.pad(old.alike.offsets, more, mode="edge"), old.alike.values),
            old.alike_weights,
        )
        features = place_features(data, *alike, surroundings(data, self.settings), self.settings)
        kept = None if self.handicaps is None else np.pad(self.handicaps, more)
        masks = (np.pad(mask, more) for mask in (old.leads, old.shared))
        sources = Sources(
            *alike, *features, old.users, np.pad(old.places, (more, (0, 0))), old.gram, *masks
        )
        return replace(self, data=data, sources=sources, handicaps=kept)._with_routines(None)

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
        return np.array([self.features.rows.index(name) for name in self.ranker.names])

    def best(
        self, people: Sequence[Person], allowed: np.ndarray, count: int, revisits: bool
    ) -> list[Ranking]:
        features, first_stage = self.features, self.features.first_stage(len(people))

        def rank(some: Sequence[Person]) -> list[Ranking]:
            group, found = features.describe(some, allowed, count, first_stage)
            scores, lists = self.ranker(found.table.take(self._inputs, axis=1)).astype(float), []
            for row, (person, size) in enumerate(zip(some, found.sizes.tolist(), strict=True)):
                places, values = found.places[row, :size], scores[row, :size]
                values = self._adjusted(person, places[: len(values)], values)
                if size > len(values):  # The rest follow the shortlist, in rough order.
                    values = np.append(
                        values,
                        values.min() - np.log1p(np.arange(1, size - len(values) + 1) / len(values)),
                    )
                if revisits:
                    again, fit = (
                        allowed[person.places],
                        found.own_fit[group.offsets[row] :][: len(person.places)],
                    )
                    habits = (
                        (values.max() if size else 0)
                        + np.log(person.counts * recency(person.ages))
                        + _OWN_FIT * fit
                    )
                    places, values = (
                        np.append(places, person.places[again]),
                        np.append(values, habits[again]),
                    )
                chosen = ranked(values, count)
                lists.append((places[chosen], values[chosen]))
            return lists

        groups = [people[first : first + GROUP] for first in range(0, len(people), GROUP)]
        return [one for lists in runtime.parallel(rank, groups) for one in lists]

    def _adjusted(self, person: Person, places: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The ranker's scores, for the hour; and so that lists differ from each other, and vary within themselves."""
        if person.when is not None and self.routines is not None:
            scores = scores + self.routines.suited(places, np.array(person.when))
        if person.everything:
            return scores
        scores = scores if self.handicaps is None else scores - self.handicaps[places]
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
        """How far each score would fall if one kind of evidence were as weak as for the shortlist's weakest tenth.

        For a place that is not on the shortlist, every kind counts alike.
        """
        found, names = (
            self.features.describe([person], allowed, 0, self.features.first_stage(1))[1],
            self.ranker.names,
        )
        table, falls = (
            found.table[0, self._inputs, : found.sizes[0]],
            np.ones((len(_BEHIND), len(places))),
        )
        asked, listed = (places[:, None] == found.places[0, : found.sizes[0]]).nonzero()
        if len(asked):
            low, high = np.quantile(table, [0.1, 0.9], axis=1).astype(np.float32)
            weak = np.where(np.array(names) == "near.nearest", high, low)[:, None]
            behind = np.array(
                [[name.startswith(starts) for name in names] for starts in ((), *_BEHIND.values())]
            )
            scores = self.ranker(np.where(behind[:, :, None], weak, table[:, listed]))
            falls[:, asked] = scores[0] - scores[1:]
        return dict(zip(_BEHIND, falls, strict=True))


def _source(feature: str) -> str:
    return feature.split(".")[0]
