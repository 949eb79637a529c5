"""The one interface of every method."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from placelore.errors import UnsupportedError
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import ranked
from placelore.storage import saved

if TYPE_CHECKING:
    from placelore.guide.data.geography import Neighbours

Ranking = tuple[np.ndarray, np.ndarray]  # Places, best first, and their scores.


@dataclass(frozen=True)
class Run:
    """One training, and what an experiment asks of it."""

    seed: int
    omit: Collection[str] = ()  # Of the method's ``components``, or inputs that were taken away.
    watch: Callable[[int, Callable[[], "Recommender"]], None] | None = (
        None  # Gets each epoch, and the model so far.
    )


@dataclass(frozen=True)
class Moments:
    """A person's visits in order of time, and some questions. Each knows the first so many, and at least one."""

    places: np.ndarray
    days: np.ndarray
    known: np.ndarray
    when: np.ndarray  # NaN where the time is not said.

    def recent(self, most: int) -> "Moments":
        """Without what no question knows, and what is long before the first."""
        span = slice(max(self.known.min() - most, 0), self.known.max())
        return Moments(self.places[span], self.days[span], self.known - span.start, self.when)

    @cached_property
    def last(self) -> np.ndarray:
        return self.places[self.known - 1]

    @cached_property
    def now(self) -> np.ndarray:
        return np.where(np.isnan(self.when), self.days[self.known - 1], self.when)


@saved("guide.no-settings")
class NoSettings:
    """Those of a method that has nothing to set."""


@saved("guide.recommender")
class Recommender:
    """A trained method. A subclass is ``@saved`` with what it learnt, and has a ``name``, ``fit`` and ``scores``."""

    data: Interactions
    settings: Any

    name: ClassVar[str]
    Settings: ClassVar[type] = NoSettings  # A saved class of ``settings.number`` fields.
    cites: ClassVar[tuple[str, ...]] = (
        "alike",
        "popular",
    )  # The evidence that it uses: keys of ``reasons.FACTS``.
    components: ClassVar[tuple[str, ...]] = ()  # What an ablation can omit.
    # What ``evaluate`` does without --full: "quick" (tests it) and "tuned"; and its sweeps "share", "dim" and "epoch".
    studies: ClassVar[tuple[str, ...]] = ()
    batch: ClassVar[int] = 500  # How many people to rank in one call.

    @classmethod
    def fit(cls, data: Interactions, settings: Any, run: Run) -> Self:
        """Train, inside a ``runtime.job``."""
        raise NotImplementedError

    @classmethod
    def strengths(cls, data: Interactions) -> dict[str, float]:
        """The settings that matter most, with their usual values. Tuning halves and doubles them."""
        return {}

    @property
    def tuning(self) -> dict[str, Any]:
        """What ``fit`` chose by itself."""
        return {}

    def scores(self, person: Person) -> np.ndarray:
        """A score for every place."""
        raise NotImplementedError

    def best(
        self, people: Sequence[Person], allowed: np.ndarray, count: int, revisits: bool
    ) -> list[Ranking]:
        """Each person's ``count`` best among the allowed places, or all of those if they are fewer."""
        lists = []
        for person in people:
            scores, mask = self.scores(person), allowed.copy()
            mask[person.places] &= revisits
            options = mask.nonzero()[0]
            chosen = options[ranked(scores[options], count)]
            lists.append((chosen, scores[chosen]))
        return lists

    def next_places(self, moments: Moments, allowed: np.ndarray, count: int) -> Iterator[Ranking]:
        """The ``count`` likeliest next places at each moment. Unless a method knows better: :func:`most_visited`."""
        return most_visited(self.data, moments, allowed, count)

    def influences(
        self, person: Person, allowed: np.ndarray, places: np.ndarray
    ) -> dict[str, np.ndarray]:
        """How much each kind of evidence raised these places' scores. Where a score does not come apart, alike."""
        return {kind: np.ones(len(places)) for kind in self.cites}

    def vectors(self, kind: str) -> np.ndarray:
        """A row for each "user" or each "place". It has no columns if the method has no factors."""
        return np.zeros(
            (self.data.n_users if kind == "user" else self.data.n_places, 0), np.float32
        )

    def refreshed(
        self, data: Interactions, users: np.ndarray, places: np.ndarray, run: Run
    ) -> Self:
        """The model for changed data. ``users`` and ``places`` give the old row of each, or -1 for a new one."""
        return self.fit(data, self.settings, run)

    def with_places(self, data: Interactions, neighbours: "Neighbours") -> Self:
        """The same model for ``data``, which has more places after the old ones, and no more visits."""
        raise UnsupportedError(
            f"The method {self.name} cannot take new places. Fit the guide again."
        )


def most_visited(
    data: Interactions, moments: Moments, allowed: np.ndarray, count: int
) -> Iterator[Ranking]:
    """A person's own places by their visits, which fade over a month; and then everyone's."""
    options = allowed.nonzero()[0]
    popularity = data.visitors[options] / data.n_users - 1
    for known in moments.known.tolist():
        fading = np.exp((moments.days[:known] - moments.days[known - 1]) / 30)
        own = np.bincount(moments.places[:known], fading, data.n_places)[options]
        scores = np.where(own > 0, own, popularity)
        chosen = ranked(scores, count)
        yield options[chosen], scores[chosen]
