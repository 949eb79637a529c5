"""The commands that make, ask and check a guide."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from placelore import outputs
from placelore.cli import options, printing
from placelore.cli.streaming import show_batches
from placelore.errors import InputError
from placelore.guide.methods import METHODS, settings_for
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import paths
from placelore.storage import Store

Option = typer.Option
Visits = Annotated[list[str], Option(metavar="FILE", help="user_id, place_id; optionally count and time. Repeatable.")]
Places = Annotated[list[str] | None, Option(metavar="FILE", help="place_id; optionally lat, lon, name and category.")]
Friends = Annotated[list[str] | None, Option(metavar="FILE", help="user_id, friend_id.")]
Atlas = Annotated[Path | None, Option("--atlas", metavar="ATLAS", help="An atlas of the same places.")]
Dim = Annotated[int | None, Option(help="The length of the factors.")]
Dask = Annotated[str | None, Option(metavar="local|ADDRESS", help="Spread the work over Dask workers.")]


def fit(
    visits: Visits,
    output: options.Target,
    places: Places = None,
    friends: Friends = None,
    atlas: Atlas = None,
    method: Annotated[str, Option(help=f"One of {', '.join(METHODS)}.")] = "default",
    dim: Dim = None,
    settings: options.Settings = None,
    columns: options.Columns = None,
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    crs: options.Crs = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
) -> None:
    """Learn from a log of visits where people will want to go."""
    from placelore.api import guide as api

    outputs.check_target(output, [*paths(visits, places, friends), *([atlas] if atlas else [])])
    chosen = settings_for(method, {"dim": dim, **options.pairs("--set", settings)})
    guide = api.fit(
        visits, places or None, friends or None, atlas, method=method, seed=seed, threads=threads, quiet=quiet,
        columns=options.pairs("--map", columns), timezone=timezone, date_order=date_order, crs=crs, **chosen,
    )  # fmt: skip
    guide.save(output)
    if not quiet:
        printing.note(f"Wrote {output}: {guide.log.n_users:,} users, {guide.log.n_places:,} places.")


def _ids(values: list[str] | None, known: dict[str, int]) -> list[str] | None:
    """Ids parted by commas. One that itself holds a comma is given with a flag of its own."""
    if not values:
        return None
    return [name for value in values for name in ([value] if value in known else value.split(",")) if name.strip()]


def recommend(
    model: Annotated[Path, typer.Argument(metavar="GUIDE", help="A guide, made by `fit`.")],
    users: Annotated[list[str] | None, typer.Argument(metavar="[USER]...", help="Whom to recommend for.")] = None,
    all_users: Annotated[bool, Option("--all", help="Recommend for everyone.")] = False,
    visited: Annotated[list[str] | None, Option(metavar="ID,ID", help="The places a newcomer has been to.")] = None,
    friends: Annotated[list[str] | None, Option(metavar="ID,ID", help="A newcomer's friends.")] = None,
    k: options.Count = 10,
    near: Annotated[str | None, Option(metavar="LAT,LON", help="Only places round here.")] = None,
    within_km: Annotated[float | None, Option(help="Default: 1, or more until 100 places qualify.")] = None,
    category: Annotated[list[str] | None, Option(help="Only places of this category. Repeatable.")] = None,
    exclude: Annotated[list[str] | None, Option(metavar="ID,ID", help="Places never to recommend.")] = None,
    exclude_file: Annotated[Path | None, Option(metavar="FILE", help="The same, from a place_id column.")] = None,
    revisits: Annotated[bool, Option("--revisits", help="Allow places the person has been to.")] = False,
    homes: Annotated[bool, Option("--homes", help="Allow private homes.")] = False,
    add_places: Annotated[Path | None, Option(metavar="FILE", help="New places to consider as well.")] = None,
    unvisited: Annotated[bool, Option("--unvisited", help="Only places that nobody has been to yet.")] = False,
    diversity: Annotated[float, Option(help="From 0, the model's order, to 1, the most varied list.")] = 0.0,
    explain: Annotated[bool, Option("--explain", help="Give reasons.")] = False,
    regions: Annotated[bool, Option("--regions", help="Recommend regions of the guide's atlas.")] = False,
    layer: Annotated[str | None, Option(help="With --regions: only this layer.")] = None,
    elsewhere: Annotated[
        bool, Option("--elsewhere", help="With --regions: only where the person has not been.")
    ] = False,
    dask: Dask = None,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    form: options.OutputFormat = None,
    output: options.Output = None,
) -> None:
    """Where should a person go, and why? Also for a newcomer, or a place that has just opened."""
    from placelore.guide.model import Guide

    inputs = [model, *paths(exclude_file, add_places)]
    printing.check_output(output, form, model, exclude_file, add_places)
    guide = Guide(Store.open(model))
    if add_places:
        guide = guide.add_places(add_places)
    person = {
        "visited": visited and _ids(visited, guide.log.place_rows),
        "friends": friends and _ids(friends, guide.log.user_rows),
    }
    banned = exclude and _ids(exclude, guide.log.place_rows)
    if exclude_file:
        from placelore.inputs.tables.places import read_places

        banned = [*(banned or []), *read_places(exclude_file, ReadOptions(), need_coordinates=False)["place_id"]]
    filters = {
        "near": options.coordinate("--near", near), "within_km": within_km, "category": category, "exclude": banned,
        "revisits": revisits, "homes": homes, "unvisited": unvisited, "diversity": diversity, "explain": explain,
    }  # fmt: skip
    if regions:
        if clash := [name for name, value in (filters | {"all": all_users, "dask": dask}).items() if value]:
            raise InputError(f"--{clash[0].replace('_', '-')} is for places, and cannot be used with --regions.")
        table = guide.recommend_regions(users or None, k, layer=layer, elsewhere=elsewhere, **person)
        return printing.show(table, form, output, inputs)
    if layer or elsewhere:
        raise InputError("--layer and --elsewhere need --regions.")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        batches = guide.batches(
            users or None, k, all_users=all_users, dask=dask, threads=threads, quiet=quiet, **person, **filters
        )
    for warning in caught:
        printing.note(f"Note: {warning.message}")
    wanted = k * (guide.log.n_users if all_users else len(set(users or [""])))
    show_batches(batches if quiet else _noting_short_lists(batches, wanted, k), form, output)


def _noting_short_lists(batches: Iterator[pd.DataFrame], wanted: int, k: int) -> Iterator[pd.DataFrame]:
    for batch in batches:
        wanted -= len(batch)
        yield batch
    if wanted:
        printing.note(f"Note: fewer than {k:,} places qualify. Filters, homes and places already visited limit a list.")


def evaluate(
    visits: Visits,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the CSVs and the report.")],
    places: Places = None,
    friends: Friends = None,
    atlas: Atlas = None,
    test: Annotated[list[str] | None, Option(metavar="FILE", help="The visits to find. Default: a split.")] = None,
    split: Annotated[str | None, Option(metavar="random|time", help="Default: time, if there are times.")] = None,
    methods: Annotated[str | None, Option(metavar="M,M", help="Default: five of them; with --full, all.")] = None,
    full: Annotated[bool, Option("--full", help="Add sweeps, convergence, an ablation and five splits.")] = False,
    k: options.Count = 10,
    dim: Dim = None,
    columns: options.Columns = None,
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    crs: options.Crs = None,
    seed: options.Seed = 0,
    dask: Dask = None,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    form: options.OutputFormat = None,
) -> None:
    """Compare recommenders on visits that they did not see."""
    from placelore.api.guide import evaluate_guide

    report = evaluate_guide(
        visits, places or None, friends or None, atlas, test=test or None, split=split, methods=methods, k=k, full=full,
        output=output, dim=dim, seed=seed, threads=threads, quiet=quiet, dask=dask,
        columns=options.pairs("--map", columns), timezone=timezone, date_order=date_order, crs=crs,
    )  # fmt: skip
    printing.show(report.summary, form)
