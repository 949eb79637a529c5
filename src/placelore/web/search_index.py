"""What ``static/search.js`` needs to answer as ``atlas.search`` does.

The index holds counts of words, and no text or position. It also holds the constants of the
search, so that the page has no copy of its own.
"""

import numpy as np
from scipy import sparse

from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import lookups, matching, phrases, search
from placelore.atlas.view import View
from placelore.linalg import row_numbers
from placelore.web.kind_names import kind_names
from placelore.web.packing import Part, coarse, directions, sparse_rows

_LOG_STEPS = 2000  # A word's strength is rounded to one of so many steps in a factor of e.
_SYNONYM_POWER = 4  # A synonym's weight falls this steeply with its likeness.

# The numbers of a vector are kept to so many levels. Many vectors get few, to keep the page small.
_FEW_WORDS = 10_000
_FINE_WORD_LEVELS = 32767
_COARSE_WORD_LEVELS = 31
_FEW_REGIONS = 2000
_FINE_REGION_LEVELS = 8191
_COARSE_REGION_LEVELS = 127


def searchable(view: View) -> bool:
    """Say whether the atlas's method gave vectors to words."""
    return view.embedding.words is not None and len(view.corpus.words) > 0


def region_directions(vectors: np.ndarray) -> Part:
    """Pack a vector for each region, as finely as their number allows."""
    levels = _FINE_REGION_LEVELS if len(vectors) <= _FEW_REGIONS else _COARSE_REGION_LEVELS
    return directions(vectors, levels)


def search_index(model: AtlasModel, rows: np.ndarray) -> Part:
    """Pack the index of a page that shows these rows of the atlas's regions."""
    view = model.view()
    corpus = model.corpus
    postings = lookups.postings(view)
    word_levels = _FINE_WORD_LEVELS if len(corpus.words) <= _FEW_WORDS else _COARSE_WORD_LEVELS
    index = {
        "words": corpus.words["word"].tolist(),
        "presence": coarse(postings.presence),
        "naming": postings.naming.astype(np.uint32),
        "wordVectors": directions(view.vectors("word"), word_levels),
        "regionVectors": region_directions(view.vectors("region")[rows]),
        "synonyms": _synonyms(model),
        "phrases": list(phrases.vocabulary(view).phrases.items()),
        "stopWords": sorted(corpus.tokeniser.stop_words),
        "longestWord": corpus.tokeniser.max_word_length,
        "mostWords": phrases.MAX_QUERY_WORDS,
        "partOfCompound": phrases.PART_OF_COMPOUND,
        "namingBonus": phrases.NAMING_BONUS,
        "slipRatio": phrases.SLIP_RATIO,
        "rare": phrases.RARE,
        "negation": phrases.NEGATION,
        "either": phrases.EITHER,
        "pooled": view.aggregated,
    }
    if not view.aggregated:
        return index

    # A region that is a sum of its documents is searched through them.
    group_of_document, region_groups = lookups.membership(view)
    divisors, _, layer_of_region = search.sizes(view)
    return index | {
        "meaning": search.MEANING,
        "good": search.GOOD,
        "missing": matching.MISSING,
        "matchPower": matching.MATCH_POWER,
        "sameKind": matching.SAME_KIND,
        "places": len(corpus.places),
        **_strengths(postings.documents.T.tocsr()),
        "group": group_of_document.astype(np.uint32),
        "groupRegions": sparse_rows(region_groups[rows].T),
        "divisors": divisors[rows].astype(np.float32),
        "layers": layer_of_region[rows].astype(np.uint32),
        "kinds": sparse_rows(matching.stated_kinds(view)),
        "kindNames": kind_names(view),
    }


def _strengths(strengths: sparse.csr_array) -> Part:
    """Pack documents × words, with each strength as its document's weakest times a ratio.

    Few ratios occur, so the code of each compresses to a bit or two.
    """
    document_of_entry = row_numbers(strengths)
    weakest = np.full(strengths.shape[0], np.inf, np.float32)
    np.minimum.at(weakest, document_of_entry, strengths.data)
    steps = np.rint(np.log(strengths.data / weakest[document_of_entry]) * _LOG_STEPS)
    distinct_steps, codes = np.unique(steps, return_inverse=True)

    # Codes count from 1 while they are in a sparse matrix, where 0 means no entry.
    coded = sparse.csr_array((codes + 1, strengths.indices, strengths.indptr), strengths.shape)
    documents_by_word = sparse_rows(coded.T)
    documents_by_word["values"] = (documents_by_word["values"] - 1).astype(np.uint16)
    return {
        "weakest": weakest,
        "ratios": np.exp(distinct_steps / _LOG_STEPS).astype(np.float32),
        "holders": documents_by_word,
    }


def _synonyms(model: AtlasModel) -> Part:
    """Pack the words that the city never uses, each with the nearest words that it does use."""
    table = model.synonyms
    if table is None:
        return {"words": []}
    known_words = model.corpus.word_index
    table = table[table["near"].isin(known_words)]
    best_likeness = table.groupby("word")["likeness"].transform("max")
    weights = (table["likeness"] / best_likeness) ** _SYNONYM_POWER
    return {
        "words": table["word"].tolist(),
        "near": known_words.get_indexer(table["near"]).astype(np.uint32),
        "weights": weights.to_numpy(np.float32),
    }
