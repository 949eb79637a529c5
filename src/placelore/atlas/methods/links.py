"""What the default method learns from trips, visits and extra edges.

Each node is trained against the nodes at the other ends of its edges, as words are against their
documents. So two nodes come to lie close if their edges lead to the same ones.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from placelore.atlas.corpus.edges import Edges
from placelore.atlas.methods.job import Job
from placelore.atlas.methods.words import FEWEST_SAMPLES, WordSettings
from placelore.atlas.regions.encoder import EdgeVectors, Links
from placelore.graph import relations
from placelore.graph.relations import context
from placelore.graph.trainer import train
from placelore.linalg import unit, with_values

_SAMPLES_PER_EDGE = 20
_MOST_SAMPLES_PER_NODE = 1000


def edge_vectors(
    job: Job[WordSettings], words: np.ndarray, earlier: EdgeVectors | None
) -> EdgeVectors:
    """Train regions and places on the job's extra edges, and add what ``earlier`` ones taught."""
    tables = _train(job, words)
    regions = tables["region"]
    places = tables["place"]
    earlier_regions = earlier.regions if earlier else None
    earlier_places = earlier.places if earlier else None
    return EdgeVectors(
        regions=job.carried(earlier_regions, "region", np.zeros_like(regions)) + regions,
        places=job.carried(earlier_places, "place", np.zeros_like(places)) + places,
    )


def trip_partners(job: Job[WordSettings], words: np.ndarray) -> np.ndarray | None:
    """Return zones × dimensions: where each zone's trips go. It is None if there are no trips."""
    zones = job.corpus.zones
    if zones is None or zones.trips is None:
        return None
    # The last row and column of the flows stand for elsewhere, which is no partner.
    trips = Edges("zone", "zone", zones.trips.flows[:-1, :-1])
    tables = _train(replace(job, edges=[trips]), words)
    return Links.of(tables["zone"]).vectors


def _train(job: Job[WordSettings], words: np.ndarray) -> dict[str, np.ndarray]:
    """Train on the job's edges, in both directions.

    Returns:
        For each kind of node but words, a table like those of ``EdgeVectors``.
    """
    sizes = {"region": len(job.corpus.regions), "place": len(job.corpus.places)}
    sizes |= job.extra_kinds()
    start = {"word": words, context("word"): words}
    edge_weights = {"word": np.zeros(len(words))}
    for kind, size in sizes.items():
        start[kind] = job.random(f"linked {kind}", size)
        start[context(kind)] = job.zeros(size)
        edge_weights[kind] = np.zeros(size)

    terms = []
    for forward in job.edges:
        backward = Edges(forward.target, forward.source, forward.matrix.T.tocsr())
        for edges in (forward, backward):
            damped = with_values(edges.matrix, np.sqrt)
            samples = _samples(edges.matrix, job.settings)
            term = relations.edges(
                edges.source, context(edges.target), damped, samples, job.settings.negatives
            )
            terms.append(term)
            edge_weights[edges.source] += edges.matrix.sum(axis=1)

    tables = train(start, terms, job.settings.rate / 2, job.seed, "Training on trips and edges")
    return {kind: _centred(tables[kind], edge_weights[kind]) for kind in sizes}


def _samples(matrix: sparse.csr_array, settings: WordSettings) -> int:
    if settings.samples == 0:
        return 0
    by_edges = _SAMPLES_PER_EDGE * matrix.nnz
    by_nodes = _MOST_SAMPLES_PER_NODE * sum(matrix.shape)
    return FEWEST_SAMPLES + min(by_edges, by_nodes)


def _centred(vectors: np.ndarray, edge_weights: np.ndarray) -> np.ndarray:
    """Return each node's direction from the mean, or zeros if it has no edge; then its weight."""
    is_linked = edge_weights > 0
    mean = vectors[is_linked].sum(axis=0) / max(is_linked.sum(), 1)
    directions = unit((vectors - mean) * is_linked[:, None])
    return np.column_stack([directions, edge_weights]).astype(np.float32)
