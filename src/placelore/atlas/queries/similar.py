"""Which regions, places or words are like this one."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus import ids
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import lookups, twins
from placelore.atlas.queries.parameters import KINDS, Layer, Period, RadiusM
from placelore.atlas.queries.ranking import best_rows, candidates, columns, ranked
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.linalg import unit
from placelore.query import Count, Form, Param

_SHARED_WORDS, _SHARED_LABELS = 6, 3


def similar(
    model: AtlasModel,
    id: Annotated[
        object, Param("A region, place or word.", Form.ID, argument=True, metavar="[ID]")
    ] = None,
    k: Count = 10,
    *,
    kind: Annotated[
        str | None, Param("What to find. Default: the kind of ID.", choices=KINDS)
    ] = None,
    layer: Layer = None,
    by: Annotated[
        twins.Weights | None,
        Param(
            "Compare regions by character, categories, trips or an attribute.",
            Form.LIST,
            metavar="NAME[=WEIGHT]",
        ),
    ] = None,
    elsewhere: Annotated[bool, Param("Nothing that overlaps or touches the query.")] = False,
    other_cities: Annotated[bool, Param("Only regions of the atlas's other cities.")] = False,
    city: Annotated[
        object,
        Param("Only regions of this city: its name, number or layer.", Form.ID, metavar="NAME"),
    ] = None,
    thin: Annotated[bool, Param("Thin regions too.")] = False,
    at: Annotated[Any, Param("A circle here, in place of an ID.", Form.POSITION)] = None,
    radius_m: RadiusM = 500,
    period: Period = None,
) -> pd.DataFrame:
    """What is like a region, place or word, or like the circle ``at`` a (lat, lon).

    Regions are compared by character, not size; or as ``by`` weighs, such as ``{"income": 2, "character": 1}``, and
    then a column shows what each adds. ``elsewhere`` leaves out all that overlaps or touches the query.
    """
    if (id is None) == (at is None):
        raise InputError("Give either an id or a position (--at LAT,LON), and not both.")
    if at is not None:
        from placelore.atlas.inference import with_site
        from placelore.spatial.shapes import circle

        model, id = with_site(model, circle(at[0], at[1], radius_m))
    view = model.view(period)
    own, row, notes = ids.find(view.corpus, id, sorted(KINDS, key=lambda one: one != kind))
    kind, regions = kind or own, columns(view, "region")
    if own == "region" and not view.filled[row]:
        raise InputError(
            f"{regions['id'][row]} holds no places or texts, so nothing is known to be like it."
        )
    allowed = candidates(view, kind, layer)
    if own == kind:
        allowed[row] = False
    if elsewhere:
        allowed &= ~_near(view, own, row, kind)
    if other_cities:
        if not own == kind == "region" or regions["city"].min() == regions["city"].max():
            raise InputError(
                "--other-cities compares regions, in an atlas that has several cities."
            )
        allowed &= regions["city"] != regions["city"][row]
    if city is not None:
        if kind != "region":
            raise InputError(
                "--city picks among regions. Leave it out here, or give --kind region."
            )
        allowed &= regions["city"] == twins.city_number(view, city, notes)
    if by and not own == kind == "region":
        raise InputError("--by compares a region with regions. Leave it out here.")

    parts = twins.contributions(view, row, by) if by else {}
    if own == kind == "region":
        scores = twins.likeness(view, row, parts)
        if lacking := [name for name, part in parts.items() if np.isnan(part[allowed]).any()]:
            notes.append(
                f"Regions with no {' or '.join(lacking)} are left out ({np.isnan(scores[allowed]).sum():,})."
            )
            allowed &= ~np.isnan(scores)
    else:
        scores = lookups.directions(view, kind) @ unit(view.vectors(own)[row])
    if kind == "region" and not thin:
        allowed = _without_thin(allowed, regions["thin"], k, notes)
    rows = best_rows(scores, allowed, k)
    more: dict[str, Any] = {f"by_{name}": part[rows].round(6) for name, part in parts.items()}
    if own == "region":
        more["thin"] = regions["thin"][row] | (
            regions["thin"][rows] if kind == "region" else np.zeros(len(rows), bool)
        )
    if own == kind == "region":
        known = lookups.summaries(view, np.append(row, rows))
        more["words"] = lookups.spelt(
            lookups.word_labels(view), _shared(known.words, known.word_weights, _SHARED_WORDS)
        )
        more["places"] = lookups.spelt(
            lookups.labels(view), _shared(known.labels, known.label_weights, _SHARED_LABELS)
        )
    table = ranked(view, kind, rows, scores, **more)
    table.attrs["notes"] = notes
    return table


def _without_thin(allowed: np.ndarray, thin: np.ndarray, k: int, notes: list[str]) -> np.ndarray:
    """A thin region's vector is mostly noise, and the best of many such looks like a twin."""
    sound, left_out = allowed & ~thin, np.count_nonzero(allowed & thin)
    if left_out and not sound.any():
        notes.append("All of these regions are thin, so thin ones are given.")
        return allowed
    if left_out and np.count_nonzero(sound) < k:
        notes.append(f"Thin regions are left out ({left_out:,}). --thin includes them.")
    return sound


def _shared(items: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """For each row but the first, the items that it has most in common with the first."""
    first = np.zeros(items.max() + 2, np.float32)
    first[items[0]] = weights[0]
    common = np.minimum(weights[1:], first[items[1:]])
    order = np.argsort(-common, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(np.where(common > 0, items[1:], -1), order, axis=1)


def _near(view: View, own: str, row: int, kind: str) -> np.ndarray:
    """What overlaps or touches the query."""
    holds: sparse.csr_array = view.corpus.region_places
    if own == kind == "region":
        return view.corpus.neighbours[[row]].toarray()[0] > 0
    if {own, kind} == {"region", "place"}:
        return (holds[[row]] if own == "region" else holds[:, [row]]).toarray().ravel() > 0
    raise InputError("--elsewhere compares a region with regions or places. Leave it out here.")
