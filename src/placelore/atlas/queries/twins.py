"""Twin areas: how alike two regions are, and in which city to look."""

import numpy as np

from placelore.atlas.queries import lookups, phrases
from placelore.atlas.queries.ranking import columns
from placelore.atlas.view import View, per_view
from placelore.errors import UnknownIdError
from placelore.linalg import unit

_OF_ONE_CITY = 0.8  # A word names a city if this share of the documents that say it lie there.


@per_view
def _character(view: View) -> np.ndarray:
    return unit(view.character)


def likeness(view: View, row: int) -> np.ndarray:
    """Each region's likeness to this one. Of regions that hold the same, the one nearest in size comes first."""
    scores, areas = _character(view) @ _character(view)[row], columns(view, "region")["area_km2"]
    return scores.astype(float).round(6) - 1e-7 * np.abs(areas - areas[row]) / (areas + areas[row])


def city_number(view: View, name: object, notes: list[str]) -> int:
    """A city by its number, or by a name that only its layers or regions have, or that mostly its texts use."""
    regions, text = view.regions, str(name).strip()
    cities = regions["city"].to_numpy()
    if text.isdecimal() and int(text[:9]) in cities:
        return int(text)
    wanted = text.lower().replace("_", " ").replace("-", " ")
    labels = [regions[column].str.lower().str.replace("[_-]", " ", regex=True) for column in ("layer", "name", "id")]
    evidence = [labels[0] == wanted, *(one.str.contains(wanted, regex=False) for one in labels)]
    for amounts in [] if text.isdecimal() or not text else [*evidence, _mentions(view, text)]:
        by_city = np.bincount(cities, np.asarray(amounts, float))
        if by_city.max() > _OF_ONE_CITY * by_city.sum():
            notes.append(f"{text!r} is taken as city {_described(view, by_city.argmax())}.")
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
