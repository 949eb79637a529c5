"""Reading the user's numbers by region, and joining them to those that a corpus has."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.atlas.corpus.attribute_kinds import (
    abridged,
    described,
    kinds_for,
    kinds_of,
    population_of,
)
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.id_column import RegionFinder
from placelore.atlas.corpus.zones import Zones
from placelore.errors import InputError, did_you_mean
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.quantities import COUNT, RATE
from placelore.inputs.sources import Source
from placelore.inputs.tables.attributes import attribute_tables, matching, spellings

_ADVICE = "those stay blank in other regions until --counts (they add up) or --rates names them"


class Attributes(NamedTuple):
    """What a corpus is to keep of its attributes. ``Zones`` describes the last two."""

    values: pd.DataFrame  # The corpus's regions × names, NaN where blank.
    counts: list[str]
    kinds: dict[str, str]


def merged(corpus: Corpus, source: Source | None, options: ReadOptions) -> Attributes:
    """The corpus's attributes with those of the source. A new value replaces an old one."""
    ids = pd.Index(corpus.regions["id"])
    table = pd.DataFrame(index=ids)
    told: dict[str, str] = {}  # The kind, count or rate, that the user has given each attribute.
    if corpus.zones is not None and len(corpus.zones.attributes.columns):
        table = corpus.zones.attributes.set_axis(corpus.zones.table["id"]).reindex(ids)
    if corpus.zones is not None:
        told = corpus.zones.kinds
    if source is not None:
        given = _by_region(corpus.regions, source, options)
        new = given.columns.difference(table.columns, sort=False)
        in_order = [*table.columns, *new]
        table = given.reindex(ids).combine_first(table)[in_order]
    told = told | _told(options, table.columns.tolist())
    table = table.dropna(axis="columns", how="all")

    kinds = kinds_for(table.columns, told)
    if source is not None or options.counts or options.rates:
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


def _told(options: ReadOptions, names: list[str]) -> dict[str, str]:
    """The kinds that this run's flags give."""
    told: dict[str, str] = {}
    for kind, flags in ((COUNT, options.counts), (RATE, options.rates)):
        spelled = [part for typed in flags for part in spellings(typed, names)]
        for spelling in spelled:
            columns = matching(spelling, names)
            if not columns:
                known = f"It has {abridged(names)}." if names else "--attributes FILE adds them."
                raise InputError(
                    f"--{kind}s: the atlas has no attribute {spelling!r}."
                    f"{did_you_mean(spelling, names)} {known}"
                )
            for name in columns:
                if told.setdefault(name, kind) != kind:
                    raise InputError(f"{name} is in both --counts and --rates. Name it in one.")
    return told


def _by_region(regions: pd.DataFrame, source: Source, options: ReadOptions) -> pd.DataFrame:
    """The source's numbers, indexed by region id. Each file's ids are matched by themselves."""
    finder = RegionFinder(regions)
    frames = []
    for table in attribute_tables(source, options):
        columns, rows = finder.identify(table)
        known = rows >= 0
        table.report.leave_out("not a region of the atlas", int((~known).sum()))
        region_ids = regions["id"].to_numpy()[rows[known]]
        frames.append(table.values(columns)[known].set_axis(region_ids))

    # A region's rows agree if their least and greatest values are equal. Blanks are passed over.
    groups = pd.concat(frames).groupby(level=0, sort=False)
    values = groups.min()
    clashes = np.argwhere((values < groups.max()).to_numpy())
    if len(clashes):
        row, column = clashes[0]
        raise InputError(
            f"The attributes give {values.index[row]!r} several values of "
            f"{values.columns[column]!r}. Give one row for each region, and columns of different "
            "files different names."
        )
    return values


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
