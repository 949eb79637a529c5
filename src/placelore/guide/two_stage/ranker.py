"""The second stage: a weighted sum of the features, corrected by a few small neural networks.

With x the standardised features, score = w·x + Σ over the networks of c·relu(B relu(A x + a) + b).
"""

from functools import cached_property

import numpy as np
import pandas as pd

from placelore.storage import saved

_FURTHEST = 6.0  # Standard deviations. A feature that lies further out counts as this far.
_BLOCK = 40  # Places.
_ZERO = np.float32(0)


@saved("guide.ranker")
class Ranker:
    """A trained ranker. Call it to score a table of features.

    Attributes:
        inputs: A row for each feature: ``name, mean, scale, weight``.
        layers: A, a, B, b and c of the formula above, each with a leading axis of networks.
    """

    inputs: pd.DataFrame
    layers: tuple[np.ndarray, ...]

    @cached_property
    def names(self) -> list[str]:
        return self.inputs["name"].tolist()

    @cached_property
    def _input_columns(self) -> list[np.ndarray]:
        dtype = self.layers[0].dtype
        return [self.inputs[name].to_numpy(dtype)[:, None] for name in ("mean", "scale", "weight")]

    @cached_property
    def _transposed_layers(self) -> list[np.ndarray]:
        return [np.ascontiguousarray(layer.mT) for layer in self.layers]

    def __call__(self, table: np.ndarray) -> np.ndarray:
        """Score a table of people × ``names`` × places. No person's scores depend on another's."""
        mean, scale, weight = self._input_columns
        first, first_bias, second, second_bias, last = self._transposed_layers
        blocks = in_blocks(standardised(table, mean, scale), _BLOCK)
        blocks = blocks[..., None, :, :]  # People × blocks × networks × features × places.
        scores = np.empty((*blocks.shape[:-3], _BLOCK), blocks.dtype)

        # One person at a time, so that the hidden layers stay in the cache.
        for person in np.ndindex(blocks.shape[:-4]):
            first_layer = first @ blocks[person]
            first_layer += first_bias
            np.maximum(first_layer, _ZERO, out=first_layer)
            second_layer = second @ first_layer
            second_layer += second_bias
            np.maximum(second_layer, _ZERO, out=second_layer)
            correction = (last @ second_layer).sum(axis=(1, 2))
            weighted_sum = (weight.T @ blocks[person])[:, 0, 0]
            scores[person] = correction + weighted_sum
        padded = scores.reshape(*table.shape[:-2], -1)
        return padded[..., : table.shape[-1]]


def in_blocks(columns: np.ndarray, width: int) -> np.ndarray:
    """Cut matrices into blocks of columns, and fill the last block with zeros.

    BLAS multiplies a small block on the caller's thread. For a larger one it wakes its own, which
    takes many times as long as the product when the cores are busy.
    """
    outer = columns.shape[:-1]
    spare = -columns.shape[-1] % width
    if spare:
        columns = np.concatenate([columns, np.zeros((*outer, spare), columns.dtype)], axis=-1)
    blocks = columns.reshape(*outer, columns.shape[-1] // width, width)
    return blocks.swapaxes(-2, -3)


def standardised(table: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return the features as standard scores, with the outliers drawn in."""
    result = table - mean
    result /= scale
    return result.clip(-_FURTHEST, _FURTHEST, out=result)
