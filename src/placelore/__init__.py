"""Learn what the parts of a city are like, and where people will want to go."""

from importlib import import_module
from typing import TYPE_CHECKING

from placelore.errors import (
    InputError,
    ModelFileError,
    PlaceloreError,
    UnknownIdError,
    UnsupportedError,
    did_you_mean,
)

if TYPE_CHECKING:
    from placelore.api import (
        Atlas,
        Guide,
        download,
        embed,
        evaluate_atlas,
        evaluate_guide,
        fit,
        kinds,
        load,
        serve,
    )

    __version__: str

__all__ = [
    "Atlas",
    "Guide",
    "InputError",
    "ModelFileError",
    "PlaceloreError",
    "UnknownIdError",
    "UnsupportedError",
    "__version__",
    "download",
    "embed",
    "evaluate_atlas",
    "evaluate_guide",
    "fit",
    "kinds",
    "load",
    "serve",
]


# A type checker must not see the function below, or it would accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import a name when it is first used, so that the command line starts without pandas."""
        if name == "__version__":
            return import_module("importlib.metadata").version("placelore")
        if name in __all__:
            return getattr(import_module("placelore.api"), name)
        hint = did_you_mean(name, __all__)
        raise AttributeError(f"module 'placelore' has no attribute {name!r}.{hint}")


def __dir__() -> list[str]:
    return __all__
