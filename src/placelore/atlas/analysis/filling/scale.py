"""The scale that models work on."""

from dataclasses import dataclass

import numpy as np


def _skewed(values: np.ndarray) -> bool:
    offsets = values - values.mean()
    return bool((offsets**3).mean() > (offsets**2).mean() ** 1.5)


@dataclass(frozen=True)
class Scale:
    """For a skewed value that is never negative: its square root, or its logarithm if that is skewed too."""

    name: str = "plain"
    offset: float = 0.0

    @classmethod
    def suited_to(cls, values: np.ndarray) -> "Scale":
        if values.min() < 0 or not _skewed(values):
            return cls()
        if not _skewed(np.sqrt(values)):
            return cls("square-root")
        return cls("log", 0.0 if values.min() > 0 else float(np.quantile(values[values > 0], 0.1)))

    def forth(self, values: np.ndarray) -> np.ndarray:
        if self.name == "log":
            return np.log(values + self.offset)
        return values if self.name == "plain" else np.sqrt(values)

    def back(self, values: np.ndarray) -> np.ndarray:
        if self.name == "log":
            return np.exp(values) - self.offset
        return values if self.name == "plain" else np.maximum(values, 0) ** 2
