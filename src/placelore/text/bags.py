"""Tokenising many texts at once, into numbered words.

Chunks, spellings and folded words are as ``tokens`` defines them. Arrow reads the chunks that are
one plain word, so Python sees only the distinct chunks that are anything else. Rows of unequal
length are kept end to end, beside an array of ``starts`` that has one more entry than there are
rows.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from placelore.kernels import counting
from placelore.text import TEXT
from placelore.text.contacts import SPACED_CONTACT, scrub
from placelore.text.tokens import DEFAULT, PUNCTUATION, Tokeniser, fold

_NO_LIMIT = 2**40  # More words than any text has.
_ONE_WORD_HASHTAG = "^#([A-Za-z][a-z]*)$"


class _Vocabulary(NamedTuple):
    words: pd.Index  # Folded and sorted.
    word_of_spelling: np.ndarray


@dataclass(frozen=True)
class Bags:
    """Texts as sequences of spellings. Equal texts are kept once.

    Attributes:
        rows: For each text that was given, the number of its distinct text.
        starts: Where each distinct text starts in ``tokens``.
        tokens: The numbers of the spellings of all the distinct texts.
        spellings: The distinct spellings.
    """

    rows: np.ndarray
    starts: np.ndarray
    tokens: np.ndarray
    spellings: pa.Array

    @cached_property
    def _vocabulary(self) -> _Vocabulary:
        folded = pd.array(self.spellings, dtype=TEXT)  # In pandas 2, a Series fails on a full mask.
        needs_folding = ~_as_mask(pc.ascii_is_alnum(self.spellings))
        folded[needs_folding] = [fold(spelling) for spelling in folded[needs_folding].tolist()]
        numbers, words = pd.Series(folded).factorize(sort=True)
        return _Vocabulary(words, numbers.astype(np.int32))

    @property
    def words(self) -> pd.Index:
        """The distinct folded words, sorted."""
        return self._vocabulary.words

    def numbered(
        self, codes: np.ndarray, longest: int = _NO_LIMIT
    ) -> tuple[counting.Ragged, np.ndarray]:
        """Turn each distinct text into a sorted set of codes.

        Args:
            codes: A code for each of ``words``, or -1 to leave it out.
            longest: A text with more codes than this is cut into several sets.

        Returns:
            The sets, and the distinct text that each came from.
        """
        code_of_spelling = codes.astype(np.int32)[self._vocabulary.word_of_spelling]
        texts = (self.starts, self.tokens)
        starts, items, text_of_set = counting.as_sets(texts, code_of_spelling, longest)
        return (starts, items), text_of_set

    def ones(self, codes: np.ndarray, width: int) -> sparse.csr_array:
        """Return the sets of ``numbered`` as a matrix of distinct texts × ``width`` codes."""
        sets, _ = self.numbered(codes)
        return ones(sets, width)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Distinct texts × words, with a one where the text has the word."""
        word_count = len(self.words)
        return self.ones(np.arange(word_count), word_count)

    def labels(self) -> pd.Series:
        """Return the commonest spelling of each word, indexed by the word."""
        table = pd.DataFrame(
            {
                "word": self._vocabulary.word_of_spelling,
                "uses": np.bincount(self.tokens, minlength=len(self.spellings)),
                "label": pd.Series(self.spellings, dtype=TEXT),
            }
        )
        # Sorting text is slow, and only the few words with several spellings need it.
        rivals = table[table["word"].duplicated(keep=False)]
        rivals = rivals.sort_values(["uses", "label"], ascending=[False, True])
        beaten = rivals.index[rivals["word"].duplicated()]
        table = table.drop(beaten).sort_values("word")
        return table["label"].set_axis(self.words)


def ones(sets: counting.Ragged, width: int) -> sparse.csr_array:
    """Return sets of numbers below ``width`` as the rows of a matrix of ones."""
    starts, items = sets
    if len(items) <= np.iinfo(np.int32).max:  # Or SciPy would widen the items to match.
        starts = starts.astype(np.int32)
    values = np.ones(len(items), np.int32)
    return sparse.csr_array((values, items, starts), shape=(len(starts) - 1, width))


def bags(texts: pd.Series, tokeniser: Tokeniser = DEFAULT) -> Bags:
    """Tokenise a batch of texts, with the result that ``tokeniser.tokens`` gives for each."""
    rows, distinct_texts = _factorise(pa.array(texts, pa.large_string()))
    chunked_texts = pc.utf8_split_whitespace(_scrubbed(distinct_texts))
    chunk_numbers, distinct_chunks = _factorise(chunked_texts.flatten())
    readings = _read_chunks(distinct_chunks, tokeniser)

    # Each use of a chunk is replaced by its reading.
    used = readings.reading_of_chunk[chunk_numbers]
    tokens = counting.gather((_starts(readings.sizes), readings.tokens), used)
    first_chunks = chunked_texts.offsets.to_numpy()
    starts = _starts(readings.sizes[used])[first_chunks]
    return Bags(rows, starts, tokens, readings.spellings)


