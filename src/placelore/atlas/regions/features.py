"""The views of an area that its features are learnt from, and the same in plain numbers with names."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.corpus.zones import PART_NAMES
from placelore.atlas.regions.aggregation import Aggregation, dense
from placelore.atlas.regions.measures import Measures
from placelore.atlas.regions.projection import Block
from placelore.linalg import scaled, unit
from placelore.settings import number
from placelore.storage import saved


@saved("atlas.view_settings")
class ViewSettings:
    """Each view's weight in the distance between two areas."""

    density_view: float = number(0.5, 0, 100)
    chatter_view: float = number(0.6, 0, 100)
    kinds_view: float = number(0.3, 0, 100)
    labels_view: float = number(0.7, 0, 100)
    words_view: float = number(1.6, 0, 100)
    hours_view: float = number(0.4, 0, 100)
    attributes_view: float = number(1.0, 0, 100)
    trips_view: float = number(1.0, 0, 100)
    partners_view: float = number(1.5, 0, 100)
    streets_view: float = number(1.0, 0, 100)
    edges_view: float = number(1.0, 0, 100)
    words_power: float = number(
        0.7, 0, 1
    )  # A document counts in the words as its length to this power.
    labels: int = number(
        256, 0, 4096
    )  # How many of the places' own categories count, the commonest first.
    near: tuple[float, ...] = (
        0.85,
        0.14,
        0.003,
        0.0,
    )  # Shares of each scale: a kernel with a long tail,
    far: tuple[float, ...] = (0.0, 1.0, 0.15, 0.0)  # and a wider one.


@dataclass(frozen=True)
class Contents:
    """A row for each document, weighted."""

    amounts: np.ndarray  # Its weight as a place, and as a cell of texts.
    activity: np.ndarray  # The root of its count of texts, and whether it has any.
    kinds: sparse.csr_array
    categories: sparse.csr_array
    labels: sparse.csr_array
    words: np.ndarray  # How its vector differs from the usual one, with local names damped.
    hours: sparse.csr_array  # Its texts in each part of the week.


def of_contents(
    sums: Aggregation, contents: Contents, scales_km: tuple[float, ...], settings: ViewSettings
) -> dict[str, Block]:
    """The views of the places and texts in an area and round it. None depends on the area's size but by blurring."""

    def within(values: np.ndarray | sparse.csr_array, mix: tuple[float, ...]) -> np.ndarray:
        parts = (
            share * (sums.around(km) @ values)
            for km, share in zip(scales_km, mix, strict=True)
            if share
        )
        return sum(parts, dense(sums.areas.members @ values))

    def roots(counts: np.ndarray) -> np.ndarray:
        return np.sqrt(counts / (counts.sum(axis=1, keepdims=True) + 1))

    amounts = np.stack([sums.around(km) @ contents.amounts for km in scales_km], axis=1)
    density = [np.log1p(amounts).reshape(len(amounts), -1), np.sqrt(amounts.sum(axis=2))]
    places, texts = np.log1p(
        [within(contents.amounts, mix) for mix in (settings.near, settings.far)]
    ).T
    activity, cells = within(contents.activity, settings.near).T
    chatter = np.column_stack([texts - places, np.log((activity + 1) / (cells + 0.3))])
    hours = within(contents.hours, settings.far)
    timed = hours.sum(axis=1, keepdims=True)
    return {
        "density": Block(np.hstack(density), settings.density_view, True),
        "chatter": Block(chatter, settings.chatter_view, True),
        "kinds": Block(roots(within(contents.kinds, settings.near)), settings.kinds_view),
        "labels": Block(roots(within(contents.labels, settings.near)), settings.labels_view),
        "far labels": Block(roots(within(contents.labels, settings.far)), settings.labels_view),
        "words": Block(unit(within(contents.words, settings.near)), settings.words_view),
        "hours": Block(hours / np.where(timed > 1, timed, np.nan), settings.hours_view),
    }


