"""A city as a newcomer of one category finds it: what suits it, and whom it competes with."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from placelore.atlas.analysis.siting.huff import Market, Reach, points_of
from placelore.atlas.analysis.siting.suitability import Predictors, Suitability
from placelore.atlas.analysis.siting.surroundings import NEAR_SCALES_KM, SCALES_KM, Mix
from placelore.atlas.analysis.targets import SAME_SHOP_KM
from placelore.atlas.view import View

WIDEST_CELL_KM = 0.3  # Texts that are placed more vaguely than this say nothing of a site.
_COMMONEST_LABELS = 100
# The broad kinds that are homes, or of which much is sensitive.
_PRIVATE_KINDS = ("home", "apartments", "health care", "pharmacy", "worship", "government")
_LABEL_PENALTY = 1200.0
_KIND_PENALTY = 600.0


class Labels(NamedTuple):
    names: np.ndarray
    of_documents: sparse.csr_array
    may_be_named: np.ndarray  # No reason cites homes or a sensitive kind.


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
        precise = (corpus.cells["radius_km"] < WIDEST_CELL_KM).to_numpy(copy=True)
        precise[view.scores.venues[np.flatnonzero(rivals)].indices] = False
        self.is_rival = np.append(rivals, no_cells)
        self.is_other = np.append(~rivals, no_cells)
        self._has_texts = np.append(no_places, precise & (corpus.cell_texts > 0))
        self.activity = np.where(np.append(~no_places, precise), view.aggregation().weights, 0)

        # An own shop that the atlas has too is no competitor.
        like = corpus.places.loc[rivals, ["lat", "lon"]].reset_index(drop=True)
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
        is_private = np.array([match.home or match.sensitive for match in matches], bool)
        return Labels(names, of_documents, ~is_private)

    @cached_property
    def suitability(self) -> Suitability:
        """It learns from the other places' labels, from their kinds, and from the texts' kinds."""
        corpus = self.view.corpus
        scores = self.view.scores
        points = corpus.points
        kinds = scores.documents(corpus)
        by_label = Mix.of(points, self.is_other, self.labels.of_documents, SCALES_KM)
        by_kind = Mix.of(points, self.is_other, kinds, SCALES_KM)
        predictors = [Predictors(by_label, _LABEL_PENALTY), Predictors(by_kind, _KIND_PENALTY)]
        if len(corpus.cells):
            by_text = Mix.of(points, self._has_texts, kinds, NEAR_SCALES_KM)
            predictors.append(Predictors(by_text, _KIND_PENALTY))
        selves = sparse.hstack([sparse.eye_array(len(corpus.places)), scores.venues], format="csr")
        return Suitability(points, self.is_rival, self.is_other, selves, predictors)

    def market(self, people: pd.DataFrame) -> Market:
        """This demand, as the competitors and the user's shops share it."""
        competitors = self.competitors.assign(own=False)
        own = self.own[["lat", "lon"]].assign(own=True)
        return Market(self.reach, people, pd.concat([competitors, own], ignore_index=True))

    def custom(self, market: Market, sites: pd.DataFrame, existing: bool = False) -> pd.DataFrame:
        """custom, suitability, demand, share, taken. ``existing`` sites are shops already."""
        factors = market.shares(sites, existing)
        suitability = self.suitability.at(points_of(sites), existing).astype(np.float64)
        factors.insert(0, "suitability", suitability)
        factors.insert(0, "custom", suitability * factors["demand"] * factors["share"])
        return factors
