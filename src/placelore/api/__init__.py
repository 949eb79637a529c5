"""The public functions and classes."""

from placelore.api.atlas import Atlas
from placelore.api.building import embed, fit, load
from placelore.api.classifying import kinds
from placelore.api.downloading import download
from placelore.api.evaluation import evaluate_atlas, evaluate_guide
from placelore.api.guide import Guide
from placelore.api.serving import serve

__all__ = [
    "Atlas",
    "Guide",
    "download",
    "embed",
    "evaluate_atlas",
    "evaluate_guide",
    "fit",
    "kinds",
    "load",
    "serve",
]
