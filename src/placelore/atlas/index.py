"""What look-ups need that depends on no query. A file keeps it, so that a command need not work it out again."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.storage import saved


@saved("atlas.postings")
class Postings:
    """The inverted index."""

    documents: (
        sparse.csr_array
    )  # Words × documents: how strongly each says each word. A place's category is 1.
    words: np.ndarray  # Documents × the few words that stand for each, padded with −1.
    word_weights: np.ndarray
    presence: np.ndarray  # How often each word is met.
    naming: np.ndarray  # The rows of the words that name a category or a kind of place.
    phrases: (
        pd.DataFrame
    )  # phrase, kind: the built-in phrases, and the row of a kind that each names, or −1.


@saved("atlas.summaries")
class Summaries:
    """What stands behind each region's answers: row numbers, best first and padded with −1, and their weights."""

    words: np.ndarray  # Regions × its most telling words that are no local names.
    word_weights: np.ndarray
    labels: np.ndarray  # Regions × the user's category labels that it has unusually many of.
    label_weights: np.ndarray
    category_words: np.ndarray  # Regions × built-in categories × telling words.
    category_places: np.ndarray  # Regions × built-in categories × best-known places.


@saved("atlas.index", renamed={"fame": "notability"})
class QueryIndex:
    """Of an atlas over all hours. It holds while regions are added, and no longer once anything else changes."""

    postings: Postings
    summaries: Summaries
    membership: tuple[np.ndarray, sparse.csr_array]  # Each document's group, and regions × groups.
    notability: np.ndarray
    labels: pd.DataFrame  # label: the user's category labels, commonest first.
