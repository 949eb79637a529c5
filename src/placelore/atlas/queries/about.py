"""What an atlas holds, and what its last update changed."""

import numpy as np
import pandas as pd

from placelore.atlas.corpus import attribute_kinds
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.privacy import listed
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.ranking import positions
from placelore.errors import UnsupportedError
from placelore.inputs.report import describe
from placelore.linalg import row_numbers, scaled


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
        "attributes": _attributes(view.corpus),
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


def _attributes(corpus: Corpus) -> str:
    if corpus.zones is None:
        return ""
    names = corpus.zones.attributes.columns.tolist()
    return "; ".join(attribute_kinds.described(names, attribute_kinds.kinds_of(corpus.zones)))


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={one}" for name, one in value.items() if one is not None)
    return ", ".join(value) if isinstance(value, list) else str(value)


def places(model: AtlasModel) -> pd.DataFrame:
    """List the places that may be shown: place_id, lat, lon, name, category, description."""
    table = model.corpus.places
    without_homes_positions = table.assign(
        lat=table["lat"].mask(table["home"]), lon=table["lon"].mask(table["home"])
    )
    shown = without_homes_positions[listed(table)]
    return shown.drop(columns=["home", "resolution"]).reset_index(drop=True)


def memberships(model: AtlasModel) -> pd.DataFrame:
    """List which public place lies in which region: place_id, region_id."""
    corpus = model.corpus
    region_places = scaled(corpus.region_places, columns=corpus.public)
    return pd.DataFrame(
        {
            "place_id": corpus.names("place").array[region_places.indices],
            "region_id": corpus.names("region").array[row_numbers(region_places)],
        }
    )
