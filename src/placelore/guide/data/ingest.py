"""From files and frames to interactions. A fit and an update both come this way."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely

from placelore.classification import merged_corrections
from placelore.errors import InputError
from placelore.guide.data import account, worth
from placelore.guide.data import records as marks
from placelore.guide.data.aggregation import aggregated
from placelore.guide.data.assembly import assemble
from placelore.guide.data.atlas_features import Regions, atlas_features, with_atlas_places
from placelore.guide.data.directory import described, merged_places, places_of
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.overlap import joined
from placelore.guide.data.ratings import is_low, scale_of
from placelore.guide.data.records import Records
from placelore.inputs import sources
from placelore.inputs.empty import Result, unless_empty, without_blanks
from placelore.inputs.fingerprints import SEEN, fingerprint
from placelore.inputs.options import ReadOptions
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source
from placelore.inputs.tables.friends import read_friends
from placelore.inputs.tables.kinds import read_corrections
from placelore.inputs.tables.places import read_places, read_venues
from placelore.inputs.tables.visits import SCHEMA as VISITS
from placelore.inputs.tables.visits import RatingCheck, join_visits, table_batches
from placelore.storage import replace
from placelore.streets.build import street_map
from placelore.streets.model import StreetMap

if TYPE_CHECKING:
    from placelore.atlas.model import AtlasModel

_OF_A_VENUE = ["name", "category", "lat"]  # What a row of visits can say of its place.


def read_data(
    visits: Source,
    places: Source | None,
    friends: Source | None,
    atlas: "AtlasModel | None",
    reading: ReadOptions,
) -> tuple[Interactions, Regions | None]:
    """Read the inputs of a fit, and note in ``reading`` how they fit together."""
    given = read_corrections(reading)
    inherited = {} if atlas is None else atlas.corpus.classification.corrections
    start = with_corrections(Interactions.empty(), merged_corrections(inherited, given))
    data = worth.judged(with_tables(start, visits, places, friends, reading, atlas))
    rows = sum(report.used for report in reading.reports if report.table == "visits")
    repeats = rows - len(data.visits.values) - len(data.disliked.values)
    account.note(reading, "visits", repeats, "rows repeat a user and a place, and add to its count")
    account.report_on(data, reading)
    account.report_on_corrections(data, given, reading)
    if atlas is None:
        return data, None
    with_vectors, regions = atlas_features(atlas, data.places, reading)
    return replace(data, places=with_vectors), regions


def read_streets(
    places: Source | None, atlas: "AtlasModel | None", data: Interactions, reading: ReadOptions
) -> StreetMap | None:
    """Return the streets of the atlas, or else of any extracts among the files of places."""
    if atlas is not None and atlas.corpus.streets is not None:
        return atlas.corpus.streets
    located = data.places.table[data.places.located]
    if places is None or located.empty:
        return None
    corners = [located[["lon", "lat"]].min(), located[["lon", "lat"]].max()]
    return street_map(places, reading, shapely.points(corners), required=False)


def read_test_visits(
    source: Source, scale: tuple[float, float] | None, reading: ReadOptions
) -> pd.DataFrame:
    """The visits that an evaluation is to find: those that are not rated low on this scale."""
    check = RatingCheck(scale or reading.rating_scale)
    batches: list[pd.DataFrame] = []
    for table in open_tables(source, VISITS, reading):
        batches += table_batches(table, check)
    visits = join_visits(batches)
    scale = check.scale()
    if scale is None:
        return visits
    low = is_low(visits["rating"].to_numpy(), scale)
    reading.leave_out("visits", "a low rating", int(np.count_nonzero(low)))
    return visits[~low]


def with_corrections(old: Interactions, corrections: Mapping[str, str]) -> Interactions:
    """The interactions with more of the user's corrections, which overrule the earlier ones."""
    if not corrections:
        return old
    all_corrections = merged_corrections(old.places.corrections, corrections)
    return replace(old, places=places_of(old.places.known, old.records, all_corrections))


