"""What the tests say of each model's accuracy on the rows that are filled in."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from placelore.atlas.analysis.filling.trials import FEWEST, Trial
from placelore.metrics.intervals import bootstrap

ATLAS, MEAN = "atlas vectors", "mean"
_NOTHING = 0.02  # An R² that explains nothing.


class Tests:
    """The tests of all cases, each case weighing as much as its share of the rows to fill in."""

    def __init__(self, trials: Sequence[Trial], seed: int) -> None:
        shares = np.array([one.comparable.sum() for one in trials], float)
        shares = shares if shares.any() else np.eye(len(trials))[0]
        trials = [one for one, share in zip(trials, shares, strict=True) if share]
        weights = [
            one.holdout.weights * share
            for one, share in zip(trials, shares[shares > 0], strict=True)
        ]
        self.weights, self.seed = np.concatenate(weights) / shares.sum(), seed
        self.actual = np.concatenate([one.actual for one in trials])
        self.answers = {
            name: np.vstack([one.tested(name) for one in trials]) for name in trials[0].models
        }
        self.errors = {name: answers[:, 0] - self.actual for name, answers in self.answers.items()}
        self.errors[MEAN] = np.concatenate([one.plain_mean() for one in trials]) - self.actual
        self._narrowing, self._allowance = 1.0, max(one.holdout.allowance for one in trials)

    def _variance(self, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        values, weights = values[rows], self.weights[rows]
        return max(
            float(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights)),
            1e-300,
        )

    def _squared(self, name: str, rows: np.ndarray | slice = slice(None)) -> float:
        return float(np.average(self.errors[name][rows] ** 2, weights=self.weights[rows]))

    def _r2(self, name: str, rows: np.ndarray) -> float:
        return 1 - self._squared(name, rows) / (self._narrowing * self._variance(self.actual, rows))

    def _gain(self) -> tuple[str, float, float, float]:
        rival = min((name for name in self.errors if name != ATLAS), key=self._squared)
        return rival, *bootstrap(
            lambda rows: self._r2(ATLAS, rows) - self._r2(rival, rows), len(self.actual), self.seed
        )

    def best(self) -> str:
        """The vectors, unless a baseline does clearly better: a close race is decided by chance."""
        rival, gain, _, high = self._gain()
        if gain + (high - gain) / 2 >= 0:
            return ATLAS
        return min(self.answers, key=self._squared) if rival == MEAN else rival

    def refer_to(self, name: str, filled: np.ndarray) -> None:
        """Make the figures those of the rows filled in, given as rows × (estimate, low, high).

        Their errors are to the tests' as their intervals are. Their variance is that of their estimates and errors:
        one part of town varies less than the whole, so the same errors explain less of it.
        """
        if not len(filled):
            return
        estimate, low, high = self.answers[name].T
        among_tests = self._variance(estimate) + self._squared(name)
        harder = (
            self._allowance
            * (filled[:, 2] - filled[:, 1]).mean()
            / max(self.weights @ (high - low), 1e-300)
        )
        self.errors |= {one: self.errors[one] * harder for one in self.answers}
        self.errors[MEAN] *= max(harder, 1)
        if len(filled) >= 2 * FEWEST:
            among_filled = float(filled[:, 0].var()) + self._squared(name)
            self._narrowing = among_filled / max(
                among_filled, among_tests, self._variance(self.actual)
            )

    def table(self) -> list[dict[str, object]]:
        """model, r2, r2_low, r2_high, mae"""
        rows = []
        for name, errors in self.errors.items():
            r2, low, high = bootstrap(partial(self._r2, name), len(errors), self.seed)
            mae = float(self.weights @ np.abs(errors))
            rows.append({"model": name, "r2": r2, "r2_low": low, "r2_high": high, "mae": mae})
        return rows

    def verdict(self, best: str) -> str:
        rival, gain, low, high = self._gain()
        if self._r2(best, np.arange(len(self.actual))) < _NOTHING:
            return f"The vectors do not help here, nor does any baseline: the estimates, from {best}, say little."
        difference = f"{gain:+.3f} R² against {rival} (95% interval {low:+.3f} to {high:+.3f})"
        if best != ATLAS:
            return f"The vectors do not help here: {difference}. The estimates are from {best}."
        return f"The vectors {'help' if low > 0 else 'do not clearly help here'}: {difference}."

    def coverage(self, name: str) -> float:
        _, low, high = self.answers[name].T
        return float(self.weights @ ((low <= self.actual) & (self.actual <= high)))
