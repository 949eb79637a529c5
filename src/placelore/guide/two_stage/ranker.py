"""The second stage: a weighted sum of the features, corrected by a few small neural networks."""

from functools import cached_property

import numpy as np
import pandas as pd

from placelore.storage import saved

_FURTHEST = (
    6.0  # Standard deviations. A feature beyond what training saw counts as no more than this.
)
_BLOCK = 40  # Places.
_ZERO = np.float32(0)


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
        linear = [
            self.inputs[name].to_numpy(self.layers[0].dtype)[:, None]
            for name in ("mean", "scale", "weight")
        ]
        return linear + [np.ascontiguousarray(layer.mT) for layer in self.layers]

    def __call__(self, table: np.ndarray) -> np.ndarray:
        """The scores of people × ``names`` × places. A person's do not depend on who else is in the table."""
        mean, scale, weight, first, first_bias, second, second_bias, last = self._parts
        rows = in_blocks(standardised(table, mean, scale), _BLOCK)[..., None, :, :]
        scores = np.empty((*rows.shape[:-3], _BLOCK), rows.dtype)
        for at in np.ndindex(rows.shape[:-4]):  # One person's layers stay in the cache.
            low = first @ rows[at]
            low += first_bias
            high = second @ np.maximum(low, _ZERO, out=low)
            high += second_bias
            scores[at] = (last @ np.maximum(high, _ZERO, out=high)).sum(axis=(1, 2)) + (
                weight.T @ rows[at]
            )[:, 0, 0]
        return scores.reshape(*table.shape[:-2], -1)[..., : table.shape[-1]]


def in_blocks(columns: np.ndarray, width: int) -> np.ndarray:
    """Matrices cut into blocks of columns, the last filled with zeros.

    BLAS multiplies a small block on the caller's thread. For a larger one it wakes its own, which takes many times as
    long as the product when the cores are busy.
    """
    if spare := -columns.shape[-1] % width:
        columns = np.concatenate(
            [columns, np.zeros((*columns.shape[:-1], spare), columns.dtype)], axis=-1
        )
    return columns.reshape(*columns.shape[:-1], columns.shape[-1] // width, width).swapaxes(-2, -3)


def standardised(table: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    result = table - mean
    result /= scale
    return result.clip(-_FURTHEST, _FURTHEST, out=result)
