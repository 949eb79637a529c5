"""Counting trips between regions, as a stream."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.atlas.corpus import trip_slots
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.privacy import MIN_PEOPLE, NOBODY, user_hashes
from placelore.atlas.corpus.trip_ends import UNKNOWN, Locator, Survey
from placelore.atlas.corpus.trip_slots import Tally
from placelore.atlas.corpus.word_counts import Task, local_hours, sources_of
from placelore.atlas.corpus.zones import Trips
from placelore.errors import InputError
from placelore.inputs.fingerprints import SEEN
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.times import hour_of_week, timezone_at
from placelore.inputs.sources import Source
from placelore.inputs.tables.trip_checks import ENDS
from placelore.inputs.tables.trips import TripTable, checked_tables, read_trips, trip_tables

_NOWHERE = "neither end in a region"
_DAYS = 7
_SPOTS_A_DEGREE = 1000  # About 100 m apart.


def count(corpus: Corpus, tasks: Sequence[Task], options: ReadOptions) -> Trips:
    """The trips, with every region as a zone, under the privacy rule.

    A task is a file or frame. If it was counted before, it comes with the ids that the atlas then
    had, and only the ends that were in no region count now.
    """
    sources = sources_of(tasks)
    with runtime.progress("Counting trips") as advance:
        tables = (table for source, _ in sources for table in checked_tables(source, options))
        locator = Locator(corpus, Survey.of(tables))
        counter = _Counter(corpus, locator, options)
        for source, known in sources:
            earlier = None if known is None else locator.as_it_was(known.ids)
            for table in trip_tables(source, options):
                for batch in table:
                    counter.add(table, batch, earlier)
                    advance(len(batch))
        return counter.result()


class _Counter:
    """Adds up the batches of one run."""

    def __init__(self, corpus: Corpus, locator: Locator, options: ReadOptions) -> None:
        self.corpus = corpus
        self.locator = locator
        self.options = options
        self.elsewhere = len(corpus.regions)
        self.tally = Tally(["origin", "destination", "hour"])
        self.left_out: Counter[str] = Counter()
        self.half_outside = 0
        self.example = ""
        self.timezones: dict[int, str] = {}

    def add(self, table: TripTable, batch: pd.DataFrame, earlier: Locator | None) -> None:
        """Count a batch, less the ends that an ``earlier`` run has found in a region."""
        first = batch.iloc[0]
        position = f"{first['origin_lat']:.2f},{first['origin_lon']:.2f}"
        self.example = self.example or first["origin"] or position
        totals = batch[list(ENDS)].isin(self.locator.totals).any(axis="columns")
        self.left_out["totals of other rows"] += int(totals.sum())
        batch = batch[~totals]

        ends = {end: self.locator.locate(batch, end, table.id_columns.get(end)) for end in ENDS}
        regions = pd.DataFrame({end: ends[end]["region"] for end in ENDS})
        placed = (regions != UNKNOWN).any(axis="columns").to_numpy()
        self.left_out[_NOWHERE] += int((~placed).sum())
        half_outside = (regions == UNKNOWN).any(axis="columns").to_numpy()
        # A trip's hour goes by the clock of its origin, or else of its destination.
        clock = regions["origin"].where(regions["origin"] != UNKNOWN, regions["destination"])

        if earlier is not None:
            for end in ENDS:
                before = earlier.locate(batch, end, table.id_columns.get(end))
                regions.loc[before["region"] != UNKNOWN, end] = UNKNOWN
        wanted = (regions != UNKNOWN).any(axis="columns").to_numpy()
        self.left_out[SEEN] += int((placed & ~wanted).sum())
        self.half_outside += int((wanted & half_outside).sum())

        trips = regions.replace(UNKNOWN, self.elsewhere).astype(np.int32)
        trips["hour"] = self._hours(batch, clock.to_numpy())
        trips["person"] = self._people(batch, ends)
        trips["count"] = batch["count"].to_numpy(np.float64)
        if not wanted.any():
            return
        if "hour" not in batch:
            self.tally.add(trips[wanted])
            return
        # The trips of an hour without a date are shared among the days that they may be of.
        days = batch["days"].to_numpy()
        counts = trips["count"] / np.bitwise_count(days)
        for day in range(_DAYS):
            hours = (batch["hour"] + 24 * day).fillna(trip_slots.ANY_TIME).to_numpy(np.int16)
            on_day = wanted & ((days & (1 << day)) > 0)
            if on_day.any():
                self.tally.add(trips.assign(hour=hours, count=counts)[on_day])

    def _hours(self, batch: pd.DataFrame, regions: np.ndarray) -> np.ndarray:
        """Each trip's hour of the week, by the clock of its region."""
        time = batch["time"].to_numpy()
        utc = batch["utc"].to_numpy()
        if self.options.timezone or not utc.any():
            return hour_of_week(time, utc, self.options.timezone or "UTC")
        distinct, codes = np.unique(regions, return_inverse=True)
        timezones = [self._timezone(region) for region in distinct.tolist()]
        return local_hours(time, utc, codes, timezones)

    def _timezone(self, region: int) -> str:
        if region not in self.timezones:
            lat = self.corpus.regions["lat"].iat[region]
            lon = self.corpus.regions["lon"].iat[region]
            self.timezones[region] = timezone_at(lat, lon)
        return self.timezones[region]

    def _people(self, batch: pd.DataFrame, ends: dict[str, pd.DataFrame]) -> np.ndarray:
        """Who made each trip: its user, or else the household of a home at either end."""
        people = user_hashes(batch["user_id"])
        homes = np.flatnonzero(self.corpus.places["home"])
        for end in ENDS:
            place = ends[end]["place"].to_numpy()
            household = (people == NOBODY) & np.isin(place, homes)
            people[household] = pd.util.hash_array(place[household] + 1)
        return people

    def result(self) -> Trips:
        """What may be stored. The account is told of the rest."""
        if not self.tally and self.left_out[_NOWHERE] and not self.left_out[SEEN]:
            region = self.corpus.regions.iloc[0]
            raise InputError(
                f"No trip starts or ends in a region: one starts at {self.example}, and the "
                f"regions are such as {region['id']} at {region['lat']:.2f},{region['lon']:.2f}. "
                "Name the columns with --map trips.origin=COLUMN."
            )
        for reason, rows in self.left_out.items():
            self.options.leave_out("trips", reason, rows)
        if self.half_outside:
            self.options.note("trips", f"{self.half_outside:,} have one end outside every region")
        if not self.tally:
            return Trips.none(self.elsewhere)

        trips = self.tally.table()
        slots = trip_slots.in_slots(trips, self.elsewhere)
        starts, ends = (self._inside(trips, end) - self._inside(slots, end) for end in ENDS)
        if starts or ends:
            self.options.note(
                "trips",
                f"{starts:,} trips are not kept where they start, and {ends:,} where they end, "
                f"as fewer than {MIN_PEOPLE} people made them",
            )
        if slots.empty:  # These files may count when they come again, with more.
            for report in self.options.reports:
                if report.table == "trips":
                    report.tally = None
        return trip_slots.summed(slots, self.elsewhere)

    def _inside(self, trips: pd.DataFrame, end: str) -> int:
        """How many of the trips have this end in a region."""
        return round(trips["count"][trips[end] != self.elsewhere].sum())


