"""What the tests say of each model's accuracy on the rows that are filled in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from placelore.atlas.analysis.interpolation.holdout import Locations
from placelore.atlas.analysis.interpolation.trials import FEWEST, Estimates, Trial
from placelore.metrics.intervals import Interval, bootstrap

ATLAS = "atlas vectors"
MEAN = "mean"
_NOTHING = 0.02  # A model with a lower R² is said to explain nothing.
_TINY_WIDTH = 1e-300  # It stands for a divisor of 0.
_LEAST_NARROWING = 1e-9  # So does this.
# Where a few rows hold nearly all the variance, a resample without them sends R² towards −∞. So a
# resample counts as having at least this share of the variance of all the tests. If many have less,
# R² has no lower bound to speak of, and it is left blank.
_LEAST_VARIANCE = 0.01


class Gain(NamedTuple):
    """How much R² the vectors add to the best of the baselines."""

    rival: str
    r2: Interval


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted mean. The resamples need thousands, and NumPy's own is slow to start."""
    return float(values @ weights / weights.sum())


def _variance(values: np.ndarray, weights: np.ndarray) -> float:
    return _mean((values - _mean(values, weights)) ** 2, weights)


@dataclass(frozen=True)
class CrossValidation:
    """The tests of all trials together, with an entry for each known row that was tested.

    A trial weighs as much as its share of the rows that are filled in without extrapolating.
    """

    actual: np.ndarray
    weights: np.ndarray  # They sum to one.
    locations: Locations
    estimates: dict[str, Estimates]  # By model.
    errors: dict[str, np.ndarray]  # By model, and for the plain mean.
    allowance: float  # As in ``Holdout``: how much errors are raised for having few tests.
    seed: int
    narrowing: float = 1.0  # The variance of the rows filled in, over that of the tests.

    @classmethod
    def of(cls, trials: Sequence[Trial], seed: int) -> "CrossValidation":
        counts = np.array([(~trial.extrapolated).sum() for trial in trials], float)
        if not counts.any():  # The first trial then speaks for all.
            counts[0] = 1
        used = [trial for trial, count in zip(trials, counts, strict=True) if count]
        shares = counts[counts > 0] / counts.sum()
        weights = [trial.holdout.weights * share for trial, share in zip(used, shares, strict=True)]
        actual = np.concatenate([trial.actual for trial in used])
        points = np.vstack([trial.task.points[: len(trial.actual)] for trial in used])

        # The trials' estimates, lower bounds and upper bounds are each joined end to end.
        estimates = {
            name: Estimates(*np.hstack([trial.tested(name) for trial in used]))
            for name in used[0].models
        }
        errors = {name: tested.predicted - actual for name, tested in estimates.items()}
        errors[MEAN] = np.concatenate([trial.plain_mean() for trial in used]) - actual
        allowance = max(trial.holdout.allowance for trial in used)
        locations = Locations.of(points)
        return cls(actual, np.concatenate(weights), locations, estimates, errors, allowance, seed)

    @cached_property
    def _least_variance(self) -> float:
        return _LEAST_VARIANCE * _variance(self.actual, self.weights)

    def _squared_error(self, name: str, weights: np.ndarray | None = None) -> float:
        weights = self.weights if weights is None else weights
        return _mean(self.errors[name] ** 2, weights)

    def _r2(self, name: str, weights: np.ndarray) -> float:
        """R² = 1 − the mean squared error / the variance."""
        variance = max(_variance(self.actual, weights), self._least_variance)
        return 1 - self._squared_error(name, weights) / (self.narrowing * variance)

    def _resampled(self, statistic: Callable[[np.ndarray], float]) -> Interval:
        """A statistic of the tests' weights. The rows at one position are drawn together."""
        count = len(self.locations)

        def of_sample(drawn: np.ndarray) -> float:
            times_drawn = np.bincount(drawn, minlength=count)
            return statistic(self.weights * times_drawn[self.locations.of_row])

        return bootstrap(of_sample, count, self.seed)

    def _gain(self) -> Gain:
        rival = min((name for name in self.errors if name != ATLAS), key=self._squared_error)

        def gain(weights: np.ndarray) -> float:
            return self._r2(ATLAS, weights) - self._r2(rival, weights)

        return Gain(rival, self._resampled(gain))

    def best(self) -> str:
        """The vectors, unless a baseline does clearly better: a close race is decided by chance."""
        rival, gain = self._gain()
        standard_error = (gain.high - gain.value) / 2  # A 95% interval reaches about two of them.
        if gain.value + standard_error >= 0:
            return ATLAS
        if rival == MEAN:  # The plain mean is only a yardstick, and never fills in.
            return min(self.estimates, key=self._squared_error)
        return rival

    def referred_to(self, name: str, filled: Estimates) -> "CrossValidation":
        """Rescale the tests, so that their figures hold for the rows that this model filled in.

        If those rows' intervals are twice as wide as the tests', their errors are taken to be twice
        as large. Their variance is that of their estimates plus that of their errors: one part of
        town varies less than the whole, so the same errors explain less of it.
        """
        if not len(filled.predicted):
            return self
        tested = self.estimates[name]
        tested_width = max(self.weights @ (tested.high - tested.low), _TINY_WIDTH)
        harder = self.allowance * (filled.high - filled.low).mean() / tested_width
        errors = {model: self.errors[model] * harder for model in self.estimates}
        errors[MEAN] = self.errors[MEAN] * max(harder, 1)
        referred = replace(self, errors=errors)
        if len(filled.predicted) < 2 * FEWEST:  # Too few to have a variance of their own.
            return referred

        among_tests = _variance(tested.predicted, self.weights) + self._squared_error(name)
        among_filled = float(filled.predicted.var()) + referred._squared_error(name)
        widest = max(among_filled, among_tests, _variance(self.actual, self.weights))
        return replace(referred, narrowing=max(among_filled / widest, _LEAST_NARROWING))

    def table(self) -> list[dict[str, object]]:
        """A row for each model: model, r2, r2_low, r2_high, mae."""
        variance = self._resampled(partial(_variance, self.actual))
        has_lower_bound = variance.low > self._least_variance
        rows: list[dict[str, object]] = []
        for name, errors in self.errors.items():
            r2 = self._resampled(partial(self._r2, name))
            low = r2.low if has_lower_bound else np.nan
            mae = float(self.weights @ np.abs(errors))
            row = {"model": name, "r2": r2.value, "r2_low": low, "r2_high": r2.high, "mae": mae}
            rows.append(row)
        return rows

    def blank_table(self) -> list[dict[str, object]]:
        """The same rows without figures, for where the tests speak for no row."""
        blanks = dict.fromkeys(["r2", "r2_low", "r2_high", "mae"], np.nan)
        return [{"model": name, **blanks} for name in self.errors]

    def verdict(self, best: str) -> str:
        """A note on whether the atlas's vectors help."""
        if self._r2(best, self.weights) < _NOTHING:
            return (
                "The vectors do not help here, nor does any baseline: "
                f"the estimates, from {best}, say little."
            )
        rival, gain = self._gain()
        interval = f"95% interval {gain.low:+.3f} to {gain.high:+.3f}"
        difference = f"{gain.value:+.3f} R² against {rival} ({interval})"
        if best != ATLAS:
            return f"The vectors do not help here: {difference}. The estimates are from {best}."
        if gain.low > 0:
            return f"The vectors help: {difference}."
        return f"The vectors do not clearly help here: {difference}."

    def coverage(self, name: str) -> float:
        """The share of the hidden values that lie in their intervals."""
        tested = self.estimates[name]
        is_inside = (tested.low <= self.actual) & (self.actual <= tested.high)
        return float(self.weights @ is_inside)
