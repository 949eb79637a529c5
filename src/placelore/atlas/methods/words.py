"""The default method's word vectors, and how local each word is.

Words are trained by stochastic gradient descent with negative sampling. For an edge from a word w
to a target t, drawn in proportion to its weight, and some targets n drawn by degree, it raises

    log σ(v(w)·c(t)) + Σₙ log σ(−v(w)·c(n))

where v is a word's vector and c a context vector. The targets are the documents that hold the word,
the words that share its texts, and the city blocks whose places have it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.methods.job import Job
from placelore.graph import relations
from placelore.graph.relations import context
from placelore.graph.trainer import Relation, train
from placelore.linalg import grouping, scaled, with_values
from placelore.settings import MAX_DIM, number
from placelore.spatial.tiles import tiles

SAMPLES_PER_EDGE = 5
FEWEST_SAMPLES = 400_000
_FEWEST_WORDS_TO_CENTRE = 3  # One word would become zero, and two each other's opposites.
_NOVELTY_DECIMALS = 4  # What is less new than that is rounding error.

_LEAST_DISTRICT_SHARE = 1e-3
# A word starts as if it had one pair of documents, this many times as clustered as by chance. So a
# word that is met only once is taken for a local name.
_PRIOR_CLUSTERING = 10


@dataclass(frozen=True)
class WordSettings:
    """How the default method trains its words. Trips and extra edges are trained in the same way.

    Attributes:
        dim: The number of dimensions of words, places and the regions' shared vectors.
        samples: How many edges are drawn for each main relation. By default it is five for each
            pair of a document and a word in it, and at least 400,000. With 0, nothing is trained.
        negatives: How many random targets each drawn edge is set against.
        rate: The learning rate at the start of training. It falls linearly to zero.
        subsample: A word whose share of all words is above this is drawn less, as in word2vec.
        length_power: The edges of a place or a cell of texts are divided by its length to this
            power, so that long ones do not drown the rest.
        document_samples: The share of ``samples`` for the edges from words to their documents.
        pair_samples: The share of ``samples`` for the edges between words of one text.
        block_samples: The share of ``samples`` for the edges from words to the city blocks whose
            places have them.
        block_km: The width of such a block, in kilometres.
        district_km: The width, in kilometres, of the districts by which local names are known.
        local_names: A word is damped as a local name if its uses are more than this many times as
            clustered in districts as chance would have them.
    """

    dim: int = number(64, 2, MAX_DIM)
    samples: int | None = number(None, 0, 10**12, whole=True)
    negatives: int = number(4, 1, 64)
    rate: float = number(0.1, 1e-5, 1)
    subsample: float = number(5e-4, 1e-9, 1)
    length_power: float = number(0.3, 0, 1)
    document_samples: float = number(1.0, 0, 100)
    pair_samples: float = number(1.0, 0, 100)
    block_samples: float = number(0.1, 0, 100)
    block_km: float = number(0.25, 0.01, 100)
    district_km: float = number(2.5, 0.01, 1000)
    local_names: float = number(2.5, 1, 10**9)


class TrainedWords(NamedTuple):
    """Words × dimensions, and the trainer's other tables, from which an update goes on."""

    vectors: np.ndarray
    state: dict[str, np.ndarray]


class _Graph(NamedTuple):
    """The edges to one sort of target, as words × targets, and their share of the samples."""

    weights: sparse.sparray
    share: float


def train_words(job: Job[WordSettings]) -> TrainedWords:
    """Train the corpus's words, from a random start or on from the previous atlas's."""
    corpus = job.corpus
    settings = job.settings
    if not len(corpus.words):
        return TrainedWords(job.zeros(0), {})

    graphs = _graphs(corpus, settings)
    _, block_count = graphs["block"].weights.shape
    centre = job.previous_state.get("word_centre", np.zeros(settings.dim, np.float32))
    start = {
        "word": job.start("word", centre),
        context("word"): job.start_context("word"),
        "document": np.vstack([job.start_context("place"), job.start_context("cell")]),
        "block": job.zeros(block_count),
    }
    rate = job.learning_rate(settings.rate)
    tables = train(start, _relations(job, graphs), rate, job.seed)

    # An update keeps the old centre, so that words which were not trained stay where they were.
    if job.previous is None:
        centre = _centre(tables["word"], corpus.presence)
    place_count = len(corpus.places)
    state = {
        "word_centre": centre,
        "word_presence": corpus.presence.astype(np.float32),
        context("word"): tables[context("word")].astype(np.float16),
        context("place"): tables["document"][:place_count].astype(np.float16),
        context("cell"): tables["document"][place_count:].astype(np.float16),
    }
    return TrainedWords(tables["word"] - centre, state)


