"""Everything that an atlas knows of its inputs: regions, places and word counts, but no text."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.linalg import grouping, matrix_of, row_numbers, scaled, with_values
from placelore.spatial.sphere import EARTH_RADIUS_KM
from placelore.storage import Part, Store

# Each sparse matrix is saved as a table of row, column and value. These tables number its rows and columns.
MATRICES = {
    "region_places": ("regions", "places"),
    "region_cells": ("regions", "cells"),  # The share of the cell's texts that lie in the region.
    "neighbours": ("regions", "regions"),
    "category_words": ("places", "words"),
    "name_words": ("places", "words"),  # Of names and descriptions.
    "review_words": ("places", "words"),
    "slot_words": ("slots", "words"),  # A slot is a cell in one hour of the week (−1: no time).
    "cell_words": ("cells", "words"),  # The same over all hours.
    "word_pairs": ("words", "words"),  # Above the diagonal.
    "place_votes": ("places", "kinds"),
    "cell_votes": ("cells", "kinds"),
    "venues": ("places", "cells"),  # The cell at the place's own door.
    "word_kinds": ("words", "kinds"),
}
_INPUTS = {"regions", "places", "cells", "words"}

_CATEGORY_WEIGHT = 2.0  # A word of a place's category against one of its name.


def entries(matrix: sparse.csr_array) -> pd.DataFrame:
    """A sparse matrix as the table that is saved."""
    matrix.sum_duplicates()
    columns = {"row": row_numbers(matrix), "column": matrix.indices.astype(np.int32, copy=False), "value": matrix.data}
    return pd.DataFrame(columns, copy=False)


class City:
    """A view of a store. With ``hours``, a mask over the 168 of the week, it sees only the texts of those hours."""

    def __init__(self, store: Store, hours: np.ndarray | None = None) -> None:
        self.store, self.hours = store, hours
        self._matrices: dict[str, sparse.csr_array] = {}
        self._worked_out: dict[Callable[[City], np.ndarray], np.ndarray] = {}

    def once(self, function: Callable[["City"], np.ndarray]) -> np.ndarray:
        """``function(self)``, which is kept for the next query."""
        if function not in self._worked_out:
            self._worked_out[function] = function(self)
        return self._worked_out[function]

    def changed(self, parts: dict[str, Part | sparse.csr_array], **manifest: Any) -> "City":
        """A city with some parts replaced."""
        tables = {name: entries(part) if name in MATRICES else part for name, part in parts.items()}
        city = City(self.store.replace(tables, **manifest), self.hours)
        if not parts.keys() & _INPUTS:  # Only what is learnt has changed, so what was worked out from the inputs holds.
            city.__dict__ |= {name: value for name, value in self.__dict__.items() if name not in city.__dict__}
        elif "geometries" in self.__dict__ and "geometries" not in parts:
            city.geometries = self.geometries
        return city

    def during(self, hours: np.ndarray | None) -> "City":
        """The same city, seeing other hours."""
        return self if hours is None and self.hours is None else City(self.store, hours)

    def matrix(self, name: str) -> sparse.csr_array:
        """One of ``MATRICES``."""
        if name not in self._matrices:
            table, (rows, columns) = self.store[name], (len(self.store[side]) for side in MATRICES[name])
            starts = np.searchsorted(table["row"].to_numpy(), np.arange(rows + 1, dtype=np.int32)).astype(np.int32)
            arrays = (table["value"].to_numpy(copy=True), table["column"].to_numpy(copy=True), starts)
            self._matrices[name] = sparse.csr_array(arrays, shape=(rows, columns))
        return self._matrices[name]

    @property
    def regions(self) -> pd.DataFrame:
        """id, layer, name, lat, lon, area_km2"""
        return self.store["regions"]

    @property
    def places(self) -> pd.DataFrame:
        """place_id, lat, lon, name, category, description"""
        return self.store["places"]

    @property
    def cells(self) -> pd.DataFrame:
        """h3, lat, lon, radius_km, texts"""
        return self.store["cells"]

    @property
    def words(self) -> pd.DataFrame:
        """word (folded), label (its usual spelling), texts (how many hold it)"""
        return self.store["words"]

    @cached_property
    def word_index(self) -> pd.Index:
        return pd.Index(self.words["word"])

    @cached_property
    def geometries(self) -> np.ndarray:
        import shapely

        return shapely.from_wkb(self.store["geometries"]["wkb"].to_numpy())

    @cached_property
    def _slots_of_cells(self) -> sparse.csr_array:
        assert self.hours is not None
        slots = self.store["slots"]
        seen = np.append(self.hours, False)[slots["hour"].to_numpy()]
        return scaled(grouping(slots["cell"].to_numpy(), len(self.cells)), columns=seen)

    @cached_property
    def cell_texts(self) -> np.ndarray:
        """How many texts each cell has in the hours seen."""
        if self.hours is None:
            return self.cells["texts"].to_numpy(np.float32)
        return self._slots_of_cells @ self.store["slots"]["texts"].to_numpy(np.float32)

    @cached_property
    def cell_counts(self) -> sparse.csr_array:
        """Cells × words: how many texts hold the word, in the hours seen."""
        return self.matrix("cell_words") if self.hours is None else self._slots_of_cells @ self.matrix("slot_words")

    @cached_property
    def cell_bags(self) -> sparse.csr_array:
        """Cells × words, damped, so that a post repeated a thousand times counts like a few."""
        return with_values(self.cell_counts, np.log1p)

    @cached_property
    def place_bags(self) -> sparse.csr_array:
        """Places × words, from category, name, description and reviews."""
        labels = with_values(self.matrix("category_words"), lambda ones: ones * _CATEGORY_WEIGHT)
        return labels + with_values(self.matrix("name_words") + self.matrix("review_words"), lambda n: np.log2(1 + n))

    @cached_property
    def bags(self) -> sparse.csr_array:
        """Documents × words. The documents are the places, then the cells."""
        return sparse.vstack([self.place_bags, self.cell_bags], format="csr")

    @cached_property
    def prominence(self) -> sparse.csr_array:
        """Documents × words, from 0 to 1. In a cell it is the root of the share of the texts that hold the word."""
        places = self.place_bags
        places = scaled(places, 1 / np.maximum(places.max(axis=1).toarray(), 1)) if places.nnz else places
        cells = with_values(scaled(self.cell_counts, 1 / np.maximum(self.cell_texts, 1)), np.sqrt)
        return sparse.vstack([places, cells], format="csr")

    @cached_property
    def members(self) -> sparse.csr_array:
        """Regions × documents."""
        return sparse.hstack(
            [self.matrix("region_places"), self.matrix("region_cells")], format="csr", dtype=np.float32
        )

    @cached_property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """The documents' latitudes and longitudes."""
        lat, lon = (np.concatenate([self.places[axis], self.cells[axis]]) for axis in ("lat", "lon"))
        return lat, lon

    @cached_property
    def presence(self) -> np.ndarray:
        """How often each word is met, in damped counts."""
        return np.bincount(self.bags.indices, self.bags.data, len(self.words))

    @cached_property
    def place_categories(self) -> tuple[np.ndarray, sparse.csr_array]:
        """The user's own category labels, commonest first, and places × labels."""
        codes, cells = self.places["category"].factorize()
        labels = pd.Series(cells, dtype="str").str.split("|").explode().str.strip()
        labels = labels[labels != ""]
        label_codes, names = labels.factorize(sort=True)
        matrix = matrix_of(labels.index, label_codes, np.ones(len(labels), np.float32), (len(cells), len(names)))[codes]
        order = np.argsort(-matrix.sum(axis=0), kind="stable")
        return np.asarray(names, object)[order], matrix[:, order]

    def names(self, kind: str) -> pd.Series:
        """What identifies each region, place, word or cell from one version of an atlas to the next."""
        return self.store[f"{kind}s"][{"region": "id", "place": "place_id", "word": "word", "cell": "h3"}[kind]]

    def cell_shares(self, geometries: np.ndarray) -> sparse.csr_array:
        """Polygons × cells, for polygons that came after the texts: the share of the cell's ground in each."""
        from placelore.spatial.join import points_in

        # Seven points spread over a disc stand for a cell. One is enough for the finest.
        cells = self.cells
        wide = np.flatnonzero(cells["radius_km"].to_numpy() > 0.02)
        owner = np.concatenate([np.arange(len(cells)), np.repeat(wide, 6)])
        offset = np.concatenate([np.zeros(len(cells)), np.tile(np.exp(2j * np.pi * np.arange(6) / 6), len(wide))])
        offset *= np.degrees(0.65 * cells["radius_km"].to_numpy()[owner] / EARTH_RADIUS_KM)
        lat = np.clip(cells["lat"].to_numpy()[owner] + offset.real, -90, 90)
        lon = (
            cells["lon"].to_numpy()[owner] + offset.imag / np.maximum(np.cos(np.radians(lat)), 1e-6) + 180
        ) % 360 - 180
        inside = grouping(owner, len(cells)) @ points_in(lat, lon, geometries, np.arange(len(geometries)))
        return scaled(sparse.csr_array(inside), 1 / np.bincount(owner, minlength=len(cells))).T.tocsr()


def empty_city() -> City:
    """A city with nothing in it, which ``embed`` grows just as ``update`` grows a full one."""

    def table(**dtypes: Any) -> pd.DataFrame:
        return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in dtypes.items()})

    parts = {name: table(row=np.int32, column=np.int32, value=np.int32) for name in MATRICES}
    parts["regions"] = table(id="str", layer="str", name="str", lat=float, lon=float, area_km2=float)
    parts["geometries"] = table(wkb=object)
    parts["places"] = table(place_id="str", lat=float, lon=float, name="str", category="str", description="str")
    parts["cells"] = table(h3=np.uint64, lat=float, lon=float, radius_km=float, texts=np.int64)
    parts["slots"] = table(cell=np.int32, hour=np.int16, texts=np.int64)
    parts["words"] = table(word="str", label="str", texts=np.int64)
    parts["kinds"] = table(kind="str", category="str")
    return City(Store({"kind": "atlas", "inputs": []}, parts))
