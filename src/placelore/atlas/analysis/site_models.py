"""Where to open a place of some category."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial import KDTree

from placelore import runtime
from placelore.atlas.analysis.targets import locate
from placelore.atlas.categories import lexicon
from placelore.atlas.corpus.corpus import GRID_LAYER
from placelore.atlas.regions.names import names_near
from placelore.atlas.regions.surroundings import Surroundings
from placelore.atlas.view import View
from placelore.errors import InputError, did_you_mean
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source
from placelore.inputs.tables.points import read_points
from placelore.inputs.tables.targets import read_targets
from placelore.metrics import regression
from placelore.settings import checked
from placelore.spatial import grid
from placelore.spatial.sphere import in_km
from placelore.text.tokens import singular, tokens

FEWEST = 20  # Places with a measure that a back-test needs.
_SCALES = (0.125, 0.25, 0.5, 1.5)  # Gaussian widths, as shares of the radius.
_RESOLUTION = 9
COUNT, LIKENESS, LEARNT = (
    "count of places nearby",
    "likeness to where such places are",
    "likeness to where they do well",
)


@dataclass(frozen=True)
class Brief:
    category: str
    candidates: Source | None = None
    own: Source | None = None
    success: Source | None = None
    column: str | None = None
    radius_m: float = 400


def of_category(view: View, category: str) -> np.ndarray:
    """Which places are of the category: those whose label has its words, else those of the kind it names."""
    labels, matrix = view.corpus.place_categories
    wanted = tuple(map(singular, tokens(category)))
    matching = np.array(
        [bool(wanted) and set(wanted) <= set(map(singular, tokens(label))) for label in labels], np.float32
    )
    chosen = matrix @ matching > 0
    if not chosen.any():
        built_in = lexicon.built_in()
        names = [built_in.kinds[kind] for kind, strength in built_in.phrases.get(wanted, []) if strength >= 1]
        chosen = view.scores.places @ view.scores.kinds["kind"].isin(names).to_numpy(np.float32) > 0.5
    if not chosen.any():
        raise InputError(f"No place of this atlas has the category {category!r}.{did_you_mean(category, labels)}")
    return chosen


class _Ground:
    """The surroundings of points, without the category's own places and the texts at their doors, which a new site
    lacks.
    """

    def __init__(self, view: View, rivals: np.ndarray, km: float) -> None:
        corpus, self.km, self.sums = view.corpus, km, view.aggregation()
        self.rivals = np.concatenate([rivals, np.zeros(len(corpus.cells), bool)])
        others = ~self.rivals
        others[len(rivals) + view.scores.venues[np.flatnonzero(rivals)].indices] = False
        texts = np.concatenate([np.zeros(len(rivals)), corpus.cell_texts])
        categories = (view.scores.documents(corpus) @ view.scores.to_category).toarray() * self.sums.weights[:, None]
        self.amounts = (
            np.column_stack([~self.sums.is_cell, np.log1p(texts), np.sqrt(texts), categories]) * others[:, None]
        )
        self.places = KDTree(self.sums.corpus.points[others & ~self.sums.is_cell])

    def features(self, points: np.ndarray) -> np.ndarray:
        return np.hstack(
            [
                np.log1p(Surroundings(points, self.sums.corpus.points, self.km * share) @ self.amounts)
                for share in _SCALES
            ]
        )

    def count(self, points: np.ndarray) -> np.ndarray:
        return self.places.query_ball_point(points, self.km, return_length=True)


def rank_sites(view: View, brief: Brief, k: int, options: ReadOptions) -> pd.DataFrame:
    """Rank the sites by whichever model does best on places held out of its training, in spatial folds."""
    rivals = of_category(view, brief.category)
    ground = _Ground(view, rivals, checked("radius_m", brief.radius_m, 50, 20_000) / 1000)
    table = _cells(view) if brief.candidates is None else _candidates(view, brief.candidates, options, ground)
    points, sums = in_km(table["lat"], table["lon"]), ground.sums
    examples, what = _examples(view, brief, rivals, options)
    known, y = in_km(examples["lat"], examples["lon"]), stats.rankdata(examples["value"]) / max(len(examples), 1)
    x = ground.features(np.vstack([known, points]))

    sample = np.flatnonzero(~sums.is_cell)[:: max(1, len(rivals) // 20_000)]
    density = np.log1p(
        Surroundings(sums.corpus.points[sample], sums.corpus.points, ground.km / 2) @ ground.rivals.astype(np.float32)
    )
    groups = regression.spatial_groups(sums.corpus.points[sample], min(10, len(sample)))
    models = {
        COUNT: ground.count(np.vstack([known, points])),
        LIKENESS: regression.tuned_ridge(ground.features(sums.corpus.points[sample]), density, groups, x),
    }
    tested: dict[str, float] = {}
    if len(y) >= FEWEST and np.ptp(y) > 0:
        groups = regression.spatial_groups(known, 10)
        held_out = regression.out_of_fold(
            lambda train, test: regression.tuned_ridge(x[train], y[train], groups[train], x[test]),
            regression.folds_of(groups),
        )
        models[LEARNT] = np.concatenate([held_out, regression.tuned_ridge(x[: len(y)], y, groups, x[len(y) :])])
        tested = {name: _correlation(values[: len(y)], y) for name, values in models.items()}
        best = max(tested, key=tested.__getitem__)
        figures = "; ".join(f"{name} {value:.2f}" for name, value in tested.items())
        note = f"Ranked by the {best}. Rank correlation with {what}, for {len(y):,} places in spatial folds: {figures}."
    else:
        best = LIKENESS
        note = f"Ranked by the {best}, with no back-test: that needs --success and --column for {FEWEST} such places."

    scores = models[best][len(y) :]
    order = np.argsort(-scores, kind="stable")[: checked("k", k, 1, 10**15, whole=True)]
    table, points = table.iloc[order].reset_index(drop=True), points[order]
    table.insert(0, "rank", np.arange(1, len(order) + 1))
    table.insert(2, "score", (stats.rankdata(scores, "max") / len(scores))[order].round(4))
    table["name"] = table["name"].where(table["name"] != "", names_near(view.corpus, view.scores, points, ~rivals))
    competitors = KDTree(sums.corpus.points[ground.rivals])
    table["competitors"] = competitors.query_ball_point(points, ground.km, return_length=True)
    table["competitor_km"] = competitors.query(points)[0].round(3)
    if brief.own is not None:
        shops = read_points(brief.own, options)[1].dropna(subset="lat")
        table["own_km"] = KDTree(in_km(shops["lat"], shops["lon"])).query(points)[0].round(3)
    if options.reports:
        runtime.say(describe(options.summary()))
    table.attrs |= {"notes": [note], "back_test": tested}
    return table


def _correlation(scores: np.ndarray, y: np.ndarray) -> float:
    return float(stats.spearmanr(scores, y).statistic) if np.ptp(scores) > 0 else 0.0


def _cells(view: View) -> pd.DataFrame:
    """The cells of the atlas's grid, or else those inside its regions, that hold a place or a text."""
    own = (view.regions["layer"] == GRID_LAYER).to_numpy()
    if own.any():
        return view.regions.loc[own & view.filled, ["id", "name", "lat", "lon"]]
    held = view.corpus.members.sum(axis=0) > 0
    held[len(view.corpus.places) :] &= (view.corpus.cells["radius_km"] < 0.3).to_numpy() & (view.corpus.cell_texts > 0)
    lat, lon = view.corpus.positions
    cells = np.unique(grid.cells_of(lat[held], lon[held], _RESOLUTION))
    lat, lon = grid.cell_centres(cells)
    return pd.DataFrame(
        {
            "id": [f"{GRID_LAYER}/{cell:x}" for cell in cells.tolist()],
            "name": "",
            "lat": lat.round(6),
            "lon": lon.round(6),
        }
    )


