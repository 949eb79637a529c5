"""What a method is given to learn from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.city import City
from placelore.graph.trainer import random_vectors
from placelore.linalg import shares


@dataclass(frozen=True)
class Link:
    """Extra edges between two kinds of node: regions, places, words, or a kind of their own."""

    source: str
    target: str
    matrix: sparse.csr_array


@dataclass(frozen=True)
class Job:
    city: City
    settings: Any
    seed: int
    previous: City | None = None  # The atlas that is being updated.
    links: list[Link] = field(default_factory=list)
    pretrained: np.ndarray | None = None  # Words × dimensions; zeros for a word that has none.
    notes: dict[str, Any] = field(default_factory=dict)  # What the method found, for the manifest.

    def carried(self, part: str, kind: str, start: np.ndarray) -> np.ndarray:
        """``start``, with the rows that the previous atlas had in this part."""
        if self.previous is None or part not in self.previous.store:
            return start
        before = pd.Series(np.arange(len(self.previous.names(kind))), self.previous.names(kind))
        rows = before[~before.index.duplicated()].reindex(self.city.names(kind), fill_value=-1).to_numpy()
        start = start.copy()
        start[rows >= 0] = self.previous.store[part][rows[rows >= 0]]
        return start

    def random(self, kind: str, count: int | None = None) -> np.ndarray:
        """Small random vectors; for words and places, with the pretrained ones where there are any."""
        size = len(self.city.names(kind)) if count is None else count
        vectors = random_vectors(size, self.settings.dim, self.seed, kind)
        if self.pretrained is not None and kind in ("word", "place"):
            vectors += self.pretrained if kind == "word" else shares(self.city.place_bags) @ self.pretrained
        return vectors

    def zeros(self, count: int) -> np.ndarray:
        return np.zeros((count, self.settings.dim), np.float32)

    def own_kinds(self) -> dict[str, int]:
        """The kinds of node that only the links have, and how many there are of each."""
        sides = [
            side for link in self.links for side in zip((link.source, link.target), link.matrix.shape, strict=True)
        ]
        return {kind: size for kind, size in sides if kind not in ("region", "place", "word")}
