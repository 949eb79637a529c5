"""The filter ``category``: the places of a kind, a cuisine or a brand."""

from typing import NamedTuple

import numpy as np

from placelore import taxonomy
from placelore.errors import UnsupportedError
from placelore.guide.data.places import Places
from placelore.query import Ids, as_ids, listed
from placelore.taxonomy import spelling


class Chosen(NamedTuple):
    """The places that a query's categories mean.

    Attributes:
        places: A mask of them all.
        even_if_mundane: A mask of those that the query names so plainly that they may be mundane.
        named: The rows of those that a word picks out alone, as a place's own name does.
    """

    places: np.ndarray
    even_if_mundane: np.ndarray
    named: np.ndarray


def chosen_by_category(places: Places, given: Ids | None, notes: list[str]) -> Chosen | None:
    """Find the places of any of these categories, and note what each matched. None without any."""

    def is_one_name(text: str) -> bool:
        return "," in text and places.selector.knows(text)

    words = listed(as_ids(given), is_one_name)
    if not words:
        return None

    selected = np.zeros(len(places.categories), bool)
    even_if_mundane = selected.copy()
    named = []
    for word in dict.fromkeys(words):
        if not places.category_names and not places.selector.knows(word):
            raise UnsupportedError(
                "This guide knows no categories. Fit it with places that have a category column."
            )
        selection = places.select(word)
        notes.append(selection.note)
        selected |= selection.places
        even_if_mundane |= _plainly_asked_for(places, word, selection.places)
        if np.count_nonzero(selection.places) == 1 and not places.homes[selection.places].any():
            named.append(selection.places.argmax())
    return Chosen(selected, even_if_mundane, np.array(named, np.int32))


def _plainly_asked_for(places: Places, word: str, selected: np.ndarray) -> np.ndarray:
    """Mark those of a word's places that may be listed though they are mundane.

    "Subway" allows stations, and "Library" a library that is also a school. But "Shops & Services"
    allows no bank.
    """
    mundane = selected & (places.mundane >= 0)
    if not mundane.any():
        return mundane

    kinds = taxonomy.read_query(word, whole=True)
    if any(taxonomy.all_kinds()[kind].mundane for kind in kinds):
        return mundane
    # A brand, or a word of the user's own, is as mundane as most of its places are.
    if not kinds and 2 * np.count_nonzero(mundane) > np.count_nonzero(selected):
        return mundane
    if not set(kinds).isdisjoint(taxonomy.GROUPS):
        return np.zeros_like(mundane)

    phrase = spelling.english(word)
    named = [
        code
        for code, match in enumerate(places.matches)
        if match.kind in kinds or places.category_spellings[code] == phrase
    ]
    return mundane & places.in_categories(named)
