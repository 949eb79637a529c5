"""Ranking measures and splits: by hand, and against scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics as reference

from placelore.metrics import splits
from placelore.metrics.ranking import Hits, coverage, novelty


def test_cases_worked_by_hand():
    hits = Hits.of([[7, 1, 9, 2, 5], [3, 4], [8]], [[1, 2, 6], [3], [0]])
    assert hits.precision(5).tolist() == [2 / 5, 1 / 5, 0]  # A short list is no excuse.
    assert hits.recall(5).tolist() == [2 / 3, 1, 0]
    assert hits.recall(2).tolist() == [1 / 3, 1, 0]
    assert hits.average_precision().tolist() == [(1 / 2 + 2 / 4) / 3, 1, 0]
    assert hits.average_precision(2).tolist() == [(1 / 2) / 2, 1, 0]
    assert hits.ndcg(5) == pytest.approx(
        [(0.63093 + 0.43068) / (1 + 0.63093 + 0.5), 1, 0], abs=1e-5
    )
    assert Hits.of([[1]], [[1]], np.array([4])).recall(1).tolist() == [1 / 4]
    assert coverage(np.array([0, 2, 2]), 8) == 1 / 4
    assert novelty(np.array([0, 1]), np.array([3, 0]), 7) == (1 + 3) / 2


@pytest.mark.parametrize("seed", range(3))
def test_against_scikit_learn(seed):
    rng, k = np.random.default_rng(seed), 7
    scores, truth = rng.random((12, 30)), rng.random((12, 30)) < rng.uniform(0.05, 0.5, (12, 1))
    truth[:, 0] = True
    hits = Hits.of(np.argsort(-scores), [row.nonzero()[0] for row in truth])
    for row, (wanted, values) in enumerate(zip(truth, scores, strict=True)):
        top = values >= np.sort(values)[-k]
        assert hits.precision(k)[row] == pytest.approx(reference.precision_score(wanted, top))
        assert hits.recall(k)[row] == pytest.approx(reference.recall_score(wanted, top))
        assert hits.average_precision()[row] == pytest.approx(
            reference.average_precision_score(wanted, values)
        )
        assert hits.ndcg(k)[row] == pytest.approx(reference.ndcg_score([wanted], [values], k=k))


def test_a_split_by_time_holds_out_the_latest_and_leaves_everyone_something():
    users, days = np.array([0, 0, 0, 0, 0, 1]), np.array([5, np.nan, 9, 2, 7, 3])
    position = splits.positions(users, np.random.default_rng(0), days)
    assert position.tolist() == [2, 0, 4, 1, 3, 0]
    assert splits.last_share(users, position, 0.4).tolist() == [
        False,
        False,
        True,
        False,
        True,
        False,
    ]
    assert splits.last_share(users, position, 1.0).tolist() == [
        True,
        False,
        True,
        True,
        True,
        False,
    ]


def test_a_return_after_the_cut_is_not_learnt_from():
    users, days, held = (
        np.array([0, 0, 0, 1]),
        np.array([1.0, 2, 3, 9]),
        np.array([False, True, False, False]),
    )
    assert splits.before_cut(users, days, held).tolist() == [True, False, False, True]
