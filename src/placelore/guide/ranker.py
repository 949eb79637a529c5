"""The default method's second stage: a weighted sum of the signals, corrected by a few small neural networks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from placelore.guide.log import Parts

_LAYERS = ("first", "first_bias", "second", "second_bias", "last")
_FURTHEST = 6.0  # Standard deviations. A signal beyond what training saw counts as no more than this.


@dataclass(frozen=True)
class Ranker:
    """``inputs`` has a row for each signal: name, mean, scale, weight. Each layer has a leading axis of networks."""

    inputs: pd.DataFrame
    layers: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, parts: Parts) -> "Ranker":
        return cls(parts["ranker_inputs"], tuple(parts[f"ranker_{name}"] for name in _LAYERS))

    def parts(self) -> dict[str, np.ndarray | pd.DataFrame]:
        layers = {f"ranker_{name}": layer for name, layer in zip(_LAYERS, self.layers, strict=True)}
        return {"ranker_inputs": self.inputs, **layers}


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


class Judge:
    """A ranker, ready for tables whose columns have these names."""

    def __init__(self, ranker: Ranker, names: list[str]) -> None:
        self.columns = np.array([names.index(name) for name in ranker.inputs["name"]])
        self.mean, self.scale, self.weight = (
            ranker.inputs[c].to_numpy(np.float32) for c in ("mean", "scale", "weight")
        )
        self.layers = ranker.layers

    def __call__(self, table: np.ndarray) -> np.ndarray:
        rows = standardised(table[:, self.columns], self.mean, self.scale)
        return rows @ self.weight + forward(rows, self.layers)[2].sum(axis=0)
