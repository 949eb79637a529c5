"""Ways to split a visit log into a *case*: a log to learn from, and the visits to find.

A *pair* is a user and a place that they visited, however often. A day is counted from ``EPOCH``.
"""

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
    """A log to learn from, and the places to find.

    Attributes:
        data: What a method may learn from.
        truth: Each user's places to find.
        relevant: How many each user has, including any that the log has never heard of.
        everything: Whether lists may hold mundane places too.
    """

    data: Interactions
    truth: Rows
    relevant: np.ndarray
    everything: bool

    @property
    def allowed(self) -> np.ndarray:
        """The mask of the places that a list may hold."""
        return self.data.places.listable(self.everything)

    def users(self, most: int) -> np.ndarray:
        """Return the users with something to find, or a fixed sample of them.

        A smaller sample is the start of a larger one.
        """
        tested = np.flatnonzero(self.relevant)
        return tested[ranked(scatter(tested), most)]

    def thinned(self, share: float, seed: int) -> "Case":
        """Return the same test, with a random share of the pairs to learn from."""
        events = self.data.events
        pair_count = len(events.firsts)
        kept_count = max(1, round(share * pair_count))
        kept_pairs = np.random.default_rng(seed).permutation(pair_count) < kept_count
        train = self.data.only(events.spread(kept_pairs))
        return Case(train, self.truth, self.relevant, self.everything)


def inputs(data: Interactions) -> list[str]:
    """List the optional inputs that this data has."""
    is_present = {
        "friends": len(data.friends.values) > 0,
        "coordinates": data.places.located.any(),
        "categories": len(data.places.category_names) > 0,
        "times": data.ages is not None,
        "counts": (data.counts > 1).any(),
        "atlas": data.places.vectors is not None,
    }
    return [name for name in is_present if is_present[name]]


def without(data: Interactions, name: str) -> Interactions:
    """Return the data as if one of its ``inputs`` had not been given. Other names do nothing."""
    places = data.places
    friends = data.friends
    events = data.events
    match name:
        case "friends":
            friends = Rows(np.zeros_like(friends.offsets), friends.values[:0])
        case "coordinates":
            places = replace(places, table=places.table.assign(lat=np.nan, lon=np.nan))
        case "categories":
            empty = np.zeros(0, int)
            no_categories = Rows.of(empty, empty, data.n_places)
            places = replace(places, category_names=[], categories=no_categories)
        case "atlas":
            places = replace(places, vectors=None)
        case "times":
            events = replace(events, days=None)
        case "counts":
            # Only the latest visit of each pair is kept.
            pair_ends = np.append(events.firsts[1:], len(events.users))
            latest = events.only(pair_ends - 1)
            events = replace(latest, counts=np.ones_like(latest.counts))
        case _:
            return data
    return replace(data, places=places, friends=friends).with_events(events)


def _case(train: Interactions, users: np.ndarray, places: np.ndarray, everything: bool) -> Case:
    """Make the case of some held-out pairs. Only what a list may hold is to be found."""
    is_listable = train.places.listable(everything)[places]
    truth = Rows.of(users[is_listable], places[is_listable], train.n_users)
    return Case(train, truth, truth.lengths(), everything)


def _visit_days(data: Interactions, split: str) -> np.ndarray:
    """Return the day of each visit, or refuse the split that needs them."""
    if data.events.days is None:
        raise InputError(f"--split {split} needs visits with a time column. Use --split random.")
    return data.events.days


def cut_day(data: Interactions, split: str) -> float:
    """Return the date that a split names, or else the day after which a fifth of visits come."""
    days = _visit_days(data, split)
    if split[0].isdigit():
        return Clock(data.places, data.zone).day(split)
    return float(np.nanquantile(days, 1 - TEST_SHARE))


def date_of(day: float) -> str:
    """Spell a day as a date and a time."""
    return f"{EPOCH + pd.Timedelta(days=day):%Y-%m-%d %H:%M}"


