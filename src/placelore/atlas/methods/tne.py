"""TNE (Paul, Li and Phillips 2021) and its baselines: one trainer with different lists of terms.

The *information graph* is five graphs over regions, places and words: region–place, region–word,
place–word, region–region and word–word. The loss (the paper's eq. 16) is the sum of

- a *direct term* for each of the three bipartite graphs. For an edge (u, v), drawn in proportion to
  its weight, and some negatives n, it raises log σ(u·v) + Σₙ log σ(−u·n);
- a *walk term* for each kind of node, which is word2vec's skip-gram on random walks. They go over
  that kind's own graph, and over its *projections*, in which two nodes are joined by the neighbours
  that they share in a bipartite graph.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from placelore import runtime
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.embedding import Embedding
from placelore.atlas.methods.job import KINDS, Job
from placelore.errors import InputError
from placelore.graph import relations
from placelore.graph.relations import NegativePlan, WalkPlan, context
from placelore.graph.trainer import Relation, train
from placelore.graph.walkers import GraphView, merge
from placelore.linalg import idf, scaled, tf_idf, unit, with_values
from placelore.settings import MAX_DIM, number
from placelore.storage import replace

_FEWEST_SAMPLES = 100_000
_UPDATE_DIVISOR = 4  # Training that goes on from earlier vectors draws this many times fewer.
_PROJECTIONS_PER_KIND = 2


@dataclass(frozen=True)
class DirectSettings:
    """How the edges of the information graph are weighed and trained on.

    Attributes:
        dim: The number of dimensions of regions, places and words.
        samples: How many edges are drawn for each direct term. By default it follows from
            ``samples_a_node``, and is at least 100,000.
        samples_a_node: How many edges each direct term draws for each region, place and word.
        door_words: The weight of the texts written at a place, against its own words. For a place
            without a category it is always 1.
        by_cell: With 1, a region's weight for a word is the sum of its cells' tf-idf. With 0, each
            whole region is one document of the tf-idf, as in the paper.
        negatives: How many random nodes each drawn pair is set against.
        rate: The learning rate at the start of training. It falls linearly to zero.
    """

    dim: int = number(100, 2, MAX_DIM)
    samples: int | None = number(None, 0, 10**12, whole=True)
    samples_a_node: float = number(50.0, 0, 10**6)
    door_words: float = number(0.0, 0, 10)
    by_cell: int = number(1, 0, 1)
    negatives: int = number(5, 1, 64)
    rate: float = number(0.05, 1e-5, 1)


@dataclass(frozen=True)
class WalkSettings(DirectSettings):
    """The same, and how the random walks go.

    Attributes:
        walk_samples: How many pairs a walk term draws, against a direct term.
        window: Nodes that are at most this many steps apart on a walk make a pair.
        walk_length: The mean number of nodes on a walk.
        walk_length_sd: The standard deviation of that number.
        min_walks: The fewest walks that a node starts in each pass.
        max_walks: How many walks the node of the highest degree starts in each pass.
    """

    walk_samples: float = number(0.25, 0, 100)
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
        """Return the plan of walks that jump so many ``hops`` with this chance at each step."""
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
    """The same, and TNE's jumps, merged graphs and negatives.

    Attributes:
        alpha: The chance that a step of a walk is a jump within its community.
        delta: How many hops such a jump makes.
        phi: Two graphs over one kind of node are walked as one if their distance, which ``info``
            shows, is at most this. By default all are.
        negative_steps: The length of the walks whose ends serve as negatives.
        walk_negatives: How many of the negatives are the ends of walks. The others are drawn by
            degree. Ends lie close to the true neighbours, so more of them cancel what is learnt.
        reject_edges: With 1, an end that is a true neighbour gives way to a draw by degree. With 0
            it is kept, as in the paper.
    """

    alpha: float = number(0.1, 0, 1)
    delta: int = number(3, 1, 50)
    phi: float | None = number(None, 0, 4)
    negative_steps: int = number(5, 0, 50)
    walk_negatives: int = number(1, 0, 64)
    reject_edges: int = number(1, 0, 1)

    @property
    def negative_plan(self) -> NegativePlan:
        return NegativePlan(self.walk_negatives, self.negative_steps, bool(self.reject_edges))


class Graph(NamedTuple):
    """Weighted edges, as sources × targets, and the kinds of node at their two ends."""

    source: str
    target: str
    weights: sparse.csr_array

    @property
    def kinds(self) -> tuple[str, str]:
        return self.source, self.target

    @property
    def is_bipartite(self) -> bool:
        return self.source != self.target


def learn(job: Job[Settings], weigh_place_words: bool = True) -> Embedding:
    """Train TNE's three direct terms and three walk terms."""
    settings = job.settings
    graphs = information_graph(job, weigh_place_words)
    bipartite = [graph for graph in graphs if graph.is_bipartite]
    terms = []
    notes: dict[str, object] = {}
    with runtime.progress("Drawing negatives", len(bipartite) + len(KINDS)) as advance:
        for graph in bipartite:
            terms.append(_direct_term_with_walk_negatives(job, graph))
            advance(1)
        for kind in KINDS:
            groups, distances = merge(views(graphs, kind), settings.phi, job.seed)
            terms += [_walk_term(job, kind, group, len(groups)) for group in groups]
            notes[f"{kind} graph distances"] = distances
            notes[f"{kind} graphs walked"] = [_name_of(group) for group in groups]
            advance(1)
    return replace(_train(job, terms), notes=notes)


