"""What an atlas is worth in every city that has outside values, beside plain counts.

    python benchmarks/cities.py [vectors] [trees] [twins] [published] [settings] [degraded]

Each lead is followed by its 95% interval, from paired resamples of whole districts.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from support import cities, degrading, nyc
from support.cities import CITIES, Lead
from support.common import figure, parts

from placelore import Atlas, runtime
from placelore.atlas import build
from placelore.atlas.methods import registry
from placelore.atlas.regions.aggregation import Aggregation
from placelore.atlas.regions.features import ViewSettings
from placelore.atlas.regions.projection import ProjectionSettings
from placelore.linalg import unit
from placelore.storage import replace

TWINS = 10
SEEDS = (0, 1, 2)
EQUAL_SCALES = (0.25, 0.25, 0.25, 0.25)
VARIANTS = {
    "default": {},
    "equal scales": {"scale_shares": EQUAL_SCALES},
    "no density": {"density_view": 0},
    "no mix": {"labels_view": 0},
    "no words": {"words_view": 0},
    "no streets": {"streets_view": 0},
    "no attributes": {"attributes_view": 0},
    "no volume of trips": {"trips_view": 0},
    "no partners": {"partners_view": 0},
    "no amounts": {"amount_length": 1e-6},
    "gamma 0.25": {"gamma": 0.25},
    "gamma 1": {"gamma": 1},
    "64 features": {"features": 64},
}


def relearnt(name, **settings):
    """Return a city's atlas with other settings, without reading its files again."""
    corpus = cities.atlas(name).model.corpus
    with runtime.job():
        return Atlas(build.learn(corpus, registry.recipe(settings=settings)))


@cache
def untrained(name):
    return relearnt(name, samples=0)


def refitted(atlas, scale_shares=(), **settings):
    """Return an atlas's exported vectors under other settings of the features, with its words."""
    model = atlas.model
    recipe = registry.recipe(settings=settings)
    views = recipe.group(ViewSettings)
    encoder = model.embedding.encoder
    labels = encoder.labels[: views.labels]
    encoder = replace(
        encoder, projection=None, views=views, labels=labels, scale_shares=scale_shares
    )
    with runtime.job():
        sums = Aggregation(model.corpus, model.reference)
        _, regions = encoder.fit(sums, model.scores, recipe.group(ProjectionSettings), recipe.seed)
    return pd.DataFrame(regions.features, atlas.regions["id"])


def report(predictions, ours, rivals):
    """Print each method's mean R² in each city, and our leads.

    Args:
        predictions: By city and then by method, the predictions of the city's tasks.
        ours: The method whose leads are wanted.
        rivals: By a title, the methods of which the best in each city is the rival.

    Returns:
        Cities × methods: the scores.
    """
    scores = {}
    leads = {title: {} for title in rivals}
    for name, by_method in predictions.items():
        city = CITIES[name]
        scores[name] = {method: city.score(guess) for method, guess in by_method.items()}
        for title, methods in rivals.items():
            best = max(methods, key=scores[name].get)
            leads[title][name] = Lead.of(city, by_method[ours], by_method[best])
    for by_city in leads.values():
        by_city["mean"] = Lead.mean(list(by_city.values()))

    table = pd.DataFrame(scores).T
    table.loc["mean"] = table.mean()
    shown = table.round(3)
    for title, by_city in leads.items():
        shown[f"lead over {title}"] = pd.Series({name: str(one) for name, one in by_city.items()})
    print(shown.to_string(), flush=True)
    return table


def vectors():
    """A ridge on the exported vectors, beside a ridge and trees on plain counts."""
    predictions = {}
    for name, city in CITIES.items():
        exported = cities.atlas(name).vectors()
        counts = cities.counts(name)
        # The roots of counts are weighted already, which standardising would undo.
        ridge = city.ridge if name in cities.OF_TRIPS else cities.STANDARDISED_RIDGE
        predictions[name] = {
            "ridge": city.predicted(exported),
            "untrained": city.predicted(untrained(name).vectors()),
            "counts, ridge": city.predicted(counts, ridge),
            "counts, trees": city.predicted(counts, cities.TREES),
        }
    rivals = {"counts": ["counts, ridge", "counts, trees"], "untrained": ["untrained"]}
    scores = report(predictions, "ridge", rivals).loc[list(cities.OF_PLACES)]
    figure("mean R² in the four cities of places alone", scores["ridge"].mean(), at_least=0.47)
    leads = scores["ridge"] - scores[rivals["counts"]].max(axis="columns")
    figure("the least lead over counts among those", leads.min(), at_least=0)
    for name, city in CITIES.items():
        for task, score in city.scores(predictions[name]["ridge"]).items():
            figure(f"  {name}, {task}", score)


def trees():
    """Trees on the exported vectors, beside trees on plain counts."""
    predictions = {}
    for name, city in cities.OF_PLACES.items():
        predictions[name] = {
            "vectors": city.predicted(cities.atlas(name).vectors(), cities.TREES),
            "counts": city.predicted(cities.counts(name), cities.TREES),
        }
    report(predictions, "vectors", {"counts": ["counts"]})


