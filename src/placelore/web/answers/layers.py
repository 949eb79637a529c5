"""Answers as a page holds them.

An answer whose rows are regions of the page shades those. Any other is an *overlay*: pins, dots or
shapes of its own, which are drawn over the shading.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore.atlas.analysis.targets import AtlasLookup
from placelore.atlas.corpus import ids
from placelore.atlas.corpus.corpus import GRID_LAYER
from placelore.atlas.view import View
from placelore.context import Spot
from placelore.errors import InputError, reworded
from placelore.inputs.options import ReadOptions
from placelore.inputs.reader import items_of
from placelore.inputs.sources import Source
from placelore.inputs.tables.shown import Shown, read_shown
from placelore.spatial.shapes import mended
from placelore.spatial.sphere import haversine_km, in_km
from placelore.text import TEXT
from placelore.web.answers.look import Figures, Look, Marks, Measure
from placelore.web.answers.looks import look_of
from placelore.web.layer_data import layer_shapes
from placelore.web.outlines import COARSE_UNITS, lines, table_positions, unwrapped
from placelore.web.packing import Part

MAX_ROWS = 100_000
_NO_REGION = -1
_NEAR_KM = 25  # A row that is further from every region is of another city.
# How far a row may lie from the region that it stands for, as shares of the region's width.
_EDGE_SLACK = 0.05
_CENTRE_SLACK = 0.15


class Regions(NamedTuple):
    """The regions of an atlas's page: the atlas, and the rows that it shows, in its order."""

    view: View
    rows: np.ndarray


@dataclass(frozen=True)
class Answer:
    """A table that is ready to be drawn.

    Attributes:
        table: Its rows.
        look: How they are drawn.
        given_title: The user's own title for it, if any.
        regions: The page's number for each row's region, or -1. It is None for an overlay.
        far: Which rows lie far from the atlas, if there is one.
        key: What the address calls it.
    """

    table: Shown
    look: Look
    given_title: str = ""
    regions: np.ndarray | None = None
    far: np.ndarray | None = None
    key: str = ""

    @property
    def title(self) -> str:
        return self.given_title or self.look.title or self.table.stem or "Your table"

    @property
    def names(self) -> list[str]:
        """What ``--colour`` may call it. A prediction also goes by what it predicts."""
        names = [self.title, self.table.stem]
        if self.look.sort == "prediction":
            names.append(self.table.constant("column") or "value")
        return [name for name in names if name]

    @property
    def measures(self) -> list[Measure]:
        """Those that have any value."""
        return [one for one in self.look.measures if np.isfinite(one.values).any()]

    @property
    def notices(self) -> list[str]:
        """What the reader must know of how it is drawn."""
        if self.regions is None:
            counts = {"with no position, which are not drawn": self.table.rows["lat"].isna().sum()}
        else:
            unknown = self.regions == _NO_REGION
            counts = {"of no region on this map, which are not drawn": unknown.sum()}
        if self.far is not None:
            counts[f"over {_NEAR_KM} km from the atlas's regions"] = self.far.sum()
        counted = [f"Rows {which}: {count:,}." for which, count in counts.items() if count]
        return reworded([*self.look.notices, *self.table.notices, *counted])


def read_answers(
    source: Source | None, options: ReadOptions, regions: Regions | None = None
) -> list[Answer]:
    """Read one table, a list of them, or a mapping from titles to them."""
    if source is None:
        return []
    lookup = None if regions is None else AtlasLookup(regions.view.corpus)
    answers = []
    for title, one in _titled(source, ""):
        for item in items_of(one, "tables to show"):
            answers.append(answer_on(read_shown(item, options, lookup), title, regions))
    return answers


def _titled(source: Source, title: str) -> Iterator[tuple[str, Source]]:
    """Yield the parts of a source in the order given, each with its title if it has one."""
    if isinstance(source, Mapping):
        for own_title, part in source.items():
            yield from _titled(part, str(own_title))
    elif isinstance(source, list | tuple):
        for part in source:
            yield from _titled(part, title)
    else:
        yield title, source


def answer_on(table: Shown, title: str, regions: Regions | None) -> Answer:
    """Make a table ready for a page with these regions, or refuse one that it could not show."""
    if len(table) > MAX_ROWS:
        raise InputError(f"{table.label} has {len(table):,} rows, and a map can show {MAX_ROWS:,}.")
    look = look_of(table)
    numbers = None
    if regions is not None and look.sort != "sites":  # A site may have the id of a grid's cell.
        numbers = _region_numbers(table, regions)
    if numbers is None and table.rows["lat"].isna().all():
        raise InputError(
            f"{table.label} has no positions, and names none of this map's regions. "
            "Is it an answer of this model?"
        )
    if numbers is None:
        far = None if regions is None else _far_rows(table, regions.view)
        return Answer(table, look, title, far=far)
    answer = Answer(table, look, title, numbers)
    if answer.measures:
        return answer
    listed = Measure("rows", answer.title, np.zeros(len(table)), classes=["In the table"])
    return replace(answer, look=replace(look, measures=[listed]))


