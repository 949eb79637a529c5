"""How well each document, and so each place and region, matches a phrase."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from placelore.atlas.categories.topics import Topics
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import phrases
from placelore.atlas.queries.lookups import labels, postings
from placelore.atlas.queries.phrases import Phrase, Term
from placelore.atlas.view import View, per_view
from placelore.linalg import shares, unit, with_values

MISSING = 0.01  # What a word of the query counts for in a document that lacks it.
SAME_KIND = 0.25  # A place of the kind that the query names, under another name.
_TYPICAL = 0.4  # A place of the category that the query is most said of. It stays below any that says it itself.

_COMMON_TOPIC = (
    0.015  # Times the log of a topic's size, on its cosine: common kinds are asked for more often.
)
_TOPIC_SPREAD = 0.04  # A topic this far below the best counts 1/e as much.
_TOPICS = 3
# How far the best topic stands out, from the mean cosine (0) to a perfect one (1), in a text that means nothing, in one
# that needs no correction, and in one whose topic comes before the places that say its very words.
_NONSENSE, SENSE, SURE = 0.15, 0.35, 0.55
_AS_TYPED = 0.05  # What a correction must add to that.
_ENOUGH = 4.0  # Texts that say a phrase come before its topic if their matches sum to this.
_SECOND = 0.2  # What the weaker of words and meaning counts for.


@dataclass(frozen=True)
class Match:
    phrase: Phrase
    documents: np.ndarray
    whole: np.ndarray  # The documents that hold every word.
    direction: np.ndarray  # In the space of the atlas's words.
    topics: dict[str, float] = field(
        default_factory=dict
    )  # What a sentence model took it for, if that leads.
    sure: float = 0


def match(model: AtlasModel, view: View, text: str, kind: str) -> Match:
    """By its words, and by its meaning where the atlas has a sentence model."""
    phrase, topics = phrases.read(view, text, model.synonyms), model.topics
    if topics is None or isinstance(topics.encoder, str) or not any(map(str.isalpha, text)):
        return _by_words(view, phrase, kind)
    sure, weights = _nearest(topics, topics.encoder([phrase.text])[0])
    if phrase.corrections:  # What looks misspelt may be a rare word, or one of another language.
        typed = phrases.read(view, text, model.synonyms, correct=False)
        if (as_typed := _nearest(topics, topics.encoder([typed.text])[0]))[0] > max(
            sure - _AS_TYPED, SENSE
        ):
            (sure, weights), phrase = as_typed, typed
    found = _by_words(view, phrase, kind)
    if sure < _NONSENSE:
        return found
    meant, direction = np.zeros_like(found.documents), np.zeros_like(found.direction)
    for name, weight in weights.items():
        topic = _by_words(view, phrases.read(view, name, None, correct=False), "word")
        documents = topic.documents * topic.whole
        if len(label := np.flatnonzero(labels(view) == name)):
            documents[: len(view.corpus.places)] = 0
            documents[_places_by_label(view)[label].indices] = 1
        meant, direction = (
            np.maximum(meant, weight * documents),
            direction + weight * topic.direction,
        )

    places = len(view.corpus.places)
    counted = slice(places if kind == "place" else None)
    said = found.documents * (found.whole if found.whole[counted].any() else _SECOND)
    if kind == "place":
        words_lead, share = found.whole[:places].any() and sure < SURE, said[:places].max()
    else:
        enough = found.whole[:places].any() or said.sum() >= _ENOUGH or sure < SENSE
        words_lead, share = found.whole.any() and enough, said.sum() / max(meant.sum(), 1e-9)
    if words_lead:
        return replace(found, documents=said + _SECOND * share * meant)
    documents = meant + _SECOND * said / max(found.documents[counted].max(initial=0), 1)
    return Match(
        phrase,
        documents,
        found.whole,
        unit(unit(direction) + _SECOND * found.direction),
        weights,
        sure,
    )


def _nearest(topics: Topics, vector: np.ndarray) -> tuple[float, dict[str, float]]:
    """How clearly the text is about one topic, and the nearest ones with their weights."""
    cosines = (topics.vectors @ vector).max(axis=1)
    scores = cosines + _COMMON_TOPIC * np.log1p(topics.sizes)
    weights = np.exp((scores - scores.max()) / _TOPIC_SPREAD)
    best = [row for row in np.argsort(-scores, kind="stable")[:_TOPICS] if weights[row] > 0.1]
    sure = (cosines[best[0]] - cosines.mean()) / max(1 - cosines.mean(), 1e-6)
    return float(sure), {topics.names[row]: float(weights[row]) for row in best}


def _by_words(view: View, phrase: Phrase, kind: str) -> Match:
    """A geometric mean over the phrase's words, in which rare words weigh more."""
    holders = postings(view).documents
    logs, held, total = (
        np.zeros(holders.shape[1], np.float32),
        np.zeros(holders.shape[1], np.int8),
        0.0,
    )
    for term in phrase.terms:
        documents, strengths = _holding(holders, term)
        rarity = np.log((len(logs) + 1) / max(len(documents), 1))
        logs[documents] += rarity * np.log1p(strengths / MISSING)
        held[documents] += 1
        total += rarity
    some = np.flatnonzero(held)
    logs[some] = (MISSING * np.expm1(logs[some] / total)) ** 1.5
    whole = held >= (len(phrase.terms) if phrase.terms and phrase.literal else np.inf)
    if phrase.kinds and view.aggregated and kind != "word":
        of_kind = stated_kinds(view)[phrase.kinds].sum(axis=0)
        logs[: len(of_kind)] = np.maximum(logs[: len(of_kind)], SAME_KIND * of_kind)
    if kind == "place" and view.aggregated:
        own, count = logs[: len(view.corpus.places)], len(view.corpus.places)
        ceiling = min(_TYPICAL, 0.9 * own[whole[:count]].min(initial=1))
        np.maximum(own, ceiling * _typical(view, whole[count:]), out=own)
    return Match(phrase, logs, whole, _direction(view, phrase.terms))


