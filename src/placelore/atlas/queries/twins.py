"""Twin areas: how alike two regions are in the respects that the user names, and in which city to look."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from placelore.atlas.corpus import carrying
from placelore.atlas.corpus.attribute_kinds import kinds_of
from placelore.atlas.queries import lookups, phrases
from placelore.atlas.queries.ranking import columns
from placelore.atlas.view import View, per_view
from placelore.errors import InputError, UnknownIdError, did_you_mean
from placelore.inputs.parsing.quantities import COUNT
from placelore.linalg import unit
from placelore.query import listed

Weights = Mapping[str, float] | Sequence[str] | str

_OF_ONE_CITY = 0.8  # A word names a city if this share of the documents that say it lie there.


@per_view
def _character(view: View) -> np.ndarray:
    return unit(view.character)


@per_view
def aspects(view: View) -> dict[str, np.ndarray]:
    """What regions can be compared by: each view as rows of length one or zero, and each attribute as one column.

    An attribute is in units of the usual difference between two regions, and NaN where it is unknown. Counts differ
    by their ratio, so that the unit holds for regions of any size.
    """
    found, source = dict(view.embedding.regions.views), view.corpus.zones
    kinds = {} if source is None else kinds_of(source)
    for name, column in carrying.attributes_of(view.corpus).items():
        assert source is not None
        values, given = column.to_numpy(float), source.attributes[name].to_numpy(float)
        if kinds.get(str(name)) == COUNT:
            values, given = np.arcsinh(values), np.arcsinh(given)
        given = np.nanquantile(given, np.linspace(0.01, 0.99, 50))
        differences = np.abs(given - given[:, None])
        found.setdefault(str(name), values / (np.median(differences) or differences.mean() or 1))
    return found


def weights(view: View, by: Weights) -> dict[str, float]:
    """``["income=2", "character"]``, or a mapping, as the names of aspects with weights that sum to one."""
    known = aspects(view)
    lower = {name.lower(): name for name in known}
    if isinstance(by, Mapping):
        pairs = list(by.items())
    else:
        items = listed(
            [by] if isinstance(by, str) else by, lambda item: item.rsplit("=", 1)[0] in known
        )
        pairs = [_name_and_weight(item, known) for item in items]
    found: dict[str, float] = {}
    for given, text in pairs:
        if (name := given if given in known else lower.get(str(given).strip().lower())) is None:
            hint = did_you_mean(str(given), known) or f" It has {', '.join(list(known)[:30])}."
            more = (
                f" Give --{given} to `embed`."
                if given in ("trips", "attributes", "streets", "edges")
                else ""
            )
            raise UnknownIdError(f"This atlas has no {given!r} to compare regions by.{hint}{more}")
        try:
            weight = float(text)
        except (TypeError, ValueError):
            weight = math.nan
        if not 0 <= weight <= 1e9:
            raise InputError(
                f"The weight of {name} must be a number from 0 up, as in --by {name}=2; not {text!r}."
            )
        found[name] = found.get(name, 0) + weight
    if not (total := sum(found.values())):
        raise InputError("--by needs a weight above 0.")
    return {name: weight / total for name, weight in found.items() if weight}


def contributions(view: View, row: int, by: Weights) -> dict[str, np.ndarray]:
    """What each aspect adds to each region's likeness to this one: its weight times a likeness from −1 to 1.

    For a view that is the cosine. For an attribute it is (1 − d) / (1 + d) at a difference of d, or NaN if unknown.
    """
    parts = {}
    for name, weight in weights(view, by).items():
        values = aspects(view)[name]
        if np.isnan(values[row]).any() or (values.ndim == 2 and not values[row].any()):
            raise InputError(
                f"{columns(view, 'region')['id'][row]} has no {name}. Leave that out of --by."
            )
        near = (
            values @ values[row] if values.ndim == 2 else 2 / (1 + np.abs(values - values[row])) - 1
        )
        parts[name] = weight * near.astype(float)
    return parts


def likeness(view: View, row: int, parts: Mapping[str, np.ndarray]) -> np.ndarray:
    """The sum of the parts, or without any, the cosine of character. Of equals, the nearest in size comes first."""
    scores = (
        np.sum(list(parts.values()), axis=0) if parts else _character(view) @ _character(view)[row]
    )
    areas = columns(view, "region")["area_km2"]
    return scores.astype(float).round(6) - 1e-7 * np.abs(areas - areas[row]) / (areas + areas[row])


def city_number(view: View, name: object, notes: list[str]) -> int:
    """A city by its number, or by a name that only its layers or regions have, or that mostly its texts use."""
    regions, text = view.regions, str(name).strip()
    cities = regions["city"].to_numpy()
    if text.isdecimal() and int(text[:9]) in cities:
        return int(text)
    wanted = text.lower().replace("_", " ").replace("-", " ")
    labels = [
        regions[column].str.lower().str.replace("[_-]", " ", regex=True)
        for column in ("layer", "name", "id")
    ]
    evidence = [labels[0] == wanted, *(one.str.contains(wanted, regex=False) for one in labels)]
    for amounts in [] if text.isdecimal() or not text else [*evidence, _mentions(view, text)]:
        by_city = np.bincount(cities, np.asarray(amounts, float))
        if by_city.max() > _OF_ONE_CITY * by_city.sum():
            notes.append(f"{text!r} is taken as city {_described(view, int(by_city.argmax()))}.")
            return int(by_city.argmax())
    choices = "; ".join(_described(view, city) for city in np.unique(cities)[:20])
    raise UnknownIdError(f"{text!r} names no one city of this atlas. Give a number: {choices}.")


def _mentions(view: View, text: str) -> np.ndarray:
    """For each region, how many of its documents hold every word of the text."""
    known, holders = phrases.vocabulary(view), lookups.postings(view).documents
    rows = [known.rows.get(word, -1) for word in view.corpus.tokeniser.tokens(text)]
    if not rows or min(rows) < 0:
        return np.zeros(len(view.regions))
    return view.corpus.members @ ((holders[rows] > 0).sum(axis=0) == len(rows))


def _described(view: View, city: int) -> str:
    own = view.regions[view.regions["city"] == city]
    return f"{city} (at {own['lat'].median():.2f},{own['lon'].median():.2f}, in {', '.join(own['layer'].unique()[:3])})"


def _name_and_weight(item: str, known: Any) -> tuple[str, Any]:
    """``income=2`` as its two parts. A bare name has the weight 1."""
    if item in known or "=" not in item:
        return item, 1
    name, weight = item.rsplit("=", 1)
    return name, weight
