"""The default method's first stage: follow a person's visits and friends to a shortlist of places."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import Rows, SparseSums, largest, ranked, scatter
from placelore.guide.methods.wrmf import WrmfSettings, least_squares
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.storage import saved


@saved("guide.sources")
class Sources:
    """The models that candidates come from."""

    alike: Rows  # The places visited with each place, strongest first.
    alike_weights: np.ndarray
    nearby: np.ndarray | None
    nearby_weights: np.ndarray | None
    place_features: pd.DataFrame
    users: np.ndarray  # Factors.
    places: np.ndarray
    gram: np.ndarray  # Of the places' factors, with its penalty.


@dataclass(frozen=True)
class Candidates:
    """What points to the places round one person."""

    person: Person  # With the history cut to the places that were followed.
    recency: np.ndarray
    pool: SparseSums
    sums: dict[str, np.ndarray]  # Each is aligned with the pool.
    order: np.ndarray  # Slots of the places that may be shown, roughly best first.
    listed: int  # How many of those are the shortlist.


def recency(ages: np.ndarray) -> np.ndarray:
    """A weight for each visit that halves by the sixth latest. Visits at one time, or without one, weigh the same."""
    return (1 / (1 + np.sort(ages).searchsorted(ages) / 5)).astype(np.float32)


def _latest(person: Person, most: int) -> Person:
    if len(person.places) <= most:
        return person
    keep = np.sort(np.lexsort((scatter(person.places), person.ages))[:most])
    return Person(person.user, person.places[keep], person.counts[keep], person.ages[keep], person.friends)


class Generator:
    def __init__(self, data: Interactions, sources: Sources, settings: TwoStageSettings) -> None:
        self.data, self.sources, self.settings = data, sources, settings
        self.alike, self.alike_weights = sources.alike, sources.alike_weights
        self.lengths = data.visits.lengths()
        self.rarity = (data.visitors + 1.0) ** -0.5
        self.by_popularity = np.lexsort((scatter(np.arange(data.n_places)), -data.visitors))
        self.standing = np.empty(data.n_places)  # Too small to do more than break ties.
        self.standing[self.by_popularity] = np.linspace(1e-6, 1e-7, data.n_places)
        self.spatial, self.social = sources.nearby is not None, bool(len(data.friends.values))
        self.repeats = bool((data.counts > 1).any())

    def fallback(self, allowed: np.ndarray) -> np.ndarray:
        """The allowed places, most visited first."""
        return self.by_popularity.compress(allowed.take(self.by_popularity))

    def find(self, whole: Person, allowed: np.ndarray, fallback: np.ndarray, count: int = 0) -> Candidates:
        """The candidates, with at least ``count`` places in order if so many are allowed and new to the person."""
        data, settings, person = self.data, self.settings, _latest(whole, self.settings.history)
        nearby, nearby_weights = self.sources.nearby, self.sources.nearby_weights
        own, listed = (
            person.places,
            settings.small_choice if len(fallback) <= settings.small_choice else settings.candidates,
        )
        friends = person.friends
        if len(friends) > settings.friends:
            friends = friends[largest(scatter(friends), settings.friends)]
        peers, likeness, friends_likeness = self._peers(person, friends)
        links, link_counts = self.alike.positions(own)
        peer_places, peer_counts = data.visits.gather(peers, 2 * settings.history)
        friend_places, friend_counts = data.visits.gather(friends, 2 * settings.history)
        taste = self._taste(person, friends, allowed)
        pool = SparseSums(
            data.n_places, fallback=fallback[: max(listed, count) + len(whole.places)], own=whole.places,
            alike=self.alike.values.take(links), peers=peer_places, friends=friend_places,
            near=own[:0] if nearby is None else nearby[own].ravel(),
            suited=own[:0] if taste is None else largest(taste, settings.candidates),
        )  # fmt: skip

        strength, fresh = self.alike_weights.take(links).astype(float), recency(person.ages)
        sums = {"alike.sum": pool.sums("alike", strength), "alike.links": pool.sums("alike")}
        sums["peers.sum"] = pool.sums("peers", likeness.repeat(peer_counts))
        if data.ages is not None:
            sums["times.alike"] = pool.sums("alike", strength * fresh.repeat(link_counts))
        if self.repeats:
            sums["counts.alike"] = pool.sums(
                "alike", strength * np.log(np.maximum(person.counts, 1)).repeat(link_counts)
            )
        if self.social:
            sums["friends.sum"] = pool.sums("friends", ((self.lengths[friends] + 5.0) ** -0.5).repeat(friend_counts))
            sums["friends.alike"] = pool.sums("friends", friends_likeness.repeat(friend_counts))
        if nearby_weights is not None:
            sums["near.sum"] = pool.sums("near", nearby_weights[own].ravel())
        sums["taste.sum"] = np.zeros(len(pool.ids) + 1) if taste is None else np.append(taste.take(pool.ids), 0)

        rough = np.append(self.standing.take(pool.ids), 0) + sums["taste.sum"]
        weights = (1.0, settings.peers_weight, settings.friends_weight, settings.near_weight)
        for name, weight in zip(("alike.sum", "peers.sum", "friends.sum", "near.sum"), weights, strict=True):
            if name in sums:
                rough += sums[name] * (weight / max(sums[name].max(), 1e-9))
        sums["rough.sum"] = rough
        possible = allowed.take(pool.ids)
        possible[pool.slots["own"]] = False
        options = possible.nonzero()[0]
        order = options[ranked(rough[options], max(listed, count))]
        return Candidates(person, fresh, pool, sums, order, min(listed, len(order)))

    def _taste(self, person: Person, friends: np.ndarray, allowed: np.ndarray) -> np.ndarray | None:
        """How well each place suits a thin history and the friends' tastes, by the factors; 0 if it is not allowed."""
        settings, places, theirs = self.settings, self.sources.places, self.sources.users[friends]
        if len(person.places) >= settings.thin or not len(person.places) + len(friends):
            return None

        def suited(vector: np.ndarray, weight: float) -> np.ndarray:
            scores = (places @ vector).clip(0) * allowed
            return scores * (weight / max(scores.max(), 1e-9))

        weights = WrmfSettings(alpha=settings.alpha).confidence(person.counts)
        own = least_squares(places[person.places], self.sources.gram, weights)
        shared = (theirs / (np.linalg.norm(theirs, axis=1, keepdims=True) + np.float32(0.1))).sum(axis=0)
        return suited(own, settings.taste_weight) + suited(shared, settings.friends_taste_weight)

    def _peers(self, person: Person, friends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The users whose visits are most like the person's, how like they are, and how like the friends' are."""
        guests, counts = self.data.guests.gather(person.places, self.settings.guests)
        pool = SparseSums(self.data.n_users, guests=guests, friends=friends)
        shared = pool.sums("guests", self.rarity[person.places].repeat(counts))[:-1]
        likeness = shared * shared / (self.lengths.take(pool.ids) + 5) * (pool.ids != person.user)
        best = largest(likeness, self.settings.peers)
        best = best[likeness[best] > 0]
        return pool.ids[best], likeness[best], likeness[pool.slots["friends"]]
