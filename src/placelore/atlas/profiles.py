"""What a region is like, by category, and how two differ."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas import ids, lexicon, pooling, reasons, votes
from placelore.atlas.describe import built_in_profile, kind_categories
from placelore.atlas.lexicon import Lexicon
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.linalg import unit


@dataclass(frozen=True)
class Scores:
    categories: list[str]
    values: np.ndarray  # Regions × categories; NaN for a region that holds nothing.
    words: sparse.csr_array  # Words × categories.
    places: sparse.csr_array  # Places × categories.
    notes: list[str]


def scores(view: View, own: Lexicon | None = None, pool: pooling.Pool | None = None) -> Scores:
    """Every region's score for each category, built in or the user's own; or those of the areas of ``pool``."""
    city = view.city
    if own is None:
        names, to_category = kind_categories(city)
        words, places = city.matrix("word_kinds") @ to_category, city.matrix("place_votes") @ to_category
        if view.pooled:
            return Scores(names, view["region_profile"] if pool is None else built_in_profile(pool), words, places, [])
        return Scores(names, _cosines(view, lexicon.built_in()), words, places, [])
    cast = votes.own_votes(city, own)
    unknown = [name for name, total in zip(own.categories, cast.sum(axis=0), strict=False) if total == 0]
    if len(unknown) == len(own.categories):
        raise InputError(
            "No word of these categories occurs in this atlas. Try `search --kind word` for words that do."
        )
    if view.pooled:
        pool = pool or pooling.Pool(city)
        values = pooling.profile(pool, cast if city.hours is None else votes.own_votes(pool.whole.city, own), cast)[
            :, :-1
        ]
    else:
        values = _cosines(view, own)
    values[:, np.isin(own.categories, unknown)] = np.nan
    notes = [f"No word of the category {name!r} occurs in this atlas, so it has no score." for name in unknown]
    return Scores(own.categories, values, own.seeds(city.word_index), cast[: len(city.places), :-1], notes)


def _cosines(view: View, categories: Lexicon) -> np.ndarray:
    """The paper's score: the cosine of a region with the normalised mean of a category's words."""
    words = categories.seeds(view.city.word_index) @ categories.kind_to_category
    values = unit(view.vectors("region")) @ unit(words.T @ unit(view.vectors("word"))).T
    return np.where(view.filled[:, None], values, np.nan)


def _why(view: View, rows: np.ndarray, scored: Scores) -> tuple[np.ndarray, np.ndarray]:
    """Regions × categories of text: the telling words, and the best-known places."""
    why, count = view.reasons(rows), len(scored.categories)
    votes = scored.words.toarray()  # A sparse matrix's argmax loops in Python.
    strength, category = votes.max(axis=1), votes.argmax(axis=1)
    category = np.append(category, count - 1)  # So that every category has a group, even one without words.
    weights = np.minimum(strength, 1) * (strength >= 0.6) * (view["word_portability"] if view.pooled else 1)
    slots, words, _ = reasons.best(why.telling_words(weights), 4, category)
    named = [why.names(np.square(share * share) * (share >= 0.4)) for share in scored.places.T.toarray().round(1)]
    return reasons.joined(len(rows) * count, slots, why.labels[words]).reshape(-1, count), np.column_stack(named)


def profile(view: View, names: Iterable[object], own: Lexicon | None, layer: str | None, explain: bool) -> pd.DataFrame:
    """Each region's categories, strongest first."""
    rows = np.array([ids.find(view.city, name)[1] for name in names], np.int64)
    rows = rows if len(rows) else np.flatnonzero(ids.in_layer(view.regions, layer))
    scored = scores(view, own)
    order = np.argsort(-scored.values[rows], axis=1, kind="stable")
    region, column = np.repeat(np.arange(len(rows)), order.shape[1]), order.ravel()
    regions = view.regions.iloc[rows[region]].reset_index(drop=True)
    table = pd.DataFrame({"id": regions["id"], "rank": np.tile(np.arange(1, order.shape[1] + 1), len(rows))})
    table["category"] = np.array(scored.categories)[column]
    table["score"] = scored.values[rows[region], column].astype(np.float64).round(6)
    table["name"], table["thin"] = regions["name"], regions["thin"]
    if explain:
        table["words"], table["places"] = (text[region, column] for text in _why(view, rows, scored))
    blank = view.regions["id"].iloc[rows[np.isnan(scored.values[rows]).all(axis=1)]]
    which = blank.iloc[0] + " holds" if len(blank) == 1 else f"{len(blank):,} regions hold"
    table.attrs["notes"] = [
        *scored.notes,
        *([f"{which} no places or texts that tell a category: no score."] if len(blank) else []),
    ]
    return table[table["score"].notna()].reset_index(drop=True)


def compare(first: tuple[View, object], second: tuple[View, object], own: Lexicon | None) -> pd.DataFrame:
    """The first's score minus the second's, largest difference first, with the reasons of whichever has more."""
    values, words, places, thin = [], [], [], False
    for view, name in (first, second):
        row, scored = ids.find(view.city, name)[1], scores(view, own)
        if np.isnan(scored.values[row]).all():
            when = f" in the period {view.period}" if view.period else ""
            raise InputError(
                f"{view.regions['id'][row]} holds no places or texts{when} that tell a category, so it has no profile."
            )
        telling, known = _why(view, np.array([row]), scored)
        values.append(scored.values[row].astype(np.float64).round(6))
        words.append(telling[0])
        places.append(known[0])
        thin |= bool(view.regions["thin"][row])
    more = values[0] >= values[1]
    table = pd.DataFrame(
        {
            "category": scored.categories,
            "difference": (values[0] - values[1]).round(6),
            "first": values[0],
            "second": values[1],
        }
    )
    table = table.assign(thin=thin, words=np.where(more, *words), places=np.where(more, *places)).dropna(
        subset="difference"
    )
    table = table.sort_values("difference", key=np.abs, ascending=False, kind="stable", ignore_index=True)
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    table.attrs["notes"] = scored.notes
    return table
