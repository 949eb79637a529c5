"""``placelore recommend``, which adds files, regions and streaming to the method of that name."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from placelore.api import Guide, load
from placelore.cli import printing
from placelore.cli.command import command, flag, input_files, method_of, parameters
from placelore.cli.options import FORMAT, GUIDE, OPTIONAL_OUTPUT, Format
from placelore.cli.streaming import show_batches
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.interface import Parameter, Rule

_FOR_PLACES = parameters(Guide.batches)
_FOR_REGIONS = parameters(Guide.recommend_regions)

_FILE = Rule(metavar="FILE")
_OWN = (
    GUIDE,
    Parameter("exclude_file", "A table of places never to recommend, by place_id.", _FILE, Path),
    Parameter("add_places", "A table of new places to consider as well.", _FILE, Path),
    Parameter("regions", "Recommend regions of the guide's atlas, not places.", value_type=bool),
    FORMAT,
    OPTIONAL_OUTPUT,
)


@command(*_OWN, of=[Guide.batches, Guide.recommend_regions])
def recommend(
    model: Path,
    exclude_file: Path | None = None,
    add_places: Path | None = None,
    regions: bool = False,
    quiet: bool = False,
    form: Format | None = None,
    output: Path | None = None,
    **values: Any,
) -> None:
    """Recommend places, and say why. It also answers for a newcomer, and for new places."""
    tables = input_files(Guide.batches, values)
    printing.check_output(output, form, model, exclude_file, add_places, *tables)
    guide: Guide = load(model)
    method_of(guide, "recommend", {}, Guide)
    encoding = values.get("encoding")
    if add_places:
        guide = guide.add_places(add_places, encoding=encoding)
    if exclude_file:
        values["exclude"] = [*values.get("exclude", []), *_place_ids(exclude_file, encoding)]
    if regions:
        printing.show(_recommend_regions(guide, values), form, output)
        return
    if values.keys() - _FOR_PLACES.keys():
        raise InputError("--layer and --elsewhere need --regions.")

    batches = guide.batches(quiet=quiet, **values)
    k = values.get("k", _FOR_PLACES["k"].default)
    # A list among the user's own candidates is expected to be short, and so is a last page.
    expects_full_lists = not quiet and "among" not in values and not values.get("offset")
    expected_rows = k * _count_people(guide, values) if expects_full_lists else 0
    show_batches(_with_notes_printed(batches, expected_rows, k), form, output)


def _place_ids(file: Path, encoding: str | None) -> list[str]:
    from placelore.inputs.tables.places import read_places

    places = read_places(file, ReadOptions(encoding=encoding), need_coordinates=False, details=True)
    return places["place_id"].tolist()


def _recommend_regions(guide: Guide, values: dict[str, Any]) -> pd.DataFrame:
    given = {name: value for name, value in values.items() if name != "threads"}
    misplaced = given.keys() - _FOR_REGIONS.keys()
    if misplaced:
        name = flag(_FOR_PLACES[min(misplaced)])
        raise InputError(f"{name} is for places, and cannot be used with --regions.")
    return guide.recommend_regions(**given)


def _count_people(guide: Guide, values: dict[str, Any]) -> int:
    if values.get("all_users"):
        return len(guide.users)
    if "user" in values:
        return len(set(values["user"]))
    return 1  # A newcomer.


def _with_notes_printed(
    batches: Iterator[pd.DataFrame], expected_rows: int, k: int
) -> Iterator[pd.DataFrame]:
    """Pass the batches on. Print their notes once, and say so at the end if lists fell short."""
    rows = 0
    printed = set()
    for batch in batches:
        for note in batch.attrs.pop("notes", []):
            if note not in printed:
                printing.note(note)
                printed.add(note)
        rows += len(batch)
        yield batch
    if rows < expected_rows:
        printing.note(
            f"Note: fewer than {k:,} places qualify. Filters and places already visited limit a "
            "list, and only --everything lists stations, offices and the like."
        )
