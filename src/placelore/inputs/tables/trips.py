"""Trips from one region, place or position to another: taxi rides, bike hires, commutes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.dates import read_times_of_day
from placelore.inputs.parsing.locations import located
from placelore.inputs.parsing.roles import TIME, Schema, key
from placelore.inputs.publishers import census
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source

_ENDS = {  # What headers call each end.
    "origin": "origin orig from source src start pickup pu home",
    "destination": "destination dest dst to target end dropoff do work",
}
_AREAS = "location_id > community_area > census_tract tract > geoid geocode > zone_id zone"
_AREAS += " > station_id station_number > station"


def _roles(end: str, plain: str, short: str) -> dict[str, str]:
    def ranked(ranks: str, words: str = f"{_ENDS[end]} {short}") -> str:
        ways = (
            [f"{w}_{part} {part}_{w}" for w in words.split() for part in rank.split()]
            for rank in ranks.split(">")
        )
        return " > ".join(map(" ".join, ways))

    return {
        end: f"{end} {end}_id > {ranked('id region region_id place_id', _ENDS[end])} > {plain} > {ranked(_AREAS)}",
        f"{end}_lat": ranked("lat latitude > station_lat station_latitude centroid_latitude > y"),
        f"{end}_lon": ranked(
            "lon lng long longitude > station_lon station_longitude centroid_longitude > x"
        ),
    }


SCHEMA = Schema(
    "trips",
    {
        **_roles("origin", "orig from src > source", "o h"),
        **_roles("destination", "dest to dst > target", "d w"),
        "count": "count > trips trip_count num_trips n_trips flow flows > journeys commuters s000 > weight n",
        "time": "time > start_time started_at start_datetime pickup_datetime tpep_pickup_datetime lpep_pickup_datetime"
        f" trip_pickup_datetime pickup_time trip_start_timestamp departure_time departure > {TIME['time']}",
        "date": "date > start_date",
    },
    "origin destination | origin_lat origin_lon destination_lat destination_lon"
    " | origin destination_lat destination_lon | origin_lat origin_lon destination",
)


def read_trips(source: Source, options: ReadOptions) -> Iterator[pd.DataFrame]:
    """Batches of ``origin, destination``, each with its ``_lat`` and ``_lon``, and ``count, time, utc``.

    Each end has an id, a position or both. The report is whole after the last batch.
    """
    for table in open_tables(source, SCHEMA, options):
        for end in _ENDS:  # Beside a position, a station's or a zone's number could only be mistaken for a region's.
            both = {end, f"{end}_lat", f"{end}_lon"} <= set(
                table.columns
            ) and f"trips.{end}" not in options.columns
            if both and key(table.sheet.header[table.columns[end]]) not in (end, f"{end}id"):
                del table.columns[end]
        if "count" not in table.columns:
            table.report.note("each row is one trip")
        for rows in table:
            columns: dict[str, object] = {}
            for end in _ENDS:
                ids = census.plain_ids(rows.ids(end))
                if not rows.has(f"{end}_lat"):
                    rows.leave_out(ids == "", f"no {end}")
                lat, lon = located(rows, np.asarray(ids == ""), f"{end}_")
                columns |= {end: ids, f"{end}_lat": lat, f"{end}_lon": lon}
            time, utc = read_times_of_day(rows)
            frame = rows.frame(**columns, count=rows.weights("count"), time=time, utc=utc)
            if len(frame):
                yield frame
