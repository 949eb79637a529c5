"""What the typology knows of some regions, in the units that a planner uses."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore import taxonomy
from placelore.atlas.corpus import carrying
from placelore.atlas.corpus.attribute_kinds import kinds_of, latest_population
from placelore.atlas.regions import character
from placelore.atlas.regions.measures import TRIP_VOLUMES, Measures, form_of
from placelore.atlas.view import View, per_view
from placelore.inputs.parsing.quantities import COUNT
from placelore.linalg import scaled
from placelore.streets import fabric

# The *uses* by which an area is described. Each takes in some of the lexicon's kinds or categories,
# and a kind that is named here does not go with its category.
_USES = {
    "shops": (
        "shop",
        "groceries",
        "fashion",
        "books and media",
        "home goods",
        "pharmacy",
        "bakery",
    ),
    "services": ("personal care", "bank", "everyday services"),
    "restaurants": ("Food",),
    "nightlife": ("Nightlife",),
    "hotels": ("hotel",),
    "offices": ("office", "government"),
    "workshops": ("industry", "motoring"),
    "health care": ("health care",),
    "colleges": ("university",),
    "schools": ("school",),
    "museums and sights": ("museum", "zoo"),
    "entertainment": ("Arts & Entertainment",),
    "community venues": ("worship", "civic"),
    "sport": ("gym", "sports ground", "stadium"),
    "parks": ("Outdoors & Recreation",),
    "homes": ("Residence",),
    "transport": ("Travel & Transport",),
}
COMMERCE = ("shops", "services", "restaurants", "nightlife", "hotels", "offices")

_LEAST_PLACES_SHARE = 0.2  # Of the evidence. With less, uses are read from the texts.
_LEAST_BUILT_SHARE = 0.25  # A density on built-up ground is of at least this share of the land.
_LEAST_KM2 = 1e-6
_M2_A_KM2 = 1e6
_PERCENT = 100


class Measure(NamedTuple):
    """A ratio, such as shops to a square kilometre. Its two sides add up over regions.

    Attributes:
        name: What is measured.
        unit: What follows the number.
        amounts: Each region's numerator, or NaN if it is unknown.
        bases: Each region's denominator.
    """

    name: str
    unit: str
    amounts: np.ndarray
    bases: np.ndarray

    @property
    def values(self) -> np.ndarray:
        """Each region's own ratio, or NaN."""
        return ratio(self.amounts, self.bases)

    def pooled(self, groups: np.ndarray) -> np.ndarray:
        """Return the ratio of each numbered group of regions as a whole."""
        is_known = ~np.isnan(self.values)
        amounts = np.bincount(groups, np.where(is_known, self.amounts, 0))
        bases = np.bincount(groups, np.where(is_known, self.bases, 0))
        return ratio(amounts, bases)


def ratio(amounts: np.ndarray, bases: np.ndarray) -> np.ndarray:
    """Divide, with NaN where there is nothing to divide by."""
    return amounts / np.where(bases > 0, bases, np.nan)


