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
from placelore.guide.data.ragged import run_starts
from placelore.guide.methods.base import Ranking
from placelore.guide.model import GuideModel
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.people import Who, asker, check_users, person_of
from placelore.guide.queries.reasons import reasons
from placelore.guide.queries.request import Request, checked_request
from placelore.guide.queries.steering import steered
from placelore.spatial.sphere import haversine_km
from placelore.text import TEXT

_MOST_ROWS_A_BATCH = 500_000
_FEWEST_USERS_FOR_A_JOB = 50  # For fewer, setting up a job's threads costs more than it saves.
_BEEN_THERE = (
    "A place that the query names is left out, as the person has been. --revisits allows it."
)
_RATED_LOW = "A place that the query names is left out, as the person rated it low."


def recommend(
    model: GuideModel, who: Who, k: int, filters: Filters, *, all_users: bool = False
) -> pd.DataFrame:
    """List each person's k best places. ``Guide.recommend`` describes the parameters."""
    tables = list(batches(model, who, k, filters, all_users=all_users))
    if len(tables) == 1:
        return tables[0]
    notes = [note for part in tables for note in part.attrs["notes"]]
    table = pd.concat(tables, ignore_index=True)
    table.attrs = {"notes": list(dict.fromkeys(notes))}
    return table


def batches(
    model: GuideModel,
    who: Who,
    k: int,
    filters: Filters,
    *,
    all_users: bool = False,
    dask: str | None = None,
    threads: int | None = None,
    quiet: bool = True,
) -> Iterator[pd.DataFrame]:
    """Give the table of :func:`recommend`, some hundreds of users at a time.

    A bad query is refused at once, and not only when the first batch is taken.
    """
    data = model.data
    ids = listed_ids(who.user, data.user_rows)
    request = checked_request(model, k, filters)
    if (all_users or len(ids) > 1) and len(request.disliked):
        raise InputError("--disliked describes one person. Name one user or none.")

    if all_users:
        if ids or who.is_described:
            raise InputError(
                "--all recommends for everyone. Leave out the users, --visited, --recent and "
                "--friends."
            )
        ids = data.user_ids.tolist()
    elif who.user is None or who.is_described:
        table = _answer_described(model, replace(who, user=ids), filters, request)
        return iter([table])
    else:
        ids = list(dict.fromkeys(ids))
        check_users(data, ids, request.notes, are_described=filters.has_wishes)

    if len(ids) < _FEWEST_USERS_FOR_A_JOB and dask is None:
        table = _answer_users((model, request), ids)
        return iter([table])
    return _in_own_context(_answer_in_batches(model, ids, request, dask, threads, quiet))


def table_of_lists(
    data: Interactions, names: Sequence[str], lists: Sequence[Ranking], offset: int = 0
) -> pd.DataFrame:
    """Make one table of some people's lists, given the name to show for each person.

    The columns are ``user_id, rank, place_id, score, name, category, lat, lon``. The ranks start
    after ``offset``.
    """
    place_lists = [places for places, _ in lists]
    score_lists = [scores for _, scores in lists]
    # The empty arrays settle the types, also where there are no lists.
    places = np.concatenate([np.zeros(0, np.int64), *place_lists])
    scores = np.concatenate([np.zeros(0), *score_lists])

    lengths = np.array([len(listed) for listed in place_lists], np.int64)
    starts = lengths.cumsum() - lengths
    ranks = np.arange(offset + 1, offset + len(places) + 1) - starts.repeat(lengths)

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
    model: GuideModel, who: Who, filters: Filters, request: Request
) -> pd.DataFrame:
    """Answer for a newcomer, or for one user with further visits and friends."""
    asking = asker(model.data, who, request.notes, filters.has_wishes)
    if not request.revisits:
        # A method leaves out a person's places, but some claimed ones were not made theirs.
        allowed = request.allowed.copy()
        allowed[np.setdiff1d(asking.claimed, asking.person.places)] = False
        request = replace(request, allowed=allowed)
    return _answer(model, [asking.name], [asking.person], request)


def _answer_in_batches(
    model: GuideModel,
    users: list[str],
    request: Request,
    dask: str | None,
    threads: int | None,
    quiet: bool,
) -> Generator[pd.DataFrame]:
    """Answer for many users, on a job's threads or on Dask. Even no users give one table."""
    size = min(model.recommender.batch, _MOST_ROWS_A_BATCH // request.length)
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


def _answer_users(shared: tuple[GuideModel, Request], ids: list[str]) -> pd.DataFrame:
    """Answer for the users of these ids. ``shared`` is what every batch needs."""
    model, request = shared
    people = [person_of(model.data, user_id) for user_id in ids]
    return _answer(model, ids, people, request)


def _answer(
    model: GuideModel, names: Sequence[str], people: Sequence[Person], request: Request
) -> pd.DataFrame:
    """Make the table of these people's lists, with the columns and notes that the query adds."""
    people = _at_the_time(model.data, people, request)
    if request.everything:
        people = [replace(person, everything=True) for person in people]
    lists = steered(model, people, request) if people else []
    if request.offset:
        page = slice(request.offset, None)
        lists = [(places[page], scores[page]) for places, scores in lists]

    table = table_of_lists(model.data, names, lists, request.offset)
    if request.near is not None:
        lat, lon = request.near
        table["distance_km"] = haversine_km(lat, lon, table["lat"], table["lon"])
    if request.explain:
        sentences = []
        for person, (places, _) in zip(people, lists, strict=True):
            sentences += _reasons(model, person, places, request)
        table["reason"] = pd.array(sentences, dtype=TEXT)
    table.attrs["notes"] = request.notes + _notes_on_own_places(model.data, people, request)
    return table


def _reasons(model: GuideModel, person: Person, places: np.ndarray, request: Request) -> list[str]:
    """Explain a list one tier at a time, as its places were ranked among those of their tier."""
    if not len(places):
        return []
    parts = [places]
    if request.tiers is not None:
        parts = np.split(places, run_starts(request.tiers[places])[1:])
    sentences = []
    for part in parts:
        influences = model.recommender.influences(person, request.allowed_with(part[0]), part)
        sentences += reasons(model.data, person, part, influences, request.matches)
    return sentences


def _notes_on_own_places(
    data: Interactions, people: Sequence[Person], request: Request
) -> list[str]:
    """Say if anyone's own visits or ratings keep a place that the query names from their list."""
    if not len(request.named):
        return []
    is_named = np.zeros(data.n_places, bool)
    is_named[request.named] = True
    notes = []
    has_been = any(is_named[person.places].any() for person in people)
    is_claimed = not request.allowed[request.named].all()
    if (has_been or is_claimed) and not request.revisits:
        notes.append(_BEEN_THERE)
    users = [person.user for person in people if not person.is_newcomer]
    if any(is_named[data.disliked[user]].any() for user in users):
        notes.append(_RATED_LOW)
    return notes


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
