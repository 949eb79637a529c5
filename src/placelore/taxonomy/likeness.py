"""The kinds that a text resembles, by its letters or by its meaning.

A *run* is a few letters in a row. Comparing runs sees through inflections and compounds, and needs
no spaces between words. The names that are most like a text each *vote* for their kinds.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from placelore.linalg import spread_out
from placelore.taxonomy.hierarchy import GROUPS, all_kinds, names

# It turns texts into an array with one row for each.
SentenceModel: TypeAlias = Callable[[list[str]], np.ndarray]

_VOTING_NAMES = 20  # So many of the likest names vote.
_BATCH_TEXTS = 256  # So many texts are compared at once, which bounds the memory.
_LOOSE_WEIGHT = 0.85  # What a related term counts for, beside a name.
_OTHER_LANGUAGE_WEIGHT = 0.85  # The same for a name that is not in the file's main language.
# A name's score is (its share that the text has) ** 0.7 * (the text's share that it has) ** 0.6.
_NAME_SHARE_POWER = 0.7
_TEXT_SHARE_POWER = 0.6
_WHOLE_SHARE = 0.99  # A text with this share of a name has all of it, but for rounding.
# A vote is a score to this power. Cosines lie closer together than scores by letters do.
_LETTERS_VOTE_POWER = 4
_MEANING_VOTE_POWER = 20

_RUN_LENGTHS = (3, 4)
_DENSE_RUN_LENGTHS = (1, 2)
_FIRST_DENSE_CHARACTER = 0x3040  # From here on in Unicode, a character is a syllable or a word.
_HASH_FACTOR = np.uint64(1_000_003)
_SHORTEST_VECTOR = 1e-9
# The endings of Russian plurals and cases, which leave little of a short word unchanged.
_INFLECTION = re.compile(r"(?<=[а-я]{3})(?:[аяыи]ми|[ое]го|[ыиая]х|[ое]в|[аеиоуыьюя]{1,2})\b")


class Likeness(NamedTuple):
    """What one text resembles.

    Attributes:
        votes: The sum of the votes for each kind.
        scores: For each of those kinds, how like the text its likest name is, from 0 to 1.
        named: The kinds whose whole name is within the text.
    """

    votes: dict[str, float]
    scores: dict[str, float]
    named: frozenset[str] = frozenset()

    @property
    def best(self) -> float:
        """The score of the likest name of all."""
        return max(self.scores.values(), default=0.0)


class _Runs(NamedTuple):
    """The runs of some texts: the number of the text that each is in, and a hash of its letters."""

    text: np.ndarray
    code: np.ndarray


class NameIndex:
    """The names of kinds in some languages, of which the first is the main one, by their runs."""

    def __init__(self, languages: Sequence[str]) -> None:
        kinds = all_kinds()
        meanings: dict[str, list[str]] = {}
        name_weights = []
        is_loose = []
        for language in languages:
            language_weight = 1 if language == languages[0] else _OTHER_LANGUAGE_WEIGHT
            # Whether a category is a home is settled before, and never by resemblance.
            listed = [name for name in names(language) if not kinds[name.kind].home]
            for phrase, rows in groupby(listed, lambda name: name.phrase):
                if phrase in meanings:
                    continue
                senses = list(rows)
                meanings[phrase] = [name.kind for name in senses]
                weight = _LOOSE_WEIGHT if senses[0].loose else 1
                name_weights.append(language_weight * weight)
                is_loose.append(senses[0].loose)
        self._meanings = list(meanings.values())
        self._name_weights = np.array(name_weights, np.float32)
        self._is_loose = np.array(is_loose)

        runs = _runs(list(meanings))
        self._codes, run_numbers = np.unique(runs.code, return_inverse=True)
        ones = np.ones(len(run_numbers), np.float32)
        shape = (len(self._codes), len(meanings))
        self._names_with_run = sparse.csr_array((ones, (run_numbers, runs.text)), shape)
        self._names_with_run.data[:] = 1  # A run that a name repeats counts once.
        self._run_weights = self._weigh_runs()
        self._name_sizes = self._run_weights @ self._names_with_run

    def _weigh_runs(self) -> np.ndarray:
        """A run tells much if it is rare and its names are of one group, unlike "centre"."""
        kinds = all_kinds()
        name_count = len(self._meanings)
        group_shares = np.zeros((name_count, len(GROUPS)), np.float32)
        for row, meanings in enumerate(self._meanings):
            for kind in meanings:
                group_shares[row, GROUPS.index(kinds[kind].group)] += 1 / len(meanings)
        counts = self._names_with_run @ group_shares
        totals = counts.sum(axis=1)
        purity = counts.max(axis=1) / (totals + 1)
        rarity = np.log1p(name_count / totals)
        return np.sqrt(purity) * rarity

    def compare(self, texts: list[str]) -> list[Likeness]:
        """Return what each folded text is like."""
        likenesses = []
        for start in range(0, len(texts), _BATCH_TEXTS):
            likenesses += self._compare_batch(texts[start : start + _BATCH_TEXTS])
        return likenesses

    def _compare_batch(self, texts: list[str]) -> list[Likeness]:
        run_count = len(self._codes)
        runs = _runs(texts)
        run_numbers = self._codes.searchsorted(runs.code).clip(max=run_count - 1)
        is_known = self._codes[run_numbers] == runs.code
        weights = np.where(is_known, self._run_weights[run_numbers], self._run_weights.mean())
        text_sizes = np.bincount(runs.text, weights, len(texts))

        # A run that a text repeats counts once.
        known = np.flatnonzero(is_known)
        pairs = runs.text[known] * run_count + run_numbers[known]
        _, firsts = np.unique(pairs, return_index=True)
        kept = known[firsts]
        cells = (runs.text[kept], run_numbers[kept])
        runs_of_texts = sparse.csr_array((weights[kept], cells), (len(texts), run_count))
        shared = runs_of_texts @ self._names_with_run

        likenesses = []
        for row, text_size in enumerate(text_sizes):
            entries = slice(shared.indptr[row], shared.indptr[row + 1])
            name_numbers = shared.indices[entries]
            name_shares = shared.data[entries] / self._name_sizes[name_numbers]
            text_shares = shared.data[entries] / text_size
            scores = name_shares**_NAME_SHARE_POWER * text_shares**_TEXT_SHARE_POWER
            scores *= self._name_weights[name_numbers]
            likeness = _vote(scores, name_numbers, self._meanings, _LETTERS_VOTE_POWER)

            is_within = (name_shares >= _WHOLE_SHARE) & ~self._is_loose[name_numbers]
            named = [kind for name in name_numbers[is_within] for kind in self._meanings[name]]
            likenesses.append(likeness._replace(named=frozenset(named)))
        return likenesses


def by_meaning(texts: list[str], model: SentenceModel) -> list[Likeness]:
    """Return what each text is like, as a sentence model reads it and the kinds' English names."""
    kinds = [kind.name for kind in all_kinds().values() if not kind.home]
    sentences = [text.lower() for text in [*texts, *kinds]]
    vectors = np.asarray(model(sentences), np.float32)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors = vectors / lengths.clip(_SHORTEST_VECTOR)
    kind_vectors = vectors[len(texts) :]

    name_numbers = np.arange(len(kinds))
    meanings = [[kind] for kind in kinds]
    likenesses = []
    for vector in vectors[: len(texts)]:
        cosines = spread_out(kind_vectors @ vector).clip(0)
        likenesses.append(_vote(cosines, name_numbers, meanings, _MEANING_VOTE_POWER))
    return likenesses


