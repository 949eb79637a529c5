"""What the town's people do: their posts, their visits and their friendships.

The table of ``places`` is the one that ``town`` makes, with each place's hidden truth.
"""

import numpy as np
import pandas as pd

from placelore.demo import plan

_DAYS = 180
_HOURS_SPREAD = 2.5

_POST_COUNT = 12_000
_AUTHOR_COUNT = 1500
_MOST_TOPICS = 6  # Of one place.
_POST_FORMS = [
    "{topic} and {other_topic}",
    "{topic} in {district}",
    "Love the {topic} here",
    "{topic}, then {other_topic}!",
    "I'm at {place}",
    "Great {topic} today",
    "More {topic} with friends",
]

_PERSON_COUNT = 400
_VISITS_A_PERSON = (10, 50)  # From the first, to just under the second.
_VISITING_HOUR = 17
_APPEAL_POWER = 1.5
_VISIT_DECAY_KM = 0.6
_TASTE_FACTOR = 8  # A place that suits a person's taste is this many times as likely.
_NEVER_VISITED = "Residence"

_OTHER_TASTE_KM = 2  # Someone of another taste is as unlikely a friend as one this much further.
_POSSIBLE_FRIENDS = 11
_FRIENDS_DRAWN = 3


def posts(random: np.random.Generator, places: pd.DataFrame) -> pd.DataFrame:
    """Return posts as ``lat, lon, time, text``. Each is sent from a place, about its topics."""
    rows = random.choice(len(places), _POST_COUNT, p=places["appeal"] / places["appeal"].sum())
    sent_from = places.iloc[rows].reset_index(drop=True)
    forms = random.choice(_POST_FORMS, _POST_COUNT)
    topic_draws = random.integers(0, _MOST_TOPICS, (_POST_COUNT, 2))

    texts = []
    hours = []
    for place, form, draws in zip(sent_from.itertuples(), forms, topic_draws, strict=True):
        if place.character:
            character = plan.CHARACTERS[place.character]
            topics = character.topics
            hours.append(character.posting_hour)
        else:
            topics = plan.EVERYDAY[place.category].topics
            hours.append(plan.EVERYDAY_POSTING_HOUR)
        topic, other_topic = (topics[draw % len(topics)] for draw in draws)
        text = form.format(
            topic=topic, other_topic=other_topic, district=place.district, place=place.name
        )
        texts.append(text)

    times = plan.times(random, np.array(hours), _HOURS_SPREAD, _DAYS)
    table = sent_from[["lat", "lon"]].assign(time=times, text=texts)
    return table.sort_values("time", kind="stable", ignore_index=True)


def signed(random: np.random.Generator, unsigned: pd.DataFrame) -> pd.DataFrame:
    """Return some posts with a ``user_id`` for the author of each."""
    authors = random.integers(0, _AUTHOR_COUNT, len(unsigned))
    return unsigned.assign(user_id=[f"a{author}" for author in authors])


def visits_and_friends(
    random: np.random.Generator, places: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return visits as ``user_id, place_id, time``, and friendships as ``user_id, friend_id``.

    Each person has a home, and a taste for one character. They go to appealing places near home
    that suit that taste, and befriend people who live near and share it.
    """
    possible_tastes = [name for name in plan.CHARACTERS if name != _NEVER_VISITED]
    tastes = random.choice(possible_tastes, _PERSON_COUNT)
    points = places[["x", "y"]].to_numpy()
    homes = points[random.integers(0, len(points), _PERSON_COUNT)]

    visits = []
    friendships = set()
    for person, (home, taste) in enumerate(zip(homes, tastes, strict=True)):
        chances = _visiting_chances(places, _km_from(home, points), taste)
        visit_count = random.integers(*_VISITS_A_PERSON)
        for place in random.choice(len(places), visit_count, p=chances):
            visits.append((f"u{person}", f"p{place}"))

        remoteness = _km_from(home, homes) + np.where(tastes == taste, 0, _OTHER_TASTE_KM)
        others = np.argsort(remoteness, kind="stable")[1:]  # The first is the person.
        for friend in random.choice(others[:_POSSIBLE_FRIENDS], _FRIENDS_DRAWN).tolist():
            friendships.add((min(person, friend), max(person, friend)))

    log = pd.DataFrame(visits, columns=["user_id", "place_id"])
    log["time"] = plan.times(random, np.full(len(log), _VISITING_HOUR), _HOURS_SPREAD, _DAYS)
    log = log.sort_values("time", kind="stable", ignore_index=True)
    pairs = [(f"u{person}", f"u{friend}") for person, friend in sorted(friendships)]
    return log, pd.DataFrame(pairs, columns=["user_id", "friend_id"])


def _km_from(home: np.ndarray, points: np.ndarray) -> np.ndarray:
    east, north = (points - home).T
    return np.hypot(east, north)


def _visiting_chances(places: pd.DataFrame, km: np.ndarray, taste: str) -> np.ndarray:
    weights = places["appeal"].to_numpy() ** _APPEAL_POWER * np.exp(-km / _VISIT_DECAY_KM)
    weights[places["character"] == taste] *= _TASTE_FACTOR
    weights[places["character"] == _NEVER_VISITED] = 0
    return weights / weights.sum()
