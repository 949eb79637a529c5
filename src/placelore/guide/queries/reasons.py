"""Why a place was recommended: facts from the log, about the evidence that raised its score the most.

No fact names a person or gives one away: a count of people is at least three, and is never all of the person's
friends or all who go to one of their places.
"""

from collections.abc import Callable

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.spatial.sphere import EARTH_RADIUS_KM
from placelore.text.kinds import is_home

FEWEST_PEOPLE = 3
_MOST_REASONS = 3
_STEPS_M = np.array([50, 100, 200, 300, 500, 1000, 2000])


def _places(count: int) -> str:
    return "a place" if count == 1 else f"{count} places"


def _others(data: Interactions, person: Person, place: int) -> np.ndarray:
    guests = data.guests[place]
    return guests[guests != person.user]


def _near(data: Interactions, person: Person, place: int) -> str:
    own = person.places[(person.places != place) & data.places.located[person.places]]
    if not len(own) or not data.places.located[place]:
        return ""
    metres = np.linalg.norm(data.places.points[own] - data.places.points[place], axis=1) * EARTH_RADIUS_KM * 1000
    for step in _STEPS_M[metres.min() <= _STEPS_M][:1]:
        radius = f"{step} m" if step < 1000 else f"{step // 1000} km"
        return f"within {radius} of {_places((metres <= step).sum())} you go to"
    return ""


def _friends(data: Interactions, person: Person, place: int) -> str:
    went = np.isin(person.friends, data.guests[place]).sum()
    return f"{went} friends went" if FEWEST_PEOPLE <= went < len(person.friends) else ""


def _alike(data: Interactions, person: Person, place: int) -> str:
    own = person.places[(person.places != place) & ~data.places.homes[person.places]]
    went = np.zeros(data.n_users, bool)
    went[_others(data, person, place)] = True
    guests, lengths = data.guests.gather(own)
    owners = np.arange(len(own)).repeat(lengths)
    both = np.bincount(owners[went[guests]], minlength=len(own))
    others = lengths - np.bincount(owners[guests == person.user], minlength=len(own))
    both[(both < FEWEST_PEOPLE) | (both == others)] = 0
    if not both.any():
        return ""
    best = np.argmax(both / np.sqrt(lengths + 1))
    name = data.places.table["name"].iloc[own[best]] or data.places.ids[own[best]]
    return f"{both[best]} people who go to {name} also go here"


def _category(data: Interactions, person: Person, place: int) -> str:
    own = data.places.categories.gather(person.places[person.places != place])[0]
    kinds = [(int((own == code).sum()), data.places.category_names[code]) for code in data.places.categories[place]]
    count, name = max((kind for kind in kinds if not is_home(kind[1])), default=(0, ""))
    return f"you go to {_places(count)} in the category {name}" if count else ""


def _popular(data: Interactions, person: Person, place: int) -> str:
    others = len(_others(data, person, place))
    return f"{others:,} people went" if others >= FEWEST_PEOPLE else ""


FACTS: dict[str, Callable[[Interactions, Person, int], str]] = {
    "alike": _alike, "near": _near, "friends": _friends, "category": _category, "popular": _popular,
}  # fmt: skip


def reasons(data: Interactions, person: Person, places: np.ndarray, influences: dict[str, np.ndarray]) -> list[str]:
    """A sentence for each place. Evidence that did not raise its score goes unmentioned."""
    sentences = []
    for at, place in enumerate(places.tolist()):
        helped = sorted((kind for kind in influences if influences[kind][at] > 0), key=lambda k: -influences[k][at])
        facts = ["you have been here"] if place in person.places else []
        facts += [fact for kind in helped if (fact := FACTS[kind](data, person, place))]
        if not data.visitors[place]:
            facts.append("nobody in the log has been yet")
        sentences.append("; ".join(facts[:_MOST_REASONS]) or "among the best that are left, on little evidence")
    return sentences
