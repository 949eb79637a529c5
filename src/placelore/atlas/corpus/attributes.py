"""The user's numbers by region, and which of them add up."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.ids import region_rows
from placelore.atlas.corpus.zones import Zones, bare_ids
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.publishers import census
from placelore.inputs.sources import Source
from placelore.inputs.tables.attributes import read_attributes

# The first line that has a word of a column's name says whether it is a count.
_NAMES = (
    (False, "% pct percent percentage perc share rate ratio fraction proportion per density dens median med mean avg"
     " average typical index score rank min max"),
    (True, "count counts total tot sum number num n pop population residents households jobs workers persons people"),
    (False, "income wage salary earnings price rent cost value age year minutes time distance height elevation"
     " temperature rating level"),
)  # fmt: skip
# The American Community Survey's common tables of medians and means, and its columns of percentages.
_CENSUS_RATES = re.compile(
    r"B(01002|19013|19083|19113|19301|25010|25035|25064|25071|25077)[A-I]?_|DP\d\d_\d+PE$"
)


class Attributes(NamedTuple):
    values: pd.DataFrame  # The corpus's regions × names, NaN where blank.
    counts: list[str]
    kinds: dict[str, str]


def merged(corpus: Corpus, source: Source | None, options: ReadOptions) -> Attributes:
    """The corpus's attributes with those of the source. A new value replaces an old one."""
    ids = pd.Index(corpus.regions["id"])
    table = pd.DataFrame(index=ids)
    counts: list[str] = []
    if corpus.zones is not None:
        table = corpus.zones.attributes.set_axis(corpus.zones.table["id"]).reindex(ids)
        counts = counts_of(corpus.zones)
    if source is not None:
        given = by_region(corpus.regions, source, options)
        new = given.columns.difference(table.columns, sort=False)
        counts = [*counts, *(name for name in new if is_count(name, given[name]))]
        table = given.reindex(ids).combine_first(table)[[*table.columns, *new]]
        report(given.columns, counts, options)
    table = table.dropna(axis="columns", how="all")
    counts = [name for name in counts if name in table]
    return Attributes(
        table, counts, {name: "count" if name in counts else "rate" for name in table}
    )


def counts_of(zones: Zones) -> list[str]:
    """The attributes that add up."""
    return [
        str(name)
        for name, values in zones.attributes.items()
        if (zones.kinds[name] == "count" if name in zones.kinds else is_count(str(name), values))
    ]


def is_count(name: str, numbers: pd.Series) -> bool:
    """By the column's name; where that does not tell, whole numbers are counts."""
    words = re.findall(r"[a-z]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if (numbers < 0).any() or _CENSUS_RATES.match(name):
        return False
    if words[-1:] == ["count"]:
        return True
    named = (verdict for verdict, hints in _NAMES if set(words) & set(hints.split()))
    return next(named, bool((numbers.dropna() % 1 == 0).all()))


def by_region(regions: pd.DataFrame, source: Source, options: ReadOptions) -> pd.DataFrame:
    """The attributes, indexed by region id."""
    table = read_attributes(source, options)
    rows = region_rows(regions, table["id"])
    if (
        rows < 0
    ).all():  # Perhaps a spreadsheet took the leading 0 off. A smaller area's row is not its county's.
        ids = census.enclosing(table["id"], bare_ids(regions))
        rows = region_rows(regions, ids.where(ids.str.len() >= table["id"].str.len(), table["id"]))
    if (rows < 0).all():
        raise InputError(
            f"No attribute is of a known region: one is of {table['id'].iloc[0]!r}, and ids look like "
            f"{regions['id'].iloc[0]!r}. Name the ids with --region-id COLUMN or --map attributes.id=COLUMN."
        )
    options.leave_out("attributes", "not a region of the atlas", int((rows < 0).sum()))
    table = table.drop(columns="id")[rows >= 0].set_axis(regions["id"].to_numpy()[rows[rows >= 0]])
    if table.index.has_duplicates:
        twice = table.index[table.index.duplicated()][0]
        raise InputError(f"The attributes spell the id of {twice} in two ways. Use one.")
    return table.replace([-np.inf, np.inf], np.nan).dropna(axis="columns", how="all")


def report(names: pd.Index, counts: list[str], options: ReadOptions) -> None:
    """Say what was taken for a count, and what for a rate."""
    for kind, chosen in (
        ("counts", names[names.isin(counts)]),
        ("rates", names[~names.isin(counts)]),
    ):
        if len(chosen):
            listed = ", ".join(chosen[:8]) + f" and {len(chosen) - 8} more" * (len(chosen) > 8)
            options.note("attributes", f"{kind}: {listed}")
    options.note("attributes", "to change that, end a column's name in _count or _rate")
