"""Showing how categories are understood. The example runs in the demo's folder."""

from __future__ import annotations

import pandas as pd

from placelore import runtime
from placelore.api.table import public
from placelore.api.types import Columns, Kinds, Source
from placelore.classification import Classification
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe


@public
def kinds(
    places: Source,
    *,
    kinds: Kinds | None = None,
    quiet: bool = False,
    columns: Columns | None = None,
    crs: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Show what kind of place each of your categories is understood to be.

    Profiles, filters and the privacy rules all rest on this. To correct a row, give its category
    and the right kind to whatever reads your places.

    Args:
        places: Places with their categories, or an OpenStreetMap extract.
        kinds: Your own word on what some categories are, as a table of `category` and `kind`.
        quiet: Print no progress and no account.
        columns: The columns of roles that are not recognised by name, each under its TABLE.ROLE,
            such as places.category.
        crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
        encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.

    Returns:
        A row for each category, the commonest first: `category`, `places`, `kind`, `group`,
        `home`, `sensitive`, `mundane` and `matched_by`. An unknown category has no kind.

    Examples:
        >>> import placelore
        >>> table = placelore.kinds("places.csv", quiet=True).set_index("category")
        >>> table.loc["Pizzeria", "group"]
        'Food'
    """
    from placelore.inputs.tables.kinds import read_corrections
    from placelore.inputs.tables.places import read_places

    reading = ReadOptions(columns or {}, crs=crs, kinds=kinds, encoding=encoding)
    with runtime.job(None, quiet):
        cells = read_places(places, reading, need_coordinates=False)["category"]
        classification = Classification.of(cells.tolist(), read_corrections(reading))
        classification.note_unused_corrections(reading)
        runtime.say(describe(reading.summary()))
    return classification.counted(cells)
