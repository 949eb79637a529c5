"""A newer extract, which replaces the places of an older one on its ground.

A table of places adds to an atlas, as it may list only some. An extract lists all that is mapped,
so a place that it lacks is gone.
"""

import numpy as np
import pandas as pd

from placelore.atlas.corpus import merge
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.places import NewPlaces
from placelore.inputs.options import ReadOptions
from placelore.spatial.coverage import Mapped, covered
from placelore.spatial.ground import lies_beyond
from placelore.streets.model import StreetMap
from placelore.text import TEXT, is_among

_ELEMENT_ID = r"([nwr])(\d{1,18})"
_MOST = 0.5


def superseded(
    corpus: Corpus,
    earlier: Corpus,
    news: NewPlaces,
    streets: StreetMap | None,
    options: ReadOptions,
) -> Corpus:
    """Return the corpus without the places of earlier extracts that this run's extracts lack.

    Args:
        corpus: The corpus with the places of this run.
        earlier: The corpus before this run.
        news: The places of this run.
        streets: The streets of this run. A file that has none is no whole extract.
        options: It has the ground that was read, and takes the notes.
    """
    if not len(news.given):
        return corpus
    ids = corpus.places["place_id"]
    is_given = is_among(ids, news.given)
    is_listed = is_among(ids, news.extracted)
    is_older = is_among(ids, extracted_ids(earlier)) & ~is_given
    is_gone = np.zeros(len(ids), bool)
    is_whole = streets is not None and is_listed.any()
    if is_whole and is_older.any():
        listed = corpus.places[is_listed]
        is_gone[is_older] = _on_its_ground(
            corpus.places[is_older], earlier, listed, streets, options
        )
        doubt = _doubt(corpus.places[is_gone], listed, earlier)
        if doubt:
            options.note("places", f"{is_gone.sum():,} that it lacks are kept, as {doubt}")
            is_gone[:] = False
            is_whole = False

    record = pd.DataFrame({"id": ids, "is_latest": is_listed & is_whole})
    record = record[(is_listed | is_older) & ~is_gone].reset_index(drop=True)
    corpus = corpus.changed(extracted=record)
    if not is_gone.any():
        return corpus
    options.note("places", f"{is_gone.sum():,} of an older extract are gone, and are taken out")
    return merge.set_places(corpus, corpus.places[~is_gone]).classified()


def extracted_ids(corpus: Corpus) -> pd.Series:
    """Return the stored ids of the places that came from extracts."""
    if corpus.extracted is not None:
        return corpus.extracted["id"]
    # Files of formats 1 and 2 do not record that, but an extract's ids have a form of their own.
    ids = corpus.places["place_id"]
    is_element = ids.str.fullmatch(_ELEMENT_ID).to_numpy(bool)
    if is_element.sum() <= _MOST * corpus.public.sum():
        return pd.Series([], dtype=TEXT)
    return ids if is_element[corpus.public].all() else ids[is_element]


def street_points(streets: StreetMap | None) -> pd.DataFrame:
    """Return the ``lat`` and ``lon`` of points along the streets, if there are any."""
    if streets is None:
        return pd.DataFrame({"lat": [], "lon": []})
    return pd.DataFrame({"lat": streets.network.lat, "lon": streets.network.lon})


def _on_its_ground(
    lacking: pd.DataFrame,
    earlier: Corpus,
    listed: pd.DataFrame,
    streets: StreetMap | None,
    options: ReadOptions,
) -> np.ndarray:
    """Say which of some earlier places the newer extracts would list, if they were still there."""
    before = Mapped(earlier.places, street_points(earlier.streets))
    is_covered = covered(lacking, before, Mapped(listed, street_points(streets)))
    if options.ground is None:
        return is_covered
    return is_covered & ~lies_beyond(options.ground, lacking["lat"], lacking["lon"])


def _doubt(lacking: pd.DataFrame, listed: pd.DataFrame, earlier: Corpus) -> str:
    """Return why the places that an extract lacks may not be gone, or "" if they are."""
    if not len(lacking):
        return ""
    stayed = is_among(listed["place_id"], earlier.places["place_id"]).sum()
    of_absent_categories = (~lacking["category"].isin(listed["category"])).sum()
    if of_absent_categories > _MOST * (stayed + len(lacking)):
        return "it holds only some sorts of place"
    return "it is older than they are" if are_newer(lacking, listed) else ""


def are_newer(lacking: pd.DataFrame, listed: pd.DataFrame) -> bool:
    """Say whether most of the places that an extract lacks were mapped after all that it lists."""
    # OpenStreetMap numbers its nodes, its ways and its relations in the order of their making.
    highest = _numbers(listed).groupby("type")["number"].max()
    numbers = _numbers(lacking)
    is_later = numbers["number"].to_numpy() > highest.reindex(numbers["type"]).to_numpy(float)
    return bool(is_later.sum() > max(1, _MOST * len(numbers)))


def _numbers(places: pd.DataFrame) -> pd.DataFrame:
    """Return the ``type`` and the ``number`` of each place whose id is an element's."""
    parts = places["place_id"].str.extract(f"^{_ELEMENT_ID}$").dropna()
    return parts.set_axis(["type", "number"], axis="columns").astype({"number": "int64"})