def by_twins(city, descriptions):
    """Predict each region's values as the mean of its most alike regions in the other folds."""
    predicted = {}
    for name, task in city.tasks.items():
        rows = unit(descriptions.loc[task.values.index].to_numpy(float))
        cosines = rows @ rows.T
        cosines[task.folds[:, None] == task.folds] = -np.inf
        twins = np.argsort(-cosines, axis=1, kind="stable")[:, :TWINS]
        predicted[name] = task.values.to_numpy()[twins].mean(axis=1)
    return predicted


def character(atlas):
    return pd.DataFrame(atlas.model.view().character, atlas.regions["id"])


def twins():
    """How well the regions that ``similar`` finds share a region's outside values."""
    predictions = {}
    for name, city in CITIES.items():
        counts = cities.counts(name)
        standardised = ((counts - counts.mean()) / counts.std()).fillna(0)
        predictions[name] = {
            "twins": by_twins(city, character(cities.atlas(name))),
            "untrained": by_twins(city, character(untrained(name))),
            "counts": by_twins(city, standardised),
        }
    report(predictions, "twins", {"counts": ["counts"], "untrained": ["untrained"]})


def published():
    """HAFusion's benchmark, task by task; and its Manhattan from places and posts instead."""
    tables = {}
    for name, city in cities.OF_TRIPS.items():
        rows = {f"seed {seed}": city.embed(seed=seed).vectors() for seed in SEEDS}
        rows["untrained"] = untrained(name).vectors()
        rows["counts"] = cities.counts(name)
        tables[name] = pd.DataFrame({row: city.scores(city.predicted(rows[row])) for row in rows})
    table = pd.concat(tables).T
    table.loc["default"] = table.iloc[: len(SEEDS)].mean()
    print(table.assign(mean=table.mean(axis="columns")).round(3).to_string())
    figure("mean R² of the six tasks", table.loc["default"].mean(), at_least=0.73)

    city = CITIES["manhattan-180"]
    atlas = nyc.embed(city.inputs["regions"])
    counts = cities.counts_and_densities(city.regions, atlas.places)
    predictions = {
        "default": city.predicted(atlas.vectors()),
        "untrained": city.predicted(nyc.embed(city.inputs["regions"], samples=0).vectors()),
        "counts, ridge": city.predicted(counts, cities.STANDARDISED_RIDGE),
        "counts, trees": city.predicted(counts, cities.TREES),
    }
    scores = pd.DataFrame({method: city.scores(guess) for method, guess in predictions.items()})
    print("Manhattan-180 from places and posts", scores.T.round(3).to_string(), sep="\n")


def settings():
    """Each variant of the features, and the one that the other cities would choose for each."""
    scores = {}
    leads = {variant: [] for variant in VARIANTS}
    for name, city in CITIES.items():
        atlas = cities.atlas(name)
        default = city.predicted(atlas.vectors())
        scores[name] = {}
        for variant, changes in VARIANTS.items():
            features = refitted(atlas, **changes)
            is_same = np.array_equal(features, atlas.vectors())
            predicted = default if is_same else city.predicted(features)
            scores[name][variant] = city.score(predicted)
            if not is_same or variant == "default":
                leads[variant].append(Lead.of(city, predicted, default))
    scores = pd.DataFrame(scores)
    where_it_applies = {variant: str(Lead.mean(some)) for variant, some in leads.items()}
    print(scores.round(3).assign(lead=pd.Series(where_it_applies)).to_string())

    chosen = cities.chosen_elsewhere(scores)
    print(chosen.round(3).to_string())
    figure("mean R² with the variant that the other cities chose", chosen["score"].mean())
    figure("mean R² with the default", scores.loc["default"].mean())


def degraded():
    """The mean R² over the cities, when their inputs are made worse in one way at a time."""
    rows = {}
    for title, degrade in degrading.OF_PLACES.items():
        predictions = []
        for name in cities.OF_PLACES:
            city = degrade(degrading.as_table(name))
            atlas = city.embed()
            counts = cities.counts_and_densities(city.regions, atlas.places)
            by_method = {
                "ridge": city.predicted(atlas.vectors()),
                "equal scales": city.predicted(refitted(atlas, EQUAL_SCALES)),
                "counts": city.predicted(counts, cities.TREES),
            }
            predictions.append((city, by_method))
        rows[title] = _mean_scores(predictions)
    for title, degrade in degrading.OF_TRIPS.items():
        predictions = []
        for whole in cities.OF_TRIPS.values():
            city = degrade(whole)
            counts = cities.roots_of_counts(city.inputs["trips"], city.inputs["attributes"])
            exported = city.embed().vectors()
            by_method = {"ridge": city.predicted(exported), "counts": city.predicted(counts)}
            predictions.append((city, by_method))
        rows[title] = _mean_scores(predictions)
    print(pd.DataFrame(rows).T.fillna("").to_string())


def _mean_scores(predictions):
    """From pairs of a city and its predictions by method: mean scores, and the ridge's leads."""
    _, methods = predictions[0]
    row = {}
    for method in methods:
        row[method] = round(np.mean([city.score(by[method]) for city, by in predictions]), 3)
        if method != "ridge":
            leads = [Lead.of(city, by["ridge"], by[method]) for city, by in predictions]
            row[f"lead over {method}"] = str(Lead.mean(leads))
    return row


if __name__ == "__main__":
    known = (vectors, trees, twins, published, settings, degraded)
    parts({part.__name__: part for part in known}, sys.argv[1:])
