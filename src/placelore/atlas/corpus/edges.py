"""Extra edge tables, such as trips between regions or people and the places they visit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.ids import KINDS, region_rows
from placelore.atlas.corpus.inputs import UNKNOWN_ID, Inputs
from placelore.atlas.corpus.privacy import MIN_PEOPLE
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.edges import read_edges
from placelore.inputs.tables.visits import read_visits
from placelore.linalg import matrix_of
from placelore.text.tokens import fold

USER = "user"  # How the name of a kind of node ends if its nodes are people.
_MOST = 0.5
_NEARLY_ALL = 0.9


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
            (USER, users.codes.to_numpy(), len(users.categories)),
            ("place", place, len(corpus.places)),
        )
        found.append(
            _kept(corpus, _edges(*sides, visits["count"].to_numpy(), "visits", options), known)
        )
    for source, known in _batches(inputs, "edges"):
        for name, table in read_edges(source, options).groupby("kind"):
            ends = [_nodes(corpus, table, str(name), end) for end in ("source", "target")]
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
        if other.endswith(USER):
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


def _nodes(corpus: Corpus, table: pd.DataFrame, name: str, end: str) -> tuple[str, np.ndarray, int]:
    """The kind of node at one end of a table's edges, each edge's row in it, and its size."""
    codes, distinct = table[end].factorize(sort=True)
    said = table[f"{end}_kind"].iloc[0]
    own_kind = f"{name} {end}"
    if said == "user":
        return f"{own_kind} {USER}", codes, len(distinct)
    if said == "other":
        return own_kind, codes, len(distinct)

    rows = {kind: _rows(corpus, kind, distinct) for kind in ([said] if said else KINDS)}
    kind = said or _kind_by_ids(distinct, rows, name, end)
    if kind is None:
        return own_kind, codes, len(distinct)
    if not (rows[kind] >= 0).any():
        raise InputError(f"{name}: no {end} is a {kind} of the atlas. One is {distinct[0]!r}.")
    return kind, rows[kind][codes], len(corpus.names(kind))


def _rows(corpus: Corpus, kind: str, ids: pd.Index) -> np.ndarray:
    """The row of each id among the regions, places or words, or -1."""
    if kind == "region":
        return region_rows(corpus.regions, ids)
    if kind == "place":
        return pd.Index(corpus.places["place_id"]).get_indexer(corpus.stored_ids(ids.to_series()))
    return corpus.word_index.get_indexer([fold(word) for word in ids])


def _kind_by_ids(ids: pd.Index, rows: dict[str, np.ndarray], name: str, end: str) -> str | None:
    """The one kind that the ids fit, or None if they fit none. Anything between is an error."""
    share = {kind: (found >= 0).mean() for kind, found in rows.items()}
    numbers = ids.str.fullmatch(r"\d+").all()

    # Numbers meet by chance, so nearly all must fit. Any list of names holds some words, and the
    # names of districts are often all words.
    enough = _NEARLY_ALL if numbers else _MOST
    fitting = [kind for kind in ("region", "place") if share[kind] > 0]
    if any(share[kind] >= enough for kind in fitting):
        fitting = [kind for kind in fitting if share[kind] > _MOST or share[kind] >= enough]
    named_as_well = max(share["region"], share["place"]) >= share["word"]
    if share["word"] > _MOST and not named_as_well:
        fitting = [kind for kind in fitting if share[kind] > _MOST] + ["word"]

    if not fitting:
        return None
    if len(fitting) == 1 and share[fitting[0]] >= enough:
        return fitting[0]
    readings = [f"{kind}s ({share[kind]:.0%} of the ids fit)" for kind in fitting]
    flags = [f"--map edges.{end}_{kind}=COLUMN" for kind in fitting]
    if len(fitting) == 1:
        readings.append("nodes of a new kind")
        flags.append(f"--map edges.{end}_other=COLUMN")
    raise InputError(
        f"{name}: the {end}s, such as {ids[0]!r}, could be {' or '.join(readings)}. "
        f"Say which with {' or '.join(flags)}."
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
