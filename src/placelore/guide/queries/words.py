"""How well each place matches the words of a query, such as "cheap ramen"."""

import re
from itertools import pairwise

import numpy as np

from placelore import taxonomy
from placelore.errors import InputError, UnknownIdError, did_you_mean
from placelore.guide.data.places import Places, Terms, folded_words
from placelore.guide.model import GuideModel
from placelore.taxonomy.spelling import english

# How much a word says of a place, by the field that it stands in.
_FIELD_WEIGHTS = {"category": 1.0, "description": 0.7, "name": 0.6}
# The worth of a word of the same stem, or of a place that an atlas ties to the word.
_INDIRECT_MATCH = 0.6
# The worth of a place of the kind that a word names, whose category is spelt otherwise.
_KIND_MATCH = 0.8
# What is left of other evidence for a place of another kind, as a "Food & Drink Shop" is no bar.
_OTHER_KIND = 0.5
_LONGEST_KIND = 3  # Words.
_FOOD_AND_DRINK = {"Food", "Nightlife"}
_SHORTEST_STEMMED = 5  # Letters.
_WEAKEST_BEST_COSINE = 0.1  # An atlas's best match for a word is taken to be at least this.
_MOST_WORDS = 32

_FILLERS = {
    "good",
    "nice",
    "best",
    "great",
    "place",
    "places",
    "spot",
    "somewhere",
    "near",
    "like",
    "want",
}
_NEGATIONS = {"no", "not", "without", "except"}
# Thai, Lao, Japanese and Chinese are written without spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")


def matching_words(model: GuideModel, text: str, notes: list[str]) -> np.ndarray:
    """Return how well each place matches the words, from 0 to 1 for the best.

    A rare word weighs more, and one that names a category or a kind counts double. Words that no
    place matches get a line in ``notes``.
    """
    places = model.data.places
    wanted = wanted_words(text)
    kinds_by_word = kinds_named(folded_words(text))
    total = np.zeros(model.data.n_places)
    unknown = []
    for word in wanted:
        weights = _weights_for(model, word, kinds_by_word.get(word, []))
        if not weights.any():
            unknown.append(word)
        total += weights

    if len(unknown) == len(wanted):
        return _by_related_kinds(places, text, unknown, notes)
    if unknown:
        notes.append(f"No place is described as {_quoted(unknown)}, so the other words were used.")
    return total / total.max()


def _weights_for(model: GuideModel, word: str, kinds: list[str]) -> np.ndarray:
    """Return what one word of a query, which may name some kinds, counts for at each place."""
    places = model.data.places
    by_field = {
        field: weight * _by_spelling(places.words[field], english(word))
        for field, weight in _FIELD_WEIGHTS.items()
    }
    by_atlas = _INDIRECT_MATCH * _by_atlas(model, word)
    matches = np.max([*by_field.values(), by_atlas], axis=0)

    # The "art" of "Art Gallery" does not ask for all of "Arts & Entertainment".
    names_category = (by_field["category"] == 1).any()
    if names_category:
        kinds = [kind for kind in kinds if not _is_part_of_a_group(word, kind)]

    of_kind = _places_of(places, kinds)
    if of_kind.any():
        # A description, or a category that was not understood, is still taken at its word.
        matches[~of_kind & ~places.unexplained] *= _OTHER_KIND
        matches = np.max([matches, by_field["description"], _KIND_MATCH * of_kind], axis=0)

    matches[places.homes] = 0
    if not matches.any():
        return matches
    rarity = np.log((1 + len(matches)) / matches.sum())
    emphasis = 2 if names_category or of_kind.any() else 1
    return matches * rarity * emphasis


def _is_part_of_a_group(word: str, kind: str) -> bool:
    parts = english(kind).split()
    return kind in taxonomy.GROUPS and len(parts) > 1 and english(word) in parts


def kinds_named(words: list[str]) -> dict[str, list[str]]:
    """Return the kinds that each word names. The longest phrase counts, as "hot dog" is no dog."""
    named: dict[str, list[str]] = {}
    for size in range(_LONGEST_KIND, 0, -1):
        for start in range(len(words) - size + 1):
            phrase = words[start : start + size]
            if not named.keys().isdisjoint(phrase):
                continue
            kinds = taxonomy.read_query(" ".join(phrase), whole=True)
            if kinds:
                named |= dict.fromkeys(phrase, kinds)
    return named


