"""Bootstrap intervals."""

from collections.abc import Callable

import numpy as np


def bootstrap(
    statistic: Callable[[np.ndarray], float], count: int, seed: int = 0, repeats: int = 500
) -> tuple[float, float, float]:
    """A statistic of row numbers, and its 95% percentile interval over resamples of ``count`` rows.

    For a paired interval, let the statistic be the difference of two methods on the same rows.
    """
    if not count:
        return np.nan, np.nan, np.nan
    generator = np.random.default_rng(seed)
    values = [statistic(generator.integers(0, count, count)) for _ in range(repeats)]
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(statistic(np.arange(count))), float(low), float(high)


def mean_interval(values: np.ndarray, seed: int = 0) -> tuple[float, float, float]:
    """The mean, and its 95% interval."""
    return bootstrap(lambda rows: float(values[rows].mean()), len(values), seed)
