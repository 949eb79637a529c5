"""Where is "live jazz"?"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.categories import lexicon
from placelore.atlas.corpus import ids
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.parameters import Kind, Layer, Period
from placelore.atlas.queries.similar import candidates
from placelore.atlas.view import View
from placelore.errors import InputError, did_you_mean
from placelore.linalg import idf, scaled, unit, with_values
from placelore.query import Count, Form, Param
from placelore.text.tokens import is_unspaced, singular

MAX_QUERY_WORDS = 32
MEANING = 0.15  # The share of a score that comes from the vectors; the rest is from the words themselves.
PART_OF_COMPOUND = 0.5
MISSING = 0.01  # What a word of the query counts for in a document that lacks it.
SAME_KIND = 0.25  # A place of the kind that the query names, under another name.
PRIOR_SIZE = 10.0
_GOOD = 0.2  # A match that is at least this share of the best one is counted and shown.


@dataclass(frozen=True)
class Query:
    terms: list[dict[int, float]]  # For each known word of the query, the atlas's words that count as it.
    unknown: list[str]
    kinds: np.ndarray  # The built-in kinds that the whole query names.


def _forms(corpus: Corpus, word: str) -> dict[int, float]:
    """The word, its plural or singular, and the compounds that start or end with it."""
    words, stem = corpus.words["word"], singular(word)
    plurals = list({word, stem, stem + "s", stem + "es", stem[:-1] + "ies", stem[:-1] + "ie"})
    found = {int(row): 1.0 for row in np.flatnonzero(words.isin(plurals)) if singular(words[row]) == stem}
    if len(word) >= 5 or (is_unspaced(word) and len(word) == 1):
        longer = words.str.len() >= len(word) + (1 if is_unspaced(word) else 3)
        compounds = np.flatnonzero(longer & (words.str.startswith(word) | words.str.endswith(word)))
        found = dict.fromkeys(compounds.tolist(), PART_OF_COMPOUND) | found
    return found


def _stand_ins(corpus: Corpus, synonyms: pd.DataFrame | None, word: str) -> list[dict[int, float]]:
    """For an unknown word: the two known words that it is made of, else its pretrained neighbours."""
    for cut in range(len(word) - 4, 3, -1):
        if word[:cut] in corpus.word_index and word[cut:] in corpus.word_index:
            return [_forms(corpus, word[:cut]), _forms(corpus, word[cut:])]
    if synonyms is not None:
        near = synonyms[synonyms["word"] == word]
        if len(near):
            weights = (near["likeness"] / near["likeness"].max()) ** 4
            return [dict(zip(corpus.word_index.get_indexer(near["near"]).tolist(), weights.tolist(), strict=True))]
    return []


def parse(model: AtlasModel, text: str, by_kind: bool) -> Query:
    """Match a query to the vocabulary. One with no known word is an error."""
    corpus = model.corpus
    words = list(dict.fromkeys(corpus.tokeniser.tokens(text[:10_000])))
    if len(words) > MAX_QUERY_WORDS:
        raise InputError(f"A query can have {MAX_QUERY_WORDS} words, not {len(words)}.")
    matched = {
        word: [forms] if (forms := _forms(corpus, word)) else _stand_ins(corpus, model.synonyms, word) for word in words
    }
    named = dict(lexicon.built_in().phrases.get(tuple(map(singular, words)), [])) if by_kind else {}
    kinds = (
        model.scores.kinds["kind"]
        .isin([lexicon.built_in().kinds[kind] for kind, strength in named.items() if strength >= 1])
        .to_numpy()
    )
    query = Query([term for terms in matched.values() for term in terms], [w for w in words if not matched[w]], kinds)
    if not query.terms and not (kinds.any() and (model.scores.places @ kinds.astype(np.float32)).max(initial=0) > 0.5):
        hint = (
            did_you_mean(words[0], corpus.words["word"].tolist())
            if words
            else " Very common words and long numbers are ignored."
        )
        raise InputError(f"No word of {text!r} is known to this atlas.{hint}")
    return query


def strengths(corpus: Corpus) -> sparse.csr_array:
    """Documents × words: how strongly each says each word. A place's category is 1."""
    loudness = np.concatenate([np.ones(len(corpus.places)), 0.5 * np.log1p(corpus.cell_texts)])
    return scaled(corpus.prominence, loudness)


