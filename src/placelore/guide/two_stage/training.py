"""Training a ranker: a softmax over each example's shortlist.

loss = −Σ over the examples, Σ over their h visited places, of log softmax(score) / √h

A *model* here is one network with its weighted sum, as the one flat array that the kernel takes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.guide.data.ragged import scatter
from placelore.guide.two_stage.ranker import Ranker, standardised
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.kernels import network
from placelore.kernels.network import HIGH, LOW
from placelore.kernels.simd import LANES

_FEWEST_EXAMPLES = 40
# With fewer examples, the networks can learn them by heart, so the number of epochs is tuned.
_ENOUGH_EXAMPLES = 5000
_CHECKING_SHARE = 0.2  # Of the users, whose examples judge that tuning.
_BATCH = 32  # Examples.
_SAMPLE = 50_000  # Rows, for the features' means and scales.
_LEAST_SCALE = 0.02
_UNTRAINED_SCALE = 4.0  # For features whose spread is not known.


@dataclass(frozen=True)
class Examples:
    """Samples of some people's shortlists, end to end.

    Attributes:
        users: The user of each example.
        lengths: How many rows each example has.
        table: A row of features for each place that was drawn.
        visited: For each row, whether the user went there.
        stands_for: For each row, how many of the shortlist's places it was drawn for.
    """

    users: np.ndarray
    lengths: np.ndarray
    table: np.ndarray
    visited: np.ndarray
    stands_for: np.ndarray


def _padded_width(features: int) -> int:
    """The kernel takes rows that are a whole number of lanes wide."""
    return features + -features % LANES


class TrainingSet:
    """Examples in flat arrays. Each weighs as the root of its visits, so that no user rules."""

    def __init__(self, parts: Sequence[Examples], columns: list[int]) -> None:
        starts = np.cumsum([0, *(len(part.table) for part in parts)])
        step = 1 + starts[-1] // _SAMPLE
        sample = np.concatenate([part.table[::step, columns] for part in parts], dtype=float)
        self.mean = sample.mean(axis=0).astype(np.float32)
        self.scale = (sample.std(axis=0) + _LEAST_SCALE).astype(np.float32)
        table = np.zeros((starts[-1], _padded_width(len(columns))), np.float32)

        def fill(number: int) -> None:
            features = parts[number].table.take(columns, axis=1)
            rows = slice(starts[number], starts[number + 1])
            table[rows, : len(columns)] = standardised(features, self.mean, self.scale)

        runtime.parallel(fill, range(len(parts)))

        # A row's weight in the loss is zero unless it was visited.
        lengths = np.concatenate([part.lengths for part in parts])
        offsets = np.append(0, lengths.cumsum())
        stands_for = np.concatenate([part.stands_for for part in parts])
        wanted = np.concatenate([part.visited for part in parts]) * stands_for
        visits = np.add.reduceat(wanted, offsets[:-1]).clip(1)
        wanted /= np.sqrt(visits).repeat(lengths)
        self.arrays = (table, offsets, wanted, stands_for)

    def loss(self, model: np.ndarray, examples: np.ndarray) -> float:
        """Return a model's loss on the examples of these numbers."""
        return network.gradient(model, *self.arrays, examples, np.zeros_like(model))

    def train(
        self,
        examples: np.ndarray,
        start: np.ndarray,
        epochs: int,
        settings: TwoStageSettings,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Train one model on the examples of these numbers, from the weights ``start``."""
        model = untrained(start * self.scale, rng)
        shuffles = [rng.permutation(examples) for _ in range(epochs)]
        order = np.array(shuffles, examples.dtype).ravel()
        rate = float(settings.rate)
        network.descend(model, *self.arrays, order, _BATCH, rate, float(settings.decay))
        return model


def untrained(start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A model that scores by the weights ``start`` alone, laid out as the kernel has it."""
    spare = _padded_width(len(start)) - len(start)
    parts = [
        start,
        np.zeros(spare),
        rng.normal(0, len(start) ** -0.5, len(start) * LOW),  # The first layer.
        np.zeros((spare + 1) * LOW),  # Its spare rows and its bias.
        rng.normal(0, LOW**-0.5, LOW * HIGH),  # The second layer.
        np.zeros(2 * HIGH),  # Its bias, and the output's weights.
    ]
    return np.concatenate(parts, dtype=np.float32)


def train_ranker(
    parts: Sequence[Examples],
    columns: Mapping[str, int],
    start: Mapping[str, float],
    settings: TwoStageSettings,
    seed: int,
) -> tuple[Ranker, int]:
    """Train a ranker, and return it with the number of its epochs.

    Args:
        parts: The examples. If they are too few, the ranker keeps its starting weights.
        columns: The features to use, each with its column in the examples' tables.
        start: The starting weights of some features. The others start at zero.
        settings: The method's settings.
        seed: The seed of every random draw.
    """
    names = list(columns)
    weights = np.array([start.get(name, 0.0) for name in names])
    users = np.concatenate([np.zeros(0, np.int64), *(part.users for part in parts)])
    checking = scatter(users, seed) < _CHECKING_SHARE
    if len(users) < _FEWEST_EXAMPLES or checking.all() or not checking.any():
        model = untrained(weights * _UNTRAINED_SCALE, np.random.default_rng(seed))
        return merged(names, 0.0, _UNTRAINED_SCALE, [model]), 0
    rows = TrainingSet(parts, list(columns.values()))

    def train(examples: np.ndarray, epochs: int, number: int) -> np.ndarray:
        rng = np.random.default_rng([seed, number])
        return rows.train(examples, weights, epochs, settings, rng)

    def held_out_loss(epochs: int) -> float:
        model = train(np.flatnonzero(~checking), epochs, 0)
        return rows.loss(model, np.flatnonzero(checking))

    epochs = settings.epochs
    if len(users) < _ENOUGH_EXAMPLES:
        trials = (2 * epochs, epochs, epochs // 3, 0)
        losses = runtime.parallel(held_out_loss, trials)
        epochs = trials[int(np.argmin(losses))]
    everyone = np.arange(len(users))
    models = runtime.parallel(
        lambda number: train(everyone, epochs, number), range(settings.networks)
    )
    return merged(names, rows.mean, rows.scale, models), epochs


def merged(
    names: list[str], mean: np.ndarray | float, scale: np.ndarray | float, models: list[np.ndarray]
) -> Ranker:
    """The ranker whose score is the mean of the models'."""
    count = len(models)
    width = _padded_width(len(names))
    ends = np.cumsum([width, (width + 1) * LOW, (LOW + 1) * HIGH])
    weights, first, second, output = np.split(np.stack(models), ends, axis=1)

    # Each layer's last row is its bias.
    first = first.reshape(count, -1, LOW)
    second = second.reshape(count, -1, HIGH)
    layers = (
        first[:, : len(names)],
        first[:, -1:],
        second[:, :-1],
        second[:, -1:],
        output[:, :, None] / np.float32(count),
    )
    weight = weights.mean(axis=0)[: len(names)]
    inputs = pd.DataFrame({"name": names, "mean": mean, "scale": scale, "weight": weight})
    return Ranker(inputs, tuple(map(np.ascontiguousarray, layers)))
