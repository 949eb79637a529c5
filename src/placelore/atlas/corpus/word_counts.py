"""Reading texts as numbered words, here or on Dask's workers. They stay in memory, and are never stored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore import cluster, runtime
from placelore.atlas.corpus.privacy import hidden_ids
from placelore.inputs.fingerprints import SEEN
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.times import hour_of_week, timezone_at
from placelore.inputs.reader import NoRowsError
from placelore.inputs.report import InputReport
from placelore.inputs.sources import Item
from placelore.inputs.tables.texts import read_texts
from placelore.spatial.sphere import haversine_km
from placelore.text import TEXT
from placelore.text.bags import Bags, bags, joined
from placelore.text.tokens import Tokeniser

UNKNOWN_PLACE = "place id not among the places"
AT_HOME = "a review of a private home"

_PIECE = 62_500  # Texts that one thread tokenises at a time.
_ROWS_BETWEEN_MERGES = 1_000_000
_REVIEW_KM = 5  # A text written further from its place counts only where it was written.
_ZONE_TILES = 100  # To a degree.

Task = tuple[
    Item, pd.Index | None
]  # With an index, a file that was counted when the atlas had only those ids.


@dataclass(frozen=True)
class Context:
    """What reading needs besides the texts."""

    places: pd.DataFrame  # lat, lon and home, indexed by place id.
    timezone: str | None
    tokeniser: Tokeniser


@dataclass(frozen=True)
class Texts:
    table: (
        pd.DataFrame
    )  # lat, lon, hour (−1: none), place (−1: none), author (a hash; 0: none), copies
    bags: Bags
    left_out: pd.Series


def read(
    context: Context, tasks: list[Task], options: ReadOptions, spread: cluster.Spread | None
) -> Texts:
    """The texts of some files or frames."""

    def there(spread: cluster.Spread) -> Iterator[Texts]:
        shards = [
            (item if isinstance(item, pd.DataFrame) else item.resolve(), known)
            for item, known in tasks
        ]
        for part, reports in spread(_read_shard, shards, (context, replace(options, reports=[]))):
            options.reports += reports
            advance(part.table["copies"].sum())
            yield part

    with runtime.progress("Counting texts") as advance:
        texts = _total(
            context, there(spread) if spread else _parts(context, tasks, options, advance)
        )
    for reason, rows in texts.left_out.items():
        options.leave_out("texts", str(reason), rows)
    return texts


def of_batches(context: Context, batches: Iterable[pd.DataFrame]) -> Texts:
    """The texts of batches that ``read_texts`` gave."""
    return _total(context, (_tokenised(context, None, batch) for batch in batches))


def _parts(
    context: Context, tasks: list[Task], options: ReadOptions, advance: runtime.Advance
) -> Iterator[Texts]:
    fresh = [item for item, known in tasks if known is None]
    groups = [
        *([(fresh, None)] if fresh else []),
        *(([item], known) for item, known in tasks if known is not None),
    ]
    for items, known in groups:
        batches = read_texts(items, options)
        pieces = (
            batch.iloc[at : at + _PIECE] for batch in batches for at in range(0, len(batch), _PIECE)
        )
        take = partial(_take, pieces, max(runtime.threads(), 4))
        group = take()
        while group:  # The next pieces are read while these are tokenised.
            advance(sum(map(len, group)))
            done, group = runtime.together(
                partial(runtime.parallel, partial(_tokenised, context, known), group), take
            )
            yield from done


def _take(pieces: Iterator[pd.DataFrame], count: int) -> list[pd.DataFrame]:
    return list(islice(pieces, count))


def _read_shard(shared: tuple[Context, ReadOptions], task: Task) -> tuple[Texts, list[InputReport]]:
    options = replace(shared[1], reports=[])
    parts = _parts(shared[0], [task], options, lambda rows: None)
    try:
        return _total(shared[0], parts), options.reports
    except NoRowsError:  # The other files may have some.
        return _total(shared[0], []), options.reports


class Placed(NamedTuple):
    """Where some texts are."""

    lat: np.ndarray  # Its own, or else its place's. NaN where there is neither.
    lon: np.ndarray
    place: np.ndarray  # The row of the place that it reviews, or −1.
    left_out: dict[str, np.ndarray]  # Reasons, and the texts that each holds for.


def placed(texts: pd.DataFrame, places: pd.DataFrame) -> Placed:
    """Join texts to the places that they name, given as ``lat, lon, home`` by id."""
    codes, ids = texts["place_id"].factorize()
    place = places.index.get_indexer(ids)
    place[place < 0] = places.index.get_indexer(hidden_ids(ids[place < 0]))
    place = place[codes].astype(np.int32)
    at_home = np.append(places["home"], False)[place].astype(bool)

    lat = texts["lat"].to_numpy(np.float64, copy=True)
    lon = texts["lon"].to_numpy(np.float64, copy=True)
    reviews = np.flatnonzero(place >= 0)
    door_lat, door_lon = places[["lat", "lon"]].to_numpy()[place[reviews]].T
    lat[reviews] = np.where(np.isnan(lat[reviews]), door_lat, lat[reviews])
    lon[reviews] = np.where(np.isnan(lon[reviews]), door_lon, lon[reviews])
    away = haversine_km(lat[reviews], lon[reviews], door_lat, door_lon) > _REVIEW_KM
    place[reviews[away]] = -1
    return Placed(lat, lon, place, {AT_HOME: at_home, UNKNOWN_PLACE: np.isnan(lat)})


def _tokenised(context: Context, known: pd.Index | None, texts: pd.DataFrame) -> Texts:
    lat, lon, place, unplaced = placed(texts, context.places)
    # Of a file that was counted before, only the reviews that then had no place count now.
    seen = np.zeros(len(texts), bool)
    if known is not None:
        codes, ids = texts["place_id"].factorize()
        had = ids.isin(known) | hidden_ids(ids).isin(known)
        seen = had[codes] | texts["lat"].notna().to_numpy()

    bag, used, left_out = bags(texts["text"], context.tokeniser), np.ones(len(texts), bool), {}
    reasons = {SEEN: seen} | unplaced
    for reason, rows in (
        reasons | {"no word in the text": np.diff(bag.starts)[bag.rows] == 0}
    ).items():
        left_out[reason], used = (rows & used).sum(), used & ~rows
    codes, authors = texts["user_id"].factorize()
    author = pd.util.hash_array(authors.to_numpy(object), categorize=False) * (authors != "")
    table = pd.DataFrame(
        {"lat": lat, "lon": lon, "place": place, "author": author[codes], "copies": np.int32(1)}
    )[used]
    table["hour"] = _hours(
        texts["time"].to_numpy()[used], texts["utc"].to_numpy()[used], table, context.timezone
    )
    return Texts(table, replace(bag, rows=bag.rows[used]), pd.Series(left_out))


def _hours(
    times: np.ndarray, utc: np.ndarray, points: pd.DataFrame, timezone: str | None
) -> np.ndarray:
    if timezone or not utc.any():
        return hour_of_week(times, utc, timezone or "UTC")
    tile, tiles = pd.factorize(
        np.round((points["lat"] + 1j * points["lon"]).to_numpy() * _ZONE_TILES)
    )
    zone, zones = pd.factorize(
        np.array([timezone_at(one.real, one.imag) for one in (tiles / _ZONE_TILES).tolist()])
    )
    hours = np.empty(len(times), np.int16)
    for number, name in enumerate(zones):
        rows = zone[tile] == number
        hours[rows] = hour_of_week(times[rows], utc[rows], name)
    return hours


def _total(context: Context, parts: Iterable[Texts]) -> Texts:
    """All parts as one. Now and then equal rows are merged, so that repeats cost no memory."""
    dtypes = {
        "text": TEXT,
        "lat": float,
        "lon": float,
        "place_id": TEXT,
        "user_id": TEXT,
        "time": "M8[us]",
        "utc": bool,
    }
    held = [
        _tokenised(
            context,
            None,
            pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in dtypes.items()}),
        )
    ]
    for part in parts:
        if sum(len(one.table) for one in held[1:]) > max(len(held[0].table), _ROWS_BETWEEN_MERGES):
            held = [_without_repeats(_joined(held))]
        held.append(part)
    return _joined(held)


def _joined(parts: list[Texts]) -> Texts:
    table = pd.concat([part.table for part in parts], ignore_index=True)
    return Texts(table, joined([part.bags for part in parts]), sum(part.left_out for part in parts))


def _without_repeats(texts: Texts) -> Texts:
    keys = texts.table.drop(columns="copies").assign(text=texts.bags.rows)
    codes, distinct = pd.factorize(
        pd.util.hash_pandas_object(keys, index=False, categorize=False).to_numpy()
    )
    kept = np.empty(len(distinct), np.int64)
    kept[codes] = np.arange(len(codes))
    table = texts.table.iloc[kept].assign(
        copies=np.bincount(codes, texts.table["copies"]).astype(np.int32)
    )
    return Texts(table, replace(texts.bags, rows=texts.bags.rows[kept]), texts.left_out)
