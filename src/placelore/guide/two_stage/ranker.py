"""The second stage: a weighted sum of the features, corrected by a few small neural networks."""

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
    def names(self) -> list[str]:
        return self.inputs["name"].tolist()

    @cached_property
    def _parts(self) -> list[np.ndarray]:
        linear = [self.inputs[name].to_numpy(self.layers[0].dtype)[:, None] for name in ("mean", "scale", "weight")]
        return linear + [np.ascontiguousarray(layer.mT) for layer in self.layers]

    def __call__(self, table: np.ndarray) -> np.ndarray:
        """The scores of people × ``names`` × places. A person's do not depend on who else is in the table."""
        mean, scale, weight, *layers = self._parts
        rows = standardised(table, mean, scale)
        scores = weight.T @ rows
        for first, first_bias, second, second_bias, last in zip(*layers, strict=True):
            low = first @ rows
            low += first_bias
            high = second @ np.maximum(low, np.float32(0), out=low)
            high += second_bias
            scores += last @ np.maximum(high, np.float32(0), out=high)
        return scores[..., 0, :]


def standardised(table: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    result = table - mean
    result /= scale
    return result.clip(-_FURTHEST, _FURTHEST, out=result)
