"""``Recommender``, the one interface of every method, and the values that pass through it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from placelore.errors import UnsupportedError
from placelore.guide.data.interactions import NO_ROW, Interactions, Person
from placelore.guide.data.ragged import ranked
from placelore.storage import saved

if TYPE_CHECKING:  # The module imports SciPy, which a query does not need.
    from placelore.guide.data.geography import Neighbours

Ranking = tuple[np.ndarray, np.ndarray]
"""One person's list: the rows of its places, best first, and their scores."""

EpochWatcher = Callable[[int, Callable[[], "Recommender"]], None]
"""It is called with each epoch's number, and with a function that makes the model so far."""

_STAY_DAYS = 2 / 24  # For so long after a visit, the person is taken to be still there.
_FADING_DAYS = 30  # Over this time, a visit's weight falls by a factor of e.


@dataclass(frozen=True)
class Run:
    """One training, and what an experiment asks of it.

    Attributes:
        seed: The seed of every random draw.
        omit: The method's ``components`` to do without, and the inputs that were taken away.
        watch: What to call after each epoch, in a method that has epochs.
    """

    seed: int
    omit: Collection[str] = ()
    watch: EpochWatcher | None = None


@dataclass(frozen=True)
class Moments:
    """One person's visits in order of time, and some *questions* of where they go next.

    Attributes:
        places: The place of each visit.
        days: The local day and hour of each visit, in days since 1970.
        known: For each question, how many of the visits came before it. That is at least one.
        when: For each question, the day and hour that it asks about, or NaN if it does not say.
    """

    places: np.ndarray
    days: np.ndarray
    known: np.ndarray
    when: np.ndarray

    def recent(self, most: int) -> "Moments":
        """Drop the visits after the last question, and all but ``most`` before the first."""
        start = max(self.known.min() - most, 0)
        span = slice(start, self.known.max())
        return Moments(self.places[span], self.days[span], self.known - start, self.when)

    @cached_property
    def last(self) -> np.ndarray:
        """For each question, the place of the latest visit before it."""
        return self.places[self.known - 1]

    @cached_property
    def now(self) -> np.ndarray:
        """For each question, its time or else that of the latest visit before it."""
        latest_days = self.days[self.known - 1]
        return np.where(np.isnan(self.when), latest_days, self.when)

    @cached_property
    def here(self) -> np.ndarray:
        """For each question, the place where the person stands, which is no place to go next.

        It is ``NO_ROW`` if the question is about a time when they have long left.
        """
        is_still_there = self.now - self.days[self.known - 1] < _STAY_DAYS
        return np.where(is_still_there, self.last, NO_ROW)

    def allowed(self, question: int, allowed: np.ndarray) -> np.ndarray:
        """Return a mask of places without the one where the person stands at this question."""
        elsewhere = allowed.copy()
        if self.here[question] != NO_ROW:
            elsewhere[self.here[question]] = False
        return elsewhere


@saved("guide.no-settings")
class NoSettings:
    """The settings of a method that has nothing to set."""


