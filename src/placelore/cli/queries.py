"""The commands that ask an atlas a question, and the two that take any model."""

from pathlib import Path
from typing import Annotated

import typer

from placelore import api
from placelore.cli import options as o
from placelore.cli.printing import show
from placelore.errors import InputError
from placelore.storage import Store

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="An atlas or a guide.")]


def open_atlas(path: Path) -> api.Atlas:
    return api.Atlas(Store.open(path))


def info(model: ModelFile, form: o.OutputFormat = None, output: o.Output = None) -> None:
    """What a model holds, and how it was made."""
    show(api.load(model).info(), form, output, [model])


def similar(
    atlas: o.AtlasFile,
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="A region, place or word.")] = None,
    k: o.Count = 10,
    kind: Annotated[
        str | None, typer.Option(metavar="region|place|word", help="What to find. Default: the kind of ID.")
    ] = None,
    layer: o.Layer = None,
    elsewhere: Annotated[bool, typer.Option("--elsewhere", help="Nothing that overlaps or touches the query.")] = False,
    other_cities: Annotated[
        bool, typer.Option("--other-cities", help="Only regions of the atlas's other cities.")
    ] = False,
    at: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="Ask about a circle here, in place of an ID.")
    ] = None,
    radius_m: o.RadiusM = 500,
    period: o.Period = None,
    form: o.OutputFormat = None,
    output: o.Output = None,
) -> None:
    """What is like this region, place or word."""
    found = open_atlas(atlas).similar(
        id,
        k,
        kind=kind,
        layer=layer,
        elsewhere=elsewhere,
        other_cities=other_cities,
        at=o.coordinate("--at", at),
        radius_m=radius_m,
        period=period,
    )
    show(found, form, output, [atlas])


def profile(
    atlas: o.AtlasFile,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Default: every region.")] = None,
    categories: o.Categories = None, layer: o.Layer = None, period: o.Period = None,
    explain: Annotated[bool, typer.Option(help="Add the words and places behind each score.")] = True,
    form: o.OutputFormat = None, output: o.Output = None,
) -> None:  # fmt: skip
    """What regions are like. A score of 2 is twice the city's share of the category."""
    table = open_atlas(atlas).profile(*ids or [], categories=categories, layer=layer, period=period, explain=explain)
    show(table, form, output, [atlas, *filter(None, [categories])])


def compare(
    atlas: o.AtlasFile,
    first: Annotated[str, typer.Argument(metavar="ID")],
    second: Annotated[str | None, typer.Argument(metavar="[ID]")] = None,
    categories: o.Categories = None,
    period: o.Period = None,
    other_period: Annotated[
        str | None, typer.Option(help="The period of the second region, or of the same one again.")
    ] = None,
    form: o.OutputFormat = None,
    output: o.Output = None,
) -> None:
    """How two regions differ, or one region in two periods."""
    table = open_atlas(atlas).compare(first, second, categories=categories, period=period, other_period=other_period)
    show(table, form, output, [atlas, *filter(None, [categories])])


def search(
    atlas: o.AtlasFile,
    text: Annotated[list[str], typer.Argument(metavar="TEXT")],
    k: o.Count = 10,
    kind: o.Kind = "region",
    layer: o.Layer = None,
    period: o.Period = None,
    form: o.OutputFormat = None,
    output: o.Output = None,
) -> None:
    """Find regions, places or words by some words."""
    show(open_atlas(atlas).search(" ".join(text), k, kind=kind, layer=layer, period=period), form, output, [atlas])


def export(
    model: ModelFile,
    output: o.Target,
    kind: Annotated[
        str | None, typer.Option(help="An atlas: region (default), place or word. A guide: place (default) or user.")
    ] = None,
    space: Annotated[
        str, typer.Option(metavar="features|shared", help="Which of a region's two vectors.")
    ] = "features",
    layer: o.Layer = None,
    period: o.Period = None,
) -> None:
    """Write vectors: .csv, .parquet, .geojson, .gpkg, or .txt for word2vec text."""
    loaded = api.load(model)
    if isinstance(loaded, api.Atlas):
        loaded.export(output, kind or "region", space=space, layer=layer, period=period)
    elif layer or period:
        raise InputError("A guide has no layers or periods. Leave --layer and --period out.")
    else:
        loaded.export(output, kind or "place")
