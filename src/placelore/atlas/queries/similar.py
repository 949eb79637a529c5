"""Which regions, places or words are like a given one, which is called the *query*."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from placelore import context
from placelore.atlas.corpus import ids
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import explanations, lookups, twins
from placelore.atlas.queries.explanations import PADDING
from placelore.atlas.queries.ranking import (
    Column,
    best_first,
    best_rows,
    candidates,
    cities,
    columns,
    in_other_cities,
    name_of,
    ranked,
    rounded,
)
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.linalg import unit
from placelore.query import position
from placelore.streets.fabric import FABRICS

_WORDS_SHOWN = 6
_LABELS_SHOWN = 3
_FABRICS_SHOWN = 2
_LEAST_FABRIC_SHARE = 0.25  # Of a region's view of form, for a class of fabric to be shown.


def similar(
    model: AtlasModel,
    id: object = None,
    k: int = 10,
    *,
    kind: str | None = None,
    layer: str | None = None,
    by: twins.Weights | None = None,
    elsewhere: bool = False,
    other_cities: bool = False,
    city: object = None,
    thin: bool = False,
    at: Sequence[float] | str | None = None,
    radius_m: float = 500,
    period: str | None = None,
) -> pd.DataFrame:
    """List what is most like a region, place or word, or like a circle round a position.

    Regions are compared with each other by character, or by what ``by`` names. Every other pair is
    compared by its cosine in the shared space. :meth:`placelore.Atlas.similar` describes the
    parameters.
    """
    if (id is None) == (at is None):
        raise InputError("Give either an id or a position (--at LAT,LON), and not both.")
    if at is not None:
        model, id = _with_circle(model, at, radius_m, period)
    view = model.view(period)
    query = _find_query(view, id, kind, layer)
    kind = kind or query.kind
    compares_regions = query.kind == kind == "region"
    notes = list(query.notes)

    allowed = candidates(view, kind, layer)
    if query.kind == kind:
        allowed[query.row] = False
    if kind == "region" and layer is None:
        # A cell that gives way to named regions is still set against other cells.
        is_passed_over = query.kind == "region" and not view.preferred[query.row]
        allowed &= view.corpus.on_grid if is_passed_over else view.preferred
    if elsewhere:
        allowed &= ~_touching(view, query, kind)
    if other_cities:
        allowed &= in_other_cities(view, query, kind)
    if city is not None:
        in_city, city_notes = _in_city(view, city, kind)
        allowed &= in_city
        notes += city_notes
    if by and not compares_regions:
        raise InputError("--by compares a region with regions. Leave it out here.")

    parts = twins.contributions(view, query.row, by) if by else {}
    if compares_regions:
        scores = twins.likeness(view, query.row, parts)
        allowed, lacking_notes = _without_unscored(allowed, scores, parts)
        notes += lacking_notes
    else:
        direction = unit(view.vectors(query.kind)[query.row])
        scores = lookups.directions(view, kind) @ direction
    if kind == "region" and not thin:
        allowed, thin_notes = _without_thin(view, allowed, k)
        notes += thin_notes

    rows = best_rows(scores, allowed, k)
    more: dict[str, Column] = {}
    for name, part in parts.items():
        more[f"by_{name}"] = rounded(part[rows])
    if query.kind == "region":
        more["thin"] = _either_is_thin(view, query, kind, rows)
    if compares_regions:
        more.update(_in_common(view, query, rows))
    answer = ranked(view, kind, rows, scores, more)
    answer.attrs["notes"] = notes
    subject = name_of(view, query.kind, query.row) if at is None else "the circle asked about"
    context.attach(answer, "similar", subject=subject)
    return answer


def _with_circle(
    model: AtlasModel, centre: Sequence[float] | str, radius_m: float, period: str | None
) -> tuple[AtlasModel, str]:
    """Return an atlas that has a circle as one more region, and that region's id."""
    from placelore.atlas.inference import with_site
    from placelore.spatial.shapes import circle

    lat, lon = position("at", centre)
    model, site_id = with_site(model, circle(lat, lon, radius_m))
    if not model.view(period).filled[-1]:
        raise InputError(
            f"The circle round latitude {lat:g} and longitude {lon:g} holds no places or texts, so "
            "nothing is known to be like it. Is the latitude first? If so, widen --radius-m."
        )
    return model, site_id


