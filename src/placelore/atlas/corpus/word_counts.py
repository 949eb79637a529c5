"""Reading texts as numbered words, here or on Dask's workers. The texts are never stored."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore import cluster, runtime
from placelore.atlas.corpus.corpus import empty_table
from placelore.atlas.corpus.locating import distinct_points
from placelore.atlas.corpus.privacy import hidden_ids, user_hashes
from placelore.inputs.fingerprints import SEEN
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.times import hour_of_week, timezone_at
from placelore.inputs.reader import NoRowsError
from placelore.inputs.report import InputReport
from placelore.inputs.sources import Item
from placelore.inputs.tables.texts import read_texts
from placelore.spatial.ground import lies_beyond
from placelore.spatial.sphere import haversine_km
from placelore.text import TEXT
from placelore.text.bags import Bags, bags, joined
from placelore.text.tokens import Tokeniser

# The reasons for which a text is left out.
UNKNOWN_PLACE = "place id not among the places"
AT_HOME = "a review of a private home"
_NO_WORD = "no word in the text"

_PIECE = 62_500  # Texts that one thread tokenises at a time.
_FEWEST_PIECES = 4  # So many are read at a time, or one for each thread if that is more.
_ROWS_BETWEEN_MERGES = 1_000_000
_REVIEW_KM = 5  # A text written further from its place counts only where it was written.
_TILES_TO_A_DEGREE = 100  # The time zone is looked up once for each such tile.


class Known(NamedTuple):
    """What an atlas had when it counted a file."""

    ids: pd.Index  # Of its regions and places.
    ground: shapely.Geometry | None  # From which it took rows, or None if it took them all.


# A file or frame to read, and what was known if it was counted before.
Task = tuple[Item, Known | None]


@dataclass(frozen=True)
class Context:
    """What reading needs besides the texts.

    Attributes:
        places: Their lat, lon and home, indexed by place id.
        timezone: The zone of all texts. Without one, each has that of its position.
        tokeniser: What splits the texts into words.
    """

    places: pd.DataFrame
    timezone: str | None
    tokeniser: Tokeniser


@dataclass(frozen=True)
class Texts:
    """Texts as they have been read.

    Attributes:
        table: Each one's lat, lon, hour of the week (or −1), the place that it reviews (or −1), a
            hash of its author (or 0), and how many copies the row stands for.
        bags: Their words.
        left_out: How many others were left out, by the reason.
    """

    table: pd.DataFrame
    bags: Bags
    left_out: pd.Series


def read(
    context: Context, tasks: list[Task], options: ReadOptions, spread: cluster.Spread | None
) -> Texts:
    """Read the texts of some files or frames: on workers if ``spread`` is given, or else here."""
    with runtime.progress("Counting texts") as advance:
        if spread:
            parts = _parts_from_workers(context, tasks, options, advance, spread)
        else:
            parts = _parts(context, tasks, options, advance)
        texts = _total(context, parts)
    for reason, count in texts.left_out.items():
        options.leave_out("texts", str(reason), count)
    return texts


def of_batches(context: Context, batches: Iterable[pd.DataFrame]) -> Texts:
    """Return the texts of batches that ``read_texts`` gave."""
    return _total(context, (_tokenised(context, None, batch) for batch in batches))


def sources_of(tasks: Sequence[Task]) -> list[tuple[list[Item], Known | None]]:
    """Return the new files as one source, and then each that was counted before as another."""
    fresh = [item for item, known in tasks if known is None]
    sources: list[tuple[list[Item], Known | None]] = [(fresh, None)] if fresh else []
    sources += [([item], known) for item, known in tasks if known is not None]
    return sources


def _parts(
    context: Context, tasks: list[Task], options: ReadOptions, advance: runtime.Advance
) -> Iterator[Texts]:
    for items, known in sources_of(tasks):
        pieces = _pieces(_batches(items, known, options))
        take = partial(_take, pieces, max(runtime.threads(), _FEWEST_PIECES))
        tokenise = partial(_tokenised, context, known)
        waiting = take()
        while waiting:
            advance(sum(map(len, waiting)))
            # The next pieces are read while these are tokenised.
            done, waiting = runtime.together(partial(runtime.parallel, tokenise, waiting), take)
            yield from done


def _batches(
    items: list[Item], known: Known | None, options: ReadOptions
) -> Iterator[pd.DataFrame]:
    """The texts of some files. One that comes again is read on its earlier ground as well."""
    if known is None:
        yield from read_texts(items, options)
        return
    # The union with None, which stands for everywhere, is None.
    reading = replace(options, ground=shapely.union(options.ground, known.ground))
    with suppress(NoRowsError):
        yield from read_texts(items, reading)


def _pieces(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    for batch in batches:
        for start in range(0, len(batch), _PIECE):
            yield batch.iloc[start : start + _PIECE]


def _take(pieces: Iterator[pd.DataFrame], count: int) -> list[pd.DataFrame]:
    return list(islice(pieces, count))


def _parts_from_workers(
    context: Context,
    tasks: list[Task],
    options: ReadOptions,
    advance: runtime.Advance,
    spread: cluster.Spread,
) -> Iterator[Texts]:
    shards = []
    for item, known in tasks:
        # A worker may run in another folder.
        absolute = item.resolve() if isinstance(item, Path) else item
        shards.append((absolute, known))
    shared = (context, replace(options, reports=[]))
    for part, reports in spread(_read_shard, shards, shared):
        options.reports += reports
        advance(part.table["copies"].sum())
        yield part


def _read_shard(shared: tuple[Context, ReadOptions], task: Task) -> tuple[Texts, list[InputReport]]:
    """Read one file on a worker."""
    context, options = shared
    options = replace(options, reports=[])
    parts = _parts(context, [task], options, lambda rows: None)
    try:
        return _total(context, parts), options.reports
    except NoRowsError:  # The other files may have some.
        return _total(context, []), options.reports


class Placed(NamedTuple):
    """Where some texts are."""

    lat: np.ndarray  # Its own, or else its place's. NaN where there is neither.
    lon: np.ndarray
    place: np.ndarray  # The row of the place that it reviews, or −1.
    left_out: dict[str, np.ndarray]  # Reasons, and the texts that each holds for.


def placed(texts: pd.DataFrame, places: pd.DataFrame) -> Placed:
    """Join texts to the places that they name, which are given as ``lat, lon, home`` by id."""
    codes, ids = texts["place_id"].factorize()
    place = places.index.get_indexer(ids)
    unknown = place < 0
    place[unknown] = places.index.get_indexer(hidden_ids(ids[unknown]))
    place = place[codes].astype(np.int32)
    at_home = np.append(places["home"], False)[place].astype(bool)

    lat = texts["lat"].to_numpy(np.float64, copy=True)
    lon = texts["lon"].to_numpy(np.float64, copy=True)
    reviews = np.flatnonzero(place >= 0)
    place_lat = places["lat"].to_numpy()[place[reviews]]
    place_lon = places["lon"].to_numpy()[place[reviews]]
    lat[reviews] = np.where(np.isnan(lat[reviews]), place_lat, lat[reviews])
    lon[reviews] = np.where(np.isnan(lon[reviews]), place_lon, lon[reviews])
    km = haversine_km(lat[reviews], lon[reviews], place_lat, place_lon)
    place[reviews[km > _REVIEW_KM]] = -1
    return Placed(lat, lon, place, {AT_HOME: at_home, UNKNOWN_PLACE: np.isnan(lat)})


def _tokenised(context: Context, known: Known | None, texts: pd.DataFrame) -> Texts:
    """One piece of a table as words. ``known`` is as in a ``Task``."""
    where = placed(texts, context.places)
    words = bags(texts["text"], context.tokeniser)
    is_empty = np.diff(words.starts)[words.rows] == 0
    reasons = {SEEN: _counted_before(texts, known), **where.left_out, _NO_WORD: is_empty}

    # A text is left out for the first reason that holds.
    used = np.ones(len(texts), bool)
    left_out = {}
    for reason, holds in reasons.items():
        left_out[reason] = (holds & used).sum()
        used &= ~holds

    columns = {
        "lat": where.lat,
        "lon": where.lon,
        "place": where.place,
        "author": user_hashes(texts["user_id"]),
        "copies": np.int32(1),
    }
    table = pd.DataFrame(columns)[used]
    times = texts["time"].to_numpy()[used]
    is_utc = texts["utc"].to_numpy()[used]
    table["hour"] = _hours(times, is_utc, table, context.timezone)
    return Texts(table, replace(words, rows=words.rows[used]), pd.Series(left_out))


def _counted_before(texts: pd.DataFrame, known: Known | None) -> np.ndarray:
    """Of a file that was counted before, only texts that then had no place or ground count now."""
    if known is None:
        return np.zeros(len(texts), bool)
    codes, ids = texts["place_id"].factorize()
    had_place = ids.isin(known.ids) | hidden_ids(ids).isin(known.ids)
    was_counted = had_place[codes] | texts["lat"].notna().to_numpy()
    if known.ground is None:
        return was_counted
    # Pieces are looked at side by side, and a prepared geometry is not safe on several threads.
    ground = shapely.from_wkb(known.ground.wkb)
    return was_counted & ~lies_beyond(ground, texts["lat"], texts["lon"])


def _hours(
    times: np.ndarray, is_utc: np.ndarray, points: pd.DataFrame, timezone: str | None
) -> np.ndarray:
    """Each text's local hour of the week, or −1."""
    if timezone or not is_utc.any():
        return hour_of_week(times, is_utc, timezone or "UTC")
    tile_lat = np.round(points["lat"].to_numpy() * _TILES_TO_A_DEGREE)
    tile_lon = np.round(points["lon"].to_numpy() * _TILES_TO_A_DEGREE)
    tile, tiles = distinct_points(tile_lat, tile_lon)
    middles = tiles.to_numpy() * (1 / _TILES_TO_A_DEGREE)
    names = [timezone_at(lat, lon) for lat, lon in middles.tolist()]
    return local_hours(times, is_utc, tile, names)


