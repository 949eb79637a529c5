"""``fit`` and ``evaluate_guide``, and the Guide as users meet it."""

import os
import shutil
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, Self

import pandas as pd

from placelore import outputs, runtime, storage
from placelore import query as q
from placelore.errors import InputError
from placelore.guide import registry
from placelore.guide.data.atlas_features import WordVectors
from placelore.guide.methods.base import Run
from placelore.guide.model import GuideModel
from placelore.guide.queries import contents, recommend, regions, similar
from placelore.guide.queries.next import next_visit
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source, paths
from placelore.outputs import PathLike, check_target
from placelore.query import Form, Param, query, table
from placelore.settings import checked

if TYPE_CHECKING:
    from placelore.experiments.report import Report

Visits = Annotated[Source, table("user_id, place_id; optionally count, time and rating.")]
Places = Annotated[Source | None, table("place_id; optionally lat, lon, name, category and more.")]
Friends = Annotated[Source | None, table("user_id, friend_id.")]
AtlasOf = Annotated[Any, Param("An atlas of the same places.", metavar="ATLAS")]


class Guide:
    """Where people will want to go. Made by :func:`fit`, and opened by ``placelore.load``.

    Queries change nothing, and may run on several threads at once.
    """

    kind = "guide"

    def __init__(self, model: GuideModel, path: Path | None = None) -> None:
        self.model, self.path = model, path

    @classmethod
    def opened(cls, archive: storage.Archive) -> Self:
        """The guide in a file of any format version."""
        if archive.version > 1:
            return cls(storage.load(archive), archive.path)
        from placelore.guide.migration import from_format_1

        return cls(from_format_1(archive), archive.path)

    info = query(contents.info, methods=())
    history = query(contents.history, command=False, paged=True)
    vectors = query(contents.vectors, command=False, methods=())
    batches = query(recommend.batches, command=False, methods=())
    recommend_regions = query(regions.recommend_regions, command=False)
    recommend = query(recommend.recommend)
    next = query(next_visit)
    similar = query(similar.similar, path="/recommend/similar")

    @property
    def method(self) -> str:
        return self.model.recommender.name

    @property
    def users(self) -> list[str]:
        """The ids of everyone in the visits or the friendships."""
        return self.model.data.user_ids.tolist()

    @property
    def places(self) -> pd.DataFrame:
        """``place_id, name, category, lat, lon, visitors``."""
        return self.model.data.places.table.assign(visitors=self.model.data.visitors)

    def update(
        self,
        visits: Annotated[Source | None, table("More visits.")] = None,
        places: Places = None,
        friends: Friends = None,
        *,
        forget: Annotated[
            Any, Param("Users to take out of a guide.", Form.LIST, metavar="USER,USER")
        ] = None,
        remove: Annotated[Any, Param("Places to take out.", Form.LIST, metavar="ID,ID")] = None,
        threads: q.Threads = None,
        quiet: q.Quiet = False,
        columns: q.Columns = None,
        timezone: q.Timezone = None,
        date_order: q.DateOrder = None,
        crs: q.Crs = None,
        rating_scale: q.RatingScale = None,
    ) -> Self:
        """A new guide with more visits, places and friends, and without some users and places. It needs no old file."""
        from placelore.guide.update import updated

        reading = ReadOptions(
            columns or {},
            timezone=timezone,
            date_order=date_order,
            crs=crs,
            rating_scale=rating_scale,
        )
        with runtime.job(threads, quiet):
            guide = type(self)(
                updated(self.model, visits, places, friends, forget, remove, reading)
            )
            runtime.say("\n".join(filter(None, [describe(reading.summary()), repr(guide)[1:-1]])))
        return guide

    def add_places(
        self, places: Source, *, columns: dict[str, str] | None = None, crs: str | None = None
    ) -> Self:
        """A guide that also knows these places (a file or a frame), without training again. This one is unchanged."""
        from placelore.guide.update import with_places

        with runtime.job():
            return type(self)(with_places(self.model, places, ReadOptions(columns or {}, crs=crs)))

    def save(self, path: PathLike) -> None:
        """Write the guide to one file, which only its owner can read: it holds everyone's visits and friendships."""
        storage.save(self.model, self.kind, path, private=True)

    def map(self, user: Any, k: int = 10, **filters: Any) -> Any:
        """A page that shows a user's places and recommendations. It takes the filters of :meth:`recommend`."""
        from placelore.web.pages import guide_page

        return guide_page(self, user, k=k, **filters)

    def export(
        self, path: PathLike, kind: Annotated[str, Param("place or user.")] = "place"
    ) -> None:
        """Write :meth:`vectors` in the format that the file's name ends with.

        Only its owner can read the file: the vector of a place with one visitor is in effect that person's.
        """
        from placelore.atlas.export import SUFFIXES, write_vectors

        check_target(path, [self.path] if self.path else [], SUFFIXES)
        places, vectors = self.model.data.places, self.vectors(kind)
        points = outputs.points(places.table) if kind == "place" and places.located.any() else None
        with TemporaryDirectory() as folder, outputs.replacing(path, private=True) as draft:
            write_vectors(vectors, written := Path(folder, Path(path).name), points)
            with written.open("rb") as source, draft.open("wb") as target:
                shutil.copyfileobj(source, target)

    def _shapes(self, table: pd.DataFrame) -> Any:
        return outputs.points(table)

    def __repr__(self) -> str:
        return f"<Guide ({self.method}): {self.model.data.n_users:,} users, {self.model.data.n_places:,} places>"

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(repr(self)[1:-1])}</b></p>{self.info().to_html(index=False, header=False, border=0)}"


