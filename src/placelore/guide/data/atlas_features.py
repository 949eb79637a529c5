"""What a guide copies out of an atlas, so that it can answer without it."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError
from placelore.guide.data import records as marks
from placelore.guide.data.places import SHOWN, Places
from placelore.guide.data.ragged import Rows
from placelore.guide.data.records import Records
from placelore.inputs.options import ReadOptions
from placelore.storage import replace, saved

if TYPE_CHECKING:  # A query of a guide does not load the atlas's code.
    from placelore.atlas.model import AtlasModel


@saved("guide.regions")
class Regions:
    """An atlas's regions.

    Attributes:
        table: ``id, layer, name, lat, lon``.
        vectors: Each region's vector, in the space of the places.
        of_places: The regions that hold each of the guide's places.
    """

    table: pd.DataFrame
    vectors: np.ndarray
    of_places: Rows


@saved("guide.word-vectors")
class WordVectors:
    """An atlas's words, in the space of its places. The table has the column ``word``."""

    table: pd.DataFrame
    vectors: np.ndarray

    @classmethod
    def of(cls, atlas: "AtlasModel") -> "WordVectors | None":
        """None if the atlas has no vectors for words."""
        from placelore.atlas.queries.vectors import vectors

        try:
            by_word = vectors(atlas, "word")
        except UnsupportedError:
            return None
        table = pd.DataFrame({"word": by_word.index})
        return cls(table, _centred(by_word.to_numpy()).astype(np.float16))


def with_atlas_places(records: Records, atlas: "AtlasModel", visited: pd.Index) -> Records:
    """The records with all that the atlas knows of places.

    Of a home or a closed place, that is its hidden id.
    """
    from placelore.atlas.corpus.privacy import listed

    corpus = atlas.corpus
    public = corpus.places[corpus.public]
    if not public["place_id"].isin(visited).any():
        example = "of which it has none"
        if len(public):
            example = f"such as {public['place_id'].iloc[0]!r}"
        raise InputError(
            f"No visited place is among the atlas's places, {example}. Build the atlas from the "
            "places that the visits refer to: placelore embed --places ..."
        )

    # An atlas of format 1 holds the ids of its homes as they were given.
    ids = corpus.places["place_id"]
    is_plain = listed(corpus.places)
    records = records.with_mark(marks.HOME, ids[~corpus.public & ~is_plain])
    records = records.with_mark(marks.HOME, marks.hidden(ids[~corpus.public & is_plain]))
    records = records.with_mark(marks.CLOSED, corpus.closed_places)
    table = public[[*SHOWN, "description"]].assign(listed=True)
    return replace(records, atlas_places=table.reset_index(drop=True))


def atlas_features(
    atlas: "AtlasModel", places: Places, reading: ReadOptions
) -> tuple[Places, Regions]:
    """The guide's places with their vectors, and the atlas's regions."""
    from placelore.atlas.queries.vectors import vectors

    try:
        place_vectors = vectors(atlas, "place")
        region_vectors = vectors(atlas, "region", space="shared")
    except UnsupportedError as error:
        raise UnsupportedError(
            f"A guide needs an atlas that has vectors for places. {error}"
        ) from error
    ids = pd.Index(places.table["place_id"])
    missing = np.count_nonzero(~ids.isin(place_vectors.index) & ~places.homes)
    if missing:
        text = f"{missing:,} places are not in the atlas, and so in none of its regions"
        reading.note("visits", text)

    corpus = atlas.corpus
    guide_rows = np.where(corpus.public, ids.get_indexer(corpus.places["place_id"]), -1)
    holders, members = corpus.region_places.nonzero()
    shared = guide_rows[members] >= 0
    table = atlas.view().regions[["id", "layer", "name", "lat", "lon"]].reset_index(drop=True)
    regions = Regions(
        table,
        _centred(region_vectors.reindex(table["id"]).to_numpy()),
        Rows.of_pairs(guide_rows[members][shared], holders[shared], len(ids)),
    )
    return replace(places, vectors=_centred(place_vectors.reindex(ids).to_numpy())), regions


def _centred(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors of how each row differs from the mean. A row of zeros stays so."""
    from placelore.linalg import unit

    filled = np.nan_to_num(vectors)
    known = filled.any(axis=1)
    units = unit(filled.astype(np.float32))
    mean = units.sum(axis=0) / max(int(known.sum()), 1)
    return unit(units - mean) * known[:, None]
