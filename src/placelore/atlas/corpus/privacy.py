"""The privacy rule: whatever an atlas stores mixes at least three people.

Each run puts each of its texts in exactly one *slot* of three people or more: an area, and a span of hours. Every
stored bag of words is a sum of whole slots. So no difference of two, be they periods, a cell and its reviews, or an
atlas before and after an update, comes down to fewer people. A group that is too small is coarsened before
it is dropped.

The rule for private homes is in ``homes``.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import runtime
from placelore.linalg import with_values
from placelore.text import TEXT

if TYPE_CHECKING:
    from placelore.text.bags import Bags

MIN_PEOPLE = 3
FINEST = 12  # H3 cells about 20 m across: mostly one venue each.
COARSEST = 5  # About 20 km across.
_BY_REGION = (
    8  # Down to about this resolution, texts mix only with those that lie in the same regions.
)
_ACROSS_REGIONS = 10
HOMES = 9  # About 350 m across.
EXACT = 15  # The resolution of a public place, which keeps its position.
_HIDDEN = "home:"
_QUOTING = ("rt", "mt", "via", "cc", "repost")

Counts = TypeVar("Counts", np.ndarray, sparse.csr_array)
Enough = Callable[
    [np.ndarray, np.ndarray], np.ndarray
]  # Of some texts and their groups: whose group has the people.


def without_few(counts: Counts) -> Counts:
    """Counts of people, such as trips, without those that are too small to keep."""
    if isinstance(counts, np.ndarray):
        return counts * (counts >= MIN_PEOPLE)
    return with_values(counts, without_few)


@dataclass(frozen=True)
class People:
    """Who wrote each text: its author, or else the first of its near copies. −1 counts as nobody."""

    numbers: np.ndarray

    @classmethod
    def of(cls, authors: np.ndarray, bags: "Bags", blocks: np.ndarray) -> "People":
        """From hashes of the authors, 0 for none. Near copies are sought within each block."""
        numbers = len(authors) + pd.factorize(authors)[0].astype(np.int32)
        if authors.all():
            return cls(numbers)
        telling = ~(bags.words.str.isdigit() | bags.words.isin(_QUOTING))
        words = bags.ones(np.where(telling, np.arange(len(telling)), -1), len(telling))

        def originals(rows: np.ndarray) -> np.ndarray:
            texts, first, text = np.unique(bags.rows[rows], return_index=True, return_inverse=True)
            return rows[first[_leaders(words[texts])[text]]]

        groups = list(pd.Series(blocks).groupby(blocks).indices.values())
        for rows, found in zip(groups, runtime.parallel(originals, groups), strict=True):
            numbers[rows] = np.where(authors[rows] == 0, found, numbers[rows])
        return cls(numbers)

    def witnesses(self, rows: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        """For each group of these texts, as many of its people as the rule asks for, and then −1."""
        from placelore.kernels.counting import witnesses

        return witnesses(groups.astype(np.int32, copy=False), self.numbers[rows], count, MIN_PEOPLE)

    def enough(self, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Which of these texts are in a group that mixes enough people."""
        return (self.witnesses(rows, groups, groups.max(initial=-1) + 1)[:, -1] >= 0)[groups]


def _leaders(texts: sparse.csr_array) -> np.ndarray:
    """For each row of texts × words, the first that shares two thirds of its words, or that it quotes."""
    from placelore.kernels.counting import leaders

    word, words = pd.factorize(texts.indices, sort=True)
    rarity = np.argsort(np.argsort(np.bincount(word), kind="stable")).astype(np.int32)
    ranked = sparse.csr_array((texts.data, rarity[word], texts.indptr), texts.shape)
    ranked.sort_indices()
    return leaders((ranked.indptr.astype(np.int64), ranked.indices.astype(np.int32)), len(words))


class _Grouping:
    """Texts on their way into groups. ``label`` says where or when a text's group is."""

    def __init__(self, size: int, enough: Enough, dtype: type) -> None:
        self.group, self.enough, self.count = np.full(size, -1), enough, 0
        self.label: np.ndarray = np.zeros(size, dtype)

    @property
    def left(self) -> np.ndarray:
        return np.flatnonzero(self.group < 0)

    def form(self, rows: np.ndarray, labels: np.ndarray, within: np.ndarray) -> np.ndarray:
        """Group the rows that agree in both, where they are enough. Gives the others."""
        codes, keys = pd.factorize(_key(labels, within))
        done = self.enough(rows, codes)
        self.group[rows[done]], self.label[rows[done]] = self.count + codes[done], labels[done]
        self.count += len(keys)
        return rows[~done]

    def join(
        self, rows: np.ndarray, keys: np.ndarray, hosts: np.ndarray, host_keys: np.ndarray
    ) -> np.ndarray:
        """Put each row in the group of the first host that has its key. Gives the rows that found one."""
        first = ~pd.Index(host_keys).duplicated()
        host = np.append(hosts[first], -1)[pd.Index(host_keys[first]).get_indexer(keys)]
        rows, host = rows[host >= 0], host[host >= 0]
        self.group[rows], self.label[rows] = self.group[host], self.label[host]
        return rows

    def one_of_each(self, among: np.ndarray) -> np.ndarray:
        """A row for each group that the mask has."""
        rows, one = np.flatnonzero(among), np.full(self.count, -1)
        one[self.group[rows]] = rows
        return one[one >= 0]


