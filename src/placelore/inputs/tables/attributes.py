"""The user's own numbers by region: population, income, counts."""

import re

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.cells import Rows
from placelore.inputs.parsing.numbers import BLANKS
from placelore.inputs.parsing.region_ids import choose_id, flat_texts
from placelore.inputs.parsing.roles import POSITION, REGION, Schema, find, key
from placelore.inputs.publishers import census
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source

SCHEMA = Schema("attributes", {"id": REGION, **POSITION}, "id |", lenient="lat lon geometry")
# Numbers that name or draw a region, and measure nothing.
_CODES = re.compile(
    r"(geo|object|ogcf|f|g|cartodb|row)?id\d*|index|unnamed\d*|(state|county|tract|place|blkgrp)(fp|ce)?\d*|blockgroup"
    r"|block|.*fips|zip(code)?|zcta.*|postcode|name(lsad)?\d*|intptl(at|on)\d*|shape(st)?(area|len|leng|length)|"
)
_CODE_ENDING = re.compile(r"(?i:[\W_](id|code))$|[a-z](I[dD]|Code)$")


def read_attributes(source: Source, options: ReadOptions) -> pd.DataFrame:
    """``id``, then each numeric column, NaN where blank. Several files are joined by id."""
    frames = []
    for table in open_tables(source, SCHEMA, options):
        rows, header = table.whole(), table.sheet.header
        texts = flat_texts(rows, set(table.columns.values()))
        asked = [at[0] for column in options.region_id if (at := find(header, column))]
        if not rows.has("id") or (asked and "attributes.id" not in options.columns):
            chosen = asked[:1] or [header.index(name) for name in choose_id(texts)]
            if len(chosen) != 1:
                raise InputError(
                    f"{table.label}: found no column for id. Name it with --map attributes.id=COLUMN."
                )
            table.columns["id"] = chosen[0]
            table.report.note(f"ids from {header[chosen[0]]}")
        ids = census.plain_ids(rows.required_ids("id"))
        texts.pop(header[table.columns["id"]], None)
        values = {
            name: _numbers(rows, name) for name, cells in texts.items() if _is_measure(name, cells)
        }
        if not values:
            raise InputError(
                f"{table.label} has no numeric column beside its ids. It has {', '.join(header[:25])}."
            )
        if skipped := [name for name in texts if name and name not in values]:
            table.report.note(
                f"not attributes: {', '.join(skipped[:8])}{', ...' * (len(skipped) > 8)}"
            )
        frames.append(pd.DataFrame({"id": ids, **values})[rows.kept])
    groups = pd.concat(frames, ignore_index=True).groupby("id", sort=False)
    values = groups.min()
    for row, column in np.argwhere((values < groups.max()).to_numpy())[:1]:
        raise InputError(
            f"The attributes give {values.index[row]!r} several values of {values.columns[column]!r}. "
            "Give one row for each region, and columns of different files different names."
        )
    return values.reset_index()


def _is_measure(name: str, cells: pd.Series) -> bool:
    """Mostly numbers, so that a slip among them is an error, and not the loss of a column."""
    if _CODES.fullmatch(key(name)) or _CODE_ENDING.search(name) or census.is_margin(name):
        return False
    filled = cells[~cells.str.lower().isin(BLANKS)]
    numeric = filled.str.fullmatch(r"(?:-?inf|[^A-Za-z0-9]*[0-9][^A-Za-z/:]*(?:[eE][+-]?\d+)?)")
    numeric &= ~filled.str.contains(r"\d-\d|^0\d+$")  # Dates, ranges and codes.
    return numeric.sum() > len(filled) / 2


def _numbers(rows: Rows, name: str) -> np.ndarray:
    header = rows.table.sheet.header
    if header.count(name) > 1:
        raise InputError(
            f"{rows.table.label} has two columns called {name!r}. Rename or remove one."
        )
    rows.table.columns["value"] = header.index(name)
    return rows.numbers("value")
