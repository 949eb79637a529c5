"""Who went where."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from placelore.inputs.context import Reading, Source
from placelore.inputs.dates import read_times
from placelore.inputs.roles import TABLES
from placelore.inputs.tables import open_tables

_IDS = ("user_id", "place_id")


def read_visits(source: Source, reading: Reading) -> pd.DataFrame:
    """``user_id, place_id, count, time, utc``. The ids are categorical, with sorted categories. Repeats are kept."""
    return join_visits(list(visit_batches(source, reading)))


def visit_batches(source: Source, reading: Reading) -> Iterator[pd.DataFrame]:
    """The same in batches, each with categories of its own. The account is whole once the last has been taken."""
    for table in open_tables(source, TABLES["visits"], reading):
        for rows in table:
            ids = {role: rows.required_ids(role) for role in _IDS}
            time, utc = read_times(rows)
            frame = rows.frame(**ids, count=rows.weights("count"), time=time, utc=utc)
            yield frame.assign(**{role: pd.Categorical.from_codes(*frame[role].factorize()) for role in _IDS})


def join_visits(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Batches as one frame. They lose their id columns."""
    ids = {role: _united([frame.pop(role).array for frame in frames]) for role in _IDS}
    return pd.concat([pd.DataFrame(ids), pd.concat(frames, ignore_index=True)], axis=1)


def _united(parts: list[pd.Categorical]) -> pd.Categorical:
    """As ``union_categoricals``, which would look all the ids up anew for each part."""
    codes, ids = pd.concat([pd.Series(part.categories.array) for part in parts]).factorize(sort=True)
    own = np.split(codes.astype(np.int32), np.cumsum([len(part.categories) for part in parts])[:-1])
    return pd.Categorical.from_codes(np.concatenate([to[part.codes] for to, part in zip(own, parts, strict=True)]), ids)
