"""``placelore map``."""

from pathlib import Path
from typing import Any

from placelore.api import Atlas, Guide, load
from placelore.cli.command import command, input_files, method_of
from placelore.cli.options import MODEL, OUTPUT_FILE
from placelore.cli.printing import note
from placelore.errors import InputError
from placelore.inputs.sources import paths
from placelore.interface import call
from placelore.outputs import check_target

_DESCRIBE_A_PERSON = {"user", "visited", "friends", "near", "words", "start"}


@command(MODEL, OUTPUT_FILE, of=[Atlas.map, Guide.map])
def draw(model: Path, output: Path, quiet: bool = False, **values: Any) -> None:
    """Write a map, of an atlas or of one person's places, as an HTML file that works offline."""
    tables = paths(*input_files(Atlas.map, values), *input_files(Guide.map, values))
    target = check_target(output, [model, *tables], (".html", ".htm"))
    loaded = load(model)
    method = method_of(loaded, "map", values, Atlas, Guide)
    if isinstance(loaded, Atlas):
        values["quiet"] = quiet
    elif not _DESCRIBE_A_PERSON & values.keys():
        raise InputError("The map of a guide shows one person. Name them with --user ID.")

    page = call(method, values, loaded)
    page.save(target)
    if not quiet:
        megabytes = len(page.html.encode()) / 1e6
        note(f"Wrote {output} ({megabytes:.1f} MB). Open it in a browser.")
