"""Sorting the inputs into blocks on disk, in the memory of one tile.

Rows are first sorted by place id, so that all the rows of a place, and its reviews, meet wherever
they were written. They are merged and joined as ``embed`` does it, and then sorted by block.

Both sorts give *runs*: ``key, table, file, start, rows``, the rows of one key in one file. In the
first, the key is a *bucket*, which is a hash of the id. In the second it is a *block*, which is a
large H3 cell (see ``tiles``).
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore import cluster, runtime
from placelore.atlas.corpus import homes, merge, privacy, word_counts
from placelore.atlas.corpus.inputs import Inputs
from placelore.atlas.tiling import tiles
from placelore.classification import Classification
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.reader import NoRowsError, require_rows
from placelore.inputs.report import InputReport, describe
from placelore.inputs.sources import Item
from placelore.inputs.tables.places import Origin, merge_places, stream_places
from placelore.inputs.tables.texts import read_texts
from placelore.text import TEXT

_BUCKETS = 1024  # Place ids are hashed into this many groups.
_ID_DECIMALS = 6  # An id that is made for a place depends on its latitude to this many places.
# A row's block is the ancestor of its H3 cell at this resolution, which the privacy rule uses too.
_BLOCK_BY = {"places": privacy.HOMES, "texts": privacy.FINEST}


class Input(NamedTuple):
    table: str  # "places" or "texts".
    item: Item


class _Read(NamedTuple):
    """What became of one input."""

    by_id: list[pd.DataFrame]
    by_block: list[pd.DataFrame]
    origins: list[Origin]
    reports: list[InputReport]


class _Joined(NamedTuple):
    """What became of some buckets of ids."""

    by_block: list[pd.DataFrame]
    reports: list[InputReport]  # One for each origin of places.
    texts: InputReport
    homes: int


@dataclass(frozen=True)
class _Places:
    """The tables that the places came from."""

    folder: Path
    origins: list[Origin]
    first_origin: np.ndarray  # For each input, the position of its first table in ``origins``.
    classification: Classification  # It tells which are homes.


def files_of(inputs: Inputs) -> list[Input]:
    """Each file or frame. A path is whole, as a worker may run in another folder."""
    return [
        Input(table, item.resolve() if isinstance(item, Path) else item)
        for table in ("places", "texts")
        for item, _ in inputs.tasks(table)
    ]


def sort(
    inputs: Inputs,
    options: ReadOptions,
    folder: Path,
    spread: cluster.Spread,
    classification: Classification,
) -> pd.DataFrame:
    """Write the inputs' rows in a folder, and give their runs by block. It prints the account."""
    files = files_of(inputs.unseen(options))
    read: list[_Read] = []
    with runtime.progress("Reading", len(files)) as advance:
        shared = (folder, replace(options, reports=[]))
        for result in spread(_read, enumerate(files), shared):
            read.append(result)
            options.reports += result.reports
            advance(1)
    origins = [origin for result in read for origin in result.origins]
    first_origin = np.cumsum([0, *(len(result.origins) for result in read)])
    places = _Places(folder, origins, first_origin, classification)
    by_block = [runs for result in read for runs in result.by_block]
    shares = _shares([runs for result in read for runs in result.by_id])

    home_count = 0
    unplaced = InputReport("texts", "")
    with runtime.progress("Sorting into tiles", len(shares)) as advance:
        for joined in spread(_join, enumerate(shares), places):
            by_block += joined.by_block
            home_count += joined.homes
            for origin, report in zip(origins, joined.reports, strict=True):
                _add(origin.report, report)
            _add(unplaced, joined.texts)
            advance(1)
    for file in folder.glob("by-id-*.arrow"):
        file.unlink()
    for table in _BLOCK_BY:
        reports = [report for result in read for report in result.reports if report.table == table]
        if reports:
            require_rows(reports, reports[0].source)
    for reason, rows in unplaced.left_out.items():
        options.leave_out("texts", reason, rows)
    if home_count:
        options.note("places", homes.note(home_count))
    runtime.say(describe(options.summary()))
    if not by_block:
        raise InputError(
            "No row has a position. Texts need lat and lon, or the id of one of the --places."
        )
    return pd.concat(by_block, ignore_index=True).rename(columns={"key": "block"})


def rows_of(runs: pd.DataFrame, table: str, folder: Path) -> Iterator[pd.DataFrame]:
    """The places or the texts of some runs, a file at a time. No other rows are read."""
    for name, in_file in runs[runs["table"] == table].groupby("file", sort=False):
        spans = zip(in_file["start"].tolist(), in_file["rows"].tolist(), strict=True)
        rows = np.concatenate([np.arange(start, start + size) for start, size in spans])
        with pa.memory_map(str(folder / str(name))) as source:
            yield pa.ipc.open_file(source).read_all().take(rows).to_pandas()


def categories(runs: pd.DataFrame, folder: Path) -> pd.Series:
    """How many of the sorted places have each cell of categories."""
    counts: Counter[str] = Counter()
    for places in rows_of(runs, "places", folder):
        counts.update(places["category"].value_counts().to_dict())
    return pd.Series(counts, dtype=np.int64)


