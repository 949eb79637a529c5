"""Which places a newcomer of some category would compete with."""

import numpy as np

from placelore.atlas.categories import lexicon
from placelore.atlas.view import View
from placelore.errors import InputError, did_you_mean
from placelore.query import listed
from placelore.text import kinds
from placelore.text.tokens import singular, tokens

# Names for one business in British and American English and on OpenStreetMap (model-labelled).
_SAME = (
    "petrol station, gas station, fuel station, filling station",
    "laundry, laundromat, launderette",
    "pharmacy, drugstore, chemist",
    "gym, fitness center, fitness centre, health club",
    "cinema, movie theater",
    "bookstore, bookshop, book shop",
    "hardware store, hardware shop, diy store, ironmonger",
    "liquor store, off licence, alcohol shop",
    "hairdresser, hair salon",
    "pizzeria, pizza place, pizza restaurant",
    "clothing store, clothes shop",
    "convenience store, convenience shop, corner shop",
    "supermarket, grocery store",
)


def of_category(view: View, category: str) -> np.ndarray:
    """Which places are of the category, or of several with commas between them.

    They are those whose label names it, or else those of the built-in kind that it names.
    """
    labels, _ = view.corpus.place_categories
    known = labels.tolist()
    names = listed([category], lambda name: bool(kinds.matching(name, known))) or [category]
    found = np.zeros(len(view.corpus.places), bool)
    for name in names:
        chosen = _called(view, name)
        if not chosen.any():
            raise InputError(
                f"No place of this atlas has the category {name!r}.{did_you_mean(name, labels)}"
            )
        public = chosen & view.corpus.public
        if not public.any():
            raise InputError(
                f"{name!r} is a kind of private home, and an atlas does not say where those are."
            )
        found |= public
    return found


def _called(view: View, name: str) -> np.ndarray:
    """The places whose label has this name or a synonym, or else those of the kind of that name."""
    labels, of_places = view.corpus.place_categories
    known = labels.tolist()
    columns = {column for one in _synonyms(name) for column in kinds.matching(one, known)}
    if not columns:
        return _of_kind(view, name)
    return of_places[:, sorted(columns)].sum(axis=1) > 0


def _synonyms(name: str) -> list[str]:
    """The name, and any others for the same business."""
    for line in _SAME:
        synonyms = line.split(", ")
        if kinds.words(name) in map(kinds.words, synonyms):
            return [name, *synonyms]
    return [name]


def _of_kind(view: View, name: str) -> np.ndarray:
    """The places that are more likely than not of a built-in kind that the name surely means."""
    built_in = lexicon.built_in()
    phrase = tuple(map(singular, tokens(name)))
    meanings = built_in.phrases.get(phrase, [])
    meant = [built_in.kinds[kind] for kind, strength in meanings if strength >= 1]
    is_meant = view.scores.kinds["kind"].isin(meant).to_numpy(np.float32)
    return view.scores.places @ is_meant > 0.5
