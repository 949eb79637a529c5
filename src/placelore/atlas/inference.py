"""Describing new polygons from what the atlas holds, without training."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus import merge, periods
from placelore.atlas.embedding import Embedding
from placelore.atlas.model import AtlasModel
from placelore.atlas.regions.aggregation import Aggregation, Areas
from placelore.atlas.regions.vectors import RegionVectors, document_vectors
from placelore.errors import InputError, UnsupportedError
from placelore.linalg import idf, shares, unit, with_values
from placelore.spatial import adjacency
from placelore.storage import replace


def infer(model: AtlasModel, regions: pd.DataFrame) -> AtlasModel:
    """The atlas with more regions. Its own regions, and what counts as usual in its cities, stay as they are."""
    old, words, encoder = model.corpus, model.embedding.words, model.embedding.encoder
    if words is None:
        raise UnsupportedError(
            f"The method {model.recipe.method} cannot describe new regions. The default method can."
        )
    taken = regions["id"][regions["id"].isin(old.regions["id"])]
    if len(taken):
        raise InputError(
            f"The atlas has {taken.iloc[0]} already. Rename the file, whose stem is the layer, or use `update`."
        )
    corpus, new, overlap, grown = (
        merge.add_regions(old, regions),
        slice(len(old.regions), None),
        None,
        encoder,
    )
    if encoder and (edges := encoder.edges):
        overlap = overlap_weights(regions["geometry"].to_numpy(), old.geometries)
        linked = np.vstack([edges.regions, overlap @ edges.regions], dtype=edges.regions.dtype)
        grown = replace(encoder, edges=replace(edges, regions=linked))
    areas = Areas(corpus.regions.iloc[new], corpus.members[new], overlap, corpus.geometries[new])
    if old.zones is not None:
        corpus = corpus.changed(
            zones=old.zones.extended(old.zones.shares_of(old, corpus.geometries[new]))
        )

    def extended(embedding: Embedding, hours: np.ndarray | None) -> Embedding:
        sums = Aggregation(corpus.during(hours), model.reference, areas)
        more = (
            encoder.encode(sums, model.scores)
            if encoder
            else _folded_in(sums, words, embedding.regions.shared)
        )
        return replace(embedding, regions=embedding.regions.extended(more), encoder=grown)

    named = {
        name: extended(one, periods.hours(model.recipe.periods[name]))
        for name, one in model.periods.items()
    }
    return replace(model, corpus=corpus, embedding=extended(model.embedding, None), periods=named)


def with_site(model: AtlasModel, polygon: Any) -> tuple[AtlasModel, str]:
    """The atlas with one more shapely polygon, in degrees, and that polygon's id."""
    layer = "site"
    while (model.corpus.regions["layer"] == layer).any():
        layer += "_"
    site = pd.DataFrame({"id": [f"{layer}/1"], "layer": layer, "name": "", "geometry": [polygon]})
    return infer(model, site), f"{layer}/1"


def overlap_weights(new: np.ndarray, old: np.ndarray) -> sparse.csr_array:
    """New × old polygons: weights that favour the old ones that cover most nearly the same ground."""
    one_way = sparse.csr_array(adjacency.overlap_shares(new, old))
    other_way = sparse.csr_array(adjacency.overlap_shares(old, new)).T
    return shares(with_values(sparse.csr_array(one_way * other_way), lambda share: share**4))


def _folded_in(sums: Aggregation, words: np.ndarray, trained: np.ndarray) -> RegionVectors:
    """For a method that trains its regions: a blend of the trained regions whose contents are most alike."""
    documents = document_vectors(sums.corpus.bags, words, idf(sums.corpus.bags))
    documents = (documents - documents.mean(axis=0)) * sums.weights[:, None]
    contents, known = (
        unit(sums.areas.members @ documents),
        unit(sums.corpus.members[: len(trained)] @ documents),
    )
    blends = []
    for at in range(0, len(contents), 500):
        weights = np.maximum(1 - contents[at : at + 500] @ known.T, 1e-4) ** -3
        blends.append(weights @ trained / weights.sum(axis=1, keepdims=True))
    return RegionVectors.plain(
        sums.counts(), np.vstack(blends) * contents.any(axis=1, keepdims=True)
    )
