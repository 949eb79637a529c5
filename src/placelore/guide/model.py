"""What a guide's file holds."""

from typing import Any

from placelore.guide.data.atlas_features import Regions, WordVectors
from placelore.guide.data.interactions import Interactions
from placelore.guide.methods.base import Recommender
from placelore.storage import saved
from placelore.streets.model import StreetMap


@saved("guide")
class GuideModel:
    recommender: Recommender
    regions: Regions | None  # Those of an atlas.
    seed: int
    inputs: list[dict[str, Any]]  # The report of each file that was read.
    streets: StreetMap | None = None  # Those of an atlas, for the map.
    words: WordVectors | None = None

    @property
    def data(self) -> Interactions:
        return self.recommender.data
