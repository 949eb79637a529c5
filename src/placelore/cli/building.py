"""The commands that make atlases: embed, infer, update and evaluate atlas."""

from pathlib import Path
from typing import Annotated

import typer

from placelore import api
from placelore.cli import options as o
from placelore.cli.printing import note, show
from placelore.cli.queries import open_atlas
from placelore.errors import InputError
from placelore.inputs.sources import paths
from placelore.outputs import check_target

Grid = Annotated[
    str | None, typer.Option(metavar="h3:N", help="Lay a grid. Default: one that suits, if there are no regions.")
]
Dim = Annotated[int | None, typer.Option(help="The length of the vectors.")]


def _save(atlas: api.Atlas, output: Path, quiet: bool) -> None:
    atlas.save(output)
    if not quiet:
        note(f"Wrote {output}")


def embed(
    output: o.Target,
    regions: o.Regions = None,
    places: o.Places = None,
    texts: o.Texts = None,
    grid: Grid = None,
    method: Annotated[
        str, typer.Option(help="default, tne, tne-wcr, tne-nw, ge-poi, crossmap, bine, counts or tfidf.")
    ] = "default",
    periods: Annotated[
        list[str] | None, typer.Option(help="day-night, weekday-weekend, or such as lunch=11-14,late=22-4.")
    ] = None,
    edges: o.Edges = None,
    visits: o.Visits = None,
    word_vectors: Annotated[str | None, typer.Option(help="A GloVe or word2vec file, or a Hugging Face model.")] = None,
    dim: Dim = None,
    settings: o.Settings = None,
    seed: o.Seed = 0,
    threads: o.Threads = None,
    dask: o.DaskAddress = None,
    columns: o.Columns = None,
    region_id: o.RegionId = None,
    timezone: o.Timezone = None,
    date_order: o.DateOrder = None,
    crs: o.Crs = None,
    quiet: o.Quiet = False,
) -> None:
    """Learn an atlas from places, texts or both."""
    check_target(output, [*paths(regions, places, texts, edges, visits), *([word_vectors] if word_vectors else [])])
    keywords = o.reading(columns, region_id, timezone=timezone, date_order=date_order, crs=crs)
    keywords |= {"method": method, "dim": dim, "seed": seed, "threads": threads, "quiet": quiet, "grid": grid}
    keywords |= {"periods": periods, "edges": edges, "visits": visits, "word_vectors": word_vectors, "dask": dask}
    tuned = o.pairs("--set", settings)
    for name in tuned.keys() & {*keywords, "regions", "places", "texts"} - {"dim"}:
        raise InputError(f"{name} is no hyper-parameter. Use its own flag, not --set.")
    _save(api.embed(regions, places, texts, **{**keywords, **tuned}), output, quiet)


def infer(
    atlas: o.AtlasFile, regions: o.Regions, output: o.Target, columns: o.Columns = None, region_id: o.RegionId = None,
    crs: o.Crs = None, quiet: o.Quiet = False,
) -> None:  # fmt: skip
    """Add polygons, circles or rectangles to an atlas, without training again."""
    check_target(output, [atlas, *paths(regions)])
    _save(open_atlas(atlas).infer(regions or [], quiet=quiet, **o.reading(columns, region_id, crs=crs)), output, quiet)


def update(
    atlas: o.AtlasFile,
    output: o.Target,
    regions: o.Regions = None,
    places: o.Places = None,
    texts: o.Texts = None,
    edges: o.Edges = None,
    visits: o.Visits = None,
    seed: Annotated[int | None, typer.Option(help="Default: the atlas's.")] = None,
    threads: o.Threads = None,
    dask: o.DaskAddress = None,
    columns: o.Columns = None,
    region_id: o.RegionId = None,
    timezone: o.Timezone = None,
    date_order: o.DateOrder = None,
    crs: o.Crs = None,
    form: o.OutputFormat = None,
    quiet: o.Quiet = False,
) -> None:
    """Add texts, places or regions to an atlas, and print the regions that changed most."""
    check_target(output, [atlas, *paths(regions, places, texts, edges, visits)])
    keywords = o.reading(columns, region_id, timezone=timezone, date_order=date_order, crs=crs)
    updated = open_atlas(atlas).update(
        regions,
        places,
        texts,
        edges=edges,
        visits=visits,
        seed=seed,
        threads=threads,
        quiet=quiet,
        dask=dask,
        **keywords,
    )
    _save(updated, output, quiet)
    show(updated.changes(), form)


def evaluate(
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the CSV files and report.html.")],
    regions: o.Regions = None,
    places: o.Places = None,
    texts: o.Texts = None,
    grid: Grid = None,
    label: Annotated[str | None, typer.Option(help="The places' column of true top categories.")] = None,
    popularity: Annotated[Path | None, typer.Option(help="A count by place or region id, or a visit log.")] = None,
    popularity_column: Annotated[str | None, typer.Option(help="Its column, if it has several.")] = None,
    ratings: Annotated[
        Path | None, typer.Option(help="Your own ratings: id,category,level and perhaps other_id.")
    ] = None,
    landmark: Annotated[
        list[str] | None, typer.Option(help="A phrase for the test of the amount of text. Repeatable.")
    ] = None,
    methods: Annotated[str | None, typer.Option(metavar="M,M", help="Default: default,tne,tfidf,counts.")] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Every method, three seeds, and the slower experiments.")
    ] = False,
    edges: o.Edges = None,
    visits: o.Visits = None,
    dim: Dim = None,
    seed: o.Seed = 0,
    threads: o.Threads = None,
    dask: o.DaskAddress = None,
    columns: o.Columns = None,
    region_id: o.RegionId = None,
    timezone: o.Timezone = None,
    date_order: o.DateOrder = None,
    crs: o.Crs = None,
    form: o.OutputFormat = None,
    quiet: o.Quiet = False,
) -> None:
    """Compare the atlas methods, by the experiments of the TNE paper."""
    report = api.evaluate_atlas(
        regions,
        places,
        texts,
        label=label,
        popularity=popularity,
        popularity_column=popularity_column,
        ratings=ratings,
        landmarks=landmark or (),
        methods=methods,
        full=full,
        output=output,
        grid=grid,
        edges=edges,
        visits=visits,
        dim=dim,
        seed=seed,
        threads=threads,
        quiet=quiet,
        dask=dask,
        **o.reading(columns, region_id, timezone=timezone, date_order=date_order, crs=crs),
    )
    show(report.summary, form)
