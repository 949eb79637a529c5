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
    labels, matrix = view.corpus.place_categories
    known, found = labels.tolist(), np.zeros(len(view.corpus.places), bool)
    for name in listed([category], lambda name: bool(kinds.matching(name, known))) or [category]:
        same = next(
            (
                line.split(", ")
                for line in _SAME
                if kinds.words(name) in map(kinds.words, line.split(", "))
            ),
            [],
        )
        codes = sorted({code for one in (name, *same) for code in kinds.matching(one, known)})
        chosen = matrix[:, codes].sum(axis=1) > 0 if codes else _of_kind(view, name)
        if chosen.any() and not (chosen := chosen & view.corpus.public).any():
            raise InputError(
                f"{name!r} is a kind of private home, and an atlas does not say where those are."
            )
        if not chosen.any():
            raise InputError(
                f"No place of this atlas has the category {name!r}.{did_you_mean(name, labels)}"
            )
        found |= chosen
    return found


def _of_kind(view: View, category: str) -> np.ndarray:
    built_in = lexicon.built_in()
    phrase = tuple(map(singular, tokens(category)))
    names = [
        built_in.kinds[kind] for kind, strength in built_in.phrases.get(phrase, []) if strength >= 1
    ]
    return view.scores.places @ view.scores.kinds["kind"].isin(names).to_numpy(np.float32) > 0.5
