"""What a region is like, by category, and how two regions differ.

A region's *profile* is its score for each category. The categories are the nine built-in ones, or
the user's own.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.categories.lexicon import Lexicon
from placelore.atlas.categories.scores import own_scores
from placelore.atlas.corpus import ids
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import explanations
from placelore.atlas.queries.explanations import CategoryExamples, CategoryReasons
from placelore.atlas.queries.ranking import Column, best_first, columns, frame, positions, rounded
from placelore.atlas.regions.aggregation import Aggregation
from placelore.atlas.view import View, per_view
from placelore.errors import InputError, UnsupportedError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.linalg import unit

Categories: TypeAlias = Source | Mapping[str, Sequence[str] | str]
"""A table with the columns ``category`` and ``words``, or a mapping from names to words."""

# A rare word's vector says mostly where it was used, so a word counts by its frequency to this.
_FREQUENCY_POWER = 0.75

_BY_LABELS = (
    "Most places are of no known kind, so these are the commonest of your own categories. "
    "`placelore kinds` lists them, and `update --kinds` says what they are."
)


@dataclass(frozen=True)
class Scores:
    """The scores of regions, words and places for some categories.

    Attributes:
        categories: The names of the categories.
        values: Regions × categories. A region that holds nothing has NaN.
        words: Words × categories.
        places: Places × categories.
        notes: Remarks for the user.
    """

    categories: list[str]
    values: np.ndarray
    words: sparse.csr_array
    places: sparse.csr_array
    notes: list[str]


def own_lexicon(categories: Categories | None) -> Lexicon | None:
    """Read the user's own categories, if there are any."""
    if categories is None:
        return None
    if isinstance(categories, Mapping):
        return Lexicon.from_words(categories)  # type: ignore[arg-type]
    from placelore.inputs.tables.categories import read_categories

    return Lexicon.from_words(read_categories(categories, ReadOptions()))


def scores(view: View, lexicon: Lexicon | None = None, sums: Aggregation | None = None) -> Scores:
    """Score every region for each category.

    Args:
        view: The atlas.
        lexicon: The user's own categories. By default the built-in ones are used.
        sums: Sums over other areas, which are then scored in place of the regions.
    """
    if lexicon is None:
        return _built_in_scores(view, sums)
    return _lexicon_scores(view, lexicon, sums)


def _built_in_scores(view: View, sums: Aggregation | None) -> Scores:
    kinds = view.scores
    if sums is None:
        values = _built_in_profiles(view)
    else:
        all_hours = kinds.documents(view.corpus.whole) @ kinds.to_category
        in_period = kinds.documents(view.corpus) @ kinds.to_category
        values = sums.profile(all_hours, in_period)
    words = kinds.words @ kinds.to_category
    places = kinds.places @ kinds.to_category
    return Scores(kinds.categories, values, words, places, notes=[])


@per_view
def _built_in_profiles(view: View) -> np.ndarray:
    """Return regions × built-in categories: what the method stored, or else the cosines."""
    stored = view.embedding.regions.profile
    if stored is not None:
        return stored
    lexicon = view.scores.lexicon
    if view.scores.of_labels:  # They have no listed words, but only learnt ones.
        return _cosines(view, view.scores.words.toarray())
    return _cosines(view, _listed_words(view, lexicon))


def _lexicon_scores(view: View, lexicon: Lexicon, sums: Aggregation | None) -> Scores:
    corpus = view.corpus
    settings = view.scores.settings
    # This is documents × categories, with a last column for what is of none of them.
    documents = own_scores(corpus, lexicon, settings)
    is_absent = documents.sum(axis=0)[:-1] == 0
    if is_absent.all():
        raise InputError(
            "No word of these categories occurs in this atlas. "
            "Try `search --kind word` for words that do."
        )

    if view.aggregated:
        all_hours = documents
        if corpus.hours is not None:
            all_hours = own_scores(corpus.whole, lexicon, settings)
        sums = sums or view.aggregation()
        values = sums.profile(all_hours, documents)[:, :-1]
    else:
        values = _cosines(view, _listed_words(view, lexicon))
    values[:, is_absent] = np.nan

    notes = []
    for column in np.flatnonzero(is_absent):
        name = lexicon.categories[column]
        notes.append(f"No word of the category {name!r} occurs in this atlas, so it has no score.")
    words = lexicon.seeds(corpus.word_index)
    places = documents[: len(corpus.places), :-1]
    return Scores(lexicon.categories, values, words, places, notes)


