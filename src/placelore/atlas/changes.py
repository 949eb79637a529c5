"""What an update changed."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.city import City
from placelore.atlas.pooling import THIN
from placelore.atlas.reasons import Reasons
from placelore.linalg import matrix_of, row_numbers, scaled, telling, unit, with_values

_EXPLAINED = 20


def changes(before: City, after: City) -> pd.DataFrame:
    """The regions whose vectors turned most, with the words that they gained. A thin region's turn counts for less."""
    old = pd.Index(before.regions["id"]).get_indexer(after.regions["id"])
    rows = np.flatnonzero(old >= 0)
    was, now = unit(before.store["region_vectors"][old[rows]]), unit(after.store["region_vectors"][rows])
    weight = np.minimum(after.store["region_counts"]["evidence"].to_numpy()[rows] / THIN, 1)
    turn = np.linalg.norm(now - was, axis=1) / 2 * np.sqrt(weight)
    order = np.argsort(-turn, kind="stable")[: min(_EXPLAINED, int((turn > 1e-6).sum()))]
    rows = rows[order]

    earlier = before.members[old[rows]] @ before.bags
    columns = after.word_index.get_indexer(before.word_index)[earlier.indices]
    earlier = matrix_of(row_numbers(earlier), columns, earlier.data, (len(rows), len(after.words)))
    why = Reasons(after, after.members[rows])
    gained = with_values(sparse.csr_array(why.members @ after.bags - earlier), lambda n: np.where(n > 1e-3, n, 0))
    words = why.words(scaled(telling(gained, after.presence, gained.sum(axis=1)), columns=why.readable))
    table = after.regions.iloc[rows].reset_index(drop=True)
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(rows) + 1),
            "id": table["id"],
            "change": turn[order],
            "name": table["name"],
            "words": pd.Series(words, dtype="str"),
        }
    )
