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
from placelore.atlas.queries import lookups
from placelore.atlas.queries.parameters import Categories, Layer, Period
from placelore.atlas.queries.ranking import columns, frame, positions
from placelore.atlas.regions import aggregation
from placelore.atlas.view import View, per_view
from placelore.errors import InputError, UnsupportedError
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


def scores(
    view: View, own: Lexicon | None = None, sums: aggregation.Aggregation | None = None
) -> Scores:
    """Every region's score for each category, built in or the user's own; or those of the areas of ``sums``."""
    corpus, kinds = view.corpus, view.scores
    if own is None:
        words, places = kinds.words @ kinds.to_category, kinds.places @ kinds.to_category
        if sums is None:
            values = _built_in(view)[1]
        else:
            values = sums.profile(
                *(kinds.documents(one) @ kinds.to_category for one in (corpus.whole, corpus))
            )
        return Scores(kinds.categories, values, words, places, [])
    cast = own_scores(corpus, own, kinds.settings)
    unknown = [
        name for name, total in zip(own.categories, cast.sum(axis=0), strict=False) if total == 0
    ]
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
    notes = [
        f"No word of the category {name!r} occurs in this atlas, so it has no score."
        for name in unknown
    ]
    return Scores(
        own.categories, values, own.seeds(corpus.word_index), cast[: len(corpus.places), :-1], notes
    )


def _cosines(view: View, categories: Lexicon) -> np.ndarray:
    """The paper's score: the cosine of a region with the normalised mean of a category's words.

    A rare word's vector says mostly where it was used, so words count by their frequency to the power 3/4.
    """
    words = categories.seeds(view.corpus.word_index) @ categories.kind_to_category
    words *= view.corpus.whole.presence[:, None] ** 0.75
    values = unit(view.vectors("region")) @ unit(words.T @ unit(view.vectors("word"))).T
    return np.where(view.filled[:, None], values, np.nan)


@per_view
def _built_in(view: View) -> tuple[list[str], np.ndarray]:
    stored = view.embedding.regions.profile
    return view.scores.categories, _cosines(view, lexicon.built_in()) if stored is None else stored


class _Profiles:
    """A view's scores in the built-in categories or the user's own, and the reasons for them."""

    def __init__(self, view: View, own: Lexicon | None) -> None:
        if not len(view.corpus.words):
            raise UnsupportedError(
                "This atlas was made without places or texts, so its regions have no profile."
            )
        self.view, self.own = view, None if own is None else scores(view, own)
        categories, self.values = (
            _built_in(view) if self.own is None else (self.own.categories, self.own.values)
        )
        self.categories, self.notes = (
            np.array(categories, object),
            list(self.own.notes if self.own else []),
        )

    def row(self, name: object) -> int:
        _, row, notes = ids.find(self.view.corpus, name)
        self.notes += notes
        return row

    def reasons(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Regions × categories × the telling words, and the same of the best-known places."""
        if self.own is None:
            known = lookups.summaries(self.view, rows)
            return known.category_words, known.category_places
        return lookups.category_reasons(
            self.view.reasons(rows), *lookups.evidence(self.view, self.own.words, self.own.places)
        )


def profile(
    model: AtlasModel,
    *id: Annotated[
        object, Param("Default: every region.", Form.LIST, argument=True, metavar="[ID]...")
    ],
    categories: Categories = None,
    layer: Layer = None,
    period: Period = None,
    explain: Annotated[bool, Param("Add the words and places behind each score.")] = True,
) -> pd.DataFrame:
    """The regions' categories, strongest first; with no id, every region's. A score of 2 is twice the city's share.

    ``categories`` are your own: a table of ``category,words``, or a mapping from names to words.
    """
    names = [
        one
        for item in id
        for one in (item if isinstance(item, Iterable) and not isinstance(item, str) else [item])
    ]
    view = model.view(period)
    scored, regions = _Profiles(view, own_lexicon(categories)), columns(view, "region")
    rows = np.array(
        [scored.row(name) for name in names] or np.flatnonzero(ids.in_layer(view.regions, layer))
    )
    values = scored.values[rows]
    order = np.argsort(-values, axis=1, kind="stable")
    region, rank = np.nonzero(~np.isnan(np.take_along_axis(values, order, axis=1)))
    column, of = order[region, rank], rows[region]
    table = {
        "id": regions["id"].take(of),
        "rank": rank + 1,
        "category": scored.categories[column].tolist(),
    }
    table |= {"score": values[region, column].astype(np.float64).round(6)}
    table |= {"name": regions["name"].take(of), "thin": regions["thin"][of]}
    if explain:
        table |= lookups.explained(view, *(found[region, column] for found in scored.reasons(rows)))
    if len(blank := rows[np.isnan(values).all(axis=1)]):
        which = (
            f"{regions['id'][blank[0]]} holds"
            if len(blank) == 1
            else f"{len(blank):,} regions hold"
        )
        scored.notes.append(f"{which} no places or texts that tell a category: no score.")
    answer = frame(table | positions(view, of))
    answer.attrs["notes"] = scored.notes
    return answer


def compare(
    model: AtlasModel,
    first: Annotated[object, Param("A region.", Form.ID, argument=True, metavar="ID")],
    second: Annotated[object, Param("Another.", Form.ID, argument=True, metavar="[ID]")] = None,
    *,
    categories: Categories = None,
    period: Period = None,
    other_period: Annotated[
        str | None, Param("The period of the second region, or of the same one again.")
    ] = None,
) -> pd.DataFrame:
    """The first region's scores minus the second's. With ``other_period`` and one region: it against itself."""
    if second is None and other_period is None:
        raise InputError(
            "Give a second region, or --other-period to set the region against itself."
        )
    own, other = (
        own_lexicon(categories),
        (model.view(other_period or period), first if second is None else second),
    )
    values, reasons, thin = [], [], False
    notes: list[str] = []
    for view, name in ((model.view(period), first), other):
        scored, regions = _Profiles(view, own), columns(view, "region")
        row = scored.row(name)
        if np.isnan(scored.values[row]).all():
            when = f" in the period {view.period}" if view.period else ""
            raise InputError(
                f"{regions['id'][row]} holds no places or texts{when} that tell a category, so it has no profile."
            )
        values.append(scored.values[row].astype(np.float64).round(6))
        reasons.append(scored.reasons(np.array([row])))
        notes, thin = notes + scored.notes, thin | regions["thin"][row]
    difference = (values[0] - values[1]).round(6)
    order = np.argsort(-np.abs(difference), kind="stable")[
        : np.count_nonzero(~np.isnan(difference))
    ]
    table = {"rank": np.arange(1, len(order) + 1), "category": scored.categories[order].tolist()}
    table |= {
        "difference": difference[order],
        "first": values[0][order],
        "second": values[1][order],
    }
    of_larger = [
        np.where(difference[:, None] >= 0, one[0], two[0])[order]
        for one, two in zip(*reasons, strict=True)
    ]
    answer = frame(
        table | {"thin": np.full(len(order), thin)} | lookups.explained(view, *of_larger)
    )
    answer.attrs["notes"] = list(dict.fromkeys(notes))
    return answer
