"""Making models. The examples run in the folder that ``placelore demo`` writes."""

from __future__ import annotations

import os
from typing import Any, Unpack

from placelore import runtime
from placelore.api.atlas import Atlas
from placelore.api.guide import Guide
from placelore.api.hyperparameters import AtlasSettings, GuideSettings
from placelore.api.table import public
from placelore.api.types import (
    Columns,
    Kinds,
    Names,
    PathLike,
    Periods,
    RatingScale,
    Source,
    Within,
)
from placelore.atlas.corpus.periods import parse as parse_periods
from placelore.atlas.model import AtlasModel
from placelore.errors import InputError
from placelore.guide import registry
from placelore.guide.data.atlas_features import WordVectors
from placelore.guide.methods.base import Run
from placelore.guide.model import GuideModel
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.storage import Archive


@public
def embed(
    regions: Source | None = None,
    places: Source | None = None,
    texts: Source | None = None,
    *,
    trips: Source | None = None,
    attributes: Source | None = None,
    counts: Names = (),
    rates: Names = (),
    streets: Source | None = None,
    edges: Source | None = None,
    visits: Source | None = None,
    within: Within | None = None,
    grid: str | None = None,
    periods: Periods | None = None,
    word_vectors: PathLike | None = None,
    method: str = "default",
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
    **settings: Unpack[AtlasSettings],
) -> Atlas:
    """Learn an atlas of a city.

    Places, texts or trips alone are enough, and so are regions with attributes. Each input is a
    file, a folder, a glob, a DataFrame or a GeoDataFrame, or a list of those.

    Args:
        regions: Polygons, circles or rectangles. Each file is a layer, and layers may overlap.
        places: Places with their coordinates, or an OpenStreetMap extract.
        texts: Texts, with coordinates or place ids.
        trips: Trips between regions, places or positions, with their counts and times if any.
        attributes: Your own numbers by region, such as population and income.
        counts: The attributes that add up, such as people.
        rates: The attributes that are averaged, such as incomes.
        streets: An OpenStreetMap extract. Default: the one that is given as places.
        edges: Weighted edges among regions, places, words or nodes of your own.
        visits: People with the places that they visit, which links those places.
        within: Keep to one area: an administrative name in the extract, a file of polygons, or
            WEST,SOUTH,EAST,NORTH. What lies over 5 km from it, or from the regions, is left out.
        grid: Lay an H3 grid, such as h3:9. Default: one that suits, if there are no regions.
        periods: Periods to work out in advance: day-night, weekday-weekend, or your own, such as
            lunch=11-14,late=22-4.
        word_vectors: Pretrained words: a GloVe or word2vec file, or a Hugging Face model.
        method: How to learn: default, tne, or one of the baselines.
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
        **settings: The method's hyper-parameters, such as samples=0.

    Returns:
        The atlas, which `save` writes to a file.

    Examples:
        >>> import placelore
        >>> atlas = placelore.embed("districts.geojson", "places.csv", quiet=True)
        >>> atlas.profile("old-docks")["category"][0]
        'Nightlife'
    """
    from placelore.atlas import build
    from placelore.atlas.corpus.inputs import Inputs
    from placelore.atlas.methods import registry as atlas_registry

    inputs = Inputs(regions, places, texts, edges, visits, streets, trips, attributes, within)
    reading = ReadOptions(
        columns or {},
        region_id,
        timezone,
        date_order,
        crs,
        counts,
        rates,
        kinds=kinds,
        encoding=encoding,
    )
    hyperparameters = dict(settings)
    if dim is not None:
        hyperparameters["dim"] = dim
    recipe = atlas_registry.recipe(method, hyperparameters, seed, parse_periods(periods))
    pretrained = None if word_vectors is None else str(word_vectors)
    with runtime.job(threads, quiet):
        return Atlas(build.embed(inputs, reading, recipe, grid, pretrained, dask))


