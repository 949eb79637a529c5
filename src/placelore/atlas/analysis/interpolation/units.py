"""The spatial units that ``predict`` works on: regions or points, each with its features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.analysis.interpolation.scale import Scale
from placelore.atlas.analysis.targets import NO_ROW, locate, numbered, region_rows
from placelore.atlas.corpus import ids
from placelore.atlas.regions.aggregation import Aggregation, Areas, dense
from placelore.atlas.regions.measures import Measures
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.targets import OWN_COLUMNS, Targets
from placelore.linalg import scaled
from placelore.storage import replace

_POINT_RADIUS_M = 400
_COMMONEST_CATEGORIES = 200
_VIEW_COLUMNS = 192
# An attribute is set aside if the share of rows that lack it is greater by this among those to
# fill in than among the known ones.
_UNEVEN = 0.05


@dataclass(frozen=True)
class Units:
    """Each field has a row for each unit."""

    table: pd.DataFrame  # id, lat, lon, thin, area_km2, value; and name, for regions.
    shown: np.ndarray  # The rows that were asked for. The others are known ones of other layers.
    covariates: pd.DataFrame
    points: np.ndarray
    vectors: np.ndarray
    character: np.ndarray  # What likeness rests on.
    views: np.ndarray  # What the vectors are made from, condensed. A method may have none.
    attributes: np.ndarray
    category_counts: np.ndarray  # The logarithms of the places of each category, and of all.
    total_count: np.ndarray  # The logarithm and the root of the number of places.
    named: pd.DataFrame  # Features that a reader would know by name.
    notes: list[str]


def spatial_units(
    view: View, targets: Targets, column: str, layer: str | None, options: ReadOptions
) -> Units:
    """Targets are regions if their ids name regions, else places of the atlas or positions."""
    asked = ids.in_layer(view.regions, layer)
    rows = region_rows(view, targets, layer)
    is_region = rows != NO_ROW
    if is_region.any():
        options.leave_out("targets", "not a region of the atlas", int((~is_region).sum()))
        of_regions = targets.table.assign(id=rows)[is_region].drop(columns=["lat", "lon"])
        options.leave_out("targets", "repeats an earlier row", int(of_regions.duplicated().sum()))
        return _regions(view, of_regions.drop_duplicates().set_index("id"), column, asked)

    located = locate(view.corpus, targets.table)
    unplaced = located["lat"].isna()
    if unplaced.all():
        # This fails, with a hint, unless the first id is a region's name.
        first = targets.table["id"].iloc[0]
        meant = view.regions["id"][ids.find(view.corpus, first).row]
        raise InputError(
            f"The targets give a region's name, {first!r}. Give the ids, such as {meant}."
        )
    if layer is not None:
        raise InputError(
            f"These targets are points, so there are no regions of {layer} to give. "
            "Leave out --layer."
        )
    options.leave_out("targets", "no position, and not a place of the atlas", int(unplaced.sum()))
    return _points(view, located[~unplaced].reset_index(drop=True), column)


def _regions(view: View, targets: pd.DataFrame, column: str, asked: np.ndarray) -> Units:
    """``targets`` has the value and the covariates, by the row of the region."""
    repeated = targets.index[targets.index.duplicated()]
    if len(repeated):
        raise InputError(
            f"The targets have several different rows for {view.regions['id'][repeated[0]]}. "
            "Give one row for each region, with a column for each year or class."
        )
    targets = targets.reindex(range(len(view.regions)))
    table = view.regions[["id", "name", "thin", "area_km2", "lat", "lon"]]
    table = table.assign(value=targets["value"])
    return _described(view, None, table, targets.drop(columns="value"), column, asked)


def _points(view: View, targets: pd.DataFrame, column: str) -> Units:
    view.encoder("describe points")
    lat = targets["lat"].to_numpy()
    lon = targets["lon"].to_numpy()
    areas = Areas.round_points(view.corpus, lat, lon, _POINT_RADIUS_M)
    sums = view.aggregation(areas)
    counts = sums.counts(Measures.of(sums).known)
    if not counts["evidence"].any():
        raise InputError(
            "None of these points is near the atlas. "
            "Are they of the same city, and are lat and lon swapped?"
        )
    table = pd.DataFrame({"id": numbered(targets["id"]), "lat": lat, "lon": lon})
    table = table.assign(thin=counts["thin"], area_km2=1.0, value=targets["value"])
    covariates = targets.drop(columns=list(OWN_COLUMNS))
    return _described(view, areas, table, covariates, column, np.ones(len(table), bool))


def _described(
    view: View,
    areas: Areas | None,
    table: pd.DataFrame,
    covariates: pd.DataFrame,
    column: str,
    asked: np.ndarray,
) -> Units:
    """The rows that are known or asked for. ``areas`` is None for the atlas's own regions."""
    corpus = view.corpus
    encoder = view.embedding.encoder
    sums = view.aggregation(areas)
    known = table["value"].notna().to_numpy()
    attributes = pd.DataFrame(index=table.index)
    if encoder is not None:
        attributes = Measures.of(sums).attributes

    # The vectors are made from the attributes too, so they are made again without the unfair ones.
    unfair = _unfair(attributes, column, known, asked & ~known)
    notes = []
    if unfair and corpus.zones is not None:
        blanked = corpus.zones.attributes.assign(**dict.fromkeys(unfair, np.nan))
        zones = replace(corpus.zones, attributes=blanked)
        sums = Aggregation(corpus.changed(zones=zones), view.reference, areas)
        notes.append(
            "Not used, as the value itself or as missing where it is unknown: "
            f"the atlas's {', '.join(unfair)}."
        )
    regions = view.embedding.regions
    views = np.zeros((len(table), 0))
    if encoder is not None:
        encoded, views = encoder.encode_with_views(sums, view.scores)
        if unfair or areas is not None:
            regions = encoded

    rows = np.flatnonzero(asked | known)
    total = _total_counts(view, sums)[rows]
    by_category = _category_counts(view, sums)[rows]
    named = _named_features(view, sums).drop(columns=[*unfair, *covariates], errors="ignore")
    return Units(
        table=table.iloc[rows].reset_index(drop=True),
        shown=asked[rows],
        covariates=covariates.iloc[rows].reset_index(drop=True),
        points=sums.centres[rows],
        vectors=regions.features[rows],
        character=regions.character[rows],
        views=_condensed(views[rows]),
        attributes=_without_blanks(attributes.drop(columns=unfair).iloc[rows]),
        category_counts=np.log1p(np.column_stack([by_category, total])),
        total_count=np.column_stack([np.log1p(total), np.sqrt(total)]),
        named=named.iloc[rows].reset_index(drop=True),
        notes=notes,
    )


