"""The blocks of numbers that describe areas, and how those of unlike units are put on one scale."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

_USUAL_QUANTILE = 0.99  # Amounts above it do not raise the unit that all are measured in.

_RANKS = np.linspace(-0.5, 0.5, 33)  # A column's ranks are interpolated between these.
_RANK_DEVIATION = 12**-0.5  # Of ranks that are spread evenly.
# A column's quantiles are spread out by this many standard deviations, so that no two are equal.
_RANK_SMOOTHING = 0.5
_TIED_SPREAD = 0.01  # A column that is nearly all one value has this share of its deviation.
_LEAST_VARIANCE = 1e-10  # Against the square of the column's mean. What is less is rounding error.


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


def weighted_scalers(blocks: Blocks, weights: np.ndarray) -> dict[str, np.ndarray]:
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


def quantiles(view: Block, weights: np.ndarray) -> np.ndarray:
    """Return the value of each of a view's columns at each of the ranks. They rise strictly."""
    knots = np.zeros((len(_RANKS), view.values.shape[1]))
    for column, values in enumerate(np.repeat(view.values, weights, axis=0).T):
        known = values[~np.isnan(values)]
        if len(known):
            knots[:, column] = np.quantile(known, _RANKS + 0.5)

    # The least and the greatest value may be wild, so they count only if all the others are equal.
    inner = knots[1:-1]
    is_tied = inner[0] == inner[-1]
    spread = np.where(is_tied, _TIED_SPREAD * knots.std(axis=0), inner.std(axis=0))
    smoothing = _RANK_SMOOTHING * spread + view.least_range
    return knots + _RANKS[:, None] * np.maximum(smoothing, 1e-9)


def ranks(view: Block, knots: np.ndarray) -> np.ndarray:
    """Return a view's ranks among its :func:`quantiles` as standard scores, or zero if unknown."""
    placed = np.zeros(view.values.shape)
    for column, values in enumerate(knots.T):
        placed[:, column] = np.interp(view.values[:, column], values, _RANKS)
    return np.nan_to_num(placed) / _RANK_DEVIATION


def amount_factors(block: Block) -> np.ndarray:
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