@saved("guide.recommender")
class Recommender:
    """A trained method.

    A subclass is ``@saved``, with a field for each thing that it learns. It must have a ``name``,
    ``fit`` and ``scores``. All else has a default.

    Attributes:
        data: What it learnt from.
        settings: An instance of its class's ``Settings``.
        name: What ``--method`` calls it.
        Settings: A saved class whose fields are made by ``settings.number``.
        cites: The kinds of evidence that it uses, as keys of ``reasons.FACTS``.
        components: The parts that an ablation can omit.
        studies: What ``evaluate`` does with it even without ``--full``. "quick" tests it, "tuned"
            tunes it, and "share", "dim" and "epoch" are the sweeps that it takes part in.
        reads_atlas: Whether it uses an atlas's vectors. ``evaluate`` does not judge it if those
            may have seen the hidden visits.
        batch: How many people to rank in one call.
        least_spread: A query steers a list in units of the standard deviation of its scores, or of
            this if that is less.
    """

    data: Interactions
    settings: Any

    name: ClassVar[str]
    Settings: ClassVar[type] = NoSettings
    cites: ClassVar[tuple[str, ...]] = ("alike", "popular")
    components: ClassVar[tuple[str, ...]] = ()
    studies: ClassVar[tuple[str, ...]] = ()
    reads_atlas: ClassVar[bool] = False
    batch: ClassVar[int] = 500
    least_spread: ClassVar[float] = 1e-3

    @classmethod
    def fit(cls, data: Interactions, settings: Any, run: Run) -> Self:
        """Train a model. The caller has started a ``runtime.job``."""
        raise NotImplementedError

    @classmethod
    def strengths(cls, data: Interactions) -> dict[str, float]:
        """Return the usual values of the settings that tuning should halve and double."""
        return {}

    @property
    def tuning(self) -> dict[str, object]:
        """What ``fit`` chose by itself, by the names that ``info`` shows."""
        return {}

    def scores(self, person: Person) -> np.ndarray:
        """Return a score for every place. A higher one suits the person better."""
        raise NotImplementedError

    def best(
        self, people: Sequence[Person], allowed: np.ndarray, count: int, revisits: bool
    ) -> list[Ranking]:
        """Rank each person's best places.

        A person's list must be the start of any longer one, whoever else is ranked with them.

        Args:
            people: Whom to rank for.
            allowed: For each place, whether it may be listed.
            count: The length of each list. It is shorter if too few places are allowed.
            revisits: Whether a person's own places may be listed.
        """
        lists = []
        for person in people:
            scores = self.scores(person)
            eligible = allowed.copy()
            if not revisits:
                eligible[person.places] = False
            options = eligible.nonzero()[0]
            best = options[ranked(scores[options], count)]
            lists.append((best, scores[best]))
        return lists

    def next_places(self, moments: Moments, allowed: np.ndarray, count: int) -> Iterator[Ranking]:
        """Rank the ``count`` likeliest of the allowed places, for each question in turn.

        Either all of the questions name a time, or none does.
        """
        return most_visited(self.data, moments, allowed, count)

    def influences(
        self, person: Person, allowed: np.ndarray, places: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Say, by kind of evidence, how much it raised the score of each place of a list.

        Unless a method can take its scores apart, every kind that it cites counts alike.
        """
        return {kind: np.ones(len(places)) for kind in self.cites}

    def vectors(self, kind: str) -> np.ndarray:
        """Return a row of factors for each "user" or each "place". A method may have none."""
        rows = self.data.n_users if kind == "user" else self.data.n_places
        return np.zeros((rows, 0), np.float32)

    def refreshed(
        self, data: Interactions, users: np.ndarray, places: np.ndarray, run: Run
    ) -> Self:
        """Return the model for data that has changed.

        Args:
            data: All of the data, as it is now.
            users: The row that each user had before, or -1 for a new one.
            places: The same for each place.
            run: As for ``fit``.
        """
        return self.fit(data, self.settings, run)

    def with_places(self, data: Interactions, neighbours: "Neighbours") -> Self:
        """Return the model for data that has further places after the old ones, and no more visits.

        ``neighbours`` are the old places that each new one may borrow from.
        """
        raise UnsupportedError(
            f"The method {self.name} cannot take new places. Fit the guide again."
        )


def most_visited(
    data: Interactions, moments: Moments, allowed: np.ndarray, count: int
) -> Iterator[Ranking]:
    """Rank next places simply: the person's own by their recent visits, and then everyone's."""
    # This is never above zero, so that the person's own places come first.
    popularity = data.visitors / data.n_users - 1
    for question, known in enumerate(moments.known.tolist()):
        options = moments.allowed(question, allowed).nonzero()[0]
        ages = moments.days[known - 1] - moments.days[:known]
        weights = np.exp(-ages / _FADING_DAYS)
        habits = np.bincount(moments.places[:known], weights, data.n_places)[options]
        scores = np.where(habits > 0, habits, popularity[options])
        best = ranked(scores, count)
        yield options[best], scores[best]
