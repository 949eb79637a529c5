"""The numerical parts of predict, against plain references."""

import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

from placelore import runtime
from placelore.atlas.analysis.interpolation import applicability, holdout, models, trials
from placelore.atlas.analysis.interpolation.kriging import Posterior, Process, Term
from placelore.atlas.analysis.interpolation.scale import Scale
from placelore.metrics import regression


@pytest.fixture(autouse=True)
def one_thread():
    """BLAS's own threads only wait for each other on matrices so small."""
    with runtime.job(1):
        yield


def field(count, seed=0):
    """Points in a 10 km square, features, and a value that follows both."""
    random = np.random.default_rng(seed)
    points, x = random.uniform(0, 10, (count, 2)), random.normal(size=(count, 4))
    return (
        points,
        x,
        np.sin(points[:, 0]) + np.cos(points[:, 1]) + x[:, 0] + random.normal(0, 0.4, count),
    )


def dataset(values, points, blocks=(), covariates=None, weighted=None):
    """One model, called "model", on a plain scale. Its first block also says what is alike."""
    if covariates is None:
        covariates = np.empty((len(values), 0))
    odd_size = np.zeros(len(values), bool)
    likeness = models.standardised(blocks[0], ~np.isnan(values)) if blocks else None
    features = {"model": models.Features(list(blocks), weighted, likeness)}
    return trials.Dataset(values, points, covariates, features, Scale(), odd_size)


def trial_of(y, known, points, blocks=(), covariates=None):
    """A trial in which only the first rows are known."""
    values = np.where(np.arange(len(y)) < known, y, np.nan)
    data = dataset(values, points, blocks, covariates)
    (case,) = trials.cases(data)
    return trials.Trial(data, case, 0)


def filled_r2(y, known, points, blocks=(), covariates=None):
    filled = trial_of(y, known, points, blocks, covariates).filled("model")
    return regression.r2(y[known:], filled.predicted)


@pytest.fixture
def small_neighbourhoods(monkeypatch):
    for name, value in {"_ALL_AT_ONCE": 100, "_TILE": 50, "_NEAR": 90, "_AFAR": 30}.items():
        monkeypatch.setattr(models, name, value)


def test_hiding_a_block_equals_kriging_from_the_rest():
    points, x, y = field(60)
    rows, hidden = np.arange(60), np.arange(5, 20)
    process = Process.fitted([Term(spaces=(points,)), Term(x, (points,))], y, rows)
    posterior, rest = Posterior(process, y, rows), np.delete(rows, hidden)
    noisy = process.covariance(rest, rest) + np.diag(process.noise + posterior.outlier_noise[rest])
    weights = np.linalg.solve(noisy, process.covariance(rest, hidden))
    variance = process.variance(hidden) - (weights * process.covariance(rest, hidden)).sum(axis=0)
    np.testing.assert_allclose(posterior.without(hidden), [y[rest] @ weights, variance**0.5], 1e-5)
    seventh = np.array([7])
    alone = np.array(posterior.each_alone())[:, seventh]
    np.testing.assert_allclose(alone, posterior.without(seventh))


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


def test_rows_at_one_position_are_hidden_together():
    points = np.tile(field(30)[0], (3, 1))
    tests = holdout.matched(points, np.zeros(5))
    assert tests.weights.sum() == pytest.approx(1)
    for row, point in enumerate(points):
        left = np.delete(points, tests.blocks[tests.block[row]], axis=0)
        assert np.linalg.norm(left - point, axis=1).min() > 0


@pytest.mark.parametrize("in_neighbourhoods", [False, True])
def test_features_add_to_kriging_and_the_intervals_hold(in_neighbourhoods, request):
    if in_neighbourhoods:
        request.getfixturevalue("small_neighbourhoods")
    points, x, y = field(1200)
    trial = trial_of(y, 250, points, [x])
    estimate, low, high = trial.filled("model")
    true = regression.r2(y[250:], estimate)
    assert true > 0.8 > 0.5 > filled_r2(y, 250, points) > 0.25
    assert regression.r2(y[:250], trial.tested("model").predicted) == pytest.approx(true, abs=0.05)
    assert 0.74 < ((low <= y[250:]) & (y[250:] <= high)).mean() < 0.86
    assert trial.extrapolated.mean() < 0.03


# Each of the next tests plants what one part of the model is for, and fails without that part.


def test_a_further_block_of_features_has_its_effect():
    points, x, _ = field(300)
    assert filled_r2(x[:, 3], 60, points, [x[:, :2], x[:, 2:]]) > 0.9


def test_the_columns_of_the_weighted_block_count_by_their_variances():
    """The value follows one strong column, which 150 faint ones would drown if all were alike."""
    points = field(200)[0]
    x = np.random.default_rng(1).normal(size=(200, 151)) * [1, *[0.01] * 150]
    values = np.where(np.arange(200) < 40, x[:, 0], np.nan)
    data = dataset(values, points, weighted=models.normalised(x, slice(40)))
    filled = trials.Trial(data, *trials.cases(data), 0).filled("model")
    assert regression.r2(x[40:, 0], filled.predicted) > 0.9 > filled_r2(x[:, 0], 40, points, [x])


def test_ranks_are_among_the_known_rows_and_a_blank_ranks_midway():
    column = np.array([[1], [5], [5], [1000], [np.nan], [-7], [10**9]])
    ranks = models.ranked(column, slice(5)).ravel()
    np.testing.assert_allclose(ranks / ranks[3] * 3, [-3, 0, 0, 3, 0, -4, 4], atol=1e-9)


