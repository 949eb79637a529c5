"""The default method: TNE's trainer learns the words; places and regions are aggregated from what they hold."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from placelore import runtime
from placelore.atlas.categories.venues import venue_weights
from placelore.atlas.corpus.attributes import possible_counts
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.edges import Edges
from placelore.atlas.embedding import Embedding
from placelore.atlas.methods.job import Job
from placelore.atlas.regions.encoder import EdgeVectors, EncoderSettings, RegionEncoder
from placelore.atlas.regions.features import ViewSettings
from placelore.atlas.regions.projection import ProjectionSettings
from placelore.atlas.regions.surroundings import Surroundings
from placelore.atlas.regions.vectors import document_vectors
from placelore.graph.relations import context, edges
from placelore.graph.trainer import train
from placelore.linalg import grouping, idf, scaled, unit, with_values
from placelore.settings import MAX_DIM, number
from placelore.spatial.tiles import tiles

_SAMPLES_AN_EDGE = 5
_SAMPLES_A_NODE = 1000  # The most, however many edges it has.
_FEWEST_SAMPLES = 400_000


@dataclass(frozen=True)
class Settings:
    dim: int = number(64, 2, MAX_DIM)
    samples: int | None = number(None, 0, 10**12, whole=True)  # Of each main relation.
    negatives: int = number(4, 1, 64)
    rate: float = number(0.1, 1e-5, 1)
    subsample: float = number(
        5e-4, 1e-9, 1
    )  # Words with a larger share than this are drawn less, as in word2vec.
    length_power: float = number(
        0.3, 0, 1
    )  # A document's edges are divided by its length to this power.
    document_samples: float = number(1.0, 0, 100)  # Each relation's share of the samples.
    pair_samples: float = number(1.0, 0, 100)
    block_samples: float = number(0.1, 0, 100)
    block_km: float = number(0.25, 0.01, 100)
    district_km: float = number(2.5, 0.01, 1000)
    local_names: float = number(
        2.5, 1, 10**9
    )  # A word this many times more clustered than chance is a local name.


@dataclass(frozen=True)
class PlaceSettings:
    """What a place's vector is the sum of."""

    place_category: float = number(1.0, 0, 100)
    place_kind: float = number(0.8, 0, 100)
    place_words: float = number(0.4, 0, 100)
    place_door: float = number(0.15, 0, 100)
    place_street: float = number(0.1, 0, 100)
    place_edges: float = number(0.3, 0, 100)
    street_km: float = number(0.1, 0.01, 100)


def learn(job: Job) -> Embedding:
    """Word and place vectors, and the encoder that gives regions theirs."""
    corpus, views, before = (
        job.corpus,
        job.recipe.group(ViewSettings),
        job.previous and job.previous.embedding.encoder,
    )
    (words, state), scores, dispersion = runtime.together(
        lambda: _learn_words(job) if len(corpus.words) else (job.zeros(0), {}),
        lambda: job.scores,
        lambda: _dispersion(corpus, job.settings),
    )
    earlier, kept = (
        before.edges if before else None,
        before if before and _same_views(job, before) else None,
    )
    encoder = RegionEncoder(
        job.recipe.group(EncoderSettings),
        words,
        idf(corpus.bags),
        dispersion,
        _learn_edges(job, words, earlier) if job.edges or earlier else None,
        kept.projection if kept else None,
        views,
        kept.partners if kept else _partners(job, words),
        kept.labels if kept else corpus.place_categories[0][: views.labels].tolist(),
        kept.evidence if kept else float(job.sums.weights.sum()),
        possible_counts=kept.possible_counts if kept else possible_counts(corpus.zones),
    )
    if before and not kept:
        runtime.say(
            "The data has changed too much for the earlier features. Fit downstream models to the new ones."
        )
    with runtime.progress("Describing regions"):
        (fitted, regions), places = runtime.together(
            lambda: encoder.fit(job.sums, scores, job.recipe.group(ProjectionSettings), job.seed),
            lambda: _places(job, encoder),
        )
    return Embedding(regions, words, places, fitted, state)


