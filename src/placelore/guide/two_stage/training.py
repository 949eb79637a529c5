"""Training the ranker: a softmax over each example's shortlist, by Adam."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.guide.data.ragged import Rows, scatter
from placelore.guide.two_stage.examples import Example
from placelore.guide.two_stage.ranker import Ranker, forward, standardised
from placelore.guide.two_stage.settings import TwoStageSettings

# Where learning starts, and all that a log too small to learn from gets.
START = {
    "rough.sum": 0.7, "place.visitors": 0.3, "near.within_0.5km": 0.1, "near.within_3km": 0.1, "category.lift": 0.4,
    "times.alike": 0.1,
}  # fmt: skip
_FEWEST_EXAMPLES = 40
_EPOCHS = (1, 4, 12)
_BATCH = 32


class TrainingSet:
    """Examples in flat arrays."""

    def __init__(self, examples: Sequence[Example], columns: list[int]) -> None:
        table = np.concatenate([one.table.take(columns, axis=1) for one in examples], dtype=np.float32)
        self.mean = table.mean(axis=0, dtype=float).astype(np.float32)
        self.scale = (table[:: 1 + len(table) // 100_000].std(axis=0, dtype=float) + 0.02).astype(np.float32)
        self.table = standardised(table, self.mean, self.scale)
        self.visited = np.concatenate([one.visited for one in examples])
        self.stands_for = np.concatenate([one.stands_for for one in examples])
        self.rows = Rows(np.cumsum([0, *(len(one.visited) for one in examples)]), self.visited)

    def errors(self, rows: np.ndarray, lengths: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The cross-entropy and its gradient. An example weighs as the root of its visits, so that no user rules."""
        starts, weight = lengths.cumsum() - lengths, self.stands_for[rows]
        scores = scores - np.maximum.reduceat(scores, starts).repeat(lengths)
        mass, visits = np.exp(scores) * weight, self.visited[rows] * weight
        total, count = (np.add.reduceat(values, starts).repeat(lengths) for values in (mass, visits))
        share = 1 / (np.sqrt(count.clip(1)) * len(lengths))
        return float(share * visits @ (np.log(total) - scores)), share * (mass / total * count - visits)

    def loss(self, examples: np.ndarray, model: list[np.ndarray]) -> float:
        rows, lengths = self.rows.positions(examples)
        table = self.table[rows]
        return self.errors(rows, lengths, table @ model[0] + forward(table, model[1:])[2])[0]

    def gradients(self, examples: np.ndarray, model: list[np.ndarray]) -> list[np.ndarray]:
        rows, lengths = self.rows.positions(examples)
        table, ones = self.table.take(rows, axis=0), np.ones((1, len(rows)), np.float32)
        low, high, correction = forward(table, model[1:])
        error = self.errors(rows, lengths, table @ model[0] + correction)[1].astype(np.float32)[:, None]
        at_high = error * model[5].T * (high > 0)
        at_low = at_high @ model[3].T * (low > 0)
        return [error[:, 0] @ table, table.T @ at_low, ones @ at_low, low.T @ at_high, ones @ at_high, high.T @ error]

    def train(
        self, examples: np.ndarray, start: np.ndarray, epochs: int, settings: TwoStageSettings, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """The linear weights, then the layers of one network."""
        model = untrained(start, settings.width, rng)
        means, squares = ([np.zeros_like(part) for part in model] for _ in range(2))
        batches = [
            part
            for _ in range(epochs)
            for part in np.array_split(rng.permutation(examples), -(-len(examples) // _BATCH))
        ]
        for step, batch in enumerate(batches, 1):
            rate = settings.rate * min(1, step / 10) * (1 - step / (len(batches) + 1))
            for part, slope, mean, square in zip(model, self.gradients(batch, model), means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope - square)
                part -= rate * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-7) + settings.decay * part)
        return model


def untrained(start: np.ndarray, width: int, rng: np.random.Generator) -> list[np.ndarray]:
    """A model that scores by ``start`` alone."""
    low, high = width, width // 2
    first, second = rng.normal(0, len(start) ** -0.5, (len(start), low)), rng.normal(0, low**-0.5, (low, high))
    parts = [start, first, np.zeros((1, low)), second, np.zeros((1, high)), np.zeros((high, 1))]
    return [part.astype(np.float32) for part in parts]


def train_ranker(
    names: list[str], shown: list[str], examples: Sequence[Example], settings: TwoStageSettings, seed: int
) -> tuple[Ranker, int]:
    """A ranker of the features ``shown``, and the number of epochs that did best on the examples of other users."""
    start = np.array([START.get(name, 0.0) for name in shown])
    checking = scatter(np.array([one.user for one in examples], np.int64), seed) < 0.2
    if len(examples) < _FEWEST_EXAMPLES or checking.all() or not checking.any():
        return _merged(shown, 0.0, 4.0, [untrained(start * 4, settings.width, np.random.default_rng(seed))]), 0
    rows = TrainingSet(examples, [names.index(name) for name in shown])

    def train(chosen: np.ndarray, epochs: int, number: int = 0) -> list[np.ndarray]:
        rng = np.random.default_rng([seed, number])
        return rows.train(chosen.nonzero()[0], start * rows.scale, epochs, settings, rng)

    trials = (*reversed(_EPOCHS), 0)
    losses = runtime.parallel(lambda epochs: rows.loss(checking.nonzero()[0], train(~checking, epochs)), trials)
    epochs = trials[int(np.argmin(losses))]
    models = runtime.parallel(
        lambda number: train(np.ones(len(examples), bool), epochs, number), range(settings.networks)
    )
    return _merged(shown, rows.mean, rows.scale, models), epochs


def _merged(
    names: list[str], mean: np.ndarray | float, scale: np.ndarray | float, models: list[list[np.ndarray]]
) -> Ranker:
    """The ranker whose score is the mean of the models'."""
    weights, *layers = (np.stack(parts) for parts in zip(*models, strict=True))
    layers[-1] /= len(models)
    inputs = pd.DataFrame({"name": names, "mean": mean, "scale": scale, "weight": weights.mean(axis=0)})
    return Ranker(inputs, tuple(layers))
