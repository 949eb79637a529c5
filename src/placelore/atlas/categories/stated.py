"""The broad kinds that an atlas has, and which of them each place's own label states."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import taxonomy
from placelore.atlas.categories.lexicon import Lexicon
from placelore.atlas.corpus.corpus import Corpus
from placelore.linalg import matrix_of, shares

_MOST_OWN_CATEGORIES = 40


def commonest_labels(corpus: Corpus) -> list[str]:
    """Return the user's categories that a profile has, if the taxonomy knows too few of them."""
    labels, _ = corpus.place_categories
    return sorted(labels[:_MOST_OWN_CATEGORIES])


def lexicon_of_labels(labels: list[str]) -> Lexicon:
    """Return a lexicon without phrases, in which each of the user's categories is its own kind."""
    return Lexicon.from_words({label: [""] for label in labels})


def stated_by_category(corpus: Corpus, lexicon: Lexicon) -> sparse.csr_array:
    """Return places × kinds. A place is shared equally among its known categories."""
    labels, place_labels = corpus.place_categories
    kinds = labels.tolist()
    if lexicon.covering:
        kinds = [lexicon.broad_kind(corpus.classification[label].kind) for label in kinds]
    return shares(sparse.csr_array(place_labels @ _in_columns(kinds, lexicon)))


def stated_kinds(corpus: Corpus, lexicon: Lexicon) -> sparse.csr_array:
    """Return places × kinds, by each place's category or, where that says nothing, by its name."""
    stated = stated_by_category(corpus, lexicon)
    if not lexicon.covering:
        return stated
    is_open = np.diff(stated.indptr) == 0
    name_of_place, names = corpus.places["name"].where(is_open, "").factorize()
    kinds = [lexicon.broad_kind(taxonomy.match_name(name).kind) for name in names.tolist()]
    return stated + _in_columns(kinds, lexicon)[name_of_place]


def _in_columns(kinds: list[str], lexicon: Lexicon) -> sparse.csr_array:
    """Return a row for each of some kinds, with a one in its column if the lexicon has it."""
    columns = pd.Index(lexicon.kinds).get_indexer(kinds)
    rows = np.flatnonzero(columns >= 0)
    ones = np.ones(len(rows), np.float32)
    return matrix_of(rows, columns[rows], ones, (len(kinds), len(lexicon.kinds)))
