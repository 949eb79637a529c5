"""The best places for a person, or for everyone."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore import cluster, runtime
from placelore import query as q
from placelore.errors import InputError
from placelore.guide.data.ids import listed_ids
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.methods.base import Ranking
from placelore.guide.model import GuideModel
from placelore.guide.queries.mmr import pool_size, varied
from placelore.guide.queries.people import AllUsers, Friends, Users, Visited, described, user_rows
from placelore.guide.queries.reasons import reasons
from placelore.guide.queries.request import Near, Request, WithinKm, request
from placelore.guide.queries.steering import steered
from placelore.query import Form, Param
from placelore.spatial.sphere import haversine_km
from placelore.text import TEXT

_ROWS_A_BATCH = 500_000
_SEVERAL = 50  # People. For fewer, setting up a job's threads costs more than it saves.


def recommend(
    model: GuideModel,
    user: Users = None,
    k: q.Count = 10,
    *,
    all_users: AllUsers = False,
    visited: Visited = None,
    friends: Friends = None,
    disliked: Annotated[
        Any, Param("Places that the person did not like.", Form.LIST, metavar="ID,ID")
    ] = None,
    words: Annotated[str | None, Param('A taste, such as "cheap ramen".')] = None,
    time: Annotated[
        Any, Param('When, such as "2026-03-06 19:30" or now.', Form.ID, metavar="TIME")
    ] = None,
    near: Near = None,
    within_km: WithinKm = None,
    among: Annotated[Any, Param("Rank only these places.", Form.LIST, metavar="ID,ID")] = None,
    category: Annotated[Any, Param("Only places of this category.", Form.LIST, served=100)] = None,
    exclude: Annotated[Any, Param("Places never to recommend.", Form.LIST, metavar="ID,ID")] = None,
    revisits: Annotated[bool, Param("Allow places that the person has been to.")] = False,
    everything: Annotated[
        bool, Param("Allow stations, offices, past events and the like.")
    ] = False,
    homes: Annotated[bool, Param("Allow private homes.")] = False,
    unvisited: Annotated[bool, Param("Only places that nobody has been to yet.")] = False,
    diversity: Annotated[
        float, Param("From 0, the model's order, to 1, the most varied list.", low=0, high=1)
    ] = 0.0,
    explain: Annotated[bool, Param("Give reasons.")] = False,
) -> pd.DataFrame:
    """The k best places: ``user_id, rank, place_id, score, name, category, lat, lon``.

    Filters apply before the cut, so k places come back whenever k qualify.
    """
    given = {name: value for name, value in locals().items() if name != "model"}
    return joined(batches(model, **given))


def joined(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Batches as one table, with the notes that the first carries."""
    first, *rest = frames
    table = pd.concat([first, *rest], ignore_index=True) if rest else first
    table.attrs = first.attrs
    return table


def batches(
    model: GuideModel,
    user: Users = None,
    k: q.Count = 10,
    *,
    all_users: AllUsers = False,
    visited: Visited = None,
    friends: Friends = None,
    dask: q.Dask = None,
    threads: q.Threads = None,
    quiet: bool = True,
    **filters: Any,
) -> Iterator[pd.DataFrame]:
    """:meth:`recommend`, some hundreds of users at a time. ``dask`` is "local" or a scheduler's address."""
    names, wanted = listed_ids(user, model.data.user_rows), request(model, k, **filters)
    newcomer = visited is not None or friends is not None
    if (all_users or len(names) > 1) and len(wanted.disliked):
        raise InputError("--disliked describes one person. Name one user or none.")
    if all_users and (names or newcomer):
        raise InputError(
            "--all recommends for everyone. Leave out the users, --visited and --friends."
        )
    if not all_users and (user is None or newcomer):
        otherwise = any(
            filters.get(name) is not None for name in ("near", "words", "among", "disliked")
        )
        name, person, been = described(model.data, names, visited, friends, wanted.notes, otherwise)
        wanted.allowed[np.setdiff1d(been, person.places)] &= wanted.revisits
        return iter([_answer(model, [name], [person], wanted)])
    rows = (
        np.arange(model.data.n_users)
        if all_users
        else user_rows(model.data, list(dict.fromkeys(names)))
    )
    if len(rows) < _SEVERAL and dask is None:
        return iter([_answer_rows((model, wanted), rows)])
    return _apart(_spread(model, rows, wanted, dask, threads, quiet))


