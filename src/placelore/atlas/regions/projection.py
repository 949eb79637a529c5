"""Features from views: kernel principal components (Schölkopf et al. 1998), by Nyström's method.

A *view* is a group of numbers that say what an area is like, such as its mix of kinds. An *amount*
says how much of something it has, such as its number of places. With z for an area's standardised
views and a for its amounts, the features factorise two kernels:

    k(r, r′) = exp(−γ ‖z − z′‖²)       suits a rate, such as a price
    (k(r, r′) + 1) × a·a′              suits a count, which is an amount times a rate

A few amounts follow as they are, for models that split on one column at a time. The kernels are
worked out only against some *landmarks*, which are typical areas.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from placelore import runtime
from placelore.linalg import grouping, shares
from placelore.settings import MAX_DIM, number
from placelore.storage import replace, saved

_ROWS_PER_PIECE = 2048
_K_MEANS_ROUNDS = 4
# Below these limits a quantity is taken for rounding error.
_LEAST_EIGENVALUE = 1e-4  # Against the mean eigenvalue.
_LEAST_VARIANCE = 1e-10  # Against the square of the column's mean.
_LEAST_LENGTH = 1e-6


@saved("atlas.projection_settings")
class ProjectionSettings:
    """How a region's features are made from its views and amounts.

    The default lengths are such that a ridge regression with a penalty of 1 suits a few hundred
    rows.

    Attributes:
        character_features: How many features describe what an area is like. They suit a rate, such
            as a price.
        amount_features: How many features describe how much an area has. They suit a count.
        character_length: The root mean square length of the character features, over the regions.
        amount_length: The root mean square length of the amount features, over the regions.
        plain_length: The factor of the amounts that are features as they are.
        gamma: How fast the likeness of two areas falls with the squared distance of their views.
        landmarks: How many typical areas every area is compared with.
        examples: The most areas that the features are learnt from.
    """

    character_features: int = number(144, 1, MAX_DIM)
    amount_features: int = number(32, 1, MAX_DIM)
    character_length: float = number(0.5, 1e-6, 1000)
    amount_length: float = number(2.0, 1e-6, 1000)
    plain_length: float = number(0.3, 1e-6, 1000)
    gamma: float = number(0.5, 1e-6, 1000)
    landmarks: int = number(256, 2, 4096)
    examples: int = number(4096, 1024, 10**6)


@dataclass(frozen=True)
class Block:
    """One view of some areas, or one group of their amounts.

    Attributes:
        values: Areas × columns. In a view, NaN stands for the mean.
        weight: How much the block counts against the others.
        own_units: Whether each column is scaled by itself, as it has a unit of its own.
        plain: Whether these amounts are also features as they are.
    """

    values: np.ndarray
    weight: float
    own_units: bool = False
    plain: bool = False


Blocks = Mapping[str, Block]


class Scaler(NamedTuple):
    """For each column of a view: its mean, its standard deviation, and its standard score's factor.

    A constant column has an infinite deviation, and a factor of zero.
    """

    mean: np.ndarray
    deviation: np.ndarray
    factor: np.ndarray


class _Scaled(NamedTuple):
    """Some areas' scaled views and amounts, each as areas × columns."""

    views: np.ndarray
    amounts: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "_Scaled":
        return _Scaled(self.views[rows], self.amounts[rows])


