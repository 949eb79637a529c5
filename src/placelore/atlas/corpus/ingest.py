"""From input files to a corpus: read, count, and join."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from placelore import cluster, runtime
from placelore.atlas.corpus import merge, trips, word_counts
from placelore.atlas.corpus.corpus import GRID_LAYER, Corpus
from placelore.atlas.corpus.zoning import with_zones
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.times import timezone_at
from placelore.inputs.report import InputReport
from placelore.inputs.sources import Item, Source, digest, expand
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.regions import read_regions
from placelore.inputs.tables.texts import read_texts
from placelore.spatial import grid as grids
from placelore.spatial.sphere import centre
from placelore.streets.build import street_map


@dataclass(frozen=True)
class Inputs:
    regions: Source | None = None
    places: Source | None = None
    texts: Source | None = None
    edges: Source | None = None
    visits: Source | None = None
    streets: Source | None = None
    trips: Source | None = None
    attributes: Source | None = None

    def unseen(self, seen: list[dict[str, Any]], options: ReadOptions) -> "Inputs":
        """The inputs less the files and frames whose content has been counted: those in ``seen``, and repeats."""
        fresh: dict[str, Any] = {}
        for table in ("places", "texts", "edges", "visits", "trips"):
            marks = {entry["digest"] for entry in seen if entry["table"] == table}
            items, kept = [] if getattr(self, table) is None else expand(getattr(self, table)), []
            for item in items:
                mark = digest(item) if marks or len(items) > 1 else ""
                if mark in marks:
                    name = "a DataFrame" if isinstance(item, pd.DataFrame) else item.name
                    options.reports.append(
                        InputReport(table, name, mark, notes=["seen before, so it is not counted again"])
                    )
                else:
                    marks.add(mark)
                    kept.append(item)
            fresh[table] = kept or None
        return replace(self, **fresh)


def ingest(
    corpus: Corpus, inputs: Inputs, options: ReadOptions, grid: str | None = None, dask: str | None = None
) -> Corpus:
    """The corpus with the regions, places and texts of the inputs. With no regions at all, it lays a grid."""
    resolution = grids.parse(grid) if grid else corpus.grid
    with runtime.progress("Reading"):
        regions = None if inputs.regions is None else read_regions(inputs.regions, options)
        places = merge.merged_places(
            corpus.places, None if inputs.places is None else read_places(inputs.places, options)
        )
    if resolution is not None and len(places):
        # Refuses a grid that is too fine before texts are read.
        grids.covering(places["lat"], places["lon"], resolution)
    context = word_counts.Context(
        places.set_index("place_id")[["lat", "lon"]], options.timezone, corpus.tokeniser, corpus.settings.passage
    )
    with cluster.connect(dask) as spread:
        counted = _count(
            context, [] if inputs.texts is None else expand(inputs.texts), options, spread if dask else None
        )
        points = pd.concat([places[["lat", "lon"]], counted.points[["lat", "lon"]]])
        wordless = not len(points) and not len(corpus.cells)
        gridded = resolution is not None or (regions is None and not len(corpus.regions))
        if wordless and gridded and inputs.texts is None:
            points, resolution = _ground(regions, inputs.trips, resolution, corpus, options)
        if wordless and (inputs.texts is not None or (inputs.trips is inputs.attributes is corpus.zones is None)):
            hint = " The texts name place ids: give the places too." if counted.left_out.iloc[0] else ""
            raise InputError(f"There is no place, and no text with both a word and a position.{hint}")
        if resolution is None and regions is None and not len(corpus.regions):
            basis = places if len(places) >= len(counted.points) / 10 else counted.points
            resolution = grids.choose_resolution(basis["lat"], basis["lon"])
        with runtime.progress("Joining"):
            if resolution is not None and len(points):
                regions = pd.concat([regions, _grid(points, resolution, corpus)], ignore_index=True)
            if regions is not None and len(regions):
                corpus = merge.add_regions(corpus, regions)
            if inputs.places is not None:
                corpus = merge.set_places(corpus, places)
                outside = int((corpus.region_places.sum(axis=0) == 0).sum())
                _report_outside(corpus, "places", len(places), outside, places, options)
            if len(counted.slots):
                corpus, outside = merge.add_texts(corpus, counted, spread)
                _report_outside(corpus, "texts", int(counted.slot_texts.sum()), outside, counted.points, options)
    if not wordless and not corpus.bags.nnz:
        raise InputError(
            f"There are no words to learn from. A word must be in {word_counts.MIN_TEXTS} different texts, or in a "
            "place's name, category or description. Name such a column with --map places.category=COLUMN."
        )
    # The first extract given as places is the street map too. Only --streets replaces it.
    source = inputs.places if inputs.streets is None and corpus.streets is None else inputs.streets
    if source is not None:
        with runtime.progress("Reading streets"):
            streets = street_map(source, options, corpus.geometries, required=inputs.streets is not None)
        corpus = corpus.changed(streets=streets)
    zone = options.timezone or corpus.timezone or timezone_at(*_middle(corpus))
    corpus = corpus.changed(grid=resolution, timezone=zone, timezone_given=options.timezone is not None)
    if (regions is None or not len(regions)) and inputs.trips is None and inputs.attributes is None:
        return corpus
    return with_zones(corpus, inputs.attributes, inputs.trips, options)


def _middle(corpus: Corpus) -> tuple[float, float]:
    lat, lon = corpus.positions if len(corpus.points) else corpus.regions[["lat", "lon"]].to_numpy().T
    typical = np.argsort(lon)[len(lon) // 2]
    return lat[typical], lon[typical]


def _count(
    context: word_counts.Context, items: list[Item], options: ReadOptions, spread: cluster.Spread | None
) -> word_counts.WordCounts:
    if not items:
        return word_counts.total(context, [])
    with runtime.progress("Counting texts") as advance:
        if spread is None:
            counted = _count_here(context, items, options, advance)
        else:
            counted = word_counts.total(context, _count_there(context, items, options, advance, spread))
    for reason, rows in counted.left_out.items():
        options.leave_out("texts", str(reason), rows)
    return counted


def _count_here(
    context: word_counts.Context, items: list[Item], options: ReadOptions, advance: runtime.Advance
) -> word_counts.WordCounts:
    batches = read_texts(items, options)

    def batch_counts() -> Iterator[word_counts.WordCounts]:
        while group := list(islice(batches, min(runtime.threads(), 4))):
            yield from runtime.parallel(partial(word_counts.count, context), group)
            advance(sum(map(len, group)))

    return word_counts.total(context, batch_counts())


def _count_there(
    context: word_counts.Context,
    items: list[Item],
    options: ReadOptions,
    advance: runtime.Advance,
    spread: cluster.Spread,
) -> Iterator[word_counts.WordCounts]:
    shards = [item if isinstance(item, pd.DataFrame) else item.resolve() for item in items]
    for counted, reports in spread(_count_shard, shards, (context, replace(options, reports=[]))):
        options.reports += reports
        advance(counted.slot_texts.sum())
        yield counted


def _count_shard(
    shared: tuple[word_counts.Context, ReadOptions], item: Item
) -> tuple[word_counts.WordCounts, list[InputReport]]:
    options = replace(shared[1], reports=[])
    return _count_here(shared[0], [item], options, lambda rows: None), options.reports


def _grid(points: pd.DataFrame, resolution: int, corpus: Corpus) -> pd.DataFrame:
    """The cells over the points that the corpus does not have yet."""
    cells = grids.cover(points["lat"], points["lon"], resolution)
    ids = pd.Series([f"{GRID_LAYER}/{cell:x}" for cell in cells["cell"].tolist()], dtype="str")
    table = pd.DataFrame({"id": ids, "layer": GRID_LAYER, "name": "", "geometry": cells["geometry"]})
    return table[~ids.isin(corpus.regions["id"])]


def _ground(
    regions: pd.DataFrame | None, source: Source | None, resolution: int | None, corpus: Corpus, options: ReadOptions
) -> tuple[pd.DataFrame, int | None]:
    """For an atlas without places or texts: the points to lay a grid over, and its resolution."""
    if regions is not None and resolution is not None:
        lat, lon = grids.points_over(regions["geometry"].to_numpy(), resolution)
        return pd.DataFrame({"lat": lat, "lon": lon}), resolution
    points = corpus.places[:0] if source is None else trips.busy_points(source, replace(options, reports=[]))
    if not len(points) and not len(corpus.regions):
        raise InputError("No three trips start or end at one spot. If they name regions, give --regions too.")
    return points, grids.choose_resolution(points["lat"], points["lon"]) if resolution is None else resolution


def _report_outside(
    corpus: Corpus, table: str, rows: int, outside: int, points: pd.DataFrame, options: ReadOptions
) -> None:
    """Rows outside every region stay, for their words and for regions that come later. None inside is a mistake."""
    if outside == rows:
        here, there = centre(points["lat"], points["lon"]), centre(corpus.regions["lat"], corpus.regions["lon"])
        sample = points.iloc[:: max(1, len(points) // 1000)].rename(columns={"lat": "lon", "lon": "lat"})
        swapped = merge.inside(sample[sample["lat"].abs() <= 90], corpus.geometries, corpus.regions["layer"]).nnz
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
        options.note(table, f"{outside:,} lie outside every region, and count only as words and surroundings")
