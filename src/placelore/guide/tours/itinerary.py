"""The query ``tour``: a plan as a table of its stops."""

from itertools import pairwise

import numpy as np
import pandas as pd

from placelore import context
from placelore.guide.data.places import SHOWN
from placelore.guide.model import GuideModel
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.named import Omissions
from placelore.guide.queries.people import Who
from placelore.guide.queries.reasons import reasons
from placelore.guide.tours.legs import minutes_for
from placelore.guide.tours.outing import Outing
from placelore.guide.tours.planning import Plan, plan
from placelore.guide.tours.search import END
from placelore.text import TEXT

_LONG_LEG_KM = 3
_SPARE_MINUTES = 90  # A tour that ends so long before its time is up says so.


def tour(
    model: GuideModel, who: Who, outing: Outing, filters: Filters, paths: bool = False
) -> pd.DataFrame:
    """List the stops of the best tour. ``Guide.tour`` describes the parameters."""
    return itinerary(model, plan(model, who, outing, filters), paths)


def itinerary(model: GuideModel, planned: Plan, paths: bool = False) -> pd.DataFrame:
    """Make the table of a plan. An end that is only a position has no row."""
    frame = planned.frame
    stops = planned.route.stops
    points = planned.points
    rows = np.array([frame.start.place, *planned.chosen.rows[stops], frame.end.place])
    km = np.append(0, planned.legs.km[points[:-1], points[1:]])
    activities = [planned.chosen.activities[stop].name for stop in stops]

    # These have a value for the start, each stop and the end.
    columns: dict[str, object] = {
        "activity": pd.array(["start", *activities, "end"], dtype=TEXT),
        "walk_km": km.round(2),
        "walk_min": minutes_for(km),
        "stay_min": np.pad(planned.stays[stops], 1),
    }
    times = pd.DataFrame(columns)
    finish = int(times["walk_min"].sum() + times["stay_min"].sum())
    if planned.start_time is not None:
        last_left = np.append(0, planned.route.begins + planned.stays[stops])[-1]
        finish = int(last_left + minutes_for(km[END]))
        arrivals = np.array([0, *planned.route.begins, finish])
        departures = arrivals + times["stay_min"].to_numpy()
        times["wait_min"] = arrivals - np.append(0, departures[:-1]) - times["walk_min"]
        times["arrival"] = planned.start_time + pd.to_timedelta(arrivals, "min")
        times["departure"] = planned.start_time + pd.to_timedelta(departures, "min")
    if planned.request.explain:
        times["reason"] = pd.array(["", *_reasons(model, planned, rows[1:-1]), ""], dtype=TEXT)
    if paths:
        times["path"] = pd.array([None, *map(_as_text, corners(planned))], dtype=TEXT)

    has_row = np.ones(len(rows), bool)
    has_row[0] = frame.start.is_place
    has_row[END] = frame.end.is_place
    places = model.data.places.table.iloc[rows[has_row]][SHOWN].reset_index(drop=True)
    table = pd.concat([places, times[has_row].reset_index(drop=True)], axis=1)
    table.insert(0, "stop", np.arange(1, len(table) + 1))
    table.attrs = {"notes": _notes(model, planned, km, finish)}
    _attach_route(table, planned, km)
    return table


def _attach_route(table: pd.DataFrame, planned: Plan, km: np.ndarray) -> None:
    """Give a tour its context: the walk to each stop, and the ends that are not among the stops."""
    frame = planned.frame
    lines = corners(planned)
    first_reached = 2 if frame.start.is_place else 1
    walks = {
        str(stop): _as_text(line)
        for stop, line in enumerate(lines, first_reached)
        if np.isfinite(line).all()
    }
    ends = {}
    if not frame.start.is_place:
        ends["Start"] = lines[0][0]
    if not (frame.end.is_place or frame.end.is_open):
        ends["End"] = lines[-1][-1]
    context.attach(
        table,
        "tour",
        subject=f"{km.sum():.1f} km on foot",
        places={"ends": [(name, float(lat), float(lon)) for name, (lon, lat) in ends.items()]},
        shapes={"walk": walks},
    )


def corners(planned: Plan) -> list[np.ndarray]:
    """Return the (lon, lat) of the corners of each leg. The last leg of an open tour has NaN."""
    points = planned.points
    return [planned.legs.path(*leg) for leg in pairwise(points)]


def _as_text(line: np.ndarray) -> str:
    """Write a line as well-known text."""
    return f"LINESTRING ({', '.join(f'{lon:.6f} {lat:.6f}' for lon, lat in line)})"


def _reasons(model: GuideModel, planned: Plan, rows: np.ndarray) -> list[str]:
    if not len(rows):
        return []
    allowed = np.zeros(model.data.n_places, bool)
    allowed[planned.chosen.rows] = True
    influences = model.recommender.influences(planned.person, allowed, rows)
    return reasons(model.data, planned.person, rows, influences, planned.request.matches)


def _notes(model: GuideModel, planned: Plan, km: np.ndarray, finish: int) -> list[str]:
    """Add to the query's notes what the table does not show."""
    frame = planned.frame
    notes = list(planned.request.notes)
    is_stop = np.zeros(model.data.n_places, bool)
    is_stop[planned.chosen.rows[planned.route.stops]] = True
    omissions = Omissions(model.data.places, planned.request.named, False, notes)
    omissions.note(is_stop, "it does not fit into this tour")

    if not frame.end.is_place and not frame.end.is_open:
        when = ""
        if planned.start_time is not None:
            when = f", and is over at {planned.start_time + pd.Timedelta(minutes=finish):%H:%M}"
        notes.append(
            f"The last walk, to the end, takes {minutes_for(km[END]):,} min "
            f"({km[END]:,.1f} km){when}."
        )
    if km.max() > _LONG_LEG_KM:
        notes.append(f"One leg is {km.max():,.1f} km long, which is far to walk.")
    if frame.between is None and (frame.minutes or 0) - finish > _SPARE_MINUTES:
        notes.append(
            f"The tour takes only {finish:,} minutes, as no further stop is open, near and good "
            "enough."
        )
    timetable = planned.problem.timetable
    for begin in timetable.breaks:
        if planned.start_time is not None and begin < planned.route.begins.max(initial=0):
            notes.append(
                "No place to eat is known nearby, so the hour from "
                f"{planned.start_time + pd.Timedelta(minutes=begin):%H:%M} has no stop."
            )
    meals = timetable.meals[planned.route.stops, planned.route.begins]
    if timetable.due[min(finish, timetable.length)] & ~np.bitwise_or.reduce(meals):
        notes.append("The tour runs over a mealtime, and no place to eat fits into it then.")
    return notes
