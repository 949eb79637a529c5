"""The places that a query names, by their names or ids. None of them is left out in silence."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from placelore import taxonomy
from placelore.guide.data.places import Places, folded_words
from placelore.guide.queries.words import kinds_named, wanted_words
from placelore.taxonomy.spelling import english


class Names(NamedTuple):
    """The places whose names a query's words have to do with. No home is among them.

    Attributes:
        exact: A mask of those whose name is just these words.
        meant: A mask of those that share most of their name and most of the words, as "Grand
            Central Terminal" does with "grand central".
        mentioned: A mask of these, and of those whose name merely holds all the words.
    """

    exact: np.ndarray
    meant: np.ndarray
    mentioned: np.ndarray


def names_in(places: Places, text: str) -> Names | None:
    """Find the places that some words name. Those of a kind, as "wine bar" is, name none."""
    from placelore.text.tokens import STOP_WORDS  # Its patterns take a while to compile.

    spoken = folded_words(text)
    telling = wanted_words(text)
    kinds = taxonomy.read_query(text, whole=True)
    if not all(taxonomy.all_kinds()[kind].mundane for kind in kinds):
        return None
    # A mundane kind, such as "city hall", can only be found by the places' names.
    proper = telling if kinds else _proper_words(places, spoken, telling)

    vocabulary, words_of_places = places.words["name"]
    owners = words_of_places.owners()

    def count_in_names(is_counted: np.ndarray) -> np.ndarray:
        return np.bincount(owners[is_counted[words_of_places.values]], minlength=len(places.ids))

    # A word such as "great" says nothing of a taste, but may well be a part of a name.
    wanted = {english(word) for word in spoken if word not in STOP_WORDS}
    is_wanted = vocabulary.isin(wanted)
    shared = count_in_names(is_wanted)
    lengths = count_in_names(is_wanted | ~vocabulary.isin(STOP_WORDS))
    shared[places.homes] = 0

    has_all_words = (shared == len(wanted)) & (shared > 0)
    exact = has_all_words & (shared == lengths)
    if not proper:
        # "Central Park" is a name though both words are kinds, but "Best Pizza" is a wish.
        exact &= len(telling) == len(wanted) > 1
        return Names(exact, exact, exact) if exact.any() else None

    # A name must have each word that is of a kind: "New York pizza" is not "Google New York".
    of_kinds = {english(word) for word in telling if word not in proper} & wanted
    has_kinds = count_in_names(vocabulary.isin(of_kinds)) == len(of_kinds)
    has_proper = count_in_names(vocabulary.isin([english(word) for word in proper])) > 0
    meant = has_kinds & has_proper & (2 * shared > lengths) & (2 * shared > len(wanted))
    if len(wanted) > 1:
        meant |= has_all_words & (2 * shared >= lengths)
    return Names(exact, meant, meant | has_all_words)


def _proper_words(places: Places, spoken: list[str], telling: list[str]) -> list[str]:
    """Keep those of a query's telling words that are of no kind and no category."""
    of_kinds = kinds_named(spoken)
    of_categories = places.words["category"].vocabulary
    return [word for word in telling if word not in of_kinds and english(word) not in of_categories]


class Omissions:
    """It follows the named places through a query's filters, and notes why each is left out.

    Attributes:
        rows: The named places that no filter has left out yet, the best known first.
        by_ids: Whether the query gave their ids. Otherwise one branch of a chain stands for all.
    """

    def __init__(self, places: Places, named: np.ndarray, by_ids: bool, notes: list[str]) -> None:
        self.places = places
        self.rows = named
        self.by_ids = by_ids
        self.notes = notes

    def note(self, allowed: np.ndarray, why: str | Callable[[int], str]) -> None:
        """Note the named places that this mask is the first to leave out.

        ``why`` is the reason, or a function that gives it for a place's row.
        """
        stays = allowed[self.rows]
        if stays.all():
            return
        labels = self.places.columns["place_id" if self.by_ids else "name"].take(self.rows)
        is_missed = ~labels.isin(labels[stays])
        by_reason: dict[str, list[int]] = {}
        for place in self.rows[is_missed].tolist():
            reason = why if isinstance(why, str) else why(place)
            by_reason.setdefault(reason, []).append(place)
        self.rows = self.rows[stays]

        for reason, omitted in by_reason.items():
            example = self._called(omitted[0])
            if len(omitted) == 1:
                self.notes.append(f"{example!r} is left out: {reason}.")
            else:
                self.notes.append(
                    f"{len(omitted):,} places that the query names, such as {example!r}, are left "
                    f"out: {reason}."
                )

    def _called(self, place: int) -> str:
        """Return a place's name, or else its id. The name of a home is never given."""
        name = "" if self.places.homes[place] else self.places.columns["name"][place]
        return name or self.places.ids[place]
