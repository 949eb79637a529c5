"""``embed``, and the Atlas with the methods that reach beyond its own arrays."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import pandas as pd

from placelore import outputs, runtime
from placelore import query as q
from placelore.atlas import model as model_module
from placelore.atlas.parameters import Categories, Layer, Period, RadiusM
from placelore.atlas.periods import parse as parse_periods
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source
from placelore.query import Form, Param, query, table

Regions = Annotated[Source | None, table("Polygons; each file is a layer. Any input may be a folder or a quoted glob.")]
Places = Annotated[Source | None, table("Places, or an OpenStreetMap extract.")]
Texts = Annotated[Source | None, table("Texts, with coordinates or place ids.")]
Edges = Annotated[Source | None, table("Weighted edges, such as trips between regions.")]
Visits = Annotated[Source | None, table("People and the places that they visit.")]
Grid = Annotated[str | None, Param("Lay a grid. Default: one that suits, if there are no regions.", metavar="h3:N")]


class Atlas(model_module.Atlas):
    """Regions, places and words in one space. Made by :func:`embed` or :func:`placelore.load`.

    Methods that read a table take the reading options of :func:`embed`: ``columns``, ``region_id``, ``timezone``,
    ``date_order`` and ``crs``.
    """

    @property
    def model(self) -> Self:
        return self

    def _shapes(self, table: pd.DataFrame) -> Any:
        """The polygons of an answer's regions, or else the points of its places."""
        rows = pd.Index(self.view().regions["id"]).get_indexer(table["id"]) if "id" in table else None
        return outputs.points(table) if rows is None or (rows < 0).any() else self.view().city.geometries[rows]

    info = query(model_module.Atlas.info, methods=())
    similar = query(model_module.Atlas.similar)
    profile = query(model_module.Atlas.profile, paged=True)
    compare = query(model_module.Atlas.compare)
    search = query(model_module.Atlas.search)
    changes = query(model_module.Atlas.changes)

    def infer(
        self,
        regions: Annotated[Source, table("Polygons, circles or rectangles.")],
        *,
        quiet: q.Quiet = False,
        **options: q.ReadKeywords,
    ) -> Self:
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
        self,
        regions: Regions = None,
        places: Places = None,
        texts: Texts = None,
        *,
        edges: Edges = None,
        visits: Visits = None,
        seed: Annotated[int | None, Param("Default: the atlas's.")] = None,
        threads: q.Threads = None,
        quiet: q.Quiet = False,
        dask: q.Dask = None,
        **options: q.ReadKeywords,
    ) -> Self:
        """A new atlas with more data, trained on from this one. Its ``changes()`` are the regions that moved most."""
        from placelore.atlas import training

        with runtime.job(threads, quiet):
            inputs = training.Inputs(regions, places, texts, edges, visits)
            return type(self)(training.update(self.store, inputs, ReadOptions(**options), seed, dask))

    def annotate(
        self,
        points: Annotated[Source, table("Your table, with coordinates.", argument=True)],
        *,
        radius_m: RadiusM = 400,
        layer: Layer = None,
        categories: Categories = None,
        period: Period = None,
        quiet: q.Quiet = False,
        **options: q.ReadKeywords,
    ) -> pd.DataFrame:
        """Your table, row for row, with each point's region and the category scores of its surroundings."""
        from placelore.atlas.annotate import annotate

        with runtime.job(None, quiet):
            return annotate(
                self.view(period), points, ReadOptions(**options), radius_m, layer, model_module.own_lexicon(categories)
            )

    def sites(
        self,
        category: Annotated[str, Param('What to open, such as "coffee shop".')],
        k: q.Count = 10,
        *,
        candidates: Annotated[Source | None, table("Your candidate sites. Default: grid cells.")] = None,
        own: Annotated[Source | None, table("Your own shops.")] = None,
        success: Annotated[Source | None, table("How well such places do, by place id or position.")] = None,
        column: Annotated[str | None, Param("The measure of success, in --success or else in --own.")] = None,
        radius_m: RadiusM = 400,
        period: Period = None,
        quiet: q.Quiet = False,
        **options: q.ReadKeywords,
    ) -> pd.DataFrame:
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
        targets: Annotated[Source, table("Known values, by region id or position.")],
        column: Annotated[str, Param("The column to predict.")],
        *,
        covariates: Annotated[
            Sequence[str], Param("Other columns to predict from.", Form.LIST, served=50, metavar="C,C")
        ] = (),
        layer: Layer = None,
        period: Period = None,
        seed: q.Seed = 0,
        quiet: q.Quiet = False,
        **options: q.ReadKeywords,
    ) -> pd.DataFrame:
        """Estimate a value for every region or point from those that have it, with an 80% interval.

        ``attrs["accuracy"]`` has the accuracy on spatial folds, beside that of three simple baselines.
        """
        from placelore.atlas.prediction import predict

        with runtime.job(None, quiet):
            return predict(
                self.view(period), targets, column, q.listed(covariates), layer, seed, ReadOptions(**options)
            )

    def clusters(
        self,
        k: Annotated[int | None, Param("How many types. Default: up to 8.", flags=("-k",))] = None,
        *,
        layer: Layer = None,
        period: Period = None,
        seed: q.Seed = 0,
    ) -> pd.DataFrame:
        """Types of area: each region's cluster, named by its telling words."""
        from placelore.atlas.clusters import clusters

        with runtime.job():
            return clusters(self.view(period), k, layer, seed)

    annotate = query(annotate, methods=("POST",), slow=True)
    sites = query(sites, slow=True)
    predict = query(predict, methods=("POST",), slow=True)
    clusters = query(clusters, slow=True, paged=True)

    def map(self, path: outputs.PathLike | None = None, **options: Any) -> Any:
        """The map page, which a notebook shows. With ``path`` it is written too."""
        from placelore.web.pages import atlas_page

        page = atlas_page(self, **options)
        if path is not None:
            page.save(outputs.check_target(path, [self.store.path] if self.store.path else []))
        return page


def embed(
    regions: Regions = None,
    places: Places = None,
    texts: Texts = None,
    *,
    method: Annotated[
        str, Param("default, tne, tne-wcr, tne-nw, ge-poi, crossmap, bine, counts or tfidf.")
    ] = "default",
    dim: q.Dim = None,
    seed: q.Seed = 0,
    threads: q.Threads = None,
    quiet: q.Quiet = False,
    grid: Grid = None,
    periods: Annotated[
        str | Sequence[str] | Mapping[str, str] | None,
        Param("day-night, weekday-weekend, or such as lunch=11-14,late=22-4.", Form.LIST),
    ] = None,
    edges: Edges = None,
    visits: Visits = None,
    word_vectors: Annotated[
        outputs.PathLike | None, Param("A GloVe or word2vec file, or a Hugging Face model.")
    ] = None,
    dask: q.Dask = None,
    columns: q.Columns = None,
    region_id: q.RegionId = (),
    timezone: q.Timezone = None,
    date_order: q.DateOrder = None,
    crs: q.Crs = None,
    **settings: q.Settings,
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