def before(data: Interactions, day: float) -> Interactions:
    """Return what was known before a day, down to which events were over.

    A visit without a time counts as earlier.
    """
    is_later = _visit_days(data, "date") >= day
    if is_later.all():
        raise InputError(
            f"No visit comes before {date_of(day)}, so there is nothing to learn from."
        )
    return judged(data.only(~is_later))


def after(data: Interactions, day: float, everything: bool) -> Case:
    """Hold out everyone's visits from one day on.

    Those to be found are to new places, by people who had a visit or a friend before.
    """
    train = before(data, day)
    is_known_user = train.visits.lengths() + train.friends.lengths() > 0
    firsts = data.events.firsts
    users = data.events.users[firsts]
    places = data.events.places[firsts]
    is_new_pair = _visit_days(data, "date")[firsts] >= day
    held = is_new_pair & is_known_user[users]
    return _case(train, users[held], places[held], everything)


def held_out(
    data: Interactions, by_time: bool, seed: int, everything: bool, share: float = TEST_SHARE
) -> Case:
    """Hold out a share of each user's places: those first visited last, or random ones."""
    events = data.events
    firsts = events.firsts
    users = events.users[firsts]
    places = events.places[firsts]
    days = _visit_days(data, "time") if by_time else None
    first_days = None if days is None else days[firsts]
    positions = splits.positions(users, np.random.default_rng(seed), first_days)
    held_pairs = splits.last_share(users, positions, share)

    held_visits = events.spread(held_pairs)
    if days is None:
        kept_visits = ~held_visits
    else:
        # Later returns to a user's old places would show the future, so they go too.
        kept_visits = splits.before_cut(events.users, days, held_visits)
    train = judged(data.only(kept_visits))
    return _case(train, users[held_pairs], places[held_pairs], everything)


def given(data: Interactions, test: pd.DataFrame, everything: bool, reading: ReadOptions) -> Case:
    """Make the case of a file of test visits, and tell ``reading`` of those that are left out.

    Only a known user's first visit to a place that lists hold can be found.
    """
    pairs = test[["user_id", "place_id"]].astype(TEXT).drop_duplicates()
    users = _rows_of("user", data.user_ids, pairs["user_id"])
    places = _rows_of("place", data.places.ids, pairs["place_id"])
    reading.leave_out("visits", "repeats a user and a place", len(test) - len(pairs))

    is_known_place = places >= 0
    is_revisit = is_known_place & _were_visited(data, users, places)
    is_unlistable = is_known_place & ~data.places.listable(everything)[places]
    reasons = {
        "the user is in neither the visits nor the friends": users < 0,
        "the user has been there in the visits too": is_revisit,
        "a place that lists leave out": is_unlistable,
    }
    kept = np.ones(len(pairs), bool)
    for reason, applies in reasons.items():
        reading.leave_out("visits", reason, int((kept & applies).sum()))
        kept &= ~applies
    unknown_count = int((kept & ~is_known_place).sum())
    if unknown_count:
        text = f"{unknown_count:,} are to places that no method knows of, and count as missed"
        reading.note("visits", text)

    can_be_found = kept & is_known_place
    order = np.lexsort((places, users))
    order = order[can_be_found[order]]
    truth = Rows.of(users[order], places[order], data.n_users)
    relevant = np.bincount(users[kept], minlength=data.n_users)
    return Case(data, truth, relevant, everything)


def _rows_of(kind: str, known_ids: np.ndarray, test_ids: pd.Series) -> np.ndarray:
    """Look up the test's users or places in the log, with −1 for those that it lacks."""
    rows = pd.Index(known_ids).get_indexer(test_ids)
    only_in_log = np.delete(known_ids, rows[rows >= 0])
    only_in_test = test_ids[rows < 0].unique()
    refuse_lost_zeros(kind, ("visits", only_in_log), ("test visits", only_in_test))
    return rows


def _were_visited(data: Interactions, users: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Mark the pairs that the log has. Each pair is compared as one whole number."""
    place_count = np.int64(data.n_places)
    visited = data.visits.owners() * place_count + data.visits.values
    return np.isin(users * place_count + places, visited)
