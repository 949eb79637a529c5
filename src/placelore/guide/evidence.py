"""The default method's first stage: follow a person's visits and friends to a shortlist of places."""

from dataclasses import dataclass

import numpy as np

from placelore.guide.log import Log, Person, rows_in
from placelore.guide.ragged import Tally, largest, ranked, scatter
from placelore.guide.taste import taste_scores

SHORTLIST = 200
_SMALL_CHOICE = 1000  # Where no more places than this are allowed, all of them make the shortlist.
_FOCUS = 300  # Of a longer history, only the latest places are followed.
_GUESTS = 300
_PEERS = 60
_FRIENDS = 200
_ROUGH = {"alike.sum": 1.0, "peers.sum": 0.5, "friends.sum": 0.15, "near.sum": 0.15}


@dataclass(frozen=True)
class Evidence:
    """What points to the places round one person."""

    person: Person  # With the history cut to the places that were followed.
    recency: np.ndarray
    tally: Tally
    sums: dict[str, np.ndarray]  # Each is aligned with the tally.
    order: np.ndarray  # Slots of the places that may be shown, roughly best first.
    listed: int  # How many of those are the shortlist.


def recency(ages: np.ndarray) -> np.ndarray:
    """A weight for each visit that halves by the sixth latest. Visits at one time, or without one, weigh the same."""
    return (1 / (1 + np.sort(ages).searchsorted(ages) / 5)).astype(np.float32)


def focus(person: Person) -> Person:
    if len(person.places) <= _FOCUS:
        return person
    keep = np.sort(np.lexsort((scatter(person.places), person.ages))[:_FOCUS])
    return Person(person.user, person.places[keep], person.counts[keep], person.ages[keep], person.friends)


class Finder:
    """Reads ``alike`` and ``alike_weights`` (the places visited with each place, strongest first) and ``nearby``."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.alike, self.alike_weights = rows_in(log.parts, "alike"), log.parts["alike_weights"]
        self.lengths = log.visits.lengths()
        self.rarity = (log.visitors + 1.0) ** -0.5
        self.by_popularity = np.lexsort((scatter(np.arange(log.n_places)), -log.visitors))
        self.standing = np.empty(log.n_places)  # Too small to do more than break ties.
        self.standing[self.by_popularity] = np.linspace(1e-6, 1e-7, log.n_places)
        self.spatial, self.social = "nearby" in log.parts, bool(len(log.friends.values))
        self.repeats = bool((log.counts > 1).any())

    def fallback(self, allowed: np.ndarray) -> np.ndarray:
        """The allowed places, most visited first."""
        return self.by_popularity.compress(allowed.take(self.by_popularity))

    def find(self, whole: Person, allowed: np.ndarray, fallback: np.ndarray, count: int = 0) -> Evidence:
        """The evidence, with at least ``count`` places in order if so many are allowed and new to the person."""
        log, person = self.log, focus(whole)
        own, listed = person.places, _SMALL_CHOICE if len(fallback) <= _SMALL_CHOICE else SHORTLIST
        friends = person.friends
        if len(friends) > _FRIENDS:
            friends = friends[largest(scatter(friends), _FRIENDS)]
        peers, likeness, friends_likeness = self._peers(person, friends)
        links, link_counts = self.alike.positions(own)
        peer_places, peer_counts = log.visits.gather(peers, 2 * _FOCUS)
        friend_places, friend_counts = log.visits.gather(friends, 2 * _FOCUS)
        taste = taste_scores(log, person, friends, allowed)
        tally = Tally(
            log.n_places, fallback=fallback[: max(listed, count) + len(whole.places)], own=whole.places,
            alike=self.alike.values.take(links), peers=peer_places, friends=friend_places,
            near=log.parts["nearby"][own].ravel() if self.spatial else own[:0],
            suited=own[:0] if taste is None else largest(taste, SHORTLIST),
        )  # fmt: skip

        strength, fresh = self.alike_weights.take(links).astype(float), recency(person.ages)
        sums = {"alike.sum": tally.sums("alike", strength), "alike.links": tally.sums("alike")}
        sums["peers.sum"] = tally.sums("peers", likeness.repeat(peer_counts))
        if log.ages is not None:
            sums["times.alike"] = tally.sums("alike", strength * fresh.repeat(link_counts))
        if self.repeats:
            sums["counts.alike"] = tally.sums(
                "alike", strength * np.log(np.maximum(person.counts, 1)).repeat(link_counts)
            )
        if self.social:
            sums["friends.sum"] = tally.sums("friends", ((self.lengths[friends] + 5.0) ** -0.5).repeat(friend_counts))
            sums["friends.alike"] = tally.sums("friends", friends_likeness.repeat(friend_counts))
        if self.spatial:
            sums["near.sum"] = tally.sums("near", log.parts["nearby_weights"][own].ravel())
        sums["taste.sum"] = np.zeros(len(tally.ids) + 1) if taste is None else np.append(taste.take(tally.ids), 0)

        rough = np.append(self.standing.take(tally.ids), 0) + sums["taste.sum"]
        for name, weight in _ROUGH.items():
            if name in sums:
                rough += sums[name] * (weight / max(sums[name].max(), 1e-9))
        sums["rough.sum"] = rough
        possible = allowed.take(tally.ids)
        possible[tally.slots["own"]] = False
        options = possible.nonzero()[0]
        order = options[ranked(rough[options], max(listed, count))]
        return Evidence(person, fresh, tally, sums, order, min(listed, len(order)))

    def _peers(self, person: Person, friends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The users whose visits are most like the person's, how like they are, and how like the friends' are."""
        guests, counts = self.log.guests.gather(person.places, _GUESTS)
        tally = Tally(self.log.n_users, guests=guests, friends=friends)
        shared = tally.sums("guests", self.rarity[person.places].repeat(counts))[:-1]
        likeness = shared * shared / (self.lengths.take(tally.ids) + 5) * (tally.ids != person.user)
        best = largest(likeness, _PEERS)
        best = best[likeness[best] > 0]
        return tally.ids[best], likeness[best], likeness[tally.slots["friends"]]
