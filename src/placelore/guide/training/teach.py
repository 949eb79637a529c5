"""Training the ranker: a softmax over each lesson's shortlist, by Adam."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.guide.ragged import Rows, scatter
from placelore.guide.ranker import Ranker, forward, standardised
from placelore.guide.training.lessons import Lesson

# Where learning starts, and all that a log too small to learn from gets.
START = {
    "rough.sum": 0.7, "place.visitors": 0.3, "near.within_0.5km": 0.1, "near.within_3km": 0.1, "category.lift": 0.4,
    "times.alike": 0.1,
}  # fmt: skip
_FEWEST_LESSONS = 40
_EPOCHS = (1, 4, 12)
_NETWORKS = 2
_WIDTHS = (48, 24)
_BATCH = 32
_RATE = 0.01
_DECAY = 0.1


class _Course:
    """Lessons in flat arrays."""

    def __init__(self, lessons: Sequence[Lesson], columns: list[int]) -> None:
        table = np.concatenate([one.table.take(columns, axis=1) for one in lessons], dtype=np.float32)
        self.mean = table.mean(axis=0, dtype=float).astype(np.float32)
        self.scale = (table[:: 1 + len(table) // 100_000].std(axis=0, dtype=float) + 0.02).astype(np.float32)
        self.table = standardised(table, self.mean, self.scale)
        self.visited = np.concatenate([one.visited for one in lessons])
        self.stands_for = np.concatenate([one.stands_for for one in lessons])
        self.rows = Rows(np.cumsum([0, *(len(one.visited) for one in lessons)]), self.visited)

    def errors(self, rows: np.ndarray, lengths: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The cross-entropy and its gradient. A lesson weighs as the root of its visits, so that no one user rules."""
        starts, weight = lengths.cumsum() - lengths, self.stands_for[rows]
        scores = scores - np.maximum.reduceat(scores, starts).repeat(lengths)
        mass, visits = np.exp(scores) * weight, self.visited[rows] * weight
        total, count = (np.add.reduceat(values, starts).repeat(lengths) for values in (mass, visits))
        share = 1 / (np.sqrt(count.clip(1)) * len(lengths))
        return float(share * visits @ (np.log(total) - scores)), share * (mass / total * count - visits)

    def loss(self, lessons: np.ndarray, model: list[np.ndarray]) -> float:
        rows, lengths = self.rows.positions(lessons)
        table = self.table[rows]
        return self.errors(rows, lengths, table @ model[0] + forward(table, model[1:])[2])[0]

    def gradients(self, lessons: np.ndarray, model: list[np.ndarray]) -> list[np.ndarray]:
        rows, lengths = self.rows.positions(lessons)
        table, ones = self.table.take(rows, axis=0), np.ones((1, len(rows)), np.float32)
        low, high, correction = forward(table, model[1:])
        error = self.errors(rows, lengths, table @ model[0] + correction)[1].astype(np.float32)[:, None]
        at_high = error * model[5].T * (high > 0)
        at_low = at_high @ model[3].T * (low > 0)
        return [error[:, 0] @ table, table.T @ at_low, ones @ at_low, low.T @ at_high, ones @ at_high, high.T @ error]

    def train(self, lessons: np.ndarray, start: np.ndarray, epochs: int, rng: np.random.Generator) -> list[np.ndarray]:
        """The linear weights, then the layers of one network."""
        model = _untrained(start, rng)
        means, squares = ([np.zeros_like(part) for part in model] for _ in range(2))
        batches = [
            part for _ in range(epochs) for part in np.array_split(rng.permutation(lessons), -(-len(lessons) // _BATCH))
        ]
        for step, batch in enumerate(batches, 1):
            rate = _RATE * min(1, step / 10) * (1 - step / (len(batches) + 1))
            for part, slope, mean, square in zip(model, self.gradients(batch, model), means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope - square)
                part -= rate * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-7) + _DECAY * part)
        return model


def _untrained(start: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """A model that scores by ``start`` alone."""
    low, high = _WIDTHS
    first, second = rng.normal(0, len(start) ** -0.5, (len(start), low)), rng.normal(0, low**-0.5, (low, high))
    parts = [start, first, np.zeros((1, low)), second, np.zeros((1, high)), np.zeros((high, 1))]
    return [part.astype(np.float32) for part in parts]


def teach(names: list[str], shown: list[str], lessons: Sequence[Lesson], seed: int) -> tuple[Ranker, int]:
    """A ranker of the signals ``shown``, and the number of epochs that did best on the lessons of other users."""
    start = np.array([START.get(name, 0.0) for name in shown])
    checking = scatter(np.array([one.user for one in lessons], np.int64), seed) < 0.2
    if len(lessons) < _FEWEST_LESSONS or checking.all() or not checking.any():
        return _merged(shown, 0.0, 4.0, [_untrained(start * 4, np.random.default_rng(seed))]), 0
    course = _Course(lessons, [names.index(name) for name in shown])

    def train(chosen: np.ndarray, epochs: int, number: int = 0) -> list[np.ndarray]:
        return course.train(chosen.nonzero()[0], start * course.scale, epochs, np.random.default_rng([seed, number]))

    trials = (*reversed(_EPOCHS), 0)
    losses = runtime.parallel(lambda epochs: course.loss(checking.nonzero()[0], train(~checking, epochs)), trials)
    epochs = trials[int(np.argmin(losses))]
    models = runtime.parallel(lambda number: train(np.ones(len(lessons), bool), epochs, number), range(_NETWORKS))
    return _merged(shown, course.mean, course.scale, models), epochs


def _merged(
    names: list[str], mean: np.ndarray | float, scale: np.ndarray | float, models: list[list[np.ndarray]]
) -> Ranker:
    """The ranker whose score is the mean of the models'."""
    weights, *layers = (np.stack(parts) for parts in zip(*models, strict=True))
    layers[-1] /= len(models)
    inputs = pd.DataFrame({"name": names, "mean": mean, "scale": scale, "weight": weights.mean(axis=0)})
    return Ranker(inputs, tuple(layers))