def test_rows_that_are_alike_have_like_values_where_no_straight_line_fits():
    points, x, _ = field(450)
    assert filled_r2(np.cos(2 * x[:, 0]), 150, points, [x[:, :1]]) > 0.35


def test_a_covariates_effect_may_be_a_curve():
    points, x, _ = field(300)
    assert filled_r2(np.cos(2 * x[:, 0]), 100, points, covariates=x[:, :1]) > 0.8


def test_a_covariates_straight_line_goes_on_beyond_the_known_values():
    points, x, _ = field(100)
    last_year = np.sort(x[:, :1], axis=0)
    assert filled_r2(last_year.ravel(), 70, points, covariates=last_year) > 0.9


def test_neighbourhoods_learn_the_features_from_all_known_rows(small_neighbourhoods):
    """There are more features than any neighbourhood has rows."""
    points = field(600)[0]
    x = np.random.default_rng(1).normal(size=(600, 150))
    assert filled_r2(x.sum(axis=1), 330, points, [x]) > 0.85


def test_what_a_shops_months_share_is_not_taken_for_its_neighbourhoods():
    random = np.random.default_rng(0)
    shops = field(260)[0]
    trend = np.sin(shops[:, 0] / 2)
    shop = np.append(np.tile(np.arange(60), 3), np.arange(60, 260))
    y = (trend + random.normal(0, 0.8, 260))[shop] + random.normal(0, 0.05, len(shop))
    estimates = trial_of(y, 180, shops[shop]).filled("model").predicted
    assert regression.r2(trend[60:], estimates) > 0.75


def test_an_outlier_pulls_its_neighbours_little():
    points = field(100)[0]
    y = np.zeros(100)
    y[0] = 10
    rows = np.arange(100)
    process = Process([Term(spaces=(points,))], [np.log([1, 3])], noise=0.2)
    neighbour = KDTree(points).query(points[0], [2])[1]
    covariance = process.covariance(rows, rows)
    gaussian = covariance[neighbour] @ np.linalg.solve(covariance + 0.2 * np.eye(100), y)
    assert 0 < Posterior(process, y, rows).at(neighbour).mean < gaussian / 3


@pytest.mark.parametrize("known", [15, 100, 900])
def test_scattered_gaps_are_not_unsampled_ground_though_the_suburbs_are_sparse(known):
    random = np.random.default_rng(0)
    shares = []
    for _ in range(10):
        points = random.normal(size=(1000, 2)) * random.choice([1, 4], (1000, 1))
        shares.append(applicability.on_unsampled_ground(points[:known], points[known:]).mean())
    assert np.mean(shares) < (0.1 if known < 20 else 0.04)


@pytest.mark.parametrize("part", ["end", "middle"])
def test_a_part_of_town_without_values_is_unsampled_up_to_its_edge(part):
    points = field(1500)[0]
    hidden = points[:, 0] > 7 if part == "end" else np.abs(points - 5).max(axis=1) < 2
    assert applicability.on_unsampled_ground(points[~hidden], points[hidden]).mean() > 0.93


def test_scattered_rows_of_an_unknown_character_are_marked_and_their_intervals_hold():
    points, x, _ = field(500)
    unlike = np.arange(500) >= 400
    x[unlike, 1] += 8
    y = x[:, 0] + 0.7 * unlike + np.random.default_rng(1).normal(0, 0.5, 500)
    trial = trial_of(y, 200, points, [x])
    np.testing.assert_allclose(trial.extrapolated.reshape(3, -1).mean(axis=1), [0, 0, 1], atol=0.04)
    _, low, high = trial.filled("model")
    assert ((low <= y[200:]) & (y[200:] <= high))[unlike[200:]].mean() > 0.75


@pytest.mark.parametrize(
    ("positions", "noise"), [(np.arange(150), 1e-6), (np.arange(150) % 50, 0.05)]
)
def test_repeated_rows_do_not_make_ordinary_new_ones_seem_unlike(positions, noise):
    """They are copies but for rounding, or the months of one shop with a covariate that moves."""
    x = field(100)[1]
    repeated = np.tile(x[:50], (3, 1)) + np.random.default_rng(1).normal(0, noise, (150, 4))
    dissimilarity = applicability.Dissimilarity.of([np.vstack([repeated, x[50:]])], positions, 0)
    assert dissimilarity.beyond_the_known().mean() < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_every_row_is_in_a_case_whose_covariates_it_has(seed):
    random = np.random.default_rng(seed)
    values = np.where(random.random(80) < 0.6, random.random(80), np.nan)
    covariates = np.where(random.random((80, 4)) < random.random(4) + 0.2, 1.0, np.nan)
    found = trials.cases(dataset(values, random.random((80, 2)), covariates=covariates))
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
        atlas.model.view().corpus.geometries[blocks],
        atlas.model.view().corpus.neighbours[blocks][:, blocks],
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


@pytest.mark.parametrize(("columns", "marked"), [(1, False), (3, True)])
def test_a_strip_at_the_edge_of_town_is_unsampled_once_it_is_a_few_blocks_deep(columns, marked):
    row, column = np.divmod(np.arange(14 * 14), 14)
    points = np.column_stack([0.11 * column, 0.16 * row])
    hidden = column < columns
    assert (applicability.on_unsampled_ground(points[~hidden], points[hidden]) == marked).all()
