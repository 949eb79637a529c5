"""From inputs to a trained guide."""

import importlib
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.guide.training import als, borrowing, default
from placelore.guide.training.assemble import Data, assemble, refuse_lost_zeros
from placelore.guide.training.condensing import condensed
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.times import timezone_at
from placelore.inputs.sources import Source
from placelore.inputs.tables.friends import read_friends
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.visits import visit_batches
from placelore.spatial.sphere import centre
from placelore.storage import Store

_MODULES = {"wrmf": "als", "srank": "bpr", "geo-srank": "bpr", "rank-geofm": "rank_geofm"}


def read_data(visits: Source, places: Source | None, friends: Source | None, atlas: Any, reading: ReadOptions) -> Data:
    """Read the inputs, and note in ``reading`` how they fit together."""
    atlas = None if atlas is None else borrowing.open_atlas(atlas)
    table = condensed(visit_batches(visits, reading))
    rows = sum(account.used for account in reading.reports if account.table == "visits")
    known = None if places is None else read_places(places, reading, need_coordinates=False)
    if atlas is not None:
        known = borrowing.with_atlas_places(known, atlas, table["place_id"].cat.categories)
    ties = None if friends is None else read_friends(friends, reading)
    data = assemble(_on_one_clock(table, known, reading), known, ties)
    _account(data, rows, known, reading)
    return data if atlas is None else Data(data.events, data.fixed | borrowing.atlas_parts(atlas, data, reading))


def _on_one_clock(visits: pd.DataFrame, places: pd.DataFrame | None, reading: ReadOptions) -> pd.DataFrame:
    """Only the order and age of visits matter, so zones do only where some times have one and others do not."""
    zoned = visits["utc"] & visits["time"].notna()
    if not 0 < zoned.sum() < visits["time"].count():
        return visits
    middle = (np.nan, np.nan) if places is None else centre(places["lat"], places["lon"])
    zone = reading.timezone or (timezone_at(*middle) if np.isfinite(middle[0]) else "UTC")
    reading.note("visits", f"times without a zone were taken to be in {zone}")
    local = visits["time"].dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None)
    return visits.assign(time=visits["time"].mask(zoned, local))


def _account(data: Data, rows: int, known: pd.DataFrame | None, reading: ReadOptions) -> None:
    log = data.log()
    pairs, visited, active = len(log.visits.values), log.visitors > 0, log.visits.lengths() > 0
    remarks = [("visits", rows - pairs, "rows repeat a user and a place, and add to its count")]
    if known is not None:
        unlisted = ~log.places["place_id"].isin(known["place_id"]).to_numpy()
        refuse_lost_zeros("place", ("visits", log.place_ids[unlisted]), ("places", log.place_ids[~visited]))
        if unlisted.sum() == visited.sum():
            raise InputError(
                f"No visited place is among the places: the visits have ids such as {log.place_ids[unlisted][0]!r}, "
                f"the places such as {known['place_id'].iloc[0]!r}. Name the column with --map places.place_id=COLUMN."
            )
        remarks += [
            ("visits", unlisted.sum(), "visited places are not among the places, and are ranked on their visits alone"),
            ("places", (~visited).sum(), "places have no visits, and are ranked on where and what they are"),
            ("places", log.homes.sum(), "places are private homes, which are recommended only on request"),
        ]
    refuse_lost_zeros("user", ("visits", log.user_ids[log.friends.lengths() == 0]), ("friends", log.user_ids[~active]))
    remarks.append(("friends", (~active).sum(), "people have no visits, and get recommendations through their friends"))
    tables = {account.table for account in reading.reports}
    for table, count, text in remarks:
        if count:
            reading.note(table if table in tables else "visits", f"{count:,} {text}")
    if len(log.friends.values) and not active[log.friends.values].any():
        reading.note("friends", "NONE of these people has a visit: check that the ids are those of the visits")


def train(
    data: Data,
    method: str,
    settings: dict[str, Any],
    seed: int,
    inputs: Collection[Any] = (),
    omit: Collection[str] = (),
) -> Store:
    """Train a method with checked settings, inside a ``runtime.job``."""
    log, settings, tuning = data.log(), dict(settings), dict[str, Any]()
    if "alpha" in settings and settings["penalty"] is None:
        settings["penalty"] = als.usual_penalty(log, settings["alpha"])
    if method == "default":
        parts, tuning = default.train(data, log, settings, seed, omit)
    elif method == "popular":
        share = (log.visitors / log.n_users).astype(np.float32)
        parts = {"user_factors": np.ones((log.n_users, 1), np.float32), "place_factors": share[:, None]}
    else:
        parts = importlib.import_module(f"{__package__}.{_MODULES.get(method, method)}").train(log, settings, seed)
    parts = {name: np.ascontiguousarray(part) if isinstance(part, np.ndarray) else part for name, part in parts.items()}
    if not all(np.isfinite(np.asarray(part)).all() for name, part in parts.items() if name != "ranker_inputs"):
        raise InputError(f"Training {method} diverged with these settings. Lower its rate, or raise its penalty.")
    manifest = {"kind": "guide", "method": method, "settings": settings, "tuning": tuning, "seed": seed}
    return Store(manifest | {"inputs": list(inputs)}, log.including(parts).parts)  # type: ignore[arg-type]
