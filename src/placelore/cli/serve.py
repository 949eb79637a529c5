"""``placelore serve``."""

import os
from pathlib import Path
from typing import Annotated, Any

from placelore import api
from placelore.cli.declared import taking
from placelore.query import Form, Param


@taking(api.serve)
def serve(
    models: Annotated[
        list[Path],
        Param("An atlas, a guide, or one of each.", Form.LIST, argument=True, metavar="MODEL..."),
    ],
    token: Annotated[
        str | None, Param("What clients must send. It is safer in PLACELORE_TOKEN.")
    ] = None,
    **values: Any,
) -> None:
    """Answer queries over HTTP, and show the map."""
    api.serve(
        *models,
        token=(os.environ.get("PLACELORE_TOKEN") or None) if token is None else token,
        **values,
    )
