"""Adding places to a trained guide."""

from typing import Any

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.errors import InputError
from placelore.guide.categories import category_parts
from placelore.guide.log import Log, rows_in
from placelore.guide.training import sources
from placelore.guide.training.assemble import place_table
from placelore.guide.training.geography import averaging, nearest
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.places import read_places
from placelore.storage import Store

_NEIGHBOURS = 10
_NEXT_DOOR_KM = 0.2


def with_places(store: Store, source: Source, columns: dict[str, str] | None, crs: str | None) -> Store:
    """The store with these places after its own. Each has no visits, and borrows from the places round it."""
    reading, old = ReadOptions(columns or {}, crs=crs), store["places"]
    new = read_places(source, reading, need_coordinates=False)
    if len(clashes := new["place_id"][new["place_id"].isin(old["place_id"])]):
        raise InputError(f"The guide already has the place {clashes.iloc[0]!r}. Add new places only, or fit it again.")
    table = pd.concat([old, place_table(pd.Index(new["place_id"]).sort_values(), new)], ignore_index=True)
    parts: dict[str, Any] = {"places": table, **category_parts(table["category"])}
    if "alike" in store:
        parts["alike_offsets"] = np.pad(store["alike_offsets"], (0, len(new)), mode="edge")
    grown = store.replace(parts, inputs=store.manifest["inputs"] + reading.summary())
    with runtime.job():
        return grown.replace(_borrowed(store, Log(grown), len(old)))


def _borrowed(store: Store, log: Log, first: int) -> dict[str, Any]:
    """A new place takes the mean of its neighbours within 0.2 km or, without any, of its nearest ones."""
    fresh, method = np.arange(first, log.n_places), store.manifest["method"]
    found, km = nearest(log.points, _NEIGHBOURS, np.arange(log.n_places) < first, fresh)
    known = np.isfinite(km)
    found, next_door = found * known, km < _NEXT_DOOR_KM
    mean = averaging(found, np.where(next_door.any(axis=1, keepdims=True), next_door, known), first)

    rows = {name: mean @ store[name] for name in ("place_priors", "atlas_place_vectors") if name in store}
    rows["place_factors"] = rows.get("place_priors", mean @ store["place_factors"])
    if method in ("default", "popular"):  # These score a place without visits as they would have in training.
        rows["place_factors"] = np.zeros_like(rows["place_factors"])
    if "place_cells" in store:
        rows["place_cells"] = store["place_cells"][found[:, 0]]
        rows["place_influence"] = store["place_influence"][found[:, 0]] / (1 + km[:, :1] ** 2)
    parts: dict[str, Any] = {name: np.concatenate([store[name], added]) for name, added in rows.items()}
    if "place_regions" in store:  # Those of the place next door: the guide does not keep the regions' shapes.
        regions, lengths = rows_in(store, "place_regions").gather(found[:, 0])
        parts["place_regions"] = np.append(store["place_regions"], regions[next_door[:, 0].repeat(lengths)])
        offsets = store["place_regions_offsets"]
        parts["place_regions_offsets"] = np.append(offsets, offsets[-1] + (lengths * next_door[:, 0]).cumsum())
    if method == "default":
        parts |= sources.place_signals(log, log.parts, sources.surroundings(log))
    return parts
