"""The privacy rule: whatever an atlas stores mixes at least three people.

Each run puts each of its texts in exactly one *slot* of three people or more: an area, and a span
of hours. Every stored bag of words is a sum of whole slots. So no difference of two comes down to
fewer people, be they two periods, a cell and its reviews, or an atlas before and after an update.
A group that is too small is coarsened before it is dropped.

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
from placelore.atlas.corpus.zones import HOURS
from placelore.linalg import with_values
from placelore.text import TEXT

if TYPE_CHECKING:  # It imports Numba, which queries do without.
    from placelore.text.bags import Bags

MIN_PEOPLE = 3
NOBODY = 0  # In place of the hash of a user who is not known.

# These are resolutions of H3.
FINEST = 12  # Cells about 20 m across, which mostly hold one venue each.
COARSEST = 5  # About 20 km across.
HOMES = 9  # About 350 m across.
EXACT = 15  # That of a public place, which keeps its position.
_BY_REGION = 8  # Down to about here, texts mix only with those that lie in the same regions.
_ACROSS_REGIONS = 10  # Texts that are still left start again from here, and mix across borders.

_HIDDEN = "home:"
_QUOTING = ("rt", "mt", "via", "cc", "repost")
_SATURDAY = 120  # The hour of the week at which the weekend starts.

Counts = TypeVar("Counts", np.ndarray, sparse.csr_array)
# Given the rows of some texts and their groups, it says whose group has enough people.
Enough = Callable[[np.ndarray, np.ndarray], np.ndarray]


def without_few(counts: Counts) -> Counts:
    """Return counts of people, such as trips, with zero for those that are too small to keep."""
    if isinstance(counts, np.ndarray):
        return counts * (counts >= MIN_PEOPLE)
    return with_values(counts, without_few)


def user_hashes(user_ids: pd.Series) -> np.ndarray:
    """Return a hash of each row's user, or ``NOBODY`` where the id is blank."""
    codes, users = user_ids.factorize()
    hashes = pd.util.hash_array(users.to_numpy(object), categorize=False)
    hashes[users == ""] = NOBODY
    return hashes[codes]


