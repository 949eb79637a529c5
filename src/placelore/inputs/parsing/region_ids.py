"""Which columns of a regions file hold its ids and its names."""

import re
from collections.abc import Container
from enum import IntEnum
from itertools import combinations

import pandas as pd
import pyarrow as pa

from placelore.errors import InputError
from placelore.inputs.parsing.cells import Rows, as_text, is_binary
from placelore.inputs.parsing.roles import key

# These patterns are of a header's key.
_MEASURE = re.compile(
    r"^(shape|st)?(area|leng|length|len|perimeter)"
    r"|(area|length|sqkm|sqmi|km2|acres|hectares|count|total|density|pct|percent|rate|income|price"
    r"|rent|median|mean|avg)$"
    r"|^(pop|aland|awater|intpt|total|median|mean|avg|pct|num[^b])"
    r"|^(value|score|year|date|created|updated|color|colour|fill|stroke|description|notes?|url)"
    r"|^(tessellate|extrude|visibility|draworder)$"
)
_COUNTER = re.compile(
    r"(ogc|gml)?fid\d*|objectid\d*|oid|gid|cartodbid|index|level0|rowid|row|unnamed\d*|field1|_id|"
)
_ID = re.compile(r"(region|area|zone)?id|geoid\d*")
_OWN_ID = re.compile(r"(region)?id|geoid\d*")  # A zone_id may be that of a zone round the region.
_ID_LIKE = re.compile(
    r"(id|code|cd|fips|key|no|nr|num|number|ref|zip|zcta|dist|district|tract|precinct|ward)\d*$"
)
_NAME = re.compile(r"name|^(label|title|nom|nombre|nimi|neighbou?rhood)$")
_PROSE = ("description", "notes", "note", "url")
# This one is of a header as it is written, so that "paid" does not end in "id".
_CODE = re.compile(r"(?i:(^|[\W_])(id|code|fips|zip|key)|geoid\d*)$|[a-z](I[dD]|Code)$")

_HALF = 0.5
_NEARLY_ALL = 0.9
_LEAST_DISTINCT_CODES = 0.6  # The share of a small file's codes that must differ.
_LEAST_DISTINCT_NAMES = 0.7
_MAX_ID_LETTERS = 100
_PAIR_CANDIDATES = 12


class _Rank(IntEnum):
    """How well a column would do as the id, best first."""

    CALLED_ID = 0
    CALLED_LIKE_ID = 1
    ID_THAT_COUNTS_ROWS = 2  # A real code is better than this.
    CODES = 3
    NAMES = 4
    NUMBERS = 5


def flat_texts(rows: Rows, but: Container[int]) -> dict[str, pd.Series]:
    """The kept rows, as text, of each column that could hold ids, names or numbers.

    ``but`` has the positions of the columns to pass over.
    """
    columns = {}
    for position, cells in rows.arrays.items():
        nested = cells.type.num_fields > 0
        if position in but or nested or is_binary(cells) or pa.types.is_temporal(cells.type):
            continue
        text = as_text(cells).str.strip().str.removesuffix(".0")
        columns[rows.table.sheet.header[position]] = text[rows.kept]
    return columns


def is_code(name: str) -> bool:
    """Whether a header is that of an id, a code or a row counter, and so of no amount."""
    return bool(_COUNTER.fullmatch(key(name)) or _CODE.search(name))


def choose_id(columns: dict[str, pd.Series]) -> list[str]:
    """The names of the columns that make the id.

    That is the best suited column; else a pair of columns; else a row counter; else none.
    """
    usable = {name: cells for name, cells in columns.items() if _could_be_id(name, cells)}
    counters = [name for name, cells in usable.items() if _is_counter(name, cells)]
    rank = {name: _rank(name, cells) for name, cells in usable.items() if name not in counters}
    distinct = {name: cells.nunique() for name, cells in usable.items()}
    share = {name: distinct[name] / len(cells) for name, cells in usable.items()}

    def order(name: str) -> tuple[bool, bool, _Rank]:
        """A column that is called id comes first, then one without repeats, then by rank."""
        return rank[name] != _Rank.CALLED_ID, share[name] < 1, rank[name]

    singles = [name for name in rank if share[name] >= _enough(rank[name], len(usable[name]))]
    if singles:
        return [min(singles, key=order)]

    varied = sorted((name for name in rank if distinct[name] > 1), key=rank.__getitem__)
    called_id = [name for name in varied if rank[name] == _Rank.CALLED_ID]
    if called_id:
        return [max(called_id, key=share.__getitem__)]
    for pair in combinations(varied[:_PAIR_CANDIDATES], 2):
        if not pd.DataFrame({name: usable[name] for name in pair}).duplicated().any():
            return sorted(pair, key=list(columns).index)
    return [name for name in counters if share[name] == 1][:1]


