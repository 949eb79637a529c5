"""The parts of the query index, for any view.

They come from the atlas's file if it holds them. Otherwise, as in a period, they are worked out
when they are first needed, and kept. A *document* is a place, or a cell with the texts that were
written in it. The places come first.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import runtime
from placelore.atlas.categories import lexicon
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.index import Postings, QueryIndex
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import explanations
from placelore.atlas.view import View, per_view
from placelore.linalg import idf, scaled, unit, with_values
from placelore.storage import replace

NO_KIND = -1  # The kind of a built-in phrase that is only a hint.

_WORDS_PER_DOCUMENT = 6
_CELL_WEIGHT = 0.5  # Times the logarithm of a cell's texts, against 1 for a place.


class Membership(NamedTuple):
    """Which regions hold which documents.

    Documents that lie in the same regions make a *group*. There are few groups, so sums over
    regions are quick.

    Attributes:
        document_groups: The number of each document's group.
        region_groups: Regions × groups: the share of each group that lies in each region.
    """

    document_groups: np.ndarray
    region_groups: sparse.csr_array


def indexed(model: AtlasModel) -> AtlasModel:
    """Return the atlas with its index, to be saved."""
    view = model.view()
    notability = view.notability
    all_regions = np.arange(len(view.regions))
    summaries, word_postings = runtime.together(
        lambda: explanations.summaries(view, all_regions),
        lambda: postings(view),
    )
    document_groups, region_groups = membership(view)
    index = QueryIndex(
        postings=word_postings,
        summaries=summaries,
        membership=(document_groups, region_groups),
        notability=notability,
        labels=pd.DataFrame({"label": labels(view)}),
    )
    return replace(model, index=index)


@per_view
def postings(view: View) -> Postings:
    """Return the inverted index, which says where each word is used."""
    if view.index is not None:
        return view.index.postings
    corpus = view.corpus
    place_weights = np.ones(len(corpus.places))
    cell_weights = _CELL_WEIGHT * np.log1p(corpus.cell_texts)
    document_weights = np.concatenate([place_weights, cell_weights])
    keywords = _keywords(corpus)
    return Postings(
        documents=scaled(corpus.prominence, document_weights).T.tocsr(),
        words=keywords.columns,
        word_weights=keywords.weights,
        presence=corpus.presence.astype(np.float32),
        naming=_naming_words(corpus),
        phrases=_built_in_phrases(view),
    )


def _keywords(corpus: Corpus) -> explanations.Heaviest:
    """Return the few words that stand for each document: prominent in it, and rare elsewhere."""
    word_weights = corpus.readable * idf(corpus.prominence)
    weighted = scaled(with_values(corpus.prominence, np.square), columns=word_weights)
    return explanations.heaviest(weighted, _WORDS_PER_DOCUMENT)


def _naming_words(corpus: Corpus) -> np.ndarray:
    """Return the rows of the words that name a built-in kind, or are in a place's category."""
    word_kinds = lexicon.built_in().seeds(corpus.word_index)
    names_a_kind = word_kinds.sum(axis=1) >= 1
    is_in_a_category = corpus.category_words.sum(axis=0) > 0
    return np.flatnonzero(names_a_kind | is_in_a_category)


def _built_in_phrases(view: View) -> pd.DataFrame:
    """List each built-in phrase with the row, in this atlas, of each kind that it names."""
    built_in = lexicon.built_in()
    row_of_kind = {kind: row for row, kind in enumerate(view.scores.kinds["kind"])}
    phrases = []
    for words, meanings in built_in.phrases.items():
        for meaning in meanings:
            row = NO_KIND
            if meaning.strength >= 1:
                row = row_of_kind.get(built_in.kinds[meaning.kind], NO_KIND)
            phrases.append((" ".join(words), row))
    return pd.DataFrame(phrases, columns=["phrase", "kind"])


@per_view
def labels(view: View) -> np.ndarray:
    """Return the user's category labels, commonest first."""
    if view.index is not None:
        return view.index.labels["label"].to_numpy(object)
    names, _ = view.corpus.place_categories
    return names


@per_view
def directions(view: View, kind: str) -> np.ndarray:
    """Return the regions, places or words as vectors of length one."""
    return unit(view.vectors(kind))


@per_view
def membership(view: View) -> Membership:
    """Return which regions hold which documents."""
    if view.index is not None:
        saved = Membership(*view.index.membership)
        # It is out of date if a region has been added since.
        if saved.region_groups.shape[0] == len(view.filled):
            return saved

    # Each region gets a random number. Documents of the same regions then have the same sum.
    members = view.corpus.members
    region_numbers = np.random.default_rng(0).random(members.shape[0])
    sums = region_numbers @ members
    _, first_documents, groups = np.unique(sums, return_index=True, return_inverse=True)
    return Membership(groups.astype(np.int32), members[:, first_documents])
