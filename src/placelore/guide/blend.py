"""The default method: a shortlist from several kinds of evidence, put in order by a learned ranker."""

from collections.abc import Sequence

import numpy as np

from placelore.guide.evidence import Evidence, recency
from placelore.guide.log import Log, Person
from placelore.guide.ragged import ranked
from placelore.guide.ranker import Judge, Ranker
from placelore.guide.scorer import Ranking
from placelore.guide.signals import Signals

# The signals behind each kind of reason, by how their names start.
_BEHIND = {
    "alike": ("alike.sum", "alike.links", "alike.own", "alike.suited", "peers.sum", "rough.", "taste.", "times.alike"),
    "near": ("near.sum", "near.nearest", "near.within", "near.rare", "times.within", "counts.within"),
    "friends": ("friends.",),
    "category": ("category.seen", "category.lift"),
    "popular": ("place.visitors",),
}


class Blend:
    batch = 500

    def __init__(self, log: Log) -> None:
        self.log, self.signals = log, Signals(log)
        self.finder, self.names = self.signals.finder, self.signals.names
        self.judge = Judge(Ranker.of(log.parts), self.names)

    def vectors(self, kind: str) -> np.ndarray:
        return self.log.parts[f"{kind}_factors"]

    def best(self, people: Sequence[Person], allowed: np.ndarray, count: int, revisits: bool) -> list[Ranking]:
        fallback = self.finder.fallback(allowed)
        return [self._one(person, allowed, fallback, count, revisits) for person in people]

    def _one(self, person: Person, allowed: np.ndarray, fallback: np.ndarray, count: int, revisits: bool) -> Ranking:
        evidence = self.finder.find(person, allowed, fallback, count)
        scores = self.judge(self.signals.table(evidence, evidence.order[: evidence.listed])).astype(float)
        if (beyond := len(evidence.order) - evidence.listed) > 0:  # The rest follow the shortlist, in rough order.
            scores = np.append(scores, scores.min() - np.log1p(np.arange(1, beyond + 1) / evidence.listed))
        places = evidence.tally.ids[evidence.order]
        if revisits:
            again = allowed[person.places]
            habits = (scores.max() if len(scores) else 0) + self._habits(person, evidence)
            places, scores = np.append(places, person.places[again]), np.append(scores, habits[again])
        chosen = ranked(scores, count)
        return places[chosen], scores[chosen]

    def _habits(self, person: Person, evidence: Evidence) -> np.ndarray:
        """How far each of the person's own places stands above the best new one: by visits, recency, then fit."""
        fit = evidence.sums["rough.sum"][evidence.tally.slots["own"]]
        return np.log(person.counts * recency(person.ages)) + 0.3 * fit

    def influences(self, person: Person, allowed: np.ndarray, places: np.ndarray) -> dict[str, np.ndarray]:
        """How far each score would fall if one kind of evidence were as weak as for the shortlist's weakest tenth."""
        if not len(places):
            return {}
        evidence = self.finder.find(person, allowed, self.finder.fallback(allowed), len(places))
        slots = evidence.tally.find(places)
        table = self.signals.table(evidence, np.append(slots, evidence.order[: evidence.listed]))
        chosen, falls = table[: len(places)], {}
        low, high = np.quantile(table, [0.1, 0.9], axis=0).astype(np.float32)
        weak = np.where(np.array(self.names) == "near.nearest", high, low)
        for kind, starts in _BEHIND.items():
            behind = np.array([name.startswith(starts) for name in self.names])
            falls[kind] = self.judge(chosen) - self.judge(np.where(behind, weak, chosen))
        return falls
