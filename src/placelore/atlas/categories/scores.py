"""How strongly each place, cell of texts and word is of each kind of place.

A place is what the atlas's classification says. The lexicon seeds the scores of words. Further
words are learnt from the company that they keep. All of it is counted, and nothing is trained.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.categories.lexicon import Lexicon, built_in, built_in_with
from placelore.atlas.categories.stated import commonest_labels, lexicon_of_labels, stated_kinds
from placelore.atlas.categories.venues import venue_cells, venue_weights
from placelore.atlas.corpus.corpus import Corpus, tidy
from placelore.linalg import grouping, row_numbers, scaled, with_values
from placelore.settings import number
from placelore.spatial.tiles import tiles
from placelore.storage import replace, saved


@saved("atlas.category_settings", renamed={"doubt": "smoothing"})
class CategorySettings:
    """How places and cells of texts are scored for each kind of place.

    Attributes:
        learnt_words: The weight of a word whose kind is learnt from the data, against a word of the
            built-in lists. With 0, only the lists count.
        smoothing: The amount of evidence that makes half a score. More of it keeps the scores of
            places and cells with few telling words low.
        unseen: A word starts as if it had been met this many times without pointing to any kind, so
            that little is learnt of a rare word.
        venue_km: Texts within this many kilometres of a place are taken to be written there.
        guessed: The most that a kind guessed from words can score, where a kind that the place's
            category or name states scores 1.
        least_score: Scores below this are dropped. For places and words the limit is half of it.
        local_words: How strongly a word is damped in a neighbourhood where most cells have it, as
            Park is in Park Slope. With 0, no word is.
        local_km: The width of such a neighbourhood, in kilometres.
    """

    learnt_words: float = number(3.0, 0, 100)
    smoothing: float = number(0.1, 1e-6, 100)
    unseen: float = number(2.0, 1e-6, 1000)
    venue_km: float = number(0.02, 0, 1)
    guessed: float = number(0.7, 0, 1)
    least_score: float = number(0.02, 0, 1)
    local_words: float = number(12.0, 0, 1000)
    local_km: float = number(2.0, 0.01, 100)

    def shares(self, evidence: sparse.csr_array) -> sparse.csr_array:
        """Turn evidence for kinds into scores, whose rows sum to nearly one where there is much."""
        totals = evidence.sum(axis=1) + self.smoothing
        return _at_least(scaled(evidence, 1 / totals), self.least_score)


@saved("atlas.category_scores")
class CategoryScores:
    """Scores for the built-in kinds of place, each of which is in one category.

    Attributes:
        settings: How the scores were made.
        kinds: A row for each kind, with the columns kind and category.
        words: Words × kinds: the evidence that each word gives.
        places: Places × kinds.
        cells: Cells × kinds, over all hours.
        venues: Places × cells, with a one for the cell in which the place stands.
        of_labels: Whether the user's own labels stand in for the built-in kinds and categories,
            because most places are of no known kind.
    """

    settings: CategorySettings
    kinds: pd.DataFrame
    words: sparse.csr_array
    places: sparse.csr_array
    cells: sparse.csr_array
    venues: sparse.csr_array
    of_labels: bool = False

    @cached_property
    def lexicon(self) -> Lexicon:
        """The lexicon whose kinds are the columns of the scores."""
        kinds = self.kinds["kind"].tolist()
        return lexicon_of_labels(kinds) if self.of_labels else built_in_with(kinds)

    @property
    def categories(self) -> list[str]:
        """The names of the categories, in the order of the columns of ``to_category``."""
        return self.kinds["category"].unique().tolist()

    @cached_property
    def to_category(self) -> sparse.csr_array:
        """Kinds × categories, with a one where the kind belongs to the category."""
        codes, names = self.kinds["category"].factorize()
        identity = np.eye(len(names), dtype=np.float32)
        return sparse.csr_array(identity[codes])

    def documents(self, corpus: Corpus) -> sparse.csr_array:
        """Return documents × kinds: places, then cells in the hours that the corpus sees."""
        cells = self.cells
        if corpus.hours is not None:
            cells = self.settings.shares(_cell_words(corpus, self.settings) @ self.words)
        return sparse.vstack([self.places, cells], format="csr", dtype=np.float32)

    def of(self, corpus: Corpus) -> "CategoryScores":
        """Score another corpus that has the same words, and learn nothing from it."""
        stated = stated_kinds(corpus, self.lexicon)
        cell_words = _cell_words(corpus, self.settings)
        return self._with_documents(corpus, stated, cell_words)

    def _with_documents(
        self, corpus: Corpus, stated: sparse.csr_array, cell_words: sparse.csr_array
    ) -> "CategoryScores":
        """Return the same words, with the scores of a corpus's places and cells."""
        cells = self.settings.shares(cell_words @ self.words)
        places = self._score_places(corpus, stated, cells)
        venues = venue_cells(corpus, self.settings.venue_km)
        return replace(self, places=tidy(places), cells=tidy(cells), venues=tidy(venues))

    def _score_places(
        self, corpus: Corpus, stated: sparse.csr_array, cells: sparse.csr_array
    ) -> sparse.csr_array:
        """Fill what a place's label leaves open: from its words, and then from its venue texts."""
        settings = self.settings
        place_words = corpus.prominence[: len(corpus.places)]

        # A stray word of a category that is not understood would make up a kind. Reviews may tell.
        has_category = (corpus.places["category"] != "").to_numpy()
        reviewed = sparse.csr_array(place_words * (corpus.review_words > 0))
        place_words = scaled(place_words, ~has_category) + scaled(reviewed, has_category)
        by_words = settings.shares(place_words @ self.words)
        by_texts = venue_weights(corpus, settings.venue_km) @ cells

        places = stated
        for guess in (by_words, by_texts):
            unexplained = np.maximum(1 - places.sum(axis=1), 0)
            room = settings.guessed * unexplained
            guess_total = np.maximum(guess.sum(axis=1), 1)
            places = places + scaled(guess, room / guess_total)
        return _at_least(places, settings.least_score / 2)