@public
def fit(
    visits: Source,
    places: Source | None = None,
    friends: Source | None = None,
    atlas: Atlas | PathLike | None = None,
    *,
    rating_scale: RatingScale | None = None,
    method: str = "default",
    dim: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    quiet: bool = False,
    kinds: Kinds | None = None,
    columns: Columns | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    crs: str | None = None,
    encoding: str | None = None,
    **settings: Unpack[GuideSettings],
) -> Guide:
    """Learn from a log of visits where people will want to go.

    Only the visits are needed. Each input is a file, a folder, a glob or a DataFrame, or a list of
    those.

    Args:
        visits: A table of `user_id` and `place_id`, with any of `count`, `time` and `rating`.
        places: A table of `place_id`, with any of `lat`, `lon`, `name`, `category` and more.
        friends: A table of `user_id` and `friend_id`. A friendship counts both ways.
        atlas: An atlas of the same places. It adds its vectors, and regions to recommend.
        rating_scale: The worst rating and the best. It is needed unless they are plainly 1 and 5.
        method: How to learn: default, geo-srank, srank, bpr, popular, wrmf, geomf, rank-geofm or
            irenmf.
        dim: The length of the factors.
        seed: The same seed gives the same result, on any number of threads.
        threads: How many threads to use. Default: one for each core.
        quiet: Print no progress and no account.
        kinds: Your own word on what some categories are, as a table of `category` and `kind`.
        columns: The columns of roles that are not recognised by name, each under its TABLE.ROLE,
            such as places.category.
        timezone: The local time zone, such as Europe/Helsinki. Default: that of the coordinates.
        date_order: How to read a date such as 01/02/2024: dmy or mdy.
        crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
        encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.
        **settings: The method's hyper-parameters, such as epochs=0.

    Returns:
        The guide, which `save` writes to a file.

    Examples:
        >>> import placelore
        >>> guide = placelore.fit("visits.csv", "places.csv", method="popular", quiet=True)
        >>> len(guide.recommend("u17", k=5))
        5
    """
    from placelore.guide.data.ingest import read_data, read_streets

    recommender, chosen = registry.chosen(method, {"dim": dim, **settings})
    reading = ReadOptions(
        columns or {},
        timezone=timezone,
        date_order=date_order,
        crs=crs,
        rating_scale=rating_scale,
        kinds=kinds,
        encoding=encoding,
    )
    with runtime.job(threads, quiet):
        source = atlas_model(atlas)
        data, areas = read_data(visits, places, friends, source, reading)
        streets = read_streets(places, source, data, reading)
        words = None if source is None else WordVectors.of(source)
        fitted = recommender.fit(data, chosen, Run(seed))
        model = GuideModel(fitted, areas, seed, reading.summary(), streets, words)
        runtime.say(describe(model.inputs))
    return Guide(model)


def load(path: PathLike) -> Any:
    """Open a saved atlas or guide, whichever the file holds.

    A type checker cannot know which that is, so it checks nothing that you do with the result.
    With `Atlas.load` and `Guide.load` it does.

    Args:
        path: The model's file.

    Returns:
        An `Atlas` or a `Guide`.

    Examples:
        >>> import placelore
        >>> type(placelore.load("town.guide")).__name__
        'Guide'
    """
    return opened(Archive(path))


def opened(archive: Archive) -> Atlas | Guide:
    """Return the model in an open file."""
    if archive.kind == Atlas.kind:
        return Atlas.opened(archive)
    return Guide.opened(archive)


def atlas_model(atlas: Atlas | PathLike | None) -> AtlasModel | None:
    """Return the model of an atlas that was given either as itself or as the path of its file."""
    if atlas is None:
        return None
    if isinstance(atlas, str | os.PathLike):
        return Atlas.load(atlas).model
    if isinstance(atlas, Atlas):
        return atlas.model
    raise InputError(f"atlas takes an Atlas or the path of one, not a {type(atlas).__name__}.")
