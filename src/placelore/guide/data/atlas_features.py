"""What a guide copies out of an atlas, so that it can answer without it."""

from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError
from placelore.guide.data.places import SHOWN, Places
from placelore.guide.data.ragged import Rows
from placelore.inputs.options import ReadOptions
from placelore.storage import replace, saved


@saved("guide.regions")
class Regions:
    table: pd.DataFrame  # id, layer, name, lat, lon
    vectors: np.ndarray
    of_places: Rows


@saved("guide.word-vectors")
class WordVectors:
    """An atlas's words, in the space of its places."""

    table: pd.DataFrame  # word
    vectors: np.ndarray

    @classmethod
    def of(cls, atlas: Any) -> "WordVectors | None":
        try:
            found = atlas.vectors(kind="word")
        except UnsupportedError:
            return None
        return cls(
            pd.DataFrame({"word": found.index}), _centred(found.to_numpy()).astype(np.float16)
        )


def with_atlas_places(places: pd.DataFrame | None, atlas: Any, visited: pd.Index) -> pd.DataFrame:
    """The given places and the visited ones that only the atlas describes; without any given, all of the atlas's."""
    known = atlas.places.filter([*SHOWN, "description"]).assign(listed=True)
    if not known["place_id"].isin(visited).any():
        example = f"such as {known['place_id'].iloc[0]!r}" if len(known) else "of which it has none"
        raise InputError(
            f"No visited place is among the atlas's places, {example}. Build the atlas from the places that the "
            "visits refer to: placelore embed --places ..."
        )
    if places is None:
        return known
    more = known[known["place_id"].isin(visited) & ~known["place_id"].isin(places["place_id"])]
    return pd.concat([places, more], ignore_index=True)


def _centred(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors of how each row differs from the mean. A row of zeros, which says nothing, stays so."""
    from placelore.linalg import unit

    vectors, known = (
        unit(np.nan_to_num(vectors).astype(np.float32)),
        np.nan_to_num(vectors).any(axis=1),
    )
    return unit(vectors - vectors.sum(axis=0) / max(int(known.sum()), 1)) * known[:, None]


def atlas_features(atlas: Any, own: Places, reading: ReadOptions) -> tuple[Places, Regions]:
    """The guide's places with their vectors, and the atlas's regions."""
    ids, regions = pd.Index(own.table["place_id"]), atlas.regions
    try:
        places, shared = atlas.vectors(kind="place"), atlas.vectors(kind="region", space="shared")
    except UnsupportedError as error:
        raise UnsupportedError(
            f"A guide needs an atlas that has vectors for places. {error}"
        ) from error
    if missing := int((~ids.isin(places.index)).sum()):
        reading.note(
            "visits", f"{missing:,} places are not in the atlas, and so in none of its regions"
        )
    members = atlas.memberships()
    rows, columns = (
        ids.get_indexer(members["place_id"]),
        pd.Index(regions["id"]).get_indexer(members["region_id"]),
    )
    return replace(own, vectors=_centred(places.reindex(ids).to_numpy())), Regions(
        regions[["id", "layer", "name", "lat", "lon"]].reset_index(drop=True),
        _centred(shared.reindex(regions["id"]).to_numpy()),
        Rows.of_pairs(rows[rows >= 0], columns[rows >= 0], len(ids)),
    )
