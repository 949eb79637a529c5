"""The Guide: a trained recommender, and its queries."""

from collections.abc import Generator, Iterator, Sequence
from contextvars import copy_context
from functools import cached_property
from html import escape
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from placelore import cluster, runtime
from placelore import query as q
from placelore.errors import InputError, ModelFileError
from placelore.guide import request as asking
from placelore.guide.blend import Blend
from placelore.guide.factors import Factors
from placelore.guide.log import Log, Person
from placelore.guide.methods import METHODS
from placelore.guide.reasons import reasons
from placelore.guide.regions import liked_regions
from placelore.guide.scorer import Scorer
from placelore.guide.variety import pool_size, varied
from placelore.outputs import PathLike
from placelore.query import Form, Param
from placelore.settings import checked
from placelore.spatial.sphere import haversine_km
from placelore.storage import Store

_DETAILS = ("name", "category", "lat", "lon")
_ROWS_A_BATCH = 500_000
_SEVERAL = 50  # People. For fewer, setting up a job's threads costs more than it saves.

Users = Annotated[Any, Param("Whom to recommend for.", Form.LIST, served=100, argument=True, metavar="[USER]...")]
AllUsers = Annotated[bool, Param("Recommend for everyone.", flags=("--all",), local=True)]
Visited = Annotated[Any, Param("The places that a newcomer has been to.", Form.LIST, metavar="ID,ID")]
Friends = Annotated[Any, Param("A newcomer's friends.", Form.LIST, metavar="ID,ID")]


