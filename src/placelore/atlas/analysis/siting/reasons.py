"""Why a site ranks where it does, in words that a client could read."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from placelore.atlas.analysis.siting.ground import Ground
from placelore.atlas.analysis.siting.huff import points_of
from placelore.linalg import matrix_of
from placelore.streets.walking import METRES_A_MINUTE
from placelore.text import kinds

CLEAR = 1.65  # Standard errors.
_NAMED, _FEWEST_NAMED = 3, 3
_PIECE = 2000


def reasons(ground: Ground, sites: pd.DataFrame, demand: str) -> list[str]:
    """``sites`` has the columns of the result. ``demand`` names what is counted, and is blank for activity."""
    metres, tree = ground.reach.metres, KDTree(ground.view.corpus.points[ground.is_other])
    helps = [
        one
        for at in range(0, len(sites), _PIECE)
        for one in _helps(ground, tree, sites[at : at + _PIECE])
    ]
    found = []
    for site, near, on_foot in zip(
        sites.to_dict("records"), helps, ground.reach.on_foot(sites), strict=True
    ):
        within = (
            f"within {metres / METRES_A_MINUTE:.3g} minutes' walk"
            if on_foot
            else f"within {metres:,.0f} m"
        )
        amount = format(float(format(site["demand"], ".3g")), ",.0f")
        sentences = [
            _suits(site["suitability"], near),
            f"{demand} {within}: {amount}." if demand else _activity(site["busier"], within),
            _competition(site["competitors"], site["competitor_km"]),
        ]
        if abs((performance := site.get("performance", 1)) - 1) > 0.1:
            sentences.append(
                f"By your figures, shops in such spots do {performance:.2g} times as well as that suggests."
            )
        if site.get("from_own", 0) > 0.005 * site["custom"]:
            sentences.append(
                f"{site['from_own'] / site['custom']:.0%} of its custom would come from your own shops."
            )
        found.append(" ".join(sentence[0].upper() + sentence[1:] for sentence in sentences))
    return found


def _helps(ground: Ground, tree: KDTree, sites: pd.DataFrame) -> list[str]:
    """What lies within reach of each site and does most for its suitability, with how many there are."""
    (names, mix), points = ground.mix, points_of(sites)
    near = KDTree(points).sparse_distance_matrix(
        tree, min(ground.reach.metres / 1000, 1), output_type="ndarray"
    )
    documents = np.flatnonzero(ground.is_other)[near["j"]]
    counts = (
        (matrix_of(near["i"], documents, np.ones(len(near)), (len(sites), mix.shape[0])) @ mix)
        .toarray()
        .round()
    )
    gains = (
        ground.suitability.helps(points)
        * np.sqrt(counts)
        * (counts >= _FEWEST_NAMED)
        * [not kinds.is_home(name) for name in names]
    )
    return [
        ", ".join(
            f"{names[column]} ({count[column]:.0f})"
            for column in np.argsort(-gain)[:_NAMED]
            if gain[column] > 0
        )
        for gain, count in zip(gains, counts, strict=True)
    ]


def _suits(quotient: float, near: str) -> str:
    if quotient < 0.85:
        return f"Such places are rarer than usual in surroundings like these ({quotient:.2f} times as common)."
    if quotient < 1.15:
        return "Such places are as common as usual in surroundings like these."
    times = f"{quotient:.1f}" if quotient < 10 else f"{quotient:.0f}"
    return (
        f"Such places are {times} times as common in surroundings like these."
        + f" In its favour: {near}." * bool(near)
    )


def _activity(busier: float, within: str) -> str:
    if busier >= 0.5:
        return f"Busier {within} than {min(busier, 0.99):.0%} of the sites."
    return f"Quieter {within} than {min(1 - busier, 0.99):.0%} of the sites."


def _competition(count: int, km: float) -> str:
    if np.isnan(km):
        return "No competitor."
    nearest = (
        f"{km:.1f} km away"
        if km >= 1
        else f"{round(1000 * km, -1):.0f} m away"
        if km >= 0.02
        else "next door"
    )
    if count == 1:
        return f"One competitor, {nearest}."
    return (
        f"{count} competitors, the nearest {nearest}."
        if count
        else f"The nearest competitor is {nearest}."
    )


def clustering(strength: float) -> str:
    """A note on whether the category gains or loses by standing near its like, in standard errors."""
    if abs(strength) < CLEAR:
        return "Such places do not clearly gain or lose by clustering."
    if strength > 0:
        return "Such places gain by clustering: they stand closer together than their surroundings explain."
    return (
        "Such places lose by clustering: they stand further apart than their surroundings explain."
    )
