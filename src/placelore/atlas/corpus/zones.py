"""The regions that were given attributes or trips, and their shares in any other area."""

from dataclasses import field

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.storage import replace, saved

HOURS = 168
# The part of the week that each of its hours is in: night, morning, midday, afternoon or evening,
# and then the same at weekends.
_PARTS_OF_A_DAY = np.repeat([0, 1, 2, 3, 4, 0], [5, 5, 4, 4, 4, 2])
PARTS = np.concatenate([np.tile(_PARTS_OF_A_DAY, 5), np.tile(_PARTS_OF_A_DAY + 5, 2)])
_TIMES = ("night", "morning", "midday", "afternoon", "evening")
PART_NAMES = [f"{days} {part}" for days in ("weekday", "weekend") for part in _TIMES]


@saved("atlas.trips")
class Trips:
    """Counts between zones.

    Attributes:
        flows: Origins × destinations. The last row and column stand for elsewhere: outside all
            zones, or a partner that is too rare to name.
        starts: Zones × the hours of the week, and then its parts, for trips known only by those.
        ends: The same, by the zone in which the trips end.
        withheld: The starts and the ends × the parts of the week: roughly when those trips were,
            in all zones together, whose slots are too small to have a time.
    """

    flows: sparse.csr_array
    starts: sparse.csr_array
    ends: sparse.csr_array
    withheld: np.ndarray = field(default_factory=lambda: np.zeros((2, len(PART_NAMES))))

    def __add__(self, other: "Trips") -> "Trips":
        return Trips(
            flows=self.flows + other.flows,
            starts=self.starts + other.starts,
            ends=self.ends + other.ends,
            withheld=self.withheld + other.withheld,
        )

    @classmethod
    def none(cls, zones: int) -> "Trips":
        times = sparse.csr_array((zones, HOURS + len(PART_NAMES)))
        return cls(sparse.csr_array((zones + 1, zones + 1)), times, times)


@saved("atlas.zones")
class Zones:
    """The regions that have attributes or trips.

    Attributes:
        table: The zones' id, layer, lat, lon and area_km2.
        attributes: Zones × names, NaN where blank.
        trips: The trips between the zones, if there are any.
        shares: Regions × zones: the share of the zone's area that lies in the region.
        counts: The attributes that the features treat as amounts. It does not say which add up.
        kinds: "count" or "rate", for the attributes that --counts or --rates has named.
    """

    table: pd.DataFrame
    attributes: pd.DataFrame
    trips: Trips | None
    shares: sparse.csr_array
    counts: list[str] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)

    def extended(self, shares: sparse.csr_array) -> "Zones":
        """The same zones, for a corpus with more regions."""
        return replace(
            self, shares=sparse.vstack([self.shares, shares], format="csr", dtype=np.float32)
        )


def finest_first(regions: pd.DataFrame) -> list[str]:
    """The layers, by the median area of their regions."""
    return regions.groupby("layer")["area_km2"].median().sort_values(kind="stable").index.tolist()
