"""What shapes the default recommender. A guide keeps these, so a later release answers alike."""

from typing import Self

from placelore.settings import MAX_DIM, number
from placelore.storage import replace, saved

_MOST_EXTRA_DECAY = 10
_FORMER_NAMES = {
    "guests": "most_visitors",
    "friends": "most_friends",
    "thin": "few_places",
    "strangers": "far_city_share",
    "pioneers": "unvisited_share",
}


@saved("guide.two-stage.settings", renamed=_FORMER_NAMES)
class TwoStageSettings:
    """The settings of the method ``default``.

    Attributes:
        dim: The length of the users' and the places' factors.
        lessons: About how many examples the ranker learns from. It bounds the time of training.
        links: How many of the places most often visited with it each place is linked to.
        user_damping: A user with m places adds m to the power of minus this to a link.
        source_damping: The higher this is, the weaker are the links from a much visited place.
        target_damping: The higher this is, the weaker are the links to a much visited place.
        nearby: How many of the nearest visited places are a place's neighbours. So are a quarter
            as many of the nearest places of any kind.
        nearby_km: A neighbour this many kilometres away weighs half.
        alpha: How much more a visit weighs than its absence, when the factors are fitted.
        iterations: How many rounds of alternating least squares fit the factors.
        candidates: How many places the first stage hands to the ranker. More are slower.
        small_choice: If a query allows no more places than this, all of them are candidates.
        history: How many of a person's latest places are followed to candidates.
        most_visitors: Among how many of each place's visitors a person's peers are sought.
        peers: How many of the users whose visits are most like a person's suggest candidates.
        most_friends: How many of a person's friends count. Of more, a fixed sample does.
        few_places: The factors count only for a person with fewer places than this.
        peers_weight: The weight of the peers in the rough score, where the links weigh one.
        friends_weight: The weight of the friends' common places in the rough score.
        near_weight: The weight of the neighbours of the person's places in the rough score.
        taste_weight: The weight of the person's factors in the rough score.
        friends_taste_weight: The weight in the rough score of the factors that fit the friends'
            common places.
        links_back: How many of a candidate's own strongest links its features follow.
        newcomers: The share of the examples that keep only a few places, or only their friends.
        travellers: The share of the examples that lose one whole area, and ask about it.
        far_city_share: A further share of examples, whose places count by their kinds alone, as
            if they were in a far city.
        unvisited_share: The most that is added, as a share, of examples that choose among the
            places without visits.
        networks: How many small neural networks a ranker averages. That of next visits with a time
            has twice as many.
        epochs: How many times the rankers go through their examples. With 0, they keep their
            starting weights.
        rate: The rankers' learning rate.
        decay: The rankers' weight decay, in AdamW.
        many_users: In a log with fewer users than this, the decay rises, to ten times at most.
        exposure: The share of all lists that one place may be in.
        kind_exposure: The share of all lists that one kind of place may be in.
        same_name: What a place's score loses for each better candidate of the same name.
        same_category: What a place's score loses for each better candidate of the same category.
        next_lessons: About how many examples the ranker of next visits learns from. That of
            questions without a time has three fifths as many.
        next_history: How many of a person's latest visits bear on their next one.
        next_candidates: How many of the places nearest to the last one are candidates for the next
            visit, and also how many of those that most people go to from it.
        next_popular: How many of the most visited places are candidates for the next visit.
        outing_hours: After a gap of more hours than this, a visit does not follow from the last.
        hour_prior: A place's busy hours are mostly its category's, until so many people have been.
    """

    dim: int = number(32, 1, MAX_DIM)
    lessons: int = number(16_000, 100, 200_000)

    # The links between places that are visited together.
    links: int = number(100, 1, 1000)
    user_damping: float = number(0.5, 0, 2)
    source_damping: float = number(0.6, 0, 2)
    target_damping: float = number(0.3, 0, 2)

    # The neighbours.
    nearby: int = number(32, 4, 300)
    nearby_km: float = number(0.5, 0.001, 1000)

    # The factors, which are those of ``wrmf``.
    alpha: float = number(10.0, 0.001, 1000)
    iterations: int = number(6, 1, 1000)

    # The candidates.
    candidates: int = number(200, 10, 10_000)
    small_choice: int = number(1000, 10, 100_000)
    history: int = number(300, 1, 10_000)
    most_visitors: int = number(300, 1, 10_000)
    peers: int = number(60, 1, 10_000)
    most_friends: int = number(200, 1, 10_000)
    few_places: int = number(10, 0, 10_000)

    # The rough score.
    peers_weight: float = number(0.5, 0, 100)
    friends_weight: float = number(0.15, 0, 100)
    near_weight: float = number(0.4, 0, 100)
    taste_weight: float = number(0.5, 0, 100)
    friends_taste_weight: float = number(0.3, 0, 100)

    # The ranker.
    links_back: int = number(32, 1, 1000)
    newcomers: float = number(0.35, 0, 1)
    travellers: float = number(0.08, 0, 1)
    far_city_share: float = number(0.12, 0, 1)
    unvisited_share: float = number(0.04, 0, 1)
    networks: int = number(2, 1, 64)
    epochs: int = number(7, 0, 1000)
    rate: float = number(0.01, 1e-6, 1)
    decay: float = number(0.1, 0, 10)
    many_users: int = number(5000, 1, 10**9)

    # The list.
    exposure: float = number(0.33, 0.01, 1)
    kind_exposure: float = number(0.5, 0.01, 1)
    same_name: float = number(0.7, 0, 100)
    same_category: float = number(0.1, 0, 100)

    # The next visit.
    next_lessons: int = number(40_000, 100, 1_000_000)
    next_history: int = number(1000, 1, 100_000)
    next_candidates: int = number(30, 1, 1000)
    next_popular: int = number(20, 1, 1000)
    outing_hours: float = number(12.0, 0, 10_000)
    hour_prior: float = number(8.0, 0.001, 10_000)

    def for_users(self, count: int) -> Self:
        """Raise the decay for a small log, whose few people the networks would learn by heart."""
        shortfall = max(self.many_users / count, 1)
        return replace(self, decay=self.decay * min(shortfall**1.5, _MOST_EXTRA_DECAY))
