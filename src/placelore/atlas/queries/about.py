"""What an atlas holds."""

import numpy as np
import pandas as pd

from placelore.atlas.corpus import attribute_kinds
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.privacy import listed
from placelore.atlas.model import AtlasModel
from placelore.inputs.report import describe
from placelore.linalg import row_numbers, scaled


def info(model: AtlasModel) -> pd.DataFrame:
    """List what the atlas holds and how it was made: property, value. Blanks are left out."""
    rows = [(name, _as_text(value)) for name, value in _facts(model).items()]
    for report in model.inputs:
        lines = describe([report]).splitlines()
        summary = "; ".join(line.strip() for line in lines)
        rows.append(("input", summary))
    stated = [(name, text) for name, text in rows if text]
    return pd.DataFrame(stated, columns=["property", "value"])


def _facts(model: AtlasModel) -> dict[str, object]:
    recipe = model.recipe
    view = model.view()
    corpus = view.corpus
    layer_sizes = view.regions["layer"].value_counts(sort=False)
    is_thin = view.regions["thin"].to_numpy() & view.filled
    home_count = np.count_nonzero(~corpus.public)
    return {
        "kind": "atlas",
        "method": recipe.method,
        "regions": len(view.regions),
        "thin regions": np.count_nonzero(is_thin),
        "empty regions": np.count_nonzero(~view.filled),
        "layers": [f"{layer} ({size})" for layer, size in layer_sizes.items()],
        "cities": len(model.reference.cities),
        "places": len(corpus.places),
        "private homes among them": home_count or "",
        "texts": int(corpus.cells["texts"].sum()),
        "words": len(corpus.words),
        "attributes": _attributes(corpus),
        "dimensions": view.vectors("region").shape[1],
        "features": view.features.shape[1],
        "time zone": corpus.timezone,
        "sentence model": model.topics.name if model.topics else "",
        "periods": recipe.periods,
        "seed": recipe.seed,
        "settings": recipe.settings,
        **view.embedding.notes,
    }


def _attributes(corpus: Corpus) -> str:
    """Name the attributes, and say which are counts and which are rates."""
    if corpus.zones is None:
        return ""
    names = corpus.zones.attributes.columns.tolist()
    kinds = attribute_kinds.kinds_of(corpus.zones)
    return "; ".join(attribute_kinds.described(names, kinds))


def _as_text(fact: object) -> str:
    if isinstance(fact, dict):
        pairs = [f"{name}={value}" for name, value in fact.items() if value is not None]
        return ", ".join(pairs)
    if isinstance(fact, list):
        return ", ".join(fact)
    return str(fact)


def places(model: AtlasModel) -> pd.DataFrame:
    """List the places that may be shown: place_id, lat, lon, name, category, description."""
    table = model.corpus.places
    is_home = table["home"]
    without_homes_positions = table.assign(
        lat=table["lat"].mask(is_home),
        lon=table["lon"].mask(is_home),
    )
    shown = without_homes_positions[listed(table)]
    return shown.drop(columns=["home", "resolution"]).reset_index(drop=True)


def memberships(model: AtlasModel) -> pd.DataFrame:
    """List which public place lies in which region: place_id, region_id."""
    corpus = model.corpus
    region_places = scaled(corpus.region_places, columns=corpus.public)
    place_ids = corpus.names("place").array
    region_ids = corpus.names("region").array
    return pd.DataFrame(
        {
            "place_id": place_ids[region_places.indices],
            "region_id": region_ids[row_numbers(region_places)],
        }
    )
