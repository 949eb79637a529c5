"""Setting expected custom against how well shops really do, and learning from the difference.

The *measure* is the user's figure for each of their shops, such as its sales. A site's expected
*custom* is the product of three *factors*: its suitability, the demand round it, and its share of
that demand.

With y the logarithm of the measure, and c that of the expected custom, the two models are

    plain:     y = mean(y) + elasticity · (c − mean(c))
    adjusted:  the same, plus a ridge regression of what it leaves on the site's features
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from placelore.atlas.analysis.siting.huff import Market, points_of
from placelore.atlas.analysis.siting.site_model import SiteModel
from placelore.atlas.analysis.siting.surroundings import NEAR_SCALES_KM, Mix
from placelore.metrics import regression

FEWEST = 20  # A back-test needs this many shops with a measure.

# The three rankings that are compared, by the names that the user reads.
COUNT = "count of places nearby"
CUSTOM = "expected custom"
ADJUSTED = "custom adjusted to where they do well"

_FACTORS = ["custom", "suitability", "demand", "share"]
_FOLDS = 10
_MARGIN = 0.02  # The adjusted model is used only if its rank correlation is higher by this much.
_LEAST_ELASTICITY = 0.05  # At 0, competitors and demand would play no part in a forecast.
_MOST_ELASTICITY = 2.0
# A measure of 0 or less has no logarithm. If there is one, all are counted from a point that lies
# below the least of them, by this share of their range.
_BELOW_LEAST = 0.05
_ABOVE_ZERO = 0.001  # A factor of 0 has no logarithm either, so this share of its mean is added.
_TINY_FACTOR = 1e-12  # For a factor whose mean is 0 too.
_TINY_SQUARES = 1e-9  # It keeps the slope finite if all shops have the same custom.


@dataclass(frozen=True)
class BackTest:
    correlations: dict[str, float]  # Of each model with the measure, by rank.
    best: str
    custom: np.ndarray  # Of the sites, by the best model.
    forecast: np.ndarray  # The measure that a typical shop with that custom has.


def back_test(
    model: SiteModel, market: Market, shops: pd.DataFrame, sites: pd.DataFrame
) -> BackTest:
    """Test both models on the shops, an area at a time, and apply the better one to the sites.

    Args:
        model: What gives a shop's expected custom.
        market: The demand, and the shops that compete for it.
        shops: The user's shops, with ``lat``, ``lon`` and the measure as ``value``.
        sites: The candidates, with ``lat``, ``lon``, ``custom`` and its three factors.
    """
    values = shops["value"].to_numpy(np.float64)
    origin = 0.0
    if values.min() <= 0:
        origin = values.min() - _BELOW_LEAST * np.ptp(values)
    y = np.log(values - origin)

    # Rows are numbered with the shops first.
    shop_rows = np.arange(len(shops))
    site_rows = len(shops) + np.arange(len(sites))
    points = np.vstack([points_of(shops), points_of(sites)])
    shop_factors = model.custom(market, shops, existing=True)
    factors = pd.concat([shop_factors, sites])[_FACTORS]
    log_factors = np.log(factors + _ABOVE_ZERO * factors.mean() + _TINY_FACTOR)
    log_custom = log_factors["custom"].to_numpy()
    surroundings = _broad_mix(model).features(points)
    x = np.hstack([log_factors, surroundings])
    groups = regression.spatial_groups(points[shop_rows], _FOLDS)

    # Each model learns from the rows ``train``, and returns its y for the rows ``test``.
    def plain(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        centred = log_custom - log_custom[train].mean()
        squares = centred[train] @ centred[train]
        slope = centred[train] @ y[train] / (squares + _TINY_SQUARES)
        elasticity = np.clip(slope, _LEAST_ELASTICITY, _MOST_ELASTICITY)
        return y[train].mean() + elasticity * centred[test]

    def adjusted(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        residuals = y[train] - plain(train, train)
        # The regression is not extrapolated beyond the features of the shops that it learnt from.
        within_range = np.clip(x[test], x[train].min(axis=0), x[train].max(axis=0))
        adjustment = regression.tuned_ridge(x[train], residuals, groups[train], within_range)
        return plain(train, test) + adjustment

    # The count of other places within reach is only a yardstick, and is never used for the sites.
    others = KDTree(model.view.corpus.points[model.is_other])
    rankings = {
        COUNT: others.query_ball_point(points[shop_rows], model.reach.km, return_length=True),
        CUSTOM: log_custom[shop_rows],
        ADJUSTED: regression.out_of_fold(adjusted, regression.folds_of(groups)),
    }
    correlations = {
        name: regression.rank_correlation(scores, y) for name, scores in rankings.items()
    }

    custom = sites["custom"].to_numpy()
    to_beat = max(correlations[CUSTOM], 0) + _MARGIN
    if correlations[ADJUSTED] < to_beat:
        forecast = np.exp(plain(shop_rows, site_rows))
        return BackTest(correlations, CUSTOM, custom, forecast + origin)

    forecast = np.exp(adjusted(shop_rows, site_rows))
    forecast = np.where(custom > 0, forecast, 0)
    # The forecast takes the place of the custom, scaled so that the sites' mean stays the same.
    adjusted_custom = forecast * custom.mean() / forecast.mean()
    return BackTest(correlations, ADJUSTED, adjusted_custom, forecast + origin)


def _broad_mix(model: SiteModel) -> Mix:
    """Describe the surroundings by the atlas's few broad categories, without the shop's rivals.

    Finer kinds of place would be too many features to learn from a few dozen shops.
    """
    corpus = model.view.corpus
    scores = model.view.scores
    kinds = scores.documents(corpus)  # A row for each place, and then for each cell of texts.
    categories = kinds @ scores.to_category
    return Mix.of(corpus.points, model.is_other, categories, NEAR_SCALES_KM)
