"""``bpr`` (Rendle et al. 2009), and ``srank`` and ``geo-srank`` (Guo, Jiang, Liu and Xing 2019).

All three learn to score a visited place above an unvisited one. ``srank`` also draws each user
toward a *prior* that follows from where they lie among their friends. ``geo-srank`` does the same
for each place, among the places near it. ``pairwise.py`` has the loss.
"""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.methods.base import Run
from placelore.guide.methods.bpr_settings import BprSettings, GeoSRankSettings, SRankSettings
from placelore.guide.methods.factors import Factors
from placelore.guide.methods.friends import common_places, has_enough_friends
from placelore.storage import replace, saved

if TYPE_CHECKING:  # These import SciPy, which a query does not need.
    from scipy import sparse

    from placelore.guide.data.geography import Neighbours
    from placelore.guide.methods.pairwise import Training


@saved("guide.bpr")
class Bpr(Factors):
    """Bayesian personalised ranking.

    Attributes:
        user_priors: Each user's prior, as users × factors. None without a graph of the users.
        place_priors: The same for the places.
    """

    user_priors: np.ndarray | None = None
    place_priors: np.ndarray | None = None

    name = "bpr"
    Settings: ClassVar[type] = BprSettings
    studies: ClassVar[tuple[str, ...]] = ("quick", "share", "dim", "epoch")

    @classmethod
    def user_graph(cls, data: Interactions) -> "sparse.csr_array | None":
        """Return the graph whose node2vec vectors give the users their priors, if any."""
        return None

    @classmethod
    def place_graph(cls, data: Interactions, settings: Any) -> "sparse.csr_array | None":
        """Return the graph whose node2vec vectors give the places their priors, if any."""
        return None

    @classmethod
    def fit(cls, data: Interactions, settings: BprSettings, run: Run) -> Self:
        from placelore.guide.methods.pairwise import Training

        user_graph = cls.user_graph(data)
        place_graph = cls.place_graph(data, settings)
        training = Training(data, settings, user_graph, place_graph, run.seed)
        model_so_far = partial(cls._trained, data, settings, training)

        def after_epoch(epoch: int) -> None:
            if run.watch is not None:
                run.watch(epoch, model_so_far)

        training.run(after_epoch)
        return model_so_far()

    @classmethod
    def _trained(cls, data: Interactions, settings: BprSettings, training: "Training") -> Self:
        users = training.users()
        places = training.places()
        return cls(data, settings, users.factors, places.factors, users.priors, places.priors)

    @classmethod
    def strengths(cls, data: Interactions) -> dict[str, float]:
        usual = cls.Settings()
        return {"user_penalty": usual.user_penalty, "place_penalty": usual.place_penalty}

    def vector(self, person: Person) -> np.ndarray:
        if not person.is_newcomer and self._rests_on_few_friends[person.user]:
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
        has_prior = self.user_priors.any(axis=1)
        has_visits = self.data.visits.lengths() > 0
        hides_friends = has_visits & has_enough_friends(self.data)
        return has_prior & ~hides_friends

    def fold_in(self, person: Person) -> np.ndarray:
        """Start from the vector that fits the places that the person's friends have in common."""
        penalty = self.settings.user_penalty
        prior = np.zeros(self.users.shape[1], np.float32)
        if self.user_priors is not None:
            friends = common_places(self.data, person.friends).as_person()
            prior = self.fold_in_by_ranking(friends, prior, penalty)
        return self.fold_in_by_ranking(person, prior, penalty)

    def with_places(self, data: Interactions, neighbours: "Neighbours") -> Self:
        """A new place is its prior, which is the mean of its neighbours' priors."""
        if self.place_priors is None:
            return super().with_places(data, neighbours)
        priors = neighbours.extended(self.place_priors)
        new_priors = priors[len(self.places) :]
        places = np.vstack([self.places, new_priors])
        return replace(self, data=data, places=places, place_priors=priors)


@saved("guide.srank")
class SRank(Bpr):
    """BPR with a prior for each user, from the graph of friendships."""

    name = "srank"
    Settings: ClassVar[type] = SRankSettings
    cites: ClassVar[tuple[str, ...]] = ("alike", "friends", "popular")
    studies: ClassVar[tuple[str, ...]] = ("epoch",)

    @classmethod
    def user_graph(cls, data: Interactions) -> "sparse.csr_array":
        return data.friends.matrix(data.n_users)


@saved("guide.geo-srank")
class GeoSRank(SRank):
    """SRank with a prior for each place too, from the graph of places near each other."""

    name = "geo-srank"
    Settings = GeoSRankSettings
    cites = ("alike", "near", "friends", "popular")
    studies = Bpr.studies

    @classmethod
    def place_graph(cls, data: Interactions, settings: GeoSRankSettings) -> "sparse.csr_array":
        from placelore.guide.data import geography

        return geography.place_graph(data.places.points, settings.within_km)