def learn_bine(job: Job[WalkSettings]) -> Embedding:
    """Train on the three bipartite graphs, and on plain walks over each projection by itself."""
    settings = job.settings
    graphs = [graph for graph in information_graph(job) if graph.is_bipartite]
    terms = [_direct_term(job, graph) for graph in graphs]
    samples = _walk_samples(job, _PROJECTIONS_PER_KIND)
    plan = settings.plan()
    for kind in KINDS:
        for view in views(graphs, kind):
            if view.total > 0:
                terms.append(relations.community(kind, [view], plan, samples, settings.negatives))
    return _train(job, terms)


def learn_crossmap(job: Job[DirectSettings]) -> Embedding:
    """Train on the graphs of regions and words alone."""
    graphs = [graph for graph in information_graph(job) if "place" not in graph.kinds]
    terms = [_direct_term(job, graph) for graph in graphs]
    return _train(job, terms, kinds=("region", "word"))


def learn_ge_poi(job: Job[DirectSettings]) -> Embedding:
    """Train without the region–word and region–region graphs. A region is the sum of its places."""
    left_out = [("region", "word"), ("region", "region")]
    graphs = [graph for graph in information_graph(job) if graph.kinds not in left_out]
    trained = _train(job, [_direct_term(job, graph) for graph in graphs])
    regions = unit(job.corpus.region_places @ trained.places)
    return replace(trained, regions=job.region_vectors(regions))


def information_graph(job: Job[DirectSettings], weigh_place_words: bool = True) -> list[Graph]:
    """Return the paper's five graphs. Unless they are weighed, all place–word edges count 1."""
    corpus = job.corpus
    place_words = _place_words(job)
    if not weigh_place_words:
        place_words = with_values(place_words, np.ones_like)
    word_pairs = corpus.word_pairs + corpus.word_pairs.T.tocsr()
    return [
        Graph("region", "place", corpus.region_places),
        Graph("region", "word", _region_tf_idf(corpus, bool(job.settings.by_cell))),
        Graph("place", "word", place_words),
        Graph("region", "region", with_values(corpus.neighbours, np.ones_like)),
        Graph("word", "word", with_values(word_pairs, word_pairs.data)),
    ]


def region_words(corpus: Corpus) -> sparse.csr_array:
    """Return regions × words: how many of the region's texts hold the word."""
    return sparse.csr_array(corpus.region_cells @ corpus.cell_counts)


def _region_tf_idf(corpus: Corpus, by_cell: bool) -> sparse.csr_array:
    if not by_cell:
        return tf_idf(region_words(corpus))
    # Every region has "bar" and "park", so an idf over regions would drop them. Few cells do.
    cell_words = corpus.bags[len(corpus.places) :]
    summed = sparse.csr_array(corpus.region_cells @ cell_words)
    return scaled(summed, columns=idf(cell_words))


