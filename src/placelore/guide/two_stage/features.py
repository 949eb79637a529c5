"""What the default method's ranker is told about a person and a place.

A feature is named ``source.measure``. A saved ranker refers to features by name, so a name keeps
its meaning for good.
"""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.two_stage import candidates
from placelore.guide.two_stage.groups import grouped
from placelore.guide.two_stage.index import LATEST, Group, Index, Shortlists, Sources, indexed
from placelore.guide.two_stage.ranker import in_blocks
from placelore.guide.two_stage.settings import TwoStageSettings

FirstStage = Callable[[Index, Group, np.ndarray, Shortlists], None]
"""``candidates.shortlist``, or the kernel that does the same."""

GROUP = 16  # People in one call, whose tables stay in the cache.
# A process that has asked about so many people is likely to repay loading the kernel.
_BEFORE_COMPILING = 100
_BLOCK = 8  # Places.
_DEEPENING = 5  # How many times deeper each further shortlist is.


def source_of(feature: str) -> str:
    """Return the part of a feature's name before the dot."""
    return feature.split(".")[0]


class Features:
    """It finds people's shortlists, and works out their candidates' features.

    Attributes:
        index: The model, as the first stage takes it.
        rows: The name of each row of a shortlist's table.
    """

    def __init__(self, data: Interactions, sources: Sources, settings: TwoStageSettings) -> None:
        self.data = data
        self.sources = sources
        self.settings = settings
        self.index = indexed(data, sources, settings)
        self._people_asked = 0
        self._of_places = np.ascontiguousarray(sources.place_features.to_numpy(np.float32))

        self.rows = [*candidates.LOGGED, *candidates.PLAIN, *sources.place_features]
        if data.places.vectors is not None:
            self.rows += ["atlas.mean", "atlas.closest"]

    @cached_property
    def names(self) -> list[str]:
        """The rows that mean something for this log."""
        data = self.data
        located = self.sources.nearby is not None
        has_source = {
            "near": located,
            "times": data.ages is not None,
            "counts": (data.counts > 1).any(),
            "friends": len(data.friends.values) > 0,
            "category": len(data.places.category_names) > 0,
            "worth": not data.places.recommendable[data.visits.values].all(),
        }
        names = [name for name in self.rows if has_source.get(source_of(name), True)]
        if located:
            return names
        return [name for name in names if not name.endswith("km")]

    def first_stage(self, people: int) -> FirstStage:
        """The code that is quicker for so many more people. The two agree, but for rounding."""
        self._people_asked += people
        loaded = "placelore.kernels.shortlist" in sys.modules
        if self._people_asked < _BEFORE_COMPILING and not loaded:
            return candidates.shortlist
        from placelore.kernels.shortlist import shortlist

        return shortlist

    def use_kernel(self) -> None:
        """Settle the choice of code, for a result that is saved.

        The two may round a rare tie differently, and the choice follows what the process has done.
        """
        self._people_asked += _BEFORE_COMPILING

    def describe(
        self, people: Sequence[Person], allowed: np.ndarray, first_stage: FirstStage
    ) -> tuple[Group, Shortlists]:
        """Find some people's shortlists, and the features of their candidates.

        Args:
            people: Whom to find them for. They should be at most ``GROUP``.
            allowed: For each place, whether it may be listed.
            first_stage: The code to run.

        Returns:
            The people as the first stage took them, and what it found.
        """
        n_allowed = int(np.count_nonzero(allowed))
        n_candidates = n_allowed
        if n_allowed > self.settings.small_choice:
            n_candidates = min(n_allowed, self.settings.candidates)

        group = grouped(people, self.data, self.index, self.sources, self.settings)
        shortlists = self._shortlists(group, allowed, first_stage, n_candidates, n_candidates)

        # The first stage has filled the first rows. The places' own features follow, and then
        # the atlas's.
        logged = shortlists.table[:, : len(candidates.LOGGED)]
        np.log(logged, out=logged)
        places = shortlists.places
        first = len(candidates.LOGGED) + len(candidates.PLAIN)
        last = first + self._of_places.shape[1]
        shortlists.table[:, first:last] = self._of_places.take(places, axis=0).mT
        vectors = self.data.places.vectors
        if vectors is not None:
            for row in range(len(people)):
                span = slice(*group.offsets[row : row + 2])
                own = group.places[span][group.traits[span, LATEST] > 0]
                shortlists.table[row, last:] = _atlas_cosines(vectors[own], vectors[places[row]])
        return group, shortlists

    def tails(
        self,
        group: Group,
        allowed: np.ndarray,
        first_stage: FirstStage,
        shortlists: Shortlists,
        count: int,
    ) -> list[np.ndarray]:
        """List the places that follow each person's candidates, up to at least ``count`` in all.

        The rough order changes a little with a shortlist's depth. So the depth grows in fixed
        steps, each of which only adds places, and a list is the start of any longer one.
        """
        depth = shortlists.places.shape[1]
        n_allowed = int(np.count_nonzero(allowed))
        lists = [row[:size] for row, size in zip(shortlists.places, shortlists.sizes, strict=True)]
        while depth < min(count, n_allowed):
            depth = min(depth * _DEEPENING, n_allowed)
            deeper = self._shortlists(group, allowed, first_stage, depth, n_described=1)
            for row, listed in enumerate(lists):
                found = deeper.places[row, : deeper.sizes[row]]
                lists[row] = np.append(listed, found[~np.isin(found, listed)])[:depth]
        return [listed[size:] for listed, size in zip(lists, shortlists.sizes, strict=True)]

    def _shortlists(
        self,
        group: Group,
        allowed: np.ndarray,
        first_stage: FirstStage,
        depth: int,
        n_described: int,
    ) -> Shortlists:
        n_people = len(group.users)
        shortlists = Shortlists(
            places=np.zeros((n_people, depth), np.int32),
            sizes=np.zeros(n_people, np.int64),
            table=np.ones((n_people, len(self.rows), n_described), np.float32),
            own_fit=np.zeros(len(group.places), np.float32),
        )
        first_stage(self.index, group, np.require(allowed, bool, ["C", "W"]), shortlists)
        return shortlists


def _atlas_cosines(own: np.ndarray, others: np.ndarray) -> list[np.ndarray]:
    """Each other place's mean cosine with a person's own places, and its largest."""
    cosines = own @ in_blocks(others.T, _BLOCK)
    mean = cosines.sum(axis=1) / (len(own) + 1)
    closest = cosines.max(axis=1, initial=0)
    return [mean.ravel()[: len(others)], closest.ravel()[: len(others)]]
