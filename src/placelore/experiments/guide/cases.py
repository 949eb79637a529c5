"""A log to learn from, and the visits to find."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.guide.data.clock import EPOCH, Clock
from placelore.guide.data.ids import refuse_lost_zeros
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows, ranked, scatter
from placelore.guide.data.worth import judged
from placelore.inputs.options import ReadOptions
from placelore.metrics import splits
from placelore.storage import replace
from placelore.text import TEXT

TEST_SHARE = 0.2


@dataclass(frozen=True)
class Case:
    """``relevant`` counts each user's places to find, including any that the log has never heard of."""

    data: Interactions
    truth: Rows
    relevant: np.ndarray
    everything: bool

    @property
    def allowed(self) -> np.ndarray:
        return self.data.places.listable(self.everything)

    def users(self, most: int) -> np.ndarray:
        """The users with something to find, or a fixed sample of them. A smaller sample is the start of a larger."""
        tested = self.relevant.nonzero()[0]
        return tested[ranked(scatter(tested), most)]

    def thinned(self, share: float, seed: int) -> "Case":
        """The same test, with a random share of the pairs to learn from."""
        events, firsts = self.data.events, self.data.events.firsts
        kept = np.random.default_rng(seed).permutation(len(firsts)) < max(
            1, round(share * len(firsts))
        )
        return Case(self.data.only(events.spread(kept)), self.truth, self.relevant, self.everything)


def inputs(data: Interactions) -> list[str]:
    """The optional inputs that this data has."""
    places = data.places
    present = {
        "friends": len(data.friends.values), "coordinates": places.located.any(), "categories": places.category_names,
        "times": data.ages is not None, "counts": (data.counts > 1).any(), "atlas": places.vectors is not None,
    }  # fmt: skip
    return [name for name in present if present[name]]


def without(data: Interactions, name: str) -> Interactions:
    """The same data as if one of its ``inputs`` had not been given."""
    places, friends, events = data.places, data.friends, data.events
    match name:
        case "friends":
            friends = Rows(np.zeros_like(friends.offsets), friends.values[:0])
        case "coordinates":
            places = replace(places, table=places.table.assign(lat=np.nan, lon=np.nan))
        case "categories":
            none = np.zeros(0, int)
            places = replace(
                places, category_names=[], categories=Rows.of(none, none, data.n_places)
            )
        case "atlas":
            places = replace(places, vectors=None)
        case "times":
            events = replace(events, days=None)
        case "counts":
            latest = events.only(np.append(events.firsts[1:], len(events.users)) - 1)
            events = replace(latest, counts=np.ones_like(latest.counts))
        case _:
            return data
    return replace(data, places=places, friends=friends).with_events(events)


def _case(train: Interactions, users: np.ndarray, places: np.ndarray, everything: bool) -> Case:
    """Only what a list may hold is to be found."""
    found = train.places.listable(everything)[places]
    truth = Rows.of(users[found], places[found], train.n_users)
    return Case(train, truth, truth.lengths(), everything)


def _need_times(data: Interactions, split: str) -> np.ndarray:
    if data.events.days is None:
        raise InputError(f"--split {split} needs visits with a time column. Use --split random.")
    return data.events.days


def cut_day(data: Interactions, split: str) -> float:
    """The date that a split names, or else the moment after which a fifth of the visits come."""
    days = _need_times(data, split)
    return (
        Clock(data.places, data.zone).day(split)
        if split[0].isdigit()
        else float(np.nanquantile(days, 1 - TEST_SHARE))
    )


def date_of(day: float) -> str:
    return f"{EPOCH + pd.Timedelta(days=day):%Y-%m-%d %H:%M}"


def before(data: Interactions, day: float) -> Interactions:
    """What was known then, down to which events were over. A visit without a time counts as earlier."""
    if not (earlier := ~(_need_times(data, "date") >= day)).any():
        raise InputError(
            f"No visit comes before {date_of(day)}, so there is nothing to learn from."
        )
    return judged(data.only(earlier))


def after(data: Interactions, day: float, everything: bool) -> Case:
    """Hold out everyone's visits from one date on. Those to new places, by people who were known, are to be found."""
    train, firsts = before(data, day), data.events.only(data.events.firsts)
    known = train.visits.lengths() + train.friends.lengths() > 0
    held = (_need_times(data, "date")[data.events.firsts] >= day) & known[firsts.users]
    return _case(train, firsts.users[held], firsts.places[held], everything)


def held_out(
    data: Interactions, by_time: bool, seed: int, everything: bool, share: float = TEST_SHARE
) -> Case:
    """Hold out a share of each user's places: those first visited last, or random ones."""
    events, firsts = data.events, data.events.firsts
    users, places = events.users[firsts], events.places[firsts]
    days = _need_times(data, "time") if by_time else None
    position = splits.positions(
        users, np.random.default_rng(seed), None if days is None else days[firsts]
    )
    held = splits.last_share(users, position, share)
    gone = events.spread(held)
    train = judged(
        data.only(~gone if days is None else splits.before_cut(events.users, days, gone))
    )
    return _case(train, users[held], places[held], everything)


def given(data: Interactions, test: pd.DataFrame, everything: bool, reading: ReadOptions) -> Case:
    """The case of a file of test visits. Only a known user's first visit to a place that lists hold can be found."""
    pairs = test[["user_id", "place_id"]].astype(TEXT).drop_duplicates()
    users, places = (
        pd.Index(data.user_ids).get_indexer(pairs["user_id"]),
        pd.Index(data.places.ids).get_indexer(pairs["place_id"]),
    )
    known = places >= 0
    for kind, ids, rows in (("user", data.user_ids, users), ("place", data.places.ids, places)):
        strange = pairs[f"{kind}_id"][rows < 0].unique()
        refuse_lost_zeros(
            kind, ("visits", np.delete(ids, rows[rows >= 0])), ("test visits", strange)
        )
    trained = np.isin(
        users * data.n_places + places,
        data.visits.owners() * np.int64(data.n_places) + data.visits.values,
    )
    reading.leave_out("visits", "repeats a user and a place", len(test) - len(pairs))
    keep = np.ones(len(pairs), bool)
    for reason, out in (
        ("the user is in neither the visits nor the friends", users < 0),
        ("the user has been there in the visits too", known & trained),
        ("a place that lists leave out", known & ~data.places.listable(everything)[places]),
    ):
        reading.leave_out("visits", reason, int((keep & out).sum()))
        keep &= ~out
    if unknown := int((keep & ~known).sum()):
        reading.note(
            "visits", f"{unknown:,} are to places that no method knows of, and count as missed"
        )
    order = np.lexsort((places, users))
    order = order[(keep & known)[order]]
    truth = Rows.of(users[order], places[order], data.n_users)
    return Case(data, truth, np.bincount(users[keep], minlength=data.n_users), everything)
