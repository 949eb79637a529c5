"""Twin areas: how alike two regions are in the respects that the user names, and where to look.

An *aspect* is what ``--by`` can name. It is either a vector for each region, such as its character
or its trips, or a single attribute, such as income.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from placelore.atlas.corpus import carrying
from placelore.atlas.corpus.attribute_kinds import kinds_of
from placelore.atlas.queries import lookups, phrases
from placelore.atlas.queries.ranking import columns, rounded
from placelore.atlas.regions import character
from placelore.atlas.regions.measures import form_of
from placelore.atlas.view import View, per_view
from placelore.errors import InputError, UnknownIdError, did_you_mean
from placelore.inputs.parsing.quantities import COUNT
from placelore.linalg import unit
from placelore.query import listed

Weights: TypeAlias = Mapping[str, float] | Sequence[str] | str
"""Names with weights: ``{"income": 2}`` or ``["income=2"]``. A bare name weighs 1."""

_OPTIONAL_INPUTS = ("trips", "attributes", "streets", "edges")
_YIELDING_VIEWS = ("density", "form")  # An attribute of the same name is meant before these.
_HIGHEST_WEIGHT = 1e9
# These quantiles stand for all of an attribute's values, when pairs of them are compared.
_QUANTILES = np.linspace(0.01, 0.99, 50)
_SIZE_WEIGHT = 1e-7  # It is below the last decimal of a score, so it only breaks ties.

_OF_ONE_CITY = 0.8  # A name means a city if more than this share of its uses lie there.
_MOST_DIGITS = 9  # Of a city's number.

# How many choices a message lists.
_ASPECTS_LISTED = 30
_CITIES_LISTED = 20
_LAYERS_LISTED = 3


@per_view
def aspects(view: View) -> dict[str, np.ndarray]:
    """Return what regions can be compared by, under its name.

    A vector aspect is regions × dimensions, in rows of length one or zero. An attribute is one
    value for each region, in units of the usual difference between two, and NaN if it is unknown.
    """
    by_name = dict(view.embedding.regions.views)
    if view.corpus.streets is not None and "form" not in by_name:
        # The character of an earlier format, or of another method, has no such view.
        by_name["form"] = unit(character.of_form(form_of(view.aggregation())))
    zones = view.corpus.zones
    if zones is None:
        return by_name
    kinds = kinds_of(zones)
    for column_name, column in carrying.attributes_of(view.corpus).items():
        name = str(column_name)
        region_values = column.to_numpy(float)
        zone_values = zones.attributes[name].to_numpy(float)
        # Counts differ by their ratio, so that the unit holds for regions of any size.
        if kinds.get(name) == COUNT:
            region_values = np.arcsinh(region_values)
            zone_values = np.arcsinh(zone_values)
        if name not in by_name or name in _YIELDING_VIEWS:
            by_name[name] = region_values / _usual_difference(zone_values)
    return by_name


def _usual_difference(values: np.ndarray) -> float:
    """Return the median difference between two values; if that is zero, the mean, or else 1."""
    quantiles = np.nanquantile(values, _QUANTILES)
    differences = np.abs(quantiles - quantiles[:, None])
    return np.median(differences) or differences.mean() or 1


def contributions(view: View, row: int, by: Weights) -> dict[str, np.ndarray]:
    """Return what each aspect adds to each region's likeness to the one in ``row``.

    That is the aspect's share of the weights, times a likeness from −1 to 1. For vectors this is
    the cosine. For an attribute it is (1 − d) / (1 + d) at a difference of d, or NaN if unknown.
    """
    parts = {}
    for name, weight in weights(view, by).items():
        values = aspects(view)[name]
        query = values[row]
        is_vector = values.ndim == 2
        if np.isnan(query).any() or (is_vector and not query.any()):
            region_id = columns(view, "region")["id"][row]
            raise InputError(f"{region_id} has no {name}. Leave that out of --by.")
        if is_vector:
            likenesses = values @ query
        else:
            differences = np.abs(values - query)
            likenesses = 2 / (1 + differences) - 1
        parts[name] = weight * likenesses.astype(float)
    return parts


def as_vectors(
    view: View, rows: np.ndarray, by: Weights
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Lay some regions out so that the distance between two grows as their likeness falls.

    Returns:
        The rows of those that have every attribute, their vectors, and a note of any others.
    """
    parts = {}
    for name, weight in weights(view, by).items():
        values = aspects(view)[name][rows]
        if np.isnan(values).all():
            raise InputError(f"None of these regions has any {name}. Leave that out of --by.")
        if values.ndim == 1:
            # The usual difference is as far as between two unrelated vectors. Outliers count less.
            values = np.sqrt(2) * np.arcsinh(values - np.nanmedian(values))[:, None]
        parts[name] = np.sqrt(weight) * values
    vectors = np.hstack(list(parts.values()), dtype=np.float32)
    is_known = ~np.isnan(vectors).any(axis=1)
    lacking = " or ".join(name for name, part in parts.items() if np.isnan(part).any())
    if not is_known.any():
        raise InputError(f"Each of these regions lacks {lacking}. Leave one out of --by.")
    notes = [f"Regions with no {lacking} are left out ({np.count_nonzero(~is_known):,})."]
    return rows[is_known], vectors[is_known], notes if lacking else []


