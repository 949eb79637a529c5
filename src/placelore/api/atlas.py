"""``embed``, and the Atlas."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Annotated, Any, Self

import pandas as pd

from placelore import outputs, runtime, storage
from placelore import query as q
from placelore.atlas import export, migration
from placelore.atlas.analysis import annotate, predict, sites
from placelore.atlas.corpus.ids import KINDS
from placelore.atlas.corpus.periods import parse as parse_periods
from placelore.atlas.corpus.privacy import listed
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import about, clusters, lookups, profile, search, similar, vectors
from placelore.atlas.queries.parameters import Layer, Period, Space
from placelore.atlas.view import View
from placelore.errors import ModelFileError
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source
from placelore.linalg import row_numbers, scaled
from placelore.query import Form, Param, query, table

Regions = Annotated[
    Source | None,
    table("Polygons; each file is a layer. Any input may be a folder or a quoted glob."),
]
Places = Annotated[Source | None, table("Places, or an OpenStreetMap extract.")]
Texts = Annotated[Source | None, table("Texts, with coordinates or place ids.")]
Edges = Annotated[
    Source | None, table("Weighted edges among regions, places, words or nodes of your own.")
]
Trips = Annotated[
    Source | None,
    table("Trips between regions, places or positions; with counts and times, if any."),
]
Attributes = Annotated[
    Source | None, table("Your own numbers by region: population, income, counts.")
]
Visits = Annotated[Source | None, table("People and the places that they visit.")]
Streets = Annotated[
    Source | None, table("An OpenStreetMap extract. Default: the one given as places.")
]
Grid = Annotated[
    str | None,
    Param("Lay a grid. Default: one that suits, if there are no regions.", metavar="h3:N"),
]


class Atlas:
    """Regions, places and words in one space. Made by :func:`embed` or :func:`placelore.load`.

    Every answer is a DataFrame, with any remarks in ``attrs["notes"]``. ``period``, wherever it appears, is one that
    the atlas names, or ``day``, ``night``, ``weekday``, ``weekend``, or a range such as ``"fri-sat 22-4"``. Methods
    that read a table take the options of :func:`embed`: ``columns``, ``region_id``, ``timezone``, ``date_order``,
    ``crs``.
    """

    kind = "atlas"

    def __init__(self, model: AtlasModel, path: Path | None = None) -> None:
        self.model, self.path = model, path

    @classmethod
    def opened(cls, archive: storage.Archive) -> Self:
        """The atlas in a file of any format."""
        if archive.kind != cls.kind:
            raise ModelFileError(
                f"{archive.path} is a {archive.kind}, and this needs an atlas. `placelore embed` makes one."
            )
        return cls(migration.opened(archive), archive.path)

    info = query(about.info, methods=())
    similar = query(similar.similar)
    compare = query(profile.compare)
    profile = query(profile.profile, paged=True)
    search = query(search.search)
    clusters = query(clusters.clusters, slow=True, paged=True)
    changes = query(about.changes)
    vectors = query(vectors.vectors, command=False, methods=())
    annotate = query(annotate.annotate, methods=("POST",), slow=True)
    sites = query(sites.sites, slow=True)
    predict = query(predict.predict, methods=("POST",), slow=True)

    def view(self, period: str | None = None) -> View:
        """The arrays behind the queries. Not a stable interface."""
        return self.model.view(period)

    @property
    def regions(self) -> pd.DataFrame:
        """id, layer, name, lat, lon, area_km2, places, texts, evidence, thin, city"""
        return self.view().regions.copy()

    @property
    def places(self) -> pd.DataFrame:
        """place_id, lat, lon, name, category, description. Private homes are not among them."""
        places = self.model.corpus.places
        shown = places.assign(
            lat=places["lat"].mask(places["home"]), lon=places["lon"].mask(places["home"])
        )
        return shown[listed(places)].drop(columns=["home", "resolution"]).reset_index(drop=True)

    def memberships(self) -> pd.DataFrame:
        """Which place lies in which region: place_id, region_id."""
        corpus = self.model.corpus
        holds = scaled(corpus.region_places, columns=corpus.public)
        places, regions = holds.indices, row_numbers(holds)
        return pd.DataFrame(
            {
                "place_id": corpus.names("place").array[places],
                "region_id": corpus.names("region").array[regions],
            }
        )

    def _shapes(self, table: pd.DataFrame) -> Any:
        """The polygons of an answer's regions, or else the points of its places."""
        rows = (
            pd.Index(self.model.corpus.regions["id"]).get_indexer(table["id"])
            if "id" in table
            else None
        )
        return (
            outputs.points(table)
            if rows is None or (rows < 0).any()
            else self.model.corpus.geometries[rows]
        )

    def with_site(self, polygon: Any) -> tuple[Self, str]:
        """The atlas with one more shapely polygon, in degrees, and that polygon's id."""
        from placelore.atlas.inference import with_site

        model, name = with_site(self.model, polygon)
        return type(self)(model), name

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
            model = infer(self.model, read_regions(regions, reading))
            if empty := int((~model.view().filled[len(self.model.corpus.regions) :]).sum()):
                reading.note("regions", f"{empty:,} hold no places or texts")
            runtime.say(describe(reading.summary()))
        return type(self)(storage.replace(model, inputs=[*model.inputs, *reading.summary()]))

    def update(
        self,
        regions: Regions = None,
        places: Places = None,
        texts: Texts = None,
        *,
        trips: Trips = None,
        attributes: Attributes = None,
        counts: q.Counts = (),
        rates: q.Rates = (),
        edges: Edges = None,
        visits: Visits = None,
        streets: Streets = None,
        remove: Annotated[
            Any, Param("Places or regions to take out.", Form.LIST, metavar="ID,ID")
        ] = (),
        seed: Annotated[int | None, Param("Default: the atlas's.")] = None,
        threads: q.Threads = None,
        quiet: q.Quiet = False,
        dask: q.Dask = None,
        **options: q.ReadKeywords,
    ) -> Self:
        """A new atlas with more data, trained on from this one. Its ``changes()`` are the regions that moved most."""
        from placelore.atlas.corpus.inputs import Inputs
        from placelore.atlas.update import update

        gone = [remove] if isinstance(remove, str | int) else [] if remove is None else list(remove)
        with runtime.job(threads, quiet):
            inputs = Inputs(regions, places, texts, edges, visits, streets, trips, attributes)
            reading = ReadOptions(**options, counts=counts, rates=rates)
            return type(self)(update(self.model, inputs, reading, seed, dask, gone))

    def export(
        self,
        path: outputs.PathLike,
        kind: Annotated[
            str, Param("An atlas: region, place or word. A guide: place (the default) or user.")
        ] = "region",
        *,
        space: Space = "features",
        layer: Layer = None,
        period: Period = None,
    ) -> None:
        """Write vectors as .csv, .parquet, .geojson, .gpkg, or .txt (word2vec text, always of the shared space).

        A table has each row's name too, and a region's profile.
        """
        suffix = outputs.check_target(
            path, [self.path] if self.path else [], export.SUFFIXES
        ).suffix.lower()
        table = self.vectors(
            kind, space="shared" if suffix == ".txt" else space, layer=layer, period=period
        )
        mapped = suffix in outputs.GDAL_DRIVERS and kind != "word"
        table = table if suffix == ".txt" else vectors.labelled(self.view(period), kind, table)
        export.write_vectors(
            table, path, vectors.shapes(self.model.corpus, kind, table.index) if mapped else None
        )

    def apply(
        self,
        places: Places = None,
        texts: Annotated[Source | None, table("Texts, with coordinates.")] = None,
        *,
        output: outputs.PathLike,
        grid: Annotated[str, Param("The cells to describe.", metavar="h3:N")] = "h3:9",
        dask: q.Dask = None,
        threads: q.Threads = None,
        quiet: q.Quiet = False,
        **options: q.ReadKeywords,
    ) -> pd.DataFrame:
        """Describe other ground, of any extent, in this atlas's space. Gives the files: ``tile, cells, file``.

        The folder ``output`` gets GeoParquet of grid cells. Run again, it goes on from the tiles that are done.
        """
        from placelore.atlas.tiling.apply import apply

        with runtime.job(threads, quiet):
            return apply(self.model, places, texts, grid, output, ReadOptions(**options), dask)

    def map(self, path: outputs.PathLike | None = None, **options: Any) -> Any:
        """The map page, which a notebook shows. With ``path`` it is written too."""
        from placelore.web.pages import atlas_page

        page = atlas_page(self, **options)
        if path is not None:
            page.save(outputs.check_target(path, [self.path] if self.path else []))
        return page

    def save(self, path: outputs.PathLike) -> None:
        """Write the atlas as one file."""
        with runtime.job():
            storage.save(lookups.indexed(self.model), self.kind, path)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(self.model.corpus.table(kind)):,} {kind}s" for kind in KINDS)
        return f"<Atlas ({self.model.recipe.method}): {sizes}>"

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(repr(self)[1:-1])}</b></p>{self.info().to_html(index=False, header=False)}"


