"""An atlas as one period sees it: what every query works on."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from placelore.atlas import periods
from placelore.atlas.city import City
from placelore.atlas.reasons import Reasons
from placelore.errors import InputError, UnsupportedError
from placelore.settings import checked
from placelore.storage import Part, Store


class View:
    """The learnt parts of an atlas, for all hours or for a period."""

    def __init__(self, store: Store, period: str | None = None) -> None:
        self.store, self.period, self.method = store, period, store.manifest["method"]
        named = store.manifest["periods"]
        self.city = City(store, None if period is None else periods.hours(named.get(period, period)))
        self._number = list(named).index(period) if period in named else None
        if period is not None and self._number is None:
            if not self.pooled:
                raise UnsupportedError(f"The method {self.method} knows only the periods that `embed --periods` named.")
            if not self.city.cell_texts.any():
                raise InputError(
                    f"This atlas has no text from the period {period!r}. Periods need texts with a time of day."
                )

    @property
    def pooled(self) -> bool:
        """Whether regions are pooled from their contents (the default method), not trained."""
        return self.method == "default"

    def need_pooled(self, query: str) -> None:
        """Refuse a query that only the default method can answer."""
        if not self.pooled:
            raise UnsupportedError(f"The method {self.method} cannot {query}. The default method can.")

    def region_at(self, lat: np.ndarray, lon: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """For each point, the row of the smallest region that holds it, or −1."""
        from placelore.spatial.join import points_in

        rows = np.arange(len(self.regions)) if among is None else np.flatnonzero(among)
        rows = rows[np.argsort(self.regions["area_km2"].to_numpy()[rows], kind="stable")]
        holds = points_in(lat, lon, self.city.geometries[rows], self.regions["layer"].to_numpy()[rows])
        holds.sort_indices()
        return np.where(np.diff(holds.indptr) > 0, rows[np.append(holds.indices, 0)[holds.indptr[:-1]]], -1)

    @cached_property
    def _described(self) -> dict[str, Part]:
        from placelore.atlas.describe import describe
        from placelore.atlas.pooling import Pool

        pool = Pool(self.city)
        return {"region_counts": pool.counts(), **describe(pool)}

    def __getitem__(self, name: str) -> Any:
        if self._number is not None and periods.part(self._number, name) in self.store:
            return self.store[periods.part(self._number, name)]
        return self._described[name] if self.period is not None and name.startswith("region_") else self.store[name]

    def vectors(self, kind: str, space: str = "vectors") -> np.ndarray:
        """One kind's vectors. Only the default method has a region's ``features`` and ``character`` apart from them."""
        if f"{kind}_vectors" not in self.store:
            raise UnsupportedError(
                f"The method {self.method} has no {kind} vectors, so it cannot answer this. The default method can."
            )
        if not len(self.city.names(kind)):
            raise UnsupportedError(f"This atlas was made without {kind}s.")
        return self[f"region_{space}"] if kind == "region" and self.pooled else self[f"{kind}_vectors"]

    @cached_property
    def regions(self) -> pd.DataFrame:
        """id, layer, name, lat, lon, area_km2, places, texts, evidence, thin, city"""
        return pd.concat([self.city.regions, self["region_counts"]], axis=1)

    @cached_property
    def filled(self) -> np.ndarray:
        """Which regions hold any place or text."""
        return self.regions["evidence"].to_numpy() > 0

    def reasons(self, rows: np.ndarray | list[int]) -> Reasons:
        return Reasons(self.city, self.city.members[np.asarray(rows, np.int64)])

    def ranked(self, kind: str, scores: np.ndarray, allowed: np.ndarray, k: int) -> tuple[np.ndarray, pd.DataFrame]:
        """The best rows among those allowed, and their table of rank, id, score and name."""
        rows = np.flatnonzero(allowed)
        rows = rows[np.argsort(-scores[rows], kind="stable")[: checked("k", k, 1, 10**15, whole=True)]]
        source = self.store[f"{kind}s"].iloc[rows].reset_index(drop=True)
        table = pd.DataFrame(
            {"rank": np.arange(1, len(rows) + 1), "id": source["label"] if kind == "word" else source.iloc[:, 0]}
        )
        table["score"], table["name"] = (
            scores[rows].astype(np.float64).round(6),
            source["label" if kind == "word" else "name"],
        )
        if kind == "place":
            table[["category", "lat", "lon"]] = source[["category", "lat", "lon"]]
        if kind == "region":
            table["thin"] = self.regions["thin"].to_numpy()[rows]
        return rows, table