def _place_words(job: Job[DirectSettings]) -> sparse.csr_array:
    """Return places × words: the tf-idf of a place's own words, and of the texts written there."""
    corpus = job.corpus
    own_words = corpus.category_words + corpus.name_words + corpus.review_words
    venue_words = sparse.csr_array(job.scores.venues @ corpus.cell_counts)
    has_category = np.diff(corpus.category_words.indptr) > 0
    venue_weight = np.where(has_category, job.settings.door_words, 1)
    return tf_idf(own_words) + scaled(tf_idf(venue_words), venue_weight)


def views(graphs: list[Graph], kind: str) -> list[GraphView]:
    """Return the graphs over one kind of node: its projections, and its own graph if it has one."""
    over_kind = []
    for graph in graphs:
        if kind not in graph.kinds:
            continue
        if not graph.is_bipartite:
            view = GraphView("direct", graph.weights)
        elif graph.source == kind:
            view = GraphView(f"via {graph.target}s", graph.weights, projected=True)
        else:
            view = GraphView(f"via {graph.source}s", graph.weights.T.tocsr(), projected=True)
        over_kind.append(view)
    return over_kind


def _name_of(group: list[GraphView]) -> str:
    return "+".join(view.name for view in group)


def _direct_samples(job: Job[DirectSettings]) -> int:
    if job.settings.samples is not None:
        return job.settings.samples
    node_count = sum(len(job.corpus.names(kind)) for kind in KINDS)
    samples = max(_FEWEST_SAMPLES, int(job.settings.samples_a_node * node_count))
    return samples // _UPDATE_DIVISOR if job.previous else samples


def _walk_samples(job: Job[WalkSettings], term_count: int) -> int:
    """Return the samples of each of the terms among which one kind's walks are divided."""
    return int(_direct_samples(job) * job.settings.walk_samples / term_count)


def _direct_term(job: Job[DirectSettings], graph: Graph) -> Relation:
    """Between two kinds, own vectors meet (eqs. 1 to 4). Within one, they meet context vectors."""
    target = graph.target if graph.is_bipartite else context(graph.target)
    samples = _direct_samples(job)
    return relations.edges(graph.source, target, graph.weights, samples, job.settings.negatives)


def _direct_term_with_walk_negatives(job: Job[Settings], graph: Graph) -> Relation:
    """A negative is the end of a walk on the graph's own projection, and one hop to a target."""
    term = _direct_term(job, graph)
    projection = GraphView("", graph.weights, projected=True)
    plan = job.settings.negative_plan
    return relations.with_walk_negatives(term, [projection], graph.weights, plan, job.seed)


def _walk_term(job: Job[Settings], kind: str, group: list[GraphView], group_count: int) -> Relation:
    """Skip-gram on community-aware walks over one of a kind's groups of merged graphs."""
    settings = job.settings
    plan = settings.plan(settings.alpha, settings.delta)
    samples = _walk_samples(job, group_count)
    term = relations.community(kind, group, plan, samples, settings.negatives)
    return relations.with_walk_negatives(term, group, None, settings.negative_plan, job.seed)


def _train(
    job: Job[DirectSettings], terms: list[Relation], kinds: tuple[str, ...] = KINDS
) -> Embedding:
    """Train on some terms and on the job's extra edges, and keep the vectors of some kinds."""
    start = {}
    for kind, size in job.extra_kinds().items():
        start[kind] = job.random(kind, size)
        start[context(kind)] = job.zeros(size)
    for kind in KINDS:
        start[kind] = job.start(kind)
        start[context(kind)] = job.start_context(kind)

    extra_graphs = [Graph(edges.source, edges.target, edges.matrix) for edges in job.edges]
    extra_terms = [_direct_term(job, graph) for graph in extra_graphs]
    rate = job.learning_rate(job.settings.rate)
    tables = train(start, terms + extra_terms, rate, job.seed)
    return Embedding(
        regions=job.region_vectors(tables["region"]),
        words=tables["word"],
        places=tables["place"] if "place" in kinds else None,
        state={context(kind): tables[context(kind)] for kind in kinds},
    )
