"""How well ``predict`` fills in the outside values of each city, beside kriging and trees.

    python benchmarks/analysis.py [scattered] [districts] [far]

Each lead is followed by its 95% interval, from paired resamples of whole districts.
"""

import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from cities import untrained
from scipy.stats import norm
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from support import cities
from support.cities import CITIES, Lead, Task
from support.common import figure, parts

from placelore.atlas.analysis.interpolation.scale import Scale
from placelore.metrics.regression import r2

NAMES = [*cities.OF_PLACES, "new-york"]
MOST_REGIONS = 600  # A larger city is sampled, as each of the hundreds of runs fits four models.
SHARE_HIDDEN = 0.7
FEWEST_HIDDEN = 1200  # Scattered regions are drawn anew until so many have been hidden.
KRIGING_SAMPLE = 300
DIRECTIONS = np.linspace(0, np.pi, 8, endpoint=False)
ERRORS = norm.ppf(np.arange(0.025, 1, 0.05))


@cache
def tasks(name):
    """A city's tasks, in a sample of its regions."""
    random = np.random.default_rng(0)
    sampled = {}
    for title, task in CITIES[name].tasks.items():
        rows = np.sort(random.permutation(len(task.values))[:MOST_REGIONS])
        sampled[title] = rows_of(task, rows)
    return sampled


def rows_of(task, rows):
    return Task(task.values.iloc[rows], task.folds[rows], task.districts[rows], task.limits)


@cache
def positions(name):
    """The regions' centres in kilometres, by id."""
    return CITIES[name].regions.centroid.get_coordinates() / 1000


def by_predict(atlas, values, hidden):
    """Return predict's rows for the hidden regions, with the truth and the R² that it stated."""
    known = values[~hidden].rename("value").rename_axis("id").reset_index()
    table = atlas.predict(known, "value", quiet=True)
    rows = table.set_index("id").loc[values.index[hidden]]
    rows = rows.assign(actual=values[hidden], stated=table.attrs["accuracy"][0]["r2"])
    return rows.assign(held=rows["actual"].between(rows["low"], rows["high"]))


def by_kriging(name, values, hidden):
    """scikit-learn's kriging, fitted by likelihood, on the scale that predict takes."""
    km = positions(name).loc[values.index].to_numpy()
    known = values[~hidden].to_numpy()
    scale = Scale.suited_to(known)
    y = scale.transform(known)

    covariance = 1.0 * kernels.Matern(km.std(axis=0).mean(), nu=0.5) + kernels.WhiteKernel(0.2)
    sample = np.random.default_rng(0).permutation(len(y))[:KRIGING_SAMPLE]
    trial = GaussianProcessRegressor(covariance, normalize_y=True)
    trial.fit(km[~hidden][sample], y[sample])
    model = GaussianProcessRegressor(trial.kernel_, optimizer=None, normalize_y=True)
    mean, sd = model.fit(km[~hidden], y).predict(km[hidden], return_std=True)
    return scale.inverse(mean[:, None] + sd[:, None] * ERRORS).mean(axis=1)


def by_trees(name, values, hidden):
    """Trees on counts and densities, and on the position along each of several directions."""
    km = positions(name).loc[values.index].to_numpy()
    along = km @ [np.cos(DIRECTIONS), np.sin(DIRECTIONS)]
    rows = np.hstack([cities.counts(name).loc[values.index], along])
    return clone(cities.TREES).fit(rows[~hidden], values[~hidden]).predict(rows[hidden])


def compared(hiding):
    """Print the R² of each method on all that was hidden, and return predict's runs by city."""
    runs = {}
    scores = {}
    leads = {}
    for name in NAMES:
        runs[name] = []
        hidden_tasks = {}
        predictions = {method: {} for method in ("predict", "untrained", "kriging", "trees")}
        for title, task in tasks(name).items():
            values = task.values
            masks = hiding(task)
            ours = [by_predict(cities.atlas(name), values, hidden) for hidden in masks]
            plain = [by_predict(untrained(name), values, hidden) for hidden in masks]
            guesses = {
                "predict": [run["predicted"] for run in ours],
                "untrained": [run["predicted"] for run in plain],
                "kriging": [by_kriging(name, values, hidden) for hidden in masks],
                "trees": [by_trees(name, values, hidden) for hidden in masks],
            }
            for method, pieces in guesses.items():
                predictions[method][title] = np.concatenate(pieces).clip(*task.limits)
            hidden_tasks[title] = rows_of(task, np.concatenate([*map(np.flatnonzero, masks)]))
            runs[name] += ours

        city = replace(CITIES[name], make_tasks=lambda _, made=hidden_tasks: made)
        scores[name] = {method: city.score(guess) for method, guess in predictions.items()}
        rival = max(("kriging", "trees"), key=scores[name].get)
        leads[name] = Lead.of(city, predictions["predict"], predictions[rival])

    table = pd.DataFrame(scores).T
    table.loc["mean"] = table.mean()
    leads["mean"] = Lead.mean(list(leads.values()))
    print(table.round(3).assign(lead=[str(lead) for lead in leads.values()]).to_string())
    figure("the least lead in a city", min(lead.value for lead in leads.values()), at_least=0)
    return runs


def report_intervals(title, runs):
    """Print the share of the hidden values that lie in their intervals, and the share marked."""
    rows = pd.concat(runs)
    in_each = [run["held"].mean() for run in runs]
    about = f"{min(in_each):.0%} to {max(in_each):.0%} in a run; {rows['extrapolated'].mean():.0%}"
    name = f"{title}: in the 80% interval ({about} marked)"
    held = rows["held"].mean()
    nearer_limit = {"at_least": 0.75} if held < 0.8 else {"at_most": 0.85}
    figure(name, held, **nearer_limit)


def at_random(task):
    count = len(task.values)
    draws = int(np.ceil(FEWEST_HIDDEN / (SHARE_HIDDEN * count)))
    return list(np.random.default_rng(0).random((draws, count)) < SHARE_HIDDEN)


def scattered():
    """Most regions are hidden at random."""
    for name, runs in compared(at_random).items():
        report_intervals(name, runs)
        unmarked = [run[~run["extrapolated"]] for run in runs]
        misses = [run["stated"].iloc[0] - r2(run["actual"], run["predicted"]) for run in unmarked]
        figure("  the stated R² is off by", np.abs(misses).mean())


def districts():
    """Each fold of whole districts is hidden in turn."""
    by_city = compared(lambda task: [task.folds == fold for fold in np.unique(task.folds)])
    for name, runs in by_city.items():
        report_intervals(name, runs)


def far():
    """The northern, southern, eastern and western 30% are hidden in turn, and then Manhattan."""
    for name in NAMES:
        runs = []
        for task in tasks(name).values():
            km = positions(name).loc[task.values.index].to_numpy()
            ends = [along > np.quantile(along, 0.7) for along in (*km.T, *-km.T)]
            runs += [by_predict(cities.atlas(name), task.values, hidden) for hidden in ends]
        report_intervals(f"an end of {name}", runs)

    runs = []
    for task in tasks("new-york").values():
        in_manhattan = task.values.index.str.startswith("nyct2010/1")
        runs.append(by_predict(cities.atlas("new-york"), task.values, in_manhattan))
    report_intervals("Manhattan", runs)


if __name__ == "__main__":
    parts({part.__name__: part for part in (scattered, districts, far)}, sys.argv[1:])
