"""How well each document, which is a place or a cell of texts, matches a phrase.

A phrase matches by its words, and by its *topics*: the categories of place that it asks for. Those
are of the kind that it names in some language, or else the ones that a sentence model finds nearest
to it. The model's *confidence* is how far the best topic stands out, from 0 at the mean cosine of
all topics to 1 at a perfect one.

The map page has a port of the matching by words, in ``web/static/search.js``, and of that by
kinds, in ``kinds.js`` beside it.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from placelore.atlas.categories.topics import Topics
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import kinds, phrases
from placelore.atlas.queries.lookups import labels, postings
from placelore.atlas.queries.phrases import Phrase, Term
from placelore.atlas.queries.ranking import best_first
from placelore.atlas.view import View, per_view
from placelore.linalg import shares, spread_out, unit, with_values

# Matching by words.
MISSING = 0.01  # What a word of the query counts for in a document that lacks it.
SAME_KIND = 0.25  # The match of a place of the kind that the query names, under another name.
MATCH_POWER = 1.5  # It widens the gap between good matches and poor ones.
_LEAST_STATED_SCORE = 0.5  # For a kind that a place's own label states.
_OTHER_WORDS_WEIGHT = 1e-3  # Against 1 for the words of a place's category.

# Matching the places of a category at which a phrase is often said.
_TYPICAL = 0.4  # The highest such match.
_BELOW_LITERAL = 0.9  # It is at most this share of the match of any place that has every word.
_BELOW_CATEGORY = 0.5  # Failing those, this share of the best whose category has one of the words.
_CHANCE_MENTIONS = 2  # The texts at a place may be about its neighbour, so so many are ignored.
_PRIOR_MENTIONS = 3  # It keeps the lift of a rare category low.
_LEAST_FULL_LIFT = 0.3  # A lower lift gives less than the highest match, even if it is the best.

# Choosing topics.
MOST_TOPICS = 3
_SIZE_BONUS = 0.015  # Times the log of a topic's size: common kinds are asked for more often.
_TOPIC_SPREAD = 0.04  # A topic that scores this far below the best counts 1/e as much.
_LEAST_TOPIC_WEIGHT = 0.1

# Levels of confidence.
_MEANINGLESS = 0.15  # Below this, topics are ignored.
PLAUSIBLE = 0.35  # Below this, topics are a guess. Above it, a text may need no correction.
CERTAIN = 0.55  # From this, a topic comes before the places that say the very words.
_CORRECTION_GAIN = 0.05  # What a correction must add to the confidence.

# Weighing words against topics.
WELL_SAID = 20  # A phrase that so many documents say is the city's own, and is taken as it is.
_ENOUGH_TEXTS = 4.0  # Texts that say a phrase come before its topics if their matches sum to this.
SECONDARY = 0.2  # What the weaker of the two counts for.


@dataclass(frozen=True)
class Match:
    """What a phrase matches.

    Attributes:
        phrase: The phrase as it was read.
        strengths: How well each document matches, from zero up.
        has_every_word: Which documents hold every word of the phrase.
        direction: The phrase as a vector of length one, in the space of the atlas's words.
        topics: The phrase's topics with their weights, best first, if they count more than its
            words. Otherwise it is empty.
        confidence: The confidence in those topics.
    """

    phrase: Phrase
    strengths: np.ndarray
    has_every_word: np.ndarray
    direction: np.ndarray
    topics: dict[str, float] = field(default_factory=dict)
    confidence: float = 0


class _Meaning(NamedTuple):
    """What a sentence model takes a text for: topics with their weights, best first."""

    topics: dict[str, float]
    confidence: float


def match(model: AtlasModel, view: View, text: str, kind: str) -> Match:
    """Match a phrase by its words, and by its topics if it has any.

    Args:
        model: The atlas.
        view: Its view of the period that is searched.
        text: The phrase, without any negation.
        kind: Whether regions, places or words are searched for.
    """
    phrase = phrases.read(view, text, model.synonyms)
    by_kind = _by_kind(view, text, phrase, kind)
    if by_kind is not None:
        return by_kind
    topics = model.topics
    # In place of an encoder that cannot be loaded, there is a text that says why.
    if topics is None or isinstance(topics.encoder, str) or not any(map(str.isalpha, text)):
        return _by_words(view, phrase, kind)
    [vector] = topics.encoder([phrase.text])
    meaning = _meaning(topics, vector)

    # What looks misspelt may be a rare word, or one of another language.
    if phrase.corrections:
        typed_phrase = phrases.read(view, text, model.synonyms, correct=False)
        [typed_vector] = topics.encoder([typed_phrase.text])
        typed_meaning = _meaning(topics, typed_vector)
        needed = max(meaning.confidence - _CORRECTION_GAIN, PLAUSIBLE)
        if typed_meaning.confidence > needed:
            phrase = typed_phrase
            meaning = typed_meaning

    by_words = _by_words(view, phrase, kind)
    if meaning.confidence < _MEANINGLESS:
        return by_words
    return _with_topics(view, by_words, meaning, kind)


def _by_kind(view: View, text: str, phrase: Phrase, kind: str) -> Match | None:
    """Match the places of the kind that a text names, unless its words are the better guide."""
    typed = phrases.read(view, text, None, correct=False)
    if '"' in text or typed.kinds:
        return None
    by_words = _by_words(view, typed, "word")
    saying = by_words.has_every_word
    place_count = len(view.corpus.places)
    is_called = saying[:place_count]
    searched = is_called if kind == "place" else saying
    if searched.sum() >= WELL_SAID:
        return None
    # What only texts say may be the name of an area.
    if kind != "place" and saying.any() and not is_called.any():
        return None
    wanted = kinds.asked_for(
        text,
        is_said=bool(saying.any()),
        is_a_label=bool(is_called.any()),
        seems_misspelt=bool(phrase.corrections),
    )
    if not wanted:
        return None

    # If places of other kinds alone are called so, it is a name.
    label_rows = kinds.label_rows(view, wanted)
    is_of_kind = label_places(view)[label_rows].sum(axis=0) > 0
    if is_called.any() and not (is_called & is_of_kind).any():
        return None

    # Texts match by the commonest categories' words or, with no such place, by the kinds' names.
    names = labels(view)[label_rows].tolist() or wanted
    topics = [_of_topic(view, name) for name in names[:MOST_TOPICS]]
    strengths = np.max([topic.strengths for topic in topics], axis=0)
    strengths[:place_count] = np.maximum(strengths[:place_count], is_of_kind)
    if not strengths.any():
        return None
    strengths += SECONDARY * saying
    direction = unit(sum(topic.direction for topic in topics) + SECONDARY * by_words.direction)
    shown = names if len(names) <= MOST_TOPICS else wanted
    return Match(typed, strengths, saying, direction, dict.fromkeys(shown, 1.0), confidence=1)


def _meaning(topics: Topics, vector: np.ndarray) -> _Meaning:
    """Find the topics that are nearest to a sentence model's vector of a text."""
    cosines = spread_out((topics.vectors @ vector).max(axis=1))
    scores = cosines + _SIZE_BONUS * np.log1p(topics.sizes)
    weights = np.exp((scores - scores.max()) / _TOPIC_SPREAD)
    nearest = best_first(scores)[:MOST_TOPICS]
    chosen = nearest[weights[nearest] > _LEAST_TOPIC_WEIGHT]
    weight_of_topic = {topics.names[row]: float(weights[row]) for row in chosen}

    mean = cosines.mean()
    confidence = (cosines[chosen[0]] - mean) / max(1 - mean, 1e-6)
    return _Meaning(weight_of_topic, float(confidence))


