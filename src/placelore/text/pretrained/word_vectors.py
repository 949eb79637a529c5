"""Pretrained word vectors: a GloVe or word2vec file, or a Hugging Face model's token table."""

import gzip
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.linalg import unit
from placelore.text import TEXT
from placelore.text.pretrained.encoders import static_table
from placelore.text.pretrained.files import ModelFiles, refuse_lfs_pointer
from placelore.text.tokens import fold, is_unspaced, read_chunk

Entries = Iterator[tuple[str, np.ndarray]]  # Tokens as their source spells them, with vectors.

MAX_WORDS = 200_000  # Of a file. Such files list the commonest words first.
MAX_WIDTH = 8192

_LONGEST_FIRST_LINE = 2**20  # In bytes.
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_WORD2VEC_HEADER = re.compile(rb"\d+ +(?P<width>\d+)\s*")  # The first number counts the words.
_FLOAT = np.dtype("<f4")
_TOKEN_TABLE = re.compile(r"(word_embeddings|embed_tokens|tok_embeddings|wte|shared)\.weight$")

# WordPiece marks the tokens that continue a word. The others mark those that start one.
_WORD_PIECE_MARK = "#"
_SENTENCE_PIECE_MARK = "▁"
_BYTE_LEVEL_MARK = "Ġ"
_TOKENS_A_STRAY_MARK = 100  # Up to one token in this many may start with a mark by chance.

# Byte-level BPE writes a byte that Latin-1 can print as that character, and the others, in order,
# as the characters from U+0100 on.
_UNPRINTABLE_BYTES = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_BYTE_OF_CHARACTER = dict(enumerate(_UNPRINTABLE_BYTES, start=0x100))


@dataclass(frozen=True)
class WordVectors:
    """Words, and a vector for each.

    Attributes:
        words: The words, folded as ``text/tokens.py`` gives them.
        vectors: Words × dimensions. They are centred, and then scaled to a length of one.
    """

    words: pd.Index
    vectors: np.ndarray

    def of(self, words: pd.Index) -> np.ndarray:
        """Return the vectors of some words, with zeros for those that have none.

        In an unspaced script, an unknown pair of characters gets the sum of their own vectors.
        """
        rows = self.words.get_indexer(words)
        is_unknown = rows < 0
        vectors = self.vectors[rows]
        vectors[is_unknown] *= 0

        unknown = zip(np.flatnonzero(is_unknown), words[is_unknown].tolist(), strict=True)
        pairs = [row for row, word in unknown if len(word) > 1 and is_unspaced(word)]
        if pairs:
            first = self.of(words[pairs].str[0])
            last = self.of(words[pairs].str[-1])
            vectors[pairs] = unit(first + last)
        return vectors


def read_word_vectors(source: Path | ModelFiles) -> WordVectors:
    """Read the word vectors of a file, or of a model."""
    name = source if isinstance(source, Path) else source.source
    try:
        if isinstance(source, Path):
            vector_of_word = _by_word(islice(_from_file(source), MAX_WORDS))
        else:
            vector_of_word = _by_word(_from_model(source))
        vectors = np.array(list(vector_of_word.values()), np.float32)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{name}: cannot read word vectors from it ({error}).") from error

    if len(vectors) < 2 or not vectors.size or not np.isfinite(vectors).all():
        message = f"{name}: this holds no word vectors."
        if isinstance(source, Path):
            message += " Each line is a word, then its numbers, between spaces."
        raise InputError(message)
    words = pd.Index(list(vector_of_word), dtype=TEXT)
    return WordVectors(words, unit(vectors - vectors.mean(axis=0)))


def _by_word(entries: Entries) -> dict[str, np.ndarray]:
    """Key the vectors by folded word. Where several tokens give one word, the first has it."""
    vector_of_word: dict[str, np.ndarray] = {}
    # A long word of an unspaced script lends its vector to its pairs of characters.
    lent: dict[str, np.ndarray] = {}
    for token, vector in entries:
        token = unicodedata.normalize("NFKC", token)
        spellings = read_chunk(token)
        if spellings == (token.lower(),):
            vector_of_word.setdefault(fold(token), vector)
        elif is_unspaced(token):
            for pair in spellings:
                lent.setdefault(fold(pair), vector)
    for pair, vector in lent.items():
        vector_of_word.setdefault(pair, vector)
    return vector_of_word


