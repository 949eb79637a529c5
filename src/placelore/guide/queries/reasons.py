"""Why a place was recommended: facts from the log, about the evidence that raised its score most.

No fact names a person or gives one away. A count of people is at least three, and is never all of
the person's friends, or all who go to one of their places. No fact cites a home, or a place that
tells of health, faith or the like.
"""

from collections.abc import Callable, Iterable

import numpy as np

from placelore.guide.data.interactions import FEWEST_PEOPLE, Interactions, Person
from placelore.guide.queries.likeness import km_from
from placelore.taxonomy import GROUPS, is_vague, match_name

_MOST_FACTS = 3
_GOOD_MATCH = 0.3  # Of the best match for a query's words.
_RADII_M = (50, 100, 200, 300, 500, 1000, 2000)  # A distance is rounded up to one of these.
_METRES_A_KM = 1000
_ROUND_THE_CORNER_KM = 0.3
_LOOSELY_RELATED = 0.5  # Against a place of the same category.
_KINDS_FOR_PRIVATE_PLACES = ("near", "popular")
_NO_REASON = "among the best that are left, on little evidence"


def reasons(
    data: Interactions,
    person: Person,
    places: np.ndarray,
    influences: dict[str, np.ndarray],
    matches: np.ndarray | None = None,
) -> list[str]:
    """Write a sentence for each place. Evidence that did not raise its score goes unmentioned.

    Args:
        data: The guide's data.
        person: Whom the list is for.
        places: The places of the list.
        influences: By kind of evidence, how much it raised the score of each of those places.
        matches: How well each of the guide's places matches the query's words, if it has any.
    """
    sentences = []
    for position, place in enumerate(places.tolist()):
        gains = {kind: values[position] for kind, values in influences.items()}
        helpful = [kind for kind, gain in gains.items() if gain > 0]
        helpful.sort(key=gains.__getitem__, reverse=True)
        matches_words = matches is not None and matches[place] > _GOOD_MATCH
        facts = _facts_about(data, person, place, helpful, matches_words)
        sentences.append("; ".join(facts[:_MOST_FACTS]) or _NO_REASON)
    return sentences


def _facts_about(
    data: Interactions, person: Person, place: int, helpful: list[str], matches_words: bool
) -> list[str]:
    """List what speaks for a place. ``helpful`` are the kinds of evidence, the strongest first."""

    def facts_of(kinds: Iterable[str]) -> list[str]:
        worded = [FACTS[kind](data, person, place) for kind in kinds]
        return [fact for fact in worded if fact]

    facts = []
    if matches_words:
        facts.append("it matches your words")
    is_private = data.places.sensitive[place] or data.places.homes[place]
    if is_private:
        helpful = [kind for kind in helpful if kind in _KINDS_FOR_PRIVATE_PLACES]
    elif place in person.places:
        facts.append("you have been here")
    facts += facts_of(helpful)

    if not facts:
        # A newcomer's few places put it on the list, or else the lack of anything better did.
        if person.is_newcomer and not is_private:
            facts = facts_of(["near", "category"])
        facts += facts_of(["popular"])
    if not data.visitors[place] and not data.low_ratings[place]:
        facts.append("nobody in the log has been yet")
    return facts


def _alike(data: Interactions, person: Person, place: int) -> str:
    """Name the one of the person's related places that shares its visitors most with this one."""
    citable = _citable_places(data, person, place)
    relevance = _relevance(data, place, citable)
    citable = citable[relevance > 0]
    relevance = relevance[relevance > 0]
    if data.places.recommendable[place]:
        # Sharing a station or an office is no reason to go to a bar.
        relevance = relevance[data.places.recommendable[citable]]
        citable = citable[data.places.recommendable[citable]]

    came_here = np.zeros(data.n_users, bool)
    other_visitors = _other_visitors(data, person, place)
    came_here[other_visitors] = True
    visitors, visitor_counts = data.visitors_of.gather(citable)
    owners = np.arange(len(citable)).repeat(visitor_counts)
    shared = np.bincount(owners[came_here[visitors]], minlength=len(citable))
    others = np.bincount(owners[visitors != person.user], minlength=len(citable))

    gives_away = (shared < FEWEST_PEOPLE) | (shared == others)
    # It is no reason if those people come here less often than anyone does.
    everyone_else = data.n_users if person.is_newcomer else data.n_users - 1
    is_below_chance = shared * everyone_else < others * len(other_visitors)
    shared[gives_away | is_below_chance] = 0
    if not shared.any():
        return ""
    best = np.argmax(relevance * shared / np.sqrt(visitor_counts + 1))
    name = _name_for(data, citable[best])
    return f"{shared[best]} people who go to {name} also go here"


