"""What a guide copies out of an atlas, so that it can answer without it."""

from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError
from placelore.guide.ragged import Rows
from placelore.guide.training.assemble import PLACE_COLUMNS, Data
from placelore.inputs.options import ReadOptions
from placelore.linalg import unit
from placelore.storage import Store


def open_atlas(atlas: Any) -> Any:
    """An atlas, from itself or from the path of its file."""
    from placelore.atlas.model import Atlas

    if isinstance(atlas, Atlas):
        return atlas
    if not isinstance(atlas, str) and not hasattr(atlas, "__fspath__"):
        raise InputError(f"atlas takes an Atlas or the path of one, not {type(atlas).__name__}.")
    return Atlas(Store.open(atlas))


def with_atlas_places(places: pd.DataFrame | None, atlas: Any, visited: pd.Index) -> pd.DataFrame:
    """The given places and the visited ones that only the atlas describes; without any given, all of the atlas's."""
    known = atlas.places[PLACE_COLUMNS]
    if not known["place_id"].isin(visited).any():
        example = f"such as {known['place_id'].iloc[0]!r}" if len(known) else "of which it has none"
        raise InputError(
            f"No visited place is among the atlas's places, {example}. Build the atlas from the places that the "
            "visits refer to: placelore embed --places ..."
        )
    if places is None:
        return known
    more = known[known["place_id"].isin(visited) & ~known["place_id"].isin(places["place_id"])]
    return pd.concat([places[PLACE_COLUMNS], more], ignore_index=True)


def _centred(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors of how each row differs from the mean. A row of zeros, which says nothing, stays so."""
    vectors, known = unit(np.nan_to_num(vectors).astype(np.float32)), np.nan_to_num(vectors).any(axis=1)
    return unit(vectors - vectors.sum(axis=0) / max(int(known.sum()), 1)) * known[:, None]


def atlas_parts(atlas: Any, data: Data, reading: ReadOptions) -> dict[str, Any]:
    """The vectors of the guide's places, the regions, their vectors, and the regions of each place."""
    ids, regions = pd.Index(data.fixed["places"]["place_id"]), atlas.regions
    try:
        places, shared = atlas.vectors(kind="place"), atlas.vectors(kind="region", space="shared")
    except UnsupportedError as error:
        raise UnsupportedError(f"A guide needs an atlas that has vectors for places. {error}") from error
    if missing := int((~ids.isin(places.index)).sum()):
        reading.note("visits", f"{missing:,} places are not in the atlas, and so in none of its regions")
    members = atlas.memberships()
    rows, columns = ids.get_indexer(members["place_id"]), pd.Index(regions["id"]).get_indexer(members["region_id"])
    order = np.lexsort((columns, rows))[(rows < 0).sum() :]
    return {
        "atlas_place_vectors": _centred(places.reindex(ids).to_numpy()),
        "regions": regions[["id", "layer", "name", "lat", "lon"]].reset_index(drop=True),
        "region_vectors": _centred(shared.reindex(regions["id"]).to_numpy()),
        **Rows.of(rows[order], columns[order], len(ids)).parts("place_regions"),
    }
