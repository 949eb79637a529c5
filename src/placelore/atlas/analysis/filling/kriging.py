"""Kriging, or Gaussian process regression, on a few hundred rows at a time.

The covariance of two rows is a constant, plus a sum of :class:`Term`, plus noise where they are the same row. Its
variances and ranges maximise the marginal likelihood (Rasmussen and Williams 2006, chapter 5).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

_START = -1.5  # The logarithm of each variance, where the values have variance 1.
_PRIOR_SPREAD = 2.0  # Of each logarithm round its start. It steadies a fit on a dozen rows.
_DEGREES = (
    4  # Of freedom of the noise, which is Student's t: an outlier pulls its neighbours little.
)


@dataclass(frozen=True)
class Term:
    """variance × (the dot product of ``linear``) × exp(−distance / range) for each of the ``spaces``."""

    linear: np.ndarray | None = None
    spaces: tuple[np.ndarray, ...] = ()

    def between(
        self, rows: np.ndarray, others: np.ndarray
    ) -> tuple[np.ndarray | float, list[np.ndarray]]:
        """The dot products, and the distances in each space."""
        products = 1.0 if self.linear is None else self.linear[rows] @ self.linear[others].T
        return products, [_distances(space[rows], space[others]) for space in self.spaces]


def _distances(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    middle = other.mean(axis=0)  # Centring keeps the digits of small distances.
    one, other = one - middle, other - middle
    squares = (one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1) - 2 * one @ other.T
    return np.sqrt(np.maximum(squares, 0))


def _covariance(
    products: np.ndarray | float, distances: list[np.ndarray], logs: np.ndarray
) -> np.ndarray:
    decay = sum(
        distance * rate for distance, rate in zip(distances, np.exp(-logs[1:]), strict=True)
    )
    return products * np.exp(logs[0] - decay)


def _inverse(covariance: np.ndarray, noise: np.ndarray | float) -> tuple[np.ndarray, float]:
    """The inverse of the covariance with the noise on its diagonal, and half the logarithm of its determinant."""
    factor = np.linalg.cholesky(covariance + np.eye(len(covariance)) * noise)
    lower = lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T, float(np.log(factor.diagonal()).sum())


@dataclass(frozen=True)
class Process:
    """Terms with the logarithms of their variance and ranges, and the variance of the noise."""

    terms: Sequence[Term]
    logs: Sequence[np.ndarray]
    noise: float

    @classmethod
    def fitted(cls, terms: Sequence[Term], y: np.ndarray, rows: np.ndarray) -> "Process":
        pairs, values = [term.between(rows, rows) for term in terms], y[rows]
        start = np.concatenate([*([_START] + [0.0] * len(term.spaces) for term in terms), [_START]])
        cuts = np.cumsum([1 + len(term.spaces) for term in terms])

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            own = np.split(logs, cuts)[:-1]
            parts = [_covariance(*pair, one) for pair, one in zip(pairs, own, strict=True)]
            precision, volume = _inverse(
                sum(parts, np.ones((len(rows), len(rows)))), np.exp(logs[-1])
            )
            weights = precision @ values
            slope = (precision - np.outer(weights, weights)) / 2
            gradient = []
            for part, (_, distances), one in zip(parts, pairs, own, strict=True):
                part *= slope
                gradient += [
                    part.sum(),
                    *(np.array([np.vdot(part, far) for far in distances]) * np.exp(-one[1:])),
                ]
            gradient.append(slope.trace() * np.exp(logs[-1]))
            drift = (logs - start) / _PRIOR_SPREAD
            return (values @ weights + drift @ drift) / 2 + volume, np.array(
                gradient
            ) + drift / _PRIOR_SPREAD

        options = {"ftol": 1e-3, "maxiter": 30}
        best = minimize(
            loss,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=[(-10, 5)] * len(start),
            options=options,
        ).x
        return cls(terms, np.split(best, cuts)[:-1], float(np.exp(best[-1])))

    def covariance(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Without the noise."""
        parts = (
            _covariance(*term.between(rows, others), one)
            for term, one in zip(self.terms, self.logs, strict=True)
        )
        return sum(parts, np.ones((len(rows), len(others))))

    def variance(self, rows: np.ndarray) -> np.ndarray:
        """Of each row, with the noise."""
        total = np.full(len(rows), 1 + self.noise)
        for term, logs in zip(self.terms, self.logs, strict=True):
            total += np.exp(logs[0]) * (
                1 if term.linear is None else (term.linear[rows] ** 2).sum(axis=1)
            )
        return total


class Posterior:
    """A process, given the values of some rows. Each answer is rows × (mean, standard deviation)."""

    def __init__(self, process: Process, y: np.ndarray, rows: np.ndarray) -> None:
        self.process, self.rows, self.values = process, rows, y[rows]
        covariance = process.covariance(rows, rows)
        precision = _inverse(covariance, process.noise)[0]
        surprise = (precision @ self.values) ** 2 / precision.diagonal()
        self.doubt = process.noise * np.maximum(
            (surprise - 1) / (_DEGREES + 1), 0
        )  # The outliers' further noise.
        self.precision = _inverse(covariance, process.noise + self.doubt)[0]
        self.weights = self.precision @ self.values

    def at(self, new: np.ndarray) -> np.ndarray:
        cross = self.process.covariance(new, self.rows)
        variance = self.process.variance(new) - ((cross @ self.precision) * cross).sum(axis=1)
        return np.column_stack(
            [cross @ self.weights, np.sqrt(np.maximum(variance, self.process.noise))]
        )

    def without(self, hidden: np.ndarray) -> np.ndarray:
        """What the other rows say of those at these positions in ``rows``. It needs no new fit."""
        covariance = np.linalg.inv(self.precision[np.ix_(hidden, hidden)])
        variance = np.maximum(covariance.diagonal() - self.doubt[hidden], self.process.noise)
        return np.column_stack(
            [self.values[hidden] - covariance @ self.weights[hidden], np.sqrt(variance)]
        )

    def each_alone(self) -> np.ndarray:
        """``without`` for every row by itself."""
        variance = 1 / self.precision.diagonal()
        spread = np.sqrt(np.maximum(variance - self.doubt, self.process.noise))
        return np.column_stack([self.values - variance * self.weights, spread])