@dataclass(frozen=True)
class Survey:
    """Some regions. Every table has a row for each, and no columns if its input is absent.

    Attributes:
        cities: The number of each region's city, from 0.
        area_km2: Its size.
        form: The columns of ``built_form``, which are NaN off the street map.
        uses: How many places of each use it has, or as much evidence in its texts.
        of_texts: Whether the uses are read from texts.
        texts: How many texts it has.
        historic: How many historic sites it has, apart from monuments.
        worship: How many places of worship it has.
        attributes: Its attributes, and its trips out and in.
        counts: The names of the attributes that are amounts.
    """

    cities: np.ndarray
    area_km2: np.ndarray
    form: pd.DataFrame
    uses: pd.DataFrame
    of_texts: bool
    texts: np.ndarray
    historic: np.ndarray
    worship: np.ndarray
    attributes: pd.DataFrame
    counts: list[str]

    @classmethod
    def of(cls, view: View, rows: np.ndarray) -> "Survey":
        """Survey the regions in these rows."""
        regions = view.regions.iloc[rows]
        uses, of_texts = _uses(view, rows)
        attributes, counts = _attributes(view)
        return cls(
            cities=pd.factorize(regions["city"])[0],
            area_km2=regions["area_km2"].to_numpy(),
            form=_form(view).iloc[rows].reset_index(drop=True),
            uses=uses,
            of_texts=of_texts,
            texts=regions["texts"].to_numpy(float),
            historic=_count_of(view, rows, "Historic Site") - _count_of(view, rows, "Monument"),
            worship=_count_of(view, rows, "Place of Worship"),
            attributes=attributes.iloc[rows].reset_index(drop=True),
            counts=counts,
        )

    def ground(self, *fabrics: str) -> np.ndarray:
        """Return the share of each region's land that is of some classes, or NaN if unknown."""
        if self.form.empty:
            return np.full(len(self.cities), np.nan)
        shares = self.form[list(fabrics)].to_numpy().sum(axis=1)
        return ratio(shares, 1 - self.form["water"].to_numpy())

    @cached_property
    def land_km2(self) -> np.ndarray:
        """Each region's size without its water."""
        if self.form.empty:
            return self.area_km2
        land_share = 1 - self.form["water"].fillna(0).to_numpy()
        return np.maximum(self.area_km2 * land_share, _LEAST_KM2)

    @cached_property
    def built_km2(self) -> np.ndarray:
        """The size of each region's built-up ground or, if that is unknown, of its land."""
        share = np.nan_to_num(self.ground(*fabric.BUILT_UP), nan=1)
        return np.maximum(self.land_km2 * share, _LEAST_BUILT_SHARE * self.area_km2)

    @cached_property
    def population(self) -> str | None:
        """The name of the attribute that counts the residents, in the latest year."""
        return latest_population(self.counts)

    @cached_property
    def residents(self) -> np.ndarray:
        """How many people live in each region, or NaN."""
        if self.population is None:
            return np.full(len(self.cities), np.nan)
        return self.attributes[self.population].to_numpy(float)

    @cached_property
    def places(self) -> np.ndarray:
        """How many places of any use each region has."""
        return self.uses.to_numpy().sum(axis=1)

    def count(self, *uses: str) -> np.ndarray:
        """Return how many places of some uses each region has."""
        return self.uses.filter(uses).to_numpy().sum(axis=1)

    def against_city(self, amounts: np.ndarray, bases: np.ndarray) -> np.ndarray:
        """Return each region's ratio of amount to base, over the ratio of its whole city."""
        measure = Measure("", "", amounts, bases)
        return ratio(measure.values, measure.pooled(self.cities)[self.cities])

    @cached_property
    def attribute_measures(self) -> list[Measure]:
        """The attributes. A count is taken to a square kilometre, so that size does not decide."""
        measures = []
        for name, column in self.attributes.items():
            values = column.to_numpy(float)
            if name in self.counts:
                measures.append(Measure(str(name), "per km²", values, self.land_km2))
            else:
                measures.append(Measure(str(name), "", values, np.ones(len(values))))
        return measures

    @cached_property
    def measures(self) -> list[Measure]:
        """All that a type of area can be said to differ in."""
        return [*self._form_measures(), *self._use_measures(), *self.attribute_measures]

    def _use_measures(self) -> list[Measure]:
        measures = []
        if self.of_texts:
            measures.append(Measure("texts", "per km²", self.texts, self.land_km2))
        elif not self.uses.empty:
            measures.append(Measure("places", "per km²", self.places, self.land_km2))
        for use, column in self.uses.items():
            amounts = column.to_numpy()
            if self.of_texts:
                measures.append(Measure(str(use), "% of texts", _PERCENT * amounts, self.places))
            else:
                measures.append(Measure(str(use), "per km²", amounts, self.land_km2))
        return measures

    def _form_measures(self) -> list[Measure]:
        if self.form.empty:
            return []
        totals = {name: column.to_numpy() * self.area_km2 for name, column in self.form.items()}
        land = self.area_km2 - totals["water"]
        built = land * self.ground(*fabric.BUILT_UP)
        footprint = totals["footprint"]
        measures = [
            Measure(name, "% of the land", _PERCENT * totals[name], land)
            for name in fabric.FABRICS
            if name != "water"
        ]

        # A few buildings, or the few whose height is mapped, do not speak for a whole region.
        plots = np.where(totals["plots"] >= built / 2, totals["plots"], 0)
        buildings = np.where(plots > 0, totals["buildings per km2"], 0)
        measured = totals["measured footprint"]
        is_measured = (plots > 0) & (measured >= fabric.ENOUGH_MEASURED * footprint)
        return [
            *measures,
            Measure("building cover", "% of built-up land", _PERCENT * footprint, plots),
            Measure("mean footprint", "m²", _M2_A_KM2 * footprint, buildings),
            Measure("height", "storeys", totals["measured floor area"], measured * is_measured),
            Measure("junctions", "per km²", totals["junctions per km2"], land),
        ]