def _graphs(corpus: Corpus, settings: WordSettings) -> dict[str, _Graph]:
    """Return the three graphs, by the name of their targets' table."""
    # As in word2vec, a frequent word is kept with the chance √(subsample / its share).
    threshold = settings.subsample * corpus.presence.sum()
    presence = np.maximum(corpus.presence, 1e-9)
    kept = np.minimum(1, np.sqrt(threshold / presence))

    documents = scaled(corpus.bags, columns=kept)
    lengths = np.maximum(documents.sum(axis=1), 1e-9)
    documents = scaled(documents, lengths**-settings.length_power)

    pairs = with_values(corpus.word_pairs, np.sqrt)
    pairs = scaled(pairs + pairs.T.tocsr(), kept, kept)

    place_points = corpus.points[: len(corpus.places)]
    block_of_place, block_centres = tiles(place_points, settings.block_km)
    blocks = grouping(block_of_place, len(block_centres)) @ corpus.place_bags
    blocks = scaled(with_values(blocks, np.sqrt), columns=kept)

    return {
        "document": _Graph(documents.T, settings.document_samples),
        context("word"): _Graph(pairs, settings.pair_samples),
        "block": _Graph(blocks.T, settings.block_samples),
    }


def _relations(job: Job[WordSettings], graphs: dict[str, _Graph]) -> list[Relation]:
    """Share the samples out. In an update, a word is trained only as far as its evidence is new."""
    budget = job.settings.samples
    if budget is None:
        budget = max(FEWEST_SAMPLES, SAMPLES_PER_EDGE * graphs["document"].weights.nnz)
    novelty = sparse.diags_array(_novelty(job)) if job.previous else None

    terms = []
    for target, graph in graphs.items():
        weights = graph.weights if novelty is None else novelty @ graph.weights
        full_weight = max(graph.weights.sum(), 1e-9)
        samples = int(budget * graph.share * weights.sum() / full_weight)
        terms.append(relations.edges("word", target, weights, samples, job.settings.negatives))
    return terms


def _novelty(job: Job[WordSettings]) -> np.ndarray:
    """Return the share of each word's uses that the previous atlas did not have."""
    presence = job.corpus.presence
    unseen = np.zeros(len(presence), np.float32)
    before = job.carried(job.previous_state.get("word_presence"), "word", unseen)
    old_share = before / np.maximum(presence, 1e-9)
    novelty = np.clip(1 - old_share, 0, 1)
    return novelty.round(_NOVELTY_DECIMALS).astype(np.float32)


def _centre(words: np.ndarray, presence: np.ndarray) -> np.ndarray:
    """Return the way in which negative sampling pushes all words, which says nothing of any."""
    if len(words) < _FEWEST_WORDS_TO_CENTRE:
        return np.zeros(words.shape[1], np.float32)
    centre = np.average(words, axis=0, weights=np.sqrt(presence) + 1e-9)
    return centre.astype(np.float32)


def dispersion(corpus: Corpus, settings: WordSettings) -> np.ndarray:
    """Return, for each word, 1 if it is used all over, and nearly 0 if it is a local name.

    It compares the chance that two documents with the word lie in one district with the chance
    that any two do:

        clustering = Σ over districts of (pairs there / the district's share of words) / all pairs
        dispersion = min(1, local_names / clustering)
    """
    district_of_document, centres = tiles(corpus.points, settings.district_km)
    districts = grouping(district_of_document, len(centres))
    district_words = sparse.csr_array(districts @ corpus.prominence)
    district_shares = district_words.sum(axis=1) / max(district_words.sum(), 1e-9)
    district_shares = np.maximum(district_shares, _LEAST_DISTRICT_SHARE)

    # The square of a sum counts all pairs. That of a document with itself is taken off.
    self_pairs = with_values(corpus.prominence, np.square)
    district_pairs = with_values(district_words, np.square) - districts @ self_pairs
    uses = district_words.sum(axis=0)
    all_pairs = np.maximum(uses**2 - self_pairs.sum(axis=0), 0)

    close_pairs = np.maximum((1 / district_shares) @ district_pairs, 0)
    clustering = (close_pairs + _PRIOR_CLUSTERING) / (all_pairs + 1)
    return np.minimum(1, settings.local_names / clustering).astype(np.float32)
