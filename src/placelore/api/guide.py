"""``fit`` and ``evaluate_guide``, and the Guide as users meet it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Self

import pandas as pd

from placelore import outputs, runtime
from placelore import query as q
from placelore.guide import model as model_module
from placelore.guide.methods import METHODS, settings_for
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source, paths
from placelore.outputs import PathLike, check_target
from placelore.query import Param, query, table
from placelore.settings import checked

if TYPE_CHECKING:
    from placelore.experiments.report import Report

Visits = Annotated[Source, table("user_id, place_id; optionally count and time.")]
Places = Annotated[Source | None, table("place_id; optionally lat, lon, name and category.")]
Friends = Annotated[Source | None, table("user_id, friend_id.")]
AtlasOf = Annotated[Any, Param("An atlas of the same places.", metavar="ATLAS")]


class Guide(model_module.Guide):
    """Where people will want to go. Made by :func:`fit`, and opened by ``placelore.load``."""

    @property
    def model(self) -> Self:
        return self

    def _shapes(self, table: pd.DataFrame) -> Any:
        return outputs.points(table)

    info = query(model_module.Guide.info, methods=())
    recommend = query(model_module.Guide.recommend)
    recommend_regions = query(model_module.Guide.recommend_regions, command=False)
    history = query(model_module.Guide.history, command=False, paged=True)

    def map(self, user: Any, k: int = 10, **filters: Any) -> Any:
        """A page that shows a user's places and recommendations. It takes the filters of :meth:`recommend`."""
        from placelore.web.pages import guide_page

        return guide_page(self, user, k=k, **filters)

    def export(self, path: PathLike, kind: Annotated[str, Param("place or user.")] = "place") -> None:
        """Write :meth:`vectors` in the format that the file's name ends with."""
        import shapely

        from placelore.atlas.export import write_vectors

        check_target(path, [self.store.path] if self.store.path else [])
        located, points = self.log.located, None
        if kind == "place" and located.any():
            points = shapely.points(self.log.places[["lon", "lat"]].fillna(0))
            points[~located] = None
        write_vectors(self.vectors(kind), path, points)


def _seed(seed: int) -> int:
    return checked("seed", seed, 0, 2**53, whole=True)


def fit(
    visits: Visits,
    places: Places = None,
    friends: Friends = None,
    atlas: AtlasOf = None,
    *,
    method: Annotated[str, Param(f"One of {', '.join(METHODS)}.")] = "default",
    dim: q.Dim = None,
    seed: q.Seed = 0,
    threads: q.Threads = None,
    quiet: q.Quiet = False,
    columns: q.Columns = None,
    timezone: q.Timezone = None,
    date_order: q.DateOrder = None,
    crs: q.Crs = None,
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
    chosen, seed = settings_for(method, {"dim": dim, **settings}), _seed(seed)
    reading = ReadOptions(columns or {}, timezone=timezone, date_order=date_order, crs=crs)
    from placelore.guide.training import fitting

    with runtime.job(threads, quiet):
        data = fitting.read_data(visits, places, friends, atlas, reading)
        guide = Guide(fitting.train(data, method, chosen, seed, reading.summary()))
        if guide.store.manifest["tuning"].get("ranker epochs") == 0:
            runtime.say("The log is too small to tune the ranker on, so it weighs the evidence in a fixed way.")
        runtime.say(describe(reading.summary()))
    return guide


def evaluate_guide(
    visits: Visits,
    places: Places = None,
    friends: Friends = None,
    atlas: AtlasOf = None,
    *,
    test: Annotated[Source | None, table("The visits to find. Default: a split.")] = None,
    split: Annotated[str | None, Param("Default: time, if there are times.", metavar="random|time")] = None,
    methods: Annotated[
        Sequence[str] | str | None, Param("Default: five of them; with --full, all.", metavar="M,M")
    ] = None,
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
) -> "Report":
    """Compare methods on visits that they did not see. The inputs are those of :func:`fit`.

    Args:
        test: The visits to find. Without it, a fifth of each user's places is held out.
        split: "time" holds out the latest, and is the default where there are times; or "random".
        methods: By default popular, wrmf, bpr, geo-srank and default; with ``full``, all.
        full: Add the sweeps of training share and dimension, convergence, an ablation, and five splits.
        output: A folder for the CSV files and ``report.html``.
        dask: "local" or a scheduler's address, to spread the fits.

    Returns:
        A report: ``.summary`` is the headline table, and ``.tables`` holds them all.
    """
    from placelore.experiments import report
    from placelore.experiments.guide.study import Plan, study
    from placelore.guide.training import fitting
    from placelore.inputs.tables.visits import read_visits

    plan = Plan.of(methods, split, test is not None, k, full, dim, _seed(seed))
    reading = ReadOptions(columns or {}, timezone=timezone, date_order=date_order, crs=crs)
    runtime.optional("matplotlib", "plots") if output is None else report.prepare(output)
    with runtime.job(threads, quiet):
        data = fitting.read_data(visits, places, friends, atlas, reading)
        testing = ReadOptions(columns or {}, timezone=timezone, date_order=date_order)
        result = study(data, None if test is None else read_visits(test, testing), plan, dask, testing)
        runtime.say(describe(reading.summary() + [entry | {"table": "test"} for entry in testing.summary()]))
        if output is not None:
            runtime.say(f"Wrote {result.write(output, paths(visits, places, friends, test))}")
    return result