def _read(shared: tuple[Path, ReadOptions], numbered: tuple[int, Input]) -> _Read:
    """Sort one input into files: places and reviews by id, and other texts by block."""
    folder, options = shared
    number, (table, item) = numbered
    options = replace(options, reports=[])
    read = _Read([], [], [], options.reports)
    with suppress(NoRowsError):  # The table's other files may have some.
        if table == "places":
            for part, places in enumerate(stream_places(item, options, read.origins)):
                stem = folder / f"by-id-{number}-{part}"
                read.by_id.extend(_by_id(places.assign(_input=number), table, stem))
        else:
            for part, texts in enumerate(read_texts(item, options)):
                reviews = texts["place_id"] != ""
                name = f"{number}-{part}"
                read.by_id.extend(_by_id(texts[reviews], table, folder / f"by-id-{name}"))
                read.by_block.extend(_by_block(texts[~reviews], table, folder / f"texts-{name}"))
    return read


def _shares(by_id: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """The runs, in groups of whole buckets that have about as many rows as a tile."""
    if not by_id:
        return []
    runs = pd.concat(by_id, ignore_index=True)
    rows_so_far = runs.groupby("key")["rows"].sum().cumsum()
    share_of_bucket = rows_so_far // tiles.MAX_ROWS
    return [share for _, share in runs.groupby(runs["key"].map(share_of_bucket))]


def _join(given: _Places, numbered: tuple[int, pd.DataFrame]) -> _Joined:
    """Merge the rows of each place, and give the reviews their places' positions."""
    number, runs = numbered
    folder = given.folder
    origins = [replace(origin, report=InputReport("places", "")) for origin in given.origins]
    by_block: list[pd.DataFrame] = []
    known = pd.DataFrame({"lat": 0.0, "lon": 0.0, "home": False}, pd.Index([], dtype=TEXT))
    parts = list(rows_of(runs, "places", folder))
    if parts:
        rows = pd.concat(parts, ignore_index=True)
        # Each input numbered its own tables from 0. They now get their positions among all.
        rows["_table"] += given.first_origin[rows.pop("_input")]
        places = merge.scrubbed(merge_places(rows, origins))
        by_block += _by_block(places, "places", folder / f"places-{number}")
        is_home = homes.kinds_of_home(places, given.classification) != ""
        known = places.assign(home=is_home).set_index("place_id")

    report = InputReport("texts", "")
    for part, texts in enumerate(rows_of(runs, "texts", folder)):
        placed = word_counts.placed(texts, known)
        used = np.ones(len(texts), bool)
        for reason, unplaced in placed.left_out.items():
            report.leave_out(reason, (unplaced & used).sum())
            used &= ~unplaced
        texts = texts.assign(lat=placed.lat, lon=placed.lon)[used]
        by_block += _by_block(texts, "texts", folder / f"reviews-{number}-{part}")
    return _Joined(by_block, [origin.report for origin in origins], report, known["home"].sum())


def _add(report: InputReport, more: InputReport) -> None:
    """Add to a report the rows that a worker left out, and its notes."""
    for reason, rows in more.left_out.items():
        report.leave_out(reason, rows)
    for note in more.notes:
        report.note(note)


def _by_id(rows: pd.DataFrame, table: str, stem: Path) -> list[pd.DataFrame]:
    """Write rows sorted by the bucket of their place's id, and give their runs.

    A place without an id goes by its latitude, so that those which will get the same id meet.
    """
    by_id = pd.util.hash_array(rows["place_id"].to_numpy(object), categorize=False)
    lat = rows["lat"].to_numpy(np.float64).round(_ID_DECIMALS)
    by_spot = pd.util.hash_array(lat + 0.0)  # Adding makes -0 into 0.
    keys = np.where(rows["place_id"] == "", by_spot, by_id) % _BUCKETS
    return _written(rows, keys, table, stem)


def _by_block(rows: pd.DataFrame, table: str, stem: Path) -> list[pd.DataFrame]:
    """Write rows sorted by their block, and give their runs."""
    return _written(rows, tiles.blocks_of(rows, _BLOCK_BY[table]), table, stem)


def _written(rows: pd.DataFrame, keys: np.ndarray, table: str, stem: Path) -> list[pd.DataFrame]:
    """Write rows as one file, in the order of their keys. Gives its runs, unless it has none."""
    if not len(rows):
        return []
    order = np.argsort(keys, kind="stable")
    contents = pa.Table.from_pandas(rows, preserve_index=False).take(order)
    file = stem.with_suffix(".arrow")
    with pa.ipc.new_file(file, contents.schema) as writer:
        writer.write_table(contents)
    key, start, size = np.unique(keys[order], return_index=True, return_counts=True)
    runs = {"key": key, "table": table, "file": file.name, "start": start, "rows": size}
    return [pd.DataFrame(runs)]
