"""Why a place was recommended: facts from the log, about the evidence that raised its score the most.

No fact names a person or gives one away: a count of people is at least three, and is never all of the person's
friends or all who go to one of their places. None cites a home, or a place that tells of health, faith or the like.
"""

from collections.abc import Callable

import numpy as np

from placelore.guide.data.interactions import FEWEST_PEOPLE, Interactions, Person
from placelore.spatial.sphere import EARTH_RADIUS_KM
from placelore.text.kinds import is_sensitive, is_vague

_MOST_REASONS = 3
_GOOD_MATCH = 0.3
_STEPS_M = np.array([50, 100, 200, 300, 500, 1000, 2000])


def _places(count: int) -> str:
    return "a place" if count == 1 else f"{count} places"


def _citable(data: Interactions, person: Person, place: int) -> np.ndarray:
    """The person's other places that a reason may speak of."""
    own = np.append(person.places, person.hints)
    return own[(own != place) & ~data.places.homes[own] & ~data.places.sensitive[own]]


def _called(data: Interactions, place: int) -> str:
    """One of the person's places, by its name or else its kind."""
    name, names = data.places.columns["name"][place], data.places.category_names
    if name and name != data.places.ids[place] and not is_sensitive(name):
        return name
    kinds = [names[code] for code in data.places.categories[place] if not is_vague(names[code])]
    return f"your {kinds[0]}" if kinds else "one of your places"


def _others(data: Interactions, person: Person, place: int) -> np.ndarray:
    guests = data.visitors_of[place]
    return guests[guests != person.user]


def _near(data: Interactions, person: Person, place: int) -> str:
    own = _citable(data, person, place)
    own = own[data.places.located[own]]
    if not len(own) or not data.places.located[place]:
        return ""
    metres = (
        np.linalg.norm(data.places.points[own] - data.places.points[place], axis=1)
        * EARTH_RADIUS_KM
        * 1000
    )
    for step in _STEPS_M[metres.min() <= _STEPS_M][:1]:
        radius = f"{step} m" if step < 1000 else f"{step // 1000} km"
        return f"within {radius} of {_places((metres <= step).sum())} you go to"
    return ""


def _friends(data: Interactions, person: Person, place: int) -> str:
    went = np.isin(person.friends, data.visitors_of[place]).sum()
    # Friends without visits hide no one.
    offsets = data.visits.offsets
    active = np.count_nonzero(offsets[person.friends + 1] > offsets[person.friends])
    return f"{went} friends went" if FEWEST_PEOPLE <= went < active else ""


def _alike(data: Interactions, person: Person, place: int) -> str:
    """Sharing a station or an office is no reason to go to a bar."""
    own = _citable(data, person, place)
    own = own[data.places.recommendable[own] | ~data.places.recommendable[place]]
    went = np.zeros(data.n_users, bool)
    went[_others(data, person, place)] = True
    guests, lengths = data.visitors_of.gather(own)
    owners = np.arange(len(own)).repeat(lengths)
    both = np.bincount(owners[went[guests]], minlength=len(own))
    others = lengths - np.bincount(owners[guests == person.user], minlength=len(own))
    both[(both < FEWEST_PEOPLE) | (both == others)] = 0
    if not both.any():
        return ""
    best = np.argmax(both / np.sqrt(lengths + 1))
    return f"{both[best]} people who go to {_called(data, own[best])} also go here"


def _category(data: Interactions, person: Person, place: int) -> str:
    own, names = (
        data.places.categories.gather(_citable(data, person, place))[0],
        data.places.category_names,
    )
    kinds = [(int((own == code).sum()), names[code]) for code in data.places.categories[place]]
    count, name = max(kinds, default=(0, ""))
    kind = "of this kind" if is_vague(name) else f"in the category {name}"
    return f"you go to {_places(count)} {kind}" if count else ""


def _popular(data: Interactions, person: Person, place: int) -> str:
    others = len(_others(data, person, place))
    return f"{others:,} people went" if others >= FEWEST_PEOPLE else ""


FACTS: dict[str, Callable[[Interactions, Person, int], str]] = {
    "alike": _alike, "near": _near, "friends": _friends, "category": _category, "popular": _popular,
}  # fmt: skip


def reasons(
    data: Interactions,
    person: Person,
    places: np.ndarray,
    influences: dict[str, np.ndarray],
    matches: np.ndarray | None = None,
) -> list[str]:
    """A sentence for each place. Evidence that did not raise its score goes unmentioned."""
    sentences = []
    for at, place in enumerate(places.tolist()):
        helped = sorted(
            (kind for kind in influences if influences[kind][at] > 0),
            key=lambda k: -influences[k][at],
        )
        facts = (
            ["it matches your words"]
            if matches is not None and matches[place] > _GOOD_MATCH
            else []
        )
        if private := data.places.sensitive[place] or data.places.homes[place]:
            helped = [kind for kind in helped if kind in ("near", "popular")]
        elif place in person.places:
            facts.append("you have been here")
        facts += [fact for kind in helped if (fact := FACTS[kind](data, person, place))]
        if not facts:  # A newcomer's few likes, or the lack of anything better, put it there.
            others = ("near", "category") if person.user < 0 and not private else ()
            facts = [
                fact for kind in (*others, "popular") if (fact := FACTS[kind](data, person, place))
            ]
        if not data.visitors[place] + data.low_ratings[place]:
            facts.append("nobody in the log has been yet")
        sentences.append(
            "; ".join(facts[:_MOST_REASONS]) or "among the best that are left, on little evidence"
        )
    return sentences
