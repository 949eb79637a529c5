"""Learn what the parts of a city are like, and where people will want to go."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from placelore.errors import (
    InputError,
    ModelFileError,
    PlaceloreError,
    UnknownIdError,
    UnsupportedError,
)

if TYPE_CHECKING:
    from placelore.api import Atlas, Guide, embed, evaluate_atlas, evaluate_guide, fit, load, serve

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


def __getattr__(name: str) -> Any:
    """The models load when first named, so that the command line is in control while pandas is imported."""
    if name not in __all__:
        raise AttributeError(f"module 'placelore' has no attribute {name!r}")
    return getattr(import_module("placelore.api"), name)


def __dir__() -> list[str]:
    return __all__
