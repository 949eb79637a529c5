"""The regions that were given attributes or trips, and how their numbers carry over to any other area."""

from dataclasses import field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.storage import replace, saved

if TYPE_CHECKING:
    from placelore.atlas.corpus.corpus import Corpus

# The part of the week that each of its hours is in: night, morning, midday, afternoon or evening, then at weekends.
PARTS = np.tile(np.repeat([0, 1, 2, 3, 4, 0], [5, 5, 4, 4, 4, 2]), 7) + 5 * (np.arange(168) >= 120)
_TIMES = ("night", "morning", "midday", "afternoon", "evening")
PART_NAMES = [f"{days} {part}" for days in ("weekday", "weekend") for part in _TIMES]


@saved("atlas.trips")
class Trips:
    """Counts between zones. The last row and column stand for elsewhere: outside them all, or too rare to keep."""

    flows: sparse.csr_array  # Origins × destinations.
    starts: (
        sparse.csr_array
    )  # Zones × the 168 hours of the week, then its parts for trips known only by those.
    ends: sparse.csr_array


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

    Partners are of its own layer. For a layer that is finer than the trips, they are the zones that have those.
    """
    found = [
        pd.DataFrame(
            {name: np.zeros(0, np.int64) for name in ("row", "other", "outgoing", "incoming")}
        )
    ]
    zones, rows, layers = (
        corpus.zones,
        np.asarray(rows, np.int64),
        corpus.regions["layer"].to_numpy(),
    )
    if zones is None or zones.trips is None:
        return found[0]
    flows = zones.trips.flows[:-1, :-1]
    served = np.flatnonzero(flows.sum(axis=0) + flows.sum(axis=1))
    zone_rows = pd.Index(corpus.regions["id"]).get_indexer(zones.table["id"])
    area, typical = (
        corpus.regions["area_km2"].to_numpy(),
        zones.table["area_km2"].iloc[served].median(),
    )
    for layer in np.unique(layers[rows]):
        others, asked = np.flatnonzero(layers == layer), rows[layers[rows] == layer]
        if finer := np.median(area[others]) < typical / 2:
            others = zone_rows[served]
        to_others = zones.shares[others].T
        outward, inward = flows @ to_others, flows.T @ to_others
        for piece in np.array_split(asked, len(asked) // 2000 + 1):
            own = zones.shares[piece]
            apart = (own @ to_others).toarray() == 0 if finer else piece[:, None] != others
            outgoing, incoming = (
                (own @ way).toarray().round().astype(np.int64) * apart for way in (outward, inward)
            )
            best = np.argsort(-(outgoing + incoming), axis=1, kind="stable")[:, :k]
            at = np.repeat(np.arange(len(piece)), best.shape[1]), best.ravel()
            table = {
                "row": piece[at[0]],
                "other": others[at[1]],
                "outgoing": outgoing[at],
                "incoming": incoming[at],
            }
            found.append(pd.DataFrame(table)[outgoing[at] + incoming[at] > 0])
    return pd.concat(found).sort_values("row", kind="stable", ignore_index=True)
