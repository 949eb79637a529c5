"""What a guide's file holds."""

from typing import Any

from placelore.guide.data.atlas_features import Regions, WordVectors
from placelore.guide.data.interactions import Interactions
from placelore.guide.methods.base import Recommender
from placelore.storage import saved
from placelore.streets.model import StreetMap


@saved("guide")
class GuideModel:
    """A trained method, and what came with it.

    Attributes:
        recommender: The method, with the data that it learnt from.
        regions: Those of the atlas, if there was one.
        seed: The seed of the fit, which updates use too.
        inputs: The report of each table that was read.
        streets: Those of the atlas or of an extract, for tours and the map.
        words: Those of the atlas, for queries in words.
    """

    recommender: Recommender
    regions: Regions | None
    seed: int
    inputs: list[dict[str, Any]]
    streets: StreetMap | None = None
    words: WordVectors | None = None

    @property
    def data(self) -> Interactions:
        return self.recommender.data