def _same_views(job: Job, before: RegionEncoder) -> bool:
    """Whether an update brings only a little more of the same, so that the features can stay comparable."""
    assert job.previous is not None

    def kinds(corpus: Corpus, cities: int) -> tuple[object, ...]:
        zones = corpus.zones and (
            corpus.zones.table["id"].tolist(),
            corpus.zones.attributes.columns.tolist(),
            corpus.zones.counts,
            corpus.zones.kinds,
            possible_counts(corpus.zones),
        )
        trips = corpus.zones and corpus.zones.trips and corpus.zones.trips.flows.sum()
        return (
            len(corpus.places) > 0,
            len(corpus.cells) > 0,
            corpus.streets is None,
            zones,
            trips,
            cities,
        )

    old, new = ((one.corpus, len(one.reference.cities)) for one in (job.previous, job))
    doubled = before.evidence is not None and job.sums.weights.sum() > 2 * before.evidence
    return (
        kinds(*old) == kinds(*new) and not doubled and (before.edges is not None or not job.edges)
    )


def _partners(job: Job, words: np.ndarray) -> np.ndarray | None:
    """Zones × dimensions. Trips are edges like any others, but the corpus keeps them."""
    zones = job.corpus.zones
    if zones is None or zones.trips is None:
        return None
    flows = zones.trips.flows[:-1, :-1]
    return _train_edges(replace(job, edges=[Edges("zone", "zone", flows)]), words)["zone"][:, :-1]


def _learn_words(job: Job) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    corpus, settings, places = job.corpus, job.settings, len(job.corpus.places)
    state = job.previous.embedding.state if job.previous else {}
    keep = np.minimum(
        1, np.sqrt(settings.subsample * corpus.presence.sum() / np.maximum(corpus.presence, 1e-9))
    )
    # In an update, words are trained as far as their evidence is new.
    before = job.carried(state.get("word_presence"), "word", np.zeros(len(keep), np.float32))
    news = np.clip(1 - before / np.maximum(corpus.presence, 1e-9), 0, 1).round(4).astype(np.float32)

    documents = scaled(corpus.bags, columns=keep)
    documents = scaled(documents, np.maximum(documents.sum(axis=1), 1e-9) ** -settings.length_power)
    pairs = with_values(corpus.word_pairs, np.sqrt)
    block, middles = tiles(corpus.points[:places], settings.block_km)
    nearby = with_values(grouping(block, len(middles)) @ corpus.place_bags, np.sqrt)
    graphs = {
        "document": (documents.T, settings.document_samples),
        context("word"): (scaled(pairs + pairs.T.tocsr(), keep, keep), settings.pair_samples),
        "block": (scaled(nearby, columns=keep).T, settings.block_samples),
    }
    budget = (
        max(_FEWEST_SAMPLES, _SAMPLES_AN_EDGE * documents.nnz)
        if settings.samples is None
        else settings.samples
    )
    relations = []
    for target, (matrix, share) in graphs.items():
        fresh = sparse.diags_array(news) @ matrix if job.previous else matrix
        samples = int(budget * share * fresh.sum() / max(matrix.sum(), 1e-9))
        relations.append(edges("word", target, fresh, samples, settings.negatives))

    centre = state.get("word_centre", np.zeros(settings.dim, np.float32))
    start = {
        "word": job.start("word", centre),
        context("word"): job.start_context("word"),
        "document": np.vstack([job.start_context("place"), job.start_context("cell")]),
        "block": job.zeros(len(middles)),
    }
    tables = train(start, relations, settings.rate / (2 if job.previous else 1), job.seed)
    if (
        job.previous is None
    ):  # Negative sampling pushes all words the same way, which says nothing of any of them.
        centre = np.average(tables["word"], axis=0, weights=np.sqrt(corpus.presence) + 1e-9).astype(
            np.float32
        )
        centre *= len(keep) > 2
    return tables["word"] - centre, {
        "word_centre": centre,
        "word_presence": corpus.presence.astype(np.float32),
        context("word"): tables[context("word")].astype(np.float16),
        context("place"): tables["document"][:places].astype(np.float16),
        context("cell"): tables["document"][places:].astype(np.float16),
    }


