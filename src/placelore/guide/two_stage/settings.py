"""What shapes the default recommender. A guide keeps these, so that a later release answers as it was meant."""

from typing import Self

from placelore.settings import MAX_DIM, number
from placelore.storage import replace, saved


@saved("guide.two-stage.settings")
class TwoStageSettings:
    dim: int = number(32, 1, MAX_DIM)
    lessons: int = number(16_000, 100, 200_000)  # Training examples.

    # The sources.
    links: int = number(100, 1, 1000)  # For each place, those most often visited with it.
    user_damping: float = number(0.5, 0, 2)  # The exponents of the walk that finds them.
    source_damping: float = number(0.6, 0, 2)
    target_damping: float = number(0.3, 0, 2)
    nearby: int = number(
        32, 4, 300
    )  # For each place, the nearest that have visits; and a quarter as many of any.
    nearby_km: float = number(0.5, 0.001, 1000)
    alpha: float = number(10.0, 0.001, 1000)
    iterations: int = number(6, 1, 1000)

    # The candidates.
    candidates: int = number(200, 10, 10_000)
    small_choice: int = number(
        1000, 10, 100_000
    )  # Where no more places are allowed, all are candidates.
    history: int = number(300, 1, 10_000)  # Of a longer one, only the latest places are followed.
    guests: int = number(300, 1, 10_000)
    peers: int = number(60, 1, 10_000)
    friends: int = number(200, 1, 10_000)
    thin: int = number(
        10, 0, 10_000
    )  # With this many places, the factors add nothing to the other sources.
    peers_weight: float = number(0.5, 0, 100)  # These are relative to the links.
    friends_weight: float = number(0.15, 0, 100)
    near_weight: float = number(0.4, 0, 100)
    taste_weight: float = number(0.5, 0, 100)
    friends_taste_weight: float = number(0.3, 0, 100)

    # The ranker.
    links_back: int = number(32, 1, 1000)
    newcomers: float = number(0.35, 0, 1)  # Shares of the examples.
    travellers: float = number(0.08, 0, 1)
    strangers: float = number(0.12, 0, 1)
    pioneers: float = number(0.04, 0, 1)  # Who choose among places without visits.
    networks: int = number(2, 1, 64)
    epochs: int = number(7, 0, 1000)  # With none, the rankers keep their starting weights.
    rate: float = number(0.01, 1e-6, 1)
    decay: float = number(0.1, 0, 10)
    many_users: int = number(5000, 1, 10**9)  # With fewer, the weights decay faster.
    exposure: float = number(
        0.33, 0.01, 1
    )  # The share of the usual lists that one place may be in.
    same_name: float = number(0.7, 0, 100)  # Off a score, for each better place that shares it.
    same_category: float = number(0.1, 0, 100)

    # The next visit, and the hour's fit.
    next_lessons: int = number(40_000, 100, 1_000_000)
    next_history: int = number(1000, 1, 100_000)  # Visits.
    next_candidates: int = number(
        30, 1, 1000
    )  # Of those nearest to the last place, and of those that follow it.
    next_popular: int = number(20, 1, 1000)
    outing_hours: float = number(
        12.0, 0, 10_000
    )  # After a longer gap, a visit does not follow from the last.
    hour_prior: float = number(
        8.0, 0.001, 10_000
    )  # A place's hours are its kind's, until so many people have been.

    def for_users(self, count: int) -> Self:
        """The examples of a small log repeat the same few people, whom the networks would learn by heart."""
        return replace(self, decay=self.decay * min(max(self.many_users / count, 1) ** 1.5, 10))
