"""The tables given to an atlas, and which of their rows it has counted before.

An *item* is a file or a DataFrame. An *entry* is a position in the list of all the files that an
atlas has read, so it tells when one was counted. A row *waits* if it names a region or place that
the atlas lacks, or lies off its ground: it is counted if its file is given again once the atlas has
that id or that ground.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import shapely

from placelore import runtime
from placelore.atlas.corpus import word_counts
from placelore.atlas.corpus.privacy import MIN_PEOPLE
from placelore.atlas.corpus.word_counts import Known
from placelore.inputs.fingerprints import FEWEST_ROWS, SEEN, Recurring, RowSum, Tally
from placelore.inputs.formats.sheets import BEYOND
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import InputReport
from placelore.inputs.sources import Item, Source, Within, digest, expand, name_of, suffix
from placelore.inputs.tables.edges import read_edges
from placelore.inputs.tables.texts import read_texts
from placelore.inputs.tables.trips import read_trips
from placelore.inputs.tables.visits import visit_batches
from placelore.text import TEXT

UNKNOWN_ID = "an id that is not in the atlas"
UNKNOWN = {UNKNOWN_ID, word_counts.UNKNOWN_PLACE, BEYOND}

# The tables whose rows add up, and their readers. A row of any other table replaces an older one.
_READERS: dict[str, Callable[[Source, ReadOptions], Iterable[pd.DataFrame]]] = {
    "texts": read_texts,
    "edges": lambda source, options: [read_edges(source, options)],
    "visits": visit_batches,
    "trips": read_trips,
}
_TOO_FEW = "too few people to leave a fingerprint: take care not to give it again"
_PART_OF_A_DAY = "only whole days are known again: a day that came before in part counts in full"
_NO_TABLES = ("within", "repeats")  # Among the fields of ``Inputs``.
_MOST_PIECES = 50  # A table that is cut into more files than this is known only by its days.
_THIS_RUN = 2**62  # Stands for the entry of a table that is given now, and is later than any.


@dataclass(frozen=True)
class History:
    """What an atlas has counted.

    Attributes:
        reports: The report of each file that it has read, by entry.
        fingerprints: As :func:`fingerprints_of` gives them.
        ids_at: Gives the ids of the regions and places that the atlas had at an entry.
        grounds: The ``entry`` of each file that was read only on some ground, with that as ``wkb``.
    """

    reports: list[dict[str, Any]] = field(default_factory=list)
    fingerprints: pd.DataFrame | None = None
    ids_at: Callable[[int], pd.Index] | None = None
    grounds: pd.DataFrame | None = None

    def ground_at(self, entry: int) -> shapely.Geometry | None:
        """The ground from which the rows of a file were taken, or None if all were."""
        if self.grounds is None:
            return None
        found = self.grounds["wkb"][self.grounds["entry"] == entry]
        return shapely.from_wkb(found.iloc[0]) if len(found) else None


@dataclass(frozen=True)
class Inputs:
    """The source of each table of one run, or None for a table that is not given."""

    regions: Source | None = None
    places: Source | None = None
    texts: Source | None = None
    edges: Source | None = None
    visits: Source | None = None
    streets: Source | None = None
    trips: Source | None = None
    attributes: Source | None = None
    within: Within | None = None
    # Files that were counted before, by table, each with the ids that the atlas then had.
    repeats: dict[str, list[word_counts.Task]] = field(default_factory=dict)

    def sources(self) -> list[Source]:
        """The sources of the tables that are given."""
        tables = [source for name, source in vars(self).items() if name not in _NO_TABLES]
        return [source for source in tables if source is not None]

    def tasks(self, table: str) -> list[word_counts.Task]:
        """A table's new files, then its repeats."""
        source = getattr(self, table)
        items = [] if source is None else expand(source)
        new: list[word_counts.Task] = [(item, None) for item in items]
        return [*new, *self.repeats.get(table, [])]

    def unseen(self, options: ReadOptions, history: History | None = None) -> "Inputs":
        """The inputs less the files that the atlas has counted, and those that are given twice.

        From here on, reading with ``options`` leaves out the rows of the other files that were
        counted before, and takes the fingerprints of all. A file that was counted becomes one of
        the ``repeats`` if some of its rows may have waited for an id.
        """
        history = history or History()
        plan = _Plan()
        fresh: dict[str, Any] = {"repeats": {}}
        for table in _READERS:
            items = [item for item, _ in self.tasks(table)]
            if not items:
                continue
            kept = []
            for item, parts in zip(items, _surveyed(table, items, options, history), strict=True):
                entry = _counted_at(parts)
                if entry is None:
                    kept.append(item)
                    plan.leave_out(table, item, parts)
                    continue
                known = self._known_if_waiting(table, entry, history)
                if known is not None:
                    fresh["repeats"].setdefault(table, []).append((item, known))
                    given_twice = [part for part in parts if part.entry == _THIS_RUN]
                    plan.leave_out(table, item, given_twice)
                else:
                    options.reports.append(InputReport(table, name_of(item), notes=[SEEN]))
            fresh[table] = kept or None
        options.tally_for = plan.tally_for
        return replace(self, **fresh)

    def _known_if_waiting(self, table: str, entry: int, history: History) -> Known | None:
        """The ids and the ground that the atlas had at an entry, if its rows may wait for more."""
        if history.ids_at is None or entry == _THIS_RUN:
            return None
        known = Known(history.ids_at(entry), history.ground_at(entry))
        gained = len(known.ids) < len(history.ids_at(_THIS_RUN))
        if not gained and all(given is None for given in (self.regions, self.places, self.within)):
            return None
        # A trip with one unknown end is kept, so no report tells whether any has waited.
        reports = [report for report in history.reports if report["table"] == table]
        if table == "trips" or any(report["left_out"].keys() & UNKNOWN for report in reports):
            return known
        return None


