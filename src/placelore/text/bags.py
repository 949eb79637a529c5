"""Many texts at once, as a matrix of which text holds which word."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from placelore.text.tokens import DEFAULT, Tokeniser, fold


@dataclass(frozen=True)
class Bags:
    """The distinct texts of a batch."""

    rows: np.ndarray  # For each text given, its distinct text.
    words: pd.Index  # Folded, sorted.
    matrix: sparse.csr_array  # Distinct texts × words, ones.
    passages: sparse.csr_array  # Passages × words, ones. Texts are cut up, since pairs of words are quadratic.
    passage_text: np.ndarray
    prints: np.ndarray  # A hash of what each distinct text says, whatever its case, punctuation and links.
    spellings: pd.Series  # How often each spelling occurs, indexed by spelling.


def _encode(values: pa.Array) -> tuple[np.ndarray, pa.Array]:
    encoded = pc.dictionary_encode(values)
    return encoded.indices.to_numpy(), encoded.dictionary


def _ones(columns: np.ndarray, starts: np.ndarray, width: int) -> sparse.csr_array:
    index = np.int32 if len(columns) < 2**31 else np.int64
    matrix = sparse.csr_array(
        (np.ones(len(columns), np.int32), columns.astype(index), starts.astype(index)), shape=(len(starts) - 1, width)
    )
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def bags(texts: pd.Series, tokeniser: Tokeniser = DEFAULT, passage: int = 40) -> Bags:
    """Tokenise a batch. Python sees each distinct run of characters once; the rest is array work."""
    column = pa.array(texts, pa.large_string())
    rows, distinct = _encode(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column)
    split = pc.utf8_split_whitespace(distinct)
    chunk_starts = split.offsets.to_numpy()
    chunk_codes, chunks = _encode(split.flatten())
    read = [tokeniser.read(chunk) for chunk in chunks.to_pylist()]

    spelling_codes, spellings = _encode(pa.array(list(chain.from_iterable(words for _, words in read)), pa.string()))
    spelt = spellings.to_pylist()
    word_codes, words = pd.factorize(pd.Index([fold(word) for word in spelt], dtype="str"), sort=True)

    lengths = np.array([len(words) for _, words in read], np.int64)
    sizes = lengths[chunk_codes]
    ends = np.concatenate([[0], np.cumsum(sizes)])
    first = (np.cumsum(lengths) - lengths)[chunk_codes]
    stream = spelling_codes[np.arange(ends[-1]) + np.repeat(first - ends[:-1], sizes)]
    starts = ends[chunk_starts]

    pieces = -(-np.diff(starts) // passage)
    owner = np.repeat(np.arange(len(pieces)), pieces)
    cuts = starts[owner] + passage * (np.arange(len(owner)) - (np.cumsum(pieces) - pieces)[owner])

    said = np.array([said for said, _ in read], object)
    hashes = np.concatenate(
        [np.zeros(1, np.uint64), (pd.util.hash_array(said, categorize=False) * (said != ""))[chunk_codes]]
    )
    copies = np.repeat(np.bincount(rows, minlength=len(distinct)), np.diff(starts))
    return Bags(
        rows=rows,
        words=words,
        matrix=_ones(word_codes[stream], starts, len(words)),
        passages=_ones(word_codes[stream], np.append(cuts, len(stream)), len(words)),
        passage_text=owner,
        prints=np.diff(np.cumsum(hashes)[chunk_starts]),
        spellings=pd.Series(np.bincount(stream, copies, len(spelt)), pd.Index(spelt, dtype="str")),
    )
