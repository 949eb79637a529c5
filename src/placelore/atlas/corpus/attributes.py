"""Reading the user's numbers by region, and joining them to those that a corpus has."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore.atlas.corpus import by_position, ids
from placelore.atlas.corpus.attribute_kinds import (
    abridged,
    described,
    kinds_for,
    kinds_of,
    population_of,
)
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.id_column import RegionFinder
from placelore.atlas.corpus.spellings import SMALL_NUMBER, Spellings
from placelore.atlas.corpus.zones import Zones
from placelore.errors import InputError, did_you_mean
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.locations import coordinates
from placelore.inputs.parsing.quantities import COUNT, RATE
from placelore.inputs.sources import Source
from placelore.inputs.tables.attributes import AttributeTable, attribute_tables, matching, spellings

_ADVICE = "those stay blank in other regions until --counts (they add up) or --rates names them"


class Attributes(NamedTuple):
    """What a corpus is to keep of its attributes. ``Zones`` describes the last two."""

    values: pd.DataFrame  # The corpus's regions × names, NaN where blank.
    counts: list[str]
    kinds: dict[str, str]


def merged(corpus: Corpus, given: pd.DataFrame | None, options: ReadOptions) -> Attributes:
    """The corpus's attributes with those that were read. A new value replaces an old one."""
    regions = pd.Index(corpus.regions["id"])
    table = pd.DataFrame(index=regions)
    told: dict[str, str] = {}  # The kind, count or rate, that the user has given each attribute.
    if corpus.zones is not None and len(corpus.zones.attributes.columns):
        table = corpus.zones.attributes.set_axis(corpus.zones.table["id"]).reindex(regions)
    if corpus.zones is not None:
        told = corpus.zones.kinds
    if given is not None:
        new = given.columns.difference(table.columns, sort=False)
        in_order = [*table.columns, *new]
        table = given.reindex(regions).combine_first(table)[in_order]
    told = told | _told(options, table.columns.tolist())
    table = table.dropna(axis="columns", how="all")

    kinds = kinds_for(table.columns, told)
    if given is not None or options.counts or options.rates:
        _report(table, kinds, corpus.regions["layer"], options)
    elif any(report.table == "regions" for report in options.reports):
        note_unknown_kinds(corpus.zones, options)
    # The features take roots and logarithms of amounts, which a net change would not allow.
    amounts = [name for name in kinds if kinds[name] == COUNT and table[name].min() >= 0]
    return Attributes(table, amounts, dict(sorted(told.items())))


def note_unknown_kinds(zones: Zones | None, options: ReadOptions) -> None:
    """Name, in the account of new regions, the attributes that they do not get."""
    if zones is None:
        return
    kinds = kinds_of(zones)
    names = [name for name in zones.attributes.columns if name not in kinds]
    if names:
        options.note("regions", f"attributes of unknown kind: {abridged(names)}; {_ADVICE}")


def _told(options: ReadOptions, names: list[str], is_all: bool = True) -> dict[str, str]:
    """The kinds that this run's flags give. If ``names`` has all attributes, each must be there."""
    told: dict[str, str] = {}
    for kind, flags in ((COUNT, options.counts), (RATE, options.rates)):
        spelled = [part for typed in flags for part in spellings(typed, names)]
        for spelling in spelled:
            columns = matching(spelling, names)
            if is_all and not columns:
                known = f"It has {abridged(names)}." if names else "--attributes FILE adds them."
                raise InputError(
                    f"--{kind}s: the atlas has no attribute {spelling!r}."
                    f"{did_you_mean(spelling, names)} {known}"
                )
            for name in columns:
                if told.setdefault(name, kind) != kind:
                    raise InputError(f"{name} is in both --counts and --rates. Name it in one.")
    return told


def read(corpus: Corpus, source: Source, options: ReadOptions) -> tuple[Corpus, pd.DataFrame]:
    """The source's numbers by region id, and the corpus with any cells that its grid needs.

    Each file's ids are matched by themselves. Files of positions that have the same columns are
    parts of one table.
    """
    finder = RegionFinder(corpus.regions)
    frames = []
    positioned: dict[tuple[str, ...], list[tuple[pd.DataFrame, pd.DataFrame]]] = {}
    for table in attribute_tables(source, options, finder.spellings.known):
        if _comes_by_position(corpus, finder, table):
            ground = table.ground()
            values = table.values([])
            positioned.setdefault(tuple(values.columns), []).append((ground, values))
        else:
            frames.append(_by_id(corpus.regions, finder, table))

    tables = []
    for parts in positioned.values():
        ground, values = (pd.concat(part, ignore_index=True) for part in zip(*parts, strict=True))
        corpus = by_position.with_cells_for(corpus, ground)
        tables.append((ground, values))
    for ground, values in tables:
        told = corpus.zones.kinds if corpus.zones else {}
        told = told | _told(options, values.columns.tolist(), is_all=False)
        kinds = kinds_for(values.columns, told)
        frames.append(by_position.by_region(corpus, ground, values, kinds, options))

    # A region's rows agree if their least and greatest values are equal. Blanks are passed over.
    groups = pd.concat(frames).groupby(level=0, sort=False)
    values = groups.min()
    clashes = np.argwhere((values < groups.max()).to_numpy())
    if len(clashes):
        row, column = clashes[0]
        raise InputError(
            f"The attributes give {values.index[row]!r} several values of "
            f"{values.columns[column]!r}. Give the columns of different files different names."
        )
    return corpus, values


