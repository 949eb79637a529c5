"""How far an atlas reaches: the area of ``--within``, and the ground from which rows are kept.

The *ground* is the regions and that area, with their surroundings. A grid with no such area is laid
wherever there is anything, so then nothing is left out.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore.atlas.corpus.corpus import Corpus, Shapes
from placelore.atlas.corpus.inputs import History, Inputs
from placelore.errors import InputError
from placelore.inputs.formats.sheets import BEYOND
from placelore.inputs.options import ReadOptions
from placelore.inputs.reader import NoRowsError
from placelore.inputs.tables.regions import read_regions
from placelore.inputs.tables.within import Area, read_within
from placelore.spatial.ground import SURROUNDINGS_KM, lies_beyond, surroundings
from placelore.spatial.shapes import area_km2, centres
from placelore.streets.extent import falls_short

_LEAST_SHARE = 0.1  # A region with less of itself in the area is a neighbour, or holds the city.


class Bounded(NamedTuple):
    """What a run knows before it reads any row."""

    corpus: Corpus  # It has the area.
    regions: pd.DataFrame | None  # The new regions that lie in it.
    ground: shapely.Geometry | None


def read(corpus: Corpus, inputs: Inputs, options: ReadOptions, resolution: int | None) -> Bounded:
    """Read a run's area and regions. ``resolution`` is that of the grid, if there is one."""
    area = None
    if inputs.within is not None:
        area = read_within(inputs.within, [inputs.regions, inputs.streets, inputs.places], options)
        corpus = _with_area(corpus, area, options)
    regions = None
    if inputs.regions is not None:
        regions = read_regions(inputs.regions, options)
    if regions is not None and area is not None:
        regions = _in_area(regions, area, options)

    polygons = [*corpus.geometries[~corpus.on_grid]]
    if regions is not None:
        polygons += regions["geometry"].tolist()
    if corpus.within is not None:
        polygons.append(corpus.within)
    elif resolution is not None:
        polygons = []
    return Bounded(corpus, regions, surroundings(polygons) if polygons else None)


def _with_area(corpus: Corpus, area: Area, options: ReadOptions) -> Corpus:
    """The corpus with an area added to its own, which for want of one is that of its grid."""
    earlier = corpus.within or shapely.union_all(corpus.geometries[corpus.on_grid])
    [km2] = area_km2([area.shape])
    note = f"{area.name}, {km2:,.1f} km², with {SURROUNDINGS_KM} km of surroundings"
    if len(corpus.regions):
        note += ", as well as the ground that the atlas had"
    options.note("within", note)
    united = shapely.union(earlier, area.shape) if earlier else area.shape
    return corpus.changed(area=Shapes(pd.DataFrame({"wkb": [united.wkb]})))


def _in_area(regions: pd.DataFrame, area: Area, options: ReadOptions) -> pd.DataFrame:
    """The regions that lie in an area, each of them whole."""
    polygons = regions["geometry"].to_numpy()
    shapely.prepare(area.shape)
    is_kept = shapely.contains(area.shape, polygons)
    crosses = shapely.intersects(area.shape, polygons) & ~is_kept
    inside = shapely.area(shapely.intersection(polygons[crosses], area.shape))
    is_kept[crosses] = inside >= _LEAST_SHARE * shapely.area(polygons[crosses])
    if not is_kept.any():
        raise InputError(
            f"No region has a tenth of itself within {area.name}. That is round "
            f"{_middle([area.shape])}, and the regions are round {_middle(polygons)}. "
            "In a box, longitude comes first."
        )
    options.leave_out("regions", "outside the area of --within", int((~is_kept).sum()))
    return regions[is_kept].reset_index(drop=True)


def _middle(polygons: np.ndarray | list[shapely.Geometry]) -> str:
    lat, lon = centres([shapely.geometrycollections(polygons)])
    return f"{lat[0]:.2f},{lon[0]:.2f}"


@contextmanager
def explained(table: str, corpus: Corpus, options: ReadOptions) -> Iterator[None]:
    """Say where a table lies, if it is refused because all of its rows are off the ground."""
    has_area = corpus.within is not None
    earlier_labels = set(options.extents.known)
    try:
        yield
    except NoRowsError:
        reports = [report for report in options.reports if report.table == table]
        if options.ground is None or not any(BEYOND in report.left_out for report in reports):
            raise
        ground = "region or area of --within" if has_area else "region"
        where = f"That ground is round {_middle([options.ground])}"
        hint = "Are they of the same city, and are lat and lon swapped in either?"
        if has_area:
            hint += " In a box, longitude comes first."
        for label in sorted(options.extents.known.keys() - earlier_labels)[:1]:
            extent = options.extents.known[label]
            where += f", and the {table} round {extent}"
            lat, lon = extent.middle
            if not lies_beyond(options.ground, lat=lon, lon=lat):
                hint = "With lat and lon swapped they would: swap those columns."
        raise InputError(
            f"None of the {table} lies in any {ground}, or within {SURROUNDINGS_KM} km of one. "
            f"{where}. {hint} To take in other ground, give its --regions or --within."
        ) from None


def note_short_extract(corpus: Corpus, options: ReadOptions) -> None:
    """Say which regions reach beyond the extracts, if the run has read one."""
    if corpus.streets is None or not any(report.table == "streets" for report in options.reports):
        return
    lacks = "so they lack some or all of its places and streets: use a larger extract"
    is_named = ~corpus.on_grid
    short = corpus.regions[is_named][falls_short(corpus.streets, corpus.geometries[is_named])]
    if len(short):
        example = short["name"].iloc[0] or short["id"].iloc[0]
        options.note(
            "regions", f"the extract stops short of {len(short):,}, such as {example}, {lacks}"
        )
    if corpus.within is not None and falls_short(corpus.streets, [corpus.within])[0]:
        options.note("within", "the extract stops short of a part of this area")


def with_grounds(
    earlier: pd.DataFrame | None, options: ReadOptions, first_entry: int
) -> pd.DataFrame | None:
    """An atlas's ``grounds``, with those of the files of a run."""
    entries = enumerate(options.reports, first_entry)
    rows = [(entry, report.ground) for entry, report in entries if report.ground]
    if not rows:
        return earlier
    return pd.concat([earlier, pd.DataFrame(rows, columns=["entry", "wkb"])], ignore_index=True)


def note_later_regions(history: History, polygons: np.ndarray, options: ReadOptions) -> None:
    """Say which new regions lie where rows were left out, unless such rows have come again."""
    given = {report.table for report in options.reports if report.read}
    is_short = np.zeros(len(polygons), bool)
    tables = []
    for table in sorted({"places", "texts"} - given):
        entries = {at: each for at, each in enumerate(history.reports) if each["table"] == table}
        if not any(BEYOND in report["left_out"] for report in entries.values()):
            continue
        read_on = [ground for ground in map(history.ground_at, entries) if ground]
        is_beyond = ~shapely.covers(read_on[-1], polygons)
        if is_beyond.any():
            is_short |= is_beyond
            tables.append(table)
    if tables:
        flags = " ".join(f"--{table} FILE" for table in tables)
        options.note(
            "regions",
            f"{is_short.sum():,} reach beyond the ground whose {' and '.join(tables)} the atlas "
            f"has kept. To bring those in, give them again: update --regions FILE {flags}",
        )
