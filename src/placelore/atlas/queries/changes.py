"""What has changed since an earlier atlas, or by the last update."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from placelore import context
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.ranking import positions
from placelore.atlas.view import View
from placelore.errors import InputError, UnsupportedError
from placelore.storage import replace

if TYPE_CHECKING:
    from placelore.atlas.changes.turnover import Turnover


def changes(
    model: AtlasModel, earlier: AtlasModel | None, kind: str = "region", layer: str | None = None
) -> pd.DataFrame:
    """List the regions that changed most, or the places that opened and closed."""
    view = model.view()
    if earlier is None:
        if kind == "place":
            raise InputError(
                "An atlas keeps no place that has closed. Give the earlier atlas, with --since."
            )
        return _ranked(view, _of_last_update(model, layer), [])

    from placelore.atlas.changes import tables

    turnover = _turnover(earlier, model)
    notes = turnover.described()
    if kind == "region":
        return _ranked(view, tables.by_region(turnover, model.corpus, view.in_answer(layer)), notes)
    table = tables.by_place(turnover, model.corpus, view.in_answer(layer))
    table.attrs["notes"] = notes
    context.attach(table, "changes", summary=notes)
    return table


def kept(model: AtlasModel, earlier: AtlasModel) -> AtlasModel:
    """Return an atlas that holds its changes since an earlier one, as it does an update's."""
    from placelore.atlas.changes import tables

    every_region = np.ones(len(model.corpus.regions), bool)
    table = tables.by_region(_turnover(earlier, model), model.corpus, every_region)
    return replace(model, changes=table)


def _turnover(earlier: AtlasModel, later: AtlasModel) -> "Turnover":
    from placelore.atlas.changes.turnover import since

    if not (earlier.corpus.public.any() and later.corpus.public.any()):
        raise UnsupportedError("Both atlases need places, to tell which have opened and closed.")
    turnover = since(earlier.corpus, later.corpus)
    if not len(turnover.earlier) or not len(turnover.later):
        raise InputError("The two atlases have no ground in common. Are they of the same city?")
    return turnover


def _of_last_update(model: AtlasModel, layer: str | None) -> pd.DataFrame:
    table = model.changes
    if table is None:
        raise UnsupportedError(
            "This atlas has not been updated, so it has no changes. "
            "To compare it with an earlier atlas, give --since."
        )
    if layer is None and "excess" not in table:  # It holds only the few that moved most.
        return table
    view = model.view()
    return table[table["id"].isin(view.regions["id"][view.in_answer(layer)])]


def _ranked(view: View, table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Number a table's regions, and add their positions and the verdict."""
    rows = pd.Index(view.regions["id"]).get_indexer(table["id"])
    ranked = table.drop(columns="rank", errors="ignore").reset_index(drop=True)
    ranked.insert(0, "rank", np.arange(1, len(table) + 1))
    ranked = ranked.assign(**positions(view, rows))
    if "changed" in table:
        count = table["changed"].sum()
        notes = [*notes, f"Changed by more than chance: {count:,} of {len(table):,} regions."]
    ranked.attrs["notes"] = notes
    context.attach(ranked, "changes", summary=notes)
    return ranked
