"""Learn what the parts of a city are like, and where people will want to go."""

from placelore.api import Atlas, Guide, embed, evaluate_atlas, evaluate_guide, fit, load, serve
from placelore.errors import InputError, ModelFileError, PlaceloreError, UnknownIdError, UnsupportedError

__all__ = [
    "Atlas",
    "Guide",
    "InputError",
    "ModelFileError",
    "PlaceloreError",
    "UnknownIdError",
    "UnsupportedError",
    "embed",
    "evaluate_atlas",
    "evaluate_guide",
    "fit",
    "load",
    "serve",
]