def _atlas(atlas: Any) -> Any:
    """An atlas, from itself or from the path of its file."""
    from placelore.api import load

    opened = load(atlas) if isinstance(atlas, str | os.PathLike) else atlas
    if opened is not None and not hasattr(opened, "memberships"):
        raise InputError(f"atlas takes an Atlas or the path of one, not a {type(opened).__name__}.")
    return opened


def _seed(seed: int) -> int:
    return checked("seed", seed, 0, 2**53, whole=True)


def fit(
    visits: Visits,
    places: Places = None,
    friends: Friends = None,
    atlas: AtlasOf = None,
    *,
    method: Annotated[str, Param(f"One of {', '.join(registry.METHODS)}.")] = "default",
    dim: q.Dim = None,
    seed: q.Seed = 0,
    threads: q.Threads = None,
    quiet: q.Quiet = False,
    columns: q.Columns = None,
    timezone: q.Timezone = None,
    date_order: q.DateOrder = None,
    crs: q.Crs = None,
    rating_scale: q.RatingScale = None,
    **settings: q.Settings,
) -> Guide:
    """Learn where people will want to go.

    Args:
        visits: ``user_id, place_id`` and, if known, ``count`` and ``time``: a path, a DataFrame or a list of those.
        places: ``place_id`` and any of ``lat, lon, name, category``.
        friends: ``user_id, friend_id``. A tie counts both ways.
        atlas: An Atlas or its path. It adds its places' vectors, and lets the guide recommend regions.
        method: default, geo-srank, srank, bpr, popular, wrmf, geomf, rank-geofm or irenmf.
        dim: The length of the factors.
        seed: The same seed gives the same guide, on any number of threads.
        columns: The columns of roles that are not recognised, such as ``{"visits.user_id": "customer"}``.
        **settings: The method's hyper-parameters.
    """
    (recommender, chosen), seed = registry.chosen(method, {"dim": dim, **settings}), _seed(seed)
    reading = ReadOptions(
        columns or {}, timezone=timezone, date_order=date_order, crs=crs, rating_scale=rating_scale
    )
    from placelore.guide.data.ingest import read_data

    with runtime.job(threads, quiet):
        atlas = _atlas(atlas)
        data, areas = read_data(visits, places, friends, atlas, reading)
        streets = None if atlas is None else atlas.model.corpus.streets
        words = None if atlas is None else WordVectors.of(atlas)
        model = GuideModel(
            recommender.fit(data, chosen, Run(seed)), areas, seed, reading.summary(), streets, words
        )
        runtime.say(describe(model.inputs))
    return Guide(model)


