"""The regions that were given attributes or trips, and their shares in any other area."""

from dataclasses import field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.linalg import with_values
from placelore.storage import replace, saved

if TYPE_CHECKING:
    from placelore.atlas.corpus.corpus import Corpus

HOURS = 168
# The part of the week that each of its hours is in: night, morning, midday, afternoon or evening,
# and then the same at weekends.
_PARTS_OF_A_DAY = np.repeat([0, 1, 2, 3, 4, 0], [5, 5, 4, 4, 4, 2])
PARTS = np.concatenate([np.tile(_PARTS_OF_A_DAY, 5), np.tile(_PARTS_OF_A_DAY + 5, 2)])
_TIMES = ("night", "morning", "midday", "afternoon", "evening")
PART_NAMES = [f"{days} {part}" for days in ("weekday", "weekend") for part in _TIMES]
_REGIONS_A_STEP = 500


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
    table: pd.DataFrame  # id, layer, lat, lon, area_km2
    attributes: pd.DataFrame  # Zones × names, NaN where blank.
    trips: Trips | None
    shares: (
        sparse.csr_array
    )  # Regions × zones: the share of the zone's area that lies in the region.
    # The attributes that the features treat as amounts. It does not say which of them add up.
    counts: list[str] = field(default_factory=list)
    # "count" or "rate", for the attributes that --counts or --rates has named.
    kinds: dict[str, str] = field(default_factory=dict)

    def shares_of(self, corpus: "Corpus", polygons: np.ndarray) -> sparse.csr_array:
        """Polygons × zones, as ``shares``."""
        from placelore.spatial.adjacency import overlap_shares

        own = corpus.geometries[pd.Index(corpus.regions["id"]).get_indexer(self.table["id"])]
        return sparse.csr_array(overlap_shares(own, polygons).T)

    def extended(self, shares: sparse.csr_array) -> "Zones":
        """The same zones, for a corpus with more regions."""
        return replace(
            self, shares=sparse.vstack([self.shares, shares], format="csr", dtype=np.float32)
        )


def finest_first(regions: pd.DataFrame) -> list[str]:
    """The layers, by the median area of their regions."""
    return regions.groupby("layer")["area_km2"].median().sort_values(kind="stable").index.tolist()


def bare_ids(regions: pd.DataFrame) -> set[str]:
    """The regions' ids without their layers."""
    return set(map(str.removeprefix, regions["id"], regions["layer"] + "/"))


def timed_trips(corpus: "Corpus") -> bool:
    """Whether the corpus has trips with a time of day."""
    return bool(corpus.zones and corpus.zones.trips and corpus.zones.trips.starts.nnz)


def main_trips(corpus: "Corpus", rows: np.ndarray | list[int], k: int = 5) -> pd.DataFrame:
    """Each region's strongest partners: row, other, outgoing, incoming.

    Partners are of its own layer. For a layer that is finer than the trips, they are the zones
    that have those.
    """
    found = [pd.DataFrame(columns=["row", "other", "outgoing", "incoming"], dtype=np.int64)]
    zones = corpus.zones
    if zones is None or zones.trips is None:
        return found[0]
    rows = np.asarray(rows, np.int64)
    layers = corpus.regions["layer"].to_numpy()
    area = corpus.regions["area_km2"].to_numpy()
    flows = zones.trips.flows[:-1, :-1]
    served = np.flatnonzero(flows.sum(axis=0) + flows.sum(axis=1))
    zone_rows = pd.Index(corpus.regions["id"]).get_indexer(zones.table["id"])
    typical = zones.table["area_km2"].iloc[served].median()
    for layer in np.unique(layers[rows]):
        others = np.flatnonzero(layers == layer)
        finer = np.median(area[others]) < typical / 2
        if finer:
            others = zone_rows[served]
        to_others = sparse.csr_array(zones.shares[others].T)
        outward = sparse.csr_array(flows @ to_others)
        inward = sparse.csr_array(flows.T @ to_others)
        asked = rows[layers[rows] == layer]
        for piece in np.array_split(asked, len(asked) // _REGIONS_A_STEP + 1):
            own = zones.shares[piece]
            outgoing = with_values(own @ outward, np.round)
            incoming = with_values(own @ inward, np.round)
            both = outgoing + incoming
            if finer:  # The zones that a region lies in are no partners of it.
                both = both - both.multiply(own @ to_others > 0)
            pairs = sparse.coo_array(both)
            apart = np.flatnonzero((pairs.data > 0) & (piece[pairs.row] != others[pairs.col]))
            if not len(apart):
                continue
            ranked = apart[np.lexsort([pairs.col[apart], -pairs.data[apart], pairs.row[apart]])]
            best = pd.Series(ranked).groupby(pairs.row[ranked]).head(k).to_numpy()
            row = pairs.row[best]
            column = pairs.col[best]
            table = {
                "row": piece[row],
                "other": others[column],
                "outgoing": outgoing[row, column],
                "incoming": incoming[row, column],
            }
            found.append(pd.DataFrame(table).astype(np.int64))
    return pd.concat(found).sort_values("row", kind="stable", ignore_index=True)