def _relevance(data: Interactions, place: int, others: np.ndarray) -> np.ndarray:
    """Say how much each of some places bears on this one. It is zero for a stadium and a bar.

    A place bears most if it has a category in common, and less if it serves the same pastime or is
    round the corner. Where neither's kind is known, nothing speaks against it.
    """
    places = data.places
    own_codes = places.categories[place].tolist()
    pastimes = {places.pastimes[code] for code in own_codes} - {""}
    codes, code_counts = places.categories.gather(others)
    owners = np.arange(len(others)).repeat(code_counts)
    is_same_pastime = np.array([places.pastimes[code] in pastimes for code in codes.tolist()], bool)

    relevance = np.zeros(len(others))
    if places.located[place]:
        km = km_from(places.points[place], places.points[others])
        relevance[km <= _ROUND_THE_CORNER_KM] = _LOOSELY_RELATED
    relevance[places.unexplained[others] & places.unexplained[place]] = _LOOSELY_RELATED
    relevance[owners[is_same_pastime]] = _LOOSELY_RELATED
    relevance[owners[np.isin(codes, own_codes)]] = 1
    return relevance


def _near(data: Interactions, person: Person, place: int) -> str:
    """Count the person's places within the smallest round distance that holds any."""
    places = data.places
    citable = _citable_places(data, person, place)
    citable = citable[places.located[citable]]
    if not places.located[place]:
        return ""
    metres = km_from(places.points[place], places.points[citable]) * _METRES_A_KM
    for radius in _RADII_M:
        count = int(np.count_nonzero(metres <= radius))
        if count:
            return f"within {_distance_in_words(radius)} of {_places_in_words(count)} you go to"
    return ""


def _friends(data: Interactions, person: Person, place: int) -> str:
    """Count the friends who went, unless they are few or all did."""
    went = np.isin(person.friends, data.visitors_of[place]).sum()
    # Friends without any visits do not hide which of the others went.
    offsets = data.visits.offsets
    place_counts = offsets[person.friends + 1] - offsets[person.friends]
    active = np.count_nonzero(place_counts)
    return f"{went} friends went" if FEWEST_PEOPLE <= went < active else ""


def _category(data: Interactions, person: Person, place: int) -> str:
    """Name the place's category in which the person has the most places."""
    places = data.places
    citable = _citable_places(data, person, place)
    their_categories, _ = places.categories.gather(citable)
    counted = []
    for code in places.categories[place]:
        count = int(np.count_nonzero(their_categories == code))
        counted.append((count, places.category_names[code]))
    count, name = max(counted, default=(0, ""))
    if not count:
        return ""
    kind = "of this kind" if is_vague(name) else f"in the category {name}"
    return f"you go to {_places_in_words(count)} {kind}"


def _popular(data: Interactions, person: Person, place: int) -> str:
    """Count the other people who went, unless they are few."""
    others = len(_other_visitors(data, person, place))
    return f"{others:,} people went" if others >= FEWEST_PEOPLE else ""


# For each kind of evidence, the function that words its fact. An empty text means there is none.
FACTS: dict[str, Callable[[Interactions, Person, int], str]] = {
    "alike": _alike,
    "near": _near,
    "friends": _friends,
    "category": _category,
    "popular": _popular,
}


def _citable_places(data: Interactions, person: Person, place: int) -> np.ndarray:
    """Return the person's other places that a reason may speak of."""
    theirs = np.append(person.places, person.hints)
    is_private = data.places.homes[theirs] | data.places.sensitive[theirs]
    return theirs[(theirs != place) & ~is_private]


def _other_visitors(data: Interactions, person: Person, place: int) -> np.ndarray:
    visitors = data.visitors_of[place]
    return visitors[visitors != person.user]


def _name_for(data: Interactions, place: int) -> str:
    """Call one of the person's places by its name, or else by its kind."""
    places = data.places
    name = places.columns["name"][place]
    if name and name != places.ids[place] and not match_name(name).sensitive:
        return name
    for code in places.categories[place]:
        category = places.category_names[code]
        if not is_vague(category) and places.matches[code].kind not in GROUPS:
            return f"your {category}"
    return "one of your places"


def _places_in_words(count: int) -> str:
    return "a place" if count == 1 else f"{count} places"


def _distance_in_words(metres: int) -> str:
    if metres < _METRES_A_KM:
        return f"{metres} m"
    return f"{metres // _METRES_A_KM} km"
