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
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from placelore import runtime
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
_USUAL_QUANTILE = 0.99  # Amounts above it do not raise the unit that all are measured in.

_RANKS = np.linspace(-0.5, 0.5, 33)  # A column's ranks are interpolated between these.
_RANK_DEVIATION = 12**-0.5  # Of ranks that are spread evenly.
# The ranks of a column rise at least this slowly, in standard deviations, so that ties have one.
_RANK_SMOOTHING = 0.5

# The regions together count this many times as much as the other examples, if there are enough.
_REGIONS_WEIGHT = 3
_MOST_REPEATS = 24
_MOST_IMITATED = 2048
_IMITATION_PENALTY = 1e-4
_IMITATION_LENGTHS = (1.0, 0.0, 0.3)  # Of the three kernels.

# Below these limits a quantity is taken for rounding error.
_LEAST_EIGENVALUE = 1e-4  # Against the mean eigenvalue.
_LEAST_VARIANCE = 1e-10  # Against the square of the column's mean.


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


@dataclass(frozen=True)
class Block:
    """One view of some areas, or one group of their holdings or amounts.

    Attributes:
        values: Areas × columns. In a view, NaN stands for the mean.
        weight: How much the block counts against the others.
        own_units: Whether each column has a unit of its own. In a view, such a column counts by
            its ranks, on which a few extreme areas have no effect.
        plain: Whether the ranks of this view are also features as they are.
        least_range: Columns with units of their own count in full only if they vary by far more
            than this. So the cells of a grid do not differ by their size.
    """

    values: np.ndarray
    weight: float
    own_units: bool = False
    plain: bool = False
    least_range: float = 0.0


Blocks = Mapping[str, Block]


class Description(NamedTuple):
    """Some areas, in the numbers that their features are made from."""

    views: Blocks
    holdings: Blocks
    amounts: Blocks

    @property
    def area_count(self) -> int:
        return len(next(iter(self.amounts.values())).values)

    def take(self, rows: np.ndarray | slice) -> "Description":
        """Return some of the areas."""

        def taken(blocks: Blocks) -> Blocks:
            return {name: replace(one, values=one.values[rows]) for name, one in blocks.items()}

        return Description(*map(taken, self))

    def followed_by(self, more: "Description") -> "Description":
        """Return these areas, and then more."""

        def stacked(first: Blocks, second: Blocks) -> Blocks:
            return {
                name: replace(block, values=np.vstack([block.values, second[name].values]))
                for name, block in first.items()
            }

        return Description(*map(stacked, self, more))


class Scaler(NamedTuple):
    """For each column of a view: its mean, its standard deviation, and its standard score's factor.

    A constant column has an infinite deviation, and a factor of zero.
    """

    mean: np.ndarray
    deviation: np.ndarray
    factor: np.ndarray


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
            settings: The width of the kernel, and the most regions to learn from.
            scalers: Scalers to keep, for the views of these names.
        """
        order = np.random.default_rng(0).permutation(regions.area_count)
        rows = order[: settings.examples]
        examples = regions.take(rows)
        is_region = np.ones(len(rows), bool)
        projection = cls._scaling(examples, is_region.astype(int), is_region, settings)
        kept = {name: scalers.get(name, own) for name, own in projection.scalers.items()}
        # Ranks stop at the examples' range, and the features to be imitated may go on beyond it.
        projection = replace(projection, scalers=kept, quantiles={}, is_imitation=True)

        scaled = projection._scaled(examples)
        imitated = np.arange(min(len(rows), _MOST_IMITATED))
        landmarks = scaled.take(imitated)
        projection = projection._against(landmarks, scaled, _IMITATION_LENGTHS)
        kernel = projection._kernel(landmarks)
        offset = features.mean(axis=0, dtype=np.float64)
        penalised = kernel + _IMITATION_PENALTY * np.eye(len(kernel))
        matrix = np.linalg.solve(penalised, features[rows[imitated]] - offset)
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
        scalers = _weighted_scalers(examples.views, weights)
        scalers |= _weighted_scalers(examples.holdings, weights)
        ranked = {name: view for name, view in examples.views.items() if view.own_units}
        quantiles = {name: _quantiles(view, weights) for name, view in ranked.items()}
        amounts = examples.take(is_region).amounts
        units = np.concatenate([_amount_factors(block) for block in amounts.values()])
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
            variance = max(own - kernel.mean(), own / 10)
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
            return self._ranks(name, view) * scaler.factor
        factor = (scaler.factor / scaler.deviation).astype(np.float32)
        scaled = (view.values - scaler.mean.astype(np.float32)) * factor
        scaled[np.isnan(scaled)] = 0
        return scaled

    def _ranks(self, name: str, view: Block) -> np.ndarray:
        """Return a view's ranks among the examples as standard scores, with zero where unknown."""
        ranks = np.zeros(view.values.shape)
        for column, quantiles in enumerate(self.quantiles[name].T):
            ranks[:, column] = np.interp(view.values[:, column], quantiles, _RANKS)
        return np.nan_to_num(ranks) / _RANK_DEVIATION

    def apply(self, areas: Description) -> np.ndarray:
        """Return areas × features. Each row depends on that area's description alone."""

        def features_from(first_row: int) -> np.ndarray:
            piece = areas.take(slice(first_row, first_row + _ROWS_PER_PIECE))
            columns = [self._kernel(self._scaled(piece)) @ self.matrix + self.offset]
            for name, factors in self.plain.items():
                ranks = self._ranks(name, piece.views[name]) * factors
                columns.append(ranks[:, factors > 0])
            return np.hstack(columns, dtype=np.float32)

        # Without any areas there is still one piece, which gives the result its width.
        first_rows = range(0, max(areas.area_count, 1), _ROWS_PER_PIECE)
        return np.vstack(runtime.parallel(features_from, first_rows))

    def _scaled(self, areas: Description) -> _Scaled:
        def side_by_side(blocks: Blocks) -> np.ndarray:
            scaled = [
                self.scaled_view(name, blocks[name]) for name in self.scalers if name in blocks
            ]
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


