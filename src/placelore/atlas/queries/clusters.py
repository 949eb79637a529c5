"""Types of area: groups of regions, each with a plain label that is true of most of its members."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import context
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import explanations, twins
from placelore.atlas.queries.explanations import PADDING
from placelore.atlas.queries.localities import PROPER_NAME, localities
from placelore.atlas.queries.ranking import best_first, columns, frame, positions, rounded
from placelore.atlas.typology import differences, grouping, labels
from placelore.atlas.typology.classes import NONE, classes
from placelore.atlas.typology.survey import Survey, has_ground
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.linalg import grouping as members_of
from placelore.linalg import matrix_of, unit
from placelore.settings import checked
from placelore.spatial.sphere import in_km
from placelore.streets import fabric

MAX_CLUSTERS = 100

_WORDS_SHOWN = 6
_WORDS_FROM = 200  # A type's words are those of this many of its fullest regions.
_WORD_WEIGHT_POWER = 0.25  # It evens out the weights, so that no one member decides the words.
_NOTED_UNMAPPED_SHARE = 0.1


def clusters(
    model: AtlasModel,
    k: int | None = None,
    *,
    layer: str | None = None,
    by: twins.Weights | None = None,
    contiguous: bool = False,
    summary: bool = False,
    period: str | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Sort the regions into types, and name the types.

    :meth:`placelore.Atlas.clusters` describes the parameters and the answer.
    """
    if k is not None:
        k = checked("k", k, 1, MAX_CLUSTERS, whole=True)
    view = model.view(period)
    rows = _regions_to_type(view, layer)
    notes: list[str] = []
    if by:
        rows, vectors, notes = twins.as_vectors(view, rows, by)
    else:
        vectors = unit(view.character[rows])

    survey = Survey.of(view, rows)
    region_classes = classes(survey)
    if contiguous:
        types, island_notes = _districts(view, rows, vectors, survey.cities, k)
        notes += island_notes
    elif by or (region_classes == NONE).all():
        types = grouping.by_vectors(vectors, k or grouping.usual_count(len(rows)), seed)
    else:
        types = grouping.by_classes(survey, region_classes, vectors, k, seed)
    types = _numbered_by_size(types)

    steering = twins.weights(view, by) if by else {}
    landmarks = _landmarks(view, rows, types) if contiguous else []
    named = labels.labels(survey, region_classes, types, steering, landmarks)
    texts = np.array([str(label) for label in named], object)
    differing = differences.differences(survey, types, named)
    if summary:
        answer = _summary(differing, texts, types)
    else:
        fit = _fit(unit(view.character[rows]), types)
        is_atypical = np.zeros(len(rows), bool)
        for number, label in enumerate(named):
            is_atypical |= (types == number) & ~label.holds(region_classes)
        answer = _by_region(view, rows, types, texts, fit, is_atypical)
        answer.attrs["types"] = _legend(differing, texts, types)
    answer.attrs["notes"] = notes + _unmapped_notes(survey)
    differs = {str(one["cluster"]): one["differs"] for one in answer.attrs.get("types", [])}
    context.attach(answer, "districts" if contiguous else "clusters", labels=differs)
    return answer


def _regions_to_type(view: View, layer: str | None) -> np.ndarray:
    """Return the rows of the layer's regions of which anything is known."""
    rows = np.flatnonzero(view.in_answer(layer) & (view.filled | has_ground(view)))
    if not len(rows):
        raise InputError("None of these regions holds a place or a text.")
    return rows


def _districts(
    view: View, rows: np.ndarray, vectors: np.ndarray, cities: np.ndarray, k: int | None
) -> tuple[np.ndarray, list[str]]:
    """Return each region's district, and a note if some districts take in islands."""
    regions = view.regions.iloc[rows]
    layers_by_city = regions.groupby("city")["layer"].unique()
    layers = max(layers_by_city, key=len)
    if len(layers) > 1:
        raise InputError(f"--contiguous needs one layer. Give {' or '.join(layers)} as --layer.")
    city_count = len(layers_by_city)
    if k is not None and k < city_count:
        raise InputError(
            f"These regions lie in {city_count} cities, and no district spans two. "
            f"Give -k {city_count} or more."
        )

    k = k or max(grouping.usual_count(len(rows)), city_count)
    touching = view.corpus.neighbours[rows][:, rows]
    centres = in_km(regions["lat"], regions["lon"])
    types, island_count = grouping.into_districts(vectors, touching, centres, cities, k)
    if not island_count:
        return types, []
    return types, [f"Islands too small to be districts go with the nearest one ({island_count:,})."]


