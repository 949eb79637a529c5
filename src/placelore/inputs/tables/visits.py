"""Who went where."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from placelore import runtime
from placelore.errors import InputError
from placelore.inputs.empty import unless_empty
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.cells import Rows
from placelore.inputs.parsing.dates import read_times
from placelore.inputs.parsing.roles import PLACE, POSITION, PUBLISHED_PLACE, TIME, USER, Schema
from placelore.inputs.reader import Table, open_tables
from placelore.inputs.sources import Source
from placelore.inputs.tables.visit_columns import check_columns
from placelore.text import TEXT

SCHEMA = Schema(
    "visits",
    {
        "user_id": USER,
        "place_id": f"{PLACE} > place venue poi business item > {PUBLISHED_PLACE}",
        "count": "count > visits visit_count checkins checkin_count frequency freq"
        " > click_times num_repeat",
        "rating": "rating > stars",
        **TIME,
        **POSITION,
        "name": "venue_name place_name business_name poi_name",
        "category": "venue_category venue_category_name place_category"
        " > category categories category_name",
    },
    "user_id place_id",
    lenient="lat lon geometry name category",
)
RECENT = Schema(
    "recent", {"user_id": USER, "place_id": SCHEMA.roles["place_id"], **TIME}, "place_id time"
)

FIVE_STARS = (1.0, 5.0)
# Ratings that stop short of this may as well be from one to three, where a 2 is not low.
_PLAINLY_FIVE_STARS = 4
_ASK_FOR_SCALE = "Give the worst rating and the best with --rating-scale LOW,HIGH"
_IDS = ("user_id", "place_id")


@dataclass
class RatingCheck:
    """Holds the ratings of a run to their scale: one that is known, or else plainly one to five.

    Attributes:
        known: The scale that the user gave, or that a guide has kept.
        highest: The highest rating so far.
        where: The file, row and column of that rating.
    """

    known: tuple[float, float] | None
    highest: float = -np.inf
    where: str = ""

    def read(self, rows: Rows) -> np.ndarray:
        """The ratings of a batch, NaN where blank."""
        ratings = np.where(rows.kept, rows.numbers("rating"), np.nan)
        worst, best = self.known or FIVE_STARS
        if self.known:
            problem = (
                f"is outside the scale of ratings, {worst:g} to {best:g}. Correct it, leave the "
                f"cell blank, {rows.or_ignore('rating')}"
            )
        else:
            problem = (
                f"is not from 1 to 5, so the scale of the ratings is unknown. {_ASK_FOR_SCALE}; "
                "or, if the cell is wrong, correct it or leave it blank."
            )
        rows.refuse((ratings < worst) | (ratings > best), "rating", problem)

        if (ratings > self.highest).any():
            row = int(np.nanargmax(ratings))
            self.highest = float(ratings[row])
            self.where = f"{rows.where(row)}, column {rows.header('rating')!r}"
        return ratings.astype(np.float32)

    def scale(self) -> tuple[float, float] | None:
        """The scale, once all rows have been read. None if none is known and none is needed."""
        if self.known or not self.where:
            return self.known
        if self.highest < _PLAINLY_FIVE_STARS:
            raise InputError(
                f"{self.where}: the highest rating is {self.highest:g}, which may be the best of "
                f"its scale or not. {_ASK_FOR_SCALE}, such as 1,5 or 1,3."
            )
        return FIVE_STARS


def read_visits(source: Source, options: ReadOptions) -> pd.DataFrame:
    """``user_id, place_id, count, time, utc``, with repeats kept.

    The ids are categorical, with sorted categories.
    """
    return join_visits(list(visit_batches(source, options)))


def visit_batches(source: Source, options: ReadOptions) -> Iterator[pd.DataFrame]:
    """The same in batches, with the ids as text. The report is whole after the last."""
    for table in open_tables(source, SCHEMA, options):
        yield from table_batches(table)


def table_batches(table: Table, ratings: RatingCheck | None = None) -> Iterator[pd.DataFrame]:
    """The batches of one table. With a check for them, they have a column ``rating`` too."""
    for number, rows in enumerate(table):
        users = rows.required_ids("user_id")
        places = rows.required_ids("place_id")
        time, utc = read_times(rows)
        columns = {"count": rows.weights("count"), "time": time, "utc": utc}
        if ratings is not None:
            columns["rating"] = ratings.read(rows)
        if number == 0:
            check_columns(rows, users, places, uses_ratings=ratings is not None)
        yield rows.frame(user_id=users, place_id=places, **columns)


def read_recent(source: Source, options: ReadOptions) -> pd.DataFrame:
    """One person's latest visits, if any: ``user_id`` (or blank), ``place_id, time, utc``."""

    def read(source: Source) -> list[pd.DataFrame]:
        frames = []
        for table in open_tables(source, RECENT, options):
            for rows in table:
                time, utc = read_times(rows)
                rows.refuse(np.isnat(time), "time", "is blank. A recent visit needs a time")
                users = rows.ids("user_id")
                places = rows.required_ids("place_id")
                frames.append(rows.frame(user_id=users, place_id=places, time=time, utc=utc))
        return frames

    frames = unless_empty(read, source, RECENT.name, options)
    if frames:
        return pd.concat(frames, ignore_index=True)
    return pd.DataFrame(
        {"user_id": [], "place_id": [], "time": pd.to_datetime([]), "utc": pd.array([], bool)}
    )


def join_visits(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Batches, and frames that were joined before, as one frame with categorical ids."""
    id_columns = [[frame[role] for frame in frames] for role in _IDS]
    users, places = runtime.parallel(_categorical, id_columns)
    joined = pd.concat([frame.drop(columns=list(_IDS)) for frame in frames], ignore_index=True)
    joined.insert(0, "user_id", users)
    joined.insert(1, "place_id", places)
    return joined


def _categorical(parts: list[pd.Series]) -> pd.Categorical:
    """Columns of ids, as text or categorical, end to end. Each id is hashed once, in Arrow."""
    # Of a part that is categorical already, only the categories need a new code.
    texts = [part.cat.categories if _is_categorical(part) else part for part in parts]
    chunks = []
    for text in texts:
        chunks += pa.chunked_array(pa.array(text, pa.large_string())).chunks
    encoded = pa.chunked_array(chunks, pa.large_string()).dictionary_encode().chunks
    if not encoded:
        return pd.Categorical(pd.array([], TEXT))

    # The last chunk's dictionary has every id. The codes are the ids' ranks in sorted order.
    dictionary = encoded[-1].dictionary
    order = pc.sort_indices(dictionary).to_numpy()
    ranks = np.argsort(order).astype(np.int32)
    text_codes = np.concatenate([ranks[chunk.indices.to_numpy()] for chunk in encoded])

    ends = np.cumsum([len(text) for text in texts])
    codes = []
    for part, own in zip(parts, np.split(text_codes, ends[:-1]), strict=True):
        codes.append(own[part.cat.codes] if _is_categorical(part) else own)
    categories = pd.Index(pd.array(dictionary.take(order), TEXT))
    return pd.Categorical.from_codes(np.concatenate(codes), categories)


def _is_categorical(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)
