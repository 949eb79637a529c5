"""Many texts at once, as numbered words. Python sees only the distinct runs of characters that are no plain word."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from placelore.kernels import counting
from placelore.text import TEXT
from placelore.text.tokens import DEFAULT, PUNCTUATION, SPACED_CONTACT, Tokeniser, fold, scrub

_WHOLE = 2**40
_ONE_WORD_TAG = "^#([A-Za-z][a-z]*)$"


@dataclass(frozen=True)
class Bags:
    """Texts as sequences of spellings. Equal texts are kept once."""

    rows: np.ndarray  # For each text given, its distinct text.
    starts: np.ndarray  # Of each distinct text in the tokens.
    tokens: np.ndarray
    spellings: pa.Array  # In lower case.

    @cached_property
    def _folded(self) -> tuple[np.ndarray, pd.Index]:
        words = pd.Series(self.spellings, dtype=TEXT)
        odd = ~pc.ascii_is_alnum(self.spellings).to_numpy(zero_copy_only=False)
        words[odd] = [fold(word) for word in words[odd].tolist()]
        codes, distinct = words.factorize(sort=True)
        return codes.astype(np.int32), distinct

    @property
    def words(self) -> pd.Index:
        """Folded, and sorted."""
        return self._folded[1]

    def numbered(
        self, codes: np.ndarray, longest: int = _WHOLE
    ) -> tuple[counting.Ragged, np.ndarray]:
        """The distinct texts as sorted sets of a code for each word (−1: leave it out), and the text of each set.

        A text of more than ``longest`` words is cut into several sets.
        """
        starts, items, texts = counting.as_sets(
            (self.starts, self.tokens), codes.astype(np.int32)[self._folded[0]], longest
        )
        return (starts, items), texts

    def ones(self, codes: np.ndarray, width: int) -> sparse.csr_array:
        """The same as a matrix of distinct texts × codes."""
        return ones(self.numbered(codes)[0], width)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Distinct texts × words."""
        return self.ones(np.arange(len(self.words)), len(self.words))

    def labels(self) -> pd.Series:
        """The usual spelling of each word."""
        uses = np.bincount(self.tokens, minlength=len(self.spellings))
        table = pd.DataFrame(
            {"word": self._folded[0], "uses": -uses, "label": pd.Series(self.spellings, dtype=TEXT)}
        )
        rivals = table[table["word"].duplicated(keep=False)].sort_values(["uses", "label"])
        table = table.drop(rivals.index[rivals["word"].duplicated()]).sort_values("word")
        return table["label"].set_axis(self.words)


def ones(sets: counting.Ragged, width: int) -> sparse.csr_array:
    """Sets as the rows of a matrix."""
    starts = sets[0].astype(np.int32) if len(sets[1]) < 2**31 else sets[0]
    return sparse.csr_array(
        (np.ones(len(sets[1]), np.int32), sets[1], starts), shape=(len(starts) - 1, width)
    )


def _encode(values: pa.Array) -> tuple[np.ndarray, pa.Array]:
    encoded = pc.dictionary_encode(
        values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    )
    return encoded.indices.to_numpy(), encoded.dictionary


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def bags(texts: pd.Series, tokeniser: Tokeniser = DEFAULT) -> Bags:
    """Tokenise a batch, as ``tokeniser.tokens`` would each text."""
    rows, distinct = _encode(pa.array(texts, pa.large_string()))
    suspect = pc.match_substring_regex(distinct, SPACED_CONTACT)
    scrubbed = pa.array(
        [scrub(text) for text in distinct.filter(suspect).to_pylist()], distinct.type
    )
    split = pc.utf8_split_whitespace(
        pc.replace_with_mask(distinct, suspect, scrubbed) if len(scrubbed) else distinct
    )
    chunk_codes, chunks = _encode(split.flatten())

    bare = pc.ascii_lower(
        pc.replace_substring_regex(pc.ascii_trim(chunks, PUNCTUATION), _ONE_WORD_TAG, r"\1")
    )
    plain = pc.ascii_is_alpha(bare).to_numpy(zero_copy_only=False)
    length, stop_words = (
        pc.binary_length(bare).to_numpy(),
        pa.array(tokeniser.stop_words, bare.type),
    )
    word = plain & (length > 1) & (length <= tokeniser.max_word_length)
    word &= ~pc.is_in(bare, stop_words).to_numpy(zero_copy_only=False)
    odd = np.flatnonzero(~plain)
    read = [tokeniser.read(chunk) for chunk in chunks.take(odd).to_pylist()]
    codes, spellings = _encode(
        pa.concat_arrays([bare.filter(word), pa.array(chain.from_iterable(read), bare.type)])
    )

    # The chunks, numbered as ``codes`` has them: plain words, the odd ones, and last all those that give nothing.
    sizes = np.concatenate(
        [np.ones(word.sum(), np.int32), np.fromiter(map(len, read), np.int32), [0]]
    )
    number = np.full(len(chunks), len(sizes) - 1, np.int32)
    number[np.concatenate([np.flatnonzero(word), odd])] = np.arange(len(sizes) - 1)
    chosen = number[chunk_codes]
    tokens = counting.gather((_starts(sizes), codes.copy()), chosen)
    return Bags(rows, _starts(sizes[chosen])[split.offsets.to_numpy()], tokens, spellings)


def joined(parts: list[Bags]) -> Bags:
    """Batches as one. Its distinct texts are in an order that does not depend on that of the batches or their rows."""
    codes, spellings = _encode(pa.concat_arrays([part.spellings for part in parts]))
    own = np.split(codes, np.cumsum([len(part.spellings) for part in parts])[:-1])
    tokens = np.concatenate(
        [numbers[part.tokens] for numbers, part in zip(own, parts, strict=True)]
    )
    starts = _starts(np.concatenate([np.diff(part.starts) for part in parts]))
    before = _starts(np.array([len(part.starts) - 1 for part in parts]))
    hashes = pd.util.hash_array(spellings.to_numpy(zero_copy_only=False), categorize=False)
    prints = counting.hash_rows((starts, tokens), hashes)
    order = np.argsort(prints)
    first = np.diff(prints[order], prepend=~prints[order[:1]]) != 0
    text, kept = np.empty(len(order), np.int32), order[first].astype(np.int32)
    text[order] = np.cumsum(first) - 1
    rows = np.concatenate(
        [text[at:][part.rows] for at, part in zip(before.tolist(), parts, strict=False)]
    )
    return Bags(
        rows, _starts(np.diff(starts)[kept]), counting.gather((starts, tokens), kept), spellings
    )