def _vote(
    scores: np.ndarray, name_numbers: np.ndarray, meanings: list[list[str]], power: int
) -> Likeness:
    """Let the likest names vote. A name of several kinds shares its vote among them."""
    if len(scores) > _VOTING_NAMES:
        likest = np.argpartition(-scores, _VOTING_NAMES)[:_VOTING_NAMES]
        scores = scores[likest]
        name_numbers = name_numbers[likest]
    votes: dict[str, float] = defaultdict(float)
    best_scores: dict[str, float] = defaultdict(float)
    for number, score in zip(name_numbers.tolist(), scores.tolist(), strict=True):
        for kind in meanings[number]:
            votes[kind] += score**power / len(meanings[number])
            best_scores[kind] = max(best_scores[kind], score)
    return Likeness(votes, best_scores)


def _runs(texts: list[str]) -> _Runs:
    """Return the runs of three and four letters, and of one and two in the denser scripts."""
    padded = [f" {_INFLECTION.sub('', text)} " for text in texts]
    lengths = np.array([len(text) for text in padded])
    encoded = "".join(padded).encode("utf-32-le", "replace")
    letters = np.frombuffer(encoded, np.uint32).astype(np.uint64)
    text_of_letter = np.repeat(np.arange(len(texts)), lengths)
    letters_left = lengths.cumsum()[text_of_letter] - np.arange(len(letters))

    # Each round adds a letter to the run that starts at each letter.
    text_parts = []
    code_parts = []
    codes = np.zeros(len(letters), np.uint64)
    is_dense = np.zeros(len(letters), bool)
    for length in (*_DENSE_RUN_LENGTHS, *_RUN_LENGTHS):
        last_letters = np.roll(letters, 1 - length)
        codes = codes * _HASH_FACTOR + last_letters
        is_dense |= last_letters >= _FIRST_DENSE_CHARACTER
        suits_script = is_dense if length in _DENSE_RUN_LENGTHS else ~is_dense
        kept = suits_script & (length <= letters_left)
        text_parts.append(text_of_letter[kept])
        code_parts.append(codes[kept])
    return _Runs(np.concatenate(text_parts), np.concatenate(code_parts))
