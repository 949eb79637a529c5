"""Taking users and places out of interactions."""

import numpy as np

from placelore.errors import InputError
from placelore.guide.data import records as marks
from placelore.guide.data.directory import places_of
from placelore.guide.data.events import Events
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows
from placelore.storage import replace


def without(data: Interactions, users: np.ndarray, places: np.ndarray) -> Interactions:
    """The data less the users and places of two masks.

    A home that only these users went to goes with them, as does any place that only their visits
    told of. The records keep the hidden ids of the removed places, and of the homes that went.
    """
    if not users.any() and not places.any():
        return data
    private = data.places.homes | ~data.places.details["listed"].to_numpy()
    gone = places | (private & _visited_by(data, users) & ~_visited_by(data, ~users))
    user_rows = _new_rows(users)
    place_rows = _new_rows(gone)

    events = data.events.renumbered(user_rows, place_rows)
    if not len(events):
        raise InputError("That would leave the guide without any visit. Delete its file instead.")

    def kept_events(events: Events | None) -> Events | None:
        return None if events is None else events.renumbered(user_rows, place_rows)

    def kept_rows(rows: Rows, value_rows: np.ndarray) -> Rows:
        owners = user_rows[rows.owners()]
        values = value_rows[rows.values]
        both = (owners >= 0) & (values >= 0)
        return Rows.of(owners[both], values[both], int(np.count_nonzero(~users)))

    records = data.records.with_mark(marks.REMOVED, marks.hidden(data.places.ids[places]))
    records = records.with_mark(marks.HOME, marks.hidden(data.places.ids[gone & data.places.homes]))
    records = replace(
        records, ratings=kept_events(records.ratings), set_aside=kept_events(records.set_aside)
    )
    smaller = replace(
        data,
        users=data.users[~users].reset_index(drop=True),
        places=places_of(data.places.known[~gone], records, data.places.corrections),
        friends=kept_rows(data.friends, user_rows),
        disliked=kept_rows(data.disliked, place_rows),
        records=records,
    )
    return smaller.with_events(events)


def _visited_by(data: Interactions, users: np.ndarray) -> np.ndarray:
    """Which places any of these users has been to, or rated."""
    visited = np.zeros(data.n_places, bool)
    for rows in (data.visits, data.disliked):
        visited[rows.values[users[rows.owners()]]] = True
    return visited


def _new_rows(gone: np.ndarray) -> np.ndarray:
    """The row of each item once those of a mask are gone, and -1 for those."""
    return np.where(gone, -1, np.cumsum(~gone) - 1).astype(np.int32)
