"""``placelore demo``: a tour of a generated town."""

import shlex
from contextlib import chdir
from pathlib import Path
from typing import Annotated

from placelore.cli.app import run
from placelore.cli.declared import Command
from placelore.cli.printing import note
from placelore.query import Param

_TOUR = (
    "embed --regions districts.geojson --regions blocks.geojson --places places.csv --texts posts.csv "
    "--periods day-night -o town.atlas",
    "profile town.atlas old-docks --format table",
    "similar town.atlas old-docks --layer districts --elsewhere -k 3 --format table",
    "compare town.atlas old-docks ledger-row --format table",
    "search town.atlas 'live jazz' --layer districts -k 3 --format table",
    "fit --visits visits.csv --places places.csv --friends friends.csv --atlas town.atlas -o town.guide",
    "recommend town.guide u17 -k 5 --explain --format table",
    "map town.atlas --layer districts --layer blocks --title 'The demo town' -o town.html",
)  # fmt: skip


@Command
def demo(
    folder: Annotated[
        Path, Param("Where to write the town.", argument=True, metavar="[DIR]")
    ] = Path("placelore-demo"),
) -> None:
    """Generate a small town, learn it, and show some answers. Needs no download."""
    from placelore.demo.town import generate

    generate().write(folder)
    note(f"Wrote a generated town to {folder}. No place, post or person in it is real.")
    with chdir(folder):
        for command in _TOUR:
            print(f"\n$ placelore {command.removesuffix(' --format table')}", flush=True)
            run(shlex.split(command))
    note(f"\nRun any of these yourself in {folder}, and open {folder / 'town.html'} in a browser.")
