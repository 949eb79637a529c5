"""The default method's second stage: a weighted sum of the features, corrected by a few small neural networks."""

from functools import cached_property

import numpy as np
import pandas as pd

from placelore.storage import saved

_FURTHEST = 6.0  # Standard deviations. A feature beyond what training saw counts as no more than this.


@saved("guide.ranker")
class Ranker:
    """``inputs`` has a row for each feature: name, mean, scale, weight. Each layer has a leading axis of networks."""

    inputs: pd.DataFrame
    layers: tuple[np.ndarray, ...]

    @cached_property
    def _linear(self) -> list[np.ndarray]:
        return [self.inputs[name].to_numpy(np.float32) for name in ("mean", "scale", "weight")]

    def __call__(self, table: np.ndarray) -> np.ndarray:
        """The scores of rows whose columns are the ``inputs``."""
        mean, scale, weight = self._linear
        rows = standardised(table, mean, scale)
        return rows @ weight + forward(rows, self.layers)[2].sum(axis=0)


def standardised(table: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    result = table - mean
    result /= scale
    return result.clip(-_FURTHEST, _FURTHEST, out=result)


def forward(rows: np.ndarray, layers: tuple[np.ndarray, ...] | list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """The two hidden layers and the output, of one network or of a stack of them."""
    first, first_bias, second, second_bias, last = layers
    low = rows @ first
    low += first_bias
    high = np.maximum(low, 0, out=low) @ second
    high += second_bias
    return low, high, (np.maximum(high, 0, out=high) @ last)[..., 0]
