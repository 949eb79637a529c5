"""Features from blocks of numbers: kernel principal components (Schölkopf et al. 1998).

An area is described in three ways. Its *views* z say what it and its surroundings are like, its
*holdings* h what lies inside it, and its *amounts* a how much it has. The features factorise the
sum of three kernels:

    k(r, r′) = exp(−γ ‖z − z′‖²)       suits a rate, such as a price
    h·h′                               suits what follows from a few sorts of place
    (k(r, r′) + 0.3) × a·a′            suits a count, which is an amount times a rate

A few views follow as they are, for models that split on one column at a time. By Nyström's method,
the kernels are worked out only against some *landmarks*, which are typical areas.
"""

from collections.abc import Mapping
from dataclasses import field
from typing import NamedTuple

import numpy as np

from placelore import runtime
from placelore.atlas.regions import blocks
from placelore.atlas.regions.blocks import Block, Blocks, Description, Scaler
from placelore.linalg import grouping, shares
from placelore.settings import MAX_DIM, number
from placelore.storage import replace, saved

_ROWS_PER_PIECE = 2048
_K_MEANS_ROUNDS = 3
_COMMON_RATE = 0.3  # The part of a count that is the same multiple of the amounts everywhere.
_HOLDINGS_LENGTH = 0.6  # Against the length of the features of rates.
# An area's amounts level off at this length, where a usual area's have about one. So an extreme
# area cannot carry a linear model far off.
_MOST_AMOUNT = 5.0

# The regions together count this many times as much as the other examples, if there are enough.
_REGIONS_WEIGHT = 3
_MOST_REPEATS = 24
_LEAST_VARYING = 0.1  # At least this share of a kernel is taken to vary among the regions.

_MOST_IMITATED = 2048
_IMITATION_PENALTY = 1e-4
_IMITATION_LENGTHS = (1.0, 0.0, 0.3)  # Of the three kernels.

_LEAST_EIGENVALUE = 1e-4  # Against the mean eigenvalue. What is smaller is rounding error.


@saved("atlas.projection_settings")
class ProjectionSettings:
    """How a region's features are made from its views, holdings and amounts.

    The default lengths are such that a ridge regression with a penalty of 1 suits a few hundred
    rows.

    Attributes:
        features: How many principal components the features have. A few plain columns follow them.
        character_length: The root mean square length, over the regions, of the part of the features
            that says what an area is like. It suits a rate, such as a price.
        amount_length: The same of the part that says how much an area has. It suits a count.
        gamma: How fast the likeness of two areas falls with the squared distance of their views.
        landmarks: How many typical areas every area is compared with.
        examples: The most areas that the features are learnt from.
    """

    features: int = number(192, 1, MAX_DIM)
    character_length: float = number(0.75, 1e-6, 1000)
    amount_length: float = number(1.6, 1e-6, 1000)
    gamma: float = number(0.5, 1e-6, 1000)
    landmarks: int = number(384, 2, 4096)
    examples: int = number(4096, 1024, 10**6)


class _Scaled(NamedTuple):
    """Some areas as they enter the kernels. Each field is areas × columns."""

    views: np.ndarray
    holdings: np.ndarray
    amounts: np.ndarray

    def take(self, rows: np.ndarray) -> "_Scaled":
        return _Scaled(*(part[rows] for part in self))


