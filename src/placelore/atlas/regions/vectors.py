"""Region vectors, and the encoder that gives them to any area in any period from what it holds."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.regions import features
from placelore.atlas.regions.aggregation import Aggregation
from placelore.linalg import scaled, unit
from placelore.settings import number
from placelore.storage import replace, saved


@saved("atlas.region_vectors")
class RegionVectors:
    """A row for each area. A method that trains its regions has one vector, which serves every purpose."""

    counts: pd.DataFrame  # places, texts, evidence, thin, city
    shared: np.ndarray  # In the space of places and words.
    character: np.ndarray  # What likeness rests on.
    features: np.ndarray  # For downstream models.
    profile: np.ndarray | None = None  # In the built-in categories.

    @classmethod
    def plain(cls, counts: pd.DataFrame, vectors: np.ndarray) -> "RegionVectors":
        return cls(counts, vectors, vectors, vectors)

    def extended(self, more: "RegionVectors") -> "RegionVectors":
        """These rows, then more."""

        def below(old: np.ndarray, new: np.ndarray) -> np.ndarray:
            return np.vstack([old, new], dtype=old.dtype)

        counts, shared = pd.concat([self.counts, more.counts], ignore_index=True), below(self.shared, more.shared)
        if self.profile is None or more.profile is None:
            return self.plain(counts, shared)
        character, values = below(self.character, more.character), below(self.features, more.features)
        return RegionVectors(counts, shared, character, values, below(self.profile, more.profile))


@saved("atlas.encoder_settings")
class EncoderSettings:
    character_kinds: float = number(1.0, 0, 100)  # The mix of kinds,
    character_words: float = number(1.0, 0, 100)  # and the words that are no local names.
    region_edges: float = number(0.5, 0, 100)  # What extra edges add to a vector of length one.
    mix_prior: float = number(0.4, 0, 100)  # Added to a kind's count under the root.
    scales_km: tuple[float, ...] = (0.3, 0.7, 2.0, 5.0)  # Of the surroundings, in the features.


@saved("atlas.edge_vectors")
class EdgeVectors:
    """What extra edges taught: a vector, then the weight of the edges as a last column."""

    regions: np.ndarray
    places: np.ndarray


@saved("atlas.encoder")
class Encoder:
    """It trains nothing, so it serves new polygons, points and periods as it does the atlas's own regions."""

    settings: EncoderSettings
    words: np.ndarray
    idf: np.ndarray
    dispersion: np.ndarray  # 1 for a word that is used all over, near 0 for a local name.
    edges: EdgeVectors | None = None
    scaler: features.Scaler | None = None

    def encode(self, sums: Aggregation, scores: CategoryScores) -> RegionVectors:
        """The vectors of the aggregation's areas."""
        return self.fit(sums, scores)[1]

    def fit(self, sums: Aggregation, scores: CategoryScores) -> tuple["Encoder", RegionVectors]:
        """The same, and the encoder with a scaler fitted to those areas, unless it has one that suits."""
        corpus, whole, settings = sums.corpus, sums.whole, self.settings
        kinds = scores.documents(corpus)
        all_hours = kinds if sums is whole else scores.documents(whole.corpus)
        profile = sums.profile(all_hours @ scores.to_category, kinds @ scores.to_category)

        def residual(weights: np.ndarray) -> np.ndarray:
            vectors = document_vectors(corpus.bags, self.words, weights)
            always = vectors if sums is whole else document_vectors(whole.corpus.bags, self.words, weights)
            return sums.residual(vectors, whole.usual(always))

        words = residual(self.idf)
        shared, blocks = (
            unit(words),
            features.blocks(sums, kinds, scores.to_category, profile, words, settings.scales_km),
        )
        character = [
            settings.character_kinds * unit(_mix(sums, kinds, whole.usual(all_hours), settings.mix_prior)),
            settings.character_words * unit(residual(self.idf * self.dispersion)),
        ]
        if self.edges is not None:
            linked, flows = _linked(sums, self.edges)
            shared, character = shared + settings.region_edges * linked, [*character, settings.region_edges * linked]
            blocks |= {"links": linked, "flows": np.log1p(flows)}
        raw = np.hstack(list(blocks.values()))
        scaler = self.scaler if self.scaler and len(self.scaler.mean) == raw.shape[1] else features.Scaler.fit(blocks)
        return replace(self, scaler=scaler), RegionVectors(
            sums.counts(),
            unit(shared).astype(np.float32),
            (unit(np.hstack(character)) * words.any(axis=1, keepdims=True)).astype(np.float32),
            scaler.apply(raw),
            profile.astype(np.float32),
        )


def document_vectors(bags: sparse.csr_array, words: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each place and cell as the direction of its words."""
    return unit(scaled(bags, columns=weights) @ unit(words))


def _mix(sums: Aggregation, kinds: sparse.csr_array, usual: np.ndarray, floor: float) -> np.ndarray:
    """Which kinds an area has more or fewer of than expected. Roots give rare and common kinds the same noise."""
    seen, expected = sums.totals(sums.areas.members, kinds, usual)
    near, near_expected = sums.totals(sums.around(), kinds, usual)
    lean = sums.settings.prior_documents / (near.sum(axis=1, keepdims=True) + sums.settings.prior_documents)
    return np.sqrt(seen + lean * near + floor) - np.sqrt(expected + lean * near_expected + floor)


def _linked(sums: Aggregation, edges: EdgeVectors) -> tuple[np.ndarray, np.ndarray]:
    """What extra edges taught about the areas and the places in them, and the weight of those edges."""
    own = edges.regions if sums.areas.overlap is None else sums.areas.overlap @ edges.regions
    inside = sums.areas.members @ np.pad(edges.places, ((0, len(sums.corpus.cells)), (0, 0)))
    return unit(unit(own[:, :-1]) + unit(inside[:, :-1])), np.column_stack([own[:, -1], inside[:, -1]])