def _far_rows(table: Shown, view: View) -> np.ndarray:
    """Say which rows lie far from every region, or refuse a table that has no others."""
    from scipy.spatial import KDTree

    located = table.rows.dropna(subset=["lat", "lon"])
    centres = KDTree(in_km(view.regions["lat"], view.regions["lon"]))
    distances_km, _ = centres.query(in_km(located["lat"], located["lon"]))
    far = located[distances_km > _NEAR_KM]
    if len(far):
        far = far[~view.holds(far)]  # A large region reaches further from its centre.
    if len(far) == len(located):
        raise InputError(
            f"{table.label} has no row within {_NEAR_KM} km of the atlas's regions. "
            "Is it of the same city? Or are its lat and lon the wrong way round?"
        )
    return table.rows.index.isin(far.index)


def _region_numbers(table: Shown, regions: Regions) -> np.ndarray | None:
    """Return the page's number for each row's region, or None if the rows are not regions.

    Beside a position, only a whole id names a region, since 7 could as well be a shop.
    """
    all_regions = regions.view.regions
    given = table.rows["id"]
    if table.rows["lat"].isna().all():
        rows = ids.region_rows(all_regions, given)
    else:
        rows = pd.Index(all_regions["id"]).get_indexer(given)
    is_region = rows != _NO_REGION
    has_shapes = table.rows["shape"].notna().any()
    if not is_region.any() or (has_shapes and not is_region.all()):
        return None
    if not _lie_on_regions(table.rows[is_region], rows[is_region], regions.view):
        return None

    repeated = given[is_region & pd.Index(rows).duplicated()]
    if len(repeated):
        raise InputError(
            f"{table.label} has several rows for {repeated.iloc[0]}, and a region can have only "
            "one colour. Give one row for each region."
        )
    numbers = pd.Index(regions.rows).get_indexer(rows)
    if (numbers == _NO_REGION).all():
        layer = all_regions["layer"].iloc[rows[is_region][0]]
        raise InputError(f"{table.label} is of the layer {layer}, which this map leaves out.")
    return numbers


def _lie_on_regions(given: pd.DataFrame, rows: np.ndarray, view: View) -> bool:
    """Whether rows have the shapes or the centres of the regions that they name, if they have any.

    Otherwise they only lie in those regions, as shops do, or are of another atlas with like ids.
    """
    if given["shape"].notna().any():
        boxes = shapely.bounds(view.corpus.geometries[rows])
        widths = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
        gaps = np.abs(shapely.bounds(given["shape"].to_numpy()) - boxes).max(axis=1)
        return not (gaps > _EDGE_SLACK * widths).any()
    named = view.regions.iloc[rows]
    gaps_km = haversine_km(*given[["lat", "lon"]].to_numpy().T, *named[["lat", "lon"]].to_numpy().T)
    are_off_centre = gaps_km > _CENTRE_SLACK * np.sqrt(named["area_km2"].to_numpy())
    return bool(are_off_centre.sum() <= given["lat"].count() / 2)


def keyed(answers: Sequence[Answer]) -> list[Answer]:
    """Give each answer a key, and a title, that no other has."""
    sorts = pd.Series([answer.look.sort for answer in answers], dtype=object)
    titles = pd.Series([answer.title for answer in answers], dtype=object)
    ordinals = sorts.groupby(sorts).cumcount() + 1
    repeats = titles.groupby(titles).cumcount() + 1
    result = []
    for answer, ordinal, repeat in zip(answers, ordinals, repeats, strict=True):
        key = answer.look.sort + (str(ordinal) if ordinal > 1 else "")
        title = answer.given_title
        if (titles == answer.title).sum() > 1:
            is_named_by_file = answer.table.stem in ("", answer.title)
            title = f"{answer.title} ({repeat if is_named_by_file else answer.table.stem})"
        result.append(replace(answer, key=key, given_title=title))
    return result


