"""The names of all hyper-parameters, so that an editor can complete them and check them.

Each method declares its own settings, with their defaults, limits and meanings. A test holds
these lists equal to those.
"""

from typing import TypedDict


class AtlasSettings(TypedDict, total=False):
    """The settings that any method of ``embed`` takes."""

    alpha: float
    amount_length: float
    attributes_view: float
    block_km: float
    block_samples: float
    by_cell: int
    category_weight: float
    cell_power: float
    cell_weight: float
    character_length: float
    city_km: float
    city_regions: int
    delta: int
    density_view: float
    district_km: float
    document_samples: float
    door_words: float
    edges_view: float
    examples: int
    features: int
    gamma: float
    guessed: float
    labels: int
    labels_view: float
    landmarks: int
    learnt_words: float
    least_score: float
    length_power: float
    local_km: float
    local_names: float
    local_words: float
    max_walks: int
    max_word_length: int
    min_walks: int
    mix_prior: float
    negative_steps: int
    negatives: int
    pair_samples: float
    partners_view: float
    passage: int
    phi: float
    place_category: float
    place_edges: float
    place_kind: float
    place_street: float
    place_words: float
    prior_documents: float
    prior_scores: float
    rate: float
    region_edges: float
    reject_edges: int
    samples: int
    samples_a_node: float
    smoothing: float
    street_km: float
    streets_view: float
    subsample: float
    surroundings_km: float
    thin: float
    trips_view: float
    unseen: float
    venue_km: float
    walk_length: float
    walk_length_sd: float
    walk_negatives: int
    walk_samples: float
    window: int
    words_power: float
    words_view: float


class GuideSettings(TypedDict, total=False):
    """The settings that any method of ``fit`` takes."""

    alpha: float
    candidates: int
    cell_km: float
    decay: float
    epochs: int
    exposure: float
    kind_exposure: float
    far_city_share: float
    few_places: int
    friends_taste_weight: float
    friends_weight: float
    geo_penalty: float
    geo_share: float
    group_penalty: float
    history: int
    hour_prior: float
    iterations: int
    length: int
    lessons: int
    links: int
    links_back: int
    many_users: int
    margin: float
    most_friends: int
    most_visitors: int
    near_km: float
    near_weight: float
    nearby: int
    nearby_km: float
    neighbours: int
    networks: int
    newcomers: float
    next_candidates: int
    next_history: int
    next_lessons: int
    next_popular: int
    node_dim: int
    outing_hours: float
    p: float
    peers: int
    peers_weight: float
    penalty: float
    place_penalty: float
    place_pull: float
    q: float
    rate: float
    regions: int
    ridge: float
    same_category: float
    same_name: float
    sigma_km: float
    small_choice: int
    source_damping: float
    sparsity: float
    spread: float
    target_damping: float
    taste_weight: float
    travellers: float
    tries: int
    unvisited_share: float
    user_damping: float
    user_penalty: float
    user_pull: float
    walks: int
    window: int
    within_km: float