def _condensed(views: np.ndarray) -> np.ndarray:
    """Project the rows on about their leading principal axes (Halko et al. 2011)."""
    if views.shape[1] <= _VIEW_COLUMNS:
        return views
    centred = views - views.mean(axis=0)
    probes = np.random.default_rng(0).standard_normal((views.shape[1], _VIEW_COLUMNS), np.float32)
    axes, _ = np.linalg.qr(centred.T @ (centred @ probes))
    return centred @ axes


def _total_counts(view: View, sums: Aggregation) -> np.ndarray:
    """The places in each area. In an atlas without places, the texts count instead."""
    counted = ~sums.is_cell if len(view.corpus.places) else sums.weights
    return sums.areas.members @ counted.astype(np.float32)


def _category_counts(view: View, sums: Aggregation) -> np.ndarray:
    """Areas × the places' commonest labels, or else × the atlas's own categories."""
    corpus = view.corpus
    _, labels = corpus.place_categories
    labels = labels[:, :_COMMONEST_CATEGORIES]
    if labels.nnz:
        unlabelled_cells = sparse.csr_array((len(corpus.cells), labels.shape[1]))
        by_category = sparse.vstack([labels, unlabelled_cells], format="csr")
    else:
        by_category = view.scores.documents(corpus) @ view.scores.to_category
    return dense(sums.areas.members @ by_category)


def _named_features(view: View, sums: Aggregation) -> pd.DataFrame:
    """Each broad category's share of an area, and the features that the encoder has names for."""
    by_category = view.scores.documents(view.corpus) @ view.scores.to_category
    amounts = dense(sums.areas.members @ scaled(by_category, sums.weights))
    shares = amounts / (amounts.sum(axis=1, keepdims=True) + 1)
    named = pd.DataFrame(shares, columns=view.scores.categories).add_suffix(" share")
    if view.embedding.encoder is None:
        return named
    return pd.concat([named, view.embedding.encoder.named(sums, view.scores)], axis=1)


def _unfair(attributes: pd.DataFrame, column: str, known: np.ndarray, new: np.ndarray) -> list[str]:
    """The attributes that would help the tests, and not the rows to fill in."""
    uneven = attributes[new].isna().mean() - attributes[known].isna().mean() > _UNEVEN
    return [
        name for name in attributes.columns if uneven[name] or name.casefold() == column.casefold()
    ]


def _without_blanks(attributes: pd.DataFrame) -> np.ndarray:
    """The attributes with the median for a blank, each on the scale that suits it."""
    values = attributes.fillna(attributes.median()).fillna(0).to_numpy(np.float64, copy=True)
    for column in values.T:
        column[:] = Scale.suited_to(column).transform(column)
    return values
