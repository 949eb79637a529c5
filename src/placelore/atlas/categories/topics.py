"""What an atlas keeps of a sentence model: where to find it, and its vectors for the city's topics.

A *topic* is a sort of place that the city has. A query in plain words is matched with the topics by
meaning, so that "somewhere to get a haircut" finds the barbers.
"""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from placelore.errors import PlaceloreError
from placelore.storage import saved

if TYPE_CHECKING:
    from placelore.text.pretrained.encoders import SentenceEncoder

ENCODER_VARIABLE = "PLACELORE_ENCODER"
PROBE = "a quiet place for coffee"
_PROBE_TOLERANCE = 0.02  # In each dimension.


@saved("atlas.topics")
class Topics:
    """A city's topics, as one sentence model reads them.

    Attributes:
        source: The model's name on the Hugging Face hub, or its folder.
        probe: The model's vector for ``PROBE``, by which it is recognised.
        names: The user's category labels or, in an atlas without any, words for kinds of place.
        vectors: Names × 2 × dimensions: of the name alone, and with what people go there for.
        sizes: How many documents each topic has.
    """

    source: str
    probe: np.ndarray
    names: list[str]
    vectors: np.ndarray
    sizes: np.ndarray

    @property
    def name(self) -> str:
        """The model's name, without the path to it."""
        return Path(self.source).name if self._is_folder else self.source

    @cached_property
    def encoder(self) -> "SentenceEncoder | str":
        """The model, or why it cannot be had. The network is never used, whatever a file names."""
        from placelore.text.pretrained.encoders import E5_PREFIX, read_encoder
        from placelore.text.pretrained.files import ModelFiles

        problem = "is not on this machine"
        for source in (self.source, os.environ.get(ENCODER_VARIABLE)):
            if not source:
                continue
            try:
                encoder = read_encoder(ModelFiles(source, download=False))
            except (PlaceloreError, OSError) as error:
                if isinstance(error.__cause__, ImportError):
                    problem = "needs the extra `hub`"
                continue
            # A folder may not say which prefix the topics were read with, but the probe does.
            prefixes = dict.fromkeys((encoder.prefix, "", E5_PREFIX))
            nearest = min((replace(encoder, prefix=one) for one in prefixes), key=self._distance)
            if self._distance(nearest) <= _PROBE_TOLERANCE:
                return nearest
            problem = "is not the one that was found"

        download = "" if self._is_folder else f"run `hf download {self.source}`, or "
        return (
            f"The atlas's sentence model, {self.name}, {problem}, so only words are matched. "
            f"To search by meaning, {download}set {ENCODER_VARIABLE} to its folder."
        )

    @property
    def found_encoder(self) -> "SentenceEncoder | None":
        """The model, if it can be had."""
        return None if isinstance(self.encoder, str) else self.encoder

    @property
    def _is_folder(self) -> bool:
        return Path(self.source).is_absolute()

    def _distance(self, encoder: "SentenceEncoder") -> float:
        """How far an encoder's vector of the probe is from the saved one, in any dimension."""
        probe = encoder([PROBE])[0]
        if probe.shape != self.probe.shape:
            return np.inf
        return float(np.abs(probe - self.probe).max())