def check_id(columns: dict[str, pd.Series], chosen: str, label: str) -> None:
    """Stop if another column would do as the id, and would name or join the regions otherwise."""
    ids = columns[chosen]
    rank = _rank(chosen, ids)
    if _OWN_ID.fullmatch(key(chosen)) and rank == _Rank.CALLED_ID:
        return
    for name, cells in columns.items():
        if name == chosen or _COUNTER.fullmatch(key(name)) or not _could_be_id(name, cells):
            continue
        other_rank = _rank(name, cells)

        # A table of trips or values that gives these numbers would fit both columns.
        as_likely = other_rank <= max(rank, _Rank.ID_THAT_COUNTS_ROWS) and cells.is_unique
        if as_likely and cells.isin(ids).mean() > _HALF and (cells != ids).any():
            raise InputError(
                f"{label}: columns {chosen!r} and {name!r} could each be the id, and give the "
                f"same values to different regions. Choose with --region-id {chosen} or "
                f"--region-id {name}."
            )

        # Two towns may each have a district called Centre.
        filled = (cells != "") & (ids != "")
        variants = cells[filled].groupby(ids[filled]).nunique()
        if other_rank != _Rank.NUMBERS and (variants > 1).any():
            raise InputError(
                f"{label}: the rows whose {chosen!r} is {variants.idxmax()!r} differ in {name!r}, "
                "so they could be parts of one region, or several. To join them, give "
                f"--region-id {chosen}. To keep them apart, give --region-id {name}+{chosen}."
            )


def choose_name(columns: dict[str, pd.Series], ids: pd.Series) -> str | None:
    """A column that is called like a name and tells the regions apart, if there is one.

    A ward's own name does that, while the name of its borough does not.
    """
    distinct = {
        name: cells[cells != ""].nunique()
        for name, cells in columns.items()
        if _NAME.search(key(name))
    }
    telling = [name for name in distinct if distinct[name] >= _LEAST_DISTINCT_NAMES * ids.nunique()]
    return max(telling, key=distinct.__getitem__, default=None)


def _is_counter(name: str, cells: pd.Series) -> bool:
    return bool(_COUNTER.fullmatch(key(name)) and cells.str.fullmatch(r"\d+").all())


def _enough(rank: _Rank, rows: int) -> float:
    """The share of rows that must differ. The more a header says "id", the more may repeat."""
    if rank == _Rank.CALLED_ID:
        return _HALF
    if rank == _Rank.CALLED_LIKE_ID:
        all_but_one = (rows - 1) / rows
        return min(_NEARLY_ALL, max(_LEAST_DISTINCT_CODES, all_but_one))
    return _NEARLY_ALL


def _could_be_id(name: str, cells: pd.Series) -> bool:
    """Whether a column is filled, and holds neither measures nor prose."""
    word = key(name)
    filled = (cells != "").mean()
    if _ID.fullmatch(word):
        all_zero = len(cells) > 1 and (cells == "0").all()  # GIS tools fill a new Id with 0.
        return filled >= _HALF and not all_zero
    if word in _PROSE or cells.str.len().max() > _MAX_ID_LETTERS:
        return False
    if not _ID_LIKE.search(word):
        has_fractions = cells.str.fullmatch(r"-?\d*[.,]\d+(?:[eE][+-]?\d+)?").any()
        is_measure = _MEASURE.search(word) and cells.str.match(r"[\d#$-]").all()
        if has_fractions or is_measure:
            return False
    return filled >= _NEARLY_ALL


def _rank(name: str, cells: pd.Series) -> _Rank:
    """How well a column would do as the id, by its header and then by its cells."""
    word = key(name)
    if word == "id" and _counts_rows(cells):
        return _Rank.ID_THAT_COUNTS_ROWS
    if _ID.fullmatch(word):
        return _Rank.CALLED_ID
    if _ID_LIKE.search(word):
        return _Rank.CALLED_LIKE_ID
    if "name" in word:
        return _Rank.NAMES
    if cells.str.fullmatch(r"\d+").all():
        lengths = cells.str.len()
        padded = lengths.min() == lengths.max() > 2 and cells.str.startswith("0").any()
        return _Rank.CODES if padded else _Rank.NUMBERS
    return _Rank.CODES if cells.str.fullmatch(r"\S*\d\S*").all() else _Rank.NAMES


def _counts_rows(cells: pd.Series) -> bool:
    """Whether the cells are the rows' numbers, from 0 or from 1, in any order."""
    values = set(cells)
    return any(values == set(map(str, range(start, start + len(cells)))) for start in (0, 1))
