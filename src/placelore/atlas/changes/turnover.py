"""The places that stayed, opened and closed on the ground that two dates both cover."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from placelore import taxonomy
from placelore.atlas.changes.pairing import paired
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.superseding import are_newer, street_points
from placelore.classification import Classification, categories_in
from placelore.spatial.coverage import Mapped, covered
from placelore.text import TEXT, is_among

_OTHER = "Other"  # The group of a category that is not understood.
# These were there long before anybody mapped them, as was all outdoors but the places for sport.
_LASTING = {"Residence", "Historic Site", "Industrial Estate", "Outdoors & Recreation"}
_SPORT = "Sports and Recreation"


@dataclass(frozen=True)
class Turnover:
    """The public places of two dates, on the ground that both cover.

    Each table has ``place_id``, ``lat``, ``lon``, ``name``, ``category``, ``kind`` and ``group``.
    Its ``is_fixture`` marks what is mapped more often than it opens, such as a bus stop or a
    statue, and its ``is_changed`` marks a place that the other date lacks.

    Attributes:
        earlier: The places of the earlier date.
        later: Those of the later date.
        left_out: The places on ground that only one date covers.
    """

    earlier: pd.DataFrame
    later: pd.DataFrame
    left_out: pd.DataFrame

    def described(self) -> list[str]:
        """Return sentences that give the totals, and say what is not counted."""
        before = self.earlier["is_changed"][~self.earlier["is_fixture"]]
        after = self.later["is_changed"][~self.later["is_fixture"]]
        notes = [
            f"Of {len(before):,} premises, {before.sum():,} are gone, and {after.sum():,} of "
            f"today's {len(after):,} are new. New ones may only be newly mapped, so each region is "
            "set against the rest of the city."
        ]
        if are_newer(self.earlier[self.earlier["is_changed"]], self.later):
            notes.append(
                "The atlases seem to be the wrong way round: most of the places that are gone were "
                "mapped after all of today's. --since takes the earlier one."
            )
        if len(self.left_out):
            notes.append(f"{len(self.left_out):,} places lie on ground that only one date covers.")
        return notes


def since(earlier: Corpus, later: Corpus) -> Turnover:
    """Compare the public places of two atlases."""
    old_map = _public_map(earlier)
    new_map = _public_map(later)
    before, after = _marked(old_map.places, new_map.places, later.classification)
    was_shared = _is_on_shared_ground(before, old_map, new_map)
    is_shared = _is_on_shared_ground(after, new_map, old_map)
    left_out = pd.concat([before[~was_shared], after[~is_shared]])
    return Turnover(before[was_shared], after[is_shared], left_out)


def of_update(earlier: Corpus, later: Corpus) -> Turnover | None:
    """Compare an update's extracts with the places that they replace, if any premises differ."""
    if later.extracted is None or later.extracted is earlier.extracted:
        return None
    listed_ids = later.extracted["id"][later.extracted["is_latest"]]
    listed = later.places[is_among(later.places["place_id"], listed_ids) & later.public]
    old_ids = earlier.places["place_id"]
    is_replaced = is_among(old_ids, listed_ids) | ~is_among(old_ids, later.places["place_id"])
    replaced = earlier.places[is_replaced & earlier.public]
    if not len(replaced) or not len(listed):
        return None

    before, after = _marked(replaced, listed, later.classification)
    old_map = _public_map(earlier)
    is_shared = _is_on_shared_ground(after, Mapped(listed, street_points(later.streets)), old_map)
    both = pd.concat([before, after[is_shared]])
    if not (both["is_changed"] & ~both["is_fixture"]).any():
        return None
    is_beyond = is_among(old_ids, later.extracted["id"]) & ~is_replaced & earlier.public
    left_out = pd.concat([earlier.places[is_beyond], after[~is_shared]])
    return Turnover(before, after[is_shared], left_out)


def _public_map(corpus: Corpus) -> Mapped:
    return Mapped(corpus.places[corpus.public], street_points(corpus.streets))


def _marked(
    earlier: pd.DataFrame, later: pd.DataFrame, kinds: Classification
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Describe the places of two dates in one way, and mark those that only one date has."""
    kinds = kinds.updated([*earlier["category"].unique(), *later["category"].unique()])
    before = _described(earlier, kinds)
    after = _described(later, kinds)
    stayed = paired(before, after)
    return before.assign(is_changed=~stayed.earlier), after.assign(is_changed=~stayed.later)


def _is_on_shared_ground(places: pd.DataFrame, own: Mapped, other: Mapped) -> np.ndarray:
    is_shared = ~places["is_changed"].to_numpy()
    is_shared[~is_shared] = covered(places[~is_shared], own, other)
    return is_shared


def _described(places: pd.DataFrame, kinds: Classification) -> pd.DataFrame:
    """Give places the kind of their first category. Leave out any that is now known as a home."""
    codes, cells = places["category"].factorize()
    rows = []
    for cell in cells.tolist():
        categories = categories_in(cell) or [""]
        match = kinds[categories[0]]
        rows.append(
            {
                "category": categories[0],
                "kind": match.kind or categories[0],
                "group": match.group or _OTHER,
                "is_fixture": _is_fixture(match.kind) or categories[0].endswith(" building"),
                "is_home": any(kinds[category].home for category in categories),
            }
        )
    types = {"category": TEXT, "kind": TEXT, "group": TEXT, "is_fixture": bool, "is_home": bool}
    by_cell = pd.DataFrame(rows, columns=list(types)).astype(types)
    own = places[["place_id", "lat", "lon", "name"]].reset_index(drop=True)
    table = own.join(by_cell.iloc[codes].reset_index(drop=True))
    return table[~table.pop("is_home")].reset_index(drop=True)


def _is_fixture(kind: str) -> bool:
    lineage = taxonomy.lineage(kind)
    is_lasting = not _LASTING.isdisjoint(lineage) and _SPORT not in lineage
    return is_lasting or taxonomy.is_incidental(kind)
