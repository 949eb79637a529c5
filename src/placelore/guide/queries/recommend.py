"""The query ``recommend``: the best places for a person, for several, or for everyone."""

from collections.abc import Generator, Iterator, Sequence
from contextvars import copy_context
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore import cluster, runtime
from placelore.errors import InputError
from placelore.guide.data.ids import listed_ids
from placelore.guide.data.interactions import NO_ROW, Interactions, Person
from placelore.guide.methods.base import Ranking
from placelore.guide.model import GuideModel
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.mmr import pool_size, varied
from placelore.guide.queries.people import described, user_rows
from placelore.guide.queries.reasons import reasons
from placelore.guide.queries.request import Request, checked_request
from placelore.guide.queries.steering import steered
from placelore.query import Ids
from placelore.spatial.sphere import haversine_km
from placelore.text import TEXT

_MOST_ROWS_A_BATCH = 500_000
_FEWEST_USERS_FOR_A_JOB = 50  # For fewer, setting up a job's threads costs more than it saves.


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
    """List each person's k best places. ``Guide.recommend`` describes the parameters."""
    first, *rest = batches(
        model, user, k, filters, all_users=all_users, visited=visited, friends=friends
    )
    if not rest:
        return first
    table = pd.concat([first, *rest], ignore_index=True)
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
    """Give the table of :func:`recommend`, some hundreds of users at a time.

    A bad query is refused at once, and not only when the first batch is taken.
    """
    data = model.data
    ids = listed_ids(user, data.user_rows)
    request = checked_request(model, k, filters)
    has_description = visited is not None or friends is not None
    if (all_users or len(ids) > 1) and len(request.disliked):
        raise InputError("--disliked describes one person. Name one user or none.")

    if all_users:
        if ids or has_description:
            raise InputError(
                "--all recommends for everyone. Leave out the users, --visited and --friends."
            )
        users = np.arange(data.n_users)
    elif user is None or has_description:
        table = _answer_described(model, ids, visited, friends, filters, request)
        return iter([table])
    else:
        distinct_ids = list(dict.fromkeys(ids))
        users = user_rows(data, distinct_ids)

    if len(users) < _FEWEST_USERS_FOR_A_JOB and dask is None:
        table = _answer_users((model, request), users)
        return iter([table])
    return _in_own_context(_answer_in_batches(model, users, request, dask, threads, quiet))


def table_of_lists(
    data: Interactions, names: Sequence[str], lists: Sequence[Ranking]
) -> pd.DataFrame:
    """Make one table of some people's lists, given the name to show for each person.

    The columns are ``user_id, rank, place_id, score, name, category, lat, lon``.
    """
    place_lists = [places for places, _ in lists]
    score_lists = [scores for _, scores in lists]
    # The empty arrays settle the types, also where there are no lists.
    places = np.concatenate([np.zeros(0, np.int64), *place_lists])
    scores = np.concatenate([np.zeros(0), *score_lists])

    lengths = np.array([len(listed) for listed in place_lists], np.int64)
    starts = lengths.cumsum() - lengths
    ranks = np.arange(1, len(places) + 1) - starts.repeat(lengths)

    # Text goes through Arrow, which takes rows far faster than pandas does.
    user_ids = np.array(names, object).repeat(lengths)
    user_column = pa.chunked_array([user_ids], pa.large_string())
    texts = data.places.texts.take(places)
    columns = {
        "user_id": TEXT.__from_arrow__(user_column),
        "rank": ranks,
        "place_id": TEXT.__from_arrow__(texts["place_id"]),
        "score": scores,
        "name": TEXT.__from_arrow__(texts["name"]),
        "category": TEXT.__from_arrow__(texts["category"]),
        "lat": data.places.columns["lat"][places],
        "lon": data.places.columns["lon"][places],
    }
    return pd.DataFrame(columns, copy=False)


