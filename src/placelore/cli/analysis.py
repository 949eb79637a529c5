"""The commands that bring an atlas to the user's own tables."""

from typing import Annotated

import pandas as pd
import typer

from placelore.cli import options as o
from placelore.cli.printing import check_output, print_table, show
from placelore.cli.queries import open_atlas


def annotate(
    atlas: o.AtlasFile,
    points: Annotated[str, typer.Argument(metavar="POINTS", help="Your table, with coordinates.")],
    radius_m: o.RadiusM = 400,
    layer: o.Layer = None,
    categories: o.Categories = None,
    period: o.Period = None,
    columns: o.Columns = None,
    crs: o.Crs = None,
    form: o.OutputFormat = None,
    output: o.Output = None,
    quiet: o.Quiet = False,
) -> None:
    """Add to each row its region and the category scores of its surroundings."""
    check_output(output, form, atlas, points, categories)
    keywords = o.reading(columns, crs=crs)
    table = open_atlas(atlas).annotate(
        points, radius_m=radius_m, layer=layer, categories=categories, period=period, quiet=quiet, **keywords
    )
    show(table, form, output)


def sites(
    atlas: o.AtlasFile,
    category: Annotated[str, typer.Option(help='What to open, such as "coffee shop".')],
    k: o.Count = 10,
    candidates: Annotated[
        str | None, typer.Option(metavar="FILE", help="Your candidate sites. Default: grid cells.")
    ] = None,
    own: Annotated[str | None, typer.Option(metavar="FILE", help="Your own shops.")] = None,
    success: Annotated[
        str | None, typer.Option(metavar="FILE", help="How well such places do, by place id or position.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="The measure of success, in --success or else in --own.")] = None,
    radius_m: o.RadiusM = 400,
    period: o.Period = None,
    columns: o.Columns = None,
    crs: o.Crs = None,
    form: o.OutputFormat = None,
    output: o.Output = None,
    quiet: o.Quiet = False,
) -> None:
    """Rank where to open a place of some category."""
    check_output(output, form, atlas, candidates, own, success)
    table = open_atlas(atlas).sites(
        category,
        k,
        candidates=candidates,
        own=own,
        success=success,
        column=column,
        radius_m=radius_m,
        period=period,
        quiet=quiet,
        **o.reading(columns, crs=crs),
    )
    show(table, form, output)


def predict(
    atlas: o.AtlasFile,
    targets: Annotated[str, typer.Option(metavar="FILE", help="Known values, by region id or position.")],
    column: Annotated[str, typer.Option(help="The column to predict.")],
    covariates: Annotated[list[str] | None, typer.Option(metavar="C,C", help="Other columns to predict from.")] = None,
    layer: o.Layer = None, period: o.Period = None, seed: o.Seed = 0, columns: o.Columns = None, crs: o.Crs = None,
    form: o.OutputFormat = None, output: o.Output = None, quiet: o.Quiet = False,
) -> None:  # fmt: skip
    """Estimate a value everywhere from where it is known, with an 80% interval."""
    check_output(output, form, atlas, targets)
    names = [name.strip() for item in covariates or [] for name in item.split(",")]
    table = open_atlas(atlas).predict(
        targets,
        column,
        covariates=names,
        layer=layer,
        period=period,
        seed=seed,
        quiet=quiet,
        **o.reading(columns, crs=crs),
    )
    if not quiet:
        print_table(pd.DataFrame(table.attrs["accuracy"]), stderr=True)
    show(table, form, output)


def clusters(
    atlas: o.AtlasFile,
    k: Annotated[int | None, typer.Option("-k", help="How many types. Default: up to 8.")] = None,
    layer: o.Layer = None,
    period: o.Period = None,
    seed: o.Seed = 0,
    form: o.OutputFormat = None,
    output: o.Output = None,
) -> None:
    """Group the regions into types of area."""
    show(open_atlas(atlas).clusters(k, layer=layer, period=period, seed=seed), form, output, [atlas])
