"""Trips from one region, place or position to another: taxi rides, bike hires, commutes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing import census
from placelore.inputs.parsing.cells import Rows, as_text, is_binary
from placelore.inputs.parsing.dates import read_times, read_times_of_day
from placelore.inputs.parsing.figures import figures
from placelore.inputs.parsing.grid_codes import grid_cells
from placelore.inputs.parsing.locations import located
from placelore.inputs.parsing.roles import TIME, USER, Schema, key
from placelore.inputs.reader import Table, items_of, open_tables, readable, tables_in
from placelore.inputs.sources import Source
from placelore.inputs.tables import trip_checks
from placelore.inputs.tables.trip_checks import ENDS

IdKind: TypeAlias = Literal["region", "place"]

# Headers call the two ends of a trip by these words.
_END_WORDS = {
    "origin": "origin orig from source src start pickup pu home origen departure",
    "destination": "destination dest dst to target end dropoff do work destino arrival return",
}
# With the word for an end, these make the headers of its ids. They are in ranks, as in a Schema.
_AREAS = (
    "location_id > community_area > census_tract tract > geoid geocode > zone_id zone"
    " > geometry geom point geolocation coordinates h3"
    " > station_id station_number station_code stop_id > station > location name"
)
# A header that matches one of these patterns says whether its ids are regions' or places'. New
# York's taxi zones are PULocationID and DOLocationID.
_HEADER_WORDS: dict[IdKind, str] = {
    "region": "zone|region|area|district|tract|geoid|geocode|^(pu|do)locationid$",
    "place": "station|estaci[oó]n|esta[cç][aã]o|stazione|haltestelle|dock|terminal|venue"
    "|stopid|(from|to|origin|destination)stop$"
    "|(?<!work)placeid|(from|to|origin|destination)place",
}
# A cell that starts like this is a point: WKT, GeoJSON, WKB in hexadecimal, or two coordinates.
_POINT = r"(?i:(?:srid=\d+;)?point ?z? ?\(|\{|01010000[0-9a-f]{34}|[(\[]?-?\d+\.\d+ ?, ?-?\d+\.\d+)"
# An hour of the day: 8, 08:30, 8h, or the span 08-09 or 08:00-08:59.
_HOUR = r"^(?P<start>\d\d?)(?:\.0|(?::\d\d){1,2}| ?h)?(?: ?[-–] ?(?P<end>\d\d?)(?::\d\d| ?h)?)?$"
_HOURS_A_DAY = 24
# Each name's days of the week, as bits from Monday's up.
_EVERY_DAY = 0b1111111
_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {name[:end]: 1 << day for day, name in enumerate(_DAY_NAMES) for end in (3, None)}
_DAYS |= {"weekday": 0b0011111, "weekend": 0b1100000}
_TRIAL_ROWS = 1000
_NO_COUNT = ("", "na", "n/a", "nan", "null", "none")  # These are blanks, and withhold nothing.


def _roles(end: str, plain: str, short: str) -> dict[str, str]:
    """The roles of one end, each with its usual headers.

    Args:
        end: "origin" or "destination".
        plain: The headers that name the end's column by themselves, such as ``from``.
        short: Letters that stand for the end only beside a telling word, as in ``o_lat``.
    """

    def ranked(ranks: str, words: str = f"{_END_WORDS[end]} {short}") -> str:
        """Each part of the ranks with each word, both ways round: ``start_lat lat_start``."""
        headers_by_rank = []
        for rank in ranks.split(">"):
            parts = rank.split()
            headers = [f"{word}_{part} {part}_{word}" for word in words.split() for part in parts]
            headers_by_rank.append(" ".join(headers))
        return " > ".join(headers_by_rank)

    ids = ranked("id region region_id place place_id", _END_WORDS[end])
    return {
        end: f"{end} {end}_id > {ids} > {plain} > {ranked(_AREAS)}",
        f"{end}_lat": ranked("lat latitude > station_lat station_latitude centroid_latitude > y"),
        f"{end}_lon": ranked(
            "lon lng long longitude > station_lon station_longitude centroid_longitude > x"
        ),
        # These two exist for --map: each names the end's column, and says whose ids it holds.
        f"{end}_region": "",
        f"{end}_place": "",
    }


SCHEMA = Schema(
    "trips",
    {
        **_roles(
            "origin",
            "orig from src origen origem origine herkomst geolocation_unlock > source",
            "o h",
        ),
        **_roles(
            "destination",
            "dest to dst destino destinazione bestemming geolocation_lock > target",
            "d w",
        ),
        "count": "count > trips trip_count num_trips n_trips flow flows"
        " > journeys commuters s000 viajes > weight n",
        "time": "time > start_time started_at start_datetime pickup_datetime tpep_pickup_datetime"
        " lpep_pickup_datetime trip_pickup_datetime pickup_time trip_start_timestamp"
        f" departure_time departure unlock_date > {TIME['time']}",
        "date": "date > start_date",
        "hour": "hour hour_of_day > start_hour departure_hour pickup_hour hr hod hora heure stunde",
        "weekday": "weekday day_of_week dow day_type > day",
        "user_id": f"{USER} > person_id rider_id passenger_id traveller_id traveler_id card_id"
        " device_id > card_number cardholder_id subscriber_id respondent_id hashed_user_id"
        " user_hash > client_id > household_id",
    },
    "origin destination | origin_lat origin_lon destination_lat destination_lon"
    " | origin destination_lat destination_lon | origin_lat origin_lon destination",
)


@dataclass(frozen=True)
class IdColumn:
    """The column that has an end's ids, and whose they are if the user or its header says so."""

    end: str
    header: str
    kind: IdKind | None
    mapped: bool  # Whether the user has said so.


