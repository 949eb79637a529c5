"""Which regions, places or words are like this one."""

from typing import Annotated

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus import ids
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.parameters import KINDS, Layer, Period, RadiusM
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.linalg import unit
from placelore.query import Count, Form, Param


def candidates(view: View, kind: str, layer: str | None) -> np.ndarray:
    """Which nodes of a kind may be in an answer. For places, a layer keeps those inside it."""
    if kind == "word":
        if layer is not None:
            raise InputError("Words are in no layer: leave --layer out.")
        return ~view.corpus.words["word"].str.isdigit().to_numpy()
    regions = ids.in_layer(view.regions, layer)
    if kind == "region":
        return regions & view.filled
    return (
        np.ones(len(view.corpus.places), bool)
        if layer is None
        else regions.astype(np.float32) @ view.corpus.region_places > 0
    )


def similar(
    model: AtlasModel,
    id: Annotated[object, Param("A region, place or word.", Form.ID, argument=True, metavar="[ID]")] = None,
    k: Count = 10,
    *,
    kind: Annotated[str | None, Param("What to find. Default: the kind of ID.", choices=KINDS)] = None,
    layer: Layer = None,
    elsewhere: Annotated[bool, Param("Nothing that overlaps or touches the query.")] = False,
    other_cities: Annotated[bool, Param("Only regions of the atlas's other cities.")] = False,
    at: Annotated[tuple[float, float] | None, Param("A circle here, in place of an ID.", Form.POSITION)] = None,
    radius_m: RadiusM = 500,
    period: Period = None,
) -> pd.DataFrame:
    """What is like a region, place or word, or like the circle ``at`` a (lat, lon).

    Regions are compared by character, not size. ``elsewhere`` leaves out all that overlaps or touches the query.
    """
    if (id is None) == (at is None):
        raise InputError("Give either an id or a position (--at LAT,LON), and not both.")
    if at is not None:
        from placelore.atlas.inference import with_site
        from placelore.spatial.shapes import circle

        model, id = with_site(model, circle(*at, radius_m))
    view = model.view(period)
    order = ("place", "region", "word") if kind == "place" else ids.KINDS
    own, row = ids.find(view.corpus, id, order)
    kind = ids.check_kind(kind or own)
    if own == "region" and not view.filled[row]:
        raise InputError(f"{view.regions['id'][row]} holds no places or texts, so nothing is known to be like it.")
    by_character = own == kind == "region"
    others, source = (view.character,) * 2 if by_character else (view.vectors(kind), view.vectors(own))
    scores = unit(others) @ unit(source[row])
    if by_character:  # Of regions that hold the same, the one nearest in size comes first.
        areas = view.regions["area_km2"].to_numpy()
        scores = scores.astype(float).round(6) - 1e-7 * np.abs(areas - areas[row]) / (areas + areas[row])
    allowed = candidates(view, kind, layer)
    if own == kind:
        allowed[row] = False
    if elsewhere:
        allowed &= ~_near(view, own, row, kind)
    if other_cities:
        if not by_character or view.regions["city"].nunique() < 2:
            raise InputError("--other-cities compares regions, in an atlas that has several cities.")
        allowed &= (view.regions["city"] != view.regions["city"][row]).to_numpy()
    rows, table = view.ranked(kind, scores, allowed, k)
    if own == "region":
        table["thin"] = table.get("thin", False) | view.regions["thin"][row]
    if by_character:
        why = view.reasons([row, *rows])
        table["words"], table["places"] = (
            why.words(why.shared(why.telling_words(view.dispersion**2))),
            why.shared_categories(),
        )
    return table


def _near(view: View, own: str, row: int, kind: str) -> np.ndarray:
    """What overlaps or touches the query."""
    holds: sparse.csr_array = view.corpus.region_places
    if own == kind == "region":
        return view.corpus.neighbours[[row]].toarray()[0] > 0
    if {own, kind} == {"region", "place"}:
        return (holds[[row]] if own == "region" else holds[:, [row]]).toarray().ravel() > 0
    raise InputError("--elsewhere compares a region with regions or places. Leave it out here.")
