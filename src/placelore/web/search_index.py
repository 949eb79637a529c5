"""What ``static/search.js`` needs to answer as ``atlas.search`` does: counts of words, and no text or position."""

from typing import Any

import numpy as np
from scipy import sparse

from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import lookups, matching, phrases, search
from placelore.atlas.view import View
from placelore.linalg import row_numbers
from placelore.web.packing import coarse, directions, lists

_STEPS = 2000  # To a factor of e, in a word's strength.
_LARGE_VOCABULARY = 10_000


def searchable(view: View) -> bool:
    """Whether the atlas's method gave words vectors."""
    return view.embedding.words is not None and len(view.corpus.words) > 0


def search_index(model: AtlasModel, rows: np.ndarray) -> dict[str, Any]:
    """The index of a page that shows these regions."""
    view, corpus = model.view(), model.corpus
    postings = lookups.postings(view)
    index = {
        "words": corpus.words["word"].tolist(),
        "presence": coarse(postings.presence),
        "naming": postings.naming.astype(np.uint32),
        "wordVectors": directions(
            view.vectors("word"), 31 if len(corpus.words) > _LARGE_VOCABULARY else 32767
        ),
        "regionVectors": directions(view.vectors("region")[rows], levels(len(rows))),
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
    (group, members), (divisors, _, layers) = lookups.membership(view), search.sizes(view)
    return index | {
        "meaning": search.MEANING,
        "good": search.GOOD,
        "missing": matching.MISSING,
        "sameKind": matching.SAME_KIND,
        "places": len(corpus.places),
        **_strengths(postings.documents.T.tocsr()),
        "group": group.astype(np.uint32),
        "groupRegions": lists(members[rows].T),
        "divisors": divisors[rows].astype(np.float32),
        "layers": layers[rows].astype(np.uint32),
        "kinds": lists(matching.stated_kinds(view)),
    }


def levels(regions: int) -> int:
    """How finely a page keeps the numbers of regions' vectors."""
    return 8191 if regions <= 2000 else 127


def _strengths(strengths: sparse.csr_array) -> dict[str, Any]:
    """Each strength as its document's weakest times a ratio. Few ratios occur, so each takes a bit or two."""
    documents = row_numbers(strengths)
    weakest = np.full(strengths.shape[0], np.inf, np.float32)
    np.minimum.at(weakest, documents, strengths.data)
    ratios = np.rint(np.log(strengths.data / weakest[documents]) * _STEPS)
    distinct, codes = np.unique(ratios, return_inverse=True)
    by_word = lists(
        sparse.csr_array((codes + 1, strengths.indices, strengths.indptr), strengths.shape).T
    )
    return {
        "weakest": weakest,
        "ratios": np.exp(distinct / _STEPS).astype(np.float32),
        "holders": by_word | {"values": (by_word["values"] - 1).astype(np.uint16)},
    }


def _synonyms(model: AtlasModel) -> dict[str, Any]:
    """For words that the city never uses, the nearest that it does."""
    if (table := model.synonyms) is None:
        return {"words": []}
    table = table[table["near"].isin(model.corpus.word_index)]
    weights = (table["likeness"] / table.groupby("word")["likeness"].transform("max")) ** 4
    return {
        "words": table["word"].tolist(),
        "near": model.corpus.word_index.get_indexer(table["near"]).astype(np.uint32),
        "weights": weights.to_numpy(np.float32),
    }