def _key(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Two columns as one hash."""
    mixed = one.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> np.uint64(29))) + other.astype(np.uint64) * np.uint64(
        0xD6E8FEB86659FD93
    )


@dataclass(frozen=True)
class Cells:
    """For each text: its group in space (−1: it is dropped), that group's H3 cell, and what sort of group it is."""

    group: np.ndarray
    h3: np.ndarray
    reviews: np.ndarray  # All the group's texts are about one place.
    mixed: np.ndarray  # They may lie in different regions.


def in_space(fine: np.ndarray, regions: np.ndarray, places: np.ndarray, enough: Enough) -> Cells:
    """Group texts by their fine cell, a hash of the regions that hold them, and the place that they review, or −1."""
    from placelore.spatial.grid import parents

    texts = _Grouping(len(fine), enough, np.uint64)

    def climb(rows: np.ndarray, first: int, last: int, within: np.ndarray) -> None:
        for resolution in range(first, last - 1, -1):
            rows = texts.form(rows, parents(fine[rows], resolution), within[rows])

    if (places >= 0).any():
        climb(np.flatnonzero(places >= 0), FINEST, _BY_REGION, _key(regions, places))
    reviews = texts.group >= 0
    climb(texts.left, FINEST, _BY_REGION, regions)
    # What is left joins a group nearby. Not one of reviews, or that less the place's reviews would give it back.
    hosts = texts.one_of_each((texts.group >= 0) & ~reviews)
    hosts = hosts[np.argsort(texts.label[hosts])]  # The coarsest come first.
    for resolution in (_BY_REGION, _BY_REGION - 1):
        rows = texts.left
        keys, host_keys = (
            _key(parents(fine[one], resolution), regions[one]) for one in (rows, hosts)
        )
        texts.join(rows, keys, hosts, host_keys)
    climb(texts.left, _BY_REGION - 1, _BY_REGION - 1, regions)
    mixed = texts.group < 0
    climb(texts.left, _ACROSS_REGIONS, COARSEST, np.zeros(len(fine), np.uint8))
    return Cells(texts.group, texts.label, reviews, mixed)


def calendar(periods: Iterable[np.ndarray]) -> np.ndarray:
    """Ever wider spans × the 168 hours: the number of the span that holds the hour. The last is the whole week.

    Periods, given as masks, stay apart for as long as they can.
    """
    hour, weekend = np.arange(168), np.arange(168) >= 120
    period = np.unique(np.array(list(periods)).T, axis=0, return_inverse=True)[1].ravel()
    levels: list[np.ndarray] = [
        hour,
        hour % 24 * 2 + weekend,
        hour % 24 // 3 * 2 + weekend,
        weekend,
        0 * hour,
    ]
    numbers = [np.unique(level * 168 + period, return_inverse=True)[1] for level in levels] + [
        0 * hour
    ]
    return (
        np.array(numbers, np.int16)
        + np.cumsum([0, *(one.max() + 1 for one in numbers[:-1])], dtype=np.int16)[:, None]
    )


def in_time(groups: np.ndarray, hours: np.ndarray, spans: np.ndarray, enough: Enough) -> np.ndarray:
    """Each text's span of a :func:`calendar`, such that a group's texts of one span are enough. −1 is no time."""
    texts, rows = _Grouping(len(groups), enough, np.int16), np.arange(len(groups))
    spans = np.column_stack([spans, np.full(len(spans), -1, np.int16)])
    for level in spans[:-1]:
        rows = texts.form(rows, level[hours[rows]], groups[rows])

    def absorb(labels: np.ndarray) -> None:
        """What is left takes in the smallest slot with its label, which widens to that label's span."""
        rows, hosts = texts.left, texts.one_of_each(texts.group >= 0)
        sizes = np.bincount(texts.group + 1, minlength=texts.count + 1)[texts.group[hosts] + 1]
        hosts = hosts[np.argsort(sizes * 2**16 - texts.label[hosts])]
        joined = texts.join(
            rows, _key(labels[rows], groups[rows]), hosts, _key(labels[hosts], groups[hosts])
        )
        widened = np.zeros(texts.count + 1, bool)
        widened[texts.group[joined]] = True
        texts.label[widened[texts.group]] = labels[widened[texts.group]]

    absorb(spans[-2][hours])
    week = np.full(len(groups), spans[-1, 0])
    texts.form(texts.left, week[texts.left], groups[texts.left])
    absorb(week)
    return np.where(texts.group < 0, week, texts.label)


def hidden_ids(ids: Iterable[str]) -> pd.Index:
    """What the ids would be as those of homes. An update can find a home by this, and nobody can look it up."""
    return pd.Index(
        [_HIDDEN + blake2b(one.encode(), digest_size=8).hexdigest() for one in ids], dtype=TEXT
    )


def listed(places: pd.DataFrame) -> np.ndarray:
    """Which places have an id that the user knows: all but homes, unless a file of format 1 holds them."""
    return ~(places["home"] & places["place_id"].str.startswith(_HIDDEN)).to_numpy()