def of_measures(
    measures: Measures,
    possible_counts: list[str],
    area_km2: np.ndarray,
    partners: np.ndarray | None,
    settings: ViewSettings,
) -> dict[str, Block]:
    """The views of attributes, trips and streets.

    A count enters as a density, and as a share of all the counts. One of the ``possible_counts``
    could as well be a rate, so it is not divided by the area, and has its shares apart.
    """
    area = np.maximum(area_km2, 1e-9)[:, None]
    views = {}
    if measures.attributes.shape[1]:
        possible = measures.attributes[possible_counts]
        levels = measures.attributes.copy()
        levels[measures.counts.columns] = np.log1p(measures.counts.to_numpy(np.float64) / area)
        levels[possible_counts] = np.log1p(possible.to_numpy(np.float64))
        views["attributes"] = Block(levels.to_numpy(np.float64), settings.attributes_view, True)
        column_weight = settings.attributes_view / levels.shape[1]
        views |= _mix("attribute", measures.counts, area, column_weight)
        if possible_counts:
            views |= _mix("possible count", possible, area, column_weight)
    if partners is not None:
        volume = measures.trips[["trips out", "trips in"]].to_numpy()
        levels = np.column_stack(
            [
                np.log1p(volume / area),
                measures.trips["trip balance"],
                np.log(measures.trips["trip km"] + 0.1),
            ]
        )
        views["trips"] = Block(levels, settings.trips_view, True)
        views["rhythm"] = Block(measures.rhythm.to_numpy(np.float64), settings.trips_view)
        views["partners"] = Block(
            np.where(partners.any(axis=1, keepdims=True), partners, np.nan), settings.partners_view
        )
    if measures.streets.shape[1]:
        views["streets"] = Block(
            np.sqrt(measures.streets.to_numpy(np.float64)), settings.streets_view, True
        )
    return views


def _mix(
    name: str, counts: pd.DataFrame, area_km2: np.ndarray, column_weight: float
) -> dict[str, Block]:
    """Each count's share of their total, and the total's density."""
    total = counts.sum(axis="columns", min_count=1).to_numpy(np.float64)[:, None]
    shares = counts.to_numpy(np.float64) / np.maximum(total, 1e-9)
    # One count, such as the population, is its own total. The more there are, the more these say.
    weight = column_weight * max(counts.shape[1] - 1, 0)
    return {
        f"{name} mix": Block(np.sqrt(shares), weight),
        f"{name} total": Block(np.log1p(total / area_km2), weight),
    }


def amounts(
    sums: Aggregation,
    contents: Contents,
    measures: Measures,
    possible_counts: list[str],
    edges: np.ndarray,
) -> dict[str, Block]:
    """How much of everything an area has, the roots of that, and the roots of each count and category."""
    totals = [
        sums.areas.table["area_km2"],
        sums.areas.members @ contents.amounts,
        measures.counts.sum(axis="columns"),
    ]
    possible = measures.attributes[possible_counts].fillna(0)
    if possible_counts:
        totals.append(possible.sum(axis="columns"))
    held = np.column_stack(
        [*totals, measures.trips.filter(["trips out", "trips in"]), edges]
    ).astype(np.float64)
    counts = np.nan_to_num(measures.counts.to_numpy(np.float64))
    return {
        "totals": Block(held, 1 / 2, True),
        "roots": Block(np.sqrt(held), 1 / 2, True, plain=True),
        "counts": Block(np.sqrt(counts), 1 / 3),
        "possible counts": Block(np.sqrt(possible.to_numpy(np.float64)), 1 / 3),
        "categories": Block(
            np.sqrt(dense(sums.areas.members @ contents.categories)), 1 / 3, plain=True
        ),
    }


def named(sums: Aggregation, scores: CategoryScores, scales_km: tuple[float, ...]) -> pd.DataFrame:
    """Areas × features that mean something by themselves; NaN where unknown."""
    corpus, measures, columns = (
        sums.corpus,
        Measures.of(sums),
        {"area km2": sums.areas.table["area_km2"].to_numpy()},
    )
    texts = np.concatenate([np.zeros(len(corpus.places)), corpus.cell_texts])
    for name, held in (("places", (~sums.is_cell).astype(np.float64)), ("texts", texts)):
        if len(corpus.places if name == "places" else corpus.cells):
            columns[name] = sums.areas.members @ held
            for km in scales_km:
                columns[f"{name} per km2 within {2 * km:g} km"] = (
                    sums.around(km) @ held / (2 * np.pi * km**2)
                )
    if len(sums.weights):
        kinds = scaled(scores.documents(corpus), sums.weights)
        nearby = dense(sums.areas.members @ kinds) + sums.around(scales_km[0]) @ kinds
        nearby /= nearby.sum(axis=1, keepdims=True) + 1
        columns |= {
            f"{kind} nearby": column
            for kind, column in zip(scores.kinds["kind"], nearby.T, strict=True)
        }
    if (hours := scaled(sums.texts_by_part, 1 / np.sqrt(np.maximum(texts, 1)))).nnz:
        nearby = dense(sums.areas.members @ hours) + sums.around() @ hours
        nearby /= np.where(nearby.any(axis=1), nearby.sum(axis=1), np.nan)[:, None]
        columns |= {
            f"texts, {part}": column for part, column in zip(PART_NAMES, nearby.T, strict=True)
        }
    tables = [
        measures.shown,
        pd.DataFrame(columns),
        measures.trips,
        measures.rhythm,
        measures.streets,
    ]
    table = pd.concat(tables, axis="columns")
    return table.loc[:, ~table.columns.duplicated()]
