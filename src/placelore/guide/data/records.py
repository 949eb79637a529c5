"""What a guide keeps only so that an update gives what one fit of everything would."""

from collections.abc import Iterable
from dataclasses import field

import numpy as np
import pandas as pd

from placelore.guide.data.events import Events
from placelore.storage import replace, saved
from placelore.text import TEXT

# What may be known of a place that the guide has no row for.
HOME = "home"
CLOSED = "closed"
REMOVED = "removed"


@saved("guide.records")
class Records:
    """No query reads these, but for the scale.

    Attributes:
        rating_scale: The worst rating and the best, once a table has had ratings.
        ratings: Each pair's latest rating, as an event whose count is the rating. None if the
            guide has had none, or is from a format that did not keep them.
        set_aside: The visits of the pairs whose latest rating is low. A better one restores them.
        fingerprints: Those of the tables of visits that have been counted.
        digests: Those of the files that a guide of format 1 or 2 has counted, byte for byte.
        marks: ``hidden_id, mark``: which places are homes, closed or removed, by their hashed ids.
        atlas_places: What the atlas says of its places that the guide has no row for.
        anchored: Whether days that counted from an unknown moment have been moved to real dates.
    """

    rating_scale: tuple[float, float] | None = None
    ratings: Events | None = None
    set_aside: Events | None = None
    fingerprints: list[str] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)
    marks: pd.DataFrame | None = None
    atlas_places: pd.DataFrame | None = None
    anchored: bool = False

    def marked(self, mark: str, place_ids: pd.Index | pd.Series) -> np.ndarray:
        """Which of these places have the mark."""
        if self.marks is None or not (self.marks["mark"] == mark).any():
            return np.zeros(len(place_ids), bool)
        return hidden(place_ids).isin(self.marks["hidden_id"][self.marks["mark"] == mark])

    def with_mark(self, mark: str, hidden_ids: Iterable[str]) -> "Records":
        """The records with this mark on more places, whose ids are hidden already."""
        more = pd.DataFrame({"hidden_id": list(hidden_ids), "mark": mark}, dtype=TEXT)
        if more.empty:
            return self
        marks = pd.concat([self.marks, more]).drop_duplicates()
        return replace(self, marks=marks.sort_values(["mark", "hidden_id"], ignore_index=True))

    def without_mark(self, mark: str, place_ids: pd.Series) -> "Records":
        """The records with this mark taken off some places."""
        if self.marks is None or not (self.marks["mark"] == mark).any():
            return self
        lifted = (self.marks["mark"] == mark) & self.marks["hidden_id"].isin(hidden(place_ids))
        return replace(self, marks=self.marks[~lifted].reset_index(drop=True))


def hidden(place_ids: Iterable[str]) -> pd.Index:
    """Ids hashed as an atlas hashes those of homes."""
    from placelore.atlas.corpus.privacy import hidden_ids

    return hidden_ids(place_ids)
