"""The scale that models work on: the value itself, its square root or its logarithm."""

from dataclasses import dataclass

import numpy as np

PLAIN = "plain"
SQUARE_ROOT = "square-root"
LOG = "log"
_OFFSET_QUANTILE = 0.1  # Zero has no logarithm, so this quantile of the positive values is added.


def _is_skewed(values: np.ndarray) -> bool:
    """Whether the skewness is above one."""
    deviations = values - values.mean()
    return bool((deviations**3).mean() > (deviations**2).mean() ** 1.5)


@dataclass(frozen=True)
class Scale:
    """A transformation that makes a skewed value more nearly normal."""

    name: str = PLAIN
    offset: float = 0.0

    @classmethod
    def suited_to(cls, values: np.ndarray) -> "Scale":
        """The mildest scale that removes the skew. A value that can be negative stays as it is."""
        if values.min() < 0 or not _is_skewed(values):
            return cls()
        if not _is_skewed(np.sqrt(values)):
            return cls(SQUARE_ROOT)
        if values.min() > 0:
            return cls(LOG)
        return cls(LOG, float(np.quantile(values[values > 0], _OFFSET_QUANTILE)))

    def admits(self, lowest: np.ndarray) -> np.ndarray:
        """Which columns, given the lowest value of each, can be put on this scale."""
        if self.name == LOG:
            return lowest + self.offset > 0
        return lowest >= 0

    def transform(self, values: np.ndarray) -> np.ndarray:
        if self.name == LOG:
            return np.log(values + self.offset)
        if self.name == SQUARE_ROOT:
            return np.sqrt(values)
        return values

    def inverse(self, values: np.ndarray) -> np.ndarray:
        if self.name == LOG:
            return np.exp(values) - self.offset
        if self.name == SQUARE_ROOT:
            return np.maximum(values, 0) ** 2
        return values
