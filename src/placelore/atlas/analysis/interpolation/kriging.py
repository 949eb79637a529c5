"""Kriging, or Gaussian process regression, on a few hundred rows at a time.

The covariance of two rows is a constant, plus a sum of :class:`Term`, plus noise where they are the
same row. The variances and ranges maximise the marginal likelihood (Rasmussen and Williams 2006,
chapter 5). The values are expected to have mean 0 and variance 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

# The search works on the logarithms of the variances and ranges.
_START_VARIANCE = -1.5
_START_RANGE = 0.0
_BOUNDS = (-10, 5)  # The least and the greatest that any logarithm may be.
_PRIOR_SPREAD = 2.0  # Of each logarithm round its start. It steadies a fit on a dozen rows.
_SEARCH = {"ftol": 1e-3, "maxiter": 30}
# The noise is Student's t with so many degrees of freedom, so an outlier has little pull.
_DEGREES_OF_FREEDOM = 4


class Normal(NamedTuple):
    """What a model expects of some rows: a normal distribution for each."""

    mean: np.ndarray
    sd: np.ndarray


class _Pairs(NamedTuple):
    """What one term needs to know of each pair of rows."""

    products: np.ndarray | float  # The x·x′ of ``Term``, as a matrix or as 1 for all pairs.
    distances: list[np.ndarray]  # One matrix for each of the term's spaces.

    def covariance(self, logs: np.ndarray) -> np.ndarray:
        """``logs`` holds the logarithm of the term's variance, and then those of its ranges."""
        log_variance, *log_ranges = logs
        decay = sum(
            distance * np.exp(-log_range)
            for distance, log_range in zip(self.distances, log_ranges, strict=True)
        )
        return self.products * np.exp(log_variance - decay)


@dataclass(frozen=True)
class Term:
    """One part of the covariance: variance · (x·x′) · exp(−Σ distance / range).

    x is a row of ``linear``, and the sum has a distance and a range for each of the ``spaces``. A
    factor that is not given is 1. With ``groups``, x·x′ is 1 within a group and 0 between groups.

    Attributes:
        linear: Rows × features, on which the value depends as in a linear regression.
        spaces: Each is rows × coordinates, such as positions. Rows near each other there are alike.
        groups: The number of each row's group. A group's rows share an offset.
    """

    linear: np.ndarray | None = None
    spaces: tuple[np.ndarray, ...] = ()
    groups: np.ndarray | None = None

    def between(self, rows: np.ndarray, others: np.ndarray) -> _Pairs:
        distances = [euclidean(space[rows], space[others]) for space in self.spaces]
        if self.linear is not None:
            return _Pairs(self.linear[rows] @ self.linear[others].T, distances)
        if self.groups is not None:
            return _Pairs(self.groups[rows, None] == self.groups[others], distances)
        return _Pairs(1.0, distances)

    def own_products(self, rows: np.ndarray) -> np.ndarray | float:
        """x·x for each row."""
        if self.linear is None:
            return 1.0
        return (self.linear[rows] ** 2).sum(axis=1)


