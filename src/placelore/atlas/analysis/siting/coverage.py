"""Who has no such place within reach today, and which of them each site would reach."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.analysis.access.journeys import Destinations, Journeys
from placelore.atlas.analysis.siting.demand import pooled
from placelore.atlas.analysis.siting.huff import Draw, points_of
from placelore.atlas.analysis.siting.site_model import SiteModel
from placelore.linalg import with_values
from placelore.streets import walking

# Those beyond reach are pooled this many times more finely than other demand. Each point is either
# reached or not, so a plan would seek out the coarse points that happen to lie just within reach.
_FINER = 4


class Coverage:
    """People at points, parted into those whom ``access`` finds within reach and the rest.

    Attributes:
        people: Their ``lat``, ``lon`` and ``amount``.
        unserved: The amount at each point that has no place within reach.
    """

    def __init__(self, model: SiteModel, homes: pd.DataFrame) -> None:
        positions = points_of(homes)
        amounts = homes["amount"].to_numpy()
        is_served = _metres_to_nearest(model, homes) <= model.reach.metres
        served = pooled(positions, amounts * is_served, model.reach.km)
        beyond = pooled(positions, amounts * ~is_served, model.reach.km / _FINER)
        self.people = pd.concat([served, beyond], ignore_index=True)
        self.unserved = np.append(np.zeros(len(served)), beyond["amount"])

    def cover(self, metres: sparse.csr_array) -> Draw:
        """Let each site win all that has no place within reach. ``metres`` is sites × points."""
        reaches = metres > 0
        return Draw(
            demand=reaches @ self.people["amount"].to_numpy(),
            won=reaches @ self.unserved,
            gains=with_values(metres, self.unserved[metres.indices]),
        )


def _metres_to_nearest(model: SiteModel, homes: pd.DataFrame) -> np.ndarray:
    """Return the way from each home to the nearest place of the kind, or to a shop of the user."""
    journeys = Journeys(model.view, homes)
    is_rival = model.is_rival[: len(model.view.corpus.places)]
    metres = journeys.to_nearest(journeys.destinations(is_rival))
    if not len(model.own):
        return metres
    doors = None
    if journeys.streets is not None:
        doors = walking.entrances(journeys.streets.network, model.own["lat"], model.own["lon"])
    return np.minimum(metres, journeys.to_nearest(Destinations(points_of(model.own), doors)))
