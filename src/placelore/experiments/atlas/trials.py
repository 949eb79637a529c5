"""One method and one seed, put through every test."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from placelore.atlas import build
from placelore.atlas.corpus import merge
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.edges import Edges
from placelore.atlas.methods import registry
from placelore.atlas.model import AtlasModel, Recipe
from placelore.atlas.queries import profile
from placelore.errors import UnsupportedError
from placelore.experiments.atlas import neighbours, popularity
from placelore.experiments.atlas.popularity import ALL_HOURS, Popularity
from placelore.experiments.atlas.truth import Graded

ALL_INPUTS, NO_CATEGORY = "all inputs", "category withheld"
HALF_CATEGORIES, TEXTS_ALONE = "half the categories blanked", "texts alone"


@dataclass(frozen=True)
class Study:
    """What all trials share."""

    corpus: Corpus
    edges: list[Edges]
    labels: dict[str, pd.Series]  # By test; "" for a place that has none.
    truth: dict[str, Graded]
    popularity: Popularity | None
    dim: int | None
    first_seed: int


@dataclass
class Outcome:
    """For each test and setting, a value for each place, region or pair."""

    method: str
    values: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict)
    drawings: dict[str, pd.DataFrame] = field(default_factory=dict)


def reduced(corpus: Corpus, setting: str) -> Corpus:
    """The corpus less some of its inputs."""
    category = corpus.places["category"]
    if setting == TEXTS_ALONE:
        parts = {
            name: getattr(corpus, name)[:0]
            for name in ("places", "category_words", "name_words", "review_words")
        }
        return corpus.changed(**parts, region_places=corpus.region_places[:, :0])
    if setting == ALL_INPUTS:
        return corpus
    blanked = np.random.default_rng(0).permutation(np.sort(category.unique().tolist()))
    blanked = blanked[: len(blanked) // 2] if setting == HALF_CATEGORIES else blanked
    return merge.set_places(
        corpus, corpus.places.assign(category=category.mask(category.isin(blanked), ""))
    )


def can_learn(method: str, corpus: Corpus) -> bool:
    """Whether the corpus has the inputs that the method needs."""
    return bool(corpus.bags.nnz) and not registry.named(method).lacks(corpus)


def recipe(method: str, dim: int | None, seed: int, periods: Mapping[str, str] = {}) -> Recipe:
    """The method's defaults, with this many dimensions if it has that setting."""
    return registry.recipe(
        method, {"dim": dim} if "dim" in registry.named(method).groups else {}, seed, periods
    )


def trial(study: Study, task: tuple[str, str, int]) -> Outcome:
    """Learn an atlas by one method, in one setting, with one seed, and measure it."""
    method, setting, seed = task
    corpus, outcome = reduced(study.corpus, setting), Outcome(method)
    if not can_learn(method, corpus):
        return outcome
    timed = (
        setting == ALL_INPUTS and study.popularity is not None and len(study.popularity.counts) > 1
    )
    edges = study.edges if registry.named(method).trains and setting != TEXTS_ALONE else []
    model = build.learn(
        corpus, recipe(method, study.dim, seed, popularity.PERIODS if timed else {}), edges=edges
    )
    view = model.view()

    with suppress(UnsupportedError):  # A method without word vectors has no profile.
        scores = profile.scores(view).values
        outcome.values |= {
            (test, setting): graded.ndcg(scores) for test, graded in study.truth.items()
        }
    if setting in (ALL_INPUTS, NO_CATEGORY) and view.embedding.places is not None:
        for test, labels in study.labels.items():
            outcome.values[test, setting] = neighbours.knn_hits(view.vectors("place"), labels)
            if (
                setting == ALL_INPUTS
                and seed == study.first_seed
                and model.embedding.words is not None
                and model.recipe.settings.get("samples") != 0
            ):
                outcome.drawings[test] = neighbours.flattened(view.vectors("place"), labels, seed)
    if setting == ALL_INPUTS and view.filled.sum() > neighbours.NEAREST_REGIONS:
        outcome.values["affinity",] = neighbours.affinity(view)[:, None] == np.arange(
            neighbours.NEAREST_REGIONS + 1
        )
    if setting == ALL_INPUTS and study.popularity is not None:
        outcome.values |= _popularity(study.popularity, model, seed)
    return outcome


def _popularity(
    known: Popularity, model: AtlasModel, seed: int
) -> dict[tuple[str, ...], np.ndarray]:
    errors: dict[tuple[str, ...], np.ndarray] = {}
    for period in known.counts:
        for hours in dict.fromkeys((ALL_HOURS, period)):
            features = model.view(None if hours == ALL_HOURS else hours).features
            for regressor in popularity.MODELS:
                for folds in known.folds if period == ALL_HOURS else ("random",):
                    errors["popularity", period, hours, regressor, folds] = known.errors(
                        features, period, regressor, folds, seed
                    )
    return errors
