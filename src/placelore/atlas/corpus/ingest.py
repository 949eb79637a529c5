"""From input files to a corpus: read, count, and join."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from placelore import cluster, runtime
from placelore.atlas.corpus import (
    bounds,
    classifying,
    homes,
    locating,
    merge,
    neighbourhoods,
    slots,
    superseding,
    trips,
    word_counts,
)
from placelore.atlas.corpus import grid as grid_layer
from placelore.atlas.corpus import places as place_table
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.inputs import Inputs
from placelore.atlas.corpus.privacy import MIN_PEOPLE
from placelore.atlas.corpus.zoning import with_zones
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.times import timezone_at
from placelore.inputs.sources import Source
from placelore.spatial import grid as grids
from placelore.spatial.sphere import centre
from placelore.streets import merge as street_maps
from placelore.streets.build import street_map
from placelore.streets.extent import covered
from placelore.streets.model import StreetMap

_BLURRED = "are kept only for an area wider than their region, where enough people wrote"
if TYPE_CHECKING:
    from placelore.taxonomy.likeness import SentenceModel

_SWAP_SAMPLE = 1000  # About so many points are tried with their lat and lon swapped.


class _WithTexts(NamedTuple):
    """A corpus after the texts of a run have come."""

    corpus: Corpus
    points: pd.DataFrame | None = None  # The texts' distinct positions, if any text was kept.
    hint: str = ""  # Why none was kept.


def ingest(
    corpus: Corpus,
    inputs: Inputs,
    options: ReadOptions,
    grid: str | None = None,
    dask: str | None = None,
    encoder: "SentenceModel | None" = None,
) -> Corpus:
    """Return the corpus with all that the inputs hold.

    Args:
        corpus: An empty corpus, or that of the atlas to update.
        inputs: The files or frames.
        options: How to read them. It also collects the account of what was read.
        grid: A grid to lay, such as ``h3:9``. With no regions at all, one is laid unasked.
        dask: The Dask cluster that counts the texts, if any.
        encoder: A sentence model, which reads the categories that are otherwise unknown.
    """
    corpus = classifying.corrected(corpus, options)
    resolution = grids.parse(grid) if grid else corpus.grid
    earlier = corpus
    with runtime.progress("Reading"):
        corpus, regions, options.ground = bounds.read(corpus, inputs, options, resolution)
        with bounds.explained("places", corpus, options):
            places = place_table.read(corpus, inputs.places, options)
    positions = places.positions
    corpus = corpus.changed(closed=places.closed)
    if regions is not None:
        corpus = neighbourhoods.giving_way(corpus, regions, options)
        merge.check_region_ids(corpus, regions, options)
    if resolution is not None and positions is not None and len(positions):
        # This refuses a grid that is too fine, before any time is spent on texts.
        grids.covering(positions["lat"], positions["lon"], resolution)
    has_regions = len(corpus.regions) > 0 or (regions is not None and len(regions) > 0)
    has_grid = resolution is not None or not has_regions

    join = partial(_with_regions_and_places, corpus, regions, places)
    text_tasks = inputs.tasks("texts")
    if text_tasks:
        located = places.table.set_index("place_id")[["lat", "lon", "home"]]
        context = word_counts.Context(located, options.timezone, corpus.tokeniser)
        with bounds.explained("texts", corpus, options):
            corpus, points, hint = _with_texts(join, context, text_tasks, options, has_grid, dask)
    else:
        corpus, points, hint = _WithTexts(join())

    has_documents = len(corpus.places) > 0 or len(corpus.cells) > 0
    if not has_documents:
        _check_measured(corpus, inputs, hint)
        if has_grid:
            corpus = _with_bare_grid(corpus, regions, inputs.trips, resolution, options)
    elif has_grid and any(new is not None for new in (positions, points, inputs.within)):
        if resolution is None:
            resolution = grid_layer.suited(corpus, points)
        corpus = grid_layer.lay(corpus, resolution)
    if positions is not None:
        _report_places(corpus, options)
    corpus = corpus.classified(encoder)
    if positions is not None or options.kinds is not None:
        classifying.report(corpus, options)
    if has_documents and not corpus.bags.nnz:
        raise InputError(
            f"There are no words to learn from. A word must be used by {MIN_PEOPLE} people, or be "
            "in a place's name, category or description. Name such a column with "
            "--map places.category=COLUMN."
        )

    reading = replace(options, reports=[])
    streets = _streets(corpus, inputs, reading)
    options.last_extract.clear()
    corpus = superseding.superseded(corpus, earlier, places, streets, options)
    if streets is not None and _is_wanted(streets, corpus, inputs):
        options.reports += reading.reports
        corpus = _with_streets(corpus, streets)
    corpus = neighbourhoods.lay(corpus, earlier)
    options.ground = None
    bounds.note_short_extract(corpus, options)
    timezone = options.timezone or corpus.timezone or _timezone_of(corpus)
    corpus = corpus.changed(timezone=timezone, timezone_given=options.timezone is not None)
    trip_tasks = inputs.tasks("trips")
    has_measures = trip_tasks or inputs.attributes is not None or options.counts or options.rates
    if has_measures or corpus.regions is not earlier.regions:
        corpus = with_zones(corpus, inputs.attributes, trip_tasks, options)
    return corpus


def _with_regions_and_places(
    corpus: Corpus, regions: pd.DataFrame | None, places: place_table.NewPlaces
) -> Corpus:
    if regions is not None and len(regions):
        corpus = merge.add_regions(corpus, regions)
    if places.positions is not None:
        corpus = merge.set_places(corpus, places.table)
        corpus = merge.locate_places(corpus, places.positions)
    return corpus


def _with_texts(
    join: Callable[[], Corpus],
    context: word_counts.Context,
    tasks: list[word_counts.Task],
    options: ReadOptions,
    has_grid: bool,
    dask: str | None,
) -> _WithTexts:
    """Read texts while ``join`` makes the corpus, and then add them to it."""
    with cluster.connect(dask) as spread:
        read = partial(word_counts.read, context, tasks, options, spread if dask else None)
        texts, corpus = runtime.together(read, join)
        count = int(texts.table["copies"].sum())
        if not count and texts.left_out[word_counts.UNKNOWN_PLACE]:
            return _WithTexts(corpus, hint=" The texts name place ids: give the places too.")
        if not count:
            return _WithTexts(corpus)
        with runtime.progress("Joining"):
            added = slots.add_texts(corpus, texts, spread)

    if not has_grid:
        _report_outside(corpus, "texts", count, added.outside, added.points, options)
    _report_texts(added, options)
    if added.dropped < count:
        return _WithTexts(added.corpus, added.points)
    # Nothing of these files is kept, so they may count when they come with more.
    for report in options.reports:
        if report.table == "texts":
            report.tally = None
    hint = f" A text is kept only with those of {MIN_PEOPLE} people nearby who share a word."
    return _WithTexts(corpus, hint=hint)


def _check_measured(corpus: Corpus, inputs: Inputs, hint: str) -> None:
    """Refuse a corpus with no documents, unless it is meant to be of trips or attributes alone."""
    measures = (inputs.trips, inputs.attributes, corpus.zones)
    if inputs.texts is not None or all(given is None for given in measures):
        raise InputError(f"There is no place, and no text with both a word and a position.{hint}")


def _with_bare_grid(
    corpus: Corpus,
    regions: pd.DataFrame | None,
    trip_source: Source | None,
    resolution: int | None,
    options: ReadOptions,
) -> Corpus:
    """A corpus without places or texts, with a grid over the new regions or else the trips."""
    if regions is not None and resolution is not None:
        lat, lon = grids.points_over(regions["geometry"].to_numpy(), resolution)
        return grid_layer.cover(corpus, pd.DataFrame({"lat": lat, "lon": lon}), resolution)
    points = corpus.places[:0]
    if trip_source is not None:
        points = trips.busy_points(trip_source, replace(options, reports=[]))
    if not len(points) and not len(corpus.regions):
        raise InputError(
            "No three trips start or end at one spot. If they name regions, give --regions too."
        )
    if resolution is None:
        resolution = grids.choose_resolution(points["lat"], points["lon"])
    return grid_layer.cover(corpus, points, resolution)


def _streets(corpus: Corpus, inputs: Inputs, options: ReadOptions) -> StreetMap | None:
    """The streets of --streets, or else of the extracts that are given as places."""
    named = inputs.streets is not None
    source = inputs.streets if named else inputs.places
    if source is None:
        return None
    polygons = corpus.geometries
    if corpus.within is not None:
        polygons = np.append(polygons[~corpus.on_grid], corpus.within)
    return street_map(source, options, polygons, required=named)


def _is_wanted(streets: StreetMap, corpus: Corpus, inputs: Inputs) -> bool:
    """Only --streets replaces the streets of ground that has some already."""
    if corpus.streets is None or inputs.streets is not None:
        return True
    return not covered(streets, corpus.streets).all()


def _with_streets(corpus: Corpus, streets: StreetMap) -> Corpus:
    if corpus.streets is not None:
        streets = street_maps.merged(corpus.streets, streets)
    return corpus.changed(streets=streets)


def _timezone_of(corpus: Corpus) -> str:
    """The time zone of the document, or else the region, that has the median longitude."""
    lat, lon = corpus.positions
    if not len(lat):
        lat = corpus.regions["lat"].to_numpy()
        lon = corpus.regions["lon"].to_numpy()
    middle = np.argsort(lon)[len(lon) // 2]
    return timezone_at(lat[middle], lon[middle])


def _report_texts(added: slots.Added, options: ReadOptions) -> None:
    """Say what the privacy rule has cost."""
    few = f"fewer than {MIN_PEOPLE} people"
    losses = [
        (added.dropped, f"are not kept, as {few} wrote near them"),
        (added.blurred, _BLURRED),
        (added.rare_words, f"rare words are not kept, as {few} use them here"),
    ]
    for count, fate in losses:
        if count:
            options.note("texts", f"{count:,} {fate}")


def _report_places(corpus: Corpus, options: ReadOptions) -> None:
    """Say how many places are in no region."""
    outside = corpus.region_places.sum(axis=0) == 0
    lone = outside & ~homes.near(corpus.places)
    if lone.any():
        options.note("places", f"{lone.sum():,} homes stand alone, so no region counts them")
    if not lone.all():
        places = corpus.places[~lone]
        _report_outside(corpus, "places", len(places), int(outside[~lone].sum()), places, options)


def _report_outside(
    corpus: Corpus, table: str, rows: int, outside: int, points: pd.DataFrame, options: ReadOptions
) -> None:
    """Note the rows outside every region, and refuse a table that has no others.

    They stay, for their words and for regions that come later.
    """
    if outside == rows:
        lat, lon = centre(points["lat"], points["lon"])
        regions_lat, regions_lon = centre(corpus.regions["lat"], corpus.regions["lon"])
        raise InputError(
            f"None of the {rows:,} {table} lies in any region. They are round {lat:.2f},{lon:.2f} "
            f"and the regions round {regions_lat:.2f},{regions_lon:.2f}. "
            f"{_swap_hint(corpus, points)}"
        )
    if outside:
        note = f"{outside:,} lie outside every region, and count only as words and surroundings"
        options.note(table, note)


def _swap_hint(corpus: Corpus, points: pd.DataFrame) -> str:
    step = max(1, len(points) // _SWAP_SAMPLE)
    swapped = points.iloc[::step].rename(columns={"lat": "lon", "lon": "lat"})
    swapped = swapped[swapped["lat"].abs() <= 90]
    if locating.inside(swapped, corpus.geometries, corpus.regions["layer"]).nnz:
        return "With lat and lon swapped they would: swap those columns."
    return "Are they of the same city, and are lat and lon swapped in either?"