def fingerprints_of(options: ReadOptions, first_entry: int) -> pd.DataFrame:
    """``table, fingerprint, rows, entry``: what an atlas keeps to know a run's tables again.

    There is one for each file, for each of its days (whose ``rows`` are 0), and for all the files
    of a table together. None is of fewer than three people, or a guess at one person's rows could
    be checked against it. The account tells of a table that is too small to have any.
    """
    found = []
    for table in _READERS:
        tallies = {
            entry: report.tally
            for entry, report in enumerate(options.reports, first_entry)
            if report.table == table and report.tally
        }
        together = sum((tally.whole for tally in tallies.values()), RowSum())
        if together.people >= MIN_PEOPLE:
            found.append((table, together.fingerprint, together.rows, max(tallies)))
        for entry, tally in tallies.items():
            report = options.reports[entry - first_entry]
            if 0 < tally.whole.people < MIN_PEOPLE:
                report.note(_TOO_FEW)
            if tally.recurring.days and not tally.recurring.leading and report.used:
                report.note(_PART_OF_A_DAY)
            for rows, size in _recognisable(tally):
                if rows.people >= MIN_PEOPLE:
                    found.append((table, rows.fingerprint, size, entry))
    table_of_all = pd.DataFrame(found, columns=["table", "fingerprint", "rows", "entry"])
    dtypes = {"table": TEXT, "fingerprint": TEXT, "rows": "int64", "entry": "int64"}
    return table_of_all.astype(dtypes).drop_duplicates(["table", "fingerprint"], ignore_index=True)


def _recognisable(tally: Tally) -> Iterator[tuple[RowSum, int]]:
    """The sums that a table can be known by again, each with the number of rows to save for it.

    That number serves to find a whole table at the start of a longer one. A day is found by its
    date instead, so its number is 0.
    """
    yield tally.whole, tally.whole.rows
    for day in sorted(tally.days):
        if tally.days[day].rows >= FEWEST_ROWS:
            yield tally.days[day], 0


@dataclass
class _Part:
    """A file, or one of the files in a zip, and its rows that were counted before."""

    name: str
    rows: RowSum
    recurring: Recurring
    entry: int | None  # When the last of its rows was counted, if all were.


def _counted_at(parts: list[_Part]) -> int | None:
    """When the last of a file's rows was counted, or None if it has new ones."""
    entries = [part.entry for part in parts if part.entry is not None]
    if not parts or len(entries) < len(parts):
        return None
    of_earlier_runs = set(entries) - {_THIS_RUN}
    return max(of_earlier_runs, default=_THIS_RUN)


def _surveyed(
    table: str, items: list[Item], options: ReadOptions, history: History
) -> list[list[_Part]]:
    """The parts of each item. They are read for this only if there is anything to compare with."""
    survey = _Survey(table, history)
    zipped = any(isinstance(item, Path) and suffix(item) == ".zip" for item in items)
    if len(items) == 1 and not (zipped or survey.entries or survey.digests):
        return [[]]
    with runtime.progress(f"Looking for {table} that were counted") as advance:
        reading = replace(options, reports=[], tally_for=survey.tally_for)
        for batch in _READERS[table](items, reading):
            advance(len(batch))
    return survey.parts()


