"""Comparing methods. The examples run in the folder that ``placelore demo`` writes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from placelore import runtime
from placelore.api.atlas import Atlas
from placelore.api.building import atlas_model
from placelore.api.table import public
from placelore.api.types import Columns, Kinds, Names, PathLike, RatingScale, Source
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import paths
from placelore.query import as_ids

if TYPE_CHECKING:
    from placelore.experiments.report import Report


@public
def evaluate_atlas(
    regions: Source | None = None,
    places: Source | None = None,
    texts: Source | None = None,
    *,
    label: str | None = None,
    popularity: Source | None = None,
    popularity_column: str | None = None,
    ratings: Source | None = None,
    landmarks: Names = (),
    methods: Names | None = None,
    full: bool = False,
    output: PathLike | None = None,
    grid: str | None = None,
    edges: Source | None = None,
    visits: Source | None = None,
    dim: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    quiet: bool = False,
    dask: str | None = None,
    kinds: Kinds | None = None,
    columns: Columns | None = None,
    region_id: Names = (),
    timezone: str | None = None,
    date_order: str | None = None,
    crs: str | None = None,
    encoding: str | None = None,
) -> Report:
    """Compare the methods of `embed` on your inputs, by the experiments of the TNE paper.

    Args:
        regions: Polygons, circles or rectangles. Each file is a layer, and layers may overlap.
        places: Places with their coordinates, or an OpenStreetMap extract.
        texts: Texts, with coordinates or place ids.
        label: The places' column of true top categories. Training never sees it.
        popularity: A count by place, region or position. It may also be a log of visits, whose
            times then give day and night.
        popularity_column: The column of that count, if the table has several.
        ratings: Your own ratings, in place of derived truth: `id`, `category` and `level`, and
            for a difference `other_id`.
        landmarks: Phrases to look for, with a little text and with all of it. Default: the places
            that are most written about.
        methods: The methods to compare. Default: default, tne and the simple rivals.
        full: Try every method with three seeds, and add the slower experiments.
        output: A folder for the CSV files and `report.html`.
        grid: Lay an H3 grid, such as h3:9. Default: one that suits, if there are no regions.
        edges: Weighted edges among regions, places, words or nodes of your own.
        visits: People with the places that they visit, which links those places.
        dim: The length of the vectors in the shared space.
        seed: The same seed gives the same result, on any number of threads.
        threads: How many threads to use. Default: one for each core.
        quiet: Print no progress and no account.
        dask: Spread the work over Dask workers: "local", or the address of a scheduler.
        kinds: Your own word on what some categories are, as a table of `category` and `kind`.
        columns: The columns of roles that are not recognised by name, each under its TABLE.ROLE,
            such as places.category.
        region_id: The column that holds the regions' ids.
        timezone: The local time zone, such as Europe/Helsinki. Default: that of the coordinates.
        date_order: How to read a date such as 01/02/2024: dmy or mdy.
        crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
        encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.

    Returns:
        A report, whose `summary` is the headline table and whose `tables` holds them all. Its
        `verdicts` say which method won.

    Examples:
        >>> import placelore
        >>> report = placelore.evaluate_atlas(
        ...     "blocks.geojson", "places.csv", methods=["counts"], quiet=True
        ... )
        >>> len(report.summary)
        1
    """
    from placelore.atlas.corpus.inputs import Inputs
    from placelore.experiments import report
    from placelore.experiments.atlas.run import Plan, evaluate

    files = paths(regions, places, texts, edges, visits, popularity, ratings)
    if output is not None:
        report.prepare(output)
    inputs = Inputs(regions, places, texts, edges, visits)
    reading = ReadOptions(
        columns or {}, region_id, timezone, date_order, crs, kinds=kinds, encoding=encoding
    )
    if isinstance(methods, str):
        methods = methods.replace(" ", "").split(",")
    plan = Plan(
        methods,
        label,
        popularity,
        popularity_column,
        ratings,
        as_ids(landmarks),
        full,
        grid,
        dim,
        seed,
        dask,
    )
    with runtime.job(threads, quiet):
        result = evaluate(inputs, reading, plan)
        runtime.say(describe(reading.summary()))
        if output is not None:
            runtime.say(f"Wrote {result.write(output, files)}")
    return result


@public
def evaluate_guide(
    visits: Source,
    places: Source | None = None,
    friends: Source | None = None,
    atlas: Atlas | PathLike | None = None,
    *,
    test: Source | None = None,
    split: str | None = None,
    methods: Names | None = None,
    lists: Mapping[str, Source] | None = None,
    everything: bool = False,
    k: int = 10,
    full: bool = False,
    output: PathLike | None = None,
    rating_scale: RatingScale | None = None,
    dim: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    quiet: bool = False,
    dask: str | None = None,
    kinds: Kinds | None = None,
    columns: Columns | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    crs: str | None = None,
    encoding: str | None = None,
) -> Report:
    """Compare the methods of `fit` on visits that they did not see.

    Args:
        visits: A table of `user_id` and `place_id`, with any of `count`, `time` and `rating`.
        places: A table of `place_id`, with any of `lat`, `lon`, `name`, `category` and more.
        friends: A table of `user_id` and `friend_id`. A friendship counts both ways.
        atlas: An atlas of the same places, which adds its vectors.
        test: The visits to find. Default: a fifth of each user's places, which are then hidden.
        split: Which visits to hide: each user's latest ("time", the default where there are
            times), "random" ones, or everyone's after one "date". "next" tests the next visit.
        methods: The methods to compare. Default: six of them, or all in a full study.
        lists: Your own lists by name, to score beside ours: `user_id`, `place_id`, and `rank` or
            `score`. They get a verdict only on a `test` that they were made without.
        everything: Test on stations, offices and other mundane places too.
        k: The length of the lists.
        full: Add five splits, sweeps of the training share and the dimension, convergence, and an
            ablation.
        output: A folder for the CSV files and `report.html`.
        rating_scale: The worst rating and the best. It is needed unless they are plainly 1 and 5.
        dim: The length of the factors.
        seed: The same seed gives the same result, on any number of threads.
        threads: How many threads to use. Default: one for each core.
        quiet: Print no progress and no account.
        dask: Spread the work over Dask workers: "local", or the address of a scheduler.
        kinds: Your own word on what some categories are, as a table of `category` and `kind`.
        columns: The columns of roles that are not recognised by name, each under its TABLE.ROLE,
            such as places.category.
        timezone: The local time zone, such as Europe/Helsinki. Default: that of the coordinates.
        date_order: How to read a date such as 01/02/2024: dmy or mdy.
        crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
        encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.

    Returns:
        A report, whose `summary` is the headline table and whose `tables` holds them all. Its
        `verdicts` say which method won.

    Examples:
        >>> import placelore
        >>> report = placelore.evaluate_guide("visits.csv", methods=["popular"], quiet=True)
        >>> report.summary["method"].tolist()
        ['popular']
    """
    from placelore.experiments import report
    from placelore.experiments.guide.plan import Plan
    from placelore.experiments.guide.study import study
    from placelore.guide.data.ingest import read_data, read_test_visits
    from placelore.inputs.tables.lists import read_lists

    lists = dict(lists or {})
    plan = Plan.of(methods, split, test is not None, k, full, dim, seed, everything, list(lists))
    reading = ReadOptions(
        columns or {},
        timezone=timezone,
        date_order=date_order,
        crs=crs,
        rating_scale=rating_scale,
        kinds=kinds,
        encoding=encoding,
    )
    # The test visits are read in the same way, but get an account of their own.
    testing = replace(reading, crs=None, reports=[])
    if output is None:
        runtime.optional("matplotlib", "plots")
    else:
        report.prepare(output)

    with runtime.job(threads, quiet):
        model = atlas_model(atlas)
        data, _ = read_data(visits, places, friends, model, reading)
        own_lists = {name: read_lists(source, reading) for name, source in lists.items()}
        test_visits = None if test is None else read_test_visits(test, data.rating_scale, testing)
        result = study(data, test_visits, own_lists, model, plan, dask, testing)
        test_account = [entry | {"table": "test"} for entry in testing.summary()]
        runtime.say(describe(reading.summary() + test_account))
        if output is not None:
            files = paths(visits, places, friends, test, *lists.values())
            runtime.say(f"Wrote {result.write(output, files)}")
    return result