def _dispersion(corpus: Corpus, settings: Settings) -> np.ndarray:
    """1 for a word that is used all over, near 0 for a local name.

    It compares the chance that two documents with the word lie in one district with that of any two documents there.
    """
    district, middles = tiles(corpus.points, settings.district_km)
    summed, squares = grouping(district, len(middles)), with_values(corpus.prominence, np.square)
    by_district = sparse.csr_array(summed @ corpus.prominence)
    together = with_values(by_district, np.square) - summed @ squares
    chance = np.maximum(by_district.sum(axis=1) / max(by_district.sum(), 1e-9), 1e-3)
    all_pairs = np.maximum(by_district.sum(axis=0) ** 2 - squares.sum(axis=0), 0)
    clustering = (np.maximum((1 / chance) @ together, 0) + 10) / (all_pairs + 1)
    return np.minimum(1, settings.local_names / clustering).astype(np.float32)


def _places(job: Job, encoder: RegionEncoder) -> np.ndarray:
    """A place is its category first, then its kind and other words, the texts at its door, and a little its street."""
    corpus, scores, weights, words = (
        job.corpus,
        job.scores,
        job.recipe.group(PlaceSettings),
        unit(encoder.words),
    )
    documents, count = document_vectors(corpus.bags, encoder.words, encoder.idf), len(corpus.places)
    kinds = unit(scaled(scores.words, np.log1p(corpus.presence)).power(3).T @ words)
    kinds = unit(kinds + scores.to_category @ unit(scores.to_category.T @ kinds))
    street = Surroundings(corpus.points[:count], corpus.points, weights.street_km) @ documents
    places = unit(
        weights.place_category * unit(corpus.category_words @ words)
        + weights.place_kind * (scores.places @ kinds)
        + weights.place_words * documents[:count]
        + weights.place_door * (venue_weights(corpus, scores.settings.venue_km) @ documents[count:])
        + weights.place_street * unit(street)
    ).astype(np.float32)
    return (
        unit(places + weights.place_edges * unit(encoder.edges.places[:, :-1]))
        if encoder.edges
        else places
    )


def _learn_edges(job: Job, words: np.ndarray, earlier: EdgeVectors | None) -> EdgeVectors:
    """What the extra edges add to regions and places."""
    new = _train_edges(job, words)

    def added(kind: str, before: np.ndarray | None) -> np.ndarray:
        return job.carried(before, kind, np.zeros_like(new[kind])) + new[kind]

    return EdgeVectors(
        added("region", earlier.regions if earlier else None),
        added("place", earlier.places if earlier else None),
    )


def _train_edges(job: Job, words: np.ndarray) -> dict[str, np.ndarray]:
    """For each kind of node: the direction that its edges give it, then their weight as a last column."""
    sizes = {"region": len(job.corpus.regions), "place": len(job.corpus.places), **job.own_kinds()}
    start = {kind: job.random(f"linked {kind}", size) for kind, size in sizes.items()} | {
        "word": words
    }
    flows = {kind: np.zeros(len(table)) for kind, table in start.items()}
    start |= {context(kind): job.zeros(len(table)) for kind, table in start.items()} | {
        context("word"): words
    }
    relations = []
    for one in job.edges:
        for source, target, matrix in (
            (one.source, one.target, one.matrix),
            (one.target, one.source, one.matrix.T.tocsr()),
        ):
            samples = _FEWEST_SAMPLES + min(
                4 * _SAMPLES_AN_EDGE * matrix.nnz, _SAMPLES_A_NODE * sum(matrix.shape)
            )
            samples *= job.settings.samples != 0
            relations.append(
                edges(
                    source,
                    context(target),
                    with_values(matrix, np.sqrt),
                    samples,
                    job.settings.negatives,
                )
            )
            flows[source] += matrix.sum(axis=1)
    tables = train(start, relations, job.settings.rate / 2, job.seed, "Training on trips and edges")

    def centred(kind: str) -> np.ndarray:
        linked = flows[kind] > 0
        learnt = (tables[kind] - tables[kind][linked].sum(axis=0) / max(linked.sum(), 1)) * linked[
            :, None
        ]
        return np.column_stack([unit(learnt), flows[kind]]).astype(np.float32)

    return {kind: centred(kind) for kind in sizes}