class Guide:
    """Where people will want to go. Queries change nothing, and may run on several threads at once."""

    def __init__(self, store: Store) -> None:
        if store.kind != "guide":
            raise ModelFileError(
                f"{store.path or 'This'} is an atlas, and a guide is needed. `placelore fit` makes one."
            )
        if store.manifest.get("method") not in METHODS:
            raise ModelFileError(f"{store.path} was made by a method that this placelore lacks. Upgrade placelore.")
        self.store = store

    def __reduce__(self) -> tuple[type, tuple[Store]]:
        return type(self), (self.store,)

    @property
    def method(self) -> str:
        return self.store.manifest["method"]

    @cached_property
    def log(self) -> Log:
        return Log(self.store)

    @cached_property
    def scorer(self) -> Scorer:
        if self.method == "default":
            return Blend(self.log)
        return Factors(self.log, self.method, self.store.manifest["settings"])

    @property
    def users(self) -> list[str]:
        """The ids of everyone in the visits or the friendships."""
        return self.log.user_ids.tolist()

    @property
    def places(self) -> pd.DataFrame:
        """``place_id, name, category, lat, lon, visitors``."""
        return self.log.places.assign(visitors=self.log.visitors)

    def recommend(
        self,
        user: Users = None,
        k: q.Count = 10,
        *,
        all_users: AllUsers = False,
        visited: Visited = None,
        friends: Friends = None,
        near: Annotated[tuple[float, float] | None, Param("Only places round here.", Form.POSITION)] = None,
        within_km: Annotated[float | None, Param("Default: 1, or more until 100 places qualify.")] = None,
        category: Annotated[Any, Param("Only places of this category.", Form.LIST, served=100)] = None,
        exclude: Annotated[Any, Param("Places never to recommend.", Form.LIST, metavar="ID,ID")] = None,
        revisits: Annotated[bool, Param("Allow places that the person has been to.")] = False,
        homes: Annotated[bool, Param("Allow private homes.")] = False,
        unvisited: Annotated[bool, Param("Only places that nobody has been to yet.")] = False,
        diversity: Annotated[
            float, Param("From 0, the model's order, to 1, the most varied list.", low=0, high=1)
        ] = 0.0,
        explain: Annotated[bool, Param("Give reasons.")] = False,
    ) -> pd.DataFrame:
        """The k best places: ``user_id, rank, place_id, score, name, category, lat, lon``.

        Filters apply before the cut, so k places come back whenever k qualify.

        Args:
            user: An id or several. Leave it out for a newcomer.
            all_users: Recommend for everyone. :meth:`batches` does so in bounded memory.
            visited: The places that a newcomer has been to, or a known user's further ones.
            friends: A newcomer's friends, or a known user's further ones.
            near: Only places round this (lat, lon). Adds ``distance_km``. It is enough to describe a newcomer.
            within_km: The radius. By default it is 1 km, or more until it holds 100 places that qualify.
            category: Only places of this category, or of any of several.
            exclude: Ids of places never to recommend.
            revisits: Allow places that the person has been to.
            homes: Allow private homes.
            unvisited: Only places that nobody in the log has been to, such as new ones.
            diversity: From 0, the model's order, to 1, as unlike each other as the good places can be.
            explain: Add ``reason``.
        """
        frames = list(
            self.batches(
                user,
                k,
                all_users=all_users,
                visited=visited,
                friends=friends,
                near=near,
                within_km=within_km,
                category=category,
                exclude=exclude,
                revisits=revisits,
                homes=homes,
                unvisited=unvisited,
                diversity=diversity,
                explain=explain,
            )
        )
        return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)

    def batches(
        self,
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
        names, wanted = asking.as_ids(user), asking.request(self.log, k, **filters)
        newcomer = visited is not None or friends is not None
        if all_users and (names or newcomer):
            raise InputError("--all recommends for everyone. Leave out the users, --visited and --friends.")
        if not all_users and (user is None or newcomer):
            name, person = asking.described(self.log, names, visited, friends, wanted.near is not None)
            return iter([self._answer([name], [person], wanted)])
        rows = np.arange(self.log.n_users) if all_users else asking.user_rows(self.log, list(dict.fromkeys(names)))
        if len(rows) < _SEVERAL and dask is None:
            return iter([_answer_rows((self, wanted), rows)])
        return _apart(self._spread(rows, wanted, dask, threads, quiet))

    def _spread(
        self, rows: np.ndarray, wanted: asking.Request, dask: str | None, threads: int | None, quiet: bool
    ) -> Generator[pd.DataFrame]:
        size = max(1, min(self.scorer.batch, _ROWS_A_BATCH // wanted.k))
        chunks = [rows[first : first + size] for first in range(0, max(len(rows), 1), size)]
        with (
            runtime.job(threads, quiet),
            cluster.connect(dask) as spread,
            runtime.progress("Ranking", len(rows)) as advance,
        ):
            for chunk, frame in zip(chunks, spread(_answer_rows, chunks, (self, wanted)), strict=True):
                advance(len(chunk))
                yield frame

    def _answer(self, names: Sequence[str], people: Sequence[Person], wanted: asking.Request) -> pd.DataFrame:
        count = pool_size(wanted.k) if wanted.diversity else wanted.k
        lists = self.scorer.best(people, wanted.allowed, count, wanted.revisits) if people else []
        if wanted.diversity:
            lists = [varied(self.log, self.scorer.vectors("place"), one, wanted.k, wanted.diversity) for one in lists]
        lengths = np.array([len(places) for places, _ in lists], np.int64)
        places = np.concatenate([np.zeros(0, np.int64), *(places for places, _ in lists)])
        columns = {
            "user_id": pd.array(names, dtype="str").take(np.arange(len(lists)).repeat(lengths)),
            "rank": np.arange(1, len(places) + 1) - (lengths.cumsum() - lengths).repeat(lengths),
            "place_id": self._columns["place_id"].take(places),
            "score": np.concatenate([np.zeros(0), *(scores for _, scores in lists)]),
            **{name: self._columns[name].take(places) for name in _DETAILS},
        }
        if wanted.near is not None:
            columns["distance_km"] = haversine_km(*wanted.near, columns["lat"], columns["lon"])
        if wanted.explain:
            sentences = []
            for person, (own, _) in zip(people, lists, strict=True):
                sentences += reasons(self.log, person, own, self.scorer.influences(person, wanted.allowed, own))
            columns["reason"] = pd.array(sentences, dtype="str")
        return pd.DataFrame(columns, copy=False)

    @cached_property
    def _columns(self) -> dict[str, Any]:
        return {
            name: cells.to_numpy() if name in ("lat", "lon") else cells.array for name, cells in self.log.places.items()
        }

    def recommend_regions(
        self,
        user: Users = None,
        k: q.Count = 10,
        *,
        visited: Visited = None,
        friends: Friends = None,
        layer: Annotated[str | None, Param("With --regions: only this layer.")] = None,
        elsewhere: Annotated[bool, Param("With --regions: only where the person has not been.")] = False,
    ) -> pd.DataFrame:
        """The regions of the guide's atlas that a person would like: ``user_id, rank, id, score, name, layer, ...``.

        ``visited`` counts the person's places in the region. ``elsewhere`` keeps only regions where it is zero.
        """
        names, k = asking.as_ids(user), checked("k", k, 1, 2**62, whole=True)
        if names and visited is None and friends is None:
            people = list(zip(names, map(self.log.person, asking.user_rows(self.log, names)), strict=True))
        else:
            people = [asking.described(self.log, names, visited, friends, located=False)]
        frames = []
        for name, person in people:
            table = liked_regions(self.log, self.scorer, person, layer, elsewhere).head(k)
            table.insert(0, "rank", np.arange(1, len(table) + 1))
            table.insert(0, "user_id", name)
            frames.append(table)
        return pd.concat(frames, ignore_index=True)

    def add_places(self, places: Any, *, columns: dict[str, str] | None = None, crs: str | None = None) -> Self:
        """A guide that also knows these places (a file or a frame), without training again. This one is unchanged."""
        from placelore.guide.training.openings import with_places

        return type(self)(with_places(self.store, places, columns, crs))

    def history(self, user: Annotated[Any, Param("Whose places.", Form.ID)]) -> pd.DataFrame:
        """A user's places, most visited first: ``place_id, name, lat, lon, count, category``. This is personal data."""
        person = self.log.person(int(asking.user_rows(self.log, asking.as_ids([user]))[0]))
        table = self.log.places.iloc[person.places].assign(count=person.counts.astype(float))
        table = table.sort_values("count", ascending=False, kind="stable", ignore_index=True)
        return table[["place_id", "name", "lat", "lon", "count", "category"]]

    def vectors(self, kind: str = "place") -> pd.DataFrame:
        """The factors of each "place" or "user", indexed by id. Those of a user and a place meet in a dot product."""
        if kind not in ("place", "user"):
            raise InputError(f"A guide has vectors of the kinds place and user, not {kind!r}.")
        ids, values = self.log.user_ids if kind == "user" else self.log.place_ids, self.scorer.vectors(kind)
        index = pd.Index(ids, dtype="str", name="id")
        return pd.DataFrame(values, index, [f"v{column}" for column in range(values.shape[1])], copy=True)

    def info(self) -> pd.DataFrame:
        """What the guide holds and how it was made: ``property, value``."""
        log, manifest = self.log, self.store.manifest
        facts = {
            "kind": "guide",
            "method": self.method,
            "users": log.n_users,
            "places": log.n_places,
            "places with visits": np.count_nonzero(log.visitors),
            "places with coordinates": log.located.sum(),
            "private homes": log.homes.sum(),
            "categories": len(log.category_names),
            "user-place pairs": len(log.visits.values),
            "friendships": len(log.friends.values) // 2,
            "times": "no" if log.ages is None else "yes",
            "regions": len(self.store["regions"]) if "regions" in self.store else 0,
            "seed": manifest["seed"],
            **manifest["settings"],
            **manifest.get("tuning", {}),
        }
        rows = [(name, str(value)) for name, value in facts.items()]
        for entry in manifest["inputs"]:
            source = f"{entry['table']}, {entry['source'] or 'all together'}"
            rows.append((source, f"{entry['read']:,} rows read, {entry['used']:,} used"))
        return pd.DataFrame(rows, columns=["property", "value"])

    def save(self, path: PathLike) -> None:
        """Write the guide to one file. It holds everyone's visits and friendships, which are personal data."""
        self.store.save(path)

    def __repr__(self) -> str:
        return f"<Guide ({self.method}): {self.log.n_users:,} users, {self.log.n_places:,} places>"

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(repr(self)[1:-1])}</b></p>{self.info().to_html(index=False, header=False, border=0)}"


def _apart(frames: Generator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Run a generator in a context of its own, so that its job does not become the caller's between two batches."""
    context = copy_context()
    try:
        while (frame := context.run(next, frames, None)) is not None:
            yield frame
    finally:
        context.run(frames.close)


def _answer_rows(shared: tuple[Guide, asking.Request], rows: np.ndarray) -> pd.DataFrame:
    guide, wanted = shared
    return guide._answer(guide.log.user_ids[rows].tolist(), [guide.log.person(row) for row in rows.tolist()], wanted)
