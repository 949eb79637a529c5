"""The rows that ``predict`` works on: regions or points, each with its features and perhaps a known value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus import ids
from placelore.atlas.regions import aggregation
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.spatial.sphere import in_km

POINT_RADIUS_M = 400
_COMMONEST_CATEGORIES = 200


@dataclass(frozen=True)
class Subjects:
    table: pd.DataFrame  # id, name, thin, area_km2, value
    covariates: np.ndarray
    points: np.ndarray
    features: np.ndarray
    counts: np.ndarray  # Of places, by category.
    total: np.ndarray
    touching: sparse.csr_array  # Between rows that could leak into each other.


def subjects(view: View, targets: pd.DataFrame, covariates: list[str], options: ReadOptions) -> Subjects:
    """Targets are regions if their ids are, else places of the atlas, else positions."""
    positioned = targets["lat"].notna().all() and not targets["id"].isin(view.regions["id"]).any()
    rows = np.full(len(targets), -1) if positioned else ids.region_rows(view.regions, targets["id"])
    if (rows >= 0).any():
        options.leave_out("targets", "not a region of the atlas", int((rows < 0).sum()))
        return _regions(view, targets[rows >= 0].set_axis(rows[rows >= 0]), covariates)
    located = locate(view, targets)
    if located["lat"].isna().all():
        ids.find(view.corpus, targets["id"].iloc[0])
    options.leave_out("targets", "no position, and not a place of the atlas", int(located["lat"].isna().sum()))
    return _points(view, located.dropna(subset="lat").reset_index(drop=True), covariates)


def locate(view: View, table: pd.DataFrame) -> pd.DataFrame:
    """The table, with the position of the atlas's place of that id where a row has none."""
    places = view.corpus.places.set_index("place_id").reindex(table["id"]).set_axis(table.index)
    return table.fillna({"lat": places["lat"], "lon": places["lon"]})


def _regions(view: View, targets: pd.DataFrame, covariates: list[str]) -> Subjects:
    targets = targets[["value", *covariates]].reset_index().drop_duplicates().set_index("index")
    if targets.index.has_duplicates:
        name = view.regions["id"][targets.index[targets.index.duplicated()][0]]
        raise InputError(f"The targets have several different rows for {name}. Give one row for each region.")
    targets = targets.reindex(range(len(view.regions)))
    table = view.regions[["id", "name", "thin", "area_km2"]].assign(value=targets["value"])
    return _with_counts(view, view.aggregation(), table, targets[covariates], view.features, view.corpus.neighbours)


def _points(view: View, targets: pd.DataFrame, covariates: list[str]) -> Subjects:
    from scipy.spatial import KDTree

    encoder = view.encoder("describe points")
    sums = view.aggregation(
        aggregation.Areas.round_points(
            view.corpus, targets["lat"].to_numpy(), targets["lon"].to_numpy(), POINT_RADIUS_M
        )
    )
    counts = sums.counts()
    if not counts["evidence"].any():
        raise InputError(
            "None of these points is near the atlas. Are they of the same city, and are lat and lon swapped?"
        )
    names = targets["id"].where(targets["id"] != "", [f"row-{number + 1}" for number in range(len(targets))])
    table = pd.DataFrame(
        {
            "id": names,
            "lat": targets["lat"],
            "lon": targets["lon"],
            "thin": counts["thin"],
            "area_km2": 1.0,
            "value": targets["value"],
        }
    )
    # A few nearest neighbours each are enough to keep a margin round a fold, however dense the points.
    km, near = KDTree(sums.centres).query(sums.centres, range(1, 31), distance_upper_bound=POINT_RADIUS_M / 1000)
    one, other = np.nonzero(np.isfinite(km))[0], near[np.isfinite(km)]
    touching = sparse.csr_array((np.ones(len(one)), (one, other)), shape=(len(table), len(table)))
    return _with_counts(
        view, sums, table, targets[covariates], encoder.encode(sums, view.scores).features, touching + touching.T
    )


def _with_counts(
    view: View,
    sums: aggregation.Aggregation,
    table: pd.DataFrame,
    covariates: pd.DataFrame,
    features: np.ndarray,
    touching: sparse.csr_array,
) -> Subjects:
    corpus, members = view.corpus, sums.areas.members
    labels = corpus.place_categories[1][:, :_COMMONEST_CATEGORIES]
    if labels.nnz:
        by_category = sparse.vstack([labels, sparse.csr_array((len(corpus.cells), labels.shape[1]))], format="csr")
    else:
        by_category = view.scores.documents(corpus) @ view.scores.to_category
    total = members @ (~sums.is_cell if len(corpus.places) else sums.weights).astype(np.float32)
    points = in_km(sums.areas.table["lat"], sums.areas.table["lon"])
    return Subjects(
        table,
        covariates.to_numpy(np.float64),
        points,
        features,
        aggregation.dense(members @ by_category),
        total,
        touching,
    )