def embed(
    regions: Regions = None,
    places: Places = None,
    texts: Texts = None,
    *,
    method: Annotated[
        str, Param("default, tne, or a baseline: see docs/atlas-methods.md.")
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
    trips: Trips = None,
    attributes: Attributes = None,
    counts: q.Counts = (),
    rates: q.Rates = (),
    edges: Edges = None,
    visits: Visits = None,
    streets: Streets = None,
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
    """Learn an atlas from places, texts, trips or attributes. Each input is paths, or a (Geo)DataFrame.

    Without ``regions`` it lays an H3 grid. ``columns`` names roles, as in ``{"places.category": "fsq_label"}``. Any
    other keyword is a hyper-parameter of the method. The same seed gives the same atlas on any number of threads.
    """
    from placelore.atlas import build, methods
    from placelore.atlas.corpus.inputs import Inputs

    reading = ReadOptions(columns or {}, region_id, timezone, date_order, crs, counts, rates)
    recipe = methods.recipe(
        method, settings if dim is None else {**settings, "dim": dim}, seed, parse_periods(periods)
    )
    with runtime.job(threads, quiet):
        inputs = Inputs(regions, places, texts, edges, visits, streets, trips, attributes)
        return Atlas(
            build.embed(
                inputs,
                reading,
                recipe,
                grid,
                None if word_vectors is None else str(word_vectors),
                dask,
            )
        )
