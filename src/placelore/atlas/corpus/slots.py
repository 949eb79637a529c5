"""Adding texts to a corpus as counts, under the privacy rule."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import cluster, runtime
from placelore.atlas.corpus import merge, privacy
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.word_counts import Texts
from placelore.kernels import counting
from placelore.linalg import grouping, matrix_of, product, row_numbers, scaled, with_values
from placelore.spatial import grid
from placelore.text.bags import Bags, ones

_PAIR_PIECES = 64


@dataclass(frozen=True)
class Added:
    corpus: Corpus
    points: pd.DataFrame  # The texts' distinct positions.
    outside: int  # Texts in none of the regions, the grid's aside.
    dropped: int
    blurred: int = 0  # Texts that are kept, but for too wide an area to count in their region.
    rare_words: int = 0  # Distinct words that are not kept.


def add_texts(corpus: Corpus, texts: Texts, spread: cluster.Spread = cluster.here) -> Added:
    """The corpus with more texts. They are grouped among themselves, so that what it gains obeys the rule too."""
    table, bags = texts.table, texts.bags
    point, spots = pd.factorize(table["lat"].to_numpy() + 1j * table["lon"].to_numpy())
    points, copies = (
        pd.DataFrame({"lat": spots.real, "lon": spots.imag}),
        table["copies"].to_numpy(),
    )
    holds, fine = runtime.together(
        lambda: merge.inside_regions(points, corpus, ~corpus.on_grid, spread),
        lambda: grid.cells_of(spots.real, spots.imag, privacy.FINEST),
    )
    people, writers, common = _people(corpus, texts, grid.parents(fine, privacy.COARSEST)[point])
    cells = privacy.in_space(
        fine[point], _marks(holds, corpus)[point], table["place"].to_numpy(), people.enough
    )
    outside, kept = copies[(holds.sum(axis=0) == 0)[point]].sum(), np.flatnonzero(cells.group >= 0)
    added = Added(corpus, points, int(outside), int(copies.sum() - copies[kept].sum()))
    if not len(kept):
        return added
    people, text, copies, point = (
        privacy.People(people.numbers[kept]),
        bags.rows[kept],
        copies[kept],
        point[kept],
    )
    writers = privacy.People(writers.numbers[kept])
    uses = np.bincount(text, copies, len(bags.starts) - 1).astype(np.int32)
    corpus = merge.add_words(corpus, bags.labels()[common & (uses @ bags.matrix > 0)])
    codes, (group, groups) = (
        corpus.word_index.get_indexer(bags.words),
        pd.factorize(cells.group[kept]),
    )
    h3 = np.empty(len(groups), np.uint64)
    h3[group] = cells.h3[kept]

    def where() -> tuple[np.ndarray, pd.DataFrame, sparse.csr_array]:
        held = _held(corpus, holds, h3, group, point, copies, cells.mixed[kept], people)
        return _merged_cells(corpus, h3, np.bincount(group, copies), held)

    pairs, span, (cell, new_cells, region_cells), words = runtime.together(
        lambda: _pairs(
            corpus, bags, codes, uses, writers.witnesses(np.arange(len(text)), text, len(uses))
        ),
        lambda: privacy.in_time(
            group, table["hour"].to_numpy()[kept], corpus.calendar, people.enough
        ),
        where,
        lambda: bags.ones(codes, len(corpus.words)),
    )
    old, spans = corpus.slots, int(corpus.calendar.max()) + 2
    keys = np.concatenate([cell[old["cell"]], cell[len(corpus.cells) + group]]) * spans + 1
    slot, keys = pd.factorize(keys + np.concatenate([old["span"], span]), sort=True)
    slots = pd.DataFrame(
        {"cell": (keys // spans).astype(np.int32), "span": (keys % spans - 1).astype(np.int16)}
    )

    def summed(groups: np.ndarray, rows: np.ndarray | slice, count: int) -> sparse.csr_array:
        return product(matrix_of(groups[rows], text[rows], copies[rows], (count, len(uses))), words)

    slot_words = summed(slot[len(old) :], slice(None), len(keys))
    if len(old):
        slot_words += grouping(slot[: len(old)], len(keys)) @ corpus.slot_words
    reviews = summed(table["place"].to_numpy()[kept], cells.reviews[kept], len(corpus.places))
    inside = holds @ np.bincount(point, copies, len(points))
    before = corpus.region_cells @ corpus.cells["texts"].to_numpy()
    lost = inside - (region_cells @ new_cells["texts"].to_numpy() - before)
    by_layer = pd.Series(lost * ~corpus.on_grid).groupby(corpus.regions["layer"]).sum()
    blurred = round(by_layer.to_numpy().max(initial=0))
    rare_words = int(((codes < 0) & (uses @ bags.matrix > 0)).sum())
    corpus = corpus.changed(
        words=corpus.words.assign(texts=corpus.words["texts"] + uses @ words),
        cells=new_cells,
        slots=slots.assign(
            texts=np.bincount(slot, np.concatenate([old["texts"], copies])).astype(np.int64)
        ),
        slot_words=slot_words,
        cell_words=product(grouping(keys // spans, len(new_cells)), slot_words),
        word_pairs=corpus.word_pairs + pairs,
        review_words=corpus.review_words + reviews,
        region_cells=region_cells,
    )
    return Added(corpus, points, added.outside, added.dropped, blurred, rare_words)


class _People(NamedTuple):
    """Who wrote some texts. A text with no word that is kept hides nobody, and counts as nobody's."""

    in_block: privacy.People  # For slots, which no text of another block may bear on.
    anywhere: privacy.People  # For words and their pairs.
    common: np.ndarray  # Which words enough people use.


