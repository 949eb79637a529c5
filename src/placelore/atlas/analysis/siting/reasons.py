"""Why a site ranks where it does, in words that a client could read."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from placelore.atlas.analysis.access.journeys import Journeys
from placelore.atlas.analysis.siting.huff import points_of
from placelore.atlas.analysis.siting.site_model import SiteModel
from placelore.linalg import matrix_of
from placelore.streets.walking import METRES_A_MINUTE
from placelore.text import capitalised

_NAMED = 3  # A reason names so many kinds of place in a site's favour,
_FEWEST_NAMED = 3  # each with at least so many places,
_FURTHEST_NAMED_KM = 1.0  # within the reach and within this distance.
_RARE_QUOTIENT = 0.85
_COMMON_QUOTIENT = 1.15
_NOTABLE_PART = 0.02  # Of a site's custom.
_WHOLE_FROM = 10  # A smaller amount is written with a decimal.
_NO_PREMISES = "No premises are known here, so it is no part of the plan."
_AT_EDGE = "The street map ends within its reach, and a place beyond that may serve these people."
_NEXT_DOOR_KM = 0.02
_PIECE = 2000


def for_custom(model: SiteModel, sites: pd.DataFrame, counted: str | None) -> list[str]:
    """``sites`` has the columns of the result. ``counted`` names the demand, if it is a count."""
    others = KDTree(model.view.corpus.points[model.is_other])
    in_favour = []
    for start in range(0, len(sites), _PIECE):
        in_favour += _in_favour(model, others, sites[start : start + _PIECE])
    on_foot = model.reach.on_foot(sites)

    found = []
    for row, site in enumerate(sites.to_dict("records")):
        within = _within(model.reach.metres, on_foot[row])
        if counted:
            sentences = [f"{capitalised(counted)} {within}: {figure(site['demand'])}."]
        else:
            sentences = [_activity(site["busier"], within)]
        sentences.append(_competition(site["competitors"], site["competitor_km"]))
        sentences.append(_suits(site["suitability"], in_favour[row]))

        from_own = site.get("from_own", 0)
        if from_own > _NOTABLE_PART * site["custom"]:
            share = from_own / site["custom"]
            sentences.append(f"{share:.0%} of its custom would come from your own shops.")
        shared = site["custom"] - from_own - site["added"]
        if not site["built"]:
            sentences.append(_NO_PREMISES)
        elif shared > _NOTABLE_PART * site["custom"]:
            share = shared / site["custom"]
            sentences.append(f"It shares {share:.0%} of its custom with the sites above it.")
        found.append(" ".join(sentences))
    return found


def for_coverage(model: SiteModel, sites: pd.DataFrame, counted: str | None) -> list[str]:
    """Say how many each site brings within reach. The arguments are as for ``for_custom``."""
    what = capitalised(counted or "activity")
    on_foot = model.reach.on_foot(sites)
    is_at_edge = Journeys(model.view, sites.assign(amount=0)).edge_m < model.reach.metres
    found = []
    for row, site in enumerate(sites.to_dict("records")):
        within = _within(model.reach.metres, on_foot[row])
        sentences = [
            f"{what} {within}: {figure(site['demand'])}, "
            f"of which {figure(site['custom'])} have no such place so near."
        ]
        shared = site["custom"] - site["added"]
        if not site["built"]:
            sentences.append(_NO_PREMISES)
        elif shared > _NOTABLE_PART * site["custom"]:
            sentences.append(f"The sites above it would reach {figure(shared)} of those.")
        if not np.isnan(site["competitor_km"]):
            sentences.append(f"The nearest is {_away(site['competitor_km'])} in a straight line.")
        if is_at_edge[row] and on_foot[row]:
            sentences.append(_AT_EDGE)
        found.append(" ".join(sentences))
    return found


def figure(amount: float) -> str:
    """Write an amount to three digits, as more would claim a precision that it lacks."""
    rounded = float(f"{amount:.3g}")
    return f"{rounded:,.0f}" if rounded >= _WHOLE_FROM else f"{rounded:.2g}"


def _in_favour(model: SiteModel, others: KDTree, sites: pd.DataFrame) -> list[str]:
    """What lies near each site and does most for its suitability, with how many there are."""
    names, labels, may_be_named = model.labels
    points = points_of(sites)
    km = min(model.reach.km, _FURTHEST_NAMED_KM)
    pairs = KDTree(points).sparse_distance_matrix(others, km, output_type="ndarray")
    documents = np.flatnonzero(model.is_other)[pairs["j"]]
    near = matrix_of(pairs["i"], documents, np.ones(len(pairs)), (len(sites), labels.shape[0]))
    counts = (near @ labels).toarray().round()

    gains = model.suitability.contributions(points) * counts
    gains[(counts < _FEWEST_NAMED) | ~may_be_named] = 0
    found = []
    for gain, count in zip(gains, counts, strict=True):
        best = [column for column in np.argsort(-gain)[:_NAMED] if gain[column] > 0]
        found.append(", ".join(f"{names[column]} ({count[column]:.0f})" for column in best))
    return found


def _within(metres: float, on_foot: bool) -> str:
    if on_foot:
        return f"within {metres / METRES_A_MINUTE:.3g} minutes' walk"
    return f"within {metres:,.0f} m"


def _suits(quotient: float, in_favour: str) -> str:
    where = "in surroundings like these"
    if quotient < _RARE_QUOTIENT:
        return f"Such places are rarer than usual {where} ({quotient:.2f} times as common)."
    if quotient < _COMMON_QUOTIENT:
        return f"Such places are as common as usual {where}."
    times = f"{quotient:.1f}" if quotient < 10 else f"{quotient:.0f}"
    sentence = f"Such places are {times} times as common {where}."
    if in_favour:
        sentence += f" In its favour: {in_favour}."
    return sentence


def _activity(busier: float, within: str) -> str:
    if busier >= 0.5:
        return f"Busier {within} than {min(busier, 0.99):.0%} of the sites."
    return f"Quieter {within} than {min(1 - busier, 0.99):.0%} of the sites."


def _competition(count: int, km: float) -> str:
    if np.isnan(km):
        return "No competitor."
    if count == 0:
        return f"The nearest competitor is {_away(km)}."
    if count == 1:
        return f"One competitor, {_away(km)}."
    return f"{count} competitors, the nearest {_away(km)}."


def _away(km: float) -> str:
    if round(km, 2) >= 1:
        return f"{km:.1f} km away"
    if km >= _NEXT_DOOR_KM:
        return f"{round(1000 * km, -1):.0f} m away"
    return "next door"
