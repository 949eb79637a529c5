"""From scores to an answer's rows."""

from typing import Any

import numpy as np
import pandas as pd

from placelore.atlas.corpus import ids
from placelore.atlas.view import View, per_view
from placelore.errors import InputError
from placelore.text import TEXT
from placelore.text.obscenities import obscene


@per_view
def _presentable(view: View, kind: str) -> np.ndarray:
    if kind == "word":
        words = view.corpus.words["word"]
        return ~(words.str.isdigit().to_numpy() | obscene(words))
    return view.filled if kind == "region" else view.corpus.public


def candidates(view: View, kind: str, layer: str | None) -> np.ndarray:
    """Which regions, places or words may be in an answer. For places, a layer keeps those inside it."""
    allowed = _presentable(view, kind).copy()
    if layer is None:
        return allowed
    if kind == "word":
        raise InputError("Words are in no layer: leave --layer out.")
    regions = ids.in_layer(view.regions, layer)
    return allowed & (
        regions if kind == "region" else regions.astype(np.float32) @ view.corpus.region_places > 0
    )


def best_rows(scores: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
    """The best of the rows allowed, in order. Of equals, the earlier comes first."""
    rows = np.flatnonzero(allowed)
    if len(rows) > 4 * k:
        rows = rows[scores[rows] >= np.partition(scores[rows], -k)[-k]]
    return rows[np.argsort(-scores[rows], kind="stable")[:k]]


@per_view
def columns(view: View, kind: str) -> dict[str, Any]:
    """The columns of the regions, places or words as arrays, which are far quicker to index than a table."""
    table = view.regions if kind == "region" else view.corpus.table(kind)
    return {
        name: column.to_numpy() if column.dtype.kind in "biuf" else column.array
        for name, column in table.items()
    }


def ranked(
    view: View, kind: str, rows: np.ndarray, scores: np.ndarray, **more: Any
) -> pd.DataFrame:
    """The table of these rows: rank, id, score, name, and what else their kind has."""
    source = columns(view, kind)
    id, name, *rest = {
        "region": ("id", "name", "thin"),
        "place": ("place_id", "name", "category", "lat", "lon"),
        "word": ("label", "label"),
    }[kind]
    table = {"rank": np.arange(1, len(rows) + 1), "id": source[id].take(rows)}
    table |= {"score": scores[rows].astype(np.float64).round(6), "name": source[name].take(rows)}
    table |= {one: source[one].take(rows) for one in rest} | more
    return frame(table | (positions(view, rows) if kind == "region" else {}))


def positions(view: View, rows: np.ndarray) -> dict[str, np.ndarray]:
    """The lat and lon of some regions."""
    return {axis: columns(view, "region")[axis][rows] for axis in ("lat", "lon")}


def frame(table: dict[str, Any]) -> pd.DataFrame:
    """A table of fresh arrays, and of lists of text."""
    return pd.DataFrame(
        {
            name: pd.array(one, TEXT) if isinstance(one, list) else one
            for name, one in table.items()
        },
        copy=False,
    )
