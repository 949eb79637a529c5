"""``placelore recommend``, which adds files, regions and streaming to the query of that name."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import pandas as pd

from placelore import api
from placelore.cli import options as o
from placelore.cli import printing
from placelore.cli.declared import flag, method_of, taking
from placelore.cli.streaming import show_batches
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.query import Param, Quiet, parameters

_PLACES = parameters(api.Guide.recommend) | parameters(api.Guide.batches)
_REGIONS = parameters(api.Guide.recommend_regions)


@taking(api.Guide.recommend, api.Guide.batches, api.Guide.recommend_regions)
def recommend(
    model: o.GuideFile,
    exclude_file: Annotated[
        Path | None, Param("Places never to recommend, by place_id.", metavar="FILE")
    ] = None,
    add_places: Annotated[
        Path | None, Param("New places to consider as well.", metavar="FILE")
    ] = None,
    regions: Annotated[bool, Param("Recommend regions of the guide's atlas.")] = False,
    quiet: Quiet = False,
    form: o.OutputFormat = None,
    output: o.Output = None,
    **values: Any,
) -> None:
    """Where should a person go, and why? Also for a newcomer, or a place that has just opened."""
    printing.check_output(output, form, model, exclude_file, add_places)
    guide: Any = api.load(model)
    method_of(guide, "recommend", {}, api.Guide)
    if add_places:
        guide = guide.add_places(add_places)
    if exclude_file:
        from placelore.inputs.tables.places import read_places

        banned = read_places(exclude_file, ReadOptions(), need_coordinates=False, details=True)[
            "place_id"
        ]
        values["exclude"] = [*values.get("exclude", []), *banned]
    if regions:
        for name in sorted(values.keys() - _REGIONS.keys() - {"threads"}):
            raise InputError(
                f"{flag(_PLACES[name])} is for places, and cannot be used with --regions."
            )
        values.pop("threads", None)
        return printing.show(guide.recommend_regions(**values), form, output)
    if values.keys() - _PLACES.keys():
        raise InputError("--layer and --elsewhere need --regions.")
    batches = guide.batches(quiet=quiet, **values)
    k = values.get("k", _PLACES["k"].default)
    wanted = k * (
        len(guide.users) if values.get("all_users") else len(set(values.get("user", [""])))
    )
    show_batches(_noting(batches, 0 if quiet or "among" in values else wanted, k), form, output)


def _noting(batches: Iterator[pd.DataFrame], wanted: int, k: int) -> Iterator[pd.DataFrame]:
    for number, batch in enumerate(batches):
        notes = batch.attrs.pop("notes", [])
        for note in [] if number else notes:
            printing.note(note)
        wanted -= len(batch)
        yield batch
    if wanted > 0:
        printing.note(
            f"Note: fewer than {k:,} places qualify. Filters and places already visited limit a list, "
            "and only --everything lists stations, offices and the like."
        )
