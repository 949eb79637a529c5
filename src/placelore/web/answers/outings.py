"""The looks of a guide's answers: recommendations, a tour, and the places that one has been to."""

import numpy as np
import pandas as pd
import shapely

from placelore.context import Spot
from placelore.inputs.tables.shown import Shown
from placelore.web.answers.look import Figures, Look, Marks, Measure, dotted, worded

_HOUR = r"(\d\d:\d\d)"


def recommended(table: Shown) -> Look:
    return Look(
        "recommended",
        "Where to go",
        remarks=[kinds(table), table.texts("reason").tolist()],
        key="Recommended, by rank",
        numbers=numerals(table, "rank"),
        names=place_names(table),
        notices=[] if len(table) else ["No place passes these filters."],
        personal=True,
    )


def visited(table: Shown) -> Look:
    visits = table.numbers("count")
    return Look(
        "visited",
        "Visited",
        [Measure("count", "Visits", visits)],
        [kinds(table)],
        about="Beside each: the number of visits.",
        key="Visited: larger is more often",
        sizes=visits,
        names=place_names(table),
        personal=True,
    )


def tour(table: Shown) -> Look:
    """Number the stops along their route."""
    return Look(
        "tour",
        "The tour",
        remarks=[kinds(table), _timing(table), table.texts("reason").tolist()],
        key="A stop, in order",
        numbers=numerals(table, "stop"),
        names=place_names(table),
        marks=[Marks("end", "", _ends(table))],
        figures=[_route(table)],
        personal=True,
    )


def _timing(table: Shown) -> list[str]:
    """Word each stop's walk and stay, as in "6 min walk · 10:20–11:05"."""
    walk = table.numbers("walk_min")
    stay = table.numbers("stay_min")
    arrivals = table.texts("arrival").str.extract(_HOUR)[0].fillna("")
    departures = table.texts("departure").str.extract(_HOUR)[0].fillna("")
    hours = arrivals.where(arrivals == departures, arrivals + "–" + departures)
    stays = worded("stay {} min", np.where(stay > 0, stay, np.nan))
    walks = worded("{} min walk", np.where(walk > 0, walk, np.nan))
    return dotted(walks, hours.where(hours != "", stays))


def _ends(table: Shown) -> list[Spot]:
    """Return the ends that are positions, and so have no number."""
    ends = table.context.places.get("ends", [])
    if len(ends) == 2 and (ends[0].lat, ends[0].lon) == (ends[1].lat, ends[1].lon):
        return [ends[0]._replace(name="Start and end")]
    return ends


def _route(table: Shown) -> Figures:
    """Return the walk to each stop, or else a straight line through the stops."""
    walks = table.context.shapes.get("walk", {})
    stops = numerals(table, "stop")
    texts = [walks.get(stop, path) for stop, path in zip(stops, table.texts("path"), strict=True)]
    if len(table) == table.context.rows:
        texts += [walk for stop, walk in walks.items() if stop not in stops]  # That to the end.
    lines = shapely.from_wkt(np.array(texts, object), on_invalid="ignore")
    if not shapely.is_missing(lines).all():
        follows_streets = (shapely.get_num_coordinates(lines) > 2).any()
        label = "The walk" if follows_streets else "The way, in straight lines"
        return Figures("route", label, lines)

    corners = table.rows[["lon", "lat"]].dropna().to_numpy()
    lines = np.full(len(table) + 1, None, object)
    if len(corners) > 1:
        lines[-1] = shapely.LineString(corners)
    return Figures("link", "Their order, in straight lines", lines)


def numerals(table: Shown, column: str) -> list[str]:
    """Return the numbers that go on pins."""
    return [f"{number:.0f}" if np.isfinite(number) else "" for number in table.numbers(column)]


def place_names(table: Shown) -> list[str]:
    """Call a place by its name, or else by its category, or else by its id."""
    names = table.texts("name")
    for fallback in (_categories(table), table.rows["id"]):
        names = names.where(names != "", fallback)
    return names.tolist()


def kinds(table: Shown) -> list[str]:
    """Return the category of each place that has a name as well."""
    return _categories(table).where(table.texts("name") != "", "").tolist()


def _categories(table: Shown) -> pd.Series:
    return table.texts("category").str.replace("|", ", ", regex=False)
