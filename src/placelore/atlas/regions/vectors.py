"""What an atlas holds for each region."""

from collections.abc import Mapping
from dataclasses import field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.linalg import scaled, unit
from placelore.storage import replace, saved


class CharacterView(NamedTuple):
    """One respect in which areas can be alike, and its length within their character."""

    length: float
    vectors: np.ndarray


@saved("atlas.region_vectors")
class RegionVectors:
    """A row for each area. A method that trains its regions has one vector for every purpose.

    Attributes:
        counts: How much each area holds: places, texts, evidence, thin and city.
        shared: The areas in the space of places and words.
        character: What likeness rests on: several views, side by side.
        features: The areas as input for the user's own models.
        profile: Areas × the built-in categories, if the method gives that directly.
        layout: The width and the length of each view in the character.
        columns: The names of the features, if each has a meaning.
        usual: For a method without ``profile``, the mean direction of the regions that it learnt
            from, against which profiles are set. Formats 1 and 2 lack it.
    """

    counts: pd.DataFrame
    shared: np.ndarray
    character: np.ndarray
    features: np.ndarray
    profile: np.ndarray | None = None
    layout: dict[str, tuple[int, float]] = field(default_factory=dict)
    columns: list[str] | None = None
    usual: np.ndarray | None = None

    @classmethod
    def plain(cls, counts: pd.DataFrame, vectors: np.ndarray) -> "RegionVectors":
        """Let one vector for each area serve every purpose."""
        return cls(counts, shared=vectors, character=vectors, features=vectors)

    @classmethod
    def of_views(
        cls,
        counts: pd.DataFrame,
        shared: np.ndarray,
        views: Mapping[str, CharacterView],
        features: np.ndarray,
        profile: np.ndarray,
    ) -> "RegionVectors":
        """Make the character from its views, each at its own length. The rest is as given."""
        character = np.hstack([view.length * unit(view.vectors) for view in views.values()])
        character = unit(character)
        layout = {name: (view.vectors.shape[1], view.length) for name, view in views.items()}
        return cls(
            counts,
            shared=shared.astype(np.float32),
            character=character.astype(np.float32),
            features=features.astype(np.float32),
            profile=profile.astype(np.float32),
            layout=layout,
        )

    @cached_property
    def views(self) -> dict[str, np.ndarray]:
        """The parts of the character, by name, in rows of length one or zero."""
        widths = [width for width, _ in self.layout.values()]
        boundaries = np.cumsum(widths, dtype=int)[:-1]
        parts = np.split(self.character, boundaries, axis=1)
        return {name: unit(part) for name, part in zip(self.weights, parts, strict=True)}

    @property
    def weights(self) -> dict[str, float]:
        """The cosine of two characters is the mean of their views' cosines, with these weights."""
        if not self.layout:
            return {"character": 1.0}
        return {name: length**2 for name, (_, length) in self.layout.items()}

    def extended(self, more: "RegionVectors") -> "RegionVectors":
        """Return these rows, followed by more."""
        counts = pd.concat([self.counts, more.counts], ignore_index=True)
        shared = _stacked(self.shared, more.shared)
        if self.profile is None or more.profile is None:
            return replace(self.plain(counts, shared), usual=self.usual)
        return replace(
            self,
            counts=counts,
            shared=shared,
            character=_stacked(self.character, more.character),
            features=_stacked(self.features, more.features),
            profile=_stacked(self.profile, more.profile),
        )


def _stacked(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.vstack([old, new], dtype=old.dtype)


def document_vectors(bags: sparse.csr_array, words: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return documents × dimensions: each place and cell as the direction of its words.

    Args:
        bags: Documents × words: their damped counts.
        words: Words × dimensions.
        weights: How much each word counts, such as its inverse document frequency.
    """
    return unit(scaled(bags, columns=weights) @ unit(words))
