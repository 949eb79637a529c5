"""A turnover as a table: with a row for each region, or for each place that opened or closed."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.changes import chance
from placelore.atlas.changes.turnover import Turnover
from placelore.atlas.corpus import locating
from placelore.atlas.corpus.corpus import Corpus
from placelore.linalg import row_numbers, scaled
from placelore.text import TEXT

_CATEGORIES_NAMED = 5
_GROUPS_NAMED = 3
# A shift in a group is named if it is at least this share of the region, and so many places.
_LEAST_SHIFT = 0.05
_FEWEST_SHIFTED = 3


def by_region(turnover: Turnover, corpus: Corpus, among: np.ndarray) -> pd.DataFrame:
    """Return a row for each region of a mask that has premises, the most changed first.

    Each layer is tested by itself. The table has no ``rank`` yet.
    """
    layers = corpus.regions["layer"]
    tables = []
    for layer in layers[among].unique():
        rows = np.flatnonzero(among & (layers == layer).to_numpy())
        tables.append(_of_layer(turnover, corpus, rows))
    table = pd.concat(tables).sort_values(["p", "id"], ignore_index=True)
    return table.drop(columns="p")


def by_place(turnover: Turnover, corpus: Corpus, among: np.ndarray) -> pd.DataFrame:
    """Return a row for each of the premises that opened or closed, with its smallest region."""
    both = pd.concat(
        [turnover.later.assign(event="opened"), turnover.earlier.assign(event="closed")]
    )
    places = both[both["is_changed"] & ~both["is_fixture"]].reset_index(drop=True)
    rows = np.flatnonzero(among)
    smallest_first = rows[np.argsort(corpus.regions["area_km2"].to_numpy()[rows], kind="stable")]
    members = _members(places, corpus, smallest_first)
    region_ids = corpus.regions["id"].to_numpy()[smallest_first]
    regions = pd.Series(region_ids[row_numbers(members)], members.indices, TEXT)
    places["region"] = regions[~regions.index.duplicated()]
    table = places.sort_values(["region", "event", "category", "name"], ignore_index=True)
    shown = ["place_id", "event", "name", "category", "group", "region", "lat", "lon"]
    return table[shown].astype({"event": TEXT})


def _members(places: pd.DataFrame, corpus: Corpus, rows: np.ndarray) -> sparse.csr_array:
    return locating.inside(places, corpus.geometries[rows], corpus.regions["layer"].iloc[rows])


def _of_layer(turnover: Turnover, corpus: Corpus, rows: np.ndarray) -> pd.DataFrame:
    groups = pd.Index(sorted({*turnover.earlier["group"], *turnover.later["group"]}))
    earlier_members = _members(turnover.earlier, corpus, rows)
    later_members = _members(turnover.later, corpus, rows)
    closures = chance.counted(turnover.earlier, earlier_members, groups)
    openings = chance.counted(turnover.later, later_members, groups)
    before = closures.places.sum(axis=1)
    after = openings.places.sum(axis=1)
    p = chance.p_values(openings, closures)
    shifts = _shifts(openings, closures)
    regions = corpus.regions.iloc[rows]
    table = pd.DataFrame(
        {
            "id": regions["id"].array,
            "change": (np.abs(shifts).sum(axis=1) / 2).round(3),
            "name": regions["name"].array,
            "excess": chance.excess(p).round(2),
            "changed": False,
            "before": before.round().astype(np.int64),
            "after": after.round().astype(np.int64),
            "opened": openings.changed.sum(axis=1).round().astype(np.int64),
            "expected_opened": openings.expected.sum(axis=1).round(1),
            "closed": closures.changed.sum(axis=1).round().astype(np.int64),
            "expected_closed": closures.expected.sum(axis=1).round(1),
            "openings": _categories(turnover.later, later_members),
            "closures": _categories(turnover.earlier, earlier_members),
            "shift": _worded(shifts, np.minimum(before, after), groups),
            "p": p,
        }
    )
    # A sliver along the edge of a map would stand for the whole of its region.
    compared = earlier_members.sum(axis=1) + later_members.sum(axis=1)
    is_mostly_covered = compared > _members(turnover.left_out, corpus, rows).sum(axis=1)
    table = table[is_mostly_covered & (before + after > 0)]
    return table.assign(changed=chance.discoveries(table["p"].to_numpy()))


def _shifts(openings: chance.Counts, closures: chance.Counts) -> np.ndarray:
    """Regions × groups: how far each group's share is from what the city's own growth gives."""
    growth = (openings.places.sum(axis=0) + 1) / (closures.places.sum(axis=0) + 1)
    expected = closures.places * growth
    expected_sums = expected.sum(axis=1, keepdims=True)
    sums = openings.places.sum(axis=1, keepdims=True)
    has_both = (expected_sums > 0) & (sums > 0)
    shares = openings.places / np.where(has_both, sums, 1)
    expected_shares = expected / np.where(has_both, expected_sums, 1)
    return np.where(has_both, shares - expected_shares, 0)


def _worded(shifts: np.ndarray, sizes: np.ndarray, groups: pd.Index) -> pd.Series:
    """Name each region's largest shifts, as in "Food +12 points, Nightlife -7 points"."""
    texts = []
    for own, size in zip(shifts, sizes, strict=True):
        least = max(_LEAST_SHIFT, _FEWEST_SHIFTED / max(size, 1))
        largest = np.argsort(-np.abs(own), kind="stable")[:_GROUPS_NAMED]
        named = [column for column in largest if abs(own[column]) >= least]
        texts.append(", ".join(f"{groups[one]} {100 * own[one]:+.0f} points" for one in named))
    return pd.Series(texts, dtype=TEXT)


def _categories(places: pd.DataFrame, members: sparse.csr_array) -> pd.Series:
    """Count each region's changed premises by category, as in "cafe 3, bank 1, others 4"."""
    is_listed = (places["is_changed"] & ~places["is_fixture"]).to_numpy()
    listed = scaled(members, columns=is_listed)
    categories = places["category"].to_numpy(object)
    texts = []
    for start, end in zip(listed.indptr[:-1], listed.indptr[1:], strict=True):
        counts = Counter(sorted(filter(None, categories[listed.indices[start:end]])))
        named = counts.most_common(_CATEGORIES_NAMED)
        others = end - start - sum(count for _, count in named)
        if others:
            named.append(("others", others))
        texts.append(", ".join(f"{category} {count}" for category, count in named))
    return pd.Series(texts, dtype=TEXT)