def _answer_described(
    model: GuideModel,
    ids: list[str],
    visited: Ids | None,
    friends: Ids | None,
    filters: Filters,
    request: Request,
) -> pd.DataFrame:
    """Answer for a newcomer, or for one user with further visits and friends."""
    other_clues = (filters.near, filters.words, filters.among, filters.disliked)
    has_other_clue = any(clue is not None for clue in other_clues)
    name, person, claimed = described(
        model.data, ids, visited, friends, request.notes, otherwise=has_other_clue
    )
    if not request.revisits:
        # A method leaves out a person's places, but some claimed ones were not made theirs.
        allowed = request.allowed.copy()
        allowed[np.setdiff1d(claimed, person.places)] = False
        request = replace(request, allowed=allowed)
    return _answer(model, [name], [person], request)


def _answer_in_batches(
    model: GuideModel,
    users: np.ndarray,
    request: Request,
    dask: str | None,
    threads: int | None,
    quiet: bool,
) -> Generator[pd.DataFrame]:
    """Answer for many users, on a job's threads or on Dask. Even no users give one table."""
    size = min(model.recommender.batch, _MOST_ROWS_A_BATCH // request.k)
    size = max(size, 1)
    starts = range(0, max(len(users), 1), size)
    user_batches = [users[start : start + size] for start in starts]
    with (
        runtime.job(threads, quiet),
        cluster.connect(dask) as spread,
        runtime.progress("Ranking", len(users)) as advance,
    ):
        tables = spread(_answer_users, user_batches, (model, request))
        for batch, table in zip(user_batches, tables, strict=True):
            advance(len(batch))
            yield table


def _in_own_context(tables: Generator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Run a generator so that its job does not become the caller's between two batches."""
    context = copy_context()
    try:
        while True:
            table = context.run(next, tables, None)
            if table is None:
                return
            yield table
    finally:
        context.run(tables.close)


def _answer_users(shared: tuple[GuideModel, Request], users: np.ndarray) -> pd.DataFrame:
    """Answer for the users of these rows. ``shared`` is what every batch needs."""
    model, request = shared
    ids = model.data.user_ids[users].tolist()
    people = [model.data.person(user) for user in users.tolist()]
    return _answer(model, ids, people, request)


def _answer(
    model: GuideModel, names: Sequence[str], people: Sequence[Person], request: Request
) -> pd.DataFrame:
    """Make the table of these people's lists, with the columns and notes that the query adds."""
    people = _at_the_time(model.data, people, request)
    if request.everything:
        people = [replace(person, everything=True) for person in people]
    lists = _lists(model, people, request)

    table = table_of_lists(model.data, names, lists)
    if request.near is not None:
        lat, lon = request.near
        table["distance_km"] = haversine_km(lat, lon, table["lat"], table["lon"])
    if request.explain:
        sentences = []
        for person, (places, _) in zip(people, lists, strict=True):
            influences = model.recommender.influences(person, request.allowed, places)
            sentences += reasons(model.data, person, places, influences, request.matches)
        table["reason"] = pd.array(sentences, dtype=TEXT)
    table.attrs["notes"] = list(request.notes)
    return table


def _at_the_time(
    data: Interactions, people: Sequence[Person], request: Request
) -> Sequence[Person]:
    """Give each person the query's time, as it is at its position or else at a place of theirs."""
    if request.time is None or data.clock is None:
        return people
    places = np.full(len(people), request.nearest_place)
    if request.near is None:
        for row, person in enumerate(people):
            places[row] = person.places[0] if len(person.places) else NO_ROW
    days = data.clock.at(request.time, places).tolist()
    return [replace(person, when=day) for person, day in zip(people, days, strict=True)]


def _lists(model: GuideModel, people: Sequence[Person], request: Request) -> list[Ranking]:
    """Rank each person's k best places, or a varied k out of more."""
    if not people:
        return []
    if not request.diversity:
        return steered(model, people, request, request.k)
    pools = steered(model, people, request, pool_size(request.k))
    vectors = model.recommender.vectors("place")
    return [varied(model.data, vectors, pool, request.k, request.diversity) for pool in pools]