def _listed_words(view: View, lexicon: Lexicon) -> np.ndarray:
    """Return words × categories: how strongly a lexicon lists each word."""
    return lexicon.seeds(view.corpus.word_index) @ lexicon.kind_to_category


def _cosines(view: View, word_categories: np.ndarray) -> np.ndarray:
    """Return regions × categories: the cosines of Paul, Li and Phillips (2021), less the city's.

    A cosine is that of a region with the mean of a category's words, each of length one. Some
    categories' cosines are higher than others' in every region, and would always rank first.
    """
    word_weights = word_categories * view.corpus.whole.presence[:, None] ** _FREQUENCY_POWER
    regions = unit(view.vectors("region"))
    if view.embedding.regions.usual is not None:
        regions = regions - view.embedding.regions.usual
    categories = unit(word_weights.T @ unit(view.vectors("word")))
    return np.where(view.filled[:, None], regions @ categories.T, np.nan)


class _Profiles:
    """The profiles of a view's regions, and the reasons for them.

    Attributes:
        categories: The names of the categories.
        values: Regions × categories.
        notes: Remarks for the user on the categories.
    """

    def __init__(self, view: View, lexicon: Lexicon | None) -> None:
        if not len(view.corpus.words):
            raise UnsupportedError(
                "This atlas was made without places or texts, so its regions have no profile."
            )
        self._view = view
        # The reasons for the built-in categories are in the index. They need no further scores.
        self._lexicon_scores = None if lexicon is None else scores(view, lexicon)
        if self._lexicon_scores is None:
            self.categories = np.array(view.scores.categories, object)
            self.values = _built_in_profiles(view)
            self.notes = [_BY_LABELS] if view.scores.of_labels else []
        else:
            self.categories = np.array(self._lexicon_scores.categories, object)
            self.values = self._lexicon_scores.values
            self.notes = self._lexicon_scores.notes

    def reasons(self, rows: np.ndarray) -> CategoryReasons:
        """Return the words and places behind each score of the regions in these rows."""
        view = self._view
        if self._lexicon_scores is None:
            summaries = explanations.summaries(view, rows)
            return CategoryReasons(summaries.category_words, summaries.category_places)
        examples = CategoryExamples(view, self._lexicon_scores.words, self._lexicon_scores.places)
        return examples.within(view.reasons(rows))


def profile(
    model: AtlasModel,
    *id: object,
    categories: Categories | None = None,
    layer: str | None = None,
    period: str | None = None,
    explain: bool = True,
) -> pd.DataFrame:
    """List the categories of some regions, or with no id of all, strongest first.

    A score of 2 is twice the city's share. :meth:`placelore.Atlas.profile` describes the
    parameters.
    """
    names = _flattened(id)
    view = model.view(period)
    profiles = _Profiles(view, own_lexicon(categories))
    if names:
        named = [ids.find(view.corpus, name, layer=layer) for name in names]
        rows = np.array([region.row for region in named])
        naming_notes = [note for region in named for note in region.notes]
    else:
        rows = np.flatnonzero(ids.in_layer(view.regions, layer))
        naming_notes = []

    # The answer has a line for each score that is not NaN. ``asked`` is a position in ``rows``.
    values = profiles.values[rows]
    order = best_first(values)
    sorted_values = np.take_along_axis(values, order, axis=1)
    asked, ranks = np.nonzero(~np.isnan(sorted_values))
    category_numbers = order[asked, ranks]
    region_rows = rows[asked]

    regions = columns(view, "region")
    table: dict[str, Column] = {
        "id": regions["id"].take(region_rows),
        "rank": ranks + 1,
        "category": profiles.categories[category_numbers].tolist(),
        "score": rounded(sorted_values[asked, ranks]),
        "name": regions["name"].take(region_rows),
        "thin": regions["thin"][region_rows],
    }
    if explain:
        reasons = profiles.reasons(rows)
        words = reasons.words[asked, category_numbers]
        places = reasons.places[asked, category_numbers]
        table.update(explanations.as_columns(view, words, places))
    table.update(positions(view, region_rows))

    unscored = rows[np.isnan(values).all(axis=1)]
    answer = frame(table)
    answer.attrs["notes"] = profiles.notes + naming_notes + _unscored_notes(view, unscored)
    return answer