def _with_topics(view: View, by_words: Match, meaning: _Meaning, kind: str) -> Match:
    """Combine the match by words with that by topics. One leads, and the other is secondary."""
    of_topics = np.zeros_like(by_words.strengths)
    topics_direction = np.zeros_like(by_words.direction)
    for name, weight in meaning.topics.items():
        topic = _of_topic(view, name)
        of_topics = np.maximum(of_topics, weight * topic.strengths)
        topics_direction = topics_direction + weight * topic.direction

    # Documents with only some of the words count for little, and for nothing if one has them all.
    searched = slice(len(view.corpus.places)) if kind == "place" else slice(None)
    if by_words.has_every_word[searched].any():
        of_words = by_words.strengths * by_words.has_every_word
    else:
        of_words = by_words.strengths * SECONDARY

    if _words_lead(view, by_words, of_words, meaning.confidence, kind):
        # A place scores by its own match, and a region by the sum of its documents' matches.
        if kind == "place":
            scale = of_words[searched].max()
        else:
            scale = of_words.sum() / max(of_topics.sum(), 1e-9)
        return replace(by_words, strengths=of_words + SECONDARY * scale * of_topics)

    strongest = by_words.strengths[searched].max(initial=0)
    return replace(
        by_words,
        strengths=of_topics + SECONDARY * of_words / max(strongest, 1),
        direction=unit(unit(topics_direction) + SECONDARY * by_words.direction),
        topics=meaning.topics,
        confidence=meaning.confidence,
    )