@saved("atlas.projection")
class Projection:
    """A fixed function from any area's description to its features.

    Attributes:
        settings: How it was fitted.
        scalers: For each view and each block of holdings, the rows of its :class:`Scaler`.
        units: The factor of each amount.
        quantiles: For each view that counts by its ranks, quantiles × columns.
        plain: For each view that is also among the features, the factor of each of its ranks.
        kernel_weights: The weight of each of the three kernels in their sum.
        landmarks: The landmarks' scaled views, holdings and amounts.
        matrix: Landmarks × features.
        offset: What is added to each feature.
        is_imitation: Whether it estimates features that were made in another way.
    """

    settings: ProjectionSettings
    scalers: dict[str, np.ndarray]
    units: np.ndarray
    quantiles: dict[str, np.ndarray] = field(default_factory=dict)
    plain: dict[str, np.ndarray] = field(default_factory=dict)
    kernel_weights: tuple[float, ...] = ()
    landmarks: tuple[np.ndarray, ...] = ()
    matrix: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    offset: np.ndarray = field(default_factory=lambda: np.zeros(0))
    is_imitation: bool = False

    @classmethod
    def fit(
        cls, areas: Description, region_count: int, settings: ProjectionSettings, seed: int
    ) -> "Projection":
        """Learn a projection from some example areas.

        Args:
            areas: The examples.
            region_count: How many of them, from the first, are the atlas's regions. The features
                are centred on those, and describe them best.
            settings: The number and the lengths of the features.
            seed: It decides which examples are used, and how the components are rotated.
        """
        random = np.random.default_rng([seed, *b"projection"])
        regions = random.permutation(region_count)[: settings.examples]
        others = np.arange(region_count, areas.area_count)
        examples = areas.take(np.concatenate([regions, others]))

        # An example counts more by being repeated.
        is_region = np.arange(examples.area_count) < len(regions)
        repeats = np.clip(_REGIONS_WEIGHT * len(others) // len(regions), 1, _MOST_REPEATS)
        weights = np.where(is_region, repeats, 1)
        projection = cls._scaling(examples, weights, is_region, settings)

        scaled = projection._scaled(examples)
        landmarks = _landmarks(scaled, is_region, settings.landmarks)
        holdings_length = _HOLDINGS_LENGTH * settings.character_length
        lengths = (settings.character_length, holdings_length, settings.amount_length)
        projection = projection._against(landmarks, scaled.take(is_region), lengths)
        kernel = projection._kernel(scaled)
        components = _components(kernel, weights, projection._kernel(landmarks), settings.features)

        # Every feature gets a share of each component, so that a model which standardises its
        # columns still sees the strong components as strong.
        rotation, _ = np.linalg.qr(random.standard_normal((settings.features, settings.features)))
        matrix = components @ rotation[: components.shape[1]]
        offset = -kernel[is_region].mean(axis=0) @ matrix
        plain = _plain_factors(areas.views, projection.scalers, settings)
        return replace(projection, plain=plain, matrix=matrix, offset=offset)

    @classmethod
    def imitating(
        cls,
        regions: Description,
        features: np.ndarray,
        settings: ProjectionSettings,
        scalers: Mapping[str, np.ndarray],
    ) -> "Projection":
        """Learn the projection that gives regions the features that they have, by kernel ridge.

        Args:
            regions: The regions.
            features: Regions × features, from whatever source.
            settings: They give the width of the kernel.
            scalers: Scalers to keep, for the views of these names.
        """
        rows = np.random.default_rng(0).permutation(regions.area_count)[:_MOST_IMITATED]
        examples = regions.take(rows)
        is_region = np.ones(len(rows), bool)
        projection = cls._scaling(examples, is_region.astype(int), is_region, settings)
        kept = {name: scalers.get(name, own) for name, own in projection.scalers.items()}
        # Ranks stop at the examples' range, and the features to be imitated may go on beyond it.
        projection = replace(projection, scalers=kept, quantiles={}, is_imitation=True)

        landmarks = projection._scaled(examples)
        projection = projection._against(landmarks, landmarks, _IMITATION_LENGTHS)
        kernel = projection._kernel(landmarks)
        offset = features.mean(axis=0, dtype=np.float64)
        penalised = kernel + _IMITATION_PENALTY * np.eye(len(kernel))
        matrix = np.linalg.solve(penalised, features[rows] - offset)
        return replace(projection, matrix=matrix, offset=offset)

    @classmethod
    def _scaling(
        cls,
        examples: Description,
        weights: np.ndarray,
        is_region: np.ndarray,
        settings: ProjectionSettings,
    ) -> "Projection":
        """Start a projection with what it takes to scale an area's numbers."""
        scalers = blocks.weighted_scalers(examples.views, weights)
        scalers |= blocks.weighted_scalers(examples.holdings, weights)
        ranked = {name: view for name, view in examples.views.items() if view.own_units}
        quantiles = {name: blocks.quantiles(view, weights) for name, view in ranked.items()}
        amounts = examples.take(is_region).amounts
        units = np.concatenate([blocks.amount_factors(block) for block in amounts.values()])
        return cls(settings, scalers, units, quantiles)

    def _against(
        self, landmarks: _Scaled, regions: _Scaled, lengths: tuple[float, ...]
    ) -> "Projection":
        """Take some landmarks, and weigh the kernels so that the regions get these lengths."""
        settings = self.settings
        sample = regions.take(np.arange(min(len(regions.views), settings.landmarks)))
        weights = []
        for length, kernel in zip(lengths, _kernels(sample, sample, settings.gamma), strict=True):
            # Regions that are few or alike must not blow up their differences.
            own = kernel.diagonal().mean()
            variance = max(own - kernel.mean(), _LEAST_VARYING * own)
            weights.append(float(length**2 / variance) if variance > 0 else 0.0)
        return replace(self, landmarks=tuple(landmarks), kernel_weights=tuple(weights))

    def scaler(self, name: str) -> Scaler:
        """Return how the view of this name is scaled."""
        return Scaler(*self.scalers[name])

    def standard_scores(self, name: str, view: Block) -> np.ndarray:
        """Return a view in standard deviations from its mean, with zero for what is unknown."""
        scaler = self.scaler(name)
        return np.nan_to_num((view.values - scaler.mean) / scaler.deviation)

    def scaled_view(self, name: str, view: Block) -> np.ndarray:
        """Return a view as it enters the distance between two areas."""
        scaler = self.scaler(name)
        if name in self.quantiles:
            return blocks.ranks(view, self.quantiles[name]) * scaler.factor
        factor = (scaler.factor / scaler.deviation).astype(np.float32)
        scaled = (view.values - scaler.mean.astype(np.float32)) * factor
        scaled[np.isnan(scaled)] = 0
        return scaled

    def apply(self, areas: Description) -> np.ndarray:
        """Return areas × features. Each row depends on that area's description alone."""

        def features_from(first_row: int) -> np.ndarray:
            piece = areas.take(slice(first_row, first_row + _ROWS_PER_PIECE))
            columns = [self._kernel(self._scaled(piece)) @ self.matrix + self.offset]
            for name, factors in self.plain.items():
                ranks = blocks.ranks(piece.views[name], self.quantiles[name]) * factors
                columns.append(ranks[:, factors > 0])
            return np.hstack(columns, dtype=np.float32)

        # Without any areas there is still one piece, which gives the result its width.
        first_rows = range(0, max(areas.area_count, 1), _ROWS_PER_PIECE)
        return np.vstack(runtime.parallel(features_from, first_rows))

    def _scaled(self, areas: Description) -> _Scaled:
        def side_by_side(group: Blocks) -> np.ndarray:
            scaled = [self.scaled_view(name, group[name]) for name in self.scalers if name in group]
            return np.hstack([np.zeros((areas.area_count, 0)), *scaled], dtype=np.float32)

        amounts = np.hstack([block.values for block in areas.amounts.values()]) * self.units
        if not self.is_imitation:
            lengths = np.linalg.norm(amounts, axis=1, keepdims=True)
            amounts /= np.hypot(1, lengths / _MOST_AMOUNT)
        return _Scaled(
            side_by_side(areas.views), side_by_side(areas.holdings), amounts.astype(np.float32)
        )

    def _kernel(self, areas: _Scaled) -> np.ndarray:
        """Return areas × landmarks: the weighted sum of the kernels."""
        kernels = _kernels(areas, _Scaled(*self.landmarks), self.settings.gamma)
        total = np.zeros_like(kernels[0])
        for weight, kernel in zip(self.kernel_weights, kernels, strict=True):
            total += weight * kernel
        return total.astype(np.float64)


def _kernels(areas: _Scaled, others: _Scaled, gamma: float) -> list[np.ndarray]:
    """Return the kernels of views, of holdings and of amounts, each as areas × others."""
    for_rates = np.exp(-gamma * _squared_distances(areas.views, others.views))
    for_counts = (for_rates + _COMMON_RATE) * (areas.amounts @ others.amounts.T)
    return [for_rates, areas.holdings @ others.holdings.T, for_counts]


def _plain_factors(
    views: Blocks, scalers: Mapping[str, np.ndarray], settings: ProjectionSettings
) -> dict[str, np.ndarray]:
    """Return the factors that make the plain columns together as long as the holdings."""
    counted = {
        name: Scaler(*scalers[name]).factor > 0 for name, view in views.items() if view.plain
    }
    column_count = sum(is_counted.sum() for is_counted in counted.values())
    factor = settings.character_length * _HOLDINGS_LENGTH / np.sqrt(max(column_count, 1))
    return {name: factor * is_counted for name, is_counted in counted.items()}


def _landmarks(examples: _Scaled, is_region: np.ndarray, count: int) -> _Scaled:
    """Choose landmarks. The regions have the first claim, and other examples get a quarter."""
    for_others = min(int(np.count_nonzero(~is_region)), count // (_REGIONS_WEIGHT + 1))
    of_regions = _cluster_means(examples.take(is_region), count - for_others)
    of_others = _cluster_means(examples.take(~is_region), for_others)
    return _Scaled(*map(np.vstack, zip(of_regions, of_others, strict=True)))


def _cluster_means(examples: _Scaled, count: int) -> _Scaled:
    """Cluster some examples by k-means, and return each cluster's mean."""
    if len(examples.views) <= count or not count:
        return examples.take(np.arange(min(len(examples.views), count)))
    points = np.hstack(examples)
    means = points[:count]
    for _ in range(_K_MEANS_ROUNDS):
        nearest = _squared_distances(points, means).argmin(axis=1)
        # A mean that is nearest to no example drops out.
        used, clusters = np.unique(nearest, return_inverse=True)
        averaging = shares(grouping(clusters, len(used))).astype(np.float32)
        means = averaging @ points
    return _Scaled(*(averaging @ part for part in examples))


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    distances = points @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", points, points)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.maximum(distances, 0, out=distances)


def _components(
    kernel: np.ndarray, weights: np.ndarray, landmark_kernel: np.ndarray, count: int
) -> np.ndarray:
    """Return landmarks × components: the map from a kernel to its leading principal components.

    Args:
        kernel: Examples × landmarks.
        weights: How much each example counts.
        landmark_kernel: Landmarks × landmarks.
        count: The most components to give.
    """
    # Nyström's method: after this whitening, dot products of rows approximate the kernel.
    eigenvalues, eigenvectors = np.linalg.eigh(landmark_kernel)
    is_real = eigenvalues > _LEAST_EIGENVALUE * eigenvalues.mean()
    whitening = eigenvectors[:, is_real] / np.sqrt(eigenvalues[is_real])
    centred = kernel - np.average(kernel, axis=0, weights=weights)
    whitened = np.sqrt(weights)[:, None] * centred @ whitening

    _, weakest_first = np.linalg.eigh(whitened.T @ whitened)
    strongest_first = np.fliplr(weakest_first)
    components = whitening @ strongest_first[:, :count]

    # An eigenvector's sign is arbitrary, so each one's largest entry is made positive.
    largest_rows = np.abs(components).argmax(axis=0)
    return components * np.sign(components[largest_rows, np.arange(components.shape[1])])
