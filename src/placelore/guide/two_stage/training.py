"""Training a ranker: a softmax over each example's shortlist."""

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
_ENOUGH_EXAMPLES = (
    5000  # With fewer, the networks can learn them by heart, so the number of epochs is tuned.
)
_BATCH = 32
_SAMPLE = 50_000  # Rows, for the features' means and scales.


@dataclass(frozen=True)
class Examples:
    """Parts of some people's shortlists, end to end."""

    users: np.ndarray
    lengths: np.ndarray
    table: np.ndarray  # Places × features.
    visited: np.ndarray
    stands_for: np.ndarray  # How many of the shortlist's places each row was drawn for.


class TrainingSet:
    """Examples in flat arrays. One weighs as the root of its visits, so that no user rules."""

    def __init__(self, parts: Sequence[Examples], columns: list[int]) -> None:
        starts = np.cumsum([0, *(len(one.table) for one in parts)])
        sample = np.concatenate(
            [one.table[:: 1 + starts[-1] // _SAMPLE, columns] for one in parts], dtype=float
        )
        self.mean, self.scale = (
            sample.mean(axis=0).astype(np.float32),
            (sample.std(axis=0) + 0.02).astype(np.float32),
        )
        table = np.zeros((starts[-1], -(-len(columns) // LANES) * LANES), np.float32)

        def fill(at: int) -> None:
            rows = standardised(parts[at].table.take(columns, axis=1), self.mean, self.scale)
            table[starts[at] : starts[at + 1], : len(columns)] = rows

        runtime.parallel(fill, range(len(parts)))
        lengths = np.concatenate([one.lengths for one in parts])
        offsets, stands_for = (
            np.append(0, lengths.cumsum()),
            np.concatenate([one.stands_for for one in parts]),
        )
        wanted = np.concatenate([one.visited for one in parts]) * stands_for
        wanted /= np.sqrt(np.add.reduceat(wanted, offsets[:-1]).clip(1)).repeat(lengths)
        self.arrays = table, offsets, wanted, stands_for

    def loss(self, model: np.ndarray, examples: np.ndarray) -> float:
        return network.gradient(model, *self.arrays, examples, np.zeros_like(model))

    def train(
        self,
        examples: np.ndarray,
        start: np.ndarray,
        epochs: int,
        settings: TwoStageSettings,
        rng: np.random.Generator,
    ) -> np.ndarray:
        model, order = untrained(start * self.scale, rng), [examples[:0]]
        order += [rng.permutation(examples) for _ in range(epochs)]
        network.descend(
            model,
            *self.arrays,
            np.concatenate(order),
            _BATCH,
            float(settings.rate),
            float(settings.decay),
        )
        return model


def untrained(start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A model that scores by the weights ``start`` alone, laid out as the kernel has it."""
    spare = -len(start) % LANES
    first, second = (
        rng.normal(0, len(start) ** -0.5, len(start) * LOW),
        rng.normal(0, LOW**-0.5, LOW * HIGH),
    )
    parts = start, np.zeros(spare), first, np.zeros((spare + 1) * LOW), second, np.zeros(2 * HIGH)
    return np.concatenate(parts, dtype=np.float32)


def train_ranker(
    parts: Sequence[Examples], columns: Mapping[str, int], start: Mapping[str, float], settings: TwoStageSettings,
    seed: int,
) -> tuple[Ranker, int]:  # fmt: skip
    """A ranker of these columns, and its epochs. It starts from these weights, and keeps them if examples are few."""
    names, users = (
        list(columns),
        np.concatenate([np.zeros(0, np.int64), *(one.users for one in parts)]),
    )
    weights, checking = (
        np.array([start.get(name, 0.0) for name in names]),
        scatter(users, seed) < 0.2,
    )
    if len(users) < _FEWEST_EXAMPLES or checking.all() or not checking.any():
        return merged(names, 0.0, 4.0, [untrained(weights * 4, np.random.default_rng(seed))]), 0
    rows, epochs = TrainingSet(parts, list(columns.values())), settings.epochs

    def train(chosen: np.ndarray, epochs: int, number: int = 0) -> np.ndarray:
        return rows.train(
            chosen.nonzero()[0], weights, epochs, settings, np.random.default_rng([seed, number])
        )

    if len(users) < _ENOUGH_EXAMPLES:
        trials = (2 * epochs, epochs, epochs // 3, 0)
        losses = runtime.parallel(
            lambda one: rows.loss(train(~checking, one), checking.nonzero()[0]), trials
        )
        epochs = trials[int(np.argmin(losses))]
    models = runtime.parallel(
        lambda number: train(np.ones(len(users), bool), epochs, number), range(settings.networks)
    )
    return merged(names, rows.mean, rows.scale, models), epochs


def merged(
    names: list[str], mean: np.ndarray | float, scale: np.ndarray | float, models: list[np.ndarray]
) -> Ranker:
    """The ranker whose score is the mean of the models'."""
    count, width = len(models), -(-len(names) // LANES) * LANES
    weights, first, second, last = np.split(
        np.stack(models), np.cumsum([width, (width + 1) * LOW, (LOW + 1) * HIGH]), 1
    )
    first, second = first.reshape(count, -1, LOW), second.reshape(count, -1, HIGH)
    layers = (
        first[:, : len(names)],
        first[:, -1:],
        second[:, :-1],
        second[:, -1:],
        last[:, :, None] / np.float32(count),
    )
    inputs = pd.DataFrame(
        {"name": names, "mean": mean, "scale": scale, "weight": weights.mean(axis=0)[: len(names)]}
    )
    return Ranker(inputs, tuple(map(np.ascontiguousarray, layers)))
