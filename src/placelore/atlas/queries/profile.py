"""What a region is like, by category, and how two differ."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.categories import lexicon
from placelore.atlas.categories.lexicon import Lexicon
from placelore.atlas.categories.scores import own_scores
from placelore.atlas.corpus import ids
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.parameters import Categories, Layer, Period
from placelore.atlas.regions import aggregation, reasons
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.linalg import unit
from placelore.query import Form, Param


@dataclass(frozen=True)
class Scores:
    categories: list[str]
    values: np.ndarray  # Regions × categories; NaN for a region that holds nothing.
    words: sparse.csr_array  # Words × categories.
    places: sparse.csr_array  # Places × categories.
    notes: list[str]


def own_lexicon(categories: Categories) -> Lexicon | None:
    """The user's categories, from a mapping or a table."""
    if categories is None:
        return None
    if isinstance(categories, Mapping):
        return Lexicon.from_words(categories)  # type: ignore[arg-type]
    from placelore.inputs.tables.categories import read_categories

    return Lexicon.from_words(read_categories(categories, ReadOptions()))


def scores(view: View, own: Lexicon | None = None, sums: aggregation.Aggregation | None = None) -> Scores:
    """Every region's score for each category, built in or the user's own; or those of the areas of ``sums``."""
    corpus, kinds = view.corpus, view.scores
    if own is None:
        words, places = kinds.words @ kinds.to_category, kinds.places @ kinds.to_category
        if sums is not None:
            values = sums.profile(*(kinds.documents(one) @ kinds.to_category for one in (corpus.whole, corpus)))
        elif (stored := view.embedding.regions.profile) is not None:
            values = stored
        else:
            values = _cosines(view, lexicon.built_in())
        return Scores(kinds.categories, values, words, places, [])
    cast = own_scores(corpus, own, kinds.settings)
    unknown = [name for name, total in zip(own.categories, cast.sum(axis=0), strict=False) if total == 0]
    if len(unknown) == len(own.categories):
        raise InputError(
            "No word of these categories occurs in this atlas. Try `search --kind word` for words that do."
        )
    if view.aggregated:
        all_hours = cast if corpus.hours is None else own_scores(corpus.whole, own, kinds.settings)
        values = (sums or view.aggregation()).profile(all_hours, cast)[:, :-1]
    else:
        values = _cosines(view, own)
    values[:, np.isin(own.categories, unknown)] = np.nan
    notes = [f"No word of the category {name!r} occurs in this atlas, so it has no score." for name in unknown]
    return Scores(own.categories, values, own.seeds(corpus.word_index), cast[: len(corpus.places), :-1], notes)


def _cosines(view: View, categories: Lexicon) -> np.ndarray:
    """The paper's score: the cosine of a region with the normalised mean of a category's words."""
    words = categories.seeds(view.corpus.word_index) @ categories.kind_to_category
    values = unit(view.vectors("region")) @ unit(words.T @ unit(view.vectors("word"))).T
    return np.where(view.filled[:, None], values, np.nan)


def _why(view: View, rows: np.ndarray, scored: Scores) -> tuple[np.ndarray, np.ndarray]:
    """Regions × categories of text: the telling words, and the best-known places."""
    why, count = view.reasons(rows), len(scored.categories)
    by_word = scored.words.toarray()  # A sparse matrix's argmax loops in Python.
    strength, category = by_word.max(axis=1), by_word.argmax(axis=1)
    category = np.append(category, count - 1)  # So that every category has a group, even one without words.
    weights = np.minimum(strength, 1) * (strength >= 0.6) * view.dispersion
    slots, words, _ = reasons.best(why.telling_words(weights), 4, category)
    named = [
        why.names(np.square(share * share) * (share >= 0.4) * view.fame) for share in scored.places.T.toarray().round(1)
    ]
    return reasons.joined(len(rows) * count, slots, view.corpus.word_labels[words]).reshape(-1, count), np.column_stack(
        named
    )


def profile(
    model: AtlasModel,
    *id: Annotated[object, Param("Default: every region.", Form.LIST, argument=True, metavar="[ID]...")],
    categories: Categories = None,
    layer: Layer = None,
    period: Period = None,
    explain: Annotated[bool, Param("Add the words and places behind each score.")] = True,
) -> pd.DataFrame:
    """The regions' categories, strongest first; with no id, every region's. A score of 2 is twice the city's share.

    ``categories`` are your own: a table of ``category,words``, or a mapping from names to words.
    """
    names = [
        one for item in id for one in (item if isinstance(item, Iterable) and not isinstance(item, str) else [item])
    ]
    view, own = model.view(period), own_lexicon(categories)
    rows = np.array([ids.find(view.corpus, name)[1] for name in names], np.int64)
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


def compare(
    model: AtlasModel,
    first: Annotated[object, Param("A region.", Form.ID, argument=True, metavar="ID")],
    second: Annotated[object, Param("Another.", Form.ID, argument=True, metavar="[ID]")] = None,
    *,
    categories: Categories = None,
    period: Period = None,
    other_period: Annotated[str | None, Param("The period of the second region, or of the same one again.")] = None,
) -> pd.DataFrame:
    """The first region's scores minus the second's. With ``other_period`` and one region: it against itself."""
    if second is None and other_period is None:
        raise InputError("Give a second region, or --other-period to set the region against itself.")
    own, other = own_lexicon(categories), (model.view(other_period or period), first if second is None else second)
    values, words, places, thin = [], [], [], False
    for view, name in ((model.view(period), first), other):
        row, scored = ids.find(view.corpus, name)[1], scores(view, own)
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
