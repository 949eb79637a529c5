"""``embed``, and the Atlas with the methods that reach beyond its own arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import pandas as pd

from placelore import outputs, runtime
from placelore.atlas import model
from placelore.atlas.periods import parse as parse_periods
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source


class Atlas(model.Atlas):
    """Regions, places and words in one space. Made by :func:`embed` or :func:`placelore.load`.

    Methods that read a table take the reading options of :func:`embed`: ``columns``, ``region_id``, ``timezone``,
    ``date_order`` and ``crs``.
    """

    def infer(self, regions: Source, *, quiet: bool = False, **options: Any) -> Self:
        """A new atlas that has these polygons too, without training. The other regions stay as they are."""
        from placelore.atlas.inference import infer
        from placelore.inputs.tables.regions import read_regions

        reading = ReadOptions(**options)
        with runtime.job(None, quiet):
            store = infer(self.store, read_regions(regions, reading))
            empty = int((store["region_counts"]["evidence"][len(self.store["regions"]) :] == 0).sum())
            if empty:
                reading.note("regions", f"{empty:,} hold no places or texts")
            runtime.say(describe(reading.summary()))
        return type(self)(store.replace(inputs=[*store.manifest["inputs"], *reading.summary()]))

    def update(
        self, regions: Source | None = None, places: Source | None = None, texts: Source | None = None, *,
        edges: Source | None = None, visits: Source | None = None, seed: int | None = None, threads: int | None = None,
        quiet: bool = False, dask: str | None = None, **options: Any,
    ) -> Self:  # fmt: skip
        """A new atlas with more data, trained on from this one. Its ``changes()`` are the regions that moved most."""
        from placelore.atlas import training

        with runtime.job(threads, quiet):
            inputs = training.Inputs(regions, places, texts, edges, visits)
            return type(self)(training.update(self.store, inputs, ReadOptions(**options), seed, dask))

    def annotate(
        self, points: Source, *, radius_m: float = 400, layer: str | None = None, categories: model.Categories = None,
        period: str | None = None, quiet: bool = False, **options: Any,
    ) -> pd.DataFrame:  # fmt: skip
        """Your table, row for row, with each point's region and the category scores of its surroundings."""
        from placelore.atlas.annotate import annotate

        with runtime.job(None, quiet):
            return annotate(
                self.view(period), points, ReadOptions(**options), radius_m, layer, model.own_lexicon(categories)
            )

    def sites(
        self, category: str, k: int = 10, *, candidates: Source | None = None, own: Source | None = None,
        success: Source | None = None, column: str | None = None, radius_m: float = 400, period: str | None = None,
        quiet: bool = False, **options: Any,
    ) -> pd.DataFrame:  # fmt: skip
        """Where to open a place of this category: cells, or your ``candidates``.

        ``success`` is a table whose ``column`` says how well such places do, by place id or position. ``own`` is a
        table of your shops.
        """
        from placelore.atlas.sites import Brief, sites

        with runtime.job(None, quiet):
            return sites(
                self.view(period),
                Brief(category, candidates, own, success, column, radius_m),
                k,
                ReadOptions(**options),
            )

    def predict(
        self,
        targets: Source,
        column: str,
        *,
        covariates: Sequence[str] = (),
        layer: str | None = None,
        period: str | None = None,
        seed: int = 0,
        quiet: bool = False,
        **options: Any,
    ) -> pd.DataFrame:
        """Estimate a value for every region or point from those that have it, with an 80% interval.

        ``attrs["accuracy"]`` has the accuracy on spatial folds, beside that of three simple baselines.
        """
        from placelore.atlas.prediction import predict

        with runtime.job(None, quiet):
            return predict(self.view(period), targets, column, list(covariates), layer, seed, ReadOptions(**options))

    def clusters(
        self, k: int | None = None, *, layer: str | None = None, period: str | None = None, seed: int = 0
    ) -> pd.DataFrame:
        """Types of area: each region's cluster, named by its telling words."""
        from placelore.atlas.clusters import clusters

        with runtime.job():
            return clusters(self.view(period), k, layer, seed)

    def map(self, path: outputs.PathLike | None = None, **options: Any) -> Any:
        """The map page, which a notebook shows. With ``path`` it is written too."""
        from placelore.web.pages import atlas_page

        page = atlas_page(self, **options)
        if path is not None:
            page.save(outputs.check_target(path, [self.store.path] if self.store.path else []))
        return page


def embed(
    regions: Source | None = None,
    places: Source | None = None,
    texts: Source | None = None,
    *,
    method: str = "default",
    dim: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    quiet: bool = False,
    grid: str | None = None,
    periods: str | Sequence[str] | Mapping[str, str] | None = None,
    edges: Source | None = None,
    visits: Source | None = None,
    word_vectors: outputs.PathLike | None = None,
    dask: str | None = None,
    columns: Mapping[str, str] | None = None,
    region_id: str | Sequence[str] = (),
    timezone: str | None = None,
    date_order: str | None = None,
    crs: str | None = None,
    **settings: Any,
) -> Atlas:
    """Learn an atlas from places, texts or both. Each input is a path, a list of paths or a (Geo)DataFrame.

    Without ``regions`` it lays an H3 grid. ``columns`` names roles, as in ``{"places.category": "fsq_label"}``. Any
    other keyword is a hyper-parameter of the method. The same seed gives the same atlas on any number of threads.
    """
    from placelore.atlas import training

    reading = ReadOptions(columns or {}, region_id, timezone, date_order, crs)
    recipe = training.Recipe(
        method, settings if dim is None else {**settings, "dim": dim}, seed, parse_periods(periods)
    )
    with runtime.job(threads, quiet):
        inputs = training.Inputs(regions, places, texts, edges, visits)
        return Atlas(
            training.embed(inputs, reading, recipe, grid, None if word_vectors is None else str(word_vectors), dask)
        )