def lexicon_for(corpus: Corpus, earlier: CategoryScores | None = None) -> Lexicon:
    """Choose the kinds to score a corpus for. An update keeps the ``earlier`` built-in ones."""
    if corpus.is_mostly_unknown:
        return lexicon_of_labels(commonest_labels(corpus))
    if earlier is None or earlier.of_labels:
        return built_in()
    return earlier.lexicon


def score(corpus: Corpus, lexicon: Lexicon, settings: CategorySettings) -> CategoryScores:
    """Learn what a corpus's words say of each kind, and score its places and cells.

    A place is scored by its category, else its name, else its other words and its venue texts.
    """
    stated = stated_kinds(corpus, lexicon)
    cell_words = _cell_words(corpus, settings)
    words = _learn_words(corpus, lexicon, stated, cell_words, settings)

    category_of_kind = np.array(lexicon.categories)[lexicon.category_of]
    kinds = pd.DataFrame({"kind": lexicon.kinds, "category": category_of_kind})
    unscored = sparse.csr_array((0, 0))
    learnt = CategoryScores(
        settings,
        kinds,
        tidy(words),
        places=unscored,
        cells=unscored,
        venues=unscored,
        of_labels=not lexicon.covering,
    )
    return learnt._with_documents(corpus, stated, cell_words)