def _words_lead(
    view: View, by_words: Match, of_words: np.ndarray, confidence: float, kind: str
) -> bool:
    """Decide whether the documents that say a phrase come before those of its topics."""
    place_count = len(view.corpus.places)
    a_place_says_it = bool(by_words.has_every_word[:place_count].any())
    if kind == "place":
        return a_place_says_it and confidence < CERTAIN
    if not by_words.has_every_word.any():
        return False
    is_often_said = bool(of_words.sum() >= _ENOUGH_TEXTS)
    return a_place_says_it or is_often_said or confidence < PLAUSIBLE


def _of_topic(view: View, name: str) -> Match:
    """Match the documents that say a topic's name. If it is a label, places match by that alone."""
    phrase = phrases.read(view, name, None, correct=False)
    by_words = _by_words(view, phrase, "word")
    strengths = by_words.strengths * by_words.has_every_word
    label_rows = np.flatnonzero(labels(view) == name)
    if len(label_rows):
        labelled_places = label_places(view)[label_rows].indices
        strengths[: len(view.corpus.places)] = 0
        strengths[labelled_places] = 1
    return replace(by_words, strengths=strengths)


def _by_words(view: View, phrase: Phrase, kind: str) -> Match:
    """Match the documents that hold a phrase's words, and the places of a related kind."""
    strengths, terms_held = _term_matches(view, phrase.terms)
    if phrase.terms and phrase.is_literal:
        has_every_word = terms_held == len(phrase.terms)
    else:
        has_every_word = np.zeros(len(strengths), bool)

    place_count = len(view.corpus.places)
    if view.aggregated and phrase.kinds and kind != "word":
        of_named_kind = stated_kinds(view)[phrase.kinds].sum(axis=0)
        strengths[:place_count] = np.maximum(strengths[:place_count], SAME_KIND * of_named_kind)
    if view.aggregated and kind == "place":
        of_places = strengths[:place_count]
        weakest_literal = of_places[has_every_word[:place_count]].min(initial=1)
        ceiling = min(_TYPICAL, _BELOW_LITERAL * weakest_literal)
        if not has_every_word[:place_count].any():
            of_category = of_places[_category_says(view, phrase.terms)]
            if len(of_category):
                ceiling = min(ceiling, _BELOW_CATEGORY * of_category.max())
        typicality = _typicality(view, has_every_word[place_count:])
        strengths[:place_count] = np.maximum(of_places, ceiling * typicality)
    return Match(phrase, strengths, has_every_word, _direction(view, phrase.terms))


def _category_says(view: View, terms: list[Term]) -> np.ndarray:
    """Return which places have a word of some terms, and no mere compound, in their category."""
    rows = [row for term in terms for row, weight in term.items() if weight == 1]
    return view.corpus.category_words[:, rows].sum(axis=1) > 0


def _term_matches(view: View, terms: list[Term]) -> tuple[np.ndarray, np.ndarray]:
    """Return how well each document matches some terms, and how many of them it holds.

    The match is a geometric mean of the terms' strengths, weighted by their inverse document
    frequencies. A small constant keeps a missing term from making it zero:

        match = (geometric mean of (strength + MISSING) − MISSING) ^ 1.5
    """
    word_documents = postings(view).documents
    document_count = word_documents.shape[1]
    log_sums = np.zeros(document_count, np.float32)
    terms_held = np.zeros(document_count, np.int8)
    total_rarity = 0.0
    for term in terms:
        documents, strengths = _holding(word_documents, term)
        rarity = np.log((document_count + 1) / max(len(documents), 1))
        log_sums[documents] += rarity * np.log1p(strengths / MISSING)
        terms_held[documents] += 1
        total_rarity += rarity

    matching = np.flatnonzero(terms_held)
    means = MISSING * np.expm1(log_sums[matching] / total_rarity)
    matches = np.zeros(document_count, np.float32)
    matches[matching] = means**MATCH_POWER
    return matches, terms_held