def _from_file(path: Path) -> Entries:
    """Read a file that may be gzipped. word2vec's starts with a header, and GloVe's does not."""
    refuse_lfs_pointer(path)
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
        first_line = stream.readline(_LONGEST_FIRST_LINE).removeprefix(_BYTE_ORDER_MARK)
        header = _WORD2VEC_HEADER.fullmatch(first_line)
        if header:
            width = int(header["width"])
            lines = enumerate(stream, start=2)
        else:
            width = len(first_line.split()) - 1
            lines = enumerate(chain([first_line], stream), start=1)
        if not 0 < width <= MAX_WIDTH:
            raise ValueError(f"line 1 must give from 1 to {MAX_WIDTH} dimensions")

        if header and ".bin" in path.suffixes:
            yield from _from_binary(stream, width)
        else:
            yield from _from_lines(lines, width)


def _from_lines(numbered_lines: Iterable[tuple[int, bytes]], width: int) -> Entries:
    """Read lines of a token, which may have spaces in it, and then its numbers."""
    for number, line in numbered_lines:
        fields = line.split()
        if not fields:
            continue
        if len(fields) <= width:
            raise ValueError(f"line {number} has {len(fields) - 1} numbers, not {width}")
        token = b" ".join(fields[:-width]).decode(errors="replace")
        yield token, np.array(fields[-width:], np.float32)


def _from_binary(stream: BufferedIOBase, width: int) -> Entries:
    """Read word2vec's own format, in which each entry is a token, a space, and its floats."""
    while token := _read_to_space(stream).strip():
        floats = stream.read(width * _FLOAT.itemsize)
        yield token.decode(errors="replace"), np.frombuffer(floats, _FLOAT, width)


def _read_to_space(stream: BufferedIOBase) -> bytes:
    text = bytearray()
    byte = stream.read(1)
    while byte not in (b" ", b""):
        text += byte
        byte = stream.read(1)
    return bytes(text)


def _from_model(files: ModelFiles) -> Entries:
    """Read the tokens of a model that can stand as words, with their rows of its token table."""
    vocabulary = files.json(files.tokeniser_file)["model"]["vocab"]
    if isinstance(vocabulary, dict):
        row_of_token = vocabulary
    else:  # A Unigram tokeniser lists each token with its score.
        row_of_token = {token: row for row, (token, *_) in enumerate(vocabulary)}
    look_up = _token_table(files)

    initials = [token[0] for token in row_of_token if token[1:2].isalpha()]
    is_byte_level = _is_in_use(_BYTE_LEVEL_MARK, initials)
    marks_starts = is_byte_level or _is_in_use(_SENTENCE_PIECE_MARK, initials)

    word_of_row = {}
    for token, row in row_of_token.items():
        # Either way, the mark of a word's start becomes a space.
        if is_byte_level:
            raw = token.translate(_BYTE_OF_CHARACTER).encode("latin-1", "replace")
            text = raw.decode(errors="replace")
        else:
            text = token.replace(_SENTENCE_PIECE_MARK, " ")
        if not marks_starts or text.startswith(" ") or is_unspaced(text):
            word_of_row[row] = text.strip()
    vectors = look_up(np.array(list(word_of_row), np.int64))
    return zip(word_of_row.values(), vectors, strict=True)


def _is_in_use(mark: str, initials: list[str]) -> bool:
    """Say whether clearly more tokens start with a mark than with WordPiece's."""
    strays = len(initials) // _TOKENS_A_STRAY_MARK
    return initials.count(mark) > initials.count(_WORD_PIECE_MARK) + strays


def _token_table(files: ModelFiles) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function from a model's token ids to their vectors."""
    look_up = static_table(files)
    if look_up is not None:
        return look_up
    for name, tensor in files.tensors.items():
        if _TOKEN_TABLE.search(name):
            return tensor.__getitem__
    raise ValueError("the model has no token table")
