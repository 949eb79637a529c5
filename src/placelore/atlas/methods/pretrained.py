"""Pretrained word vectors: a GloVe or word2vec file, or a Hugging Face model's token table."""

import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.atlas.corpus.corpus import Corpus
from placelore.errors import InputError
from placelore.linalg import unit
from placelore.text.tokens import fold, read_chunk

MAX_WORDS = 200_000  # Such files list the commonest words first.
MAX_WIDTH = 8192
_OUTSIDE_WORDS, _CITY_WORDS, _SYNONYMS = 50_000, 15_000, 3
_CLOSE = 0.3


@dataclass(frozen=True)
class Table:
    words: pd.Index
    vectors: np.ndarray  # Centred, of length one.


def read(source: str) -> Table:
    """From a file, a model's folder, or a model's name on the Hugging Face hub."""
    path = Path(source).expanduser()
    if not path.exists() and (
        path.suffix in (".txt", ".vec", ".bin", ".gz") or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", source)
    ):
        raise InputError(f"{source}: no such file, and not a Hugging Face model name such as OWNER/MODEL.")
    found: dict[str, np.ndarray] = {}
    try:
        for token, vector in islice(_from_file(path) if path.is_file() else _from_model(source), MAX_WORDS):
            if read_chunk(token)[1] == (token.lower(),):
                found.setdefault(fold(token), vector)
        vectors = np.array(list(found.values()), np.float32)
    except (OSError, EOFError, ValueError, KeyError) as error:
        raise InputError(f"{source}: cannot read word vectors from it ({error}).") from error
    if len(found) < 2 or not vectors.shape[1] or not np.isfinite(vectors).all():
        raise InputError(
            f"{source}: this holds no word vectors. Each line is a word, then its numbers, between spaces."
        )
    return Table(pd.Index(list(found), dtype="str"), unit(vectors - vectors.mean(axis=0)))


def _from_file(path: Path) -> Iterator[tuple[str, np.ndarray]]:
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
                yield b" ".join(fields[:-width]).decode(errors="replace"), np.array(fields[-width:], np.float32)


def _binary(stream: IO[bytes], width: int) -> Iterator[tuple[str, np.ndarray]]:
    """word2vec's own format: a word, a space, and its little-endian floats."""
    while word := b"".join(iter(lambda: stream.read(1).strip(b" "), b"")).strip():
        yield word.decode(errors="replace"), np.frombuffer(stream.read(4 * width), "<f4", width)


def _from_model(name: str) -> Iterator[tuple[str, np.ndarray]]:
    def file(member: str) -> str:
        if Path(name).is_dir():
            return str(Path(name) / member)
        try:
            return runtime.optional("huggingface_hub", "hub").hf_hub_download(name, member)
        except (OSError, ValueError, runtime.optional("huggingface_hub.errors", "hub").EntryNotFoundError) as error:
            raise InputError(
                f"{name}: cannot download {member} ({str(error).splitlines()[0]}). Check the name."
            ) from error

    vocabulary = json.loads(Path(file("tokenizer.json")).read_text("utf-8"))["model"]["vocab"]
    rows = vocabulary if isinstance(vocabulary, dict) else {entry[0]: row for row, entry in enumerate(vocabulary)}
    with runtime.optional("safetensors", "hub").safe_open(file("model.safetensors"), framework="numpy") as weights:
        names = [key for key in weights.keys() if re.search(r"(word_embeddings|embed_tokens|wte|shared)\.weight$", key)]  # noqa: SIM118
        if not names:
            raise ValueError("the model has no token table")
        table = weights.get_tensor(names[0])
    # WordPiece marks the pieces that continue a word; the other schemes mark those that start one.
    marked = not any(token.startswith("##") and token[2:].isalpha() for token in rows)
    for token, row in rows.items():
        if not marked or token[:1] in "▁Ġ":
            yield token[marked:], table[row]


def start(table: Table, corpus: Corpus, dim: int) -> np.ndarray:
    """The city's words × dim: the main axes of their pretrained vectors, and zeros for the words that have none."""
    rows, vectors = table.words.get_indexer(corpus.word_index), np.zeros((len(corpus.words), dim), np.float32)
    known = table.vectors[rows[rows >= 0]]
    axes = np.linalg.eigh(known.T @ known)[1][:, ::-1][:, :dim]
    vectors[rows >= 0, : axes.shape[1]] = unit(known @ axes)
    runtime.say(f"{len(known):,} of {len(rows):,} words start from pretrained vectors.")
    return vectors


def synonyms(table: Table, corpus: Corpus) -> pd.DataFrame:
    """For words that the city never uses, the closest that it does: word, near, likeness."""
    common = corpus.word_index[np.argsort(-corpus.presence, kind="stable")]
    own = common[common.isin(table.words)][:_CITY_WORDS]
    targets = table.vectors[table.words.get_indexer(own)]
    outside = np.flatnonzero(~table.words.isin(corpus.word_index))[: _OUTSIDE_WORDS if len(own) else 0]
    count = min(_SYNONYMS, len(own))

    def closest(at: int) -> pd.DataFrame:
        rows = outside[at : at + 1000]
        likeness = table.vectors[rows] @ targets.T
        best = np.argpartition(-likeness, count - 1, axis=1)[:, :count] if len(rows) else np.zeros((0, count), int)
        values = np.take_along_axis(likeness, best, axis=1).ravel()
        return pd.DataFrame(
            {"word": table.words[np.repeat(rows, count)], "near": own[best.ravel()], "likeness": values}
        )

    found = pd.concat(runtime.parallel(closest, range(0, max(len(outside), 1), 1000)), ignore_index=True)
    return found[found["likeness"] >= _CLOSE].reset_index(drop=True)
