"""Bootstrap intervals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_PERCENTILES = (2.5, 97.5)


class Interval(NamedTuple):
    """A statistic, and its 95% interval."""

    value: float
    low: float
    high: float


def bootstrap(
    statistic: Callable[[np.ndarray], float], count: int, seed: int = 0, repeats: int = 500
) -> Interval:
    """A statistic of row numbers, with its percentile interval over resamples of ``count`` rows.

    For a paired interval, let the statistic be the difference of two methods on the same rows.
    """
    if not count:
        return Interval(np.nan, np.nan, np.nan)
    generator = np.random.default_rng(seed)
    values = [statistic(generator.integers(0, count, count)) for _ in range(repeats)]
    low, high = np.nanpercentile(values, _PERCENTILES)
    return Interval(float(statistic(np.arange(count))), float(low), float(high))


def mean_interval(values: np.ndarray, seed: int = 0) -> Interval:
    """The mean, with its interval."""
    return bootstrap(lambda rows: float(values[rows].mean()), len(values), seed)