def with_tables(
    old: Interactions,
    visits: Source | None,
    places: Source | None,
    friends: Source | None,
    reading: ReadOptions,
    atlas: "AtlasModel | None" = None,
) -> Interactions:
    """The interactions with these tables added. Their places are not judged yet.

    A table without rows is an error in a fit. In an update, it adds nothing.
    """

    def read(
        reader: Callable[[Source], Result], source: Source | None, table: str
    ) -> Result | None:
        if source is None:
            return None
        if old.n_users:
            return unless_empty(reader, source, table, reading)
        return reader(source)

    records = replace(old.records, rating_scale=scale_of(old.records, reading.rating_scale))
    log = aggregated([])
    logged = read(partial(_read_log, records=records, reading=reading), visits, "visits")
    if logged is not None:
        log, records = logged

    listed = None
    listing = read(partial(_read_listed, records=records, reading=reading), places, "places")
    if listing is not None:
        listed, records = listing
    log = _without_removed(log, records, reading)

    visited = log["place_id"].cat.categories
    from_atlas = None
    if atlas is not None:
        records = with_atlas_places(records, atlas, visited)
        # Without a table of places, the atlas stands in for one.
        from_atlas = records.atlas_places if places is None else None

    venues = None
    if visits is not None:
        said = described(visited, [listed, old.places.known, records.atlas_places])
        if said[_OF_A_VENUE].isna().any(axis=None):
            venues = read_venues(without_blanks(visits), reading)

    data = assemble(
        log,
        listed if from_atlas is None else from_atlas,
        read(partial(read_friends, options=reading), friends, "friends"),
        venues=venues,
        old=replace(old, records=records),
        reading=reading,
    )
    account.check_ids(data, old)
    if listed is not None and atlas is None and not old.n_users:
        account.check_places_are_visited(data, listed)
    return replace(data, records=_without_known_places(data))


def with_new_places(old: Interactions, source: Source, reading: ReadOptions) -> Interactions:
    """The interactions with more places after their own, so that no row changes its number."""
    listed, records = _read_listed(source, old.records, reading)
    clashes = listed["place_id"][listed["place_id"].isin(old.places.table["place_id"])]
    if len(clashes):
        raise InputError(
            f"The guide already has the place {clashes.iloc[0]!r}. Add new places only, or use "
            "`update`."
        )
    ids = pd.Index(pd.concat([old.places.table["place_id"], listed["place_id"].sort_values()]))
    data = replace(old, places=merged_places(ids, listed, old.places, records), records=records)
    account.check_ids(data, old)
    return replace(data, records=_without_known_places(data))


def _read_listed(
    source: Source, records: Records, reading: ReadOptions
) -> tuple[pd.DataFrame, Records]:
    """A table of places, and the records in which none of these counts as removed any more."""
    listed = read_places(source, reading, need_coordinates=False, details=True)
    return listed.assign(listed=True), records.without_mark(marks.REMOVED, listed["place_id"])


def _read_log(
    source: Source, records: Records, reading: ReadOptions
) -> tuple[pd.DataFrame, Records]:
    """The visits of the tables that the records have not seen, and the records that have."""
    fingerprints = list(records.fingerprints)
    counted: set[int] = set()  # The numbers of the tables that are not left out.
    check = RatingCheck(records.rating_scale)

    def unseen() -> Iterator[pd.DataFrame]:
        for number, table in enumerate(open_tables(source, VISITS, reading)):
            frame = aggregated(table_batches(table, check))
            if frame.empty:
                continue
            this_fingerprint = fingerprint([frame])
            same_file = bool(records.digests) and sources.digest(table.item) in records.digests
            if this_fingerprint in fingerprints or same_file:
                table.report.leave_out(SEEN, table.report.used)
            else:
                counted.add(number)
                yield frame
            if this_fingerprint not in fingerprints:
                fingerprints.append(this_fingerprint)

    def reread() -> Iterator[Iterator[pd.DataFrame]]:
        unreported = dataclasses.replace(reading, reports=[])
        for number, table in enumerate(open_tables(source, VISITS, unreported)):
            if number in counted:
                yield table_batches(table, check)

    tables = joined(unseen(), reread)
    account.note(reading, "visits", tables.shared, "visits are in several tables, and count once")
    return tables.log, replace(records, fingerprints=fingerprints, rating_scale=check.scale())


def _without_removed(log: pd.DataFrame, records: Records, reading: ReadOptions) -> pd.DataFrame:
    """The visits less those to places that an earlier update removed."""
    removed = records.marked(marks.REMOVED, log["place_id"].cat.categories)
    if not removed.any():
        return log
    dropped = removed[log["place_id"].cat.codes.to_numpy()]
    reason = "the place was removed. To bring it back, list it in --places"
    reading.leave_out("visits", reason, int(np.count_nonzero(dropped)))
    return log[~dropped]


def _without_known_places(data: Interactions) -> Records:
    """The records less the atlas's rows for the places that the guide now has rows for."""
    spare = data.records.atlas_places
    if spare is None:
        return data.records
    spare = spare[~spare["place_id"].isin(data.places.table["place_id"])]
    return replace(data.records, atlas_places=spare.reset_index(drop=True) if len(spare) else None)