@per_view
def _form(view: View) -> pd.DataFrame:
    return form_of(view.aggregation())


def has_ground(view: View) -> np.ndarray:
    """Mark the regions of which the street map tells, whether or not they hold a place.

    Blank ground may lie beyond the extract's border, and so it tells nothing.
    """
    form = _form(view)
    mapped = form.filter(fabric.FABRICS).drop(columns=["water", "open country"], errors="ignore")
    return mapped.sum(axis="columns").to_numpy(float) >= _LEAST_BUILT_SHARE


def _count_of(view: View, rows: np.ndarray, kind: str) -> np.ndarray:
    """Count the regions' places of a kind of the taxonomy, with all its varieties."""
    corpus = view.corpus
    labels, place_labels = corpus.place_categories
    lineages = [taxonomy.lineage(corpus.classification[label].kind) for label in labels]
    is_meant = np.array([kind in lineage for lineage in lineages], float)
    return corpus.region_places[rows] @ (place_labels @ is_meant > 0).astype(float)


def _uses(view: View, rows: np.ndarray) -> tuple[pd.DataFrame, bool]:
    """Count the regions' uses, and say whether texts were counted in the stead of places."""
    corpus = view.corpus
    sums = view.aggregation()
    if not len(sums.weights):
        return pd.DataFrame(index=range(len(rows))), False
    members = corpus.members[rows]
    place_weight, text_weight = (members @ sums.weights_by_source()).sum(axis=0)
    has_few_places = place_weight < _LEAST_PLACES_SHARE * (place_weight + text_weight)
    # Places have no hours, so only the texts can tell what a period is like.
    of_texts = bool(has_few_places or (view.period is not None and text_weight))

    scores = view.scores
    kinds = character.telling_kinds(corpus, scores.lexicon, scores.documents(corpus))
    weights = np.where(sums.is_cell == of_texts, sums.weights, 0)
    if of_texts:
        weights = weights / sums.settings.cell_weight  # A spot with one text counts as a place.
    by_kind = pd.DataFrame((members @ scaled(kinds, weights)).toarray().astype(float))
    names = scores.kinds["kind"]
    if not scores.of_labels:
        use_of = {part: use for use, parts in _USES.items() for part in parts}
        names = names.map(use_of).fillna(scores.kinds["category"].map(use_of))
    uses = by_kind.T.groupby(names.to_numpy(), sort=False).sum().T
    if corpus.streets is not None:
        # The ground tells of parks and homes better than their number does.
        uses = uses.drop(columns=["parks", "homes"], errors="ignore")
    return uses, of_texts


@per_view
def _attributes(view: View) -> tuple[pd.DataFrame, list[str]]:
    """Return all the regions' attributes and volumes of trips, and the names of the counts."""
    attributes = carrying.attributes_of(view.corpus)
    zones = view.corpus.zones
    if zones is None:
        return attributes, []
    counts = [name for name, kind in kinds_of(zones).items() if kind == COUNT]
    if zones.trips is None:
        return attributes, counts
    trips = Measures.of(view.aggregation()).trips[TRIP_VOLUMES]
    trips = trips.drop(columns=attributes.columns, errors="ignore").set_axis(attributes.index)
    return attributes.join(trips), [*counts, *trips.columns]
