"""Adding regions, places and counted texts to a corpus."""

import h3
import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from placelore import cluster
from placelore.atlas.corpus.corpus import Corpus, Shapes
from placelore.atlas.corpus.word_counts import FINE, MIN_TEXTS, WordCounts, moved
from placelore.linalg import grouping, matrix_of, row_numbers, scaled
from placelore.spatial import adjacency, grid, shapes
from placelore.spatial.join import points_in
from placelore.spatial.sphere import EARTH_RADIUS_KM
from placelore.text.bags import bags
from placelore.text.tokens import fold, scrub

_BY_REGION = 8  # Down to this resolution, sparse cells merge only with cells that lie in the same regions.
_COARSEST = 5
_JOIN_BATCH = 500_000


def add_regions(corpus: Corpus, regions: pd.DataFrame) -> Corpus:
    """The corpus with more regions. One with a known id replaces the old one."""
    polygons = regions["geometry"].to_numpy()
    kept = np.flatnonzero(~corpus.regions["id"].isin(regions["id"]))
    lat, lon = shapes.centres(polygons)
    table = regions[["id", "layer", "name"]].assign(lat=lat, lon=lon, area_km2=shapes.area_km2(polygons))
    wkb = pd.DataFrame({"wkb": shapely.to_wkb(polygons, output_dimension=2, byte_order=1)})
    outlines = Shapes(pd.concat([corpus.shapes.table.iloc[kept], wkb], ignore_index=True))
    vars(outlines)["geometries"] = np.concatenate([corpus.geometries[kept], polygons])  # No need to parse them again.
    across = adjacency.between(polygons, corpus.geometries[kept]) if len(kept) else sparse.csr_array((len(regions), 0))
    blocks = [[corpus.neighbours[kept][:, kept], across.T], [across, adjacency.neighbours(polygons)]]
    return corpus.changed(
        regions=pd.concat([corpus.regions.iloc[kept], table], ignore_index=True),
        shapes=outlines,
        neighbours=sparse.block_array(blocks, format="csr", dtype=np.int8),
        region_places=_stack(corpus.region_places[kept], inside(corpus.places, polygons, regions["layer"])),
        region_cells=_stack(corpus.region_cells[kept], _cell_shares(corpus, table, polygons)),
    )


def ground_shares(cells: pd.DataFrame, geometries: np.ndarray) -> sparse.csr_array:
    """Polygons × cells, for polygons that came after the texts: the share of the cell's ground in each."""
    # Seven points spread over a disc stand for a cell. One is enough for the finest.
    wide = np.flatnonzero(cells["radius_km"].to_numpy() > 0.02)
    owner = np.concatenate([np.arange(len(cells)), np.repeat(wide, 6)])
    offset = np.concatenate([np.zeros(len(cells)), np.tile(np.exp(2j * np.pi * np.arange(6) / 6), len(wide))])
    offset *= np.degrees(0.65 * cells["radius_km"].to_numpy()[owner] / EARTH_RADIUS_KM)
    lat = np.clip(cells["lat"].to_numpy()[owner] + offset.real, -90, 90)
    lon = (cells["lon"].to_numpy()[owner] + offset.imag / np.maximum(np.cos(np.radians(lat)), 1e-6) + 180) % 360 - 180
    held = grouping(owner, len(cells)) @ points_in(lat, lon, geometries, np.arange(len(geometries)))
    return scaled(sparse.csr_array(held), 1 / np.bincount(owner, minlength=len(cells))).T.tocsr()


def _cell_shares(corpus: Corpus, table: pd.DataFrame, polygons: np.ndarray) -> sparse.csr_array:
    """Estimated from the cells' ground; but a polygon that the corpus has already keeps its exact count."""
    old, new = (pd.MultiIndex.from_frame(one[["lat", "lon", "area_km2"]].round(6)) for one in (corpus.regions, table))
    distinct = np.flatnonzero(~old.duplicated())
    same = np.append(distinct, -1)[old[distinct].get_indexer(new)]
    known = np.flatnonzero(same >= 0)
    exact = matrix_of(known, same[known], np.ones(len(known), np.float32), (len(new), len(old)))
    return scaled(ground_shares(corpus.cells, polygons), same < 0) + exact @ corpus.region_cells


