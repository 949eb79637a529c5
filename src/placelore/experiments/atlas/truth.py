"""What profiles are scored against: levels derived from the places' labels, or the user's own ratings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.categories import lexicon
from placelore.atlas.corpus import ids
from placelore.atlas.corpus.corpus import Corpus
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.metrics import profiles
from placelore.text.tokens import singular, tokens

_MOST_PAIRS = 20_000


@dataclass(frozen=True)
class Graded:
    """Regions, or pairs of them, with a level in each built-in category; NaN where none was given."""

    rows: np.ndarray
    others: np.ndarray | None
    levels: np.ndarray

    def ndcg(self, scores: np.ndarray) -> np.ndarray:
        """NDCG@1..5 of each row, from regions × categories."""
        values = (
            scores[self.rows]
            if self.others is None
            else np.abs(scores[self.rows] - scores[self.others])
        )
        return profiles.ndcg(
            np.where(np.isnan(self.levels), np.nan, np.nan_to_num(values, nan=-1e9)), self.levels
        )


def built_in_category(labels: pd.Series) -> np.ndarray:
    """The built-in category that each label names, or −1: by a word of the category's name, else by its word lists."""
    known = lexicon.built_in()
    names = [set(map(singular, tokens(name))) for name in known.categories]
    codes, distinct = labels.factorize()
    shared = np.array(
        [[len(name & set(map(singular, tokens(label)))) for name in names] for label in distinct]
    )
    scores = shared.reshape(-1, len(names)) + 0.5 * (known.read(distinct) @ known.kind_to_category)
    return np.where(scores.max(axis=1) > 0, scores.argmax(axis=1), -1)[codes]


def derived(corpus: Corpus, labels: pd.Series) -> dict[str, Graded]:
    """Levels from each category's share of a region's labelled places, for regions that have enough of them."""
    category, holds = built_in_category(labels), corpus.region_places
    counts = holds @ (category[:, None] == np.arange(len(lexicon.built_in().categories))).astype(
        np.float64
    )
    rows = np.flatnonzero(counts.sum(axis=1) >= profiles.MIN_PLACES)
    if not len(rows):
        return {}
    ratios, absent = profiles.ratios(counts[rows]), counts[rows].sum(axis=0) == 0
    graded = {"profile": Graded(rows, None, np.where(absent, np.nan, profiles.levels(ratios)))}
    for pairs in (
        holds[rows] @ holds[rows].T,
        corpus.neighbours[rows][:, rows],
    ):  # Overlapping, else touching.
        first, second = sparse.triu(pairs, 1).nonzero()
        if len(first):
            kept = np.random.default_rng(0).permutation(len(first))[:_MOST_PAIRS]
            levels = np.full((len(kept), len(absent)), np.nan)
            levels[:, ~absent] = profiles.difference_levels(
                *(ratios[end[kept]][:, ~absent] for end in (first, second))
            )
            return graded | {"difference": Graded(rows[first[kept]], rows[second[kept]], levels)}
    return graded


def rated(corpus: Corpus, ratings: pd.DataFrame, options: ReadOptions) -> dict[str, Graded]:
    """The mean of the user's ratings for each region, or pair, and category."""
    categories = lexicon.built_in().categories
    column, paired = built_in_category(ratings["category"]), (ratings["other_id"] != "").to_numpy()
    if (column < 0).any():
        name = ratings["category"][column < 0].iloc[0]
        raise InputError(f"The ratings have the category {name!r}. Use {', '.join(categories)}.")
    if not ratings["level"].between(0, 10).all():
        raise InputError(
            "A rating's level must be from 0 to 10, such as 1 for weak and 3 for strong."
        )
    row, other = (ids.region_rows(corpus.regions, ratings[name]) for name in ("id", "other_id"))
    known = (row >= 0) & (~paired | (other >= 0))
    if not known.any():
        raise InputError(
            f"No rating is of a known region. Ids look like {corpus.regions['id'][0]!r}."
        )
    options.leave_out("ratings", "not a region of the atlas", int((~known).sum()))
    table = pd.DataFrame({"row": row, "other": other, "column": column, "level": ratings["level"]})
    graded = {}
    for name, chosen in (("profile", known & ~paired), ("difference", known & paired)):
        if chosen.any():
            levels = table[chosen].pivot_table("level", ["row", "other"], "column")
            rows, others = (levels.index.get_level_values(end).to_numpy() for end in (0, 1))
            whole = levels.reindex(columns=range(len(categories))).to_numpy()
            graded[name] = Graded(rows, others if name == "difference" else None, whole)
    return graded
