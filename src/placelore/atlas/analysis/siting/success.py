"""Setting expected custom against how well shops really do, and learning from the difference."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from placelore.atlas.analysis.siting.ground import Ground
from placelore.atlas.analysis.siting.huff import Market, points_of
from placelore.atlas.analysis.siting.suitability import Block
from placelore.atlas.analysis.targets import locate
from placelore.atlas.view import View
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.targets import read_targets
from placelore.metrics import regression

FEWEST = 20  # Shops with a measure that a back-test needs.
COUNT, CUSTOM, ADJUSTED = (
    "count of places nearby",
    "expected custom",
    "custom adjusted to where they do well",
)
_MARGIN = 0.02  # By which the adjusted model must win.
_LEAST_ELASTICITY = 0.05  # Custom always counts for something, or competitors and demand would not.


def measured(
    view: View, source: Source, column: str, rivals: np.ndarray, km: float, options: ReadOptions
) -> pd.DataFrame:
    """lat, lon, value: the shops that have a measure. Places of the atlas that are no ``rivals`` are left out."""
    places, table = (
        view.corpus.places["place_id"],
        locate(view, read_targets(source, options, column)),
    )
    other = table["id"].isin(places[~rivals]) & table["id"].isin(places[rivals]).any()
    usable = table["lat"].notna() & table["value"].notna()
    options.leave_out("targets", "a place of another category", int(other.sum()))
    options.leave_out(
        "targets",
        "no value, or no position and not a place of the atlas",
        int((~usable & ~other).sum()),
    )
    table = table[usable & ~other]
    near = KDTree(view.corpus.points).query(points_of(table))[0] <= km
    options.leave_out("targets", "no place or text nearby", int((~near).sum()))
    return table[near].reset_index(drop=True)


@dataclass(frozen=True)
class BackTest:
    correlations: dict[str, float]  # Of each model with the measure, by rank.
    best: str
    custom: np.ndarray  # Of the sites, by the best model.
    forecast: np.ndarray  # The measure that a typical shop with that custom has.


def back_test(
    ground: Ground, market: Market, shops: pd.DataFrame, sites: pd.DataFrame, parts: pd.DataFrame
) -> BackTest:
    """Test on the shops in spatial folds, and answer for the sites, whose ``parts`` are given."""
    values, known, points = (
        shops["value"].to_numpy(np.float64),
        len(shops),
        points_of(pd.concat([shops, sites])),
    )
    # A loss has no logarithm, so such a measure is counted from below its least value.
    origin = 0.0 if values.min() > 0 else values.min() - np.ptp(values) / 20
    y = np.log(values - origin)
    parts = pd.concat([ground.parts(market, shops, standing=True), parts])[
        ["custom", "suitability", "demand", "share"]
    ]
    logs = np.log(parts + parts.mean() / 1000 + 1e-12).to_numpy()
    corpus, scores = ground.view.corpus, ground.view.scores
    mix = Block.of(
        corpus.points, ground.is_other, scores.documents(corpus) @ scores.to_category, 0, 2
    )
    custom, x = logs[:, 0], np.hstack([logs, mix.features(points).reshape(len(points), -1)])
    groups = regression.spatial_groups(points[:known], 10)

    def plain(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        offsets = custom - custom[train].mean()
        elasticity = np.clip(
            offsets[train] @ y[train] / (offsets[train] @ offsets[train] + 1e-9),
            _LEAST_ELASTICITY,
            2,
        )
        return y[train].mean() + elasticity * offsets[test]

    def adjusted(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        seen = np.clip(x[test], x[train].min(axis=0), x[train].max(axis=0))
        return plain(train, test) + regression.tuned_ridge(
            x[train], y[train] - plain(train, train), groups[train], seen
        )

    others = KDTree(corpus.points[ground.is_other])
    tested = {
        COUNT: others.query_ball_point(
            points[:known], ground.reach.metres / 1000, return_length=True
        ),
        CUSTOM: custom[:known],
        ADJUSTED: regression.out_of_fold(adjusted, regression.folds_of(groups)),
    }
    correlations = {name: _rank_correlation(one, y) for name, one in tested.items()}
    rows, expected = np.split(np.arange(len(points)), [known]), parts["custom"].to_numpy()[known:]
    if correlations[ADJUSTED] < max(correlations[CUSTOM], 0) + _MARGIN:
        return BackTest(correlations, CUSTOM, expected, np.exp(plain(*rows)) + origin)
    forecast = np.exp(adjusted(*rows)) * (expected > 0)
    return BackTest(
        correlations, ADJUSTED, forecast * expected.mean() / forecast.mean(), forecast + origin
    )


def _rank_correlation(one: np.ndarray, other: np.ndarray) -> float:
    ranks = [pd.Series(values).rank() for values in (one, other)]
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(one) > 0 else 0.0