def busy_points(source: Source, options: ReadOptions) -> pd.DataFrame:
    """lat, lon: where three people start or end trips, to about 100 m. A grid can be laid there."""
    options = replace(options, reports=[])
    for _ in checked_tables(source, options):
        pass  # Bad tables are refused before any trip is counted.
    tally = Tally(["lat", "lon"])
    for batch in read_trips(source, options):
        starts, ends = (_spots(batch, end) for end in ENDS)
        # A round trip is one person at its spot, and not two.
        round_trip = (starts["lat"] == ends["lat"]) & (starts["lon"] == ends["lon"])
        spots = pd.concat([starts, ends[~round_trip]]).dropna()
        if len(spots):
            tally.add(spots)
    if not tally:
        return pd.DataFrame(columns=["lat", "lon"])
    spots = tally.table()
    busy = trip_slots.enough(spots, spots.groupby(["lat", "lon"]).ngroup().to_numpy())
    return spots.loc[busy, ["lat", "lon"]].drop_duplicates(ignore_index=True) / _SPOTS_A_DEGREE


def _spots(batch: pd.DataFrame, end: str) -> pd.DataFrame:
    position = {axis: batch[f"{end}_{axis}"] * _SPOTS_A_DEGREE for axis in ("lat", "lon")}
    return (
        pd.DataFrame(position)
        .round()
        .assign(person=user_hashes(batch["user_id"]), count=batch["count"])
    )
