"""What the default method's ranker is told about a person and a place.

A feature is named ``source.measure``. A saved ranker refers to features by name, so a name keeps its meaning for good.
"""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.two_stage import candidates
from placelore.guide.two_stage.index import Group, Shortlists, Sources, grouped, indexed
from placelore.guide.two_stage.ranker import in_blocks
from placelore.guide.two_stage.settings import TwoStageSettings

_BEFORE_COMPILING = (
    100  # People. A process that has asked about so many is likely to repay loading the kernel.
)
GROUP = 16  # People in one call, whose tables stay in the cache.
_BLOCK = 8  # Places.


class Features:
    def __init__(self, data: Interactions, sources: Sources, settings: TwoStageSettings) -> None:
        self.data, self.sources, self.settings, self.asked = data, sources, settings, 0
        self.index = indexed(data, sources, settings)
        self.fixed = np.ascontiguousarray(sources.place_features.to_numpy(np.float32))
        self.rows = [*candidates.LOGGED, *candidates.PLAIN, *sources.place_features]  # Of a table.
        self.rows += [] if data.places.vectors is None else ["atlas.mean", "atlas.closest"]

    @cached_property
    def names(self) -> list[str]:
        """The rows that this log gives a meaning."""
        data, spatial = self.data, self.sources.nearby is not None
        has = {
            "near": spatial, "times": data.ages is not None, "counts": (data.counts > 1).any(),
            "friends": len(data.friends.values), "category": len(data.places.category_names),
            "worth": not data.places.recommendable[data.visits.values].all(),
        }  # fmt: skip
        return [
            name
            for name in self.rows
            if has.get(name.split(".")[0], True) and (spatial or name[-2:] != "km")
        ]

    def first_stage(self, people: int) -> Callable[..., None]:
        """The code that is quicker for so many more people. The two give the same result."""
        self.asked += people
        if self.asked < _BEFORE_COMPILING and "placelore.kernels.shortlist" not in sys.modules:
            return candidates.shortlist
        from placelore.kernels.shortlist import shortlist

        return shortlist

    def describe(
        self,
        people: Sequence[Person],
        allowed: np.ndarray,
        count: int,
        first_stage: Callable[..., None],
    ) -> tuple[Group, Shortlists]:
        """Each person's candidates: at least ``count``, if so many are allowed and new to them."""
        settings, choice = self.settings, int(np.count_nonzero(allowed))
        listed = choice if choice <= settings.small_choice else min(choice, settings.candidates)
        group = grouped(people, self.data, self.index, self.sources, settings)
        out = Shortlists(
            np.zeros((len(people), max(listed, min(count, choice))), np.int32), np.zeros(len(people), np.int64),
            np.ones((len(people), len(self.rows), listed), np.float32), np.zeros(len(group.places), np.float32),
        )  # fmt: skip
        first_stage(self.index, group, np.require(allowed, bool, ["C", "W"]), out)
        logged, first = (
            out.table[:, : len(candidates.LOGGED)],
            len(candidates.LOGGED) + len(candidates.PLAIN),
        )
        np.log(logged, out=logged)
        out.table[:, first : first + self.fixed.shape[1]] = self.fixed.take(
            out.places[:, :listed], axis=0
        ).mT
        if (vectors := self.data.places.vectors) is not None:
            for row, table in enumerate(out.table):
                span = slice(*group.offsets[row : row + 2])
                own = vectors[group.places[span][group.traits[span, 0] > 0]]
                cosines = own @ in_blocks(vectors[out.places[row, :listed]].T, _BLOCK)
                summed = cosines.sum(axis=1) / (len(own) + 1), cosines.max(axis=1, initial=0)
                table[-2:] = [one.ravel()[:listed] for one in summed]
        return group, out
