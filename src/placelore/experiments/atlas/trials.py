"""One method and one seed, put through every test.

A *setting* says which of the inputs the method is given.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.atlas import build
from placelore.atlas.corpus import merge
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.edges import Edges
from placelore.atlas.methods import registry
from placelore.atlas.model import AtlasModel, Recipe
from placelore.atlas.queries import profile
from placelore.atlas.view import View
from placelore.errors import UnsupportedError
from placelore.experiments.atlas import neighbours, popularity
from placelore.experiments.atlas.popularity import ALL_HOURS, Popularity, Regression
from placelore.experiments.atlas.truth import Graded

ALL_INPUTS = "all inputs"
NO_CATEGORY = "category withheld"
HALF_CATEGORIES = "half the categories blanked"
TEXTS_ALONE = "texts alone"


@dataclass(frozen=True)
class Study:
    """What all trials share.

    Attributes:
        corpus: All the inputs.
        edges: The further relations that a method which trains may learn from.
        labels: For each test of places, every place's label, which is empty if it has none.
        truth: For each test of profiles, the right levels.
        popularity: The check-ins to predict, if any were given.
        dim: The length of the vectors, or None for each method's own.
        first_seed: The seed of the trials whose places are drawn.
    """

    corpus: Corpus
    edges: list[Edges]
    labels: dict[str, pd.Series]
    truth: dict[str, Graded]
    popularity: Popularity | None
    dim: int | None
    first_seed: int


@dataclass(frozen=True)
class Trial:
    """One atlas to learn and to measure."""

    method: str
    setting: str
    seed: int


class Measure(NamedTuple):
    """What a set of values is of. Only the test "popularity" has a regression."""

    test: str
    setting: str = ALL_INPUTS
    regression: Regression | None = None


@dataclass
class Outcome:
    """What one trial found.

    Attributes:
        method: The method's name.
        values: For each measure, a value or a row of them for each place, region or pair.
        layouts: For each test of places, their t-SNE.
    """

    method: str
    values: dict[Measure, np.ndarray] = field(default_factory=dict)
    layouts: dict[str, pd.DataFrame] = field(default_factory=dict)


def reduced(corpus: Corpus, setting: str) -> Corpus:
    """Return the corpus without the inputs that a setting withholds."""
    if setting == ALL_INPUTS:
        return corpus
    if setting == TEXTS_ALONE:
        return corpus.changed(
            places=corpus.places[:0],
            category_words=corpus.category_words[:0],
            name_words=corpus.name_words[:0],
            review_words=corpus.review_words[:0],
            region_places=corpus.region_places[:, :0],
        )

    categories = corpus.places["category"]
    blanked = np.sort(categories.unique().tolist())
    if setting == HALF_CATEGORIES:
        shuffled = np.random.default_rng(0).permutation(blanked)
        blanked = shuffled[: len(shuffled) // 2]
    categories = categories.mask(categories.isin(blanked), "")
    return merge.set_places(corpus, corpus.places.assign(category=categories))


def can_learn(method: str, corpus: Corpus) -> bool:
    """Say whether the corpus has the inputs that the method needs."""
    return bool(corpus.bags.nnz) and not registry.named(method).lacks(corpus)


def recipe(method: str, dim: int | None, seed: int, periods: Mapping[str, str] = {}) -> Recipe:
    """Return the method's defaults, with this many dimensions if it has that setting."""
    settings = {"dim": dim} if "dim" in registry.named(method).groups else {}
    return registry.recipe(method, settings, seed, periods)


def run(study: Study, trial: Trial) -> Outcome:
    """Learn an atlas and measure it, quietly. The outcome is empty if it cannot be learnt."""
    with runtime.job(runtime.threads()):
        corpus = reduced(study.corpus, trial.setting)
        if not can_learn(trial.method, corpus):
            return Outcome(trial.method)
        model = _learnt(study, trial, corpus)
        view = model.view()
        values = _profile_values(study, view, trial.setting)
        values |= _place_values(study, view, trial.setting)
        if trial.setting != ALL_INPUTS:
            return Outcome(trial.method, values)

        values |= _affinity_values(view)
        values |= _popularity_values(study.popularity, model, trial.seed)
        return Outcome(trial.method, values, _layouts(study, model, trial.seed))


def _learnt(study: Study, trial: Trial, corpus: Corpus) -> AtlasModel:
    # Day and night are learnt only if there are check-ins to predict for them.
    has_timed_counts = study.popularity is not None and len(study.popularity.counts) > 1
    periods = popularity.PERIODS if has_timed_counts and trial.setting == ALL_INPUTS else {}
    takes_edges = registry.named(trial.method).trains and trial.setting != TEXTS_ALONE
    edges = study.edges if takes_edges else []
    return build.learn(corpus, recipe(trial.method, study.dim, trial.seed, periods), edges=edges)


def _profile_values(study: Study, view: View, setting: str) -> dict[Measure, np.ndarray]:
    if view.scores.of_labels:  # The truth is of the built-in categories.
        return {}
    try:
        scores = profile.scores(view).values
    except UnsupportedError:  # A method without word vectors has no profile.
        return {}
    return {Measure(test, setting): graded.ndcg(scores) for test, graded in study.truth.items()}


def _place_values(study: Study, view: View, setting: str) -> dict[Measure, np.ndarray]:
    if setting not in (ALL_INPUTS, NO_CATEGORY) or view.embedding.places is None:
        return {}
    return {
        Measure(test, setting): neighbours.knn_hits(view.vectors("place"), labels)
        for test, labels in study.labels.items()
    }


def _affinity_values(view: View) -> dict[Measure, np.ndarray]:
    """Give regions × counts, which marks how many of its nearest each region touches."""
    if view.filled.sum() <= neighbours.NEAREST_REGIONS:
        return {}
    counts = np.arange(neighbours.NEAREST_REGIONS + 1)
    return {Measure("affinity"): neighbours.affinity(view)[:, None] == counts}


def _popularity_values(
    check_ins: Popularity | None, model: AtlasModel, seed: int
) -> dict[Measure, np.ndarray]:
    if check_ins is None:
        return {}
    errors = {}
    for regression in check_ins.regressions():
        period = None if regression.vectors_of == ALL_HOURS else regression.vectors_of
        features = model.view(period).features
        measure = Measure("popularity", regression=regression)
        errors[measure] = check_ins.errors(features, regression, seed)
    return errors


def _layouts(study: Study, model: AtlasModel, seed: int) -> dict[str, pd.DataFrame]:
    """Lay out the places, for one seed of a method that learns a space of places and words."""
    view = model.view()
    has_space = view.embedding.places is not None and model.embedding.words is not None
    is_untrained = model.recipe.settings.get("samples") == 0
    if seed != study.first_seed or is_untrained or not has_space:
        return {}
    return {
        test: neighbours.tsne(view.vectors("place"), labels, seed)
        for test, labels in study.labels.items()
    }
