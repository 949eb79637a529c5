"""What an atlas holds for each region."""

from collections.abc import Mapping
from dataclasses import field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.linalg import scaled, unit
from placelore.storage import replace, saved


@saved("atlas.region_vectors")
class RegionVectors:
    """A row for each area. A method that trains its regions has one vector, which serves every purpose."""

    counts: pd.DataFrame  # places, texts, evidence, thin, city
    shared: np.ndarray  # In the space of places and words.
    character: np.ndarray  # What likeness rests on: the views, side by side.
    features: np.ndarray  # For downstream models.
    profile: np.ndarray | None = None  # In the built-in categories.
    layout: dict[str, tuple[int, float]] = field(
        default_factory=dict
    )  # Each view's width and length in the character.
    columns: list[str] | None = None  # Of the features, where they have a meaning.

    @classmethod
    def plain(cls, counts: pd.DataFrame, vectors: np.ndarray) -> "RegionVectors":
        return cls(counts, vectors, vectors, vectors)

    @classmethod
    def of_views(
        cls, counts: pd.DataFrame, shared: np.ndarray, views: Mapping[str, tuple[float, np.ndarray]],
        features: np.ndarray, profile: np.ndarray,
    ) -> "RegionVectors":  # fmt: skip
        """With a character in which each view has the length given."""
        character = unit(np.hstack([length * unit(view) for length, view in views.values()]))
        layout = {name: (view.shape[1], length) for name, (length, view) in views.items()}
        shared, character, features, profile = (
            one.astype(np.float32) for one in (shared, character, features, profile)
        )
        return cls(counts, shared, character, features, profile, layout)

    @cached_property
    def views(self) -> dict[str, np.ndarray]:
        """The parts of the character, in rows of length one or zero."""
        parts = np.split(
            self.character,
            np.cumsum([width for width, _ in self.layout.values()], dtype=int)[:-1],
            axis=1,
        )
        return dict(zip(self.weights, map(unit, parts), strict=True))

    @property
    def weights(self) -> dict[str, float]:
        """The cosine of two characters is the mean of their views' cosines, with these weights."""
        return {name: length**2 for name, (_, length) in self.layout.items()} or {"character": 1.0}

    def extended(self, more: "RegionVectors") -> "RegionVectors":
        """These rows, then more."""

        def below(old: np.ndarray, new: np.ndarray) -> np.ndarray:
            return np.vstack([old, new], dtype=old.dtype)

        counts, shared = (
            pd.concat([self.counts, more.counts], ignore_index=True),
            below(self.shared, more.shared),
        )
        if self.profile is None or more.profile is None:
            return self.plain(counts, shared)
        parts = {
            name: below(getattr(self, name), getattr(more, name))
            for name in ("character", "features", "profile")
        }
        return replace(self, counts=counts, shared=shared, **parts)


def document_vectors(bags: sparse.csr_array, words: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each place and cell as the direction of its words."""
    return unit(scaled(bags, columns=weights) @ unit(words))
