"""TNE (Paul, Li and Phillips 2021) and its baselines: the same trainer with different lists of relations."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from placelore import runtime
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.embedding import Embedding
from placelore.atlas.methods.job import Job
from placelore.errors import InputError
from placelore.graph import relations
from placelore.graph.relations import NegativePlan, WalkPlan, context
from placelore.graph.trainer import Relation, train
from placelore.graph.walkers import GraphView, merge
from placelore.linalg import idf, scaled, tf_idf, unit, with_values
from placelore.settings import MAX_DIM, number
from placelore.storage import replace

KINDS = ("region", "place", "word")
Graphs = dict[tuple[str, str], sparse.csr_array]

_FEWEST_SAMPLES = 100_000


@dataclass(frozen=True)
class DirectSettings:
    dim: int = number(100, 2, MAX_DIM)
    samples: int | None = number(
        None, 0, 10**12, whole=True
    )  # Of each term. Unless given, by the next.
    samples_a_node: float = number(50.0, 0, 10**6)
    door_words: float = number(
        0.0, 0, 10
    )  # The texts at a place's door, against its own words, if it has a category.
    by_cell: int = number(
        1, 0, 1
    )  # Whether the documents of the region-word tf-idf are cells, or whole regions.
    negatives: int = number(5, 1, 64)
    rate: float = number(0.05, 1e-5, 1)


@dataclass(frozen=True)
class WalkSettings(DirectSettings):
    walk_samples: float = number(0.25, 0, 100)  # A walk term's samples, against a direct term's.
    window: int = number(2, 1, 50)
    walk_length: float = number(15.0, 2, 1000)
    walk_length_sd: float = number(10.0, 0, 1000)
    min_walks: int = number(1, 1, 100)
    max_walks: int = number(5, 1, 100)

    def __post_init__(self) -> None:
        if self.min_walks > self.max_walks:
            raise InputError(
                f"min_walks ({self.min_walks}) must not be above max_walks ({self.max_walks})."
            )

    def plan(self, jump: float = 0.0, hops: int = 1) -> WalkPlan:
        return WalkPlan(
            self.window,
            jump,
            hops,
            self.walk_length,
            self.walk_length_sd,
            self.min_walks,
            self.max_walks,
        )


@dataclass(frozen=True)
class Settings(WalkSettings):
    alpha: float = number(0.1, 0, 1)
    delta: int = number(3, 1, 50)
    phi: float | None = number(None, 0, 4)
    negative_steps: int = number(5, 0, 50)
    walk_negatives: int = number(
        1, 0, 64
    )  # They lie close to the positives, so more of them cancel what is learnt.
    reject_edges: int = number(1, 0, 1)


def region_words(corpus: Corpus) -> sparse.csr_array:
    """Regions × words: how many of the region's texts hold the word."""
    return sparse.csr_array(corpus.region_cells @ corpus.cell_counts)


def _by_cell(corpus: Corpus) -> sparse.csr_array:
    """Regions × words: the sum of their cells' tf-idf. An idf over regions drops "bar" and "park", which all have."""
    cells = corpus.bags[len(corpus.places) :]
    return scaled(sparse.csr_array(corpus.region_cells @ cells), columns=idf(cells))


def information_graph(job: Job, weigh_place_words: bool = True) -> Graphs:
    """The paper's five graphs, by the kinds of node at their two ends."""
    corpus, pairs = job.corpus, job.corpus.word_pairs
    place_words = tf_idf(corpus.category_words + corpus.name_words + corpus.review_words)
    door = np.where(np.diff(corpus.category_words.indptr) > 0, job.settings.door_words, 1)
    place_words += scaled(tf_idf(sparse.csr_array(job.scores.venues @ corpus.cell_counts)), door)
    return {
        ("region", "place"): corpus.region_places,
        ("region", "word"): _by_cell(corpus)
        if job.settings.by_cell
        else tf_idf(region_words(corpus)),
        ("place", "word"): place_words
        if weigh_place_words
        else with_values(place_words, np.ones_like),
        ("region", "region"): with_values(corpus.neighbours, np.ones_like),
        ("word", "word"): with_values(pairs + pairs.T.tocsr(), lambda count: count),
    }


def views(graphs: Graphs, kind: str) -> list[GraphView]:
    """The graphs over one kind of node: its own, if it has one, and the projection of each bipartite one."""
    found = []
    for (source, target), matrix in graphs.items():
        if source == target == kind:
            found.append(GraphView("direct", matrix))
        elif kind in (source, target):
            other, rows = (target, matrix) if source == kind else (source, matrix.T.tocsr())
            found.append(GraphView(f"via {other}s", rows, projected=True))
    return found


