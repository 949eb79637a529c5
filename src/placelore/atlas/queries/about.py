"""What an atlas holds, and what its last update changed."""

import numpy as np
import pandas as pd

from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.ranking import positions
from placelore.errors import UnsupportedError
from placelore.inputs.report import describe


def changes(model: AtlasModel) -> pd.DataFrame:
    """The regions that the last ``update`` changed most, and the words that they gained."""
    if model.changes is None:
        raise UnsupportedError("This atlas has not been updated, so it has no changes.")
    view = model.view()
    return model.changes.assign(
        **positions(view, pd.Index(view.regions["id"]).get_indexer(model.changes["id"]))
    )


def info(model: AtlasModel) -> pd.DataFrame:
    """What the atlas holds and how it was made: property, value."""
    recipe, view = model.recipe, model.view()
    layers = view.regions["layer"].value_counts(sort=False)
    facts = {
        "kind": "atlas",
        "method": recipe.method,
        "regions": len(view.regions),
        "thin regions": int((view.regions["thin"].to_numpy() & view.filled).sum()),
        "empty regions": int((~view.filled).sum()),
        "layers": ", ".join(f"{name} ({count})" for name, count in layers.items()),
        "cities": len(model.reference.cities),
        "places": len(view.corpus.places),
        "private homes among them": int((~view.corpus.public).sum()) or "",
        "texts": int(np.sum(view.corpus.cells["texts"])),
        "words": len(view.corpus.words),
        "dimensions": view.vectors("region").shape[1],
        "features": view.features.shape[1],
        "time zone": view.corpus.timezone,
        "sentence model": model.topics.name if model.topics else "",
        "periods": recipe.periods,
        "seed": recipe.seed,
        "settings": recipe.settings,
        **view.embedding.notes,
    }
    rows = [(name, _text(value)) for name, value in facts.items()]
    rows += [
        ("input", "; ".join(map(str.strip, describe([entry]).splitlines())))
        for entry in model.inputs
    ]
    return pd.DataFrame([row for row in rows if row[1]], columns=["property", "value"])


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={one}" for name, one in value.items() if one is not None)
    return ", ".join(value) if isinstance(value, list) else str(value)
