"""Who went where."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from placelore import runtime
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.dates import read_times
from placelore.inputs.parsing.roles import PLACE, POSITION, PUBLISHED_PLACE, TIME, USER, Schema
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source
from placelore.text import TEXT

SCHEMA = Schema(
    "visits",
    {
        "user_id": USER,
        "place_id": f"{PLACE} > place venue poi business item > {PUBLISHED_PLACE}",
        "count": "count > visits visit_count checkins checkin_count frequency freq > click_times num_repeat",
        "rating": "rating > stars",
        **TIME,
        **POSITION,
        "name": "venue_name place_name business_name poi_name",
        "category": "venue_category venue_category_name place_category > category categories category_name",
    },
    "user_id place_id",
    lenient="rating lat lon geometry name category",
)
RECENT = Schema(
    "recent", {"user_id": USER, "place_id": SCHEMA.roles["place_id"], **TIME}, "place_id time"
)
_IDS = ("user_id", "place_id")


def read_visits(source: Source, options: ReadOptions, ratings: bool = False) -> pd.DataFrame:
    """``user_id, place_id, count, time, utc``, and if asked ``rating``, on the file's own scale and NaN where blank.

    The ids are categorical, with sorted categories. Repeats are kept.
    """
    return join_visits(list(visit_batches(source, options, ratings)))


def visit_batches(
    source: Source, options: ReadOptions, ratings: bool = False
) -> Iterator[pd.DataFrame]:
    """The same in batches, with the ids as text. The report is whole once the last has been taken."""
    for table in open_tables(source, SCHEMA, options):
        for rows in table:
            ids = {role: rows.required_ids(role) for role in _IDS}
            time, utc = read_times(rows)
            more = {"rating": rows.numbers("rating").astype(np.float32)} if ratings else {}
            yield rows.frame(**ids, count=rows.weights("count"), time=time, utc=utc, **more)


def read_recent(source: Source, options: ReadOptions) -> pd.DataFrame:
    """One person's latest visits: ``user_id`` (empty if not given), ``place_id, time, utc``. There may be none."""
    frames = [
        pd.DataFrame(
            {"user_id": [], "place_id": [], "time": pd.to_datetime([]), "utc": pd.array([], bool)}
        )
    ]
    for table in (
        []
        if isinstance(source, pd.DataFrame) and source.empty
        else open_tables(source, RECENT, options)
    ):
        for rows in table:
            time, utc = read_times(rows)
            rows.refuse(pd.isna(time), "time", "is blank. A recent visit needs a time")
            frames.append(
                rows.frame(
                    user_id=rows.ids("user_id"),
                    place_id=rows.required_ids("place_id"),
                    time=time,
                    utc=utc,
                )
            )
    return pd.concat(frames[1:] or frames, ignore_index=True)


def join_visits(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Batches, and frames that were joined before, as one frame. They lose their id columns."""
    ids = runtime.parallel(_categorical, [[frame.pop(role) for frame in frames] for role in _IDS])
    return pd.concat(frames, ignore_index=True).assign(**dict(zip(_IDS, ids, strict=True)))[
        [*_IDS, *frames[0]]
    ]


def _categorical(parts: list[pd.Series]) -> pd.Categorical:
    """Columns of ids, as text or categorical, end to end. Each id is hashed once, in Arrow."""
    coded = [isinstance(part.dtype, pd.CategoricalDtype) for part in parts]
    texts = [
        part.cat.categories if known else part for part, known in zip(parts, coded, strict=True)
    ]
    chunks = [
        chunk
        for text in texts
        for chunk in pa.chunked_array(pa.array(text, pa.large_string())).chunks
    ]
    found = pa.chunked_array(chunks, pa.large_string()).dictionary_encode().chunks
    if not found:
        return pd.Categorical(pd.array([], TEXT))
    order = pc.sort_indices(found[-1].dictionary).to_numpy()
    rank = np.argsort(order).astype(np.int32)
    codes = np.concatenate([rank[chunk.indices.to_numpy()] for chunk in found])
    own = np.split(codes, np.cumsum(list(map(len, texts)))[:-1])
    own = [
        to[part.cat.codes] if known else to
        for to, part, known in zip(own, parts, coded, strict=True)
    ]
    return pd.Categorical.from_codes(
        np.concatenate(own), pd.Index(pd.array(found[-1].dictionary.take(order), TEXT))
    )
