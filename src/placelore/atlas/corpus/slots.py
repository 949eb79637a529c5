"""Adding texts to a corpus as counts, under the privacy rule.

The new texts are put in *groups* in space, each with enough people. Groups and old cells that have
the same H3 cell and regions become one cell, whose texts are parted by time into slots.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import cluster, runtime
from placelore.atlas.corpus import locating, merge, privacy
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.word_counts import Texts
from placelore.kernels import counting
from placelore.linalg import grouping, matrix_of, product, row_numbers, scaled, with_values
from placelore.spatial import grid
from placelore.text.bags import Bags, ones

_PAIR_PIECES = 64  # Word pairs are counted in this many pieces, however many threads there are.
_SPARE_BITS = 24  # Hashes of regions lose these, so that their sums do not overflow.


@dataclass(frozen=True)
class Added:
    """A corpus with more texts, and what became of them.

    Attributes:
        corpus: The corpus.
        points: The texts' distinct positions.
        outside: How many texts lie in none of the regions, the grid's aside.
        dropped: How many are not kept.
        blurred: How many are kept, but for too wide an area to count in their region.
        rare_words: How many distinct words are not kept.
    """

    corpus: Corpus
    points: pd.DataFrame
    outside: int
    dropped: int
    blurred: int = 0
    rare_words: int = 0


class _People(NamedTuple):
    """Who wrote some texts. A text with no word that is kept hides nobody, so it is nobody's."""

    in_block: privacy.People  # For slots, which no text of another block may bear on.
    anywhere: privacy.People  # For words and their pairs.
    common: np.ndarray  # Which words enough people use.


class _Kept(NamedTuple):
    """The rows that the rule keeps. Each array has one entry for a row."""

    text: np.ndarray  # Its number among the distinct texts.
    copies: np.ndarray
    point: np.ndarray  # Its number among the distinct positions.
    group: np.ndarray
    mixed: np.ndarray  # Whether its group may lie in different regions.
    people: privacy.People


class _Cells(NamedTuple):
    """The cells of a corpus that has taken in new groups."""

    table: pd.DataFrame
    region_cells: sparse.csr_array  # Without entries for the grid.
    of_old_cell: np.ndarray
    of_group: np.ndarray


def add_texts(corpus: Corpus, texts: Texts, spread: cluster.Spread = cluster.here) -> Added:
    """Add texts to a corpus. They are grouped among themselves, so its gain obeys the rule too."""
    table = texts.table
    bags = texts.bags
    copies = table["copies"].to_numpy()
    point, points = locating.distinct_points(table["lat"].to_numpy(), table["lon"].to_numpy())
    holds, fine = runtime.together(
        lambda: locating.inside_regions(points, corpus, ~corpus.on_grid, spread),
        lambda: grid.cells_of(points["lat"], points["lon"], privacy.FINEST),
    )
    outside = int(copies[(holds.sum(axis=0) == 0)[point]].sum())

    # Group the texts in space, and drop those that find no group.
    people, writers, common = _people(corpus, texts, grid.parents(fine, privacy.COARSEST)[point])
    place = table["place"].to_numpy()
    space = privacy.in_space(fine[point], _marks(holds, corpus)[point], place, people.enough)
    rows = np.flatnonzero(space.group >= 0)
    dropped = int(copies.sum() - copies[rows].sum())
    if not len(rows):
        return Added(corpus, points, outside, dropped)
    people = privacy.People(people.numbers[rows])
    writers = privacy.People(writers.numbers[rows])
    point = point[rows]
    group, groups = pd.factorize(space.group[rows])
    kept = _Kept(bags.rows[rows], copies[rows], point, group, space.mixed[rows], people)
    h3 = np.empty(len(groups), np.uint64)
    h3[group] = space.h3[rows]

    # The corpus learns the words that enough people use in the texts that are kept.
    uses = np.bincount(kept.text, kept.copies, len(bags.starts) - 1).astype(np.int32)
    is_used = uses @ bags.matrix > 0
    corpus = merge.add_words(corpus, bags.labels()[common & is_used])
    word_numbers = corpus.word_index.get_indexer(bags.words)
    rare_words = int((is_used & (word_numbers < 0)).sum())

    def count_pairs() -> sparse.csr_array:
        witnesses = writers.witnesses(np.arange(len(rows)), kept.text, len(uses))
        return _pairs(corpus, bags, word_numbers, uses, witnesses)

    hours = table["hour"].to_numpy()
    pairs, span, cells, text_words = runtime.together(
        count_pairs,
        lambda: privacy.in_time(group, hours[rows], corpus.calendar, people.enough),
        lambda: _merged_cells(corpus, h3, kept, _held(corpus, holds, h3, kept)),
        lambda: bags.ones(word_numbers, len(corpus.words)),
    )
    slots, slot_words = _merged_slots(corpus, cells, kept, span, text_words)
    reviews = space.reviews[rows]
    shape = (len(corpus.places), len(uses))
    place_texts = matrix_of(place[rows][reviews], kept.text[reviews], kept.copies[reviews], shape)
    grown = corpus.changed(
        words=corpus.words.assign(texts=corpus.words["texts"] + uses @ text_words),
        cells=cells.table,
        slots=slots,
        slot_words=slot_words,
        cell_words=product(grouping(slots["cell"].to_numpy(), len(cells.table)), slot_words),
        word_pairs=corpus.word_pairs + pairs,
        review_words=corpus.review_words + product(place_texts, text_words),
        region_cells=cells.region_cells,
    )
    texts_inside = holds @ np.bincount(point, kept.copies, len(points))
    blurred = _blurred(corpus, cells, texts_inside)
    return Added(grown, points, outside, dropped, blurred, rare_words)


