"""Finding the equal ones among many pairs of coordinates.

NumPy and pandas sort and hash single numbers far faster than rows. So within this module a pair
is held as one complex number, which they compare by its first part and then by its second.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def number_pairs(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct pairs, in the order in which they appear.

    Returns:
        The number of each pair, or -1 if it is not finite, and the distinct pairs as n × 2.
    """
    keys = _as_keys(first, second)
    keys[~np.isfinite(keys)] = np.nan
    numbers, distinct = pd.factorize(keys)
    return numbers, _as_pairs(distinct)


def distinct_pairs(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Return the distinct finite pairs, sorted, as n × 2."""
    keys = _as_keys(first, second)
    distinct = pd.unique(keys[np.isfinite(keys)])
    return _as_pairs(np.sort(distinct))


def _as_keys(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    keys = np.empty(np.broadcast(first, second).size, np.complex128)
    keys.real = np.asarray(first, np.float64)
    keys.imag = np.asarray(second, np.float64)
    return keys


def _as_pairs(keys: np.ndarray) -> np.ndarray:
    return keys.view(np.float64).reshape(-1, 2)