def _typical(view: View, cells: np.ndarray) -> np.ndarray:
    """For each place, up to 1: how much more than usual a phrase is said at the places of its category, all over town.

    The posts at one door may be a neighbour's, so the first two doors count for nothing.
    """
    (doors, chances), by_label = _doors(view), view.corpus.place_categories[1]
    seen = doors @ cells.astype(np.float32)
    expected = chances * seen.sum()
    lift = np.maximum(seen - expected - 2, 0) / (expected + 3)
    return np.minimum(by_label @ (lift / max(lift.max(initial=0), 0.3)), 1)


@per_view
def _doors(view: View) -> tuple[sparse.csr_array, np.ndarray]:
    """Category labels × cells, where places at one door share it; and each label's share of all the words said."""
    doors, holders = (
        _places_by_label(view) @ shares(view.scores.venues.T.tocsr()).T,
        postings(view).documents,
    )
    words = (
        doors @ np.bincount(holders.indices, minlength=holders.shape[1])[len(view.corpus.places) :]
    )
    return doors, words / max(words.sum(), 1)


def _holding(holders: sparse.csr_array, term: Term) -> tuple[np.ndarray, np.ndarray]:
    """The documents that hold any form of a word, and how strongly."""
    strongest = np.zeros(holders.shape[1], np.float32)
    for row, weight in term.items():
        span = slice(holders.indptr[row], holders.indptr[row + 1])
        np.maximum.at(strongest, holders.indices[span], np.float32(weight) * holders.data[span])
    documents = np.flatnonzero(strongest > 0)
    return documents, strongest[documents]


def _direction(view: View, terms: list[Term]) -> np.ndarray:
    words, presence = view.vectors("word"), postings(view).presence
    total = np.zeros(words.shape[1], np.float32)
    for term in terms:
        rows = list(term)
        total += unit((np.array(list(term.values())) * np.sqrt(presence[rows])) @ unit(words[rows]))
    return unit(total)


@per_view
def stated_kinds(view: View) -> sparse.csr_array:
    """Kinds × places, by their own labels. A kind that is guessed may come from the posts next door."""
    least = max(view.scores.settings.guessed, 0.5)
    return with_values(view.scores.places, lambda score: score * (score > least)).T.tocsr()


@per_view
def _places_by_label(view: View) -> sparse.csr_array:
    return view.corpus.place_categories[1].T.tocsr()


@per_view
def own_words(view: View) -> sparse.csr_array:
    """Places × words, in shares: those of its category, or without one, its others. Its street has no part in it."""
    return shares(view.corpus.category_words + 1e-3 * view.corpus.place_bags)
