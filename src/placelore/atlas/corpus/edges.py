"""Extra edge tables, such as trips between regions or people and the places they visit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.ids import region_rows
from placelore.atlas.corpus.inputs import UNKNOWN_ID, Inputs
from placelore.atlas.corpus.privacy import MIN_PEOPLE
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.edges import read_edges
from placelore.inputs.tables.visits import read_visits
from placelore.linalg import matrix_of
from placelore.text.tokens import fold


@dataclass(frozen=True)
class Edges:
    """Edges between two kinds of node: regions, places, words, or a kind of their own."""

    source: str
    target: str
    matrix: sparse.csr_array


def read_extra_edges(corpus: Corpus, inputs: Inputs, options: ReadOptions) -> list[Edges]:
    """One set for the visits, and one for each edge table."""
    found = []
    for source, known in _batches(inputs, "visits"):
        visits = read_visits(source, options)
        users, places = visits["user_id"].cat, visits["place_id"].cat
        place = pd.Index(corpus.places["place_id"]).get_indexer(
            corpus.stored_ids(places.categories.to_series())
        )[places.codes]
        if not (place >= 0).any():
            raise InputError(
                f"No visit is to a known place: one is to {places.categories[0]!r}. Give the places with their ids."
            )
        sides = (
            ("user", users.codes.to_numpy(), len(users.categories)),
            ("place", place, len(corpus.places)),
        )
        found.append(
            _kept(corpus, _edges(*sides, visits["count"].to_numpy(), "visits", options), known)
        )
    for source, known in _batches(inputs, "edges"):
        for name, table in read_edges(source, options).groupby("kind"):
            ends = [_nodes(corpus, table[end], f"{name} {end}") for end in ("source", "target")]
            if not any(kind in ("region", "place", "word") for kind, _, _ in ends):
                raise InputError(
                    f"{name}: neither end of these edges is a region, place or word of the atlas. The first edge is "
                    f"{table['source'].iloc[0]!r} to {table['target'].iloc[0]!r}. Write a region as LAYER/VALUE."
                )
            for end, (kind, _, _) in zip(("sources", "targets"), ends, strict=True):
                options.note(
                    "edges",
                    f"the {end} of {name} are {kind + 's' if ' ' not in kind else 'nodes of a new kind'}",
                )
            found.append(
                _kept(
                    corpus,
                    _edges(ends[0], ends[1], table["weight"].to_numpy(), "edges", options),
                    known,
                )
            )
    return [edges for edges in found if edges.matrix.nnz]


def _batches(inputs: Inputs, table: str) -> list[tuple[Source, pd.Index | None]]:
    fresh = getattr(inputs, table)
    return [*([] if fresh is None else [(fresh, None)]), *inputs.repeats.get(table, [])]


def _kept(corpus: Corpus, edges: Edges, known: pd.Index | None) -> Edges:
    """Less the edges that were counted when the atlas had the ``known`` ids, and those that would tell of someone.

    No edge leads to a home, and no visit to a place with fewer than three visitors.
    """
    entries = sparse.coo_array(edges.matrix)
    keep, new = np.ones(entries.nnz, bool), np.full(entries.nnz, known is None)
    for kind, rows, other in (
        (edges.source, entries.row, edges.target),
        (edges.target, entries.col, edges.source),
    ):
        if other == "user":
            keep &= np.bincount(rows)[rows] >= MIN_PEOPLE
        if kind == "place":
            keep &= corpus.public[rows]
        if kind in ("region", "place") and known is not None:
            new |= ~corpus.names(kind).isin(known).to_numpy()[rows]
    keep &= new
    return replace(
        edges,
        matrix=matrix_of(entries.row[keep], entries.col[keep], entries.data[keep], entries.shape),
    )


def _nodes(corpus: Corpus, ids: pd.Series, own_kind: str) -> tuple[str, np.ndarray, int]:
    """The kind that most of the ids belong to, their rows in it, and its size."""
    codes, distinct = ids.factorize(sort=True)
    rows = {
        "region": region_rows(corpus.regions, distinct),
        "place": pd.Index(corpus.places["place_id"]).get_indexer(distinct),
        "word": corpus.word_index.get_indexer([fold(word) for word in distinct]),
    }
    found = {kind: (one >= 0).mean() for kind, one in rows.items()}
    if found["region"] == found["place"] > 0.5:
        raise InputError(
            f"{own_kind}: {distinct[0]!r} and the rest could be regions or places. Write a region as LAYER/VALUE."
        )
    best = max(found, key=found.__getitem__)
    return (
        (best, rows[best][codes], len(corpus.names(best)))
        if found[best] > 0.5
        else (own_kind, codes, len(distinct))
    )


def _edges(
    source: tuple[str, np.ndarray, int],
    target: tuple[str, np.ndarray, int],
    weights: np.ndarray,
    table: str,
    options: ReadOptions,
) -> Edges:
    known = (source[1] >= 0) & (target[1] >= 0)
    options.leave_out(table, UNKNOWN_ID, int((~known).sum()))
    matrix = matrix_of(
        source[1][known],
        target[1][known],
        weights[known].astype(np.float32),
        (source[2], target[2]),
    )
    return Edges(source[0], target[0], matrix)