def _spread(
    model: GuideModel,
    rows: np.ndarray,
    wanted: Request,
    dask: str | None,
    threads: int | None,
    quiet: bool,
) -> Generator[pd.DataFrame]:
    size = max(1, min(model.recommender.batch, _ROWS_A_BATCH // wanted.k))
    chunks = [rows[first : first + size] for first in range(0, max(len(rows), 1), size)]
    with (
        runtime.job(threads, quiet),
        cluster.connect(dask) as spread,
        runtime.progress("Ranking", len(rows)) as advance,
    ):
        for chunk, frame in zip(chunks, spread(_answer_rows, chunks, (model, wanted)), strict=True):
            advance(len(chunk))
            yield frame


def table(data: Interactions, names: Sequence[str], lists: Sequence[Ranking]) -> pd.DataFrame:
    """These people's lists: ``user_id, rank, place_id, score, name, category, lat, lon``."""
    lengths, known = np.array([len(places) for places, _ in lists], np.int64), data.places.columns
    places = np.concatenate([np.zeros(0, np.int64), *(places for places, _ in lists)])
    users = pa.chunked_array([np.array(names, object).repeat(lengths)], pa.large_string())
    user, place, name, category = map(
        TEXT.__from_arrow__, (users, *data.places.texts.take(places).columns)
    )
    columns = {
        "user_id": user,
        "rank": np.arange(1, len(places) + 1) - (lengths.cumsum() - lengths).repeat(lengths),
        "place_id": place,
        "score": np.concatenate([np.zeros(0), *(scores for _, scores in lists)]),
        "name": name,
        "category": category,
        "lat": known["lat"][places],
        "lon": known["lon"][places],
    }
    return pd.DataFrame(columns, copy=False)


def _answer(
    model: GuideModel, names: Sequence[str], people: Sequence[Person], wanted: Request
) -> pd.DataFrame:
    data, recommender = model.data, model.recommender
    count = pool_size(wanted.k) if wanted.diversity else wanted.k
    if wanted.time is not None and data.clock is not None:
        anchors = np.array(
            [person.places[0] if len(person.places) else -1 for person in people], int
        )
        days = data.clock.at(
            wanted.time, anchors if wanted.anchor < 0 else np.full(len(people), wanted.anchor)
        )
        people = [
            replace(person, when=day) for person, day in zip(people, days.tolist(), strict=True)
        ]
    if wanted.everything:
        people = [replace(person, everything=True) for person in people]
    lists = steered(model, people, wanted, count) if people else []
    if wanted.diversity:
        lists = [
            varied(data, recommender.vectors("place"), one, wanted.k, wanted.diversity)
            for one in lists
        ]
    frame = table(data, names, lists)
    if wanted.near is not None:
        frame["distance_km"] = haversine_km(*wanted.near, frame["lat"], frame["lon"])
    if wanted.explain:
        sentences = []
        for person, (own, _) in zip(people, lists, strict=True):
            sentences += reasons(
                data,
                person,
                own,
                recommender.influences(person, wanted.allowed, own),
                wanted.matches,
            )
        frame["reason"] = pd.array(sentences, dtype=TEXT)
    if wanted.notes:
        frame.attrs["notes"] = list(wanted.notes)
    return frame


def _answer_rows(shared: tuple[GuideModel, Request], rows: np.ndarray) -> pd.DataFrame:
    model, wanted = shared
    return _answer(
        model,
        model.data.user_ids[rows].tolist(),
        list(map(model.data.person, rows.tolist())),
        wanted,
    )


def _apart(frames: Generator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Run a generator in a context of its own, so that its job does not become the caller's between two batches."""
    context = copy_context()
    try:
        while (frame := context.run(next, frames, None)) is not None:
            yield frame
    finally:
        context.run(frames.close)
