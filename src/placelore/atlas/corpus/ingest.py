"""From input files to a corpus: read, count, and join."""

from dataclasses import replace

import numpy as np
import pandas as pd

from placelore import cluster, runtime
from placelore.atlas.corpus import grid as grid_layer
from placelore.atlas.corpus import homes, merge, slots, trips, word_counts
from placelore.atlas.corpus import places as place_table
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.inputs import Inputs
from placelore.atlas.corpus.privacy import MIN_PEOPLE
from placelore.atlas.corpus.zoning import with_zones
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.times import timezone_at
from placelore.inputs.sources import Source
from placelore.inputs.tables.regions import read_regions
from placelore.spatial import grid as grids
from placelore.spatial.sphere import centre
from placelore.streets import merge as street_maps
from placelore.streets.build import street_map

_BLURRED = "are kept only for an area wider than their region, where enough people wrote"


def ingest(
    corpus: Corpus,
    inputs: Inputs,
    options: ReadOptions,
    grid: str | None = None,
    dask: str | None = None,
) -> Corpus:
    """The corpus with the regions, places and texts of the inputs. With no regions at all, it lays a grid."""
    resolution, before = grids.parse(grid) if grid else corpus.grid, corpus.regions
    with runtime.progress("Reading"):
        regions = None if inputs.regions is None else read_regions(inputs.regions, options)
        places, exact, closed = place_table.read(corpus, inputs.places, options)
    corpus = corpus.changed(closed=closed)
    if regions is not None:
        merge.check_region_ids(corpus, regions, options)
    if resolution is not None and exact is not None and len(exact):
        grids.covering(
            exact["lat"], exact["lon"], resolution
        )  # Refuses a grid that is too fine before texts are read.
    gridded = resolution is not None or not (
        len(corpus.regions) or (regions is not None and len(regions))
    )

    def joined() -> Corpus:
        grown = (
            corpus if regions is None or not len(regions) else merge.add_regions(corpus, regions)
        )
        return (
            grown if exact is None else merge.locate_places(merge.set_places(grown, places), exact)
        )

    if tasks := inputs.tasks("texts"):
        located = places.set_index("place_id")[["lat", "lon", "home"]]
        context = word_counts.Context(located, options.timezone, corpus.tokeniser)
        with cluster.connect(dask) as spread:
            texts, corpus = runtime.together(
                lambda: word_counts.read(context, tasks, options, spread if dask else None), joined
            )
            corpus, points, hint = _with_texts(corpus, texts, options, gridded, spread)
    else:
        corpus, points, hint = joined(), None, ""
    wordless = not len(corpus.places) and not len(corpus.cells)
    if wordless and (
        inputs.texts is not None or (inputs.trips is inputs.attributes is corpus.zones is None)
    ):
        raise InputError(f"There is no place, and no text with both a word and a position.{hint}")
    if gridded and wordless:
        corpus = grid_layer.cover(
            corpus, *_ground(regions, inputs.trips, resolution, corpus, options)
        )
    elif gridded and (exact is not None or points is not None):
        if resolution is None:
            resolution = grid_layer.suited(corpus, points)
        corpus = grid_layer.lay(corpus, resolution)
    if exact is not None:
        _report_places(corpus, options)
    if not wordless and not corpus.bags.nnz:
        raise InputError(
            f"There are no words to learn from. A word must be used by {MIN_PEOPLE} people, or be in a "
            "place's name, category or description. Name such a column with --map places.category=COLUMN."
        )
    corpus = _with_streets(corpus, inputs, options)
    zone = options.timezone or corpus.timezone or timezone_at(*_middle(corpus))
    corpus = corpus.changed(timezone=zone, timezone_given=options.timezone is not None)
    measured = bool(inputs.tasks("trips")) or inputs.attributes is not None
    if corpus.regions is before and not (measured or options.counts or options.rates):
        return corpus
    return with_zones(corpus, inputs.attributes, inputs.tasks("trips"), options)