def _matches(view: View, query: Query) -> np.ndarray:
    """How well each document matches the whole query: a geometric mean in which rare words weigh more."""
    corpus = view.corpus
    logs, total = np.zeros(len(corpus.places) + len(corpus.cells)), 0.0
    used = sorted({word for term in query.terms for word in term})
    columns = strengths(corpus)[:, used]
    for term in query.terms:
        held = scaled(columns, columns=np.array([term.get(word, 0) for word in used])).max(axis=1).toarray()
        weight = np.log((len(held) + 1) / max(int(np.count_nonzero(held)), 1))
        logs, total = logs + weight * np.log(held + MISSING), total + weight
    matches = np.maximum(np.exp(logs / total) - MISSING - 1e-9, 0) ** 1.5 if query.terms else logs
    of_kind = view.scores.places @ query.kinds.astype(np.float32)
    matches[: len(of_kind)] = np.maximum(matches[: len(of_kind)], SAME_KIND * of_kind * (of_kind > 0.5))
    return matches


def _direction(view: View, query: Query) -> np.ndarray:
    words = view.vectors("word")
    weights = [np.array(list(term.values())) * np.sqrt(view.corpus.presence[list(term)]) for term in query.terms]
    vectors = [unit(weight @ unit(words[list(term)])) for term, weight in zip(query.terms, weights, strict=True)]
    return unit(np.sum([np.zeros(words.shape[1]), *vectors], axis=0)).astype(np.float32)


def search(
    model: AtlasModel,
    text: Annotated[str, Param("What to look for.", Form.WORDS, argument=True, metavar="TEXT")],
    k: Count = 10,
    *,
    kind: Kind = "region",
    layer: Layer = None,
    period: Period = None,
) -> pd.DataFrame:
    """The regions, places or words that best match some words.

    The default method ranks by how much of a region says these words; the others, as in the paper, by cosine.
    """
    view = model.view(period)
    corpus, vectors = view.corpus, view.vectors(ids.check_kind(kind))
    query = parse(model, text, by_kind=view.aggregated and kind != "word")
    scores, matches = unit(vectors) @ _direction(view, query), _matches(view, query)
    on_places = matches[: len(corpus.places)]
    if view.aggregated and kind != "word":
        if kind == "region":
            found = corpus.members @ matches / np.sqrt(view.regions["evidence"].to_numpy() + PRIOR_SIZE)
        else:
            found = on_places + 0.2 * (view.scores.venues @ matches[len(corpus.places) :])
            found += found.max() * (corpus.places["name"].str.lower() == " ".join(text.lower().split())).to_numpy()
        scores = (1 - MEANING) * found / max(found.max(), 1e-12) + MEANING * scores
    rows, table = view.ranked(kind, scores, candidates(view, kind, layer), k)
    if kind == "region":
        why = view.reasons(rows)
        good = matches >= _GOOD * matches.max()
        table["matches"] = (why.members @ (good & (matches > 0)).astype(np.float32)).round().astype(np.int64)
        said = scaled(why.members, columns=matches * good) @ with_values(corpus.prominence, np.square)
        weights = corpus.readable * idf(corpus.prominence)
        weights[[word for term in query.terms for word in term]] *= 10
        table["words"] = why.words(scaled(said, columns=weights), 5)
        table["places"] = why.names((on_places * (on_places >= _GOOD * on_places.max(initial=0.5))) ** 2 * view.fame)
    table.attrs["notes"] = (
        [f"Not known to this atlas, and left out: {', '.join(query.unknown)}."] if query.unknown else []
    )
    return table
