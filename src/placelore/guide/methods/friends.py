"""What a person's friends may tell about where to go.

Anyone can claim a friend. So no method reads one friend's visits or vector. It reads only the
visits to places that at least three of the friends went to.
"""

from dataclasses import dataclass

import numpy as np

from placelore.guide.data.interactions import FEWEST_PEOPLE, NO_ROW, Interactions, Person
from placelore.guide.data.ragged import run_starts


@dataclass(frozen=True)
class CommonPlaces:
    """For each of some people, the places that several of their friends have in common.

    Attributes:
        people: For each common place, the number of the person, in rising order.
        places: The common places. Each person's are in rising order.
        friends_at: How many of the person's friends went to each.
        ties: All the people's friends, end to end, as rows of the users.
        tie_people: For each tie, the number of the person.
        visit_places: For each visit of a friend to a common place, a position in ``places``.
        visit_ties: For each such visit, a position in ``ties``.
    """

    people: np.ndarray
    places: np.ndarray
    friends_at: np.ndarray
    ties: np.ndarray
    tie_people: np.ndarray
    visit_places: np.ndarray
    visit_ties: np.ndarray

    def as_person(self, number: int = 0) -> Person:
        """Make a newcomer who has been to each of a person's common places as often as friends."""
        start, stop = self.people.searchsorted([number, number + 1])
        counts = self.friends_at[start:stop].astype(np.float32)
        ages = np.full(len(counts), np.nan, np.float32)
        return Person(NO_ROW, self.places[start:stop], counts, ages)


_NOTHING = CommonPlaces(*np.zeros((7, 0), np.int32))


def common_places(data: Interactions, *friend_lists: np.ndarray) -> CommonPlaces:
    """Find the places that three of a person's friends went to, unless private or sensitive.

    Many people are worked out at once, since NumPy lets other threads run only in long operations.

    Args:
        data: Everyone's visits.
        *friend_lists: For each person, their distinct friends.
    """
    friend_counts = [len(friends) for friends in friend_lists]
    if max(friend_counts) < FEWEST_PEOPLE:
        return _NOTHING
    ties = np.concatenate(friend_lists, dtype=np.int32)
    tie_people = np.arange(len(friend_lists)).repeat(friend_counts)
    visited, lengths = data.visits.gather(ties)

    # A visit's key holds the person, the place and the tie, from its highest bits to its lowest.
    # One plain sort then brings together the visits of each person's friends to each place.
    tie_bits = len(ties).bit_length()
    place_bits = data.n_places.bit_length()
    tie_keys = (tie_people << (place_bits + tie_bits)) | np.arange(len(ties))
    keys = tie_keys.repeat(lengths)
    keys |= visited.astype(np.int64) << tie_bits
    keys.sort()

    # A pair of a person and a place is common if its last visit is far enough from its first.
    pairs = keys >> tie_bits
    span = FEWEST_PEOPLE - 1
    repeated = pairs[span:][pairs[span:] == pairs[:-span]]
    common_pairs = repeated[run_starts(repeated)]
    places = (common_pairs & (2**place_bits - 1)).astype(np.int32)
    is_public = ~data.places.homes[places] & ~data.places.sensitive[places]
    common_pairs = common_pairs[is_public]

    first_visits = pairs.searchsorted(common_pairs)
    friends_at = pairs.searchsorted(common_pairs, side="right") - first_visits
    visit_places = np.arange(len(common_pairs)).repeat(friends_at)
    within_place = np.arange(len(visit_places)) - (friends_at.cumsum() - friends_at)[visit_places]
    visit_keys = keys[first_visits[visit_places] + within_place]
    return CommonPlaces(
        people=common_pairs >> place_bits,
        places=places[is_public],
        friends_at=friends_at,
        ties=ties,
        tie_people=tie_people,
        visit_places=visit_places,
        visit_ties=visit_keys & (2**tie_bits - 1),
    )


def has_enough_friends(data: Interactions) -> np.ndarray:
    """For each user, whether at least three of their friends have been anywhere."""
    active = data.visits.lengths()[data.friends.values] > 0
    return np.bincount(data.friends.owners()[active], minlength=data.n_users) >= FEWEST_PEOPLE
