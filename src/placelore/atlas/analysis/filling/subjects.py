"""The rows that ``predict`` works on: regions or points, each with its features and perhaps a known value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.analysis.filling.scale import Scale
from placelore.atlas.analysis.targets import locate, numbered, region_rows
from placelore.atlas.corpus import ids
from placelore.atlas.regions.aggregation import Aggregation, Areas, dense
from placelore.atlas.regions.measures import Measures
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.linalg import scaled
from placelore.storage import replace

_POINT_RADIUS_M = 400
_COMMONEST_CATEGORIES = 200
_UNEVEN = 0.05  # An attribute is set aside if the share of rows that lack it is greater by this among those to fill in.


@dataclass(frozen=True)
class Subjects:
    table: pd.DataFrame  # id, lat, lon, thin, area_km2, value; and name, for regions
    shown: np.ndarray  # The rows that were asked for. The others are known ones of other layers.
    covariates: pd.DataFrame
    points: np.ndarray
    features: list[np.ndarray]  # The vectors, then the attributes.
    counts: np.ndarray  # The logarithms of the places of each category, and of all.
    total: np.ndarray
    named: pd.DataFrame
    notes: list[str]


def subjects(
    view: View, targets: pd.DataFrame, column: str, layer: str | None, options: ReadOptions
) -> Subjects:
    """Targets are regions if their ids name regions, else places of the atlas or positions."""
    asked, rows = ids.in_layer(view.regions, layer), region_rows(view, targets, layer)
    if (rows >= 0).any():
        options.leave_out("targets", "not a region of the atlas", int((rows < 0).sum()))
        return _regions(view, targets[rows >= 0].set_axis(rows[rows >= 0]), column, asked)
    located = locate(view, targets)
    if located["lat"].isna().all():
        first = targets["id"].iloc[0]
        meant = view.regions["id"][ids.find(view.corpus, first).row]
        raise InputError(
            f"The targets give a region's name, {first!r}. Give the ids, such as {meant}."
        )
    if layer is not None:
        raise InputError(
            f"These targets are points, so there are no regions of {layer} to give. Leave out --layer."
        )
    options.leave_out(
        "targets", "no position, and not a place of the atlas", int(located["lat"].isna().sum())
    )
    return _points(view, located.dropna(subset="lat").reset_index(drop=True), column)


def _regions(view: View, targets: pd.DataFrame, column: str, asked: np.ndarray) -> Subjects:
    targets = (
        targets.drop(columns=["id", "lat", "lon"])
        .reset_index(names="id")
        .drop_duplicates()
        .set_index("id")
    )
    if targets.index.has_duplicates:
        name = view.regions["id"][targets.index[targets.index.duplicated()][0]]
        raise InputError(
            f"The targets have several different rows for {name}. Give one row for each region."
        )
    targets = targets.reindex(range(len(view.regions)))
    table = view.regions[["id", "name", "thin", "area_km2", "lat", "lon"]].assign(
        value=targets.pop("value")
    )
    return _described(view, None, table, targets, column, asked)


def _points(view: View, targets: pd.DataFrame, column: str) -> Subjects:
    view.encoder("describe points")
    lat, lon = targets[["lat", "lon"]].to_numpy().T
    areas = Areas.round_points(view.corpus, lat, lon, _POINT_RADIUS_M)
    counts = (sums := view.aggregation(areas)).counts(Measures.of(sums).known)
    if not counts["evidence"].any():
        raise InputError(
            "None of these points is near the atlas. Are they of the same city, and are lat and lon swapped?"
        )
    table = pd.DataFrame(
        {"id": numbered(targets["id"]), "lat": lat, "lon": lon, "thin": counts["thin"]}
    )
    table, covariates = table.assign(area_km2=1.0, value=targets["value"]), targets.iloc[:, 4:]
    return _described(view, areas, table, covariates, column, np.ones(len(table), bool))


def _described(
    view: View,
    areas: Areas | None,
    table: pd.DataFrame,
    covariates: pd.DataFrame,
    column: str,
    asked: np.ndarray,
) -> Subjects:
    corpus, sums, encoder = view.corpus, view.aggregation(areas), view.embedding.encoder
    known = table["value"].notna().to_numpy()
    attributes = (
        Measures.of(sums).attributes if encoder is not None else pd.DataFrame(index=table.index)
    )
    unfair = _unfair(attributes, column, known, asked & ~known)
    features, notes = view.features, []
    if unfair and corpus.zones is not None:
        blank = corpus.zones.attributes.assign(**dict.fromkeys(unfair, np.nan))
        sums = Aggregation(
            corpus.changed(zones=replace(corpus.zones, attributes=blank)), view.reference, areas
        )
        notes = [
            f"Not used, as the value itself or as missing where it is unknown: the atlas's {', '.join(unfair)}."
        ]
    if encoder is not None and (unfair or areas is not None):
        features = encoder.encode(sums, view.scores).features

    labels = corpus.place_categories[1][:, :_COMMONEST_CATEGORIES]
    if labels.nnz:
        by_category = sparse.vstack(
            [labels, sparse.csr_array((len(corpus.cells), labels.shape[1]))], format="csr"
        )
    else:
        by_category = view.scores.documents(corpus) @ view.scores.to_category
    rows, members = np.flatnonzero(asked | known), sums.areas.members
    total = (members @ (~sums.is_cell if len(corpus.places) else sums.weights).astype(np.float32))[
        rows
    ]
    counts = dense(members @ by_category)[rows]
    broad = dense(
        members @ scaled(view.scores.documents(corpus) @ view.scores.to_category, sums.weights)
    )
    named = pd.DataFrame(
        broad / (broad.sum(axis=1, keepdims=True) + 1), columns=view.scores.categories
    )
    named = named.add_suffix(" share")
    named = (
        named if encoder is None else pd.concat([named, encoder.named(sums, view.scores)], axis=1)
    ).iloc[rows]
    return Subjects(
        table.iloc[rows].reset_index(drop=True),
        asked[rows],
        covariates.iloc[rows].reset_index(drop=True),
        sums.centres[rows],
        [features[rows], _whole(attributes.drop(columns=unfair).iloc[rows])],
        np.log1p(np.column_stack([counts, total])),
        np.column_stack([np.log1p(total), np.sqrt(total)]),
        named.drop(columns=[*unfair, *covariates.columns], errors="ignore").reset_index(drop=True),
        notes,
    )


def _unfair(attributes: pd.DataFrame, column: str, known: np.ndarray, new: np.ndarray) -> list[str]:
    """The attributes that would help the tests and not the rows to fill in."""
    uneven = attributes[new].isna().mean() - attributes[known].isna().mean() > _UNEVEN
    return [
        name for name in attributes.columns if uneven[name] or name.casefold() == column.casefold()
    ]


def _whole(attributes: pd.DataFrame) -> np.ndarray:
    """The attributes without blanks, each on the scale that suits it."""
    columns = attributes.fillna(attributes.median()).fillna(0).to_numpy(np.float64).T
    return (
        np.array([Scale.suited_to(one).forth(one) for one in columns])
        .reshape(-1, len(attributes))
        .T
    )
