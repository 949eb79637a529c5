"""What the default method's ranker is told about a person and a place.

A signal is named ``source.measure``. A saved ranker refers to signals by name, so a name keeps its meaning for good.
"""

from typing import Any

import numpy as np

from placelore.guide.evidence import Evidence, Finder
from placelore.guide.log import Log, Person
from placelore.spatial.sphere import EARTH_RADIUS_KM

_LINKS_BACK = 32
_FAR_KM2 = 1e8

Columns = dict[str, Any]  # For each name, a value for each place, or one for them all.


class Signals:
    """Reads the table ``place_signals`` and, if there is one, ``atlas_place_vectors``."""

    def __init__(self, log: Log) -> None:
        self.log, self.finder = log, Finder(log)
        self.fixed_names: list[str] = log.parts["place_signals"].columns.tolist()
        self.fixed = np.ascontiguousarray(log.parts["place_signals"].to_numpy(np.float32))
        self.popularity = np.log1p(log.visitors)
        visits = np.bincount(log.categories.values, log.visitors[log.categories.owners()], len(log.category_names))
        self.category_shares = (visits + 1) / (len(log.visits.values) + 1)
        links, counts = self.finder.alike.positions(np.arange(log.n_places), _LINKS_BACK)
        filled = np.arange(_LINKS_BACK) < counts[:, None]
        self.strongest, self.shares = np.zeros(filled.shape, np.int32), np.zeros(filled.shape, np.float32)
        self.strongest[filled], self.shares[filled] = self.finder.alike.values[links], self.finder.alike_weights[links]
        self.shares /= self.shares.sum(axis=1, keepdims=True) + 1e-6
        nowhere = np.zeros(log.n_places, bool)
        nothing = self.finder.find(log.person(0), nowhere, self.finder.fallback(nowhere))
        self.names = [*self._columns(nothing, nothing.order), *self.fixed_names]

    def table(self, evidence: Evidence, slots: np.ndarray) -> np.ndarray:
        """A row of signals, in the order of ``names``, for each of these slots of the evidence's tally."""
        columns = self._columns(evidence, slots)
        table = np.empty((len(self.names), len(slots)), np.float32)
        for row, values in enumerate(columns.values()):
            table[row] = values
        table[len(columns) :] = self.fixed.take(evidence.tally.ids[slots], axis=0).T
        return table.T

    def _columns(self, evidence: Evidence, slots: np.ndarray) -> Columns:
        person, places = evidence.person, evidence.tally.ids[slots]
        columns: Columns = {
            "person.places": np.log1p(len(person.places)),
            "person.popularity": self.popularity[person.places].sum() / max(len(person.places), 1),
        }
        columns |= self._sums(evidence, slots) | self._links_back(evidence, places)
        if self.finder.social:
            columns["friends.count"] = np.log1p(len(person.friends))
        if self.finder.spatial:
            columns |= self._distances(evidence, places)
        if len(self.category_shares):
            columns |= self._categories(person, places)
        if "atlas_place_vectors" in self.log.parts:
            columns |= self._atlas(person, places)
        return columns

    def _sums(self, evidence: Evidence, slots: np.ndarray) -> Columns:
        """Each sum against the highest on the shortlist, and that highest, which says how much it can be trusted."""
        both = np.concatenate([slots, evidence.order[: evidence.listed]])
        sums = np.array([values.take(both) for values in evidence.sums.values()])
        tops = sums[:, len(slots) :].max(axis=1, initial=0) + 1e-6
        shares = np.log(sums[:, : len(slots)] / tops[:, None] + 0.01)
        columns = dict(zip(evidence.sums, shares, strict=True))
        return columns | dict(zip([f"{name}_top" for name in evidence.sums], np.log(tops + 1e-3), strict=True))

    def _links_back(self, evidence: Evidence, places: np.ndarray) -> Columns:
        """Of the places that are visited with this one: how many are the person's, and how well the rest suit them."""
        found, shares = evidence.tally.find(self.strongest.take(places, axis=0)), self.shares.take(places, axis=0)
        measures = {"alike.own": evidence.tally.sums("own"), "alike.suited": evidence.sums["rough.sum"]}
        return {name: np.log(np.vecdot(sums.take(found), shares) + 0.01) for name, sums in measures.items()}

    def _distances(self, evidence: Evidence, places: np.ndarray) -> Columns:
        """How much of the person's life goes on round the place, at several scales."""
        log, person = self.log, evidence.person
        own, points = log.points.take(person.places, axis=0), log.points.take(places, axis=0)
        squares = ((1 - own @ points.T) * (2 * EARTH_RADIUS_KM**2)).astype(np.float32)
        weights = {"near.within": np.ones(len(own)), "near.rare": self.finder.rarity[person.places] ** 2 * 10}
        if log.ages is not None:
            weights["times.within"] = evidence.recency
        if self.finder.repeats:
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
        own = np.bincount(self.log.categories.gather(person.places)[0], minlength=len(self.category_shares))
        codes, counts = self.log.categories.gather(places)
        owners, seen = np.arange(len(places)).repeat(counts), np.log1p(own[codes])
        lift = seen - np.log1p(len(person.places) * self.category_shares[codes])
        measures = {"category.seen": seen, "category.lift": lift}
        return {
            name: np.bincount(owners, values, len(places)) / np.maximum(counts, 1) for name, values in measures.items()
        }

    def _atlas(self, person: Person, places: np.ndarray) -> Columns:
        vectors = self.log.parts["atlas_place_vectors"]
        cosines = vectors[person.places] @ vectors[places].T
        return {"atlas.mean": cosines.sum(axis=0) / (len(cosines) + 1), "atlas.closest": cosines.max(axis=0, initial=0)}
