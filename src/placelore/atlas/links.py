"""Extra edge tables, such as trips between regions or people and the places they visit."""

import numpy as np
import pandas as pd

from placelore.atlas.city import City
from placelore.atlas.gathering import Inputs, unseen
from placelore.atlas.ids import region_rows
from placelore.atlas.methods.job import Link
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.edges import read_edges
from placelore.inputs.tables.visits import read_visits
from placelore.linalg import matrix_of
from placelore.text.tokens import fold


def read_links(city: City, inputs: Inputs, reading: ReadOptions) -> list[Link]:
    """One link for the visits, and one for each edge table."""
    links = []
    if fresh := unseen(inputs.visits, "visits", city, reading):
        visits = read_visits(fresh, reading)
        users, places = visits["user_id"].cat, visits["place_id"].cat
        place = pd.Index(city.places["place_id"]).get_indexer(places.categories)[places.codes]
        if not (place >= 0).any():
            raise InputError(
                f"No visit is to a known place: one is to {places.categories[0]!r}. Give the places with their ids."
            )
        sides = ("user", users.codes.to_numpy(), len(users.categories)), ("place", place, len(city.places))
        links.append(_link(*sides, visits["count"].to_numpy(), "visits", reading))
    if fresh := unseen(inputs.edges, "edges", city, reading):
        for name, table in read_edges(fresh, reading).groupby("kind"):
            ends = [_nodes(city, table[end], f"{name} {end}") for end in ("source", "target")]
            if not any(kind in ("region", "place", "word") for kind, _, _ in ends):
                raise InputError(
                    f"{name}: neither end of these edges is a region, place or word of the atlas. The first edge is "
                    f"{table['source'].iloc[0]!r} to {table['target'].iloc[0]!r}. Write a region as LAYER/VALUE."
                )
            for end, (kind, _, _) in zip(("sources", "targets"), ends, strict=True):
                reading.note(
                    "edges", f"the {end} of {name} are {kind + 's' if ' ' not in kind else 'nodes of a new kind'}"
                )
            links.append(_link(ends[0], ends[1], table["weight"].to_numpy(), "edges", reading))
    return links


def _nodes(city: City, ids: pd.Series, own_kind: str) -> tuple[str, np.ndarray, int]:
    """The kind that most of the ids belong to, their rows in it, and its size."""
    codes, distinct = ids.factorize(sort=True)
    rows = {
        "region": region_rows(city.regions, distinct),
        "place": pd.Index(city.places["place_id"]).get_indexer(distinct),
        "word": city.word_index.get_indexer([fold(word) for word in distinct]),
    }
    found = {kind: (one >= 0).mean() for kind, one in rows.items()}
    if found["region"] == found["place"] > 0.5:
        raise InputError(
            f"{own_kind}: {distinct[0]!r} and the rest could be regions or places. Write a region as LAYER/VALUE."
        )
    best = max(found, key=found.__getitem__)
    return (best, rows[best][codes], len(city.names(best))) if found[best] > 0.5 else (own_kind, codes, len(distinct))


def _link(
    source: tuple[str, np.ndarray, int],
    target: tuple[str, np.ndarray, int],
    weights: np.ndarray,
    table: str,
    reading: ReadOptions,
) -> Link:
    known = (source[1] >= 0) & (target[1] >= 0)
    reading.leave_out(table, "an id that is not in the atlas", int((~known).sum()))
    matrix = matrix_of(source[1][known], target[1][known], weights[known].astype(np.float32), (source[2], target[2]))
    return Link(source[0], target[0], matrix)
