"""The numerical parts of predict, against plain references."""

import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

from placelore.atlas.analysis.filling import holdout, models, trials
from placelore.atlas.analysis.filling.kriging import Posterior, Process, Term
from placelore.atlas.analysis.filling.scale import Scale
from placelore.metrics import regression


def field(count, seed=0):
    """Points in a 10 km square, features, and a value that follows both."""
    random = np.random.default_rng(seed)
    points, x = random.uniform(0, 10, (count, 2)), random.normal(size=(count, 4))
    return (
        points,
        x,
        np.sin(points[:, 0]) + np.cos(points[:, 1]) + x[:, 0] + random.normal(0, 0.4, count),
    )


def test_hiding_a_block_equals_kriging_from_the_rest():
    points, x, y = field(60)
    rows, hidden = np.arange(60), np.arange(5, 20)
    process = Process.fitted([Term(spaces=(points,)), Term(x, (points,))], y, rows)
    posterior, rest = Posterior(process, y, rows), np.delete(rows, hidden)
    noisy = process.covariance(rest, rest) + np.diag(process.noise + posterior.doubt[rest])
    weights = np.linalg.solve(noisy, process.covariance(rest, hidden))
    variance = process.variance(hidden) - (weights * process.covariance(rest, hidden)).sum(axis=0)
    np.testing.assert_allclose(
        posterior.without(hidden), np.column_stack([y[rest] @ weights, variance**0.5]), 1e-5
    )
    np.testing.assert_allclose(posterior.each_alone()[7], posterior.without(np.array([7]))[0])


def test_the_fit_finds_the_noise():
    points, x, y = field(250)
    assert Process.fitted(
        [Term(spaces=(points,)), Term(x)], y, np.arange(250)
    ).noise == pytest.approx(0.16, abs=0.08)


@pytest.mark.parametrize("seed", range(3))
def test_the_tests_are_as_far_from_a_value_as_the_rows_to_fill_in(seed):
    points = field(500, seed)[0]
    for new in (np.arange(500) % 2 == 0, points[:, 0] > 7):
        known = points[~new]
        wanted = KDTree(known).query(points[new])[0]
        tests = holdout.matched(known, wanted)
        assert tests.weights @ tests.km == pytest.approx(wanted.mean(), rel=0.2)
        for row in np.flatnonzero(tests.block >= 0)[::10]:
            left = np.delete(known, tests.blocks[tests.block[row]], axis=0)
            assert tests.km[row] == pytest.approx(np.linalg.norm(left - known[row], axis=1).min())


@pytest.mark.parametrize("at_once", [1000, 100], ids=["all at once", "in neighbourhoods"])
def test_features_add_to_kriging_and_the_intervals_hold(at_once, monkeypatch):
    for name, value in {"_ALL_AT_ONCE": at_once, "_TILE": 50, "_NEAR": 90, "_AFAR": 30}.items():
        monkeypatch.setattr(models, name, value)
    points, x, y = field(1200)
    values, none = np.where(np.arange(1200) < 250, y, np.nan), np.empty((1200, 0))
    (case,) = trials.cases(values, none)
    trial = trials.Trial(
        case, values, points, none, {"x": [x], "kriging": []}, Scale(), np.ones(1200, bool), 0
    )
    estimate, low, high = trial.filled("x").T
    true = regression.r2(y[250:], estimate)
    assert true > 0.8 > 0.5 > regression.r2(y[250:], trial.filled("kriging")[:, 0]) > 0.25
    assert regression.r2(y[:250], trial.tested("x")[:, 0]) == pytest.approx(true, abs=0.05)
    assert 0.74 < ((low <= y[250:]) & (y[250:] <= high)).mean() < 0.86


@pytest.mark.parametrize("seed", range(5))
def test_every_row_is_in_a_case_whose_covariates_it_has(seed):
    random = np.random.default_rng(seed)
    values = np.where(random.random(80) < 0.6, random.random(80), np.nan)
    covariates = np.where(random.random((80, 4)) < random.random(4) + 0.2, 1.0, np.nan)
    found = trials.cases(values, covariates)
    assert (
        sorted(np.concatenate([case.new for case in found]))
        == np.flatnonzero(np.isnan(values)).tolist()
    )
    assert set(np.concatenate([case.known for case in found])) == set(
        np.flatnonzero(~np.isnan(values))
    )
    for case in found:
        assert len(case.known) >= trials.FEWEST
        assert not np.isnan(covariates[np.append(case.known, case.new)][:, case.covariates]).any()


def test_spatial_folds_keep_neighbours_out_of_training(atlas):
    blocks = np.flatnonzero(atlas.regions["layer"] == "blocks")
    shapes, touching = (
        atlas.view().corpus.geometries[blocks],
        atlas.view().corpus.neighbours[blocks][:, blocks],
    )
    folds = regression.folds_of(
        regression.spatial_groups(shapely.get_coordinates(shapely.centroid(shapes)), 5), touching
    )
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(blocks)))
    assert not any(
        shapely.intersects(shapes[train, None], shapes[test]).any() for train, test in folds
    )


def test_the_ridge_path_equals_scikit_learn():
    from sklearn.linear_model import Ridge

    x, y = np.random.default_rng(0).normal(size=(30, 5)), np.arange(30.0)
    expected = [Ridge(alpha).fit(x, y).predict(x[:4]) for alpha in (0.1, 10)]
    np.testing.assert_allclose(regression.ridge_path(x, y, x[:4], np.array([0.1, 10])).T, expected)
