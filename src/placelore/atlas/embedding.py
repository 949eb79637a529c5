"""What a method learns. Which of its fields are filled says what the method can do."""

from dataclasses import field

import numpy as np

from placelore.atlas.regions.encoder import RegionEncoder
from placelore.atlas.regions.vectors import RegionVectors
from placelore.storage import saved


@saved("atlas.embedding")
class Embedding:
    """The vectors of an atlas, for all hours or for one period.

    Attributes:
        regions: The regions' vectors.
        words: Words × dimensions, if the method has vectors for words.
        places: Places × dimensions, if it has them for places.
        encoder: What describes any area in any period. A method that trains its regions has none.
        state: The trainer's other tables, from which ``update`` goes on.
        notes: What the method found, which ``info`` shows.
    """

    regions: RegionVectors
    words: np.ndarray | None = None
    places: np.ndarray | None = None
    encoder: RegionEncoder | None = None
    state: dict[str, np.ndarray] = field(default_factory=dict)
    notes: dict[str, object] = field(default_factory=dict)

    def vectors(self, kind: str) -> np.ndarray | None:
        """Return the regions, places or words in the space that they share."""
        if kind == "region":
            return self.regions.shared
        if kind == "place":
            return self.places
        return self.words
