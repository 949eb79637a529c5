"""Features from views: kernel principal components (Schölkopf et al. 1998), through landmarks (Nyström's method).

Two areas are alike by k(x, y) = exp(−γ‖x − y‖²), over their standardised views. The first columns of the result
factorise k: they suit a rate, such as a price. The others factorise (k + 1) × the dot product of the areas' amounts:
they suit a count, which is an amount times a rate. A few amounts follow as they are, for models that split on one
column at a time.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from placelore import runtime
from placelore.linalg import grouping, shares
from placelore.settings import MAX_DIM, number
from placelore.storage import replace, saved

_ROWS_A_PIECE = 2048
_ROUNDS = 4  # Of k-means.
_NOISE = 1e-4  # Directions with a smaller share of the mean eigenvalue are rounding error.


@saved("atlas.projection_settings")
class ProjectionSettings:
    character_features: int = number(144, 1, MAX_DIM)
    amount_features: int = number(32, 1, MAX_DIM)
    character_length: float = number(0.5, 1e-6, 1000)  # Each group's root mean square length,
    amount_length: float = number(
        2.0, 1e-6, 1000
    )  # so that a ridge with a penalty of 1 suits a few hundred rows.
    plain_length: float = number(0.3, 1e-6, 1000)
    gamma: float = number(0.5, 1e-6, 1000)
    landmarks: int = number(256, 2, 4096)
    examples: int = number(4096, 1024, 10**6)  # At most this many areas are learnt from.


@dataclass(frozen=True)
class Block:
    """One view of some areas. NaN stands for the mean."""

    values: np.ndarray
    weight: float
    own_units: bool = False  # Whether each column is scaled by itself, or all together.
    plain: bool = False  # Whether these amounts are features as they are, too.


Blocks = Mapping[str, Block]


@saved("atlas.projection")
class Projection:
    settings: ProjectionSettings
    scalers: dict[
        str, np.ndarray
    ]  # For each view: the mean and the spread of its columns, and their factor.
    units: np.ndarray  # The factors of the amounts.
    plain: np.ndarray  # Which of those are features as they are.
    landmarks: tuple[np.ndarray, ...] = ()  # Their views and amounts.
    maps: tuple[
        tuple[np.ndarray, np.ndarray], ...
    ] = ()  # For each group of columns, a mean and a matrix.

    @classmethod
    def fit(
        cls, views: Blocks, amounts: Blocks, regions: int, settings: ProjectionSettings, seed: int
    ) -> "Projection":
        """From examples, of which the first are ``regions``."""
        random = np.random.default_rng([seed, *b"projection"])
        scalers = {name: _scaler(block) for name, block in views.items()}
        total = sum(views[name].weight for name, scaler in scalers.items() if scaler[2].any())
        for name, scaler in scalers.items():
            scaler[2] *= np.sqrt(views[name].weight / (total or 1))
        units = np.concatenate([_factors(block, regions) for block in amounts.values()])
        plain = np.concatenate(
            [np.full(block.values.shape[1], block.plain) for block in amounts.values()]
        )
        self = cls(settings, scalers, units, plain & (units > 0))

        rows = random.permutation(len(next(iter(amounts.values())).values))[: settings.examples]
        points, sizes = (part[rows] for part in self._inputs(views, amounts))
        self = replace(self, landmarks=_landmarks(points, sizes, settings.landmarks))
        among, bases, measured = (
            self._bases(*self.landmarks),
            self._bases(points, sizes),
            rows < regions,
        )
        widths = settings.character_features, settings.amount_features
        lengths = settings.character_length, settings.amount_length
        turns = [np.linalg.qr(random.standard_normal((width, width)))[0] for width in widths]

        def linear(group: int) -> tuple[np.ndarray, np.ndarray]:
            basis = bases[group]
            mean, matrix = (
                basis[measured].mean(axis=0),
                _components(basis, among[group], turns[group]),
            )
            length = np.sqrt(np.mean(np.sum(((basis[measured] - mean) @ matrix) ** 2, axis=1)))
            return mean, matrix * (lengths[group] / length if length > 1e-6 else 1)

        return replace(self, maps=tuple(runtime.parallel(linear, range(2))))

    def standard(self, name: str, block: Block) -> np.ndarray:
        """A view in standard deviations from the mean."""
        mean, spread, _ = self.scalers[name]
        return np.nan_to_num((block.values - mean) / spread)

    def apply(self, views: Blocks, amounts: Blocks) -> np.ndarray:
        """Areas × features. Each row depends on that area's views and amounts alone."""
        points, sizes = self._inputs(views, amounts)

        def piece(first: int) -> np.ndarray:
            rows = slice(first, first + _ROWS_A_PIECE)
            bases = self._bases(points[rows], sizes[rows])
            groups = [
                (basis - mean) @ matrix
                for basis, (mean, matrix) in zip(bases, self.maps, strict=True)
            ]
            return np.hstack(
                [*groups, self.settings.plain_length * sizes[rows, self.plain]], dtype=np.float32
            )

        return np.vstack(runtime.parallel(piece, range(0, max(len(points), 1), _ROWS_A_PIECE)))

    def _inputs(self, views: Blocks, amounts: Blocks) -> tuple[np.ndarray, np.ndarray]:
        parts = [
            self.standard(name, views[name]) * scaler[2] for name, scaler in self.scalers.items()
        ]
        held = np.hstack([block.values for block in amounts.values()])
        return np.hstack(parts, dtype=np.float32), (held * self.units).astype(np.float32)

    def _bases(self, points: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The two kernels, between the areas and the landmarks."""
        points, sizes = points.astype(np.float64), sizes.astype(np.float64)
        marks, mark_sizes = (part.astype(np.float64) for part in self.landmarks)
        alike = np.exp(-self.settings.gamma * _squares(points, marks))
        return alike, (alike + 1) * (sizes @ mark_sizes.T)


def _scaler(block: Block) -> np.ndarray:
    """Rows of mean, spread and factor, which give the view a mean squared length of one. Constant columns drop out."""
    known = np.maximum(np.sum(~np.isnan(block.values), axis=0), 1)
    mean = np.nansum(block.values, axis=0, dtype=np.float64) / known
    variance = np.nansum((block.values - mean) ** 2, axis=0) / known
    varies = variance > 1e-10 * (mean**2 + 1e-6)
    share = varies if block.own_units else variance * varies
    return np.array(
        [
            mean,
            np.where(varies, np.sqrt(variance), np.inf),
            np.sqrt(share / max(share.sum(), 1e-300)),
        ]
    )


def _factors(block: Block, regions: int) -> np.ndarray:
    """For each column of some amounts, the factor that gives the regions' block its weight as a mean squared length."""
    squares = np.mean(block.values[:regions] ** 2, axis=0)
    squares = (
        squares * np.count_nonzero(squares)
        if block.own_units
        else np.full_like(squares, squares.sum())
    )
    return np.sqrt(block.weight / np.where(squares > 0, squares, np.inf))


def _landmarks(points: np.ndarray, sizes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The centres of k-means clusters of the examples, and their mean amounts."""
    marks, amounts = points[:count], sizes[:count]
    for _ in range(_ROUNDS * (len(points) > count)):
        nearest = np.unique(_squares(points, marks).argmin(axis=1), return_inverse=True)[1]
        mean = shares(grouping(nearest, nearest.max() + 1))
        marks, amounts = mean @ points, mean @ sizes
    return marks, amounts


def _squares(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.maximum(
        np.sum(points**2, axis=1)[:, None] + np.sum(others**2, axis=1) - 2 * points @ others.T, 0
    )


def _components(kernel: np.ndarray, among: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """Landmarks × columns: the leading components, from the examples' kernel and the landmarks' own.

    The components are turned at random, so that every column has a share of each. A model that standardises its columns
    then still sees the strong ones as strong.
    """
    values, axes = np.linalg.eigh(among)
    real = values > _NOISE * values.mean()
    whitening = axes[:, real] / np.sqrt(values[real])
    embedded = (kernel - kernel.mean(axis=0)) @ whitening
    components = whitening @ np.linalg.eigh(embedded.T @ embedded)[1][:, ::-1][:, : len(turn)]
    components *= np.sign(
        components[np.abs(components).argmax(axis=0), np.arange(components.shape[1])]
    )
    return components @ turn[: components.shape[1]]
