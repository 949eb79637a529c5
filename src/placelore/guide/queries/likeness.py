"""How like every place is to one place, or to some words. Each measure runs from 0 to 1."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnknownIdError, did_you_mean
from placelore.guide.data.interactions import FEWEST_PEOPLE, Interactions
from placelore.guide.data.ragged import Rows
from placelore.guide.model import GuideModel
from placelore.spatial.sphere import EARTH_RADIUS_KM
from placelore.text.kinds import fold, words

_FIELDS = {
    "category": 1.0,
    "description": 0.7,
    "name": 0.6,
}  # How much a word says, by where it stands.
_AKIN = 0.6  # For a word of the same stem, or a place that an atlas ties to the word.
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
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")  # Thai, Lao, Japanese and Chinese.
_MOST_WORDS = 32
_GUESTS = 1000
_REACH_KM = 3.0


def by_visitors(data: Interactions, place: int) -> np.ndarray:
    """The cosine of two places' visitors, shrunk where they are few. Fewer than three shared ones count as none."""
    if not data.followable[place]:
        return np.zeros(data.n_places)
    guests = data.visitors_of[place][:_GUESTS]
    shared = np.bincount(data.visits.gather(guests)[0], minlength=data.n_places)
    return shared * (shared >= FEWEST_PEOPLE) / np.sqrt((len(guests) + 5) * (data.visitors + 5))


def _overlap(rows: Rows, place: int) -> np.ndarray:
    """The cosine of two places' sets, in which a rarer member weighs more."""
    weights = np.log((1 + len(rows)) / np.bincount(rows.values).clip(1))[rows.values] ** 2
    owners = rows.owners()
    sizes = np.bincount(owners, weights, len(rows))
    shared = np.bincount(owners, weights * np.isin(rows.values, rows[place]), len(rows))
    return shared / np.sqrt(sizes * sizes[place] + 1e-12)


def by_kind(data: Interactions, place: int) -> np.ndarray:
    """The same categories or, for less, ones that share a word."""
    return np.maximum(
        _overlap(data.places.categories, place),
        _AKIN * np.sqrt(_overlap(data.places.words["category"][1], place)),
    )


def by_outing(data: Interactions, place: int, nearby: bool) -> np.ndarray:
    """Places for the same pastime, the same kind first; and, if ``nearby``, within reach of this one."""
    places = data.places
    own = {places.pastimes[code] for code in places.categories[place]} - {""}
    akin = places.in_categories([code for code, one in enumerate(places.pastimes) if one in own])
    alike = np.maximum(0.7 * akin, places.in_categories(places.categories[place].tolist()))
    if not nearby or not places.located[place]:
        return alike
    rows = np.flatnonzero(alike)
    km = np.linalg.norm(places.points[rows] - places.points[place], axis=1) * EARTH_RADIUS_KM
    alike[rows] /= 1 + (km / _REACH_KM) ** 2
    return alike


def by_words(data: Interactions, place: int) -> np.ndarray:
    """The mean over the name, the description and an atlas's vector, of those that the place has."""
    places = data.places
    found = [
        _overlap(rows, place)
        for rows in (places.words[name][1] for name in ("name", "description"))
        if len(rows[place])
    ]
    if places.vectors is not None and places.vectors[place].any():
        found.append((places.vectors @ places.vectors[place]).clip(0))
    return np.mean(found, axis=0) if found else np.zeros(data.n_places)


def matching_words(model: GuideModel, text: str, notes: list[str]) -> np.ndarray:
    """The share of these words that each place answers to. Rare words weigh more, and those that name a kind double."""
    from placelore.text.tokens import STOP_WORDS  # Its patterns take a while to compile.

    places, asked = (
        model.data.places,
        [word for word in dict.fromkeys(fold(text).split()) if words(word)],
    )
    for word, following in pairwise(asked):
        if word in _NEGATIONS:
            raise InputError(
                f"--words cannot leave things out, and would take '{word} {following}' for a wish"
                f" for {following!r}. Say what you do want, or use --disliked or --exclude."
            )
    asked = [word for word in asked if word not in _FILLERS | STOP_WORDS] or asked
    if not 0 < len(asked) <= _MOST_WORDS:
        raise InputError(f'--words takes from 1 to {_MOST_WORDS} words, such as "cheap ramen".')
    total, unknown = np.zeros(model.data.n_places), []
    for word in asked:
        found = {
            field: _FIELDS[field] * _holding(*places.words[field], words(word)) for field in _FIELDS
        }
        match = np.max([*found.values(), _AKIN * _by_atlas(model, word)], axis=0) * ~places.homes
        if match.any():
            total += (
                match
                * np.log((1 + len(match)) / match.sum())
                * (1 + (found["category"] == 1).any())
            )
        else:
            unknown.append(word)
    if len(unknown) == len(asked):
        hint = did_you_mean(unknown[0], places.words["category"][0])
        raise UnknownIdError(
            f"No place's category, name or description has {' or '.join(map(repr, unknown))}.{hint}"
        )
    if unknown:
        notes.append(
            f"No place is described as {' or '.join(map(repr, unknown))}, so the other words were used."
        )
    return total / total.max()


def _holding(vocabulary: pd.Index, rows: Rows, word: str) -> np.ndarray:
    """Which places have the word or, for less, one that starts much as it does: "pizzeria" for "pizza"."""
    exact = (
        vocabulary.str.contains(word, regex=False) if _UNSPACED.match(word) else vocabulary == word
    )
    worth = np.maximum(exact, _AKIN * (len(word) > 4) * vocabulary.str.startswith(word[:-1]))[
        rows.values
    ]
    found = np.zeros(len(rows))
    np.maximum.at(found, rows.owners()[worth > 0], worth[worth > 0])
    return found


def _by_atlas(model: GuideModel, word: str) -> np.ndarray:
    """The places whose vectors are nearly as close to the word's as any is."""
    vectors = model.data.places.vectors
    if (
        model.words is None
        or vectors is None
        or not (known := (model.words.table["word"] == word).to_numpy()).any()
    ):
        return np.zeros(model.data.n_places)
    cosines = vectors @ model.words.vectors[known.argmax()].astype(np.float32)
    return (2 * cosines / max(cosines.max(), 0.1) - 1).clip(0)
