"""Which regions, places or words are like this one."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas import ids
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.linalg import unit


def candidates(view: View, kind: str, layer: str | None) -> np.ndarray:
    """Which nodes of a kind may be in an answer. For places, a layer keeps those inside it."""
    if kind == "word":
        if layer is not None:
            raise InputError("Words are in no layer: leave --layer out.")
        return ~view.city.words["word"].str.isdigit().to_numpy()
    regions = ids.in_layer(view.regions, layer)
    if kind == "region":
        return regions & view.filled
    return (
        np.ones(len(view.city.places), bool)
        if layer is None
        else regions.astype(np.float32) @ view.city.matrix("region_places") > 0
    )


def similar(
    view: View, name: object, k: int, kind: str | None, layer: str | None, elsewhere: bool, other_cities: bool
) -> pd.DataFrame:
    """The nearest by cosine: of character between two regions, else in the shared space."""
    order = ("place", "region", "word") if kind == "place" else ids.KINDS
    own, row = ids.find(view.city, name, order)
    kind = ids.check_kind(kind or own)
    if own == "region" and not view.filled[row]:
        raise InputError(f"{view.regions['id'][row]} holds no places or texts, so nothing is known to be like it.")
    space = "character" if own == kind == "region" else "vectors"
    scores = unit(view.vectors(kind, space)) @ unit(view.vectors(own, space)[row])
    if space == "character":  # Of regions that hold the same, the one nearest in size comes first.
        areas = view.regions["area_km2"].to_numpy()
        scores = scores.astype(float).round(6) - 1e-7 * np.abs(areas - areas[row]) / (areas + areas[row])
    allowed = candidates(view, kind, layer)
    if own == kind:
        allowed[row] = False
    if elsewhere:
        allowed &= ~_near(view, own, row, kind)
    if other_cities:
        if space != "character" or view.regions["city"].nunique() < 2:
            raise InputError("--other-cities compares regions, in an atlas that has several cities.")
        allowed &= (view.regions["city"] != view.regions["city"][row]).to_numpy()
    rows, table = view.ranked(kind, scores, allowed, k)
    if own == "region":
        table["thin"] = table.get("thin", False) | view.regions["thin"][row]
    if space == "character":
        why = view.reasons([row, *rows])
        portable = view["word_portability"] ** 2 if view.pooled else None
        table["words"], table["places"] = why.words(why.shared(why.telling_words(portable))), why.shared_categories()
    return table


def _near(view: View, own: str, row: int, kind: str) -> np.ndarray:
    """What overlaps or touches the query."""
    holds: sparse.csr_array = view.city.matrix("region_places")
    if own == kind == "region":
        return view.city.matrix("neighbours")[[row]].toarray()[0] > 0
    if {own, kind} == {"region", "place"}:
        return (holds[[row]] if own == "region" else holds[:, [row]]).toarray().ravel() > 0
    raise InputError("--elsewhere compares a region with regions or places. Leave it out here.")
