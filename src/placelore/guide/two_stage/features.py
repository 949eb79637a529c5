"""What the default method's ranker is told about a person and a place.

A feature is named ``source.measure``. A saved ranker refers to features by name, so a name keeps its meaning for good.
"""

from typing import Any

import numpy as np

from placelore.guide.data.interactions import Person
from placelore.guide.two_stage.candidates import Candidates, Generator
from placelore.spatial.sphere import EARTH_RADIUS_KM

_FAR_KM2 = 1e8

Columns = dict[str, Any]  # For each name, a value for each place, or one for them all.


class Features:
    def __init__(self, generator: Generator) -> None:
        data = self.data = generator.data
        self.generator = generator
        self.fixed_names: list[str] = generator.sources.place_features.columns.tolist()
        self.fixed = np.ascontiguousarray(generator.sources.place_features.to_numpy(np.float32))
        self.popularity = np.log1p(data.visitors)
        visits = np.bincount(
            data.places.categories.values,
            data.visitors[data.places.categories.owners()],
            len(data.places.category_names),
        )
        self.category_shares = (visits + 1) / (len(data.visits.values) + 1)
        links, counts = self.generator.alike.positions(np.arange(data.n_places), generator.settings.links_back)
        filled = np.arange(generator.settings.links_back) < counts[:, None]
        self.strongest, self.shares = np.zeros(filled.shape, np.int32), np.zeros(filled.shape, np.float32)
        self.strongest[filled], self.shares[filled] = (
            self.generator.alike.values[links],
            self.generator.alike_weights[links],
        )
        self.shares /= self.shares.sum(axis=1, keepdims=True) + 1e-6
        nowhere = np.zeros(data.n_places, bool)
        nothing = self.generator.find(data.person(0), nowhere, self.generator.fallback(nowhere))
        self.names = [*self._columns(nothing, nothing.order), *self.fixed_names]

    def table(self, candidates: Candidates, slots: np.ndarray) -> np.ndarray:
        """A row of features, in the order of ``names``, for each of these slots of the candidates' pool."""
        columns = self._columns(candidates, slots)
        table = np.empty((len(self.names), len(slots)), np.float32)
        for row, values in enumerate(columns.values()):
            table[row] = values
        table[len(columns) :] = self.fixed.take(candidates.pool.ids[slots], axis=0).T
        return table.T

    def _columns(self, candidates: Candidates, slots: np.ndarray) -> Columns:
        person, places = candidates.person, candidates.pool.ids[slots]
        columns: Columns = {
            "person.places": np.log1p(len(person.places)),
            "person.popularity": self.popularity[person.places].sum() / max(len(person.places), 1),
        }
        columns |= self._sums(candidates, slots) | self._links_back(candidates, places)
        if self.generator.social:
            columns["friends.count"] = np.log1p(len(person.friends))
        if self.generator.spatial:
            columns |= self._distances(candidates, places)
        if len(self.category_shares):
            columns |= self._categories(person, places)
        if self.data.places.vectors is not None:
            columns |= self._atlas(self.data.places.vectors, person, places)
        return columns

    def _sums(self, candidates: Candidates, slots: np.ndarray) -> Columns:
        """Each sum against the highest on the shortlist, and that highest, which says how much it can be trusted."""
        both = np.concatenate([slots, candidates.order[: candidates.listed]])
        sums = np.array([values.take(both) for values in candidates.sums.values()])
        tops = sums[:, len(slots) :].max(axis=1, initial=0) + 1e-6
        shares = np.log(sums[:, : len(slots)] / tops[:, None] + 0.01)
        columns = dict(zip(candidates.sums, shares, strict=True))
        return columns | dict(zip([f"{name}_top" for name in candidates.sums], np.log(tops + 1e-3), strict=True))

    def _links_back(self, candidates: Candidates, places: np.ndarray) -> Columns:
        """Of the places that are visited with this one: how many are the person's, and how well the rest suit them."""
        found, shares = candidates.pool.find(self.strongest.take(places, axis=0)), self.shares.take(places, axis=0)
        measures = {"alike.own": candidates.pool.sums("own"), "alike.suited": candidates.sums["rough.sum"]}
        return {name: np.log(np.vecdot(sums.take(found), shares) + 0.01) for name, sums in measures.items()}

    def _distances(self, candidates: Candidates, places: np.ndarray) -> Columns:
        """How much of the person's life goes on round the place, at several scales."""
        data, person = self.data, candidates.person
        own, points = data.places.points.take(person.places, axis=0), data.places.points.take(places, axis=0)
        squares = ((1 - own @ points.T) * (2 * EARTH_RADIUS_KM**2)).astype(np.float32)
        weights = {"near.within": np.ones(len(own)), "near.rare": self.generator.rarity[person.places] ** 2 * 10}
        if data.ages is not None:
            weights["times.within"] = candidates.recency
        if self.generator.repeats:
            weights["counts.within"] = np.log(np.maximum(person.counts, 1))
        stacked = np.array(list(weights.values()), np.float32)
        columns = {"near.nearest": np.log(squares.min(axis=0, initial=_FAR_KM2) + 1e-4)}
        for km, kinds in ((0.1, 1), (0.5, 4), (3, 4), (30, 1)):
            densities = np.log(stacked[:kinds] @ (km * km / (km * km + squares)) + 0.01)
            columns |= {f"{name}_{km}km": row for name, row in zip(weights, densities, strict=False)}
        centre = np.sqrt(np.maximum(person.counts, 1)) @ own
        centre /= max(np.sqrt(centre @ centre), 1e-12)
        away = np.log1p(np.sqrt(np.abs(2 - 2 * np.concatenate([points @ centre, own @ centre]))) * EARTH_RADIUS_KM)
        return columns | {
            "near.centre": away[: len(places)],
            "near.roaming": away[len(places) :].sum() / (len(own) + 1),
        }

    def _categories(self, person: Person, places: np.ndarray) -> Columns:
        own = np.bincount(self.data.places.categories.gather(person.places)[0], minlength=len(self.category_shares))
        codes, counts = self.data.places.categories.gather(places)
        owners, seen = np.arange(len(places)).repeat(counts), np.log1p(own[codes])
        lift = seen - np.log1p(len(person.places) * self.category_shares[codes])
        measures = {"category.seen": seen, "category.lift": lift}
        return {
            name: np.bincount(owners, values, len(places)) / np.maximum(counts, 1) for name, values in measures.items()
        }

    def _atlas(self, vectors: np.ndarray, person: Person, places: np.ndarray) -> Columns:
        cosines = vectors[person.places] @ vectors[places].T
        return {"atlas.mean": cosines.sum(axis=0) / (len(cosines) + 1), "atlas.closest": cosines.max(axis=0, initial=0)}
