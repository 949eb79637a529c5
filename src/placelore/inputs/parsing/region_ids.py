"""Which columns of a regions file hold its ids and its names."""

import re
from collections.abc import Container
from itertools import combinations

import pandas as pd
import pyarrow as pa

from placelore.errors import InputError
from placelore.inputs.parsing.cells import Rows, as_text, is_binary
from placelore.inputs.parsing.roles import key

_MEASURE = re.compile(
    r"^(shape|st)?(area|leng|length|len|perimeter)|(area|length|sqkm|sqmi|km2|acres|hectares|count|total|density|pct"
    r"|percent|rate|income|price|rent|median|mean|avg)$|^(pop|aland|awater|intpt|total|median|mean|avg|pct|num[^b])"
    r"|^(value|score|year|date|created|updated|color|colour|fill|stroke|description|notes?|url)"
    r"|^(tessellate|extrude|visibility|draworder)$"
)
_COUNTER = re.compile(
    r"(ogc|gml)?fid\d*|objectid\d*|oid|gid|cartodbid|index|level0|rowid|row|unnamed\d*|field1|_id|"
)
_ID = re.compile(r"(region|area|zone)?id|geoid\d*")
_OWN_ID = re.compile(r"(region)?id|geoid\d*")
_ID_LIKE = re.compile(
    r"(id|code|cd|fips|key|no|nr|num|number|ref|zip|zcta|dist|district|tract|precinct|ward)\d*$"
)
_CODE = re.compile(r"(?i:(^|[\W_])(id|code|fips|zip|key)|geoid\d*)$|[a-z](I[dD]|Code)$")
_NEARLY = 0.9
_PAIR_CANDIDATES = 12


def flat_texts(rows: Rows, but: Container[int]) -> dict[str, pd.Series]:
    """The kept rows of each column that could hold ids, names or numbers, as text."""
    return {
        rows.table.sheet.header[i]: as_text(cells).str.strip().str.removesuffix(".0")[rows.kept]
        for i, cells in rows.arrays.items()
        if i not in but
        and not (cells.type.num_fields or is_binary(cells) or pa.types.is_temporal(cells.type))
    }


def is_code(name: str) -> bool:
    """Whether a header is that of an id, a code or a row counter, and so of no amount."""
    return bool(_COUNTER.fullmatch(key(name)) or _CODE.search(name))


def choose_id(columns: dict[str, pd.Series]) -> list[str]:
    """The column that is best suited to be the id; else a pair of columns; else a row counter; else none."""
    whole = {name: cells for name, cells in columns.items() if _could_be_id(name, cells)}
    counters = [
        name
        for name in whole
        if _COUNTER.fullmatch(key(name)) and whole[name].str.fullmatch(r"\d+").all()
    ]
    rank = {name: _rank(name, cells) for name, cells in whole.items() if name not in counters}
    share = {name: cells.nunique() / len(cells) for name, cells in whole.items()}
    if singles := [name for name in rank if share[name] >= _enough(rank[name], len(whole[name]))]:
        return [min(singles, key=lambda name: (rank[name] > 0, share[name] < 1, rank[name]))]
    if declared := [
        name for name in rank if rank[name] == 0 and share[name] * len(whole[name]) > 1.5
    ]:
        return [max(declared, key=share.__getitem__)]
    varied = sorted((name for name in rank if whole[name].nunique() > 1), key=rank.__getitem__)
    for pair in combinations(varied[:_PAIR_CANDIDATES], 2):
        if not pd.DataFrame({name: whole[name] for name in pair}).duplicated().any():
            return sorted(pair, key=list(columns).index)
    return [name for name in counters if share[name] == 1][:1]


def check_id(columns: dict[str, pd.Series], chosen: str, label: str) -> None:
    """Stop if another column would do as the id, and would name or join the regions otherwise."""
    ids = columns[chosen]
    rank = _rank(chosen, ids)
    if _OWN_ID.fullmatch(key(chosen)) and rank == 0:
        return
    for name, cells in columns.items():
        if name == chosen or _COUNTER.fullmatch(key(name)) or not _could_be_id(name, cells):
            continue
        other_rank = _rank(name, cells)

        # A table of trips or values that gives these numbers would fit both columns.
        as_likely = other_rank <= max(rank, 1.5) and cells.is_unique
        if as_likely and cells.isin(ids).mean() > 0.5 and (cells != ids).any():
            raise InputError(
                f"{label}: columns {chosen!r} and {name!r} could each be the id, and give the same "
                f"values to different regions. Choose with --region-id {chosen} or --region-id {name}."
            )

        # Two towns may each have a district called Centre.
        filled = (cells != "") & (ids != "")
        variants = cells[filled].groupby(ids[filled]).nunique()
        if other_rank < 4 and (variants > 1).any():
            raise InputError(
                f"{label}: the rows whose {chosen!r} is {variants.idxmax()!r} differ in {name!r}, so "
                f"they could be parts of one region, or several. To join them, give --region-id "
                f"{chosen}. To keep them apart, give --region-id {name}+{chosen}."
            )


def _enough(rank: float, rows: int) -> float:
    """The share of rows that must differ. The more a column's name says "id", the more it may repeat."""
    return 0.5 if rank == 0 else min(_NEARLY, max(0.6, (rows - 1) / rows)) if rank == 1 else _NEARLY


def _could_be_id(name: str, cells: pd.Series) -> bool:
    if _ID.fullmatch(key(name)):
        return (cells != "").mean() >= 0.5 and (
            len(cells) == 1 or (cells != "0").any()
        )  # GIS tools fill Id with 0.
    fractions = cells.str.fullmatch(r"-?\d*[.,]\d+(?:[eE][+-]?\d+)?").any() and not _ID_LIKE.search(
        key(name)
    )
    measure = (
        _MEASURE.search(key(name))
        and not _ID_LIKE.search(key(name))
        and cells.str.match(r"[\d#$-]").all()
    )
    prose = key(name) in ("description", "notes", "note", "url") or cells.str.len().max() > 100
    return (cells != "").mean() >= _NEARLY and not (fractions or measure or prose)


def _rank(name: str, cells: pd.Series) -> float:
    """Lower is better: a column called id, then one called like an id, codes, names, and last plain numbers."""
    if key(name) == "id" and any(
        set(cells) == set(map(str, range(n, n + len(cells)))) for n in (0, 1)
    ):
        return 1.5  # It only counts the rows, so a real code is better.
    if _ID.fullmatch(key(name)):
        return 0
    if _ID_LIKE.search(key(name)):
        return 1
    if "name" in key(name):
        return 3
    lengths = cells.str.len()
    if cells.str.fullmatch(r"\d+").all():
        return 2 if lengths.min() == lengths.max() > 2 and cells.str.startswith("0").any() else 4
    return 2 if cells.str.fullmatch(r"\S*\d\S*").all() else 3


def choose_name(columns: dict[str, pd.Series], ids: pd.Series) -> str | None:
    """A column called like a name that tells the regions apart, as ``NTAName`` does and ``BoroName`` need not."""
    named = [
        name
        for name in columns
        if re.search(r"name|^(label|title|nom|nombre|nimi|neighbou?rhood)$", key(name))
    ]
    distinct = {name: columns[name][columns[name] != ""].nunique() for name in named}
    return max(
        (name for name in named if distinct[name] >= 0.7 * ids.nunique()),
        key=distinct.__getitem__,
        default=None,
    )
