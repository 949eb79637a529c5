"""What shapes the default recommender. A guide keeps these, so a later release answers alike."""

from typing import Self

from placelore.settings import MAX_DIM, number
from placelore.storage import replace, saved

_MOST_EXTRA_DECAY = 10


@saved("guide.two-stage.settings")
class TwoStageSettings:
    dim: int = number(32, 1, MAX_DIM)
    lessons: int = number(16_000, 100, 200_000)  # Training examples.

    # Each place is linked to those most often visited with it, by a walk with these exponents.
    links: int = number(100, 1, 1000)
    user_damping: float = number(0.5, 0, 2)
    source_damping: float = number(0.6, 0, 2)
    target_damping: float = number(0.3, 0, 2)

    # A place's neighbours are the nearest that have visits, and a quarter as many of any kind.
    nearby: int = number(32, 4, 300)
    nearby_km: float = number(0.5, 0.001, 1000)  # A neighbour this far away weighs half.

    # The factors are those of ``wrmf``.
    alpha: float = number(10.0, 0.001, 1000)
    iterations: int = number(6, 1, 1000)

    # The candidates.
    candidates: int = number(200, 10, 10_000)
    small_choice: int = number(1000, 10, 100_000)  # If no more are allowed, all are candidates.
    history: int = number(300, 1, 10_000)  # Of a longer one, only the latest places are followed.
    guests: int = number(300, 1, 10_000)  # The visitors of a place among whom peers are sought.
    peers: int = number(60, 1, 10_000)
    friends: int = number(200, 1, 10_000)
    thin: int = number(10, 0, 10_000)  # The factors count only for someone with fewer places.

    # The weights of the other sources in the rough score, where the links weigh one.
    peers_weight: float = number(0.5, 0, 100)
    friends_weight: float = number(0.15, 0, 100)
    near_weight: float = number(0.4, 0, 100)
    taste_weight: float = number(0.5, 0, 100)
    friends_taste_weight: float = number(0.3, 0, 100)

    # The ranker.
    links_back: int = number(32, 1, 1000)  # A candidate's own links that its features follow.
    newcomers: float = number(0.35, 0, 1)  # These four are shares of the examples.
    travellers: float = number(0.08, 0, 1)
    strangers: float = number(0.12, 0, 1)
    pioneers: float = number(0.04, 0, 1)  # They choose among places without visits.
    networks: int = number(2, 1, 64)
    epochs: int = number(7, 0, 1000)  # With none, the rankers keep their starting weights.
    rate: float = number(0.01, 1e-6, 1)
    decay: float = number(0.1, 0, 10)
    many_users: int = number(5000, 1, 10**9)  # With fewer, the weights decay faster.

    # The list.
    exposure: float = number(0.33, 0.01, 1)  # The share of lists that one place may be in.
    same_name: float = number(0.7, 0, 100)  # Off a score, for each better place that shares it.
    same_category: float = number(0.1, 0, 100)

    # The next visit.
    next_lessons: int = number(40_000, 100, 1_000_000)
    next_history: int = number(1000, 1, 100_000)  # Visits.
    # How many places nearest to the last one are candidates, and how many that follow it.
    next_candidates: int = number(30, 1, 1000)
    next_popular: int = number(20, 1, 1000)
    # After a longer gap, a visit does not follow from the last.
    outing_hours: float = number(12.0, 0, 10_000)
    # A place's hours are mostly its category's, until so many people have been.
    hour_prior: float = number(8.0, 0.001, 10_000)

    def for_users(self, count: int) -> Self:
        """Raise the decay for a small log, whose few people the networks would learn by heart."""
        shortfall = max(self.many_users / count, 1)
        return replace(self, decay=self.decay * min(shortfall**1.5, _MOST_EXTRA_DECAY))
