"""What an atlas is worth in every city that has outside values, beside plain counts.

    python benchmarks/cities.py [vectors] [twins]

Each lead is followed by its 95% interval, from paired resamples of whole districts.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from support import cities
from support.cities import CITIES, Lead
from support.common import figure, parts

from placelore import Atlas, runtime
from placelore.atlas import build
from placelore.atlas.methods import registry
from placelore.linalg import unit

TWINS = 10


def relearnt(name, **settings):
    """Return a city's atlas with other settings, without reading its files again."""
    corpus = cities.atlas(name).model.corpus
    with runtime.job():
        return Atlas(build.learn(corpus, registry.recipe(settings=settings)))


@cache
def untrained(name):
    return relearnt(name, samples=0)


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
    """A ridge and trees on the exported vectors, and the same on plain counts."""
    predictions = {}
    for name, city in CITIES.items():
        exported = cities.atlas(name).vectors()
        counts = cities.counts(name)
        # The roots of counts are weighted already, which standardising would undo.
        ridge = city.ridge if name in cities.OF_TRIPS else cities.STANDARDISED_RIDGE
        predictions[name] = {
            "ridge": city.predicted(exported),
            "trees": city.predicted(exported, cities.TREES),
            "untrained": city.predicted(untrained(name).vectors()),
            "counts, ridge": city.predicted(counts, ridge),
            "counts, trees": city.predicted(counts, cities.TREES),
        }
    rivals = {"counts": ["counts, ridge", "counts, trees"], "untrained": ["untrained"]}
    scores = report(predictions, "ridge", rivals).loc[list(cities.OF_PLACES)]
    figure("mean R² in the four cities of places alone", scores["ridge"].mean(), at_least=0.47)
    leads = scores["ridge"] - scores[rivals["counts"]].max(axis="columns")
    figure("the least lead over counts among those", leads.min(), at_least=0)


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


if __name__ == "__main__":
    known = (vectors, twins)
    parts({part.__name__: part for part in known}, sys.argv[1:])
