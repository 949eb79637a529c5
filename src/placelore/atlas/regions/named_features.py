"""An area in plain numbers, each of which has a name and means something by itself."""

import numpy as np
import pandas as pd

from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.corpus.zones import PART_NAMES
from placelore.atlas.regions.aggregation import Aggregation
from placelore.atlas.regions.measures import Measures
from placelore.linalg import scaled

Columns = dict[str, np.ndarray]


def named_features(
    sums: Aggregation, scores: CategoryScores, scales_km: tuple[float, ...]
) -> pd.DataFrame:
    """Return areas × features, with NaN where one is unknown.

    Args:
        sums: The areas and their documents.
        scores: The documents' kinds.
        scales_km: The standard deviations of the surroundings, narrowest first.
    """
    corpus = sums.corpus
    places = (~sums.is_cell).astype(np.float64)
    texts = sums.by_document(0, corpus.cell_texts)

    columns = {"area km2": sums.areas.table["area_km2"].to_numpy()}
    if len(corpus.places):
        columns |= _count_and_densities(sums, "places", places, scales_km)
    if len(corpus.cells):
        columns |= _count_and_densities(sums, "texts", texts, scales_km)
    if len(sums.weights):
        columns |= _kind_shares(sums, scores, scales_km[0])
    columns |= _hour_shares(sums, texts)

    measures = Measures.of(sums)
    contents = pd.DataFrame(columns)
    parts = [measures.shown, contents, measures.trips, measures.rhythm, measures.streets]
    table = pd.concat(parts, axis="columns")
    # The user's attributes come first, so one of them outranks a feature of the same name.
    return table.loc[:, ~table.columns.duplicated()]


def _count_and_densities(
    sums: Aggregation, name: str, counts: np.ndarray, scales_km: tuple[float, ...]
) -> Columns:
    columns = {name: sums.inside(counts)}
    for sigma_km in scales_km:
        radius_km = 2 * sigma_km
        gaussian_km2 = 2 * np.pi * sigma_km**2
        density = sums.around(sigma_km) @ counts / gaussian_km2
        columns[f"{name} per km2 within {radius_km:g} km"] = density
    return columns


def _kind_shares(sums: Aggregation, scores: CategoryScores, sigma_km: float) -> Columns:
    """Return each kind's share of what lies in the areas and closely round them."""
    kinds = scaled(scores.documents(sums.corpus), sums.weights)
    nearby = sums.inside(kinds) + sums.around(sigma_km) @ kinds
    nearby /= nearby.sum(axis=1, keepdims=True) + 1
    names = [f"{kind} nearby" for kind in scores.kinds["kind"]]
    return dict(zip(names, nearby.T, strict=True))


def _hour_shares(sums: Aggregation, texts: np.ndarray) -> Columns:
    """Return each part of the week's share of the texts. A cell counts by the root of its texts."""
    root_texts = np.sqrt(np.maximum(texts, 1))
    hours = scaled(sums.texts_by_part, 1 / root_texts)
    if not hours.nnz:
        return {}
    nearby = sums.inside(hours) + sums.around() @ hours
    totals = np.where(nearby.any(axis=1), nearby.sum(axis=1), np.nan)
    nearby /= totals[:, None]
    names = [f"texts, {part}" for part in PART_NAMES]
    return dict(zip(names, nearby.T, strict=True))
