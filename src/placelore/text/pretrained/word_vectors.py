"""Pretrained word vectors: a GloVe or word2vec file, or a Hugging Face model's token table."""

import gzip
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.linalg import unit
from placelore.text import TEXT
from placelore.text.pretrained.encoders import static_table
from placelore.text.pretrained.files import ModelFiles, no_pointer
from placelore.text.tokens import fold, is_unspaced, read_chunk

MAX_WORDS = 200_000  # Of a file. Such files list the commonest words first.
MAX_WIDTH = 8192
_TOKEN_TABLE = re.compile(r"(word_embeddings|embed_tokens|tok_embeddings|wte|shared)\.weight$")

# Byte-level BPE writes a byte that Latin-1 can print as that character, and the others, in order, from U+0100 on.
_UNPRINTABLE = [*range(33), *range(127, 161), 173]
_BYTES = {256 + number: byte for number, byte in enumerate(_UNPRINTABLE)}


@dataclass(frozen=True)
class WordVectors:
    words: pd.Index  # As text/tokens.py gives them.
    vectors: np.ndarray  # Centred, of length one.

    def of(self, words: pd.Index) -> np.ndarray:
        """The vectors of some words, or zeros. In an unspaced script, a pair of characters falls back on their sum."""
        rows = self.words.get_indexer(words)
        vectors = self.vectors[rows] * (rows >= 0)[:, None]
        pairs = [
            row
            for row, word in enumerate(words.tolist())
            if rows[row] < 0 and is_unspaced(word) and word[1:]
        ]
        if pairs:
            vectors[pairs] = unit(self.of(words[pairs].str[0]) + self.of(words[pairs].str[-1]))
        return vectors


def read_word_vectors(source: Path | ModelFiles) -> WordVectors:
    """From a file, or from a model."""
    name = source if isinstance(source, Path) else source.source
    whole: dict[str, np.ndarray] = {}
    pieces: dict[
        str, np.ndarray
    ] = {}  # The pairs of characters of a longer word in an unspaced script.
    try:
        for token, vector in (
            islice(_from_file(source), MAX_WORDS)
            if isinstance(source, Path)
            else _from_model(source)
        ):
            token = unicodedata.normalize("NFKC", token)
            words = read_chunk(token)
            if words == (token.lower(),):
                whole.setdefault(fold(token), vector)
            elif is_unspaced(token):
                pieces |= {fold(word): vector for word in words if fold(word) not in pieces}
        found = whole | {word: vector for word, vector in pieces.items() if word not in whole}
        vectors = np.array(list(found.values()), np.float32)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{name}: cannot read word vectors from it ({error}).") from error
    if len(found) < 2 or not vectors.shape[1] or not np.isfinite(vectors).all():
        form = (
            " Each line is a word, then its numbers, between spaces."
            if isinstance(source, Path)
            else ""
        )
        raise InputError(f"{name}: this holds no word vectors.{form}")
    return WordVectors(pd.Index(list(found), dtype=TEXT), unit(vectors - vectors.mean(axis=0)))


def _from_file(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    no_pointer(path)
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
        first = stream.readline(2**20).removeprefix(b"\xef\xbb\xbf")
        header = re.fullmatch(rb"\d+ +(\d+)\s*", first)
        width = int(header[1]) if header else len(first.split()) - 1
        if not 0 < width <= MAX_WIDTH:
            raise ValueError(f"line 1 must give from 1 to {MAX_WIDTH} dimensions")
        if header and ".bin" in path.suffixes:
            yield from _binary(stream, width)  # type: ignore[arg-type]
            return
        for number, line in enumerate(chain([b"" if header else first], stream), 1):
            if fields := line.split():
                if len(fields) <= width:
                    raise ValueError(f"line {number} has {len(fields) - 1} numbers, not {width}")
                yield (
                    b" ".join(fields[:-width]).decode(errors="replace"),
                    np.array(fields[-width:], np.float32),
                )


def _binary(stream: IO[bytes], width: int) -> Iterator[tuple[str, np.ndarray]]:
    """word2vec's own format: a word, a space, and its little-endian floats."""
    while word := b"".join(iter(lambda: stream.read(1).strip(b" "), b"")).strip():
        yield word.decode(errors="replace"), np.frombuffer(stream.read(4 * width), "<f4", width)


def _from_model(files: ModelFiles) -> Iterator[tuple[str, np.ndarray]]:
    vocabulary = files.json(files.tokeniser)["model"]["vocab"]
    rows = (
        vocabulary
        if isinstance(vocabulary, dict)
        else {entry[0]: row for row, entry in enumerate(vocabulary)}
    )
    tables = [
        tensor.__getitem__ for name, tensor in files.tensors.items() if _TOKEN_TABLE.search(name)
    ]
    if not (table := static_table(files) or next(iter(tables), None)):
        raise ValueError("the model has no token table")
    # WordPiece marks the pieces that continue a word; the other schemes mark, as a space, those that start one.
    starts = [token[0] for token in rows if token[1:2].isalpha()]
    byte_level, marked = (
        starts.count(marks) > starts.count("#") + len(starts) // 100 for marks in "Ġ▁"
    )
    words = {}
    for token, row in rows.items():
        text = token.replace("▁", " ")
        if byte_level:
            text = token.translate(_BYTES).encode("latin-1", "replace").decode(errors="replace")
        if not (byte_level or marked) or text[:1] == " " or is_unspaced(text):
            words[row] = text.strip()
    return zip(words.values(), table(np.array(list(words), np.int64)), strict=True)
