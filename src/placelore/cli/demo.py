"""``placelore demo``: a tour of a generated town."""

import shlex
from contextlib import chdir
from pathlib import Path

import click

from placelore.cli.command import command
from placelore.cli.printing import note
from placelore.interface import Parameter, Rule

_TOUR = (
    "embed --regions districts.geojson --regions blocks.geojson --places places.csv "
    "--texts posts.csv --periods day-night -o town.atlas",
    "profile town.atlas old-docks --format table",
    "similar town.atlas old-docks --layer districts --elsewhere -k 3 --format table",
    "compare town.atlas old-docks ledger-row --format table",
    "search town.atlas 'live jazz' --layer districts -k 3 --format table",
    "fit --visits visits.csv --places places.csv --friends friends.csv "
    "--atlas town.atlas -o town.guide",
    "recommend town.guide u17 -k 5 --explain --format table",
    "map town.atlas --layer districts --layer blocks --title 'The demo town' -o town.html",
)  # fmt: skip


_FOLDER = Parameter(
    "folder",
    "Where to write the town. Default: placelore-demo.",
    Rule(argument=True, metavar="[DIR]"),
    Path,
)


@command(_FOLDER)
def demo(folder: Path = Path("placelore-demo")) -> None:
    """Generate a small town, learn it, and show some answers. Needs no download."""
    from placelore.demo.town import generate

    generate().write(folder)
    note(f"Wrote a generated town to {folder}. No place, post or person in it is real.")
    with chdir(folder):
        for line in _TOUR:
            print(f"\n$ placelore {line.removesuffix(' --format table')}", flush=True)
            _run(shlex.split(line))
    note(f"\nRun any of these yourself in {folder}, and open {folder / 'town.html'} in a browser.")


def _run(arguments: list[str]) -> None:
    """Run another command of the application that this one belongs to."""
    application = click.get_current_context().find_root().command
    with application.make_context("placelore", arguments) as context:
        application.invoke(context)
