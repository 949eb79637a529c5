"""The user's own candidate sites."""

import pandas as pd

from placelore.atlas.analysis.siting.shops import is_near
from placelore.atlas.analysis.targets import numbered, one_position_each
from placelore.atlas.corpus.corpus import Corpus
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.points import read_sites


def given(corpus: Corpus, source: Source, options: ReadOptions, km: float) -> pd.DataFrame:
    """id, name, lat, lon: the user's candidates, each once."""
    rows = read_sites(source, options).drop(columns="value")
    ids = numbered(rows["id"])
    rows = one_position_each(rows.dropna(subset="lat"))

    # Two units in one building are two sites. Where they have no ids, their names tell them apart.
    identity = rows.assign(name=rows["name"].where(rows["id"] == "", ""))
    repeated = identity.duplicated()
    options.leave_out("points", "repeats an earlier site", int(repeated.sum()))
    sites = rows[~repeated]

    near = is_near(corpus, sites, km)
    if not near.any():
        raise InputError(
            "No candidate has a place or a text near it. "
            "Are they of the same city, and are lat and lon swapped?"
        )
    reason = "no place or text nearby, so nothing to rank it by"
    options.leave_out("points", reason, int((~near).sum()))
    return sites[near].assign(id=ids).reset_index(drop=True)