class _Survey:
    """A first pass over a table's files, which compares each with all that came before it."""

    def __init__(self, table: str, history: History) -> None:
        # By fingerprint: how many rows each counted table has, and when it was counted.
        self.sizes: dict[str, int] = {}
        self.entries: dict[str, int] = {}
        if history.fingerprints is not None:
            saved = history.fingerprints[history.fingerprints["table"] == table]
            self.sizes = dict(zip(saved["fingerprint"], saved["rows"].tolist(), strict=True))
            self.entries = dict(zip(saved["fingerprint"], saved["entry"].tolist(), strict=True))
        # Files of formats 1 and 2 know a table only by its bytes.
        self.digests = {
            report["digest"]: entry
            for entry, report in enumerate(history.reports)
            if report["table"] == table and report.get("digest")
        }
        self._saved = dict(self.entries)  # This copy does not gain the files of this run.
        self._parts: list[list[_Part]] = []
        self._in_order: list[_Part] = []
        # By the fingerprint of some consecutive parts: how many had been read at their first end.
        self._ends: dict[str, int] = {}
        self._open: tuple[str, Tally] | None = None  # The part that is being read.
        self._entry_of_bytes: int | None = None  # When a file of the very same bytes was counted.
        self._item: Item | None = None

    def tally_for(self, table: str, item: Item, part: str) -> Tally:
        """Called as each part is opened, when the one before it has been read."""
        self._close()
        if not part or item is not self._item:
            self._parts.append([])
            self._item = item
            self._entry_of_bytes = self.digests.get(digest(item)) if self.digests else None
        tally = Tally(earlier=self.sizes)
        self._open = (part, tally)
        return tally

    def parts(self) -> list[list[_Part]]:
        """The parts of each item, once all are read."""
        self._close()
        # The rows of an earlier run may come again, dealt out to files in another way.
        once = [part.rows for part in self._in_order if part.entry != _THIS_RUN]
        entry = self._saved.get(sum(once, RowSum()).fingerprint)
        if entry is None:
            return self._parts
        return [
            [part if part.entry == _THIS_RUN else replace(part, entry=entry) for part in parts]
            for parts in self._parts
        ]

    def _close(self) -> None:
        """Compare the part that was just read, and keep its fingerprints for those that follow."""
        if self._open is None:
            return
        name, tally = self._open
        part = self._compared(name, tally)
        self._parts[-1].append(part)
        self._in_order.append(part)
        self._compare_pieces()
        for rows, size in _recognisable(tally):
            self.sizes.setdefault(rows.fingerprint, size)
            self.entries[rows.fingerprint] = _THIS_RUN
        self._open = None

    def _compare_pieces(self) -> None:
        """Find whether the latest parts are the pieces of a table that is also given whole."""
        end = len(self._in_order)
        together = RowSum()
        for start in reversed(range(max(end - _MOST_PIECES, 0), end)):
            together += self._in_order[start].rows
            if not together.rows:
                return
            self.entries.setdefault(together.fingerprint, _THIS_RUN)  # The whole may come later.
            if self._ends.setdefault(together.fingerprint, end) > start:
                continue
            for piece in self._in_order[start:]:
                if piece.entry is None:
                    piece.recurring = Recurring(leading=piece.rows.rows)
                    piece.entry = _THIS_RUN

    def _compared(self, name: str, tally: Tally) -> _Part:
        """Find which rows of a part were counted before: all, its first ones, or some days'."""
        whole = tally.whole
        everything = Recurring(leading=whole.rows)
        if not whole.rows:
            return _Part(name, whole, everything, None)
        entry = self.entries.get(whole.fingerprint, self._entry_of_bytes)
        if entry is not None:
            return _Part(name, whole, everything, entry)
        days = {day: rows for day, rows in tally.days.items() if rows.fingerprint in self.entries}
        recurring = Recurring(tally.leading, tuple(days))
        rows_of_known_days = sum(rows.rows for rows in days.values())
        if whole.rows > max(tally.leading, rows_of_known_days):
            return _Part(name, whole, recurring, None)
        marks = [*tally.matches, *(rows.fingerprint for rows in days.values())]
        return _Part(name, whole, recurring, max(self.entries[mark] for mark in marks))


@dataclass
class _Plan:
    """The rows to leave out of the files that are read. It travels to Dask's workers."""

    # The key is the table's name, the digest of the file, and the name of the part in it.
    recurring: dict[tuple[str, str, str], Recurring] = field(default_factory=dict)

    def leave_out(self, table: str, item: Item, parts: list[_Part]) -> None:
        for part in parts:
            if part.recurring != Recurring():
                self.recurring[table, digest(item), part.name] = part.recurring

    def tally_for(self, table: str, item: Item, part: str) -> Tally | None:
        if table not in _READERS:
            return None
        if not self.recurring:
            return Tally()
        return Tally(self.recurring.get((table, digest(item), part), Recurring()))