def _flattened(arguments: Iterable[object]) -> list[object]:
    """List the ids in some arguments, each of which is an id or a collection of them."""
    names: list[object] = []
    for argument in arguments:
        if isinstance(argument, Iterable) and not isinstance(argument, str):
            names.extend(argument)
        else:
            names.append(argument)
    return names


def _unscored_notes(view: View, rows: np.ndarray) -> list[str]:
    if not len(rows):
        return []
    if len(rows) == 1:
        region_ids = columns(view, "region")["id"]
        subject = f"{region_ids[rows[0]]} holds"
    else:
        subject = f"{len(rows):,} regions hold"
    return [f"{subject} no places or texts that tell a category: no score."]


class _Side(NamedTuple):
    """One of the two regions of a comparison. Each array has a row for each category."""

    categories: np.ndarray
    scores: np.ndarray
    words: np.ndarray
    places: np.ndarray
    is_thin: bool
    notes: list[str]


def compare(
    model: AtlasModel,
    first: object,
    second: object = None,
    *,
    categories: Categories | None = None,
    period: str | None = None,
    other_period: str | None = None,
) -> pd.DataFrame:
    """List the first region's scores minus the second's, with the largest difference first.

    With ``other_period`` and no second region, the first is set against itself.
    :meth:`placelore.Atlas.compare` describes the parameters.
    """
    if second is None and other_period is None:
        raise InputError(
            "Give a second region, or --other-period to set the region against itself."
        )
    if second is None:
        second = first
    lexicon = own_lexicon(categories)
    second_view = model.view(other_period or period)
    left = _side(model.view(period), first, lexicon)
    right = _side(second_view, second, lexicon)

    # A category without a score is sorted last, and left out.
    differences = rounded(left.scores - right.scores)
    scored_count = np.count_nonzero(~np.isnan(differences))
    order = best_first(np.abs(differences))[:scored_count]

    # A category is explained by the region that has more of it.
    first_has_more = differences[:, None] >= 0
    words = np.where(first_has_more, left.words, right.words)
    places = np.where(first_has_more, left.places, right.places)
    answer = frame(
        {
            "rank": np.arange(1, len(order) + 1),
            "category": left.categories[order].tolist(),
            "difference": differences[order],
            "first": left.scores[order],
            "second": right.scores[order],
            "thin": np.full(len(order), left.is_thin or right.is_thin),
            **explanations.as_columns(second_view, words[order], places[order]),
        }
    )
    answer.attrs["notes"] = list(dict.fromkeys(left.notes + right.notes))
    return answer


def _side(view: View, name: object, lexicon: Lexicon | None) -> _Side:
    profiles = _Profiles(view, lexicon)
    regions = columns(view, "region")
    _, row, naming_notes = ids.find(view.corpus, name)
    if np.isnan(profiles.values[row]).all():
        when = f" in the period {view.period}" if view.period else ""
        raise InputError(
            f"{regions['id'][row]} holds no places or texts{when} that tell a category, "
            "so it has no profile."
        )
    reasons = profiles.reasons(np.array([row]))
    return _Side(
        categories=profiles.categories,
        scores=rounded(profiles.values[row]),
        words=reasons.words[0],
        places=reasons.places[0],
        is_thin=regions["thin"][row],
        notes=profiles.notes + naming_notes,
    )
