"""Which column of a table of attributes names the regions. The regions themselves are the check."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.atlas.corpus import ids
from placelore.atlas.corpus.spellings import AREA_WORD, SMALL_NUMBER, Spellings
from placelore.errors import InputError
from placelore.inputs.parsing.quantities import kind_by_name
from placelore.inputs.parsing.region_ids import choose_id
from placelore.inputs.parsing.roles import key
from placelore.inputs.tables.attributes import AttributeTable, is_named_as_code
from placelore.text import TEXT

# Programs number their rows under these headers. A feature's number may also be its id on a map,
# which a row index never is.
_ROW_INDEX = re.compile(
    r"(?i)_id|index|level_0|row_?(id|num|number)?|unnamed: ?\d+|lfd\W*(_?nr\.?)?|serial|seq|"
)
_FEATURE_NUMBER = re.compile(r"(ogc|gml)?fid\d*|objectid\d*|oid|gid|cartodbid")
_NAMED_AS_NUMBER = re.compile(r".*(number|num|nummer|numero|no|nr)|(num|numero|no)[a-z]+")
_NAMED_AS_AREA = re.compile(AREA_WORD)
_RANKING = re.compile(r"rank|rang|order|position|score")
_NO_PART_OF_A_NUMBER = r"[^\d\s.,%+-]"
_MOSTLY = 0.9  # This share of some cells or regions counts as all of them.
_RIVAL = 0.5  # A column is a rival if it names this share of the regions that the best one does.
_FEWEST_TELLING = 5  # With fewer rows, a column of measures can fit a whole layer by chance.


class Identified(NamedTuple):
    columns: list[str]  # Those that name the regions. The first is the one that was read.
    rows: np.ndarray  # For each row of the table, its region's row, or −1.


class RegionFinder:
    """Reads tables' ids as the regions of an atlas."""

    def __init__(self, regions: pd.DataFrame) -> None:
        self._regions = regions
        self._layer_sizes = regions["layer"].value_counts()
        self.spellings = Spellings(regions)

    def identify(self, table: AttributeTable) -> Identified:
        """The table's regions. It stops if two columns fit the regions and differ."""
        columns = self.columns(table)
        if not columns and self.spellings.known(pd.Series(list(table.texts), dtype=TEXT)).sum() > 1:
            raise InputError(
                f"{table.label} has a column for each region. Transpose it, so that each has a row."
            )
        columns = columns or _likeliest(table)
        if not columns:
            raise InputError(f"{table.label}: found no column for id. {_advice(table)}")
        column = columns[0]
        cells = self.ids(table, column)
        rows = ids.region_rows(self._regions, cells)
        if (rows < 0).all():
            raise InputError(
                f"No attribute is of a known region: in {table.label}, one is of "
                f"{cells.iloc[0] if len(cells) else ''!r}, and ids look like "
                f"{self._regions['id'].iloc[0]!r}. Name the ids with --region-id COLUMN or "
                "--map attributes.id=COLUMN, or give each row's lat and lon."
            )
        return Identified(columns, rows)

    def ids(self, table: AttributeTable, column: str) -> pd.Series:
        """The ids that a column spells, for the rows in which it is filled."""
        # A header that is itself a region's id shows that the table has no header row.
        if table.usual is None and self.spellings.are_ids(pd.Series([column], dtype=TEXT))[0]:
            raise InputError(
                f"{table.label} starts with a row for the region {column!r}. Add a header row."
            )
        if column != table.usual:
            table.report.note(f"ids from {column}")
        return self.spellings.as_ids(table.ids(column), table.label)

    def columns(self, table: AttributeTable) -> list[str]:
        """The columns that name the regions, all alike, if any does."""
        if table.told is not None:
            return [table.told]
        texts = table.texts
        distinct = [name for name, cells in texts.items() if _could_name_rows(name, cells)]
        # A long table has several rows for each region. Small numbers could then be anything.
        repeated = [
            name
            for name, cells in texts.items()
            if name not in distinct and kind_by_name(name) is None
            if _is_named_as_id(name) or not cells.str.fullmatch(SMALL_NUMBER).any()
        ]
        columns = self._among(table, distinct)
        # Counts may all differ, and some of them be the numbers of regions by chance.
        if columns and self._is_credible(columns[0], texts[columns[0]], fits_best=True):
            return columns
        return self._among(table, repeated) or columns

    def _among(self, table: AttributeTable, names: list[str]) -> list[str]:
        """Those of some columns, and of the likeliest by its look, that name the regions."""
        texts = table.texts
        likeliest = _likeliest(table)
        fits = {name: self._fit(texts[name]) for name in texts if name in (*likeliest, *names)}
        best = max(fits.values(), default=0)
        fitting = [name for name, fit in fits.items() if fit and fit >= _RIVAL * best]
        if table.usual in fitting and not _could_be_counter(table.usual, texts[table.usual]):
            return [table.usual]

        credible = [
            name
            for name in fitting
            if name in likeliest or self._is_credible(name, texts[name], fits[name] == best)
        ]
        # A program's row index gives way to any other column that fits.
        credible = [name for name in credible if not _ROW_INDEX.fullmatch(name)] or credible
        if not credible:
            return []
        credible.sort(key=lambda name: (-fits[name], name not in likeliest))
        self._refuse_rivals(table, credible)
        self._refuse_chance(table, credible[0], fits)
        self._refuse_lone_counter(table, credible)
        return credible

    def _fit(self, cells: pd.Series) -> int:
        """A column's fit, which is how many distinct ids or names of regions it holds."""
        distinct = pd.Series(cells.unique(), dtype=TEXT)
        return int(self.spellings.known(distinct).sum())

    def _rows(self, cells: pd.Series) -> np.ndarray:
        return ids.region_rows(self._regions, self.spellings.as_ids(cells))

    def _is_credible(self, name: str, cells: pd.Series, fits_best: bool) -> bool:
        """Whether a column's fit is no chance. Small numbers, as of shops, often spell some ids."""
        if is_named_as_code(name) or _NAMED_AS_NUMBER.fullmatch(key(name)):
            return True
        known = cells[self.spellings.known(cells)]
        if not known.str.fullmatch(SMALL_NUMBER).all():
            # A table of the whole country has few rows for one city, but has most of its regions.
            enough = min(len(cells), max(self._layer_sizes.min(), _FEWEST_TELLING))
            return len(known) >= _RIVAL * enough
        if _NAMED_AS_AREA.fullmatch(key(name)):
            return True
        singular_layers = {key(layer).removesuffix("s") for layer in self._layer_sizes.index}
        if key(name) in singular_layers:
            return True
        sizes = self._layer_sizes[self._layer_sizes >= _FEWEST_TELLING]
        is_whole_layer = (known.nunique() / sizes).between(_MOSTLY, 1).any()
        return fits_best and bool(is_whole_layer)

    def _refuse_rivals(self, table: AttributeTable, columns: list[str]) -> None:
        """Stop if another of the columns gives some row a different region than the first does."""
        if len(columns) == 1:
            return
        first = self._rows(table.texts[columns[0]])
        for other in columns[1:]:
            second = self._rows(table.texts[other])
            differ = np.flatnonzero((first != second) & (first >= 0) & (second >= 0))
            if len(differ):
                row = differ[0]
                one = self._regions["id"].iloc[first[row]]
                two = self._regions["id"].iloc[second[row]]
                raise InputError(
                    f"{table.label}: columns {columns[0]!r} and {other!r} both fit the regions, "
                    f"and differ: one row is of {one} or of {two}. {_advice(table)}"
                )

    def _refuse_chance(self, table: AttributeTable, chosen: str, fits: dict[str, int]) -> None:
        """Stop if nothing speaks for a column of small numbers, and another fits as well.

        So it is where the atlas has only a few of a table's regions, as with --within.
        """
        cells = table.texts[chosen]
        if self._is_credible(chosen, cells, fits_best=True):
            return
        for name, fit in fits.items():
            if fit < fits[chosen] or _numbers_rows(name):
                continue
            if (self._rows(table.texts[name]) != self._rows(cells)).any():
                raise InputError(
                    f"{table.label}: columns {chosen!r} and {name!r} both fit the regions, in "
                    f"different rows. {_advice(table)}"
                )

    def _refuse_lone_counter(self, table: AttributeTable, columns: list[str]) -> None:
        """Row numbers fit any regions that are numbered, so they cannot stand in for real ids."""
        is_small = table.texts[columns[0]].str.fullmatch(SMALL_NUMBER).mean() > _RIVAL
        if not (is_small and all(map(_numbers_rows, columns))):
            return
        others = {
            name: cells
            for name, cells in table.texts.items()
            if not _numbers_rows(name) and _could_name_rows(name, cells)
        }
        for name, cells in others.items():
            is_text = cells.str.contains(_NO_PART_OF_A_NUMBER).mean() > _MOSTLY
            if is_text or is_named_as_code(name) or _NAMED_AS_NUMBER.fullmatch(key(name)):
                raise InputError(
                    f"{table.label}: column {columns[0]!r} fits the regions' ids, but may only "
                    f"count the rows, and {name!r} does not fit them. {_advice(table)}"
                )


