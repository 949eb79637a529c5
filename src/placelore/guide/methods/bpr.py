"""``bpr`` (Rendle et al. 2009), and ``srank`` and ``geo-srank`` (Guo, Jiang, Liu and Xing 2019)."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.methods.base import Run
from placelore.guide.methods.factors import Factors
from placelore.guide.methods.friends import common_places, has_enough_friends
from placelore.settings import MAX_DIM, number
from placelore.storage import replace, saved

if TYPE_CHECKING:
    from placelore.guide.data.geography import Neighbours


@saved("guide.bpr.settings")
class BprSettings:
    dim: int = number(64, 1, MAX_DIM)
    rate: float = number(0.05, 1e-6, 0.5)
    epochs: int = number(200, 1, 10_000)
    user_penalty: float = number(0.015, 0.00001, 1)
    place_penalty: float = number(0.0005, 0.00001, 1)
    user_pull: float = number(
        0.15, 0, 1000
    )  # Toward the prior, once for each user; the penalties act at each visit.
    place_pull: float = number(0.3, 0, 1000)


@saved("guide.srank.settings")
class SRankSettings(BprSettings):
    ridge: float = number(0.5, 0, 1e9)
    node_dim: int = number(32, 1, MAX_DIM)
    p: float = number(1.0, 1 / 64, 64)
    q: float = number(1.0, 1 / 64, 64)
    walks: int = number(6, 1, 1000)
    length: int = number(20, 2, 1000)
    window: int = number(5, 1, 20)


@saved("guide.geo-srank.settings")
class GeoSRankSettings(SRankSettings):
    within_km: float = number(0.2, 0.001, 1000)


@saved("guide.bpr")
class Bpr(Factors):
    user_priors: np.ndarray | None = None
    place_priors: np.ndarray | None = None

    name = "bpr"
    Settings: ClassVar[type] = BprSettings
    studies: ClassVar[tuple[str, ...]] = ("quick", "share", "dim", "epoch")

    @classmethod
    def graphs(cls, data: Interactions, settings: Any) -> tuple[Any, Any]:
        """The graphs whose node2vec vectors give the users and the places their priors."""
        return None, None

    @classmethod
    def fit(cls, data: Interactions, settings: BprSettings, run: Run) -> Self:
        from placelore.guide.methods.pairwise import Trained, train

        def watch(epoch: int, parts: Callable[[], Trained]) -> None:
            if run.watch:
                run.watch(epoch, lambda: cls(data, settings, *parts()))

        return cls(
            data, settings, *train(data, settings, cls.graphs(data, settings), run.seed, watch)
        )

    @classmethod
    def strengths(cls, data: Interactions) -> dict[str, float]:
        return {name: getattr(cls.Settings, name) for name in ("user_penalty", "place_penalty")}

    def vector(self, person: Person) -> np.ndarray:
        if person.user >= 0 and self._rests_on_few_friends[person.user]:
            return self.fold_in(person)
        return super().vector(person)

    @cached_property
    def _rests_on_few_friends(self) -> np.ndarray:
        """The users whose trained vectors would show where single friends go.

        A user without visits is nothing but their prior. Files of formats 1 and 2 also have priors
        for users with one or two friends.
        """
        if self.user_priors is None:
            return np.zeros(self.data.n_users, bool)
        mixed = has_enough_friends(self.data) & (self.data.visits.lengths() > 0)
        return self.user_priors.any(axis=1) & ~mixed

    def fold_in(self, person: Person) -> np.ndarray:
        """Start from the vector that fits the places that the person's friends have in common."""
        penalty = self.settings.user_penalty
        prior = np.zeros(self.users.shape[1], np.float32)
        if self.user_priors is not None:
            friends = common_places(self.data, person.friends).as_person()
            prior = self.by_ranking(friends, prior, penalty)
        return self.by_ranking(person, prior, penalty)

    def with_places(self, data: Interactions, neighbours: "Neighbours") -> Self:
        if self.place_priors is None:
            return super().with_places(data, neighbours)
        priors = neighbours.extended(self.place_priors)
        return replace(
            self,
            data=data,
            places=np.vstack([self.places, priors[len(self.places) :]]),
            place_priors=priors,
        )


@saved("guide.srank")
class SRank(Bpr):
    name = "srank"
    Settings: ClassVar[type] = SRankSettings
    cites: ClassVar[tuple[str, ...]] = ("alike", "friends", "popular")
    studies: ClassVar[tuple[str, ...]] = ("epoch",)

    @classmethod
    def graphs(cls, data: Interactions, settings: Any) -> tuple[Any, Any]:
        return data.friends.matrix(data.n_users), None


@saved("guide.geo-srank")
class GeoSRank(SRank):
    name, Settings, cites, studies = (
        "geo-srank",
        GeoSRankSettings,
        ("alike", "near", "friends", "popular"),
        Bpr.studies,
    )

    @classmethod
    def graphs(cls, data: Interactions, settings: Any) -> tuple[Any, Any]:
        from placelore.guide.data.geography import place_graph

        return data.friends.matrix(data.n_users), place_graph(
            data.places.points, settings.within_km
        )
