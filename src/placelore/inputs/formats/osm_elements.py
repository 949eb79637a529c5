"""OpenStreetMap's nodes, ways and relations in columns, with no Python object for any one."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from scipy import sparse

from placelore.inputs.formats.pbf import NODE, RELATION, UNITS_A_DEGREE, WAY, lengths_of
from placelore.spatial import rings
from placelore.spatial.sphere import KM_A_DEGREE
from placelore.text import TEXT

GAP = np.iinfo(np.int32).max  # As a corner's x and y, it stands for a break in a line.


def spans(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the positions in some spans, end to end."""
    firsts = np.cumsum(counts) - counts
    positions = np.repeat(starts - firsts, counts)
    positions += np.arange(len(positions))
    return positions


@dataclass(frozen=True)
class Tags:
    """The tags of some elements. ``tags["highway"]`` is a column with "" where there is none."""

    keys: pd.Index
    values: pa.Array  # The distinct values, of which the first is "".
    codes: sparse.csr_array  # Elements × keys: the position of each value in ``values``.

    @classmethod
    def of(cls, table: pa.Table) -> "Tags":
        """The tags in a table's ``keys`` and ``values``."""
        key_codes, keys = _encoded(table["keys"])
        value_codes, values = _encoded(table["values"])
        starts = np.concatenate([[0], np.cumsum(lengths_of(table["keys"]))])
        codes = sparse.csr_array((value_codes, key_codes, starts), shape=(len(table), len(keys)))
        return cls(pd.Index(keys.to_pylist()), values, codes)

    def __len__(self) -> int:
        return self.codes.shape[0]

    def __getitem__(self, key: str) -> pd.Series:
        rows, codes = self._cells(key)
        places, used = pd.factorize(np.concatenate([[0], codes]))
        column = np.zeros(len(self), np.int32)
        column[rows] = places[1:]
        categories = pd.Index(self.values.take(used).to_pandas(), dtype=TEXT)
        return pd.Series(pd.Categorical.from_codes(column, categories, validate=False))

    def has(self, *keys: str) -> np.ndarray:
        """Say which elements have any of some keys."""
        has_key = np.zeros(len(self), bool)
        for key in keys:
            rows, _ = self._cells(key)
            has_key[rows] = True
        return has_key

    def take(self, rows: np.ndarray) -> "Tags":
        """The tags of the elements at some rows, or of a mask."""
        return replace(self, codes=self.codes[rows])

    def distinct(self, pattern: str) -> tuple[np.ndarray, list[dict[str, str]]]:
        """The distinct sets of tags, for a rule that looks at one element at a time.

        Args:
            pattern: A regular expression for the keys that count.

        Returns:
            The position of each element's set among the sets, and the sets.
        """
        is_read = np.array([bool(re.fullmatch(pattern, key)) for key in self.keys], bool)
        codes = sparse.csr_array(self.codes[:, is_read])
        # The sum of the hashes of a row's tags does not depend on their order.
        tag_numbers = codes.indices.astype(np.int64) * len(self.values) + codes.data
        sums = np.zeros(codes.nnz + 1, np.uint64)
        np.cumsum(pd.util.hash_array(tag_numbers + 1), out=sums[1:])
        row_hashes = np.diff(sums[codes.indptr])
        _, firsts, set_of_row = np.unique(row_hashes, return_index=True, return_inverse=True)

        sets = codes[firsts]
        keys = self.keys[is_read].to_numpy(object)[sets.indices].tolist()
        values = self.values.take(sets.data).to_pylist()
        edges = pairwise(sets.indptr.tolist())
        return set_of_row, [dict(zip(keys[a:b], values[a:b], strict=True)) for a, b in edges]

    @cached_property
    def _by_key(self) -> sparse.csc_array:
        return self.codes.tocsc()

    def _cells(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have a key, and the codes of their values."""
        if key not in self.keys:
            return np.empty(0, np.int32), np.empty(0, np.int32)
        column = self.keys.get_loc(key)
        cells = slice(*self._by_key.indptr[column : column + 2])
        return self._by_key.indices[cells], self._by_key.data[cells]


def _encoded(lists: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """The code of each string in some lists, and the distinct strings, of which the first is ""."""
    strings = pa.chunked_array([[b""], *pc.list_flatten(lists).chunks], pa.binary())
    encoded = pc.dictionary_encode(strings).combine_chunks()
    codes = encoded.indices.to_numpy()[1:]
    try:
        return codes, encoded.dictionary.cast(pa.string())
    except pa.ArrowInvalid:
        # Early editors cut some values off in the middle of a letter.
        texts = [text.decode(errors="replace") for text in encoded.dictionary.to_pylist()]
        merged = pc.dictionary_encode(pa.array(texts))
        return merged.indices.to_numpy()[codes], merged.dictionary


@dataclass(frozen=True)
class Elements:
    """Nodes, ways and relations. Each array but ``corners`` has an entry for each of them.

    Attributes:
        types: ``NODE``, ``WAY`` or ``RELATION``.
        numbers: The ids, which are distinct only within a type.
        tags: The tags.
        is_area: Whether it is a closed way, a multipolygon or a boundary.
        is_whole: Whether the file holds all of its nodes.
        starts: Where its corners start.
        counts: How many corners it has. A node has one. A relation has those of its ways.
        corners: Rows of x and y in ``UNITS_A_DEGREE``. A ``GAP`` stands for each node that the file
            lacks, and follows each of a relation's ways.
    """

    types: np.ndarray
    numbers: np.ndarray
    tags: Tags
    is_area: np.ndarray
    is_whole: np.ndarray
    starts: np.ndarray
    counts: np.ndarray
    corners: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def is_node(self) -> np.ndarray:
        return self.types == NODE

    @property
    def is_way(self) -> np.ndarray:
        return self.types == WAY

    @property
    def is_relation(self) -> np.ndarray:
        return self.types == RELATION

    @property
    def ids(self) -> pd.Series:
        """The ids as text: n, w or r, and the number."""
        numbers = pa.array(self.numbers).cast(pa.string())
        ids = pc.binary_join_element_wise(pa.array(self.types, pa.string()), numbers, "")
        return pd.Series(ids.to_pandas(), dtype=TEXT)

    def take(self, rows: np.ndarray | pd.Series) -> "Elements":
        """The elements at some rows, or of a mask."""
        rows = np.asarray(rows)
        return Elements(
            self.types[rows],
            self.numbers[rows],
            self.tags.take(rows),
            self.is_area[rows],
            self.is_whole[rows],
            self.starts[rows],
            self.counts[rows],
            self.corners,
        )

    def points(self) -> np.ndarray:
        """The (lon, lat) of each node, and of the first corner of any other element, or NaN."""
        corners, rows = self._own_corners()
        is_found = corners[:, 0] != GAP
        found, firsts = np.unique(rows[is_found], return_index=True)
        points = np.full((len(self), 2), np.nan)
        points[found] = corners[is_found][firsts] / UNITS_A_DEGREE
        return points

    def bounds(self) -> np.ndarray:
        """The west, south, east and north of each element, or NaN if it has no position."""
        corners = self.corners.take(spans(self.starts, self.counts), axis=0)
        has_corners = self.counts > 0
        firsts = (np.cumsum(self.counts) - self.counts)[has_corners]
        lowest = np.minimum.reduceat(corners, firsts)
        corners[corners == GAP] = -GAP
        highest = np.maximum.reduceat(corners, firsts)
        bounds = np.full((len(self), 4), np.nan)
        bounds[has_corners] = np.hstack([lowest, highest]) / UNITS_A_DEGREE
        bounds[bounds[:, 0] > bounds[:, 2]] = np.nan
        return bounds

    def lines(self) -> tuple[np.ndarray, np.ndarray]:
        """A line for each run of nodes that the file holds, and the row of each line's element."""
        corners, rows = self._own_corners()
        is_found = corners[:, 0] != GAP
        is_segment = is_found[:-1] & is_found[1:] & (rows[:-1] == rows[1:])
        has_next = np.append(is_segment, False)[: len(rows)]
        has_last = np.insert(is_segment, 0, False)[: len(rows)]
        starts_line = has_next & ~has_last
        is_used = has_next | has_last
        if not is_used.any():
            return np.empty(0, object), rows[:0]
        line_of_corner = np.cumsum(starts_line[is_used]) - 1
        lines = shapely.linestrings(corners[is_used] / UNITS_A_DEGREE, indices=line_of_corner)
        return lines, rows[starts_line]

    def outlines(self) -> np.ndarray:
        """The line or the multiline of each element, or None if it has none."""
        lines, rows = self.lines()
        outlines = np.full(len(self), None, object)
        is_alone = np.bincount(rows)[rows] == 1
        outlines[rows[is_alone]] = lines[is_alone]
        if not is_alone.all():
            shapely.multilinestrings(lines[~is_alone], indices=rows[~is_alone], out=outlines)
        return outlines

    def shapes(self) -> np.ndarray:
        """A valid polygon for each area that the file holds whole; else lines, a point or None."""
        shapes = np.full(len(self), None, object)
        is_ring = self.is_ring
        shapes[is_ring] = self.take(is_ring).polygons()
        rest = np.flatnonzero(~shapely.is_valid(shapes))
        shapes[rest] = self.take(rest).outlines()

        has_no_line = shapely.is_missing(shapes)
        closed = rest[(self.is_area & self.is_whole & ~has_no_line)[rest]]
        areas = rings.enclosed(shapes[closed])
        shapes[closed] = np.where(shapely.is_empty(areas), shapes[closed], areas)

        points = self.take(has_no_line).points()
        shapes[has_no_line] = np.where(np.isnan(points[:, 0]), None, shapely.points(points))
        return shapes

    @property
    def is_ring(self) -> np.ndarray:
        """Whether each is a closed way that the file holds whole."""
        return self.is_way & self.is_area & self.is_whole

    def polygons(self) -> np.ndarray:
        """The polygon of each element, as it is drawn. All must be rings."""
        if not len(self):
            return np.empty(0, object)
        corners, rows = self._own_corners()
        return shapely.polygons(shapely.linearrings(corners / UNITS_A_DEGREE, indices=rows))

    def footprints(self) -> pd.DataFrame:
        """The ``lat`` and ``lon`` of each centroid, and the ``km2``. All must be small rings.

        This is the shoelace formula, which needs no Shapely object for each of a city's buildings.
        """
        corners, rows = self._own_corners()
        origins = self.corners[self.starts]
        # Each ring starts and ends at its own origin, so the step to the next ring adds nothing.
        x = corners[:, 0].astype(float) - origins[rows, 0]
        y = corners[:, 1].astype(float) - origins[rows, 1]
        crosses = x[:-1] * y[1:] - x[1:] * y[:-1]

        def summed(amounts: np.ndarray) -> np.ndarray:
            return np.bincount(rows[:-1], amounts, len(self))

        areas = summed(crosses) / 2
        divisors = np.where(areas == 0, np.inf, 6 * areas)
        lon = (origins[:, 0] + summed((x[:-1] + x[1:]) * crosses) / divisors) / UNITS_A_DEGREE
        lat = (origins[:, 1] + summed((y[:-1] + y[1:]) * crosses) / divisors) / UNITS_A_DEGREE
        km_a_unit = KM_A_DEGREE / UNITS_A_DEGREE
        km2 = np.abs(areas) * km_a_unit**2 * np.cos(np.radians(lat))
        return pd.DataFrame({"lat": lat, "lon": lon, "km2": km2})

    def _own_corners(self) -> tuple[np.ndarray, np.ndarray]:
        """A copy of the elements' corners, end to end, and the row of each corner's element."""
        corners = self.corners.take(spans(self.starts, self.counts), axis=0)
        return corners, np.repeat(np.arange(len(self), dtype=np.int32), self.counts)