def _places_of(places: Places, kinds: list[str], widen: bool = False) -> np.ndarray:
    """Mark the places of these kinds, and those that serve their food."""
    if not kinds:
        return np.zeros(len(places.categories), bool)
    own_kinds = [match.kind for match in places.matches]
    codes = taxonomy.varieties(kinds, own_kinds, widen=widen)
    return places.in_categories(codes) | places.selector.serving("", kinds)


def _by_related_kinds(
    places: Places, text: str, unknown: list[str], notes: list[str]
) -> np.ndarray:
    """Match words that no place has by the kinds that they bring to mind, or refuse them.

    This comes last, since most short words are loosely related to some kind in some language.
    """
    kinds = taxonomy.read_query(text)
    related = _places_of(places, kinds, widen=True)
    if not related.any():
        # Any place to eat will do for dinner where there is no restaurant.
        groups = {taxonomy.all_kinds()[kind].group for kind in kinds}
        related = _places_of(places, sorted(groups & _FOOD_AND_DRINK))
    related &= ~places.homes
    if not related.any():
        hint = did_you_mean(unknown[0], places.words["category"].vocabulary)
        raise UnknownIdError(
            f"No place's category, name or description has {_quoted(unknown)}.{hint}"
        )
    notes.append(f"No place is described as {_quoted(unknown)}, so related kinds were used.")
    return related.astype(float)


def _quoted(words: list[str]) -> str:
    return " or ".join(map(repr, words))


def wanted_words(text: str) -> list[str]:
    """List the distinct words of a query, without those that say nothing, unless all do."""
    from placelore.text.tokens import STOP_WORDS  # Its patterns take a while to compile.

    distinct = dict.fromkeys(folded_words(text))
    given = [word for word in distinct if english(word)]
    for word, following in pairwise(given):
        if word in _NEGATIONS:
            raise InputError(
                f"--words cannot leave things out, and would take '{word} {following}' for a wish"
                f" for {following!r}. Say what you do want, or use --disliked or --exclude."
            )
    ignored = _FILLERS | STOP_WORDS
    telling = [word for word in given if word not in ignored]
    wanted = telling or given
    if not 0 < len(wanted) <= _MOST_WORDS:
        raise InputError(f'--words takes from 1 to {_MOST_WORDS} words, such as "cheap ramen".')
    return wanted


def _by_spelling(field: Terms, word: str) -> np.ndarray:
    """Give 1 to the places whose field has the word, and less for a word of the same stem.

    The stem is the word without its last letter, so that "pizza" finds "pizzeria".
    """
    vocabulary = field.vocabulary
    if _UNSPACED.match(word):
        is_exact = vocabulary.str.contains(word, regex=False)
    else:
        is_exact = vocabulary == word
    term_scores = np.zeros(len(vocabulary))
    if len(word) >= _SHORTEST_STEMMED:
        term_scores[vocabulary.str.startswith(word[:-1])] = _INDIRECT_MATCH
    term_scores[is_exact] = 1

    # A place is as good as the best of its words.
    scores = term_scores[field.of_places.values]
    matching = scores > 0
    owners = field.of_places.owners()
    best = np.zeros(len(field.of_places))
    np.maximum.at(best, owners[matching], scores[matching])
    return best


def _by_atlas(model: GuideModel, word: str) -> np.ndarray:
    """Give 1 to the place whose vector is closest to the word's, and 0 from half that cosine."""
    place_vectors = model.data.places.vectors
    if model.words is None or place_vectors is None:
        return np.zeros(model.data.n_places)
    is_word = (model.words.table["word"] == word).to_numpy()
    if not is_word.any():
        return np.zeros(model.data.n_places)
    word_vector = model.words.vectors[is_word.argmax()].astype(np.float32)
    cosines = place_vectors @ word_vector
    best = max(cosines.max(), _WEAKEST_BEST_COSINE)
    return (2 * cosines / best - 1).clip(0)
