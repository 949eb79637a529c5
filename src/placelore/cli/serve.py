"""``placelore serve``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from placelore import api
from placelore.cli.declared import taking


@taking(api.serve)
def serve(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="An atlas, a guide, or one of each.")],
    token: Annotated[
        str | None,
        typer.Option(envvar="PLACELORE_TOKEN", help="What clients must send. It is safer in the environment."),
    ] = None,
    **values: Any,
) -> None:
    """Answer queries over HTTP, and show the map."""
    api.serve(*models, token=token, **values)