def _stack(*matrices: sparse.sparray) -> sparse.csr_array:
    return sparse.csr_array(sparse.vstack(matrices, format="csr", dtype=np.float32))


def inside(
    points: pd.DataFrame, geometries: np.ndarray, layers: pd.Series, spread: cluster.Spread = cluster.here
) -> sparse.csr_array:
    """Regions × points."""
    if not len(points) or not len(geometries):
        return sparse.csr_array((len(geometries), len(points)), dtype=np.float32)
    batches = (points.iloc[at : at + _JOIN_BATCH] for at in range(0, len(points), _JOIN_BATCH))
    return _stack(*spread(_join, batches, (geometries, layers.to_numpy()))).T.tocsr()


def _join(regions: tuple[np.ndarray, np.ndarray], points: pd.DataFrame) -> sparse.csr_array:
    return points_in(points["lat"].to_numpy(), points["lon"].to_numpy(), *regions)


def _add_words(corpus: Corpus, words: pd.Index, spellings: pd.Series) -> Corpus:
    """The corpus with a larger vocabulary, which stays sorted."""
    new = words.difference(corpus.word_index)
    if not len(new):
        return corpus
    usual = pd.DataFrame({"label": spellings.index, "uses": spellings.to_numpy()})
    usual["word"] = pd.Series([fold(label) for label in usual["label"].tolist()], dtype="str")
    usual = (
        usual[usual["word"].isin(new)].sort_values(["uses", "label"], ascending=[False, True]).drop_duplicates("word")
    )
    table = pd.concat([corpus.words, usual[["word", "label"]].assign(texts=0)]).sort_values("word", ignore_index=True)
    to, size = pd.Index(table["word"]).get_indexer(corpus.word_index), len(table)
    parts = {
        name: moved(matrix, None, to, (matrix.shape[0], size))
        for name in ("category_words", "name_words", "review_words", "slot_words", "cell_words")
        for matrix in [getattr(corpus, name)]
    }
    return corpus.changed(**parts, words=table, word_pairs=moved(corpus.word_pairs, to, to, (size, size)))


def _in_vocabulary(matrix: sparse.csr_array, words: pd.Index, corpus: Corpus) -> sparse.csr_array:
    """The matrix with the corpus's words as its columns."""
    to = corpus.word_index.get_indexer(words)
    known = matrix[:, np.flatnonzero(to >= 0)]
    return moved(known, None, to[to >= 0], (matrix.shape[0], len(corpus.words)))


def merged_places(old: pd.DataFrame, new: pd.DataFrame | None) -> pd.DataFrame:
    """Both tables as one, sorted by id. A new place with a known id replaces the old one."""
    if new is None:
        return old
    new = new[list(old.columns)].copy()
    for column in ("name", "category", "description"):
        codes, values = pd.factorize(new[column])
        new[column] = pd.Index([scrub(value) for value in values.tolist()], dtype="str")[codes]
    return pd.concat([old, new]).drop_duplicates("place_id", keep="last").sort_values("place_id", ignore_index=True)


def set_places(corpus: Corpus, places: pd.DataFrame) -> Corpus:
    """The corpus with the places of :func:`merged_places`."""
    read = bags(pd.concat([places["category"], places["name"] + " " + places["description"]]), corpus.tokeniser)
    corpus = _add_words(corpus, read.words, read.spellings)
    words = _in_vocabulary(read.matrix, read.words, corpus)[read.rows]
    to = pd.Index(places["place_id"]).get_indexer(corpus.places["place_id"])
    return corpus.changed(
        places=places,
        category_words=words[: len(places)],
        name_words=words[len(places) :],
        review_words=moved(corpus.review_words, to, np.arange(len(corpus.words)), (len(places), len(corpus.words))),
        region_places=inside(places, corpus.geometries, corpus.regions["layer"]),
    )