def _people(corpus: Corpus, texts: Texts, blocks: np.ndarray) -> _People:
    """Who wrote the texts, given the block that each lies in."""
    bags = texts.bags
    matrix = bags.matrix
    authors = texts.table["author"].to_numpy()
    if corpus.fixed_words or (blocks == blocks[0]).all():
        in_block = anywhere = privacy.People.of(authors, bags, blocks)
    else:
        in_block, anywhere = runtime.together(
            lambda: privacy.People.of(authors, bags, blocks),
            lambda: privacy.People.of(authors, bags, np.zeros_like(blocks)),
        )

    common = np.zeros(len(bags.words), bool)
    if not corpus.fixed_words:
        by_text = anywhere.witnesses(np.arange(len(bags.rows)), bags.rows, matrix.shape[0])
        by_word = counting.item_witnesses((matrix.indptr, matrix.indices), by_text, len(bags.words))
        common = by_word[:, -1] >= 0
    is_known = corpus.word_index.get_indexer(bags.words) >= 0
    kept_words = (common | is_known).astype(np.int32)
    has_word = (matrix @ kept_words > 0)[bags.rows]

    def counted(people: privacy.People) -> privacy.People:
        return privacy.People(np.where(has_word, people.numbers, np.int32(-1)))

    return _People(counted(in_block), counted(anywhere), common)


def _marks(holds: sparse.sparray, corpus: Corpus) -> np.ndarray:
    """For each column of a matrix over the regions, a hash of the regions that it has."""
    holds = sparse.csr_array(holds)
    hashes = pd.util.hash_array(corpus.regions["id"].to_numpy(object))
    marks = (hashes >> np.uint64(_SPARE_BITS)).astype(np.int64)
    entries = np.ones(holds.nnz, np.int64)
    return marks @ sparse.csr_array((entries, holds.indices, holds.indptr), holds.shape)


def _held(corpus: Corpus, holds: sparse.csr_array, h3: np.ndarray, kept: _Kept) -> sparse.csr_array:
    """Regions × groups: how many of the group's texts the region counts.

    ``holds`` is regions × points, and ``h3`` has each group's cell.
    """
    unmixed = ~kept.mixed
    shape = (holds.shape[1], len(h3))
    exact = holds @ matrix_of(kept.point[unmixed], kept.group[unmixed], kept.copies[unmixed], shape)

    # Of a group that crosses borders, a region counts its part if that has enough people too.
    rows = np.flatnonzero(kept.mixed)
    row_regions = sparse.csr_array(holds.T)[kept.point[rows]]
    rows = rows[row_numbers(row_regions)]
    regions = row_regions.indices
    part, _ = pd.factorize(regions.astype(np.int64) * len(h3) + kept.group[rows])
    counted = kept.people.enough(rows, part)
    rows = rows[counted]
    exact += matrix_of(regions[counted], kept.group[rows], kept.copies[rows], exact.shape)
    return scaled(sparse.csr_array(exact + _shared_by_area(corpus, h3, kept, exact)))


def _shared_by_area(
    corpus: Corpus, h3: np.ndarray, kept: _Kept, exact: sparse.csr_array
) -> sparse.coo_array:
    """Regions × groups: the rest of the small groups that cross borders, shared out by area.

    Only regions that hold something anyway get a share, and none that has its ``exact`` count.
    """
    groups = kept.group[kept.mixed]
    sizes = np.bincount(groups, kept.copies[kept.mixed], len(h3))
    groups = np.unique(groups)
    cells = locating.cell_table(h3[groups])
    is_small = cells["radius_km"] < locating.SPREAD_KM
    small = groups[is_small]
    entry_counts = np.diff(corpus.members.indptr) + np.diff(exact.indptr)
    is_filled = (entry_counts > 0) & ~corpus.on_grid

    shares = scaled(locating.ground_shares(cells[is_small], corpus.geometries), is_filled)
    to_groups = matrix_of(np.arange(len(small)), small, sizes[small], (len(small), len(h3)))
    estimates = shares @ to_groups
    estimates -= estimates * with_values(exact, np.ones_like)

    # The regions of one layer get no more together than the group has left.
    layer, names = pd.factorize(corpus.regions["layer"])
    layers = grouping(layer, len(names))
    remaining = sizes[small] - (layers @ exact)[:, small].toarray()
    wanted = np.maximum((layers @ estimates)[:, small].toarray(), 1e-9)
    factors = np.clip(remaining / wanted, 0, 1)
    entries = sparse.coo_array(estimates)
    entries.data *= factors[layer[entries.row], np.searchsorted(small, entries.col)]
    return entries