def _comes_by_position(corpus: Corpus, finder: RegionFinder, table: AttributeTable) -> bool:
    """Whether a table's rows are points or cells, and not regions that its ids name."""
    if table.rows.is_mapped("lat") or table.rows.is_mapped("geometry"):
        return True
    cells = table.grid_column()
    if cells is not None:
        # The user's own polygons may have the codes of a grid's cells as their ids.
        others = corpus.regions[~corpus.on_grid]
        return (
            table.told in (None, cells) and not Spellings(others).are_ids(table.texts[cells]).any()
        )
    if not table.has_positions() or table.told is not None:
        return False
    columns = finder.columns(table)
    if not columns:
        return True

    # Points may each name the district that holds them, or be numbered as the regions are.
    names = table.texts[columns[0]]
    rows = ids.region_rows(corpus.regions, finder.spellings.as_ids(names))
    named = rows >= 0
    if not names[named].is_unique:
        values = table.values(columns)
        return bool((values[named].groupby(rows[named]).nunique() > 1).any(axis=None))
    if not names[named].str.fullmatch(SMALL_NUMBER).all():
        return False
    try:
        lat, lon = coordinates(table.rows)
    except InputError:
        return False  # The ids serve without these coordinates.
    points = pd.DataFrame({"row": rows, "lat": lat, "lon": lon})[named].dropna()
    boxes = shapely.envelope(corpus.geometries[points["row"].to_numpy()])
    agree = shapely.intersects_xy(boxes, points["lon"], points["lat"])
    return bool(2 * agree.sum() < len(agree))


def _by_id(regions: pd.DataFrame, finder: RegionFinder, table: AttributeTable) -> pd.DataFrame:
    """One file's numbers, indexed by region id. A region must not have rows that differ."""
    columns, rows = finder.identify(table)
    known = rows >= 0
    # Nothing in the other rows is read, so a heading or a note among them does no harm.
    is_other = table.rows.kept.copy()
    is_other[is_other] = ~known
    table.rows.leave_out(is_other, "not a region of the atlas")
    values = table.values(columns)
    region_ids = regions["id"].to_numpy()[rows[known]]

    clashing = values.groupby(region_ids).nunique() > 1
    if not clashing.any(axis=None):
        return values.set_axis(region_ids)
    region = clashing.any(axis="columns").idxmax()
    own = values.index[region_ids == region]
    first, second = table.rows.row_numbers[own[:2]]
    classes = [
        name
        for name, cells in table.texts.items()
        if name not in values and cells[own].nunique() > 1
    ]
    fix = "Give one row for each region"
    if classes:
        fix += f": keep those of one {classes[-1]!r}, or pivot so that each has a column"
    raise InputError(
        f"{table.label} has several rows for {region}, such as {first} and {second}, which give "
        f"several values of {clashing.loc[region].idxmax()!r}. {fix}."
    )


def _report(
    table: pd.DataFrame, kinds: dict[str, str], layers: pd.Series, options: ReadOptions
) -> None:
    """Say which attributes are counts and which rates, and what that means for other regions."""
    for line in described(table.columns.tolist(), kinds):
        options.note("attributes", line)
    if len(kinds) < len(table.columns):
        options.note("attributes", _ADVICE)

    # The rest matters only where some layer gets its values from another.
    layer_has_it = table.notna().groupby(layers.to_numpy()).any()  # Layers × attributes.
    carried = table.columns[~layer_has_it.all()]
    if any(kinds.get(name) == RATE for name in carried):
        weight = population_of(kinds) or "area, as no count is named population"
        options.note("attributes", f"in other layers, rates are weighted by {weight}")
    if any(kinds.get(name) == COUNT for name in carried):
        options.note(
            "attributes", "in other layers, a count is blank where part of the ground has none"
        )