def evaluate_guide(
    visits: Visits,
    places: Places = None,
    friends: Friends = None,
    atlas: AtlasOf = None,
    *,
    test: Annotated[Source | None, table("The visits to find. Default: a split.")] = None,
    split: Annotated[
        str | None, Param("Default: time, if there are times.", metavar="random|time|date|next")
    ] = None,
    methods: Annotated[
        Sequence[str] | str | None, Param("Default: six of them; with --full, all.", metavar="M,M")
    ] = None,
    lists: Annotated[
        Mapping[str, Source] | None,
        Param("Your own lists, to score beside ours.", Form.PAIRS, metavar="NAME=FILE"),
    ] = None,
    everything: Annotated[bool, Param("Test on stations, offices and the like too.")] = False,
    k: q.Count = 10,
    full: Annotated[bool, Param("Add sweeps, convergence, an ablation and five splits.")] = False,
    output: PathLike | None = None,
    dim: q.Dim = None,
    seed: q.Seed = 0,
    threads: q.Threads = None,
    quiet: q.Quiet = False,
    dask: q.Dask = None,
    columns: q.Columns = None,
    timezone: q.Timezone = None,
    date_order: q.DateOrder = None,
    crs: q.Crs = None,
    rating_scale: q.RatingScale = None,
) -> "Report":
    """Compare methods on visits that they did not see. The inputs are those of :func:`fit`.

    Args:
        test: The visits to find. Without it, a fifth of each user's places is held out.
        split: "time" holds out the latest, and is the default where there are times; "random"; "date", or a
            date, one cut for everyone; "next" tests ``Guide.next``.
        lists: Tables of ``user_id, place_id`` and ``rank`` or ``score``, by name.
        methods: By default popular, wrmf, geomf, bpr, geo-srank and default; with ``full``, all.
        full: Add the sweeps of training share and dimension, convergence, an ablation, and five splits.
        output: A folder for the CSV files and ``report.html``.
        dask: "local" or a scheduler's address, to spread the fits.

    Returns:
        A report: ``.summary`` is the headline table, and ``.tables`` holds them all.
    """
    from placelore.experiments import report
    from placelore.experiments.guide.study import Plan, study
    from placelore.guide.data.ingest import read_data
    from placelore.inputs.tables.lists import read_lists
    from placelore.inputs.tables.visits import read_visits

    lists = dict(lists or {})
    plan = Plan.of(
        methods, split, test is not None, k, full, dim, _seed(seed), everything, list(lists)
    )
    reading = ReadOptions(
        columns or {}, timezone=timezone, date_order=date_order, crs=crs, rating_scale=rating_scale
    )
    runtime.optional("matplotlib", "plots") if output is None else report.prepare(output)
    with runtime.job(threads, quiet):
        data = read_data(visits, places, friends, _atlas(atlas), reading)[0]
        testing = ReadOptions(
            columns or {}, timezone=timezone, date_order=date_order, rating_scale=rating_scale
        )
        theirs = {name: read_lists(source, reading) for name, source in lists.items()}
        result = study(
            data, None if test is None else read_visits(test, testing), theirs, plan, dask, testing
        )
        runtime.say(
            describe(reading.summary() + [entry | {"table": "test"} for entry in testing.summary()])
        )
        if output is not None:
            runtime.say(
                f"Wrote {result.write(output, paths(visits, places, friends, test, *lists.values()))}"
            )
    return result
