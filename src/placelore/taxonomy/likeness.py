"""The kinds that a category resembles, by the runs of letters that it shares with their names.

Runs of letters see through inflections and compounds, and need no spaces between words.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy import sparse

from placelore.taxonomy.hierarchy import GROUPS, all_kinds, names

Encoder = Callable[[list[str]], np.ndarray]

_NEAREST = 20
_AT_ONCE = 256
_LOOSE = 0.85  # What a related term counts for, beside a name.
_OTHER_LANGUAGE = 0.85  # The same for a name that is not in the file's main language.
# A likeness is the product of these powers of the shares that a name and a text have in common.
_NAME_COVERED = 0.7
_TEXT_COVERED = 0.6
_SHARPNESS = 4  # The power of a likeness that is its vote.
_SHARPNESS_OF_MEANING = 20
_FIRST_DENSE = 0x3040  # From here on in Unicode, a character is a syllable or a word.
# The endings of Russian plurals and cases, which leave little of a short word unchanged.
_INFLECTION = re.compile(r"(?<=[а-я]{3})(?:[аяыи]ми|[ое]го|[ыиая]х|[ое]в|[аеиоуыьюя]{1,2})\b")
_HASH = np.uint64(1_000_003)


class Likeness(NamedTuple):
    """The votes for kinds, and how like the likest name is, from 0 to 1."""

    votes: dict[str, float]
    best: float


class _Runs(NamedTuple):
    text: np.ndarray  # The number of the text that each run is in.
    code: np.ndarray


class Index:
    """The names of some languages, of which the first is the main one."""

    def __init__(self, languages: Sequence[str]) -> None:
        kinds = all_kinds()
        meanings: dict[str, list[str]] = {}
        trust = []
        for language in languages:
            # Whether a category is a home is settled before, and never by resemblance.
            listed = [name for name in names(language) if not kinds[name.kind].home]
            for phrase, same in groupby(listed, lambda name: name.phrase):
                own = list(same)
                if phrase not in meanings:
                    meanings[phrase] = [name.kind for name in own]
                    foreign = 1 if language == languages[0] else _OTHER_LANGUAGE
                    trust.append(foreign * (_LOOSE if own[0].loose else 1))
        self._meanings = list(meanings.values())
        self._trust = np.array(trust, np.float32)

        runs = _runs(list(meanings))
        self._codes, rows = np.unique(runs.code, return_inverse=True)
        entries = (np.ones(len(rows), np.float32), (rows, runs.text))
        self._held = sparse.csr_array(entries, (len(self._codes), len(meanings)))
        self._held.data[:] = 1
        self._worth = self._worth_of_runs()
        self._sizes = self._worth @ self._held

    def _worth_of_runs(self) -> np.ndarray:
        """A run tells much if it is rare and its names are of one group, unlike "centre"."""
        kinds = all_kinds()
        groups = np.zeros((len(self._meanings), len(GROUPS)), np.float32)
        for row, meanings in enumerate(self._meanings):
            for kind in meanings:
                groups[row, GROUPS.index(kinds[kind].group)] += 1 / len(meanings)
        counts = self._held @ groups
        totals = counts.sum(axis=1)
        purity = counts.max(axis=1) / (totals + 1)
        return np.sqrt(purity) * np.log1p(len(groups) / totals)

    def compare(self, texts: list[str]) -> list[Likeness]:
        """What each folded text is like."""
        batches = (texts[at : at + _AT_ONCE] for at in range(0, len(texts), _AT_ONCE))
        return [likeness for batch in batches for likeness in self._compare(batch)]

    def _compare(self, texts: list[str]) -> list[Likeness]:
        runs = _runs(texts)
        columns = self._codes.searchsorted(runs.code).clip(max=len(self._codes) - 1)
        known = self._codes[columns] == runs.code
        weights = np.where(known, self._worth[columns], self._worth.mean())
        sizes = np.bincount(runs.text, weights, len(texts))

        # A run that a text repeats counts once.
        pairs = runs.text * len(self._codes) + columns
        once = np.flatnonzero(known)[np.unique(pairs[known], return_index=True)[1]]
        entries = (weights[once], (runs.text[once], columns[once]))
        shared = sparse.csr_array(entries, (len(texts), len(self._codes))) @ self._held

        found = []
        for row, size in enumerate(sizes):
            span = slice(shared.indptr[row], shared.indptr[row + 1])
            listed = shared.indices[span]
            of_name = shared.data[span] / self._sizes[listed]
            of_text = shared.data[span] / size
            scores = of_name**_NAME_COVERED * of_text**_TEXT_COVERED * self._trust[listed]
            found.append(_vote(scores, listed, self._meanings, _SHARPNESS))
        return found


def by_meaning(texts: list[str], encoder: Encoder) -> list[Likeness]:
    """What each text is like, as a sentence model reads it and the kinds' English names."""
    kinds = [kind.name for kind in all_kinds().values() if not kind.home]
    vectors = np.asarray(encoder([text.lower() for text in [*texts, *kinds]]), np.float32)
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    of_kinds = vectors[len(texts) :]
    listed = np.arange(len(kinds))
    meanings = [[kind] for kind in kinds]
    return [
        _vote((of_kinds @ vector).clip(0), listed, meanings, _SHARPNESS_OF_MEANING)
        for vector in vectors[: len(texts)]
    ]


def _vote(
    scores: np.ndarray, listed: np.ndarray, meanings: list[list[str]], sharpness: int
) -> Likeness:
    nearest = np.arange(len(scores))
    if len(scores) > _NEAREST:
        nearest = np.argpartition(-scores, _NEAREST)[:_NEAREST]
    votes: dict[str, float] = defaultdict(float)
    for number, score in zip(listed[nearest].tolist(), scores[nearest].tolist(), strict=True):
        for kind in meanings[number]:
            votes[kind] += score**sharpness / len(meanings[number])
    return Likeness(votes, float(scores.max(initial=0)))


def _runs(texts: list[str]) -> _Runs:
    """The runs of three and four letters, and of one and two in the scripts that are denser."""
    padded = [f" {_INFLECTION.sub('', text)} " for text in texts]
    lengths = np.array([len(text) for text in padded])
    encoded = "".join(padded).encode("utf-32-le", "replace")
    letters = np.frombuffer(encoded, np.uint32).astype(np.uint64)
    text = np.repeat(np.arange(len(texts)), lengths)
    offset = np.arange(len(letters)) - (lengths.cumsum() - lengths)[text]

    found = []
    code = np.zeros(len(letters), np.uint64)
    dense = np.zeros(len(letters), bool)
    for size in range(1, 5):
        added = np.roll(letters, 1 - size)
        code = code * _HASH + added
        dense |= added >= _FIRST_DENSE
        kept = (offset + size <= lengths[text]) & (dense == (size <= 2))
        found.append(_Runs(text[kept], code[kept]))
    return _Runs(*map(np.concatenate, zip(*found, strict=True)))
