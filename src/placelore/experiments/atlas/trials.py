"""One method and one seed, put through every test."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from placelore.atlas import growth, methods, profiles, training
from placelore.atlas.city import City
from placelore.atlas.methods.job import Link
from placelore.atlas.view import View
from placelore.errors import UnsupportedError
from placelore.experiments.atlas import neighbours, popularity
from placelore.experiments.atlas.popularity import ALL_HOURS, Popularity
from placelore.experiments.atlas.truth import Graded

ALL_INPUTS, NO_CATEGORY = "all inputs", "category withheld"
HALF_CATEGORIES, TEXTS_ALONE = "half the categories blanked", "texts alone"
UNTRAINED = ("counts", "tfidf")


@dataclass(frozen=True)
class Study:
    """What all trials share."""

    city: City
    links: list[Link]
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


def reduced(city: City, setting: str) -> City:
    """The city less some of its inputs."""
    category = city.places["category"]
    if setting == TEXTS_ALONE:
        parts = {name: city.matrix(name)[:0] for name in ("category_words", "name_words", "review_words")}
        return city.changed({**parts, "places": city.places[:0], "region_places": city.matrix("region_places")[:, :0]})
    if setting == ALL_INPUTS:
        return city
    blanked = np.random.default_rng(0).permutation(np.sort(category.unique().tolist()))
    blanked = blanked[: len(blanked) // 2] if setting == HALF_CATEGORIES else blanked
    return growth.set_places(city, city.places.assign(category=category.mask(category.isin(blanked), "")))


def can_learn(method: str, city: City) -> bool:
    """Whether the city has the inputs that the method needs."""
    needs = methods.named(method).needs
    has = {"": True, "places": len(city.places), "texts": len(city.cells)}[needs]
    return bool(has and city.bags.nnz and (method != "counts" or len(city.place_categories[0])))


def trial(study: Study, task: tuple[str, str, int]) -> Outcome:
    """Learn an atlas by one method, in one setting, with one seed, and measure it."""
    method, setting, seed = task
    city, outcome = reduced(study.city, setting), Outcome(method)
    if not can_learn(method, city):
        return outcome
    timed = setting == ALL_INPUTS and study.popularity is not None and len(study.popularity.counts) > 1
    recipe = training.Recipe(method, {} if method == "counts" else {"dim": study.dim}, seed)
    links = [] if method in UNTRAINED or setting == TEXTS_ALONE else study.links
    view = View(
        training.learn(city, replace(recipe, periods=popularity.PERIODS) if timed else recipe, None, links).store
    )

    with suppress(UnsupportedError):  # A method without word vectors has no profile.
        scores = profiles.scores(view).values
        outcome.values |= {(test, setting): graded.ndcg(scores) for test, graded in study.truth.items()}
    if setting in (ALL_INPUTS, NO_CATEGORY) and "place_vectors" in view.store:
        for test, labels in study.labels.items():
            outcome.values[test, setting] = neighbours.knn_hits(view.vectors("place"), labels)
            if setting == ALL_INPUTS and seed == study.first_seed:
                outcome.drawings[test] = neighbours.flattened(view.vectors("place"), labels, seed)
    if setting == ALL_INPUTS and view.filled.sum() > neighbours.NEAREST_REGIONS:
        outcome.values["affinity",] = neighbours.affinity(view)[:, None] == np.arange(neighbours.NEAREST_REGIONS + 1)
    if setting == ALL_INPUTS and study.popularity is not None:
        outcome.values |= _popularity(study.popularity, view, seed)
    return outcome


def _popularity(known: Popularity, view: View, seed: int) -> dict[tuple[str, ...], np.ndarray]:
    errors: dict[tuple[str, ...], np.ndarray] = {}
    for period in known.counts:
        for hours in dict.fromkeys((ALL_HOURS, period)):
            features = (view if hours == ALL_HOURS else View(view.store, hours)).vectors("region", "features")
            for model in popularity.MODELS:
                for folds in known.folds if period == ALL_HOURS else ("random",):
                    errors["popularity", period, hours, model, folds] = known.errors(
                        features, period, model, folds, seed
                    )
    return errors
