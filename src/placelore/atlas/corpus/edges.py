"""Extra edge tables, such as trips between regions or people and the places they visit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.ids import KINDS, region_rows
from placelore.atlas.corpus.inputs import UNKNOWN_ID, Inputs
from placelore.atlas.corpus.privacy import MIN_PEOPLE
from placelore.errors import InputError
from placelore.inputs.fingerprints import SEEN
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.edges import read_edges
from placelore.inputs.tables.visits import read_visits
from placelore.linalg import matrix_of
from placelore.text.tokens import fold

USER = "user"  # The name of a kind of node ends in this word if its nodes are people.
_TOO_FEW = f"to where fewer than {MIN_PEOPLE} of these people went"
# An end is taken for a kind of node if most of its ids fit, or nearly all where they are numbers.
_MOST = 0.5
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Edges:
    """Edges between two kinds of node: regions, places, words, or a kind of their own."""

    source: str
    target: str
    matrix: sparse.csr_array


class _End(NamedTuple):
    """One end of some edges."""

    kind: str
    rows: np.ndarray  # Each edge's node among those of the kind, or -1.
    size: int  # How many nodes the kind has.


def read_extra_edges(corpus: Corpus, inputs: Inputs, options: ReadOptions) -> list[Edges]:
    """One set of edges for the visits, and one for each edge table. None of them is empty."""
    found = []
    for source, known in _sources(inputs, "visits"):
        visits = read_visits(source, options)
        ends = _ends_of_visits(corpus, visits)
        found.append(_edges(corpus, ends, visits["count"].to_numpy(), known, "visits", options))
    for source, known in _sources(inputs, "edges"):
        for name, table in read_edges(source, options).groupby("kind"):
            ends = _ends_of_edges(corpus, table, str(name), options)
            found.append(_edges(corpus, ends, table["weight"].to_numpy(), known, "edges", options))
    return [edges for edges in found if edges.matrix.nnz]


def _sources(inputs: Inputs, table: str) -> list[tuple[Source, pd.Index | None]]:
    """A table's sources. One that was counted before comes with the ids that the atlas had then."""
    sources: list[tuple[Source, pd.Index | None]] = []
    fresh = getattr(inputs, table)
    if fresh is not None:
        sources.append((fresh, None))
    repeats = inputs.repeats.get(table, [])
    return [*sources, *((item, known.ids) for item, known in repeats if known)]


def _ends_of_visits(corpus: Corpus, visits: pd.DataFrame) -> tuple[_End, _End]:
    """The users and the places of some visits."""
    users = visits["user_id"].cat
    places = visits["place_id"].cat
    place_rows = _rows(corpus, "place", places.categories)[places.codes]
    if not (place_rows >= 0).any():
        raise InputError(
            f"No visit is to a known place: one is to {places.categories[0]!r}. "
            "Give the places with their ids."
        )
    return (
        _End(USER, users.codes.to_numpy(), len(users.categories)),
        _End("place", place_rows, len(corpus.places)),
    )


def _ends_of_edges(
    corpus: Corpus, table: pd.DataFrame, name: str, options: ReadOptions
) -> tuple[_End, _End]:
    """The sources and the targets of an edge table. The account says what they were taken for."""
    source = _nodes(corpus, table, name, "source")
    target = _nodes(corpus, table, name, "target")
    if source.kind not in KINDS and target.kind not in KINDS:
        first = table.iloc[0]
        raise InputError(
            f"{name}: neither end of these edges is a region, place or word of the atlas. The "
            f"first edge is {first['source']!r} to {first['target']!r}. "
            "Write a region as LAYER/VALUE."
        )
    for side, end in (("sources", source), ("targets", target)):
        nodes = f"{end.kind}s" if end.kind in KINDS else "nodes of a new kind"
        options.note("edges", f"the {side} of {name} are {nodes}")
    return source, target


def _nodes(corpus: Corpus, table: pd.DataFrame, name: str, end: str) -> _End:
    """The kind of node at one end of a table's edges, each edge's row in it, and its size."""
    codes, distinct = table[end].factorize(sort=True)
    said = table[f"{end}_kind"].iloc[0]
    new_kind = f"{name} {end}"  # For nodes that are no regions, places or words.
    if said == "user":
        return _End(f"{new_kind} {USER}", codes, len(distinct))
    if said == "other":
        return _End(new_kind, codes, len(distinct))

    candidates = [said] if said else KINDS
    rows = {kind: _rows(corpus, kind, distinct) for kind in candidates}
    kind = said or _kind_by_ids(distinct, rows, name, end)
    if kind is None:
        return _End(new_kind, codes, len(distinct))
    if not (rows[kind] >= 0).any():
        raise InputError(f"{name}: no {end} is a {kind} of the atlas. One is {distinct[0]!r}.")
    return _End(kind, rows[kind][codes], len(corpus.names(kind)))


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
    corpus: Corpus,
    ends: tuple[_End, _End],
    weights: np.ndarray,
    known: pd.Index | None,
    table: str,
    options: ReadOptions,
) -> Edges:
    """The edges, less those that would tell of someone. The account has each that is left out.

    ``known`` is given for a table that was counted before, and has the ids that the atlas had
    then. Only the edges that touch a newer region or place are counted now.
    """
    source, target = ends
    kept = (source.rows >= 0) & (target.rows >= 0)
    options.leave_out(table, UNKNOWN_ID, int((~kept).sum()))

    def leave_out(rows: np.ndarray, reason: str) -> None:
        options.leave_out(table, reason, int((rows & kept).sum()))
        kept[rows] = False

    if known is not None:
        seen = np.ones(len(kept), bool)
        for end in ends:
            if end.kind in ("region", "place"):
                seen &= corpus.names(end.kind).isin(known).to_numpy()[end.rows]
        leave_out(seen, SEEN)
    for end, other in (ends, ends[::-1]):
        if end.kind == "place":
            leave_out(~corpus.public[end.rows], "to a private home")
        if other.kind.endswith(USER):
            shape = (end.size, other.size)
            links = matrix_of(end.rows[kept], other.rows[kept], weights[kept], shape)
            people_at_node = np.diff(links.indptr)  # A row has an entry for each distinct person.
            leave_out(people_at_node[end.rows] < MIN_PEOPLE, _TOO_FEW)
    matrix = matrix_of(
        source.rows[kept],
        target.rows[kept],
        weights[kept].astype(np.float32),
        (source.size, target.size),
    )
    return Edges(source.kind, target.kind, matrix)
