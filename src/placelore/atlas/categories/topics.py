"""What an atlas keeps of a sentence model: where to find it, and its vectors for the kinds of place in the city."""

import os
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


@saved("atlas.topics")
class Topics:
    source: str  # The model's name on the hub, or its folder.
    probe: np.ndarray  # Its vector for PROBE, by which it is recognised.
    names: list[
        str
    ]  # The user's category labels; in an atlas without any, words for kinds of place.
    vectors: (
        np.ndarray
    )  # Names × 2 × dimensions: by the name alone, and with what people go there for.
    sizes: np.ndarray  # How many documents each has.

    @cached_property
    def encoder(self) -> "SentenceEncoder | str":
        """The model, or why it cannot be had. This never uses the network, whatever a file names."""
        from placelore.text.pretrained.encoders import read_encoder
        from placelore.text.pretrained.files import ModelFiles

        local, moved = Path(self.source).is_absolute(), os.environ.get(ENCODER_VARIABLE)
        problem = "is not on this machine"
        for source in filter(None, [self.source, moved]):
            try:
                encoder = read_encoder(ModelFiles(source, download=False))
            except (PlaceloreError, OSError) as error:
                problem = (
                    "needs the extra `hub`" if isinstance(error.__cause__, ImportError) else problem
                )
                continue
            probe = encoder([PROBE])[0]
            if probe.shape == self.probe.shape and np.allclose(probe, self.probe, atol=0.02):
                return encoder
            problem = "is not the one that was found"
        fetch = "" if local else f"run `hf download {self.source}`, or "
        return (
            f"The atlas's sentence model, {self.name}, {problem}, so only words are matched. "
            f"To search by meaning, {fetch}set {ENCODER_VARIABLE} to its folder."
        )

    @property
    def name(self) -> str:
        """The model, without the path to it."""
        return Path(self.source).name if Path(self.source).is_absolute() else self.source
