"""Setting expected custom against how well shops really do.

The *measure* is the user's figure for each of their shops, such as its sales. With y its logarithm,
and c that of the expected custom, a site's forecast is

    y = mean(y) + elasticity · (c − mean(c))
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from placelore.atlas.analysis.siting.huff import Market, points_of
from placelore.atlas.analysis.siting.site_model import SiteModel
from placelore.metrics.regression import rank_correlation

FEWEST = 20  # A back-test needs this many shops with a measure.

# The two rankings that are compared, by the names that the user reads.
COUNT = "count of places nearby"
CUSTOM = "expected custom"

_LEAST_ELASTICITY = 0.05  # At 0, competitors and demand would play no part in a forecast.
_MOST_ELASTICITY = 2.0
# A measure of 0 or less has no logarithm. If there is one, all are counted from a point that lies
# below the least of them, by this share of their range.
_BELOW_LEAST = 0.05
_ABOVE_ZERO = 0.001  # A custom of 0 has no logarithm either, so this share of the mean is added.
_TINY_CUSTOM = 1e-12  # For when the mean is 0 too.
_TINY_SQUARES = 1e-9  # It keeps the slope finite if all shops have the same custom.


class BackTest(NamedTuple):
    correlations: dict[str, float]  # Of each ranking with the measure.
    forecast: np.ndarray  # For each site, the measure that a typical shop with its custom has.


def can_test(shops: pd.DataFrame) -> bool:
    return len(shops) >= FEWEST and shops["value"].nunique() > 1


def back_test(model: SiteModel, market: Market, shops: pd.DataFrame, custom: pd.Series) -> BackTest:
    """Rank the user's shops as if they were sites, and forecast the measure at the real sites.

    Args:
        model: What gives a shop's expected custom.
        market: The demand, and the shops that compete for it.
        shops: The user's shops, with ``lat``, ``lon`` and the measure as ``value``.
        custom: The expected custom of the sites.
    """
    values = shops["value"].to_numpy(np.float64)
    draw = market.draw(model.reach.distances(shops, market.people), existing=True)
    of_shops = model.custom(draw, shops, existing=True).factors["custom"].to_numpy()

    # The count of other places within reach is only a yardstick.
    others = KDTree(model.view.corpus.points[model.is_other])
    counts = others.query_ball_point(points_of(shops), model.reach.km, return_length=True)
    correlations = {
        COUNT: rank_correlation(counts, values),
        CUSTOM: rank_correlation(of_shops, values),
    }
    return BackTest(correlations, _forecast(of_shops, values, custom.to_numpy()))


def _forecast(of_shops: np.ndarray, values: np.ndarray, of_sites: np.ndarray) -> np.ndarray:
    """Fit the shops' values to their custom, and return the values that the sites' custom gives."""
    origin = 0.0
    if values.min() <= 0:
        origin = values.min() - _BELOW_LEAST * np.ptp(values)
    y = np.log(values - origin)

    floor = _ABOVE_ZERO * of_shops.mean() + _TINY_CUSTOM
    log_custom = np.log(of_shops + floor)
    centred = log_custom - log_custom.mean()
    slope = centred @ y / (centred @ centred + _TINY_SQUARES)
    elasticity = np.clip(slope, _LEAST_ELASTICITY, _MOST_ELASTICITY)
    at_sites = np.log(of_sites + floor) - log_custom.mean()
    return np.exp(y.mean() + elasticity * at_sites) + origin