def euclidean(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The distance from each row of one matrix to each row of another."""
    # Centring keeps the digits of small distances.
    middle = other.mean(axis=0)
    one = one - middle
    other = other - middle
    # |a − b|² = |a|² + |b|² − 2 a·b, which rounding can leave just below 0.
    one_squares = (one**2).sum(axis=1)
    other_squares = (other**2).sum(axis=1)
    squares = one_squares[:, None] + other_squares - 2 * one @ other.T
    return np.sqrt(np.maximum(squares, 0))


class _Inverse(NamedTuple):
    precision: np.ndarray  # The inverse of the covariance.
    half_log_determinant: float  # Of the covariance.


def _inverse(covariance: np.ndarray, noise: np.ndarray | float) -> _Inverse:
    """The inverse of the covariance with the noise on its diagonal."""
    noisy = covariance.copy()
    noisy[np.diag_indices_from(noisy)] += noise
    factor = np.linalg.cholesky(noisy)
    # LAPACK inverts from the Cholesky factor, and gives only the lower triangle of the result.
    lower, _ = lapack.dpotri(factor, lower=True)
    precision = lower + lower.T
    np.fill_diagonal(precision, lower.diagonal())
    half_log_determinant = float(np.log(factor.diagonal()).sum())
    return _Inverse(precision, half_log_determinant)


@dataclass(frozen=True)
class Process:
    """Terms, the logarithms of each one's variance and ranges, and the variance of the noise."""

    terms: Sequence[Term]
    logs: Sequence[np.ndarray]
    noise: float

    @classmethod
    def fitted(cls, terms: Sequence[Term], y: np.ndarray, rows: np.ndarray) -> "Process":
        """The process under which the values of these rows are most likely.

        With the covariance K and w = K⁻¹y, the loss is ½ y·w + ½ log |K|, plus the prior. Its
        derivative by a parameter θ is the sum over all pairs of ½ (K⁻¹ − wwᵀ) · ∂K/∂θ.
        """
        values = y[rows]
        pairs = [term.between(rows, rows) for term in terms]
        constant = np.ones((len(rows), len(rows)))
        # The search has one vector: each term's logarithms in turn, and last that of the noise.
        starts = [[_START_VARIANCE] + [_START_RANGE] * len(term.spaces) for term in terms]
        start = np.concatenate([*starts, [_START_VARIANCE]])
        cuts = np.cumsum([len(term_start) for term_start in starts])

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            """Return the loss and its gradient."""
            *term_logs, log_noise = np.split(logs, cuts)
            noise = np.exp(log_noise.item())
            parts = [
                pair.covariance(its_logs) for pair, its_logs in zip(pairs, term_logs, strict=True)
            ]
            inverse = _inverse(sum(parts, constant), noise)
            weights = inverse.precision @ values

            # By the logarithm of its variance, a term's derivative is the term itself. By that of a
            # range, it is the term × distance / range. ``slope`` is the loss's derivative by K.
            slope = (inverse.precision - np.outer(weights, weights)) / 2
            gradient = []
            for part, pair, (_, *log_ranges) in zip(parts, pairs, term_logs, strict=True):
                part *= slope
                gradient.append(part.sum())
                for distance, log_range in zip(pair.distances, log_ranges, strict=True):
                    gradient.append(np.vdot(part, distance) * np.exp(-log_range))
            gradient.append(slope.trace() * noise)

            # The prior is normal, and holds each logarithm near its start.
            drift = (logs - start) / _PRIOR_SPREAD
            total = (values @ weights + drift @ drift) / 2 + inverse.half_log_determinant
            return total, np.array(gradient) + drift / _PRIOR_SPREAD

        bounds = [_BOUNDS] * len(start)
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=_SEARCH)
        *term_logs, log_noise = np.split(best.x, cuts)
        return cls(terms, term_logs, float(np.exp(log_noise.item())))

    def covariance(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The covariance of each pair, without the noise."""
        total = np.ones((len(rows), len(others)))
        for term, logs in zip(self.terms, self.logs, strict=True):
            total += term.between(rows, others).covariance(logs)
        return total

    def variance(self, rows: np.ndarray) -> np.ndarray:
        """The variance of each row, with the noise."""
        total = np.full(len(rows), 1 + self.noise)
        for term, (log_variance, *_) in zip(self.terms, self.logs, strict=True):
            total += np.exp(log_variance) * term.own_products(rows)
        return total


class Posterior:
    """A process, given the values y of some rows, whose covariance is K."""

    def __init__(self, process: Process, y: np.ndarray, rows: np.ndarray) -> None:
        self.process = process
        self.rows = rows
        self.values = y[rows]
        covariance = process.covariance(rows, rows)

        # A row that is z standard deviations from what the others say of it has the noise
        # (ν + z²) / (ν + 1) times the usual, as one step towards Student's t gives.
        precision = _inverse(covariance, process.noise).precision
        z_squared = (precision @ self.values) ** 2 / precision.diagonal()
        excess = np.maximum((z_squared - 1) / (_DEGREES_OF_FREEDOM + 1), 0)
        self.outlier_noise = process.noise * excess

        self.precision = _inverse(covariance, process.noise + self.outlier_noise).precision
        self.weights = self.precision @ self.values

    def at(self, new: np.ndarray) -> Normal:
        """Predict other rows.

        If a row's covariance with the given ones is k, its mean is k·K⁻¹y, and its variance is
        less by k·K⁻¹k than it was before they were given.
        """
        cross = self.process.covariance(new, self.rows)
        explained = ((cross @ self.precision) * cross).sum(axis=1)
        return self._normal(cross @ self.weights, self.process.variance(new) - explained)

    def without(self, hidden: np.ndarray) -> Normal:
        """What the other rows say of those at these positions in ``rows``.

        It needs no new fit: the inverse of their block of K⁻¹ is their covariance given the rest.
        """
        covariance = np.linalg.inv(self.precision[np.ix_(hidden, hidden)])
        mean = self.values[hidden] - covariance @ self.weights[hidden]
        return self._normal(mean, covariance.diagonal() - self.outlier_noise[hidden])

    def each_alone(self) -> Normal:
        """``without`` for every row by itself."""
        variance = 1 / self.precision.diagonal()
        return self._normal(self.values - variance * self.weights, variance - self.outlier_noise)

    def _normal(self, mean: np.ndarray, variance: np.ndarray) -> Normal:
        """No prediction is surer than the noise allows."""
        return Normal(mean, np.sqrt(np.maximum(variance, self.process.noise)))