def answers_part(
    answers: Sequence[Answer], meridian: float, regions: Regions | None = None
) -> Part:
    """Pack answers that have their keys. ``static/answers.js`` reads them."""
    # The same places keep their symbol in every answer, and other places get another.
    symbols: dict[frozenset[Spot], int] = {}
    packed = []
    for answer in answers:
        part = _rows(answer)
        if answer.regions is None or regions is None:
            part |= _overlay(answer, meridian)
        else:
            part |= _over_regions(answer, answer.regions, regions, meridian)
        part["marks"] = []
        for marks in answer.look.marks:
            if marks.spots and marks.role == "place":
                symbols.setdefault(frozenset(marks.spots), len(symbols))
            if marks.spots:
                symbol = symbols.get(frozenset(marks.spots), 0)
                part["marks"].append(_marks(marks, symbol, meridian))
        packed.append(part)
    return {"answers": packed}


def _rows(answer: Answer) -> Part:
    """Pack what the list, the legend and the CSV need."""
    table = answer.table
    look = answer.look
    context = table.context
    is_whole = len(table) == context.rows
    remarks = [list(texts) for texts in look.remarks if any(texts)]
    return {
        "key": answer.key,
        "title": answer.title,
        # A legend repeats the title only where its measure's own would not say as much.
        "titled": bool(answer.given_title or not look.title),
        "about": look.about,
        "size": len(table),
        "ids": table.rows["id"].tolist(),
        "columns": [_column(name, cells) for name, cells in table.cells.items()],
        "measures": [vars(measure) for measure in answer.measures],
        "numbers": look.numbers,
        "remarks": remarks,
        "doubt": look.doubt,
        "doubtful": None if look.doubtful is None else look.doubtful.astype(np.uint8),
        "summary": reworded(context.summary if is_whole else []),
        "notes": reworded(
            note for note in context.notes if is_whole and note not in context.summary
        ),
        "notices": answer.notices,
    }


def _column(name: object, cells: pd.Series) -> Part:
    if pd.api.types.is_float_dtype(cells):
        return {"name": str(name), "cells": cells.to_numpy(np.float64)}
    return {"name": str(name), "cells": cells.astype(TEXT).fillna("").tolist()}


def _over_regions(answer: Answer, numbers: np.ndarray, regions: Regions, meridian: float) -> Part:
    part: Part = {"regions": numbers.astype(np.int32)}
    classes = answer.measures[0]
    if answer.look.outlined and classes.classes:
        is_drawn = numbers != _NO_REGION
        shapes = regions.view.corpus.geometries[regions.rows[numbers[is_drawn]]]
        members = pd.Series(shapes).groupby(classes.values[is_drawn])
        united = members.agg(lambda some: shapely.union_all(some.to_numpy()))
        part["borders"] = layer_shapes(united.to_numpy(), meridian)
        part["borders"]["classes"] = united.index.to_numpy(np.int32)
    return part


def _overlay(answer: Answer, meridian: float) -> Part:
    rows = answer.table.rows
    look = answer.look
    figures = list(look.figures) or [Figures("own", "", rows["shape"].to_numpy())]
    names = rows["name"].where(rows["name"] != "", rows["id"])
    # An id is listed beside its name, unless it is a guide's or a cell's, which nobody looks up.
    is_telling = (rows["id"] != names) & ~rows["id"].str.startswith(f"{GRID_LAYER}/")
    codes = rows["id"].where(is_telling & (not look.names), "")
    return {
        "names": list(look.names) or names.tolist(),
        "codes": codes.tolist(),
        "lat": rows["lat"].to_numpy(np.float64),
        "lon": unwrapped(rows["lon"].to_numpy(np.float64), meridian),
        "far": None if answer.far is None else answer.far.astype(np.uint8),
        "label": look.key,
        "sizes": look.sizes,
        "figures": [packed for one in figures for packed in _figures(one, meridian)],
    }


def _figures(figures: Figures, meridian: float) -> Iterator[Part]:
    """Pack the areas, and then the lines, each with the row that owns it."""
    dimensions = shapely.get_dimensions(figures.shapes)
    areas = mended(figures.shapes)
    about = {"role": figures.role, "label": figures.label}
    owners = np.flatnonzero(~shapely.is_missing(areas))
    if len(owners):
        shapes = layer_shapes(areas[owners], meridian)
        yield {**about, "closed": True, "owners": owners.astype(np.int32), "shapes": shapes}
    owners = np.flatnonzero((dimensions == 1) & ~shapely.is_empty(figures.shapes))
    if len(owners):
        shapes = lines(figures.shapes[owners], meridian)
        yield {**about, "closed": False, "owners": owners.astype(np.int32), "shapes": shapes}


def _marks(marks: Marks, symbol: int, meridian: float) -> Part:
    spots = pd.DataFrame(marks.spots)
    return {
        "role": marks.role,
        "label": marks.label,
        "symbol": symbol,
        "names": spots["name"].tolist(),
        "points": table_positions(spots, meridian, COARSE_UNITS),
    }
