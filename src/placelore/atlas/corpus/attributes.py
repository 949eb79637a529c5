"""The user's numbers by region, and which of them are counts and which rates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.id_column import RegionFinder
from placelore.atlas.corpus.zones import Zones
from placelore.errors import InputError, did_you_mean
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.quantities import COUNT, RATE, is_population, kind_by_name
from placelore.inputs.sources import Source
from placelore.inputs.tables.attributes import attribute_tables, matching, spellings

_LISTED = 8  # The account names this many columns of a kind.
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
    told: dict[str, str] = {}
    if corpus.zones is not None and len(corpus.zones.attributes.columns):
        table = corpus.zones.attributes.set_axis(corpus.zones.table["id"]).reindex(ids)
    if corpus.zones is not None:
        told = corpus.zones.kinds
    if source is not None:
        given = _by_region(corpus.regions, source, options)
        new = given.columns.difference(table.columns, sort=False)
        table = given.reindex(ids).combine_first(table)[[*table.columns, *new]]
    told = told | _told(options, table.columns.tolist())
    table = table.dropna(axis="columns", how="all")

    kinds = _kinds(table.columns, told)
    if source is not None or options.counts or options.rates:
        _report(table, kinds, corpus.regions["layer"], options)
    elif any(report.table == "regions" for report in options.reports):
        note_unknown_kinds(corpus.zones, options)
    # The features take roots and logarithms of amounts, which a net change would not allow.
    amounts = [name for name in kinds if kinds[name] == COUNT and table[name].min() >= 0]
    return Attributes(table, amounts, dict(sorted(told.items())))


def kinds_of(zones: Zones) -> dict[str, str]:
    """``COUNT`` or ``RATE`` for each attribute. One of unknown kind is absent."""
    return _kinds(zones.attributes.columns, zones.kinds)


def kind_needed(zones: Zones, name: str) -> str:
    """An attribute's kind, for a job that cannot do without it."""
    kind = kinds_of(zones).get(name)
    if kind is None:
        raise InputError(
            f"It is not known whether {name} is a count, which adds up, or a rate. Tell the atlas: "
            f"`placelore update` with --counts {name} or --rates {name}."
        )
    return kind


def possible_counts(zones: Zones | None) -> list[str]:
    """The attributes of unknown kind that are whole and not negative. Only features use this."""
    if zones is None:
        return []
    settled = {*kinds_of(zones), *zones.counts}
    known = {str(name): values.dropna() for name, values in zones.attributes.items()}
    return [
        name
        for name, values in known.items()
        if name not in settled and ((values >= 0) & (values % 1 == 0)).all()
    ]


def population_of(kinds: dict[str, str]) -> str | None:
    """The attribute that counts all residents. Of those for several years, it is the latest."""
    names = [name for name, kind in kinds.items() if kind == COUNT and is_population(name)]
    return max(names, default=None)


def note_unknown_kinds(zones: Zones | None, options: ReadOptions) -> None:
    """Name, in the account of new regions, the attributes that they do not get."""
    if zones is None:
        return
    kinds = kinds_of(zones)
    names = [name for name in zones.attributes.columns if name not in kinds]
    if names:
        options.note("regions", f"attributes of unknown kind: {_listed(names)}; {_ADVICE}")


def described(names: Sequence[str], kinds: dict[str, str]) -> list[str]:
    """A line for the attributes of each kind."""
    groups = {
        "counts": [name for name in names if kinds.get(name) == COUNT],
        "rates": [name for name in names if kinds.get(name) == RATE],
        "of unknown kind": [name for name in names if name not in kinds],
    }
    return [f"{title}: {_listed(group)}" for title, group in groups.items() if group]


def _listed(names: list[str]) -> str:
    if len(names) <= _LISTED:
        return ", ".join(names)
    return f"{', '.join(names[:_LISTED])} and {len(names) - _LISTED} more"


def _kinds(names: pd.Index, told: dict[str, str]) -> dict[str, str]:
    found = {name: told.get(name) or kind_by_name(name) for name in names}
    return {name: kind for name, kind in found.items() if kind is not None}


def _told(options: ReadOptions, names: list[str]) -> dict[str, str]:
    """The kinds that this run's flags give."""
    told: dict[str, str] = {}
    for kind, flags in ((COUNT, options.counts), (RATE, options.rates)):
        for spelling in (part for typed in flags for part in spellings(typed, names)):
            columns = matching(spelling, names)
            if not columns:
                known = f"It has {_listed(names)}." if names else "--attributes FILE adds them."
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
        frames.append(table.values(columns)[known].set_axis(regions["id"].to_numpy()[rows[known]]))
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
    in_layer = table.notna().groupby(layers.to_numpy())
    carried = table.columns[~in_layer.any().all()]
    if any(kinds.get(name) == RATE for name in carried):
        weight = population_of(kinds) or "area, as no count is named population"
        options.note("attributes", f"in other layers, rates are weighted by {weight}")
    if any(kinds.get(name) == COUNT for name in carried):
        options.note(
            "attributes", "in other layers, a count is blank where part of the ground has none"
        )
