"""Describing new polygons from what the atlas holds, without training."""

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from placelore import runtime
from placelore.atlas.corpus import attributes, bounds, merge, periods
from placelore.atlas.corpus.inputs import History
from placelore.atlas.embedding import Embedding
from placelore.atlas.model import AtlasModel
from placelore.atlas.regions.aggregation import Aggregation, Areas
from placelore.atlas.regions.vectors import RegionVectors, document_vectors
from placelore.errors import InputError, UnsupportedError
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source
from placelore.inputs.tables.regions import read_regions
from placelore.linalg import idf, shares, unit, with_values
from placelore.spatial import adjacency
from placelore.storage import replace

_BLENDED_AT_ONCE = 500
_BLEND_POWER = 3  # A region's weight in a blend falls with this power of its cosine distance.
_LEAST_DISTANCE = 1e-4
_OVERLAP_POWER = 4  # A high power leaves nearly all the weight to the best match.


def infer(model: AtlasModel, source: Source, options: ReadOptions) -> AtlasModel:
    """The atlas with the regions of a source, and their account."""
    old = model.corpus
    regions = read_regions(source, options)
    if regions["layer"].isin(old.regions["layer"][old.is_drawn]).any():
        raise InputError(
            "The atlas has a layer of this name, which was drawn from its extract. Rename the "
            "file, whose stem is the layer, or use `update` to replace that layer."
        )
    grown = _extended(model, regions)
    empty = int((~grown.view().filled[len(old.regions) :]).sum())
    if empty:
        options.note("regions", f"{empty:,} hold no places or texts")
    for note in merge.limits_of_later_regions(old, regions["geometry"].to_numpy(), old.streets):
        options.note("regions", note)
    history = History(model.inputs, grounds=model.grounds)
    bounds.note_later_regions(history, regions["geometry"].to_numpy(), options)
    encoder = model.embedding.encoder
    if encoder and encoder.projection and encoder.projection.is_imitation:
        options.note(
            "regions",
            "an earlier release made this atlas, so their exported features are estimated from "
            "those of its regions; run `embed` again for exact ones",
        )
    attributes.note_unknown_kinds(old.zones, options)
    summary = options.summary()
    runtime.say(describe(summary))
    arrivals = model.arrivals_in(grown.corpus)
    return replace(grown, inputs=[*model.inputs, *summary], arrivals=arrivals)


def with_site(model: AtlasModel, polygon: shapely.Geometry) -> tuple[AtlasModel, str]:
    """The atlas with one more shapely polygon, in degrees, and that polygon's id."""
    layer = "site"
    while (model.corpus.regions["layer"] == layer).any():
        layer += "_"
    site = pd.DataFrame({"id": [f"{layer}/1"], "layer": layer, "name": "", "geometry": [polygon]})
    return _extended(model, site), f"{layer}/1"


def _extended(model: AtlasModel, regions: pd.DataFrame) -> AtlasModel:
    """The atlas with more regions. Its own, and what is usual in its cities, stay as they are."""
    old = model.corpus
    words = model.embedding.words
    encoder = model.embedding.encoder
    if words is None:
        raise UnsupportedError(
            f"The method {model.recipe.method} cannot describe new regions. The default method can."
        )
    taken = regions["id"][regions["id"].isin(old.regions["id"])]
    if len(taken):
        raise InputError(
            f"The atlas has {taken.iloc[0]} already. "
            "Rename the file, whose stem is the layer, or use `update`."
        )
    corpus = merge.add_regions(old, regions)
    new = slice(len(old.regions), None)
    polygons = corpus.geometries[new]
    if old.zones is not None:
        corpus = corpus.changed(zones=old.zones.extended(old.zone_shares(polygons)))

    # A new region has no edges of its own, so it borrows those of the regions on its ground.
    overlap = None
    grown = encoder
    if encoder and encoder.edges:
        overlap = overlap_weights(polygons, old.geometries)
        linked = encoder.edges.regions
        linked = np.vstack([linked, overlap @ linked], dtype=linked.dtype)
        grown = replace(encoder, edges=replace(encoder.edges, regions=linked))
    areas = Areas(corpus.regions.iloc[new], corpus.members[new], overlap, polygons)

    def extended(embedding: Embedding, hours: np.ndarray | None) -> Embedding:
        sums = Aggregation(corpus.during(hours), model.reference, areas)
        trained = embedding.regions.shared
        more = encoder.encode(sums, model.scores) if encoder else _folded_in(sums, words, trained)
        return replace(embedding, regions=embedding.regions.extended(more), encoder=grown)

    named = {
        name: extended(embedding, periods.hours(model.recipe.periods[name]))
        for name, embedding in model.periods.items()
    }
    return replace(model, corpus=corpus, embedding=extended(model.embedding, None), periods=named)


def overlap_weights(new: np.ndarray, old: np.ndarray) -> sparse.csr_array:
    """New × old polygons: weights that favour the old ones on most nearly the same ground."""
    one_way = sparse.csr_array(adjacency.overlap_shares(new, old))
    other_way = sparse.csr_array(adjacency.overlap_shares(old, new)).T
    mutual = sparse.csr_array(one_way * other_way)
    return shares(with_values(mutual, lambda share: share**_OVERLAP_POWER))


def _folded_in(sums: Aggregation, words: np.ndarray, trained: np.ndarray) -> RegionVectors:
    """For a method that trains its regions: a blend of those with the most alike contents."""
    documents = document_vectors(sums.corpus.bags, words, idf(sums.corpus.bags))
    documents = (documents - documents.mean(axis=0)) * sums.weights[:, None]
    contents = unit(sums.areas.members @ documents)
    known = unit(sums.corpus.members[: len(trained)] @ documents)
    blends = []
    for start in range(0, len(contents), _BLENDED_AT_ONCE):
        piece = contents[start : start + _BLENDED_AT_ONCE]
        weights = np.maximum(1 - piece @ known.T, _LEAST_DISTANCE) ** -_BLEND_POWER
        blends.append(weights @ trained / weights.sum(axis=1, keepdims=True))
    vectors = np.vstack(blends)
    vectors *= contents.any(axis=1, keepdims=True)  # An empty region has no vector.
    return RegionVectors.plain(sums.counts(), vectors)