def _middle(corpus: Corpus) -> tuple[float, float]:
    lat, lon = (
        corpus.positions if len(corpus.points) else corpus.regions[["lat", "lon"]].to_numpy().T
    )
    typical = np.argsort(lon)[len(lon) // 2]
    return lat[typical], lon[typical]


def _with_streets(corpus: Corpus, inputs: Inputs, options: ReadOptions) -> Corpus:
    """The corpus with the streets of --streets, or else of the extracts that are given as places.

    Only --streets replaces the streets of ground that has some already.
    """
    named = inputs.streets is not None
    source = inputs.streets if named else inputs.places
    if source is None:
        return corpus
    reading = replace(options, reports=[])
    streets = street_map(source, reading, corpus.geometries, required=named)
    if streets is None:
        return corpus
    if corpus.streets is not None:
        if not named and street_maps.covered(streets, corpus.streets).all():
            return corpus
        streets = street_maps.merged(corpus.streets, streets)
    options.reports += reading.reports
    return corpus.changed(streets=streets)


def _report_places(corpus: Corpus, options: ReadOptions) -> None:
    """Say how many places are in no region."""
    outside = corpus.region_places.sum(axis=0) == 0
    lone = outside & ~homes.near(corpus.places)
    if lone.any():
        options.note("places", f"{lone.sum():,} homes stand alone, so no region counts them")
    if not lone.all():
        places = corpus.places[~lone]
        _report_outside(corpus, "places", len(places), int(outside[~lone].sum()), places, options)


def _with_texts(
    corpus: Corpus,
    texts: word_counts.Texts,
    options: ReadOptions,
    gridded: bool,
    spread: cluster.Spread,
) -> tuple[Corpus, pd.DataFrame | None, str]:
    """The corpus with more texts, their positions, and a hint for when none was kept."""
    if not (count := int(texts.table["copies"].sum())):
        unknown = texts.left_out[word_counts.UNKNOWN_PLACE]
        return corpus, None, " The texts name place ids: give the places too." if unknown else ""
    with runtime.progress("Joining"):
        added = slots.add_texts(corpus, texts, spread)
    if not gridded:
        _report_outside(corpus, "texts", count, added.outside, added.points, options)
    if added.dropped:
        options.note(
            "texts",
            f"{added.dropped:,} are not kept, as fewer than {MIN_PEOPLE} people wrote near them",
        )
    if added.blurred:
        options.note("texts", f"{added.blurred:,} {_BLURRED}")
    if added.rare_words:
        rule = f"as fewer than {MIN_PEOPLE} people use them here"
        options.note("texts", f"{added.rare_words:,} rare words are not kept, {rule}")
    if added.dropped < count:
        return added.corpus, added.points, ""
    # Nothing of these files is kept, so they may count when they come with more.
    for report in options.reports:
        if report.table == "texts":
            report.tally = None
    return (
        corpus,
        None,
        f" A text is kept only with those of {MIN_PEOPLE} people nearby who share a word.",
    )


def _ground(
    regions: pd.DataFrame | None,
    source: Source | None,
    resolution: int | None,
    corpus: Corpus,
    options: ReadOptions,
) -> tuple[pd.DataFrame, int | None]:
    """For an atlas without places or texts: the points to lay a grid over, and its resolution."""
    if regions is not None and resolution is not None:
        lat, lon = grids.points_over(regions["geometry"].to_numpy(), resolution)
        return pd.DataFrame({"lat": lat, "lon": lon}), resolution
    points = (
        corpus.places[:0]
        if source is None
        else trips.busy_points(source, replace(options, reports=[]))
    )
    if not len(points) and not len(corpus.regions):
        raise InputError(
            "No three trips start or end at one spot. If they name regions, give --regions too."
        )
    return points, grids.choose_resolution(
        points["lat"], points["lon"]
    ) if resolution is None else resolution


def _report_outside(
    corpus: Corpus, table: str, rows: int, outside: int, points: pd.DataFrame, options: ReadOptions
) -> None:
    """Rows outside every region stay, for their words and for regions that come later. None inside is a mistake."""
    if outside == rows:
        here, there = (
            centre(points["lat"], points["lon"]),
            centre(corpus.regions["lat"], corpus.regions["lon"]),
        )
        sample = points.iloc[:: max(1, len(points) // 1000)].rename(
            columns={"lat": "lon", "lon": "lat"}
        )
        swapped = merge.inside(
            sample[sample["lat"].abs() <= 90], corpus.geometries, corpus.regions["layer"]
        ).nnz
        hint = (
            "With lat and lon swapped they would: swap those columns."
            if swapped
            else "Are they of the same city, and are lat and lon swapped in either?"
        )
        raise InputError(
            f"None of the {rows:,} {table} lies in any region. They are round {here[0]:.2f},{here[1]:.2f} and the "
            f"regions round {there[0]:.2f},{there[1]:.2f}. {hint}"
        )
    if outside:
        options.note(
            table, f"{outside:,} lie outside every region, and count only as words and surroundings"
        )
