"""The default method: candidates from several sources, put in order by a learned ranker."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import Rows, ranked
from placelore.guide.methods.base import Ranking, Recommender, Run
from placelore.guide.two_stage.candidates import Candidates, Generator, Sources, recency
from placelore.guide.two_stage.features import Features
from placelore.guide.two_stage.ranker import Ranker
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.storage import replace, saved

# The features behind each kind of reason, by how their names start.
_BEHIND = {
    "alike": ("alike.sum", "alike.links", "alike.own", "alike.suited", "peers.sum", "rough.", "taste.", "times.alike"),
    "near": ("near.sum", "near.nearest", "near.within", "near.rare", "times.within", "counts.within"),
    "friends": ("friends.",),
    "category": ("category.seen", "category.lift"),
    "popular": ("place.visitors",),
}


@saved("guide.two-stage")
class TwoStage(Recommender):
    sources: Sources
    ranker: Ranker
    examples: int  # How many the ranker learnt from, and for how many epochs.
    epochs: int

    name, Settings, studies = "default", TwoStageSettings, ("quick", "share")
    components = ("ranker", "alike", "peers", "taste")

    @classmethod
    def fit(cls, data: Interactions, settings: TwoStageSettings, run: Run) -> Self:
        """Train the ranker on hidden visits, then fit the sources to the whole log."""
        from placelore.guide.two_stage.examples import training_examples
        from placelore.guide.two_stage.sources import fit_sources, surroundings
        from placelore.guide.two_stage.training import train_ranker

        around = surroundings(data, settings)
        examples = [] if "ranker" in run.omit else training_examples(data, around, settings, run.seed)
        runtime.say("Training on all visits...")
        sources = fit_sources(data, around, settings, run.seed)
        names = Features(Generator(data, sources, settings)).names
        examples = [one for one in examples if one.names == names]  # A round may have hidden every repeat or time.
        shown = [name for name in names if name.split(".")[0] not in run.omit]
        ranker, epochs = train_ranker(names, shown, examples, settings, run.seed)
        if not epochs:
            runtime.say("The log is too small to tune the ranker on, so it weighs the evidence in a fixed way.")
        return cls(data, settings, sources, ranker, len(examples), epochs)

    def refreshed(self, data: Interactions, users: np.ndarray, places: np.ndarray, run: Run) -> Self:
        """Fit the sources again and keep the ranker, unless the data has gained or lost a kind of feature."""
        from placelore.guide.two_stage.sources import fit_sources, surroundings

        sources = fit_sources(data, surroundings(data, self.settings), self.settings, run.seed)
        kept = replace(self, data=data, sources=sources)
        same = set(kept.features.names) == set(self.ranker.inputs["name"])
        return kept if same and self.epochs else self.fit(data, self.settings, run)

    def with_places(self, data: Interactions, neighbours: object) -> Self:
        """A place without visits scores as it would have in training."""
        from placelore.guide.two_stage.sources import place_features, surroundings

        old, more = self.sources, data.n_places - self.data.n_places
        alike = Rows(np.pad(old.alike.offsets, (0, more), mode="edge"), old.alike.values), old.alike_weights
        features = place_features(data, *alike, surroundings(data, self.settings), self.settings)
        sources = Sources(*alike, *features, old.users, np.pad(old.places, ((0, more), (0, 0))), old.gram)
        return replace(self, data=data, sources=sources)

    @property
    def tuning(self) -> dict[str, Any]:
        return {"lessons learnt from": self.examples, "ranker epochs": self.epochs}

    def vectors(self, kind: str) -> np.ndarray:
        return self.sources.users if kind == "user" else self.sources.places

    @cached_property
    def features(self) -> Features:
        return Features(Generator(self.data, self.sources, self.settings))

    @cached_property
    def _columns(self) -> np.ndarray:
        return np.array([self.features.names.index(name) for name in self.ranker.inputs["name"]])

    def _score(self, table: np.ndarray) -> np.ndarray:
        return self.ranker(table[:, self._columns])

    def best(self, people: Sequence[Person], allowed: np.ndarray, count: int, revisits: bool) -> list[Ranking]:
        fallback = self.features.generator.fallback(allowed)
        return [self._one(person, allowed, fallback, count, revisits) for person in people]

    def _one(self, person: Person, allowed: np.ndarray, fallback: np.ndarray, count: int, revisits: bool) -> Ranking:
        candidates = self.features.generator.find(person, allowed, fallback, count)
        scores = self._score(self.features.table(candidates, candidates.order[: candidates.listed])).astype(float)
        if (beyond := len(candidates.order) - candidates.listed) > 0:  # The rest follow the shortlist, in rough order.
            scores = np.append(scores, scores.min() - np.log1p(np.arange(1, beyond + 1) / candidates.listed))
        places = candidates.pool.ids[candidates.order]
        if revisits:
            again = allowed[person.places]
            habits = (scores.max() if len(scores) else 0) + self._habits(person, candidates)
            places, scores = np.append(places, person.places[again]), np.append(scores, habits[again])
        chosen = ranked(scores, count)
        return places[chosen], scores[chosen]

    def _habits(self, person: Person, candidates: Candidates) -> np.ndarray:
        """How far each of the person's own places stands above the best new one: by visits, recency, then fit."""
        fit = candidates.sums["rough.sum"][candidates.pool.slots["own"]]
        return np.log(person.counts * recency(person.ages)) + 0.3 * fit

    def influences(self, person: Person, allowed: np.ndarray, places: np.ndarray) -> dict[str, np.ndarray]:
        """How far each score would fall if one kind of evidence were as weak as for the shortlist's weakest tenth."""
        if not len(places):
            return {}
        candidates = self.features.generator.find(
            person, allowed, self.features.generator.fallback(allowed), len(places)
        )
        slots = candidates.pool.find(places)
        table = self.features.table(candidates, np.append(slots, candidates.order[: candidates.listed]))
        chosen, falls = table[: len(places)], {}
        low, high = np.quantile(table, [0.1, 0.9], axis=0).astype(np.float32)
        weak = np.where(np.array(self.features.names) == "near.nearest", high, low)
        for kind, starts in _BEHIND.items():
            behind = np.array([name.startswith(starts) for name in self.features.names])
            falls[kind] = self._score(chosen) - self._score(np.where(behind, weak, chosen))
        return falls