def _numbered_by_size(types: np.ndarray) -> np.ndarray:
    """Number the types anew, from 0 for the largest."""
    largest_first = best_first(np.bincount(types))
    new_numbers = np.argsort(largest_first)
    return new_numbers[types]


def _landmarks(view: View, rows: np.ndarray, types: np.ndarray) -> list[str]:
    """Say where each district is, by its fullest region, or by the locality of one with a code."""
    regions = view.regions.iloc[rows].reset_index(drop=True)
    fullest = regions.iloc[regions["evidence"].groupby(types).idxmax()]
    known_as = localities(view, fullest["lat"].to_numpy(), fullest["lon"].to_numpy())
    is_code = ~fullest["name"].str.fullmatch(PROPER_NAME).to_numpy(bool)
    is_telling = (known_as != "") & ~pd.Index(known_as).duplicated()
    names = np.where(is_code & is_telling, known_as, fullest["name"])
    return [f"around {name}" if name else "" for name in names]


def _fit(vectors: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Return each region's cosine with the other members of its type, or 1 if there are none."""
    type_sums = members_of(types, types.max() + 1).astype(vectors.dtype) @ vectors
    others = type_sums[types] - vectors
    cosines = (vectors * unit(others)).sum(axis=1)
    return np.where(others.any(axis=1), cosines, 1).astype(float)


def _by_region(
    view: View,
    rows: np.ndarray,
    types: np.ndarray,
    texts: np.ndarray,
    fit: np.ndarray,
    is_atypical: np.ndarray,
) -> pd.DataFrame:
    words = np.array(_common_words(view, rows, types), object)
    order = np.argsort(types, kind="stable")
    rows = rows[order]
    types = types[order]
    regions = columns(view, "region")
    return frame(
        {
            "id": regions["id"].take(rows),
            "cluster": types + 1,
            "label": texts[types].tolist(),
            "words": words[types].tolist(),
            "name": regions["name"].take(rows),
            "thin": regions["thin"][rows],
            "fit": rounded(fit[order]),
            "atypical": is_atypical[order],
            **positions(view, rows),
        }
    )


def _summary(differing: pd.DataFrame, texts: np.ndarray, types: np.ndarray) -> pd.DataFrame:
    numbers = differing["type"].to_numpy(int)
    return frame(
        {
            "cluster": numbers + 1,
            "label": texts[numbers].tolist(),
            "regions": np.bincount(types)[numbers],
            "measure": differing["measure"].tolist(),
            "value": rounded(differing["value"].to_numpy()),
            "city": rounded(differing["city"].to_numpy()),
            "unit": differing["unit"].tolist(),
        }
    )


def _legend(
    differing: pd.DataFrame, texts: np.ndarray, types: np.ndarray
) -> list[dict[str, str | int]]:
    """List the types, each with what sets it apart."""
    return [
        {
            "cluster": number + 1,
            "label": texts[number],
            "regions": size,
            "differs": differences.sentence(differing[differing["type"] == number]),
        }
        for number, size in enumerate(np.bincount(types).tolist())
    ]


def _unmapped_notes(survey: Survey) -> list[str]:
    unmapped = np.nansum(survey.ground(fabric.UNMAPPED) * survey.land_km2)
    built = np.nansum(survey.ground(*fabric.BUILT_UP) * survey.land_km2)
    if unmapped <= _NOTED_UNMAPPED_SHARE * built:
        return []
    return [
        f"The extract has no buildings for {unmapped / built:.0%} of the built-up land, "
        "so no label says what is built there."
    ]


def _common_words(view: View, rows: np.ndarray, types: np.ndarray) -> list[str]:
    """Return a text for each type, of the words that are telling of most of its members."""
    evidence = pd.Series(columns(view, "region")["evidence"][rows])
    is_read = evidence.groupby(types).rank(method="first", ascending=False) <= _WORDS_FROM
    read_types = types[is_read]
    summaries = explanations.summaries(view, rows[is_read])
    regions, ranks = np.nonzero(summaries.words != PADDING)
    words = summaries.words[regions, ranks]
    weights = summaries.word_weights[regions, ranks] ** _WORD_WEIGHT_POWER
    shape = (types.max() + 1, len(view.corpus.words))
    type_words = sparse.csr_array(matrix_of(read_types[regions], words, weights, shape))
    best = explanations.heaviest(type_words, _WORDS_SHOWN)
    return explanations.as_texts(explanations.word_labels(view), best.columns)