class TripTable:
    """One file or frame of trips."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.id_columns: dict[str, IdColumn] = {}
        chosen = table.schema.chosen(table.options.columns)
        _recast(table)
        for end in ENDS:
            if end not in table.columns:
                continue
            header = table.sheet.header[table.columns[end]]
            # A position leaves no doubt, and a station's or a zone's number beside it might.
            positioned = {f"{end}_lat", f"{end}_lon"} <= set(table.columns)
            if positioned and end not in chosen and key(header) not in (end, f"{end}id"):
                del table.columns[end]
                continue
            mapped = [kind for kind in _HEADER_WORDS if chosen.get(f"{end}_{kind}")]
            kinds = mapped or _kinds_in(header) or _kinds_beside(header, table.sheet.header)
            kind = kinds[0] if len(kinds) == 1 else None
            self.id_columns[end] = IdColumn(end, header, kind, bool(mapped))

    def ids(self) -> Iterator[pd.DataFrame]:
        """Batches of ``origin, destination, count`` alone, which are quick to read."""
        columns = self.table.columns
        wanted = {columns[role] for role in (*ENDS, "count") if role in columns}
        for rows in self.table.rows(sorted(wanted)):
            ids = {end: _ids(rows, end) for end in ENDS}
            yield pd.DataFrame(ids).assign(count=_counts(rows))

    def __iter__(self) -> Iterator[pd.DataFrame]:
        """Batches as :func:`read_trips` gives them."""
        if "count" not in self.table.columns:
            self.table.report.note("each row is one trip")
        for rows in self.table:
            columns: dict[str, object] = {}
            for end in ENDS:
                ids = _ids(rows, end)
                if not rows.has(f"{end}_lat") and not rows.has(f"{end}_geometry"):
                    rows.leave_out(ids == "", f"no {end}")
                lat, lon = located(rows, np.asarray(ids == ""), f"{end}_")
                cells = grid_cells(ids)
                if cells is not None:
                    lat = np.where(np.isnan(lat), cells.lat, lat)
                    lon = np.where(np.isnan(lon), cells.lon, lon)
                columns |= {end: ids, f"{end}_lat": lat, f"{end}_lon": lon}
            counts = _counts(rows)
            times = _times(rows)
            users = rows.ids("user_id")
            frame = rows.frame(**columns, count=counts, **times, user_id=users)
            if len(frame):
                yield frame


def _recast(table: Table) -> None:
    """Give other roles to ends whose first cells are points, and to a time that is only an hour.

    An hour such as "AM peak" loses its role. So does a weekday such as 1, which may be any day.
    """
    columns = table.columns
    roles = [role for role in (*ENDS, "hour", "weekday", "time") if role in columns]
    if not roles:
        return
    wanted = sorted({columns[role] for role in roles})
    with readable(table.label):
        first = next(iter(table.sheet.batches(wanted)), None)
    if first is None:
        return
    _, arrays = first
    for role in roles:
        cells = arrays[wanted.index(columns[role])][:_TRIAL_ROWS]
        written = as_text(cells).str.strip()
        text = written[written != ""]
        if role in ENDS and "count" in columns:
            trip_checks.refuse_merged_cells(table, role, written)
        if role == "weekday":
            if not text.str.lower().isin(_DAYS).all():
                del columns[role]
        elif role == "hour":
            is_named = bool(table.options.columns.get("trips.hour"))
            if not (is_named or text.str.match(r"\d").any()):
                del columns[role]
        elif role != "time":
            is_wkb = is_binary(cells) and text.str.match("[\0\1]").all()
            if len(text) and (is_wkb or text.str.match(_POINT).mean() > 0.5):
                columns[f"{role}_geometry"] = columns.pop(role)
        elif len(text) and text.str.match(_HOUR).all():
            # A clock beside a date is read with it, to the minute.
            is_clock = text.str.fullmatch(r"[\d:]+:\d\d").all()
            if not (is_clock and "date" in columns):
                columns["hour"] = columns.pop("time")


def _counts(rows: Rows) -> np.ndarray:
    """How many trips each row is. One whose count is withheld is left out."""
    values, marks = figures(rows, "count", is_count=False)
    rows.leave_out(~marks.str.lower().isin(_NO_COUNT), "a mark in place of the count")
    return rows.weights("count", values)


def _times(rows: Rows) -> dict[str, np.ndarray]:
    """``time`` and ``utc``; and ``hour`` and ``days``, if the table has hours and no dates."""
    if rows.has("hour"):
        time, utc = read_times(rows)
        known = time[~np.isnat(time)]
        if not len(known):
            days = rows.words("weekday").str.lower().map(_DAYS)
            if days.isna().any():
                rows.table.report.note("the hours have no date, so they count for all days alike")
            bits = days.astype(float).fillna(_EVERY_DAY).to_numpy(np.uint8)
            return {"time": time, "utc": utc, "hour": _hours(rows) % _HOURS_A_DAY, "days": bits}
        if (known == known.astype("datetime64[D]")).all():
            hours = pd.to_timedelta(_hours(rows), unit="h").to_numpy().astype("timedelta64[us]")
            return {"time": time + hours, "utc": utc}
    time, utc = read_times_of_day(rows)
    return {"time": time, "utc": utc}


def _hours(rows: Rows) -> np.ndarray:
    """The hour of the day at which each trip starts, NaN where blank."""
    codes, spellings = rows.words("hour").where(rows.kept, "").factorize()
    parts = pd.Series(spellings).str.extract(_HOUR).replace("", None).astype(float)
    # An hour may also be any plain number, such as 8.5.
    plain = np.floor(pd.to_numeric(pd.Series(spellings, dtype=object), errors="coerce"))
    parts["start"] = parts["start"].fillna(plain)
    length = (parts["end"] - parts["start"]) % _HOURS_A_DAY
    is_hour = parts["start"].between(0, _HOURS_A_DAY) & ~(length > 1)
    wrong = ~is_hour.to_numpy() & np.asarray(spellings != "")
    problem = f"is not one hour of the day, from 0 to 24. Correct it, {rows.or_ignore('hour')}"
    rows.refuse(wrong[codes], "hour", problem)
    return parts["start"].to_numpy()[codes]


def _kinds_in(header: str) -> list[IdKind]:
    """Whose ids a header says that its column holds."""
    return [kind for kind, words in _HEADER_WORDS.items() if re.search(words, key(header))]


def _kinds_beside(header: str, headers: list[str]) -> list[IdKind]:
    """Whose ids a column holds, by the names beside it.

    ``start_id`` holds places' ids if there is also a ``start_station_name``.
    """
    stem = key(header).removesuffix("id")
    names = [name for name in map(key, headers) if name.startswith(stem) and name.endswith("name")]
    is_place = any(_kinds_in(name) == ["place"] for name in names)
    return ["place"] if is_place else []


def _ids(rows: Rows, end: str) -> pd.Series:
    """An end's ids. They recur, so only the distinct ones are searched for the census's prefix."""
    ids = rows.ids(end)
    distinct = pd.Series(ids.unique())
    return ids if census.plain_ids(distinct).equals(distinct) else census.plain_ids(ids)


def _schema(options: ReadOptions) -> Schema:
    """The schema, with the ends' columns that the user has named as regions' or places' ids."""
    named = {}
    for end in ENDS:
        regions = options.columns.get(f"trips.{end}_region")
        places = options.columns.get(f"trips.{end}_place")
        if regions and places:
            raise InputError(f"Give --map trips.{end}_region or trips.{end}_place, not both.")
        column = regions or places
        if column:
            named[end] = column
    return SCHEMA.with_columns(named)


def trip_tables(source: Source, options: ReadOptions) -> Iterator[TripTable]:
    """Each file or frame of trips, entered in the run's report."""
    return map(TripTable, open_tables(source, _schema(options), options))


def checked_tables(source: Source, options: ReadOptions) -> Iterator[TripTable]:
    """Each file or frame of trips, for a first pass that is entered in no report.

    It stops at a table whose flows could be misread.
    """
    schema = _schema(options)
    items = items_of(source, "trips")
    for item in items:
        for table in tables_in(item, schema, options, alone=len(items) == 1):
            trips = TripTable(table)
            trip_checks.check_flows(table)
            yield trips


def read_trips(source: Source, options: ReadOptions) -> Iterator[pd.DataFrame]:
    """Batches of ``origin, destination, count, time, utc, user_id``.

    Each end has an id, a position (as ``origin_lat`` and ``origin_lon``) or both. A table that has
    hours and no dates also gives ``hour``, and ``days`` with a bit for each day of the week.
    The report is whole after the last batch.
    """
    for table in trip_tables(source, options):
        yield from table
