"""``placelore serve``."""

import os
from typing import Any

from placelore import api
from placelore.cli.command import command
from placelore.interface import call


@command(of=[api.serve])
def serve(**values: Any) -> None:
    """Answer queries over HTTP, and show the map."""
    values.setdefault("token", os.environ.get("PLACELORE_TOKEN") or None)
    call(api.serve, values)
