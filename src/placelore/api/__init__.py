"""The public functions and classes."""

from placelore.api.atlas import Atlas, embed
from placelore.api.evaluation import evaluate_atlas
from placelore.api.guide import Guide, evaluate_guide, fit
from placelore.outputs import PathLike
from placelore.storage import Store

__all__ = ["Atlas", "Guide", "embed", "evaluate_atlas", "evaluate_guide", "fit", "load"]


def load(path: PathLike) -> Atlas | Guide:
    """Open a saved atlas or guide."""
    store = Store.open(path)
    return Atlas(store) if store.kind == "atlas" else Guide(store)
