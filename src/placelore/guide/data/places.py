"""The places of a guide, by row number."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from placelore.guide.data.ragged import Rows
from placelore.spatial.sphere import unit_vectors
from placelore.storage import saved
from placelore.text.kinds import is_home

COLUMNS = ["place_id", "name", "category", "lat", "lon"]


@saved("guide.places")
class Places:
    table: pd.DataFrame  # Of ``COLUMNS``.
    category_names: list[str]
    categories: Rows  # Each place's positions among those names.
    vectors: np.ndarray | None = None  # From an atlas.

    @classmethod
    def of(cls, table: pd.DataFrame, vectors: np.ndarray | None = None) -> "Places":
        """From a table whose categories are texts such as "Bar|Jazz Club"."""
        single = table["category"].str.split("|").explode().astype("str").str.strip()
        single = single[single.notna() & (single != "")]
        codes, names = pd.factorize(single, sort=True)
        return cls(table, names.tolist(), Rows.of_pairs(single.index.to_numpy(), codes, len(table)), vectors)

    @cached_property
    def ids(self) -> np.ndarray:
        return self.table["place_id"].to_numpy(object)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The table as arrays, from which rows are taken quickly."""
        return {name: one.to_numpy() if name in ("lat", "lon") else one.array for name, one in self.table.items()}

    @cached_property
    def homes(self) -> np.ndarray:
        """Which places are, by their category, somebody's home."""
        return self.in_categories([code for code, name in enumerate(self.category_names) if is_home(name)])

    def in_categories(self, codes: list[int]) -> np.ndarray:
        marked = np.zeros(len(self.table), bool)
        marked[self.categories.owners()[np.isin(self.categories.values, codes)]] = True
        return marked

    @cached_property
    def located(self) -> np.ndarray:
        return self.table["lat"].notna().to_numpy()

    @cached_property
    def points(self) -> np.ndarray:
        """Unit vectors. A place without coordinates is the Earth's centre, which is far from everywhere."""
        return np.nan_to_num(unit_vectors(self.table["lat"].to_numpy(float), self.table["lon"].to_numpy(float)))


def place_table(ids: pd.Index, places: pd.DataFrame | None) -> pd.DataFrame:
    """A row for each id, with what ``places`` knows of it."""
    known = pd.DataFrame(columns=COLUMNS) if places is None else places.drop_duplicates("place_id")
    table = known.set_index("place_id").reindex(index=ids, columns=COLUMNS[1:]).rename_axis("place_id")
    types = {"place_id": "str", "name": "str", "category": "str", "lat": float, "lon": float}
    return table.reset_index().astype(types).fillna({"name": "", "category": ""})