def _candidates(view: View, source: Source, options: ReadOptions, ground: _Ground) -> pd.DataFrame:
    table = read_points(source, options)[1]
    table["id"] = table["id"].where(table["id"] != "", [f"row-{number + 1}" for number in range(len(table))])
    options.leave_out("points", "no position", int(table["lat"].isna().sum()))
    table = table.dropna(subset="lat")
    near = KDTree(ground.sums.corpus.points).query(in_km(table["lat"], table["lon"]))[0] <= ground.km
    if not near.any():
        raise InputError(
            "No candidate has a place or a text near it. Are they of the same city, and are lat and lon swapped?"
        )
    options.leave_out("points", "no place or text nearby, so nothing to rank it by", int((~near).sum()))
    return table.loc[near, ["id", "name", "lat", "lon"]]


def _examples(view: View, brief: Brief, rivals: np.ndarray, options: ReadOptions) -> tuple[pd.DataFrame, str]:
    """Places of the category with how well they do: by the user's measure, else by the texts written at their doors."""
    corpus, source = view.corpus, brief.own if brief.success is None else brief.success
    if (brief.column is None and brief.success is not None) or (brief.column is not None and source is None):
        raise InputError("A measure of success needs both a table (--success or --own) and its --column.")
    if brief.column is None or source is None:
        texts = view.scores.venues @ corpus.cell_texts
        return corpus.places.assign(value=texts)[rivals], "the number of texts at the door"
    table = locate(view, read_targets(source, options, brief.column))
    other = (
        table["id"].isin(corpus.places["place_id"][~rivals]) & table["id"].isin(corpus.places["place_id"][rivals]).any()
    )
    usable = table["lat"].notna() & table["value"].notna()
    options.leave_out("targets", "a place of another category", int(other.sum()))
    options.leave_out("targets", "no value, or no position and not a place of the atlas", int((~usable & ~other).sum()))
    return table[usable & ~other], brief.column
