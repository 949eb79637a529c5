"""How strongly each place, cell of texts and word is of each kind of place."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.categories.lexicon import Lexicon
from placelore.atlas.corpus.corpus import Corpus, tidy
from placelore.linalg import grouping, matrix_of, row_numbers, scaled, with_values
from placelore.settings import number
from placelore.spatial.tiles import tiles
from placelore.storage import replace, saved

_FINE_CELL_KM = 0.05
_TIMES = np.arange(168) % 24 // 2 + 12 * (
    np.arange(168) >= 120
)  # Two hours each, on weekdays and at weekends.


@saved("atlas.category_settings")
class CategorySettings:
    learnt_words: float = number(
        3.0, 0, 100
    )  # A learnt word against a listed one. They are many, but each is unsure.
    doubt: float = number(0.1, 1e-6, 100)  # Evidence of this size makes half a score.
    unseen: float = number(
        2.0, 1e-6, 1000
    )  # A word starts as if it had been met this often, pointing nowhere.
    venue_km: float = number(0.02, 0, 1)  # Texts this near to a place are at its door.
    guessed: float = number(0.7, 0, 1)  # A kind guessed from words against one that a label states.
    least_score: float = number(0.02, 0, 1)
    local_words: float = number(
        12.0, 0, 1000
    )  # Damps a word where all cells have it: Park in Park Slope.
    local_km: float = number(2.0, 0.01, 100)
    time_texts: float = number(
        3.0, 0, 100
    )  # The times of a busy cell's texts count as those of this many.

    def shares(self, evidence: sparse.csr_array) -> sparse.csr_array:
        """Rows that sum to nearly one where there is much evidence."""
        shares = scaled(evidence, 1 / (evidence.sum(axis=1) + self.doubt))
        return with_values(shares, lambda share: np.where(share < self.least_score, 0, share))


@saved("atlas.category_scores")
class CategoryScores:
    """Scores for the built-in kinds of place, each of which is in one category."""

    settings: CategorySettings
    kinds: pd.DataFrame  # kind, category
    words: sparse.csr_array  # Words × kinds.
    places: sparse.csr_array
    cells: sparse.csr_array
    venues: sparse.csr_array  # Places × cells: the cell at the place's own door.
    times: np.ndarray | None = (
        None  # Kinds × times of the week: the logarithm of each one's share of the texts.
    )

    @property
    def categories(self) -> list[str]:
        return self.kinds["category"].unique().tolist()

    @cached_property
    def to_category(self) -> sparse.csr_array:
        """Kinds × categories."""
        codes, names = self.kinds["category"].factorize()
        return sparse.csr_array(np.eye(len(names), dtype=np.float32)[codes])

    def documents(self, corpus: Corpus) -> sparse.csr_array:
        """Documents × kinds, in the hours that the corpus sees."""
        cells = (
            self.cells
            if corpus.hours is None
            else self._cells(corpus, _own_words(corpus, self.settings))
        )
        return sparse.vstack([self.places, cells], format="csr", dtype=np.float32)

    def of(self, corpus: Corpus, lexicon: Lexicon) -> "CategoryScores":
        """The scores of another corpus that has the same words, with nothing learnt from it."""
        return self._scored(
            corpus, _labelled(corpus.places, lexicon), _own_words(corpus, self.settings)
        )

    def _scored(
        self, corpus: Corpus, labelled: sparse.csr_array, own: sparse.csr_array
    ) -> "CategoryScores":
        settings = self.settings
        cells, venues = self._cells(corpus, own), _venues(corpus, settings.venue_km)
        places = labelled
        for guess in (
            settings.shares(corpus.prominence[: len(corpus.places)] @ self.words),
            doors(corpus, settings.venue_km) @ cells,
        ):
            room = settings.guessed * np.maximum(1 - places.sum(axis=1), 0)
            places = places + scaled(guess, room / np.maximum(guess.sum(axis=1), 1))
        places = with_values(
            places, lambda share: np.where(share < settings.least_score / 2, 0, share)
        )
        return replace(self, places=tidy(places), cells=tidy(cells), venues=tidy(venues))

    def _cells(self, corpus: Corpus, own: sparse.csr_array) -> sparse.csr_array:
        """By their words; then, among the kinds that those allow, by when their texts are written (Bayes' rule)."""
        scores, prior = self.settings.shares(own @ self.words), self.settings.time_texts
        if self.times is None:
            return scores
        texts = corpus.whole.texts_by(_TIMES)
        fit = texts @ self.times.T * prior / (texts.sum(axis=1, keepdims=True) + prior)
        timely = with_values(
            scores,
            scores.data
            * np.exp(fit - fit.max(axis=1, keepdims=True))[row_numbers(scores), scores.indices],
        )
        return scaled(timely, scores.sum(axis=1) / np.maximum(timely.sum(axis=1), 1e-30))


def score(corpus: Corpus, lexicon: Lexicon, settings: CategorySettings) -> CategoryScores:
    """A place is scored by its category, else its name, else its other words and the texts at its door."""
    labelled, own = _labelled(corpus.places, lexicon), _own_words(corpus, settings)
    words, times = _learn_words(corpus, lexicon, labelled, own, settings), None
    if settings.time_texts and corpus.timed:
        texts = corpus.texts_by(_TIMES)
        texts = texts / np.maximum(texts.sum(axis=1, keepdims=True), 1)
        times = (
            settings.shares(own @ words).power(2).T @ texts + texts.sum(axis=0) / texts.sum() + 1e-3
        )
        times = np.log(times / times.sum(axis=1, keepdims=True)).astype(np.float32)
    kinds = pd.DataFrame(
        {"kind": lexicon.kinds, "category": np.array(lexicon.categories)[lexicon.category_of]}
    )
    return CategoryScores(
        settings, kinds, tidy(words), labelled, labelled, labelled, times
    )._scored(corpus, labelled, own)


def _own_words(corpus: Corpus, settings: CategorySettings) -> sparse.csr_array:
    """Cells × words: prominence, damped as far as the other cells of the neighbourhood have the word too."""
    words = corpus.prominence[len(corpus.places) :]
    if not settings.local_words or not words.nnz:
        return words
    tile, middles = tiles(corpus.points[len(corpus.places) :], settings.local_km)
    of_entry, totals = tile[row_numbers(words)], tidy(grouping(tile, len(middles)) @ words)
    others = (totals[of_entry, words.indices] - words.data) / (
        np.bincount(tile)[of_entry] + settings.unseen
    )
    return with_values(words, words.data / (1 + settings.local_words * others))


def _labelled(places: pd.DataFrame, lexicon: Lexicon) -> sparse.csr_array:
    """Places × kinds, by the category or, where that says nothing, by the name."""
    by_category = lexicon.read(places["category"])
    sure = by_category.sum(axis=1)
    return scaled(by_category, 1 / np.maximum(sure, 1e-6)) + lexicon.read(
        places["name"].where(sure == 0, "")
    )


def _learn_words(
    corpus: Corpus,
    lexicon: Lexicon,
    labelled: sparse.csr_array,
    own: sparse.csr_array,
    settings: CategorySettings,
) -> sparse.csr_array:
    """Words × kinds: the listed words, and those that keep their company more than chance would have it.

    So a chain's name, a dish, or a word of another language comes to stand for a kind.
    """
    seeds = lexicon.seeds(
        corpus.word_index
    ).sqrt()  # Among many words, a weak one need not stand back so far.
    words = sparse.vstack([corpus.prominence[: len(corpus.places)], own], format="csr")
    scores = sparse.vstack([labelled, settings.shares(own @ seeds)], format="csr")
    company = (words.T @ scores).toarray() / (words.sum(axis=0)[:, None] + settings.unseen)
    same = lexicon.kind_to_category @ lexicon.kind_to_category.T
    usual = scores.sum(axis=0) @ same / max(scores.sum(), 1e-9)
    chance = usual * company.sum(axis=1, keepdims=True)
    learnt = company * np.maximum(1 - chance / np.maximum(company @ same, 1e-9), 0)
    learnt = settings.learnt_words * learnt * (learnt > settings.least_score / 2)
    return sparse.csr_array(learnt, dtype=np.float32) + seeds


def doors(corpus: Corpus, venue_km: float) -> sparse.csr_array:
    """Places × cells: about how likely the texts are to be of that place. Places at one door share them."""
    from scipy.spatial import KDTree

    fine, count = (
        np.flatnonzero(corpus.cells["radius_km"].to_numpy() < _FINE_CELL_KM),
        len(corpus.places),
    )
    near = KDTree(corpus.points[:count]).sparse_distance_matrix(
        KDTree(corpus.points[count + fine]), 2 * venue_km, output_type="ndarray"
    )
    far = near["v"] / max(venue_km, 1e-9)
    chance = np.exp(-5 * far**4) + 0.2 * np.exp(-far)  # Its own cell, and a little those beside it.
    found = matrix_of(
        near["i"], fine[near["j"]], chance.astype(np.float32), (count, len(corpus.cells))
    )
    return scaled(found, columns=np.maximum(found.sum(axis=0), 1) ** -0.5)


def _venues(corpus: Corpus, km: float) -> sparse.csr_array:
    from scipy.spatial import KDTree

    fine, count = (
        np.flatnonzero(corpus.cells["radius_km"].to_numpy() < _FINE_CELL_KM),
        len(corpus.places),
    )
    distance, nearest = KDTree(corpus.points[count + fine]).query(
        corpus.points[:count], distance_upper_bound=km
    )
    found = np.isfinite(distance)
    arrays = (
        np.ones(found.sum(), np.float32),
        fine[nearest[found]],
        np.concatenate([[0], np.cumsum(found)]),
    )
    return sparse.csr_array(arrays, shape=(count, len(corpus.cells)))


def own_scores(corpus: Corpus, lexicon: Lexicon, settings: CategorySettings) -> sparse.csr_array:
    """Documents × the user's own categories, and a last column for "none of them", since those need not cover all."""
    words = corpus.prominence
    evidence = words @ lexicon.seeds(corpus.word_index)
    singular = lexicon.forms(corpus.word_index)
    for phrase, kinds in lexicon.phrases.items():
        if len(phrase) > 1 and all(word in singular for word in phrase):
            held = np.min([words[:, singular[word]].sum(axis=1) for word in phrase], axis=0)
            named = np.isin(np.arange(len(lexicon.kinds)), [kind for kind, _ in kinds])
            evidence += sparse.csr_array(held[:, None]) @ sparse.csr_array(
                named[None].astype(np.float32)
            )
    scores = settings.shares(evidence)
    rest = (np.diff(words.indptr) > 0) - scores.sum(axis=1)
    return sparse.hstack([scores, sparse.csr_array(rest[:, None])], format="csr", dtype=np.float32)
