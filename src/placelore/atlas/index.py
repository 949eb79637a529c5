"""What queries need that depends on no query. A file keeps it, so that a command starts quickly."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.storage import saved


@saved("atlas.postings")
class Postings:
    """The inverted index, which says where each word is used.

    Attributes:
        documents: Words × documents: how strongly each says each word. A place's category is 1.
        words: For each document, the rows of the few words that stand for it, padded with −1.
        word_weights: The weights of those words.
        presence: How often each word is met.
        naming: The rows of the words that name a category or a kind of place.
        phrases: Each built-in ``phrase``, and the row of a ``kind`` that it names, or −1.
    """

    documents: sparse.csr_array
    words: np.ndarray
    word_weights: np.ndarray
    presence: np.ndarray
    naming: np.ndarray
    phrases: pd.DataFrame


@saved("atlas.summaries")
class Summaries:
    """What stands behind each region's answers, as row numbers, best first and padded with −1.

    Attributes:
        words: For each region, its most telling words that are no local names.
        word_weights: The weights of those words.
        labels: For each region, the user's category labels that it has unusually many of.
        label_weights: The weights of those labels.
        category_words: Regions × built-in categories × telling words.
        category_places: Regions × built-in categories × notable places.
    """

    words: np.ndarray
    word_weights: np.ndarray
    labels: np.ndarray
    label_weights: np.ndarray
    category_words: np.ndarray
    category_places: np.ndarray


@saved("atlas.index", renamed={"fame": "notability"})
class QueryIndex:
    """The index of an atlas over all hours. It stays valid only while nothing but regions is added.

    Attributes:
        postings: Where each word is used.
        summaries: What stands behind each region's answers.
        membership: Documents that lie in the same regions make a group. This is each document's
            group, and the matrix of regions × groups.
        notability: How well each place stands for its area.
        labels: The user's category labels, commonest first, in the column ``label``.
    """

    postings: Postings
    summaries: Summaries
    membership: tuple[np.ndarray, sparse.csr_array]
    notability: np.ndarray
    labels: pd.DataFrame