def local_hours(
    times: np.ndarray, is_utc: np.ndarray, areas: np.ndarray, timezones: list[str]
) -> np.ndarray:
    """Return hours of the week, given each time's number among some areas, and their time zones."""
    area_zone, zones = pd.factorize(np.array(timezones))
    hours = np.empty(len(times), np.int16)
    for number, zone in enumerate(zones):
        rows = (area_zone == number)[areas]
        hours[rows] = hour_of_week(times[rows], is_utc[rows], zone)
    return hours


def _total(context: Context, parts: Iterable[Texts]) -> Texts:
    """All parts as one. Now and then equal rows are merged, so that repeats cost no memory."""
    no_rows = empty_table(
        text=TEXT, lat=float, lon=float, place_id=TEXT, user_id=TEXT, time="M8[us]", utc=bool
    )
    merged = _tokenised(context, None, no_rows)
    waiting: list[Texts] = []
    for part in parts:
        waiting_rows = sum(len(texts.table) for texts in waiting)
        if waiting_rows > max(len(merged.table), _ROWS_BETWEEN_MERGES):
            merged = _without_repeats(_joined([merged, *waiting]))
            waiting = []
        waiting.append(part)
    return _joined([merged, *waiting])


def _joined(parts: list[Texts]) -> Texts:
    return Texts(
        table=pd.concat([part.table for part in parts], ignore_index=True),
        bags=joined([part.bags for part in parts]),
        left_out=sum(part.left_out for part in parts),
    )


def _without_repeats(texts: Texts) -> Texts:
    """The texts with equal rows as one, which stands for all their copies."""
    keys = texts.table.drop(columns="copies").assign(text=texts.bags.rows)
    keys = pd.util.hash_pandas_object(keys, index=False, categorize=False)
    codes, distinct = pd.factorize(keys.to_numpy())
    kept = np.empty(len(distinct), np.int64)
    kept[codes] = np.arange(len(codes))
    copies = np.bincount(codes, texts.table["copies"]).astype(np.int32)
    table = texts.table.iloc[kept].assign(copies=copies)
    return Texts(table, replace(texts.bags, rows=texts.bags.rows[kept]), texts.left_out)