@dataclass(frozen=True)
class People:
    """Who wrote each text: its author, or else the first of its near copies. −1 is nobody."""

    numbers: np.ndarray

    @classmethod
    def of(cls, authors: np.ndarray, bags: "Bags", blocks: np.ndarray) -> "People":
        """Number the people who wrote some texts.

        Args:
            authors: A hash of each text's author, or ``NOBODY``.
            bags: The texts' words.
            blocks: A label for each text. Near copies are sought among those of one label.
        """
        # Authors are numbered after the rows, which stand for the texts without one.
        numbers = len(authors) + pd.factorize(authors)[0].astype(np.int32)
        if authors.all():
            return cls(numbers)
        is_ignored = bags.words.str.isdigit() | bags.words.isin(_QUOTING)
        columns = np.where(is_ignored, -1, np.arange(len(is_ignored)))
        words = bags.ones(columns, len(columns))

        def originals(rows: np.ndarray) -> np.ndarray:
            """For each of some rows, the first of them that it is a near copy of."""
            texts, first, text = np.unique(bags.rows[rows], return_index=True, return_inverse=True)
            leaders = _leaders(words[texts])
            return rows[first[leaders[text]]]

        groups = list(pd.Series(blocks).groupby(blocks).indices.values())
        for rows, original in zip(groups, runtime.parallel(originals, groups), strict=True):
            numbers[rows] = np.where(authors[rows] == NOBODY, original, numbers[rows])
        return cls(numbers)

    def witnesses(self, rows: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        """Return ``count`` groups × 3: distinct people of these texts, padded with −1."""
        from placelore.kernels.counting import witnesses

        groups = groups.astype(np.int32, copy=False)
        return witnesses(groups, self.numbers[rows], count, MIN_PEOPLE)

    def enough(self, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Return which of these texts are in a group that mixes enough people."""
        count = groups.max(initial=-1) + 1
        is_full = self.witnesses(rows, groups, count)[:, -1] >= 0
        return is_full[groups]


def _leaders(texts: sparse.csr_array) -> np.ndarray:
    """For each row of texts × words, the first that has two thirds of its words, or it quotes."""
    from placelore.kernels.counting import leaders

    # The kernel wants each text's words with the rarest first.
    word, words = pd.factorize(texts.indices, sort=True)
    rarest_first = np.argsort(np.bincount(word), kind="stable")
    rank = np.argsort(rarest_first).astype(np.int32)
    ranked = sparse.csr_array((texts.data, rank[word], texts.indptr), texts.shape)
    ranked.sort_indices()
    starts = ranked.indptr.astype(np.int64)
    return leaders((starts, ranked.indices.astype(np.int32)), len(words))


class _Grouping:
    """Texts on their way into groups.

    Attributes:
        group: Each text's group, or −1 while it has none.
        label: Where or when each text's group is: an H3 cell, or a span.
        count: How many numbers have been given to groups. Some are unused.
    """

    def __init__(self, size: int, enough: Enough, dtype: type) -> None:
        self.group = np.full(size, -1)
        self.label: np.ndarray = np.zeros(size, dtype)
        self.count = 0
        self._enough = enough

    @property
    def left(self) -> np.ndarray:
        """The rows that have no group yet."""
        return np.flatnonzero(self.group < 0)

    def form(self, rows: np.ndarray, labels: np.ndarray, within: np.ndarray) -> np.ndarray:
        """Group the rows that agree in both arrays, where they are enough. Return the others."""
        codes, keys = pd.factorize(_key(labels, within))
        done = self._enough(rows, codes)
        self.group[rows[done]] = self.count + codes[done]
        self.label[rows[done]] = labels[done]
        self.count += len(keys)
        return rows[~done]

    def join(
        self, rows: np.ndarray, keys: np.ndarray, hosts: np.ndarray, host_keys: np.ndarray
    ) -> np.ndarray:
        """Put each row in the group of the first host with its key. Return those that joined."""
        is_first = ~pd.Index(host_keys).duplicated()
        match = pd.Index(host_keys[is_first]).get_indexer(keys)
        joined = rows[match >= 0]
        host = hosts[is_first][match[match >= 0]]
        self.group[joined] = self.group[host]
        self.label[joined] = self.label[host]
        return joined

    def one_of_each(self, among: np.ndarray) -> np.ndarray:
        """Return one row of each group that has any in the mask."""
        rows = np.flatnonzero(among)
        member = np.full(self.count, -1)
        member[self.group[rows]] = rows
        return member[member >= 0]


def _key(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two columns as one hash. The factors are arbitrary odd numbers that mix the bits well."""
    key = first.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    key ^= key >> np.uint64(29)
    key += second.astype(np.uint64) * np.uint64(0xD6E8FEB86659FD93)
    return key


@dataclass(frozen=True)
class Cells:
    """Each text's group in space.

    Attributes:
        group: The group's number, or −1 if the text is dropped.
        h3: The group's H3 cell.
        reviews: Whether all the group's texts are about one place.
        mixed: Whether they may lie in different regions.
    """

    group: np.ndarray
    h3: np.ndarray
    reviews: np.ndarray
    mixed: np.ndarray


def in_space(fine: np.ndarray, regions: np.ndarray, places: np.ndarray, enough: Enough) -> Cells:
    """Group texts into the finest cells that have enough people.

    Args:
        fine: Each text's H3 cell of the resolution ``FINEST``.
        regions: A hash of the regions that hold it.
        places: The place that it reviews, or −1.
        enough: The test of a group.
    """
    from placelore.spatial.grid import parents

    texts = _Grouping(len(fine), enough, np.uint64)

    def coarsen(rows: np.ndarray, finest: int, coarsest: int, within: np.ndarray) -> None:
        for resolution in range(finest, coarsest - 1, -1):
            rows = texts.form(rows, parents(fine[rows], resolution), within[rows])

    def keys(rows: np.ndarray, resolution: int) -> np.ndarray:
        return _key(parents(fine[rows], resolution), regions[rows])

    # Reviews of one place go together first, and then any texts of the same regions.
    if (places >= 0).any():
        coarsen(np.flatnonzero(places >= 0), FINEST, _BY_REGION, _key(regions, places))
    reviews = texts.group >= 0
    coarsen(texts.left, FINEST, _BY_REGION, regions)

    # What is left joins a group nearby, the coarsest first. It must not be a group of reviews,
    # since that group less the place's reviews would give the text back.
    hosts = texts.one_of_each((texts.group >= 0) & ~reviews)
    hosts = hosts[np.argsort(texts.label[hosts])]
    for resolution in (_BY_REGION, _BY_REGION - 1):
        rows = texts.left
        texts.join(rows, keys(rows, resolution), hosts, keys(hosts, resolution))
    coarsen(texts.left, _BY_REGION - 1, _BY_REGION - 1, regions)

    mixed = texts.group < 0
    anywhere = np.zeros(len(fine), np.uint8)
    coarsen(texts.left, _ACROSS_REGIONS, COARSEST, anywhere)
    return Cells(texts.group, texts.label, reviews, mixed)


def calendar(periods: Iterable[np.ndarray]) -> np.ndarray:
    """Return ever wider spans × the 168 hours: the number of the span that holds the hour.

    The periods, which are masks over the hours, stay apart at all levels but the last. That is
    the whole week.
    """
    hour = np.arange(HOURS)
    hour_of_day = hour % 24
    is_weekend = hour >= _SATURDAY
    whole_week = np.zeros(HOURS, int)
    levels: list[np.ndarray] = [
        hour,
        2 * hour_of_day + is_weekend,
        2 * (hour_of_day // 3) + is_weekend,
        is_weekend,
        whole_week,
    ]
    # Hours that are in just the same periods share a number.
    masks = np.array(list(periods))
    _, period = np.unique(masks.T, axis=0, return_inverse=True)

    spans = []
    first = 0
    for level in levels:
        distinct, span = np.unique(level * HOURS + period.ravel(), return_inverse=True)
        spans.append(first + span)
        first += len(distinct)
    return np.array([*spans, first + whole_week], np.int16)


def in_time(groups: np.ndarray, hours: np.ndarray, spans: np.ndarray, enough: Enough) -> np.ndarray:
    """Return each text's span, such that a group's texts of one span are enough. −1 is no time.

    Args:
        groups: Each text's group in space.
        hours: Its hour of the week, or −1.
        spans: A :func:`calendar`.
        enough: The test of a slot.
    """
    # The hour −1 picks this last column.
    no_time = np.full(len(spans), -1, np.int16)
    *levels, widest = np.column_stack([spans, no_time])
    texts = _Grouping(len(groups), enough, np.int16)
    rows = np.arange(len(groups))
    for level in levels:
        rows = texts.form(rows, level[hours[rows]], groups[rows])
    _widen(texts, groups, levels[-1][hours])

    week = np.full(len(groups), widest[0])
    rows = texts.left
    texts.form(rows, week[rows], groups[rows])
    _widen(texts, groups, week)
    return np.where(texts.group < 0, week, texts.label)


def _widen(texts: _Grouping, groups: np.ndarray, wide_spans: np.ndarray) -> None:
    """Put the texts that are left in the smallest slot within their wide span, and widen it."""
    rows = texts.left
    hosts = texts.one_of_each(texts.group >= 0)
    sizes = np.bincount(texts.group + 1, minlength=texts.count + 1)[1:]
    # Of slots of one size, that with the widest span goes first. Spans have 16 bits.
    order = np.argsort(sizes[texts.group[hosts]] * 2**16 - texts.label[hosts])
    hosts = hosts[order]
    keys = _key(wide_spans[rows], groups[rows])
    host_keys = _key(wide_spans[hosts], groups[hosts])
    joined = texts.join(rows, keys, hosts, host_keys)

    has_grown = np.zeros(texts.count + 1, bool)  # The last is for the texts without a group.
    has_grown[texts.group[joined]] = True
    widened = has_grown[texts.group]
    texts.label[widened] = wide_spans[widened]


def hidden_ids(ids: Iterable[str]) -> pd.Index:
    """Return what the ids would be as those of homes: hashes, by which an update finds them."""
    hashes = (blake2b(name.encode(), digest_size=8).hexdigest() for name in ids)
    return pd.Index([_HIDDEN + digits for digits in hashes], dtype=TEXT)


def listed(places: pd.DataFrame) -> np.ndarray:
    """Return which places have an id that the user knows. Of homes, only those of format 1 do."""
    is_hidden = places["home"] & places["place_id"].str.startswith(_HIDDEN)
    return ~is_hidden.to_numpy()
