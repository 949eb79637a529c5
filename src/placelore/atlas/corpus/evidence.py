"""How much a region's places and texts tell of it, counted in places.

A grid is chosen before there are any settings to aggregate by, so it goes by these defaults.
"""

import numpy as np

THIN = 10.0  # A region with less evidence is thin.
CELL_WEIGHT = 0.25  # A cell of texts weighs this times its number of texts to the power below.
CELL_POWER = 0.2
_BUSY_CELL_WEIGHT = 0.25


def of_busy_cells(texts: np.ndarray) -> np.ndarray:
    """Return what cells tell beyond their weight in the mix, for having many texts at one spot."""
    return _BUSY_CELL_WEIGHT * np.log1p(texts)


def of_cells(texts: np.ndarray) -> np.ndarray:
    """Return all the evidence of cells with these numbers of texts."""
    return CELL_WEIGHT * texts**CELL_POWER + of_busy_cells(texts)
