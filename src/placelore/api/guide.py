"""``fit`` and ``evaluate_guide``, and the Guide as users meet it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from placelore import runtime
from placelore.guide import model
from placelore.guide.methods import settings_for
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source, paths
from placelore.outputs import PathLike, check_target
from placelore.settings import checked

if TYPE_CHECKING:
    from placelore.experiments.report import Report


class Guide(model.Guide):
    """Where people will want to go. Made by :func:`fit`, and opened by ``placelore.load``."""

    def map(self, user: Any, k: int = 10, **filters: Any) -> Any:
        """A page that shows a user's places and recommendations. It takes the filters of :meth:`recommend`."""
        from placelore.web.pages import guide_page

        return guide_page(self, user, k=k, **filters)

    def export(self, path: PathLike, kind: str = "place") -> None:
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
    visits: Source, places: Source | None = None, friends: Source | None = None, atlas: Any = None, *,
    method: str = "default", dim: int | None = None, seed: int = 0, threads: int | None = None, quiet: bool = False,
    columns: Mapping[str, str] | None = None, timezone: str | None = None, date_order: str | None = None,
    crs: str | None = None, **settings: Any,
) -> Guide:  # fmt: skip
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
    visits: Source, places: Source | None = None, friends: Source | None = None, atlas: Any = None, *,
    test: Source | None = None, split: str | None = None, methods: Sequence[str] | str | None = None, k: int = 10,
    full: bool = False, output: PathLike | None = None, dim: int | None = None, seed: int = 0,
    threads: int | None = None, quiet: bool = False, dask: str | None = None, columns: Mapping[str, str] | None = None,
    timezone: str | None = None, date_order: str | None = None, crs: str | None = None,
) -> "Report":  # fmt: skip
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
