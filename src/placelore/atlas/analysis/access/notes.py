"""What is said beside the table of ``access``: the totals, what is counted, and what is unsure."""

import numpy as np
import pandas as pd

from placelore.atlas.analysis.access.journeys import Destinations, Journeys
from placelore.atlas.analysis.residents import HECTARES, HOME_M2, HOMES, Residents, in_words
from placelore.inputs.parsing.quantities import is_at_home
from placelore.streets.walking import METRES_A_MINUTE, SNAP_M

_WORTH_SAYING = 0.01  # As a share of all the people.


def totals(
    people: Residents, is_housed: np.ndarray, metres: dict[str, np.ndarray], walk_min: float
) -> list[str]:
    """Give the totals of all the regions, in which each person counts once.

    Args:
        people: The homes.
        is_housed: Which of them lie in a region of the answer.
        metres: For each kind, the walk from each home to the nearest.
        walk_min: The longest walk that is within reach.
    """
    amounts = people.points["amount"].to_numpy()[is_housed]
    total = amounts.sum()
    if not total:
        return [f"These regions have no {people.counted} that the atlas knows of."]
    reach_m = walk_min * METRES_A_MINUTE
    walks = {name: to_kind[is_housed] for name, to_kind in metres.items()}
    furthest = np.maximum.reduce(list(walks.values()))
    beyond = amounts[furthest > reach_m].sum()
    few = {1: f"“{next(iter(walks))}”", 2: "both kinds"}
    what = few.get(len(walks), f"all {len(walks)} kinds")
    note = (
        f"Of {in_words(total, people.counted)}, {1 - beyond / total:.1%} have {what} within "
        f"{walk_min:g} minutes ({reach_m:,.0f} m), and {beyond:,.0f} do not."
    )

    order = np.argsort(furthest)
    median = furthest[order[np.searchsorted(np.cumsum(amounts[order]), total / 2)]]
    if np.isfinite(median):
        to_what = " to the furthest kind" if len(walks) > 1 else ""
        note += f" The median walk{to_what} is {median / METRES_A_MINUTE:.1f} minutes."
    if len(walks) == 1:
        return [note]
    shares = {name: amounts[walks[name] <= reach_m].sum() / total for name in walks}
    scarcest_first = sorted(shares, key=shares.__getitem__)
    listed = ", ".join(f"{name} {shares[name]:.1%}" for name in scarcest_first)
    return [note, f"Within reach of each: {listed}."]


def others(people: Residents, is_other: np.ndarray, is_beyond: np.ndarray) -> list[str]:
    """Count those who live on the atlas's ground, but in no region of the answer."""
    amounts = people.points["amount"].to_numpy()
    total = round(amounts[is_other].sum())
    if not total:
        return []
    beyond = amounts[is_other & is_beyond].sum()
    return [f"Another {total:,} are in none of these regions, of which {beyond:,.0f} are beyond."]


def counting(people: Residents, has_streets: bool) -> str:
    """Say what is counted, where it is taken to be, and how distances are measured."""
    if not has_streets:
        what = f"each region's {people.counted} is spread evenly over it"
        if people.counted == HECTARES:
            what = "with no population either, it counts hectares of ground and not people"
        return (
            f"This atlas has no streets, so distances are straight lines, and {what}. "
            "`update --streets FILE` adds them."
        )
    if people.counted == HOMES:
        note = (
            f"This atlas has no population, so it counts homes: one for each {HOME_M2} m² of "
            "floor in the buildings that may be lived in. `update --attributes FILE` adds one."
        )
    elif people.unmapped > 1 - _WORTH_SAYING:
        return f"Each region's {people.counted} is spread by its streets, for lack of buildings."
    else:
        buildings = "homes" if is_at_home(people.counted) else "buildings"
        note = f"Each region's {people.counted} is spread over its {buildings}, by floor area."
    if people.unmapped >= _WORTH_SAYING:
        note += f" {people.unmapped:.0%} are placed by the streets, where buildings are not mapped."
    return note


def limits(
    people: Residents,
    journeys: Journeys,
    is_housed: np.ndarray,
    furthest: np.ndarray,
    places: dict[str, Destinations],
    table: pd.DataFrame,
) -> list[str]:
    """Say whom the figures estimate, leave out or cannot route."""

    def amount(is_chosen: np.ndarray) -> float:
        return round(journeys.amounts[is_chosen].sum())

    notes = []
    if people.estimated:
        notes.append(
            f"{people.estimated:.1%} of the {people.counted} is an estimate, for the regions in "
            "which it is blank."
        )
    blank_rows = table["share_within"].isna().sum()
    if blank_rows:
        notes.append(f"Regions in which nobody is counted, and which are blank: {blank_rows:,}.")
    stranded = amount(is_housed & np.isinf(furthest))
    if stranded:
        notes.append(
            f"{stranded:,} are unreachable, and count as beyond: they are over {SNAP_M} m from a "
            "public way, or no way leads from theirs to such a place."
        )
    if journeys.streets is None:
        return notes

    off_map = amount(is_housed & journeys.goes_straight)
    if off_map:
        notes.append(f"{off_map:,} are beyond the street map, and go in straight lines.")
    if table["edge"].any():
        notes.append(
            f"Regions at or beyond the edge of the street map: {table['edge'].sum():,}. They are "
            "marked, as places past the edge may be nearer than those that the atlas has."
        )
    for name, destinations in places.items():
        assert destinations.entrances is not None
        pathless = (np.diff(destinations.entrances.indptr) == 0).sum()
        if pathless:
            notes.append(f"No way of the street map leads to {pathless:,} of the places “{name}”.")
    return notes