def own_scores(corpus: Corpus, lexicon: Lexicon, settings: CategorySettings) -> sparse.csr_array:
    """Score places and cells for the user's own categories, by the listed phrases alone.

    Returns:
        Documents × categories, with a last column for "none of them", since the user's categories
        need not cover everything.
    """
    words = corpus.prominence
    evidence = words @ lexicon.seeds(corpus.word_index)

    # Word order is not kept, so a document has a longer phrase as far as it has all its words.
    forms = lexicon.forms(corpus.word_index)
    for phrase, meanings in lexicon.phrases.items():
        if len(phrase) == 1 or any(word not in forms for word in phrase):
            continue
        has_word = [words[:, forms[word]].sum(axis=1) for word in phrase]
        has_phrase = np.min(has_word, axis=0)
        named_kinds = np.zeros((1, len(lexicon.kinds)), np.float32)
        for meaning in meanings:
            named_kinds[0, meaning.kind] = 1
        evidence += sparse.csr_array(has_phrase[:, None]) @ sparse.csr_array(named_kinds)

    scores = settings.shares(evidence)
    has_words = np.diff(words.indptr) > 0
    unexplained = has_words - scores.sum(axis=1)
    last_column = sparse.csr_array(unexplained[:, None])
    return sparse.hstack([scores, last_column], format="csr", dtype=np.float32)


def _cell_words(corpus: Corpus, settings: CategorySettings) -> sparse.csr_array:
    """Return cells × words: each word's prominence, damped if the whole neighbourhood has it.

        damped = prominence / (1 + local_words × its mean prominence in the other cells there)

    Such a word is more likely the neighbourhood's name than a sign of what the cell holds.
    """
    place_count = len(corpus.places)
    words = corpus.prominence[place_count:]
    if not settings.local_words or not words.nnz:
        return words

    tile_of_cell, centres = tiles(corpus.points[place_count:], settings.local_km)
    tile_words = tidy(grouping(tile_of_cell, len(centres)) @ words)
    tile_of_entry = tile_of_cell[row_numbers(words)]
    in_others = tile_words[tile_of_entry, words.indices] - words.data
    cells_in_tile = np.bincount(tile_of_cell)
    mean_in_others = in_others / (cells_in_tile[tile_of_entry] + settings.unseen)
    return with_values(words, words.data / (1 + settings.local_words * mean_in_others))


def _learn_words(
    corpus: Corpus,
    lexicon: Lexicon,
    stated: sparse.csr_array,
    cell_words: sparse.csr_array,
    settings: CategorySettings,
) -> sparse.csr_array:
    """Return words × kinds: the listed words, and those that keep their company more than chance.

    So a chain's name, a dish, or a word of another language comes to stand for a kind:

        company(word, kind) = the mean score for the kind of the documents that have the word
        learnt(word, kind)  = company × max(1 − by chance / company with the whole category, 0)

    Args:
        corpus: The places and cells to learn from.
        lexicon: The listed words.
        stated: Places × kinds, as their labels state them.
        cell_words: Cells × words, with local names damped.
        settings: The weights and limits.
    """
    # The root lifts the weak words, which need not stand back so far among the many of a cell.
    seeds = lexicon.seeds(corpus.word_index).sqrt()
    place_words = corpus.prominence[: len(corpus.places)]
    document_words = sparse.vstack([place_words, cell_words], format="csr")
    cell_kinds = settings.shares(cell_words @ seeds)
    document_kinds = sparse.vstack([stated, cell_kinds], format="csr")

    occurrences = document_words.sum(axis=0) + settings.unseen
    company = (document_words.T @ document_kinds).toarray() / occurrences[:, None]

    # Chance is judged for a kind's whole category, which is steadier than for one rare kind.
    same_category = lexicon.kind_to_category @ lexicon.kind_to_category.T
    category_totals = document_kinds.sum(axis=0) @ same_category
    category_shares = category_totals / max(document_kinds.sum(), 1e-9)
    by_chance = category_shares * company.sum(axis=1, keepdims=True)
    with_category = np.maximum(company @ same_category, 1e-9)
    learnt = company * np.maximum(1 - by_chance / with_category, 0)

    is_clear = learnt > settings.least_score / 2
    learnt = np.where(is_clear, settings.learnt_words * learnt, 0)
    return sparse.csr_array(learnt, dtype=np.float32) + seeds


def _at_least(scores: sparse.csr_array, least: float) -> sparse.csr_array:
    """Drop the scores that are below a limit."""
    return with_values(scores, np.where(scores.data < least, 0, scores.data))