def likeness(view: View, row: int, parts: Mapping[str, np.ndarray]) -> np.ndarray:
    """Score each region's likeness to the one in ``row``. Of equals, the nearest in size is best.

    The score is the sum of the ``parts`` that :func:`contributions` gave or, without any, the
    cosine of character.
    """
    if parts:
        scores = np.sum(list(parts.values()), axis=0)
    else:
        vectors = _unit_character(view)
        scores = vectors @ vectors[row]
    areas = columns(view, "region")["area_km2"]
    difference_in_size = np.abs(areas - areas[row])
    penalty = _SIZE_WEIGHT * difference_in_size / (areas + areas[row])
    return rounded(scores) - penalty


@per_view
def _unit_character(view: View) -> np.ndarray:
    return unit(view.character)


def weights(view: View, by: Weights) -> dict[str, float]:
    """Read ``by`` as the names of aspects, with weights above zero that sum to one."""
    known = aspects(view)
    summed: dict[str, float] = {}
    for given_name, given_weight in _pairs(by, known):
        name = _aspect_named(given_name, known)
        summed[name] = summed.get(name, 0) + _checked_weight(name, given_weight)
    total = sum(summed.values())
    if not total:
        raise InputError("--by needs a weight above 0.")
    return {name: weight / total for name, weight in summed.items() if weight}


def _pairs(by: Weights, known: Collection[str]) -> list[tuple[str, float | str]]:
    """List the names and weights as they were given. A known name may hold ``,`` or ``=``."""
    if isinstance(by, Mapping):
        return list(by.items())

    def has_known_name(item: str) -> bool:
        name, *_ = item.rsplit("=", 1)
        return name in known

    items = [by] if isinstance(by, str) else by
    pairs: list[tuple[str, float | str]] = []
    for item in listed(items, has_known_name):
        if item in known or "=" not in item:
            pairs.append((item, 1))
        else:
            name, weight = item.rsplit("=", 1)
            pairs.append((name, weight))
    return pairs


def _aspect_named(given: str, known: Collection[str]) -> str:
    """Return the aspect of this name, in whichever case it is written."""
    if given in known:
        return given
    by_lower_case = {name.lower(): name for name in known}
    lower_case = str(given).strip().lower()
    if lower_case in by_lower_case:
        return by_lower_case[lower_case]

    choices = ", ".join(list(known)[:_ASPECTS_LISTED])
    hint = did_you_mean(str(given), known) or f" It has {choices}."
    if given in _OPTIONAL_INPUTS:
        hint += f" Give --{given} to `embed`."
    elif given == "form":
        hint += " Give an OpenStreetMap extract to `embed` or `update`, as --streets."
    raise UnknownIdError(f"This atlas has no {given!r} to compare regions by.{hint}")


def _checked_weight(name: str, given: float | str) -> float:
    try:
        weight = float(given)
    except (TypeError, ValueError):
        weight = math.nan
    if not 0 <= weight <= _HIGHEST_WEIGHT:
        raise InputError(
            f"The weight of {name} must be a number from 0 up, as in --by {name}=2; not {given!r}."
        )
    return weight


def find_city(view: View, name: object) -> tuple[int, list[str]]:
    """Return the number of the city that the user means, and notes on how the name was read.

    Args:
        view: The atlas.
        name: The city's number, or a name that mostly its layers, its regions or its texts use.
    """
    text = str(name).strip()
    cities = view.regions["city"].to_numpy()
    if text.isdecimal():
        if int(text[:_MOST_DIGITS]) in cities:
            return int(text), []
    elif text:
        for region_uses in _uses_of_name(view, text):
            city_uses = np.bincount(cities, np.asarray(region_uses, float))
            if city_uses.max() > _OF_ONE_CITY * city_uses.sum():
                city = int(city_uses.argmax())
                return city, [f"{text!r} is taken as city {_described(view, city)}."]

    listed_cities = np.unique(cities)[:_CITIES_LISTED]
    choices = "; ".join(_described(view, city) for city in listed_cities)
    raise UnknownIdError(f"{text!r} names no one city of this atlas. Give a number: {choices}.")


def _uses_of_name(view: View, text: str) -> list[pd.Series | np.ndarray]:
    """Count each region's uses of a name in several ways, of which the surest comes first."""
    wanted = text.lower().replace("_", " ").replace("-", " ")
    layers = _plainly_spelt(view.regions["layer"])
    names = _plainly_spelt(view.regions["name"])
    region_ids = _plainly_spelt(view.regions["id"])
    return [
        layers == wanted,
        layers.str.contains(wanted, regex=False),
        names.str.contains(wanted, regex=False),
        region_ids.str.contains(wanted, regex=False),
        _mentions(view, text),
    ]


def _plainly_spelt(labels: pd.Series) -> pd.Series:
    return labels.str.lower().str.replace("[_-]", " ", regex=True)


def _mentions(view: View, text: str) -> np.ndarray:
    """Count, for each region, the documents that hold every word of the text."""
    row_of_word = phrases.vocabulary(view).rows
    words = view.corpus.tokeniser.tokens(text)
    if not words or any(word not in row_of_word for word in words):
        return np.zeros(len(view.regions))
    rows = [row_of_word[word] for word in words]
    word_documents = lookups.postings(view).documents[rows]
    words_held = (word_documents > 0).sum(axis=0)
    return view.corpus.members @ (words_held == len(words))


def _described(view: View, city: int) -> str:
    """Write a city's number with its position and layers, by which the user can tell it."""
    regions = view.regions[view.regions["city"] == city]
    lat = regions["lat"].median()
    lon = regions["lon"].median()
    layers = ", ".join(regions["layer"].unique()[:_LAYERS_LISTED])
    return f"{city} (at {lat:.2f},{lon:.2f}, in {layers})"
