"""What ``static/search.js`` needs to answer as ``atlas.search`` does: counts of words, and no text or position."""

from typing import Any

import numpy as np
from scipy import sparse

from placelore.atlas.categories import lexicon
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import search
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
    index = {
        "words": corpus.words["word"].tolist(),
        "presence": coarse(corpus.presence),
        "wordVectors": directions(view.vectors("word"), 31 if len(corpus.words) > _LARGE_VOCABULARY else 32767),
        "regionVectors": directions(view.vectors("region")[rows], levels(len(rows))),
        "synonyms": _synonyms(model),
        "stopWords": sorted(corpus.tokeniser.stop_words),
        "longestWord": corpus.tokeniser.max_word_length,
        "mostWords": search.MAX_QUERY_WORDS,
        "partOfCompound": search.PART_OF_COMPOUND,
        "pooled": view.aggregated,
    }
    if not view.aggregated:
        return index
    return index | {
        "meaning": search.MEANING,
        "missing": search.MISSING,
        "sameKind": search.SAME_KIND,
        "places": len(corpus.places),
        **_strengths(search.strengths(corpus)),
        # Of all the atlas's regions, shown or not, since a score is a share of the best one's.
        **_members(corpus.members),
        "damping": np.sqrt(view.regions["evidence"].to_numpy() + search.PRIOR_SIZE).astype(np.float32),
        "rows": rows.astype(np.uint32),
        "votes": lists(view.scores.places.T),
        "phrases": _phrases(view),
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
    by_word = lists(sparse.csr_array((codes + 1, strengths.indices, strengths.indptr), strengths.shape).T)
    return {
        "weakest": weakest,
        "ratios": np.exp(distinct / _STEPS).astype(np.float32),
        "holders": by_word | {"values": (by_word["values"] - 1).astype(np.uint16)},
    }


def _members(members: sparse.csr_array) -> dict[str, Any]:
    """Documents that lie in the same regions form a group, so that many layers cost little more than one."""
    by_document = sparse.csr_array(members.T).sorted_indices()
    spans = zip(by_document.indptr[:-1].tolist(), by_document.indptr[1:].tolist(), strict=True)
    seen: dict[bytes, int] = {}
    columns, shares = by_document.indices, by_document.data
    group = np.array([seen.setdefault(columns[a:b].tobytes() + shares[a:b].tobytes(), len(seen)) for a, b in spans])
    first = np.unique(group, return_index=True)[1]
    return {"group": group.astype(np.uint32), "groupRegions": lists(by_document[first])}


def _phrases(view: View) -> list[tuple[str, list[int]]]:
    """The phrases that name kinds of place, with the kinds' rows."""
    built_in, row_of = lexicon.built_in(), {kind: row for row, kind in enumerate(view.scores.kinds["kind"])}
    phrases = []
    for words, kinds in built_in.phrases.items():
        names = [built_in.kinds[kind] for kind, strength in kinds if strength >= 1]
        phrases.append((" ".join(words), [row_of[name] for name in names if name in row_of]))
    return phrases


def _synonyms(model: AtlasModel) -> dict[str, Any]:
    """For words that the city never uses, the nearest that it does."""
    if (table := model.synonyms) is None:
        return {"words": []}
    weights = (table["likeness"] / table.groupby("word")["likeness"].transform("max")) ** 4
    return {
        "words": table["word"].tolist(),
        "near": model.corpus.word_index.get_indexer(table["near"]).astype(np.uint32),
        "weights": weights.to_numpy(np.float32),
    }