@saved("atlas.projection")
class Projection:
    """A fixed function from any area's views and amounts to its features.

    Attributes:
        settings: How it was fitted.
        scalers: For each view, the rows of its :class:`Scaler`.
        units: The factor of each amount.
        plain: Which amounts are also features as they are.
        landmarks: The landmarks' scaled views, and their scaled amounts.
        maps: For each kernel, its mean over the regions, and a matrix of landmarks × features.
    """

    settings: ProjectionSettings
    scalers: dict[str, np.ndarray]
    units: np.ndarray
    plain: np.ndarray
    landmarks: tuple[np.ndarray, ...] = ()
    maps: tuple[tuple[np.ndarray, np.ndarray], ...] = ()

    @classmethod
    def fit(
        cls,
        views: Blocks,
        amounts: Blocks,
        region_count: int,
        settings: ProjectionSettings,
        seed: int,
    ) -> "Projection":
        """Learn a projection from some example areas.

        Args:
            views: The examples' views.
            amounts: Their amounts.
            region_count: How many of the examples, from the first, are the atlas's regions. The
                features are centred and scaled on those.
            settings: The numbers and lengths of the features.
            seed: It decides which examples are used, and how the components are rotated.
        """
        blocks = list(amounts.values())
        units = np.concatenate([_amount_factors(block, region_count) for block in blocks])
        column_counts = [block.values.shape[1] for block in blocks]
        plain = np.repeat([block.plain for block in blocks], column_counts)
        projection = cls(settings, _weighted_scalers(views), units, plain & (units > 0))

        random = np.random.default_rng([seed, *b"projection"])
        example_count = len(blocks[0].values)
        rows = random.permutation(example_count)[: settings.examples]
        examples = projection._scaled(views, amounts).take(rows)
        landmarks = _landmarks(examples, settings.landmarks)
        projection = replace(projection, landmarks=tuple(landmarks))

        example_kernels = projection._kernels(examples)
        landmark_kernels = projection._kernels(landmarks)
        widths = (settings.character_features, settings.amount_features)
        lengths = (settings.character_length, settings.amount_length)
        rotations = [_random_rotation(random, width) for width in widths]
        is_region = rows < region_count

        def fit_map(which: int) -> tuple[np.ndarray, np.ndarray]:
            kernel = example_kernels[which]
            matrix = _components(kernel, landmark_kernels[which], rotations[which])
            return _at_length(kernel[is_region], matrix, lengths[which])

        maps = runtime.parallel(fit_map, range(len(widths)))
        return replace(projection, maps=tuple(maps))

    def scaler(self, name: str) -> Scaler:
        """Return how the view of this name is scaled."""
        return Scaler(*self.scalers[name])

    def standard_scores(self, name: str, view: Block) -> np.ndarray:
        """Return a view in standard deviations from its mean, with zero for what is unknown."""
        scaler = self.scaler(name)
        return np.nan_to_num((view.values - scaler.mean) / scaler.deviation)

    def scaled_view(self, name: str, view: Block) -> np.ndarray:
        """Return a view as it enters the distance between two areas."""
        return self.standard_scores(name, view) * self.scaler(name).factor

    def apply(self, views: Blocks, amounts: Blocks) -> np.ndarray:
        """Return areas × features. Each row depends on that area's views and amounts alone."""
        areas = self._scaled(views, amounts)

        def features_from(first_row: int) -> np.ndarray:
            piece = areas.take(slice(first_row, first_row + _ROWS_PER_PIECE))
            columns = []
            for kernel, (mean, matrix) in zip(self._kernels(piece), self.maps, strict=True):
                columns.append((kernel - mean) @ matrix)
            columns.append(self.settings.plain_length * piece.amounts[:, self.plain])
            return np.hstack(columns, dtype=np.float32)

        # Without any areas there is still one piece, which gives the result its width.
        first_rows = range(0, max(len(areas.views), 1), _ROWS_PER_PIECE)
        return np.vstack(runtime.parallel(features_from, first_rows))

    def _scaled(self, views: Blocks, amounts: Blocks) -> _Scaled:
        scaled_views = [self.scaled_view(name, views[name]) for name in self.scalers]
        scaled_amounts = np.hstack([block.values for block in amounts.values()]) * self.units
        return _Scaled(np.hstack(scaled_views, dtype=np.float32), scaled_amounts.astype(np.float32))

    def _kernels(self, areas: _Scaled) -> tuple[np.ndarray, np.ndarray]:
        """Return the kernel for rates and the one for counts, each as areas × landmarks."""
        landmarks = _Scaled(*self.landmarks)
        views = areas.views.astype(np.float64)
        landmark_views = landmarks.views.astype(np.float64)
        for_rates = np.exp(-self.settings.gamma * _squared_distances(views, landmark_views))

        amounts = areas.amounts.astype(np.float64)
        landmark_amounts = landmarks.amounts.astype(np.float64)
        for_counts = (for_rates + 1) * (amounts @ landmark_amounts.T)
        return for_rates, for_counts


def _weighted_scalers(views: Blocks) -> dict[str, np.ndarray]:
    """Scale the views to a mean squared length of one in all, shared out by their weights."""
    scalers = {name: _scaler(view) for name, view in views.items()}
    varying = [name for name, scaler in scalers.items() if scaler.factor.any()]
    total_weight = sum(views[name].weight for name in varying) or 1
    weighted = {}
    for name, scaler in scalers.items():
        factor = scaler.factor * np.sqrt(views[name].weight / total_weight)
        weighted[name] = np.array(scaler._replace(factor=factor))
    return weighted


