"""The default method: TNE's trainer learns the words; places and regions are pooled from what they hold."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from placelore.atlas import surroundings
from placelore.atlas.city import City
from placelore.atlas.describe import document_vectors
from placelore.atlas.methods.job import Job
from placelore.atlas.pooling import Pool
from placelore.graph.relations import context, edges
from placelore.graph.trainer import train
from placelore.linalg import grouping, idf, scaled, unit, with_values
from placelore.settings import MAX_DIM, number
from placelore.storage import Part

_SAMPLES_AN_EDGE = 5
_FEWEST_SAMPLES = 400_000
_BLOCK_KM, _DISTRICT_KM = 0.25, 2.5
_LOCAL = 2.5  # A word this many times more clustered than chance starts to count as a local name.

# What words are trained against, with each one's share of the samples; and what a place's vector is the sum of.
RELATIONS = {"document": 1.0, "word_context": 1.0, "block": 0.1}
PLACE_PARTS = {"category": 1.0, "kind": 0.5, "words": 0.4, "street": 0.1}


@dataclass(frozen=True)
class Settings:
    dim: int = number(64, 2, MAX_DIM)
    samples: int | None = number(None, 0, 10**12, whole=True)  # Of each main relation.
    negatives: int = number(4, 1, 64)
    rate: float = number(0.1, 1e-5, 1)
    subsample: float = number(5e-4, 1e-9, 1)  # Words with a larger share than this are drawn less, as in word2vec.


def learn(job: Job) -> dict[str, Part]:
    """Word and place vectors, and the word weights that regions are pooled with."""
    parts = _learn_words(job)
    parts["word_idf"] = idf(job.city.bags)
    parts["word_portability"] = _portability(job.city)
    city = job.city.changed(dict(parts))
    parts["place_vectors"] = _pool_places(city)
    if job.links or (job.previous is not None and "region_links" in job.previous.store):
        parts |= _learn_links(job, parts["word_vectors"])
        parts["place_vectors"] = unit(parts["place_vectors"] + 0.3 * unit(parts["place_links"][:, :-1]))
    return parts


def _learn_words(job: Job) -> dict[str, Part]:
    city, settings, places = job.city, job.settings, len(job.city.places)
    keep = np.minimum(1, np.sqrt(settings.subsample * city.presence.sum() / np.maximum(city.presence, 1e-9)))
    news = np.ones(len(keep))
    if job.previous is not None:  # Words are trained as far as their evidence is new.
        before = job.carried("word_presence", "word", np.zeros(len(keep), np.float32))
        news = np.clip(1 - before / np.maximum(city.presence, 1e-9), 0, 1).round(4)

    documents = scaled(city.bags, columns=keep)
    documents = scaled(documents, np.maximum(documents.sum(axis=1), 1e-9) ** -0.3)
    pairs = with_values(city.matrix("word_pairs"), np.sqrt)
    block, middles = surroundings.tiles(surroundings.in_km(city.places["lat"], city.places["lon"]), _BLOCK_KM)
    nearby = with_values(grouping(block, len(middles)) @ city.place_bags, np.sqrt)
    graphs = {
        "document": documents.T,
        context("word"): scaled(pairs + pairs.T.tocsr(), keep, keep),
        "block": scaled(nearby, columns=keep).T,
    }
    budget = max(_FEWEST_SAMPLES, _SAMPLES_AN_EDGE * documents.nnz) if settings.samples is None else settings.samples
    relations = []
    for target, matrix in graphs.items():
        fresh = sparse.diags_array(news.astype(np.float32)) @ matrix if job.previous else matrix
        samples = int(budget * RELATIONS[target] * fresh.sum() / max(matrix.sum(), 1e-9))
        relations.append(edges("word", target, fresh, samples, settings.negatives))

    centre = job.previous.store["word_centre"] if job.previous else 0
    held = [job.carried(context(kind), kind, job.zeros(len(city.names(kind)))) for kind in ("place", "cell")]
    start = {
        "word": job.carried("word_vectors", "word", job.random("word") - centre) + centre,
        context("word"): job.carried(context("word"), "word", job.zeros(len(keep))),
        "document": np.vstack(held),
        "block": job.zeros(len(middles)),
    }
    tables = train(start, relations, settings.rate / (2 if job.previous else 1), job.seed)
    if job.previous is None:  # Negative sampling pushes all words the same way, which says nothing of any of them.
        centre = np.average(tables["word"], axis=0, weights=np.sqrt(city.presence) + 1e-9).astype(np.float32)
        centre *= len(keep) > 2
    return {
        "word_vectors": tables["word"] - centre,
        "word_centre": centre,
        "word_presence": city.presence.astype(np.float32),
        context("word"): tables[context("word")].astype(np.float16),
        context("place"): tables["document"][:places].astype(np.float16),
        context("cell"): tables["document"][places:].astype(np.float16),
    }


def _portability(city: City) -> np.ndarray:
    """1 for a word that is used all over, near 0 for a local name.

    It compares the chance that two documents with the word lie in one district with that of any two documents there.
    """
    district, middles = surroundings.tiles(Pool(city).points, _DISTRICT_KM)
    pooled, squares = grouping(district, len(middles)), with_values(city.prominence, np.square)
    by_district = sparse.csr_array(pooled @ city.prominence)
    together = with_values(by_district, np.square) - pooled @ squares
    chance = np.maximum(by_district.sum(axis=1) / max(by_district.sum(), 1e-9), 1e-3)
    all_pairs = np.maximum(by_district.sum(axis=0) ** 2 - squares.sum(axis=0), 0)
    clustering = (np.maximum((1 / chance) @ together, 0) + 10) / (all_pairs + 1)
    return np.minimum(1, _LOCAL / clustering).astype(np.float32)


def _pool_places(city: City) -> np.ndarray:
    """A place is its category first, then its kind and other words, and a little all that is in its street."""
    words, count, pool = unit(city.store["word_vectors"]), len(city.places), Pool(city)
    documents = document_vectors(city, city.store["word_idf"])
    kinds = unit(scaled(city.matrix("word_kinds"), np.log1p(city.presence)).power(3).T @ words)
    street = surroundings.Surroundings(pool.points[:count], pool.points, 0.1) @ documents
    parts = {
        "category": city.matrix("category_words") @ words,
        "kind": city.matrix("place_votes") @ kinds,
        "words": documents[:count],
        "street": street,
    }
    return unit(np.sum([weight * unit(parts[name].astype(np.float32)) for name, weight in PLACE_PARTS.items()], axis=0))


def _learn_links(job: Job, words: np.ndarray) -> dict[str, Part]:
    """What the extra edges add to regions and places: a vector, then the weight of their edges as a last column."""
    sizes = {"region": len(job.city.regions), "place": len(job.city.places), **job.own_kinds()}
    start = {kind: job.random(f"linked {kind}", size) for kind, size in sizes.items()} | {"word": words}
    flows = {kind: np.zeros(len(table)) for kind, table in start.items()}
    start |= {context(kind): job.zeros(len(table)) for kind, table in start.items()} | {context("word"): words}
    relations = []
    for link in job.links:
        for source, target, matrix in (
            (link.source, link.target, link.matrix),
            (link.target, link.source, link.matrix.T.tocsr()),
        ):
            samples = max(_FEWEST_SAMPLES, 4 * _SAMPLES_AN_EDGE * matrix.nnz)
            relations.append(
                edges(source, context(target), with_values(matrix, np.sqrt), samples, job.settings.negatives)
            )
            flows[source] += matrix.sum(axis=1)
    tables = train(start, relations, job.settings.rate / 2, job.seed, "Training on the extra edges")
    parts: dict[str, Part] = {}
    for kind in ("region", "place"):
        linked = flows[kind] > 0
        learnt = (tables[kind] - tables[kind][linked].sum(axis=0) / max(linked.sum(), 1)) * linked[:, None]
        added = np.column_stack([unit(learnt), flows[kind]]).astype(np.float32)
        parts[f"{kind}_links"] = job.carried(f"{kind}_links", kind, np.zeros_like(added)) + added
    return parts
