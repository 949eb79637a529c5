"""What a method learns. Its fields say what the method can do."""

from dataclasses import field
from typing import Any

import numpy as np

from placelore.atlas.regions.encoder import RegionEncoder
from placelore.atlas.regions.vectors import RegionVectors
from placelore.storage import saved


@saved("atlas.embedding")
class Embedding:
    regions: RegionVectors
    words: np.ndarray | None = None
    places: np.ndarray | None = None
    encoder: RegionEncoder | None = (
        None  # With one, any area can be described in any period. Without, regions are trained.
    )
    state: dict[str, np.ndarray] = field(
        default_factory=dict
    )  # The trainer's other tables, for `update`.
    notes: dict[str, Any] = field(default_factory=dict)  # What the method found, for `info`.

    def vectors(self, kind: str) -> np.ndarray | None:
        """The regions, places or words in the space that they share."""
        return (
            self.regions.shared
            if kind == "region"
            else self.places
            if kind == "place"
            else self.words
        )