def _scaler(view: Block) -> Scaler:
    """Scale one view to a mean squared length of one. Constant columns drop out."""
    is_known = ~np.isnan(view.values)
    known_count = np.maximum(is_known.sum(axis=0), 1)
    mean = np.nansum(view.values, axis=0, dtype=np.float64) / known_count
    variance = np.nansum((view.values - mean) ** 2, axis=0) / known_count
    varies = variance > _LEAST_VARIANCE * (mean**2 + 1e-6)
    deviation = np.where(varies, np.sqrt(variance), np.inf)

    # Columns that share a unit keep their proportions. Others count alike.
    importance = np.where(varies, 1.0 if view.own_units else variance, 0)
    factor = np.sqrt(importance / max(importance.sum(), 1e-300))
    return Scaler(mean, deviation, factor)


def _amount_factors(block: Block, region_count: int) -> np.ndarray:
    """Return the columns' factors that make the block's weight its mean squared length."""
    mean_squares = np.mean(block.values[:region_count] ** 2, axis=0)
    if block.own_units:
        divisors = mean_squares * np.count_nonzero(mean_squares)
    else:
        divisors = np.full_like(mean_squares, mean_squares.sum())
    divisors = np.where(divisors > 0, divisors, np.inf)
    return np.sqrt(block.weight / divisors)


def _landmarks(examples: _Scaled, count: int) -> _Scaled:
    """Cluster the examples' views by k-means, and return each cluster's mean views and amounts."""
    landmarks = examples.take(slice(count))
    if len(examples.views) <= count:
        return landmarks
    for _ in range(_K_MEANS_ROUNDS):
        nearest = _squared_distances(examples.views, landmarks.views).argmin(axis=1)
        # A landmark that is nearest to no example drops out.
        used, clusters = np.unique(nearest, return_inverse=True)
        averaging = shares(grouping(clusters, len(used)))
        landmarks = _Scaled(averaging @ examples.views, averaging @ examples.amounts)
    return landmarks


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    point_squares = np.sum(points**2, axis=1)[:, None]
    other_squares = np.sum(others**2, axis=1)
    return np.maximum(point_squares + other_squares - 2 * points @ others.T, 0)


def _random_rotation(random: np.random.Generator, width: int) -> np.ndarray:
    rotation, _ = np.linalg.qr(random.standard_normal((width, width)))
    return rotation


def _components(
    kernel: np.ndarray, landmark_kernel: np.ndarray, rotation: np.ndarray
) -> np.ndarray:
    """Return landmarks × features: the map from a kernel to its leading principal components.

    Args:
        kernel: Examples × landmarks.
        landmark_kernel: Landmarks × landmarks.
        rotation: Features × features. It gives every feature a share of each component, so that a
            model which standardises its columns still sees the strong components as strong.
    """
    # Nyström's method: after this whitening, dot products of rows approximate the kernel.
    eigenvalues, eigenvectors = np.linalg.eigh(landmark_kernel)
    is_real = eigenvalues > _LEAST_EIGENVALUE * eigenvalues.mean()
    whitening = eigenvectors[:, is_real] / np.sqrt(eigenvalues[is_real])
    whitened = (kernel - kernel.mean(axis=0)) @ whitening

    _, weakest_first = np.linalg.eigh(whitened.T @ whitened)
    strongest_first = np.fliplr(weakest_first)
    leading = strongest_first[:, : len(rotation)]
    components = whitening @ leading
    component_count = components.shape[1]

    # An eigenvector's sign is arbitrary, so each one's largest entry is made positive.
    largest_rows = np.abs(components).argmax(axis=0)
    components *= np.sign(components[largest_rows, np.arange(component_count)])
    return components @ rotation[:component_count]


def _at_length(
    kernel: np.ndarray, matrix: np.ndarray, length: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of the regions' kernel, and the matrix scaled to give features a length."""
    mean = kernel.mean(axis=0)
    features = (kernel - mean) @ matrix
    unscaled_length = np.sqrt(np.mean(np.sum(features**2, axis=1)))
    if unscaled_length > _LEAST_LENGTH:
        matrix = matrix * (length / unscaled_length)
    return mean, matrix
