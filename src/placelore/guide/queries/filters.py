"""What a query asks of the places in a list."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from placelore.query import Ids


@dataclass(frozen=True)
class Filters:
    """The filters as the user gave them. ``Guide.recommend`` describes each."""

    disliked: Ids | None = None
    words: str | None = None
    time: str | datetime | None = None
    near: Sequence[float] | str | None = None
    within_km: float | None = None
    among: Ids | None = None
    category: Ids | None = None
    exclude: Ids | None = None
    revisits: bool = False
    everything: bool = False
    homes: bool = False
    unvisited: bool = False
    diversity: float = 0.0
    explain: bool = False
    offset: int = 0

    @property
    def has_wishes(self) -> bool:
        """Whether they say where the person is, or what the person wants or dislikes."""
        wishes = (self.near, self.words, self.category, self.among, self.disliked, self.time)
        return any(wish is not None for wish in wishes)