def _people(corpus: Corpus, texts: Texts, blocks: np.ndarray) -> _People:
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
    kept = common | (corpus.word_index.get_indexer(bags.words) >= 0)
    worded = (matrix @ kept.astype(np.int32) > 0)[bags.rows]

    def counted(people: privacy.People) -> privacy.People:
        return privacy.People(np.where(worded, people.numbers, np.int32(-1)))

    return _People(counted(in_block), counted(anywhere), common)


def _marks(holds: sparse.sparray, corpus: Corpus) -> np.ndarray:
    """For each column of a matrix over the regions, a hash of the regions that it has."""
    holds = sparse.csr_array(holds)
    marks = (pd.util.hash_array(corpus.regions["id"].to_numpy(object)) >> np.uint64(24)).astype(
        np.int64
    )
    return marks @ sparse.csr_array(
        (np.ones(holds.nnz, np.int64), holds.indices, holds.indptr), holds.shape
    )


def _held(
    corpus: Corpus, holds: sparse.csr_array, h3: np.ndarray, group: np.ndarray, point: np.ndarray, copies: np.ndarray,
    mixed: np.ndarray, people: privacy.People,
) -> sparse.csr_array:  # fmt: skip
    """Regions × groups: how many of the group's texts the region holds, where those are of enough people.

    Where they are not, a small group is shared out by area among the regions that hold something anyway.
    """
    exact = holds @ matrix_of(
        point[~mixed], group[~mixed], copies[~mixed], (holds.shape[1], len(h3))
    )
    rows = np.flatnonzero(mixed)
    regions = sparse.csr_array(holds.T)[point[rows]]
    rows, regions = rows[row_numbers(regions)], regions.indices
    counted = people.enough(rows, pd.factorize(regions.astype(np.int64) * len(h3) + group[rows])[0])
    exact += matrix_of(regions[counted], group[rows[counted]], copies[rows[counted]], exact.shape)

    sizes, cells = (
        np.bincount(group[mixed], copies[mixed], len(h3)),
        merge.cell_table(h3[np.unique(group[mixed])]),
    )
    filled = (np.diff(corpus.members.indptr) + np.diff(exact.indptr) > 0) & ~corpus.on_grid
    small = np.unique(group[mixed])[cells["radius_km"] < merge.SPREAD_KM]
    ground = merge.ground_shares(cells[cells["radius_km"] < merge.SPREAD_KM], corpus.geometries)
    ground = scaled(ground, filled) @ matrix_of(
        np.arange(len(small)), small, sizes[small], (len(small), len(h3))
    )
    # A region gets none where it has its exact count, and a layer's regions no more together than the group has.
    ground -= ground * with_values(exact, np.ones_like)
    layers = grouping(pd.factorize(corpus.regions["layer"])[0], corpus.regions["layer"].nunique())
    room = (sizes[small] - (layers @ exact)[:, small].toarray()) / np.maximum(
        (layers @ ground)[:, small].toarray(), 1e-9
    )
    entries = sparse.coo_array(ground)
    entries.data *= np.clip(room, 0, 1)[
        layers.T.tocsr().indices[entries.row], np.searchsorted(small, entries.col)
    ]
    return scaled(sparse.csr_array(exact + entries))


def _merged_cells(
    corpus: Corpus, h3: np.ndarray, texts: np.ndarray, held: sparse.csr_array
) -> tuple[np.ndarray, pd.DataFrame, sparse.csr_array]:
    """Old cells and new groups that have one H3 cell and the same regions are one cell.

    Gives the cell of each, the table of cells, and the regions' shares of them, the grid's aside.
    """
    own = ~corpus.on_grid
    held = sparse.hstack(
        [scaled(corpus.region_cells, own, corpus.cells["texts"].to_numpy()), held], format="csr"
    )
    keys = pd.DataFrame(
        {"h3": np.concatenate([corpus.cells["h3"], h3]), "regions": _marks(held, corpus)}
    )
    cell = keys.groupby(["h3", "regions"]).ngroup().to_numpy()
    index = np.empty(cell.max() + 1, np.uint64)
    index[cell] = keys["h3"]
    sizes = np.bincount(cell, np.concatenate([corpus.cells["texts"], texts])).astype(np.int64)
    shares = scaled(sparse.csr_array(held @ grouping(cell, len(index)).T), columns=1 / sizes)
    return cell, merge.cell_table(index).assign(texts=sizes), shares


def _pairs(
    corpus: Corpus, bags: Bags, codes: np.ndarray, uses: np.ndarray, people: np.ndarray
) -> sparse.csr_array:
    """Words × words, above the diagonal: the passages that hold both, where enough people wrote them."""
    if corpus.fixed_words:  # Pairs serve only to train words.
        return sparse.csr_array(corpus.word_pairs.shape, dtype=np.int32)
    size, (sets, text) = len(corpus.words), bags.numbered(codes, corpus.settings.passage)
    passages, text = ones(sets, size)[uses[text] > 0], text[uses[text] > 0]
    by_word = passages.tocsc()
    arrays = (
        (by_word.indptr, by_word.indices),
        (passages.indptr, passages.indices),
        uses[text],
        people[text],
    )
    cuts = [
        0,
        *np.searchsorted(
            by_word.indptr, np.linspace(0, by_word.nnz, _PAIR_PIECES + 1)[1:-1]
        ).tolist(),
        size,
    ]

    def piece(at: int) -> sparse.csr_array:
        first, stop = cuts[at : at + 2]
        return sparse.csr_array(
            counting.pair_counts(*arrays, corpus.settings.passage, first, stop),
            shape=(stop - first, size),
        ).sorted_indices()

    return sparse.vstack(runtime.parallel(piece, range(_PAIR_PIECES)), format="csr")