def _samples(job: Job) -> int:
    if job.settings.samples is not None:
        return job.settings.samples
    full = max(
        _FEWEST_SAMPLES,
        int(job.settings.samples_a_node * sum(len(job.corpus.names(kind)) for kind in KINDS)),
    )
    return full // 4 if job.previous else full


def _walk_samples(job: Job, graphs: int) -> int:
    return int(_samples(job) * job.settings.walk_samples / graphs)


def _direct(job: Job, graphs: Graphs) -> dict[tuple[str, str], Relation]:
    """One term for each graph. Between two kinds, own vectors meet (eqs. 1 to 4); within one, own meets context."""
    return {
        (source, target): relations.edges(
            source,
            context(target) if source == target else target,
            matrix,
            _samples(job),
            job.settings.negatives,
        )
        for (source, target), matrix in graphs.items()
    }


def _bipartite(graphs: Graphs) -> Graphs:
    return {ends: matrix for ends, matrix in graphs.items() if ends[0] != ends[1]}


def _train(job: Job, terms: list[Relation], kinds: tuple[str, ...] = KINDS) -> Embedding:
    start = {kind: job.random(kind, size) for kind, size in job.own_kinds().items()}
    start |= {context(kind): job.zeros(size) for kind, size in job.own_kinds().items()}
    for kind in KINDS:
        start[kind], start[context(kind)] = job.start(kind), job.start_context(kind)
    for link in job.edges:
        terms += _direct(job, {(link.source, link.target): link.matrix}).values()
    tables = train(start, terms, job.settings.rate / (2 if job.previous else 1), job.seed)
    state = {context(kind): tables[context(kind)] for kind in kinds}
    places = tables["place"] if "place" in kinds else None
    return job.trained(tables["region"], words=tables["word"], places=places, state=state)


def learn(job: Job, weigh_place_words: bool = True) -> Embedding:
    """Three direct terms and three walk terms (eq. 16)."""
    settings, graphs = job.settings, information_graph(job, weigh_place_words)
    terms, notes = [], dict[str, object]()
    negatives = NegativePlan(
        settings.walk_negatives, settings.negative_steps, bool(settings.reject_edges)
    )
    with runtime.progress("Drawing negatives", 2 * len(KINDS)) as advance:
        for ends, term in _direct(job, _bipartite(graphs)).items():
            own_projection = [GraphView("", graphs[ends], projected=True)]
            terms.append(
                relations.with_walk_negatives(
                    term, own_projection, graphs[ends], negatives, job.seed
                )
            )
            advance(1)
        for kind in KINDS:
            groups, notes[f"{kind} graph distances"] = merge(
                views(graphs, kind), settings.phi, job.seed
            )
            notes[f"{kind} graphs walked"] = [
                "+".join(view.name for view in group) for group in groups
            ]
            for group in groups:
                plan, samples = (
                    settings.plan(settings.alpha, settings.delta),
                    _walk_samples(job, len(groups)),
                )
                term = relations.community(kind, group, plan, samples, settings.negatives)
                terms.append(relations.with_walk_negatives(term, group, None, negatives, job.seed))
            advance(1)
    return replace(_train(job, terms), notes=notes)


def learn_bine(job: Job) -> Embedding:
    """The three bipartite graphs, and plain walks on each projection by itself."""
    graphs = _bipartite(information_graph(job))
    walked = [
        relations.community(
            kind, [view], job.settings.plan(), _walk_samples(job, 2), job.settings.negatives
        )
        for kind in KINDS
        for view in views(graphs, kind)
        if view.total > 0
    ]
    return _train(job, [*_direct(job, graphs).values(), *walked])


def learn_crossmap(job: Job) -> Embedding:
    """Regions and words alone."""
    graphs = {
        ends: matrix for ends, matrix in information_graph(job).items() if "place" not in ends
    }
    return _train(job, list(_direct(job, graphs).values()), ("region", "word"))


def learn_ge_poi(job: Job) -> Embedding:
    """No region-word or region-region graph. A region is the normalised sum of its places."""
    graphs = information_graph(job)
    del graphs["region", "word"], graphs["region", "region"]
    trained = _train(job, list(_direct(job, graphs).values()))
    return replace(
        trained, regions=job.trained(unit(job.corpus.region_places @ trained.places)).regions
    )
