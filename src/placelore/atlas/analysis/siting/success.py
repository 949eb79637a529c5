"""Setting expected custom against how well shops really do, and learning from the difference.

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

FEWEST = 20  # Shops with a measure that a back-test needs.
COUNT = "count of places nearby"
CUSTOM = "expected custom"
ADJUSTED = "custom adjusted to where they do well"
_FACTORS = ["custom", "suitability", "demand", "share"]
_FOLDS = 10
_MARGIN = 0.02  # By which the adjusted model must win.
_LEAST_ELASTICITY = 0.05  # Custom always counts for something, or competitors and demand would not.
_MOST_ELASTICITY = 2.0
_BELOW_LEAST = 0.05  # A loss has no logarithm, so it is counted from this share of the range below.
_ABOVE_ZERO = 0.001  # Nor has a factor of 0, so this share of the factor's mean is added.


@dataclass(frozen=True)
class BackTest:
    correlations: dict[str, float]  # Of each model with the measure, by rank.
    best: str
    custom: np.ndarray  # Of the sites, by the best model.
    forecast: np.ndarray  # The measure that a typical shop with that custom has.


def back_test(
    model: SiteModel, market: Market, shops: pd.DataFrame, sites: pd.DataFrame
) -> BackTest:
    """Test on the shops in spatial folds, and answer for the sites, which have their factors."""
    values = shops["value"].to_numpy(np.float64)
    origin = 0.0
    if values.min() <= 0:
        origin = values.min() - _BELOW_LEAST * np.ptp(values)
    y = np.log(values - origin)

    # Rows are numbered with the shops first.
    shop_rows = np.arange(len(shops))
    site_rows = len(shops) + np.arange(len(sites))
    points = np.vstack([points_of(shops), points_of(sites)])
    factors = pd.concat([model.custom(market, shops, existing=True), sites])[_FACTORS]
    log_factors = np.log(factors + _ABOVE_ZERO * factors.mean() + 1e-12)
    log_custom = log_factors["custom"].to_numpy()
    x = np.hstack([log_factors, _broad_mix(model).features(points)])
    groups = regression.spatial_groups(points[shop_rows], _FOLDS)

    def plain(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        centred = log_custom - log_custom[train].mean()
        slope = centred[train] @ y[train] / (centred[train] @ centred[train] + 1e-9)
        elasticity = np.clip(slope, _LEAST_ELASTICITY, _MOST_ELASTICITY)
        return y[train].mean() + elasticity * centred[test]

    def adjusted(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        residuals = y[train] - plain(train, train)
        within_range = np.clip(x[test], x[train].min(axis=0), x[train].max(axis=0))
        adjustment = regression.tuned_ridge(x[train], residuals, groups[train], within_range)
        return plain(train, test) + adjustment

    others = KDTree(model.view.corpus.points[model.is_other])
    rankings = {
        COUNT: others.query_ball_point(points[shop_rows], model.reach.km, return_length=True),
        CUSTOM: log_custom[shop_rows],
        ADJUSTED: regression.out_of_fold(adjusted, regression.folds_of(groups)),
    }
    correlations = {name: regression.rank_correlation(one, y) for name, one in rankings.items()}

    custom = sites["custom"].to_numpy()
    if correlations[ADJUSTED] < max(correlations[CUSTOM], 0) + _MARGIN:
        return BackTest(correlations, CUSTOM, custom, np.exp(plain(shop_rows, site_rows)) + origin)
    forecast = np.where(custom > 0, np.exp(adjusted(shop_rows, site_rows)), 0)
    adjusted_custom = forecast * custom.mean() / forecast.mean()
    return BackTest(correlations, ADJUSTED, adjusted_custom, forecast + origin)


def _broad_mix(model: SiteModel) -> Mix:
    """The other places by the atlas's few broad categories: a few dozen shops can teach no more."""
    corpus = model.view.corpus
    scores = model.view.scores
    categories = scores.documents(corpus) @ scores.to_category
    return Mix.of(corpus.points, model.is_other, categories, NEAR_SCALES_KM)
