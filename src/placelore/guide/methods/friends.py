"""What a person's friends may tell about where to go.

Anyone can claim a friend. So no method reads one friend's visits or vector. It reads only the
visits to places that at least three of the friends went to.
"""

from dataclasses import dataclass

import numpy as np

from placelore.guide.data.interactions import FEWEST_PEOPLE, NO_ROW, Interactions, Person


@dataclass(frozen=True)
class CommonPlaces:
    """The places that several friends have in common, and those friends' visits to them."""

    places: np.ndarray  # In rising order.
    friends_at: np.ndarray  # How many of the friends went to each.
    visit_places: np.ndarray  # For each visit, a position in ``places``.
    visit_friends: np.ndarray  # For each visit, a row of the users.

    def as_person(self) -> Person:
        """A newcomer who has been to each place as often as friends have."""
        ages = np.full(len(self.places), np.nan, np.float32)
        return Person(NO_ROW, self.places, self.friends_at.astype(np.float32), ages)


_NOTHING = CommonPlaces(*np.zeros((4, 0), np.int32))


def common_places(data: Interactions, friends: np.ndarray) -> CommonPlaces:
    """The places that three of these distinct users went to, unless private or sensitive."""
    if len(friends) < FEWEST_PEOPLE:
        return _NOTHING
    visited, lengths = data.visits.gather(friends)
    places, visit_places, friends_at = np.unique(visited, return_inverse=True, return_counts=True)
    common = friends_at >= FEWEST_PEOPLE
    common &= ~data.places.homes[places] & ~data.places.sensitive[places]
    kept = common[visit_places]
    new_positions = common.cumsum() - 1
    return CommonPlaces(
        places=places[common],
        friends_at=friends_at[common],
        visit_places=new_positions[visit_places[kept]],
        visit_friends=friends.repeat(lengths)[kept],
    )


def has_enough_friends(data: Interactions) -> np.ndarray:
    """For each user, whether at least three of their friends have been anywhere."""
    active = data.visits.lengths()[data.friends.values] > 0
    return np.bincount(data.friends.owners()[active], minlength=data.n_users) >= FEWEST_PEOPLE