def _advice(table: AttributeTable) -> str:
    return f"Choose with --map {table.name}.id=COLUMN."


def _likeliest(table: AttributeTable) -> list[str]:
    """The column that looks most like the ids, if one does."""
    if table.usual is not None and table.usual in table.texts:
        return [table.usual]
    chosen = choose_id(table.texts)
    return chosen if len(chosen) == 1 else []


def _is_named_as_id(name: str) -> bool:
    return is_named_as_code(name) or bool(_NAMED_AS_AREA.fullmatch(key(name)))


def _numbers_rows(name: str) -> bool:
    """Whether a header is one under which programs number their rows or features."""
    return bool(_ROW_INDEX.fullmatch(name) or _FEATURE_NUMBER.fullmatch(key(name)))


def _could_be_counter(name: str, cells: pd.Series) -> bool:
    """Plain numbers under a bare ``id`` may be the table's own, where ``region_id`` cannot be."""
    return key(name) == "id" and bool(cells.str.fullmatch(r"(?:[1-9]\d*|0)?").all())


def _could_name_rows(name: str, cells: pd.Series) -> bool:
    """Whether a column is not headed as a measure, and nearly all its filled cells differ."""
    filled = cells[cells != ""]
    is_measure = kind_by_name(name) is not None or _RANKING.search(key(name))
    return not is_measure and len(filled) > 0 and filled.nunique() >= _MOSTLY * len(filled)