def joined(parts: list[Bags]) -> Bags:
    """Join batches into one.

    The order of its distinct texts depends neither on that of the batches nor on that of their
    rows.
    """
    # Number the spellings afresh, and put all the texts end to end.
    numbers, spellings = _factorise(pa.concat_arrays([part.spellings for part in parts]))
    spelling_ends = np.cumsum([len(part.spellings) for part in parts])
    renumberings = np.split(numbers, spelling_ends[:-1])
    tokens = np.concatenate(
        [renumbering[part.tokens] for renumbering, part in zip(renumberings, parts, strict=True)]
    )
    starts = _starts(np.concatenate([np.diff(part.starts) for part in parts]))

    kept, distinct_of_text = _distinct_texts(starts, tokens, spellings)
    text_ends = np.cumsum([len(part.starts) - 1 for part in parts])
    renumberings = np.split(distinct_of_text, text_ends[:-1])
    rows = np.concatenate(
        [renumbering[part.rows] for renumbering, part in zip(renumberings, parts, strict=True)]
    )
    kept_starts = _starts(np.diff(starts)[kept])
    kept_tokens = counting.gather((starts, tokens), kept)
    return Bags(rows, kept_starts, kept_tokens, spellings)


class _Readings(NamedTuple):
    """What some distinct chunks say. A reading is a sequence of spellings, and may be empty."""

    reading_of_chunk: np.ndarray
    sizes: np.ndarray  # How many tokens each reading has.
    tokens: np.ndarray  # Those of all the readings, as numbers of spellings.
    spellings: pa.Array


def _read_chunks(chunks: pa.Array, tokeniser: Tokeniser) -> _Readings:
    # Arrow does for the plain words what the first lines of ``read_chunk`` do.
    bare = pc.ascii_trim(chunks, PUNCTUATION)
    bare = pc.replace_substring_regex(bare, _ONE_WORD_HASHTAG, r"\1")
    bare = pc.ascii_lower(bare)
    is_plain = _as_mask(pc.ascii_is_alpha(bare))
    lengths = pc.binary_length(bare).to_numpy()
    has_word_length = (lengths > 1) & (lengths <= tokeniser.max_word_length)
    stop_words = pa.array(tokeniser.stop_words, bare.type)
    is_stop_word = _as_mask(pc.is_in(bare, stop_words))
    is_word = is_plain & has_word_length & ~is_stop_word

    others = np.flatnonzero(~is_plain)
    other_readings = [tokeniser.read(chunk) for chunk in chunks.take(others).to_pylist()]
    other_spellings = pa.array(chain.from_iterable(other_readings), bare.type)
    tokens, spellings = _factorise(pa.concat_arrays([bare.filter(is_word), other_spellings]))

    # The readings are the plain words, then the other chunks', and last an empty one, which the
    # plain chunks that are left out share.
    word_sizes = np.ones(is_word.sum(), np.int32)
    other_sizes = np.fromiter(map(len, other_readings), np.int32)
    sizes = np.concatenate([word_sizes, other_sizes, [0]])
    read_chunks = np.concatenate([np.flatnonzero(is_word), others])
    empty_reading = len(read_chunks)
    reading_of_chunk = np.full(len(chunks), empty_reading, np.int32)
    reading_of_chunk[read_chunks] = np.arange(len(read_chunks))

    # Arrow's arrays are read-only, for which Numba would compile its kernel a second time.
    return _Readings(reading_of_chunk, sizes, tokens.copy(), spellings)


def _scrubbed(texts: pa.Array) -> pa.Array:
    """Take out the contact details that run across spaces. The others go with their chunks."""
    is_suspect = pc.match_substring_regex(texts, SPACED_CONTACT)
    scrubbed = [scrub(text) for text in texts.filter(is_suspect).to_pylist()]
    if not scrubbed:
        return texts
    return pc.replace_with_mask(texts, is_suspect, pa.array(scrubbed, texts.type))


def _distinct_texts(
    starts: np.ndarray, tokens: np.ndarray, spellings: pa.Array
) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct texts in the order of their hashes, which depend on their words alone.

    Returns:
        One text for each number, and the number of each text.
    """
    spelling_hashes = pd.util.hash_array(spellings.to_numpy(zero_copy_only=False), categorize=False)
    hashes = counting.hash_rows((starts, tokens), spelling_hashes)
    order = np.argsort(hashes)
    hashes = hashes[order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = hashes[1:] != hashes[:-1]
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.cumsum(is_new) - 1
    return order[is_new].astype(np.int32), numbers


def _factorise(values: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Return the number of each value, and the distinct values in the order that they appear."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    encoded = pc.dictionary_encode(values)
    return encoded.indices.to_numpy(), encoded.dictionary


def _as_mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
