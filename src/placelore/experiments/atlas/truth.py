"""What profiles are scored against: levels derived from places' labels, or the user's ratings.

There are two tests. In "profile", a *level* says how strong a category is in a region. In
"difference", it says how much two regions differ in that category.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import taxonomy
from placelore.atlas.categories import lexicon
from placelore.atlas.corpus import ids
from placelore.atlas.corpus.corpus import Corpus
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.metrics import profiles
from placelore.text.tokens import singular, tokens

_MOST_PAIRS = 20_000
_HIGHEST_LEVEL = 10
_LAST_SCORE = -1e9  # A category that a method gives no score ranks last.


@dataclass(frozen=True)
class Graded:
    """Regions, or pairs of them, with a level in each built-in category.

    Attributes:
        rows: The regions, as rows of the corpus.
        others: The second region of each pair, or None if the regions are graded singly.
        levels: Rows × categories, with NaN where no level was given.
    """

    rows: np.ndarray
    others: np.ndarray | None
    levels: np.ndarray

    def ndcg(self, scores: np.ndarray) -> np.ndarray:
        """Return NDCG@1..5 for each row, given a method's scores as regions × categories."""
        values = scores[self.rows]
        if self.others is not None:
            values = np.abs(values - scores[self.others])
        values = np.nan_to_num(values, nan=_LAST_SCORE)
        values = np.where(np.isnan(self.levels), np.nan, values)
        return profiles.ndcg(values, self.levels)


def built_in_category(labels: pd.Series) -> np.ndarray:
    """Return the number of the built-in category that each label names, or −1.

    A label names a category by a word of the category's name, or else by a kind of place in it.
    """
    built_in = lexicon.built_in()
    category_words = [_singular_words(name) for name in built_in.categories]
    codes, distinct_labels = labels.factorize()
    shared_words = np.zeros((len(distinct_labels), len(category_words)), int)
    for row, label in enumerate(distinct_labels):
        label_words = _singular_words(label)
        shared_words[row] = [len(label_words & words) for words in category_words]

    matches = taxonomy.match(distinct_labels.tolist())
    groups = [matches[label].group for label in distinct_labels]
    by_kind = pd.Index(built_in.categories).get_indexer(groups)
    categories = np.where(shared_words.any(axis=1), shared_words.argmax(axis=1), by_kind)
    return categories[codes]


def _singular_words(text: str) -> set[str]:
    return {singular(word) for word in tokens(text)}


def derived(corpus: Corpus, labels: pd.Series) -> dict[str, Graded]:
    """Derive each test's levels from each category's share of a region's labelled places.

    Only regions with enough such places are graded. A test that has none is left out.
    """
    category_count = len(lexicon.built_in().categories)
    in_category = built_in_category(labels)[:, None] == np.arange(category_count)
    counts = corpus.region_places @ in_category.astype(np.float64)
    rows = np.flatnonzero(counts.sum(axis=1) >= profiles.MIN_PLACES)
    if not len(rows):
        return {}
    ratios = profiles.ratios(counts[rows])
    occurs = counts[rows].sum(axis=0) > 0
    levels = np.where(occurs, profiles.levels(ratios), np.nan)
    graded = {"profile": Graded(rows, None, levels)}

    first, second = _pairs(corpus, rows)
    if len(first):
        ratios = ratios[:, occurs]
        differences = np.full((len(first), category_count), np.nan)
        differences[:, occurs] = profiles.difference_levels(ratios[first], ratios[second])
        graded["difference"] = Graded(rows[first], rows[second], differences)
    return graded


def _pairs(corpus: Corpus, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sample the pairs of regions that share places, or if there are none, of those that touch.

    The two arrays hold positions in ``rows``.
    """
    region_places = corpus.region_places[rows]
    first, second = sparse.triu(region_places @ region_places.T, 1).nonzero()
    if not len(first):
        first, second = sparse.triu(corpus.neighbours[rows][:, rows], 1).nonzero()
    kept = np.random.default_rng(0).permutation(len(first))[:_MOST_PAIRS]
    return first[kept], second[kept]


def rated(corpus: Corpus, ratings: pd.DataFrame, options: ReadOptions) -> dict[str, Graded]:
    """Take each test's levels as the mean of the user's ratings, by region or pair and category."""
    categories = built_in_category(ratings["category"])
    if (categories < 0).any():
        name = ratings["category"][categories < 0].iloc[0]
        choices = ", ".join(lexicon.built_in().categories)
        raise InputError(f"The ratings have the category {name!r}. Use {choices}.")
    if not ratings["level"].between(0, _HIGHEST_LEVEL).all():
        raise InputError(
            f"A rating's level must be from 0 to {_HIGHEST_LEVEL}, "
            "such as 1 for weak and 3 for strong."
        )

    rows = ids.region_rows(corpus.regions, ratings["id"])
    others = ids.region_rows(corpus.regions, ratings["other_id"])
    names_pair = (ratings["other_id"] != "").to_numpy()
    is_single = (rows >= 0) & ~names_pair
    is_pair = (rows >= 0) & names_pair & (others >= 0)
    is_known = is_single | is_pair
    if not is_known.any():
        example = corpus.regions["id"][0]
        raise InputError(f"No rating is of a known region. Ids look like {example!r}.")
    options.leave_out("ratings", "not a region of the atlas", int((~is_known).sum()))

    table = ratings[["level"]].assign(row=rows, other=others, category=categories)
    graded = {}
    if is_single.any():
        graded["profile"] = _mean_ratings(table[is_single], of_pairs=False)
    if is_pair.any():
        graded["difference"] = _mean_ratings(table[is_pair], of_pairs=True)
    return graded


def _mean_ratings(table: pd.DataFrame, of_pairs: bool) -> Graded:
    levels = table.pivot_table("level", index=["row", "other"], columns="category")
    levels = levels.reindex(columns=range(len(lexicon.built_in().categories)))
    rows = levels.index.get_level_values("row").to_numpy()
    others = levels.index.get_level_values("other").to_numpy()
    return Graded(rows, others if of_pairs else None, levels.to_numpy())
