"""The notes above a list of sites: what it rests on, and what the sites bring together."""

import numpy as np
import pandas as pd

from placelore.atlas.analysis.residents import HOMES, in_words
from placelore.atlas.analysis.siting import reasons, success
from placelore.atlas.analysis.siting.coverage import Coverage
from placelore.atlas.analysis.siting.demand import Demand
from placelore.atlas.analysis.siting.huff import Market
from placelore.atlas.analysis.siting.request import COVERAGE, SiteRequest
from placelore.atlas.analysis.siting.site_model import SiteModel

_CLEAR = 1.65  # Standard errors.
_FEW_TO_LEARN_FROM = 30
_NOTABLE_OVERLAP = 0.05  # As a share of what the sites would bring on their own.


def basis(model: SiteModel, request: SiteRequest, demand: Demand) -> str:
    """What the ranking has learnt from, and what it takes for demand."""
    what = demand.counted or "activity"
    if demand.counted is None and request.demand is not None:
        what += f", weighted by {request.demand},"
    how = "in a straight line" if model.reach.streets is None else "on foot"
    note = f"Demand is {what} within {model.reach.metres:,.0f} m {how}."
    if request.goal != COVERAGE:
        note = f"Learnt from {model.is_rival.sum():,} places. {note}"
    elif request.demand is None and demand.counted in (None, HOMES):
        note += " That stands in for people, as the atlas has no population."
    if demand.estimated:
        note += (
            f" {demand.estimated:.1%} of it is an estimate: regions whose "
            f"{request.demand or demand.counted} is blank count as the median region."
        )
    return note


def competition(model: SiteModel) -> str:
    """Whether the category gains or loses by standing near its like, and what follows from it."""
    suitability = model.suitability
    z = suitability.clustering_z
    explained = "than their surroundings explain"
    if z >= _CLEAR:
        note = f"Such places gain by clustering: they stand closer together {explained}."
    elif z <= -_CLEAR:
        note = f"Such places lose by clustering: they stand further apart {explained}."
    else:
        note = "Such places do not clearly gain or lose by clustering."

    lost = 1 - 2**suitability.clustering
    if lost >= _NOTABLE_OVERLAP:
        note += f" Besides sharing the demand, a competitor next door costs up to {lost:.0%}."
    if model.is_rival.sum() < _FEW_TO_LEARN_FROM:
        note += " So few such places teach little of what suits them."
    return note


def back_test(correlations: dict[str, float], column: str, shop_count: int) -> list[str]:
    """How well the ranking follows the user's measure of success."""
    figures = "; ".join(f"{name} {value:.2f}" for name, value in correlations.items())
    notes = [f"Rank correlation with {column}, for {shop_count:,} shops: {figures}."]
    # By chance, a rank correlation has the standard error 1 / √(n − 1).
    if correlations[success.CUSTOM] * np.sqrt(shop_count - 1) < _CLEAR:
        notes.append(f"That is no better than chance, so {column} does not bear this ranking out.")
    return notes


def total(
    sites: pd.DataFrame, request: SiteRequest, demand: Demand, market: Market | Coverage
) -> str:
    """What the listed sites bring if all of them open."""
    together = sites["added"].sum()
    alone = (sites["custom"] - sites["from_own"]).sum()
    subject = "The site brings" if len(sites) == 1 else f"Together, the {len(sites):,} sites bring"
    if isinstance(market, Coverage):
        note = f"{subject} {in_words(together, demand.counted or 'activity')} newly within reach."
        if request.candidates is None:
            note += f" Today {market.unserved.sum():,.0f} are beyond it."
    else:
        new = " new" if request.own is not None else ""
        note = f"{subject} a{new} custom of {reasons.figure(together)}."

    useful = int((sites["added"] > 0).sum())
    if request.is_plan and 0 < useful < len(sites):
        note += f" Those after the first {useful:,} add nothing."
    if not request.is_plan and together < (1 - _NOTABLE_OVERLAP) * alone:
        note += (
            f" On their own they would sum to {reasons.figure(alone)}, but they share customers. "
            "--together chooses each for what it adds."
        )
    return note