def _find_query(view: View, name: object, kind: str | None, layer: str | None) -> ids.Found:
    """Find what an id or a name means. The kind that is asked for is tried first."""
    kinds = sorted(ids.KINDS, key=lambda candidate: candidate != kind)
    query = ids.find(view.corpus, name, kinds, layer)
    if query.kind == "region" and not view.filled[query.row]:
        region_id = columns(view, "region")["id"][query.row]
        raise InputError(
            f"{region_id} holds no places or texts, so nothing is known to be like it."
        )
    return query


def _touching(view: View, query: ids.Found, kind: str) -> np.ndarray:
    """Mark the regions or places that overlap or touch the query."""
    corpus = view.corpus
    if query.kind == "region" and kind == "region":
        links = corpus.neighbours[[query.row]]
    elif query.kind == "region" and kind == "place":
        links = corpus.region_places[[query.row]]
    elif query.kind == "place" and kind == "region":
        links = corpus.region_places[:, [query.row]]
    else:
        raise InputError("--elsewhere compares a region with regions or places. Leave it out here.")
    return links.toarray().ravel() > 0


def _in_city(view: View, name: object, kind: str) -> tuple[np.ndarray, list[str]]:
    """Mark the regions or places of a city. The notes say how its name was read."""
    number, notes = twins.find_city(view, name)
    return cities(view, kind) == number, notes


def _without_unscored(
    allowed: np.ndarray, scores: np.ndarray, parts: dict[str, np.ndarray]
) -> tuple[np.ndarray, list[str]]:
    """Leave out the regions that lack an attribute that they are compared by, and say so."""
    lacking = [name for name, part in parts.items() if np.isnan(part[allowed]).any()]
    if not lacking:
        return allowed, []
    is_unscored = np.isnan(scores)
    count = np.count_nonzero(allowed & is_unscored)
    note = f"Regions with no {' or '.join(lacking)} are left out ({count:,})."
    return allowed & ~is_unscored, [note]


def _without_thin(view: View, allowed: np.ndarray, k: int) -> tuple[np.ndarray, list[str]]:
    """Leave out thin regions, unless there are no others. A note says if the answer is short.

    A thin region's vector is mostly noise, and the best of many such looks like a twin.
    """
    is_thin = columns(view, "region")["thin"]
    remaining = allowed & ~is_thin
    thin_count = np.count_nonzero(allowed & is_thin)
    if thin_count and not remaining.any():
        return allowed, ["All of these regions are thin, so thin ones are given."]
    if thin_count and np.count_nonzero(remaining) < k:
        return remaining, [f"Thin regions are left out ({thin_count:,}). --thin includes them."]
    return remaining, []


def _either_is_thin(view: View, query: ids.Found, kind: str, rows: np.ndarray) -> np.ndarray:
    """Mark the matches that are thin regions, or all of them if the query is one."""
    is_thin = columns(view, "region")["thin"]
    if kind == "region":
        return is_thin[rows] | is_thin[query.row]
    return np.full(len(rows), is_thin[query.row])


def _in_common(view: View, query: ids.Found, rows: np.ndarray) -> dict[str, list[str]]:
    """Make the columns of what each region shares with the query: words, categories and form."""
    summaries = explanations.summaries(view, np.append(query.row, rows))
    words = _shared_with_first(summaries.words, summaries.word_weights, _WORDS_SHOWN)
    labels = _shared_with_first(summaries.labels, summaries.label_weights, _LABELS_SHOWN)
    shared = {
        "words": explanations.as_texts(explanations.word_labels(view), words),
        "places": explanations.as_texts(lookups.labels(view), labels),
    }
    form = view.embedding.regions.views.get("form")
    if form is not None:
        shares = form[np.append(query.row, rows), : len(FABRICS)]
        shares[shares < _LEAST_FABRIC_SHARE] = 0
        numbers = np.broadcast_to(np.arange(len(FABRICS)), shares.shape)
        fabrics = _shared_with_first(numbers, shares, _FABRICS_SHOWN)
        shared["form"] = explanations.as_texts(np.array(FABRICS, object), fabrics)
    return shared


def _shared_with_first(items: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """For each later row of a padded array, list the items that it shares most with the first.

    A shared item counts by the smaller of its two weights.
    """
    # There is one spare weight at the end, which the padding points to.
    weight_in_first = np.zeros(items.max() + 2, np.float32)
    weight_in_first[items[0]] = weights[0]

    later_items = items[1:]
    shared_weights = np.minimum(weights[1:], weight_in_first[later_items])
    shared_items = np.where(shared_weights > 0, later_items, PADDING)
    best = best_first(shared_weights)[:, :count]
    return np.take_along_axis(shared_items, best, axis=1)
