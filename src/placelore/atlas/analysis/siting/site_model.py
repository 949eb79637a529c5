"""A city as a newcomer of one category finds it: what suits it, and whom it competes with."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from placelore.atlas.analysis.siting.huff import Draw, Market, Reach, points_of
from placelore.atlas.analysis.siting.suitability import Predictors, Suitability
from placelore.atlas.analysis.siting.surroundings import NEAR_SCALES_KM, SCALES_KM, Mix
from placelore.atlas.analysis.targets import SAME_SHOP_KM
from placelore.atlas.view import View
from placelore.linalg import TINY, scaled
from placelore.taxonomy import Match, all_kinds

_WIDEST_CELL_KM = 0.3  # Texts that are placed more vaguely than this say nothing of a site.
_COMMONEST_LABELS = 100
# The broad kinds that are homes, or of which much is sensitive.
_PRIVATE_KINDS = ("home", "apartments", "health care", "pharmacy", "worship", "government")
_TRADE = ("Food", "Nightlife", "Shops & Services")
# The ridge's penalties. The broader a sort of place, the fewer cases it takes to learn its weight.
_LABEL_PENALTY = 1200.0
_KIND_PENALTY = 600.0
_GROUP_PENALTY = 100.0
_TRADE_PENALTY = 3.0


class Scores(NamedTuple):
    factors: pd.DataFrame  # For each site: custom, suitability, demand, share.
    gains: sparse.csr_array  # Sites × points of demand: the custom that is new to the user.


class Labels(NamedTuple):
    names: np.ndarray
    of_documents: sparse.csr_array
    may_be_named: np.ndarray  # In a reason.


class SiteModel:
    """The custom that a site can expect: suitability × demand × share.

    The masks and ``activity`` have an entry for each document: the places, then the cells of texts.
    The category's own places, and the texts at their doors, are no part of the surroundings, since
    a new site lacks them.
    """

    def __init__(self, view: View, rivals: np.ndarray, own: pd.DataFrame, reach: Reach) -> None:
        """``rivals`` marks the places of the category, and ``own`` has the user's shops."""
        corpus = view.corpus
        self.view = view
        self.reach = reach
        self.own = own

        no_cells = np.zeros(len(corpus.cells), bool)
        no_places = np.zeros(len(corpus.places), bool)
        precise = (corpus.cells["radius_km"] < _WIDEST_CELL_KM).to_numpy(copy=True)
        precise[view.scores.venues[np.flatnonzero(rivals)].indices] = False
        self.is_rival = np.append(rivals, no_cells)
        self.is_other = np.append(~rivals, no_cells)
        self._has_texts = np.append(no_places, precise & (corpus.cell_texts > 0))
        self.activity = np.where(np.append(~no_places, precise), view.aggregation().weights, 0)

        # An own shop that the atlas has too is no competitor.
        like = corpus.places.loc[rivals, ["name", "lat", "lon"]].reset_index(drop=True)
        _, same = KDTree(points_of(like)).query(points_of(own), distance_upper_bound=SAME_SHOP_KM)
        self.competitors = like[~like.index.isin(same)]

    @cached_property
    def labels(self) -> Labels:
        """What a reason may name: the places' own labels, or else the built-in kinds."""
        corpus = self.view.corpus
        scores = self.view.scores
        names, of_places = corpus.place_categories
        if not of_places.nnz:
            kinds = scores.kinds["kind"]
            may_be_named = ~kinds.isin(_PRIVATE_KINDS).to_numpy()
            return Labels(kinds.to_numpy(object), scores.documents(corpus), may_be_named)
        names = names[:_COMMONEST_LABELS]
        of_cells = sparse.csr_array((len(corpus.cells), len(names)))
        of_documents = sparse.vstack([of_places[:, : len(names)], of_cells], format="csr")
        matches = [corpus.classification[name] for name in names]
        return Labels(names, of_documents, np.array([_is_a_reason(one) for one in matches], bool))

    @cached_property
    def suitability(self) -> Suitability:
        """It learns from the other places' labels, from their kinds, and from the texts' kinds."""
        corpus = self.view.corpus
        scores = self.view.scores
        points = corpus.points
        kinds = scores.documents(corpus)
        by_label = Mix.of(points, self.is_other, self.labels.of_documents, SCALES_KM)
        groups = sparse.csr_array(kinds @ scores.to_category)
        trade = sparse.csr_array(in_trade(self.view)[:, None])
        sorts = [kinds, groups, trade]
        by_kind = Mix.of(points, self.is_other, sparse.hstack(sorts, format="csr"), SCALES_KM)
        widths = [sort.shape[1] for sort in sorts]
        penalties = np.repeat([_KIND_PENALTY, _GROUP_PENALTY, _TRADE_PENALTY], widths)
        predictors = [Predictors(by_label, _LABEL_PENALTY), Predictors(by_kind, penalties)]
        if len(corpus.cells):
            by_text = Mix.of(points, self._has_texts, kinds, NEAR_SCALES_KM)
            predictors.append(Predictors(by_text, _KIND_PENALTY))
        selves = sparse.hstack([sparse.eye_array(len(corpus.places)), scores.venues], format="csr")
        return Suitability(points, self.is_rival, self.is_other, selves, predictors)

    def market(self, people: pd.DataFrame) -> Market:
        """This demand, as the competitors and the user's shops share it."""
        competitors = self.competitors[["lat", "lon"]].assign(own=False)
        own = self.own[["lat", "lon"]].assign(own=True)
        return Market(self.reach, people, pd.concat([competitors, own], ignore_index=True))

    def custom(self, draw: Draw, sites: pd.DataFrame, existing: bool = False) -> Scores:
        """Score sites by their expected custom. ``existing`` sites are shops already."""
        quotient, kept = self.suitability.at(
            points_of(sites), points_of(self.competitors), existing
        )
        return scored(Draw(draw.demand, kept * draw.won, scaled(draw.gains, kept)), quotient)


def _is_a_reason(match: Match) -> bool:
    """Whether a reason may cite a category: no home, nothing sensitive, and no stop or pitch."""
    if match.home or match.sensitive:
        return False
    kind = all_kinds().get(match.kind)
    # A kind without a parent is a whole group, such as "shop", which tells the reader nothing.
    return kind is None or (bool(kind.parent) and not kind.incidental)


def scored(draw: Draw, suitability: np.ndarray) -> Scores:
    """Multiply what the sites draw by their suitability."""
    factors = {
        "custom": suitability * draw.won,
        "suitability": suitability,
        "demand": draw.demand,
        "share": draw.won / np.maximum(draw.demand, TINY),
    }
    return Scores(pd.DataFrame(factors), scaled(draw.gains, suitability))


def in_trade(view: View) -> np.ndarray:
    """How far each document is of a business that people walk into, from 0 to 1."""
    is_trade = view.scores.kinds["category"].isin(_TRADE).to_numpy(np.float32)
    return view.scores.documents(view.corpus) @ is_trade
