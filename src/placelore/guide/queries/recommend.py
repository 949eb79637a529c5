"""The best places for a person, or for everyone."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore import cluster, runtime
from placelore.errors import InputError
from placelore.guide.data.ids import listed_ids
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.methods.base import Ranking
from placelore.guide.model import GuideModel
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.mmr import pool_size, varied
from placelore.guide.queries.people import described, user_rows
from placelore.guide.queries.reasons import reasons
from placelore.guide.queries.request import Request, request
from placelore.guide.queries.steering import steered
from placelore.query import Ids
from placelore.spatial.sphere import haversine_km
from placelore.text import TEXT

_ROWS_A_BATCH = 500_000
_SEVERAL = 50  # People. For fewer, setting up a job's threads costs more than it saves.


def recommend(
    model: GuideModel,
    user: Ids | None,
    k: int,
    filters: Filters,
    *,
    all_users: bool = False,
    visited: Ids | None = None,
    friends: Ids | None = None,
) -> pd.DataFrame:
    """List each person's k best places, as ``Guide.recommend`` describes."""
    frames = batches(model, user, k, filters, all_users=all_users, visited=visited, friends=friends)
    return joined(frames)


def joined(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Batches as one table, with the notes that the first carries."""
    first, *rest = frames
    table = pd.concat([first, *rest], ignore_index=True) if rest else first
    table.attrs = first.attrs
    return table


def batches(
    model: GuideModel,
    user: Ids | None,
    k: int,
    filters: Filters,
    *,
    all_users: bool = False,
    visited: Ids | None = None,
    friends: Ids | None = None,
    dask: str | None = None,
    threads: int | None = None,
    quiet: bool = True,
) -> Iterator[pd.DataFrame]:
    """Give the table of :func:`recommend`, some hundreds of users at a time."""
    names = listed_ids(user, model.data.user_rows)
    wanted = request(model, k, filters)
    newcomer = visited is not None or friends is not None
    if (all_users or len(names) > 1) and len(wanted.disliked):
        raise InputError("--disliked describes one person. Name one user or none.")
    if all_users and (names or newcomer):
        raise InputError(
            "--all recommends for everyone. Leave out the users, --visited and --friends."
        )
    if not all_users and (user is None or newcomer):
        clues = (filters.near, filters.words, filters.among, filters.disliked)
        otherwise = any(clue is not None for clue in clues)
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
