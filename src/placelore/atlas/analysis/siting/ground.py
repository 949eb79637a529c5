"""A city as a newcomer of one category finds it: what suits it, where the demand is, and who draws on that."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from placelore.atlas.analysis.siting.huff import Market, Reach, points_of
from placelore.atlas.analysis.siting.suitability import Block, Suitability
from placelore.atlas.view import View

_LABELS = 100  # The commonest.
_SAME_SHOP_KM = 0.05
_WIDEST_CELL_KM = 0.3
_LABEL_PENALTY, _KIND_PENALTY = 1200.0, 600.0


class Ground:
    """The category's own places and the texts at their doors are no part of the surroundings: a new site lacks them."""

    def __init__(self, view: View, rivals: np.ndarray, own: pd.DataFrame, reach: Reach) -> None:
        corpus, self.view, self.reach, self.own = view.corpus, view, reach, own
        self.is_rival = np.append(rivals, np.zeros(len(corpus.cells), bool))
        is_place = np.arange(len(self.is_rival)) < len(rivals)
        self.is_other = is_place & ~self.is_rival
        self.is_text = np.append(
            np.zeros(len(rivals), bool), corpus.cells["radius_km"] < _WIDEST_CELL_KM
        )
        self.is_text[len(rivals) + view.scores.venues[np.flatnonzero(rivals)].indices] = False
        self.activity = view.aggregation().weights * (is_place | self.is_text)

        # An own shop that the atlas has too is no competitor.
        like = corpus.places.loc[rivals, ["lat", "lon"]].reset_index(drop=True)
        same = KDTree(points_of(like)).query(points_of(own), distance_upper_bound=_SAME_SHOP_KM)[1]
        self.competitors = like[~like.index.isin(same)]

    @cached_property
    def mix(self) -> tuple[np.ndarray, sparse.csr_array]:
        """What a reason may name: the places' own labels, or else the built-in kinds; and documents × those."""
        corpus, scores = self.view.corpus, self.view.scores
        names, labels = corpus.place_categories
        if not labels.nnz:
            return scores.kinds["kind"].to_numpy(object), scores.documents(corpus)
        none = sparse.csr_array((len(corpus.cells), len(names[:_LABELS])))
        return names[:_LABELS], sparse.vstack([labels[:, :_LABELS], none], format="csr")

    @cached_property
    def suitability(self) -> Suitability:
        corpus, scores = self.view.corpus, self.view.scores
        kinds, points = scores.documents(corpus), corpus.points
        blocks = [
            Block.of(points, self.is_other, self.mix[1], _LABEL_PENALTY, 3),
            Block.of(points, self.is_other, kinds, _KIND_PENALTY, 3),
        ]
        if len(corpus.cells):
            heard = self.is_text & np.append(
                np.zeros(len(corpus.places), bool), corpus.cell_texts > 0
            )
            blocks.append(Block.of(points, heard, kinds, _KIND_PENALTY, 2))
        selves = sparse.hstack([sparse.eye_array(len(corpus.places)), scores.venues], format="csr")
        return Suitability(points, self.is_rival, self.is_other, selves, blocks)

    def market(self, people: pd.DataFrame) -> Market:
        shops = pd.concat(
            [self.competitors.assign(own=False), self.own[["lat", "lon"]].assign(own=True)]
        )
        return Market(self.reach, people, shops.reset_index(drop=True))

    def parts(self, market: Market, sites: pd.DataFrame, standing: bool = False) -> pd.DataFrame:
        """custom, suitability, demand, share, taken. Sites that are ``standing`` are shops already."""
        parts = market.parts(sites, standing)
        parts.insert(
            0, "suitability", self.suitability.at(points_of(sites), standing).astype(np.float64)
        )
        parts.insert(0, "custom", parts["suitability"] * parts["demand"] * parts["share"])
        return parts