def _weighted_scalers(blocks: Blocks, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Scale some blocks to a mean squared length of one in all, shared out by their weights."""
    scalers = {name: _scaler(block, weights) for name, block in blocks.items()}
    varying = [name for name, scaler in scalers.items() if scaler.factor.any()]
    total_weight = sum(blocks[name].weight for name in varying) or 1
    weighted = {}
    for name, scaler in scalers.items():
        factor = scaler.factor * np.sqrt(blocks[name].weight / total_weight)
        weighted[name] = np.array(scaler._replace(factor=factor))
    return weighted


def _scaler(block: Block, weights: np.ndarray) -> Scaler:
    """Scale one block to a mean squared length of one. Constant columns drop out."""
    is_known = ~np.isnan(block.values)
    values = np.where(is_known, block.values, 0).astype(np.float64)
    known_weight = np.maximum(weights @ is_known, 1)
    mean = weights @ values / known_weight
    variance = weights @ ((values - mean) ** 2 * is_known) / known_weight
    varies = variance > _LEAST_VARIANCE * (mean**2 + 1e-6)
    deviation = np.where(varies, np.sqrt(variance), np.inf)

    # Columns that share a unit keep their proportions. Others count alike.
    importance = np.where(varies, 1.0 if block.own_units else variance, 0)
    factor = np.sqrt(importance / max(importance.sum(), 1e-300))
    return Scaler(mean, deviation, factor)


def _quantiles(view: Block, weights: np.ndarray) -> np.ndarray:
    """Return the value of each of a view's columns at each of the ranks. They rise strictly."""
    quantiles = np.zeros((len(_RANKS), view.values.shape[1]))
    for column, values in enumerate(np.repeat(view.values, weights, axis=0).T):
        known = values[~np.isnan(values)]
        if len(known):
            quantiles[:, column] = np.quantile(known, _RANKS + 0.5)

    # The least and the greatest value may be wild, so they have no say in the smoothing.
    smoothing = _RANK_SMOOTHING * quantiles[1:-1].std(axis=0) + view.least_range
    return quantiles + _RANKS[:, None] * np.maximum(smoothing, 1e-9)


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


def _amount_factors(block: Block) -> np.ndarray:
    """Return the columns' factors that make the block's weight about its mean squared length."""
    squares = block.values**2
    limits = np.quantile(squares, _USUAL_QUANTILE, axis=0, method="lower")
    limits[limits == 0] = np.inf  # A rare amount has nothing but its few values to go by.
    mean_squares = np.minimum(squares, limits).mean(axis=0)
    if block.own_units:
        divisors = mean_squares * np.count_nonzero(mean_squares)
    else:
        divisors = np.full_like(mean_squares, mean_squares.sum())
    divisors = np.where(divisors > 0, divisors, np.inf)
    return np.sqrt(block.weight / divisors)


def _landmarks(examples: _Scaled, is_region: np.ndarray, count: int) -> _Scaled:
    """Choose landmarks. The regions have the first claim, and the other examples a quarter."""
    for_others = min(np.count_nonzero(~is_region), count // (_REGIONS_WEIGHT + 1))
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