def _merged_cells(corpus: Corpus, h3: np.ndarray, kept: _Kept, held: sparse.csr_array) -> _Cells:
    """Make one cell of the old cells and new groups that share an H3 cell and their regions."""
    old = corpus.cells
    held_before = scaled(corpus.region_cells, ~corpus.on_grid, old["texts"].to_numpy())
    held = sparse.hstack([held_before, held], format="csr")
    keys = pd.DataFrame({"h3": np.concatenate([old["h3"], h3]), "regions": _marks(held, corpus)})
    cell = keys.groupby(["h3", "regions"]).ngroup().to_numpy()
    cell_h3 = np.empty(cell.max() + 1, np.uint64)
    cell_h3[cell] = keys["h3"]

    texts = np.concatenate([old["texts"], np.bincount(kept.group, kept.copies)])
    sizes = np.bincount(cell, texts).astype(np.int64)
    held = sparse.csr_array(held @ grouping(cell, len(cell_h3)).T)
    return _Cells(
        table=locating.cell_table(cell_h3).assign(texts=sizes),
        region_cells=scaled(held, columns=1 / sizes),
        of_old_cell=cell[: len(old)],
        of_group=cell[len(old) :],
    )


def _merged_slots(
    corpus: Corpus, cells: _Cells, kept: _Kept, span: np.ndarray, text_words: sparse.csr_array
) -> tuple[pd.DataFrame, sparse.csr_array]:
    """The table of the old and the new slots, and slots × words."""
    old = corpus.slots
    # A slot's key is its cell and its span as one number. Spans start at −1.
    span_count = int(corpus.calendar.max()) + 2
    keys = np.concatenate([cells.of_old_cell[old["cell"]], cells.of_group[kept.group]])
    keys = keys * span_count + 1 + np.concatenate([old["span"], span])
    slot, keys = pd.factorize(keys, sort=True)
    texts = np.bincount(slot, np.concatenate([old["texts"], kept.copies]))
    columns = {
        "cell": (keys // span_count).astype(np.int32),
        "span": (keys % span_count - 1).astype(np.int16),
        "texts": texts.astype(np.int64),
    }

    shape = (len(keys), text_words.shape[0])
    slot_words = product(matrix_of(slot[len(old) :], kept.text, kept.copies, shape), text_words)
    if len(old):
        slot_words += grouping(slot[: len(old)], len(keys)) @ corpus.slot_words
    return pd.DataFrame(columns), slot_words


def _blurred(corpus: Corpus, cells: _Cells, texts_inside: np.ndarray) -> int:
    """How many new texts lie in a region that does not count them, in the layer with the most."""
    before = corpus.region_cells @ corpus.cells["texts"].to_numpy()
    after = cells.region_cells @ cells.table["texts"].to_numpy()
    lost = np.where(corpus.on_grid, 0, texts_inside - (after - before))
    by_layer = pd.Series(lost).groupby(corpus.regions["layer"]).sum()
    return round(by_layer.to_numpy().max(initial=0))


def _pairs(
    corpus: Corpus, bags: Bags, word_numbers: np.ndarray, uses: np.ndarray, witnesses: np.ndarray
) -> sparse.csr_array:
    """Words × words, above the diagonal: the passages that hold both, if enough people wrote them.

    Args:
        corpus: The corpus, which has the new words.
        bags: The distinct texts.
        word_numbers: The corpus's number for each of their words, or −1.
        uses: How often each distinct text is kept.
        witnesses: Distinct texts × 3: some people who wrote it.
    """
    if corpus.fixed_words:  # Pairs serve only to train words.
        return sparse.csr_array(corpus.word_pairs.shape, dtype=np.int32)
    size = len(corpus.words)
    length = corpus.settings.passage
    word_sets, text = bags.numbered(word_numbers, length)
    is_kept = uses[text] > 0
    passages = ones(word_sets, size)[is_kept]
    text = text[is_kept]
    by_word = passages.tocsc()
    passages_of_words = (by_word.indptr, by_word.indices)
    words_of_passages = (passages.indptr, passages.indices)
    weights = uses[text]
    people = witnesses[text]

    # The pieces are runs of words that are in about as many passages as each other.
    targets = np.linspace(0, by_word.nnz, _PAIR_PIECES + 1)[1:-1]
    cuts = [0, *np.searchsorted(by_word.indptr, targets).tolist(), size]

    def count(piece: int) -> sparse.csr_array:
        first, stop = cuts[piece : piece + 2]
        counts = counting.pair_counts(
            passages_of_words, words_of_passages, weights, people, length, first, stop
        )
        return sparse.csr_array(counts, shape=(stop - first, size)).sorted_indices()

    return sparse.vstack(runtime.parallel(count, range(_PAIR_PIECES)), format="csr")