def _holding(word_documents: sparse.csr_array, term: Term) -> tuple[np.ndarray, np.ndarray]:
    """Return the documents that hold any word of a term, and the strength of each one's best."""
    strongest = np.zeros(word_documents.shape[1], np.float32)
    for row, weight in term.items():
        entries = slice(word_documents.indptr[row], word_documents.indptr[row + 1])
        strengths = np.float32(weight) * word_documents.data[entries]
        np.maximum.at(strongest, word_documents.indices[entries], strengths)
    documents = np.flatnonzero(strongest > 0)
    return documents, strongest[documents]


def _direction(view: View, terms: list[Term]) -> np.ndarray:
    """Return the mean direction of some terms. Within a term, common words count for more.

    Where the cosine is the whole score, a rare term counts for more than a common one, so that the
    name in "Barclays Center" outweighs "center".
    """
    word_vectors = view.vectors("word")
    presence = postings(view).presence
    total = np.zeros(word_vectors.shape[1], np.float32)
    for term in terms:
        rows = list(term)
        weights = np.array(list(term.values())) * np.sqrt(presence[rows])
        term_weight = 1.0
        if not view.aggregated:
            term_weight = np.log1p(presence.max() / max(presence[rows].sum(), 1))
        total += term_weight * unit(weights @ unit(word_vectors[rows]))
    return unit(total)


def _typicality(view: View, saying: np.ndarray) -> np.ndarray:
    """Score each place, up to 1, by how unusually often a phrase is said at its category's places.

        lift = max(mentions − expected − chance mentions, 0) / (expected + prior mentions)

    Args:
        view: The atlas.
        saying: Which cells say the phrase.
    """
    label_cells, usual_shares = _label_cells(view)
    mentions = label_cells @ saying.astype(np.float32)
    expected = usual_shares * mentions.sum()
    excess = np.maximum(mentions - expected - _CHANCE_MENTIONS, 0)
    lift = excess / (expected + _PRIOR_MENTIONS)
    full_lift = max(lift.max(initial=0), _LEAST_FULL_LIFT)
    _, place_labels = view.corpus.place_categories
    return np.minimum(place_labels @ (lift / full_lift), 1)


@per_view
def _label_cells(view: View) -> tuple[sparse.csr_array, np.ndarray]:
    """Return category labels × cells, and each label's share of all the words said at places.

    The places that stand in one cell share it equally.
    """
    cell_places = shares(view.scores.venues.T.tocsr())
    label_cells = label_places(view) @ cell_places.T

    word_documents = postings(view).documents
    words_per_document = np.bincount(word_documents.indices, minlength=word_documents.shape[1])
    words_per_cell = words_per_document[len(view.corpus.places) :]
    words_per_label = label_cells @ words_per_cell
    return label_cells, words_per_label / max(words_per_label.sum(), 1)


@per_view
def label_places(view: View) -> sparse.csr_array:
    """Return category labels × places."""
    _, place_labels = view.corpus.place_categories
    return place_labels.T.tocsr()


@per_view
def stated_kinds(view: View) -> sparse.csr_array:
    """Return kinds × places, by the places' own labels.

    Kinds that were guessed are left out, since they may come from the texts next door.
    """
    least = max(view.scores.settings.guessed, _LEAST_STATED_SCORE)
    stated = with_values(view.scores.places, lambda scores: np.where(scores > least, scores, 0))
    return stated.T.tocsr()


@per_view
def place_words(view: View) -> sparse.csr_array:
    """Return places × words, in shares: the words of a place's category or, without one, the rest.

    Unlike the place's vector, this owes nothing to its surroundings.
    """
    return shares(view.corpus.category_words + _OTHER_WORDS_WEIGHT * view.corpus.place_bags)