def add_texts(corpus: Corpus, counted: WordCounts, spread: cluster.Spread = cluster.here) -> tuple[Corpus, int]:
    """The corpus with more texts, and how many of those lie in no region. Words that few texts hold are left out."""
    points = counted.points.sort_values(["cell", "lat", "lon"])
    holds = inside(points, corpus.geometries, corpus.regions["layer"], spread)
    corpus = _add_words(corpus, counted.words[counted.common], counted.spellings)
    cell_of_point, fine = pd.factorize(points["cell"].to_numpy())
    texts = points["texts"].to_numpy()
    held = holds @ scaled(grouping(cell_of_point, len(fine)), columns=texts).T

    old, slots = corpus.cells, corpus.slots
    sizes = np.concatenate([old["texts"], np.bincount(cell_of_point, texts, len(fine))])
    held = sparse.hstack([scaled(corpus.region_cells, columns=old["texts"].to_numpy()), held], format="csc")
    group, cells = _merge_sparse_cells(np.concatenate([old["h3"], fine]), sizes, held, corpus.regions["id"])
    cell_of_slot = group[np.concatenate([slots["cell"], len(old) + np.searchsorted(fine, counted.cells)])]
    slot, keys = pd.factorize(cell_of_slot * 256 + np.concatenate([slots["hour"], counted.hours]) + 1, sort=True)
    slot_texts = np.bincount(slot, np.concatenate([slots["texts"], counted.slot_texts]), len(keys)).astype(np.int64)

    fresh = _in_vocabulary(counted.counts, counted.words, corpus)
    counts = grouping(slot, len(keys)) @ sparse.vstack([corpus.slot_words, fresh], format="csr")
    pairs = _in_vocabulary(
        _in_vocabulary(counted.pairs, counted.words, corpus).T.tocsr(), counted.words, corpus
    ).T.tocsr()
    pairs = corpus.word_pairs + pairs
    pairs.data[pairs.data < MIN_TEXTS] = 0
    pairs.eliminate_zeros()
    parts = {
        "words": corpus.words.assign(texts=corpus.words["texts"] + fresh.sum(axis=0)),
        "cells": cells,
        "slots": pd.DataFrame(
            {"cell": (keys // 256).astype(np.int32), "hour": (keys % 256 - 1).astype(np.int16), "texts": slot_texts}
        ),
        "slot_words": counts,
        "cell_words": grouping(keys // 256, len(cells)) @ counts,
        "word_pairs": pairs,
        "review_words": corpus.review_words + _in_vocabulary(counted.reviews, counted.words, corpus),
        "region_cells": scaled(
            sparse.csr_array(held @ grouping(group, len(cells)).T), columns=1 / cells["texts"].to_numpy()
        ),
    }
    return corpus.changed(**parts), int(texts[holds.sum(axis=0) == 0].sum())


def _merge_sparse_cells(
    index: np.ndarray, texts: np.ndarray, held: sparse.csc_array, region_ids: pd.Series
) -> tuple[np.ndarray, pd.DataFrame]:
    """Each cell's group, and the table of groups. A group with few texts moves up to its parent cell, and again."""
    index, by_cell = index.copy(), sparse.csr_array(held.T)
    marks = (pd.util.hash_array(region_ids.to_numpy(object)) >> np.uint64(24)).astype(np.int64)
    regions = matrix_of(row_numbers(by_cell), by_cell.indices, np.ones(by_cell.nnz, np.int64), by_cell.shape) @ marks
    for resolution in range(FINE - 1, _COARSEST - 2, -1):
        group = pd.DataFrame({"h3": index, "regions": regions}).groupby(["h3", "regions"]).ngroup().to_numpy()
        few = np.bincount(group, texts)[group] < MIN_TEXTS
        if resolution < _COARSEST or not few.any():
            break
        index[few] = grid.parents(index[few], resolution)
        regions[few] *= resolution >= _BY_REGION
    cells = np.zeros(group.max(initial=-1) + 1, np.uint64)
    cells[group] = index
    lat, lon = grid.cell_centres(cells)
    radius = np.array([h3.average_hexagon_edge_length(level, "km") for level in range(16)])[
        (cells >> np.uint64(52)) & np.uint64(15)
    ]
    sizes = np.bincount(group, texts, len(cells)).astype(np.int64)
    return group, pd.DataFrame({"h3": cells, "lat": lat, "lon": lon, "radius_km": radius, "texts": sizes})
