"""What every guide holds, whatever its method: people, places, visits and friendships, by row number."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from placelore.guide.ragged import Rows, scatter
from placelore.spatial.sphere import unit_vectors
from placelore.storage import Store
from placelore.text.kinds import is_home

Parts = Store | Mapping[str, Any]


def rows_in(parts: Parts, name: str) -> Rows:
    return Rows(parts[f"{name}_offsets"], parts[name])


@dataclass(frozen=True)
class Person:
    """Someone to recommend for: a row of the log, or a newcomer (``user`` is -1)."""

    user: int
    places: np.ndarray
    counts: np.ndarray
    ages: np.ndarray  # Days from each place's latest visit to the end of the log; NaN where unknown.
    friends: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))


class Log:
    """A view of these parts of a guide:

    ``users`` (user_id) and ``places`` (place_id, name, category, lat, lon) are tables. ``visits`` lists each user's
    places in rising order, with ``visit_counts`` and, if the log has times, ``visit_ages``. ``friends`` lists each
    user's friends, and ``place_categories`` each place's rows of the table ``categories``.
    """

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.visits = rows_in(parts, "visits")
        self.friends = rows_in(parts, "friends")
        self.categories = rows_in(parts, "place_categories")
        self.counts: np.ndarray = parts["visit_counts"]
        self.ages: np.ndarray | None = parts["visit_ages"] if "visit_ages" in parts else None  # noqa: SIM401
        self.places: pd.DataFrame = parts["places"]
        self.n_users, self.n_places = len(self.visits), len(self.places)

    @cached_property
    def user_ids(self) -> np.ndarray:
        return self.parts["users"]["user_id"].to_numpy(object)

    @cached_property
    def place_ids(self) -> np.ndarray:
        return self.places["place_id"].to_numpy(object)

    @cached_property
    def user_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.user_ids)}

    @cached_property
    def place_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.place_ids)}

    @cached_property
    def category_names(self) -> list[str]:
        return self.parts["categories"]["category"].tolist()

    @cached_property
    def visitors(self) -> np.ndarray:
        """How many people have been to each place."""
        return np.bincount(self.visits.values, minlength=self.n_places)

    @cached_property
    def guests(self) -> Rows:
        """Each place's visitors, in an order unrelated to their ids, so that the first few are a fair sample."""
        users = np.argsort(scatter(np.arange(self.n_users))).astype(np.int32)
        places, lengths = self.visits.gather(users)
        keys = np.sort((places.astype(np.int64) << 32) | np.arange(len(places)))
        return Rows.of(places, users.repeat(lengths)[keys & 0xFFFFFFFF], self.n_places)

    @cached_property
    def homes(self) -> np.ndarray:
        """Which places are, by their category, somebody's home."""
        return self.in_categories([code for code, name in enumerate(self.category_names) if is_home(name)])

    def in_categories(self, codes: list[int]) -> np.ndarray:
        marked = np.zeros(self.n_places, bool)
        marked[self.categories.owners()[np.isin(self.categories.values, codes)]] = True
        return marked

    @cached_property
    def located(self) -> np.ndarray:
        return self.places["lat"].notna().to_numpy()

    @cached_property
    def points(self) -> np.ndarray:
        """Unit vectors. A place without coordinates is the Earth's centre, which is far from everywhere."""
        return np.nan_to_num(unit_vectors(self.places["lat"].to_numpy(float), self.places["lon"].to_numpy(float)))

    def including(self, parts: Mapping[str, Any]) -> "Log":
        """The same log, with the parts of a model."""
        assert isinstance(self.parts, Mapping)
        return Log({**self.parts, **parts})

    def person(self, user: int) -> Person:
        span = self.visits.span(user)
        places = self.visits.values[span]
        ages = np.full(len(places), np.nan, np.float32) if self.ages is None else self.ages[span]
        return Person(user, places, self.counts[span], ages, self.friends[user])
